"""Learn-then-Test: the lowest threshold whose risk the labels prove to be in a target.

Thresholds are tested from strict to lenient, by Wiens's fallback procedure. The chance
of a false certificate is shared out among a few starts. A test that passes hands all
that it holds to the next, and one that fails loses it. So the whole list errs no more
often than a single test does, and an early failure does not end the search.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from postabs.errors import InputError, argument
from postabs.evaluation.selective import Stage, answering_stage, sweep
from postabs.evaluation.tally import Tally

_STEPS = 100  # thresholds lie about one point of coverage apart
_TO_LIKELIEST = 0.9  # of every start's share, when confidences are probabilities


def check_promise(max_risk: float, level: float) -> None:
    """Refuse a risk or a level that is not a share, such as 10 for 10%."""
    if not 0 < max_risk < 1:
        raise InputError(
            f"{argument('max_risk')} must be between 0 and 1 (0.1 means 10%), "
            f"not {max_risk}"
        )
    if not 0.5 <= level < 1:
        raise InputError(
            f"{argument('level')} must be from 0.5 to below 1 (0.95 means 95%), "
            f"not {level}"
        )


def risk_bound(wrong: float, answered: float, level: float = 0.95) -> float:
    """Clopper and Pearson's upper limit for the true risk of independent answers.

    Args:
        wrong: How many of the answers are wrong.
        answered: How many answers there are.
        level: The chance that the limit holds, over the draw of the answers.

    Returns:
        A share from 0 to 1.

    Example:
        >>> round(risk_bound(4, 100), 3)
        0.089
    """
    if wrong >= answered:
        return 1.0
    return float(betaincinv(wrong + 1, answered - wrong, level))


def fewest_labels(max_risk: float, level: float) -> int:
    """How many answers, or groups, it takes to pass when none of them is wrong."""
    return math.ceil(math.log(1 - level) / math.log(1 - max_risk))


@dataclass(frozen=True)
class Labels:
    """Every stage's graded answers to some labelled questions.

    Attributes:
        stages: The stages, in the order in which they are asked.
        groups: (questions,), each question's group as a number.
        largest: The most questions that a group holds; 1 for independent questions.
        calibrated: Whether the confidences are probabilities fitted on other labels,
            and only one stage has any for each question.
    """

    stages: Sequence[Stage]
    groups: np.ndarray
    largest: int
    calibrated: bool = False

    def __len__(self) -> int:
        return len(self.groups)

    def tally(self, thresholds: np.ndarray) -> Tally:
        """The outcomes of the sequence at each of the thresholds."""
        # (thresholds, questions): the stage that answers, or -1
        stage = np.array([answering_stage(self.stages, each) for each in thresholds])
        wrong = np.zeros(stage.shape, bool)
        for number, attempt in enumerate(self.stages):
            wrong |= (stage == number) & ~attempt.correct
        return Tally.of(stage >= 0, wrong, self.groups, self.largest)


def start_sizes(
    questions: float, largest: int, max_risk: float, level: float
) -> np.ndarray:
    """The numbers of answers at which testing starts: a first, its doubles, and all.

    Too few answers could not pass even if right, and large groups need more of them.
    """
    fewest = fewest_labels(max_risk, level)
    first = np.clip(questions / 4, 3 / max_risk, 15 / max_risk)
    first = max(first, fewest * (1.5 * largest - 0.5))
    doubles = first * 2.0 ** np.arange(math.log2(questions / first))
    return np.append(doubles, questions)


def start_shares(
    answered: np.ndarray, starts: np.ndarray, max_risk: float
) -> np.ndarray:
    """Each system's own share of the chance of a false certificate. They add up to 1.

    With few labels the later starts mostly cost, so their share grows with the labels,
    towards a half. This reads no label.

    Args:
        answered: (systems,), how many answers each gives, from fewest to most.
        starts: From `start_sizes`. The last is the number of questions.
        max_risk: The target.
    """
    errors_allowed = starts[-1] * max_risk
    later = 0.5 * errors_allowed / (errors_allowed + 200)
    shares = np.full(len(starts), later / max(len(starts) - 1, 1))
    shares[0] = 1 - shares[1:].sum()
    systems = np.searchsorted(answered, starts).clip(max=len(answered) - 1)
    return np.bincount(systems, shares, len(answered))


def likeliest_to_pass(labels: Labels, max_risk: float) -> int:
    """The number of answers with the widest expected margin. This reads no label."""
    chances = np.max([stage.confidence for stage in labels.stages], axis=0)
    expected_errors = np.cumsum(1 - np.sort(chances)[::-1])  # (questions,)
    expected_errors += labels.largest - 1  # the group that `Tally` imagines
    answers = np.arange(1, len(chances) + 1)
    margins = (max_risk * answers - expected_errors) / np.sqrt(answers)
    return int(answers[margins.argmax()])


def fall_back(p_values: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The p-value that each test of an ordered list may have, and still pass.

    That is its `own` part of the chance of a false certificate, and all that the test
    before it held if that one passed. A test that holds 0 is not made.
    """
    allowed = own.copy()
    for test in range(1, len(allowed)):
        if p_values[test - 1] < allowed[test - 1]:
            allowed[test] += allowed[test - 1]
    return allowed


