"""One cell of a table as the text that a person typed."""

from datetime import datetime, time, timedelta
from typing import Any

import pandas as pd

from postabs.errors import InputError
from postabs.io.files import Formatted


def is_missing(value: Any) -> bool:
    return value is None or (pd.api.types.is_scalar(value) and bool(pd.isna(value)))


def cell_text(value: Any, where: str) -> str:
    """A cell as the text that the person saw in it."""
    if isinstance(value, str):
        return value
    if is_missing(value):
        return ""
    if not pd.api.types.is_scalar(value):
        raise InputError(f"{where}: expected text, found a {type(value).__name__}")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def answer_text(value: Any, where: str) -> str:
    """Spreadsheets store a typed 3-4 or May 1990 as a date, and what was typed is then lost."""
    if isinstance(value, datetime | time | timedelta) and not is_missing(value):
        raise InputError(
            f"{where}: the answer is stored as a date or time ({value}), not as it was typed; format the "
            "column as text and type it again"
        )
    return value.text if isinstance(value, Formatted) else cell_text(value, where)
