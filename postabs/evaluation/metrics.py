"""The columns of `Result.summary`. A metric is one function, in one table."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from postabs.errors import InputError
from postabs.evaluation import ranking
from postabs.evaluation.calibration import calibration_error
from postabs.evaluation.selective import Curve, Stage, matched_total, total_improvement

SHOWS = "shows"  # the column of a summary that says whose curve a row measures
TOTAL = "total_improvement"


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
        default: False keeps it out of a summary unless `metrics` names it.

    Example:
        >>> def coverage_at_5(row):
        ...     return 100 * row.curve.coverage_at(0.05)
        >>> postabs.METRICS["coverage_at_5"] = postabs.Metric(coverage_at_5, "cov@5%")
    """

    measure: Callable[[Measured], float]
    heading: str | None = None
    digits: int = 1
    default: bool = True


def metric_in(column: str) -> str | None:
    """The key in `METRICS` of what a summary's column holds, if it is a metric."""
    if column in METRICS:
        return column
    return "accuracy" if column == "exact" else None


def metric_names(wanted: Iterable[str] | str | None) -> list[str]:
    """Checked keys of `METRICS`: some, or one, or "all", or for None the usual ones."""
    for name, metric in METRICS.items():
        if not isinstance(metric, Metric):
            raise InputError(f"METRICS['{name}']: wrap it, as postabs.Metric(function)")
    if wanted is None:
        return [name for name, metric in METRICS.items() if metric.default]
    if isinstance(wanted, str) or not isinstance(wanted, Iterable):
        wanted = list(METRICS) if wanted == "all" else [wanted]

    names = []
    for column in wanted:
        key = metric_in(column)
        if key is None:
            raise InputError(f"no metric '{column}': there are {', '.join(METRICS)}")
        names.append(key)
    if not names:
        raise InputError(f"name at least one metric: there are {', '.join(METRICS)}")
    return list(dict.fromkeys(names))


def interval_columns(column: str) -> tuple[str, str]:
    """The columns that hold the two ends of a metric's interval."""
    if column == TOTAL:
        return "low", "high"
    return f"{column}_low", f"{column}_high"


def measure(row: Measured, names: Iterable[str]) -> dict[str, float]:
    """These metrics of one row, by name."""
    values = {}
    for name in names:
        values[name] = METRICS[name].measure(row)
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


def _auroc(row: Measured) -> float:
    return np.nan if row.answers is None else ranking.auroc(row.curve)


def _excess_area(row: Measured) -> float:
    return np.nan if row.answers is None else ranking.excess_area(row.curve)


def _generalised_area(row: Measured) -> float:
    return ranking.generalised_area(row.curve)


def _calibration_error(row: Measured) -> float:
    return np.nan if row.answers is None else calibration_error(row.answers)


METRICS: dict[str, Metric] = {
    TOTAL: Metric(_total, "total"),
    "matched_total": Metric(_matched, "matched"),
    "aurc": Metric(_area, "area", digits=4),
    "coverage_at_10": Metric(_coverage_at_10, "cov@10%"),
    "coverage_at_20": Metric(_coverage_at_20, "cov@20%"),
    "accuracy": Metric(_accuracy),
    "f1": Metric(_f1, "F1"),
    "cost": Metric(_cost),
    "auroc": Metric(_auroc, "AUROC", digits=3, default=False),
    "e_aurc": Metric(_excess_area, "E-AURC", digits=4, default=False),
    "augrc": Metric(_generalised_area, "AUGRC", digits=4, default=False),
    "ece": Metric(_calibration_error, "ECE", digits=3, default=False),
}


def readable(summary: pd.DataFrame) -> pd.DataFrame:
    """A summary for people to read.

    Args:
        summary: What `Result.summary`, `Result.by` or a table across runs returned.

    Returns:
        The same rows, with short headings and few digits.
    """
    headings: dict[str, str] = {}
    digits: dict[str, int] = {}
    for column in [*METRICS, "exact"]:
        metric = METRICS.get(column, Metric(_accuracy))  # "exact" is accuracy too
        heading = metric.heading or column
        low, high = interval_columns(column)
        headings |= {column: heading, low: f"{heading} from", high: f"{heading} to"}
        digits |= dict.fromkeys([column, low, high], metric.digits)
    headings |= {"low": "95% from", "high": "to"}
    return summary.round(digits).rename(columns=headings)
