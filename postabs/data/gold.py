"""A question's gold answers, from any of the usual shapes of a label."""

from typing import Any

import numpy as np

from postabs.data.text import normalise_strict
from postabs.errors import InputError
from postabs.io.cells import answer_text, is_printed, printed_value

_MAX_NESTING = 8
_SEQUENCES = (list, tuple, np.ndarray)
_INTEGERS = (int, np.integer)


def read_gold(label: Any, passage: str, where: str) -> tuple[list[str] | None, Any]:
    """The gold texts, or None if there is no label, and the first one's offset."""
    if isinstance(label, str):
        text = label.strip()
        # A passage may hold an answer that only looks like a list, such as [0, 1].
        if not is_printed(text) or (text != "[]" and text in passage):
            return ([text] if text else None), None
        label = printed_value(text, where)
    return _texts(label, passage, where, depth=0)


def _texts(
    label: Any, passage: str, where: str, depth: int
) -> tuple[list[str] | None, Any]:
    if depth > _MAX_NESTING:
        raise InputError(
            f"{where}: the answers are nested more than {_MAX_NESTING} deep"
        )
    if isinstance(label, dict):  # such as the Hub's {text: [...], answer_start: [...]}
        if "text" not in label:
            raise InputError(f"{where}: an answer has no 'text'")
        texts, _ = _texts(label["text"], passage, where, depth + 1)
        start = label.get("answer_start")
        if isinstance(start, _SEQUENCES):
            start = next(iter(start), None)
        return texts, start
    if not isinstance(label, _SEQUENCES):
        if label is Ellipsis:
            raise InputError(f"{where}: the list of answers was cut short with '...'")
        text = answer_text(label, where).strip()
        return ([text] if text else None), None
    if _looks_like_offsets(label):
        return _marked_span(label, passage, where)

    found = []
    first_start = None
    for number, part in enumerate(label):
        texts, start = _texts(part, passage, where, depth + 1)
        found += texts or []
        if number == 0:
            first_start = start
    return found, first_start


def _looks_like_offsets(label: Any) -> bool:
    """Whether a list is [start, end] or [start, end, tag]."""
    if len(label) not in (2, 3):
        return False
    if not (isinstance(label[0], _INTEGERS) and isinstance(label[1], _INTEGERS)):
        return False
    return len(label) == 2 or isinstance(label[2], str)


def _cuts_word(passage: str, offset: int) -> bool:
    pair = passage[max(offset - 1, 0) : offset + 1]
    return len(pair) == 2 and pair.isascii() and pair.isalnum()


def _marked_span(label: Any, passage: str, where: str) -> tuple[list[str], Any]:
    start, end = label[:2]
    if len(label) == 2:
        if str(start) in passage and str(end) in passage:
            return [str(start), str(end)], None
        raise InputError(
            f"{where}: [{start}, {end}] could be two answers or a span's offsets; "
            f'write answers as text, such as ["{start}", "{end}"]'
        )
    text = passage[start:end].strip()
    inside = 0 <= start < end <= len(passage)
    if not (inside and text) or _cuts_word(passage, start) or _cuts_word(passage, end):
        raise InputError(
            f"{where}: the offsets {start} to {end} mark no whole words of the "
            "passage; give the answer's text"
        )
    return [text], start


def means_no_answer(text: str, no_answer_text: str | None, passage: str) -> bool:
    """Whether a label or a prediction is the user's text for "there is none"."""
    if not no_answer_text:
        return False
    if text == no_answer_text:
        return True
    # "Unanswerable." is meant for "unanswerable", but a passage's "Na" is not "NA".
    same = normalise_strict(text) == normalise_strict(no_answer_text)
    return same and text not in passage
