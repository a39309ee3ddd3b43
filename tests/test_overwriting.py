"""Nothing overwrites a person's work, and an untouched output can be written again."""

import json
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from review_helpers import answers, edit, read_csv, written

from postabs import InputError, Reader, Review, plots, write_table
from postabs.cli.writing import resumable
from postabs.io.storage import read_manifest, using_manifest, writing_folder
from postabs.models import chunks

RELEASED = Path(__file__).parent / "stored/format-1/sheets"
LABELS = pd.DataFrame({"question": ["Who?"], "context": "Ann won.", "answer": "Ann"})


def assert_refused(table, path, reason):
    before = path.read_bytes()
    with pytest.raises(InputError, match=reason):
        write_table(table, path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_a_sheet_is_replaced_until_someone_works_on_it(tmp_path, suffix):
    path = written(tmp_path / f"a.{suffix}")
    written(path, topic="match")
    Review(path).decide("0", 1)
    assert_refused(answers(), path, "holds people's reviews")


def test_any_edit_is_a_persons_work(tmp_path):
    path = written(tmp_path / "a.csv")
    edit(path, 0, note="ask Bob")
    assert_refused(answers(), path, "was changed after postabs wrote it")


def test_labels_are_kept_whoever_wrote_them(tmp_path):
    LABELS.to_csv(tmp_path / "theirs.csv", index=False)
    assert_refused(answers(), tmp_path / "theirs.csv", "not on record")
    write_table(LABELS, tmp_path / "ours.csv")
    assert_refused(answers(), tmp_path / "ours.csv", "labels that would be lost")
    more = pd.concat([LABELS, LABELS.assign(question="Where?")])
    write_table(more, tmp_path / "ours.csv")
    assert len(read_csv(tmp_path / "ours.csv")) == 2


def test_a_merge_can_be_repeated_but_not_with_another_batch(cli, tmp_path):
    monday = written(tmp_path / "monday.csv")
    for row in (0, 1):
        edit(monday, row, choice="1")
        assert cli("review", monday, "--out", "m.csv").status == 0
    tuesday = written(tmp_path / "tuesday.csv", passage="The same questions again.")
    edit(tuesday, slice(None), choice="2")
    assert "people's reviews" in cli("review", tuesday, "--out", "m.csv").err
    assert "people's reviews" in cli("read", "sample", "--out", "m.csv").err
    assert read_csv("m.csv")["answer"].tolist() == ["Ann 0", "Ann 1", "", ""]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_outputs_of_the_first_release_are_judged_by_content(tmp_path, suffix):
    folder = shutil.copytree(RELEASED, tmp_path / "sheets")
    new = Review(folder / f"answers.{suffix}").merged()
    assert_refused(new, folder / f"reviewed.{suffix}", "holds people's reviews")
    write_table(new, folder / f"answers.{suffix}")
    assert "postabs_check" in Review(folder / f"answers.{suffix}").sheet


def test_a_figure_replaces_only_our_own(tmp_path):
    for slope in (1, 2):
        figure, axes = plt.subplots()
        axes.plot([0, slope])
        plots.save(axes, "curve", tmp_path)
    (tmp_path / "curve.png").write_bytes(b"retouched")
    with pytest.raises(InputError, match="will not be overwritten"):
        plots.save(axes, "curve", tmp_path)


def write_folder(folder, *names):
    with writing_folder(folder, "run", {"about": {}}) as scratch:
        for name in names:
            (scratch / name).parent.mkdir(exist_ok=True)
            (scratch / name).write_text("ours")


def test_a_folder_keeps_what_people_added_or_changed(tmp_path):
    write_folder(tmp_path / "run", "report.html", "stage/trees", "old/trees")
    (tmp_path / "run/stage/notes").write_text("mine")
    write_folder(tmp_path / "run", "report.html", "stage/trees")
    assert (tmp_path / "run/stage/notes").read_text() == "mine"
    assert not (tmp_path / "run/old").exists()
    with pytest.raises(InputError, match="notes: was not written by postabs"):
        write_folder(tmp_path / "run", "stage/notes")
    (tmp_path / "run/report.html").write_text("ours, with my comments")
    with pytest.raises(InputError, match="report.html: was changed"):
        write_folder(tmp_path / "run")


def test_a_damaged_manifest_is_named(tmp_path):
    write_folder(tmp_path)
    with pytest.raises(InputError, match="postabs.json: damaged .it has no 'reader'"):
        read_manifest(tmp_path)["about"]["reader"]
    with pytest.raises(InputError, match="damaged"), using_manifest(tmp_path):
        int(read_manifest(tmp_path)["kind"])
    (tmp_path / "postabs.json").write_text(json.dumps({"kind": "run", "format": "1"}))
    with pytest.raises(InputError, match="damaged"):
        read_manifest(tmp_path)


def test_a_users_own_partial_folder_is_left_alone(tmp_path):
    (tmp_path / "out.partial").mkdir()
    (tmp_path / "out.partial/0123456789abcdef.parquet").write_text("mine")
    with pytest.raises(KeyboardInterrupt), resumable(tmp_path / "out") as cache:
        (cache / "fedcba9876543210.parquet").touch()
        raise KeyboardInterrupt
    with resumable(tmp_path / "out") as cache:
        assert (cache / "fedcba9876543210.parquet").exists()
    left = sorted(path.name for path in tmp_path.rglob("*"))
    assert left == ["0123456789abcdef.parquet", "out.partial"]


def test_a_chunk_that_was_cut_short_is_done_again(tmp_path, sample, monkeypatch):
    done = []

    def work(questions):
        done.append(len(questions))
        return questions[["id"]]

    monkeypatch.setattr(chunks, "_CHUNK_CHARACTERS", 1)
    chunks.in_chunks(work, sample[:60], tmp_path, "setup", "Reading")
    damaged = next(tmp_path.iterdir())
    damaged.write_bytes(damaged.read_bytes()[:100])
    table, _ = chunks.in_chunks(work, sample[:60], tmp_path, "setup", "Reading")
    assert done == [20] * 4
    assert table["id"].tolist() == sample["id"][:60].tolist()


@pytest.mark.parametrize(
    ("index", "header"),
    [
        (pd.Index([7, 3]), ["risk"]),
        (pd.Index(["reader", "retop"]), ["index", "risk"]),
        (pd.Index([7, 3], name="id"), ["id", "risk"]),
        (pd.Index([1, 2], name="risk"), ["risk"]),
        (pd.MultiIndex.from_tuples(["ab", "cd"], names=[*"xy"]), ["x", "y", "risk"]),
    ],
)
def test_meaningful_row_labels_are_written(tmp_path, index, header):
    write_table(pd.DataFrame({"risk": [1, 2]}, index), tmp_path / "a.csv")
    assert list(read_csv(tmp_path / "a.csv")) == header


def test_more_rows_than_a_worksheet_holds_are_refused(tmp_path):
    with pytest.raises(InputError, match="holds 1,048,575 rows"):
        write_table(pd.DataFrame({"n": range(1_048_576)}), tmp_path / "a.xlsx")


def test_answer_resumes_and_spares_a_review_made_meanwhile(cli, tmp_path, monkeypatch):
    read = Reader.read
    batches = []

    def reading(self, questions, **options):
        batches.append(questions["id"].tolist())
        if len(batches) == 2:
            raise KeyboardInterrupt
        if len(batches) == 3:
            Review(path).decide("0", typed="Bob")
        return read(self, questions, **options)

    monkeypatch.setattr(chunks, "CHUNK_QUESTIONS", 2)
    monkeypatch.setattr(Reader, "read", reading)
    path = written(tmp_path / "a.csv")
    write_table(answers()[["id", "question", "context"]], "q.csv")
    command = ["answer", RELEASED.with_name("system"), "q.csv", "--out", path]
    assert cli(*command).status == 130
    assert "holds people's reviews" in cli(*command).err
    assert Review(path).verdicts() == {"0": "Bob"}

    path.unlink()
    assert cli(*command).status == 0
    assert batches == [["0", "1"], ["2", "3"], ["2", "3"]]
    assert not list(tmp_path.glob("*.partial"))
