"""Evaluating the saved answers of any system, a language model included. No model is loaded."""

import warnings
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from postabs.data.predictions import load_outputs
from postabs.data.questions import load
from postabs.data.text import NOTHING_KEY, answer_key
from postabs.errors import InputError
from postabs.evaluation.matching import Match
from postabs.experiment.result import Result, evaluate


def evaluate_outputs(
    questions: Any,
    outputs: Any,
    second: Any = None,
    *,
    abstain: Collection[str] | str = (),
    match: Match = "exact",
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
) -> Result:
    """`outputs` is a file or DataFrame of id, answer and confidence. It takes the place of `"maxprob"`.

    second: such a table of second attempts, or several in a dict by name. They may cover any of the ids.
    abstain: answers that mean "I don't know".
    """
    questions = load(questions, need_context=False, encoding=encoding)
    normalisers = questions.set_index("id")["normaliser"]

    def keyed(source: Any) -> pd.DataFrame:
        table = load_outputs(source, abstain, columns, encoding)
        if len(unknown := table["id"][~table["id"].isin(normalisers.index)]):
            name = source if isinstance(source, str | Path) else "outputs"
            raise InputError(
                f"{name}: id '{unknown.iloc[0]}' is not among the questions"
            )
        keys = pd.Series(map(answer_key, table["text"], table["id"].map(normalisers)))
        return table.assign(answer_key=keys.mask(table["abstained"], NOTHING_KEY))

    first = keyed(outputs)
    if (missing := len(questions) - len(first)) or first["abstained"].any():
        counts = (
            f"{first['abstained'].sum()} are abstained and {missing} have no output"
        )
        warnings.warn(
            f"Of {len(questions)} questions, {counts}; they count as unanswered.",
            stacklevel=2,
        )
    own = ["text", "confidence", "answer_key"]
    others = [name for name in first if name not in questions and name not in own]
    questions = questions.merge(first[["id", *others]], "left", "id")
    seconds = (
        second
        if isinstance(second, Mapping)
        else {}
        if second is None
        else {"second": second}
    )
    attempts = [
        keyed(source)[["id", *own]].assign(method=name)
        for name, source in seconds.items()
    ]
    candidates = first[["id", *own]].assign(rank=1, probability=first["confidence"])
    return evaluate(questions, candidates, attempts or None, match)
