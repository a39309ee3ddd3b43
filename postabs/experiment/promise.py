"""A certificate for some of a result's stages."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from postabs.errors import InputError
from postabs.evaluation.certificate import Certificate, certify
from postabs.evaluation.matching import JUDGE
from postabs.experiment.answers import Answers, stage_name

_RELATIVE_TO_JUDGE = (
    "The promise is relative to the judge that filled in the log's `correct` column: "
    "it bounds the share of answers that this judge would call wrong."
)


def refuse_gaps(gaps: Mapping[str, int]) -> None:
    """A model that saw only some questions may fail on the rest, so proves nothing."""
    for name, count in gaps.items():
        raise InputError(
            f"'{name}' has no row for {count} of the log's questions, so nothing shows "
            "how it does on such ones, and it cannot be certified. Put every labelled "
            "question to every model, or read one model alone as saved:MODEL. Where a "
            "model gave nothing, add a row with neither an answer nor a score"
        )


def certify_stages(
    result: Answers,
    stages: Mapping[str, str],
    max_risk: float,
    level: float,
    independent: bool,
    stops: tuple[np.ndarray, np.ndarray] | None = None,
    set_aside: int = 0,
) -> Certificate:
    """Certify a sequence on all of a result's questions.

    Args:
        result: The graded answers.
        stages: In order, each one's name in the result and in the certificate.
        max_risk: The target.
        level: How sure the promise must be.
        independent: Whether new questions will be on these same documents.
        stops: For a planned system, the number of the stage at which each question
            stops, and its probability there. Without it, stages share the threshold.
        set_aside: How many more labels there were, which made choices.
    """
    names = set(map(stage_name, stages))
    refuse_gaps({name: n for name, n in result.gaps.items() if name in names})
    answers = {}
    for number, (name, shown) in enumerate(stages.items()):
        cost = np.nan_to_num(result.extra_passes(stage_name(name)))
        answers[shown] = result[name].assign(cost=cost)
        if stops:
            stage, probability = stops
            answers[shown]["confidence"] = np.where(stage == number, probability, 0)

    normaliser = None  # a run without text does not hold it
    if "normaliser" in result.questions and result.match != JUDGE:
        normaliser = result.questions["normaliser"].iloc[0]
    certificate = certify(
        answers,
        result.questions["group"],
        max_risk,
        level,
        result.match,
        independent,
        normaliser,
        stops[0] if stops else None,
        set_aside,
    )
    notes = [*certificate.notes, *result.notes]
    if result.match == JUDGE:
        notes.append(_RELATIVE_TO_JUDGE)
    return replace(certificate, notes=notes)
