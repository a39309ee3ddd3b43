"""The sentence that is the evidence for an answer."""

import re

_SENTENCE_END = re.compile(r"[.!?][\"'”’)]*\s|[。！？\n]")
_MARGIN = 200  # characters on each side of an option, at most


def sentence_around(context: str, start: int, end: int) -> str:
    """The sentence that holds a span, with the span in ⟦brackets⟧."""
    before = _SENTENCE_END.split(context[max(start - _MARGIN, 0) : start])[-1]
    after = context[end : end + _MARGIN]
    stop = _SENTENCE_END.search(after)
    return (
        f"{before}⟦{context[start:end]}⟧{after[: stop.end() if stop else None]}".strip()
    )
