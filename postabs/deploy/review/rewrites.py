"""Telling a spreadsheet's rewriting of a text (0042 to 42) from a person's change."""

import re
from datetime import datetime, time
from decimal import Decimal
from enum import Enum, auto
from typing import Any

from postabs.io.cells import is_missing
from postabs.io.escapes import csv_cell

_MONTHS = [
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
]
_MONTH = "|".join([*_MONTHS, "sept", *(month[:3] for month in _MONTHS)])
_VALUE_WORDS = re.compile(rf"{_MONTH}|[ap]m|(?<=\d)[et](?=[-+\d])")
_LETTER = re.compile(r"[^\W\d_]")
_LONGEST_VALUE = 40  # characters
_SAFE_INTEGER = re.compile(r"0|-?[1-9]\d{0,10}")  # longer ones become 2.02401E+11
_CURRENCY = re.compile("[$£€¥]")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?")
_DIGITS_KEPT = 15  # by a spreadsheet's numbers
# How spreadsheets print dates and times: 03/04/27, 4-Mar, May-90, 04. Mär, 10:30:00 AM.
_PRINTED_DATE = re.compile(
    r"\d+([-/:]\d+){1,2}( [\d:]+)?( [ap]m)?|\d+\.\d+\.\d+"
    r"|\d\d?(-|\. )[^\W\d]{3,4}(-\d+)?|[^\W\d]{3,4}-\d\d",
    re.IGNORECASE,
)


class Change(Enum):
    """Who made a cell differ from what was written in it."""

    NOBODY = auto()
    SPREADSHEET = auto()
    PERSON = auto()
    UNCLEAR = auto()


def shown(cell: Any) -> str:
    """A cell of any type, much as a spreadsheet shows it."""
    if is_missing(cell):
        return ""
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    if isinstance(cell, float) and cell.is_integer():
        return getattr(cell, "text", str(int(cell)))
    return getattr(cell, "text", str(cell))


def _is_value(text: str) -> bool:
    """Whether a spreadsheet could take a text for a number, a date or a truth value."""
    if len(text) > _LONGEST_VALUE:
        return False
    text = text.strip().casefold()
    if text in ("true", "false"):
        return True
    has_digit = re.search(r"\d", text) is not None
    return has_digit and not _LETTER.search(_VALUE_WORDS.sub("", text))


def is_fragile(text: str) -> bool:
    """Whether a spreadsheet might save this text as another."""
    if csv_cell(text) != text:  # from CSV to xlsx, the apostrophe becomes part of it
        return True
    return _is_value(text) and not _SAFE_INTEGER.fullmatch(text)


def is_printed_date(text: str) -> bool:
    return _PRINTED_DATE.fullmatch(text) is not None


def _number(text: str) -> Decimal | None:
    """The value of a text such as "$1,200.50", "(5)", "45%" or "1,5"."""
    text = _CURRENCY.sub("", text).strip().casefold()
    text = re.sub(r"^\((.*)\)$", r"-\1", text)
    text = re.sub(r",(?=\d{3}(?!\d))", "", text).replace(",", ".")
    digits = text.removesuffix("%").strip()
    if not _NUMBER.fullmatch(digits):
        return None
    return Decimal(digits) / 100 if text.endswith("%") else Decimal(digits)


def _same_number(before: Decimal, after: Decimal, printed: str) -> bool:
    """Whether two numbers differ only by the digits that a spreadsheet drops."""
    digits = len(after.as_tuple().digits)
    is_shortened = "e" in printed.casefold() or digits >= 9
    if not is_shortened:
        return before == after
    last_place = after.adjusted() - min(digits, _DIGITS_KEPT) + 1
    return abs(before - after) < Decimal(10) ** last_place


def _date_parts(text: str) -> set[int]:
    """The numbers in a date. Months count as theirs, and years lose their century."""
    parts = {int(digits) % 100 for digits in re.findall(r"\d+", text)}
    for number, month in enumerate(_MONTHS, 1):
        if month[:3] in text.casefold():
            parts.add(number)
    return parts


def _shape(text: str) -> str:
    return re.sub(r"\d", "0", text)


def _lost_characters(before: str, after: str) -> bool:
    """Saving in a narrow encoding puts "?" for each character that it lacks."""
    if len(before) != len(after):
        return False
    pairs = zip(before, after, strict=True)
    return all(old == new or (new == "?" and not old.isascii()) for old, new in pairs)


def change_between(before: str, after: str) -> Change:
    """Who turned the text `before` into the text `after`."""
    if before.split() == after.split():
        return Change.NOBODY
    if after == csv_cell(before) or _lost_characters(before, after):
        return Change.SPREADSHEET
    if not is_fragile(before):
        return Change.PERSON
    if before.casefold() == after.casefold():  # true to TRUE
        return Change.SPREADSHEET

    old = _number(before)
    new = _number(after)
    if old is not None and new is not None:
        same_unit = set(_CURRENCY.findall(after)) <= set(before)
        if same_unit and _same_number(old, new, after):
            return Change.SPREADSHEET
        return Change.PERSON

    if _shape(before) == _shape(after) or after in before.split():  # 3-4 to 4-3
        return Change.PERSON
    if is_printed_date(after) and _date_parts(before) <= _date_parts(after):
        return Change.SPREADSHEET
    if is_printed_date(after) or new is not None:  # a date may show as 46085
        return Change.UNCLEAR
    return Change.PERSON
