"""Risk, coverage and improvement. Everything follows from two arrays: confidence and correctness."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

THRESHOLDS = np.arange(51) / 50


class Stage(NamedTuple):
    """One answer to every question: how sure it is, and whether it is right."""

    confidence: np.ndarray
    correct: np.ndarray

    def take(self, rows: np.ndarray) -> "Stage":
        return Stage(self.confidence[rows], self.correct[rows])


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """NaN where there is nothing to divide by."""
    return np.divide(part, whole, out=np.full(np.shape(part), np.nan), where=whole > 0)


def sweep(
    stages: Sequence[Stage], thresholds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How many questions each stage answers, and gets wrong, at each of the ascending thresholds.

    A stage answers from the threshold at which all earlier ones have abstained, up to its own confidence.
    """
    bins = len(thresholds) + 1
    opens = np.zeros(len(stages[0].confidence), int)
    answered, wrong = [], []
    for stage in stages:
        closes = np.maximum(np.searchsorted(thresholds, stage.confidence), opens)
        errors = ~stage.correct
        answered.append(
            np.bincount(opens, minlength=bins) - np.bincount(closes, minlength=bins)
        )
        wrong.append(
            np.bincount(opens, errors, bins) - np.bincount(closes, errors, bins)
        )
        opens = closes
    return np.cumsum(answered, axis=1)[:, :-1], np.cumsum(wrong, axis=1)[:, :-1]


def answering_stage(stages: Sequence[Stage], threshold: float) -> np.ndarray:
    """For each question, the first stage whose confidence exceeds the threshold, or -1."""
    passes = np.array([stage.confidence > threshold for stage in stages])
    return np.where(passes.any(axis=0), passes.argmax(axis=0), -1)


class Curve(NamedTuple):
    """Every state that a threshold can reach, from nothing answered to everything. Ties are one point."""

    threshold: np.ndarray
    answered: np.ndarray
    wrong: np.ndarray

    @classmethod
    def of(cls, *stages: Stage) -> "Curve":
        if (
            len(stages) == 1
        ):  # one sort is all it takes, and the bootstrap does it thousands of times
            order = np.argsort(-stages[0].confidence)
            confidence = np.append(stages[0].confidence[order], -np.inf)
            answered = np.flatnonzero(
                np.append(True, confidence[1:] != confidence[:-1])
            )
            return cls(
                confidence[answered],
                answered,
                np.append(0, np.cumsum(~stages[0].correct[order]))[answered],
            )
        thresholds = np.unique(
            np.concatenate([[-np.inf], *(stage.confidence for stage in stages)])
        )
        answered, wrong = sweep(stages, thresholds)
        return cls(
            thresholds[::-1], answered.sum(axis=0)[::-1], wrong.sum(axis=0)[::-1]
        )

    @property
    def coverage(self) -> np.ndarray:
        return self.answered / self.answered[-1]

    @property
    def risk(self) -> np.ndarray:
        return ratio(self.wrong, self.answered)

    def risk_at(self, answered: np.ndarray) -> np.ndarray:
        """The risk with this many answers. Inside a run of ties, errors accrue at their expected rate."""
        return ratio(np.interp(answered, self.answered, self.wrong), answered)

    def area(self) -> float:
        """The mean risk over all coverages."""
        return float(self.risk_at(np.arange(1, self.answered[-1] + 1)).mean())

    def coverage_at(self, risk: float) -> float:
        """The largest coverage whose risk is at most `risk`."""
        return float(self.coverage[self.risk <= risk].max(initial=0))


class Improvement(NamedTuple):
    """At each threshold: the new coverage and risk, and the given system's risk at that same coverage."""

    coverage: np.ndarray
    risk: np.ndarray
    given_risk: np.ndarray

    @classmethod
    def of(
        cls, given: Stage, stages: Sequence[Stage], thresholds: np.ndarray = THRESHOLDS
    ) -> "Improvement":
        answered, wrong = (counts.sum(axis=0) for counts in sweep(stages, thresholds))
        return cls(
            answered / len(given.correct),
            ratio(wrong, answered),
            Curve.of(given).risk_at(answered),
        )

    @property
    def points(self) -> np.ndarray:
        """In percentage points; 0 where nothing is answered."""
        return 100 * np.nan_to_num(self.given_risk - self.risk)


def total_improvement(given: Stage, stages: Sequence[Stage]) -> float:
    """The paper's measure. For one post-abstention method, `stages` is `[given, method]`."""
    return float(Improvement.of(given, stages).points.sum())


def match_scale(stage: Stage, given: Stage) -> Stage:
    """The stage with the given system's confidences of equal rank. Ties share their mean."""
    _, tie, sizes = np.unique(stage.confidence, return_inverse=True, return_counts=True)
    scale, starts = np.sort(given.confidence), np.cumsum(sizes) - sizes
    # Averaging the excess over the first keeps equal values exact, which matters at a threshold.
    means = (
        scale[starts]
        + np.add.reduceat(scale - np.repeat(scale[starts], sizes), starts) / sizes
    )
    return Stage(means[tie], stage.correct)


def matched_total(given: Stage, stages: Sequence[Stage]) -> float:
    """The total that no rescaling of a confidence can move."""
    return total_improvement(given, [match_scale(stage, given) for stage in stages])
