"""REToP: re-examine the top ten predictions with an auxiliary model."""

from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from postabs.data.shipped import fitted_provenance
from postabs.data.text import NULL_KEY
from postabs.errors import InputError
from postabs.methods.base import Method, best
from postabs.models.any_reader import AnyReader


@dataclass
class REToP(Method):
    """Confidence is `alpha` x the reader's probability + (1 - `alpha`) x the auxiliary `model`'s score."""

    alpha: float = 0.6
    model: str = "mini-retop"
    precision: str | None = None  # by default the reader's
    cheap: ClassVar[tuple[str, ...]] = ("alpha",)

    def __post_init__(self) -> None:
        if not 0 <= self.alpha <= 1:
            raise InputError(f"alpha must be from 0 to 1, not {self.alpha}")
        self._loaded: dict[tuple, Any] = {}

    def provenance(self) -> dict[str, Any]:
        return fitted_provenance(self.model, "retop")

    def _fill(
        self,
        evidence: pd.DataFrame,
        rows: pd.Series,
        questions: pd.DataFrame,
        reader: AnyReader,
    ) -> None:
        """Run the auxiliary model on these rows, loading it only if there are any."""
        rows = rows & (evidence["answer_key"] != NULL_KEY)
        if rows.any():
            from postabs.models.auxiliary import Auxiliary

            precision = self.precision or getattr(reader, "precision", "fp32")
            key = self.model, precision, getattr(reader, "device", None)
            if key not in self._loaded:
                self._loaded = {key: Auxiliary(*key)}
            evidence.loc[rows, ["auxiliary", "work"]] = self._loaded[key].score(
                questions, evidence[rows]
            )

    def score(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: AnyReader
    ) -> pd.DataFrame:
        evidence = candidates.assign(auxiliary=0.0, work=0.0)
        self._fill(evidence, evidence["rank"] > 0, questions, reader)
        return evidence

    def score_above(
        self,
        threshold: float,
        questions: pd.DataFrame,
        candidates: pd.DataFrame,
        reader: AnyReader,
    ) -> pd.DataFrame:
        """Rank by rank, skip candidates that could neither pass nor win with an auxiliary score of 1."""
        evidence = candidates.assign(auxiliary=0.0, work=0.0)
        ceiling = self.confidence(evidence.assign(auxiliary=1.0))
        for rank in sorted(set(evidence["rank"])):
            to_beat = self.confidence(evidence).groupby(evidence["id"]).transform("max")
            hopeful = (ceiling > threshold) & (ceiling >= to_beat)
            self._fill(
                evidence, hopeful & (evidence["rank"] == rank), questions, reader
            )
        return evidence

    def confidence(self, evidence: pd.DataFrame) -> pd.Series:
        blend = (
            self.alpha * evidence["probability"]
            + (1 - self.alpha) * evidence["auxiliary"]
        )
        return blend.where(evidence["answer_key"] != NULL_KEY, evidence["probability"])

    def choose(self, evidence: pd.DataFrame) -> pd.DataFrame:
        return best(evidence, self.confidence(evidence))
