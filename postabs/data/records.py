"""Loose records to the checked `questions` table."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from postabs.data.gold import means_no_answer, read_gold
from postabs.data.groups import linked_groups
from postabs.data.passages import read_context
from postabs.data.repeats import Row, asked_again, labels_conflict, pooled_answers
from postabs.data.retrieved import join_retrieved
from postabs.errors import InputError
from postabs.io.cells import cell_flag, cell_text
from postabs.io.layout import Record
from postabs.io.passages import pointed_digest

MAX_PASSAGE_CHARACTERS = 5_000_000
_FULL_XLSX_CELL = 32_767  # characters; Excel drops the rest of what is pasted

COLUMNS = [
    "id",
    "question",
    "context",
    "answers",
    "answer_start",
    "passage_id",
    "group",
    "normaliser",
]


def _text(record: Record, role: str) -> str:
    cell = record.cells.get(role, "")
    if isinstance(cell, str):
        return cell
    return cell_text(cell, f"{record.where}, {role}")


def _offset(cell: Any) -> int:
    """An offset is only a hint, so a malformed one is none: -1."""
    return int(cell) if isinstance(cell, int | np.integer) else -1


def _checked(record: Record, no_answer_text: str | None, from_log: bool) -> Row:
    where = record.where
    question = _text(record, "question")
    if not question.strip() and not from_log:
        raise InputError(f"{where}: the question is empty")
    context = read_context(record.cells.get("context", ""), f"{where}, context")
    if len(context) > MAX_PASSAGE_CHARACTERS:
        raise InputError(
            f"{where}: the passage is over the limit of {MAX_PASSAGE_CHARACTERS:,} "
            "characters"
        )
    if pointed_digest(context) is not None:
        raise InputError(
            f"{where}: the passage is written in another row; load "
            "postabs.Review(FILE).sheet, or the original questions"
        )
    if len(context) == _FULL_XLSX_CELL and ".xlsx, row" in where.lower():
        raise InputError(
            f"{where}: the passage fills its cell, so the spreadsheet has cut it "
            "short; keep long passages in CSV or JSON"
        )

    answers, start = read_gold(record.cells.get("answers"), context, where)
    if answers and no_answer_text:
        answers = [
            text
            for text in answers
            if not means_no_answer(text, no_answer_text, context)
        ]
    flag = record.cells.get("is_impossible")
    if flag is not None and cell_flag(flag, f"{where}, is_impossible"):
        answers = []
        start = -1
    if start is None:
        start = record.cells.get("answer_start")

    key = _text(record, "id").strip()
    group = _text(record, "group").strip()
    try:
        "".join([key, question, context, group, *(answers or [])]).encode()
    except UnicodeEncodeError:
        raise InputError(
            f"{where}: the text holds half of a Unicode surrogate pair"
        ) from None
    return Row(
        where, key, question, context, answers, _offset(start), group, record.others
    )


def _read_rows(
    records: Iterable[Record], no_answer_text: str | None, from_log: bool
) -> list[Row]:
    """The checked rows."""
    rows = []
    contexts: dict[str, str] = {}  # so 500 questions hold their document once
    for record in records:
        row = _checked(record, no_answer_text, from_log)
        row.context = contexts.setdefault(row.context, row.context)
        rows.append(row)
    return rows


def _number_passages(rows: list[Row]) -> None:
    first_rows: dict[Any, Row] = {}  # by passage
    for row in rows:
        passage: Any = row.context
        if not row.context.strip():
            # Such questions have nothing in common but their own text, if known.
            passage = (row.context, row.question or (row.id,))
        row.passage_id = len(first_rows)
        first = first_rows.setdefault(passage, row)
        row.passage_id = first.passage_id
        row.context = first.context
        row.group = row.group or f"passage {row.passage_id}"


def _cut_marker(rows: list[Row], marker: str) -> None:
    """Some data sets end every passage with their "no answer" text, to point at."""
    passages = {}
    for row in rows:
        if row.context in passages:
            continue
        whole = row.context.rstrip()
        before = whole.removesuffix(marker)
        if not before[-1:].isspace():  # then it is the passages' own text
            return
        passages[row.context] = before.rstrip()
    for row in rows:
        row.context = passages[row.context]


def _identity(row: Row) -> Any:
    return row.id or (row.question, row.passage_id)


def _by_question(rows: list[Row]) -> dict[Any, list[Row]]:
    """All the rows of each distinct question."""
    questions: dict[Any, list[Row]] = {}
    for row in rows:
        same = questions.setdefault(_identity(row), [])
        same.append(row)
        first = same[0]
        if row.question != first.question or row.passage_id != first.passage_id:
            raise InputError(
                f"{row.where}: id '{row.id}' is also that of another question "
                f"({first.where})"
            )
    return questions


def _pool_labels(same: list[Row], each_counts: bool) -> None:
    """Give the rows that will stand for a question all of its gold answers."""
    answers = pooled_answers(same)
    same[0].answers = answers
    if each_counts:
        distinct = answers and list(dict.fromkeys(answers))
        for row in same:
            row.answers = distinct


def _free_id(number: int, taken: Collection[Any]) -> str:
    key = str(number)
    while key in taken:
        key = f"_{key}"
    return key


def _as_table(rows: list[Row]) -> pd.DataFrame:
    table = pd.DataFrame(
        {
            "id": [row.id for row in rows],
            "question": [row.question for row in rows],
            # As objects, because a column of text would copy each passage.
            "context": pd.Series([row.context for row in rows], dtype=object),
            "answers": pd.Series([row.answers for row in rows], dtype=object),
            "answer_start": [row.answer_start for row in rows],
            "passage_id": [row.passage_id for row in rows],
            "group": [row.group for row in rows],
            "normaliser": "strict",
        }
    )
    others = [row.others for row in rows]
    if any(others):
        renamed = {name: f"{name}_input" for name in COLUMNS}
        table = table.join(pd.DataFrame(others).rename(columns=renamed))
    return table


def questions_table(
    records: Iterable[Record],
    name: str,
    *,
    no_answer_text: str | None = None,
    keep_rows: bool = False,
    from_log: bool = False,
) -> pd.DataFrame:
    """One row for each time a question was asked; with `keep_rows`, for each record.

    The records of a question's several passages become one row. Those `from_log` need
    no question, and never give several passages, as a log's rows are its candidates.
    """
    rows = _read_rows(records, no_answer_text, from_log)
    if not rows:
        raise InputError(f"{name}: holds no questions")
    if no_answer_text:
        _cut_marker(rows, no_answer_text)
    if not from_log:
        rows = join_retrieved(rows)
    _number_passages(rows)

    questions = _by_question(rows)
    repeated = [same for same in questions.values() if len(same) > 1]
    conflicts = sum(map(labels_conflict, repeated))
    is_log = bool(repeated) and not keep_rows and asked_again(list(questions.values()))
    for same in repeated:
        _pool_labels(same, each_counts=is_log and not same[0].id)

    counts = []  # for each row, whether it is a question of its own
    number = 0
    for row in rows:
        first = questions[_identity(row)][0]
        counts.append(row is first or (is_log and not row.id))
        if counts[-1]:
            number += 1
            row.id = row.id or _free_id(number, questions)
        else:
            row.id = first.id

    table = _as_table(rows)
    if len(rows) > 1:  # a lone question, as `ask` loads, need not wait for this
        also = []
        for number, row in enumerate(rows):
            also += [(number, group) for group in row.other_groups]
        table["group"] = linked_groups(table, also)
    if repeated and not keep_rows:
        table = table[counts].reset_index(drop=True)
    table.attrs = {"name": name, "conflicting_labels": conflicts}
    if no_answer_text:
        table.attrs["no_answer_text"] = no_answer_text
    return table
