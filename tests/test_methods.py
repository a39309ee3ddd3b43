import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

import postabs
from postabs import InputError, load
from postabs.data.text import NULL_KEY
from postabs.methods import runner
from postabs.methods.ensemble import pool
from postabs.methods.learned.trees import Trees
from postabs.methods.registry import as_method, by_label

EVIDENCE = pd.DataFrame(
    {
        "id": "q",
        "answer_key": [1, 2, 2, 3],
        "probability": [0.4, 0.3, 0.2, 0.1],
        "auxiliary": [0.1, 0.2, 0.1, 0.9],
    }
)


def chosen(method, evidence=EVIDENCE):
    return (
        method.choose(evidence)[["answer_key", "confidence"]]
        .round(9)
        .to_numpy()
        .tolist()
    )


def test_choices_by_hand():
    assert chosen(postabs.REToP(alpha=0.6)) == [[3, 0.42]]
    assert chosen(postabs.REToP(alpha=1)) == [[1, 0.4]]
    assert chosen(postabs.Merge()) == [[2, 0.5]]
    assert chosen(postabs.HumanIntervention(3)) == [[1, 1], [2, 1], [3, 1]]
    assert chosen(postabs.HumanOnREToP(n=2)) == [[3, 0.42], [1, 0.42]]


def test_null_keeps_its_probability_under_retop():
    evidence = EVIDENCE.assign(answer_key=[NULL_KEY, 2, 2, 3], auxiliary=0.0)
    assert chosen(postabs.REToP(), evidence) == [[NULL_KEY, 0.4]]


def test_mean_and_max_pick_the_same_span():
    spans = pd.DataFrame(
        {
            "start": [0, 0, 0, 5],
            "probability": [0.1, 0.5, 0.6, 0.9],
            "answer_key": [1, 1, 1, 2],
        }
    )
    evidence = pool(spans.assign(id="q", end=9, text="t"), pd.Series({"q": 3}))
    assert chosen(postabs.EnsembleMean(), evidence) == [[1, 0.4]]
    assert chosen(postabs.EnsembleMax(), evidence) == [[1, 0.6]]


def test_a_method_never_sees_gold_answers_or_grades(few, reader):
    seen = set()

    class Spy(postabs.Method):
        def score(self, questions, candidates, reader):
            seen.update(questions, candidates)
            return candidates

        def choose(self, evidence):
            seen.update(evidence)
            return postabs.best(evidence, evidence["probability"])

    assert postabs.run(few[:5], reader, [Spy()]).result().total("spy") == 0
    assert "probability" in seen
    assert not seen & {"answers", "answer_start", "answerable", "correct", "f1"}


def test_the_auxiliary_model_tells_right_from_wrong(scored):
    means = scored.evidence["retop"].groupby("correct")["auxiliary"].mean()
    assert means[True] > means[False] + 0.15


@pytest.mark.parametrize("threshold", [0.2, 0.5, 0.8])
def test_pruning_changes_no_decision(scored, reader, threshold):
    method, full = postabs.REToP(), scored.choose(postabs.REToP())
    pruned = runner.conclude(
        method,
        scored.questions,
        runner.gather(method, scored.questions, scored.candidates, reader, threshold),
    )
    answered = full["confidence"] > threshold
    assert answered.any() and answered.equals(pruned["confidence"] > threshold)
    assert pruned["text"][answered].equals(full["text"][answered])
    assert np.allclose(
        pruned["confidence"][answered], full["confidence"][answered], atol=1e-4
    )
    assert pruned["work"].sum() < 0.7 * full["work"].sum()


def test_a_person_is_right_when_any_option_is(scored):
    offered = (
        scored.candidates.drop_duplicates(["id", "answer_key"])
        .groupby("id", sort=False)
        .head(3)
    )
    result = scored.result(postabs.HumanIntervention(3))
    assert (
        result["hi"]["correct"].tolist()
        == offered.groupby("id", sort=False)["correct"].any().tolist()
    )
    assert (
        result.human_effort("hi", [0.5])["reviewed"].item()
        == (result["reader"]["confidence"] <= 0.5).sum()
    )


