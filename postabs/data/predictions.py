"""Any system's saved answers: a table with confidences, or SQuAD's predictions."""

import math
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from postabs.data.gold import means_no_answer
from postabs.data.text import normalise_strict
from postabs.errors import InputError, argument
from postabs.io import files
from postabs.io.cells import answer_text, cell_text
from postabs.io.layout import (
    ID_NAMES,
    Layout,
    Record,
    file_rows,
    json_rows,
    source_name,
    source_rows,
)

OUTPUT_COLUMNS = {
    "id": ID_NAMES,
    "answer": ("prediction", "answer", "prediction text", "output", "response", "text"),
    "confidence": ("confidence", "probability", "score"),
}
# No name here is one of a gold column, so labels cannot pass for predictions.
_PREDICTION_COLUMNS = {
    "id": ID_NAMES,
    "answer": ("prediction text", "prediction", "text"),
    "null_score": ("no answer probability",),
}
_NUMBER = re.compile(
    r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)\s*(%?)", re.IGNORECASE
)


def _confidence(text: str, where: str) -> float:
    """Between 0 and 1, a comma can only be a decimal comma."""
    found = _NUMBER.fullmatch(text)
    if not found:
        raise InputError(f"{where}: the confidence '{text}' is not a number")
    number, percent = found.groups()
    value = float(number.replace(",", "."))
    if percent:
        value /= 100
    if not 0 <= value <= 1:
        raise InputError(
            f"{where}: the confidence {text} is not from 0 to 1; divide percentages "
            "by 100, and exponentiate log-probabilities"
        )
    return value


def _new_id(record: Record, seen: Collection[str]) -> str:
    key = cell_text(record.cells["id"], record.where).strip()
    if not key:
        raise InputError(f"{record.where}: the id is empty")
    if key in seen:
        raise InputError(f"{record.where}: id '{key}' is given twice")
    return key


def load_outputs(
    source: Any,
    abstain: Collection[str] | str = (),
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """Read a table of one answer and its confidence for each id.

    Args:
        source: A file, a DataFrame or a list of dicts.
        abstain: Answers that mean "I don't know". So does a row with neither an
            answer nor a confidence, and one whose `status` is "abstained".
        columns: By role (id, answer, confidence), a column's name.
        encoding: Of a text file that is not UTF-8.

    Returns:
        `id, text, confidence, abstained` and the other columns. The empty text is
        "no answer". `attrs["roles"]` has the name that each role's column had.
    """
    layout = Layout(OUTPUT_COLUMNS, tuple(OUTPUT_COLUMNS), columns)
    if isinstance(abstain, str):
        abstain = [abstain]
    refusals = set(map(normalise_strict, abstain))

    rows: dict[str, dict[str, Any]] = {}
    for record in layout.records(source_rows(source, layout, encoding)):
        key = _new_id(record, rows)
        text = answer_text(record.cells["answer"], record.where).strip()
        written = cell_text(record.cells["confidence"], record.where).strip()
        if text:
            abstained = bool(refusals) and normalise_strict(text) in refusals
        else:
            abstained = not written or str(record.others.get("status")) == "abstained"
        rows[key] = record.others | {
            "id": key,
            "text": text,
            "confidence": 0.0 if abstained else _confidence(written, record.where),
            "abstained": abstained,
        }
    if not rows:
        raise InputError(f"{source_name(source)}: holds no answers")
    table = pd.DataFrame(rows.values())
    table.attrs["roles"] = {role: str(name) for role, name in layout.roles.items()}
    return table


def refuse_gold_as_outputs(
    questions: pd.DataFrame, outputs: pd.DataFrame, name: str
) -> None:
    """Refuse one column of one table as both the gold answers and the outputs.

    The table is known by its content, so a copy of the file is refused too.
    """
    roles = outputs.attrs["roles"]
    same_column = roles["answer"] == questions.attrs.get("gold_column")
    if not (same_column and roles["confidence"] in questions):
        return
    golds = dict(zip(questions["id"], questions["answers"], strict=True))
    texts = with_no_answer(questions, outputs["id"].tolist(), outputs["text"].tolist())
    for key, text in zip(outputs["id"], texts, strict=True):
        if text and golds[key] and text not in golds[key]:
            return
    raise InputError(
        f"{name}: the column '{roles['answer']}' would be both the gold answer and "
        "the prediction; the questions need a column of their own, such as 'gold', "
        f"and {argument('columns')} answer=NAME names the predictions"
    )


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
