"""`evaluate`, and the `Result` that it returns: every measure of a set of answers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from postabs.data.ids import is_among
from postabs.errors import InputError
from postabs.evaluation import analyses
from postabs.evaluation.certificate import Certificate
from postabs.evaluation.intervals import Bundles, DrawnGains, bootstrap
from postabs.evaluation.matching import (
    JUDGE,
    Match,
    grade,
    pick_options,
    rule_for,
    rule_name,
)
from postabs.evaluation.metrics import SHOWS, Measured, measure_all
from postabs.evaluation.selective import (
    ABSTAINED,
    THRESHOLDS,
    Curve,
    Improvement,
    answering_stage,
    total_improvement,
)
from postabs.experiment.answers import READER, Answers, stage_name
from postabs.experiment.promise import certify_stages
from postabs.models.candidates import as_candidates, check_probabilities

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PAPER_THRESHOLDS = (0.2, 0.32, 0.36, 0.48, 0.54, 0.6, 0.68)
Thresholds = Sequence[float] | np.ndarray


class Result(Answers):
    """The graded answers of the reader and of each method, and every measure of them.

    Make one with `evaluate` or `Run.result`. Names follow one convention:

    - "reader" is the first stage, which answers when its top probability (MaxProb)
      exceeds the threshold. It is the baseline of every gain.
    - A plain name, "retop", is that method alone.
    - A name with a plus, "reader+retop" or "reranker+cascade", is a sequence. It begins
      with the reader, and each stage sees only what is still abstained.

    A gain (`total`, `improvement`, `table`) is what a method adds after the reader.
    Coverage, risk and accuracy are percentages.

    Args:
        questions: The table that `load` returns.
        candidates: The reader's candidates, graded.
        attempts: The methods' attempts, graded.
        match: The name of the rule that graded them.

    Attributes:
        questions: The questions, by id.
        methods: The methods' names.
        human: Those that need a person, and so compare only with each other.
        gaps: For each stage whose model lacks rows in a log, how many it lacks.
        notes: Sentences that any certificate from these answers must carry.
    """

    def __repr__(self) -> str:
        methods = ", ".join(self.methods)
        return f"Result({len(self.questions)} questions, methods: {methods})"

    def total(self, method: str | None = None, first: str = READER) -> float:
        """The paper's headline measure: the total improvement.

        At each of the thresholds 0, 0.02, ..., 1, the method answers some abstained
        questions. The reader could answer as many by lowering its own threshold, and
        the improvement is how much lower the risk is with the method. Raising a
        method's confidences raises this total, so read the matched total beside it.

        Args:
            method: A method or a sequence; by default the first method.
            first: The stage before it. The baseline stays the reader.

        Returns:
            The sum of the 51 improvements, in percentage points of risk.

        Example:
            >>> round(postabs.load_runs()["SQuAD"].result().total("retop"), 1)
            32.6
        """
        return total_improvement(self._stage(READER), self.stages(method, first))

    def interval(
        self,
        method: str,
        minus: str | None = None,
        first: str = READER,
        resamples: int = 1000,
        seed: int = 0,
    ) -> tuple[float, float]:
        """The 95% bootstrap interval of a total improvement, or of a lead in it.

        Whole groups of questions are resampled, as they succeed and fail together.

        Args:
            method: A method or a sequence.
            minus: Another, whose total on the same resample is subtracted.
            first: The stage before either.
            resamples: How many are drawn.
            seed: For drawing them.

        Returns:
            The low and the high end, in percentage points. A lead whose interval holds
            0 may be noise.
        """
        sequences = [self.stages(method, first)]
        if minus:
            sequences.append(self.stages(minus, first))
        bundles = Bundles(self.questions["group"])
        gains = DrawnGains(bundles, self._stage(READER), sequences)

        def statistic(drawn: np.ndarray) -> float:
            totals = gains.points(bundles.times(drawn)).sum(axis=1)
            return totals[0] - totals[1] if minus else totals[0]

        low, high = bootstrap(statistic, bundles.numbers, resamples, seed)
        return float(low), float(high)

    @property
    def accuracy_column(self) -> str:
        """How `summary` heads accuracy: "exact" under exact match, else "accuracy"."""
        return "exact" if self.match == "exact" else "accuracy"

    def summary(
        self,
        methods: Iterable[str] | None = None,
        intervals: bool = False,
        first: str = READER,
    ) -> pd.DataFrame:
        """Every metric in `METRICS`, for each method. `readable` shortens it.

        Args:
            methods: Methods or sequences; by default the reader and every method.
            intervals: Whether to add the total's 95% interval.
            first: The stage that goes before each.

        Returns:
            A row for each method, with these columns.

            - `total_improvement`: see `total`; with intervals, also `low` and `high`.
            - `matched_total`: the total, once each confidence is replaced by the
              reader's of equal rank, so that rescaling cannot move it.
            - `aurc`: the mean risk over all coverages, from 0 to 1. Lower is better.
            - `coverage_at_10`, `coverage_at_20`: the percentage answered at that risk.
            - `exact` (`accuracy` under another rule), `f1`: of the method's own answers
              to every question, in percent. A sequence has none.
            - `cost`: extra reader passes, if every stage scores every question.
            - `shows`: whose curve the area and the coverages measure, such as
              "retop alone" or "reader+reranker+retop".
        """
        if methods is None:
            methods = self.answers
        elif isinstance(methods, str):
            methods = [methods]
        rows = {method: self._row(method, first) for method in methods}
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")
        if intervals:
            ends = np.array([self.interval(method, first=first) for method in rows])
            table.insert(1, "low", ends[:, 0])
            table.insert(2, "high", ends[:, 1])
        return table.rename(columns={"accuracy": self.accuracy_column})

    def _row(self, method: str, first: str) -> dict[str, float | str]:
        is_single = stage_name(method) in self.answers
        before = None if is_single else first
        names = self._sequence(method, first)
        measured = Measured(
            reader=self._stage(READER),
            sequence=self.stages(method, first),
            answers=self[method] if is_single else None,
            curve=Curve.of(*self.stages(method, before)),
            cost=sum(self.extra_passes(name).sum() for name in names),
        )
        values = measure_all(measured)
        if self.match == JUDGE:
            values["f1"] = np.nan  # there are no gold answers to overlap with
        return {**values, SHOWS: self.label(method, before)}

    def by(self, column: str, methods: Iterable[str] | None = None) -> pd.DataFrame:
        """Break the summary down, for example by topic.

        Args:
            column: A column of the questions.
            methods: As in `summary`.

        Returns:
            `summary`'s columns and the number of `questions`, by value and method.
        """
        if column not in self.questions:
            there = ", ".join(map(str, self.questions))
            raise InputError(
                f"no column '{column}' in the questions: there are {there}"
            )
        summaries = {}
        for value, rows in self.questions.groupby(column, dropna=False).indices.items():
            summary = self.subset(rows).summary(methods)
            summaries[value] = summary.assign(questions=len(rows))
        return pd.concat(summaries, names=[column])

    def curve(
        self, method: str | None = READER, first: str | None = None
    ) -> pd.DataFrame:
        """Risk against coverage, at every distinct confidence.

        Args:
            method: A method alone, as in "retop", or a sequence, as in "reader+retop".
            first: A stage to put before it. A sequence has the reader by default.

        Returns:
            `threshold`, `coverage` (%) and `risk` (%), from nothing answered to
            everything. `label` says in words what it shows.
        """
        stages = [self._stage(name) for name in self._shown(method, first)]
        curve = Curve.of(*stages)
        return pd.DataFrame(
            {
                "threshold": curve.threshold,
                "coverage": 100 * curve.coverage,
                "risk": 100 * curve.risk,
            }
        )

    def plot(self, *methods: str, ax: "Axes | None" = None) -> "Axes":
        """Draw risk against coverage, beside the reader's curve.

        Args:
            methods: Methods alone or sequences, as in `curve`. By default, the reader
                followed by each method that needs no person.
            ax: The axes to draw on; by default new ones.

        Returns:
            The axes.
        """
        from postabs import plots

        curves = {READER: self.curve(READER)}
        for name in methods:
            curves[self.label(name)] = self.curve(name)
        if not methods:
            for name in self.methods:
                if name not in self.human:
                    curves[self.label(name, READER)] = self.curve(name, READER)
        return plots.risk_coverage(curves, ax)

    def improvement(
        self,
        method: str | None = None,
        thresholds: Thresholds = THRESHOLDS,
        first: str = READER,
        intervals: bool = False,
    ) -> pd.DataFrame:
        """What a method gains at each threshold (the paper's Figure 4).

        Args:
            method: A method or a sequence; by default the first method.
            thresholds: From 0 to 1; by default the 51 that `total` sums over.
            first: The stage before it.
            intervals: Whether to add the improvement's 95% interval.

        Returns:
            By threshold, in percent: `reader coverage` and `reader risk` before the
            method; `coverage` and `risk` after it; `reader risk at new coverage`; and
            the `improvement`, which is that less `risk`. With intervals, also `low` and
            `high`. A risk is NaN where nothing is answered.
        """
        levels = np.unique(thresholds)
        reader = self._stage(READER)
        stages = self.stages(method, first)
        before = Improvement.of(reader, [reader], levels)
        after = Improvement.of(reader, stages, levels)
        table = pd.DataFrame(
            {
                "reader coverage": 100 * before.coverage,
                "reader risk": 100 * before.risk,
                "coverage": 100 * after.coverage,
                "risk": 100 * after.risk,
                "reader risk at new coverage": 100 * after.reader_risk,
                "improvement": after.points,
            },
            pd.Index(levels, name="threshold"),
        )
        if intervals:
            bundles = Bundles(self.questions["group"])
            gains = DrawnGains(bundles, reader, [stages], levels)
            table["low"], table["high"] = bootstrap(
                lambda drawn: gains.points(bundles.times(drawn))[0], bundles.numbers
            )
        return table

    def table(
        self, method: str | None = None, thresholds: Thresholds = PAPER_THRESHOLDS
    ) -> pd.DataFrame:
        """Coverage and risk by threshold, laid out as the paper's Table 1.

        Args:
            method: A method or a sequence; by default the first method.
            thresholds: By default the paper's seven.

        Returns:
            Three rows: the reader, the reader and then the method, and the reader at
            that second coverage. The method helps where its risk is below the third
            row's. Each threshold has a `coverage` and a `risk` column, in percent, and
            the last column holds the total improvement.
        """
        gains = self.improvement(method, thresholds)
        sequence = self.label(method, READER)
        sources = {
            READER: ["reader coverage", "reader risk"],
            sequence: ["coverage", "risk"],
            f"{READER} at that coverage": ["coverage", "reader risk at new coverage"],
        }
        rows = {}
        for row, columns in sources.items():
            rows[row] = gains[columns].set_axis(["coverage", "risk"], axis=1).stack()
        wide = pd.DataFrame(rows).T
        wide["total", "improvement"] = pd.Series({wide.index[-1]: self.total(method)})
        return wide

    def by_stage(
        self, method: str, thresholds: Thresholds = THRESHOLDS, first: str = READER
    ) -> pd.DataFrame:
        """What each stage of a sequence answers, and what the sequence really costs.

        Args:
            method: A method or a sequence.
            thresholds: From 0 to 1. The stages share each one.
            first: The stage before it.

        Returns:
            By threshold: the percentage of questions that each stage answers, under its
            name; the whole `coverage` and `risk`, in percent; and the `cost` in extra
            reader passes, where a stage pays only for the questions that reach it.
        """
        names = self._sequence(method, first)
        stages = self.stages(method, first)
        passes = [self.extra_passes(name) for name in names]
        rows = {}
        for threshold in np.unique(thresholds):
            answered_by = answering_stage(stages, threshold)
            row = {}
            wrong = 0
            cost = 0.0
            for number, name in enumerate(names):
                own = answered_by == number
                reached = (answered_by >= number) | (answered_by == ABSTAINED)
                row[name] = 100 * own.mean()
                wrong += (own & ~stages[number].correct).sum()
                cost += passes[number][reached].sum()
            answered = answered_by != ABSTAINED
            row["coverage"] = 100 * answered.mean()
            row["risk"] = 100 * wrong / answered.sum() if answered.any() else np.nan
            row["cost"] = cost
            rows[threshold] = row
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("threshold")

    def rescued(
        self, method: str | None = None, threshold: float = 0.5
    ) -> pd.DataFrame:
        """The questions that the reader abstains on and a method answers.

        Args:
            method: A method; by default the first.
            threshold: What a confidence must exceed, from 0 to 1.

        Returns:
            By id, the reader's answer under `before` and the method's under `after`,
            each with the columns of `result[method]`. Wrong answers are included.
        """
        both = pd.concat({"before": self[READER], "after": self[method]}, axis=1)
        return both[analyses.rescued(self[READER], self[method], threshold)]

    def outcomes(
        self, method: str | None = None, threshold: float = 0.5
    ) -> pd.DataFrame:
        """What abstaining and a second attempt do to the answers (Figure 1).

        Args:
            method: A method; by default the first.
            threshold: What a confidence must exceed, from 0 to 1.

        Returns:
            The numbers of `right`, `wrong` and `abstained` questions, in three rows:
            answering everything, abstaining when unsure, and then trying again.
        """
        return analyses.outcomes(self[READER], self[method], threshold)

    def original_confidence(
        self, method: str | None = None, threshold: float = 0.5, bins: int = 10
    ) -> pd.DataFrame:
        """Does a method rescue only near misses, or unsure questions too? (Figure 5)

        Args:
            method: A method; by default the first.
            threshold: What a confidence must exceed, from 0 to 1.
            bins: The number of equal ranges from 0 to the threshold.

        Returns:
            By range of the reader's confidence (`from`, `to`): how many questions are
            `abstained`, how many of those the method `answered`, and how many `right`.
        """
        return analyses.original_confidence(self[READER], self[method], threshold, bins)

    def changed_predictions(
        self, method: str | None = None, threshold: float = 0.5
    ) -> pd.DataFrame:
        """When a method replaces the reader's answer, is it for the better? (Figure 6)

        Args:
            method: A method; by default the first.
            threshold: What a confidence must exceed, from 0 to 1.

        Returns:
            Of the rescued questions whose answer changes, the numbers `right` and
            `wrong`, in the rows `before` and `after`.
        """
        return analyses.changed_predictions(self[READER], self[method], threshold)

    def overlap(self, *methods: str, threshold: float = 0.5) -> pd.DataFrame:
        """Do methods rescue the same questions? (Figure 7)

        Args:
            methods: By default all.
            threshold: What a confidence must exceed, from 0 to 1.

        Returns:
            A row for each region of a Venn diagram: under each method's name, whether
            it answers there; and the number of abstained `questions` in the region.
        """
        tables = {name: self[name] for name in methods or self.methods}
        return analyses.overlap(self[READER], tables, threshold)

    def human_effort(
        self, method: str = "hi", thresholds: Thresholds = (0, 0.2, 0.4, 0.6, 0.8)
    ) -> pd.DataFrame:
        """What a person's time buys (the paper's Table 3).

        Args:
            method: A method that offers a person options.
            thresholds: From 0 to 1.

        Returns:
            By threshold: the `coverage` and `risk` in percent, if the person always
            picks a right option; and the number of questions that they `reviewed`.
        """
        table = self.improvement(method, thresholds)[["coverage", "risk"]]
        reviewed = [
            analyses.rescued(self[READER], self[method], threshold).sum()
            for threshold in table.index
        ]
        return table.assign(reviewed=reviewed)

    def certify(
        self,
        max_risk: float,
        level: float = 0.95,
        stages: Sequence[str] | Mapping[str, str] | None = None,
        independent: bool = False,
    ) -> Certificate:
        """Find the most lenient threshold whose risk these labels prove.

        Args:
            max_risk: The largest share of answers that may be wrong, such as 0.1.
            level: How sure the promise must be.
            stages: Names, in order; by default the reader and every method that needs
                no person. A mapping gives each the name that the certificate shows.
            independent: Whether new questions will be on these same documents.

        Returns:
            The `Certificate`.

        Raises:
            CannotCertify: If the labels prove no threshold. It says what would help.
        """
        if not stages:
            stages = [name for name in self.answers if name not in self.human]
        if not isinstance(stages, Mapping):
            stages = {name: stage_name(name) for name in stages}
        return certify_stages(self, stages, max_risk, level, independent)


def _graded(questions: pd.DataFrame, table: pd.DataFrame, match: Match) -> pd.DataFrame:
    if "answers" not in questions and "correct" in table:
        return table  # a record without text was graded when it was made
    asked = table[is_among(table["id"], questions["id"])]
    return pick_options(grade(questions, asked, match))


def evaluate(
    questions: pd.DataFrame,
    candidates: pd.DataFrame,
    attempts: pd.DataFrame | Sequence[pd.DataFrame] | None = None,
    match: Match = "exact",
) -> Result:
    """Grade the reader's answers and the methods' attempts.

    Args:
        questions: Labelled questions, from `load`. One with no answer row is abstained.
        candidates: What any reader's `read` returned.
        attempts: What `Method.attempt` returned, or a list of such tables.
        match: When an answer is right: "exact", "contains", "f1:CUTOFF" or a function.

    Returns:
        A `Result`, which has every measure and analysis.

    Example:
        >>> attempts = postabs.Reranker().attempt(questions, candidates)
        >>> postabs.evaluate(questions, candidates, attempts).summary()
    """
    if "rank" not in candidates or "answer_key" not in candidates:
        candidates = as_candidates(candidates, questions, READER)  # a user's own rows
    check_probabilities(candidates, "probability", READER)
    match = rule_for(questions, match)
    top = _graded(questions, candidates[candidates["rank"] == 1], match)
    if attempts is not None:
        tables = [attempts] if isinstance(attempts, pd.DataFrame) else attempts
        joined = pd.concat(tables, ignore_index=True)
        for name, rows in joined.groupby("method", sort=False):
            check_probabilities(rows, "confidence", name)
        attempts = _graded(questions, joined, match)
    return Result(questions, top, attempts, rule_name(match))
