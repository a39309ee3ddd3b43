"""Long passages in an answer sheet: each is written once, and repeats point to it."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from postabs.io.storage import fingerprint

LONG_PASSAGE = 10_000  # characters
_OPENING = 200  # characters that a pointer shows, so that a person knows the passage
_POINTER = re.compile(r" … ⟦whole passage in another row: ([0-9a-f]{16})⟧\Z")


def text_digest(text: str) -> str:
    """A fingerprint that survives what spreadsheets do to spaces and line breaks."""
    words = unicodedata.normalize("NFC", text).split()
    return fingerprint(" ".join(words))


def pointed_digest(cell: Any) -> str | None:
    """The digest of the passage that a cell points to. None if it is no pointer."""
    if not isinstance(cell, str) or not cell.endswith("⟧"):
        return None
    found = _POINTER.search(cell)
    return found[1] if found else None


def passage_digests(cells: Iterable[str]) -> list[str]:
    """Each cell's digest, the same for a passage and for a pointer to it."""
    cells = list(cells)
    known = {cell: pointed_digest(cell) or text_digest(cell) for cell in set(cells)}
    return [known[cell] for cell in cells]


def with_pointers(cells: Iterable[Any]) -> list[Any]:
    """The cells, with a pointer in place of each repeat of a long passage."""
    pointers: dict[str, str] = {}
    shortened = []
    for cell in cells:
        is_long = isinstance(cell, str) and len(cell) > LONG_PASSAGE
        if is_long and cell in pointers:
            shortened.append(pointers[cell])
            continue
        if is_long:
            note = f"⟦whole passage in another row: {text_digest(cell)}⟧"
            pointers[cell] = f"{cell[:_OPENING]} … {note}"
        shortened.append(cell)
    return shortened


def without_pointers(cells: list[Any]) -> list[Any]:
    """The cells, with each pointer's passage. One whose passage is gone stays."""
    digests = [pointed_digest(cell) for cell in cells]
    if not any(digests):
        return cells
    texts = {cell for cell in cells if isinstance(cell, str)}
    passages = {text_digest(text): text for text in texts}
    return [
        passages.get(digest or "", cell)
        for cell, digest in zip(cells, digests, strict=True)
    ]
