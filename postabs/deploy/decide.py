"""Putting new questions through the stages, each of which sees only what is left."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from postabs.data.text import NOTHING_KEY
from postabs.evaluation.certificate import NULLS, SPANS, confidence_as, kind_of
from postabs.evaluation.selective import ABSTAINED, answering_stage
from postabs.experiment.prices import paid_in
from postabs.methods import runner
from postabs.methods.base import Method
from postabs.models.base_reader import BaseReader
from postabs.models.candidates import NO_OFFSET

_NO_ATTEMPT = {
    "text": "",
    "start": NO_OFFSET,
    "end": NO_OFFSET,
    "answer_key": NOTHING_KEY,
    "confidence": 0.0,
    "work": 0.0,
    "cost": 0.0,
}
_STATUS = {SPANS: "answered", NULLS: "no_answer"}


def _readers_attempts(
    questions: pd.DataFrame, candidates: pd.DataFrame
) -> pd.DataFrame:
    """The top candidate of each question, in order. One with none has confidence 0."""
    top = candidates[candidates["rank"] == 1].set_index("id")
    top = top.rename(columns={"probability": "confidence"})
    columns = {
        name: top[name].reindex(questions["id"], fill_value=blank)
        for name, blank in _NO_ATTEMPT.items()
        if name in top
    }
    return pd.DataFrame(columns).reset_index()


def _pay(
    decisions: pd.DataFrame, rows: np.ndarray, tried: pd.DataFrame, unit: list[str]
) -> None:
    """Add a stage's cost, if costs are kept. A sum of two units is unknown."""
    own_unit = paid_in(tried)
    if "cost" in decisions and "cost" in own_unit:
        is_alike = not unit or own_unit == unit
        decisions.loc[rows, "cost"] += tried["cost"].to_numpy() if is_alike else np.nan


def decide(
    questions: pd.DataFrame,
    candidates: pd.DataFrame,
    reader: BaseReader,
    stages: Mapping[str, Method | None],
    thresholds: Mapping[str, float],
    covered: pd.Series,
) -> pd.DataFrame:
    """Answer or abstain on each question, as the certificate's test did.

    Args:
        questions: With distinct ids.
        candidates: The reader's, for at least these questions.
        reader: For the methods that need it.
        stages: By name, in order. A first stage of None is the reader itself.
        thresholds: By kind of answer. A kind that has none abstains.
        covered: For each question, whether the promise is for such a one at all.

    Returns:
        For each question: `id, answer, status, stage, confidence, start, end`. An
        abstention has the first stage's confidence. If the reader has a `cost`, so has
        each decision: that of every stage that was asked.
    """
    first_name, first_method = next(iter(stages.items()))
    read = _readers_attempts(questions, candidates)
    first = read
    if first_method is not None:
        first = runner.attempt(first_method, questions, candidates, reader)
    decisions = first[["id"]].assign(
        answer="", status="abstained", stage="", confidence=first["confidence"]
    )
    decisions[["start", "end"]] = NO_OFFSET
    unit = paid_in(read)
    if "cost" in read:
        decisions["cost"] = read["cost"].astype(float)
    if first_method is not None:
        _pay(decisions, np.arange(len(first)), first, unit)

    for kind, threshold in thresholds.items():
        waiting = np.flatnonzero(covered & (kind_of(first) == kind))  # row numbers
        for name, method in stages.items():
            if len(waiting) == 0:
                break
            if method is None or name == first_name:
                tried = first.iloc[waiting]
            else:
                asked = questions.iloc[waiting]
                tried = runner.attempt(method, asked, candidates, reader, threshold)
                _pay(decisions, waiting, tried, unit)
            stage = pd.DataFrame({"confidence": confidence_as(kind, tried)})
            answered = answering_stage([stage], threshold) != ABSTAINED

            rows = waiting[answered]
            decisions.loc[rows, "answer"] = tried["text"].to_numpy()[answered]
            for edge in ("start", "end"):
                decisions.loc[rows, edge] = tried[edge].to_numpy()[answered]
            decisions.loc[rows, "status"] = _STATUS[kind]
            decisions.loc[rows, "stage"] = name
            decisions.loc[rows, "confidence"] = stage["confidence"].to_numpy()[answered]
            waiting = waiting[~answered]
    return decisions
