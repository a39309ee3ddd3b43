"""Print the tables of docs/certificate.md. Every draw is seeded.

python benchmarks/certificate.py [power] [groups] [advice]
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit

import postabs
from postabs.evaluation.refusal import refusal
from postabs.evaluation.selective import Stage
from postabs.evaluation.simulation import World, simulate
from postabs.evaluation.threshold_tests import ThresholdTests

RISK = 0.1
LEVEL = 0.95
TRIALS = 500
QUESTIONS = 200_000
GROUPS = 10_000
GROUP_COUNTS = (5, 10, 30, 50, 100, 300)
BARELY_TOO_HIGH = 0.103  # the hardest risk to tell from the target


def synthetic(risk: float, surest: float | None = None, size: int = 1) -> World:
    """A flat risk, or another among the surest 2%, in harmless groups of one size."""
    rng = np.random.default_rng(0)
    confidence = rng.random(QUESTIONS)
    chance = np.where(confidence > 0.98, surest or risk, risk)
    correct = rng.random(QUESTIONS) >= chance
    return World([Stage(confidence, correct)], np.arange(QUESTIONS) // size)


def squad(stages: int, unit: str) -> World:
    """The recorded reader alone (1 stage), or with the reranker and cascade (3)."""
    result = postabs.load_runs()["SQuAD"].result("reranker", "cascade")
    units = result.questions.reset_index()[unit]
    return World(result.stages("reranker+cascade")[:stages], units)


def power() -> pd.DataFrame:
    """How often a true promise is certified, and a false one."""
    cases = {
        "Flat 7% risk": (synthetic(0.07), [600, 6000, 60_000]),
        "Surest 2% are 30% wrong, the rest 2%": (synthetic(0.02, 0.3), [10_000]),
        "Flat 10.3% risk": (synthetic(BARELY_TOO_HIGH), [100, 1000, 6000]),
        "Flat 7% risk, groups of 5": (synthetic(0.07, size=5), [1000, 6000]),
        "Flat 7% risk, groups of 20": (synthetic(0.07, size=20), [1000, 6000]),
        "SQuAD, reader, questions": (squad(1, "id"), [1000]),
        "SQuAD, reader, passages": (squad(1, "passage_id"), [1000, 3000]),
        "SQuAD, three stages, questions": (squad(3, "id"), [1000]),
        "SQuAD, three stages, passages": (squad(3, "passage_id"), [1000, 3000]),
    }
    rows = {}
    for name, (world, sizes) in cases.items():
        for labels in sizes:
            trials = {100: 5000, 60_000: 100}.get(labels, TRIALS)
            rows[name, labels] = simulate(
                world.stages, world.units, labels, RISK, LEVEL, trials
            )
    return pd.DataFrame(rows).T


def group_sizes(rng: np.random.Generator) -> dict[str, np.ndarray]:
    return {
        "equal": np.full(GROUPS, 10),
        "log-normal": np.ceil(rng.lognormal(1.5, 1, GROUPS)).astype(int),
        "a few huge": np.where(rng.random(GROUPS) < 0.05, 100, 5),
    }


def failures(sizes: np.ndarray, rng: np.random.Generator) -> dict[str, Stage]:
    """Worlds whose risk is too high when all is answered, for a different cause."""
    group = np.repeat(np.arange(GROUPS), sizes)
    confidence = rng.random(len(group))
    luck = rng.random(len(group))

    def failing_whole(order: np.ndarray, background: float, sure: bool) -> Stage:
        """The first groups in `order` are wholly wrong, to make the risk too high."""
        share = (BARELY_TOO_HIGH - background) / (1 - background)
        bad = np.isin(group, order[sizes[order].cumsum() <= share * len(group)])
        raised = np.where(bad & sure, 0.9 + 0.1 * confidence, confidence)
        return Stage(raised, ~bad & (luck >= background))

    any_order = rng.permutation(GROUPS)
    large_first = np.argsort(rng.exponential(size=GROUPS) / sizes**2)
    mostly_wrong = (rng.random(GROUPS) < 0.15)[group]
    ease = rng.normal(0, 1.5, GROUPS)[group]
    return {
        "groups differ in ease": Stage(confidence, luck < expit(5 * confidence + ease)),
        "15% are mostly wrong": Stage(
            confidence, luck >= np.where(mostly_wrong, 0.8, 0.01)
        ),
        "all errors are whole groups": failing_whole(any_order, 0, sure=False),
        "rare groups fail, and are sure": failing_whole(any_order, 0.05, sure=True),
        "large groups fail": failing_whole(large_first, 0.02, sure=False),
    }


def broken(world: World, count: int) -> dict[str, float]:
    """The percentage of false certificates: for the sizes labelled, and for all."""
    rng = np.random.default_rng(count)
    (stage,) = world.stages
    size = world.sizes[world.units]  # (questions,), that of each one's group
    false = {"covered": 0, "all": 0}
    for _ in range(TRIALS):
        labels = world.draw_units(count, rng)
        threshold = ThresholdTests.of(labels, RISK, LEVEL).certified
        if threshold is not None:
            answered = stage.confidence > threshold
            covered = answered & (size <= labels.largest)
            false["covered"] += (~stage.correct[covered]).mean() > RISK
            false["all"] += (~stage.correct[answered]).mean() > RISK
    return {whom: 100 * times / TRIALS for whom, times in false.items()}


def groups() -> pd.DataFrame:
    """How often the promise is broken, by the number of labelled groups."""
    rng = np.random.default_rng(0)
    rows = {}
    for layout, sizes in group_sizes(rng).items():
        for cause, stage in failures(sizes, rng).items():
            world = World([stage], np.repeat(np.arange(GROUPS), sizes))
            shares = pd.DataFrame({n: broken(world, n) for n in GROUP_COUNTS})
            rows[layout, cause] = shares.loc["covered"].to_dict()
            rows[layout, cause]["worst, all sizes"] = shares.loc["all"].max()
    return pd.DataFrame(rows).T


def follow_advice(world: World, labels: int, risk: float) -> dict[str, float]:
    """Of each refusal that names a number of labels, try that many new ones."""
    rng = np.random.default_rng(0)
    refused = 0
    discouraged = 0
    named = []
    certified = []
    for _ in range(200):
        sample = world.draw(labels, rng)
        if ThresholdTests.of(sample, risk, LEVEL).certified is not None:
            continue
        advice = refusal(sample, risk, LEVEL, labels)
        refused += 1
        discouraged += "unlikely to help" in str(advice)
        if advice.labels_needed:
            named.append(advice.labels_needed)
            more = world.draw(advice.labels_needed, rng)
            certified.append(ThresholdTests.of(more, risk, LEVEL).certified is not None)
    return {
        "refusals": refused,
        "unlikely to help": discouraged,
        "name a number": len(named),
        "median number": pd.Series(named, dtype=float).median(),
        "then certify": sum(certified),
    }


def advice() -> pd.DataFrame:
    """Whether a refusal's advice is right."""
    cases = {
        "Flat 7% risk": (synthetic(0.07), [100, 600], RISK),
        "Surest 2% are 30% wrong, the rest 2%": (synthetic(0.02, 0.3), [150], RISK),
        "Flat 5% risk, groups of 10": (synthetic(0.05, size=10), [300], RISK),
        "SQuAD, reader, questions": (squad(1, "id"), [100], RISK),
        "SQuAD, reader, questions, 5%": (squad(1, "id"), [500], 0.05),
        "SQuAD, reader, passages": (squad(1, "passage_id"), [1000], RISK),
        "Flat 15% risk": (synthetic(0.15), [600], RISK),
    }
    rows = {}
    for name, (world, sizes, risk) in cases.items():
        for labels in sizes:
            rows[name, labels] = follow_advice(world, labels, risk)
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    for table in (power, groups, advice):
        if table.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            print(table().round(1).to_string(), end="\n\n", flush=True)
