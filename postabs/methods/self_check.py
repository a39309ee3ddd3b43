"""The usual checks on a language model: a vote over samples, and its own verdict."""

from dataclasses import dataclass
from numbers import Integral

import pandas as pd

from postabs.data.text import NULL_KEY
from postabs.errors import InputError
from postabs.methods.base import Method, best
from postabs.methods.needs import language_model
from postabs.methods.runner import distinct_answers, no_answer_competed
from postabs.models.base_reader import BaseReader


@dataclass
class Vote(Method):
    """Sample a language model's replies, and trust the answer that most of them give.

    Args:
        n: The samples for each question, drawn at temperature 1.
    """

    n: int = 10

    def __post_init__(self) -> None:
        if not isinstance(self.n, Integral) or self.n < 1:
            raise InputError(f"n must be a whole number of samples, not {self.n}")

    def check(self, questions: pd.DataFrame, reader: BaseReader | None) -> None:
        """Refuse a reader that is no language model.

        Args:
            questions: Those to be attempted.
            reader: The first stage's, if it is known.
        """
        language_model(reader, "vote", "samples replies")

    def score(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: BaseReader
    ) -> pd.DataFrame:
        """Draw the samples.

        Args:
            questions: `id`, `question` and `context`.
            candidates: The reader's, which show whether "no answer" competes.
            reader: A language model.

        Returns:
            The distinct answers, with their share of the samples in `probability`.
        """
        model = language_model(reader, "vote", "samples replies")
        no_answer = no_answer_competed(candidates)
        return distinct_answers(model.vote(questions, self.n, no_answer=no_answer))

    def choose(self, evidence: pd.DataFrame) -> pd.DataFrame:
        """Pick the answer with most votes.

        Args:
            evidence: What `score` returned.

        Returns:
            One row a question, with its share of the votes as its `confidence`.
        """
        return best(evidence, evidence["probability"])


@dataclass
class Verdict(Method):
    """Keep a language model's answer, and ask the model whether it is right.

    This is P(True) of Kadavath et al. (2022). `REToP(model="self")` asks the same of
    every candidate.
    """

    def check(self, questions: pd.DataFrame, reader: BaseReader | None) -> None:
        """Refuse a reader that is no language model.

        Args:
            questions: Those to be attempted.
            reader: The first stage's, if it is known.
        """
        language_model(reader, "verdict", "asks the reader about its own answer")

    def score(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: BaseReader
    ) -> pd.DataFrame:
        """Ask for a verdict on each question's top answer.

        Args:
            questions: `id`, `question` and `context`.
            candidates: The reader's.
            reader: A language model.

        Returns:
            The top candidates with `verdict`, the probability of "yes" against "no",
            and its `work`. "No answer" keeps its probability.
        """
        model = language_model(
            reader, "verdict", "asks the reader about its own answer"
        )
        top = candidates[candidates["rank"] == 1]
        verdicts = model.verdicts(questions, top[top["answer_key"] != NULL_KEY])
        evidence = top.join(verdicts)
        evidence["verdict"] = evidence["verdict"].fillna(top["probability"])
        return evidence.fillna({"work": 0.0, "cost": 0.0})

    def choose(self, evidence: pd.DataFrame) -> pd.DataFrame:
        """Keep the reader's answer.

        Args:
            evidence: What `score` returned.

        Returns:
            One row a question, with the verdict as its `confidence`.
        """
        return best(evidence, evidence["verdict"])
