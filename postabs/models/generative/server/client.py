"""The official client, set up from the environment alone, with errors in one line."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from postabs.errors import InputError
from postabs.models.generative.server.completions import (
    Completion,
    Request,
    completion_from,
)

RETRIES = 5
_TIMEOUT = 120.0  # seconds
_ALTERNATIVES = 5  # the most that every server allows
_TOO_LONG = re.compile(
    r"context.(?:length|size|window)|(?:prompt|input) is too long|request too large",
    re.IGNORECASE,
)


class ServerError(InputError):
    """A request failed. The message holds neither the key nor the address."""


class Refused(ServerError):
    """The server will not take this request, however often it is sent."""


def number_from_environment(name: str) -> float | None:
    """A positive number that tunes the connection, or None if it is not set."""
    text = os.environ.get(name)
    if not text:
        return None
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise InputError(f"{name} must be a number above 0, not '{text}'")
    return number


def _is_web_address(address: str) -> bool:
    try:
        parts = urlsplit(address)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_host and parts.scheme in ("http", "https") and address.isprintable()


def _address_and_key() -> tuple[str | None, str]:
    """The address, which is None for OpenAI's own, and the key, which may be empty."""
    address = os.environ.get("OPENAI_BASE_URL")
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    if address is None and not key:
        raise InputError(
            "no server is named: set OPENAI_BASE_URL to your server's address, as in "
            "http://localhost:11434/v1, or OPENAI_API_KEY to use OpenAI"
        )
    # An empty address is a slip, and must not send private passages to OpenAI.
    if address is not None:
        address = address.strip()
        if not _is_web_address(address):
            raise InputError(
                "OPENAI_BASE_URL must be an address such as http://localhost:11434/v1"
            )
    if not (key.isascii() and key.isprintable()):
        raise InputError("OPENAI_API_KEY has a character that no key has")
    return address, key


def _spare_hopeless_retries(response: Any) -> None:
    """The client retries every 429 and 5xx, but waiting cures none of these."""
    if response.status_code < 400:
        return
    response.read()
    hopeless = "insufficient_quota" in response.text or _TOO_LONG.search(response.text)
    if hopeless or response.status_code == 501:
        response.headers["x-should-retry"] = "false"


class Client:
    """Sends requests for one model. Threads may share it.

    Attributes:
        api: The official client.
        is_openai: Whether the server is OpenAI's own.
        unsupported: The parameters that this model refuses, which are not sent.
    """

    def __init__(self, model: str) -> None:
        try:
            import openai
        except ImportError:
            raise InputError(
                "a model server needs the openai package: run `pip install openai`, "
                "or install postabs with its `server` extra"
            ) from None
        address, key = _address_and_key()
        self.model = model
        self.unsupported: set[str] = set()
        self._timeout = number_from_environment("POSTABS_TIMEOUT") or _TIMEOUT
        self.api = openai.OpenAI(
            base_url=address,
            api_key=key or "none",  # the client wants one; a local server does not
            timeout=self._timeout,
            max_retries=RETRIES,
            http_client=openai.DefaultHttpxClient(
                event_hooks={"response": [_spare_hopeless_retries]}
            ),
        )
        url = self.api.base_url
        self.is_openai = url.host == "api.openai.com"
        secrets = [key, address, url.password, url.netloc.decode(), url.host]
        self._secrets = [secret for secret in secrets if secret]

    def complete(self, request: Request) -> Completion:
        """Send a request. The client retries the failures that may pass."""
        with self._plain_errors():
            create = self.api.chat.completions.with_raw_response.create
            response = create(**self._parameters(request))
        try:
            return completion_from(response.http_response.json())
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ServerError(
                "the server's reply is not a finished chat completion; check that "
                "OPENAI_BASE_URL is an API's address, which mostly ends in /v1"
            ) from None

    def listing(self, path: str, section: str) -> list[dict[str, Any]]:
        """The server's list of models, which is free. Not every server has one."""
        import openai

        with self._plain_errors():
            try:
                body = self.api.get(path, cast_to=object)
            except openai.APIStatusError as error:
                if error.status_code not in (400, 401, 403, 404, 405, 501):
                    raise
                return []
        entries = body.get(section) if isinstance(body, dict) else None
        return [entry for entry in entries or [] if isinstance(entry, dict)]

    def _parameters(self, request: Request) -> dict[str, Any]:
        parameters: dict[str, Any] = {
            "model": self.model,
            "messages": [{"role": "user", "content": request.text}],
            "temperature": 0,
            # Ollama reads only this name, and OpenAI's newer models refuse it.
            "max_tokens": request.max_tokens,
        }
        if "max_tokens" in self.unsupported:
            parameters["max_completion_tokens"] = request.max_tokens
        if request.seed is not None:
            parameters["temperature"] = 1
            parameters["seed"] = request.seed
        if request.logprobs and "logprobs" not in self.unsupported:
            parameters["logprobs"] = True
            # Some servers give no log-probabilities unless this is at least 1.
            parameters["top_logprobs"] = _ALTERNATIVES if request.alternatives else 1
        for name in self.unsupported:
            parameters.pop(name, None)
        return parameters

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        """The client's own errors are left out of tracebacks: they may hold the key."""
        import openai

        try:
            yield
        except openai.APITimeoutError:
            raise ServerError(
                f"the server gave no reply within {self._timeout:g} seconds, "
                f"{RETRIES + 1} times; if it is only slow, raise POSTABS_TIMEOUT or "
                "lower POSTABS_REQUESTS"
            ) from None
        except openai.APIConnectionError:
            raise ServerError(
                "cannot reach the server; check that it runs, and OPENAI_BASE_URL"
            ) from None
        except openai.APIStatusError as error:
            raise self._error_for(error.status_code, error.body) from None

    def _error_for(self, status: int, body: object) -> ServerError:
        if status == 401:  # its own words quote part of the key
            return ServerError("the server refused the key; check OPENAI_API_KEY")
        whole = str(body)
        said = str(body.get("message", body)) if isinstance(body, dict) else whole
        for secret in self._secrets:
            said = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", said)
        said = " ".join(said.split())[:300]
        said = f"({status}: {''.join(filter(str.isprintable, said))})"

        if "insufficient_quota" in whole:
            return ServerError(f"the account has no credit left {said}")
        if status == 413 or _TOO_LONG.search(whole):
            return Refused(
                "the prompt is too long for the server; shorten the passage, or give "
                f"the model a longer context {said}"
            )
        if status == 429:
            return ServerError(f"still rate-limited; lower POSTABS_REQUESTS {said}")
        if status == 404:
            return ServerError(
                "the server has no such model, or OPENAI_BASE_URL does not end as it "
                f"should, mostly in /v1 {said}"
            )
        if status in (400, 403, 422):
            return Refused(f"the server refused the request {said}")
        return ServerError(f"the server failed {said}")
