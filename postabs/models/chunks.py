"""Slow work over many questions, in chunks kept on disk so that a job can resume."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from postabs import __version__
from postabs.data.questions import checksum
from postabs.io.replacing import replacing
from postabs.io.storage import fingerprint
from postabs.models.processes import shared_map

CHUNK_QUESTIONS = 500
# Long passages end a chunk early, or an interruption could cost hours. But each chunk
# tokenises its passages anew, so it is never very small.
_CHUNK_CHARACTERS = 2_000_000
_FEWEST_QUESTIONS = 20


def _chunk_rows(questions: pd.DataFrame) -> list[slice]:
    """The rows of each chunk."""
    chunks = []
    first = 0
    characters = 0
    for end, passage in enumerate(questions["context"], 1):
        characters += len(passage)
        size = end - first
        is_long = characters >= _CHUNK_CHARACTERS and size >= _FEWEST_QUESTIONS
        if is_long or size == CHUNK_QUESTIONS or end == len(questions):
            chunks.append(slice(first, end))
            first = end
            characters = 0
    return chunks


def _saved_chunk(path: Path) -> pd.DataFrame | None:
    """A finished chunk. One that is missing or was cut short is simply done again."""
    try:
        table = pd.read_parquet(path)
    except (OSError, ValueError):
        return None
    return table if "seconds" in table.attrs else None


def in_chunks(
    work: Callable[[pd.DataFrame], pd.DataFrame],
    questions: pd.DataFrame,
    folder: Path | None,
    setup: Any,
    title: str,
) -> tuple[pd.DataFrame, float]:
    """Do `work` on the questions a chunk at a time.

    Args:
        work: Turns some questions into a table.
        questions: All the questions.
        folder: Where finished chunks are kept, or None to keep nothing.
        setup: All else that the table depends on, as JSON could hold it.
        title: The progress bar's.

    Returns:
        The table for all the questions, and the seconds that it took.
    """

    def timed(chunk: pd.DataFrame) -> pd.DataFrame:
        started = time.perf_counter()
        table = work(chunk)
        table.attrs = {"seconds": time.perf_counter() - started}
        return table

    def table_for(rows: slice) -> pd.DataFrame:
        chunk = questions.iloc[rows]
        if folder is None:
            return timed(chunk)
        name = fingerprint(__version__, setup, checksum(chunk))
        path = Path(folder, f"{name}.parquet")
        table = _saved_chunk(path)
        if table is None:
            table = timed(chunk)
            with replacing(path) as scratch:
                table.to_parquet(scratch, index=False)
        return table

    tables = shared_map(table_for, _chunk_rows(questions), title)
    seconds = sum(table.attrs.pop("seconds") for table in tables)
    filled = [table for table in tables if len(table)]  # empty ones would blur dtypes
    return pd.concat(filled or tables, ignore_index=True), round(seconds, 2)
