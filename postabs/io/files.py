"""Bytes on disk to JSON values or a grid of cells."""

import csv
import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from postabs.errors import InputError, argument

Grid = Callable[[], Iterator[list[Any]]]  # each call reads the rows from the top

MAX_FILE_BYTES = 2**30
_BYTES_AT_ONCE = 2**20
_DELIMITERS = ",;\t|"
_FORMAT_MARKUP = re.compile(r'\[\$([^]-]*)[^]]*\]|[_*].|["\\]')  # locale, padding
_THOUSANDS_FORMAT = re.compile(r"([$£€¥]?) *#,##0(?:\.(0+))?( ?[$£€¥])?")
_DAMAGE = (
    EOFError,
    ValueError,
    LookupError,
    SyntaxError,
    csv.Error,
    zlib.error,
    zipfile.BadZipFile,
)


def suffix(path: Path) -> str:
    """The format's extension, looking past `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a missing or damaged file's error into one line that names the file."""
    try:
        yield
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(
            f"{path}: wrong text encoding ({error}); name the right one with "
            f"{argument('encoding')}"
        ) from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except _DAMAGE as error:
        raise InputError(f"{path}: cannot be read ({error})") from None


def _check_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MiB unpacked; "
            "split it"
        )


def _read_bytes(path: Path) -> bytearray:
    _check_size(path, path.stat().st_size)
    is_packed = path.suffix.lower() == ".gz"
    content = bytearray()
    # In pieces, because one `read` up to the limit would allocate all of it.
    with gzip.open(path) if is_packed else path.open("rb") as file:
        while piece := file.read(_BYTES_AT_ONCE):
            content += piece
            _check_size(path, len(content))
    return content


def _is_utf8(content: bytearray) -> bool:
    if content.isascii():  # as UTF-16 and ISO 2022 may be, but with NULs or escapes
        return b"\x00" not in content and b"\x1b" not in content
    return content.decode("utf-8", "ignore").encode() == content


def read_text(path: Path, encoding: str = "utf-8") -> str:
    """A file's text. `encoding` is for a file that is not UTF-8.

    One command reads several files with one `encoding`, and some of them, such as
    our own sheets, are UTF-8 whatever the others are.
    """
    with reading(path):
        content = _read_bytes(path)
        if encoding != "utf-8" and _is_utf8(content):
            encoding = "utf-8"
        return content.decode(encoding).removeprefix("\ufeff")


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    """The value in `text`, which starts on `first_line` of the file."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = error.msg
        if cause == "Extra data":
            cause += "; a file with an object on each line is named .jsonl"
        line = first_line + error.lineno - 1
        raise InputError(f"{path}, line {line}: not JSON ({cause})") from None
    except RecursionError:
        raise InputError(
            f"{path}, line {first_line}: JSON is nested too deeply"
        ) from None


def read_json(path: Path, encoding: str = "utf-8") -> Any:
    """The one value of a JSON file."""
    return parse_json(read_text(path, encoding), path)


def _lines(content: bytes, newline: str | None) -> io.TextIOWrapper:
    """A text to read by lines. `StringIO` would copy it, at four bytes a character."""
    return io.TextIOWrapper(io.BytesIO(content), "utf-8", "surrogatepass", newline)


def _as_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def json_lines(text: str, path: Path) -> Iterator[tuple[str, Any]]:
    """Each line's place and value."""
    lines = _lines(_as_bytes(text), newline=None)
    del text  # it may be large
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield f"{path}, line {number}", parse_json(line.rstrip(), path, number)


def _swallows_rows(row: list[str], delimiter: str, width: int) -> bool:
    """Whether each line of this row is a whole row, joined by two stray quotes."""
    lines = re.split(r"[\r\n]+", delimiter.join(row))
    # In prose, a space follows a comma or a semicolon.
    between_cells = re.compile(re.escape(delimiter) + "(?! )")
    widths = {len(between_cells.split(line)) for line in lines}
    return len(lines) > 1 and width > 1 and widths == {width}


