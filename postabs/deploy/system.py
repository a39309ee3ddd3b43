"""A reader and methods in sequence, with a certified threshold."""

from collections.abc import Iterable
from copy import copy
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Self

import pandas as pd

from postabs.data.questions import load, require_labels, split_by_group
from postabs.data.shipped import STRONG_READER
from postabs.deploy import system_folder
from postabs.deploy.decide import decide
from postabs.deploy.frozen import Frozen, Settings
from postabs.deploy.review import FROM_REVIEW, answer_sheet
from postabs.deploy.survey import describe_labels, describe_matches
from postabs.errors import CannotCertify, InputError, argument
from postabs.evaluation.certificate import Certificate
from postabs.evaluation.matching import Match, check_match, describe_rule
from postabs.evaluation.threshold_tests import check_promise, fewest_labels, risk_bound
from postabs.experiment.answers import READER
from postabs.experiment.record import Run
from postabs.experiment.runs import can_be_cached, run
from postabs.methods.base import Method
from postabs.methods.naming import needs_a_person, plain_settings
from postabs.methods.provenance import pin, provenance_of
from postabs.methods.registry import as_method, by_label
from postabs.models.any_reader import AnyReader, as_reader
from postabs.models.chunks import in_chunks


class System:
    """Answers what it can at a certified risk, and offers options for the rest.

    Each stage sees only the questions that are still abstained.

    Args:
        reader: A reader, or its name.
        methods: The later stages, in order: methods, or their names.
        maxprob: Whether the reader's own answer is the first stage. Without it, the
            first method is.

    Attributes:
        certificate: The promise, once `fit` has proved it.
        run: The scores on the labels, to analyse even if they certified nothing.
        frozen: All that the thresholds depend on.

    Example:
        >>> system = postabs.System("mini", ["reranker"]).fit("sample", max_risk=0.4)
        >>> system.ask("When does it open?", "The depot opens at seven.")
    """

    def __init__(
        self,
        reader: str | Path | AnyReader = STRONG_READER,
        methods: Iterable[Method | str] = ("reranker",),
        maxprob: bool = True,
    ) -> None:
        self.methods = by_label(copy(as_method(method)) for method in methods)
        for name, method in self.methods.items():
            if needs_a_person(method):
                raise InputError(
                    f"{name}: needs a person, so it cannot be a stage; "
                    "abstained rows carry options"
                )
        if not (maxprob or self.methods):
            raise InputError("a system needs the reader's stage or at least one method")
        self.reader = as_reader(reader)
        self.maxprob = maxprob
        self.certificate: Certificate | None = None
        self.run: Run | None = None
        self.frozen: Frozen | None = None

    def __repr__(self) -> str:
        stages = " > ".join([self.reader.name, *self.methods])
        return f"System({stages})\n{self.certificate or 'Not certified.'}"

    def settings(self) -> Settings:
        """What the system is made of now.

        Returns:
            The `reader`'s settings and `revision`, the `methods`' settings, and
            `maxprob`. Thresholds hold only for the settings that were certified.
        """
        methods = {name: plain_settings(each) for name, each in self.methods.items()}
        reader = self.reader
        return Settings(reader.settings, reader.revision, methods, self.maxprob)

    def fit(
        self,
        labelled: Any,
        max_risk: float,
        level: float = 0.95,
        *,
        match: Match = "exact",
        refit: bool = False,
        reviews: pd.DataFrame | None = None,
        independent: bool = False,
        seed: int = 0,
        quiet: bool = False,
        cache: Path | None = None,
    ) -> Self:
        """Find the most lenient threshold whose risk the labels prove.

        Args:
            labelled: A random sample of the questions to come, with gold answers, as
                anything that `load` takes.
            max_risk: The largest share of answers that may be wrong, such as 0.1.
            level: The chance, over the draw of the labels, that the promise holds.
            match: When an answer is right, as in `evaluate`.
            refit: Fit the methods that can be fitted on half of the groups, and
                certify on the other half.
            reviews: More labels to fit on, from `Review.labels`. They never certify.
            independent: New questions will be on these same documents, so each label
                counts alone. By default the promise is for new documents.
            seed: For the halves of `refit`.
            quiet: Print nothing of the labels or the certificate.
            cache: A folder for finished chunks, so that the same call resumes.

        Returns:
            This system, with its `certificate`.

        Raises:
            CannotCertify: The labels prove no threshold. It says what would help.
        """

        def say(text: str) -> None:
            if not quiet:
                print(text)

        self.certificate = None
        check_promise(max_risk, level)
        check_match(match)
        questions = load(labelled)
        require_labels(questions, "`fit`")
        if FROM_REVIEW in questions:
            raise InputError(
                "reviews cover only abstained questions, so they cannot certify; "
                f"give them as {argument('reviews')}"
            )
        say(describe_labels(questions, self.reader, max_risk, level, independent))
        say(describe_rule(questions, match))
        fitting, questions = _split(questions, 0.5 if refit else 0, independent, seed)
        _require_enough(len(questions), max_risk, level)

        no_answer = self.reader.uses_no_answer(questions)
        if reviews is not None:
            usable = _usable_reviews(reviews, questions, independent)
            fitting = pd.concat([fitting, usable], ignore_index=True)
        if refit or reviews is not None:
            self._refit(fitting, no_answer, match)
            say(f"Fitted on {len(fitting)} labels; {len(questions)} others certify.")
        for method in self.methods.values():
            pin(method)

        methods = self.methods.values()
        self.run = run(questions, self.reader, methods, match=match, cache=cache)
        say(describe_matches(questions, self.run.candidates, match))
        # Fitting can change the names that a run gives to the methods.
        names = dict(zip(self.run.methods, self.methods, strict=True))
        stages = {READER: READER} | names if self.maxprob else names
        result = self.run.result()
        self.certificate = result.certify(max_risk, level, stages, independent)
        normaliser = questions["normaliser"].iloc[0]
        self.frozen = Frozen(self.settings(), no_answer, normaliser)
        say(repr(self.certificate))
        return self

    def _refit(self, fitting: pd.DataFrame, no_answer: bool, match: Match) -> None:
        learners = [each for each in self.methods.values() if hasattr(each, "fit")]
        if not learners:
            raise InputError(
                "no method here can be fitted; add the reranker, or leave refitting out"
            )
        if fitting.empty:
            raise InputError(
                "no labels are left to fit on: they must share no group with those "
                "that certify"
            )
        candidates = self.reader.read(fitting, no_answer=no_answer)
        for method in learners:
            method.fit(fitting, candidates, self.reader, match)

    def certified(self) -> Certificate:
        """The certificate, if it is for the system as it now stands.

        Raises:
            InputError: `fit` has not succeeded, or a setting has changed since.
        """
        return self._promise()[0]

    def _promise(self) -> tuple[Certificate, Frozen]:
        if self.certificate is None or self.frozen is None:
            raise InputError("this system has no certified threshold; call fit first")
        changed = self.settings().differences(self.frozen.settings)
        if changed:
            raise InputError(
                f"the thresholds were certified for other {changed[0]} settings; "
                "fit again"
            )
        return self.certificate, self.frozen

    def _decide(
        self, questions: pd.DataFrame, candidates: pd.DataFrame
    ) -> pd.DataFrame:
        stages: dict[str, Method | None] = {READER: None} if self.maxprob else {}
        stages |= self.methods
        thresholds = self.certified().thresholds
        return decide(questions, candidates, self.reader, stages, thresholds)

    def answer(
        self, questions: Any, options: int = 3, cache: Path | None = None
    ) -> pd.DataFrame:
        """Answer new questions, and make a sheet on which people can review the rest.

        Args:
            questions: Anything that `load` takes. Labels are not needed.
            options: How many answers an abstained row offers to a person.
            cache: A folder for finished chunks, so that the same call resumes.

        Returns:
            Every input row, in order, with its own columns and these:

            - `answer`; empty unless `status` is "answered".
            - `status`: "answered", "no_answer" or "abstained".
            - `stage`: the one that decided, or empty for an abstention.
            - `confidence`: that stage's, from 0 to 1; for an abstention, the first's.
            - `option_1`, `sentence_1` and so on: what an abstention offers.
            - `choice`, `typed_answer`: empty, for a person to fill in.
        """
        certificate, frozen = self._promise()
        if options < 0:
            raise InputError(f"{argument('options')} cannot be {options}")
        rows = load(questions, keep_rows=True, normaliser=frozen.normaliser)
        distinct = rows.drop_duplicates("id")

        methods = self.methods.values()
        if self.reader.revision is None:
            cache = None  # we could not tell if a user's own reader had changed
        setup = [
            asdict(frozen),
            list(self.methods),
            [asdict(provenance_of(method)) for method in methods],
            system_folder.setups(self.reader, self.methods),
        ]
        reading = partial(self.reader.read, no_answer=frozen.no_answer)
        candidates, _ = in_chunks(reading, distinct, cache, setup, "Reading")

        if not all(map(can_be_cached, methods)):
            cache = None
        setup = [*setup, certificate.thresholds]
        deciding = partial(self._decide, candidates=candidates)
        decisions, _ = in_chunks(deciding, distinct, cache, setup, "Deciding")
        decided = {row[0]: row[1:] for row in decisions.itertuples(index=False)}
        return answer_sheet(rows, decided, candidates, options)

    def ask(self, question: str, context: str) -> pd.Series:
        """Answer one question.

        Args:
            question: What is asked.
            context: The passage in which to look.

        Returns:
            Its `answer`, `status`, `stage` and `confidence`, as in `answer`.
        """
        _, frozen = self._promise()
        record = {"id": "1", "question": question, "context": context}
        asked = load([record], normaliser=frozen.normaliser)
        candidates = self.reader.read(asked, no_answer=frozen.no_answer)
        return self._decide(asked, candidates).iloc[0].drop("id").rename(None)

    def save(self, folder: str | Path) -> None:
        """Write the system, with its certificate in words and as a plot.

        Args:
            folder: A new or empty folder, or one that holds an earlier system.

        Raises:
            InputError: The system is not certified, or cannot be made again from
                plain settings.
        """
        certificate, frozen = self._promise()
        system_folder.write(
            Path(folder), self.reader, self.methods, frozen, certificate
        )

    @classmethod
    def load(cls, folder: str | Path, device: str | None = None) -> Self:
        """Open a saved system. Its weights load on first use.

        Args:
            folder: What `save` wrote. It may have been moved with its local models.
            device: Such as "cpu" or "cuda:1"; by default the best that there is.

        Returns:
            The system, ready to answer.

        Raises:
            InputError: The folder was edited, or one of its models has changed.
        """
        saved = system_folder.read(Path(folder), device)
        system = cls(saved.reader, saved.methods.values(), saved.maxprob)
        system.methods = saved.methods  # under the names that were certified
        system.certificate = saved.certificate
        system.frozen = Frozen(system.settings(), saved.no_answer, saved.normaliser)
        return system


