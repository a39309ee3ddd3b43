"""A text as classes and stems of words, with no dictionary and no model."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from postabs.data.text import UNSPACED

WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+(?:[.,]\d+)*|\S")
_STEM = 5  # letters

# Ordered so that like stands beside like, for trees that split on the number.
_CLASSES = [
    ". ! ?",
    "; :",
    ",",
    "( [ ) ]",
    "\" ' “ ” ‘ ’",
    "- – — /",
    "and or but nor",
    "that which who whom whose where when while because if how what why",
    "is are was were be been has have had do does did can could will would may",
    "in on at by from with for as into during after before between through",
    "to",
    "of",
    "about over around approximately nearly more than almost least up only some",
    "the a an",
    "his her its their this these those it they he she s",
]
CLASS_OF = {
    word: number for number, words in enumerate(_CLASSES) for word in words.split()
}
# Any other word has the class of its shape. From LOWER on, they are content words.
SYMBOL, LOWER, CAPITAL, NUMBER = range(len(_CLASSES), len(_CLASSES) + 4)


def _shape(word: str) -> int:
    if word[0].isdigit():
        return NUMBER
    if word[0].isupper():
        return CAPITAL
    if word[0].isalpha():
        return LOWER
    return SYMBOL


@lru_cache(maxsize=2**16)
def class_and_stem(word: str) -> tuple[int, str]:
    """A word's class, and its first few letters as a crude stem."""
    lower = word.lower()
    return CLASS_OF.get(lower, _shape(word)), lower[:_STEM]


class Words(NamedTuple):
    """A text's words between two added full stops, so that each has neighbours.

    Every array has one entry a word.

    Attributes:
        starts: Its first character in the text.
        classes: Its class.
        stems: Its stem's number in `vocabulary`.
        rarity: 1 for a content word that occurs once, less if more often, else 0.
        sentence: The number of its sentence.
        vocabulary: The number of each stem.
    """

    starts: np.ndarray
    classes: np.ndarray
    stems: np.ndarray
    rarity: np.ndarray
    sentence: np.ndarray
    vocabulary: dict[str, int]

    @classmethod
    def of(cls, text: str) -> "Words":
        """Split a text."""
        matches = list(WORD.finditer(text))
        words = [".", *(match[0] for match in matches), "."]
        starts = np.array([-1, *(match.start() for match in matches), len(text)])

        described = list(map(class_and_stem, words))
        classes = np.array([kind for kind, _ in described])
        vocabulary: dict[str, int] = {}
        stems = np.array(
            [vocabulary.setdefault(stem, len(vocabulary)) for _, stem in described]
        )

        occurrences = np.bincount(stems)[stems]
        rarity = (classes >= LOWER) / np.sqrt(occurrences)
        is_stop = classes == CLASS_OF["."]
        sentence = np.cumsum(is_stop) - is_stop  # a stop belongs to what it ends
        return cls(starts, classes, stems, rarity, sentence, vocabulary)
