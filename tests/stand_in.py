"""A small server on loopback that has the documented quirks of the real ones."""

import json
import math
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PARIS = [("Paris", 0.6)]


def failure(status, message, **fields):
    return status, {"error": {"message": message, **fields}}


@dataclass
class StandIn:
    """A token is a word. `kind` is whose quirks it has.

    Attributes:
        kind: "openai", "reasoning" (OpenAI's), "vllm", "llamacpp" or "ollama".
        says: From a request, the reply's tokens and their probabilities.
        intercept: From a request, a status and a body to send instead, or None.
        keeps: The share of its context to which Ollama cuts a prompt.
        sent: Every request's body.
    """

    kind: str = "openai"
    model: str = "model-2025-01-01"
    fingerprint: str = "fp_1"
    weights: str = "first"
    context: int = 4000
    keeps: float = 1.0
    logprobs: bool = True
    counts: bool = True
    says: object = lambda request: PARIS
    intercept: object = lambda request: None
    sent: list = field(default_factory=list)
    keys: set = field(default_factory=set)

    def __enter__(self):
        self.closing = threading.Event()
        self.http = _Server(("127.0.0.1", 0), _Handler)
        self.http.stand_in = self
        self.address = f"http://127.0.0.1:{self.http.server_port}/v1"
        threading.Thread(target=self.http.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.http.shutdown()
        self.http.server_close()

    def hang(self):
        self.closing.wait()
        return failure(500, "closed")

    @property
    def asked(self):
        """The requests that put a question."""
        return [request for request in self.sent if is_question(request)]

    def get(self, path):
        if path == "/api/tags" and self.kind == "ollama":
            return 200, {"models": [{"name": "m:latest", "digest": self.weights}]}
        if path != "/v1/models":
            return failure(404, "not found")
        now = len(self.sent)
        entry = {
            "ollama": {"id": "m:latest", "created": len(self.weights)},
            "vllm": {"id": "m", "created": now, "root": self.weights},
            "llamacpp": {
                "id": "a.gguf",
                "created": now,
                "meta": {"size": self.weights},
            },
        }.get(self.kind, {"id": "m", "created": 1})
        return 200, {"data": [entry | {"owned_by": self.kind}]}

    def post(self, request):
        self.sent.append(request)
        instead = self.intercept(request) if is_question(request) else None
        return instead or self._refusal(request) or (200, self.completion(request))

    def _refusal(self, request):
        if request.get("n", 1) > 1:
            return failure(400, "n must be 1")
        if self.kind == "reasoning":
            if "max_tokens" in request:
                advice = "Use 'max_completion_tokens' instead."
                return failure(400, f"Unsupported parameter: 'max_tokens'. {advice}")
            if request.get("temperature", 1) != 1:
                return failure(400, "Unsupported value: 'temperature'")
            if request.get("logprobs"):
                return failure(403, "You are not allowed to request logprobs")
        if self.kind == "ollama" or len(text_of(request).split()) <= self.context:
            return None
        if self.kind == "llamacpp":
            message = "the request exceeds the available context size"
            return failure(400, message, type="exceed_context_size_error")
        return failure(400, f"This model's maximum context length is {self.context}")

    def completion(self, request):
        read = len(text_of(request).split())
        if read > self.context:
            read = int(self.context * self.keeps)
        limit = request.get("max_tokens", 1000)
        if self.kind != "ollama":
            limit = request.get("max_completion_tokens", limit)
        thoughts = min(200, limit) if self.kind == "reasoning" else 0
        whole = self.says(request) if is_question(request) else PARIS
        tokens = whole[: limit - thoughts]

        choice = {
            "message": {"content": "".join(token for token, *_ in tokens)},
            "finish_reason": "stop" if tokens == whole else "length",
        }
        if request.get("logprobs") and self.logprobs:
            choice["logprobs"] = {"content": [_step(*token) for token in tokens]}
        usage = {
            "prompt_tokens": read,
            "completion_tokens": thoughts + len(tokens),
            "completion_tokens_details": {"reasoning_tokens": thoughts},
        }
        is_ollama = self.kind == "ollama"
        return {
            "model": self.model,
            "system_fingerprint": "fp_ollama" if is_ollama else self.fingerprint,
            "choices": [choice],
            "usage": usage if self.counts else None,
        }


def text_of(request):
    return request["messages"][0]["content"]


def is_question(request):
    return bool(re.search(r"Q\d+\?", text_of(request)))


def _step(token, probability, others=()):
    return {
        "token": token,
        "logprob": math.log(probability) if probability else -9999.0,
        "top_logprobs": [_step(*other) for other in others],
    }


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *_):
        """A client that has timed out is gone."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(*self.server.stand_in.get(self.path))

    def do_POST(self):
        stand_in = self.server.stand_in
        stand_in.keys.add(self.headers["Authorization"])
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self._send(*stand_in.post(json.loads(body)))

    def _send(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
