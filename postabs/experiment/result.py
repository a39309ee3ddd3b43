"""`evaluate`, and the `Result` that it returns: every metric and analysis for one set of questions."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from postabs.data.text import NOTHING_KEY
from postabs.errors import InputError
from postabs.evaluation import analyses
from postabs.evaluation.certificate import Certificate, certify
from postabs.evaluation.intervals import bootstrap
from postabs.evaluation.matching import Match, grade, pick_options, rule_name
from postabs.evaluation.selective import (
    THRESHOLDS,
    Curve,
    Improvement,
    Stage,
    matched_total,
    sweep,
    total_improvement,
)
from postabs.methods.base import check_confidence

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GIVEN = "maxprob"
PAPER_THRESHOLDS = (0.2, 0.32, 0.36, 0.48, 0.54, 0.6, 0.68)
_ABSENT = {
    "confidence": 0.0,
    "correct": False,
    "f1": 0.0,
    "answer_key": NOTHING_KEY,
    "work": 0.0,
}
_HEADINGS = {
    "total_improvement": "total",
    "low": "95% from",
    "high": "to",
    "matched_total": "matched",
    "aurc": "area",
    "coverage_at_10": "cov@10%",
    "coverage_at_20": "cov@20%",
    "exact": "exact",
    "f1": "F1",
    "cost": "cost",
}


def readable(summary: pd.DataFrame) -> pd.DataFrame:
    """`Result.summary` with short headings and few digits."""
    return summary.round(dict.fromkeys(_HEADINGS, 1) | {"aurc": 4}).rename(
        columns=_HEADINGS
    )


def _aligned(
    table: pd.DataFrame, ids: pd.Index, blanks: dict[str, Any]
) -> pd.DataFrame:
    """The columns that `blanks` names, with a row for each id. Whatever is missing takes its blank."""
    rows = pd.Index(table["id"]).get_indexer(ids)
    columns = {}
    for name, blank in blanks.items():
        if name in table:
            filled = table[name].fillna(blank).astype(type(blank))
            columns[name] = filled.array.take(rows, allow_fill=True, fill_value=blank)
    return pd.DataFrame(blanks | columns, ids)


class Result:
    """Graded answers of the given system (`"maxprob"`) and of each method, aligned on the questions.

    Wherever a method is named, `"a+b"` names a sequence: `b` sees only what is still abstained after `a`.
    `first` is the stage that goes before it. Coverage, risk and accuracy are percentages.
    """

    def __init__(
        self,
        questions: pd.DataFrame,
        candidates: pd.DataFrame,
        attempts: pd.DataFrame | None = None,
        match: str = "exact",
    ) -> None:
        self.questions, self.match = questions.set_index("id"), match
        self.answers: dict[str, pd.DataFrame] = {}
        self.human: set[str] = (
            set()
        )  # these need a person, so they compare only with each other
        top = candidates[candidates["rank"] == 1]
        self._add(GIVEN, top.assign(confidence=top["probability"]))
        for name, rows in (
            attempts.groupby("method", sort=False) if attempts is not None else ()
        ):
            self._add(name, rows)
        self.methods = list(self.answers)[1:]

    def _add(self, name: str, rows: pd.DataFrame) -> None:
        check_confidence(rows, name)
        if name in self.answers or not rows["id"].is_unique:
            raise InputError(
                f"{name}: answers a question twice; give each method's attempts a name of their own"
            )
        if "option" in rows and rows["option"].notna().any():
            self.human.add(name)
        blanks = _ABSENT | {"text": ""} if "text" in rows else _ABSENT
        self.answers[name] = _aligned(rows, self.questions.index, blanks)

    def __repr__(self) -> str:
        return f"Result({len(self.questions)} questions, methods: {', '.join(self.methods)})"

    def __getitem__(self, method: str | None) -> pd.DataFrame:
        """One row a question. `None` is the first method."""
        if (name := method or [*self.methods, GIVEN][0]) not in self.answers:
            raise InputError(
                f"no method '{name}' here: there are {', '.join(self.answers)}"
            )
        return self.answers[name]

    def _names(self, method: str | None, first: str | None) -> list[str]:
        method = method or [*self.methods, GIVEN][0]
        names = [method] if method in self.answers else method.split("+")
        return list(dict.fromkeys([first, *names] if first else names))

    def stages(
        self, method: str | None = None, first: str | None = GIVEN
    ) -> list[Stage]:
        return [
            Stage(self[name]["confidence"].to_numpy(), self[name]["correct"].to_numpy())
            for name in self._names(method, first)
        ]

    def curve(
        self, method: str | None = GIVEN, first: str | None = None
    ) -> pd.DataFrame:
        """Risk against coverage, at every distinct confidence."""
        curve = Curve.of(*self.stages(method, first))
        return pd.DataFrame(
            {
                "threshold": curve.threshold,
                "coverage": 100 * curve.coverage,
                "risk": 100 * curve.risk,
            }
        )

    def improvement(
        self,
        method: str | None = None,
        thresholds: Sequence[float] | np.ndarray = THRESHOLDS,
        first: str = GIVEN,
        intervals: bool = False,
    ) -> pd.DataFrame:
        """By threshold: before, after, and the given system at the new coverage (the paper's Figure 4)."""
        levels, (given,) = np.unique(thresholds), self.stages(GIVEN)
        stages = self.stages(method, first)
        before, after = (
            Improvement.of(given, [given], levels),
            Improvement.of(given, stages, levels),
        )
        shares = {
            "given coverage": before.coverage,
            "given risk": before.risk,
            "coverage": after.coverage,
            "risk": after.risk,
            "given risk at new coverage": after.given_risk,
        }
        table = 100 * pd.DataFrame(shares, pd.Index(levels, name="threshold"))
        table["improvement"] = after.points
        if intervals:
            table["low"], table["high"] = bootstrap(
                lambda rows: (
                    Improvement.of(
                        given.take(rows), [stage.take(rows) for stage in stages], levels
                    ).points
                ),
                self.questions["passage_id"],
            )
        return table

    def table(
        self, method: str | None = None, thresholds: Sequence[float] = PAPER_THRESHOLDS
    ) -> pd.DataFrame:
        """The three rows of the paper's Table 1."""
        name, table = (
            "+".join(self._names(method, None)),
            self.improvement(method, thresholds),
        )
        rows = {
            "Given": (table["given coverage"], table["given risk"]),
            name: (table["coverage"], table["risk"]),
            f"Given at {name}'s coverage": (
                table["coverage"],
                table["given risk at new coverage"],
            ),
        }
        keys = ["coverage", "risk"]
        wide = pd.DataFrame(
            {
                row: pd.concat(pair, axis=1, keys=keys).stack()
                for row, pair in rows.items()
            }
        ).T
        wide["total", "improvement"] = [np.nan, np.nan, self.total(method)]
        return wide

    def total(self, method: str | None = None, first: str = GIVEN) -> float:
        return total_improvement(self.stages(GIVEN)[0], self.stages(method, first))

    def interval(
        self,
        method: str,
        minus: str | None = None,
        first: str = GIVEN,
        resamples: int = 1000,
        seed: int = 0,
    ) -> tuple[float, float]:
        """The 95% interval of a method's total improvement, or of its lead over the method `minus`."""
        (given,) = self.stages(GIVEN)
        sides = [self.stages(name, first) for name in filter(None, (method, minus))]

        def statistic(rows: np.ndarray) -> float:
            own, *other = (
                total_improvement(
                    given.take(rows), [stage.take(rows) for stage in side]
                )
                for side in sides
            )
            return own - sum(other)

        low, high = bootstrap(statistic, self.questions["passage_id"], resamples, seed)
        return float(low), float(high)

    def _passes(self, name: str) -> np.ndarray:
        """Each question's part in a stage's cost, where reading all questions once is 1."""
        return self[name]["work"].to_numpy() / (self[GIVEN]["work"].sum() or np.nan)

    def by_stage(
        self,
        method: str,
        thresholds: Sequence[float] | np.ndarray = THRESHOLDS,
        first: str = GIVEN,
    ) -> pd.DataFrame:
        """At each threshold: each stage's coverage, the risk, and the extra reader passes really paid."""
        levels, names, stages = (
            np.unique(thresholds),
            self._names(method, first),
            self.stages(method, first),
        )
        answered, wrong = sweep(stages, levels)
        table = pd.DataFrame(
            100 * answered.T / len(self.questions),
            pd.Index(levels, name="threshold"),
            names,
        )
        surest, cost = np.full(len(self.questions), -np.inf), np.zeros(len(levels))
        for name, stage in zip(names, stages, strict=True):
            if name != GIVEN:
                reached_from = np.searchsorted(levels, surest)
                cost += np.bincount(
                    reached_from, self._passes(name), len(levels) + 1
                ).cumsum()[:-1]
            surest = np.maximum(surest, stage.confidence)
        risk = 100 * pd.Series(wrong.sum(axis=0), table.index) / answered.sum(axis=0)
        return table.assign(coverage=table.sum(axis=1), risk=risk, cost=cost)

    def summary(
        self,
        methods: Iterable[str] | None = None,
        intervals: bool = False,
        first: str = GIVEN,
    ) -> pd.DataFrame:
        """A row for each method. `cost` is in extra reader passes, when every stage scores every question."""
        (given,), rows = self.stages(GIVEN), {}
        for method in [GIVEN, *self.methods] if methods is None else methods:
            names, stages = self._names(method, first), self.stages(method, first)
            single = (
                method in self.answers
            )  # a method's own curve ranks every question by its confidence
            curve = Curve.of(*self.stages(method, None if single else first))
            rows[method] = {"total_improvement": total_improvement(given, stages)}
            if intervals:
                rows[method]["low"], rows[method]["high"] = (
                    self.interval(method, first=first) if method != GIVEN else (0, 0)
                )
            rows[method] |= {
                "matched_total": matched_total(given, stages),
                "aurc": curve.area(),
                "coverage_at_10": 100 * curve.coverage_at(0.1),
                "coverage_at_20": 100 * curve.coverage_at(0.2),
                "exact": 100 * (1 - curve.risk[-1]),
                "f1": 100 * self[method if single else first]["f1"].mean(),
                "cost": sum(
                    self._passes(name).sum() for name in names if name != GIVEN
                ),
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")

    def by(self, column: str, methods: Iterable[str] | None = None) -> pd.DataFrame:
        """`summary` for each value of a column of the questions."""
        if column not in self.questions:
            raise InputError(
                f"no column '{column}' in the questions: there are {', '.join(map(str, self.questions))}"
            )
        parts = self.questions.groupby(column, dropna=False).indices
        summaries = {
            value: self._subset(rows).summary(methods).assign(questions=len(rows))
            for value, rows in parts.items()
        }
        return pd.concat(summaries, names=[column])

    def _subset(self, rows: np.ndarray) -> "Result":
        part = copy(self)
        part.questions = self.questions.iloc[rows]
        part.answers = {name: table.iloc[rows] for name, table in self.answers.items()}
        return part

    def rescued(
        self, method: str | None = None, threshold: float = 0.5
    ) -> pd.DataFrame:
        """The abstained questions that the method answers, with the answer before and after."""
        table = pd.concat({"before": self[GIVEN], "after": self[method]}, axis=1)
        return table[analyses.rescued(self[GIVEN], self[method], threshold)]

    def outcomes(
        self, method: str | None = None, threshold: float = 0.5
    ) -> pd.DataFrame:
        """The paper's Figure 1."""
        return analyses.outcomes(self[GIVEN], self[method], threshold)

    def original_confidence(
        self, method: str | None = None, threshold: float = 0.5, bins: int = 10
    ) -> pd.DataFrame:
        """The paper's Figure 5."""
        return analyses.original_confidence(self[GIVEN], self[method], threshold, bins)

    def changed_predictions(
        self, method: str | None = None, threshold: float = 0.5
    ) -> pd.DataFrame:
        """The paper's Figure 6."""
        return analyses.changed_predictions(self[GIVEN], self[method], threshold)

    def overlap(self, *methods: str, threshold: float = 0.5) -> pd.DataFrame:
        """The paper's Figure 7."""
        return analyses.overlap(
            self[GIVEN],
            {name: self[name] for name in methods or self.methods},
            threshold,
        )

    def human_effort(
        self, method: str = "hi", thresholds: Sequence[float] = (0, 0.2, 0.4, 0.6, 0.8)
    ) -> pd.DataFrame:
        """The paper's Table 3, with the number of questions that a person must look at."""
        table = self.improvement(method, thresholds)[["coverage", "risk"]]
        return table.assign(
            reviewed=analyses.human_effort(
                self[GIVEN], self[method], table.index.to_numpy()
            )
        )

    def certify(
        self,
        max_risk: float,
        confidence: float = 0.95,
        stages: Sequence[str] | Mapping[str, str] | None = None,
    ) -> Certificate:
        """Certify `stages` in order (by default all), or raise `CannotCertify`. A mapping renames them."""
        stages = stages or [name for name in self.answers if name not in self.human]
        names = (
            stages if isinstance(stages, Mapping) else {name: name for name in stages}
        )
        costs = {
            name: np.nan_to_num(self._passes(name)) * (name != GIVEN) for name in names
        }
        answers = {
            label: self[name].assign(cost=costs[name]) for name, label in names.items()
        }
        return certify(
            answers, self.questions["group"], max_risk, confidence, self.match
        )

    def plot(self, *methods: str, ax: "Axes | None" = None) -> "Axes":
        """The risk-coverage curve of the given system, and of the system after each method."""
        from postabs import plots

        shown = methods or [name for name in self.methods if name not in self.human]
        return plots.risk_coverage(
            {name: self.curve(name, GIVEN) for name in [GIVEN, *shown]}, ax
        )


def evaluate(
    questions: pd.DataFrame,
    candidates: pd.DataFrame,
    attempts: pd.DataFrame | Sequence[pd.DataFrame] | None = None,
    match: Match = "exact",
) -> Result:
    """Grade the reader's answers and the methods' attempts. A question with no row counts as abstained."""

    def graded(table: pd.DataFrame) -> pd.DataFrame:
        if "answers" not in questions and "correct" in table:
            return table  # a record without text was graded when it was made
        return pick_options(
            grade(questions, table[table["id"].isin(questions["id"])], match)
        )

    if attempts is not None:
        attempts = graded(
            attempts
            if isinstance(attempts, pd.DataFrame)
            else pd.concat(attempts, ignore_index=True)
        )
    return Result(
        questions,
        graded(candidates[candidates["rank"] == 1]),
        attempts,
        rule_name(match),
    )
