"""Whether a confidence means what it says: are 70% of answers right at 0.7?"""

from numbers import Integral

import numpy as np
import pandas as pd

from postabs.errors import InputError, argument
from postabs.evaluation.selective import ratio

BINS = 10


def _sums_by_bin(answers: pd.DataFrame, bins: int) -> list[np.ndarray]:
    """In each of `bins` equal ranges: the answers, their confidence, the right ones."""
    confidence = answers["confidence"].to_numpy(float)
    correct = answers["correct"].to_numpy(float)
    inner_edges = np.arange(1, bins) / bins
    bin_of = np.searchsorted(inner_edges, confidence)  # an edge is in the bin below it
    weights = (None, confidence, correct)
    return [np.bincount(bin_of, weight, bins) for weight in weights]


def reliability(answers: pd.DataFrame, bins: int = BINS) -> pd.DataFrame:
    """The table behind a reliability plot, which `Result.reliability` documents."""
    if not isinstance(bins, Integral) or bins < 1:
        raise InputError(
            f"{argument('bins')} must be a whole number from 1, not {bins}"
        )
    counts, confidence, right = _sums_by_bin(answers, bins)
    edges = np.arange(bins + 1) / bins
    ranges = pd.MultiIndex.from_arrays([edges[:-1], edges[1:]], names=["from", "to"])
    columns = {
        "questions": counts,
        "confidence": 100 * ratio(confidence, counts),
        "accuracy": 100 * ratio(right, counts),
    }
    return pd.DataFrame(columns, ranges)


def calibration_error(answers: pd.DataFrame) -> float:
    """ECE (Guo et al., 2017): each bin's gap between confidence and accuracy, averaged.

    A bin weighs as much as it has answers, so the gaps between its sums simply add up.
    """
    _, confidence, right = _sums_by_bin(answers, BINS)
    return float(np.abs(confidence - right).sum() / len(answers))
