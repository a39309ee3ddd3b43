"""Predictions for SQuAD's official scores: texts by id, and their null scores."""

import math
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from postabs.data.gold import means_no_answer
from postabs.errors import InputError
from postabs.io import files
from postabs.io.batches import Record
from postabs.io.cells import answer_text, cell_text
from postabs.io.layout import (
    ID_NAMES,
    Layout,
    file_rows,
    json_rows,
)

# No name here is one of a gold column, so labels cannot pass for predictions.
_PREDICTION_COLUMNS = {
    "id": ID_NAMES,
    "answer": ("prediction text", "prediction", "text"),
    "null_score": ("no answer probability",),
}


def _new_id(record: Record, seen: Collection[str]) -> str:
    key = cell_text(record.cells["id"], record.where).strip()
    if not key:
        raise InputError(f"{record.where}: the id is empty")
    if key in seen:
        raise InputError(f"{record.where}: id '{key}' is given twice")
    return key


def with_no_answer(
    questions: pd.DataFrame, ids: list[str], texts: list[str]
) -> list[str]:
    """The texts, empty where they are the questions' own word for "no answer"."""
    marker = questions.attrs.get("no_answer_text")
    if not marker:
        return texts
    passages = dict(zip(questions["id"], questions["context"], strict=True))
    return [
        "" if means_no_answer(text, marker, passages.get(key, "")) else text
        for key, text in zip(ids, texts, strict=True)
    ]


def _null_score(cell: Any, where: str) -> float:
    try:
        score = float(cell)
    except (TypeError, ValueError):
        score = math.nan
    if math.isnan(score):
        raise InputError(f"{where}: expected a number")
    return score


def load_null_scores(path: Path, encoding: str = "utf-8") -> dict[str, float]:
    """Read SQuAD's null scores: one JSON object from id to number."""
    scores = files.read_json(path, encoding)
    if not isinstance(scores, dict):
        raise InputError(f"{path}: expected one JSON object from question id to value")
    return {key: _null_score(scores[key], f"{path}, id '{key}'") for key in scores}


def _is_text_by_id(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    return not any(isinstance(value, dict | list) for value in document.values())


def load_predictions(
    path: Path, encoding: str = "utf-8"
) -> tuple[dict[str, str], dict[str, float]]:
    """By id, the predicted texts and whatever null scores come with them.

    The file is SQuAD's object from id to text, transformers' n-best lists, or rows
    of `id` and `prediction_text` as the `evaluate` library takes them.
    """
    layout = Layout(_PREDICTION_COLUMNS, ("id", "answer"), option=None)
    if files.suffix(path) in (".jsonl", ".ndjson", ".csv", ".tsv", ".xlsx", ".parquet"):
        rows = file_rows(path, layout, encoding)
    else:
        document = files.read_json(path, encoding)
        if _is_text_by_id(document):
            for key, text in document.items():
                if not isinstance(text, str):
                    raise InputError(f"{path}, id '{key}': expected text")
            return document, {}
        rows = json_rows(document, layout, str(path))

    texts: dict[str, str] = {}
    null_scores = {}
    for record in layout.records(rows):
        key = _new_id(record, texts)
        texts[key] = answer_text(record.cells["answer"], record.where)
        if "null_score" in record.cells:
            null_scores[key] = _null_score(record.cells["null_score"], record.where)
    return texts, null_scores
