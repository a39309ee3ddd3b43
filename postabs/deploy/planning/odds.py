"""A stage's probability of being right, from its confidence and the earlier stages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit

from postabs.data.text import NOTHING_KEY
from postabs.methods.learned.logistic import chance_of, fit_weights

# The weights of a stage's own confidence and of its support, before any label is seen.
_GUESS = (1.2, 2.0)
_SPREAD = 0.4


class Said(NamedTuple):
    """One stage's answers to some questions. Each array has the shape (questions,).

    Attributes:
        confidence: The stage's own, from 0 to 1.
        key: Equal for equal answers.
        backing: The reader's probability for the answer, as a share of that for its
            best. None for a log, whose models back only the answer that they gave.
    """

    confidence: np.ndarray
    key: np.ndarray
    backing: np.ndarray | None = None

    @classmethod
    def of(cls, attempts: pd.DataFrame, candidates: pd.DataFrame | None) -> "Said":
        """From one attempt for each question, and any candidates of the reader's."""
        confidence = attempts["confidence"].to_numpy(float)
        key = attempts["answer_key"].to_numpy()
        if candidates is None:
            return cls(confidence, key)
        answer = ["id", "answer_key"]
        merged = candidates.groupby(answer)["probability"].sum()
        own = merged.reindex(pd.MultiIndex.from_frame(attempts[answer])).to_numpy()
        top = candidates.groupby("id")["probability"].max().reindex(attempts["id"])
        backing = np.nan_to_num(own / top.to_numpy().clip(min=1e-30))
        return cls(confidence, key, backing.clip(max=1))

    @property
    def has_answer(self) -> np.ndarray:
        return (self.confidence > 0) & (self.key != NOTHING_KEY)

    def take(self, rows: np.ndarray) -> "Said":
        backing = None if self.backing is None else self.backing[rows]
        return Said(self.confidence[rows], self.key[rows], backing)


class Witness(NamedTuple):
    """An earlier stage's answers, and the probability that each is right."""

    key: np.ndarray
    probability: np.ndarray

    def take(self, rows: np.ndarray) -> "Witness":
        return Witness(self.key[rows], self.probability[rows])


def _support(said: Said, earlier: Sequence[Witness]) -> np.ndarray:
    """The probability of the surest earlier stage that gave the same answer."""
    support = np.zeros(len(said.key))
    for witness in earlier:
        agreeing = np.where(witness.key == said.key, witness.probability, 0)
        support = np.maximum(support, agreeing)
    if earlier and said.backing is not None:  # a runner-up has some support too
        support = np.maximum(support, said.backing * earlier[0].probability)
    return support


@dataclass(frozen=True)
class Odds:
    """A logistic regression on a stage's own log-odds and on its support.

    Attributes:
        ceiling: The log-odds that stand for a confidence of exactly 1.
        centre: The mean log-odds on the labels.
        scale: Their standard deviation. So one guess suits every stage's scale.
        weights: From `fit_weights`.
    """

    ceiling: float
    centre: float
    scale: float
    weights: tuple[float, ...] = ()

    @classmethod
    def fit(cls, said: Said, earlier: Sequence[Witness], right: np.ndarray) -> "Odds":
        """Learn from a stage's graded answers to some labelled questions."""
        answered = said.has_answer
        log_odds = logit(said.confidence[answered])
        ceiling = log_odds[np.isfinite(log_odds)].max(initial=0) + 1
        log_odds = log_odds.clip(-ceiling - 20, ceiling)
        centre = log_odds.mean() if answered.any() else 0
        scale = log_odds.std() if answered.any() else 0
        scaled = cls(float(ceiling), float(centre), max(float(scale), 0.1))

        features = scaled._features(said, earlier)[answered]
        weights = fit_weights(features, right[answered], _GUESS, _SPREAD)
        return cls(scaled.ceiling, scaled.centre, scaled.scale, weights)

    def _features(self, said: Said, earlier: Sequence[Witness]) -> np.ndarray:
        log_odds = logit(said.confidence)
        log_odds = log_odds.clip(-self.ceiling - 20, self.ceiling)
        own = (log_odds - self.centre) / self.scale
        return np.column_stack([own, _support(said, earlier)])

    def probability(self, said: Said, earlier: Sequence[Witness]) -> np.ndarray:
        """For each question, the chance that the stage is right; 0 with no answer."""
        chance = chance_of(self._features(said, earlier), self.weights)
        return np.where(said.has_answer, chance, 0)
