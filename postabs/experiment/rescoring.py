"""Running a user's `score` on a stored run, which holds candidates but no reader."""

from typing import Any, NoReturn

import pandas as pd

from postabs.errors import InputError
from postabs.experiment.about import ReaderFacts
from postabs.methods.base import Method
from postabs.methods.naming import name_of
from postabs.methods.runner import GRADES, gather
from postabs.models.base_reader import BaseReader


class _AbsentReader(BaseReader):
    """Stands in for a run's reader. It knows its settings, and refuses all work."""

    def __init__(self, facts: ReaderFacts, method: str) -> None:
        self.name = facts.name
        self.revision = facts.revision
        self._facts = facts
        self._method = method

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self._facts.settings)

    def uses_no_answer(self, questions: pd.DataFrame) -> bool:
        return self._facts.settings["no_answer"]

    def read(self, questions: pd.DataFrame, **_: Any) -> NoReturn:
        self._refuse()

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):  # Python's own look-ups, as in copying
            raise AttributeError(name)
        self._refuse()

    def _refuse(self) -> NoReturn:
        raise InputError(
            f"{self._method}: its `score` needs the reader, which a stored run does "
            "not hold; use `postabs.run`, or `postabs study --method`"
        )


def has_own_score(method: Method) -> bool:
    """Whether its `score` is a user's. Every built-in one runs a model."""
    score = getattr(method, "score", None)
    return score is not None and not (score.__module__ or "").startswith("postabs.")


def score_again(
    method: Method,
    questions: pd.DataFrame,
    candidates: pd.DataFrame,
    reader: ReaderFacts,
) -> pd.DataFrame:
    """The method's evidence, ungraded; or an `InputError` that says what it lacks."""
    name = name_of(method)
    try:
        evidence = gather(method, questions, candidates, _AbsentReader(reader, name))
    except (KeyError, AttributeError) as error:
        if "context" in questions:
            raise
        raise InputError(
            f"{name}: its `score` failed on a run without text ({error!r}); "
            "`run.with_text()` attaches the questions, passages and answers"
        ) from error
    return evidence.drop(columns=GRADES, errors="ignore")
