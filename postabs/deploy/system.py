"""A reader and methods in sequence, with a certified threshold."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import pandas as pd

from postabs.data.ids import is_among
from postabs.data.log import log_of
from postabs.data.questions import LOG, require_labels
from postabs.data.shipped import STRONG_READER
from postabs.deploy import intake, learning, system_folder
from postabs.deploy.advice import with_advice
from postabs.deploy.audit import drift, marks
from postabs.deploy.audit.baseline import Baseline
from postabs.deploy.audit.batches import Auditor
from postabs.deploy.audit.report import Audit
from postabs.deploy.citing import extra_columns, with_extra
from postabs.deploy.decide import Decider
from postabs.deploy.frozen import Frozen, Settings
from postabs.deploy.parts import FEWEST_TO_PLAN, Parts, share_out, with_reviews
from postabs.deploy.planning.plan import Plan
from postabs.deploy.proof import Proof
from postabs.deploy.review import FROM_REVIEW, answer_sheet
from postabs.deploy.review.columns import DECISION
from postabs.deploy.survey import describe_labels, describe_matches, describe_training
from postabs.errors import CannotCertify, InputError, argument
from postabs.evaluation.certificate import Certificate
from postabs.evaluation.matching import Match, check_match, describe_rule, rule_for
from postabs.evaluation.threshold_tests import check_promise, fewest_labels, risk_bound
from postabs.experiment import inputs
from postabs.experiment.answers import READER
from postabs.experiment.promise import refuse_gaps
from postabs.experiment.record import Run
from postabs.experiment.runs import can_be_cached, run
from postabs.experiment.seen import trained_on
from postabs.methods.base import Method
from postabs.methods.cascade import Cascade
from postabs.methods.naming import needs_a_person, plain_settings
from postabs.methods.provenance import pin, provenance_of
from postabs.methods.registry import as_method, by_label
from postabs.models.any_reader import AnyReader, as_reader
from postabs.models.chunks import in_chunks
from postabs.models.saved import SAVED, SavedReader

_USUAL_METHODS = ("reranker",)
_TO_ADAPT = 0.4  # the shares of the labels that train
_TO_REFIT = 0.5


class System:
    """Answers what it can at a certified risk, and offers options for the rest.

    Each stage sees only the questions that are still abstained.

    Args:
        reader: A reader, or any name that `as_reader` takes. With "saved", `fit` and
            `answer` take a log, each of whose models is a stage.
        methods: The later stages, in order: methods, or their names. By default the
            reranker; for a language model, retop; and for a log, none.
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
        methods: Iterable[Method | str] | None = None,
        maxprob: bool = True,
    ) -> None:
        self._has_default_methods = methods is None
        if methods is None:
            reader = as_reader(reader)
            methods = inputs.default_methods(reader, _USUAL_METHODS)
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
        self._reader_as_given = self.reader
        self._before_refit: dict[str, Method] = {}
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
        budget: float | None = None,
        adapt: bool = False,
        refit: bool = False,
        reviews: pd.DataFrame | None = None,
        independent: bool = False,
        seed: int = 0,
        quiet: bool = False,
        cache: Path | None = None,
    ) -> Self:
        """Plan the system, and find the most lenient threshold that the labels prove.

        With several stages and 400 labels or more, about an eighth of the labels plan
        which stages are asked, and when. Otherwise the stages share the threshold.

        Args:
            labelled: A random sample of the questions to come, with gold answers, as
                anything that `load` takes; or a log, with them or with verdicts.
            max_risk: The largest share of answers that may be wrong, such as 0.1.
            level: The chance, over the draw of the labels, that the promise holds.
            match: When an answer is right, as in `evaluate`.
            budget: The most that a question may cost on average, where 1 is the cost
                of putting every question to the dearest stage alone.
            adapt: Train an adapter for an extractive reader on 40% of the groups. It
                is kept if it helps, and saved with the system.
            refit: Fit the methods that can be fitted on half of the groups.
            reviews: More labels to adapt or fit on, from `Review.labels`; join several
                with `pd.concat`. They never certify, and what they train is kept only
                if it helps.
            independent: New questions will be on these same documents, so each label
                counts alone. By default the promise is for new documents.
            seed: For sharing out the labels, and for training.
            quiet: Print nothing of the labels or the certificate.
            cache: A folder for finished chunks, so that the same call resumes.

        Returns:
            This system, with its `certificate`.

        Raises:
            CannotCertify: The labels prove no threshold. It says what would help.
        """

        def say(text: object) -> None:
            if not quiet:
                print(text)

        self._start_afresh()
        check_promise(max_risk, level)
        check_match(match)
        questions = inputs.load_for(labelled, self.reader, self.methods.values())
        require_labels(questions, "`fit`")
        match = rule_for(questions, match)
        self._suit(questions)
        self._check_budget(budget)
        trains = adapt or refit or reviews is not None
        if trains:
            learning.check_trainable(self.reader, self.methods, adapt, refit)
        say(describe_labels(questions, self.reader, max_risk, level, independent))
        say(describe_rule(questions, match))

        share = _TO_ADAPT if adapt else _TO_REFIT if refit else 0
        has_enough = (1 - share) * len(questions) >= FEWEST_TO_PLAN
        plans = len(self._stages()) > 1 and (has_enough or budget is not None)
        parts = share_out(questions, share, plans or adapt, independent, seed)
        _require_enough(len(parts.certifying), max_risk, level)
        held_out = questions.drop(parts.training.index)
        no_answer = self.reader.uses_no_answer(held_out)
        trials = []
        if trains:
            parts = with_reviews(parts, reviews, independent, seed)
            say(describe_training(parts.training, reviews))
            trials = self._train(parts, adapt, no_answer, match, seed, cache)
        for method in self.methods.values():
            pin(method)

        methods = self.methods.values()
        self.run = run(held_out, self.reader, methods, match=match, cache=cache)
        say(describe_matches(held_out, self.run.candidates, match))
        for trial in trials:
            say(trial)
        proof = Proof(max_risk, level, independent, budget, len(questions))
        try:
            plan, certificate = self._certify(self.run, parts, plans, proof)
        except CannotCertify as refusal:
            candidates = self.run.candidates
            raise with_advice(
                refusal, held_out, candidates, self.reader, match, adapt
            ) from None
        self._freeze(held_out, plan)
        self._note_baseline(questions, parts.certifying, self.run, independent, reviews)
        self.certificate = certificate
        say(repr(certificate))
        return self

    def _start_afresh(self) -> None:
        """Undo an earlier `fit`, whose training may have seen the new labels."""
        self.certificate = None
        self.frozen = None
        self.reader = learning.unadapted(self.reader)
        for name, method in self._before_refit.items():
            if name in self.methods:
                self.methods[name] = method
        self._before_refit = {}

    def _suit(self, questions: pd.DataFrame) -> None:
        """Settle what depends on the labels, and refuse stages they cannot prove."""
        if FROM_REVIEW in questions:
            raise InputError(
                "reviews cover only abstained questions, so they cannot certify; "
                f"give them as {argument('reviews')}"
            )
        if isinstance(self.reader, SavedReader):
            self.reader = inputs.settled(self._reader_as_given, questions)
        if self._has_default_methods and not inputs.has_passages(questions):
            self.methods = by_label(inputs.default_methods(self.reader, ()))
        for method in self.methods.values():
            if isinstance(method, Cascade) and method.model == SAVED:
                models = log_of(questions).models
                if len(models) == 1 and models[0]:  # so a later log must name it too
                    method.model = f"{SAVED}:{models[0]}"
        inputs.check_stages(questions, self.reader, self.methods.values())
        trained = trained_on(questions, self.reader, self.methods)
        if trained:
            raise InputError(
                f"{trained[0]} was trained on some or all of these labels, so they "
                "cannot certify it. Use other labels; or leave your own model out, "
                f"and add {argument('refit')} or {argument('adapt')}, which train on "
                "one part of the labels and certify on the rest"
            )
        if not self.maxprob and inputs.later_stages(self.reader, {}):
            raise InputError(
                f"each of a log's models is a stage, so {argument('maxprob')} cannot "
                f"be off; read one model alone as {SAVED}:MODEL"
            )
        refuse_gaps(inputs.gaps_in(questions, self.reader))

    def _check_budget(self, budget: float | None) -> None:
        most = len(self._stages())  # asking every stage costs no more
        if budget is not None and not 0 < budget <= most:
            raise InputError(
                f"{argument('budget')} must be above 0 and at most {most} (0.5 is half "
                f"the cost of the dearest stage alone), not {budget:g}"
            )
        if budget is not None and budget < 1 and len(self._stages()) == 1:
            raise InputError(
                f"with one stage there is no cheaper one to ask, so "
                f"{argument('budget')} cannot be below 1"
            )

    def _stages(self) -> dict[str, Method | None]:
        """By name, in order. The reader's own stage has no method."""
        stages: dict[str, Method | None] = {}
        if self.maxprob:
            stages[inputs.first_stage(self.reader)] = None
        return stages | inputs.later_stages(self.reader, self.methods)

    def _train(
        self,
        parts: Parts,
        adapt: bool,
        no_answer: bool,
        match: Match,
        seed: int,
        cache: Path | None,
    ) -> list[learning.Trial]:
        """Adapt the reader, or else refit the methods."""
        if adapt:
            self.reader, trial = learning.adapt_reader(
                self.reader, parts.training, parts.choosing, match, seed, cache
            )
            return [trial]
        self._before_refit = self.methods
        self.methods, trials = learning.refit_methods(
            self.methods, self.reader, parts.training, parts.choosing, no_answer, match
        )
        return trials

    def _certify(
        self, scores: Run, parts: Parts, plans: bool, proof: Proof
    ) -> tuple[Plan | None, Certificate]:
        # Fitting can change the names that a run gives to the methods.
        names = [READER, *scores.methods] if self.maxprob else scores.methods
        stages = dict(zip(names, self._stages(), strict=True))
        result = scores.result()
        certifies = is_among(result.questions.index, parts.certifying["id"])
        if not plans:
            return None, proof.of_sequence(result, stages, certifies)
        only_replays = intake.only_replays(self.reader, self.methods)
        candidates = None if only_replays else scores.candidates
        return proof.of_plan(result, stages, certifies, candidates)

    def _freeze(self, questions: pd.DataFrame, plan: Plan | None) -> None:
        """Note all that the threshold depends on."""
        if plan and isinstance(self.reader, SavedReader):
            models = [name for name in self.reader.models if name not in plan.dropped]
            self.reader = SavedReader(self.reader.name, models)
        self.frozen = Frozen(
            self.settings(),
            no_answer=self.reader.uses_no_answer(questions),
            normaliser=questions["normaliser"].iloc[0],
            passages=intake.with_passages(questions),
            plan=plan,
        )
        if inputs.reads_log(self.reader, self.methods.values()):
            log = log_of(questions)
            self.frozen = replace(
                self.frozen, abstain=log.abstain, no_answer_text=log.no_answer_text
            )

    def _note_baseline(
        self,
        labels: pd.DataFrame,
        certifying: pd.DataFrame,
        scores: Run,
        independent: bool,
        reviews: pd.DataFrame | None,
    ) -> None:
        """Note what the labels were like, to compare later questions with."""
        assert self.frozen is not None
        read = scores.candidates
        if isinstance(self.reader, SavedReader):  # a plan may have dropped its first
            read = self.reader.read(certifying)
        baseline = Baseline.of(labels, certifying, read, independent, reviews)
        self.frozen = replace(self.frozen, baseline=baseline)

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
        certificate, frozen = self._promise()
        covered = intake.covered(questions, self.reader, self.methods, frozen)
        decider = Decider(questions, candidates, self.reader, self._stages())
        if frozen.plan:
            decider.by_plan(frozen.plan, certificate.thresholds, covered.to_numpy())
        else:
            decider.by_threshold(certificate.thresholds, covered.to_numpy())
        return decider.decisions

    def load_questions(self, source: Any, **options: Any) -> pd.DataFrame:
        """Read new questions, or a new log, in the way that the labels were read.

        `answer` calls this itself, so it is needed only for its options.

        Args:
            source: Anything that `load` takes; or a log, if the labels were one.
            options: `columns`, `encoding` and `no_answer_text`, as in `load`.

        Returns:
            The table to pass to `answer`.

        Raises:
            InputError: They differ from the labels in a way that voids the promise.
        """
        _, frozen = self._promise()
        return intake.new_questions(
            source, self.reader, self.methods, frozen, **options
        )

    def answer(
        self,
        questions: Any,
        options: int = 3,
        cache: Path | None = None,
        *,
        check: float = 0.0,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Answer new questions, and make a sheet on which people can review the rest.

        It warns if the confidences or the coverage differ clearly from the labels'.

        Args:
            questions: Anything that `load` takes; or a log, if the labels were one.
                Labels are not needed.
            options: How many answers an abstained row offers to a person.
            cache: A folder for finished chunks, so that the same call resumes.
            check: The share of the system's answers, from 0 to 1, to mark at random
                for a person to check. `audit` reads those checks.
            seed: For that draw, which also depends on the questions.

        Returns:
            Every input row, in order, with its own columns and these. Rows that are
            one question's passages, or a log's rows of one id, become one row.

            - `answer`; empty unless `status` is "answered".
            - `status`: "answered", "no_answer" or "abstained".
            - `stage`: the one that decided, or empty for an abstention.
            - `confidence`: that stage's, from 0 to 1; for an abstention, the first's.
              In a planned system it is the probability where the question stopped.
            - `option_1`, `sentence_1` and so on: what an abstention offers.
            - `choice`, `typed_answer`: empty, for a person to fill in.
            - `to_check`, with `check`: "yes" in the marked rows.
            - `cost`, from a log or a server: of every stage that was asked.
            - `source` and `sentence`, if there are several passages: the number, from
              1, of the one that holds the answer, and its sentence there. Each option
              has its own in `source_1` and so on.
        """
        certificate, frozen = self._promise()
        if options < 0:
            raise InputError(f"{argument('options')} cannot be {options}")
        marks.check_share(check)
        rows = self.load_questions(questions)
        distinct = rows.drop_duplicates("id")
        candidates, decisions = self._read_and_decide(distinct, cache)
        drift.warn_of_drift(rows, candidates, decisions, certificate, frozen.baseline)
        drawn = marks.draw(rows, decisions, certificate, check, seed)
        if isinstance(self.reader, SavedReader):
            candidates = self.reader.every_answer(distinct)

        decided = decisions[["id", *DECISION]].itertuples(index=False)
        by_id = {row[0]: row[1:] for row in decided}
        extra = extra_columns(distinct, decisions, candidates, options)
        rows = with_extra(rows.drop(columns=LOG, errors="ignore"), extra)
        return answer_sheet(rows, by_id, candidates, options, drawn)

    def audit(
        self,
        *batches: Any,
        match: Match | None = None,
        cache: Path | None = None,
        **options: Any,
    ) -> Audit:
        """Test whether the promise still holds. It is safe to ask after every batch.

        Args:
            batches: All of them so far, oldest first. Each is a sheet from
                `answer(check=...)` whose marked rows people have checked, merged or
                not; or a random sample of new questions with labels, as `fit` takes.
            match: The function that graded the labels, if one did. Any other rule is
                known from the certificate.
            cache: A folder for finished chunks, so that the same call resumes.
            options: `columns`, `encoding` and `no_answer_text`, as in `load`.

        Returns:
            The verdict in `broken`, and the risk with its bounds after each batch.

        Raises:
            InputError: A batch would bias the verdict, or is from another system.
        """
        certificate, frozen = self._promise()

        def decide(labelled: pd.DataFrame) -> pd.DataFrame:
            return self._read_and_decide(self.load_questions(labelled), cache)[1]

        auditor = Auditor(self.reader, self.methods, frozen, certificate, decide, match)
        return auditor.audit(batches, **options)

    def _read_and_decide(
        self, distinct: pd.DataFrame, cache: Path | None
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The candidates and the decisions, resumable through `cache`."""
        if isinstance(self.reader, SavedReader):  # look-ups, which chunks would slow
            candidates = self.reader.read(distinct)
            intake.warn_of_unused(log_of(distinct), self.reader, self._promise()[1])
            return candidates, self._decide(distinct, candidates)
        certificate, frozen = self._promise()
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
        return candidates, decisions

    def ask(self, question: str, context: str | Sequence[str] = "") -> pd.Series:
        """Answer one question.

        Args:
            question: What is asked.
            context: The passage in which to look, or a list of them.

        Returns:
            Its `answer`, `status`, `stage` and `confidence`, with any `cost`, `source`
            and `sentence`, as in `answer`.
        """
        _, frozen = self._promise()
        if inputs.reads_log(self.reader, self.methods.values()):
            raise InputError("this system replays logs, so give a log to `answer`")
        record = {"id": "1", "question": question, "context": context}
        asked = self.load_questions([record])
        candidates = self.reader.read(asked, no_answer=frozen.no_answer)
        decisions = self._decide(asked, candidates)
        extra = extra_columns(asked, decisions, candidates, options=0)
        return (
            decisions[DECISION].join(extra.reset_index(drop=True)).iloc[0].rename(None)
        )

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
        system = cls(
            saved.reader, saved.methods.values(), saved.frozen.settings.maxprob
        )
        if isinstance(saved.reader, SavedReader):  # a plan may have dropped models
            system._reader_as_given = SavedReader(saved.reader.name)
        system.methods = saved.methods  # under the names that were certified
        system.certificate = saved.certificate
        system.frozen = replace(saved.frozen, settings=system.settings())
        return system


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
