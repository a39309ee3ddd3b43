"""What a method needs of its reader and questions, and its refusal if they lack it."""

from typing import Protocol, runtime_checkable

import pandas as pd

from postabs.errors import InputError
from postabs.models.base_reader import BaseReader
from postabs.models.candidates import is_blank
from postabs.models.generative.language_model import LanguageModel


@runtime_checkable
class HasNeeds(Protocol):
    """A method that does not work with every reader, or on every question."""

    def check(self, questions: pd.DataFrame, reader: BaseReader | None) -> None:
        """Raise an `InputError` that names the method and says why."""
        ...


def check_needs(
    method: object, questions: pd.DataFrame, reader: BaseReader | None
) -> None:
    """Refuse a method that could do nothing here. Call it before any slow work."""
    if isinstance(method, HasNeeds):
        method.check(questions, reader)


def language_model(reader: BaseReader | None, method: str, does: str) -> LanguageModel:
    """The reader, if it is a language model. `does` says why the method needs one."""
    if not isinstance(reader, LanguageModel):
        found = f"{reader.name} is not one" if reader else "no reader was given"
        raise InputError(f"{method}: {does}, so it needs a language model, and {found}")
    return reader


def require_passages(questions: pd.DataFrame, method: str, why: str) -> None:
    """Refuse questions of which none has a passage."""
    if len(questions) and all(map(is_blank, questions["context"])):
        raise InputError(f"{method}: {why}, and these questions have no passages")
