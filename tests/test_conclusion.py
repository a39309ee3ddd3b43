import numpy as np
import pandas as pd
import pytest

import postabs
from postabs.display.conclusion import conclude
from postabs.display.findings import Findings

COUNT = 200
IDS = np.arange(COUNT)
CONFIDENCE = np.linspace(0.01, 0.99, COUNT)
CORRECT = np.random.default_rng(0).random(COUNT) < CONFIDENCE
RAISED = CONFIDENCE**0.2


def right_every(step):
    return CORRECT | (IDS % step == 0)


# A method's confidences, and which of its answers are right.
METHODS = {
    "same": (CONFIDENCE, CORRECT),
    "perfect": (np.ones(COUNT), True),
    "twin": (np.ones(COUNT), True),
    "nearly": (np.ones(COUNT), IDS != 5),
    "fair": (CONFIDENCE[::-1], IDS % 10 != 0),
    "bad": (np.ones(COUNT), False),
    "worse": (RAISED, False),
    "lucky": (np.where(IDS == 5, 1.0, 0.0), True),
    "inflated": (RAISED, right_every(2)),
    "modest": (CONFIDENCE[::-1] / 5, True),
    "bold": (CONFIDENCE[::-1] ** 0.1, IDS % 10 != 0),
    "hi": (np.ones(COUNT), True),
}


def conclusion_of(names, groups=50):
    questions = pd.DataFrame({"id": IDS, "group": IDS % groups})
    candidates = questions.assign(rank=1, probability=CONFIDENCE, correct=CORRECT)
    tables = []
    for name in names:
        confidence, correct = METHODS[name]
        table = questions.assign(method=name, confidence=confidence, correct=correct)
        tables.append(table.assign(option=1 if name == "hi" else np.nan))
    attempts = pd.concat(tables) if tables else None
    return conclude(Findings.of(postabs.Result(questions, candidates, attempts)))


@pytest.mark.parametrize(
    ("names", "verdict"),
    [
        ([], "No method was run"),
        (["hi"], "No automatic method was run"),
        (["same"], "No method is ahead of the reader"),
        (["bad", "worse"], "No method is ahead of the reader"),
        (["hi", "fair"], "fair is ahead of the reader by more than noise."),
        (
            ["lucky"],
            "lucky is ahead of the reader, but its gain over the reader may be",
        ),
        (["inflated"], "its gain over the reader may come only from the scale"),
        (
            ["bad", "nearly", "perfect"],
            "perfect leads, but its lead over nearly may be",
        ),
        (["modest", "bold"], "bold leads, but its lead over modest may come only from"),
        (["perfect", "twin"], "perfect ties with twin for the lead."),
        (["bad", "fair"], "fair leads the reader and every other automatic method by"),
    ],
)
def test_the_verdict_claims_what_the_numbers_show(names, verdict):
    assert verdict in conclusion_of(names).verdict


def test_too_few_groups_give_no_interval_and_no_winner():
    conclusion = conclusion_of(["bad", "perfect"], groups=4)
    assert "takes 5 groups of questions, and this run has 4" in conclusion.verdict
    assert "interval" not in " ".join(conclusion.reasons)


def test_answers_are_counted_at_the_same_risk():
    surest_first = ~CORRECT[::-1]
    risks = surest_first.cumsum() / (IDS + 1)
    before = np.flatnonzero(risks <= 0.2).max() + 1
    sentence = conclusion_of(["perfect"]).reasons[0]
    assert f"20% of the answers wrong, the reader can answer {before} of" in sentence
    assert sentence.endswith(f"it can answer 200: {200 - before} more.")
    assert conclusion_of(["bad"]).reasons[0].endswith(f"answer 0: {before} fewer.")
