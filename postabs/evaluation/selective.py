"""Risk, coverage and improvement. All follow from confidence and correctness."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

THRESHOLDS = np.arange(51) / 50  # the paper's: 0, 0.02, ..., 1
ABSTAINED = -1  # in place of a stage's number


class Stage(NamedTuple):
    """One answer to every question: how sure it is, and whether it is right.

    Attributes:
        confidence: A number from 0 to 1 for each question.
        correct: A bool for each question.
    """

    confidence: np.ndarray
    correct: np.ndarray

    def take(self, rows: np.ndarray) -> "Stage":
        """The same stage on some of the questions.

        Args:
            rows: The questions' positions, which may repeat.

        Returns:
            A `Stage` with an entry for each of `rows`.
        """
        return Stage(self.confidence[rows], self.correct[rows])


def answering_stage(
    stages: Sequence[Stage | pd.DataFrame], thresholds: float | Sequence[float]
) -> np.ndarray:
    """A sequence's decision: the first stage to exceed its threshold answers.

    Evaluating, certifying and answering all decide here.

    Args:
        stages: In order, each with a `confidence` for every question.
        thresholds: One for each stage, or one that they share.

    Returns:
        For each question, the number of the stage that answers, or `ABSTAINED`.
    """
    confidences = np.array([stage.confidence for stage in stages])  # stages x questions
    bars = np.broadcast_to(thresholds, len(stages))  # stages
    passes = confidences > bars[:, None]
    first_to_pass = passes.argmax(axis=0)
    return np.where(passes.any(axis=0), first_to_pass, ABSTAINED)


def answering_ranges(
    stages: Sequence[Stage], thresholds: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each stage, the range of ascending thresholds where it answers each question.

    A range opens where all earlier stages have abstained, and closes at the stage's own
    confidence. Both are positions among the thresholds.
    """
    opens = np.zeros(len(stages[0].confidence), int)  # questions
    for stage in stages:
        closes = np.searchsorted(thresholds, stage.confidence)
        closes = np.maximum(closes, opens)
        yield opens, closes
        opens = closes


