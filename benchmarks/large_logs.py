"""The time and memory that 1,000,000 saved answers take, on generated files.

    python benchmarks/large_logs.py [--answers N] [--folder KEPT] [ROUTE ...]

Each route has a process of its own, so that the peak memory is its own.
"""

import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from timing import python

import postabs
from postabs.display.findings import Findings

# By route: the log's number of models, and the column that grades it.
LOGS = {
    "one-model": (1, "gold"),
    "five-models": (5, "gold"),
    "one-judged": (1, "correct"),
    "five-judged": (5, "correct"),
}
USUAL_ROUTES = ["compare", "one-model", "five-judged"]
SYLLABLES = [first + vowel for first in "bdfgklmnprstvz" for vowel in "aeiou"]
ANSWER_SHAPES = ["{}", "{}", "{}", "the {}", "{}.", "{}, Jr.", "1.5 {}", "café {}"]


def phrases(count: int, fewest: int, most: int, rng: np.random.Generator) -> list[str]:
    """Texts of `fewest` to `most` invented words. Nearly all of them differ."""
    vocabulary = ["".join(word) for word in rng.choice(SYLLABLES, (200_000, 3))]
    words = rng.choice(np.array(vocabulary, object), (count, most))
    lengths = rng.integers(fewest, most + 1, count)
    return [" ".join(row[:size]) for row, size in zip(words, lengths, strict=True)]


def short_answers(count: int, rng: np.random.Generator) -> list[str]:
    shapes = rng.choice(ANSWER_SHAPES, count).tolist()
    return list(map(str.format, shapes, phrases(count, 1, 3, rng)))


def labels(count: int, rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "id": [f"q-{number:08x}" for number in rng.permutation(count)],
            "question": [f"What is {text}?" for text in phrases(count, 4, 9, rng)],
            "gold": short_answers(count, rng),
        }
    )


def outputs(asked: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """One model's answers, which are right as often as it is sure."""
    count = len(asked)
    confidence = rng.beta(3, 1.2, count).round(6)
    correct = rng.random(count) < confidence
    right = asked["gold"].mask(rng.random(count) < 0.3, asked["gold"].str.title())
    answer = right.where(correct, short_answers(count, rng))
    return asked.assign(answer=answer, confidence=confidence, correct=correct)


def write_files(route: str, answers: int, folder: Path) -> None:
    rng = np.random.default_rng(0)
    if route == "compare":
        asked = labels(answers, rng)
        asked.to_csv(folder / "labels.csv", index=False)
        table = outputs(asked, rng)[["id", "answer", "confidence"]]
        table = table.sample(frac=1, random_state=0)
    else:
        models, grader = LOGS[route]
        asked = labels(answers // models, rng)
        parts = [outputs(asked, rng).assign(model=f"m{n}") for n in range(models)]
        table = pd.concat(parts).sort_index(kind="stable")
        table = table[["id", "question", "model", "answer", "confidence", grader]]
    table.to_csv(folder / f"{route}.csv", index=False)


@contextmanager
def measuring(route: str, step: str) -> Iterator[None]:
    """Print a row for the step. The peak is that of the process so far."""
    started = time.perf_counter()
    started_cpu = time.process_time()
    yield
    seconds = time.perf_counter() - started
    cpu = time.process_time() - started_cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(f"| {route} | {step} | {seconds:.1f} | {cpu:.1f} | {megabytes:.0f} |")


def measure(route: str, folder: Path) -> None:
    path = folder / f"{route}.csv"
    with measuring(route, "load and grade"):
        if route == "compare":
            result = postabs.evaluate_outputs(folder / "labels.csv", path)
        else:
            result = postabs.run(path, "saved").result()
    with measuring(route, "intervals"):
        if route == "compare":
            result.summary(intervals=True)
        else:
            Findings.of(result)


def main(
    routes: Annotated[list[str] | None, typer.Argument()] = None,
    answers: int = 1_000_000,
    folder: Path | None = None,
    step: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Time compare, one-model, five-models, one-judged or five-judged."""
    if step and routes and folder:
        if step == "write":
            write_files(routes[0], answers, folder)
        else:
            measure(routes[0], folder)
        return

    print("| Route | Step | Seconds | CPU seconds | Peak MB |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        kept = (folder or Path(scratch)) / str(answers)
        kept.mkdir(parents=True, exist_ok=True)
        for route in routes or USUAL_ROUTES:
            command = [__file__, route, "--answers", answers, "--folder", kept]
            if not (kept / f"{route}.csv").exists():
                python(*command, "--step", "write")
            print(python(*command, "--step", "measure"), end="", flush=True)


if __name__ == "__main__":
    typer.run(main)
