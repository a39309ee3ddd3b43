"""Rewrites kept on disk under hashed keys, since writing them is slow."""

import json
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from huggingface_hub import cached_assets_path

from postabs.io.progress import progress
from postabs.io.storage import fingerprint

_SAVE_EVERY = 128  # questions

_CREATE = "CREATE TABLE IF NOT EXISTS rewrites (key TEXT PRIMARY KEY, value TEXT)"
_SELECT = "SELECT value FROM rewrites WHERE key = ?"
_INSERT = "INSERT OR REPLACE INTO rewrites VALUES (?, ?)"


class Rewrites(NamedTuple):
    """What was written for one question.

    Attributes:
        texts: The rewrites, unfiltered.
        work: What they took, in billions of multiply-adds.
        cost: What they took in a server's tokens, if it counts them.
    """

    texts: list[str]
    work: float = 0.0
    cost: float | None = None


def cached(
    write: Callable[[list[str]], list[Rewrites]],
    questions: Sequence[str],
    settings: Any,
) -> dict[str, Rewrites]:
    """Each question's rewrites. Only those that the cache lacks are written.

    Args:
        write: Gives the rewrites of some questions, in their order.
        questions: The texts to rewrite.
        settings: All else that the rewrites depend on, as JSON could hold it.
    """
    keys = {question: fingerprint(settings, question) for question in questions}
    folder = cached_assets_path("postabs", subfolder="paraphrases")
    with closing(sqlite3.connect(folder / "rewrites.sqlite", timeout=60)) as cache:
        cache.execute(_CREATE)
        found = {}
        for question, key in keys.items():
            row = cache.execute(_SELECT, [key]).fetchone()
            if row:
                found[question] = Rewrites(*json.loads(row[0]))

        new = [question for question in keys if question not in found]
        new.sort(key=len)  # a batch takes as many steps as its longest rewrite
        starts = range(0, len(new), _SAVE_EVERY)
        for start in progress(starts, len(starts), "Paraphrasing", "batch"):
            batch = new[start : start + _SAVE_EVERY]
            written = write(batch)
            with cache:  # one transaction
                for question, rewrites in zip(batch, written, strict=True):
                    cache.execute(_INSERT, [keys[question], json.dumps(rewrites)])
                    found[question] = rewrites
    return found
