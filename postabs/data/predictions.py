"""Any system's saved answers: a table of id, answer and confidence, or SQuAD's prediction files."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from postabs.data.text import normalise_strict
from postabs.errors import InputError
from postabs.io import files
from postabs.io.cells import answer_text, cell_text
from postabs.io.layout import ID_NAMES, Layout, source_rows

OUTPUT_COLUMNS = {
    "id": ID_NAMES,
    "answer": ("prediction", "answer", "prediction text", "output", "response", "text"),
    "confidence": ("confidence", "probability", "score"),
}
_NUMBER = re.compile(
    r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)\s*(%?)", re.IGNORECASE
)


def _confidence(text: str, where: str) -> float:
    """Between 0 and 1, a comma can only be a decimal comma."""
    if not (found := _NUMBER.fullmatch(text)):
        raise InputError(f"{where}: the confidence '{text}' is not a number")
    value = float(found[1].replace(",", ".")) / (100 if found[2] else 1)
    if not 0 <= value <= 1:
        raise InputError(
            f"{where}: the confidence {text} is not from 0 to 1; divide percentages by 100, and "
            "exponentiate log-probabilities"
        )
    return value


def load_outputs(
    source: Any,
    abstain: Collection[str] | str = (),
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """`id, text, confidence, abstained` and the other columns. An empty answer means "no answer".

    abstain: answers that mean "I don't know". So does a row with neither an answer nor a confidence.
    """
    layout = Layout(OUTPUT_COLUMNS, tuple(OUTPUT_COLUMNS), columns, "--output-column")
    refusals = set(
        map(normalise_strict, [abstain] if isinstance(abstain, str) else abstain)
    )
    rows: dict[str, dict[str, Any]] = {}
    for record in layout.records(source_rows(source, layout, encoding)):
        where = record["where"]
        key, written = (
            cell_text(record[role], where).strip() for role in ("id", "confidence")
        )
        text = answer_text(record["answer"], where).strip()
        if not key or key in rows:
            raise InputError(
                f"{where}: id '{key}' is {'given twice' if key else 'empty'}"
            )
        abstained = normalise_strict(text) in refusals or not (text or written)
        confidence = 0.0 if abstained else _confidence(written, where)
        own = {
            "id": key,
            "text": text,
            "confidence": confidence,
            "abstained": abstained,
        }
        rows[key] = record["others"] | own
    if not rows:
        raise InputError(
            f"{source if isinstance(source, str | Path) else 'table'}: holds no answers"
        )
    return pd.DataFrame(rows.values())


def load_by_id(path: Path, kind: Any, encoding: str = "utf-8") -> dict[str, Any]:
    """SQuAD's predictions (`kind` str) or null scores: one JSON object from id to value."""
    values = files.parse_json(files.read_text(path, encoding), path)
    if not isinstance(values, dict):
        raise InputError(f"{path}: expected one JSON object from question id to value")
    for key, value in values.items():
        if not isinstance(value, kind):
            raise InputError(
                f"{path}, id '{key}': expected {'text' if kind is str else 'a number'}"
            )
    return values
