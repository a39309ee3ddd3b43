"""A test that may be repeated after every batch: bet that the promise is broken.

A gambler starts with 1, and bets on each group of answers at odds that are fair if the
risk is as promised. If it is no higher, the chance that the wealth ever reaches
1 / alpha is at most alpha, however often we look (Ville's inequality).

Each stake is a fixed share of the wealth, so the order within a batch does not matter.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

# Small stakes suit a small excess of risk, so the money is split among several.
_STAKES = np.geomspace(0.02, 0.95, 8)
_TINY = 1e-9
_LOG_CEILING = 600.0  # keeps a wealth within a float


class Tally(NamedTuple):
    """One batch's graded answers, with an item for each group that is in it.

    Attributes:
        groups: Their numbers, from 0. A later batch may have the same group again.
        wrong: How many of each one's answers were wrong.
        checked: How many were graded.
    """

    groups: np.ndarray
    wrong: np.ndarray
    checked: np.ndarray


def _log_gains(
    wrong: np.ndarray, checked: np.ndarray, risk: float, largest: int
) -> np.ndarray:
    """By stake, the log of what bets on these groups multiply the wealth by.

    A group is one bet, as its answers may fail together. Only one of the `largest`
    size that is wholly right loses the whole stake, and a larger one counts as that.
    """
    payoff = (wrong / risk - checked) / np.maximum(checked, largest)  # [..., groups]
    return np.log1p(payoff[..., None] * _STAKES).sum(axis=-2)  # [..., stakes]


def _wealth(log_gains: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(log_gains, _LOG_CEILING)).mean(axis=-1)


def evidence(
    batches: Iterable[Tally], risk: float, largest: int
) -> Iterator[tuple[float, int]]:
    """After each batch: the wealth, and the batch, from 0, whose bets have won most.

    Money is kept back to start afresh at every batch, or else a long good record would
    hide a new fault: 1/2 for the first, then 1/6, 1/12 and so on, which sum to 1.
    """
    batches = list(batches)
    starts = np.arange(1, len(batches) + 1)
    shares = 1 / (starts * (starts + 1))
    groups = max(batch.groups.max(initial=0) for batch in batches) + 1
    wrong = np.zeros((len(batches), groups), np.int32)  # since each start
    checked = np.zeros_like(wrong)
    log_gains = np.zeros((len(batches), len(_STAKES)))

    for begun, batch in enumerate(batches, 1):
        own = np.s_[:begun, batch.groups]
        # A group that comes again is still one bet, so its old result is taken back.
        log_gains[:begun] -= _log_gains(wrong[own], checked[own], risk, largest)
        wrong[own] += batch.wrong
        checked[own] += batch.checked
        log_gains[:begun] += _log_gains(wrong[own], checked[own], risk, largest)

        wealths = shares[:begun] * _wealth(log_gains[:begun])
        kept_back = 1 / (begun + 1)
        yield float(wealths.sum() + kept_back), int(wealths.argmax())


def _lower_bound(
    wrong: np.ndarray, checked: np.ndarray, largest: int, alpha: float
) -> float:
    """The lowest risk that bets against it have not refuted."""

    def excess(risk: float) -> float:
        wealth = _wealth(_log_gains(wrong, checked, risk, largest))
        return float(np.log(wealth * alpha + _TINY))

    if excess(_TINY) <= 0:
        return 0.0
    return float(brentq(excess, _TINY, 1, xtol=1e-6))


def bounds(
    wrong: np.ndarray, checked: np.ndarray, largest: int, alpha: float
) -> tuple[float, float]:
    """Bounds on the risk, from each group's counts, that hold at all looks together."""
    lower = _lower_bound(wrong, checked, largest, alpha / 2)
    upper = 1 - _lower_bound(checked - wrong, checked, largest, alpha / 2)
    return lower, upper
