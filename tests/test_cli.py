import errno
import os
import subprocess
import sys

import pandas as pd
import pytest

import postabs
from postabs.models import chunks

CHEAP = ["--limit", 12, "--method", "merge"]


def test_unlabelled_questions_can_be_read_but_not_run(cli, tmp_path):
    (tmp_path / "q.csv").write_text("question,context\nWho won?,Ann won the race.\n")
    assert cli("read", "q.csv", "--out", "c.parquet").status == 0
    assert pd.read_parquet("c.parquet")["text"][0] == "Ann"
    refused = cli("run", "q.csv", "--out", "run")
    assert refused.status == 2 and "needs answers" in refused.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "missing.csv", "--out", "out"], "missing.csv: no such file"),
        (["run", "--method", "nope", "--out", "out"], "no method 'nope'"),
        (
            ["run", "--reader", "./no/such/folder", "--out", "out"],
            "cannot load this model",
        ),
        (["run", "--precision", "int4", "--out", "out"], "fp32, bf16 or int8"),
        (["run", "--limit", "0", "--out", "out"], "at least 1"),
        (["run", "--out", "."], "will not be overwritten"),
        (["read", "mine.csv", "--out", "mine.csv"], "is also an input"),
        (["evaluate", "sample", "mine.csv"], "no 'prediction text' column"),
        (["fit", "sample", "--max-risk", "10", "--out", "out"], "0.1 means 10%"),
        (["answer", ".", "sample", "--out", "a.csv"], "not a postabs system"),
        (["review", "mine.csv", "--out", "a.csv"], "no 'answer' column"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(cli, tmp_path, arguments, message):
    (tmp_path / "mine.csv").write_text("precious")
    done = cli(*arguments)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "mine.csv": "precious"
    }


def test_a_full_disk_leaves_the_earlier_run_and_a_new_one_keeps_the_users_files(
    cli, tmp_path, monkeypatch
):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    cli("run", *CHEAP, "--out", "run")
    (tmp_path / "run/notes.txt").write_text("mine")
    before = {path.name: path.read_bytes() for path in (tmp_path / "run").iterdir()}
    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.write_text", full)
        done = cli("run", *CHEAP, "--seed", 1, "--out", "run")
    assert done.status == 1 and "No space left" in done.err
    assert {
        path.name: path.read_bytes() for path in (tmp_path / "run").iterdir()
    } == before
    assert cli("run", *CHEAP, "--seed", 1, "--out", "run").status == 0
    assert (tmp_path / "run/notes.txt").read_text() == "mine"


def test_an_interrupted_run_resumes_to_the_same_result(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_QUESTIONS", 4)
    cli("run", *CHEAP, "--out", "whole")
    read, calls = postabs.Reader.read, []

    def interrupted_once(*arguments, **options):
        calls.append(1)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return read(*arguments, **options)

    monkeypatch.setattr(postabs.Reader, "read", interrupted_once)
    stopped = cli("run", *CHEAP, "--out", "run")
    assert (
        stopped.status == 130
        and "resumes" in stopped.err
        and not (tmp_path / "run").exists()
    )
    assert cli("run", *CHEAP, "--out", "run").status == 0
    assert len(calls) == 4
    assert pd.read_parquet("run/candidates.parquet").equals(
        pd.read_parquet("whole/candidates.parquet")
    )


def test_fit_answer_and_review(cli, tmp_path):
    refused = cli(
        "fit", "sample", "--reader", "mini", "--max-risk", 0.05, "--out", "system"
    )
    assert (
        refused.status == 3
        and "would certify" in refused.err
        and not (tmp_path / "system").exists()
    )
    fitted = cli(
        "fit", "sample", "--reader", "mini", "--max-risk", 0.45, "--out", "system"
    )
    assert (
        fitted.status == 0
        and "near miss" in fitted.out
        and "match: exact" in fitted.out
    )
    assert cli("answer", "system", "sample", "--out", "a.csv").status == 0

    sheet = pd.read_csv("a.csv", dtype=str, keep_default_na=False)
    abstained = sheet["status"] == "abstained"
    sheet.assign(choice=abstained.map({True: "1", False: ""})).to_csv(
        "a.csv", index=False
    )
    assert (
        "holds people's reviews"
        in cli("answer", "system", "sample", "--out", "a.csv").err
    )
    assert (
        f"{abstained.sum()} answered by human"
        in cli("review", "a.csv", "--out", "m.csv").out
    )
    merged = pd.read_csv("m.csv", dtype=str, keep_default_na=False)
    assert merged["answer"].equals(sheet["answer"].mask(abstained, sheet["option_1"]))
    assert (
        "never certify" in cli("fit", "m.csv", "--max-risk", 0.3, "--out", "other").err
    )


def python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        env=os.environ | environment,
    )


def test_analysis_loads_no_torch():
    done = python(
        "import sys, postabs.cli\nassert 'pandas' not in sys.modules\n"
        "import postabs.display.report\n"
        "postabs.Explorer, postabs.evaluate_outputs\n"
        "runs = postabs.load_runs()\n"
        "postabs.tables.totals(runs, ['retop', postabs.Merge()])\n"
        "runs['SQuAD'].result().plot()\nassert 'torch' not in sys.modules",
        MPLBACKEND="agg",
    )
    assert done.returncode == 0, done.stderr


def test_offline_cached_models_work_and_others_are_named(candidates):
    done = python(
        "import postabs\nprint(len(postabs.Reader().read(postabs.load(limit=2))))\n"
        "postabs.Reader('nobody/nothing')",
        HF_HUB_OFFLINE="1",
    )
    assert done.stdout == "20\n"
    assert "InputError: nobody/nothing: cannot load this model" in done.stderr
