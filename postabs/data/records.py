"""A source's rows to the checked `questions` table.

Most rows are a question each, and stay in columns. Only those that share an id or a
question become `Row`s, for the rules in `repeats` and `retrieved`.
"""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from postabs.data.groups import linked_groups
from postabs.data.ids import first_rows, text_codes
from postabs.data.repeats import Row, asked_again, labels_conflict, pooled_answers
from postabs.data.retrieved import join_retrieved
from postabs.data.row_checks import RowChecks
from postabs.errors import InputError
from postabs.io.batches import ABSENT, Batch, Stack, as_frame, each_of, text_column
from postabs.io.memory import loading_rows, release_memory

Others = dict[Any, pd.Series]  # the columns that fill no role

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
_OF_A_ROW = ["where", "id", "question", "context", "answers", "answer_start", "group"]


def _read(batches: Iterable[Batch], checks: RowChecks) -> tuple[pd.DataFrame, Others]:
    """The checked rows, and their other columns."""
    rows = Stack(loose=["context", "answers"])
    others = Stack(blank=ABSENT)
    with loading_rows():
        for batch in batches:
            rows.add(checks.columns(batch), len(batch))
            others.add(batch.others, len(batch))
    release_memory()
    return pd.DataFrame(rows.columns(), copy=False), others.columns()


def _as_rows(table: pd.DataFrame, others: Others, chosen: np.ndarray) -> list[Row]:
    """The rows that a mask chooses."""
    numbers = np.flatnonzero(chosen)
    if not len(numbers):
        return []
    columns = [table[name].iloc[numbers].tolist() for name in _OF_A_ROW]
    rows = list(map(Row, numbers.tolist(), *columns))
    for name, column in others.items():
        for row, cell in zip(rows, each_of(column.iloc[numbers]), strict=True):
            if cell is not ABSENT:
                row.others[name] = cell
    return rows


def _with_cells(column: pd.Series, cells: dict[int, Any]) -> pd.Series:
    """The column with new cells at some positions. They may be lists."""
    values = column.to_numpy(object, copy=True)
    for number, cell in cells.items():
        values[number] = cell
    return pd.Series(values, dtype=object)


def _is_repeated(codes: np.ndarray) -> np.ndarray:
    return np.bincount(codes)[codes] > 1


def _cut_marker(contexts: pd.Series, marker: str) -> pd.Series:
    """Some data sets end every passage with their "no answer" text, to point at."""
    passages = {}
    for context in set(contexts):
        before = context.rstrip().removesuffix(marker)
        if not before[-1:].isspace():  # then it is the passages' own text
            return contexts
        passages[context] = before.rstrip()
    return pd.Series([passages[context] for context in contexts], dtype=object)


def _join_passages(
    table: pd.DataFrame, others: Others
) -> tuple[pd.DataFrame, Others, list[tuple[int, str]]]:
    """One row for a question's several passages; and such rows' further groups."""
    has_id = table["id"].ne("").to_numpy()
    is_shared = has_id & _is_repeated(text_codes(table["id"]))
    shared = _as_rows(table, others, is_shared)
    joined = join_retrieved(shared, has_lone_ids=(has_id & ~is_shared).any())
    if len(joined) == len(shared):
        return table, others, []

    for name in ("context", "answers", "answer_start"):
        cells = {row.number: getattr(row, name) for row in joined}
        table[name] = _with_cells(table[name], cells).astype(table[name].dtype)
    is_kept = ~is_shared
    is_kept[[row.number for row in joined]] = True
    kept_others = {}
    for name, column in others.items():
        cells = {row.number: row.others.get(name, ABSENT) for row in joined}
        kept_others[name] = _with_cells(column, cells)[is_kept]

    new_number = np.cumsum(is_kept) - 1
    also = [(new_number[row.number], g) for row in joined for g in row.other_groups]
    return table[is_kept].reset_index(drop=True), kept_others, also


