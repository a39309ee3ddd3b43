"""Evaluating the saved answers of any system, with no model loaded."""

import warnings
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from postabs.data.predictions import (
    load_outputs,
    refuse_gold_as_outputs,
    with_no_answer,
)
from postabs.data.questions import load, require_labels
from postabs.data.text import NOTHING_KEY, answer_key
from postabs.errors import InputError
from postabs.evaluation.matching import Match
from postabs.experiment.result import Result, evaluate
from postabs.io.layout import source_name

_ATTEMPT_COLUMNS = ["id", "text", "confidence", "answer_key"]


def evaluate_outputs(
    questions: Any,
    outputs: Any,
    second: Any = None,
    *,
    abstain: Collection[str] | str = (),
    match: Match = "exact",
    normaliser: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
) -> Result:
    """Grade the answers that any system, such as a language model, has saved.

    Args:
        questions: Labelled questions, as `load` takes them; passages are optional.
            To name their columns or their `no_answer_text`, pass
            `load(..., need_context=False)`. That text is then "no answer" in the
            outputs too.
        outputs: A file or DataFrame of `id`, `answer` and `confidence` (from 0 to 1).
            It is the first stage. An empty answer with a confidence is "no answer",
            and a question with no row is unanswered.
        second: Such a table of second attempts, or several in a dict by name. They
            may cover any of the ids.
        abstain: Answers that mean "I don't know".
        match: When an answer is right, as in `grade`.
        normaliser: "squad" or "strict", as in `load`.
        columns: By role (id, answer, confidence), the name of a column of the outputs.
        encoding: Of the text files that are not UTF-8.

    Returns:
        A `Result`, with `summary`, `by`, `plot` and `certify`. `by` takes the other
        columns of both the questions and the outputs.

    Raises:
        InputError: A table cannot be read, or an output's id is no question's.

    Example:
        >>> result = evaluate_outputs("labelled.csv", "outputs.csv", abstain="unsure")
        >>> result.certify(max_risk=0.1)
    """
    questions = load(
        questions, need_context=False, normaliser=normaliser, encoding=encoding
    )
    require_labels(questions, "grading")

    def read(source: Any) -> pd.DataFrame:
        table = load_outputs(source, abstain, columns, encoding)
        return _keyed(table, questions, source_name(source))

    first = read(outputs)
    _report_unanswered(questions, first)
    candidates = first[_ATTEMPT_COLUMNS].assign(rank=1, probability=first["confidence"])

    if second is None:
        second = {}
    elif not isinstance(second, Mapping):
        second = {"second": second}
    attempts = [
        read(source)[_ATTEMPT_COLUMNS].assign(method=name)
        for name, source in second.items()
    ]

    known = {*questions.columns, *_ATTEMPT_COLUMNS}
    others = [name for name in first if name not in known]
    widened = questions.merge(first[["id", *others]], "left", "id")
    return evaluate(widened, candidates, attempts or None, match)


def _keyed(outputs: pd.DataFrame, questions: pd.DataFrame, name: str) -> pd.DataFrame:
    """The outputs, checked against the questions, with their `answer_key`."""
    normalisers = outputs["id"].map(questions.set_index("id")["normaliser"])
    unknown = outputs["id"][normalisers.isna()]
    if len(unknown):
        raise InputError(f"{name}: id '{unknown.iloc[0]}' is not among the questions")
    refuse_gold_as_outputs(questions, outputs, name)

    texts = with_no_answer(questions, outputs["id"].tolist(), outputs["text"].tolist())
    keys = list(map(answer_key, texts, normalisers.tolist()))
    return outputs.assign(
        text=texts, answer_key=np.where(outputs["abstained"], NOTHING_KEY, keys)
    )


def _report_unanswered(questions: pd.DataFrame, outputs: pd.DataFrame) -> None:
    abstained = outputs["abstained"].sum()
    missing = len(questions) - len(outputs)
    if abstained or missing:
        warnings.warn(
            f"Of {len(questions)} questions, {abstained} are abstained and {missing} "
            "have no output; they count as unanswered.",
            stacklevel=3,
        )
