"""`fuse`, and the three things that REToP's auxiliary model can read."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import postabs
from postabs.data.shipped import model_folder
from postabs.io.storage import read_manifest
from postabs.methods.learned.reranker import Reranker
from postabs.methods.runner import attempt, gather
from postabs.models.auxiliary import views

ONCE = "retop,model=mini-retop-once"
LONG = " ".join(f"word{number % 50}" for number in range(900))


def test_fuse_is_a_logistic_regression_on_the_opinions(few, candidates, reader):
    fuse = postabs.Fuse()
    evidence = gather(fuse, few, candidates, reader)
    trees = gather(postabs.Reranker(), few, candidates, reader)
    judged = gather(postabs.REToP(model="mini-retop-once"), few, candidates, reader)
    key = ["id", "answer_key"]
    opinions = pd.DataFrame(
        {
            "reader": judged.groupby(key)["probability"].sum(),
            "reranker": trees.set_index(key)["learned"],
            "retop": judged.groupby(key)["auxiliary"].first(),
        }
    )
    opinions = opinions.reindex(pd.MultiIndex.from_frame(evidence[key]))
    opinions = opinions.fillna(0).clip(0.001, 0.999)
    intercept, *weights = read_manifest(model_folder("mini-fuse"))["weights"]
    assert np.allclose(
        evidence["learned"], expit(intercept + logit(opinions) @ weights)
    )
    assert evidence["work"].sum() > 0


def test_trees_do_not_vouch_for_their_own_labels(
    sample, candidates, reader, monkeypatch
):
    trees = Reranker().fit(sample, candidates, reader)
    scored = []
    score = Reranker.score

    def watched(self, questions, *others):
        scored.append((self.fitted.questions, len(questions)))
        return score(self, questions, *others)

    monkeypatch.setattr(Reranker, "score", watched)
    postabs.Fuse(uses=[trees]).fit(sample, candidates, reader)
    assert len(scored) == 2
    assert all(taught + judged == len(sample) for taught, judged in scored)
    assert trees.fitted.questions == len(sample)


def test_a_fitted_fuse_is_saved_and_certified(sample, few, cli):
    assert cli("train", "fuse", "sample", "--limit", 40, "--out", "mine").status == 0
    assert postabs.Fuse("mine").fitted.questions == 40
    system = postabs.System("mini", ["fuse,model=mine"])
    taught = postabs.load("sample", limit=40)
    others = sample[~sample["id"].isin(taught["id"])]
    system.fit(others[:40], max_risk=0.7, independent=True).save("system")
    again = postabs.System.load("system")
    assert again.answer(few[:8]).equals(system.answer(few[:8]))


@pytest.mark.parametrize("name", ["fuse", "reranker"])
def test_a_run_pays_for_retop_once(name, sample, few, candidates, reader, monkeypatch):
    method = postabs.Fuse()
    if name == "reranker":
        method = Reranker(uses=[ONCE]).fit(sample[-60:], candidates, reader)
    alone = method.attempt(few, candidates, reader)
    calls = []
    judge = postabs.REToP._judge
    monkeypatch.setattr(
        postabs.REToP, "_judge", lambda *given: calls.append(judge(*given))
    )
    attempts = postabs.run(few, reader, [ONCE, method]).attempts
    fused = attempts[attempts["method"] == name]
    assert len(calls) == 1
    assert np.allclose(fused["confidence"], alone["confidence"], atol=0.02)
    assert np.allclose(fused["work"], alone["work"])


@pytest.mark.parametrize("uses", ["reranker", "reranker+retop"])
def test_other_opinions_need_a_fit(few, candidates, reader, uses):
    with pytest.raises(postabs.InputError, match="same `uses`"):
        postabs.Fuse(uses=uses).attempt(few, candidates, reader)


def spans_at(*words):
    questions = postabs.load([{"id": "q", "question": "Which?", "context": LONG}])
    starts = [len(" ".join(LONG.split()[:word])) + bool(word) for word in words]
    ends = [LONG.find(" ", start) % (len(LONG) + 1) for start in starts]
    return questions, pd.DataFrame({"id": "q", "start": starts, "end": ends})


@pytest.mark.parametrize("margin", [0, 16, "all", "once"])
def test_every_view_points_at_its_span(reader, margin):
    windower = reader.encoder.windower
    questions, spans = spans_at(0, 1, 450, 899)
    seen = {}
    inputs = list(views(questions, spans, windower, margin))
    for window, places in inputs:
        assert len(window.ids) <= 384
        if margin == "all":
            assert len(window.ids) > 370
        for row, first, last in places:
            seen[row] = window.ids[first : last + 1].tolist()
    words = ["word0", "word1", "word0", "word49"]
    assert [seen[row] for row in range(4)] == list(map(windower.encode, words))
    assert len(inputs) == (3 if margin == "once" else 4)


def test_one_pass_judges_all_ten(few, candidates, reader, tmp_path):
    history = postabs.train_retop(few, tmp_path / "once", context="once", epochs=6)
    assert history["loss"].iloc[-1] < history["loss"].iloc[0]
    method = postabs.REToP(model=str(tmp_path / "once"))
    whole = attempt(method, few, candidates, reader)
    one_reading = candidates.drop_duplicates("id").set_index("id")["work"]
    assert np.allclose(whole["work"], one_reading[whole["id"]])

    pruned = attempt(method, few, candidates, reader, threshold=0.5)
    passes = whole["confidence"] > 0.5
    assert passes.any()
    assert pruned["text"][passes].equals(whole["text"][passes])
    assert (pruned["confidence"] > 0.5).equals(passes)


@pytest.mark.parametrize("context", ["whole", "-1", "500"])
def test_another_context_is_refused(cli, context):
    done = cli("train", "retop", "sample", "--context", context, "--out", "model")
    assert done.status == 2
    assert "--context must be from 0 to 128 tokens, all or once" in done.err
