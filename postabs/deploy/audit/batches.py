"""Sheets and new labels, graded as the certificate's labels were."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from postabs.data.log import log_of
from postabs.data.questions import is_judged, require_labels
from postabs.deploy.audit import digests
from postabs.deploy.audit.checked import checks_in, is_sheet
from postabs.deploy.audit.report import Audit
from postabs.deploy.frozen import Frozen
from postabs.deploy.review.interface import current_sheet
from postabs.errors import InputError, argument
from postabs.evaluation.certificate import Certificate
from postabs.evaluation.matching import JUDGE, Match, grade, rule_name
from postabs.experiment import inputs
from postabs.methods.base import Method
from postabs.models.base_reader import BaseReader

_MORE_THAN_CHANCE = 3  # a frequent question may have one number in two batches
_LABELS = "the labels that fitted the system"


def _certified_rule(certificate: Certificate, match: Match | None) -> Match:
    """A function is not saved with a system, so the user gives it again."""
    if match is None and certificate.match.startswith("function "):
        raise InputError(
            f"the system was certified by the {certificate.match}; give that as "
            f"{argument('match')}"
        )
    if match is not None and rule_name(match) != certificate.match:
        raise InputError(
            f"the promise is for the rule {certificate.match}, and {argument('match')} "
            f"is {rule_name(match)}; leave it out, or give the certified one"
        )
    return match or certificate.match


def _with_verdicts(answers: pd.DataFrame, questions: pd.DataFrame) -> pd.DataFrame:
    """The answers, with what a log's judge said of each."""
    judged = log_of(questions).rows.dropna(subset="correct")
    judged = judged[~judged["declined"]]
    # Where a judge differed on one text, the verdict on the answering model counts.
    by_model = judged.groupby(["id", "model", "text"])["correct"].first().to_dict()
    by_text = judged.groupby(["id", "text"])["correct"].first().to_dict()
    verdicts = []
    for key, stage, text in answers[["id", "stage", "text"]].to_numpy():
        verdicts.append(by_model.get((key, stage, text), by_text.get((key, text))))
    return answers.assign(correct=verdicts)


def _refuse_reviewed(questions: pd.DataFrame, reviews: list[str], name: str) -> None:
    """Leaving the reviewed questions out would leave only the easy ones."""
    if not reviews:
        return
    reviewed = len(set(reviews).intersection(digests.review_keys(questions)))
    if reviewed >= min(_MORE_THAN_CHANCE, len(reviews)):
        raise InputError(
            f"{name}: {reviewed} of its questions are among the reviews that trained "
            "this system, so it would flatter it; audit a later batch"
        )


