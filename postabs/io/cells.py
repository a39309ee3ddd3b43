"""One cell of a table as what a person meant by it."""

import ast
import json
import re
from collections.abc import Callable, Iterable
from datetime import datetime, time, timedelta
from typing import Any

import pandas as pd

from postabs.errors import InputError
from postabs.io.files import Formatted

_TRUE = ("true", "yes", "1", "1.0")
_FALSE = ("false", "no", "0", "0.0", "")
_PRINTED = re.compile(
    r"""
      \[ \s* (?: ['"{\[(\]] | -?\d | np\. | array\( | None\b | nan\b ) .*
    | \{ \s* ['"] .*
    | \( \s* ['"] .* \)
    | array\( \[ .*
    """,
    re.VERBOSE | re.DOTALL,
)
# NumPy prints array(['a'], dtype=object) and ['a' 'b'], which Python reads as ['ab'].
_NUMPY_SYNTAX = re.compile(
    r"""
      (?P<text> '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*" ) (?P<gap> \s*(?=['"]) )?
    | \barray(?=\() | ,\s*dtype=[^)]*
    """,
    re.VERBOSE,
)


def is_missing(value: Any) -> bool:
    """Whether a cell holds nothing at all, as None and NaN do."""
    return value is None or (pd.api.types.is_scalar(value) and bool(pd.isna(value)))


def cell_text(value: Any, where: str) -> str:
    """A cell as the text that the person saw in it."""
    if isinstance(value, str):
        return value
    if is_missing(value):
        return ""
    if not pd.api.types.is_scalar(value):
        raise InputError(f"{where}: expected text, found a {type(value).__name__}")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def answer_text(value: Any, where: str) -> str:
    """A cell that holds an answer, as it was typed."""
    if isinstance(value, str):
        return value
    if isinstance(value, Formatted):
        return value.text
    # Spreadsheets store a typed 3-4 or May 1990 as a date, and the text is lost.
    if isinstance(value, datetime | time | timedelta) and not is_missing(value):
        raise InputError(
            f"{where}: the answer is stored as a date or time ({value}), not as it "
            "was typed; format the column as text and type it again"
        )
    return cell_text(value, where)


def column_texts(
    cells: list[Any],
    places: Iterable[str],
    as_text: Callable[[Any, str], str] = cell_text,
) -> list[str]:
    """Each cell of a column as text. In a CSV file, they all are already."""
    if set(map(type, cells)) == {str}:
        return cells
    return list(map(as_text, cells, places))


def cell_flag(value: Any, where: str) -> bool:
    """A cell that says true or false. A blank one is false."""
    text = cell_text(value, where).strip()
    if text.lower() not in _TRUE + _FALSE:
        raise InputError(f"{where}: '{text}' is neither true nor false")
    return text.lower() in _TRUE


def is_printed(text: str) -> bool:
    """Whether a text looks like a list or a dict, as Python or JSON prints one."""
    return _PRINTED.fullmatch(text) is not None


def _as_python(found: re.Match[str]) -> str:
    comma = "" if found["gap"] is None else ","
    return (found["text"] or "") + comma


def printed_value(text: str, where: str) -> Any:
    """The list or dict that was printed into a cell. Nothing in it is run."""
    try:
        try:
            return json.loads(text)
        except json.JSONDecodeError:
            return ast.literal_eval(_NUMPY_SYNTAX.sub(_as_python, text))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        raise InputError(
            f"{where}: {text[:40]!r} looks like a printed list, but cannot be read "
            'as one; write it as JSON, such as ["one answer", "another"]'
        ) from None
