"""A reader is a name, or anything with `read(questions)`."""

from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import pandas as pd

from postabs.data.questions import without_labels
from postabs.errors import InputError
from postabs.models.base_reader import BaseReader
from postabs.models.candidates import as_candidates


@runtime_checkable
class AnyReader(Protocol):
    """What postabs asks of a reader: one method. There is no need to subclass this.

    Example:
        >>> class FirstWord:
        ...     def read(self, questions):
        ...         words = questions["context"].str.split().str[0]
        ...         return questions[["id"]].assign(text=words, probability=0.5)
        >>> postabs.run("sample", FirstWord(), ["merge"])
    """

    def read(self, questions: pd.DataFrame, /) -> pd.DataFrame:
        """Answer questions.

        Args:
            questions: `id`, `question` and `context`, with no gold answers.

        Returns:
            Any number of rows for each question, with its `id`, an answer's `text`, and
            its `probability` from 0 to 1. The empty text means "no answer".
        """
        ...


class OwnReader(BaseReader):
    """A user's reader, whose candidates are checked and completed."""

    def __init__(self, reader: AnyReader) -> None:
        self.reader = reader
        self.name = str(getattr(reader, "name", type(reader).__name__))

    @property
    def settings(self) -> dict[str, Any]:
        return {"name": self.name}

    def uses_no_answer(self, questions: pd.DataFrame) -> bool:
        return False  # unknown until it has read; its empty answers say so

    def read(
        self, questions: pd.DataFrame, *, no_answer: bool | None = None
    ) -> pd.DataFrame:
        answers = self.reader.read(without_labels(questions))
        return as_candidates(answers, questions, self.name)


def as_reader(reader: str | Path | AnyReader) -> BaseReader:
    """The reader that a name or a user's object stands for."""
    if isinstance(reader, BaseReader):
        return reader
    if isinstance(reader, str | Path):
        from postabs.models.reader import Reader

        return Reader(reader)
    if isinstance(reader, type):
        raise InputError(f"a reader is an object: write {reader.__name__}()")
    if not isinstance(reader, AnyReader):
        found = type(reader).__name__
        raise InputError(f"a reader is a name or an object with `read`, not a {found}")
    return OwnReader(reader)
