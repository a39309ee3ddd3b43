"""Bootstrap intervals. Questions on one passage succeed and fail together, so passages are what is drawn."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def bootstrap(
    statistic: Callable[[np.ndarray], ArrayLike],
    passages: pd.Series,
    resamples: int = 1000,
    seed: int = 0,
) -> np.ndarray:
    """The 95% percentile interval, `[low, high]`, of a statistic that takes row numbers."""
    codes, distinct = pd.factorize(passages)
    rng, rows, count = np.random.default_rng(seed), np.arange(len(codes)), len(distinct)
    draws = (
        np.bincount(rng.integers(count, size=count), minlength=count)
        for _ in range(resamples)
    )
    return np.quantile(
        [statistic(np.repeat(rows, times[codes])) for times in draws],
        [0.025, 0.975],
        axis=0,
    )
