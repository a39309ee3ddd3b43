"""Writing tables that people open in spreadsheets, and reading them back with every text unchanged."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from postabs.errors import InputError
from postabs.io.storage import writing_file

FORMATS = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")
_ROWS_AT_ONCE = 20_000  # a million rows as Python objects would take a gigabyte
_XLSX_CELL = 32_767  # characters
_FORMULA = (
    r"'*(?:[=+@\t\r]|-(?!\d+(?:\.\d+)?\Z))"  # a plain negative number is harmless
)
_XLSX_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def check_writable(path: Path, table: pd.DataFrame | None = None) -> None:
    """Refuse, before any slow work, what the format cannot hold."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: cannot write this format; use {', '.join(FORMATS)}")
    for column in table if table is not None and path.suffix.lower() == ".xlsx" else ():
        if any(
            isinstance(cell, str) and len(cell) > _XLSX_CELL for cell in table[column]
        ):  # type: ignore[index]
            raise InputError(
                f"{path}: column '{column}' has a text over the {_XLSX_CELL:,} characters that a cell holds; "
                "write another format, or leave the passages out with --no-context"
            )


def _csv_cell(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and re.match(_FORMULA, cell) else cell


def as_written(cell: Any, path: Path) -> Any:
    """A cell of a file that `write_table` wrote, without the escapes."""
    if isinstance(cell, str) and path.suffix.lower() in (".csv", ".tsv"):
        return re.sub(f"^'(?={_FORMULA})", "", cell)
    if isinstance(cell, str) and path.suffix.lower() == ".xlsx":
        return re.sub(
            r"_x(00[015][0-9A-F]|FFF[EF])_", lambda code: chr(int(code[1], 16)), cell
        )
    return cell


def _parts(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    return (
        table.iloc[at : at + _ROWS_AT_ONCE]
        for at in range(0, len(table), _ROWS_AT_ONCE)
    )


def _rows(table: pd.DataFrame) -> Iterator[Iterable[Any]]:
    """The header, and then each row."""
    yield table.columns
    for part in _parts(table):
        yield from part.astype(object).where(part.notna(), None).to_numpy().tolist()


def _write_xlsx(table: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    sheet = Workbook(write_only=True).create_sheet("answers")
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        if isinstance(value, int | float):
            return value
        text = (
            ""
            if value is None
            else _XLSX_UNSAFE.sub(lambda c: f"_x{ord(c[0]):04X}_", str(value))
        )
        made = WriteOnlyCell(sheet, text or None)
        made.number_format = "@"  # what a person types here stays text too
        made.data_type = "s" if text else "n"
        return made

    for row in _rows(table):
        sheet.append([cell(value) for value in row])
    sheet.parent.save(path)


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    """Write by extension. No text becomes a formula: in CSV such a cell gets a leading apostrophe."""
    check_writable(path := Path(path), table)
    table = table.reset_index(drop=True).rename(columns=str)
    table.attrs = {}
    with writing_file(path) as scratch:
        match path.suffix.lower():
            case ".xlsx":
                _write_xlsx(table, scratch)
            case ".parquet":
                mixed = [
                    name
                    for name in table
                    if pd.api.types.infer_dtype(table[name]) == "mixed-integer"
                ]
                table.astype(dict.fromkeys(mixed, "string")).to_parquet(
                    scratch, index=False
                )
            case ".jsonl":
                options = {
                    "orient": "records",
                    "lines": True,
                    "force_ascii": False,
                    "double_precision": 15,
                }
                with scratch.open("w", encoding="utf-8", newline="") as file:
                    file.writelines(part.to_json(**options) for part in _parts(table))
            case suffix:  # the byte-order mark is how Excel knows UTF-8
                with scratch.open("w", encoding="utf-8-sig", newline="") as file:
                    writer = csv.writer(
                        file, delimiter="\t" if suffix == ".tsv" else ","
                    )
                    writer.writerows(map(_csv_cell, row) for row in _rows(table))
