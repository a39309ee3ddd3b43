"""Bootstrap intervals. A group's questions fail together, so groups are drawn."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, stdtrit

FEWEST_GROUPS = 5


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