def _split(
    questions: pd.DataFrame, share: float, independent: bool, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The labels to fit on, and those that certify."""
    if not independent:
        return split_by_group(questions, share, seed)
    fitting, _ = split_by_group(questions.assign(group=questions["id"]), share, seed)
    chosen = questions["id"].isin(fitting["id"])
    return questions[chosen], questions[~chosen]


def _require_enough(labels: int, max_risk: float, level: float) -> None:
    """Refuse labels that are too few for any answers, before a model loads."""
    fewest = fewest_labels(max_risk, level)
    if labels < fewest:
        raise CannotCertify(
            f"Cannot certify {100 * max_risk:g}% risk: even with no error it takes "
            f"{fewest} labels, and there are {labels} to test, which could show "
            f"{risk_bound(0, labels, level):.1%} at best.",
            labels_needed=fewest,
        )


def _usable_reviews(
    reviews: pd.DataFrame, certifying: pd.DataFrame, independent: bool
) -> pd.DataFrame:
    """The reviews that would not leak what is to be certified."""
    require_labels(reviews, "fitting")
    leaks = reviews["context"].isin(certifying["context"])
    if independent:
        leaks &= reviews["question"].isin(certifying["question"])
    usable = reviews[~leaks]
    normaliser = certifying["normaliser"].iloc[0]
    return usable.assign(id="review " + usable["id"], normaliser=normaliser)
