"""The reranker: boosted trees that give each candidate the probability that it is right."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from postabs.data.text import NULL_KEY
from postabs.methods.base import SPAN, Method
from postabs.methods.learned.base import Learned, of_null
from postabs.methods.learned.features import (
    against_rivals,
    score_features,
    text_features,
)
from postabs.methods.learned.trees import Trees
from postabs.methods.merge import merged_probability
from postabs.methods.registry import by_label
from postabs.models.any_reader import AnyReader

_LONG_SHOT = 0.01
_PLAIN_COLUMNS = {
    *SPAN,
    "answer_key",
    "work",
    "rank",
    "score",
    "start_logprob",
    "end_logprob",
    "null_score",
}


@dataclass
class Reranker(Learned):
    """`uses` names other methods whose scores become features; that takes a `fit`."""

    model: str = "mini-reranker"
    uses: Sequence[Method | str] | str = ()
    kind: ClassVar[str] = "reranker"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.uses = tuple(
            self.uses.split("+") if isinstance(self.uses, str) else self.uses
        )
        self._others = by_label(self.uses)

    def provenance(self) -> dict[str, Any]:
        others = {
            label: method.provenance().get("revision")
            for label, method in self._others.items()
        }
        return super().provenance() | ({"uses": others} if others else {})

    def features(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: AnyReader
    ) -> pd.DataFrame:
        # Spans are described as if the question had an answer, so the same trees serve both kinds of reader.
        null = of_null(candidates, candidates["probability"])
        spans = candidates.assign(
            probability=candidates["probability"] / (1 - null).clip(1e-12)
        )
        for edge in ("start_logprob", "end_logprob"):
            spans[edge] -= np.log1p(
                -of_null(spans, np.exp(spans[edge])).clip(upper=1 - 1e-6)
            )
        spans = spans[spans["answer_key"] != NULL_KEY]
        # Equal answers are right or wrong together, and a long shot almost never wins.
        likely = (merged_probability(candidates) > _LONG_SHOT) | (
            candidates["rank"] == 1
        )
        distinct = candidates[likely].drop_duplicates(["id", "answer_key"])
        features = pd.DataFrame({"probability of no answer": null}).loc[distinct.index]
        if len(described := spans.loc[spans.index.intersection(distinct.index)]):
            scores, texts = (
                score_features(spans).loc[described.index],
                text_features(questions, described),
            )
            features = features.join(
                [
                    scores,
                    texts,
                    against_rivals(
                        texts, scores["merged probability"], described["id"]
                    ),
                ]
            )
        for label, method in self._others.items():
            evidence = method.gather(questions, candidates, reader)
            scores = (
                distinct[SPAN]
                .merge(evidence.drop_duplicates(SPAN), "left", SPAN)
                .set_axis(distinct.index)
            )
            new = [
                name
                for name in scores.select_dtypes("number")
                if name not in _PLAIN_COLUMNS
            ]
            features = features.join(scores[new].add_prefix(f"{label} "))
            if "work" in evidence:
                work = (
                    distinct["id"]
                    .map(evidence.groupby("id")["work"].sum())
                    .mask(distinct["id"].duplicated())
                )
                features["work"] = features.get("work", 0) + work.fillna(0)
        return features.fillna(0)

    def learn(
        self, features: pd.DataFrame, right: np.ndarray, groups: np.ndarray
    ) -> tuple[Trees, np.ndarray]:
        from sklearn.ensemble import HistGradientBoostingClassifier

        model = HistGradientBoostingClassifier(
            learning_rate=0.05,
            max_iter=int(np.clip(2.7 * np.sqrt(right.sum()), 60, 300)),
            max_depth=6,
            min_samples_leaf=40,
            l2_regularization=10,
            max_features=0.2,
            early_stopping=False,
            random_state=0,
        ).fit(features, right)
        splits = np.concatenate([stage[0].nodes for stage in model._predictors])
        splits = splits[splits["is_leaf"] == 0]
        return Trees.of_boosting(model), np.bincount(
            splits["feature_idx"], splits["gain"], features.shape[1]
        )

    def link(self, output: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(-output))

    def score(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: AnyReader
    ) -> pd.DataFrame:
        return self.predict(questions, candidates, reader)
