"""A user's own method, metric and reader."""

import numpy as np
import pandas as pd
import pytest

import postabs
from postabs import InputError


class Fixed:
    """A reader that gives every question the same rows."""

    def __init__(self, **columns):
        self.rows = pd.DataFrame(columns)

    def read(self, questions):
        return questions[["id"]].merge(self.rows, "cross")


QUESTIONS = [{"question": "Who won?", "context": "Ann beat Bob.", "answers": ["Ann"]}]
ANN = Fixed(text=["Ann", "Bob"], probability=[0.6, 0.4])


@pytest.mark.parametrize("probability", [-0.1, 60, np.nan, "high"])
def test_a_reader_must_give_probabilities(probability):
    reader = Fixed(text=["Ann"], probability=[probability])
    with pytest.raises(InputError, match="Fixed: the probability for id '1'"):
        postabs.run(QUESTIONS, reader, ["merge"])


def test_log_probabilities_are_refused_wherever_they_enter(few, candidates):
    logs = candidates.assign(probability=np.log(candidates["probability"]))
    with pytest.raises(InputError, match="exponentiate"):
        postabs.Merge().attempt(few, logs)
    with pytest.raises(InputError, match="exponentiate"):
        postabs.evaluate(few, logs)

    class Logs(postabs.Method):
        def choose(self, evidence):
            return postabs.best(evidence, np.log(evidence["probability"]))

    with pytest.raises(InputError, match="logs: the confidence .* exponentiate"):
        Logs().attempt(few, candidates)


@pytest.mark.parametrize(
    ("reader", "cause"),
    [
        (object(), "an object with `read`"),
        (Fixed, r"write Fixed\(\)"),
        (Fixed(text=["Ann"]), "no 'probability' column"),
        (Fixed(text=[None], probability=[0.5]), "not text"),
    ],
)
def test_the_reader_protocol_is_checked(reader, cause):
    assert isinstance(ANN, postabs.AnyReader)
    with pytest.raises(InputError, match=cause):
        postabs.run(QUESTIONS, reader, [])


def test_an_answer_outside_its_passage_gets_no_offsets():
    reader = Fixed(text=["Bob", "Anne", "Kim"], probability=[0.5, 0.3, 0.2])
    spans = postabs.run(QUESTIONS, reader, []).candidates[["start", "end"]]
    assert spans.to_numpy().tolist() == [[9, 12], [-1, -1], [-1, -1]]


@pytest.mark.parametrize("passage", ["", " \n", "\u200b"])
def test_a_blank_passage_is_never_said_to_have_no_answer(strong, passage):
    questions = postabs.load(QUESTIONS).assign(context=passage)
    assert strong.read(questions, no_answer=True).empty


def test_a_class_with_only_choose_is_a_method():
    class Second:
        def choose(self, evidence):
            return evidence[evidence["rank"] == 2].assign(confidence=0.9)

    result = postabs.run(QUESTIONS, ANN, [Second()]).result()
    assert result["second"][["text", "confidence"]].iloc[0].tolist() == ["Bob", 0.9]


def test_a_subclass_shares_evidence_only_if_it_scores_alike(scored):
    class Louder(postabs.REToP):
        def choose(self, evidence):
            return postabs.best(evidence, self.confidence(evidence) ** 0.5)

    class Other(postabs.REToP):
        def score(self, questions, candidates, reader):
            return candidates.assign(auxiliary=0.5)

    result = scored.result(Louder(), "retop")
    assert np.allclose(result["louder"].confidence ** 2, result["retop"].confidence)
    assert (scored.evidence_for(Other())["auxiliary"] == 0.5).all()


def test_a_run_without_text_keeps_nothing_that_a_method_copied(tmp_path):
    class Copier(postabs.Method):
        def score(self, questions, candidates, reader):
            self.seen = questions["context"].tolist()
            passages = questions[["id", "context"]]
            copied = candidates.merge(passages).rename(columns={"context": "note"})
            return copied.assign(
                words=copied["note"].str.split(),
                kind=copied["note"].astype("category"),
                size=copied["note"].str.len(),
            )

        def choose(self, evidence):
            return postabs.best(evidence, evidence["probability"])

    postabs.run(QUESTIONS, ANN, [Copier()]).save(tmp_path, text=False)
    assert "Ann" not in (tmp_path / "postabs.json").read_text()
    for path in tmp_path.glob("*.parquet"):
        assert "Ann" not in pd.read_parquet(path).to_string()
    (evidence,) = postabs.Run.load(tmp_path).evidence.values()
    assert evidence["size"].tolist() == [13, 13]


def test_a_metric_is_one_function_in_one_table(monkeypatch):
    metric = postabs.Metric(lambda row: row.answers["confidence"].mean() / 7, "c", 2)
    monkeypatch.setitem(postabs.METRICS, "sure", metric)
    run = postabs.run(QUESTIONS, ANN, ["merge"])
    table = postabs.tables.totals({"mine": run}, ["merge"])
    assert postabs.readable(table)["c"].tolist() == [0.09, 0.09]


def test_accuracy_is_called_exact_only_under_exact_match():
    assert "exact" in postabs.run(QUESTIONS, ANN, []).result().summary()
    summary = postabs.run(QUESTIONS, ANN, [], match="contains").result().summary()
    assert "exact" not in summary
    assert summary["accuracy"].tolist() == [100]


def test_a_missing_column_is_named_with_those_that_are_there(record):
    class Short(postabs.Method):
        def choose(self, evidence):
            return postabs.best(evidence, 1 / evidence["text"].str.len())

    with pytest.raises(
        postabs.InputError, match="no 'text'.* probability.*without text"
    ):
        record["DROP"].result(Short())


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        (lambda row: 1.0, "wrap it"),
        (postabs.Metric(lambda row: row.answers["f1"]), "one number, not a Series"),
    ],
)
def test_a_slip_in_a_metric_is_named(record, monkeypatch, metric, message):
    monkeypatch.setitem(postabs.METRICS, "mine", metric)
    with pytest.raises(postabs.InputError, match=message):
        record["DROP"].result("merge").summary()
