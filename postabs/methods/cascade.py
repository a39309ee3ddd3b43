"""Cascade: put the abstained questions to a stronger reader."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from postabs.data.shipped import STRONG_READER
from postabs.methods.base import Method, best
from postabs.methods.merge import merged_probability
from postabs.methods.provenance import Provenance, checkpoint_provenance
from postabs.models.base_reader import BaseReader

_EVIDENCE = ["id", "text", "start", "end", "answer_key", "probability", "work"]


@dataclass
class Cascade(Method):
    """Ask a stronger, slower reader, and merge its equal answers.

    Args:
        model: The second reader's name. It reads with the first reader's settings.
        precision: "fp32" or "bf16"; by default the first reader's.
    """

    model: str = STRONG_READER
    precision: str | None = None

    def __post_init__(self) -> None:
        self._loaded: dict[str, BaseReader] = {}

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
            `answer_key`, their merged `probability`, and `work`.
        """
        no_answer = bool(candidates["no_answer"].any())
        spans = self._second_reader(reader).read(questions, no_answer=no_answer)
        spans["probability"] = merged_probability(spans)
        spans["work"] = spans["work"].where(spans["rank"] == 1, 0)  # count it once
        return spans.drop_duplicates(["id", "answer_key"])[_EVIDENCE]

    def choose(self, evidence: pd.DataFrame) -> pd.DataFrame:
        """Pick the second reader's likeliest answer.

        Args:
            evidence: What `score` returned.

        Returns:
            One row a question, with the merged probability as its `confidence`.
        """
        return best(evidence, evidence["probability"])

    def provenance(self) -> Provenance:
        """The second reader's revision."""
        return checkpoint_provenance(self.model)

    def _second_reader(self, first: BaseReader | None) -> BaseReader:
        from postabs.models.reader import Reader

        settings: dict[str, Any] = {}
        if isinstance(first, Reader):
            settings = first.settings | {"device": first.device}
        settings["name"] = self.model
        settings["tau"] = 0.0  # the first reader's was chosen for its own logits
        if self.precision:
            settings["precision"] = self.precision
        setup = repr(settings)
        if setup not in self._loaded:
            self._loaded = {setup: Reader(**settings)}
        return self._loaded[setup]
