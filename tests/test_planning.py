import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import postabs
from postabs import CannotCertify, InputError, System
from postabs.deploy import system as system_module
from postabs.deploy.parts import share_out
from postabs.deploy.planning.odds import Said
from postabs.deploy.planning.scored import Scored
from postabs.deploy.planning.search import Planner
from postabs.evaluation.threshold_tests import Labels, ThresholdTests
from postabs.methods.learned.logistic import fit_weights

SKILL = {"noise": None, "small": 1.0, "large": 2.5}
COST = {"noise": 3, "small": 1, "large": 10}


def made_log(questions=1200, seed=0, models=tuple(SKILL)):
    """`noise` is sure and mostly wrong. The others are right as often as they think."""
    rng = np.random.default_rng(seed)
    ease = rng.normal(0, 2, questions)
    tables = []
    for model in models:
        if SKILL[model] is None:
            confidence = rng.uniform(0.9, 1, questions)
            correct = rng.random(questions) < 0.3
        else:
            confidence = expit(ease + SKILL[model] + rng.normal(0, 0.5, questions))
            correct = rng.random(questions) < confidence
        columns = {
            "id": [f"q{number}" for number in range(questions)],
            "model": model,
            "answer": np.where(correct, "right", f"{model}'s own"),
            "confidence": confidence,
            "correct": correct,
            "cost": COST[model],
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


LOG = made_log()
NEW = made_log(4000, seed=1)


def fitted(log=LOG, max_risk=0.1, **options):
    return System("saved").fit(log, max_risk, quiet=True, **options)


def outcome(system, log=NEW):
    """Coverage, risk, and cost as a share of the largest model's."""
    sheet = system.answer(log.drop(columns="correct"))
    answers = sheet["answer"][sheet["status"] == "answered"]
    cost = sheet["cost"].mean() / COST["large"]
    return len(answers) / len(sheet), (answers != "right").mean(), cost


@pytest.fixture(scope="module")
def system():
    return fitted()


def test_a_plan_drops_the_harmful_stage_and_saves_cost(system):
    coverage, risk, cost = outcome(system)
    alone = System("saved:large").fit(LOG, 0.1, quiet=True)
    assert system.frozen.plan.stages == ["small", "large"]
    assert "Not worth asking: noise" in repr(system)
    assert risk <= 0.1 and cost < 1
    assert coverage >= outcome(alone, NEW[NEW["model"] == "large"])[0] - 0.03


def test_answers_are_those_that_were_certified(system):
    parts = share_out(postabs.load_log(LOG), 0, True, False, 0)
    sheet = system.answer(LOG[LOG["id"].isin(parts.certifying["id"])])
    answered = sheet[sheet["status"] == "answered"]
    certificate = system.certificate
    stages = certificate.stages.set_index("stage")
    assert (certificate.questions, certificate.set_aside) == (1050, 150)
    assert answered["stage"].value_counts().to_dict() == stages["answered"].to_dict()
    assert (answered["answer"] != "right").sum() == stages["wrong"].sum()
    assert answered["confidence"].min() > certificate.thresholds["span"]
    assert f"Mean cost: {sheet['cost'].mean() / 10:.2f} of asking large" in repr(system)


def test_no_certifying_label_shapes_the_plan(system):
    parts = share_out(postabs.load_log(LOG), 0, True, False, 0)
    flattered = LOG.assign(
        correct=LOG["correct"] | LOG["id"].isin(parts.certifying["id"])
    )
    assert fitted(flattered).frozen.plan == system.frozen.plan


def test_a_dropped_model_need_not_be_in_a_new_log(system, tmp_path):
    system.save(tmp_path)
    loaded = System.load(tmp_path)
    without = loaded.answer(NEW[NEW["model"] != "noise"])
    assert without.equals(system.answer(NEW))
    assert repr(loaded) == repr(system)
    assert (tmp_path / "plan.png").exists()
    assert loaded.fit(LOG, 0.1, quiet=True).frozen.plan == system.frozen.plan


def test_an_edited_exit_is_refused(system, tmp_path):
    system.save(tmp_path)
    path = tmp_path / "postabs.json"
    manifest = json.loads(path.read_text("utf-8"))
    manifest["frozen"]["plan"]["steps"][0]["exit"] = 0.1
    path.write_text(json.dumps(manifest), "utf-8")
    with pytest.raises(InputError, match="was edited"):
        System.load(tmp_path)


@pytest.mark.parametrize("budget", [0.1, 0.3, 0.5])
def test_a_budget_holds_on_new_questions(budget):
    _, risk, cost = outcome(fitted(budget=budget))
    assert cost <= budget + 1e-9 and risk <= 0.1


def test_a_budget_is_spent_where_it_buys_coverage():
    coverage, _, cost = outcome(fitted(budget=0.7))
    assert 0.55 < cost <= 0.7
    assert coverage > outcome(fitted(budget=0.1))[0] + 0.1


@pytest.mark.parametrize(
    ("log", "budget", "message"),
    [
        (LOG, 0.05, "the cheapest costs 0.1 "),
        (LOG, 0, "must be above 0"),
        (LOG, 50, "at most 3"),
        (LOG, math.nan, "must be above 0"),
        (LOG.drop(columns="cost"), 0.5, "needs the stages' costs"),
        (LOG[LOG["model"] == "large"], 0.5, "with one stage"),
    ],
)
def test_a_budget_that_cannot_be_kept_is_refused(log, budget, message):
    with pytest.raises(InputError, match=message):
        fitted(log, budget=budget)


@pytest.mark.parametrize(
    "log", [made_log(models=["large"]), made_log(300, models=["small", "large"])]
)
def test_with_one_stage_or_few_labels_every_label_certifies(log):
    system = fitted(log, 0.2)
    assert system.frozen.plan is None
    assert system.certificate.questions == log["id"].nunique()


def test_a_harmful_last_stage_is_left_out():
    system = fitted(made_log(models=["large", "noise"]))
    assert system.frozen.plan.stages == ["large"]


def test_agreement_raises_a_probability(system):
    rows = [
        (key, model, answer, 0.6, 1)
        for key, first in [("same", "x"), ("other", "y")]
        for model, answer in [("small", first), ("large", "x")]
    ]
    log = pd.DataFrame(rows, columns=["id", "model", "answer", "confidence", "cost"])
    same, other = system.answer(log)["confidence"]
    assert same > other + 0.1


def test_a_refusal_shows_what_is_within_reach():
    with pytest.raises(
        CannotCertify, match="exploratory.*Most likely to help"
    ) as error:
        fitted(max_risk=0.003)
    reach = error.value.reach
    assert list(reach.values()) == sorted(reach.values())
    assert reach[0.1] == pytest.approx(fitted().certificate.coverage, abs=3)
    assert "`match=`" not in str(error.value) and "`adapt=`" not in str(error.value)


def test_the_promise_holds_over_many_samples():
    world = made_log(6000, seed=2, models=["small", "large"])
    by_model = dict(list(world.groupby("model", sort=False)))
    scored = Scored(
        {
            name: Said(
                rows["confidence"].to_numpy(), rows["answer"].map(hash).to_numpy()
            )
            for name, rows in by_model.items()
        },
        {name: rows["correct"].to_numpy() for name, rows in by_model.items()},
        {name: rows["cost"].to_numpy() / 10 for name, rows in by_model.items()},
        needs_first=False,
    )
    rng = np.random.default_rng(0)
    broken = 0
    for _ in range(200):
        labels = scored.take(rng.integers(6000, size=600))
        plan = Planner(labels, np.arange(120), 0.1).best()
        probability, right, _ = labels.take(np.arange(120, 600)).outcomes(plan)
        testing = Labels([postabs.Stage(probability, right)], np.arange(480), 1, True)
        threshold = ThresholdTests.of(testing, 0.1, 0.95).certified
        probability, right, _ = scored.outcomes(plan)
        broken += 1 - right[probability > threshold].mean() > 0.1
    assert broken <= 15  # 5% of 200, and room for chance


def test_with_a_weak_prior_the_weights_are_scikit_learns():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(2000, 2))
    right = rng.random(2000) < expit(features @ [1, -2] + 0.5)
    model = LogisticRegression(C=1e6, tol=1e-8).fit(features, right)
    expected = [*model.intercept_, *model.coef_[0]]
    assert fit_weights(features, right, [5, 5], 1e3) == pytest.approx(
        expected, abs=1e-3
    )


def test_a_planned_reader_answers_as_it_was_certified(
    reader, sample, tmp_path, monkeypatch
):
    monkeypatch.setattr(system_module, "FEWEST_TO_PLAN", 100)
    system = System(reader, ["reranker", "retop"])
    system.fit(sample[:120], 0.6, independent=True, quiet=True).save(tmp_path)
    certifying = share_out(sample[:120], 0, True, True, 0).certifying
    loaded = System.load(tmp_path)
    sheet = loaded.answer(certifying)
    stages = system.certificate.stages.query("answered > 0").set_index("stage")
    answered = sheet["stage"][sheet["status"] == "answered"]
    assert answered.value_counts().to_dict() == stages["answered"].to_dict()
    asked = loaded.ask(*certifying[["question", "context"]].iloc[0])
    assert asked["confidence"] == pytest.approx(sheet["confidence"][0], abs=1e-3)
    assert loaded.ask("Who?", " ")["status"] == "abstained"
