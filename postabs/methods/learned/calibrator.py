"""The calibrator of Kamath, Jia and Liang (2020): the reader's own answer, with a learned confidence."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from postabs.methods.learned.base import Learned
from postabs.methods.learned.trees import Trees
from postabs.models.any_reader import AnyReader


@dataclass
class Calibrator(Learned):
    """A random forest on the passage's length, the answer's length and the top five probabilities."""

    model: str = "mini-calibrator"
    kind: ClassVar[str] = "calibrator"

    def features(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: AnyReader
    ) -> pd.DataFrame:
        top = candidates[candidates["rank"] == 1]
        by_rank = candidates.pivot(index="id", columns="rank", values="probability")
        features = (
            by_rank.reindex(index=top["id"], columns=range(1, 6))
            .fillna(0)
            .add_prefix("probability ")
        )
        words = {context: len(context.split()) for context in set(questions["context"])}
        features["passage length"] = questions.set_index("id")["context"].map(words)
        features["answer length"] = [len(text.split()) for text in top["text"]]
        return features.set_axis(top.index)

    def learn(
        self, features: pd.DataFrame, right: np.ndarray, groups: np.ndarray
    ) -> tuple[Trees, np.ndarray]:
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(
            100, criterion="log_loss", max_depth=8, min_samples_leaf=30, random_state=0
        )
        forest.fit(features, right)
        return Trees.of_forest(forest), forest.feature_importances_

    def score(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: AnyReader
    ) -> pd.DataFrame:
        return self.predict(questions, candidates, reader)
