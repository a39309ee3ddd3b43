"""What a person's cells in one row say.

A verdict is a person's answer: its text, "" for "no answer", or None if there is none.
"""

from collections.abc import Mapping
from typing import Any

from postabs.data.questions import STATUSES
from postabs.deploy.review.checks import Check, Mark
from postabs.deploy.review.columns import CONFIRMED, HUMAN, NO_ANSWER, options_in
from postabs.deploy.review.rewrites import Change, change_between, shown
from postabs.errors import InputError
from postabs.io.cells import answer_text
from postabs.io.layout import plain_name

Cells = Mapping[str, Any]
Verdict = str | None

_NO_ANSWER_CHOICES = (NO_ANSWER, "none", "0")


def in_words(verdict: Verdict) -> str:
    """A verdict, for a message."""
    return "nothing" if verdict is None else f"'{verdict or NO_ANSWER}'"


def _written_verdict(cell: Any, where: str) -> Verdict:
    text = answer_text(cell, where).strip()
    if plain_name(text) == NO_ANSWER:
        return ""
    return text or None


def _chosen(cells: Cells, where: str, mark: Mark | None) -> Verdict:
    choice = cells["choice"].strip()
    if not choice:
        return None
    if mark and plain_name(choice) == CONFIRMED:
        return mark.said
    options = options_in(cells)
    number = plain_name(choice).removeprefix("option ").removesuffix(".0")
    if number in options:
        return options[number]
    if choice in options.values():
        return choice
    if number in _NO_ANSWER_CHOICES:
        return ""
    offered = [f"'{CONFIRMED}'"] if mark else list(options)
    allowed = ", ".join([*offered, f"'{NO_ANSWER}'"])
    raise InputError(
        f"{where}: the choice '{choice}' is none of {allowed}; "
        "other text goes in typed_answer"
    )


def _only(one: Verdict, other: Verdict, where: str) -> Verdict:
    """The verdict of two cells, which may not disagree."""
    if one is None:
        return other
    if other is not None and other != one:
        raise InputError(
            f"{where}: gives two answers, {in_words(one)} and {in_words(other)}; "
            "clear one"
        )
    return one


def entry_in(cells: Cells, where: str, mark: Mark | None) -> Verdict:
    """What `choice` and `typed_answer` say."""
    typed = _written_verdict(cells["typed_answer"], where)
    return _only(typed, _chosen(cells, where, mark), where)


def _without_check(cells: Cells, entered: Verdict, where: str) -> Verdict:
    """With no check cell, only the status and the stage tell whose `answer` it is."""
    if cells["stage"] != HUMAN and cells["status"] != "abstained":
        return entered
    if entered is not None:
        change = change_between(entered, shown(cells["answer"]))
        if change in (Change.NOBODY, Change.SPREADSHEET):
            return entered
    verdict = _only(entered, _written_verdict(cells["answer"], where), where)
    if verdict is None and cells["status"] == "no_answer":
        return ""
    return verdict


def _with_check(cells: Cells, written: str, entered: Verdict, where: str) -> Verdict:
    """`written` is what postabs put in `answer`. Any other text there is a person's."""
    merged = written if cells["stage"] == HUMAN else None
    if entered == merged:  # the entry that an earlier merge has already taken in
        entered = None
    answer = shown(cells["answer"]).strip()
    change = change_between(written, answer)

    if change in (Change.NOBODY, Change.SPREADSHEET):
        return merged if entered is None else entered
    if change is Change.PERSON and answer:
        return _only(entered, _written_verdict(cells["answer"], where), where)
    if entered is not None or cells["status"] == "abstained":
        return entered
    if answer:
        raise InputError(
            f"{where}: the answer '{written}' now reads '{answer}', which may be a "
            "correction or a spreadsheet's doing; put the right one in typed_answer, "
            "or back in answer"
        )
    raise InputError(
        f"{where}: the answer '{written}' was erased; "
        f"write another, or '{NO_ANSWER}' if there is none"
    )


def verdict_in(cells: Cells, check: Check | None, where: str) -> Verdict:
    """The row's verdict. Raises InputError if its cells are unclear."""
    if cells["status"] not in STATUSES:
        raise InputError(
            f"{where}: the status '{cells['status']}' is none of {', '.join(STATUSES)}"
        )
    entered = entry_in(cells, where, check.mark if check else None)
    if check is None:
        return _without_check(cells, entered, where)
    return _with_check(cells, check.cells.get("answer", ""), entered, where)
