"""Putting new questions through the stages, each of which sees only what is left."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from postabs.data.ids import is_among
from postabs.data.text import NOTHING_KEY
from postabs.deploy.planning.odds import Said
from postabs.deploy.planning.plan import Plan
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


def _passes(confidence: np.ndarray, threshold: float) -> np.ndarray:
    stage = pd.DataFrame({"confidence": confidence})
    return answering_stage([stage], threshold) != ABSTAINED


class Decider:
    """Answers or abstains on some questions, as the certificate's test did.

    Args:
        questions: With distinct ids.
        candidates: The reader's, for at least these questions.
        reader: For the methods that need it.
        stages: By name, in order. A stage of None is the reader itself.

    Attributes:
        decisions: For each question: `id, answer, status, stage, confidence, start,
            end`. If the reader has a `cost`, so has each decision: that of every stage
            that was asked.
    """

    def __init__(
        self,
        questions: pd.DataFrame,
        candidates: pd.DataFrame,
        reader: BaseReader,
        stages: Mapping[str, Method | None],
    ) -> None:
        self.questions = questions
        self.candidates = candidates[is_among(candidates["id"], questions["id"])]
        self.reader = reader
        self.stages = stages
        self._read = _readers_attempts(questions, self.candidates)
        self.decisions = self._read[["id"]].assign(
            answer="", status="abstained", stage="", confidence=0.0
        )
        self.decisions[["start", "end"]] = NO_OFFSET
        if "cost" in self._read:
            self.decisions["cost"] = self._read["cost"].astype(float)

    def by_threshold(
        self, thresholds: Mapping[str, float], covered: np.ndarray
    ) -> None:
        """Let the first stage that exceeds the shared threshold answer.

        An abstention gets the first stage's confidence.

        Args:
            thresholds: By kind of answer. A kind that has none abstains.
            covered: For each question, whether the promise is for such a one at all.
        """
        first_name = next(iter(self.stages))
        first = self._ask(first_name, np.arange(len(self.questions)))
        self.decisions["confidence"] = first["confidence"].to_numpy()
        for kind, threshold in thresholds.items():
            waiting = np.flatnonzero(covered & (kind_of(first) == kind))  # row numbers
            for name in self.stages:
                if len(waiting) == 0:
                    break
                if name == first_name:
                    tried = first.iloc[waiting]
                else:
                    tried = self._ask(name, waiting, threshold)
                confidence = confidence_as(kind, tried)
                answered = _passes(confidence, threshold)
                self._settle(waiting[answered], tried[answered], name, kind)
                self.decisions.loc[waiting[answered], "confidence"] = confidence[
                    answered
                ]
                waiting = waiting[~answered]

    def by_plan(
        self, plan: Plan, thresholds: Mapping[str, float], covered: np.ndarray
    ) -> None:
        """Follow a plan, and answer where a question stops above the threshold.

        Every question gets the probability that it had where it stopped.

        Args:
            plan: Its stages are among `stages`.
            thresholds: As in `by_threshold`.
            covered: As in `by_threshold`.
        """
        attempts = {}
        candidates = self.candidates if plan.needs_first else None

        def ask(name: str, rows: np.ndarray) -> Said:
            # At threshold 0 a method skips only the candidates that could not win.
            attempts[name] = self._ask(name, rows, 0.0).set_axis(rows)
            return Said.of(attempts[name], candidates)

        stops = plan.follow(ask, len(self.questions))
        self.decisions["confidence"] = stops.probability
        for number, (name, tried) in enumerate(attempts.items()):
            stopped = tried.loc[np.flatnonzero(covered & (stops.step == number))]
            for kind, threshold in thresholds.items():
                is_sure = _passes(stops.probability[stopped.index], threshold)
                answers = stopped[is_sure & (kind_of(stopped) == kind)]
                self._settle(answers.index.to_numpy(), answers, name, kind)

    def _ask(
        self, name: str, rows: np.ndarray, threshold: float | None = None
    ) -> pd.DataFrame:
        """A stage's attempts at the questions with these numbers, which pay for it."""
        method = self.stages[name]
        if method is None:
            return self._read.iloc[rows]
        asked = self.questions.iloc[rows]
        tried = runner.attempt(method, asked, self.candidates, self.reader, threshold)
        unit = paid_in(self._read)
        own_unit = paid_in(tried)
        if "cost" in self.decisions and "cost" in own_unit:
            is_alike = not unit or own_unit == unit  # a sum of two units is unknown
            cost = tried["cost"].to_numpy() if is_alike else np.nan
            self.decisions.loc[rows, "cost"] += cost
        return tried

    def _settle(
        self, rows: np.ndarray, answers: pd.DataFrame, name: str, kind: str
    ) -> None:
        self.decisions.loc[rows, "answer"] = answers["text"].to_numpy()
        for edge in ("start", "end"):
            self.decisions.loc[rows, edge] = answers[edge].to_numpy()
        self.decisions.loc[rows, "status"] = _STATUS[kind]
        self.decisions.loc[rows, "stage"] = name
