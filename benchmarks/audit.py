"""Print the tables of docs/audit.md. Every draw is seeded.

python benchmarks/audit.py [alarms] [quiet] [XQUAD_GERMAN_FILE]
"""

import sys
from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.random import Generator

import postabs
from postabs.deploy.audit import betting
from postabs.deploy.audit.baseline import top_confidence
from postabs.deploy.audit.drift import differences

RISK = 0.1
ALPHA = 0.05
TRIALS = 1000
BATCH = 200  # questions, for the check that needs no labels
FITS = 10
BATCHES_EACH = 40

Batches = list[betting.Tally]


def unrelated(rng: Generator, risks: list[float], size: int) -> Batches:
    """For each risk, a batch of answers that fail alone."""
    return whole_groups(rng, risks, size, 1)


def whole_groups(rng: Generator, risks: list[float], size: int, each: int) -> Batches:
    """Batches of new documents, whose `each` answers are all right or all wrong."""
    count = size // each
    wrong = each * (rng.random((len(risks), count)) < np.c_[risks])
    groups = np.arange(wrong.size).reshape(wrong.shape)
    checked = np.full(count, each)
    return [betting.Tally(*pair, checked) for pair in zip(groups, wrong, strict=True)]


def harmless_groups(
    rng: Generator, risks: list[float], size: int, each: int
) -> Batches:
    batches = whole_groups(rng, risks, size, each)
    return [
        batch._replace(wrong=rng.binomial(batch.checked, risk))
        for batch, risk in zip(batches, risks, strict=True)
    ]


def recurring(rng: Generator, risks: list[float], size: int) -> Batches:
    """The same 100 documents come again and again, and differ widely in ease."""
    chances = rng.beta(risks[0], 1 - risks[0], 100)
    batches = []
    for _ in risks:
        groups, checked = np.unique(rng.integers(100, size=size), return_counts=True)
        wrong = rng.binomial(checked, chances[groups])
        batches.append(betting.Tally(groups, wrong, checked))
    return batches


def alarm_rate(
    world: Callable[..., Batches],
    risks: list[float],
    size: int,
    largest: int = 1,
    alpha: float = ALPHA,
    **more: int,
) -> float:
    """The percentage of trials in which any look finds the promise broken."""
    rng = np.random.default_rng(0)
    alarms = 0
    for _ in range(TRIALS):
        looks = betting.evidence(world(rng, risks, size, **more), RISK, largest)
        alarms += any(wealth * alpha >= 1 for wealth, _ in looks)
    return 100 * alarms / TRIALS


def alarms() -> pd.Series:
    bound = [RISK] * 50
    doubled = [2 * RISK] * 10
    late = [RISK / 2] * 20 + doubled
    fives = {"largest": 5, "each": 5}
    rates = {
        "At the bound, 50 looks of 30": alarm_rate(unrelated, bound, 30),
        "  groups of 5 fail whole": alarm_rate(whole_groups, bound, 30, **fives),
        "  100 documents recur": alarm_rate(recurring, bound, 30, largest=5),
        "Doubled, 10 looks of 30": alarm_rate(unrelated, doubled, 30),
        "  one look of 300": alarm_rate(unrelated, doubled[:1], 300),
        "  with two kinds": alarm_rate(unrelated, doubled, 30, alpha=ALPHA / 2),
        "  harmless groups of 5": alarm_rate(harmless_groups, doubled, 30, **fives),
        "  whole groups of 5": alarm_rate(whole_groups, doubled, 30, **fives),
        "  certified for groups of 20": alarm_rate(unrelated, doubled, 30, largest=20),
        "  after 600 answers at 5%": alarm_rate(unrelated, late, 30),
    }
    return pd.Series(rates)


def squad_log(unit: str) -> pd.DataFrame:
    """The recorded `mini` as a judged log, whose groups are articles or passages."""
    run = postabs.load_runs()["SQuAD"]
    top = run.candidates.query("rank == 1").merge(run.questions, on="id")
    log = top[["id", "correct"]].assign(answer="x", confidence=top["probability"])
    return log.assign(group=top[unit])


def fitted(labels: pd.DataFrame) -> postabs.System:
    return postabs.System("saved").fit(labels, 0.2, independent=True, quiet=True)


def is_flagged(
    system: postabs.System, questions: pd.DataFrame, confidence: np.ndarray
) -> bool:
    certificate = system.certified()
    baseline = system.frozen.baseline if system.frozen else None
    coverage = float(np.mean(confidence > certificate.thresholds["span"]))
    return bool(differences(questions, confidence, coverage, certificate, baseline))


def quiet() -> pd.Series:
    """The percentage of batches with no warning, after 1,000 random labels."""
    rng = np.random.default_rng(0)
    found: dict[tuple, list[bool]] = {}
    for unit, name in (("group", "articles"), ("passage_id", "passages")):
        log = squad_log(unit)
        questions = postabs.load_log(log)
        for _ in range(FITS):
            is_label = rng.permutation(len(log)) < 1000
            system = fitted(log[is_label])
            rest = np.flatnonzero(~is_label)
            for _ in range(BATCHES_EACH):
                start = rng.integers(len(rest) - BATCH)
                batches = {
                    "random": rng.choice(rest, BATCH, replace=False),
                    "consecutive": rest[start : start + BATCH],
                }
                for order, rows in batches.items():
                    confidence = log["confidence"].to_numpy()[rows]
                    flagged = is_flagged(system, questions.iloc[rows], confidence)
                    found.setdefault((order, name), []).append(not flagged)
    return pd.Series({case: 100 * np.mean(each) for case, each in found.items()})


def german(path: str) -> pd.Series:
    """The percentage of batches that are flagged. `mini` reads all of the file."""
    questions = postabs.load(path)
    confidence = top_confidence(questions, postabs.Reader("mini").read(questions))
    system = fitted(squad_log("group").sample(1000, random_state=0))
    rng = np.random.default_rng(0)
    found: dict[tuple, list[bool]] = {}
    for size in (20, 50, BATCH):
        for _ in range(100):
            start = rng.integers(len(questions) - size)
            batches = {
                "random": rng.choice(len(questions), size, replace=False),
                "consecutive": np.arange(start, start + size),
            }
            for order, rows in batches.items():
                flagged = is_flagged(system, questions.iloc[rows], confidence[rows])
                found.setdefault((order, size), []).append(flagged)
    return pd.Series({case: 100 * np.mean(each) for case, each in found.items()})


if __name__ == "__main__":
    tables = {"alarms": alarms, "quiet": quiet}
    for name in sys.argv[1:] or tables:
        table = tables[name]() if name in tables else german(name)
        print(table.round(1).to_string(), end="\n\n")
