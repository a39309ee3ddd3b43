"""Why some labels certify nothing, and what would."""

import math
from bisect import bisect_left

import numpy as np

from postabs.errors import CannotCertify, argument
from postabs.evaluation.selective import answering_stage
from postabs.evaluation.threshold_tests import (
    Labels,
    ThresholdTests,
    fewest_labels,
    start_shares,
    start_sizes,
)

_GROWTH = 1.2 ** np.arange(1, 30)  # up to 200 times as many labels
_ROUND_RISKS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
_MOST_RISKS_SHOWN = 4

SAME_DOCUMENTS = (
    "If new questions will be on these same documents, and the labels are a random "
    f"sample of them, set {argument('independent')}: each question then counts alone."
)


def too_few_groups(groups: int, max_risk: float, level: float) -> str:
    """Why so few groups prove nothing about new ones."""
    counted = "one group" if groups == 1 else f"{groups} groups"
    return (
        f"the answers come from {counted}, and even with no error it takes "
        f"{fewest_labels(max_risk, level)}, since a whole document can go wrong at "
        f"once. Label more documents. {SAME_DOCUMENTS}"
    )


def reachable_risk(labels: Labels, max_risk: float, level: float) -> float | None:
    """A whole percentage above `max_risk` that the labels certify, as a share."""

    def passes(percent: int) -> bool:
        return ThresholdTests.of(labels, percent / 100, level).certified is not None

    percents = range(math.floor(100 * max_risk) + 1, 100)
    place = bisect_left(percents, True, key=passes)
    return percents[place] / 100 if place < len(percents) else None


def within_reach(labels: Labels, max_risk: float, level: float) -> dict[float, float]:
    """For some round risks above the target, the coverage that the labels certify."""
    reach: dict[float, float] = {}
    for risk in _ROUND_RISKS:
        if risk > max_risk and len(reach) < _MOST_RISKS_SHOWN:
            tests = ThresholdTests.of(labels, risk, level)
            if tests.passed.any():
                answered = tests.tally.answered[tests.passed][-1]
                reach[risk] = 100 * float(answered) / len(labels)
            if reach.get(risk, 0) > 95:
                break
    return reach


def growth_needed(labels: Labels, max_risk: float, level: float) -> float | None:
    """How many times as many labels would usually certify, or None if that is unsure.

    These labels may flatter the system, and the next may be unlucky. So a test must
    pass with a margin for both, and with no more than a later start's share.
    """
    tests = ThresholdTests.of(labels, max_risk, level)
    tally = tests.tally
    seen = tally.wrong / tally.answered
    residuals = tally.errors - seen[tally.system] * tally.size
    # One more error keeps the margin above 0 for flawless labels.
    standard_error = np.sqrt(tally.total(residuals**2) + 1) / tally.answered
    for growth in _GROWTH:
        margin = standard_error * math.sqrt(1 + 1 / growth)
        target = (max_risk - margin).clip(min=1e-9)
        p_values = tally.repeated(growth).p_values(target)
        starts = start_sizes(growth * len(labels), labels.largest, max_risk, level)
        share = start_shares(starts, starts, max_risk).min()
        if p_values[tests.shares > 0].min() < (1 - level) * share:
            return float(growth)
    return None


def _round_up(number: float) -> int:
    """To two significant digits."""
    unit = 10 ** max(len(str(int(number))) - 2, 0)
    return math.ceil(number / unit) * unit


def _evidence(labels: Labels, max_risk: float, level: float) -> str:
    """What the labels show at the start that came nearest to passing."""
    tests = ThresholdTests.of(labels, max_risk, level)
    starts = np.flatnonzero(tests.shares)
    # Each start is held to the level that its own share allows.
    bounds = [
        tests.tally.bounds(1 - (1 - level) * tests.shares[start])[start]
        for start in starts
    ]
    best = starts[np.argmin(bounds)]
    wrong = tests.tally.wrong[best]
    answered = tests.tally.answered[best]
    which = "answers" if answered == len(labels) else "most confident answers"
    return (
        f"{wrong:.0f} of the {answered:.0f} {which} are wrong "
        f"({wrong / answered:.1%}), so the true risk may be as high as "
        f"{min(bounds):.1%}."
    )


def _is_hopeless(labels: Labels, max_risk: float) -> bool:
    """Whether the risk on the labels is clearly too high at every threshold."""
    # Without groups and at a low level, the thresholds begin as early as they can.
    alone = Labels(labels.stages, np.arange(len(labels)), 1)
    tally = ThresholdTests.of(alone, max_risk, 0.5).tally
    allowed = max_risk * tally.answered
    excess = (tally.wrong - allowed) / np.sqrt(allowed * (1 - max_risk))
    return bool(excess.min() > 1)  # in standard errors


def refusal(
    labels: Labels, max_risk: float, level: float, questions: int
) -> CannotCertify:
    """The error for labels on which no threshold passed.

    Args:
        labels: Those of one kind of answer.
        max_risk: The target.
        level: The level at which this kind was tested.
        questions: The number of labels of all kinds, in which advice is given.
    """
    opening = f"Cannot certify {100 * max_risk:g}% risk:"
    answering = answering_stage(labels.stages, 0.0) >= 0
    if not answering.any():
        return CannotCertify(
            f"{opening} the system answers none of the {questions} questions."
        )
    reachable = reachable_risk(labels, max_risk, level)
    growth = growth_needed(labels, max_risk, level)
    needed = None if growth is None else _round_up(growth * questions)
    hopeless = needed is None and _is_hopeless(labels, max_risk)

    grouped = labels.largest > 1
    groups = len(np.unique(labels.groups[answering]))
    few_groups = grouped and not hopeless and groups < fewest_labels(max_risk, level)
    if few_groups:
        sentences = [opening, too_few_groups(groups, max_risk, level)]
    else:
        sentences = [opening, _evidence(labels, max_risk, level)]
    if grouped and not few_groups and not hopeless:
        sentences.append(
            "That allows for wholly wrong groups that the labels missed, as large as "
            f"the largest here ({labels.largest} questions), so fewer questions on "
            f"more documents prove more. {SAME_DOCUMENTS}"
        )
    if reachable:
        sentences.append(
            f"These {questions} labels would certify {reachable:.0%} risk."
        )
    reach = within_reach(labels, max_risk, level)
    if reach:
        pairs = [f"{share:.0f}% at {risk:.0%} risk" for risk, share in reach.items()]
        sentences.append(
            f"Coverage within reach: {', '.join(pairs)} (exploratory, since a risk "
            "chosen after looking is not certified)."
        )
    if needed:
        where = ", in more groups of these sizes," if grouped else ""
        sentences.append(f"About {needed:,} labels{where} would usually do.")
    elif hopeless:
        sentences.append("More labels are unlikely to help: the errors are too many.")
    else:
        sentences.append("These labels cannot tell whether more would do.")
    return CannotCertify(" ".join(sentences), reachable, needed, reach)
