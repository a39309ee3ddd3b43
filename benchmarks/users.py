"""What a practitioner waits for: fitting, answering, reviewing and auditing."""

import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import Rows, python, timed

import postabs

SHEET_ROWS = 5000


def _log(size: int, seed: int) -> pd.DataFrame:
    """Three models' answers, each right as often as it is sure."""
    rng = np.random.default_rng(seed)
    ids = [f"q{seed}-{number}" for number in range(size)]
    parts = []
    for number, cost in enumerate((1, 4, 20)):
        confidence = rng.beta(3 + 2 * number, 1.2, size)
        answer = np.where(rng.random(size) < confidence, "right", f"wrong {number}")
        columns = {"id": ids, "question": ids, "answer": answer, "gold": "right"}
        own = {"model": f"m{number}", "confidence": confidence, "cost": cost}
        parts.append(pd.DataFrame(columns | own))
    return pd.concat(parts)


def deployment() -> Rows:
    """Whole commands on logs of three models, starting Python included."""
    rows = []
    for size in (1000, 50_000):
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            labelled, new, system = (Path(scratch, n) for n in ("a.csv", "b.csv", "s"))
            _log(size, 0).to_csv(labelled, index=False)
            _log(size, 1).to_csv(new, index=False)
            lines = [
                [
                    "fit",
                    labelled,
                    "--reader",
                    "saved",
                    "--max-risk",
                    0.1,
                    "--out",
                    system,
                ],
                ["answer", system, new, "--out", Path(scratch, "answers.csv")],
                ["audit", system, new],
            ]
            row: dict[str, float] = {"questions": size}
            for line in lines:
                row[f"{line[0]} s"], _ = timed(partial(python, "-m", "postabs", *line))
            rows.append(row)
    return rows


def reviewing() -> Rows:
    """One decision saved to a sheet of 5,000 rows: the median of ten, and the first."""
    system = postabs.System("mini", []).fit(
        "sample", 0.45, independent=True, quiet=True
    )
    few = postabs.load("squad1", limit=50)[["question", "context"]]
    many = pd.concat([few] * (SHEET_ROWS // len(few)), ignore_index=True)
    sheet = system.answer(many.assign(id=many.index))
    rows = []
    for suffix in ("csv", "xlsx"):
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, f"answers.{suffix}")
            postabs.write_table(sheet, path)
            review = postabs.Review(path)
            seconds = []
            for question_id in review.queue["id"].head(10):
                seconds.append(
                    timed(partial(review.decide, question_id, typed="Ann"))[0]
                )
        median = float(np.median(seconds))
        rows.append({"format": suffix, "median s": median, "first s": seconds[0]})
    return rows
