"""What every reader gives the rest of the package. Naming it loads no torch."""

from abc import ABC, abstractmethod
from typing import Any

import pandas as pd

INT8 = "int8"  # a precision that only span models have


class BaseReader(ABC):
    """A reader as runs, methods and systems see it.

    Attributes:
        name: What reports call it.
        revision: Which version of the model it is, or None if that cannot be known.
        setup: A checksum of a local model's config and tokenizer, if it is one.
        precision: That of its arithmetic, which a method's own model follows.
        device: Where it runs, or None for the best that there is.
        needs_passage: Whether questions must come with passages.
    """

    name: str
    revision: str | None = None
    setup: str | None = None
    precision: str = "fp32"
    device: str | None = None
    needs_passage: bool = True

    @property
    def writing_precision(self) -> str:
        """The precision that a method's model follows if it writes text."""
        return "fp32" if self.precision == INT8 else self.precision

    @property
    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """All that the scores depend on, as JSON can hold it."""

    @abstractmethod
    def uses_no_answer(self, questions: pd.DataFrame) -> bool:
        """Whether "the passage has none" is a candidate for these questions."""

    @abstractmethod
    def read(
        self, questions: pd.DataFrame, *, no_answer: bool | None = None
    ) -> pd.DataFrame:
        """The `candidates` table for these questions."""
