"""Writing tables that people open in spreadsheets, and reading them back with every text unchanged."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from postabs.data.errors import InputError
from postabs.data.records import is_missing
from postabs.data.storage import writing_file

FORMATS = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")
_XLSX_CELL = 32_767  # characters
_FORMULA = r"'*(?:[=+@\t\r]|-(?!\d+(?:\.\d+)?\Z))"  # a plain negative number is harmless
_XLSX_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def check_writable(path: Path, table: pd.DataFrame | None = None) -> None:
    """Refuse, before any slow work, what the format cannot hold."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: cannot write this format; use {', '.join(FORMATS)}")
    for column in table if table is not None and path.suffix.lower() == ".xlsx" else ():
        if any(isinstance(cell, str) and len(cell) > _XLSX_CELL for cell in table[column]):  # type: ignore[index]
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
        return re.sub(r"_x(00[015][0-9A-F]|FFF[EF])_", lambda code: chr(int(code[1], 16)), cell)
    return cell


def _write_xlsx(table: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    sheet = Workbook(write_only=True).create_sheet("answers")
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        if isinstance(value, int | float) and not is_missing(value):
            return value
        text = "" if is_missing(value) else _XLSX_UNSAFE.sub(lambda c: f"_x{ord(c[0]):04X}_", str(value))
        made = WriteOnlyCell(sheet, text or None)
        made.number_format = "@"  # what a person types here stays text too
        made.data_type = "s" if text else "n"
        return made

    for row in [table.columns, *table.astype(object).itertuples(index=False)]:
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
                mixed = [name for name in table if pd.api.types.infer_dtype(table[name]) == "mixed-integer"]
                table.astype(dict.fromkeys(mixed, "string")).to_parquet(scratch, index=False)
            case ".jsonl":
                table.to_json(scratch, orient="records", lines=True, force_ascii=False, double_precision=15)
            case suffix:  # the byte-order mark is how Excel knows UTF-8
                table.astype(object).map(_csv_cell).rename(columns=_csv_cell).to_csv(
                    scratch,
                    sep="\t" if suffix == ".tsv" else ",",
                    index=False,
                    encoding="utf-8-sig",
                    lineterminator="\r\n",
                )