def sweep(
    stages: Sequence[Stage], thresholds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What `answering_stage` decides at many shared thresholds, counted in one pass.

    We mark where each of the `answering_ranges` opens and closes, and add the marks up.

    Args:
        stages: In order.
        thresholds: Ascending.

    Returns:
        How many questions are answered, and how many wrongly: stages x thresholds.
    """
    bins = len(thresholds) + 1
    answered = []
    wrong = []
    ranges = answering_ranges(stages, thresholds)
    for stage, (opens, closes) in zip(stages, ranges, strict=True):
        errors = ~stage.correct
        answered.append(
            np.bincount(opens, None, bins) - np.bincount(closes, None, bins)
        )
        wrong.append(
            np.bincount(opens, errors, bins) - np.bincount(closes, errors, bins)
        )
    return np.cumsum(answered, axis=1)[:, :-1], np.cumsum(wrong, axis=1)[:, :-1]


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """`part / whole`, with NaN where there is nothing to divide by."""
    undefined = np.full(np.shape(part), np.nan)
    return np.divide(part, whole, out=undefined, where=whole > 0)


class Curve(NamedTuple):
    """Every state that a threshold can reach, from nothing answered to everything.

    Tied confidences make one point.

    Attributes:
        threshold: Descending, and ending at minus infinity.
        answered: How many questions are answered at each threshold.
        wrong: How many of those answers are wrong.
    """

    threshold: np.ndarray
    answered: np.ndarray
    wrong: np.ndarray

    @classmethod
    def of(cls, *stages: Stage) -> "Curve":
        """The curve of these stages, in sequence and with a shared threshold."""
        if len(stages) == 1:
            return cls._of_one(stages[0])
        confidences = np.concatenate([stage.confidence for stage in stages])
        thresholds = np.unique(np.append(confidences, -np.inf))
        answered, wrong = sweep(stages, thresholds)
        return cls(
            thresholds[::-1], answered.sum(axis=0)[::-1], wrong.sum(axis=0)[::-1]
        )

    @classmethod
    def _of_one(cls, stage: Stage) -> "Curve":
        """One sort is all it takes."""
        order = np.argsort(-stage.confidence)
        confidence = np.append(stage.confidence[order], -np.inf)
        wrong_so_far = np.append(0, np.cumsum(~stage.correct[order]))
        is_new_value = np.append(True, confidence[1:] != confidence[:-1])
        answered = np.flatnonzero(is_new_value)
        return cls(confidence[answered], answered, wrong_so_far[answered])

    @property
    def coverage(self) -> np.ndarray:
        """The share of questions answered at each threshold, from 0 to 1."""
        return self.answered / self.answered[-1]

    @property
    def risk(self) -> np.ndarray:
        """The share of answers wrong at each threshold; NaN where there are none."""
        return ratio(self.wrong, self.answered)

    def risk_at(self, answered: np.ndarray) -> np.ndarray:
        """The risk with this many answers. Among ties, errors accrue evenly."""
        wrong = np.interp(answered, self.answered, self.wrong)
        return ratio(wrong, answered)

    def area(self) -> float:
        """The mean risk over all coverages, from 0 to 1."""
        counts = np.arange(1, self.answered[-1] + 1)
        return float(self.risk_at(counts).mean())

    def coverage_at(self, risk: float) -> float:
        """The largest coverage whose risk is at most `risk`; both are from 0 to 1."""
        within = self.coverage[self.risk <= risk]
        return float(within.max(initial=0))


class Improvement(NamedTuple):
    """A sequence against the reader alone. Each array has a share for each threshold.

    Attributes:
        coverage: The sequence's coverage.
        risk: The sequence's risk.
        reader_risk: The reader's risk, when it alone answers as many questions.
    """

    coverage: np.ndarray
    risk: np.ndarray
    reader_risk: np.ndarray

    @classmethod
    def of(
        cls, reader: Stage, stages: Sequence[Stage], thresholds: np.ndarray = THRESHOLDS
    ) -> "Improvement":
        """Compare `stages` with `reader` at each of the ascending `thresholds`."""
        answered, wrong = sweep(stages, thresholds)
        return cls.of_counts(Curve.of(reader), answered.sum(axis=0), wrong.sum(axis=0))

    @classmethod
    def of_counts(
        cls, reader: Curve, answered: np.ndarray, wrong: np.ndarray
    ) -> "Improvement":
        """The same, from the sequence's answers and errors at each threshold."""
        return cls(
            coverage=answered / reader.answered[-1],
            risk=ratio(wrong, answered),
            reader_risk=reader.risk_at(answered),
        )

    @property
    def points(self) -> np.ndarray:
        """The risk saved, in percentage points; 0 where nothing is answered."""
        return 100 * np.nan_to_num(self.reader_risk - self.risk)


def total_improvement(reader: Stage, stages: Sequence[Stage]) -> float:
    """The paper's measure, on arrays. `Result.total` gives it by a method's name.

    Args:
        reader: The baseline.
        stages: The sequence. For one post-abstention method, `[reader, method]`.

    Returns:
        The percentage points of risk that the sequence saves against the reader at
        equal coverage, summed over the thresholds 0, 0.02, ..., 1.
    """
    return float(Improvement.of(reader, stages).points.sum())


def match_scale(stage: Stage, reader: Stage) -> Stage:
    """The stage with the reader's confidences of equal rank. Ties share their mean."""
    _, tie_of, sizes = np.unique(
        stage.confidence, return_inverse=True, return_counts=True
    )
    scale = np.sort(reader.confidence)  # questions
    starts = np.cumsum(sizes) - sizes  # ties: where each begins in `scale`
    lowest = scale[starts]
    # Averaging only the excess keeps equal values exact, which matters at a threshold.
    excess = scale - np.repeat(lowest, sizes)
    means = lowest + np.add.reduceat(excess, starts) / sizes
    return Stage(means[tie_of], stage.correct)


def matched_total(reader: Stage, stages: Sequence[Stage]) -> float:
    """The total improvement that no rescaling of a confidence can move."""
    matched = [match_scale(stage, reader) for stage in stages]
    return total_improvement(reader, matched)
