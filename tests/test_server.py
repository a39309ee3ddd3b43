"""The server reader, against a stand-in on loopback."""

import asyncio
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import traceback
from contextlib import ExitStack

import pandas as pd
import pytest
from stand_in import PARIS, StandIn, failure, text_of

import postabs
from postabs.errors import InputError
from postabs.models.generative.server import ServerReader
from postabs.models.generative.server.client import RETRIES, Client

KEY = "sk-not-a-real-key"
PASSAGE = "The capital is Paris, France, and not Lyon."
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and modes")
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def serve(monkeypatch, tmp_path):
    """Starts a stand-in, and points the environment at it."""
    monkeypatch.setenv("POSTABS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("POSTABS_REQUESTS", raising=False)
    monkeypatch.delenv("POSTABS_TIMEOUT", raising=False)
    with ExitStack() as running:

        def start(*kind, **quirks):
            server = running.enter_context(StandIn(*kind, **quirks))
            monkeypatch.setenv("OPENAI_BASE_URL", server.address)
            return server

        yield start


def questions(count=1, passage=PASSAGE):
    rows = [
        {"id": f"q{i}", "question": f"Q{i}?", "context": passage, "answers": ["Paris"]}
        for i in range(count)
    ]
    return postabs.load(rows)


def read(count=1, passage=PASSAGE, **options):
    return ServerReader("openai:m", **options).read(questions(count, passage))


def answers(table):
    return dict(zip(table["text"], table["probability"].round(9), strict=True))


def by_seed(replies, otherwise=PARIS):
    return lambda request: replies.get(request.get("seed"), otherwise)


def seven_in_ten(request):
    return [("Lyon", 0.2)] if request.get("seed", 0) > 7 else PARIS


# Confidence


@pytest.mark.parametrize("kind", ["openai", "vllm", "llamacpp", "ollama"])
def test_single_requests_with_distinct_seeds_give_true_probabilities(serve, kind):
    server = serve(kind, says=by_seed({2: [("Ly", 0.5), ("on", 0.4)]}))
    table = read()
    assert answers(table) == {"Paris": 0.6, "Lyon": 0.2}
    assert table["start"].tolist() == [15, 38]
    draws = {(one["temperature"], one.get("seed")) for one in server.asked}
    assert draws == {(0, None), (1, 1), (1, 2), (1, 3), (1, 4)}
    assert not any("n" in request for request in server.sent)


def test_a_sure_reply_is_not_sampled_again(serve):
    server = serve(says=lambda request: [("Paris", 0.95)])
    assert answers(read()) == {"Paris": 0.95}
    assert len(server.asked) == 1


def test_a_reply_is_not_credited_with_the_longer_ones_that_it_begins(serve):
    longer = {1: [*PARIS, (".", 0.25)], 2: [*PARIS, (",", 0.5), (" France", 1)]}
    serve(says=by_seed(longer))
    assert answers(read()) == {"Paris": 0.3, "Paris, France": 0.3}


def test_cost_is_the_tokens_of_every_request_for_a_question(serve):
    server = serve()
    table = read()
    tokens = sum(len(text_of(request).split()) + 1 for request in server.asked)
    assert table["cost"].tolist() == [tokens]
    assert read()["cost"].tolist() == [tokens]  # what it costs, not what was paid today


@pytest.mark.parametrize("quirks", [{"logprobs": False}, {"kind": "reasoning"}])
def test_without_logprobs_the_confidence_is_the_share_that_agrees(serve, quirks):
    serve(says=seven_in_ten, **quirks)
    reader = ServerReader("openai:m")
    assert answers(reader.read(questions())) == {"Paris": 0.7, "Lyon": 0.3}
    assert reader.settings["confidence"] == "samples"
    assert reader.settings["system_fingerprint"] == "fp_1"
    assert reader.revision == "model-2025-01-01, samples"


def test_thoughts_are_no_part_of_the_answer(serve, monkeypatch):
    thinking = [("<think>Lyon?</think>", 0.1), ("Paris", 1)]
    monkeypatch.setattr("stand_in.PARIS", thinking)
    serve("vllm", says=lambda request: thinking)
    reader = ServerReader("openai:m")
    assert answers(reader.read(questions())) == {"Paris": 1}
    assert (reader.confidence, reader.max_answer) == ("samples", 4096)


def test_the_mark_for_a_missing_logprob_is_not_read_as_one(serve, monkeypatch):
    monkeypatch.setattr("stand_in.PARIS", [("Paris", 0)])
    serve(says=lambda request: [("Paris", 0)])
    assert answers(read()) == {"Paris": 1}


def test_the_two_kinds_never_mix_in_one_table(serve):
    serve(says=lambda request: [("Paris", 0 if "Q1?" in text_of(request) else 0.6)])
    with pytest.raises(InputError, match="'q1'.*stopped giving log-probabilities"):
        read(2)
    assert read(2)["probability"].tolist() == pytest.approx([1, 1])


def test_settings_keep_their_kind_of_confidence_or_refuse(serve):
    serve(says=seven_in_ten)
    with_logprobs = ServerReader("openai:m").settings
    serve(says=seven_in_ten, logprobs=False)
    with_samples = ServerReader("openai:m").settings
    with pytest.raises(InputError, match="must come from log-probabilities"):
        ServerReader(**with_logprobs).read(questions())
    serve(says=seven_in_ten)
    assert answers(ServerReader(**with_samples).read(questions()))["Paris"] == 0.7


def test_one_sample_is_no_vote(serve):
    serve(logprobs=False)
    with pytest.raises(InputError, match="at least 2"):
        read(samples=1)


@pytest.mark.parametrize("logprobs, verdict", [(True, 0.75), (False, 0.7)])
def test_the_models_own_verdict(serve, logprobs, verdict):
    def says(request):
        if request.get("seed", 0) > 7:
            return [("No", 0.2)]
        return [("**", 1), ("Yes", 0.5, [("Yes", 0.5), (" yes", 0.1), ("No", 0.2)])]

    serve(says=says, logprobs=logprobs)
    proposed = pd.DataFrame({"id": ["q0"], "text": ["Paris"]})
    table = ServerReader("openai:m").verdicts(questions(), proposed)
    assert table["verdict"].tolist() == pytest.approx([verdict])


# Whole answers and whole passages


@pytest.mark.parametrize("kind", ["ollama", "reasoning"])
def test_an_answer_cut_short_is_no_answer(serve, kind):
    serve(kind, says=lambda request: PARIS + [(" and", 1)] * 300)
    with pytest.warns(UserWarning, match="1 of 1 prompts.*cut short at 250"):
        assert read(max_answer=250).empty


@pytest.mark.parametrize(
    "quirks",
    [
        {"kind": "openai"},
        {"kind": "vllm"},
        {"kind": "llamacpp"},
        {"kind": "ollama"},
        {"kind": "ollama", "keeps": 0.5},
    ],
)
def test_a_passage_is_never_cut_in_silence(serve, quirks):
    server = serve(context=1000, **quirks)
    reader = ServerReader("openai:m", prompt="{context} {question}", samples=0)
    for words in (10, 200, 499, 980):
        assert answers(reader.read(questions(1, "word " * words))) == {"Paris": 0.6}
    too_long = questions(1, "word " * 1000)
    for one in (reader, ServerReader(**reader.settings)):
        with pytest.raises(InputError, match="'q0', the prompt is too long"):
            one.read(too_long)

    server.context = 2000  # and no reply to the cut prompt was kept
    server.says = lambda request: [("Lyon", 0.5)]
    assert answers(reader.read(too_long)) == {"Lyon": 0.5}


def test_a_prompt_that_leaves_no_room_for_its_reply_is_too_long(serve):
    serve("ollama", context=100, says=lambda request: [("Paris", 0.9)] * 20)
    with pytest.raises(InputError, match="too long"):
        read(1, "word " * 90, prompt="{context} {question}")


def test_a_server_that_counts_no_tokens_is_said_to(serve):
    serve(counts=False)
    with pytest.warns(UserWarning, match="does not count tokens"):
        assert "cost" not in read()


# Failures


@pytest.mark.parametrize("status", [408, 409, 429, 500, 503])
def test_failures_that_pass_are_retried(serve, status):
    failures = [failure(status, "later")] * RETRIES
    serve(intercept=lambda request: failures.pop() if failures else None)
    assert answers(read()) == {"Paris": 0.6}


@pytest.mark.parametrize(
    "response, tries, message",
    [
        (failure(429, "slow down"), RETRIES + 1, "rate-limited"),
        (failure(500, "broken"), RETRIES + 1, "failed .500: broken"),
        (failure(429, "pay", code="insufficient_quota"), 1, "no credit"),
        (failure(401, "wrong key"), 1, "check OPENAI_API_KEY"),
        (failure(404, "no such model"), 1, "no such model"),
        (failure(400, "filtered"), 1, "refused the request"),
        ((200, {"choices": []}), 1, "not a finished chat completion"),
        ((200, "<html>"), 1, "not a finished chat completion"),
        ((200, {"choices": [{"finish_reason": "abort", "message": {}}]}), 1, "finish"),
    ],
)
def test_a_failure_is_an_error_and_is_not_cached(serve, response, tries, message):
    server = serve(intercept=lambda request: response)
    with pytest.raises(InputError, match=f"openai:m: for id 'q0', .*{message}"):
        read()
    assert len(server.asked) == tries
    server.intercept = lambda request: None
    assert answers(read()) == {"Paris": 0.6}


@pytest.mark.parametrize(
    "choice",
    [
        {"message": {"content": None, "refusal": "No."}, "finish_reason": "stop"},
        {"message": {"content": "Par"}, "finish_reason": "content_filter"},
    ],
)
def test_a_models_refusal_is_neither_an_answer_nor_no_answer(serve, choice):
    server = serve()
    server.intercept = lambda one: (200, server.completion(one) | {"choices": [choice]})
    assert read(no_answer=True).empty


def test_a_hang_times_out(serve, monkeypatch):
    server = serve()
    reader = ServerReader("openai:m")
    reader.read(questions())
    monkeypatch.setenv("POSTABS_TIMEOUT", "0.5")
    monkeypatch.setattr("postabs.models.generative.server.client.RETRIES", 1)
    server.intercept = lambda request: server.hang()
    with pytest.raises(InputError, match="no reply within 0.5 seconds, 2 times"):
        read(2)


def test_a_server_that_is_down_is_named_as_the_cause(serve, monkeypatch):
    monkeypatch.setattr("postabs.models.generative.server.client.RETRIES", 0)
    serve().__exit__()
    with pytest.raises(InputError, match="cannot reach the server"):
        read()


# The cache, and what is behind a name


@pytest.mark.parametrize("kind", ["openai", "vllm", "llamacpp", "ollama", "reasoning"])
def test_a_rerun_sends_nothing(serve, kind):
    server = serve(kind, says=seven_in_ten)
    first = read(3)
    paid = len(server.sent)
    server.says = lambda request: [("Lyon", 0.5)]
    pd.testing.assert_frame_equal(read(3), first)
    assert len(server.sent) == paid


def test_a_resume_pays_only_for_what_is_left(serve):
    server = serve()
    broken = failure(400, "no")
    server.intercept = lambda request: broken if "Q20?" in text_of(request) else None
    with pytest.raises(InputError):
        read(40, samples=0)
    server.intercept = lambda request: None
    assert len(read(40, samples=0)) == 40
    assert len(server.asked) == 41


def test_a_damaged_cache_is_filled_again(serve, tmp_path):
    serve()
    read()
    for path in tmp_path.glob("cache/replies/*"):
        path.write_bytes(path.read_bytes()[:20])
    assert answers(read()) == {"Paris": 0.6}


def test_two_servers_share_no_replies(serve):
    serve()
    read()
    serve(says=lambda request: [("Lyon", 0.5)])
    assert answers(read()) == {"Lyon": 0.5}


@pytest.mark.parametrize("kind", ["vllm", "llamacpp", "ollama"])
def test_new_weights_behind_a_name_are_noticed(serve, kind):
    server = serve(kind)
    reader = ServerReader("openai:m")
    reader.read(questions())
    server.weights = "second"
    server.says = lambda request: [("Lyon", 0.5)]
    assert answers(read()) == {"Lyon": 0.5}
    with pytest.raises(InputError, match="behind this name.*fit again"):
        ServerReader(**reader.settings).read(questions())


def test_a_model_that_changes_part_of_the_way_stops_the_run(serve):
    server = serve()
    read()
    server.model = "model-2026-01-01"
    with pytest.raises(InputError, match="changed from 'model-2025-01-01'"):
        read(2)
    server.says = lambda request: [("Lyon", 0.5)]
    assert read(2)["text"].tolist() == ["Lyon", "Lyon"]


@pytest.mark.parametrize("model, text", [("m-2025-01-01", "Paris"), ("m", "Lyon")])
def test_a_new_fingerprint_warns_and_outdates_an_undated_model(serve, model, text):
    server = serve(model=model)
    reader = ServerReader("openai:m")
    reader.read(questions())
    server.fingerprint = "fp_2"
    server.says = lambda request: [("Lyon", 0.5)]
    with pytest.warns(UserWarning, match="system_fingerprint"):
        ServerReader(**reader.settings).read(questions(2))
    new = ServerReader("openai:m")
    assert new.settings["system_fingerprint"] == "fp_2"
    assert (new.revision == reader.revision) == (text == "Paris")
    with pytest.warns(UserWarning) if text == "Paris" else ExitStack():
        assert read()["text"].tolist() == [text]


@posix_only
def test_the_cache_is_private_and_holds_no_prompt_key_or_address(serve, tmp_path):
    folder = tmp_path / "cache" / "replies"
    folder.mkdir(0o777, parents=True)
    serve()
    read()
    assert folder.stat().st_mode & 0o777 == 0o700
    assert {path.stat().st_mode & 0o777 for path in folder.iterdir()} == {0o600}
    stored = "".join(path.read_text() for path in folder.iterdir())
    assert not any(secret in stored for secret in (KEY, "127.0.0.1", "capital", "Q0"))


@posix_only
def test_another_users_cache_is_refused_before_any_request(serve, monkeypatch):
    server = serve()
    someone_else = os.getuid() + 1
    monkeypatch.setattr(os, "getuid", lambda: someone_else)
    with pytest.raises(InputError, match="belongs to another user"):
        read()
    assert server.sent == []


def test_the_cache_may_be_deleted_at_any_time(serve, tmp_path):
    serve()
    reader = ServerReader("openai:m")
    reader.read(questions())
    shutil.rmtree(tmp_path / "cache")
    assert len(reader.read(questions(2))) == 2


# The address and the key


def test_settings_hold_no_address_or_key_and_remake_the_reader_offline(serve):
    server = serve()
    reader = ServerReader("openai:m")
    stored = json.dumps(reader.settings)
    assert KEY not in stored and "127.0.0.1" not in stored
    assert server.keys == {f"Bearer {KEY}"}
    elsewhere = serve()
    again = ServerReader(**json.loads(stored))
    assert (again.settings, again.revision) == (reader.settings, reader.revision)
    assert elsewhere.sent == []
    again.read(questions())
    assert elsewhere.asked and not server.asked


@pytest.mark.parametrize("status", [400, 401, 500])
def test_errors_show_neither_key_nor_address(serve, status):
    server = serve()
    server.intercept = lambda _: failure(status, f"{KEY} at\n{server.address}")
    with pytest.raises(InputError) as caught:
        read()
    shown = "".join(traceback.format_exception(caught.value))
    assert KEY not in shown and "127.0.0.1" not in shown
    assert "\n" not in str(caught.value)


def test_a_local_server_needs_no_key(serve, monkeypatch):
    serve()
    monkeypatch.delenv("OPENAI_API_KEY")
    assert answers(read()) == {"Paris": 0.6}


@pytest.mark.parametrize(
    "environment, message",
    [
        ({}, "no server is named"),
        ({"OPENAI_API_KEY": " "}, "no server is named"),
        ({"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": ""}, "must be an address"),
        ({"OPENAI_BASE_URL": "localhost:11434"}, "must be an address"),
        ({"OPENAI_BASE_URL": "http://localhost:port"}, "must be an address"),
        ({"OPENAI_API_KEY": "sk-\u200b1"}, "a character that no key has"),
        ({"OPENAI_API_KEY": KEY, "POSTABS_TIMEOUT": "1m"}, "a number above 0"),
    ],
)
def test_a_bad_environment_makes_no_client(monkeypatch, environment, message):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=message):
        Client("m")


