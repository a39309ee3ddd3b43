import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mapie.risk_control import BinaryClassificationController
from scipy.special import expit
from scipy.stats import binom

from postabs import CannotCertify, InputError
from postabs.data.text import NULL_KEY
from postabs.evaluation.certificate import Certificate, certify
from postabs.evaluation.intervals import bootstrap
from postabs.evaluation.refusal import refusal
from postabs.evaluation.selective import Stage
from postabs.evaluation.simulation import World, simulate
from postabs.evaluation.tally import Tally
from postabs.evaluation.threshold_tests import ThresholdTests, fall_back, risk_bound


def answers(wrong, count, key=1, confidence=0.9):
    return pd.DataFrame(
        {
            "confidence": confidence,
            "correct": np.arange(count) >= wrong,
            "answer_key": key,
            "cost": 0.0,
        }
    )


def certified(table, groups=None, max_risk=0.1, **options):
    table = table.reset_index(drop=True)
    return certify(
        {"reader": table},
        pd.Series(table.index if groups is None else groups),
        max_risk,
        0.95,
        "exact",
        **options,
    )


def passes(table, groups=None):
    try:
        return certified(table, groups).coverage == 100
    except CannotCertify:
        return False


@pytest.mark.parametrize(
    ("wrong", "count", "expected"),
    [
        (0, 29, True),
        (4, 100, True),
        (38, 500, True),
        (0, 28, False),
        (5, 100, False),
        (39, 500, False),
    ],
)
def test_one_threshold(wrong, count, expected):
    assert (
        passes(answers(wrong, count))
        == expected
        == (binom.cdf(wrong, count, 0.1) <= 0.05)
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("wrong", "count"), [(0, 28), (0, 29), (6, 128), (7, 128), (39, 512), (40, 512)]
)
def test_one_threshold_agrees_with_mapie(wrong, count):
    """Counts are powers of two: MAPIE rounds 100 * (1 - 0.96) up to five errors."""
    table = answers(wrong, count)
    controller = BinaryClassificationController(
        lambda rows: np.tile([0.1, 0.9], (len(rows), 1)),
        "precision",
        0.9,
        0.95,
        list_predict_params=np.array([0.5]),
    )
    controller.calibrate(np.zeros((count, 1)), table["correct"].astype(int))
    assert passes(table) == (controller.best_predict_param is not None)


def test_a_passed_test_hands_its_share_on_and_a_failed_one_loses_it():
    own = np.array([0.03, 0, 0, 0, 0.01, 0.01])
    p_values = np.array([0.001, 0.02, 0.04, 0, 0.005, 0.015])
    assert fall_back(p_values, own) == pytest.approx([0.03, 0.03, 0.03, 0, 0.01, 0.02])


def test_a_later_start_looks_past_wrong_answers_that_are_sure():
    table = pd.concat([answers(60, 200), answers(0, 2000, confidence=0.7)])
    certificate = certified(table)
    assert certificate.tests["passed"].tolist() == [False, True]
    assert certificate.coverage == 100


def test_a_refusal_says_what_would_do():
    with pytest.raises(CannotCertify, match="6 of the 100") as refused:
        certified(answers(6, 100))
    assert refused.value.reachable_risk == 0.12
    assert certified(answers(6, 100), max_risk=0.12).coverage == 100
    needed = refused.value.labels_needed
    assert passes(answers(int(0.06 * needed), needed))
    with pytest.raises(CannotCertify, match="cannot tell"):
        certified(answers(10, 100))
    with pytest.raises(CannotCertify, match="unlikely to help") as refused:
        certified(answers(30, 100))
    assert refused.value.labels_needed is None


def test_a_system_that_answers_nothing_is_refused():
    with pytest.raises(CannotCertify, match="answers none of the 100"):
        certified(answers(0, 100, confidence=0.0))


@pytest.mark.parametrize("scale", [1e-3, 1e-9])
def test_a_printed_threshold_is_the_certified_one(scale):
    rng = np.random.default_rng(0)
    doubt = rng.random(2000)
    table = answers(0, 2000, confidence=1 - scale * doubt)
    certificate = certified(table.assign(correct=rng.random(2000) > doubt**2))
    printed = float(re.search(r"above (\S+);", repr(certificate))[1])
    assert printed == certificate.thresholds["span"]
    assert (table["confidence"] > printed).sum() == certificate.stages["answered"].sum()


