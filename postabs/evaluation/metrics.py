"""The columns of `Result.summary`. A metric is one function, in one table."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from postabs.errors import InputError
from postabs.evaluation.selective import Curve, Stage, matched_total, total_improvement

SHOWS = "shows"  # the column of a summary that says whose curve a row measures


@dataclass(frozen=True)
class Measured:
    """What a metric is given: one row of a summary, a method or a sequence.

    Attributes:
        reader: The baseline.
        sequence: The reader, and then the row's methods. Gains are measured on this.
        answers: A method's own answer to every question, with the columns `confidence`,
            `correct` and `f1`. None in a sequence's row, where the threshold decides
            which stage's answer counts.
        curve: Risk against coverage, of the method alone or of the whole sequence.
        cost: Extra reader passes, if every stage scores every question.
    """

    reader: Stage
    sequence: list[Stage]
    answers: pd.DataFrame | None
    curve: Curve
    cost: float


@dataclass(frozen=True)
class Metric:
    """A column of `Result.summary`. Put one in `METRICS`, and every summary has it.

    Attributes:
        measure: A function from a `Measured` to a number.
        heading: What `readable` and the report call it; by default its key.
        digits: The decimals that they show.

    Example:
        >>> def coverage_at_5(row):
        ...     return 100 * row.curve.coverage_at(0.05)
        >>> postabs.METRICS["coverage_at_5"] = postabs.Metric(coverage_at_5, "cov@5%")
    """

    measure: Callable[[Measured], float]
    heading: str | None = None
    digits: int = 1


def measure_all(row: Measured) -> dict[str, float]:
    """Each metric of one row, by name."""
    values = {}
    for name, metric in METRICS.items():
        if not isinstance(metric, Metric):
            raise InputError(f"METRICS['{name}']: wrap it, as postabs.Metric(function)")
        values[name] = metric.measure(row)
        if not isinstance(values[name], Real):
            found = type(values[name]).__name__
            raise InputError(f"METRICS['{name}']: must give one number, not a {found}")
    return values


def _total(row: Measured) -> float:
    return total_improvement(row.reader, row.sequence)


def _matched(row: Measured) -> float:
    return matched_total(row.reader, row.sequence)


def _area(row: Measured) -> float:
    return row.curve.area()


def _coverage_at_10(row: Measured) -> float:
    return 100 * row.curve.coverage_at(0.1)


def _coverage_at_20(row: Measured) -> float:
    return 100 * row.curve.coverage_at(0.2)


def _accuracy(row: Measured) -> float:
    return np.nan if row.answers is None else 100 * row.answers["correct"].mean()


def _f1(row: Measured) -> float:
    return np.nan if row.answers is None else 100 * row.answers["f1"].mean()


def _cost(row: Measured) -> float:
    return row.cost


METRICS: dict[str, Metric] = {
    "total_improvement": Metric(_total, "total"),
    "matched_total": Metric(_matched, "matched"),
    "aurc": Metric(_area, "area", digits=4),
    "coverage_at_10": Metric(_coverage_at_10, "cov@10%"),
    "coverage_at_20": Metric(_coverage_at_20, "cov@20%"),
    "accuracy": Metric(_accuracy),
    "f1": Metric(_f1, "F1"),
    "cost": Metric(_cost),
}


def readable(summary: pd.DataFrame) -> pd.DataFrame:
    """A summary for people to read.

    Args:
        summary: What `Result.summary`, `Result.by` or a table across runs returned.

    Returns:
        The same rows, with short headings and few digits.
    """
    headings = {"low": "95% from", "high": "to"}
    digits = {"low": 1, "high": 1, "exact": 1}
    for name, metric in METRICS.items():
        headings[name] = metric.heading or name
        digits[name] = metric.digits
    return summary.round(digits).rename(columns=headings)
