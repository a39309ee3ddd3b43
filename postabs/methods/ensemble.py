"""Ensembling: read the question and its paraphrases, and pool the probabilities of each span."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from postabs.data.shipped import PARAPHRASER
from postabs.methods.base import (
    SPAN,
    TOP,
    Method,
    best,
    check_count,
    checkpoint_provenance,
)
from postabs.models.any_reader import AnyReader


def pool(spans: pd.DataFrame, versions: pd.Series) -> pd.DataFrame:
    """Each span's `mean` and `max` probability over a question's versions. An absent span counts as 0."""
    by_span = spans.groupby([*SPAN, "text", "answer_key"], sort=False)["probability"]
    pooled = by_span.agg(mean="sum", max="max").reset_index()
    pooled["mean"] /= pooled["id"].map(versions).astype(float)
    return (
        pooled.sort_values("mean", ascending=False, kind="stable")
        .groupby("id")
        .head(TOP)
        .sort_index()
    )


@dataclass
class EnsembleMean(Method):
    """The span with the highest mean probability, over the question and up to `n` paraphrases.

    `model` is a sequence-to-sequence checkpoint, or a function from a question to a list of paraphrases.
    Those whose embedding is less like the question's than `min_similarity` are dropped.
    """

    model: str | Callable[[str], Sequence[str]] = PARAPHRASER
    n: int = 10
    min_similarity: float = 0.9
    precision: str | None = None
    name: ClassVar[str] = "ensemble-mean"
    family: ClassVar[str] = "ensemble"

    def __post_init__(self) -> None:
        check_count(self.n, "paraphrases")
        self._paraphraser: Any = None

    def provenance(self) -> dict[str, Any]:
        return {} if callable(self.model) else checkpoint_provenance(self.model)

    def paraphrases(self, questions: pd.DataFrame, reader: AnyReader) -> pd.DataFrame:
        """The paraphrases that are used: `id, paraphrase, similarity, work`. The question comes first."""
        from postabs.models.paraphraser import Paraphraser

        self._paraphraser = self._paraphraser or Paraphraser(
            self.model, self.precision or reader.precision, reader.device
        )
        return self._paraphraser.table(questions, self.n, self.min_similarity)

    def score(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: AnyReader
    ) -> pd.DataFrame:
        versions = self.paraphrases(questions, reader)
        others = versions[versions["id"].duplicated()].merge(
            questions[["id", "context", "passage_id", "normaliser"]]
        )
        asked = others.assign(
            id=others.index.astype(str), question=others["paraphrase"]
        )
        read = reader.read(asked, no_answer=bool(candidates["no_answer"].any()))
        read["id"] = others["id"].to_numpy()[read["id"].astype(int)]

        counts = versions["id"].value_counts()
        evidence = pool(pd.concat([candidates, read]), counts).astype({"id": str})
        work = (
            pd.concat([versions, read[read["rank"] == 1]]).groupby("id")["work"].sum()
        )
        return evidence.assign(
            paraphrases=evidence["id"].map(counts - 1),
            similarity=evidence["id"]
            .map(others.groupby("id")["similarity"].mean())
            .astype(float),
            work=evidence["id"].map(work).mask(evidence["id"].duplicated(), 0),
        )

    def choose(self, evidence: pd.DataFrame) -> pd.DataFrame:
        return best(evidence, evidence["mean"])


@dataclass
class EnsembleMax(EnsembleMean):
    """The same span as Mean, with its highest probability as the confidence."""

    name: ClassVar[str] = "ensemble-max"

    def choose(self, evidence: pd.DataFrame) -> pd.DataFrame:
        chosen = super().choose(evidence)
        return chosen.assign(confidence=chosen["max"])
