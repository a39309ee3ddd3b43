"""A source's rows, a few at a time and column by column.

A million rows as Python's objects would fill the memory, and a function call for
each of their cells would take minutes.
"""

import itertools
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from postabs.errors import InputError

Columns = dict[Any, list[Any]]

ROWS_AT_ONCE = 2**11  # few enough to stay in the processor's cache
_TEXT = pd.Series([""]).dtype  # Arrow's from pandas 3, and before that objects
ABSENT = float("nan")  # stands for another column's cell that a row of JSON leaves out


@dataclass(slots=True)
class Record:
    """One row of a source: its place, and its cells by role."""

    where: str
    cells: dict[str, Any]


@dataclass
class Batch:
    """Some rows of a source: their places, their columns by role, and the others."""

    where: list[str] = field(default_factory=list)
    cells: Columns = field(default_factory=dict)
    others: Columns = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.where)

    def column(self, role: str) -> list[Any]:
        """A role's cells, which are blank if the source lacks it."""
        return self.cells.get(role) or [""] * len(self)

    def extend(self, more: "Batch") -> None:
        """Add rows, which may have other columns than those before."""
        _extend(self.cells, len(self), more.cells, len(more), "")
        _extend(self.others, len(self), more.others, len(more), ABSENT)
        self.where += more.where

    def row(self, number: int) -> "Batch":
        """One row's place and roles."""
        cells = {role: [column[number]] for role, column in self.cells.items()}
        return Batch([self.where[number]], cells)


def _extend(columns: Columns, size: int, more: Columns, count: int, blank: Any) -> None:
    for name in columns | more:
        if name not in columns:
            columns[name] = [blank] * size
        columns[name] += more.get(name) or [blank] * count


def in_parts[Item](items: Iterable[Item]) -> Iterator[list[Item]]:
    """The items as lists. An error waits for the items before it to be dealt with."""
    remaining = iter(items)
    while True:
        part: list[Item] = []
        try:
            part.extend(itertools.islice(remaining, ROWS_AT_ONCE))
        except InputError:
            if part:
                yield part
            raise
        if not part:
            return
        yield part


def batches_of(records: Iterable[Record]) -> Iterator[Batch]:
    """Records that all have the same roles, as batches."""
    for part in in_parts(records):
        cells = {role: [each.cells[role] for each in part] for role in part[0].cells}
        yield Batch([each.where for each in part], cells)


def lists_of(column: pd.Series) -> Iterator[list[Any]]:
    """A column's cells as Python's objects, of which only a few exist at once."""
    for start in range(0, len(column), ROWS_AT_ONCE):
        yield column.iloc[start : start + ROWS_AT_ONCE].tolist()


def each_of(column: pd.Series) -> Iterator[Any]:
    """A column's cells, far sooner than by looping over the column itself."""
    return itertools.chain.from_iterable(lists_of(column))


def at_rows[Table: (pd.DataFrame, pd.Series)](table: Table, rows: np.ndarray) -> Table:
    """`table.iloc[rows]`, with no copy if those are all of its rows in order."""
    if np.array_equal(rows, np.arange(len(table))):
        return table
    return table.iloc[rows]


def text_column(texts: Iterable[str]) -> pd.Series:
    """The reverse of `each_of`, for at least one text."""
    return _joined([pd.Series(part, dtype=_TEXT) for part in in_parts(texts)])


def _joined(pieces: list[pd.Series]) -> pd.Series:
    """One column, in one block: small blocks that outlive others waste memory."""
    column = pd.concat(pieces, ignore_index=True)
    if column.dtype == object:
        return column
    return pd.Series(pa.chunked_array(column).combine_chunks(), dtype=_TEXT)


def _packed(cells: list[Any]) -> pd.Series:
    """The cells unchanged, in a column of text if they all are, as that is small."""
    if set(map(type, cells)) == {str}:
        with suppress(UnicodeEncodeError):  # it is refused later, with its row's place
            return pd.Series(cells, dtype=_TEXT)
    return pd.Series(cells, dtype=object)


class Stack:
    """Gathers the columns of many batches, end to end.

    Args:
        blank: The cell of a column that a batch lacks.
        loose: Columns that stay objects, as one of text would copy each passage.
    """

    def __init__(self, blank: Any = "", loose: Collection[str] = ()) -> None:
        self._blank = blank
        self._loose = loose
        self._pieces: dict[Any, list[pd.Series]] = {}
        self._size = 0

    def add(self, columns: Columns, count: int) -> None:
        """Add `count` rows."""
        for name in self._pieces | columns:
            if name not in self._pieces and self._size:
                self._append(name, [self._blank] * self._size)
            self._append(name, columns.get(name) or [self._blank] * count)
        self._size += count

    def _append(self, name: Any, cells: list[Any]) -> None:
        is_loose = name in self._loose
        piece = pd.Series(cells, dtype=object) if is_loose else _packed(cells)
        self._pieces.setdefault(name, []).append(piece)

    def columns(self) -> dict[Any, pd.Series]:
        """Each whole column. This empties the stack."""
        return {name: _joined(self._pieces.pop(name)) for name in list(self._pieces)}


def as_frame(columns: dict[Any, pd.Series]) -> pd.DataFrame:
    """Stacked columns as a table, in which each has the type that suits its cells."""
    typed = {}
    for name, column in columns.items():
        if column.dtype != object:
            typed[name] = column.reset_index(drop=True)
        elif any(cell is not ABSENT for cell in column):
            typed[name] = pd.Series(column.tolist())
    return pd.DataFrame(typed)