def test_a_key_alone_means_openai(monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    client = Client("m")  # making one sends nothing
    assert str(client.api.base_url) == "https://api.openai.com/v1/"
    assert client.is_openai


def test_without_the_extra_one_line_says_what_to_install(serve, monkeypatch):
    serve()
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(InputError, match="pip install openai.*`server` extra"):
        read()


# Several at a time


def test_sixteen_requests_are_under_way_at_once(serve):
    together = threading.Barrier(16, timeout=60)

    def says(request):
        together.wait()
        return [(text_of(request), 0.5)]

    serve(says=says)
    table = read(32, prompt="{question}", samples=0)
    assert table["text"].tolist() == [f"Q{i}?" for i in range(32)]


def test_it_works_inside_an_event_loop(serve):
    async def cell():
        return read()

    serve()
    assert answers(asyncio.run(cell())) == {"Paris": 0.6}


@posix_only
def test_ctrl_c_does_not_wait_for_the_server(serve):
    server = serve()
    waiting = threading.Event()
    server.intercept = lambda request: waiting.set() or server.hang()
    program = """
import signal, postabs
from postabs.models.generative.server import ServerReader
signal.signal(signal.SIGINT, signal.default_int_handler)
asked = postabs.load([{"question": "Q1?", "context": "Paris"}])
ServerReader("openai:m").read(asked)
"""
    child = subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE)
    try:
        assert waiting.wait(120)
        child.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in child.communicate(timeout=60)[1]
    finally:
        child.kill()


