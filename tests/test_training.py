import json
import math
import subprocess
import sys

import pandas as pd
import pytest
from safetensors.numpy import load_file

import postabs
from postabs import load
from postabs.models.training import train_reader as training

NAMES = ["ann", "bob", "kim", "joe", "eve", "max", "sam", "tom"]
QUICK = {"rank": 0, "learning_rate": 5e-3, "epochs": 8}


@pytest.fixture(scope="module")
def rows():
    won = [
        {"question": "who won?", "context": f"{a} lost but {b} won", "answers": [b]}
        for a in NAMES
        for b in NAMES
        if a != b
    ]
    return won + [
        {"question": "when?", "context": f"{name} lost but tom won", "answers": []}
        for name in NAMES
    ]


def exact(folder, rows):
    questions = load(rows)
    return postabs.evaluate(questions, postabs.Reader(folder).read(questions))[
        "reader"
    ]["correct"].mean()


def test_answers_are_found_at_the_edges_and_despite_bad_offsets(reader):
    context = "ann met bob and then ann met kim"
    labels = [("ann", 0), ("kim", -1), ("ann", 19), ("BOB", 99), ("zed", 0)]
    table = [
        {"question": f"q{n}", "context": context, "answer": a, "answer_start": s}
        for n, (a, s) in enumerate(labels)
    ]
    with pytest.warns(UserWarning, match="Skipped 1 "):
        examples = training.reader_examples(load(table), reader.encoder.windower)
    assert [
        (first - window.offset, last - window.offset)
        for window, (first, last) in examples
    ] == [
        (0, 0),
        (7, 7),
        (5, 5),
        (2, 2),
    ]


def test_a_reader_learns_spans_and_no_answer(tiny_base, rows, tmp_path):
    history = postabs.train_reader(load(rows), tmp_path / "reader", tiny_base, **QUICK)
    assert history["loss"].iloc[-1] < history["loss"].iloc[0] / 5
    assert exact(tmp_path / "reader", rows) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["reader"]


def test_interrupted_training_resumes_to_the_same_weights(
    tiny_base, rows, tmp_path, monkeypatch
):
    settings = {"base": tiny_base, "rank": 4, "epochs": 3, "checkpoint_every": 5}
    postabs.train_reader(load(rows), tmp_path / "whole", **settings)
    loss, steps = training.span_loss, []

    def interrupted_once(*arguments, **options):
        steps.append(1)
        if len(steps) == 8:
            raise KeyboardInterrupt
        return loss(*arguments, **options)

    monkeypatch.setattr(training, "span_loss", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        postabs.train_reader(load(rows), tmp_path / "resumed", **settings)
    assert not (tmp_path / "resumed").exists()
    postabs.train_reader(load(rows), tmp_path / "resumed", **settings)
    assert len(steps) == 8 + 12 - 5
    whole, resumed = (
        load_file(tmp_path / name / "adapter_model.safetensors")
        for name in ("whole", "resumed")
    )
    for name, weight in whole.items():
        assert (resumed[name] == weight).all()


def test_retop_and_the_reranker_train_from_the_command_line(cli, tmp_path):
    few = ["sample", "--limit", 12]
    retop = cli("train", "retop", *few, "--rank", 4, "--out", "aux")
    assert retop.status == 0
    assert "Grading rule: exact" in retop.out
    manifest = json.loads((tmp_path / "aux/postabs.json").read_text())
    assert 36 <= manifest["examples"] <= 48

    for normaliser in ("squad", "strict"):
        rule = ["--normaliser", normaliser, "--match", "f1:0.5"]
        trees = cli("train", "reranker", *few, *rule, "--out", "trees")
        assert trees.status == 0
        assert f"f1:0.5, with the {normaliser} normaliser" in trees.out
    assert "--match cannot" in cli("train", "retop", *few, *rule, "--out", "aux").err

    methods = ["--method", "retop,model=aux", "--method", "reranker,model=trees"]
    assert cli("run", "--limit", 5, *methods, "--out", "run").status == 0
    assert "not a reader" in cli("run", "--reader", "aux", "--out", "run").err


def launch(*arguments):
    command = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--multi_gpu",
        "--num_processes",
        "2",
    ]
    options = [
        "--main_process_ip",
        "127.0.0.1",
        "--num_cpu_threads_per_process",
        "1",
        "-m",
        "postabs",
    ]
    done = subprocess.run(
        [*command, *options, *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.fixture
def cpu_only(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")


def test_two_processes_train_and_read_as_one(tiny_base, rows, tmp_path, cpu_only):
    many = [row | {"id": f"{n}-{m}"} for n in range(17) for m, row in enumerate(rows)]
    (data := tmp_path / "rows.json").write_text(json.dumps(many))
    launch(
        "train",
        "reader",
        data,
        "--base",
        tiny_base,
        "--rank",
        0,
        "--learning-rate",
        5e-3,
        "--out",
        tmp_path / "r",
    )
    assert (
        pd.read_csv(tmp_path / "r/history.csv")["step"].max() == 33
    )  # half of the 66 batches each
    assert exact(tmp_path / "r", rows) == 1
    # An untrained model guesses among a window's tokens, however many processes run.
    windower = postabs.Reader(tmp_path / "r").encoder.windower
    longest = max(len(w.ids) for w, _ in postabs.reader_examples(load(rows), windower))
    first_loss = pd.read_csv(tmp_path / "r/history.csv")["loss"][0]
    assert first_loss < 1.3 * math.log(longest)

    launch("read", data, "--reader", tmp_path / "r", "--out", tmp_path / "two.parquet")
    one = postabs.Reader(tmp_path / "r", device="cpu").read(load(data))
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "two.parquet"), one, atol=1e-4
    )
