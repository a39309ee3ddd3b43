"""Does the promise hold? Treat scored questions as the whole world, and certify on many samples of it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from postabs.evaluation.selective import Stage, sweep
from postabs.evaluation.threshold_tests import threshold_tests


def simulate(
    stages: Sequence[Stage],
    units: ArrayLike,
    labels: int,
    max_risk: float = 0.1,
    confidence: float = 0.95,
    trials: int = 200,
    seed: int = 0,
) -> pd.Series:
    """Draw `labels` questions in whole `units` (ids, passages or articles), with replacement.

    In percent: the trials that certify, those whose threshold has a true risk above `max_risk`, and the mean
    true coverage, where a refusal counts as 0.
    """
    members = list(
        pd.DataFrame({"unit": np.asarray(units)}).groupby("unit").indices.values()
    )
    sizes, rng, outcomes = (
        np.array([len(rows) for rows in members]),
        np.random.default_rng(seed),
        [],
    )
    for _ in range(trials):
        drawn = rng.integers(len(members), size=labels)
        drawn = drawn[: np.searchsorted(sizes[drawn].cumsum(), labels) + 1]
        rows = np.concatenate([rng.permutation(members[unit]) for unit in drawn])[
            :labels
        ]
        groups = np.repeat(np.arange(len(drawn)), sizes[drawn])[:labels]
        tests = threshold_tests(
            [stage.take(rows) for stage in stages], groups, max_risk, confidence
        )
        certified = tests["threshold"][tests["passed"]].to_numpy()[-1:]
        answered, wrong = (counts.sum() for counts in sweep(stages, certified))
        outcomes.append(
            (len(certified), wrong > max_risk * answered, answered / sizes.sum())
        )
    return (
        100 * pd.DataFrame(outcomes, columns=["certified", "broken", "coverage"]).mean()
    )
