"""Loose records to the checked `questions` table."""

import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from postabs.data.nested import Record
from postabs.errors import InputError
from postabs.io.cells import answer_text, cell_text

MAX_PASSAGE_CHARACTERS = 5_000_000
COLUMNS = [
    "id",
    "question",
    "context",
    "answers",
    "answer_start",
    "passage_id",
    "group",
    "normaliser",
]

_MAX_NESTING = 8
_BENCHMARK_ID = re.compile(r"[0-9a-f]{24}|[0-9a-f]{32}")


def _gold(answers: Any, where: str, depth: int = 0) -> tuple[list[str] | None, Any]:
    """Gold texts (None if unlabelled) and the first one's offset, from any of the usual shapes."""
    if depth > _MAX_NESTING:
        raise InputError(
            f"{where}: the answers are nested more than {_MAX_NESTING} deep"
        )
    if isinstance(answers, dict):  # the Hub's {text: [...], answer_start: [...]}
        if "text" not in answers:
            raise InputError(f"{where}: an answer has no 'text'")
        starts = np.ravel(answers.get("answer_start", []))
        return _gold(answers["text"], where, depth + 1)[0], next(iter(starts), None)
    if isinstance(answers, list | tuple | np.ndarray):
        parts = [_gold(answer, where, depth + 1) for answer in answers]
        return [text for texts, _ in parts for text in texts or []], parts[0][
            1
        ] if parts else None
    text = answer_text(answers, where).strip()
    return [text] if text else None, None


def _checked(record: Record, no_answer_texts: Collection[str]) -> Record:
    where = record["where"]
    row = {
        name: cell_text(record.get(name), f"{where}, {name}")
        for name in ("id", "question", "context", "group")
    }
    if not row["question"].strip():
        raise InputError(f"{where}: the question is empty")
    if len(row["context"]) > MAX_PASSAGE_CHARACTERS:
        raise InputError(
            f"{where}: the passage is over the limit of {MAX_PASSAGE_CHARACTERS:,} characters"
        )
    answers, start = _gold(record.get("answers"), where)
    try:
        "".join([*row.values(), *(answers or [])]).encode()
    except UnicodeEncodeError:
        raise InputError(
            f"{where}: the text holds half of a Unicode surrogate pair"
        ) from None
    for marker in (
        no_answer_texts
    ):  # some data sets append the marker to each passage, to be pointed at
        if row["context"].rstrip().endswith(marker):
            row["context"] = row["context"].rstrip().removesuffix(marker).rstrip()
    start = record.get("answer_start") if start is None else start
    checked = record | row | {"id": row["id"].strip(), "group": row["group"].strip()}
    checked["answers"] = answers and [
        text for text in answers if text not in no_answer_texts
    ]
    checked["answer_start"] = int(start) if isinstance(start, int | np.integer) else -1
    return checked


def _merge_labels(first: Record, repeat: Record) -> None:
    """Repeated rows are several labels for one question. A span wins over "no answer"."""
    if (first["question"], first["context"]) != (repeat["question"], repeat["context"]):
        raise InputError(
            f"{repeat['where']}: id '{repeat['id']}' is also that of another question ({first['where']})"
        )
    if repeat["answers"] is not None:
        if first["answers"] is not None and bool(first["answers"]) != bool(
            repeat["answers"]
        ):
            first["conflict"] = True
        first["answers"] = [*(first["answers"] or []), *repeat["answers"]]


def questions_table(
    records: Iterable[Record],
    name: str,
    *,
    benchmark_layout: bool = False,
    no_answer_texts: Collection[str] = (),
    keep_rows: bool = False,
) -> pd.DataFrame:
    """One row a question; with `keep_rows`, one row a record, repeats included."""
    rows: list[Record] = []
    seen: dict[Any, Record] = {}
    passages: dict[str, tuple[str, int]] = {}
    for record in records:
        row: Record = _checked(record, no_answer_texts) | {"conflict": False}
        passage = row["context" if "context" in record else "question"]
        # Equal passages share one string, so 500 questions on a document hold it once.
        row["context"], row["passage_id"] = passages.setdefault(
            passage, (row["context"], len(passages))
        )
        row["group"] = row["group"] or f"passage {row['passage_id']}"
        first = seen.setdefault(row["id"] or (row["question"], row["passage_id"]), row)
        if first is row:
            row["number"] = str(len(seen))
        else:
            _merge_labels(first, row)
        if first is row or keep_rows:
            rows.append(row | {"first": first} if first is not row else row)
    if not rows:
        raise InputError(f"{name}: holds no questions")
    for row in rows:
        row["id"] = (
            row["id"] or row.get("first", row)["id"] or _free_id(row["number"], seen)
        )

    benchmark = benchmark_layout and all(
        _BENCHMARK_ID.fullmatch(row["id"]) for row in rows
    )
    columns = {name: [row.get(name) for row in rows] for name in COLUMNS}
    shared = {
        name: pd.Series(columns[name], dtype=object) for name in ("context", "answers")
    }
    table = pd.DataFrame(
        columns | shared | {"normaliser": "squad" if benchmark else "strict"}
    )
    if any(others := [row.get("others", {}) for row in rows]):
        table = table.join(
            pd.DataFrame(others).rename(
                columns={name: f"{name}_input" for name in COLUMNS}
            )
        )
    table.attrs = {
        "name": name,
        "conflicting_labels": sum(row["conflict"] for row in seen.values()),
    }
    return table


def _free_id(number: str, taken: Collection[Any]) -> str:
    return number if number not in taken else _free_id(f"_{number}", taken)
