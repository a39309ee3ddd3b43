"""Reading against the transformers pipeline, and REToP against ten plain passes."""

import json
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
import torch
from timing import Rows, best_of, timed

import postabs
from postabs.data.shipped import MINI_BASE
from postabs.evaluation.matching import grade
from postabs.models.hardware import DTYPES, PackedLinear, best_device, has_fast_bf16

PEER = (
    Path(__file__).parents[1]
    / ".venv-peer"
    / ("Scripts" if os.name == "nt" else "bin")
    / "python"
)
DISTILBERT = "distilbert/distilbert-base-cased-distilled-squad"
COVID = Path(os.environ.get("POSTABS_DATA", ""), "other", "covidqa.json.gz")
SCALE = 1 if best_device().type == "cpu" else 20
SIZES = {
    "mini": {"squad1": 200, "newsqa": 40, COVID: 3},
    DISTILBERT: {"squad1": 48, "newsqa": 8, COVID: 1},
}


def matrix_rate() -> float:
    """The CPU's best fp32 GFLOPS, over the back ends and some shapes that suit them."""
    rates = []
    for width in (384, 768, 2048):
        plain, inputs = (
            torch.nn.Linear(width, 2048).requires_grad_(False),
            torch.randn(2048, width),
        )
        for layer in [
            plain,
            *([PackedLinear(plain)] if torch.backends.mkldnn.is_available() else []),
        ]:
            rates.append(
                2 * 2048 * 2048 * width / best_of(4, partial(layer, inputs)) / 1e9
            )
    return max(rates)


def arithmetic(reader: postabs.Reader, questions: pd.DataFrame) -> float:
    """The GFLOP in the linear layers and in attention, with no padding."""
    windower, config = reader.encoder.windower, reader.encoder.model.config
    rows = questions.itertuples()
    windows = [
        w
        for row in rows
        for w in windower.windows(row.question, windower.passage(row.context))
    ]
    attention = (
        2
        * config.num_hidden_layers
        * config.hidden_size
        * sum(len(w.ids) ** 2 for w in windows)
    )
    return 2 * (reader.encoder.work(windows) + attention / 1e9)


def peer_seconds(
    reader: postabs.Reader, sets: dict[str, pd.DataFrame]
) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        model = tokenizer = reader.name
        if reader.name == "mini":
            reader.encoder.checkpoint.span_model().save_pretrained(scratch)
            model, tokenizer = scratch, MINI_BASE.partition("@")[0]
        rows = {
            name: table[["question", "context"]].to_dict("records")
            for name, table in sets.items()
        }
        job = Path(scratch, "job.json")
        job.write_text(
            json.dumps({"model": model, "tokenizer": tokenizer, "sets": rows}),
            encoding="utf-8",
        )
        return json.loads(
            subprocess.check_output([PEER, Path(__file__).with_name("peer.py"), job])
        )


def short(name: str) -> str:
    return name.partition("/")[0]


def warm(name: str, precision: str = "fp32") -> postabs.Reader:
    reader = postabs.Reader(name, precision=precision)
    reader.read(postabs.load(limit=8))
    return reader


def reading() -> Rows:
    rows, limit = [], matrix_rate()
    for name, sizes in SIZES.items():
        wanted = {
            source: size
            for source, size in sizes.items()
            if source != COVID or COVID.exists()
        }
        loaded = [
            postabs.load(source, limit=size * SCALE, seed=7)
            for source, size in wanted.items()
        ]
        sets, reader = {table.attrs["name"]: table for table in loaded}, warm(name)
        peer = peer_seconds(reader, sets)
        for title, questions in sets.items():
            seconds = timed(partial(reader.read, questions))[0]
            row = {"reader": short(name), "set": title, "questions": len(questions)}
            row |= {
                "peer s": peer[title],
                "fp32 s": seconds,
                "times": peer[title] / seconds,
            }
            if SCALE == 1:
                row[f"% of {limit:.0f} GFLOPS"] = (
                    100 * arithmetic(reader, questions) / seconds / limit
                )
            if has_fast_bf16(best_device()):
                row["bf16 times"] = (
                    peer[title] / timed(partial(warm(name, "bf16").read, questions))[0]
                )
            rows.append(row)
    return rows


def precision() -> Rows:
    """What bf16 does to the answers. A change of half a point takes thousands of questions to show."""
    rows = []
    for name, size in (("mini", None), (DISTILBERT, 4000)):
        questions, first = postabs.load("squad1", limit=size, seed=7), {}
        row = {"reader": short(name), "questions": len(questions)}
        for kind in DTYPES:
            seconds, found = timed(partial(warm(name, kind).read, questions, top=1))
            first[kind] = grade(questions, found)
            row |= {
                f"{kind} s": seconds,
                f"{kind} exact": 100 * first[kind]["correct"].mean(),
            }
        same = first["fp32"]["text"] == first["bf16"]["text"]
        rows.append(row | {"% same answer": 100 * same.mean()})
    return rows


def retop() -> Rows:
    """On the abstained questions at threshold 0.5. A plain pass reads the whole passage, padded by batch."""
    reader, method = warm("mini"), postabs.REToP()
    questions = postabs.load("squad1", limit=120 * SCALE, seed=7)
    candidates = reader.read(questions)
    left = questions[
        questions["id"].isin(candidates.query("rank == 1 and probability <= 0.5")["id"])
    ]
    method.attempt(left.head(1), candidates, reader)
    plain = 10 * best_of(2, partial(reader.read, left))
    seconds, answers = {}, []
    for name, threshold in (("all ten", None), ("pruned", 0.5)):
        seconds[name], evidence = timed(
            partial(method.gather, left, candidates, reader, threshold)
        )
        answers.append(
            method.conclude(left, evidence).query("confidence > 0.5")[["id", "text"]]
        )
    same = answers[0].equals(answers[1])
    return [
        {
            "REToP": name,
            "questions": len(left),
            "s": taken,
            "times ten passes": plain / taken,
            "same": same,
        }
        for name, taken in seconds.items()
    ]
