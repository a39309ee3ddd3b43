"""A log's file as columns of text, and the record of each of its questions."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from postabs.data.questions import STATUSES
from postabs.errors import InputError, argument
from postabs.io.cells import answer_text, cell_text, is_missing
from postabs.io.escapes import as_written
from postabs.io.layout import (
    ID_NAMES,
    PASSAGE_NAMES,
    QUESTION_COLUMNS,
    Layout,
    Record,
    source_name,
    source_rows,
)

ANSWER_COLUMNS = {
    "id": ID_NAMES,
    "answer": ("prediction", "answer", "prediction text", "output", "response", "text"),
    "confidence": ("confidence", "probability", "score"),
    "logprob": ("logprob", "log prob", "log probability"),
    "model": ("model",),
    "correct": ("correct", "is correct"),
    "cost": ("cost",),
}
# No name here is one of an answer's, so a prediction cannot pass for a label.
ASKED_COLUMNS = {
    "question": QUESTION_COLUMNS["question"],
    "context": PASSAGE_NAMES,
    "answers": (
        "answers",
        "gold",
        "gold answer",
        "gold answers",
        "ground truth",
        "ground truths",
    ),
    "is_impossible": QUESTION_COLUMNS["is_impossible"],
    "group": QUESTION_COLUMNS["group"],
}
_ROWS_AT_ONCE = 20_000  # only so many are ever held as Python's objects


def _is_blank(cell: Any) -> bool:
    return not cell.strip() if isinstance(cell, str) else is_missing(cell)


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, str) and isinstance(other, str):
        return one == other
    return repr(one) == repr(other)  # lists, arrays and NaN do not compare


def _from_sheet(record: Record) -> bool:
    """Whether a row is of a sheet that `postabs answer` wrote."""
    return "stage" in record.others and record.others.get("status") in STATUSES


class LogFile:
    """One pass over a log.

    Attributes:
        cells: A row for each of the log's: its place in `where`, whether it
            `abstained` by its status, and a column of texts for each role that it has.
        is_sheet: Whether `postabs answer` wrote it.
    """

    def __init__(self, source: Any, layout: Layout, encoding: str) -> None:
        self._path = Path(source_name(source))
        self._asked: dict[str, list[Record]] = {}  # by id; see `_note_question`
        self._varying: set[Any] = set()  # columns that are not about the question
        self.is_sheet = False

        records = layout.records(source_rows(source, layout, encoding))
        tables = []
        while batch := list(itertools.islice(records, _ROWS_AT_ONCE)):
            tables.append(self._table(batch))
        if not tables:
            raise InputError(f"{source_name(source)}: holds no answers")
        # In JSON, a row may leave a field out.
        self.cells = pd.concat(tables, ignore_index=True).fillna("")

    def questions(self) -> Iterator[Record]:
        """Each id's records, with the other columns that hold one value for an id."""
        for records in self._asked.values():
            for record in records:
                for name in self._varying:
                    record.others.pop(name, None)
                yield record

    def _table(self, batch: list[Record]) -> pd.DataFrame:
        if _from_sheet(batch[0]):
            self.is_sheet = True
            for record in batch:
                self._restore(record)
        columns: dict[str, list[Any]] = {
            "where": [record.where for record in batch],
            "abstained": [
                str(record.others.get("status")) == "abstained" for record in batch
            ],
        }
        roles = set().union(*(record.cells for record in batch))
        for role in roles.intersection(ANSWER_COLUMNS):
            as_text = answer_text if role == "answer" else cell_text
            columns[role] = [
                as_text(record.cells.get(role, ""), record.where).strip()
                for record in batch
            ]
        asked = roles.intersection(ASKED_COLUMNS)
        for key, record in zip(columns["id"], batch, strict=True):
            self._note_question(key, record, asked)
        return pd.DataFrame(columns)

    def _restore(self, record: Record) -> None:
        """Take off what kept a sheet's texts from being formulas."""
        if record.others.get("stage") == "human":
            raise InputError(
                f"{record.where}: holds a person's answer, which is not the system's; "
                "give the sheet as it was before the reviews were merged"
            )
        for cells in (record.cells, record.others):
            for name, cell in cells.items():
                cells[name] = as_written(cell, self._path)

    def _note_question(self, key: str, record: Record, roles: set[str]) -> None:
        """Keep an id's first record, and each that says something else of its question.

        A later row may leave the question, the passage and the gold answers blank.
        """
        if key not in self._asked:
            cells = {role: record.cells.get(role, "") for role in roles} | {"id": key}
            self._asked[key] = [Record(record.where, cells, record.others)]
            return
        known = self._asked[key]
        first = known[0]
        for name, cell in record.others.items():
            if name not in self._varying and not _same(cell, first.others.get(name)):
                self._varying.add(name)

        news = {}
        for role in roles:
            cell = record.cells.get(role)
            if _is_blank(cell):
                continue
            if _is_blank(first.cells.get(role)):
                first.cells[role] = cell
            elif not any(_same(cell, each.cells.get(role)) for each in known):
                news[role] = cell
        if news:
            known.append(Record(record.where, first.cells | news, {}))


def score_role(cells: pd.DataFrame, layout: Layout, name: str) -> str:
    """Which of "confidence" and "logprob" the log gives."""
    given = [role for role in ("confidence", "logprob") if role in cells]
    if not given:
        raise InputError(
            f"{name}: no 'confidence' or 'logprob' column; name one with "
            f"{argument('columns')} confidence=NAME or logprob=NAME"
        )
    chosen = [role for role in given if role in layout.chosen] or given
    if len(chosen) > 1:
        raise InputError(
            f"{name}: has both a confidence and a logprob, and either could be the "
            f"score; ignore one with {argument('columns')} confidence= or logprob="
        )
    return chosen[0]
