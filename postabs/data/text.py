"""When two answers count as the same text."""

import re
import string
import unicodedata
import zlib
from collections.abc import Callable
from functools import lru_cache

import regex

from postabs.errors import InputError, argument

# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, kana and Han.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff"
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
)

NULL_KEY = -1  # "the passage has no answer"; it merges with no span
NOTHING_KEY = -2  # the reader found no candidate at all

_RECENT = 256  # equal texts come close together, and a large cache is slow to miss

_UNSPACED_CHARACTER = re.compile(f"([{UNSPACED}])")
_ARTICLES = re.compile(r"\b(a|an|the)\b")
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)

_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_DASH = regex.compile(r"\p{Dash}")
# Other shapes of the same character. All of NFKC would also turn 10² into 102.
_OTHER_SHAPE = regex.compile(
    r"[\p{dt=Wide}\p{dt=Narrow}\p{dt=Small}\p{dt=Vertical}\p{dt=Compat}"
    r"\p{dt=Initial}\p{dt=Medial}\p{dt=Final}\p{dt=Isolated}]+"
)
_PUNCTUATION = regex.compile(
    r"""
    (?=[\p{Terminal_Punctuation}\p{Quotation_Mark}\p{Ps}\p{Pe}¿¡-])
    (?:
        [^,:.'(-]                                    # these six can carry meaning
      | (?<!\d)[,:] | [,:](?!\d)                     # but not 1,5 or 12:30
      | \.(?!\w) | (?<=[^\W\d])\.(?=\D)              # but not 1.5 or .NET
      | (?<!\w)' | (?<=[^\W\d])'(?!\w)               # but not 5' or O'Neil
      | (?<=[^\W\d])-(?=[^\W\d])                     # but not -5, 3-4 or A-
      | \((?!\s*(?:\p{L}{0,3}\p{Sc}\s*)?\.?\d)       # but not (1,200), a loss
    )
    """,
    regex.VERBOSE,
)

_FORMAT_1_MARKS = str.maketrans("\u2212\u2010\u2011\u2013\u2019", "----'")
_FORMAT_1_FULL_WIDTH = re.compile("[\uff00-\uffef]")
_FORMAT_1_PUNCTUATION = re.compile(
    r"""["“”„«»‘()\[\]{}!?;¿¡。、「」『』《》]"""
    r"|(?<!\d)[,:]|[,:](?!\d)"
    r"|\.(?!\w)|(?<=[^\W\d])\.(?=\D)"
    r"|(?<![\w])'|(?<=[^\W\d])'(?!\w)"
    r"|(?<=[^\W\d])-(?=[^\W\d])"
)


def _usual_shape(found: "re.Match[str] | regex.Match[str]") -> str:
    return unicodedata.normalize("NFKC", found[0])


def _without_article(text: str) -> str:
    words = text.split()
    if len(words) > 1 and words[0] in ("a", "an", "the"):
        words = words[1:]
    return " ".join(words)


@lru_cache(maxsize=_RECENT)
def normalise_squad(text: str) -> str:
    """The benchmarks' rule: drop case, articles and all ASCII punctuation."""
    bare = text.lower().translate(_NO_PUNCTUATION)
    return " ".join(_ARTICLES.sub(" ", bare).split())


@lru_cache(maxsize=_RECENT)
def normalise_strict(text: str) -> str:
    """Drop case, a leading article, invisible marks and sentence punctuation.

    Signs, decimals and symbols stay. Marks are known by their Unicode properties, so
    every script is treated alike.
    """
    plain = text
    if not plain.isascii():
        plain = _INVISIBLE.sub("", plain)
        plain = _OTHER_SHAPE.sub(_usual_shape, plain)
        plain = unicodedata.normalize("NFC", plain)
        plain = _DASH.sub("-", plain).replace("\u2019", "'")
    plain = plain.casefold()
    has_marks = not plain.replace(" ", "").isalnum()  # the search for them is slow
    words = _without_article(_PUNCTUATION.sub(" ", plain) if has_marks else plain)
    # Only the empty text may become empty, as that means "no answer".
    return words or plain.strip() or text.strip()


@lru_cache(maxsize=_RECENT)
def _normalise_format_1(text: str) -> str:
    """The strict rule of folders in format 1, whose thresholds depend on it."""
    plain = unicodedata.normalize("NFC", text)
    plain = _FORMAT_1_FULL_WIDTH.sub(_usual_shape, plain)
    plain = plain.casefold().translate(_FORMAT_1_MARKS)
    return _without_article(_FORMAT_1_PUNCTUATION.sub(" ", plain)) or plain.strip()


NORMALISERS: dict[str, Callable[[str], str]] = {
    "squad": normalise_squad,
    "strict": normalise_strict,
    "strict-1": _normalise_format_1,
}


def check_normaliser(name: str | None) -> None:
    """Refuse a misspelt normaliser. None stands for the default."""
    if name is not None and name not in NORMALISERS:
        raise InputError(
            f"{argument('normaliser')} must be squad or strict, not '{name}'"
        )


def format_1_normaliser(stored: str) -> str:
    """Today's name for the normaliser that a folder in format 1 calls `stored`."""
    return "strict-1" if stored == "strict" else stored


def tokens(normalised: str) -> list[str]:
    """Words, or single characters in scripts that have no spaces."""
    if normalised.isascii():
        return normalised.split()
    return _UNSPACED_CHARACTER.sub(r" \1 ", normalised).split()


def answer_key(text: str, normaliser: str) -> int:
    """A number that equal answers share, so that analyses need no text."""
    if not text:
        return NULL_KEY
    return zlib.crc32(NORMALISERS[normaliser](text).encode())