def test_the_certificate_says_whom_it_covers_and_how_it_graded():
    groups = np.arange(500) // 5
    new = repr(certified(answers(0, 500), groups, normaliser="strict"))
    assert "new documents like those that were labelled" in new
    assert "100 groups, at most 5 in each" in new
    assert "match: exact; normaliser: strict" in new
    assert "same documents" in repr(
        certified(answers(0, 500), groups, independent=True)
    )


def test_a_certificate_of_the_first_release_prints():
    path = Path(__file__).parent / "stored/format-1/system/postabs.json"
    stored = json.loads(path.read_text("utf-8"))["certificate"]
    printed = repr(Certificate.from_json(stored))
    assert "95% level" in printed
    assert "above 0.332765883883044; 33 of 85 wrong" in printed


def test_easy_nulls_cannot_hide_wrong_spans():
    with pytest.raises(CannotCertify, match="20 of the 50"):
        certified(pd.concat([answers(0, 2000, NULL_KEY), answers(20, 50)]))


def test_nulls_that_fail_abstain_while_spans_answer():
    certificate = certified(pd.concat([answers(40, 100, NULL_KEY), answers(0, 100)]))
    assert (list(certificate.thresholds), certificate.coverage) == (["span"], 50)
    assert "will abstain" in repr(certificate)


def test_errors_that_cluster_count_for_less():
    groups = np.arange(500) // 10
    assert certified(answers(30, 500)).coverage == 100
    with pytest.raises(CannotCertify):
        certified(answers(30, 500), groups)


@pytest.mark.parametrize("count", [1, 10, 28])
def test_too_few_groups_are_refused_however_many_labels(count):
    groups = np.arange(2800) % count
    with pytest.raises(CannotCertify, match="it takes 29.*`independent=`"):
        certified(answers(0, 2800), groups)
    assert certified(answers(0, 2800), groups, independent=True).coverage == 100


@pytest.mark.parametrize(
    ("bad", "count", "expected"), [(0, 29, True), (4, 100, True), (5, 100, False)]
)
def test_groups_that_fail_whole_count_as_single_answers(bad, count, expected):
    assert (
        passes(answers(20 * bad, 20 * count), np.arange(20 * count) // 20) == expected
    )


@pytest.mark.parametrize("independent", [False, True])
def test_a_question_counts_as_often_as_it_was_asked(independent):
    table = pd.concat([answers(200, 200, confidence=0.99), answers(27, 800)])
    groups = np.maximum(np.arange(1000), 199)
    with pytest.raises(CannotCertify, match="227 of the 1000"):
        certified(table, groups, independent=independent)


@pytest.mark.parametrize("risk", [0.12, 0.16, 0.22])
def test_the_saddlepoint_agrees_with_drawing_the_weights(risk):
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 20, 60)
    groups = np.repeat(np.arange(60), sizes)
    wrong = rng.random(len(groups)) < rng.beta(1, 12, 60)[groups]
    tally = Tally.of(np.ones((1, len(groups)), bool), wrong[None], groups, 20)
    excess = np.append(np.bincount(groups, wrong) - risk * sizes, (1 - risk) * 20)
    drawn = (rng.exponential(size=(200_000, 61)) @ excess > 0).mean()
    assert tally.p_values(risk)[0] == pytest.approx(drawn, rel=0.03, abs=3e-4)


def test_the_bound_of_independent_answers_is_clopper_and_pearsons():
    bound = certified(answers(4, 100)).tests["bound"].item()
    assert bound == pytest.approx(risk_bound(4, 100, 0.95))


@pytest.mark.parametrize("risk", [0, 10, float("nan")])
def test_a_risk_is_a_share(risk):
    with pytest.raises(InputError, match="0.1 means 10%"):
        certified(answers(0, 100), max_risk=risk)


