"""Keeping text as text in the formats that spreadsheets open."""

import re
from pathlib import Path
from typing import Any

# What a spreadsheet would run. A plain negative number is harmless.
_FORMULA = r"'*(?:[=+@\t\r]|-(?!\d+(?:\.\d+)?\Z))"
_STARTS_FORMULA = re.compile(_FORMULA)
_CSV_ESCAPE = re.compile(f"^'(?={_FORMULA})")
# XML cannot hold control characters, so xlsx writes them as _x000B_.
_XLSX_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_XLSX_ESCAPE = re.compile(r"_x(00[015][0-9A-F]|FFF[EF])_")


def csv_cell(cell: Any) -> Any:
    """With a leading apostrophe, if a spreadsheet would take it for a formula."""
    if isinstance(cell, str) and _STARTS_FORMULA.match(cell):
        return f"'{cell}"
    return cell


def xlsx_text(text: str) -> str:
    return _XLSX_UNSAFE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def as_written(cell: Any, path: Path) -> Any:
    """A cell of a file that `write_table` wrote, without the escapes."""
    if not isinstance(cell, str):
        return cell
    if cell.startswith("'") and path.suffix.lower() in (".csv", ".tsv"):
        return _CSV_ESCAPE.sub("", cell)
    if "_x" in cell and path.suffix.lower() == ".xlsx":
        return _XLSX_ESCAPE.sub(lambda code: chr(int(code[1], 16)), cell)
    return cell
