import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from postabs import InputError, Result
from postabs.evaluation.selective import (
    THRESHOLDS,
    Curve,
    Improvement,
    Stage,
    answering_stage,
    matched_total,
    sweep,
    total_improvement,
)


def stage(confidence, correct):
    return Stage(np.array(confidence, float), np.array(correct, bool))


def result_of(given, **methods):
    def table(stage, key):
        return pd.DataFrame(
            {
                "id": ids,
                "confidence": stage[0],
                "correct": stage[1],
                "answer_key": key,
                "work": 1.0,
            }
        )

    ids = [f"q{n}" for n in range(len(given[0]))]
    questions = pd.DataFrame({"id": ids, "passage_id": range(len(ids)), "group": ids})
    attempts = pd.concat(
        table(s, np.where(s[1] == given[1], 1, 2)).assign(method=name)
        for name, s in methods.items()
    )
    return Result(
        questions, table(given, 1).assign(rank=1, probability=given[0]), attempts
    )


def brute_risk_at(given, count):
    """Each question counts by its chance of being among the `count` most confident."""
    errors = 0
    for confidence, correct in zip(*given, strict=True):
        above, tied = (
            sum(given.confidence > confidence),
            sum(given.confidence == confidence),
        )
        errors += (not correct) * min(max((count - above) / tied, 0), 1)
    return errors / count


def brute_total(given, stages):
    total = 0
    for threshold in THRESHOLDS:
        passing = (
            [s.correct[q] for s in stages if s.confidence[q] > threshold]
            for q in range(len(given.correct))
        )
        if answers := [passed[0] for passed in passing if passed]:
            total += 100 * (brute_risk_at(given, len(answers)) - (1 - np.mean(answers)))
    return total


levels = st.sampled_from([0, 0.1, 0.2, 0.33, 0.5, 0.51, 0.9, 1])
three_stages = st.lists(
    st.tuples(*[levels, st.booleans()] * 3), min_size=1, max_size=12
).map(lambda rows: [stage(*np.array(rows).T[at : at + 2]) for at in (0, 2, 4)])


@pytest.mark.parametrize("correct", [[1, 1, 0, 0], [0, 0, 1, 1], [0, 1, 0, 1]])
def test_area_with_ties(correct):
    assert Curve.of(stage([0.7] * 4, correct)).area() == 0.5


def test_area_and_coverage_by_hand():
    curve = Curve.of(stage([0.9, 0.8, 0.7, 0.6], [1, 0, 1, 1]))
    assert curve.area() == pytest.approx(0.27083, abs=1e-5)
    assert [curve.coverage_at(0.1), curve.coverage_at(0.25)] == [0.25, 1]


FIRST = stage([0.9, 0.5, 0.4, 0.1], [1, 0, 0, 1])
SECOND = stage([0.0, 0.2, 0.8, 0.5], [0, 0, 1, 1])


def test_improvement_by_hand_where_a_confidence_at_the_threshold_abstains():
    row = result_of(FIRST, second=SECOND).improvement("second", [0.5]).iloc[0]
    assert row.tolist() == [25, 0, 50, 0, 50, 50]


def test_nothing_answered():
    found = Improvement.of(FIRST, [FIRST, SECOND], np.array([0.95]))
    assert (found.coverage[0], found.points[0]) == (0, 0)
    assert np.isnan(found.risk[0])


def test_a_nan_confidence_names_its_row():
    with pytest.raises(InputError, match="q2"):
        result_of(FIRST, second=stage([0.1, 0.1, np.nan, 0.1], [1] * 4))


@given(three_stages)
def test_equals_brute_force(stages):
    first = stages[0]
    for sequence in (stages[:2], stages, stages[1:]):
        assert total_improvement(first, sequence) == pytest.approx(
            brute_total(first, sequence), abs=1e-7
        )
    risks = [brute_risk_at(first, count + 1) for count in range(len(first.correct))]
    assert Curve.of(first).area() == pytest.approx(np.mean(risks))