def _pair_codes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A number that equal pairs share, from 0 in order of first appearance."""
    return pd.factorize(first * (second.max() + 1) + second)[0]


def _number_passages(table: pd.DataFrame, ids: np.ndarray, asked: np.ndarray) -> None:
    """Add `passage_id`, from the codes of the ids and of the questions."""
    numbers: dict[str, int] = {}
    contexts = np.array(
        [numbers.setdefault(text, len(numbers)) for text in each_of(table["context"])]
    )
    is_blank = np.array([not text.strip() for text in numbers])[contexts]
    # Such questions have nothing in common but their own text, if known.
    own = np.where(table["question"].ne(""), asked, len(table) + ids)
    table["passage_id"] = _pair_codes(contexts, np.where(is_blank, own, 0))
    table["context"] = pd.Series(np.array([*numbers], object)[contexts], dtype=object)

    groups = zip(each_of(table["group"]), each_of(table["passage_id"]), strict=True)
    table["group"] = text_column(name or f"passage {number}" for name, number in groups)


def _first_askings(table: pd.DataFrame) -> np.ndarray:
    """For each row, the first of its question. Numbers the passages on the way."""
    ids = text_codes(table["id"])
    asked = text_codes(table["question"])
    _number_passages(table, ids, asked)
    content = _pair_codes(asked, table["passage_id"].to_numpy())
    firsts = first_rows(np.where(table["id"].ne(""), ids, len(table) + content))

    is_another = content != content[firsts]
    if is_another.any():
        row = is_another.argmax()
        raise InputError(
            f"{table['where'][row]}: id '{table['id'][row]}' is also that of another "
            f"question ({table['where'][firsts[row]]})"
        )
    return firsts


def _repeated_questions(table: pd.DataFrame, firsts: np.ndarray) -> list[list[Row]]:
    """All the rows of each question that has several."""
    questions: dict[int, list[Row]] = {}
    for row in _as_rows(table, {}, _is_repeated(firsts)):
        questions.setdefault(firsts[row.number], []).append(row)
    return list(questions.values())


def _pooled_labels(repeated: list[list[Row]], is_log: bool) -> dict[int, Any]:
    """By number, all the gold answers of each row that will stand for a question."""
    labels = {}
    for same in repeated:
        answers = pooled_answers(same)
        labels[same[0].number] = answers
        if is_log and not same[0].id:
            distinct = answers and list(dict.fromkeys(answers))
            labels |= {row.number: distinct for row in same}
    return labels


def _free_id(number: int, taken: Collection[Any]) -> str:
    key = str(number)
    while key in taken:
        key = f"_{key}"
    return key


def _filled_ids(ids: pd.Series, counts: np.ndarray, firsts: np.ndarray) -> pd.Series:
    """The ids, where a question that has none gets its number."""
    if ids.ne("").all():
        return ids
    given = ids.tolist()
    taken = set(given)
    numbers = np.cumsum(counts)[np.where(counts, np.arange(len(ids)), firsts)].tolist()
    pairs = zip(given, numbers, strict=True)
    return text_column(key or _free_id(number, taken) for key, number in pairs)


def questions_table(
    batches: Iterable[Batch],
    name: str,
    *,
    no_answer_text: str | None = None,
    keep_rows: bool = False,
    from_log: bool = False,
) -> pd.DataFrame:
    """One row for each time a question was asked; with `keep_rows`, for each row.

    The rows of a question's several passages become one. Those `from_log` need no
    question, and never give several passages, as a log's rows are its candidates.
    """
    table, others = _read(batches, RowChecks(no_answer_text, not from_log))
    if table.empty:
        raise InputError(f"{name}: holds no questions")
    if no_answer_text:
        table["context"] = _cut_marker(table["context"], no_answer_text)
    table["answer_start"] = table["answer_start"].infer_objects()
    also: list[tuple[int, str]] = []
    if not from_log:
        table, others, also = _join_passages(table, others)

    firsts = _first_askings(table)
    repeated = _repeated_questions(table, firsts)
    conflicts = sum(map(labels_conflict, repeated))
    lone = len(table) - sum(map(len, repeated))
    is_log = bool(repeated) and not keep_rows and asked_again(repeated, lone)
    if repeated:
        labels = _pooled_labels(repeated, is_log)
        table["answers"] = _with_cells(table["answers"], labels)

    # For each row, whether it is a question of its own.
    counts = firsts == np.arange(len(table))
    if is_log:
        counts |= table["id"].eq("").to_numpy()
    table["id"] = _filled_ids(table["id"], counts, firsts)

    table["normaliser"] = "strict"
    table = table.reindex(columns=COLUMNS)
    release_memory()
    if others:
        renamed = {name: f"{name}_input" for name in COLUMNS}
        table = table.join(as_frame(others).rename(columns=renamed))
    if len(table) > 1:  # a lone question, as `ask` loads, need not wait for this
        table["group"] = linked_groups(table, also)
    if repeated and not keep_rows:
        table = table[counts].reset_index(drop=True)
    table.attrs = {"name": name, "conflicting_labels": conflicts}
    if no_answer_text:
        table.attrs["no_answer_text"] = no_answer_text
    return table
