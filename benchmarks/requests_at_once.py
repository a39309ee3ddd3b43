"""How much faster a server reader is with sixteen requests at a time than with one.

The server is a stand-in on loopback that takes a fixed time over every reply.
"""

import json
import os
import tempfile
import threading
import time
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import openai  # noqa: F401 (so that importing it is not timed)
from timing import timed

import postabs
from postabs.models.generative.server import ServerReader

LATENCY = 1.0  # seconds
QUESTIONS = 64  # each takes five requests


class Server(ThreadingHTTPServer):
    request_queue_size = 64


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        words = request["messages"][0]["content"].split()
        choice = {
            "message": {"content": "Paris"},
            "logprobs": {"content": [{"token": "Paris", "logprob": -0.5}]},
        }
        usage = {"prompt_tokens": len(words), "completion_tokens": 1}
        time.sleep(LATENCY)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice], "usage": usage}).encode())

    def log_message(self, *_: object) -> None:
        pass


def seconds_with(at_once: int) -> float:
    """The time for a new reader with an empty cache, its own checks included."""
    questions = postabs.load("sample", limit=QUESTIONS)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["POSTABS_CACHE"] = cache
        os.environ["POSTABS_REQUESTS"] = str(at_once)
        reader = ServerReader("openai:stand-in")
        return timed(partial(reader.read, questions))[0]


if __name__ == "__main__":
    server = Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ["OPENAI_BASE_URL"] = f"http://127.0.0.1:{server.server_port}/v1"
    os.environ["OPENAI_API_KEY"] = "none"
    os.environ["no_proxy"] = "127.0.0.1"
    sixteen = seconds_with(16)
    one = seconds_with(1)
    print(f"one at a time: {one:.1f} s; sixteen: {sixteen:.1f} s")
    print(f"{one / sixteen:.1f} times as fast")
