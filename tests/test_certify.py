import numpy as np
import pandas as pd
import pytest
from mapie.risk_control import BinaryClassificationController
from scipy.special import expit
from scipy.stats import binom

from postabs import CannotCertify, InputError
from postabs.data.text import NULL_KEY
from postabs.evaluation.certificate import certify
from postabs.evaluation.selective import Stage
from postabs.evaluation.simulation import simulate
from postabs.evaluation.threshold_tests import effective_share


def answers(wrong, count, key=1, confidence=0.9):
    return pd.DataFrame(
        {
            "confidence": confidence,
            "correct": np.arange(count) >= wrong,
            "answer_key": key,
            "cost": 0.0,
        }
    )


def certified(table, groups=None, max_risk=0.1):
    table = table.reset_index(drop=True)
    return certify(
        {"reader": table},
        pd.Series(table.index if groups is None else groups),
        max_risk,
        0.95,
        "exact",
    )


def passes(table):
    try:
        return certified(table).coverage == 100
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
    """Counts are powers of two, since MAPIE rounds 100 * (1 - 0.96) up to five errors."""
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


def test_testing_stops_at_the_first_failure():
    table = pd.concat(
        [
            answers(0, 200),
            answers(30, 30, confidence=0.8),
            answers(0, 2000, confidence=0.7),
        ]
    )
    certificate = certified(table)
    assert certificate.thresholds == {"span": 0.8}
    assert certificate.tests["bound"].iloc[-1] < 0.1


def test_a_refusal_says_what_would_do():
    with pytest.raises(CannotCertify, match="7 of the 100") as refused:
        certified(answers(7, 100))
    assert refused.value.reachable_risk == 0.13
    assert passes(
        answers(int(0.07 * refused.value.labels_needed), refused.value.labels_needed)
    )
    with pytest.raises(CannotCertify, match="unlikely to help") as refused:
        certified(answers(30, 100))
    assert refused.value.labels_needed is None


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
    assert effective_share(groups, np.arange(500) < 30, 0.95) == pytest.approx(
        49 / 499 * (1.6479 / 1.6766) ** 2, rel=1e-3
    )
    with pytest.raises(CannotCertify, match="one group"):
        certified(answers(0, 500), [0] * 500)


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
    assert outcome["certified"] >= {100: 0, 300: 70, 1000: 95}[labels]


def test_the_simulation_sees_a_promise_break():
    rng = np.random.default_rng(0)
    world = Stage(
        confidence := rng.random(50_000), rng.random(50_000) < expit(6 * confidence - 1)
    )
    assert (
        simulate([world], np.arange(50_000), 1000, confidence=0.5, trials=50)["broken"]
        > 20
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
    if labels == 1000 and unit != "group":
        assert outcome["certified"] >= 90
