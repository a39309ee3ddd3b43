"""Learn-then-Test: the lowest threshold whose risk the labels prove to be within a target.

Thresholds are tested from strict to lenient, and testing stops at the first failure. Only the first false
claim in that order can be reached, so the whole sequence errs no more often than a single test does.
"""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import betaincinv, stdtrit

from postabs.errors import CannotCertify, InputError
from postabs.evaluation.selective import Stage, answering_stage, sweep

_STEPS = 100  # thresholds lie about one point of coverage apart


def check_promise(max_risk: float, confidence: float) -> None:
    if not 0 < max_risk < 1:
        raise InputError(
            f"the risk must be between 0 and 1 (0.1 means 10%), not {max_risk}"
        )
    if not 0.5 <= confidence < 1:
        raise InputError(
            f"the confidence must be from 0.5 to below 1 (0.95 means 95%), not {confidence}"
        )


def risk_bound(wrong: float, answered: float, confidence: float) -> float:
    """Clopper and Pearson's upper limit for the true risk."""
    return (
        float(betaincinv(wrong + 1, answered - wrong, confidence))
        if wrong < answered
        else 1.0
    )


def fewest_labels(max_risk: float, confidence: float) -> int:
    """How many answers it takes to pass when every one of them is right."""
    return math.ceil(math.log(1 - confidence) / math.log(1 - max_risk))


def effective_share(groups: np.ndarray, wrong: np.ndarray, confidence: float) -> float:
    """Korn and Graubard: how much of an independent answer each one is worth, when groups err together."""
    sizes, count, risk = np.bincount(groups), len(groups), wrong.mean()
    used = np.count_nonzero(sizes)
    if used == count:
        return 1.0
    if used == 1:
        return 0.0
    between = (
        used
        / (used - 1)
        * np.square(np.bincount(groups, wrong) - risk * sizes).sum()
        / count**2
    )
    design_effect = (
        max(between / (risk * (1 - risk) / (count - 1)), 1) if 0 < risk < 1 else 1
    )
    level = max(confidence, 0.51)  # both quantiles are 0 at one half
    return float(
        (stdtrit(count - 1, level) / stdtrit(used - 1, level)) ** 2 / design_effect
    )


def _thresholds(
    stages: Sequence[Stage], max_risk: float, confidence: float
) -> np.ndarray:
    """What to test, strictest first. The start reads no labels: too few answers could never pass."""
    size = len(stages[0].correct)
    levels = np.unique(
        np.concatenate([[0], *(stage.confidence for stage in stages)]).clip(0)
    )
    answered = sweep(stages, levels)[0].sum(axis=0)[::-1]
    start = max(
        np.clip(size / 4, 3 / max_risk, 15 / max_risk),
        fewest_labels(max_risk, confidence),
    )
    wanted = [*np.arange(start, size, size / _STEPS), size]
    reached = np.unique(np.searchsorted(answered, wanted).clip(max=len(levels) - 1))
    return levels[::-1][reached[answered[reached] > 0]]


def threshold_tests(
    stages: Sequence[Stage],
    groups: np.ndarray,
    max_risk: float,
    confidence: float,
    most: int | None = None,
) -> pd.DataFrame:
    """A row for each threshold in testing order. `passed` is true up to the first failure."""
    errors, rows = ~np.array([stage.correct for stage in stages]), []
    for threshold in _thresholds(stages, max_risk, confidence)[:most]:
        stage = answering_stage(stages, threshold)
        answered = np.flatnonzero(stage >= 0)
        wrong = errors[stage[answered], answered]
        share = effective_share(groups[answered], wrong, confidence)
        bound = risk_bound(share * wrong.sum(), share * len(wrong), confidence)
        rows.append((threshold, len(wrong), wrong.sum(), share * len(wrong), bound))
    tests = pd.DataFrame(
        rows, columns=["threshold", "answered", "wrong", "effective", "bound"]
    )
    return tests.assign(passed=(tests["bound"] <= max_risk).cummin())


def refusal(
    stages: Sequence[Stage],
    groups: np.ndarray,
    max_risk: float,
    confidence: float,
    size: int,
) -> CannotCertify:
    """Why the first test failed, which risk would pass it, and how many labels would do instead of `size`."""
    opening = f"Cannot certify {100 * max_risk:g}% risk"
    tests = threshold_tests(stages, groups, max_risk, confidence, most=1)
    if tests.empty:
        return CannotCertify(
            f"{opening}: the system answers none of the {size} questions."
        )
    first = next(tests.itertuples())
    if not first.effective:
        return CannotCertify(
            f"{opening}: the answers all come from one group, which says nothing of other groups. Label more "
            "documents; or, if new questions are on these same ones, say that the questions are independent."
        )
    seen = first.wrong / first.answered
    higher = (percent / 100 for percent in range(math.floor(100 * max_risk) + 1, 100))
    passing = (
        r
        for r in higher
        if threshold_tests(stages, groups, r, confidence, most=1)["passed"].any()
    )
    reachable = next(passing, None)
    larger = (first.effective * 1.05**step for step in range(1, 120))
    enough = next(
        (n for n in larger if risk_bound(seen * n, n, confidence) <= max_risk), None
    )
    needed = enough and math.ceil(size * enough / first.effective / 10) * 10

    message = f"{opening}: {first.wrong} of the {first.answered} most confident answers are wrong ({seen:.1%})"
    message += f", so the true risk may be as high as {first.bound:.1%}."
    message += (
        f" These {size} labels would certify {reachable:.0%}." if reachable else ""
    )
    message += (
        f" At that error rate, about {needed:,} labels would do." if needed else ""
    )
    message += (
        ""
        if needed
        else " More labels are unlikely to help: try a stronger reader or a looser match."
    )
    return CannotCertify(message, reachable, needed)
