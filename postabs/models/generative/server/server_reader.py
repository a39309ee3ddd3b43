"""The reader `openai:MODEL`: from a server's replies to probabilities."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from typing import Any

from postabs.errors import InputError, argument
from postabs.models.generative.language_model import LanguageModel
from postabs.models.generative.prompts import Prompt
from postabs.models.generative.replies import Reply, Response
from postabs.models.generative.server.client import ServerError
from postabs.models.generative.server.completions import Completion, Request
from postabs.models.generative.server.connection import Connection
from postabs.models.generative.server.greeting import (
    FEW_TOKENS,
    REASONING_TOKENS,
    Profile,
    version_of,
)

PREFIX = "openai:"
_SAMPLES = {"logprobs": 4, "samples": 10}  # by default, for each kind of confidence
_MOST_SAMPLES = 100
_ANSWER_TOKENS = 64
_SURE = 0.9  # a reply this likely leaves too little for others to be worth their cost


class ServerReader(LanguageModel):
    """A language model on OpenAI, or on a server such as vLLM, llama.cpp or Ollama.

    The address and key are the environment's OPENAI_BASE_URL and OPENAI_API_KEY.
    Replies are cached on disk. The candidates' `cost` is in tokens.

    Args:
        name: "openai:MODEL", with the server's name for the model.
        prompt: Replaces the default prompt. It has `{question}`, and `{context}` where
            the passage goes.
        no_answer: Whether "the passage has none" is a candidate. By default it is,
            unless every label has an answer.
        confidence: "logprobs" for a reply's probability, or "samples" for the share of
            samples that agree. By default the first, if the server gives it.
        samples: The replies drawn for a question: by default 10 for "samples", and 4
            for "logprobs", where they only find further candidates and may be 0.
        max_answer: The longest reply: by default 64, or 4,096 if the model reasons.
        served: The model that must be behind the name, as in `settings`.
        system_fingerprint: The server's, as in `settings`. A change gives a warning.

    Raises:
        InputError: On use, if a request fails, or the model is not the one expected.

    Example:
        >>> reader = postabs.ServerReader("openai:gpt-4o-mini")
        >>> candidates = reader.read(postabs.load("sample", limit=10))
    """

    def __init__(
        self,
        name: str,
        *,
        prompt: str | None = None,
        no_answer: bool | None = None,
        confidence: str | None = None,
        samples: int | None = None,
        max_answer: int | None = None,
        served: str | None = None,
        system_fingerprint: str | None = None,
    ) -> None:
        super().__init__(prompt, no_answer)
        self._model = name.removeprefix(PREFIX).strip()
        if not self._model:
            raise InputError(f"name the server's model, as in {PREFIX}gpt-4o-mini")
        if confidence not in (None, *_SAMPLES):
            raise InputError(
                f"{argument('confidence')} must be 'logprobs' or 'samples', "
                f"not {confidence!r}"
            )
        _check_count("samples", samples, 0, _MOST_SAMPLES)
        _check_count("max_answer", max_answer, 1, 1_000_000)
        self.name = PREFIX + self._model
        self._confidence = confidence
        self._samples = samples
        self._max_answer = max_answer
        self._served = served
        self._fingerprint = system_fingerprint

    def __repr__(self) -> str:
        return f"ServerReader({self.name!r})"

    @property
    def confidence(self) -> str:
        """The kind of confidence: "logprobs" or "samples"."""
        if self._confidence:
            return self._confidence
        return "logprobs" if self._connection.profile.has_logprobs else "samples"

    @property
    def samples(self) -> int:
        """The replies that are drawn for a question."""
        if self._samples is None:
            return _SAMPLES[self.confidence]
        if self.confidence == "samples" and self._samples < 2:
            raise InputError(
                f"{self.name}: its confidence is the share of agreeing samples, so "
                f"{argument('samples')} must be at least 2"
            )
        return self._samples

    @property
    def max_answer(self) -> int:
        """The longest reply, reasoning included."""
        if self._max_answer:
            return self._max_answer
        return REASONING_TOKENS if self._connection.profile.reasons else _ANSWER_TOKENS

    @property
    def settings(self) -> dict[str, Any]:
        """All that the scores depend on, with neither the address nor the key.

        What was not given is asked of the server. `ServerReader(**settings)` gives the
        same kind of scores from the same model, or refuses.
        """
        served = self._served
        fingerprint = self._fingerprint
        if served is None:
            served = self._connection.profile.served
            fingerprint = self._connection.profile.fingerprint
        return super().settings | {
            "confidence": self.confidence,
            "samples": self.samples,
            "max_answer": self.max_answer,
            "served": served,
            "system_fingerprint": fingerprint,
        }

    @property
    def revision(self) -> str:  # type: ignore[override]
        """The model, its fingerprint unless it is dated, and the kind of confidence."""
        settings = self.settings
        version = version_of(settings["served"], settings["system_fingerprint"])
        return ", ".join([*version, self.confidence])

    def _likeliest(self, prompts: Sequence[Prompt]) -> list[Response]:
        if self.confidence == "samples":
            return self._sampled(prompts, self.samples)
        found = self._ask(prompts, [None], self.max_answer, logprobs=True)
        self._warn_of_cuts(found)
        unsure = [i for i, [first] in enumerate(found) if _probability(first) < _SURE]
        seeds = range(1, self.samples + 1)
        again = [prompts[i] for i in unsure]
        drawn = self._ask(again, seeds, self.max_answer, logprobs=True)
        for i, more in zip(unsure, drawn, strict=True):
            found[i] += more
        return [_response(_distinct_replies(own), own) for own in found]

    def _sampled(self, prompts: Sequence[Prompt], n: int) -> list[Response]:
        drawn = self._ask(prompts, range(1, n + 1), self.max_answer)
        self._warn_of_cuts(drawn)
        responses = []
        for own in drawn:
            replies = [Reply(one.text, 1 / n, not one.cut_short) for one in own]
            responses.append(_response(replies, own))
        return responses

    def _first_words(self, prompts: Sequence[Prompt]) -> list[Response]:
        if self.confidence == "samples":
            return self._sampled(prompts, self.samples)
        found = self._ask(prompts, [None], FEW_TOKENS, logprobs=True, alternatives=True)
        responses = []
        for [first] in found:
            replies = [Reply(*word) for word in first.first_words.items()]
            responses.append(_response(replies, [first]))
        return responses

    @cached_property
    def _connection(self) -> Connection:
        with self._named_errors():
            connection = Connection(self._model)
            if self._objection(connection.profile):  # the cached one may be out of date
                connection = Connection(self._model, afresh=True)
        objection = self._objection(connection.profile)
        if objection:
            raise InputError(f"{self.name}: {objection}")
        return connection

    def _objection(self, profile: Profile) -> str | None:
        """Why this model cannot give the scores that the settings describe."""
        if self._served not in (None, profile.served):
            return (
                f"the server now has {profile.served!r} behind this name, not "
                f"{self._served!r}, so earlier thresholds do not hold; fit again"
            )
        if self._confidence == "logprobs" and not profile.has_logprobs:
            return (
                "the confidence must come from log-probabilities, which this server "
                "does not give; fit again, on the share of agreeing samples"
            )
        return None

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except ServerError as error:
            raise InputError(f"{self.name}: {error}") from None

    def _ask(
        self,
        prompts: Sequence[Prompt],
        seeds: Sequence[int | None],
        max_answer: int,
        **wanted: bool,
    ) -> list[list[Completion]]:
        """For each prompt, one reply for each seed."""
        requests = []
        ids = []
        for prompt in prompts:
            for seed in seeds:
                requests.append(Request(prompt.text, max_answer, seed, **wanted))
                ids.append(prompt.id)
        with self._named_errors():
            completions = self._connection.ask(requests, ids)
        self._warn_of_fingerprints(completions)
        in_order = iter(completions)
        return [list(islice(in_order, len(seeds))) for _ in prompts]

    def _warn_of_fingerprints(self, completions: list[Completion]) -> None:
        """It is no error, since large hosts have several at any one time."""
        expected = self.settings["system_fingerprint"]
        if any(one.fingerprint != expected for one in completions):
            warnings.warn(
                f"{self.name}: the server's system_fingerprint is not always "
                f"{expected!r} any more, so its answers may have changed; check a "
                "certificate on new labels",
                stacklevel=1,
            )

    def _warn_of_cuts(self, found: list[list[Completion]]) -> None:
        cut = sum(all(one.cut_short for one in own) for own in found)
        if cut:
            warnings.warn(
                f"{self.name}: for {cut} of {len(found)} prompts the reply was cut "
                f"short at {self.max_answer} tokens, and is not taken as an answer; "
                f"ask for shorter replies, or raise {argument('max_answer')}",
                stacklevel=1,
            )


def _check_count(name: str, value: object, least: int, most: int) -> None:
    if value is None:
        return
    if not isinstance(value, int) or not least <= value <= most:
        raise InputError(
            f"{argument(name)} must be a whole number from {least} to {most:,}, "
            f"not {value!r}"
        )


def _probability(completion: Completion) -> float:
    """That of a reply's tokens; 0 if one was too unlikely for the server to say."""
    if completion.logprobs is None:
        return 0.0
    return math.exp(sum(completion.logprobs))


def _distinct_replies(completions: list[Completion]) -> list[Reply]:
    """Each reply once, with probabilities that can be added up.

    OpenAI and Ollama leave out the token that ends a reply, so the probability of
    "Paris" includes that of "Paris, France". Such longer replies' share is taken off.
    """
    distinct: dict[tuple[str, ...], Completion] = {}
    for completion in completions:
        if completion.logprobs is not None:
            distinct.setdefault(tuple(completion.tokens), completion)

    replies = []
    for tokens, completion in distinct.items():
        end = len(tokens)
        goes_on = {}  # the chance of each token that was seen to follow these
        for other, longer in distinct.items():
            if len(other) > end and other[:end] == tokens and longer.logprobs:
                goes_on[other[end]] = math.exp(longer.logprobs[end])
        probability = _probability(completion) * max(1 - sum(goes_on.values()), 0)
        replies.append(Reply(completion.text, probability, not completion.cut_short))
    return replies


def _response(replies: list[Reply], paid_for: list[Completion]) -> Response:
    tokens = sum(completion.total_tokens for completion in paid_for)
    return Response(replies, cost=tokens or None)
