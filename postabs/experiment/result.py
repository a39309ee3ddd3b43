"""`evaluate`, and the `Result` that it returns: every measure of a set of answers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from postabs.data.ids import is_among
from postabs.errors import InputError, argument
from postabs.evaluation import analyses, calibration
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
from postabs.evaluation.metrics import (
    SHOWS,
    TOTAL,
    Measured,
    interval_columns,
    measure,
    metric_names,
)
from postabs.evaluation.selective import (
    ABSTAINED,
    THRESHOLDS,
    Curve,
    Improvement,
    answering_stage,
    total_improvement,
)
from postabs.experiment.answers import READER, Answers, Named
from postabs.experiment.promise import certify_stages
from postabs.models.candidates import as_candidates, check_probabilities

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PAPER_THRESHOLDS = (0.2, 0.32, 0.36, 0.48, 0.54, 0.6, 0.68)
Thresholds = Sequence[float] | np.ndarray
Metrics = Iterable[str] | str | None


class Result(Answers):
    """The graded answers of the reader and of each method, and every measure of them.

    Make one with `evaluate` or `Run.result`. Names follow one convention:

    - "reader" is the first stage, which answers when its top probability (MaxProb)
      exceeds the threshold. It is the baseline of every gain.
    - A plain name, "retop", is that method alone.
    - A name with a plus, "reader+retop" or "reranker+cascade", is a sequence. It begins
      with the reader, and each stage sees only what is still abstained.
    - A method object stands for the name of the attempts that it made.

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
        recipes: By name, each method's class and settings, where they are known.
    """

    def __repr__(self) -> str:
        methods = ", ".join(self.methods)
        return f"Result({len(self.questions)} questions, methods: {methods})"

    def total(self, method: Named | None = None, first: Named = READER) -> float:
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
        method: Named,
        minus: Named | None = None,
        first: Named = READER,
        resamples: int = 1000,
        seed: int = 0,
        metric: str = TOTAL,
    ) -> tuple[float, float]:
        """The 95% bootstrap interval of a metric, or of a lead in it.

        Whole groups of questions are resampled, as they succeed and fail together.

        Args:
            method: A method or a sequence.
            minus: Another, whose value on the same resample is subtracted.
            first: The stage before either.
            resamples: How many are drawn.
            seed: For drawing them.
            metric: A key of `METRICS`; by default the total improvement.

        Returns:
            The low and the high end, in the metric's units. A lead whose interval holds
            0 may be noise. Both are NaN with fewer than five groups, or if the metric
            has no value on some resample.

        Example:
            >>> result.interval("retop", minus="reader", metric="auroc")
        """
        names = metric_names([metric])
        low, high = self._ends(method, minus, first, names, resamples, seed)
        return float(low[0]), float(high[0])

    def _ends(
        self,
        method: Named,
        minus: Named | None,
        first: Named,
        metrics: list[str],
        resamples: int = 1000,
        seed: int = 0,
    ) -> np.ndarray:
        """The intervals' two ends: 2 x metrics. One set of resamples serves all."""
        if resamples < 1:
            raise InputError(f"{argument('resamples')} must be at least 1")
        names = [self._name(method)]
        if minus:
            names.append(self._name(minus))
        bundles = Bundles(self.questions["group"])
        on_resample = self._resampler(names, self._name(first), metrics, bundles)

        def statistic(drawn: np.ndarray) -> np.ndarray:
            values = on_resample(drawn)  # names x metrics
            return values[0] - values[1] if minus else values[0]

        return bootstrap(statistic, bundles.numbers, resamples, seed)

    def _resampler(
        self, names: list[str], first: str, metrics: list[str], bundles: Bundles
    ) -> Callable[[np.ndarray], np.ndarray]:
        """A function from the bundles drawn to their values: names x metrics."""
        if metrics == [TOTAL]:  # it follows from counts, which is many times faster
            sequences = [self.stages(name, first) for name in names]
            gains = DrawnGains(bundles, self._stage(READER), sequences)
            return lambda drawn: gains.points(bundles.times(drawn)).sum(1)[:, None]

        needed = [stage for name in names for stage in self._sequence(name, first)]
        lean = self._only([READER, *needed])

        def on_resample(drawn: np.ndarray) -> np.ndarray:
            part = lean.subset(bundles.rows(drawn))
            return np.array([part._values(name, first, metrics) for name in names])

        return on_resample

    @property
    def accuracy_column(self) -> str:
        """How `summary` heads accuracy: "exact" under exact match, else "accuracy"."""
        return "exact" if self.match == "exact" else "accuracy"

    def summary(
        self,
        methods: Iterable[Named] | Named | None = None,
        intervals: bool = False,
        first: Named = READER,
        metrics: Metrics = None,
    ) -> pd.DataFrame:
        """The metrics of each method. `readable` and `formatted` shorten the table.

        Args:
            methods: Methods or sequences; by default the reader and every method.
            intervals: Whether to add 95% intervals: of each metric that `metrics`
                names, as `NAME_low` and `NAME_high`; by default of the total alone.
            first: The stage that goes before each.
            metrics: Keys of `METRICS`, or "all", in place of the usual columns.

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

            These come only through `metrics`. Each is from 0 to 1, and a sequence has
            only `augrc`.

            - `auroc`: the chance that a right answer is surer than a wrong one. It is
              NaN if all are right or all are wrong.
            - `e_aurc`: `aurc`, less that of a perfect ranking of the same answers.
            - `augrc`: the mean over all coverages of the errors per question.
            - `ece`: the mean gap between confidence and accuracy, in ten equal bins.
        """
        if methods is None:
            methods = self.answers
        elif isinstance(methods, str) or not isinstance(methods, Iterable):
            methods = [methods]
        names = list(dict.fromkeys(map(self._as_given, methods)))
        columns = metric_names(metrics)
        values = [self._values(name, first, columns) for name in names]
        table = self._metric_table(values, names, columns)
        if intervals:
            spanned = [TOTAL] if metrics is None else columns
            ends = [self._ends(name, None, first, spanned) for name in names]
            self._insert_intervals(table, spanned, np.array(ends))
        table[SHOWS] = [self.label(name, self._before(name, first)) for name in names]
        return table

    def difference(
        self,
        method: Named,
        minus: Named = READER,
        metrics: Metrics = None,
        first: Named = READER,
    ) -> pd.DataFrame:
        """One method's metrics less another's, each with its paired 95% interval.

        Both are measured on each resample, so the luck that they share cancels out.

        Args:
            method: A method or a sequence.
            minus: The one to subtract.
            metrics: Keys of `METRICS`, or "all"; by default those of `summary`.
            first: The stage before either.

        Returns:
            One row, with the metrics and their intervals in `summary`'s columns. A
            difference whose interval holds 0 may be noise.

        Example:
            >>> result.difference("retop", "merge", ["aurc", "auroc"])
        """
        columns = metric_names(metrics)
        own = self._values(method, first, columns)
        rivals = self._values(minus, first, columns)
        name = f"{self._name(method)} - {self._name(minus)}"
        table = self._metric_table([np.subtract(own, rivals)], [name], columns)
        ends = self._ends(method, minus, first, columns)
        self._insert_intervals(table, columns, np.array([ends]))
        return table

    def _as_given(self, method: Named) -> str:
        """A row's heading: a name as it was spelt, or a method's name."""
        return method if isinstance(method, str) else self._name(method)

    def _before(self, method: Named, first: Named) -> Named | None:
        """What precedes a row in its curve: nothing, if it is one method."""
        return None if self._name(method) in self.answers else first

    def _values(self, method: Named, first: Named, metrics: list[str]) -> list[float]:
        """These metrics of one method or sequence."""
        before = self._before(method, first)
        names = self._sequence(method, first)
        measured = Measured(
            reader=self._stage(READER),
            sequence=self.stages(method, first),
            answers=self[method] if before is None else None,
            curve=Curve.of(*self.stages(method, before)),
            cost=sum(self.extra_passes(name).sum() for name in names),
        )
        values = measure(measured, metrics)
        if self.match == JUDGE and "f1" in values:
            values["f1"] = np.nan  # there are no gold answers to overlap with
        return list(values.values())

    def _heading(self, metric: str) -> str:
        return self.accuracy_column if metric == "accuracy" else metric

    def _metric_table(
        self, values: Sequence[ArrayLike], names: list[str], metrics: list[str]
    ) -> pd.DataFrame:
        headings = list(map(self._heading, metrics))
        return pd.DataFrame(values, pd.Index(names, name="method"), headings)

    def _insert_intervals(
        self, table: pd.DataFrame, metrics: list[str], ends: np.ndarray
    ) -> None:
        """Put each interval beside its metric. `ends` is rows x 2 x metrics."""
        for number, heading in enumerate(map(self._heading, metrics)):
            low, high = interval_columns(heading)
            place = list(table).index(heading)
            table.insert(place + 1, low, ends[:, 0, number])
            table.insert(place + 2, high, ends[:, 1, number])

    def reliability(
        self, method: Named | None = READER, bins: int = calibration.BINS
    ) -> pd.DataFrame:
        """Is a method right as often as it says? `plots.reliability` draws this.

        Args:
            method: A method, whose answers to all questions count.
            bins: The number of equal ranges of confidence from 0 to 1.

        Returns:
            By range (above `from`, up to `to`): the number of `questions`, and their
            mean `confidence` and `accuracy` in percent, which are NaN if it has none.
        """
        return calibration.reliability(self[method], bins)

    def by(
        self,
        column: str,
        methods: Iterable[Named] | Named | None = None,
        metrics: Metrics = None,
    ) -> pd.DataFrame:
        """Break the summary down, for example by topic.

        Args:
            column: A column of the questions.
            methods: As in `summary`.
            metrics: As in `summary`.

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
            summary = self.subset(rows).summary(methods, metrics=metrics)
            summaries[value] = summary.assign(questions=len(rows))
        return pd.concat(summaries, names=[column])

    def curve(
        self, method: Named | None = READER, first: Named | None = None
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

    def plot(self, *methods: Named, ax: "Axes | None" = None) -> "Axes":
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
        method: Named | None = None,
        thresholds: Thresholds = THRESHOLDS,
        first: Named = READER,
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
        self, method: Named | None = None, thresholds: Thresholds = PAPER_THRESHOLDS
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
        self, method: Named, thresholds: Thresholds = THRESHOLDS, first: Named = READER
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
        self, method: Named | None = None, threshold: float = 0.5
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
        self, method: Named | None = None, threshold: float = 0.5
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
        self, method: Named | None = None, threshold: float = 0.5, bins: int = 10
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
        self, method: Named | None = None, threshold: float = 0.5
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

    def overlap(self, *methods: Named, threshold: float = 0.5) -> pd.DataFrame:
        """Do methods rescue the same questions? (Figure 7)

        Args:
            methods: By default all.
            threshold: What a confidence must exceed, from 0 to 1.

        Returns:
            A row for each region of a Venn diagram: under each method's name, whether
            it answers there; and the number of abstained `questions` in the region.
        """
        tables = {self._as_given(each): self[each] for each in methods or self.methods}
        return analyses.overlap(self[READER], tables, threshold)

    def human_effort(
        self, method: Named = "hi", thresholds: Thresholds = (0, 0.2, 0.4, 0.6, 0.8)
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
        stages: Sequence[Named] | Mapping[str, str] | None = None,
        independent: bool = False,
    ) -> Certificate:
        """Find the most lenient threshold whose risk these labels prove.

        Args:
            max_risk: The largest share of answers that may be wrong, such as 0.1.
            level: How sure the promise must be.
            stages: Methods or names, in order; by default the reader and all that need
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
            stages = {self._as_given(stage): self._name(stage) for stage in stages}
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
