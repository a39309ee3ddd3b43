"""From questions and passages to model inputs.

A passage is tokenised once, and each window is a slice of it behind the question:

    [CLS] question [SEP] some of the passage's tokens [SEP]
    |------ head ------|
"""

import re
import unicodedata
import warnings
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from postabs.data.text import UNSPACED
from postabs.errors import InputError

# The kinds of character. A mark belongs to the character before it.
_OTHER, _SPACE, _LETTER, _MARK = range(4)
_INVISIBLE_SPACES = "\ufeff\u200b"
_JOINERS = "\u200d\xad"
_SKIN_TONES = range(0x1F3FB, 0x1F400)
_ROOM_FOR_BRACKETS = 8  # tokens, with the special ones that end a window


@dataclass(frozen=True)
class Passage:
    """A passage's tokens. Every array has the shape (tokens,).

    Attributes:
        ids: Each token's number in the vocabulary.
        starts: The index in the text of its first character.
        ends: The index after its last character.
        can_start: Whether an answer may begin with it.
        can_end: Whether an answer may end with it.
    """

    ids: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    can_start: np.ndarray
    can_end: np.ndarray

    @classmethod
    def of(cls, text: str, encoding: Any) -> "Passage":
        """The passage `text`, from the tokenizer's `encoding` of it."""
        kinds = _character_kinds(text)  # (characters + 1,)
        offsets = np.array(encoding.offsets, int).reshape(-1, 2)  # (tokens, 2)

        # A token may hold spaces, so move its edges in to the visible text.
        visible = np.flatnonzero(kinds != _SPACE)
        starts = visible[np.searchsorted(visible, offsets[:, 0])]
        after_visible = np.append(0, visible + 1)
        ends = after_visible[np.searchsorted(visible, offsets[:, 1])]
        has_text = starts < ends

        # A token may have lost its accents, so move its end out past them.
        unmarked = np.flatnonzero(kinds != _MARK)
        ends = unmarked[np.searchsorted(unmarked, ends)]

        splits_word = _splits_word(kinds)  # (characters + 1,)
        can_start = has_text & ~splits_word[starts]
        can_end = has_text & ~splits_word[ends]

        # Several byte tokens can share a character. Only the first of them opens it,
        # and only the last closes it.
        can_start[has_text] &= np.diff(starts[has_text], prepend=-1) > 0
        can_end[has_text] &= np.diff(ends[has_text], append=len(kinds)) > 0

        ids = np.array(encoding.ids, np.int32)
        return cls(ids, starts, ends, can_start, can_end)

    def token_span(self, start: int, end: int) -> tuple[int, int]:
        """The first and last token that touch `text[start:end]`, or (-1, -1)."""
        touching = np.flatnonzero((self.ends > start) & (self.starts < end))
        if not len(touching):
            return -1, -1
        return int(touching[0]), int(touching[-1])


@cache
def _character_kind(code: int) -> int:
    character = chr(code)
    if character.isspace() or character in _INVISIBLE_SPACES:
        return _SPACE
    is_accent = unicodedata.category(character).startswith("M")
    if is_accent or character in _JOINERS or code in _SKIN_TONES:
        return _MARK
    # In a script with no spaces, such as Chinese, an answer may begin anywhere.
    if character.isalnum() and not re.match(f"[{UNSPACED}]", character):
        return _LETTER
    return _OTHER


def _character_kinds(text: str) -> np.ndarray:
    """The kind of each character, and one more that stands for the text's end."""
    codes = np.frombuffer(text.encode("utf-32-le"), np.uint32)  # (characters,)
    distinct, which = np.unique(codes, return_inverse=True)
    kinds = np.array([_character_kind(code) for code in distinct.tolist()], int)
    return np.append(kinds[which], _OTHER)


def _splits_word(kinds: np.ndarray) -> np.ndarray:
    """For each character, whether a cut just before it would split a word."""
    is_mark = kinds == _MARK
    is_letter = kinds == _LETTER
    # Where each character's carrier is: its own place, or for a mark, its letter's.
    places = np.arange(len(kinds))
    carriers = np.maximum.accumulate(np.where(is_mark, 0, places))
    follows_letter = np.append(False, is_letter[carriers][:-1])
    return is_mark | (is_letter & follows_letter)


class Window(NamedTuple):
    """One model input.

    Attributes:
        ids: Its tokens: the head, part of the passage, and the closing tokens.
        offset: Where in `ids` the passage's part begins.
        first: Which of the passage's tokens that part begins with.
        size: How many tokens the part has.
        null: Where in `ids` the token stands that means "no answer".
    """

    ids: np.ndarray
    offset: int
    first: int
    size: int
    null: int = 0


