"""Slow work over many questions, in chunks that are kept on disk so that a killed job resumes."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from postabs import __version__
from postabs.data.questions import checksum
from postabs.io.storage import fingerprint, writing_file
from postabs.models.processes import shared_map

CHUNK_QUESTIONS = 500


def in_chunks(
    work: Callable[[pd.DataFrame], pd.DataFrame],
    questions: pd.DataFrame,
    folder: Path | None,
    setup: Any,
    title: str,
) -> tuple[pd.DataFrame, float]:
    """`work`'s table for all questions, and its seconds. `setup` is all else that the table depends on."""

    def chunk_from(first: int) -> pd.DataFrame:
        chunk = questions.iloc[first : first + CHUNK_QUESTIONS]
        path = (
            folder
            and folder / f"{fingerprint(__version__, setup, checksum(chunk))}.parquet"
        )
        if path and path.exists():
            return pd.read_parquet(path)
        started = time.perf_counter()
        table = work(chunk)
        table.attrs = {"seconds": time.perf_counter() - started}
        if path:
            with writing_file(path) as scratch:
                table.to_parquet(scratch, index=False)
        return table

    tables = shared_map(chunk_from, range(0, len(questions), CHUNK_QUESTIONS), title)
    seconds = round(sum(table.attrs.pop("seconds") for table in tables), 2)
    return pd.concat(
        [table for table in tables if len(table)] or tables, ignore_index=True
    ), seconds
