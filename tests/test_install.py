"""What differs between the machines that postabs is installed on."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]
COMMIT = "a" * 40
SQUAD = {
    "id": ["a", "b"],
    "title": "T",
    "context": "x y",
    "question": ["p?", "q?"],
    "answers": [{"text": ["y"], "answer_start": [2]}, {"text": [], "answer_start": []}],
}
MRQA = {"subset": ["DROP", "RACE"], "context": "x", "answers": [["x"], ["x"]]}
HUB = {
    "rajpurkar/squad_v2": {
        "squad_v2/validation-00000-of-00001.parquet": SQUAD,
        "squad_v2/train-00000-of-00001.parquet": SQUAD,
    },
    "mrqa-workshop/mrqa": {
        "plain_text/test-00000-of-00002.parquet": MRQA | {"qid": "c", "question": "p?"},
        "plain_text/test-00001-of-00002.parquet": MRQA | {"qid": "d", "question": "q?"},
    },
}
LOAD_EACH = """
import json, sys, postabs
found = {}
for name in sys.argv[1:]:
    try:
        table = postabs.load(name)
        found[name] = table[["id", "answers", "normaliser"]].to_numpy().tolist()
    except postabs.InputError as error:
        found[name] = str(error)
print(json.dumps(found))
"""


class Hub(BaseHTTPRequestHandler):
    """As much of the Hub as its client needs to download a data set."""

    def do_GET(self):
        (repository,) = [name for name in HUB if name in self.path]
        files = HUB[repository]
        if "/resolve/" in self.path:
            rows = files[self.path.partition(f"{COMMIT}/")[2]]
            body = pd.DataFrame(rows).to_parquet()
        elif "/tree/" in self.path:
            tree = [
                {"type": "file", "path": path, "size": 1, "oid": COMMIT}
                for path in files
            ]
            body = json.dumps(tree).encode()
        else:
            siblings = [{"rfilename": path} for path in files]
            about = {"id": repository, "sha": COMMIT, "siblings": siblings}
            body = json.dumps(about).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET


def test_a_named_set_loads_offline_once_it_was_downloaded(tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    environment = os.environ | {
        "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
        "HF_HOME": str(tmp_path),
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "HF_HUB_OFFLINE": "0",
        "POSTABS_DATA": "",
    }

    def load(*names, **more):
        command = [sys.executable, "-c", LOAD_EACH, *names]
        return json.loads(subprocess.check_output(command, env=environment | more))

    expected = {
        "squad2": [["a", ["y"], "squad"], ["b", [], "squad"]],
        "DROP": [["c", ["x"], "squad"], ["d", ["x"], "squad"]],
    }
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server:
        try:
            assert load("squad2", "DROP") == expected
        finally:
            server.shutdown()
    assert load("squad2", "DROP") == expected

    next(tmp_path.rglob("test-00001-of-00002.parquet")).unlink()
    found = load("squad2", "DROP", "squad2-train", "squad1", HF_HUB_OFFLINE="1")
    assert found.pop("squad2") == expected["squad2"]
    for message in found.values():  # half of a split, none of one, none of a set
        assert "cannot be downloaded" in message


def test_output_under_a_windows_code_page_keeps_its_text(tmp_path):
    gold = ["Łódź"] * 40
    rows = pd.DataFrame({"id": range(40), "answers": gold})
    rows["question"] = [f"Where is stop {n}?" for n in range(40)]
    rows["context"] = [f"Stop {n} is in Łódź." for n in range(40)]
    rows.to_csv(tmp_path / "labelled.csv", index=False)
    command = ["fit", "labelled.csv", "--max-risk", "0.9", "--out", "Łódź"]
    command += ["--reader", "mini"]
    done = subprocess.run(
        [sys.executable, "-m", "postabs", *command],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    assert "Łódź" in done.stdout.decode("utf-8")
    assert (tmp_path / "Łódź" / "postabs.json").exists()
