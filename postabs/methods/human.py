"""Human intervention: offer a person several answers. It is right when any is."""

from dataclasses import dataclass
from numbers import Integral
from typing import ClassVar

import pandas as pd

from postabs.errors import InputError
from postabs.methods.base import Method
from postabs.methods.retop import REToP


def _check_options(n: object) -> None:
    if not isinstance(n, Integral) or n < 1:
        raise InputError(f"n must be a whole number of options, not {n}")


def _options(evidence: pd.DataFrame, preference: pd.Series, n: int) -> pd.DataFrame:
    """Each question's `n` most preferred distinct answers, numbered in `option`."""
    scored = evidence.assign(preference=preference)
    ranked = scored.sort_values("preference", ascending=False, kind="stable")
    distinct = ranked.drop_duplicates(["id", "answer_key"])
    offered = distinct.groupby("id").head(n)
    return offered.assign(option=offered.groupby("id").cumcount() + 1)


@dataclass
class HumanIntervention(Method):
    """Offer a person the reader's best answers to every abstained question.

    Evaluation simulates a perfect person, who picks a right option if there is one.

    Args:
        n: How many distinct answers are offered.
    """

    n: int = 2
    needs_a_person: ClassVar[bool] = True

    def __post_init__(self) -> None:
        _check_options(self.n)

    def choose(self, evidence: pd.DataFrame) -> pd.DataFrame:
        """Pick the options.

        Args:
            evidence: The top ten candidates.

        Returns:
            Up to `n` rows a question, numbered in `option`, with a `confidence` of 1.
        """
        offered = _options(evidence, evidence["probability"], self.n)
        return offered.assign(confidence=1.0)


@dataclass
class HumanOnREToP(REToP):
    """Offer a person REToP's best answers, but only where REToP passes the threshold.

    Args:
        alpha: As in `REToP`.
        model: As in `REToP`.
        precision: As in `REToP`.
        n: How many distinct answers are offered.
    """

    n: int = 2
    needs_a_person: ClassVar[bool] = True
    cheap: ClassVar[tuple[str, ...]] = ("alpha", "n")

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_options(self.n)

    def choose(self, evidence: pd.DataFrame) -> pd.DataFrame:
        """Pick the options.

        Args:
            evidence: What `score` returned.

        Returns:
            Up to `n` rows a question, numbered in `option`. Their `confidence` is that
            of the best one.
        """
        offered = _options(evidence, self.confidence(evidence), self.n)
        highest = offered.groupby("id")["preference"].transform("max")
        return offered.assign(confidence=highest)
