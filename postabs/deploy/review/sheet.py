"""A sheet in memory: its rows, grouped by the question that they ask."""

from dataclasses import replace
from typing import Any

import pandas as pd

from postabs.deploy.review.columns import CONFIRMED, NO_ANSWER, options_in
from postabs.deploy.review.identity import Question, QuestionIndex
from postabs.deploy.review.rewrites import shown
from postabs.deploy.review.rows import Row, read_rows
from postabs.deploy.review.verdicts import Verdict, in_words
from postabs.errors import InputError
from postabs.io.editing import Edits


def _entry_for(verdict: Verdict, row: Row, as_typed: bool) -> dict[str, str]:
    """The `choice` and `typed_answer` that say a verdict in this row."""
    if verdict is None:
        return {"choice": "", "typed_answer": ""}
    if row.mark and verdict == row.mark.said:
        return {"choice": CONFIRMED, "typed_answer": ""}
    if verdict == "":
        return {"choice": NO_ANSWER, "typed_answer": ""}
    for number, option in options_in(row.cells).items():
        if option == verdict and not as_typed:
            return {"choice": number, "typed_answer": ""}
    return {"choice": "", "typed_answer": verdict}


def cells_to_change(row: Row, verdict: Verdict, as_typed: bool) -> dict[str, str]:
    """The fewest cells that must change for the row to say a verdict."""
    cells = _entry_for(verdict, row, as_typed)
    trial = replace(row, cells=dict(row.cells))
    trial.enter(cells)
    if trial.problem or trial.verdict != verdict:  # `answer` says something else
        if row.is_for_review or verdict is None:
            cells["answer"] = row.check.cells.get("answer", "") if row.check else ""
        else:
            cells["answer"] = verdict or NO_ANSWER
    return {name: text for name, text in cells.items() if row.cells[name] != text}


class Sheet:
    """The rows of a file or a DataFrame that `answer` made.

    Attributes:
        rows: In the file's order.
        asked: The rows of each question, as one may be asked more than once. Any that
            is marked comes first, to stand for the question.
        notices: What was mended in reading, in words.
    """

    def __init__(self, source: Any, encoding: str) -> None:
        self.rows, self.notices = read_rows(source, encoding)
        self.asked: dict[Question, list[Row]] = {}
        for row in self.rows:
            self.asked.setdefault(row.question, []).append(row)
        for rows in self.asked.values():
            rows.sort(key=lambda row: row.mark is None)
        self._index = QuestionIndex(self.asked)
        self._numbered = {row.number: row for row in self.rows}

    def find(self, question: Question) -> Question | None:
        """This sheet's own form of a question that was seen elsewhere, or earlier."""
        return self._index.find(question)

    @property
    def queue(self) -> list[Question]:
        """The questions that are for a person, whether answered yet or not."""
        questions = [row.question for row in self.rows if row.is_for_review]
        return list(dict.fromkeys(questions))

    def verdict(self, question: Question) -> Verdict:
        for row in self.asked[question]:
            if row.verdict is not None:
                return row.verdict
        return None

    def problem(self, question: Question) -> str:
        """Why a question's verdict cannot be read, or ""."""
        for row in self.asked[question]:
            if row.problem:
                return row.problem
            if row.verdict is not None and row.verdict != self.verdict(question):
                return (
                    f"{row.where}: id '{question.id}' was answered differently in an "
                    f"earlier row, as {in_words(self.verdict(question))}; clear one"
                )
        return ""

    def is_open(self, question: Question) -> bool:
        return self.verdict(question) is None and not self.problem(question)

    def problems(self) -> list[str]:
        problems = [self.problem(question) for question in self.asked]
        return [problem for problem in problems if problem]

    def verdicts(self) -> dict[Question, str]:
        """Every question's verdict. Raises InputError if any is unclear."""
        problems = self.problems()
        if len(problems) > 1:
            raise InputError(f"{problems[0]} (and {len(problems) - 1} more bad rows)")
        if problems:
            raise InputError(problems[0])
        verdicts = {question: self.verdict(question) for question in self.asked}
        return {key: text for key, text in verdicts.items() if text is not None}

    def edits_for(
        self, question: Question, verdict: Verdict, as_typed: bool = False
    ) -> Edits:
        """What must change for each of a question's rows to say a verdict."""
        edits = {}
        for row in self.asked[question]:
            cells = cells_to_change(row, verdict, as_typed)
            if cells:
                edits[row.number] = cells
        return edits

    def apply(self, edits: Edits) -> None:
        for number, cells in edits.items():
            self._numbered[number].enter(cells)

    def table(self) -> pd.DataFrame:
        """All cells, indexed by each row's place."""
        cells = [row.cells for row in self.rows]
        places = [row.where for row in self.rows]
        table = pd.DataFrame(cells, index=places, dtype=object)
        for name in ("answer", "typed_answer"):
            table[name] = table[name].map(shown).astype(object)
        return table
