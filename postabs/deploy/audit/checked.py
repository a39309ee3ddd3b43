"""People's checks, read from a sheet. Only a whole random draw is a fair sample."""

from collections import Counter
from typing import Any

import pandas as pd

from postabs.deploy.review.checks import Mark
from postabs.deploy.review.columns import CONFIRMED, HUMAN, LAYOUT
from postabs.deploy.review.rows import Row
from postabs.deploy.review.sheet import Sheet
from postabs.errors import InputError, argument
from postabs.io.layout import source_rows
from postabs.io.table_guard import is_answer_sheet

_COLUMNS = ["id", "question", "context", "answers", "text", "key", "group"]


def is_sheet(source: Any, encoding: str) -> bool:
    """Whether `answer` or `review` wrote it. What is wrong with a file shows later."""
    if isinstance(source, pd.DataFrame):
        return is_answer_sheet(source)
    try:
        _, first = next(iter(source_rows(source, LAYOUT, encoding)))
    except (InputError, StopIteration):
        return False
    return is_answer_sheet(pd.DataFrame(columns=list(first)))


def _require_marks(sheet: Sheet, name: str) -> None:
    """A sheet needs none only if the system answered nothing."""
    if any(row.cells["status"] != "abstained" for row in sheet.rows):
        raise InputError(
            f"{name}: no answer in it is marked to be checked, and reviews that people "
            f"chose are no random sample; answer with {argument('check')}, or if these "
            "questions have gold answers, give their own file"
        )


def _require_whole_draws(marked: list[tuple[Row, Mark]], name: str) -> None:
    seen = set()
    for row, mark in marked:
        if (mark.draw, mark.number) in seen:
            raise InputError(f"{row.where}: repeats a marked row; delete one of them")
        seen.add((mark.draw, mark.number))
    present = Counter(mark.draw for _, mark in marked)
    for _, mark in marked:
        if present[mark.draw] < mark.count:
            raise InputError(
                f"{name}: has only {present[mark.draw]} of the {mark.count} marked "
                "rows, and the rest may differ; merge it into the whole sheet with "
                "`postabs review --into`, and audit that"
            )


def checks_in(sheet: Sheet, name: str, system: str) -> tuple[pd.DataFrame, int]:
    """The marked rows, and how many other answers people changed unasked.

    In the table, `text` is the system's answer and `answers` holds the person's.
    """
    verdicts = sheet.verdicts()
    marked = [(row, row.mark) for row in sheet.rows if row.mark]
    if not marked:
        _require_marks(sheet, name)
    if any(mark.system != system for _, mark in marked):
        raise InputError(
            f"{name}: was answered by another system, or before this one was fitted "
            "again; audit it with the system that wrote it"
        )
    _require_whole_draws(marked, name)
    skipped = [row for row, _ in marked if row.question not in verdicts]
    if skipped:
        raise InputError(
            f"{skipped[0].where}: {len(skipped)} of the {len(marked)} marked rows are "
            "blank, which could mean right or not looked at; in each, put "
            f"'{CONFIRMED}' in choice, or the right answer in typed_answer"
        )

    records = []
    for row, mark in marked:
        verdict = verdicts[row.question]
        asked = [row.where, row.cells["question"], row.cells.get("context", "")]
        golds = [verdict] if verdict else []
        records.append([*asked, golds, mark.said, mark.key, mark.group])
    firsts = [sheet.asked[question][0] for question in verdicts]
    unasked = [
        row for row in firsts if not row.mark and row.cells["stage"] not in ("", HUMAN)
    ]
    return pd.DataFrame(records, columns=_COLUMNS, dtype=object), len(unasked)
