"""Every stage's graded answers side by side, and what their names stand for."""

from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd

from postabs.data.ids import are_distinct, positions
from postabs.data.text import NOTHING_KEY
from postabs.errors import InputError
from postabs.evaluation.selective import Stage
from postabs.experiment.prices import paid_in
from postabs.experiment.recipes import Recipe, label_among
from postabs.methods.base import Method
from postabs.models.candidates import check_numbers

Named = Method | str  # a method, or the name of one or of a sequence
READER = "reader"  # the first stage, and the baseline
_MAXPROB = "maxprob"  # the paper calls that stage by its confidence

# What a question gets from a stage that has no row for it.
_UNANSWERED = {
    "confidence": 0.0,
    "correct": False,
    "f1": 0.0,
    "answer_key": NOTHING_KEY,
    "work": 0.0,
}


def stage_name(name: str) -> str:
    """The one name of a stage, of which the reader has a second spelling."""
    return READER if name == _MAXPROB else name


def _aligned(table: pd.DataFrame, ids: pd.Index) -> pd.DataFrame:
    """A stage's answers with a row for each id, in that order."""
    blanks: dict[str, Any] = dict(_UNANSWERED)
    if "text" in table:
        blanks["text"] = ""
    if "cost" in table and table["cost"].notna().any():
        blanks["cost"] = 0.0
    rows = positions(ids, table["id"])  # -1 where there is none
    columns = dict(blanks)
    for name, blank in blanks.items():
        if name in table:
            values = table[name].fillna(blank).astype(type(blank))
            columns[name] = values.array.take(rows, allow_fill=True, fill_value=blank)
    return pd.DataFrame(columns, ids, copy=False)  # `take` has copied them


class Answers:
    """The part of a `Result` that holds the answers and looks them up by name."""

    def __init__(
        self,
        questions: pd.DataFrame,
        candidates: pd.DataFrame,
        attempts: pd.DataFrame | None = None,
        match: str = "exact",
    ) -> None:
        self.questions = questions.set_index("id")
        self.match = match
        self.answers: dict[str, pd.DataFrame] = {}
        self.human: set[str] = set()
        self.gaps: dict[str, int] = {}
        self.notes: list[str] = []
        self.recipes: dict[str, Recipe] = {}
        top = candidates[candidates["rank"] == 1]
        self._add(READER, top.assign(confidence=top["probability"]))
        if attempts is not None:
            for name, rows in attempts.groupby("method", sort=False):
                self._add(name, rows)
        self.methods = list(self.answers)[1:]

    def _add(self, name: str, rows: pd.DataFrame) -> None:
        check_numbers(rows, "confidence", name)
        if "correct" not in rows:
            raise InputError(f"{name}: its answers are not graded; call `evaluate`")
        if stage_name(name) in self.answers or not are_distinct(rows["id"]):
            raise InputError(
                f"{name}: answers a question twice; give each method's attempts a "
                "name of their own"
            )
        if "option" in rows and rows["option"].notna().any():
            self.human.add(name)
        self.answers[name] = _aligned(rows, self.questions.index)

    def _name(self, method: Named | None) -> str:
        """The name that an argument stands for. `None` is the first method."""
        if method is None:
            return self.methods[0] if self.methods else READER
        if not isinstance(method, str):
            return label_among(method, self.answers, self.recipes)
        return stage_name(method)

    def __getitem__(self, method: Named | None) -> pd.DataFrame:
        """One stage's answer to every question.

        Args:
            method: A method or its name, "reader", or None for the first method.

        Returns:
            By id: `confidence`, `correct`, `f1` (0 to 1), `answer_key`, `work`
            (billions of multiply-adds) and, if the run has them, `text` and `cost` (a
            server's tokens; or a log's amounts, which are its `work` too).
        """
        name = self._name(method)
        if name not in self.answers:
            there = ", ".join(self.answers)
            raise InputError(f"no method '{name}' here: there are {there}")
        return self.answers[name]

    def _sequence(self, method: Named | None, first: Named | None) -> list[str]:
        """The names of `first`, and then of each stage of `method`."""
        name = self._name(method)
        names = [name] if name in self.answers else name.split("+")
        if first:
            names.insert(0, self._name(first))
        return list(dict.fromkeys(map(stage_name, names)))

    def _shown(self, method: Named | None, first: Named | None = None) -> list[str]:
        """A plain name is that method alone, and a sequence begins with the reader."""
        if first is None and self._name(method) not in self.answers:
            first = READER
        return self._sequence(method, first)

    def _stage(self, name: str) -> Stage:
        table = self[name]
        return Stage(table["confidence"].to_numpy(), table["correct"].to_numpy())

    def stages(
        self, method: Named | None = None, first: Named | None = READER
    ) -> list[Stage]:
        """A sequence as arrays, for measures of your own.

        Args:
            method: A method or a sequence; by default the first method.
            first: The stage before it, or None for none.

        Returns:
            A `Stage` for each of them, in order.
        """
        return [self._stage(name) for name in self._sequence(method, first)]

    def label(self, method: Named | None = READER, first: Named | None = None) -> str:
        """What `curve` shows for these arguments, in words for a legend.

        Args:
            method: A method or a sequence.
            first: A stage to put before it.

        Returns:
            "reader", or a text such as "retop alone" or "reader+retop".
        """
        names = self._shown(method, first)
        if len(names) == 1 and names != [READER]:
            return f"{names[0]} alone"
        return "+".join(names)

    def subset(self, rows: np.ndarray) -> Self:
        """The same result on some of its questions.

        Args:
            rows: Their positions in `questions`.
        """
        part = copy(self)
        part.questions = self.questions.iloc[rows]
        part.answers = {name: table.iloc[rows] for name, table in self.answers.items()}
        return part

    def _only(self, names: list[str]) -> Self:
        """The same result with only these stages, whose subsets are quicker to make."""
        part = copy(self)
        part.questions = self.questions[["group"]]
        part.answers = {name: self[name] for name in names}
        return part

    def extra_passes(self, name: Named) -> np.ndarray:
        """What a stage costs beyond the reader.

        Args:
            name: A method or its name, or "reader".

        Returns:
            Each question's part in that cost, where reading them all once is 1. It is
            NaN if the stage and the reader are paid for in different units.
        """
        if self._name(name) == READER:
            return np.zeros(len(self.questions))
        unit = paid_in(self[READER])
        if not unit or paid_in(self[name]) not in (unit, []):
            return np.full(len(self.questions), np.nan)  # unknown, which is not free
        if unit[-1] not in self[name]:
            return np.zeros(len(self.questions))
        return self[name][unit[-1]].to_numpy() / self[READER][unit[-1]].sum()
