"""One request to a server, and what is kept of its reply."""

import math
import re
from dataclasses import dataclass
from typing import Any

_MISSING = -9999  # OpenAI's and vLLM's mark for a log-probability that they lack
_THOUGHTS = re.compile(r"\A(?:.*</think>|\s*<think>.*)", re.DOTALL)


@dataclass(frozen=True)
class Request:
    """What is asked. There is no `n`, as servers ignore it, cap it or refuse it.

    Attributes:
        text: The one message.
        max_tokens: The longest reply.
        seed: That of a sample at temperature 1, or None for the likeliest reply.
        logprobs: Whether to ask for each token's log-probability.
        alternatives: Whether to ask for other ways to start the reply, too.
    """

    text: str
    max_tokens: int
    seed: int | None = None
    logprobs: bool = False
    alternatives: bool = False


@dataclass(frozen=True)
class Completion:
    """A server's reply, in types that JSON holds.

    Attributes:
        text: What the model wrote, less its reasoning. Empty if it refused.
        cut_short: Whether a limit on tokens ended it.
        reasoned: Whether the model reasoned before it replied.
        tokens: Those of the reply, if the server gave log-probabilities.
        logprobs: One for each token, or None if any is missing.
        first_words: The likeliest tokens for its first word, and their probabilities.
        prompt_tokens: How many the server says that it read.
        reply_tokens: How many it says that it wrote, reasoning included.
        model: The server's name for the model that replied.
        fingerprint: Its `system_fingerprint`.
    """

    text: str
    cut_short: bool
    reasoned: bool
    tokens: list[str]
    logprobs: list[float] | None
    first_words: dict[str, float]
    prompt_tokens: int
    reply_tokens: int
    model: str
    fingerprint: str | None

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.reply_tokens


def _is_known(step: dict[str, Any]) -> bool:
    logprob = step.get("logprob")
    return logprob is not None and logprob > _MISSING


def _first_words(steps: list[dict[str, Any]]) -> dict[str, float]:
    """The choices at the first token that is more than spaces or Markdown."""
    for step in steps:
        if re.search(r"\w", step["token"]):
            choices = [step, *(step.get("top_logprobs") or [])]
            return {
                choice["token"]: math.exp(min(choice["logprob"], 0))
                for choice in filter(_is_known, choices)
            }
    return {}


def completion_from(body: dict[str, Any]) -> Completion:
    """Read a chat completion.

    Raises:
        ValueError: If the server gave up part of the way.
        LookupError, TypeError, AttributeError: If it is no chat completion.
    """
    choice = body["choices"][0]
    ending = choice.get("finish_reason")
    if ending in ("abort", "error"):
        raise ValueError(ending)

    message = choice["message"]
    written = message.get("content") or ""
    text = _THOUGHTS.sub("", written)
    usage = body.get("usage") or {}
    details = usage.get("completion_tokens_details") or {}
    signs_of_reasoning = [
        text != written,
        details.get("reasoning_tokens"),  # OpenAI
        message.get("reasoning"),  # Ollama and vLLM
        message.get("reasoning_content"),  # llama.cpp
    ]
    if message.get("refusal") or ending == "content_filter":
        text = ""

    steps = (choice.get("logprobs") or {}).get("content") or []
    logprobs = None
    if steps and all(map(_is_known, steps)):
        logprobs = [min(step["logprob"], 0) for step in steps]
    return Completion(
        text=text,
        cut_short=ending == "length",
        reasoned=any(signs_of_reasoning),
        tokens=[step["token"] for step in steps],
        logprobs=logprobs,
        first_words=_first_words(steps),
        prompt_tokens=int(usage.get("prompt_tokens") or 0),
        reply_tokens=int(usage.get("completion_tokens") or 0),
        model=str(body.get("model") or ""),
        fingerprint=body.get("system_fingerprint") or None,
    )
