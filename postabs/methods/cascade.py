"""Cascade: put the abstained questions to a stronger reader."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from postabs.data.shipped import STRONG_READER
from postabs.methods.base import Method, best, checkpoint_provenance
from postabs.methods.merge import merged_probability
from postabs.models.any_reader import AnyReader


@dataclass
class Cascade(Method):
    """`model` reads with the first reader's settings (`precision` aside), and its equal answers merge."""

    model: str = STRONG_READER
    precision: str | None = None

    def __post_init__(self) -> None:
        self._loaded: dict[str, AnyReader] = {}

    def provenance(self) -> dict[str, Any]:
        return checkpoint_provenance(self.model)

    def score(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: AnyReader
    ) -> pd.DataFrame:
        from postabs.models.reader import Reader

        settings: dict[str, Any] = (
            reader.settings | {"device": reader.device} if reader else {}
        )
        settings |= {"name": self.model, "tau": 0.0}
        settings |= {"precision": self.precision} if self.precision else {}
        if (key := repr(settings)) not in self._loaded:
            self._loaded = {key: Reader(**settings)}
        spans = self._loaded[key].read(
            questions, no_answer=bool(candidates["no_answer"].any())
        )
        spans = spans.assign(
            probability=merged_probability(spans),
            work=spans["work"].where(spans["rank"] == 1, 0),
        )
        distinct = spans.drop_duplicates(["id", "answer_key"])
        return distinct[
            ["id", "text", "start", "end", "answer_key", "probability", "work"]
        ]

    def choose(self, evidence: pd.DataFrame) -> pd.DataFrame:
        return best(evidence, evidence["probability"])