TRIALS = 200
MOST_BROKEN = 100 * binom.ppf(0.995, TRIALS, 0.05) / TRIALS  # 5%, within sampling error


@pytest.mark.parametrize("labels", [100, 300, 1000])
@pytest.mark.parametrize("unit", [1, 5, 25])
def test_the_promise_holds_on_synthetic_scores(unit, labels):
    rng, rows = np.random.default_rng(0), np.arange(50_000)
    confidence, article = rng.random(len(rows)), rng.normal(0, 0.7, 2000)[rows // 25]
    world = Stage(
        confidence, rng.random(len(rows)) < expit(6 * confidence - 1 + article)
    )
    outcome = simulate([world], rows // unit, labels, trials=TRIALS)
    assert outcome["broken"] <= MOST_BROKEN
    if labels == 1000 and unit <= 5:
        assert outcome["certified"] >= {1: 95, 5: 80}[unit]


def flat(risk, surest=None):
    rng = np.random.default_rng(0)
    confidence = rng.random(100_000)
    chance = np.where(confidence > 0.98, surest or risk, risk)
    return [Stage(confidence, rng.random(100_000) >= chance)]


@pytest.mark.parametrize(("risks", "labels"), [([0.07], 6000), ([0.02, 0.3], 10_000)])
def test_many_labels_certify_a_true_promise(risks, labels):
    outcome = simulate(flat(*risks), np.arange(100_000), labels, trials=50)
    assert outcome["coverage"] == 100


@pytest.mark.parametrize("count", [10, 30, 60])
def test_the_promise_holds_when_the_labels_miss_the_bad_groups(count):
    groups = np.arange(100_000) // 20
    ((confidence, correct),) = flat(0.04)
    world = Stage(confidence, correct & (groups % 15 > 0))  # 10.4% wrong
    outcome = simulate([world], groups, 20 * count, trials=TRIALS)
    assert outcome["broken"] <= MOST_BROKEN


def test_the_labels_that_a_refusal_asks_for_usually_do():
    world = World(flat(0.06), np.arange(100_000))
    rng = np.random.default_rng(0)
    passed = []
    for _ in range(60):
        sample = world.draw(150, rng)
        if ThresholdTests.of(sample, 0.1, 0.95).certified is None:
            needed = refusal(sample, 0.1, 0.95, 150).labels_needed
            if needed:
                tests = ThresholdTests.of(world.draw(needed, rng), 0.1, 0.95)
                passed.append(tests.passed.any())
    assert len(passed) >= 10
    assert np.mean(passed) >= 0.8


def test_the_simulation_sees_a_promise_break():
    rng = np.random.default_rng(0)
    world = Stage(
        confidence := rng.random(50_000), rng.random(50_000) < expit(6 * confidence - 1)
    )
    assert (
        simulate([world], np.arange(50_000), 1000, level=0.5, trials=50)["broken"] > 20
    )


@pytest.mark.parametrize("labels", [100, 300, 1000])
@pytest.mark.parametrize("unit", ["id", "passage_id", "group"])
def test_the_promise_holds_on_the_recorded_study(record, unit, labels):
    result = record["SQuAD"].result("reranker", "cascade")
    outcome = simulate(
        result.stages("reranker+cascade"),
        result.questions.reset_index()[unit],
        labels,
        trials=TRIALS,
    )
    assert outcome["broken"] <= MOST_BROKEN
    if labels == 1000 and unit == "id":
        assert outcome["coverage"] >= 70


@pytest.mark.parametrize("count", [5, 8, 30])
def test_an_interval_covers_the_truth_with_few_groups(count):
    rng = np.random.default_rng(0)
    groups = pd.Series(np.arange(4 * count) // 4)
    covered = 0
    for _ in range(100):
        values = rng.normal(size=count)[groups]
        low, high = bootstrap(lambda rows, v=values: v[rows].mean(), groups, 200)
        covered += low < 0 < high
    assert covered >= 85


def test_too_few_groups_give_no_interval():
    interval = bootstrap(lambda rows: np.zeros(3), pd.Series(np.arange(400) % 4))
    assert interval.shape == (2, 3)
    assert np.isnan(interval).all()
