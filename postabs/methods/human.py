"""Human intervention: offer a person several answers. It counts as right when any of them is."""

from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from postabs.methods.base import Method, check_count
from postabs.methods.retop import REToP


def options(evidence: pd.DataFrame, preference: pd.Series, n: int) -> pd.DataFrame:
    """Each question's `n` most preferred distinct answers, numbered in `option`."""
    ranked = evidence.assign(preference=preference).sort_values(
        "preference", ascending=False, kind="stable"
    )
    offered = ranked.drop_duplicates(["id", "answer_key"]).groupby("id").head(n)
    return offered.assign(option=offered.groupby("id").cumcount() + 1)


@dataclass
class HumanIntervention(Method):
    """The reader's top `n` distinct answers, for every abstained question."""

    n: int = 2
    name: ClassVar[str] = "hi"
    needs_a_person: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_count(self.n, "options")

    def choose(self, evidence: pd.DataFrame) -> pd.DataFrame:
        return options(evidence, evidence["probability"], self.n).assign(confidence=1.0)


@dataclass
class HumanOnREToP(REToP):
    """REToP's top `n` distinct answers, only where its best one passes the threshold."""

    n: int = 2
    name: ClassVar[str] = "hi-retop"
    needs_a_person: ClassVar[bool] = True
    cheap: ClassVar[tuple[str, ...]] = ("alpha", "n")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count(self.n, "options")

    def choose(self, evidence: pd.DataFrame) -> pd.DataFrame:
        offered = options(evidence, self.confidence(evidence), self.n)
        return offered.assign(
            confidence=offered.groupby("id")["preference"].transform("max")
        )
