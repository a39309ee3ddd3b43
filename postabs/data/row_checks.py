"""What each row of questions must be by itself, checked a column at a time."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from postabs.data.gold import means_no_answer, read_gold
from postabs.data.passages import read_context
from postabs.errors import InputError
from postabs.io.batches import Batch, Columns
from postabs.io.cells import cell_flag, column_texts
from postabs.io.passages import pointed_digest

MAX_PASSAGE_CHARACTERS = 5_000_000
_FULL_XLSX_CELL = 32_767  # characters; Excel drops the rest of what is pasted
_INTEGERS = (int, np.integer)


class RowChecks:
    """Checks the batches of one source.

    Args:
        no_answer_text: The gold answer that means "the passage has none".
        need_question: False admits rows without one.
    """

    def __init__(self, no_answer_text: str | None, need_question: bool) -> None:
        self.no_answer_text = no_answer_text
        self.need_question = need_question
        self._known: dict[str, str] = {}  # so 500 questions hold their document once

    def columns(self, batch: Batch) -> Columns:
        """The checked rows. Of several bad ones, the first is named."""
        try:
            return self._columns(batch)
        except InputError:
            # Some row is bad. Taken one at a time, it is its batch's first.
            for number in range(len(batch)):
                self._columns(batch.row(number))
            raise

    def _columns(self, batch: Batch) -> Columns:
        questions = _texts(batch, "question")
        if self.need_question and not all(map(str.strip, questions)):
            raise InputError(f"{batch.where[0]}: the question is empty")
        contexts = list(map(self._context, batch.column("context"), batch.where))
        answers, starts = self._golds(batch, contexts)
        ids = list(map(str.strip, _texts(batch, "id")))
        groups = list(map(str.strip, _texts(batch, "group")))
        golds = itertools.chain.from_iterable(filter(None, answers))
        for texts in (ids, questions, set(contexts), groups, golds):
            _check_encodable(texts, batch.where[0])
        return {
            "where": batch.where,
            "id": ids,
            "question": questions,
            "context": contexts,
            "answers": answers,
            "answer_start": starts,
            "group": groups,
        }

    def _context(self, cell: Any, where: str) -> str:
        if isinstance(cell, str) and cell in self._known:
            return self._known[cell]
        context = read_context(cell, f"{where}, context")
        _check_context(context, where)
        return self._known.setdefault(context, context)

    def _golds(
        self, batch: Batch, contexts: list[str]
    ) -> tuple[list[list[str] | None], list[int]]:
        """Each row's gold answers, and the offset of its first."""
        read = map(read_gold, batch.column("answers"), contexts, batch.where)
        answers = []
        starts = []
        hints = batch.column("answer_start")
        for (texts, start), hint in zip(read, hints, strict=True):
            answers.append(texts)
            starts.append(hint if start is None else start)

        if self.no_answer_text:
            answers = list(map(self._without_marker, answers, contexts))
        for row, flag in enumerate(batch.cells.get("is_impossible", ())):
            if cell_flag(flag, f"{batch.where[row]}, is_impossible"):
                answers[row] = []
                starts[row] = -1
        # An offset is only a hint, so a malformed one is none.
        return answers, [int(at) if isinstance(at, _INTEGERS) else -1 for at in starts]

    def _without_marker(
        self, answers: list[str] | None, context: str
    ) -> list[str] | None:
        return answers and [
            text
            for text in answers
            if not means_no_answer(text, self.no_answer_text, context)
        ]


def _texts(batch: Batch, role: str) -> list[str]:
    places = (f"{where}, {role}" for where in batch.where)
    return column_texts(batch.column(role), places)


def _check_context(context: str, where: str) -> None:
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


def _check_encodable(texts: Iterable[str], where: str) -> None:
    try:
        "".join(texts).encode()
    except UnicodeEncodeError:
        raise InputError(
            f"{where}: the text holds half of a Unicode surrogate pair"
        ) from None
