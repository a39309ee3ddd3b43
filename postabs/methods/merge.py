"""Merge: candidates with the same normalised text pool their probability."""

from dataclasses import dataclass

import pandas as pd

from postabs.methods.base import Method, best


def merged_probability(candidates: pd.DataFrame) -> pd.Series:
    return (
        candidates.groupby(["id", "answer_key"])["probability"]
        .transform("sum")
        .clip(upper=1)
    )


@dataclass
class Merge(Method):
    """The control: how much gain comes only from the scorer's indifference to articles and punctuation."""

    def choose(self, evidence: pd.DataFrame) -> pd.DataFrame:
        return best(evidence, merged_probability(evidence))
