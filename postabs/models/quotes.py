"""Finding where a passage says what a reader wrote."""

import re

from postabs.data.sentences import sentence_around
from postabs.data.text import UNSPACED, answer_key

_LETTER = rf"[^\W{UNSPACED}]"  # of a script that has spaces between its words
# A place inside a word, or inside a number such as 1,500 or 2.5.
_INSIDE = re.compile(rf"(?<={_LETTER}){_LETTER}|(?<=\d)[.,]\d|(?<=\d[.,])\d")
_ARTICLE = re.compile(r"^(?:an?|the)\s+", re.IGNORECASE)
_NEARBY = 100  # characters on each side


def whole_words(pattern: str, context: str, flags: int = 0) -> list[re.Match[str]]:
    """The matches that are no part of a longer word or number."""
    return [
        found
        for found in re.finditer(pattern, context, flags)
        if not any(_INSIDE.match(context, edge) for edge in found.span())
    ]


def find_quote(
    text: str, context: str, question: str, normaliser: str
) -> re.Match[str] | None:
    """Where the passage has this answer, or None.

    Case, spacing, an article and a full stop may differ, if the normaliser says that
    the answer is still the same. Of several places, it is the one with most of the
    question's words in its sentence, and then around it.
    """
    key = answer_key(text, normaliser)
    without_stop = text.rstrip(".")
    for wording in (without_stop, text, _ARTICLE.sub("", without_stop)):
        pieces = re.findall(r"\w+|\S", wording)
        if not pieces:
            continue
        pattern = r"\s*".join(map(re.escape, pieces))
        places = [
            place
            for place in whole_words(pattern, context, re.IGNORECASE)
            if answer_key(place[0], normaliser) == key
        ]
        if places:
            return max(places, key=lambda place: _shared_words(place, question))
    return None


def _shared_words(place: re.Match[str], question: str) -> list[int]:
    """How many of the question's words are in a place's sentence, and near it."""
    sentence = sentence_around(place.string, *place.span())
    around = place.string[max(place.start() - _NEARBY, 0) : place.end() + _NEARBY]
    asked = _words(question)
    return [len(asked & _words(text)) for text in (sentence, around)]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
