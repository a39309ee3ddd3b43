"""Ensembling: read a question and its paraphrases, and pool each span's probability."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING

import pandas as pd

from postabs.data.shipped import PARAPHRASER
from postabs.errors import InputError
from postabs.methods.base import Method, best
from postabs.methods.provenance import Provenance, named_provenance
from postabs.methods.runner import PRICES, SPAN, TOP, no_answer_competed
from postabs.models.base_reader import BaseReader
from postabs.models.candidates import NO_OFFSET
from postabs.models.generative.language_model import LanguageModel

if TYPE_CHECKING:
    from postabs.models.paraphrasing.paraphraser import Paraphraser


def pool(spans: pd.DataFrame, versions: pd.Series) -> pd.DataFrame:
    """Each span's `mean` and `max` probability over its question's versions.

    `versions` counts them, by id. A version that lacks a span gives it 0.
    """
    by_span = spans.groupby([*SPAN, "text", "answer_key"], sort=False)["probability"]
    pooled = by_span.agg(mean="sum", max="max").reset_index()
    pooled["mean"] /= pooled["id"].map(versions).astype(float)
    ranked = pooled.sort_values("mean", ascending=False, kind="stable")
    return ranked.groupby("id").head(TOP).sort_index()


def _worded_alike(answers: pd.DataFrame, reader: BaseReader) -> pd.DataFrame:
    """Give equal answers one wording and one place, where the reader chose no span."""
    is_written = answers["start"] == NO_OFFSET
    if isinstance(reader, LanguageModel):
        is_written[:] = True
    columns = ["text", "start", "end"]
    equal = answers[is_written].groupby(["id", "answer_key"])[columns]
    answers = answers.copy()
    answers.loc[is_written, columns] = equal.transform("first")
    return answers


@dataclass
class Ensemble(Method):
    """The scoring that `EnsembleMean` and `EnsembleMax` share."""

    model: str | Callable[[str], Sequence[str]] = PARAPHRASER
    n: int = 10
    min_similarity: float = 0.9
    precision: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.n, Integral) or self.n < 1:
            raise InputError(f"n must be a whole number of paraphrases, not {self.n}")
        self._paraphraser: Paraphraser | None = None

    def paraphrases(self, questions: pd.DataFrame, reader: BaseReader) -> pd.DataFrame:
        """Write the paraphrases that will be read.

        Args:
            questions: `id` and `question`.
            reader: Whose precision and device the paraphraser follows.

        Returns:
            `id`, `paraphrase`, its cosine `similarity` with the question, and `work`.
            The question itself comes first.
        """
        from postabs.models.paraphrasing.paraphraser import Paraphraser

        if self._paraphraser is None:
            precision = self.precision or reader.writing_precision
            self._paraphraser = Paraphraser(self.model, precision, reader.device)
        return self._paraphraser.table(questions, self.n, self.min_similarity)

    def score(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: BaseReader
    ) -> pd.DataFrame:
        """Read every paraphrase, and pool the candidates.

        Args:
            questions: `id`, `question` and `context`.
            candidates: The top ten for the questions as they were asked.
            reader: What reads the paraphrases.

        Returns:
            Ten spans a question, with their `mean` and `max` probability, the number of
            `paraphrases`, their mean `similarity`, and `work`.
        """
        if reader is None:
            raise InputError("ensembling reads again, so it needs the reader")
        versions = self.paraphrases(questions, reader)
        rewrites = versions[versions["id"].duplicated()]
        rewrites = rewrites.merge(
            questions[["id", "context", "passage_id", "normaliser"]]
        )

        # Each paraphrase is read under its row number, and then gets its id back.
        asked = rewrites.assign(
            id=rewrites.index.astype(str), question=rewrites["paraphrase"]
        )
        found = reader.read(asked, no_answer=no_answer_competed(candidates))
        found["id"] = rewrites["id"].to_numpy()[found["id"].astype(int)]

        counts = versions["id"].value_counts()
        answers = pd.concat([candidates, found], ignore_index=True)
        evidence = pool(_worded_alike(answers, reader), counts).astype({"id": str})
        ids = evidence["id"]
        similarity = rewrites.groupby("id")["similarity"].mean()
        evidence["paraphrases"] = ids.map(counts - 1)
        evidence["similarity"] = ids.map(similarity).astype(float)
        paid = pd.concat([versions, found[found["rank"] == 1]])
        for price in PRICES:
            if price in paid:
                total = paid.groupby("id")[price].sum()
                evidence[price] = ids.map(total).mask(ids.duplicated(), 0)
        return evidence

    def provenance(self) -> Provenance:
        """The paraphraser's revision, unless it is a function."""
        if callable(self.model):
            return Provenance()
        return named_provenance(self.model)


@dataclass
class EnsembleMean(Ensemble):
    """Ask again in other words, and trust the answer that keeps coming back.

    Args:
        model: What writes the paraphrases: a causal or sequence-to-sequence checkpoint,
            `openai:MODEL`, or a function from a question to a list of them.
        n: The most paraphrases for a question.
        min_similarity: Paraphrases whose embedding has a lower cosine with the
            question's are dropped.
        precision: The paraphraser's; by default the reader's.
    """

    def choose(self, evidence: pd.DataFrame) -> pd.DataFrame:
        """Pick the span with the highest mean probability.

        Args:
            evidence: What `score` returned.

        Returns:
            One row a question, with that mean as its `confidence`.
        """
        return best(evidence, evidence["mean"])


@dataclass
class EnsembleMax(EnsembleMean):
    """The same span as `EnsembleMean`, with its highest probability as the confidence.

    Args:
        model: As in `EnsembleMean`.
        n: As in `EnsembleMean`.
        min_similarity: As in `EnsembleMean`.
        precision: As in `EnsembleMean`.
    """

    def choose(self, evidence: pd.DataFrame) -> pd.DataFrame:
        """Pick the span with the highest mean probability.

        Args:
            evidence: What `score` returned.

        Returns:
            One row a question, with the span's highest probability as its `confidence`.
        """
        chosen = super().choose(evidence)
        return chosen.assign(confidence=chosen["max"])
