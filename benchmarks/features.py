"""Everything but reading and training, through Python and the command line."""

import itertools
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from timing import Rows, best_of, python, timed

import postabs
from postabs import Stage, tables, total_improvement
from postabs.display.findings import Findings
from postabs.display.report import report_page
from postabs.evaluation.intervals import bootstrap

Works = dict[str, Callable[[], Any]]

# Runs the command line, and then prints its peak memory in kB, as Linux reports it.
_WITH_PEAK_MEMORY = """
import atexit, pathlib, postabs.cli
status = pathlib.Path("/proc/self/status")
atexit.register(lambda: print(status.read_text().split("VmHWM:")[1]))
postabs.cli.main()
"""


def _rows(works: Works, times: int) -> Rows:
    rows = []
    for name, work in works.items():
        rows.append({"work": name, "ms": 1000 * best_of(times, work)})
    return rows


def _calibrated_stage(size: int, seed: int) -> Stage:
    rng = np.random.default_rng(seed)
    confidence = rng.random(size)
    return Stage(confidence, rng.random(size) < confidence)


def _total(size: int) -> Callable[..., float]:
    reader = _calibrated_stage(size, 0)
    method = _calibrated_stage(size, 1)

    def total(rows: Any = slice(None)) -> float:
        baseline = reader.take(rows)
        return total_improvement(baseline, [baseline, method.take(rows)])

    return total


def _every_table() -> None:
    runs = postabs.load_runs()
    for method in ("retop", "ensemble-mean"):
        tables.by_threshold(runs, method)
    tables.totals(runs, ["retop", "hi-retop", "merge", "calibrator", "reranker"])
    tables.totals(runs, ["ensemble-mean", "ensemble-max", "cascade"])
    tables.sizes(runs)
    tables.human(runs)
    tables.by_alpha(runs)


def analysis() -> Rows:
    """What needs no model."""
    explorer = postabs.Explorer()
    values = itertools.cycle([0.3, 0.4, 0.7])
    result = postabs.load_runs()["SQuAD"].result("reranker")
    groups = pd.Series(np.arange(10_000) // 5)

    def move(slider: Any) -> None:
        slider.value = next(values)

    works: Works = {
        "total improvement, 10,000 questions": _total(10_000),
        "total improvement, 1,000,000": _total(1_000_000),
        "1,000 resamples of 10,000": partial(bootstrap, _total(10_000), groups),
        "load the record and compute every table": _every_table,
        "certify on 10,507 labels": partial(result.certify, 0.1, independent=True),
        "explorer, move the threshold": partial(move, explorer.threshold),
        "explorer, move alpha": partial(move, explorer.alpha),
        "`import postabs`": partial(python, "-c", "import postabs"),
        "`postabs --help`": partial(python, "-m", "postabs", "--help"),
    }
    return _rows(works, 2)


def loading() -> Rows:
    """Small and large files of each format."""
    questions = postabs.load("squad1")
    table = questions[["id", "question", "context"]]
    table = table.assign(answer=questions["answers"].str[0])
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for suffix in ("csv", "xlsx", "jsonl", "parquet"):
            row: dict[str, Any] = {"format": suffix}
            for size in (100, 10_000):
                path = Path(scratch, f"questions-{size}.{suffix}")
                postabs.write_table(table.head(size), path)
                seconds = best_of(2, partial(postabs.load, path))
                row[f"ms for {size:,} rows"] = 1000 * seconds
            rows.append(row)
    return rows


def _ask_at_first_stage(reader: postabs.Reader, questions: pd.DataFrame) -> float:
    """The median seconds."""
    system = postabs.System(reader)
    system.fit(questions.head(150), 0.4, independent=True, quiet=True)
    times = []
    for row in questions.tail(40).itertuples():
        seconds, decision = timed(partial(system.ask, row.question, row.context))
        if decision["stage"] == "reader":
            times.append(seconds)
    return float(np.median(times))


def methods() -> Rows:
    """On 500 questions, with every model loaded."""
    reader = postabs.Reader("mini")
    questions = postabs.load("squad1", limit=500, seed=7)
    run = postabs.run(postabs.load(limit=30), reader, ["reranker"])
    seconds, candidates = timed(partial(reader.read, questions))
    rows = [{"work": "read 500 questions", "ms": 1000 * seconds}]

    cheap = {
        "merge": postabs.Merge(),
        "hi": postabs.HumanIntervention(),
        "calibrator": postabs.Calibrator(),
        "reranker": postabs.Reranker(),
    }
    works: Works = {}
    for name, method in cheap.items():
        works[name] = partial(method.attempt, questions, candidates)
    refit = postabs.Reranker().fit
    works["refit the reranker"] = partial(refit, questions, candidates, reader)
    works["report, 30 questions"] = lambda: report_page(
        run, Findings.of(run.result()), ""
    )
    rows += _rows(works, 2)

    seconds = _ask_at_first_stage(reader, questions)
    rows.append({"work": "one `ask` at the first stage (median)", "ms": 1000 * seconds})
    return rows


def commands() -> Rows:
    """Whole commands on the built-in sample, starting Python included."""
    with tempfile.TemporaryDirectory() as scratch:
        system = Path(scratch, "system")
        sheet = Path(scratch, "answers.csv")
        lines = [
            ["run", "--out", Path(scratch, "run")],
            ["fit", "sample", "--reader", "mini", "--max-risk", 0.5, "--out", system],
            ["answer", system, "sample", "--out", sheet],
            ["review", sheet, "--out", Path(scratch, "merged.csv")],
        ]
        works: Works = {}
        for line in lines:
            works[f"`postabs {line[0]}`"] = partial(python, "-m", "postabs", *line)
        return _rows(works, 1)


def scale() -> Rows:
    """`postabs read` from CSV to CSV. It needs Linux, and on two cores 40 minutes."""
    sets = [postabs.load(name) for name in ("squad-train", "squad1", "squad2")]
    questions = pd.concat(sets)[["question", "context"]]
    rows = []
    for size in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "questions.csv")
            table = postabs.load(questions, limit=size, seed=7)
            postabs.write_table(table[["question", "context"]], path)
            arguments = ["read", path, "--out", Path(scratch, "candidates.csv")]
            seconds, out = timed(partial(python, "-c", _WITH_PEAK_MEMORY, *arguments))
        kilobytes = int(out.splitlines()[1].split()[0])
        rows.append({"questions": size, "s": seconds, "peak GB": kilobytes / 1e6})
    return rows
