"""Finding out which model is behind a name, and what it takes and gives."""

import re
from dataclasses import dataclass
from typing import Any

from postabs.io.storage import fingerprint
from postabs.models.generative.server.client import Client, Refused
from postabs.models.generative.server.completions import Completion, Request

OLLAMA = "fp_ollama"  # its `system_fingerprint`, whatever the model
FEW_TOKENS = 16  # the shortest limit that every server takes
REASONING_TOKENS = 4096

_GREETING = "What is the capital of France? Reply with one word."
_OPTIONAL = ("max_tokens", "logprobs", "temperature", "seed")


@dataclass(frozen=True)
class Profile:
    """What a first, short request showed.

    Attributes:
        model: The server's own name for the model, such as a dated version.
        weights: A checksum that tells models of one name apart, or the empty text.
        fingerprint: The server's `system_fingerprint`.
        unsupported: The parameters that it refuses.
        reasons: Whether the model reasons before it replies.
        has_logprobs: Whether it gives a reply's probability.
        greeting_tokens: The tokens that it counted in that request.
    """

    model: str
    weights: str
    fingerprint: str | None
    unsupported: list[str]
    reasons: bool
    has_logprobs: bool
    greeting_tokens: int

    @property
    def served(self) -> str:
        """The model, as exactly as the server tells."""
        return f"{self.model}@{self.weights}" if self.weights else self.model

    @property
    def version(self) -> list[str]:
        """What must be equal for a cached reply to stand."""
        return version_of(self.served, self.fingerprint)


def version_of(served: str, system_fingerprint: str | None) -> list[str]:
    """What tells one model's replies from another's."""
    # A dated name fixes the weights, while OpenAI's fingerprint varies by request.
    is_dated = re.search(r"\d{4}-\d\d-\d\d$", served)
    if is_dated or not system_fingerprint:
        return [served]
    return [served, system_fingerprint]


def _entry(entries: list[dict[str, Any]], field: str, model: str) -> dict[str, Any]:
    for entry in entries:
        if str(entry.get(field)).lower() in (model.lower(), f"{model.lower()}:latest"):
            return entry
    return entries[0] if len(entries) == 1 else {}  # llama.cpp takes any name


def listed(client: Client) -> dict[str, Any]:
    """What the list of models says of this one, so far as it changes with the model."""
    entry = _entry(client.listing("/models", "data"), "id", client.model)
    meta = entry.get("meta") or {}
    facts = {
        "id": entry.get("id"),
        "weights": entry.get("root") or meta.get("size"),  # vLLM's, and llama.cpp's
    }
    if entry.get("owned_by") not in ("vllm", "llamacpp"):  # they give the present time
        facts["created"] = entry.get("created")
    return facts


def _negotiate(client: Client, seed: int | None, max_tokens: int) -> Completion:
    """Greet the model, leaving out each parameter that it says it does not take."""
    try:
        return client.complete(Request(_GREETING, max_tokens, seed, logprobs=True))
    except Refused as refusal:
        said = str(refusal).lower()
        named = [name for name in _OPTIONAL if name in said]
        new = [name for name in named if name not in client.unsupported]
        if "limit was reached" in said and max_tokens < REASONING_TOKENS:
            max_tokens = REASONING_TOKENS
        elif new:
            client.unsupported.add(new[0])
        else:
            raise
    return _negotiate(client, seed, max_tokens)


def greet(client: Client, facts: dict[str, Any]) -> Profile:
    """Ask the model one short question. `facts` is what `listed` returned."""
    reply = _negotiate(client, None, FEW_TOKENS)
    reasons = reply.reasoned or (reply.cut_short and not reply.text.strip())
    # After reasoning, an answer is nearly certain to be written, right or wrong.
    has_logprobs = reply.logprobs is not None and not reasons
    if not has_logprobs:
        _negotiate(client, 1, FEW_TOKENS)  # some such hosts refuse a seed, too

    weights = facts["weights"]
    if reply.fingerprint == OLLAMA:
        tags = client.listing("../api/tags", "models")
        weights = _entry(tags, "name", client.model).get("digest")
        weights = weights or facts.get("created")
    return Profile(
        model=reply.model,
        weights=fingerprint(weights) if weights else "",
        fingerprint=reply.fingerprint,
        unsupported=sorted(client.unsupported),
        reasons=reasons,
        has_logprobs=has_logprobs,
        greeting_tokens=reply.prompt_tokens,
    )
