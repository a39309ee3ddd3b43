"""The sentence that is the evidence for an answer."""

import re
from collections.abc import Iterator

_MARGIN = 200  # characters on each side of an answer, at most
_STOP = re.compile(r"[.!?؟۔।][\"'”’)]*\s|[。！？\n]")
# When in doubt the sentence goes on: too much evidence does less harm than too little.
_ABBREVIATIONS = (
    "St Mt Ft Ave Rd Mr Mrs Ms Dr Prof Rev Hon Gov Sen Rep Pres Gen Col Capt Lt Sgt "
    "Jr Sr Inc Ltd Co Corp Dept No Nos Vol Fig Art Sec Jan Feb Mar Apr Aug Sep Sept "
    "Oct Nov Dec al approx ca cf etc pp vs"
)
_ENDS_ABBREVIATED = re.compile(
    r"(?<![\w'’])"
    rf"(?:{_ABBREVIATIONS.replace(' ', '|')}"
    r"|[^\W\d]"  # an initial, or the last letter of U.S. and e.g.
    r")\Z"
)
_LONGEST_ABBREVIATION = 6


def _sentence_ends(context: str, first: int, last: int) -> Iterator[int]:
    """The offset just past each sentence that ends between two offsets."""
    for stop in _STOP.finditer(context, first, last):
        at = stop.start()
        word_start = max(at - _LONGEST_ABBREVIATION, 0)
        after_short_form = _ENDS_ABBREVIATED.search(context, word_start, at)
        if stop[0] != ". " or not after_short_form:
            yield stop.end()


def sentence_around(context: str, start: int, end: int) -> str:
    """The sentence that holds a span, with the span in ⟦brackets⟧.

    An answer with no offsets (-1) is in no sentence, and gets the empty text.
    """
    if start < 0:
        return ""
    first = max(start - _MARGIN, 0)
    first = max(_sentence_ends(context, first, start), default=first)
    last = end + _MARGIN
    last = next(_sentence_ends(context, end, last), last)
    return f"{context[first:start]}⟦{context[start:end]}⟧{context[end:last]}".strip()