@given(three_stages, st.randoms())
def test_row_order_changes_nothing(stages, random):
    order = np.array(
        random.sample(range(len(stages[0].correct)), len(stages[0].correct))
    )
    shuffled = [one.take(order) for one in stages]
    for measure in (total_improvement, matched_total):
        assert measure(shuffled[0], shuffled) == pytest.approx(
            measure(stages[0], stages), abs=1e-9
        )


@given(three_stages)
def test_maxprob_again_improves_nothing(stages):
    assert (
        total_improvement(stages[0], [stages[0]] * 2)
        == matched_total(stages[0], [stages[0]] * 2)
        == 0
    )


@given(three_stages)
def test_rescaling_moves_neither_matched_total_nor_area(stages):
    first, second, _ = stages
    rescaled = Stage(np.sqrt(second.confidence), second.correct)
    assert matched_total(first, [first, rescaled]) == matched_total(
        first, [first, second]
    )
    assert Curve.of(rescaled).area() == Curve.of(second).area()


def test_a_sequence_pays_only_for_what_is_still_abstained():
    result = result_of(FIRST, a=SECOND, b=stage([1, 0.6, 1, 0.3], [0, 0, 0, 1]))
    row = result.by_stage("a+b", [0.5]).iloc[0]
    assert row.to_dict() == pytest.approx(
        {"reader": 25, "a": 25, "b": 25, "coverage": 75, "risk": 100 / 3, "cost": 1.25}
    )
    assert result.by_stage("a", [0.5], first="b").iloc[0][["b", "a"]].tolist() == [
        75,
        0,
    ]


def test_analyses_by_hand():
    result = result_of(FIRST, a=SECOND, b=stage([1, 0.6, 1, 0.3], [0, 0, 0, 1]))
    assert result.original_confidence("b", bins=2).to_numpy().tolist() == [
        [1, 0, 0],
        [2, 2, 0],
    ]
    assert result.changed_predictions("a").to_numpy().tolist() == [[0, 1], [1, 0]]
    assert result.overlap("a", "b")["questions"].tolist() == [1, 0, 1, 1]


def test_intervals_are_seeded_and_paired():
    rng = np.random.default_rng(0)
    first, second = (Stage(c, rng.random(400) < c) for c in rng.random((2, 400)))
    result = result_of(first, a=second, twin=second)
    low, high = result.interval("a", resamples=200)
    assert low < result.total("a") < high
    assert (low, high) == result.interval("a", resamples=200)
    assert result.interval("a", minus="twin", resamples=50) == (0, 0)
    result.questions["group"] = 0  # one group cannot show how groups differ
    assert np.isnan(result.interval("a", resamples=20)).all()


@given(three_stages)
def test_the_sweep_counts_what_the_decision_decides(stages):
    answered, wrong = sweep(stages, THRESHOLDS)
    for column, threshold in enumerate(THRESHOLDS):
        answered_by = answering_stage(stages, threshold)
        for number, one in enumerate(stages):
            own = answered_by == number
            assert answered[number, column] == own.sum()
            assert wrong[number, column] == (own & ~one.correct).sum()


def test_each_stage_may_have_its_own_threshold():
    assert answering_stage([FIRST, SECOND], [0.5, 0.2]).tolist() == [0, -1, 1, 1]
    assert answering_stage([FIRST, SECOND], [0.3, 0.6]).tolist() == [0, 0, 0, -1]


def test_a_plain_name_is_a_method_alone_and_a_plus_makes_a_sequence():
    result = result_of(FIRST, a=SECOND, b=FIRST)
    names = ["reader", "a", "reader+a", "a+b"]
    labels = ["reader", "a alone", "reader+a", "reader+a+b"]
    summary = result.summary(names)
    assert summary["shows"].tolist() == labels
    assert summary["exact"].isna().tolist() == [False, False, True, True]
    lines = result.plot(*names[1:]).lines
    assert [line.get_label() for line in lines] == labels
    for name, line in zip(names, lines, strict=True):
        curve = result.curve(name)[["coverage", "risk"]]
        assert np.allclose(line.get_xydata(), curve, equal_nan=True)
    assert result["maxprob"] is result["reader"]
