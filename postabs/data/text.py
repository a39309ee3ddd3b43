"""When two answers count as the same text."""

import re
import string
import unicodedata
import zlib
from collections.abc import Callable
from functools import lru_cache

# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, kana and Han.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"

NULL_KEY = -1  # "the passage has no answer"; it merges with no span
NOTHING_KEY = -2  # the reader found no candidate at all

_ARTICLES = re.compile(r"\b(a|an|the)\b")
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_PLAIN_MARKS = str.maketrans("\u2212\u2010\u2011\u2013\u2019", "----'")
_DECORATION = re.compile(
    r"""["“”„«»‘()\[\]{}!?;¿¡。、「」『』《》]"""
    r"|(?<!\d)[,:]|[,:](?!\d)"  # but not 1,5 or 12:30
    r"|\.(?!\w)|(?<=[^\W\d])\.(?=\D)"  # but not 1.5 or .NET
    r"|(?<![\w])'|(?<=[^\W\d])'(?!\w)"  # but not 5' or O'Neil
    r"|(?<=[^\W\d])-(?=[^\W\d])"  # but not -5, 3-4 or A-
)
_UNSPACED_CHARACTER = re.compile(f"([{UNSPACED}])")


@lru_cache(maxsize=2**16)
def normalise_squad(text: str) -> str:
    """The benchmarks' rule: drop case, articles and all ASCII punctuation."""
    return " ".join(_ARTICLES.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split())


@lru_cache(maxsize=2**16)
def normalise_strict(text: str) -> str:
    """Drop case, a leading article and sentence punctuation, but keep signs, decimals and symbols."""
    plain = "".join(  # full-width forms only: NFKC as a whole would turn 10² into 102
        unicodedata.normalize("NFKC", c) if "\uff00" <= c <= "\uffef" else c
        for c in unicodedata.normalize("NFC", text)
    )
    plain = plain.casefold().translate(_PLAIN_MARKS)
    words = _DECORATION.sub(" ", plain).split()
    if len(words) > 1 and words[0] in ("a", "an", "the"):
        words = words[1:]
    return " ".join(words) or plain.strip()


NORMALISERS: dict[str, Callable[[str], str]] = {
    "squad": normalise_squad,
    "strict": normalise_strict,
}


def tokens(normalised: str) -> list[str]:
    """Words, or single characters in scripts that have no spaces."""
    return _UNSPACED_CHARACTER.sub(r" \1 ", normalised).split()


def answer_key(text: str, normaliser: str) -> int:
    """A number that equal answers share, so that analyses need no text."""
    return zlib.crc32(NORMALISERS[normaliser](text).encode()) if text else NULL_KEY
