"""A model on a server, whose replies are checked, cached, and fetched in parallel."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import date

from postabs.models.generative.server.cache import Cache
from postabs.models.generative.server.client import (
    Client,
    ServerError,
    number_from_environment,
)
from postabs.models.generative.server.completions import Completion, Request
from postabs.models.generative.server.greeting import (
    FEW_TOKENS,
    OLLAMA,
    Profile,
    greet,
    listed,
)
from postabs.models.generative.server.overflow import OverflowGuard
from postabs.models.generative.server.workers import threaded_map

_AT_ONCE = 16
_AT_ONCE_FOR_OLLAMA = 4  # it queues them, and the last of 16 could time out


class Connection:
    """One model at the address that the environment names.

    Args:
        model: The name to ask for.
        afresh: Whether to greet it even if today's greeting is in the cache.

    Attributes:
        profile: Which model it is, and what it gives.
    """

    def __init__(self, model: str, afresh: bool = False) -> None:
        self._client = Client(model)
        at_once = number_from_environment("POSTABS_REQUESTS")
        self._cache = Cache()
        self._place = [str(self._client.api.base_url), model]

        # A rerun pays for no greeting, unless the day or the list of models is new.
        facts = listed(self._client)
        self._profile_key = [self._place, facts, str(date.today())]
        profile = self._cache.get(self._profile_key, Profile)
        if afresh or profile is None:
            profile = greet(self._client, facts)
            self._cache.put(self._profile_key, profile)
        self.profile = profile
        self._client.unsupported = set(profile.unsupported)

        usual = _AT_ONCE_FOR_OLLAMA if profile.fingerprint == OLLAMA else _AT_ONCE
        self._at_once = math.ceil(at_once or usual)
        self._guard = OverflowGuard(self._count, profile.greeting_tokens)

    def ask(self, requests: Sequence[Request], ids: Sequence[str]) -> list[Completion]:
        """A reply to each request. `ids` names their questions, for errors."""
        id_of = dict(zip(requests, ids, strict=True))  # equal requests are sent once
        replies = {}
        for request in id_of:
            cached = self._cache.get(self._key(request), Completion)
            if cached is not None:
                replies[request] = cached

        def fetch(request: Request) -> Completion:
            try:
                return self._fetch(request)
            except ServerError as error:
                raise ServerError(f"for id '{id_of[request]}', {error}") from None

        missing = [request for request in id_of if request not in replies]
        fetched = threaded_map(fetch, missing, self._at_once, "Asking")
        replies.update(zip(missing, fetched, strict=True))
        fingerprints = {completion.fingerprint for completion in fetched}
        if fingerprints and self.profile.fingerprint not in fingerprints:
            self._cache.forget(self._profile_key)  # the next reader will look again
        if missing and self._guard.is_blind:
            warnings.warn(
                "the server does not count tokens, so costs are unknown, and a passage "
                "that it cut would go unnoticed",
                stacklevel=1,
            )
        return [replies[request] for request in requests]

    def _key(self, request: Request) -> list:
        return [self._place, self.profile.version, asdict(request)]

    def _count(self, text: str) -> int:
        return self._client.complete(Request(text, FEW_TOKENS)).prompt_tokens

    def _fetch(self, request: Request) -> Completion:
        """Only a reply that passes every check reaches the cache."""
        completion = self._client.complete(request)
        if completion.model != self.profile.model:
            self._cache.forget(self._profile_key)
            raise ServerError(
                f"the model behind the name changed from {self.profile.model!r} to "
                f"{completion.model!r}; start again, so that their answers do not mix"
            )
        is_likeliest = request.logprobs and request.seed is None
        if is_likeliest and completion.text.strip() and completion.logprobs is None:
            lacking = replace(self.profile, has_logprobs=False)
            self._cache.put(self._profile_key, lacking)
            raise ServerError(
                "the server stopped giving log-probabilities; start again, and a new "
                "reader will use the share of agreeing samples throughout"
            )
        if not self._client.is_openai:  # which refuses a prompt that is too long
            self._guard.check(request, completion)
        self._cache.put(self._key(request), completion)
        return completion
