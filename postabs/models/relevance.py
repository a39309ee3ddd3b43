"""Which windows of a long passage are worth reading: those that BM25 ranks highest.

A question's rare words weigh most, where "rare" means found in few of this passage's
windows. So there is no index to build, and any language works.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import regex

from postabs.data.text import UNSPACED
from postabs.models.windows import Passage, Window

_WORD = regex.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
_STEM = 5  # letters, so that "infected" finds "infection"
_SATURATION = 1.2  # BM25's k1: how soon a word's repeats stop counting


@lru_cache(maxsize=4)  # a passage's questions come together
def _index(context: str) -> tuple[set[str], dict[str, list[int]]]:
    """A passage's words, and for each stem the characters at which it begins."""
    words = set()
    places: dict[str, list[int]] = {}
    for found in _WORD.finditer(context):
        word = found[0].casefold()
        words.add(word)
        places.setdefault(word[:_STEM], []).append(found.start())
    return words, places


def by_relevance(
    question: str, context: str, passage: Passage, windows: Sequence[Window], best: int
) -> tuple[list[Window], list[Window]]:
    """The `best` windows and the others, each in the passage's order.

    With no word in common there is nothing to rank by, so all count as the best.
    """
    if len(windows) <= best:
        return list(windows), []
    words, places = _index(context)
    asked = {word.casefold() for word in _WORD.findall(question)}
    if words.isdisjoint(asked):
        return list(windows), []

    # Each array here has the shape (windows,).
    filled = [window for window in windows if window.size]
    opens = passage.starts[[window.first for window in filled]]
    closes = passage.ends[[window.first + window.size - 1 for window in filled]]
    scores = np.zeros(len(filled))
    for stem in sorted({word[:_STEM] for word in asked} & places.keys()):
        starts = np.array(places[stem])
        counts = np.searchsorted(starts, closes) - np.searchsorted(starts, opens)
        holding = np.count_nonzero(counts)
        rarity = np.log(1 + (len(filled) - holding + 0.5) / (holding + 0.5))
        scores += rarity * counts / (counts + _SATURATION)

    ranking = np.argsort(-scores, kind="stable")
    chosen = [filled[number] for number in np.sort(ranking[:best])]
    others = [filled[number] for number in np.sort(ranking[best:])]
    return chosen, others
