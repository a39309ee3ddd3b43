"""Fuse: one probability from the scores of the reader and of other methods."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import logit

from postabs.data.questions import checksum, split_by_group
from postabs.errors import InputError
from postabs.evaluation.matching import Match
from postabs.methods.base import Method
from postabs.methods.learned.base import Learned
from postabs.methods.learned.logistic import Weights, fit_weights
from postabs.methods.learned.uses import Uses, borrowed_scores, listed, revisions_of
from postabs.methods.merge import merged_probability
from postabs.methods.naming import evidence_name
from postabs.methods.needs import check_needs
from postabs.methods.provenance import Provenance
from postabs.methods.registry import by_label
from postabs.methods.runner import GRADES, PRICES, blind
from postabs.models.base_reader import BaseReader

# A method's own opinion is the first of these columns that its evidence has.
_OPINIONS = ("learned", "auxiliary", "mean", "verdict", "probability")
_DOUBT = 1e-3  # no single score counts as surer than this, either way
_SPREAD = 0.3  # of a weight around an equal share, before any label is seen


@dataclass
class Fuse(Learned):
    """Weigh the reader's, the reranker's and an auxiliary model's opinions together.

    It is a logistic regression on their log-odds for each distinct candidate.

    Args:
        model: "mini-fuse", or a folder that `save` wrote. `fit` replaces it.
        uses: The methods whose opinions join the reader's. Others take a `fit`.

    Example:
        >>> attempts = postabs.Fuse().attempt(questions, candidates, reader)
    """

    model: str = "mini-fuse"
    uses: Uses = ("reranker", "retop")
    kind: ClassVar[str] = "fuse"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.uses = listed(self.uses)
        self._others = by_label(self.uses)
        self._held: Mapping[str, pd.DataFrame] = {}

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
                raise InputError(f"fuse uses {error}") from None

    def score(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: BaseReader
    ) -> pd.DataFrame:
        """Gather the opinions of each distinct candidate, and fuse them.

        Args:
            questions: `id`, `question` and `context`.
            candidates: Their top ten.
            reader: For the methods in `uses`.

        Returns:
            The distinct candidates, with the fused probability in `learned`. What went
            into it, from 0 to 1, is under `reader` and each used method's name.
        """
        return self._predict(questions, candidates, reader, keep_features=True)

    def provenance(self) -> Provenance:
        """The weights' checksum, their reader, and the revisions of what it `uses`."""
        return replace(super().provenance(), uses=revisions_of(self._others))

    def _features(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: BaseReader
    ) -> pd.DataFrame:
        others = dict(self._others)
        for label, method in others.items():
            if evidence_name(method) in self._held:
                others[label] = _LookUp(self._held[evidence_name(method)])
        return _opinions(others, questions, candidates, reader)

    def _features_to_fit(
        self,
        labelled: pd.DataFrame,
        candidates: pd.DataFrame,
        reader: BaseReader,
        match: Match,
    ) -> pd.DataFrame:
        """Trees look too good on their own labels, so each half gets the other's."""
        data = checksum(labelled)
        have_seen = {
            label: method
            for label, method in self._others.items()
            if isinstance(method, Learned) and method.fitted.data == data
        }
        if not have_seen:
            return super()._features_to_fit(labelled, candidates, reader, match)

        first, second = split_by_group(labelled, 0.5)
        parts = []
        for taught, judged in ((first, second), (second, first)):
            others = dict(self._others)
            for label, method in have_seen.items():
                others[label] = copy(method).fit(taught, candidates, reader, match)
            own = candidates[candidates["id"].isin(judged["id"])]
            parts.append(_opinions(others, blind(judged, own)[0], own, reader))
        return pd.concat(parts).sort_index()

    def _learn(
        self, features: pd.DataFrame, right: np.ndarray
    ) -> tuple[Weights, np.ndarray]:
        log_odds = self._inputs(features.to_numpy())  # (candidates, opinions)
        equal_shares = [1 / features.shape[1]] * features.shape[1]
        weights = np.array(fit_weights(log_odds, right, equal_shares, _SPREAD))
        influence = np.abs(weights[1:]) * log_odds.std(axis=0)
        return Weights(weights), influence

    def _inputs(self, features: np.ndarray) -> np.ndarray:
        return logit(features.astype(float).clip(_DOUBT, 1 - _DOUBT))


@dataclass
class _LookUp(Method):
    """Stands in for a method whose evidence is at hand."""

    evidence: pd.DataFrame

    def score(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: BaseReader
    ) -> pd.DataFrame:
        asked = self.evidence["id"].isin(questions["id"])
        return self.evidence[asked].drop(columns=GRADES, errors="ignore")


def _opinions(
    others: Mapping[str, Method],
    questions: pd.DataFrame,
    candidates: pd.DataFrame,
    reader: BaseReader,
) -> pd.DataFrame:
    """For each distinct candidate, a probability from the reader and each method."""
    distinct = candidates.drop_duplicates(["id", "answer_key"])
    scores = borrowed_scores(others, questions, candidates, distinct, reader)
    opinions = pd.DataFrame({"reader": merged_probability(candidates)[distinct.index]})
    for label in others:
        found = [name for name in _OPINIONS if f"{label} {name}" in scores]
        if not found:
            raise InputError(
                f"fuse: the evidence of {label} has none of the columns "
                f"{', '.join(_OPINIONS)}"
            )
        opinions[label] = scores[f"{label} {found[0]}"]
    return opinions.join(scores[scores.columns.intersection(PRICES)])
