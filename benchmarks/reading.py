"""Reading against the transformers pipeline, and REToP against ten plain passes."""

import json
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from timing import Rows, best_of, timed

import postabs
from postabs.data.shipped import MINI_BASE
from postabs.evaluation.matching import grade
from postabs.methods import runner
from postabs.models.hardware import best_device, has_fast_bf16

HERE = Path(__file__).parent
PROGRAMS = "Scripts" if os.name == "nt" else "bin"
PEER_PYTHON = HERE.parent / ".venv-peer" / PROGRAMS / "python"
DISTILBERT = "distilbert/distilbert-base-cased-distilled-squad"
COVID = Path(os.environ.get("POSTABS_DATA", ""), "other", "covidqa.json.gz")
ON_CPU = best_device().type == "cpu"
SCALE = 1 if ON_CPU else 20
# How many questions of each set each reader is timed on, on a CPU.
SIZES: dict[str, dict[str | Path, int]] = {
    "mini": {"squad1": 200, "newsqa": 40, COVID: 6},
    DISTILBERT: {"squad1": 48, "newsqa": 10, COVID: 2},
}


def reading() -> Rows:
    """Each reader on short, medium and long passages, against the pipeline."""
    rows = []
    for name, sizes in SIZES.items():
        sets = load_sets(sizes)
        reader = warm(name)
        peer = peer_seconds(reader, sets)
        for title, questions in sets.items():
            seconds, _ = timed(partial(reader.read, questions))
            row = {
                "reader": short(name),
                "set": title,
                "questions": len(questions),
                "peer s": peer[title],
                "fp32 s": seconds,
                "times": peer[title] / seconds,
            }
            if ON_CPU:
                int8_seconds, _ = timed(partial(warm(name, "int8").read, questions))
                row["int8 s"] = int8_seconds
                row["int8 times"] = peer[title] / int8_seconds
            if has_fast_bf16(best_device()):
                bf16_seconds, _ = timed(partial(warm(name, "bf16").read, questions))
                row["bf16 times"] = peer[title] / bf16_seconds
            rows.append(row)
    return rows


def precision() -> Rows:
    """What rounding does to the answers. Half a point takes thousands to show."""
    rows = []
    for name, size in (("mini", None), (DISTILBERT, 4000)):
        questions = postabs.load("squad1", limit=size, seed=7)
        row: dict[str, Any] = {"reader": short(name), "questions": len(questions)}
        graded = {}
        for kind in ("fp32", "bf16", "int8"):
            seconds, found = timed(partial(warm(name, kind).read, questions, top=1))
            graded[kind] = grade(questions, found)
            row[f"{kind} s"] = seconds
            row[f"{kind} exact"] = 100 * graded[kind]["correct"].mean()
            same = graded["fp32"]["text"] == graded[kind]["text"]
            row[f"{kind} % same"] = 100 * same.mean()
        rows.append(row)
    return rows


def retop() -> Rows:
    """REToP on the questions abstained at 0.5, against ten passes of the reader."""
    reader = warm("mini")
    method = postabs.REToP()
    questions = postabs.load("squad1", limit=120 * SCALE, seed=7)
    candidates = reader.read(questions)
    unsure = candidates.query("rank == 1 and probability <= 0.5")
    abstained = questions[questions["id"].isin(unsure["id"])]
    method.attempt(abstained.head(1), candidates, reader)  # to warm up
    ten_passes = 10 * best_of(2, partial(reader.read, abstained))

    rows = []
    answers = []
    for name, threshold in (("all ten", None), ("pruned", 0.5)):
        scoring = partial(
            runner.gather, method, abstained, candidates, reader, threshold
        )
        seconds, evidence = timed(scoring)
        attempts = runner.conclude(method, abstained, evidence)
        answers.append(attempts.query("confidence > 0.5")[["id", "text"]])
        rows.append(
            {
                "REToP": name,
                "questions": len(abstained),
                "s": seconds,
                "times ten passes": ten_passes / seconds,
            }
        )
    same = answers[0].equals(answers[1])
    return [row | {"same": same} for row in rows]


def load_sets(sizes: dict[str | Path, int]) -> dict[str, pd.DataFrame]:
    sets = {}
    for source, size in sizes.items():
        if source == COVID and not COVID.exists():
            continue
        questions = postabs.load(source, limit=size * SCALE, seed=7)
        sets[questions.attrs["name"]] = questions
    return sets


def warm(name: str, precision: str = "fp32") -> postabs.Reader:
    """A reader that has loaded its weights and read a little."""
    reader = postabs.Reader(name, precision=precision)
    reader.read(postabs.load(limit=8))
    return reader


def short(name: str) -> str:
    return name.partition("/")[0]


def peer_seconds(
    reader: postabs.Reader, sets: dict[str, pd.DataFrame]
) -> dict[str, float]:
    """How long the pipeline takes over each set, with the reader's weights."""
    rows = {}
    for title, questions in sets.items():
        rows[title] = questions[["question", "context"]].to_dict("records")
    job = {"model": reader.name, "tokenizer": reader.name, "sets": rows}

    with tempfile.TemporaryDirectory() as scratch:
        if reader.name == "mini":  # the pipeline needs a whole model, not an adapter
            reader.encoder.checkpoint.span_model().save_pretrained(scratch)
            job["model"] = scratch
            job["tokenizer"] = MINI_BASE.partition("@")[0]
        path = Path(scratch, "job.json")
        path.write_text(json.dumps(job), encoding="utf-8")
        output = subprocess.check_output([PEER_PYTHON, HERE / "peer.py", path])
    return json.loads(output)
