"""Bootstrap intervals. A group's questions fail together, so groups are drawn."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, stdtrit

from postabs.evaluation.selective import (
    THRESHOLDS,
    Curve,
    Improvement,
    Stage,
    answering_ranges,
)

FEWEST_GROUPS = 5
_MOST_GROUPS = 20_000  # that are drawn one by one
_BUNDLES = 2_000


def bootstrap(
    statistic: Callable[[np.ndarray], ArrayLike],
    groups: pd.Series,
    resamples: int = 1000,
    seed: int = 0,
) -> np.ndarray:
    """The 95% interval of a statistic, from drawing whole groups with replacement.

    Plain percentiles are too narrow with few groups, so they are moved outwards as
    Student's t is from the normal (Hesterberg's expanded percentile interval).

    Args:
        statistic: Takes row numbers, and gives a number or an array.
        groups: Each row's group.
        resamples: How many samples to draw.
        seed: Fixes the samples.

    Returns:
        `[low, high]`, each shaped as the statistic is. Both are NaN with fewer than
        five groups, which cannot show how much groups differ.
    """
    codes, distinct = pd.factorize(groups)
    count = len(distinct)
    rows = np.arange(len(codes))
    if count < FEWEST_GROUPS:
        return np.full((2, *np.shape(statistic(rows))), np.nan)

    rng = np.random.default_rng(seed)
    values = []
    for _ in range(resamples):
        times = np.bincount(rng.integers(count, size=count), minlength=count)
        values.append(statistic(np.repeat(rows, times[codes])))
    tail = ndtr(np.sqrt(count / (count - 1)) * stdtrit(count - 1, 0.025))
    return np.quantile(np.array(values), [tail, 1 - tail], axis=0)


class Bundles:
    """What a result's resamples draw: its groups, or bundles of them if they are many.

    Groups that are dealt at random into bundles make bundles that are independent too.
    Each bundle is counted once, and a resample only adds those counts up.

    Attributes:
        of_question: Each question's bundle.
        numbers: The bundles, as `bootstrap` takes its groups.
    """

    def __init__(self, groups: pd.Series) -> None:
        self.of_question, distinct = pd.factorize(groups, use_na_sentinel=False)
        count = len(distinct)
        if count > _MOST_GROUPS:
            dealt = np.random.default_rng(0).permutation(count) % _BUNDLES
            self.of_question = dealt[self.of_question]
            count = _BUNDLES
        self.numbers = pd.Series(np.arange(count))

    def times(self, drawn: np.ndarray) -> np.ndarray:
        """How often a resample holds each bundle."""
        return np.bincount(drawn, minlength=len(self.numbers)).astype(float)

    def rows(self, drawn: np.ndarray) -> np.ndarray:
        """The positions of a resample's questions, each as often as it was drawn."""
        times = self.times(drawn).astype(int)[self.of_question]
        return np.repeat(np.arange(len(times)), times)


class DrawnSweep:
    """`sweep` on any resample, summed over the stages."""

    def __init__(
        self, bundles: Bundles, stages: Sequence[Stage], thresholds: np.ndarray
    ) -> None:
        from scipy.sparse import csr_array

        shape = (len(thresholds) + 1, len(bundles.numbers))

        def marks(at: np.ndarray, weights: np.ndarray) -> csr_array:
            return csr_array((weights, (at, bundles.of_question)), shape)

        # Sparse, as a small bundle leaves a mark at few of the thresholds.
        self._answered = csr_array(shape)
        self._wrong = csr_array(shape)
        ones = np.ones(len(bundles.of_question))
        ranges = answering_ranges(stages, thresholds)
        for stage, (opens, closes) in zip(stages, ranges, strict=True):
            errors = ones * ~stage.correct
            self._answered += marks(opens, ones) - marks(closes, ones)
            self._wrong += marks(opens, errors) - marks(closes, errors)

    def counts(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many questions are answered at each threshold, and how many wrongly."""
        answered = np.cumsum(self._answered @ times)
        wrong = np.cumsum(self._wrong @ times)
        return answered[:-1], wrong[:-1]


class DrawnGains:
    """`Improvement.points` of some sequences, on any resample."""

    def __init__(
        self,
        bundles: Bundles,
        reader: Stage,
        sequences: Sequence[Sequence[Stage]],
        thresholds: np.ndarray = THRESHOLDS,
    ) -> None:
        self._shape = (len(sequences), len(thresholds))
        self._sweeps = {
            number: DrawnSweep(bundles, stages, thresholds)
            for number, stages in enumerate(sequences)
            if not _is_only(stages, reader)  # the reader gains nothing on itself
        }
        # A resample keeps the order of the reader's answers, so one sort serves all.
        self._curve = Curve.of(reader)
        order = np.argsort(-reader.confidence)
        is_wrong = ~reader.correct[order]
        self._bundles = bundles.of_question[order]
        self._wrong_bundles = self._bundles[is_wrong]

    def points(self, times: np.ndarray) -> np.ndarray:
        """The risk saved: sequences x thresholds."""
        points = np.zeros(self._shape)
        if not self._sweeps:
            return points
        curve = Curve(
            self._curve.threshold,
            _running_sum(times[self._bundles])[self._curve.answered],
            _running_sum(times[self._wrong_bundles])[self._curve.wrong],
        )
        for number, sweep in self._sweeps.items():
            points[number] = Improvement.of_counts(curve, *sweep.counts(times)).points
        return points


def _is_only(stages: Sequence[Stage], reader: Stage) -> bool:
    return len(stages) == 1 and all(map(np.array_equal, stages[0], reader))


def _running_sum(values: np.ndarray) -> np.ndarray:
    """The sum of none of the values, of the first, of the first two, and so on."""
    sums = np.zeros(len(values) + 1)
    np.cumsum(values, out=sums[1:])
    return sums
