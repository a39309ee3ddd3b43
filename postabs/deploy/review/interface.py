"""`Review`: a sheet of answers, as programs use it."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from postabs.data.questions import load
from postabs.deploy.review.columns import FROM_REVIEW
from postabs.deploy.review.identity import Question
from postabs.deploy.review.merging import merge
from postabs.deploy.review.saving import SheetFile
from postabs.deploy.review.sheet import Sheet
from postabs.deploy.review.verdicts import Verdict, entry_in
from postabs.errors import InputError
from postabs.io.passages import pointed_digest


class Review:
    """A sheet that `answer` wrote, with whatever people have entered so far.

    Args:
        source: The sheet's file, or its DataFrame.
        encoding: That of a text file which is not UTF-8.

    Raises:
        InputError: If the source is no such sheet.

    Example:
        >>> review = postabs.Review("answers.xlsx")
        >>> review.decide("17", choice=2)
        >>> postabs.write_table(review.merged(), "merged.xlsx")
    """

    def __init__(self, source: Any, encoding: str = "utf-8") -> None:
        self.source = source
        self.encoding = encoding
        self._own_verdicts: dict[Question, Verdict] = {}
        self._file: SheetFile | None = None
        if isinstance(source, str | Path):
            self._file = SheetFile(Path(source), encoding)
            self._opened = self._file.sheet
        else:
            self._opened = Sheet(source, encoding)

    def _current(self) -> Sheet:
        """The sheet as it is now, since people may be working on it."""
        if self._file is None:
            return self._opened
        self._file.refresh()
        return self._file.sheet

    def _with_notices_given(self) -> Sheet:
        sheet = self._current()
        for notice in sheet.notices:
            warnings.warn(notice, stacklevel=3)
        return sheet

    @property
    def sheet(self) -> pd.DataFrame:
        """Every row and column, indexed by each row's place in the file."""
        return self._current().table()

    @property
    def queue(self) -> pd.DataFrame:
        """The abstained and the marked questions' rows, once each, reviewed or not."""
        sheet = self._current()
        places = [sheet.asked[question][0].where for question in sheet.queue]
        return sheet.table().loc[places]

    @property
    def problems(self) -> list[str]:
        """A line for each row that cannot be merged until someone mends it."""
        return self._current().problems()

    def verdicts(self) -> dict[str, str]:
        """People's answers so far.

        Returns:
            Each reviewed question's answer, by id. The empty text is "no answer".

        Raises:
            InputError: If a row is unclear, or reviewed questions share an id.
        """
        by_id = {}
        for question, verdict in self._with_notices_given().verdicts().items():
            if question.id in by_id:
                raise _shared_id(question.id)
            by_id[question.id] = verdict
        return by_id

    def _question_with(self, question_id: str) -> Question:
        """The question that had this id when the sheet was opened, or else has now."""
        for sheet in (self._opened, self._current()):
            found = [each for each in sheet.asked if each.id == str(question_id)]
            if len(found) > 1:
                raise _shared_id(question_id)
            if found:
                return found[0]
        raise InputError(f"{self.source}: has no id '{question_id}'")

    def _saving_file(self) -> SheetFile:
        if self._file is None:
            raise InputError(
                "decisions are saved at once, so open the review from a file"
            )
        return self._file

    def decide(
        self,
        question_id: str,
        choice: int | str = "",
        typed: str = "",
        *,
        replace: bool = False,
    ) -> None:
        """Save a decision at once. Only its own cells in the file change.

        With neither a choice nor a typed answer, nothing happens.

        Args:
            question_id: The question's id.
            choice: An option's number, "no answer", or "ok" to confirm an answer that
                is marked to be checked.
            typed: An answer in the reviewer's own words.
            replace: Whether to replace an answer that this `Review` did not enter.

        Raises:
            InputError: If there is no such question or option, or the question already
                has another answer.
        """
        file = self._saving_file()
        question = self._question_with(question_id)
        sheet = file.sheet if question in file.sheet.asked else self._opened
        row = sheet.asked[question][0]
        entry = {"choice": str(choice), "typed_answer": typed}
        verdict = entry_in(row.cells | entry, row.where, row.mark)
        if verdict is None:
            return
        known = self._own_verdicts.get(question)
        file.save(question, verdict, known=known, replace=replace, as_typed=bool(typed))
        self._own_verdicts[question] = verdict

    def withdraw(self, question_id: str) -> None:
        """Take back a question's decision, so that it is open again.

        Args:
            question_id: The question's id.

        Raises:
            InputError: If there is no such question.
        """
        self._saving_file().save(self._question_with(question_id), None, replace=True)

    def merged(self, into: Any = None) -> pd.DataFrame:
        """The answers, with people's among them.

        Args:
            into: The whole sheet, as a file or a DataFrame, if this is a part of it.

        Returns:
            The sheet's rows and columns. A reviewed row has the person's `answer`, the
            `status` "answered" or "no_answer", the `stage` "human" and no `confidence`.

        Raises:
            InputError: If a row is unclear, a reviewed question is not in `into`, or
                the two sheets answer one question differently.
        """
        part = self._with_notices_given()
        if into is None:
            return merge(part, part)
        return merge(part, Review(into, self.encoding)._with_notices_given())

    def labels(self) -> pd.DataFrame:
        """The reviewed questions, labelled. They can fit a method, but never certify.

        Returns:
            A `questions` table, whose gold `answers` are the reviewers' own.

        Raises:
            InputError: If nothing is reviewed yet, or the passages are missing.
        """
        sheet = self._with_notices_given()
        records = []
        for question, verdict in sheet.verdicts().items():
            row = sheet.asked[question][0]
            if pointed_digest(row.cells.get("context")):
                raise InputError(
                    f"{row.where}: the row that held its passage is gone; "
                    "merge this file into the whole sheet first"
                )
            if "context" in row.cells:
                record = {"answers": [verdict] if verdict else []}
                for name in ("id", "question", "context"):
                    record[name] = row.cells[name]
                records.append(record)
        if not records:
            raise InputError(
                "to serve as labels, a sheet needs reviewed rows and its context column"
            )
        return load(records).assign(**{FROM_REVIEW: True})


def current_sheet(source: Any, encoding: str) -> Sheet:
    """A file's or a DataFrame's rows as they are now, with lost decisions put back."""
    return Review(source, encoding)._with_notices_given()


def _shared_id(question_id: str) -> InputError:
    return InputError(
        f"different questions have the id '{question_id}', so it names none of them; "
        "use `merged` or the widget, which go by content"
    )
