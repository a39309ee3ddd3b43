"""Bytes on disk to JSON values or a grid of text cells."""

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

from postabs.errors import InputError

Grid = Callable[[], Iterator[list[Any]]]  # each call reads the rows from the top

MAX_FILE_BYTES = 2**30
_DELIMITERS = ",;\t|"
_FORMAT_MARKUP = re.compile(
    r'\[\$([^]-]*)[^]]*\]|[_*].|["\\]'
)  # quotes, padding and locale
_GROUPED = re.compile(r"([$£€¥]?) *#,##0(?:\.(0+))?( ?[$£€¥])?")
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
    """Turn the ways in which a file can be missing or damaged into one line that names it."""
    try:
        yield
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(
            f"{path}: wrong text encoding ({error}); name the right one with --encoding"
        ) from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except _DAMAGE as error:
        raise InputError(f"{path}: cannot be read ({error})") from None


def _check_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MiB unpacked; split it"
        )


def read_text(path: Path, encoding: str = "utf-8") -> str:
    with reading(path):
        _check_size(path, path.stat().st_size)
        with (
            gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file
        ):
            content = file.read(MAX_FILE_BYTES + 1)
        _check_size(path, len(content))
        return content.decode(encoding).removeprefix("\ufeff")


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = error.msg
        if cause == "Extra data":
            cause += "; a file with an object on each line is named .jsonl"
        raise InputError(
            f"{path}, line {first_line + error.lineno - 1}: not JSON ({cause})"
        ) from None
    except RecursionError:
        raise InputError(
            f"{path}, line {first_line}: JSON is nested too deeply"
        ) from None


def json_lines(text: str, path: Path) -> Iterator[tuple[str, Any]]:
    """Each line's place and value."""
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            yield f"{path}, line {number}", parse_json(line.rstrip(), path, number)


def csv_grids(path: Path, encoding: str) -> list[Grid]:
    """The file's rows under each usual delimiter. The right one is the one that yields a header."""
    text = read_text(path, encoding)
    csv.field_size_limit(MAX_FILE_BYTES)

    def rows(delimiter: str) -> Iterator[list[str]]:
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, strict=True
        )
        try:
            yield from reader
        except csv.Error as error:
            raise InputError(
                f"{path}, line {reader.line_num}: a quotation mark is out of place ({error})"
            ) from None

    return [partial(rows, delimiter) for delimiter in _DELIMITERS]


def read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    with reading(path):
        about = parquet.read_metadata(path)
        _check_size(
            path,
            sum(
                about.row_group(n).total_byte_size for n in range(about.num_row_groups)
            ),
        )
        return pd.read_parquet(path)


class Formatted(float):
    """A spreadsheet stores a typed 45% as 0.45 and a format. `text` is what the person typed."""

    text: str


def _as_typed(value: float, number_format: str) -> str | None:
    """For the formats that typing sets: a percentage, or thousands with or without a currency."""
    style = _FORMAT_MARKUP.sub(
        lambda markup: markup[1] or "", number_format.partition(";")[0]
    ).strip()
    if style.endswith("%"):
        return f"{100 * value:.12g}%"
    if parts := _GROUPED.fullmatch(style):
        before, decimals, after = parts.groups("")
        if round(value, len(decimals)) == value:  # no digit may be lost
            return f"{'-' if value < 0 else ''}{before}{abs(value):,.{len(decimals)}f}{after}"
    return None


def _cell_value(cell: Any) -> Any:
    if type(cell.value) in (int, float) and (
        text := _as_typed(cell.value, cell.number_format)
    ):
        number = Formatted(cell.value)
        number.text = text
        return number
    return cell.value


def _sheet_rows(sheet: Any) -> Iterator[list[Any]]:
    return (list(map(_cell_value, row)) for row in sheet.iter_rows())


def xlsx_grids(path: Path) -> list[Grid]:
    """The cell values of each sheet."""
    import openpyxl

    with reading(path):
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
        sheets = openpyxl.load_workbook(path, data_only=True).worksheets
    return [partial(_sheet_rows, sheet) for sheet in sheets]
