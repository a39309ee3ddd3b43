"""Folders that a release wrote. They must open for ever, so never write them again."""

import json
import shutil
from pathlib import Path

import pytest

import postabs

STORED = Path(__file__).parent / "stored" / "format-1"
EXPECTED = json.loads((STORED / "expected.json").read_text("utf-8"))
OPEN = {
    "run": postabs.Run.load,
    "system": postabs.System.load,
    "reader": postabs.Reader,
    "retop": lambda folder: postabs.REToP(model=str(folder)).provenance(),
    "reranker": lambda folder: postabs.Reranker(str(folder)).provenance(),
}


@pytest.mark.parametrize("name", ["run", "run-without-text"])
def test_a_run_opens_whole(name):
    run = postabs.Run.load(STORED / name)
    assert run.has_text == (name == "run") and len(run.candidates) == 100
    totals = run.result("merge", "reranker", postabs.REToP(0.4)).summary(
        EXPECTED["totals"]
    )["total_improvement"]
    assert totals.to_dict() == pytest.approx(EXPECTED["totals"])


def test_a_system_answers_as_it_did():
    system = postabs.System.load(STORED / "system")
    sheet = system.answer(postabs.Run.load(STORED / "run").questions)
    assert sheet[["answer", "stage"]].to_numpy().tolist() == EXPECTED["decisions"]


def test_trained_models_score_as_they_did():
    questions = postabs.Run.load(STORED / "run").questions.head(2)
    reader = postabs.Reader(STORED / "reader")
    candidates = reader.read(questions)
    assert candidates["score"].max() == pytest.approx(EXPECTED["reader"], abs=1e-3)
    for method in (
        postabs.REToP(model=str(STORED / "retop")),
        postabs.Reranker(str(STORED / "reranker")),
    ):
        confidence = method.attempt(questions, candidates, reader)[
            "confidence"
        ].tolist()
        assert confidence == pytest.approx(
            EXPECTED[type(method).__name__.lower()], abs=1e-3
        )


@pytest.mark.parametrize("kind", OPEN)
def test_a_newer_format_is_refused(kind, tmp_path):
    path = shutil.copytree(STORED / kind, tmp_path / kind) / "postabs.json"
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | {"format": 99}))
    with pytest.raises(postabs.InputError, match="needs a newer postabs"):
        OPEN[kind](path.parent)


def test_a_format_1_system_keeps_its_normaliser_when_saved_again(tmp_path):
    system = postabs.System.load(STORED / "system")
    system.save(tmp_path)
    again = postabs.System.load(tmp_path)
    assert again.frozen.normaliser == system.frozen.normaliser == "strict-1"
    assert repr(again) == repr(system)


def test_a_format_2_system_answers_as_it_did():
    folder = STORED.parent / "format-2"
    system = postabs.System.load(folder / "system")
    sheet = system.answer(postabs.Run.load(STORED / "run").questions)
    expected = json.loads((folder / "system-decisions.json").read_text("utf-8"))
    assert sheet[["answer", "stage"]].to_numpy().tolist() == expected
    assert "20 groups, at most 5 in each" in repr(system)


def test_reordered_features_are_refused_in_a_format_1_system(tmp_path):
    folder = shutil.copytree(STORED / "system", tmp_path / "system")
    path = folder / "stage-1" / "postabs.json"
    manifest = json.loads(path.read_text("utf-8"))
    manifest["importance"].reverse()
    path.write_text(json.dumps(manifest))
    with pytest.raises(postabs.InputError, match="features were reordered"):
        postabs.System.load(folder).answer(postabs.load("sample")[:30])
