"""Putting back the texts that a spreadsheet rewrote in a row."""

import re
from typing import Any

from postabs.deploy.review.checks import Check
from postabs.deploy.review.columns import options_in
from postabs.deploy.review.rewrites import (
    Change,
    change_between,
    is_printed_date,
    shown,
)
from postabs.errors import InputError, argument
from postabs.io.cells import answer_text
from postabs.io.layout import plain_name

_MARKED = re.compile("⟦(.*)⟧", re.DOTALL)
_WORD_WITH_DIGITS = re.compile(r"[$£€¥+]?\d(?:[\w.,]*\w)?%?")


def restore_from_check(cells: dict[str, Any], check: Check) -> None:
    """Undo each change that only a spreadsheet would make."""
    if not check.cells:
        return
    names = {plain_name(name): name for name in cells}
    for heading, written in check.cells.items():
        name = names.get(plain_name(heading))
        if name is None:
            continue
        change = change_between(written, shown(cells[name]))
        nobody_edits_it = name == "id" or name.startswith("option_")
        if change is Change.UNCLEAR and nobody_edits_it:
            change = Change.SPREADSHEET
        if change in (Change.NOBODY, Change.SPREADSHEET):
            cells[name] = written


def restore_from_sentences(cells: dict[str, Any]) -> dict[str, str]:
    """Give each option the text that its sentence marks. Returns what they had read."""
    changed = {}
    for number, option in options_in(cells).items():
        marked = _MARKED.search(cells.get(f"sentence_{number}", ""))
        if marked and f"⟦{option}⟧" not in marked[0]:
            changed[number] = option
            cells[f"option_{number}"] = marked[1]
    return changed


def check_machine_answer(cells: dict[str, Any], where: str) -> None:
    """Refuse a rewritten answer in a row with no check cell to restore it from.

    Such rows come from version 0.1, whose answers were all in their passages.
    """
    answer = answer_text(cells["answer"], where)
    passage = cells.get("context", "")
    if not passage or not re.search(r"\d", answer):
        return
    if re.search(rf"(?<!\d){re.escape(answer)}(?![.,]?\d)", passage):
        return
    words = _WORD_WITH_DIGITS.findall(passage)
    changes = {change_between(word, answer) for word in words}
    if is_printed_date(answer) or Change.SPREADSHEET in changes:
        raise InputError(
            f"{where}: the answer '{answer}' is not in its passage, as a spreadsheet "
            f"rewrote it; correct it, or merge {argument('into')} a fresh sheet"
        )
