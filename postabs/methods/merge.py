"""Merge: candidates with the same normalised text pool their probability."""

from dataclasses import dataclass

import pandas as pd

from postabs.methods.base import Method, best


def merged_probability(candidates: pd.DataFrame) -> pd.Series:
    """For each candidate, the probability of all that say the same."""
    by_answer = candidates.groupby(["id", "answer_key"])["probability"]
    return by_answer.transform("sum").clip(upper=1)


@dataclass
class Merge(Method):
    """Add up the probabilities of equal answers, such as "the pond" and "pond".

    It needs no model, which makes it the control: it shows how much of a gain comes
    only from the grader's indifference to articles and punctuation.
    """

    def choose(self, evidence: pd.DataFrame) -> pd.DataFrame:
        """Pick the answer with the largest summed probability.

        Args:
            evidence: The top ten candidates.

        Returns:
            One row a question, with that sum as its `confidence`.
        """
        return best(evidence, merged_probability(evidence))
