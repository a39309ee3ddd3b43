import json

import pandas as pd
import pytest

from postabs import InputError, load, squad_scores
from postabs.evaluation.squad import best_tau, scores_at_tau

QUESTIONS = [
    {"id": "a", "question": "p?", "context": "c", "answers": ["the red bus"]},
    {"id": "b", "question": "q?", "context": "c", "answers": []},
]


def test_a_missing_prediction_is_wrong_and_reported():
    with pytest.warns(UserWarning, match="1 questions have no prediction"):
        scores = squad_scores(load(QUESTIONS), {"a": "Red"})
    assert (scores["exact"], scores["total"], scores["NoAns_f1"]) == (0, 2, 0)
    assert scores["f1"] == pytest.approx(100 / 3)


def test_tau_is_tuned_for_f1():
    choices = pd.DataFrame(
        {"lead": [3, 1, -1], "exact": [1, 0, 0], "f1": [1, 0, 0.5], "null": [0, 1, 0]}
    )
    assert best_tau(choices) == 2
    assert scores_at_tau(choices, 2)["f1"] == pytest.approx(200 / 3)


@pytest.mark.filterwarnings("ignore:13 questions have no prediction")
def test_equals_the_official_script(shared, cli):
    folder = shared / "predictions"
    cases = json.loads((folder / "expected.json").read_text())
    assert len(cases) == 5
    for name, case in cases.items():
        nulls = (
            ["--null-scores", folder / case["na_prob_file"]]
            if "na_prob_file" in case
            else []
        )
        scores = json.loads(
            cli(
                "evaluate",
                next(shared.glob(f"*/{case['data']}.gz")),
                folder / name,
                *nulls,
            ).out
        )
        assert scores == pytest.approx(
            case["output"] or case["output_with_missing_as_empty"], abs=1e-9, rel=0
        )


def test_predictions_for_other_questions_are_refused():
    with pytest.raises(InputError, match="no prediction has a question's id"):
        squad_scores(load(QUESTIONS), {"z": "red bus"})


def test_a_users_own_questions_are_scored_strictly():
    rows = [{"id": "a", "question": "p?", "context": "c", "answer": "1.5 GB"}]
    assert squad_scores(load(rows), {"a": "15 GB"})["exact"] == 0
    assert squad_scores(load(rows, normaliser="squad"), {"a": "15 GB"})["exact"] == 100
