"""New questions for a certified system, read in the way that its labels were."""

import warnings
from typing import Any

import pandas as pd

from postabs.data.log import Log, log_of
from postabs.deploy.frozen import Frozen
from postabs.errors import InputError, argument
from postabs.experiment import inputs
from postabs.methods.base import Method
from postabs.models.base_reader import BaseReader
from postabs.models.candidates import is_blank
from postabs.models.saved import SavedReader, model_in


def new_questions(
    source: Any,
    reader: BaseReader,
    methods: dict[str, Method],
    frozen: Frozen,
    **options: Any,
) -> pd.DataFrame:
    """Every row to answer. `options` are those of `load`."""
    is_log = inputs.reads_log(reader, methods.values())
    if is_log:
        options["abstain"] = frozen.abstain
        given = options.get("no_answer_text")
        options["no_answer_text"] = given or frozen.no_answer_text
    options |= {"keep_rows": True, "normaliser": frozen.normaliser}
    rows = inputs.load_for(source, reader, methods.values(), **options)

    if is_log:
        _check_log(log_of(rows), frozen)
    if not (reader.needs_passage or only_replays(reader, methods)):
        _check_passages(inputs.has_passages(rows), frozen)
    return rows


def only_replays(reader: BaseReader, methods: dict[str, Method]) -> bool:
    """Then passages are only shown to people, and change no decision."""
    return isinstance(reader, SavedReader) and not methods


def with_passages(questions: pd.DataFrame) -> str:
    """Whether "all", "some" or "none" of the questions have a passage."""
    blank = questions["context"].map(is_blank)
    if blank.all():
        return "none"
    return "some" if blank.any() else "all"


def covered(
    questions: pd.DataFrame,
    reader: BaseReader,
    methods: dict[str, Method],
    frozen: Frozen,
) -> pd.Series:
    """For each question, whether it may be answered.

    If every label had a passage, nothing is proved of answers from memory.
    """
    if frozen.passages != "all" or only_replays(reader, methods):
        return pd.Series(True, questions.index)
    return ~questions["context"].map(is_blank).astype(bool)


def _check_log(log: Log, frozen: Frozen) -> None:
    if (log.abstain, log.no_answer_text) != (frozen.abstain, frozen.no_answer_text):
        raise InputError(
            f"{log.name}: was read with another {argument('abstain')} or "
            f"{argument('no_answer_text')} than the labels; leave them out"
        )


def warn_of_unused(log: Log, reader: SavedReader, frozen: Frozen) -> None:
    """Name a new log's models that `fit` never saw."""
    stages = {model_in(log, model) for model in reader.models}
    known = stages.union(frozen.plan.dropped if frozen.plan else ())
    unused = [model for model in log.models if model and model not in known]
    if unused:
        warnings.warn(
            f"{log.name}: the rows of {', '.join(unused)} are not used, as the "
            f"system was certified for {', '.join(reader.models)}.",
            stacklevel=2,
        )


def _check_passages(has_passages: bool, frozen: Frozen) -> None:
    """Answering from passages and from memory are two systems."""
    if frozen.passages == "all" and not has_passages:
        raise InputError(
            "the system was certified with passages, and these questions have none; "
            f"name their column with {argument('columns')} context=NAME"
        )
    if has_passages and frozen.passages == "none":
        raise InputError(
            "the system was certified without passages, and these questions have them; "
            f"fit again, or ignore them with {argument('columns')} context="
        )
