"""Tables as text, with each metric's own heading and digits."""

import pandas as pd

from postabs.errors import InputError
from postabs.evaluation.metrics import METRICS, interval_columns, metric_in

NO_NUMBER = "–"


def as_text(value: object, digits: int) -> str:
    """One cell. Whole numbers and text stay as they are."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return NO_NUMBER
    if isinstance(value, float):
        return f"{value:z.{digits}f}"  # z: never "-0.0"
    return str(value)


def formatted(table: pd.DataFrame, digits: int = 2) -> pd.DataFrame:
    """A table as a paper prints it, with each interval in its metric's cell.

    Args:
        table: Any table, such as `Result.summary` or `Result.difference` returns.
        digits: The decimals of fractions that are no metric, which has its own.

    Returns:
        The same rows as text, such as "0.851 [0.842, 0.860]", under short headings.

    Example:
        >>> postabs.formatted(result.summary(metrics=["auroc", "ece"], intervals=True))
    """
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"a table is a DataFrame, not a {type(table).__name__}")
    if isinstance(table.columns, pd.MultiIndex) or not table.columns.is_unique:
        return table.astype(object).map(as_text, digits=digits)

    shown = pd.DataFrame(index=table.index)
    for name in table:
        shown[name] = _column(table[name], _digits_of(name, digits))
    for name in filter(metric_in, table):
        low, high = interval_columns(name)
        if low in table and high in table:
            places = _digits_of(name, digits)
            ends = " [" + _column(table[low], places)
            ends += ", " + _column(table[high], places) + "]"
            shown[name] += ends.where(table[low].notna(), "")
            shown = shown.drop(columns=[low, high])
    headings = {name: metric.heading or name for name, metric in METRICS.items()}
    return shown.rename(columns=headings).rename_axis(columns=table.columns.name)


def _digits_of(column: str, otherwise: int) -> int:
    """A metric's digits, also where `readable` has already renamed its column."""
    for name, metric in METRICS.items():
        if name == metric_in(column) or column == metric.heading:
            return metric.digits
    return otherwise


def _column(values: pd.Series, digits: int) -> pd.Series:
    texts = [as_text(value, digits) for value in values]
    return pd.Series(texts, values.index, object)
