"""Fuse: one probability from the scores of the reader and of other methods."""

from copy import copy
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import logit

from postabs.data.questions import checksum, split_by_group, without_labels
from postabs.data.shipped import SHIPPED
from postabs.errors import InputError
from postabs.evaluation.matching import Match
from postabs.methods.learned.base import Learned
from postabs.methods.learned.logistic import Weights, fit_weights
from postabs.methods.learned.uses import Borrower, Uses
from postabs.methods.merge import merged_probability
from postabs.methods.runner import PRICES
from postabs.models.base_reader import BaseReader

# A method's own opinion is the first of these columns that its evidence has.
_OPINIONS = ("learned", "auxiliary", "mean", "verdict", "probability")
_DOUBT = 1e-3  # no single score counts as surer than this, either way
_SPREAD = 0.3  # of a weight around an equal share, before any label is seen


@dataclass
class Fuse(Borrower):
    """Weigh the reader's, the reranker's and an auxiliary model's opinions together.

    It is a logistic regression on their log-odds for each distinct candidate.

    Args:
        model: "mini-fuse", or a folder that `save` wrote. `fit` replaces it.
        uses: The methods whose opinions join the reader's. Others take a `fit`.

    Example:
        >>> attempts = postabs.Fuse().attempt(questions, candidates, reader)
    """

    model: str = "mini-fuse"
    uses: Uses = ("reranker", "retop,model=mini-retop-once")
    kind: ClassVar[str] = "fuse"

    def score(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: BaseReader
    ) -> pd.DataFrame:
        """Gather the opinions of each distinct candidate, and fuse them.

        Args:
            questions: `id`, `question` and `context`.
            candidates: Their top ten.
            reader: For the methods in `uses`.

        Returns:
            The distinct candidates, with the fused probability in `learned`.
        """
        if self.model in SHIPPED and self.uses != Fuse.uses:
            raise InputError(
                f"{self.model}: has weights only for its own methods; give the same "
                "`uses`, or fit it anew"
            )
        return self._predict(questions, candidates, reader)

    def _features(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: BaseReader
    ) -> pd.DataFrame:
        """For each distinct candidate, the reader's and each method's probability."""
        distinct = candidates.drop_duplicates(["id", "answer_key"])
        scores = self._borrowed_scores(questions, candidates, distinct, reader)
        merged = merged_probability(candidates)
        opinions = pd.DataFrame({"reader": merged[distinct.index]})
        for label in self._others:
            opinions[label] = _opinion(scores, label)
        return opinions.join(scores[scores.columns.intersection(PRICES)])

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
            twin = copy(self)
            twin._others = dict(self._others)
            for label, method in have_seen.items():
                refitted = copy(method).fit(taught, candidates, reader, match)
                twin._others[label] = refitted
            own = candidates[candidates["id"].isin(judged["id"])]
            parts.append(twin._features(without_labels(judged), own, reader))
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


def _opinion(scores: pd.DataFrame, label: str) -> pd.Series:
    for name in _OPINIONS:
        if f"{label} {name}" in scores:
            return scores[f"{label} {name}"]
    raise InputError(
        f"fuse: the evidence of {label} has none of the columns {', '.join(_OPINIONS)}"
    )