class Windower:
    """Cuts a question and its passage into windows that a model can take.

    Args:
        tokenizer: The model's tokenizer, from transformers.
        max_length: The most tokens in a window.
        overlap: How many passage tokens neighbouring windows share.
        max_question: How many of a question's tokens are kept.
    """

    def __init__(
        self,
        tokenizer: Any,
        max_length: int = 384,
        overlap: int = 128,
        max_question: int = 64,
    ) -> None:
        if not tokenizer.is_fast:
            raise InputError(
                f"{tokenizer.name_or_path}: its tokenizer gives no character offsets, "
                "so answers cannot be found in their passages"
            )
        self.max_length = max_length
        self.overlap = overlap
        self.max_question = max_question
        self.pad_id = tokenizer.pad_token_id or 0
        self.vocabulary_size = tokenizer.vocab_size
        self.passage = lru_cache(maxsize=256)(self._passage)
        self._warned = False

        self._tokenizer = tokenizer.backend_tokenizer
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True  # a user's "[SEP]" is only text

        # Ask the tokenizer where its special tokens go, so that no family of models
        # needs code of its own.
        pair = self._tokenizer.encode("a", "a")
        question = [i for i, part in enumerate(pair.sequence_ids) if part == 0]
        passage = [i for i, part in enumerate(pair.sequence_ids) if part == 1]
        self._before = pair.ids[: question[0]]
        self._between = pair.ids[question[-1] + 1 : passage[0]]
        self._after = np.array(pair.ids[passage[-1] + 1 :], np.int32)
        # XLNet alone puts its [CLS] last.
        self._ends_with_null = (
            not self._before and pair.ids[-1] == tokenizer.cls_token_id
        )

        special = len(self._before) + len(self._between) + len(self._after)
        room = max_length - max_question - special
        if not 0 <= overlap < room or max_question < 1:
            raise InputError(
                f"an overlap of {overlap} tokens leaves no room to advance: windows of "
                f"{max_length} with questions of {max_question} hold {room} passage "
                "tokens"
            )

    def encode(self, text: str) -> list[int]:
        """The tokens of a text, with no special ones around them."""
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def _passage(self, text: str) -> Passage:
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        return Passage.of(text, encoding)

    def head(self, question: str) -> np.ndarray:
        """The tokens that come before the passage."""
        ids = self.encode(question.strip())
        if len(ids) > self.max_question and not self._warned:
            self._warned = True
            warnings.warn(
                f"Questions are shortened to their first {self.max_question} tokens.",
                stacklevel=2,
            )
        kept = ids[: self.max_question]
        return np.array(self._before + kept + self._between, np.int32)

    def window(self, head: np.ndarray, ids: np.ndarray, first: int = 0) -> Window:
        """The window around `ids`, which are a passage's tokens from `first` on."""
        whole = np.concatenate([head, ids, self._after])
        null = len(whole) - 1 if self._ends_with_null else 0
        return Window(whole, offset=len(head), first=first, size=len(ids), null=null)

    def windows(self, question: str, passage: Passage) -> list[Window]:
        """One or more windows that together hold every token of the passage."""
        head = self.head(question)
        room = self.max_length - len(head) - len(self._after)
        step = room - self.overlap
        # A window that began any later would hold only what the one before it does.
        stop = max(len(passage.ids) - self.overlap, 1)
        windows = []
        for first in range(0, stop, step):
            ids = passage.ids[first : first + room]
            windows.append(self.window(head, ids, first))
        return windows

    def marked(
        self,
        head: np.ndarray,
        passage: Passage,
        start: int,
        end: int,
        margin: int | None,
    ) -> tuple[Window, int, int]:
        """A window in which one candidate stands in brackets.

        Args:
            head: The question's tokens, from `head`.
            passage: The passage that holds the candidate.
            start: The index of the candidate's first character.
            end: The index after its last character.
            margin: How many passage tokens to keep on each side; None for all that
                fit in the window.

        Returns:
            The window, and the positions in it of the candidate's first and last token.
        """
        first, last = passage.token_span(start, end)
        room = self.max_length - len(head) - _ROOM_FOR_BRACKETS
        span = passage.ids[first : last + 1][: room - 2 * (margin or 0)]
        left = passage.ids[:first]
        right = passage.ids[last + 1 :]
        if margin is None:  # each side gets half, and what the other leaves unused
            spare = room - len(span)
            on_left = min(len(left), max(spare // 2, spare - len(right)))
            on_right = spare - on_left
        else:
            on_left = min(len(left), margin)
            on_right = margin
        left = left[len(left) - on_left :]
        right = right[:on_right]

        opening, closing = self._brackets
        ids = np.concatenate([left, opening, span, closing, right])
        position = len(head) + len(left) + len(opening)
        return self.window(head, ids), position, position + len(span) - 1

    @cached_property
    def _brackets(self) -> list[np.ndarray]:
        return [np.array(self.encode(bracket), np.int32) for bracket in (" [", " ]")]
