"""After a refusal, the one step that these labels show to be most likely to help."""

import pandas as pd

from postabs.deploy.learning import can_adapt
from postabs.deploy.survey import accuracy_by_rule, over_span_limit
from postabs.errors import CannotCertify, argument
from postabs.evaluation.matching import JUDGE, Match, rule_name
from postabs.models.base_reader import BaseReader

_CLEAR_GAIN = 0.15  # in the share of answers that are right
_AFFORDABLE = 4  # times as many labels


def _next_step(
    refusal: CannotCertify,
    questions: pd.DataFrame,
    candidates: pd.DataFrame,
    reader: BaseReader,
    match: Match,
    has_adapted: bool,
) -> str:
    needed = refusal.labels_needed
    if needed and needed <= _AFFORDABLE * len(questions):
        return "more labels"
    if match != JUDGE:
        too_long = over_span_limit(questions, reader)
        if too_long > _CLEAR_GAIN * len(questions):
            return (
                f"a higher {argument('max_answer')}, as {too_long} gold answers are "
                "longer than the reader may give"
            )
        accuracy = accuracy_by_rule(questions, candidates, match)
        loosest = max(accuracy, key=lambda rule: accuracy[rule])
        now = accuracy[rule_name(match)]
        if match == "exact" and accuracy[loosest] > now + _CLEAR_GAIN:
            return (
                f"{argument('match')} {loosest}, if its near misses are good enough "
                f"for you; the reader is then right on {accuracy[loosest]:.0%}, not "
                f"{now:.0%}"
            )
    if can_adapt(reader) and not has_adapted:
        return (
            f"{argument('adapt')}, which trains the reader on a part of the labels, "
            "and usually needs about 1,000"
        )
    if needed or has_adapted:
        return "more labels"
    return "a higher risk, or another model as a further stage"


def with_advice(
    refusal: CannotCertify,
    questions: pd.DataFrame,
    candidates: pd.DataFrame,
    reader: BaseReader,
    match: Match,
    has_adapted: bool,
) -> CannotCertify:
    """The refusal, ending in the next step.

    Args:
        refusal: From the certificate's test.
        questions: The labels that were read.
        candidates: The reader's for them, graded.
        reader: That reader.
        match: The rule that graded them.
        has_adapted: Whether an adapter was tried already.
    """
    step = _next_step(refusal, questions, candidates, reader, match, has_adapted)
    return CannotCertify(
        f"{refusal} Most likely to help: {step}.",
        refusal.reachable_risk,
        refusal.labels_needed,
        refusal.reach,
    )