def _shortest(lowest: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Numbers with few decimals, each at least `lowest` and less than `below`."""
    chosen = lowest
    for decimals in range(15, 2, -1):
        rounded = np.ceil(lowest * 10.0**decimals) / 10.0**decimals
        chosen = np.where((lowest <= rounded) & (rounded < below), rounded, chosen)
    return chosen


def _thresholds(stages: Sequence[Stage], starts: np.ndarray) -> np.ndarray:
    """What to test, strictest first. Each is short enough to be printed in full."""
    confidences = np.concatenate([[0.0], *(stage.confidence for stage in stages)])
    rising = np.unique(confidences.clip(0))
    answered = sweep(stages, rising)[0].sum(axis=0)  # falls to 0 at the last
    steps = np.arange(starts[0], starts[-1], starts[-1] / _STEPS)
    wanted = np.concatenate([starts, steps])
    enough = np.searchsorted(-answered, -wanted, side="right") - 1
    places = np.unique(enough.clip(min=0))[::-1]
    return _shortest(rising[places], np.append(rising, np.inf)[places + 1])


@dataclass(frozen=True)
class ThresholdTests:
    """The tests of one sequence, from the strictest threshold to the most lenient.

    Attributes:
        thresholds: (tests,).
        tally: The outcomes at each threshold.
        shares: (tests,), from `start_shares`.
        p_values: (tests,), against a true risk at the target.
        allowed: (tests,), from `fall_back`.
    """

    thresholds: np.ndarray
    tally: Tally
    shares: np.ndarray
    p_values: np.ndarray
    allowed: np.ndarray

    @classmethod
    def of(cls, labels: Labels, max_risk: float, level: float) -> "ThresholdTests":
        starts = start_sizes(len(labels), labels.largest, max_risk, level)
        thresholds = _thresholds(labels.stages, starts)
        tally = labels.tally(thresholds)
        shares = start_shares(tally.answered, starts, max_risk)
        if labels.calibrated:
            likeliest = likeliest_to_pass(labels, max_risk)
            place = np.searchsorted(tally.answered[:-1], likeliest)
            shares *= 1 - _TO_LIKELIEST
            shares[place] += _TO_LIKELIEST
        p_values = tally.p_values(max_risk)
        allowed = fall_back(p_values, (1 - level) * shares)
        return cls(thresholds, tally, shares, p_values, allowed)

    @property
    def passed(self) -> np.ndarray:
        return self.p_values < self.allowed

    @property
    def certified(self) -> float | None:
        """The most lenient threshold that passed, or None."""
        passing = self.thresholds[self.passed]
        return float(passing[-1]) if len(passing) else None

    def table(self, level: float) -> pd.DataFrame:
        """A row for each test, as in `Certificate.tests`."""
        return pd.DataFrame(
            {
                "threshold": self.thresholds,
                "answered": self.tally.answered.astype(int),
                "wrong": self.tally.wrong.astype(int),
                "bound": self.tally.bounds(level),
                "p_value": self.p_values,
                "allowed": self.allowed,
                "passed": self.passed,
            }
        )
