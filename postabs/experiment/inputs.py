"""The questions and the stages that suit each kind of reader."""

import re
import warnings
from collections.abc import Collection, Iterable
from typing import Any

import pandas as pd

from postabs.data.log import UNNAMED, load_log, log_of
from postabs.data.questions import is_judged, load
from postabs.data.shipped import SHIPPED, STRONG_READER
from postabs.errors import InputError, argument
from postabs.methods.base import Method
from postabs.methods.cascade import Cascade
from postabs.methods.logged import LoggedModel
from postabs.methods.needs import check_needs
from postabs.models.any_reader import as_reader
from postabs.models.base_reader import BaseReader
from postabs.models.candidates import is_blank
from postabs.models.generative.language_model import LanguageModel
from postabs.models.saved import SAVED, SavedReader, is_saved

_LOG_COLUMN = re.compile("'(logprob|confidence)'", re.IGNORECASE)
_TAKEN_NAMES = ("reader", "maxprob", "human")  # of stages that are no model's


def has_passages(questions: pd.DataFrame) -> bool:
    """Whether any question has a passage."""
    return not all(map(is_blank, set(questions["context"].tolist())))


def cascades_to_log(method: object) -> bool:
    """Whether a method is a cascade to the saved reader."""
    return isinstance(method, Cascade) and is_saved(method.model)


def reads_log(reader: Any, methods: Iterable[Method]) -> bool:
    """Whether any stage is the saved reader, so that the questions are a log."""
    return is_saved(reader) or any(map(cascades_to_log, methods))


def load_for(
    source: Any,
    reader: Any,
    methods: Iterable[Method] = (),
    *,
    abstain: Collection[str] = (),
    keep_rows: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """The questions for a reader or its name: a log, or with the passages it needs."""
    if reads_log(reader, methods):
        return load_log(source, abstain=abstain, labels=not keep_rows, **options)
    if abstain:
        raise InputError(f"{argument('abstain')} is for a log, whose reader is {SAVED}")

    # Bad input shows before a name is looked up, which takes seconds.
    is_extractive = isinstance(reader, str) and reader in (*SHIPPED, STRONG_READER)
    try:
        questions = load(
            source, keep_rows=keep_rows, need_context=is_extractive, **options
        )
    except InputError as error:
        if "column among" in str(error) and _LOG_COLUMN.search(str(error)):
            raise InputError(
                f"{error}; or if this is a log of answers, use "
                f"{argument('reader')} {SAVED}"
            ) from None
        raise
    if has_passages(questions) or not as_reader(reader).needs_passage:
        return questions
    return load(source, keep_rows=keep_rows, **options)  # this names a missing column


def default_methods(
    reader: BaseReader, usual: Iterable[str], passages: bool = True
) -> list[str]:
    """The methods to use if none are named. `usual` suit an extractive reader."""
    if isinstance(reader, LanguageModel):
        return ["retop"]  # the reranker knows only an extractive reader's scores
    if isinstance(reader, SavedReader) or not passages:
        return []
    return list(usual)


def settled(reader: BaseReader, questions: pd.DataFrame) -> BaseReader:
    """The reader; or a saved one that knows which of the log's models are stages."""
    if isinstance(reader, SavedReader):
        return reader.for_log(log_of(questions))
    return reader


def first_stage(reader: BaseReader) -> str:
    """What a system calls the reader's stage: a log's first model, or "reader"."""
    if isinstance(reader, SavedReader) and reader.models[0] != UNNAMED:
        return reader.models[0]
    return "reader"


def later_stages(reader: BaseReader, methods: dict[str, Method]) -> dict[str, Method]:
    """The stages after the reader's: a log's further models, and then the methods."""
    if not isinstance(reader, SavedReader):
        return methods
    first, *later = reader.models
    for model in reader.models:
        is_reader = model == first and model == "reader"
        if model in (*methods, *_TAKEN_NAMES) and not is_reader:
            raise InputError(f"the log's model '{model}' has a stage's name; rename it")
    return {model: LoggedModel(model) for model in later} | methods


def check_stages(
    questions: pd.DataFrame, reader: BaseReader, methods: Iterable[Method]
) -> None:
    """Refuse, before any slow work, a stage that could not be run or graded."""
    is_live = [not is_saved(reader)]
    for method in methods:
        check_needs(method, questions, reader)
        if isinstance(method, Cascade):
            is_live.append(not is_saved(method.model))
            if method.model == SAVED:
                _check_one_model(log_of(questions).models)
    if is_judged(questions) and any(is_live):
        raise InputError(
            "the log's `correct` column grades only the log's own answers, so another "
            f"reader needs gold answers; give those, and {argument('columns')} correct="
        )
    if isinstance(reader, LanguageModel):
        _warn_of_memory(questions, reader)


def _warn_of_memory(questions: pd.DataFrame, reader: LanguageModel) -> None:
    """A slip in a heading or in a prompt makes a model answer without its passages."""
    if not has_passages(questions):
        warnings.warn(
            f"No question has a passage, so {reader.name} answers from memory. If a "
            f"column holds them, name it with {argument('columns')} context=NAME.",
            stacklevel=4,
        )
    elif reader.prompt and "{context}" not in reader.prompt:
        warnings.warn(
            f"The prompt has no {{context}}, so {reader.name} never sees the passages, "
            "and answers from memory.",
            stacklevel=4,
        )


def _check_one_model(models: list[str]) -> None:
    if len(models) > 1:
        raise InputError(
            f"cascade: the log has several models; name one, as in model={SAVED}:"
            f"{models[-1]}"
        )


def gaps_in(questions: pd.DataFrame, reader: BaseReader) -> dict[str, int]:
    """For each of a saved reader's models that lacks rows, how many it lacks."""
    if not isinstance(reader, SavedReader):
        return {}
    log = log_of(questions)
    gaps = {}
    for model in reader.models:
        if model not in log.models:
            there = ", ".join(log.models) or "no 'model' column"
            raise InputError(f"{log.name}: has no model '{model}' (it has {there})")
        lacking = len(log.lacking(model, questions["id"]))
        if lacking:
            gaps[model] = lacking
    return gaps
