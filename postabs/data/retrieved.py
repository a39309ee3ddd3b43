"""Rows that give one question's passages, one in each row, under the question's id."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from postabs.data.passages import join_passages
from postabs.data.repeats import Row, pooled_answers
from postabs.errors import InputError
from postabs.io.cells import is_missing

_SHORTENED_ID = re.compile(r"\d(?:[.,]\d+)?E\+\d+", re.IGNORECASE)  # by a spreadsheet


def _by_passage(rows: Sequence[Row]) -> dict[str, list[Row]]:
    passages: dict[str, list[Row]] = {}
    for row in rows:
        passages.setdefault(row.context, []).append(row)
    return passages


def _two_meanings(rows: Sequence[Row], doubt: str) -> InputError:
    first = rows[0]
    other = next(row for row in rows if row.context != first.context)
    return InputError(
        f"{other.where}: id '{other.id}' is also that of another row ({first.where}), "
        f"with another passage, and {doubt}. If they are two questions, give each an "
        "id of its own; if one, write its passages as a list in one cell"
    )


def _check_one_question(rows: Sequence[Row]) -> None:
    if _SHORTENED_ID.fullmatch(rows[0].id):
        raise _two_meanings(rows, "a spreadsheet seems to have shortened the id")
    labels = set()
    for same in _by_passage(rows).values():
        answers = pooled_answers(same)
        if answers is not None:
            labels.add(frozenset(answers))
    if len(labels) > 1:
        raise _two_meanings(rows, "other gold answers")


def _check_no_questionnaire(questions: Sequence[Sequence[Row]]) -> None:
    """Each question with each passage may be one form, filled in for each document."""
    passage_sets = {frozenset(_by_passage(rows)) for rows in questions}
    if len(questions) == 1 or len(passage_sets) > 1:
        return
    if all(pooled_answers(rows) is None for rows in questions):
        raise _two_meanings(questions[0], "every question has the same passages")


def _other_cells(rows: Sequence[Row]) -> dict[Any, Any]:
    """A column that differs by passage, such as a title, becomes a list."""
    cells = {}
    for name, first in rows[0].others.items():
        own = [row.others.get(name) for row in rows]
        texts = ["" if is_missing(cell) else str(cell) for cell in own]
        is_same = len(set(texts)) == 1
        cells[name] = first if is_same else json.dumps(texts, ensure_ascii=False)
    return cells


def _joined(rows: Sequence[Row]) -> Row:
    one_each = [same[0] for same in _by_passage(rows).values()]
    answers = pooled_answers(rows)
    return replace(
        rows[0],
        context=join_passages([row.context for row in one_each]),
        answers=answers and list(dict.fromkeys(answers)),
        answer_start=-1,  # it counted from the start of one passage
        others=_other_cells(one_each),
        other_groups=tuple(row.group for row in rows[1:] if row.group),
    )


def join_retrieved(rows: list[Row], has_lone_ids: bool) -> list[Row]:
    """The rows, with one in place of all that share an id and a question's text.

    Rows that also share their passage stay apart, as they are further labels.

    Args:
        rows: Those whose id is another row's too.
        has_lone_ids: Whether the source also has ids with one row.

    Raises:
        InputError: The rows could as well be different questions.
    """
    by_id: dict[str, list[Row]] = {}
    for row in rows:
        by_id.setdefault(row.id, []).append(row)

    several = {}
    for key, same in by_id.items():
        if len({row.question for row in same}) > 1:
            continue
        passages = [context for context in _by_passage(same) if context.strip()]
        if len(passages) > 1:
            _check_one_question(same)
            several[key] = same
    if not several:
        return rows
    if not has_lone_ids:  # such a question has other passages than these
        _check_no_questionnaire(list(by_id.values()))

    kept = []
    for row in rows:
        if row.id not in several:
            kept.append(row)
        elif row is several[row.id][0]:
            kept.append(_joined(several[row.id]))
    return kept
