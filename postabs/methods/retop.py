"""REToP: re-examine the top ten predictions with an auxiliary model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import pandas as pd

from postabs.data.text import NULL_KEY
from postabs.errors import InputError
from postabs.methods.base import Method, best
from postabs.methods.needs import language_model, require_passages
from postabs.methods.provenance import Provenance, fitted_provenance
from postabs.models.base_reader import BaseReader
from postabs.models.candidates import is_blank
from postabs.models.generative.language_model import LanguageModel

if TYPE_CHECKING:
    from postabs.models.auxiliary import Auxiliary

SELF = "self"  # as `model`: the reader judges its own candidates


@dataclass
class REToP(Method):
    """Let a second model judge each of the top ten, and blend the two opinions.

    Args:
        alpha: The weight of the reader's probability, from 0 to 1. The auxiliary
            model's score has the rest.
        model: The auxiliary model: "mini-retop", or a folder from `train_retop`. It
            judges spans of the passage. "self" asks a language model for its own
            verdict instead, as happens anyway on a question with no passage.
        precision: "fp32", "bf16" or "int8"; by default the reader's.

    Example:
        >>> attempts = postabs.REToP(alpha=0.6).attempt(questions, candidates, reader)
    """

    alpha: float = 0.6
    model: str = "mini-retop"
    precision: str | None = None
    cheap: ClassVar[tuple[str, ...]] = ("alpha",)

    def __post_init__(self) -> None:
        if not 0 <= self.alpha <= 1:
            raise InputError(f"alpha must be from 0 to 1, not {self.alpha}")
        self._loaded: dict[tuple, Auxiliary] = {}

    def check(self, questions: pd.DataFrame, reader: BaseReader | None) -> None:
        """Refuse if there would be nothing to judge with.

        Args:
            questions: Those to be attempted.
            reader: The first stage's, if it is known.
        """
        if self.model == SELF:
            self._language_model(reader)
        elif reader and reader.needs_passage:
            return  # it has no candidates without a passage, so none goes unjudged
        elif not isinstance(reader, LanguageModel):
            require_passages(questions, "retop", "judges spans of the passage")

    def score(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: BaseReader
    ) -> pd.DataFrame:
        """Have the auxiliary model judge every candidate.

        Args:
            questions: `id`, `question` and `context`.
            candidates: Their top ten.
            reader: Whose precision and device the auxiliary model follows.

        Returns:
            The candidates with `auxiliary`, the model's probability that each is right,
            and its `work`. An answer that is not in its passage gets 0, unless the
            reader itself is the judge.
        """
        evidence = candidates.assign(auxiliary=0.0, work=0.0)
        self._judge(evidence, evidence.index, questions, reader)
        return evidence

    def score_above(
        self,
        threshold: float,
        questions: pd.DataFrame,
        candidates: pd.DataFrame,
        reader: BaseReader,
    ) -> pd.DataFrame:
        """`score`, skipping candidates that could neither pass nor win.

        Args:
            threshold: What the confidence must exceed.
            questions: As in `score`.
            candidates: As in `score`.
            reader: As in `score`.

        Returns:
            Evidence that gives the same decisions at this threshold.
        """
        evidence = candidates.assign(auxiliary=0.0, work=0.0)
        at_best = self.confidence(evidence.assign(auxiliary=1.0))
        has_spans = len(self._left_to_reader(questions, reader)) < len(questions)
        if has_spans and self._auxiliary(reader).reads_once:
            rows = evidence.index[at_best > threshold]  # further ranks cost no more
            self._judge(evidence, rows, questions, reader)
            return evidence
        for rank in sorted(set(evidence["rank"])):
            so_far = self.confidence(evidence)
            to_beat = so_far.groupby(evidence["id"]).transform("max")
            hopeful = (at_best > threshold) & (at_best >= to_beat)
            rows = evidence.index[hopeful & (evidence["rank"] == rank)]
            self._judge(evidence, rows, questions, reader)
        return evidence

    def confidence(self, evidence: pd.DataFrame) -> pd.Series:
        """Blend the reader's probability with the auxiliary score.

        Args:
            evidence: What `score` returned.

        Returns:
            A number from 0 to 1 for each row. "No answer" keeps its probability.
        """
        probability = evidence["probability"]
        blend = self.alpha * probability + (1 - self.alpha) * evidence["auxiliary"]
        return blend.where(evidence["answer_key"] != NULL_KEY, probability)

    def choose(self, evidence: pd.DataFrame) -> pd.DataFrame:
        """Pick the candidate with the highest blend.

        Args:
            evidence: What `score` returned.

        Returns:
            One row a question, with the blend as its `confidence`.
        """
        return best(evidence, self.confidence(evidence))

    def provenance(self) -> Provenance:
        """The auxiliary model's revision, and the reader that it was trained for."""
        if self.model == SELF:
            return Provenance()
        return fitted_provenance(self.model, "retop")

    def _judge(
        self,
        evidence: pd.DataFrame,
        rows: pd.Index,
        questions: pd.DataFrame,
        reader: BaseReader | None,
    ) -> None:
        """Fill in the auxiliary scores of those of these rows that can be judged."""
        answers = evidence.loc[rows]
        answers = answers[answers["answer_key"] != NULL_KEY]
        by_reader = answers["id"].isin(self._left_to_reader(questions, reader))
        if by_reader.any():
            model = self._language_model(reader)
            verdicts = model.verdicts(questions, answers[by_reader])
            verdicts = verdicts.rename(columns={"verdict": "auxiliary"})
            for column in verdicts:
                evidence.loc[verdicts.index, column] = verdicts[column]

        spans = answers[~by_reader & (answers["end"] > answers["start"])]
        if len(spans):
            scores = self._auxiliary(reader).score(questions, spans)
            evidence.loc[spans.index, ["auxiliary", "work"]] = scores

    def _left_to_reader(
        self, questions: pd.DataFrame, reader: BaseReader | None
    ) -> list[str]:
        """The ids of the questions whose candidates get the reader's own verdict."""
        if self.model == SELF:
            return questions["id"].tolist()
        if not isinstance(reader, LanguageModel):
            return []
        return questions["id"][questions["context"].map(is_blank)].tolist()

    def _language_model(self, reader: BaseReader | None) -> LanguageModel:
        return language_model(
            reader, f"retop,model={SELF}", "asks the reader about its own answers"
        )

    def _auxiliary(self, reader: BaseReader | None) -> "Auxiliary":
        from postabs.models.auxiliary import Auxiliary

        precision = self.precision or (reader.precision if reader else "fp32")
        device = reader.device if reader else None
        setup = (self.model, precision, device)
        if setup not in self._loaded:
            self._loaded = {setup: Auxiliary(*setup)}
        return self._loaded[setup]