@pytest.mark.parametrize(
    "name", ["retop", "merge", "calibrator", "reranker", "hi", "hi-retop"]
)
@pytest.mark.parametrize("contexts", [[""], ["", "Ann"]])
def test_a_question_without_candidates_stays_abstained(reader, name, contexts):
    questions = load(
        [{"question": "Who?", "context": text, "answers": ["Ann"]} for text in contexts]
    )
    result = postabs.run(questions, reader, [name]).result()
    assert result[name]["correct"].tolist() == [False, True][: len(contexts)]
    assert result[name]["confidence"].iloc[0] == 0


def test_trees_as_arrays_equal_scikit_learn():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(900, 5)).astype(np.float32)
    right = features[:, 0] * features[:, 1] + rng.normal(size=900) > 0
    boosted = HistGradientBoostingClassifier(max_iter=20).fit(features, right)
    forest = RandomForestClassifier(10, max_depth=5).fit(features, right)
    assert np.allclose(
        Trees.of_boosting(boosted).predict(features),
        boosted.decision_function(features),
        atol=1e-5,
    )
    assert np.allclose(
        Trees.of_forest(forest).predict(features),
        forest.predict_proba(features)[:, 1],
        atol=1e-5,
    )


@pytest.mark.parametrize("kind", [postabs.Reranker, postabs.Calibrator])
def test_refit_save_and_load(kind, sample, candidates, reader, tmp_path):
    fitted = kind().fit(sample, candidates, reader)
    fitted.save(tmp_path)
    attempts = kind(str(tmp_path)).attempt(sample, candidates)
    assert attempts.equals(fitted.attempt(sample, candidates))
    assert not attempts.equals(kind().attempt(sample, candidates))
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".safetensors"}


def test_the_reranker_scores_a_question_the_same_in_any_company(sample, candidates):
    together = postabs.Reranker().attempt(sample, candidates)
    alone = pd.concat(
        postabs.Reranker().attempt(sample[n : n + 1], candidates)
        for n in range(0, 200, 20)
    )
    assert np.allclose(alone["confidence"], together["confidence"][::20])


def test_the_reranker_can_use_another_methods_scores(few, candidates, reader):
    method = postabs.Reranker(uses="retop").fit(few[:12], candidates, reader)
    assert "retop auxiliary" in method.importance
    assert method.attempt(few[:2], candidates, reader)["work"].min() > 0


def test_the_cascade_is_the_strong_reader_with_equal_answers_merged(
    few, candidates, reader, strong
):
    attempts = postabs.Cascade().attempt(few[:6], candidates, reader)
    merged = postabs.Merge().attempt(few[:6], strong.read(few[:6]))
    assert attempts["text"].equals(merged["text"])
    assert np.allclose(attempts["confidence"], merged["confidence"])


def test_ensembling_drops_copies_and_other_questions(few, candidates, reader):
    rewrites = [
        "when was the earlier mill destroyed",
        "When was the older mill destroyed?",
        "When do cats sleep?",
    ]
    method, one = postabs.EnsembleMean(lambda question: rewrites), few[:1]
    assert method.paraphrases(one, reader)["paraphrase"].tolist() == [
        one["question"][0],
        rewrites[1],
    ]
    attempt = method.attempt(one, candidates, reader).iloc[0]
    both = pd.concat(
        [
            candidates[candidates["id"] == attempt["id"]],
            reader.read(one.assign(question=rewrites[1])),
        ]
    )
    assert attempt["confidence"] == pytest.approx(
        both.groupby(["start", "end"])["probability"].sum().max() / 2
    )


def test_methods_by_name():
    assert as_method("retop, alpha=0.5,model=7") == postabs.REToP(0.5, "7")
    assert list(by_label(["retop", "retop,alpha=0.5", "hi"])) == [
        "retop,alpha=0.6",
        "retop,alpha=0.5",
        "hi",
    ]


@pytest.mark.parametrize(
    "name",
    [
        "rerank",
        "retop,alpha=2",
        "retop,alpha=x",
        "retop,beta=1",
        "retop,0.5",
        "no:Such",
        "hi,n=0",
        "os:getcwd",
    ],
)
def test_bad_methods_are_refused(name):
    with pytest.raises(InputError):
        as_method(name)
