"""Other methods' scores as features, for the reranker and for `fuse`."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from postabs.errors import InputError
from postabs.methods.base import Method
from postabs.methods.learned.base import Learned
from postabs.methods.naming import evidence_name
from postabs.methods.needs import check_needs
from postabs.methods.provenance import Provenance, provenance_of
from postabs.methods.registry import by_label
from postabs.methods.runner import GRADES, PRICES, SPAN, gather
from postabs.models.base_reader import BaseReader

Uses = Sequence[Method | str] | str

# Columns of another method's evidence that are no score of its own.
_NOT_SCORES = {
    *SPAN,
    "answer_key",
    *PRICES,
    "rank",
    "score",
    "start_logprob",
    "end_logprob",
    "null_score",
}


@dataclass
class Borrower(Learned):
    """A learned method whose features include the scores of the methods it `uses`."""

    uses: Uses = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.uses, str):
            self.uses = self.uses.split("+")
        self.uses = tuple(self.uses)
        self._others = by_label(self.uses)
        self._held: Mapping[str, pd.DataFrame] = {}

    @property
    def others(self) -> Mapping[str, Method]:
        """The methods in `uses`, by label."""
        return self._others

    def reusing(self, evidence: Mapping[str, pd.DataFrame]) -> Self:
        """Make a copy that looks scores up, where a run has them already.

        Args:
            evidence: As in `Run.evidence`, for all the questions to be scored.

        Returns:
            A method with the same results.
        """
        twin = copy(self)
        twin._held = evidence
        return twin

    def check(self, questions: pd.DataFrame, reader: BaseReader | None) -> None:
        """Refuse if a method that it uses could do nothing.

        Args:
            questions: Those to be attempted.
            reader: The first stage's, if it is known.
        """
        for method in self._others.values():
            try:
                check_needs(method, questions, reader)
            except InputError as error:
                raise InputError(f"{self.kind} uses {error}") from None

    def provenance(self) -> Provenance:
        """A checksum of what was learned, its reader, and what it `uses`."""
        revisions = {}
        for label, method in self._others.items():
            revisions[label] = provenance_of(method).revision
        return replace(super().provenance(), uses=revisions or None)

    def _borrowed_scores(
        self,
        questions: pd.DataFrame,
        candidates: pd.DataFrame,
        answers: pd.DataFrame,
        reader: BaseReader,
    ) -> pd.DataFrame:
        """The other methods' numbers for `answers`, which are rows of `candidates`.

        Returns:
            With the index of `answers`, columns such as "retop auxiliary". Each
            question's first row carries what the methods cost. A missing number is 0.
        """
        scores = pd.DataFrame(index=answers.index)
        for label, method in self._others.items():
            evidence = self._evidence_of(method, questions, candidates, reader)
            scores = scores.join(_scores_in(evidence, answers, label))
            for price in evidence.columns.intersection(PRICES):
                paid = answers["id"].map(evidence.groupby("id")[price].sum())
                once = paid.mask(answers["id"].duplicated()).fillna(0)
                scores[price] = scores.get(price, 0) + once
        return scores.fillna(0)

    def _evidence_of(
        self,
        method: Method,
        questions: pd.DataFrame,
        candidates: pd.DataFrame,
        reader: BaseReader,
    ) -> pd.DataFrame:
        held = self._held.get(evidence_name(method))
        if held is None:
            return gather(method, questions, candidates, reader)
        asked = held["id"].isin(questions["id"])
        return held[asked].drop(columns=GRADES, errors="ignore")


def _scores_in(evidence: pd.DataFrame, spans: pd.DataFrame, label: str) -> pd.DataFrame:
    """Another method's numbers for each of these spans."""
    # Answers that are not in the passage all have the same offsets.
    same = [*SPAN, "answer_key"] if "answer_key" in evidence else SPAN
    rows = spans[same].merge(evidence.drop_duplicates(same), "left", same)
    numbers = rows.set_axis(spans.index).select_dtypes("number")
    scores = [name for name in numbers if name not in _NOT_SCORES]
    return numbers[scores].add_prefix(f"{label} ")
