"""A reader and methods in sequence, with a certified threshold: it answers, or offers options."""

from collections.abc import Iterable
from copy import copy
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from postabs.data.questions import load, require_labels, split_by_group
from postabs.data.shipped import STRONG_READER
from postabs.data.text import NULL_KEY
from postabs.deploy import system_folder
from postabs.deploy.review import FROM_REVIEW, answer_sheet
from postabs.deploy.survey import describe_labels, describe_matches
from postabs.errors import CannotCertify, InputError
from postabs.evaluation.certificate import Certificate, confidence_as, kind_of
from postabs.evaluation.matching import Match, check_match
from postabs.evaluation.threshold_tests import check_promise, fewest_labels
from postabs.experiment.answers import READER
from postabs.experiment.record import Run
from postabs.experiment.runs import run
from postabs.methods import runner
from postabs.methods.base import Method
from postabs.methods.naming import needs_a_person, plain_settings
from postabs.methods.provenance import pin
from postabs.methods.registry import as_method, by_label
from postabs.models.any_reader import as_reader


class System:
    """Each stage sees only what is still abstained. Without `maxprob`, the first method goes first."""

    def __init__(
        self,
        reader: Any = STRONG_READER,
        methods: Iterable[Method | str] = ("reranker",),
        maxprob: bool = True,
    ) -> None:
        self.methods = by_label(copy(as_method(method)) for method in methods)
        if human := [
            name for name, method in self.methods.items() if needs_a_person(method)
        ]:
            raise InputError(
                f"{human[0]}: needs a person, so it cannot be a stage; abstained rows carry options"
            )
        if not (maxprob or self.methods):
            raise InputError("a system without MaxProb needs at least one method")
        self.reader, self.maxprob = as_reader(reader), maxprob
        self.certificate: Certificate | None = None
        self.run: Run | None = (
            None  # the scores on the labels, to analyse even if they certify nothing
        )
        self.frozen: dict[str, Any] = {}  # all that the thresholds depend on

    def __repr__(self) -> str:
        stages = " > ".join([self.reader.name, *self.methods])
        return f"System({stages})\n{self.certificate or 'Not certified.'}"

    def settings(self) -> dict[str, Any]:
        methods = {
            name: plain_settings(method) for name, method in self.methods.items()
        }
        reader = {"reader": self.reader.settings, "revision": self.reader.revision}
        return reader | {"methods": methods, "maxprob": self.maxprob}

    def fit(
        self,
        labelled: Any,
        max_risk: float,
        confidence: float = 0.95,
        *,
        match: Match = "exact",
        refit: bool = False,
        reviews: pd.DataFrame | None = None,
        independent: bool = False,
        seed: int = 0,
        quiet: bool = False,
        cache: Path | None = None,
    ) -> Self:
        """Certify a threshold on a random sample of the questions to come, or raise `CannotCertify`.

        refit: fit the methods that can be fitted on half of the groups, and certify on the other half.
        reviews: more labels to fit on, from `Review.labels`. They never certify.
        independent: allow for no dependence within groups, as when new questions are on the same documents.
        """
        self.certificate, say = None, (lambda _: None) if quiet else print
        check_promise(max_risk, confidence)
        check_match(match)
        questions = load(labelled)
        require_labels(questions, "`fit`")
        if FROM_REVIEW in questions:
            raise InputError(
                "reviews cover only abstained questions, so they cannot certify; give them as `reviews`"
            )
        questions = (
            questions.assign(group=questions["id"]) if independent else questions
        )
        say(describe_labels(questions, self.reader, max_risk, confidence))
        fitting, questions = split_by_group(questions, 0.5 if refit else 0, seed)
        if len(questions) < (fewest := fewest_labels(max_risk, confidence)):
            reason = f"even with no error it takes {fewest} labels, and there are {len(questions)} to test"
            best = 1 - (1 - confidence) ** (1 / len(questions))
            reason += f", which could show {best:.1%} at best"
            raise CannotCertify(
                f"Cannot certify {100 * max_risk:g}% risk: {reason}.", None, fewest
            )

        no_answer = self.reader.uses_no_answer(questions)
        if refit or reviews is not None:
            fitting = _with_reviews(fitting, reviews, questions, independent)
            self._refit(fitting, no_answer, match)
            say(f"Fitted on {len(fitting)} labels; {len(questions)} others certify.")
        for method in self.methods.values():
            pin(method)
        self.run = run(
            questions, self.reader, self.methods.values(), match=match, cache=cache
        )
        say(describe_matches(questions, self.run.candidates, match))
        first = {READER: READER} if self.maxprob else {}
        stages = first | dict(zip(self.run.methods, self.methods, strict=True))
        self.certificate = self.run.result().certify(max_risk, confidence, stages)
        normaliser = questions["normaliser"].iloc[0]
        self.frozen = {
            "settings": self.settings(),
            "no_answer": no_answer,
            "normaliser": normaliser,
        }
        say(repr(self.certificate))
        return self

    def _refit(self, fitting: pd.DataFrame, no_answer: bool, match: Match) -> None:
        if not (
            learners := [
                method for method in self.methods.values() if hasattr(method, "fit")
            ]
        ):
            raise InputError(
                "no method here can be fitted; add the reranker, or leave refitting out"
            )
        if fitting.empty:
            raise InputError(
                "no labels are left to fit on: they must share no group with those that certify"
            )
        candidates = self.reader.read(fitting, no_answer=no_answer)
        for method in learners:
            method.fit(fitting, candidates, self.reader, match)

    def certified(self) -> Certificate:
        """The certificate, if it is for the system as it now stands."""
        if self.certificate is None:
            raise InputError("this system has no certified threshold; call fit first")
        frozen = self.frozen["settings"]
        if changed := [
            key for key, value in self.settings().items() if value != frozen[key]
        ]:
            raise InputError(
                f"the thresholds were certified for other {changed[0]} settings; fit again"
            )
        return self.certificate

    def _decide(
        self, questions: pd.DataFrame, candidates: pd.DataFrame
    ) -> dict[str, tuple[str, str, str, float]]:
        """By id: the answer, its status, its stage and its confidence (for an abstention, the first)."""
        thresholds = self.certified().thresholds
        stages = list(self.methods.items())
        if self.maxprob:
            top = candidates["rank"].to_numpy() == 1
            name, attempts = READER, _arrays(candidates, "probability", top)
        else:
            name, method = stages.pop(0)
            attempts = _arrays(
                runner.attempt(method, questions, candidates, self.reader)
            )
        kinds = kind_of(attempts)
        sure = dict(zip(attempts["id"], attempts["confidence"].tolist(), strict=True))
        decided = {
            key: ("", "abstained", "", sure.get(key, 0.0)) for key in questions["id"]
        }

        def settle(stage: str, tried: dict[str, np.ndarray], kind: str) -> list[str]:
            """Record what passes, and return the ids of the rest."""
            passes, left = confidence_as(kind, tried) > thresholds[kind], []
            columns = (
                tried[column].tolist()
                for column in ("id", "text", "answer_key", "confidence")
            )
            for passed, key, text, answer_key, confidence in zip(
                passes, *columns, strict=True
            ):
                if passed:
                    status = "no_answer" if answer_key == NULL_KEY else "answered"
                    decided[key] = text, status, stage, confidence
                else:
                    left.append(key)
            return left

        for kind, threshold in thresholds.items():
            left = settle(name, _arrays(attempts, rows=kinds == kind), kind)
            for stage, method in stages:
                if left:
                    waiting = questions[questions["id"].isin(left)]
                    evidence = runner.gather(
                        method, waiting, candidates, self.reader, threshold
                    )
                    left = settle(
                        stage, _arrays(runner.conclude(method, waiting, evidence)), kind
                    )
        return decided

    def answer(self, questions: Any, options: int = 3) -> pd.DataFrame:
        """Every input row, in order, with its decision. Abstained rows carry `options` for a person."""
        self.certified()
        rows = load(questions, keep_rows=True, normaliser=self.frozen["normaliser"])
        distinct = rows.drop_duplicates("id")
        candidates = self.reader.read(distinct, no_answer=self.frozen["no_answer"])
        return answer_sheet(
            rows, self._decide(distinct, candidates), candidates, options
        )

    def ask(self, question: str, context: str) -> pd.Series:
        """One question's `answer`, `status`, `stage` and `confidence`."""
        self.certified()
        asked = load(
            [{"id": "1", "question": question, "context": context}],
            normaliser=self.frozen["normaliser"],
        )
        decided = self._decide(
            asked, self.reader.read(asked, no_answer=self.frozen["no_answer"])
        )
        return pd.Series(decided["1"], ["answer", "status", "stage", "confidence"])

    def save(self, folder: str | Path) -> None:
        system_folder.write(
            Path(folder), self.reader, self.methods, self.frozen, self.certified()
        )

    @classmethod
    def load(cls, folder: str | Path, device: str | None = None) -> Self:
        """Open a saved system, unless one of its models has changed. Weights load on first use."""
        reader, methods, frozen, certificate = system_folder.read(Path(folder), device)
        system = cls(reader, methods.values(), frozen["settings"]["maxprob"])
        system.methods, system.certificate = methods, certificate
        system.frozen = frozen | {"settings": system.settings()}
        return system


def _arrays(
    table: Any, confidence: str = "confidence", rows: Any = slice(None)
) -> dict[str, np.ndarray]:
    """What a decision reads of some attempts. For a single question, arrays are much quicker than a table."""
    columns = {
        "id": "id",
        "text": "text",
        "answer_key": "answer_key",
        "confidence": confidence,
    }
    return {name: np.asarray(table[column])[rows] for name, column in columns.items()}


def _with_reviews(
    fitting: pd.DataFrame,
    reviews: pd.DataFrame | None,
    certifying: pd.DataFrame,
    independent: bool,
) -> pd.DataFrame:
    """Add the reviews that would not leak what is to be certified."""
    if reviews is None:
        return fitting
    require_labels(reviews, "fitting")
    shared = reviews["context"].isin(certifying["context"])
    reviews = reviews[
        ~(
            shared & reviews["question"].isin(certifying["question"])
            if independent
            else shared
        )
    ]
    reviews = reviews.assign(
        id="review " + reviews["id"], normaliser=certifying["normaliser"].iloc[0]
    )
    return pd.concat([fitting, reviews], ignore_index=True)