def _csv_rows(content: bytes, path: Path, delimiter: str) -> Iterator[list[str]]:
    lines = _lines(content, newline="")
    # Where the header is typed as "id, question, context", such spaces are no text.
    top = lines.readline()
    is_spaced = top.count(delimiter + " ") == top.count(delimiter) > 1
    lines.seek(0)
    reader = csv.reader(
        lines, delimiter=delimiter, skipinitialspace=is_spaced, strict=True
    )
    width = 0
    first_line = 1
    try:
        for row in reader:
            has_line_break = reader.line_num > first_line
            if has_line_break and _swallows_rows(row, delimiter, width):
                raise InputError(
                    f"{path}, lines {first_line} to {reader.line_num}: these are "
                    "either several rows or, by their quotation marks, one; quote "
                    'each cell that holds a mark and double the mark (""), or save '
                    "the table as .xlsx"
                )
            if len(row) > width:
                width = len(row)
            first_line = reader.line_num + 1
            yield row
    except csv.Error as error:
        raise InputError(
            f"{path}, line {reader.line_num}: a quotation mark is out of place "
            f"({error})"
        ) from None


def csv_grids(path: Path, encoding: str) -> list[Grid]:
    """The file's rows under each usual delimiter. The right one yields a header."""
    content = _as_bytes(read_text(path, encoding))
    csv.field_size_limit(MAX_FILE_BYTES)
    return [partial(_csv_rows, content, path, delimiter) for delimiter in _DELIMITERS]


def read_parquet(path: Path) -> pd.DataFrame:
    """A Parquet file's table, unless it is too large once unpacked."""
    from pyarrow import parquet

    with reading(path):
        about = parquet.read_metadata(path)
        parts = map(about.row_group, range(about.num_row_groups))
        _check_size(path, sum(part.total_byte_size for part in parts))
        return pd.read_parquet(path)


class Formatted(float):
    """A spreadsheet stores 45% as 0.45 and a format. `text` is what was typed."""

    text: str


def _as_typed(value: float, number_format: str) -> str | None:
    """For the formats that typing sets: a percentage, thousands or a currency."""
    for_positive, _, for_negative = number_format.partition(";")
    style = _FORMAT_MARKUP.sub(lambda markup: markup[1] or "", for_positive).strip()
    if style.endswith("%"):
        return f"{100 * value:.12g}%"
    parts = _THOUSANDS_FORMAT.fullmatch(style)
    if not parts:
        return None
    before, decimals, after = parts.groups("")
    if round(value, len(decimals)) != value:  # no digit may be lost
        return None
    amount = f"{before}{abs(value):,.{len(decimals)}f}{after}"
    if value >= 0:
        return amount
    return f"({amount})" if "(" in for_negative else f"-{amount}"


def _cell_value(cell: Any) -> Any:
    if type(cell.value) not in (int, float):
        return cell.value
    text = _as_typed(cell.value, cell.number_format)
    if text is None:
        return cell.value
    number = Formatted(cell.value)
    number.text = text
    return number


def _sheet_rows(sheet: Any) -> Iterator[list[Any]]:
    """A cell that is merged down several rows belongs to each of them."""
    merged: dict[int, list[Any]] = {}  # by row, the merged cells that reach into it
    for area in sheet.merged_cells.ranges:
        top = sheet.cell(area.min_row, area.min_col)
        for number in range(area.min_row + 1, area.max_row + 1):
            merged.setdefault(number, []).append(top)
    for number, cells in enumerate(sheet.iter_rows(), 1):
        row = list(map(_cell_value, cells))
        # With no cell of its own, this is only the lower part of a tall row.
        if number in merged and any(value is not None for value in row):
            for top in merged[number]:
                row[top.column - 1] = _cell_value(top)
        yield row


def xlsx_grids(path: Path) -> list[Grid]:
    """The cell values of each sheet."""
    import openpyxl

    with reading(path):
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
        sheets = openpyxl.load_workbook(path, data_only=True).worksheets
    return [partial(_sheet_rows, sheet) for sheet in sheets]
