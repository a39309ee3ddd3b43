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
from postabs import tables
from postabs.display.report import report_html
from postabs.evaluation.intervals import bootstrap
from postabs.evaluation.selective import Stage, total_improvement


def _rows(works: dict[str, Callable[[], Any]], times: int) -> Rows:
    return [
        {"work": name, "ms": 1000 * best_of(times, work)}
        for name, work in works.items()
    ]


def _total(size: int) -> Callable[..., float]:
    rng = np.random.default_rng(0)
    both = [Stage(sure := rng.random(size), rng.random(size) < sure) for _ in range(2)]

    def total(rows: Any = slice(None)) -> float:
        given, second = (stage.take(rows) for stage in both)
        return total_improvement(given, [given, second])

    return total


def _every_table() -> None:
    runs = postabs.load_runs()
    for method in ("retop", "ensemble-mean"):
        tables.by_threshold(runs, method)
    tables.totals(runs, ["retop", "hi-retop", "merge", "calibrator", "reranker"])
    tables.totals(runs, ["ensemble-mean", "ensemble-max", "cascade"])
    for table in (tables.sizes, tables.human, tables.by_alpha):
        table(runs)


def analysis() -> Rows:
    explorer, levels = postabs.Explorer(), itertools.cycle([0.3, 0.4, 0.7])
    result = postabs.load_runs()["SQuAD"].result("reranker")
    works: dict[str, Callable[[], Any]] = {
        "total improvement, 10,000 questions": _total(10_000),
        "total improvement, 1,000,000": _total(1_000_000),
        "1,000 resamples of 10,000": partial(
            bootstrap, _total(10_000), pd.Series(np.arange(10_000) // 5)
        ),
        "load the record and compute every table": _every_table,
        "certify on 10,507 labels": partial(result.certify, 0.1),
        "explorer, move the threshold": lambda: setattr(
            explorer.threshold, "value", next(levels)
        ),
        "explorer, move alpha": lambda: setattr(explorer.alpha, "value", next(levels)),
        "`import postabs`": partial(python, "-c", "import postabs"),
        "`postabs --help`": partial(python, "-m", "postabs", "--help"),
    }
    return _rows(works, 2)


def loading() -> Rows:
    questions, rows = postabs.load("squad1"), []
    table = questions[["id", "question", "context"]].assign(
        answer=questions["answers"].str[0]
    )
    with tempfile.TemporaryDirectory() as scratch:
        for suffix in ("csv", "xlsx", "jsonl", "parquet"):
            row: dict[str, Any] = {"format": suffix}
            for size in (100, 10_000):
                postabs.write_table(
                    table.head(size), path := Path(scratch, f"questions.{suffix}")
                )
                row[f"ms for {size:,} rows"] = 1000 * best_of(
                    2, partial(postabs.load, path)
                )
            rows.append(row)
    return rows


def methods() -> Rows:
    """On 500 questions, with every model loaded."""
    reader, questions = (
        postabs.Reader("mini"),
        postabs.load("squad1", limit=500, seed=7),
    )
    run = postabs.run(postabs.load(limit=30), reader, ["reranker"])
    seconds, candidates = timed(partial(reader.read, questions))
    rows = [{"work": "read 500 questions", "ms": 1000 * seconds}]
    made = [
        postabs.Merge(),
        postabs.HumanIntervention(),
        postabs.Calibrator(),
        postabs.Reranker(),
    ]
    works: dict[str, Callable[[], Any]] = {
        m.name: partial(m.attempt, questions, candidates) for m in made
    }
    works["refit the reranker"] = partial(
        postabs.Reranker().fit, questions, candidates, reader
    )
    works["report, 30 questions"] = partial(
        report_html, run, run.result(), run.result().summary()
    )
    rows += _rows(works, 2)

    system = postabs.System(reader).fit(questions.head(150), 0.4, quiet=True)
    asked = (
        timed(partial(system.ask, row.question, row.context))
        for row in questions.tail(40).itertuples()
    )
    first_stage = [
        seconds for seconds, decision in asked if decision["stage"] == "reader"
    ]
    return [
        *rows,
        {
            "work": "one `ask` at the first stage (median)",
            "ms": 1000 * np.median(first_stage),
        },
    ]


def commands() -> Rows:
    """Whole commands on the built-in sample, starting Python included."""
    with tempfile.TemporaryDirectory() as scratch:
        system, sheet = Path(scratch, "system"), Path(scratch, "answers.csv")
        lines = [
            ["run", "--out", Path(scratch, "run")],
            ["fit", "sample", "--reader", "mini", "--max-risk", 0.5, "--out", system],
            ["answer", system, "sample", "--out", sheet],
            ["review", sheet, "--out", Path(scratch, "merged.csv")],
        ]
        return _rows(
            {
                f"`postabs {line[0]}`": partial(python, "-m", "postabs", *line)
                for line in lines
            },
            1,
        )


def scale() -> Rows:
    """`postabs read` on SQuAD's questions, from CSV to CSV. It needs Linux, and on two cores 40 minutes."""
    measured = (
        "import atexit, pathlib, postabs.cli\n"
        "atexit.register(lambda: print(pathlib.Path('/proc/self/status').read_text().split('VmHWM:')[1]))\n"
        "postabs.cli.main()"
    )
    sets = [
        postabs.load(name)[["question", "context"]]
        for name in ("squad-train", "squad1", "squad2")
    ]
    questions, rows = pd.concat(sets), []
    for size in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as scratch:
            table = postabs.load(questions, limit=size, seed=7)[["question", "context"]]
            postabs.write_table(table, path := Path(scratch, "questions.csv"))
            seconds, out = timed(
                partial(python, "-c", measured, "read", path, "--out", f"{path}.csv")
            )
        rows.append(
            {
                "questions": size,
                "s": seconds,
                "peak GB": int(out.splitlines()[1].split()[0]) / 1e6,
            }
        )
    return rows
