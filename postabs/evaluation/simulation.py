"""Does the promise hold? Take scored questions as the world, and certify on samples."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from postabs.evaluation.selective import Stage, sweep
from postabs.evaluation.threshold_tests import Labels, ThresholdTests


class World:
    """Scored questions in groups, from which labels are drawn."""

    def __init__(self, stages: Sequence[Stage], units: ArrayLike) -> None:
        self.stages = stages
        self.units = pd.factorize(np.asarray(units))[0]  # (questions,)
        self.members = np.argsort(self.units, kind="stable")  # rows, unit by unit
        self.sizes = np.bincount(self.units)  # (units,)
        self.firsts = self.sizes.cumsum() - self.sizes  # where each is in `members`

    def draw(self, labels: int, rng: np.random.Generator) -> Labels:
        """Whole units, with replacement. The last is cut to a random part that fits."""
        drawn = rng.integers(len(self.sizes), size=labels)
        enough = np.searchsorted(self.sizes[drawn].cumsum(), labels) + 1
        rows, groups = self._rows(drawn[:enough])
        rng.shuffle(rows[np.argmax(groups) :])  # the last group's
        return self._labels(rows[:labels], groups[:labels])

    def draw_units(self, count: int, rng: np.random.Generator) -> Labels:
        """So many whole units, with replacement."""
        return self._labels(*self._rows(rng.integers(len(self.sizes), size=count)))

    def _rows(self, drawn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows of these units, and their groups. Each draw is a group."""
        sizes = self.sizes[drawn]
        groups = np.repeat(np.arange(len(drawn)), sizes)
        within = np.arange(len(groups)) - (sizes.cumsum() - sizes)[groups]
        return self.members[self.firsts[drawn][groups] + within], groups

    def _labels(self, rows: np.ndarray, groups: np.ndarray) -> Labels:
        stages = [stage.take(rows) for stage in self.stages]
        return Labels(stages, groups, int(np.bincount(groups).max()))

    def outcomes(self, thresholds: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """How many of all the questions are answered, and wrong, at each threshold."""
        rising, places = np.unique(thresholds, return_inverse=True)
        answered, wrong = sweep(self.stages, rising)
        return answered.sum(axis=0)[places], wrong.sum(axis=0)[places]


def simulate(
    stages: Sequence[Stage],
    units: ArrayLike,
    labels: int,
    max_risk: float = 0.1,
    level: float = 0.95,
    trials: int = 200,
    seed: int = 0,
) -> pd.Series:
    """Certify on many samples of a world, and judge each threshold on all of it.

    Args:
        stages: Every stage's graded answers to all the questions of the world.
        units: For each question, what is drawn whole: its id, passage or article.
        labels: The questions in each sample.
        max_risk: The target.
        level: The certificate's level.
        trials: The number of samples.
        seed: Fixes the samples.

    Returns:
        In percent: the trials that are `certified`, those that are `broken` because
        the true risk is above `max_risk`, and the mean true `coverage`, where a
        refusal counts as 0.
    """
    world = World(stages, units)
    rng = np.random.default_rng(seed)
    thresholds = []
    for _ in range(trials):
        sample = world.draw(labels, rng)
        threshold = ThresholdTests.of(sample, max_risk, level).certified
        thresholds.append(np.inf if threshold is None else threshold)
    answered, wrong = world.outcomes(thresholds)
    shares = {
        "certified": np.isfinite(thresholds).mean(),
        "broken": (wrong > max_risk * answered).mean(),
        "coverage": answered.mean() / len(world.units),
    }
    return 100 * pd.Series(shares)
