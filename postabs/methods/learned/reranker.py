"""The reranker: boosted trees give each candidate its probability of being right."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from postabs.data.text import NULL_KEY
from postabs.evaluation.matching import Match
from postabs.methods.learned.base import of_null
from postabs.methods.learned.score_features import score_features
from postabs.methods.learned.text_features import against_rivals, text_features
from postabs.methods.learned.trees import Trees
from postabs.methods.learned.uses import Borrower
from postabs.methods.merge import merged_probability
from postabs.models.base_reader import BaseReader
from postabs.models.candidates import NO_OFFSET

_LONG_SHOT = 0.01  # a candidate with less probability almost never wins
_OUTSIDE = "probability if not in the passage"


@dataclass
class Reranker(Borrower):
    """Learn which of the top ten is right, with no further pass of any model.

    The trees see how far a candidate's rivals agree with it, its shape, and how much of
    the question stands in and around it. Their word classes are English. An answer
    that is not in its passage keeps its probability, unless `fit` saw such answers.

    Args:
        model: "mini-reranker", or a folder that `save` wrote. `fit` replaces it.
        uses: Other methods, whose scores become features too. That takes a `fit`.

    Example:
        >>> attempts = postabs.Reranker().attempt(questions, candidates)
    """

    model: str = "mini-reranker"
    kind: ClassVar[str] = "reranker"

    def score(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: BaseReader
    ) -> pd.DataFrame:
        """Estimate whether each distinct candidate is right.

        Args:
            questions: `id`, `question` and `context`.
            candidates: Their top ten.
            reader: For the methods in `uses`.

        Returns:
            The distinct candidates but for long shots, with that probability in
            `learned`.
        """
        evidence = self._predict(questions, candidates, reader)
        if _OUTSIDE not in self.fitted.importance:  # these trees know only spans
            is_outside = evidence["start"] == NO_OFFSET
            own = merged_probability(candidates).loc[evidence.index]
            evidence["learned"] = evidence["learned"].mask(is_outside, own)
        return evidence

    def _features(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: BaseReader
    ) -> pd.DataFrame:
        merged = merged_probability(candidates)
        kept = candidates[(merged > _LONG_SHOT) | (candidates["rank"] == 1)]
        distinct = kept.drop_duplicates(["id", "answer_key"])  # equals share a grade

        null = of_null(candidates, candidates["probability"])
        features = pd.DataFrame({"probability of no answer": null}).loc[distinct.index]
        spans = _given_an_answer(candidates, null)
        described = spans.loc[spans.index.intersection(distinct.index)]
        if len(described):
            scores = score_features(spans).loc[described.index]
            texts = text_features(questions, described)
            leads = against_rivals(texts, scores["merged probability"], described["id"])
            features = features.join([scores, texts, leads])
        features[_OUTSIDE] = merged.where(candidates["start"] == NO_OFFSET, 0)

        scores = self._borrowed_scores(questions, candidates, distinct, reader)
        return features.fillna(0).join(scores)

    def _features_to_fit(
        self,
        labelled: pd.DataFrame,
        candidates: pd.DataFrame,
        reader: BaseReader,
        match: Match,
    ) -> pd.DataFrame:
        features = super()._features_to_fit(labelled, candidates, reader, match)
        if features[_OUTSIDE].any():
            return features
        return features.drop(columns=_OUTSIDE)

    def _learn(
        self, features: pd.DataFrame, right: np.ndarray
    ) -> tuple[Trees, np.ndarray]:
        from sklearn.ensemble import HistGradientBoostingClassifier

        rounds = np.clip(2.7 * np.sqrt(right.sum()), 60, 300)  # more for more data
        model = HistGradientBoostingClassifier(
            learning_rate=0.05,
            max_iter=int(rounds),
            max_depth=6,
            min_samples_leaf=40,
            l2_regularization=10,
            max_features=0.2,
            early_stopping=False,
            random_state=0,
        )
        model.fit(features, right)
        nodes = np.concatenate([stage[0].nodes for stage in model._predictors])
        splits = nodes[nodes["is_leaf"] == 0]
        gains = np.bincount(splits["feature_idx"], splits["gain"], features.shape[1])
        return Trees.of_boosting(model), gains

    def _as_probability(self, output: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(-output))


def _given_an_answer(candidates: pd.DataFrame, null: pd.Series) -> pd.DataFrame:
    """The spans, scored as if the question had an answer.

    So the same trees serve readers that can say "no answer" and those that cannot.
    """
    answerable = (1 - null).clip(1e-12)
    spans = candidates.assign(probability=candidates["probability"] / answerable)
    for edge in ("start_logprob", "end_logprob"):
        on_null = of_null(spans, np.exp(spans[edge])).clip(upper=1 - 1e-6)
        spans[edge] -= np.log1p(-on_null)
    return spans[(spans["answer_key"] != NULL_KEY) & (spans["start"] != NO_OFFSET)]