class Auditor:
    """Reads one audit's batches, and counts nothing twice.

    Args:
        reader: The system's.
        methods: The system's.
        frozen: How its labels were read.
        certificate: The promise to test.
        decide: Gives the system's decisions on a table of questions.
        match: The user's grading function, if the certificate names one.
    """

    def __init__(
        self,
        reader: BaseReader,
        methods: dict[str, Method],
        frozen: Frozen,
        certificate: Certificate,
        decide: Callable[[pd.DataFrame], pd.DataFrame],
        match: Match | None,
    ) -> None:
        self.reader = reader
        self.methods = methods
        self.frozen = frozen
        self.certificate = certificate
        self.decide = decide
        self.rule = _certified_rule(certificate, match)
        self.notes: list[str] = []
        self._seen: dict[str, str] = {}  # by digest, where a row or a batch first was
        if frozen.baseline:
            known = [frozen.baseline.digest, *frozen.baseline.keys]
            self._seen = dict.fromkeys(known, _LABELS)

    def audit(self, sources: Sequence[Any], **options: Any) -> Audit:
        """`options` are those of `load`."""
        if not sources:
            raise InputError("an audit needs a checked sheet, or labelled questions")
        encoding = options.get("encoding", "utf-8")
        names = []
        batches = []
        for number, source in enumerate(sources, 1):
            name = str(source) if isinstance(source, str | Path) else f"table {number}"
            names.append(name)
            if is_sheet(source, encoding):
                batches.append(self._from_sheet(source, name, encoding))
            else:
                batches.append(self._from_labels(source, name, options))
        notes = list(dict.fromkeys(self.notes))
        return Audit.of(batches, names, self.certificate, notes)

    def _from_sheet(self, source: Any, name: str, encoding: str) -> pd.DataFrame:
        system = digests.system_digest(self.certificate)
        checks, unasked = checks_in(current_sheet(source, encoding), name, system)
        if unasked:
            self.notes.append(
                f"{name}: reviews of {unasked} unmarked answers are left out, as they "
                "are no random sample."
            )
        rule = self.rule
        if rule == JUDGE:
            rule = "exact"
            self.notes.append("In sheets, people take the place of the log's judge.")
        checks = checks[self._is_new(checks["key"], name)]
        checks = checks.assign(normaliser=self.frozen.normaliser)
        graded = grade(checks, checks, rule)
        # A confirmed answer is right, even by a rule that would fail it against itself.
        pairs = zip(graded["text"], graded["answers"], strict=True)
        confirmed = [golds == [text] for text, golds in pairs]
        return graded.assign(correct=graded["correct"] | pd.array(confirmed, bool))

    def _from_labels(
        self, source: Any, name: str, options: dict[str, Any]
    ) -> pd.DataFrame:
        questions = self._load(source, options)
        require_labels(questions, "`audit`")
        self._check_grading(questions, name)
        if self.frozen.baseline is None:
            self.notes.append(
                "This system is too old to know its own labels, so make sure that "
                "none of them is among these."
            )
        else:
            _refuse_reviewed(questions, self.frozen.baseline.reviews, name)
        self._is_new(pd.Series([digests.batch_digest(questions)]), name)
        groups = digests.documents(questions).set_axis(questions["id"])
        questions = questions[self._is_new(digests.keys(questions), name)]

        decisions = self.decide(questions).rename(columns={"answer": "text"})
        answers = decisions[decisions["status"] != "abstained"]
        if self.rule == JUDGE:
            answers = _with_verdicts(answers, questions)
        graded = grade(questions, answers, self.rule)
        return graded.assign(group=graded["id"].map(groups))

    def _load(self, source: Any, options: dict[str, Any]) -> pd.DataFrame:
        """With their labels, and otherwise as `answer` would read them."""
        frozen = self.frozen
        no_answer_text = options.get("no_answer_text") or frozen.no_answer_text
        options = options | {"no_answer_text": no_answer_text}
        return inputs.load_for(
            source,
            self.reader,
            self.methods.values(),
            abstain=frozen.abstain,
            normaliser=frozen.normaliser,
            **options,
        )

    def _check_grading(self, questions: pd.DataFrame, name: str) -> None:
        if is_judged(questions) and self.rule != JUDGE:
            raise InputError(
                f"{name}: has a judge's verdicts, but the promise is for gold answers "
                f"under {self.certificate.match}; give those, with "
                f"{argument('columns')} correct="
            )
        if self.rule == JUDGE and not is_judged(questions):
            raise InputError(
                f"{name}: has gold answers, but the promise is for a judge's verdicts; "
                "give the same judge's, in a `correct` column"
            )

    def _is_new(self, keys: pd.Series, name: str) -> pd.Series:
        """For each digest, whether it has yet to be counted. Some must."""
        earlier = keys.map(self._seen.get)
        is_new = earlier.isna()
        if not is_new.all():
            where = earlier.dropna().iloc[0]
            if not is_new.any():
                raise InputError(
                    f"{name}: its questions were already counted in {where}, so they "
                    "show nothing new; leave it out"
                )
            self.notes.append(
                f"{name}: {(~is_new).sum()} questions are left out, as they were "
                f"already counted in {where}."
            )
        self._seen |= dict.fromkeys(keys[is_new], name)
        return is_new
