"""The calibrator of Kamath, Jia and Liang (2020)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from postabs.methods.learned.base import Learned
from postabs.methods.learned.trees import Trees
from postabs.models.base_reader import BaseReader


@dataclass
class Calibrator(Learned):
    """Keep the reader's answer, and learn how far to trust it.

    A random forest sees the top five probabilities, and the lengths of the passage and
    of the answer.

    Args:
        model: "mini-calibrator", or a folder that `save` wrote. `fit` replaces it.
    """

    model: str = "mini-calibrator"
    kind: ClassVar[str] = "calibrator"

    def score(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: BaseReader
    ) -> pd.DataFrame:
        """Estimate whether the reader's top answer is right.

        Args:
            questions: `id`, `question` and `context`.
            candidates: Their top ten.
            reader: Not used.

        Returns:
            Each question's top candidate, with that probability in `learned`.
        """
        return self._predict(questions, candidates, reader)

    def _features(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: BaseReader
    ) -> pd.DataFrame:
        top = candidates[candidates["rank"] == 1]
        by_rank = candidates.pivot(index="id", columns="rank", values="probability")
        top_five = by_rank.reindex(index=top["id"], columns=range(1, 6)).fillna(0)
        features = top_five.add_prefix("probability ")

        words = {passage: len(passage.split()) for passage in set(questions["context"])}
        features["passage length"] = questions.set_index("id")["context"].map(words)
        features["answer length"] = [len(text.split()) for text in top["text"]]
        return features.set_axis(top.index)

    def _learn(
        self, features: pd.DataFrame, right: np.ndarray
    ) -> tuple[Trees, np.ndarray]:
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(
            100, criterion="log_loss", max_depth=8, min_samples_leaf=30, random_state=0
        )
        forest.fit(features, right)
        return Trees.of_forest(forest), forest.feature_importances_
