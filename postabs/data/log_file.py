"""A log's file as columns of text, and the rows that give its questions."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from postabs.data.ids import first_rows, text_codes
from postabs.data.questions import STATUSES
from postabs.errors import InputError, argument
from postabs.io.batches import ABSENT, ROWS_AT_ONCE, Batch, Columns, Stack, each_of
from postabs.io.cells import answer_text, cell_text, column_texts, is_missing
from postabs.io.escapes import as_written
from postabs.io.layout import (
    ID_NAMES,
    PASSAGE_NAMES,
    QUESTION_COLUMNS,
    Layout,
    source_name,
    source_rows,
)
from postabs.io.memory import loading_rows

Cells = dict[str, Any]  # one row's, by role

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


def _is_blank(cell: Any) -> bool:
    return not cell.strip() if isinstance(cell, str) else is_missing(cell)


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, str) and isinstance(other, str):
        return one == other
    return repr(one) == repr(other)  # lists, arrays and NaN do not compare


def _is_news(cell: Any, first: Any) -> bool:
    return not _same(cell, first) and not _is_blank(cell)


def _varies(cell: Any, first: Any) -> bool:
    return cell is not ABSENT and not _same(cell, None if first is ABSENT else first)


def _from_sheet(batch: Batch) -> bool:
    """Whether the rows are of a sheet that `postabs answer` wrote."""
    first = {name: cells[0] for name, cells in batch.others.items()}
    return first.get("stage", ABSENT) is not ABSENT and first.get("status") in STATUSES


def _restore(batch: Batch, path: Path) -> None:
    """Take off what kept a sheet's texts from being formulas."""
    for where, stage in zip(batch.where, batch.others["stage"], strict=True):
        if stage == "human":
            raise InputError(
                f"{where}: holds a person's answer, which is not the system's; "
                "give the sheet as it was before the reviews were merged"
            )
    for columns in (batch.cells, batch.others):
        for name, cells in columns.items():
            columns[name] = [as_written(cell, path) for cell in cells]


def _answer_columns(batch: Batch) -> Columns:
    columns = {"where": batch.where}
    for role, cells in batch.cells.items():
        if role in ANSWER_COLUMNS:
            as_text = answer_text if role == "answer" else cell_text
            texts = column_texts(cells, batch.where, as_text)
            columns[role] = list(map(str.strip, texts))
    return columns


def _asked_columns(batch: Batch, passages: dict[str, str]) -> Columns:
    """`passages` are those seen so far, so that each is held once."""
    columns = {role: batch.cells[role] for role in ASKED_COLUMNS if role in batch.cells}
    if "context" in columns:
        columns["context"] = [
            passages.setdefault(cell, cell) if isinstance(cell, str) else cell
            for cell in columns["context"]
        ]
    return columns


def _note(cells: Cells, known: list[Cells]) -> Cells:
    """What a row says of its question that is new. It fills the first row's blanks."""
    first = known[0]
    news = {}
    for role, cell in cells.items():
        if _is_blank(cell):
            continue
        if _is_blank(first[role]):
            first[role] = cell
        elif not any(_same(cell, each[role]) for each in known):
            news[role] = cell
    return news


def _taken(columns: dict[Any, pd.Series], rows: np.ndarray) -> Columns:
    """The cells at some positions."""
    low = rows.min()
    near = slice(low, rows.max() + 1)  # taking from a whole column would copy it
    return {
        name: column.iloc[near].iloc[rows - low].tolist()
        for name, column in columns.items()
    }


class LogFile:
    """One pass over a log.

    Attributes:
        cells: A row for each of the log's: its place in `where`, whether it
            `abstained` by its status, and a column of texts for each role that it has.
        is_first: For each row, whether it is the first of its id.
        others: The other columns that hold one value for an id, with every row.
        is_sheet: Whether `postabs answer` wrote it.
    """

    def __init__(self, source: Any, layout: Layout, encoding: str) -> None:
        name = source_name(source)
        self.is_sheet = False
        answers = Stack()
        asked = Stack(loose=["context"])
        others = Stack(blank=ABSENT)
        passages: dict[str, str] = {}
        with loading_rows():
            for batch in layout.batches(source_rows(source, layout, encoding)):
                if _from_sheet(batch):
                    self.is_sheet = True
                    _restore(batch, Path(name))
                answers.add(_answer_columns(batch), len(batch))
                asked.add(_asked_columns(batch, passages), len(batch))
                others.add(batch.others, len(batch))

        self.cells = pd.DataFrame(answers.columns(), copy=False)
        if self.cells.empty:
            raise InputError(f"{name}: holds no answers")
        self._asked = asked.columns()
        self._firsts = first_rows(text_codes(self.cells["id"]))
        self.is_first = self._firsts == np.arange(len(self.cells))
        self._later = np.flatnonzero(~self.is_first)

        columns = others.columns()
        self.cells["abstained"] = False
        if "status" in columns:
            statuses = each_of(columns["status"])
            self.cells["abstained"] = [str(cell) == "abstained" for cell in statuses]
        self.others = {
            name: column
            for name, column in columns.items()
            if not any(map(_varies, *self._later_and_first(column)))
        }

    def _later_and_first(self, column: pd.Series) -> list[Iterator[Any]]:
        """The cells of the later rows of ids, and those of these ids' first rows."""
        both = (self._later, self._firsts[self._later])
        return [each_of(column.iloc[rows]) for rows in both]

    def questions(self) -> Iterator[Batch]:
        """Each id's first row, and each that says something else of its question."""
        revised = self._revised_rows()
        is_kept = self.is_first.copy()
        is_kept[list(revised)] = True
        kept = np.flatnonzero(is_kept)
        kept = kept[np.argsort(self._firsts[kept], kind="stable")]

        columns = {"where": self.cells["where"], "id": self.cells["id"], **self._asked}
        for start in range(0, len(kept), ROWS_AT_ONCE):
            rows = kept[start : start + ROWS_AT_ONCE]
            cells = _taken(columns, rows)
            others = _taken(self.others, rows)
            for number, row in enumerate(rows.tolist()):
                if row not in revised:
                    continue
                for role, cell in revised[row].items():
                    cells[role][number] = cell
                if not self.is_first[row]:
                    for column in others.values():
                        column[number] = ABSENT
            yield Batch(cells.pop("where"), cells, others)

    def _revised_rows(self) -> dict[int, Cells]:
        """By position, the questions of the ids whose rows do not all agree.

        A later row may leave the question, the passage and the gold answers blank.
        """
        differs = np.zeros(len(self._later), bool)
        for column in self._asked.values():
            differs |= np.fromiter(map(_is_news, *self._later_and_first(column)), bool)
        later = self._later[differs]
        if not len(later):
            return {}

        rows = np.union1d(later, self._firsts[later])
        columns = _taken(self._asked, rows)
        revised = {}
        by_first: dict[int, list[Cells]] = {}
        for number, row in enumerate(rows.tolist()):
            cells = {role: column[number] for role, column in columns.items()}
            known = by_first.setdefault(self._firsts[row], [])
            if not known:
                revised[row] = cells
            elif news := _note(cells, known):
                revised[row] = known[0] | news
            else:
                continue
            known.append(revised[row])
        return revised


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