# As a stage


def test_retop_blends_in_the_models_verdict_and_a_rerun_is_free(serve):
    def says(request):
        return [("Yes", 0.9)] if "Proposed" in text_of(request) else PARIS

    server = serve(says=says)
    run = postabs.run(questions(4), "openai:m", ["retop,model=self"])
    assert run.attempts["confidence"].tolist() == pytest.approx([0.6 * 0.6 + 0.4] * 4)
    paid = len(server.sent)
    postabs.run(questions(4), "openai:m", ["retop,model=self"])
    assert len(server.sent) == paid


@pytest.mark.parametrize("first", ["mini"])
def test_a_certificate_holds_only_for_its_kind_of_confidence(serve, tmp_path, first):
    serve(says=lambda request: [("Paris", 0.95)])
    labelled = questions(12)[["id", "question", "context", "answers"]]
    labelled["context"] += " " + labelled["id"]
    methods = ["cascade,model=openai:m"]
    system = postabs.System(first, methods, maxprob=first != "mini")
    system.fit(labelled, 0.4, quiet=True).save(tmp_path / "system")
    for path in tmp_path.glob("system/*.*"):
        assert not re.search(rb"sk-not-a|127\.0\.0\.1", path.read_bytes())

    serve(says=lambda request: [("Paris", 0.95)])
    assert (
        postabs.System.load(tmp_path / "system").ask("Q99?", PASSAGE)["answer"]
        == "Paris"
    )
    serve(logprobs=False)
    with pytest.raises(InputError, match="fit again"):
        postabs.System.load(tmp_path / "system").ask("Q99?", PASSAGE)
