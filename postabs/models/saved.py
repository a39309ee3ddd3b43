"""The reader whose answers were saved in a log. It loads no model."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from postabs.data.ids import positions
from postabs.data.log import UNNAMED, Log, log_of
from postabs.data.passages import with_sources
from postabs.data.text import NOTHING_KEY, NULL_KEY, answer_key
from postabs.errors import InputError
from postabs.io.batches import at_rows, each_of
from postabs.models import reader_kinds
from postabs.models.base_reader import BaseReader
from postabs.models.candidates import NO_OFFSET
from postabs.models.quotes import whole_words

SAVED = "saved"
_TINY = 1e-30  # stands in for 0 under a logarithm


def is_saved(reader: object) -> bool:
    """Whether this is a `SavedReader`, or the name of one."""
    if isinstance(reader, str):
        return reader_kinds.is_saved(reader)
    return isinstance(reader, SavedReader)


class SavedReader(BaseReader):
    """Gives the answers in the log that the questions came with.

    Args:
        name: "saved" for each of a log's models in turn, or "saved:MODEL" for one.
        models: The models that are stages, in order. `fit` takes them from its log,
            and holds every later log to them.

    Example:
        >>> candidates = postabs.SavedReader().read(postabs.load_log("log.csv"))
    """

    needs_passage = False

    def __init__(self, name: str = SAVED, models: Sequence[str] | None = None) -> None:
        self.name = name
        only = name.partition(":")[2]
        self.models = [only] if only else list(models or [])

    def __repr__(self) -> str:
        return f"SavedReader({self.name!r}, models={self.models})"

    @property
    def settings(self) -> dict[str, Any]:
        """`SavedReader(**settings)` reads the same models from any log."""
        return {"name": self.name, "models": list(self.models)}

    def for_log(self, log: Log) -> "SavedReader":
        """This reader with its models settled: by default, all of this log's.

        Args:
            log: The one to be read.
        """
        return SavedReader(self.name, self.models or log.models)

    def uses_no_answer(self, questions: pd.DataFrame) -> bool:
        """False, as only a log's own empty answers show it.

        Args:
            questions: Those to be read.
        """
        return False

    def read(
        self, questions: pd.DataFrame, *, no_answer: bool | None = None
    ) -> pd.DataFrame:
        """Look up the first model's answers.

        Args:
            questions: What `load_log` returns, or a part of it.
            no_answer: Unused, as the answers were given already.

        Returns:
            The `candidates` table, as from `Reader.read`. `work` is the log's `cost`,
            and a judge's verdicts are in `correct`. A question that the model declined
            has one row of probability 0.

        Raises:
            InputError: The model has no row for one of the questions.
        """
        return logged_candidates(questions, self.for_log(log_of(questions)).models[0])

    def every_answer(self, questions: pd.DataFrame) -> pd.DataFrame:
        """Look up what any of the models said, as options for a person.

        Args:
            questions: As in `read`, but a model may lack rows.

        Returns:
            The candidates of all the models, the most probable first.
        """
        log = log_of(questions)
        tables = []
        for model in self.for_log(log).models:
            lacking = log.lacking(model_in(log, model), questions["id"])
            if len(lacking) < len(questions):
                tables.append(logged_candidates(questions.drop(lacking.index), model))
        pooled = pd.concat(tables, ignore_index=True)
        return pooled.sort_values("probability", ascending=False, kind="stable")


def model_in(log: Log, model: str) -> str:
    """What a log calls a model. One that had no name is a log's only model."""
    if model != UNNAMED or UNNAMED in log.models:
        return model
    if len(log.models) > 1:
        raise InputError(
            f"{log.name}: has the models {', '.join(log.models)}, but the system was "
            "certified on a log that named none; keep only that model's rows"
        )
    return log.models[0]


def _check_rows(log: Log, model: str, ids: pd.Series) -> None:
    if model not in log.models:
        there = ", ".join(log.models) or "no 'model' column"
        raise InputError(
            f"{log.name}: lacks the model '{model}', which {len(ids)} questions reach "
            f"(it has {there})"
        )
    lacking = log.lacking(model, ids)
    if len(lacking):
        raise InputError(
            f"{log.name}: {len(lacking)} questions reach '{model}' and have no row of "
            f"it (first: id '{lacking.iloc[0]}'); ask that model, or if it gave "
            "nothing, add a row with neither an answer nor a score"
        )


def _span(text: str, context: str) -> tuple[int, int]:
    """Where the passage has this very text."""
    if not text or text not in context:
        return NO_OFFSET, NO_OFFSET
    found = whole_words(re.escape(text), context)
    return found[0].span() if found else (NO_OFFSET, NO_OFFSET)


def _spans(texts: pd.Series, contexts: np.ndarray) -> np.ndarray:
    """`_span` for each text. Many logs have no passages to search."""
    spans = np.full((len(texts), 2), NO_OFFSET)
    rows = np.flatnonzero(contexts != "")
    if len(rows):
        spans[rows] = list(map(_span, each_of(texts.iloc[rows]), contexts[rows]))
    return spans


def logged_candidates(questions: pd.DataFrame, model: str) -> pd.DataFrame:
    """One model's answers to these questions, as the `candidates` table."""
    log = log_of(questions)
    model = model_in(log, model)
    _check_rows(log, model, questions["id"])
    rows = log.of(model, questions["id"])

    asked = positions(rows["id"], questions["id"])  # [rows]
    order = np.lexsort([rows["declined"], -rows["probability"], asked])
    rows = at_rows(rows, order).reset_index(drop=True)
    asked = asked[order]

    texts = rows["text"]
    normalisers = each_of(at_rows(questions["normaliser"], asked))
    keys = np.fromiter(map(answer_key, each_of(texts), normalisers), int)
    keys[rows["declined"]] = NOTHING_KEY
    spans = _spans(texts, questions["context"].to_numpy()[asked])  # [rows, 2]
    logprob = np.log(rows["probability"].clip(lower=_TINY))
    table = pd.DataFrame(
        {
            "id": rows["id"],
            "rank": rows.groupby(asked).cumcount() + 1,
            "text": texts,
            "answer_key": keys,
            "start": spans[:, 0],
            "end": spans[:, 1],
            "score": logprob,
            "start_logprob": logprob.copy(),
            "end_logprob": logprob.copy(),
            "probability": rows["probability"],
            "null_score": np.nan,
            "work": rows.get("cost", 0.0),
            "no_answer": NULL_KEY in keys,
        },
        copy=False,
    )
    table = table.join(rows.filter(["cost", "correct"]))
    return with_sources(table, questions)
