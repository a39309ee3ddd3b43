"""Noticing that a server has cut a prompt.

Ollama drops the start of a prompt that overflows its context, and reports no error.
But it reports how many tokens it kept: all that fit, or in later versions half as many.
So one prompt of filler, if it is counted in full, clears every prompt of under half its
length. And a prompt was cut if adding words to it does not add to its count.
"""

import math
import threading
from collections.abc import Callable

from postabs.models.generative.server.client import Refused, ServerError
from postabs.models.generative.server.completions import Completion, Request

_FILLER = " and"  # one token for every tokenizer


class OverflowGuard:
    """Checks replies from one server. Threads may share it.

    Args:
        count: Sends a text, and returns the tokens that the server says it read.
        greeting_tokens: What it said for a prompt of a few words.

    Attributes:
        is_blind: Whether the server turned out not to count tokens.
    """

    def __init__(self, count: Callable[[str], int], greeting_tokens: int) -> None:
        self.is_blind = False
        self._count = count
        self._greeting_tokens = greeting_tokens
        self._safe_below: float = 0  # a prompt and reply of fewer tokens are whole
        self._cuts = False
        self._lock = threading.Lock()

    def check(self, request: Request, completion: Completion) -> None:
        """Refuse a reply if the model did not have all of its prompt throughout."""
        tokens = completion.total_tokens
        with self._lock:
            if tokens >= self._safe_below and not self._cuts:
                self._measure(3 * tokens + 50)  # with room for somewhat longer prompts
        if tokens < self._safe_below:
            return
        # The reply needs room too, or the prompt is cut while it is being written.
        padding = _FILLER * (completion.reply_tokens + 8)
        if self._count(request.text + padding) <= tokens:
            raise ServerError(
                "the prompt is too long for the server, which cut it; shorten the "
                "passage, or give the model a longer context (for Ollama, set "
                "OLLAMA_CONTEXT_LENGTH where it starts)"
            )

    def _measure(self, words: int) -> None:
        """See what the server does with a prompt of so many tokens."""
        try:
            counted = self._count(_FILLER * words + "\nReply OK.")
        except Refused:  # so it would have refused any other that was too long
            self._safe_below = math.inf
            return
        if counted <= self._greeting_tokens:
            self.is_blind = True
            self._safe_below = math.inf
        elif counted < words:
            self._cuts = True
            self._safe_below = counted
        else:
            self._safe_below = counted / 2
