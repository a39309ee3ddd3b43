"""Cascade: put the abstained questions to a stronger reader."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from postabs.data.shipped import STRONG_READER
from postabs.errors import InputError
from postabs.methods.base import Method, best
from postabs.methods.merge import merged_probability
from postabs.methods.needs import require_passages
from postabs.methods.provenance import Provenance, named_provenance
from postabs.methods.runner import distinct_answers, no_answer_competed
from postabs.models.any_reader import OwnReader, as_reader
from postabs.models.base_reader import BaseReader
from postabs.models.reader_kinds import (
    is_users_class,
    kind_of,
    options_of,
)


@dataclass
class Cascade(Method):
    """Ask a stronger, slower reader, and merge its equal answers.

    Args:
        model: The second reader's name, of any kind that `as_reader` takes. After an
            extractive reader, another takes its settings; after a language model,
            another takes its prompt.
        precision: "fp32", "bf16" or "int8"; by default the first reader's.
    """

    model: str = STRONG_READER
    precision: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.model, str | Path):
            raise InputError(
                "cascade: its model is a reader's name, such as a Hub id, openai:MODEL "
                f"or module:Class, not a {type(self.model).__name__}"
            )
        self._loaded: dict[str, BaseReader] = {}

    def check(self, questions: pd.DataFrame, reader: BaseReader | None) -> None:
        """Refuse a second reader that needs passages, if there are none.

        Args:
            questions: Those to be attempted.
            reader: The first stage's, if it is known.
        """
        if self._second_reader(reader).needs_passage:
            require_passages(questions, "cascade", f"{self.model} reads passages")

    def score(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: BaseReader
    ) -> pd.DataFrame:
        """Read the questions again with the second reader.

        Args:
            questions: `id`, `question` and `context`.
            candidates: The first reader's, which show whether "no answer" competes.
            reader: The first reader.

        Returns:
            The second reader's distinct answers: `id`, `text`, `start`, `end`,
            `answer_key`, their merged `probability`, `work`, and any `cost`.
        """
        no_answer = no_answer_competed(candidates)
        found = self._second_reader(reader).read(questions, no_answer=no_answer)
        return distinct_answers(found.assign(probability=merged_probability(found)))

    def choose(self, evidence: pd.DataFrame) -> pd.DataFrame:
        """Pick the second reader's likeliest answer.

        Args:
            evidence: What `score` returned.

        Returns:
            One row a question, with the merged probability as its `confidence`.
        """
        return best(evidence, evidence["probability"])

    def provenance(self) -> Provenance:
        """The second reader's revision; for a user's class, that of its source."""
        return named_provenance(self.model)

    def _second_reader(self, first: BaseReader | None) -> BaseReader:
        first_setup = (first.settings, first.device) if first else None
        setup = repr((self.model, self.precision, first_setup))
        if setup not in self._loaded:
            options = self._inherited(first) if first else {}
            if self.precision:
                options["precision"] = self.precision
            self._loaded = {setup: as_reader(self.model, **options)}
        return self._loaded[setup]

    def _inherited(self, first: BaseReader) -> dict[str, Any]:
        """The first reader's settings that mean the same to the second."""
        if is_users_class(self.model):
            return {}  # it has settings of its own
        kind = kind_of(str(self.model))
        offered = {"precision": first.precision, "device": first.device}
        if not isinstance(first, OwnReader):
            offered |= first.settings
        if "overlap" not in options_of(kind):  # it is no extractive reader
            offered["precision"] = first.writing_precision
        names = {"precision", "device", "prompt"}
        if isinstance(first, kind) and "overlap" in offered:
            # Not tau, which was chosen for the first reader's own logits.
            names |= {"max_length", "overlap", "max_question", "max_answer", "windows"}
        names &= offered.keys() & options_of(kind)
        return {name: offered[name] for name in sorted(names)}
