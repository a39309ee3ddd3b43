"""Several passages a question. They are one `context`, with a line between each two.

So offsets, methods, sheets and saved runs are the same for one passage as for many.
"""

import re
from typing import Any

import numpy as np
import pandas as pd

from postabs.errors import InputError
from postabs.io.cells import cell_text, is_printed, printed_value

_MARK = "¶¶¶"
_DIVIDER = f"\n\n{_MARK}\n\n"
_ANY_DIVIDER = re.compile(rf"(?:\r?\n){{2}}{_MARK}(?:\r?\n){{2}}")  # as resaved, too


def join_passages(passages: list[str]) -> str:
    """The context that holds these passages, in order."""
    return _DIVIDER.join(passages)


def has_several(context: str) -> bool:
    """Whether a context holds more than one passage."""
    return _MARK in context and _ANY_DIVIDER.search(context) is not None


def passage_spans(context: str) -> list[tuple[int, int]]:
    """The start and end of each passage in a context."""
    if _MARK not in context:  # far quicker than the search below
        return [(0, len(context))]
    spans = []
    start = 0
    for divider in _ANY_DIVIDER.finditer(context):
        spans.append((start, divider.start()))
        start = divider.end()
    return [*spans, (start, len(context))]


def split_passages(context: str) -> list[str]:
    """The reverse of `join_passages`."""
    return _ANY_DIVIDER.split(context) if _MARK in context else [context]


def source_at(context: str, start: int, end: int) -> int:
    """The number, from 1, of the passage that holds a span. 0 if there is no span."""
    if not 0 <= start < end:
        return 0
    return sum(first <= start for first, _ in passage_spans(context))


def with_sources(answers: pd.DataFrame, questions: pd.DataFrame) -> pd.DataFrame:
    """The answers, with their `source` if any question has several passages."""
    contexts = questions["context"].tolist()
    if not any(map(has_several, set(contexts))):
        return answers
    context_of = dict(zip(questions["id"], contexts, strict=True))
    spans = zip(answers["id"], answers["start"], answers["end"], strict=True)
    sources = [source_at(context_of[key], start, end) for key, start, end in spans]
    return answers.assign(source=np.array(sources, int))


def _printed_list(text: str) -> list[Any] | None:
    """The list of passages that was printed into a cell. None for any other text."""
    if not text.endswith("]") or not is_printed(text):
        return None
    try:
        items = printed_value(text, "")
    except InputError:  # such as: ["Heroes"] is a song [1]
        return None
    for item in items:
        is_document = isinstance(item, dict) and "text" in item
        if not (isinstance(item, str) or is_document or item is Ellipsis):
            return None  # a passage that is itself data, such as [1, 2]
    return list(items)


def read_context(cell: Any, where: str) -> str:
    """The context in a cell, which holds a passage or a list of them."""
    if isinstance(cell, str):
        items = _printed_list(cell.strip())
        if items is None:
            return cell
    elif isinstance(cell, list | tuple | np.ndarray):
        items = list(cell)
    else:
        return cell_text(cell, where)

    passages = []
    for item in items:
        if item is Ellipsis:
            raise InputError(f"{where}: the list of passages was cut short with '...'")
        text = item.get("text", item) if isinstance(item, dict) else item
        passages.append(cell_text(text, where))
    if not any(passage.strip() for passage in passages):
        return ""
    return join_passages(passages)
