"""A log's later models, each as an ordinary stage."""

import pandas as pd

from postabs.methods.base import Method, best
from postabs.models.base_reader import BaseReader
from postabs.models.saved import logged_candidates


class LoggedModel(Method):
    """Take another model's answer from the log that the questions came with.

    Args:
        name: The model's, in the log. The stage is called so too.
    """

    def __init__(self, name: str) -> None:
        self.name = name

    def score(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: BaseReader
    ) -> pd.DataFrame:
        """The model's top answers, with their cost and any judge's verdicts."""
        found = logged_candidates(questions, self.name)
        kept = ["id", "text", "start", "end", "answer_key", "probability"]
        return found[found["rank"] == 1].filter([*kept, "work", "cost", "correct"])

    def choose(self, evidence: pd.DataFrame) -> pd.DataFrame:
        """Those answers, with their probability as the confidence."""
        return best(evidence, evidence["probability"])
