"""The server reader against a real Ollama, which `bash .ci/ollama` installs."""

import os
import socket
import subprocess
import time
from pathlib import Path

import pandas as pd
import pytest

import postabs
from postabs.errors import InputError
from postabs.models.generative.server import ServerReader

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
FOLDER = CACHE / "postabs-tests" / "ollama"
PROMPT = "{context}\n{question} Reply with one word."
QUESTION = {
    "id": "capital",
    "question": "What is the capital of France?",
    "context": "Paris is the capital of France.",
}


def _wait_for(port, process):
    while process.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    pytest.fail("Ollama did not start")


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    """SmolLM2-135M-Instruct on loopback, with a context that is quick to overflow."""
    if not (FOLDER / "ready").exists():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("needs Ollama: run `bash .ci/ollama`")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    setup = {
        "HOME": str(FOLDER),
        "OLLAMA_MODELS": str(FOLDER / "models"),
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_CONTEXT_LENGTH": "256",
    }
    command = [FOLDER / "program" / "bin" / "ollama", "serve"]
    process = subprocess.Popen(command, env=os.environ | setup)
    try:
        _wait_for(port, process)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{port}/v1")
            patch.setenv("POSTABS_CACHE", str(tmp_path_factory.mktemp("cache")))
            patch.setenv("no_proxy", "127.0.0.1")
            patch.delenv("OPENAI_API_KEY", raising=False)
            yield ServerReader("openai:smollm2", prompt=PROMPT, samples=1)
    finally:
        process.terminate()
        process.wait()


def test_it_answers_with_a_probability_and_a_cost(ollama):
    questions = postabs.load([QUESTION])
    table = ollama.read(questions)
    assert "Paris" in table["text"][0]
    assert 0 < table["probability"].sum() < 1
    assert 30 < table["cost"][0] < 200
    assert ollama.revision.startswith("smollm2@")
    assert ollama.revision.endswith(", fp_ollama, logprobs")
    again = ServerReader(**ollama.settings).read(questions)
    pd.testing.assert_frame_equal(again, table)


def test_it_prefers_the_right_answer_in_its_verdicts(ollama):
    proposed = pd.DataFrame({"id": "capital", "text": ["Paris", "a banana"]})
    right, wrong = ollama.verdicts(postabs.load([QUESTION]), proposed)["verdict"]
    assert 0 < wrong < right <= 1


def test_it_obeys_the_limit_and_the_cut_answer_is_dropped(ollama):
    brief = ServerReader("openai:smollm2", prompt=PROMPT, samples=0, max_answer=1)
    with pytest.warns(UserWarning, match="cut short"):
        assert brief.read(postabs.load([QUESTION])).empty


def test_a_passage_that_it_cuts_is_an_error(ollama):
    long = QUESTION | {"context": QUESTION["context"] * 40}
    with pytest.raises(InputError, match="'capital', the prompt is too long"):
        ollama.read(postabs.load([long]))
