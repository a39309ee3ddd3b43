"""A reader is a name, or anything with `read(questions)`."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import pandas as pd

from postabs.data.questions import without_labels
from postabs.errors import InputError, argument
from postabs.models.base_reader import BaseReader
from postabs.models.candidates import as_candidates
from postabs.models.reader_kinds import (
    check_options,
    is_users_class,
    kind_of,
    options_of,
    source_checksum,
)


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
    """A user's reader, whose candidates are checked and completed.

    Args:
        reader: The user's object.
        made_by: Its `module:Class` as `name`, and its options, if it was given so.
    """

    needs_passage = False  # only the user's code knows

    def __init__(
        self, reader: AnyReader, made_by: dict[str, Any] | None = None
    ) -> None:
        self.reader = reader
        self.made_by = made_by
        self.name = str(getattr(reader, "name", type(reader).__name__))
        if made_by:
            self.setup = source_checksum(type(reader))

    def __repr__(self) -> str:
        return f"OwnReader({self.name!r})"

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.made_by or {"name": self.name})

    def uses_no_answer(self, questions: pd.DataFrame) -> bool:
        return False  # unknown until it has read; its empty answers say so

    def read(
        self, questions: pd.DataFrame, *, no_answer: bool | None = None
    ) -> pd.DataFrame:
        answers = self.reader.read(without_labels(questions))
        return as_candidates(answers, questions, self.name)


def as_reader(reader: str | Path | AnyReader, **options: Any) -> BaseReader:
    """Make a reader of any kind.

    Args:
        reader: A checkpoint's name or folder, extractive or generative as its config
            says; `openai:MODEL` for a server; `module:Class` for a class of your own;
            or an object with `read`.
        options: For a name, the arguments of its class, such as `precision` or
            `prompt`.

    Returns:
        A reader whose `read` gives the whole `candidates` table.

    Raises:
        InputError: There is no such reader, or its kind does not take an option.

    Example:
        >>> postabs.as_reader("google/flan-t5-small", precision="bf16")
    """
    if isinstance(reader, str | Path):
        return _by_name(reader, options)
    if isinstance(reader, type):
        raise InputError(f"a reader is an object: write {reader.__name__}()")
    if not isinstance(reader, AnyReader):
        found = type(reader).__name__
        raise InputError(f"a reader is a name or an object with `read`, not a {found}")
    if options:
        option = argument(min(options))
        raise InputError(f"{option} goes with a reader's name, not with an object")
    return reader if isinstance(reader, BaseReader) else OwnReader(reader)


def _by_name(name: str | Path, options: dict[str, Any]) -> BaseReader:
    kind = kind_of(str(name))
    check_options(str(name), kind, options)
    if not is_users_class(name):
        return kind(name, **options)
    try:
        inspect.signature(kind).bind(**options)
    except TypeError as error:
        raise InputError(f"reader '{name}': {error}") from None
    return OwnReader(kind(**options), {"name": name} | options)


def can_be_remade(reader: BaseReader) -> bool:
    """Whether its `settings` make it again. A user's object has no name to do so by."""
    return not isinstance(reader, OwnReader) or reader.made_by is not None


def remake_reader(settings: Mapping[str, Any], device: str | None = None) -> BaseReader:
    """The reader whose `settings` these are, as a system of any format stored them.

    The device is no setting. It goes to those kinds of reader that take one.
    """
    options = dict(settings)
    name = options.pop("name")
    if "overlap" in options and not is_users_class(name):
        options.setdefault("windows", "all")  # as an extractive reader did in format 1
    if device and "device" in options_of(kind_of(name)) and not is_users_class(name):
        options["device"] = device
    return as_reader(name, **options)
