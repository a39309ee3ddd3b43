"""Writing tables that people open in spreadsheets."""

import csv
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from postabs.errors import InputError
from postabs.io.escapes import csv_cell, xlsx_text
from postabs.io.passages import with_pointers
from postabs.io.storage import writing_file
from postabs.io.table_guard import (
    check_table_replaceable,
    is_answer_sheet,
    people_entries,
)

XLSX_CELL = 32_767  # characters
_XLSX_ROWS = 1_048_576  # the header included
_XLSX_COLUMNS = 16_384
_ROWS_AT_ONCE = 20_000  # a million rows as Python objects would take a gigabyte


def check_fits(path: Path, table: pd.DataFrame) -> None:
    """Refuse a table that is too large for its format."""
    if path.suffix.lower() != ".xlsx":
        return
    rows, columns = table.shape
    if rows >= _XLSX_ROWS or columns > _XLSX_COLUMNS:
        raise InputError(
            f"{path}: a worksheet holds {_XLSX_ROWS - 1:,} rows and {_XLSX_COLUMNS:,} "
            f"columns, and the table has {rows:,} and {columns:,}; write .csv instead"
        )
    for name, cells in table.items():
        if any(isinstance(cell, str) and len(cell) > XLSX_CELL for cell in cells):
            raise InputError(
                f"{path}: column '{name}' has a text over the {XLSX_CELL:,} characters "
                "that a cell holds; write .csv instead, or leave that column out"
            )


def _check_format(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"{path}: cannot write this format; use {', '.join(_WRITERS)}")


def check_writable(path: Path) -> None:
    """Refuse, before any slow work, a file that a model's output cannot go to."""
    _check_format(path)
    check_table_replaceable(path, entries=(), new=None)


def _parts(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    for first in range(0, len(table), _ROWS_AT_ONCE):
        yield table.iloc[first : first + _ROWS_AT_ONCE]


def _rows(table: pd.DataFrame) -> Iterator[Iterable[Any]]:
    """The header, and then each row. A missing cell is None."""
    yield table.columns
    for part in _parts(table):
        cells = part.astype(object).where(part.notna(), None)
        yield from cells.to_numpy().tolist()


def _write_delimited(table: pd.DataFrame, path: Path, delimiter: str) -> None:
    # The byte-order mark is how Excel knows UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        for row in _rows(table):
            writer.writerow(map(csv_cell, row))


def _write_xlsx(table: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("answers")
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        if isinstance(value, int | float):
            return value
        text = "" if value is None else xlsx_text(str(value))
        made = WriteOnlyCell(sheet, text or None)
        made.number_format = "@"  # what a person types here stays text too
        made.data_type = "s" if text else "n"
        return made

    for row in _rows(table):
        sheet.append([cell(value) for value in row])
    book.save(path)


def _write_json_lines(table: pd.DataFrame, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        for part in _parts(table):
            lines = part.to_json(
                orient="records", lines=True, force_ascii=False, double_precision=15
            )
            file.write(lines)


def _write_parquet(table: pd.DataFrame, path: Path) -> None:
    as_text = {}
    for name, cells in table.items():
        if pd.api.types.infer_dtype(cells) == "mixed-integer":  # a column has one type
            as_text[name] = "string"
    table.astype(as_text).to_parquet(path, index=False)


_WRITERS: dict[str, Any] = {
    ".csv": partial(_write_delimited, delimiter=","),
    ".tsv": partial(_write_delimited, delimiter="\t"),
    ".xlsx": _write_xlsx,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
}


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """With one row of text headings, and the row labels as the first columns."""
    flat = table.reset_index(drop=True)
    flat.attrs = {}
    headings = table.columns
    if isinstance(headings, pd.MultiIndex):
        headings = [" ".join(map(str, parts)).strip() for parts in headings]
    flat.columns = [str(heading) for heading in headings]

    index = table.index
    only_counts = index.name is None and pd.api.types.is_integer_dtype(index)
    if only_counts or table.empty:
        return flat
    for level in reversed(range(index.nlevels)):
        labels = index.get_level_values(level)
        name = "index" if labels.name is None else str(labels.name)
        if name in flat and flat[name].tolist() == labels.tolist():
            continue
        while name in flat:
            name = f"{name}_index"
        flat.insert(0, name, labels)
    return flat


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    """Write a table so that its text stays text, and nobody's work is overwritten.

    In CSV, a cell that a spreadsheet would run as a formula gets a leading apostrophe.
    In an answer sheet, a passage of over 10,000 characters is written only once.

    Args:
        table: Any table. Its row labels become the first columns, unless they are
            unnamed whole numbers.
        path: A .csv, .tsv, .xlsx, .jsonl or .parquet file. One that exists is replaced
            only if postabs wrote it, nobody has changed it, and `table` keeps each
            reviewed or labelled question in it.

    Raises:
        InputError: If the file may not be replaced, or its format cannot hold `table`.

    Example:
        >>> postabs.write_table(system.answer("new.csv"), "answers.xlsx")
    """
    path = Path(path)
    _check_format(path)
    table = _flat(table)
    check_fits(path, table)
    entries = people_entries(table)
    if is_answer_sheet(table) and "context" in table:
        table["context"] = pd.Series(with_pointers(table["context"]), dtype=object)

    check = partial(check_table_replaceable, new=table)
    with writing_file(path, entries, check) as scratch:
        _WRITERS[path.suffix.lower()](table, scratch)
