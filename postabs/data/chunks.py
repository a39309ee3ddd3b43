"""Slow work over many questions, in chunks that are kept on disk so that a killed job resumes."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from postabs import __version__
from postabs.data.progress import progress
from postabs.data.questions import checksum
from postabs.data.storage import fingerprint, writing_file

CHUNK_QUESTIONS = 500


def in_chunks(
    work: Callable[[pd.DataFrame], pd.DataFrame],
    questions: pd.DataFrame,
    folder: Path | None,
    setup: Any,
    title: str,
) -> tuple[pd.DataFrame, float]:
    """`work`'s table for all questions, and the seconds it took. `setup` is all else that the table depends on."""
    tables, seconds = [], 0.0
    firsts = range(0, len(questions), CHUNK_QUESTIONS)
    for first in progress(firsts, len(firsts), title, "chunk"):
        chunk = questions.iloc[first : first + CHUNK_QUESTIONS]
        path = folder / f"{fingerprint(__version__, setup, checksum(chunk))}.parquet" if folder else None
        if path and path.exists():
            table = pd.read_parquet(path)
        else:
            started = time.perf_counter()
            table = work(chunk)
            table.attrs = {"seconds": time.perf_counter() - started}
            if path:
                with writing_file(path) as scratch:
                    table.to_parquet(scratch, index=False)
        seconds += table.attrs.pop("seconds")
        tables.append(table)
    return pd.concat([table for table in tables if len(table)] or tables, ignore_index=True), round(
        seconds, 2
    )
