"""`load`: questions from a name, a file, a DataFrame or a `datasets.Dataset`."""

import itertools
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from postabs.data import named
from postabs.data.nested import Record, mrqa_records, squad_records
from postabs.data.records import COLUMNS, questions_table
from postabs.data.text import NORMALISERS
from postabs.errors import InputError
from postabs.io import files
from postabs.io.layout import (
    QUESTION_COLUMNS,
    Layout,
    file_rows,
    list_rows,
    source_rows,
)
from postabs.io.storage import fingerprint

STATUSES = ("answered", "no_answer", "abstained")
SAMPLE = Path(__file__).with_name("sample.json")


def _file_records(
    path: Path, layout: Layout, encoding: str, kept: tuple[str, ...]
) -> tuple[Iterable[Record], bool]:
    """The file's records, and whether it is laid out as the benchmarks are."""
    if not path.exists():
        raise InputError(
            f"{path}: no such file, and not a named set ({', '.join(['sample', *named.NAMED])})"
        )
    if files.suffix(path) == ".json":
        document = files.parse_json(files.read_text(path, encoding), path)
        if not isinstance(document, list):
            return squad_records(document, str(path)), True
        rows = iter(list_rows(document, str(path)))
    else:
        rows = iter(file_rows(path, layout, encoding))
    first = list(itertools.islice(rows, 1))
    fields = first[0][1] if first and isinstance(first[0][1], dict) else {}
    if isinstance(fields.get("header"), dict) or isinstance(fields.get("qas"), list):
        return mrqa_records(itertools.chain(first, rows)), True
    return layout.records(itertools.chain(first, rows), kept), isinstance(
        fields.get("answers"), dict
    )


def _load_named(name: str) -> pd.DataFrame:
    entry = named.NAMED[name]
    path = named.local_file(entry)
    questions = load(path or named.from_hub(entry), normaliser="squad")
    if name in ("squad-train-seen", "squad-train-heldout"):
        questions = questions[
            named.is_held_out(questions) == name.endswith("heldout")
        ].reset_index(drop=True)
    is_sample = path is not None and path.parent.name == "mrqa-samples"
    if is_sample:
        warnings.warn(
            f"POSTABS_DATA has only a sample of {entry.title}: {len(questions)} questions.",
            stacklevel=3,
        )
    questions.attrs |= {"name": entry.title, "sample": is_sample}
    return questions


def _ids_hold(table: pd.DataFrame, may_repeat: bool) -> bool:
    """Whether each id still stands for one question, as it may not after two tables were joined."""
    distinct = (
        table.drop_duplicates(["id", "question", "context"]) if may_repeat else table
    )
    passages = table.drop_duplicates(["passage_id", "context"])
    return distinct["id"].is_unique and passages["passage_id"].is_unique


def load(
    source: Any = "sample",
    *,
    limit: int | None = None,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    no_answer_text: str | None = None,
    normaliser: str | None = None,
    encoding: str = "utf-8",
    keep_rows: bool = False,
    need_context: bool = True,
) -> pd.DataFrame:
    """The `questions` table: one row a question, whatever the source.

    limit: keep a random sample of this size, drawn with `seed`.
    columns: names for columns that are not found by themselves, such as `{"context": "review"}`.
    no_answer_text: the gold answer that means "the passage has none".
    normaliser: "squad" or "strict". By default the benchmarks get the first, and all else the second.
    keep_rows: keep every row and column. Otherwise a question's rows merge into several gold answers.
    need_context: False admits a table without passages, to grade another system's answers.
    """
    if normaliser not in (None, *NORMALISERS):
        raise InputError(f"normaliser must be squad or strict, not '{normaliser}'")
    layout = Layout(
        QUESTION_COLUMNS,
        ("question", "context") if need_context else ("question",),
        columns,
    )
    kept = ("answers", "answer_start", "group") if keep_rows else ()
    options: dict[str, Any] = {
        "no_answer_texts": [no_answer_text] if no_answer_text else [],
        "keep_rows": keep_rows,
    }
    if hasattr(source, "to_pandas"):
        source = source.to_pandas()

    is_frame = isinstance(source, pd.DataFrame)
    if (
        is_frame
        and set(COLUMNS) <= set(source)
        and len(source)
        and _ids_hold(source, keep_rows)
    ):
        questions = source.reset_index(drop=True)  # loaded before
    elif is_frame or isinstance(source, list):
        hub_layout = is_frame and any(
            isinstance(cell, dict) for cell in source.get("answers", [])[:1]
        )
        records = layout.records(source_rows(source, layout), kept)
        questions = questions_table(
            records, "table", benchmark_layout=hub_layout, **options
        )
    elif not isinstance(source, str | Path):
        raise InputError(
            f"cannot load a {type(source).__name__}: give a name, a file, a DataFrame or one Dataset split"
        )
    elif isinstance(source, str) and source.lower() in named.NAMED:
        questions = _load_named(source.lower())
    else:
        path = SAMPLE if source == "sample" else Path(source)
        in_file, benchmark_layout = _file_records(path, layout, encoding, kept)
        questions = questions_table(
            in_file, str(path), benchmark_layout=benchmark_layout, **options
        )
        questions.attrs["name"] = "built-in sample" if path == SAMPLE else path.name
    if normaliser:
        questions = questions.assign(normaliser=normaliser)
    return questions if limit is None else sample(questions, limit, seed)


def sample(questions: pd.DataFrame, size: int, seed: int = 0) -> pd.DataFrame:
    """A seeded random sample, in the original order. A smaller one is part of a larger one."""
    if size < 1:
        raise InputError(f"the limit must be at least 1, not {size}")
    if size >= len(questions):
        return questions
    chosen = questions.iloc[
        np.sort(np.random.default_rng(seed).permutation(len(questions))[:size])
    ]
    chosen.attrs = questions.attrs | {"sample": True}
    return chosen.reset_index(drop=True)


def split_by_group(
    questions: pd.DataFrame, share: float, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Two parts with no group in common; the first has about `share` of the groups."""
    groups = np.random.default_rng(seed).permutation(sorted(set(questions.group)))
    first = questions.group.isin(groups[: round(share * len(groups))])
    return questions[first], questions[~first]


def without_labels(questions: pd.DataFrame) -> pd.DataFrame:
    return questions.drop(
        columns=["answers", "answer_start", "answerable"], errors="ignore"
    )


def require_labels(questions: pd.DataFrame, purpose: str) -> None:
    name = questions.attrs.get("name", "questions")
    if {"status", "stage"} <= set(questions) and questions["status"].isin(
        STATUSES
    ).all():
        raise InputError(
            f"{name}: holds a system's own answers, which are not labels. Reviews in it cover only abstained "
            "questions, so they can fit a method (--reviews) but never certify one"
        )
    unlabelled = (
        questions["id"][questions["answers"].isna()]
        if "answers" in questions
        else questions["id"]
    )
    if len(unlabelled):
        raise InputError(
            f"{name}: {purpose} needs answers, but {len(unlabelled)} of "
            f"{len(questions)} questions have none (first: id '{unlabelled.iloc[0]}'); mark unanswerable "
            "ones with an empty list or --no-answer-text, or use `postabs read`"
        )


def checksum(questions: pd.DataFrame) -> str:
    passages, distinct = pd.factorize(questions["context"])
    columns = [
        questions[name].tolist()
        for name in ("id", "question", "answers", "normaliser")
        if name in questions
    ]
    return fingerprint(*columns, passages.tolist(), *distinct)
