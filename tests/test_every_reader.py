"""Every method with every kind of reader, or a refusal that names the method."""

import pandas as pd
import pytest

import postabs
from postabs import InputError
from postabs.methods.naming import BUILT_IN
from postabs.methods.registry import as_method
from postabs.models.any_reader import as_reader, can_be_remade, remake_reader

FLAN = "google/flan-t5-small"
OWN = f"{__name__}:Guesser"
NEED_A_LANGUAGE_MODEL = {"vote", "verdict", "retop,model=self"}
SETTINGS = {"cascade": "cascade,model=mini", "vote": "vote,n=3"}
METHODS = [*BUILT_IN, "retop,model=self", f"cascade,model={OWN}"]


class Guesser:
    """Gives the passage's first word, and two answers that are in no passage."""

    def __init__(self, guess="Zanzibar"):
        self.guess = guess

    def read(self, questions):
        rows = []
        for key, context in zip(questions["id"], questions["context"], strict=True):
            rows += [(key, self.guess, 0.5), (key, "Quito", 0.2)]
            rows += [(key, word, 0.1) for word in context.split()[:1]]
        return pd.DataFrame(rows, columns=["id", "text", "probability"])


def rephrase(question):
    return [f"Please tell me: {question}"]


def make(name):
    if name.startswith("ensemble"):
        method = as_method(name)
        method.model = rephrase
        method.min_similarity = 0
        return method
    return as_method(SETTINGS.get(name, name))


@pytest.fixture(scope="module")
def two(sample):
    return sample.iloc[:2]


@pytest.fixture(scope="module")
def readings(two, reader):
    flan = as_reader(FLAN, top=3, max_answer=8)
    readers = {"extractive": reader, "generative": flan, "own": as_reader(OWN)}
    return {kind: (made, made.read(two)) for kind, made in readers.items()}


@pytest.mark.parametrize("kind", ["extractive", "generative", "own"])
@pytest.mark.parametrize("name", METHODS)
def test_each_method_answers_or_refuses(name, kind, two, readings):
    reader, candidates = readings[kind]
    if name in NEED_A_LANGUAGE_MODEL and kind != "generative":
        with pytest.raises(InputError, match=f"^{name}: .* needs a language model"):
            make(name).attempt(two, candidates, reader)
        return
    attempts = make(name).attempt(two, candidates, reader)
    assert set(attempts["id"]) == set(two["id"])
    assert (attempts["confidence"] > 0).all()
    for row in attempts.merge(two).itertuples():
        if row.start == -1:
            assert row.end == -1 and row.text and row.text not in row.context
        else:
            assert row.context[row.start : row.end] == row.text


def test_a_cascade_goes_to_a_language_model(two, readings):
    reader, candidates = readings["extractive"]
    attempts = postabs.Cascade(FLAN).attempt(two, candidates, reader)
    assert attempts["text"].tolist() == ["1703", "five hours"]
    assert (attempts["work"] > 0).all()


def test_answers_outside_the_passage_are_not_scored_as_spans(two, readings):
    reader, candidates = readings["own"]
    outside = candidates["start"] == -1
    retop = postabs.REToP().score(two, candidates, reader)
    assert (retop["auxiliary"] == 0).tolist() == outside.tolist()
    reranked = postabs.Reranker().score(two, candidates, reader)
    assert reranked["learned"][outside].tolist() == [0.5, 0.2, 0.5, 0.2]
    options = postabs.HumanIntervention(3).attempt(two, candidates)
    assert options.groupby("id")["text"].nunique().tolist() == [3, 3]


def test_a_refitted_reranker_learns_to_distrust_answers_outside_the_passage(sample):
    reader = as_reader(OWN)
    first_words = [context.split()[:1] for context in sample["context"]]
    questions = sample.assign(answers=first_words)
    candidates = reader.read(questions)
    reranker = postabs.Reranker().fit(questions, candidates, reader)
    attempts = reranker.attempt(questions, candidates)
    assert (attempts["start"] == 0).all()


def test_without_passages_retop_takes_the_models_verdict_or_refuses(two, readings):
    bare = two.assign(context="")
    flan = readings["generative"][0]
    candidates = flan.read(bare)
    evidence = postabs.REToP().score(bare, candidates, flan)
    assert evidence["auxiliary"].equals(flan.verdicts(bare, candidates)["verdict"])
    with pytest.raises(InputError, match="^cascade: mini reads passages"):
        postabs.Cascade("mini").attempt(bare, candidates, flan)
    own = readings["own"][0]
    with pytest.raises(InputError, match="^retop: judges spans"):
        postabs.REToP().attempt(bare, own.read(bare), own)


def test_a_users_class_is_remade_by_its_name(two):
    reader = as_reader(OWN, guess="Oslo")
    assert reader.settings == {"name": OWN, "guess": "Oslo"}
    assert remake_reader(reader.settings, "cpu").read(two)["text"][0] == "Oslo"
    assert can_be_remade(reader) and not can_be_remade(as_reader(Guesser()))
    with pytest.raises(InputError, match="Guesser, which takes no `precision=`"):
        as_reader(OWN, precision="bf16")
    with pytest.raises(InputError, match="not a class with `read`"):
        as_reader("pathlib:Path")
