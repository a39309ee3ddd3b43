"""Questions and passages to model inputs. Each passage is tokenised once, and windows are slices of it."""

import re
import unicodedata
import warnings
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from postabs.data.text import UNSPACED
from postabs.errors import InputError

_OTHER, _SPACE, _LETTER, _MARK = range(4)


@cache
def _character_class(code: int) -> int:
    character = chr(code)
    if character.isspace() or character in "\ufeff\u200b":
        return _SPACE
    if (
        unicodedata.category(character)[0] == "M"
        or character in "\u200d\xad"
        or 0x1F3FB <= code <= 0x1F3FF
    ):
        return (
            _MARK  # accents, joiners and skin tones belong to the character before them
        )
    return (
        _LETTER
        if character.isalnum() and not re.match(f"[{UNSPACED}]", character)
        else _OTHER
    )


@dataclass(frozen=True)
class Passage:
    """A passage's tokens, their character offsets, and which of them may open or close an answer."""

    ids: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    can_start: np.ndarray
    can_end: np.ndarray

    @classmethod
    def of(cls, text: str, encoding: Any) -> "Passage":
        codes, inverse = np.unique(
            np.frombuffer(text.encode("utf-32-le"), np.uint32), return_inverse=True
        )
        kind = np.array([*map(_character_class, codes.tolist())], int)[inverse]
        kind = np.append(kind, _OTHER)  # a stop at the end of the text
        starts, ends = np.array(encoding.offsets, int).reshape(-1, 2).T

        # Tokens may hold spaces and may lose accents, so move each edge to that of the visible text.
        visible, unmarked = (
            np.flatnonzero(kind != _SPACE),
            np.flatnonzero(kind != _MARK),
        )
        starts = visible[np.searchsorted(visible, starts)]
        ends = np.append(0, visible + 1)[np.searchsorted(visible, ends)]
        real = starts < ends
        ends = unmarked[np.searchsorted(unmarked, ends)]

        # A cut between two letters, or before a mark, would split a word.
        carrier = kind[
            np.maximum.accumulate(np.where(kind != _MARK, np.arange(len(kind)), 0))
        ]
        splits_word = (kind == _MARK) | (
            (kind == _LETTER) & np.append(False, carrier[:-1] == _LETTER)
        )
        can_start, can_end = real & ~splits_word[starts], real & ~splits_word[ends]
        # Several byte tokens can share one character: only the first opens it, and only the last closes it.
        can_start[real] &= np.diff(starts[real], prepend=-1) > 0
        can_end[real] &= np.diff(ends[real], append=len(kind)) > 0
        return cls(np.array(encoding.ids, np.int32), starts, ends, can_start, can_end)

    def token_span(self, start: int, end: int) -> tuple[int, int]:
        """The first and last token that touch characters `start` to `end`."""
        touching = np.flatnonzero((self.ends > start) & (self.starts < end))
        return (int(touching[0]), int(touching[-1])) if len(touching) else (-1, -1)


class Window(NamedTuple):
    """One model input. Passage tokens `first` to `first + size` sit at position `offset` of `ids`."""

    ids: np.ndarray
    offset: int
    first: int
    size: int


class Windower:
    """Cuts inputs of at most `max_length` tokens. Neighbours share `overlap` passage tokens."""

    def __init__(
        self,
        tokenizer: Any,
        max_length: int = 384,
        overlap: int = 128,
        max_question: int = 64,
    ) -> None:
        self.max_length, self.overlap, self.max_question = (
            max_length,
            overlap,
            max_question,
        )
        self.pad_id = tokenizer.pad_token_id or 0
        self._tokenizer = tokenizer.backend_tokenizer
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text is text
        self._warned = False
        self.passage = lru_cache(maxsize=256)(self._passage)

        # Ask the tokenizer where its special tokens go, so that no model family needs code of its own.
        pair = self._tokenizer.encode("a", "a")
        question = [i for i, part in enumerate(pair.sequence_ids) if part == 0]
        passage = [i for i, part in enumerate(pair.sequence_ids) if part == 1]
        self._before = pair.ids[: question[0]]
        self._between = pair.ids[question[-1] + 1 : passage[0]]
        self._after = np.array(pair.ids[passage[-1] + 1 :], np.int32)
        room = (
            max_length
            - max_question
            - len(self._before)
            - len(self._between)
            - len(self._after)
        )
        if not 0 <= overlap < room or max_question < 1:
            raise InputError(
                f"an overlap of {overlap} tokens leaves no room to advance: windows of {max_length} with "
                f"questions of {max_question} hold {room} passage tokens"
            )

    def encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def _passage(self, text: str) -> Passage:
        return Passage.of(text, self._tokenizer.encode(text, add_special_tokens=False))

    def head(self, question: str) -> np.ndarray:
        """Everything that comes before the passage."""
        ids = self.encode(question.strip())
        if len(ids) > self.max_question and not self._warned:
            self._warned = True
            warnings.warn(
                f"Questions are shortened to their first {self.max_question} tokens.",
                stacklevel=2,
            )
        return np.array(
            [*self._before, *ids[: self.max_question], *self._between], np.int32
        )

    def window(self, head: np.ndarray, ids: np.ndarray, first: int = 0) -> Window:
        return Window(
            np.concatenate([head, ids, self._after]), len(head), first, len(ids)
        )

    def windows(self, question: str, passage: Passage) -> list[Window]:
        head = self.head(question)
        room = self.max_length - len(head) - len(self._after)
        firsts = range(0, max(len(passage.ids) - self.overlap, 1), room - self.overlap)
        return [
            self.window(head, passage.ids[first : first + room], first)
            for first in firsts
        ]

    def marked(
        self, head: np.ndarray, passage: Passage, start: int, end: int, margin: int
    ) -> tuple[Window, int, int]:
        """A candidate in brackets with `margin` tokens on each side, and where its ends are."""
        first, last = passage.token_span(start, end)
        opening, closing = self._brackets
        left = passage.ids[max(first - margin, 0) : first]
        span = passage.ids[first : last + 1][
            : self.max_length - len(head) - 2 * margin - 8
        ]
        ids = np.concatenate(
            [left, opening, span, closing, passage.ids[last + 1 : last + 1 + margin]]
        )
        position = len(head) + len(left) + len(opening)
        return self.window(head, ids), position, position + len(span) - 1

    @cached_property
    def _brackets(self) -> list[np.ndarray]:
        return [np.array(self.encode(bracket), np.int32) for bracket in (" [", " ]")]
