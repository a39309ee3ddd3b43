"""What only large inputs reach: several batches of rows, and bundles of groups."""

import gc

import numpy as np
import pandas as pd
import pytest

import postabs
from postabs.data.ids import positions
from postabs.errors import InputError
from postabs.evaluation.intervals import Bundles, bootstrap
from postabs.evaluation.selective import total_improvement
from postabs.io.batches import lists_of
from postabs.io.storage import fingerprint

MANY = 50


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr("postabs.io.batches.ROWS_AT_ONCE", 20)
    monkeypatch.setattr("postabs.data.log_file.ROWS_AT_ONCE", 20)


def many_rows():
    return [
        {"id": f"q{number}", "question": f"Who is {number}?", "gold": "Ann"}
        for number in range(MANY)
    ]


def test_rows_of_one_question_meet_across_batches():
    rows = many_rows()
    rows.append(rows[0] | {"gold": "Anne"})
    rows[-2]["topic"] = "late"
    questions = postabs.load(rows, need_context=False)
    assert len(questions) == MANY
    assert questions["answers"][0] == ["Ann", "Anne"]
    assert questions["topic"].dropna().to_dict() == {MANY - 1: "late"}


def test_a_later_batch_of_a_log_fills_a_blank_and_adds_a_gold_answer():
    rows = [row | {"answer": "Ann", "confidence": 0.5} for row in many_rows()]
    rows += [rows[0].copy(), rows[1] | {"gold": "Anne"}]
    rows[0]["question"] = ""
    questions = postabs.load_log(rows)
    assert questions["question"][0] == "Who is 0?"
    assert questions["answers"][:3].tolist() == [["Ann"], ["Ann", "Anne"], ["Ann"]]


def test_the_first_bad_row_is_named_whatever_is_wrong_with_later_ones():
    rows = many_rows()
    rows[-5]["gold"] = '["Ann'
    rows[-3]["question"] = ""
    rows[-1] = "no row"
    with pytest.raises(InputError, match=f"item {MANY - 4}: .* printed list"):
        postabs.load(rows, need_context=False)
    assert gc.isenabled()


@pytest.mark.parametrize("size", [0, 1, MANY])
def test_a_list_in_parts_has_the_checksum_of_the_whole(size):
    column = pd.Series([f"é{number}" for number in range(size)])
    assert fingerprint(lists_of(column)) == fingerprint(column.tolist())


def test_ids_are_looked_up():
    ids = pd.Series(["b", "x", "a", "b"])
    assert positions(ids, pd.Index(["a", "b"])).tolist() == [1, -1, 0, 1]


def two_stages(groups):
    """A result whose groups of two questions succeed and fail together."""
    rng = np.random.default_rng(0)
    ids = np.arange(2 * groups)
    questions = pd.DataFrame({"id": ids, "group": ids // 2})
    tables = []
    for _ in range(2):
        sure = rng.beta(2, 2, groups).round(3).repeat(2)
        correct = rng.random(groups).repeat(2) < sure
        tables.append(pd.DataFrame({"id": ids, "confidence": sure, "correct": correct}))
    candidates = tables[0].assign(rank=1, probability=tables[0]["confidence"])
    return postabs.Result(questions, candidates, tables[1].assign(method="second"))


def plain_interval(result, resamples):
    def total(rows):
        stages = [stage.take(rows) for stage in result.stages("second")]
        return total_improvement(stages[0], stages)

    return tuple(bootstrap(total, result.questions["group"], resamples))


def test_counting_each_group_once_gives_the_plain_bootstrap_exactly():
    result = two_stages(200)
    assert result.interval("second", resamples=50) == plain_interval(result, 50)


def test_bundles_give_the_plain_bootstraps_interval(monkeypatch):
    monkeypatch.setattr("postabs.evaluation.intervals._MOST_GROUPS", 2000)
    result = two_stages(5000)
    bundles = Bundles(result.questions["group"])
    assert len(bundles.numbers) == 2000
    assert (bundles.of_question[::2] == bundles.of_question[1::2]).all()
    low, high = plain_interval(result, 1000)
    noise = 0.1 * (high - low)
    assert result.interval("second") == pytest.approx((low, high), abs=noise)
