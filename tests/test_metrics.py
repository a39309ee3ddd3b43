"""AUROC, E-AURC, AUGRC and ECE, and intervals for any metric."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score

import postabs
from postabs import InputError, plots
from postabs.evaluation.intervals import bootstrap

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
NEW = ["auroc", "e_aurc", "augrc", "ece"]
# Few levels make many ties, and these include the edges of bins.
LEVELS = st.sampled_from([0, 0.1, 0.25, 0.3, 0.5, 0.55, 0.7, 0.95, 1])
ANSWERS = st.lists(st.tuples(LEVELS, st.booleans()), min_size=1, max_size=30)


def result_of(answers):
    table = pd.DataFrame(answers, columns=["probability", "correct"])
    table = table.assign(id=table.index, rank=1)
    return postabs.Result(table[["id"]].assign(group=table.index), table)


def measured(answers):
    return result_of(answers).summary(metrics="all").loc["reader"]


@given(ANSWERS)
def test_auroc_and_augrc_follow_scikit_learn_and_traubs_identity(answers):
    confidence, correct = np.array(answers).T
    values = measured(answers)
    risk = 1 - correct.mean()
    if 0 < risk < 1:
        auroc = roc_auc_score(correct, confidence)
        assert values["auroc"] == pytest.approx(auroc)
        expected = (1 - auroc) * risk * (1 - risk) + risk**2 / 2
    else:
        assert np.isnan(values["auroc"])
        expected = risk / 2
    assert values["augrc"] == pytest.approx(expected)


@given(ANSWERS)
def test_e_aurc_is_the_area_less_an_oracles(answers):
    oracle = measured([(float(correct), correct) for _, correct in answers])
    values = measured(answers)
    assert values["e_aurc"] == pytest.approx(values["aurc"] - oracle["aurc"], abs=1e-12)
    assert values["e_aurc"] >= -1e-12


def test_the_oracles_area_nears_geifmans_closed_form():
    rng = np.random.default_rng(0)
    confidence = rng.random(20_000)
    correct = rng.random(20_000) < confidence
    values = measured({"probability": confidence, "correct": correct})
    risk = 1 - correct.mean()
    optimal = risk + (1 - risk) * np.log(1 - risk)
    assert values["aurc"] - values["e_aurc"] == pytest.approx(optimal, abs=1e-4)


@given(ANSWERS)
def test_reliability_and_ece_follow_scikit_learns_bins(answers):
    confidence, correct = np.array(answers).T
    accuracy, mean = calibration_curve(
        correct, confidence, pos_label=1, n_bins=10, strategy="uniform"
    )
    bins = result_of(answers).reliability().query("questions > 0")
    assert bins["questions"].sum() == len(answers)
    assert np.allclose(bins[["accuracy", "confidence"]].T / 100, [accuracy, mean])
    ece = np.average(abs(accuracy - mean), weights=bins["questions"])
    assert measured(answers)["ece"] == pytest.approx(ece, abs=1e-12)


@pytest.fixture(scope="module")
def result(record):
    return record["RACE"].result("retop", "merge")


def test_the_new_metrics_come_only_when_asked_for(result):
    assert not set(NEW) & set(result.summary(intervals=True))
    sequence = result.summary(["merge+retop"], metrics=NEW)[NEW].iloc[0]
    assert sequence.dropna().index.tolist() == ["augrc"]


def test_a_paired_interval_is_the_plain_bootstraps(result):
    def lead(rows):
        own, rival = (result[name].iloc[rows] for name in ("retop", "merge"))
        areas = [roc_auc_score(t["correct"], t["confidence"]) for t in (own, rival)]
        return areas[0] - areas[1]

    expected = bootstrap(lead, result.questions["group"], 40)
    found = result.interval("retop", "merge", resamples=40, metric="auroc")
    assert found == pytest.approx(tuple(expected))


def test_a_users_metric_has_intervals_and_differences(result, monkeypatch):
    metric = postabs.Metric(lambda row: row.answers["confidence"].mean(), "sure", 3)
    monkeypatch.setitem(postabs.METRICS, "mine", metric)
    metrics = ["mine", "exact", "total_improvement"]
    summary = result.summary("retop", intervals=True, metrics=metrics)
    row = summary.loc["retop"]
    assert row["mine_low"] < row["mine"] < row["mine_high"]
    assert row["exact_low"] < row["exact"] < row["exact_high"]
    assert (row["low"], row["high"]) == pytest.approx(result.interval("retop"))
    assert postabs.readable(summary)["sure to"].item() == round(row["mine_high"], 3)

    lead = result.difference("retop", "merge", "mine").loc["retop - merge"]
    gaps = result["retop"]["confidence"] - result["merge"]["confidence"]
    assert lead["mine"] == pytest.approx(gaps.mean())
    assert lead["mine_low"] < gaps.mean() < lead["mine_high"]


def test_a_metric_that_some_resamples_lack_has_no_interval():
    one_wrong = result_of([(0.9, True)] * 9 + [(0.2, False)])
    assert np.isnan(one_wrong.interval("reader", resamples=50, metric="auroc")).all()


def test_bad_arguments_are_named(result):
    with pytest.raises(InputError, match="no metric 'auc': there are .*auroc"):
        result.interval("retop", metric="auc")
    with pytest.raises(InputError, match="at least one metric"):
        result.summary(metrics=[])
    with pytest.raises(InputError, match="bins"):
        result.reliability("retop", bins=0)


def test_the_reliability_plot_leaves_out_empty_bins():
    bins = result_of([(0.2, False), (0.9, True), (0.9, False)]).reliability()
    line = plots.reliability({"mine": bins}).lines[-1]
    assert np.allclose(line.get_xydata(), [[20, 0], [90, 50]])
