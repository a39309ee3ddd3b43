import json
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import postabs
from postabs import InputError, System, evaluate_outputs
from postabs.data.log import load_log
from postabs.models.saved import SavedReader


def log_table(questions=200):
    """`small` is sure and right on even ids. `large` is right but for every tenth."""
    rows = []
    for number in range(questions):
        easy = number % 2 == 0
        hard = number % 10 == 9
        small = 0.0 if easy else math.log(0.3)
        large = -math.inf if hard else 0.0
        rows.append((f"q{number}", "small", "a", small, easy, 1))
        rows.append((f"q{number}", "large", "b" if hard else "a", large, not hard, 10))
    columns = ["id", "model", "answer", "logprob", "correct", "cost"]
    return pd.DataFrame(rows, columns=columns)


LOG = log_table()
NEW = log_table(10).drop(columns="correct")


def fitted(log=LOG, reader="saved", **options):
    return System(reader, **options).fit(log, 0.05, quiet=True)


@pytest.fixture(scope="module")
def system():
    return fitted()


def test_equal_answers_keep_their_own_verdicts():
    result = postabs.run(LOG, "saved").result()
    assert result.summary()["accuracy"].to_dict() == {"reader": 50, "large": 90}
    assert result.summary()["cost"].to_dict() == {"reader": 0, "large": 10}
    assert result.summary()["f1"].isna().all()
    assert set(result["large"]["confidence"]) == {0, 1}


def test_a_replay_names_the_model_and_sums_the_costs(system, tmp_path):
    assert "relative to the judge" in repr(system.certificate)
    assert system.certificate.stages["stage"].tolist() == ["small", "large"]
    system.save(tmp_path / "system")
    sheet = System.load(tmp_path / "system").answer(NEW.iloc[::-1]).iloc[::-1]
    assert sheet["id"].tolist() == [f"q{number}" for number in range(10)]
    assert sheet["stage"].tolist() == ["small", "large"] * 4 + ["small", ""]
    assert sheet["cost"].tolist() == [1, 11] * 5
    assert sheet.iloc[-1][["option_1", "option_2"]].tolist() == ["a", "b"]


def test_a_new_log_needs_only_the_rows_that_questions_reach(system):
    easy = NEW["id"].str[1:].astype(int) % 2 == 0
    sparse = NEW[(NEW["model"] == "small") | ~easy]
    columns = ["id", "answer", "stage", "cost"]
    assert system.answer(sparse)[columns].equals(system.answer(NEW)[columns])
    assert set(system.answer(sparse[easy[sparse.index]])["stage"]) == {"small"}


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (NEW[NEW["model"] == "small"], "lacks the model 'large', which 5 questions"),
        (NEW.replace({"small": "tiny", "large": "huge"}), "lacks the model 'small'"),
        (NEW.drop(index=3), "1 questions reach 'large'.*id 'q1'"),
        (NEW.drop(index=0), "1 questions reach 'small'.*id 'q0'"),
        (NEW.drop(columns="model"), "it has no 'model' column"),
    ],
)
def test_a_new_log_is_never_misread(system, log, message):
    with pytest.raises(InputError, match=message):
        system.answer(log)


def test_a_model_that_was_not_certified_never_answers(system):
    other = NEW[NEW["model"] == "large"].assign(model="other", logprob=0.0)
    with pytest.warns(UserWarning, match="rows of other are not used"):
        sheet = system.answer(pd.concat([other, NEW]))
    assert set(sheet["stage"]) == {"small", "large", ""}


def test_a_log_of_the_users_own_cascade_certifies_nothing_of_skipped_models():
    easy = LOG["id"].str[1:].astype(int) % 2 == 0
    sparse = LOG[(LOG["model"] == "small") | ~easy]
    with pytest.raises(InputError, match="'large' has no row for 100"):
        fitted(sparse)
    with pytest.warns(UserWarning, match="100 of large"):
        result = postabs.run(sparse, "saved").result()
    with pytest.raises(InputError, match="cannot be certified"):
        result.certify(0.05)
    assert fitted(sparse, "saved:small").certificate.coverage == 50


def test_candidates_are_ranked_graded_by_gold_and_merged():
    log = [
        {"id": 1, "answer": "Lyon", "confidence": 0.4, "cost": 3, "gold": "Paris"},
        {"id": 2, "answer": "", "confidence": 0.9, "cost": 5, "gold": "[]"},
        {"id": 1, "answer": "paris.", "confidence": 0.25, "cost": 3},
        {"id": 1, "answer": "Paris", "confidence": "30%", "cost": 3},
    ]
    done = postabs.run(log, "saved", ["merge"])
    assert done.candidates["text"].tolist() == ["Lyon", "Paris", "paris.", ""]
    assert (done.candidates["start"] == -1).all()
    result = done.result()
    assert result["reader"]["correct"].tolist() == [False, True]
    assert result["reader"]["cost"].tolist() == [3, 5]
    assert result["merge"]["confidence"].tolist() == [0.55, 0.9]
    assert result["merge"]["correct"].all()


def test_costs_that_differ_within_a_call_are_its_parts():
    log = pd.DataFrame({"id": 1, "answer": [*"ab"], "confidence": 0.5, "cost": [2, 3]})
    assert SavedReader().read(load_log(log))["cost"].tolist() == [5, 5]


def test_only_answers_that_a_stage_gives_need_a_verdict():
    log = pd.DataFrame({"id": 1, "answer": [*"abb"], "confidence": [0.4, 0.3, 0.3]})
    log["correct"] = [True, None, None]
    assert postabs.run(log, "saved").result()["reader"]["correct"].all()
    with pytest.raises(InputError, match="no verdict on an answer.* id '1'"):
        postabs.run(log, "saved", ["merge"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"logprob": 0.3}, "row 1: the logprob 0.3 is above 0"),
        ({"logprob": np.nan}, "row 1: the logprob '' is not a number"),
        ({"confidence": 0.5}, "both a confidence and a logprob"),
        ({"correct": 0.7}, "neither true nor false"),
        ({"cost": -1}, "not a number of 0 or more"),
        ({"cost": "1,200"}, "thousands or decimals"),
        ({"cost": None}, "the cost is blank"),
        ({"model": ["small", ""]}, "row 2: the model is empty"),
        ({"model": ["small", "human"]}, "has a stage's name"),
        ({"question": ["Who?", "When?"]}, "also that of another question"),
        ({"context": ["One.", "Two."]}, "also that of another question"),
        ({"correct": None}, "needs answers.*correct=NAME"),
    ],
)
def test_bad_logs(change, message):
    with pytest.raises(InputError, match=message):
        postabs.run(LOG.head(2).assign(**change), "saved")


def test_a_judge_grades_nothing_but_its_own_log():
    with pytest.raises(InputError, match="either the log's `correct` column or"):
        postabs.run(LOG, "saved", match="contains")
    with pytest.raises(InputError, match="another reader needs gold answers"):
        postabs.run(LOG.assign(context="Text."), "saved", ["cascade,model=openai:m"])


def test_questions_are_grouped_by_what_the_log_shows():
    assert load_log(LOG)["group"].nunique() == 200
    assert load_log(LOG.assign(question=LOG["id"].str[-1]))["group"].nunique() == 10
    assert load_log(LOG.assign(context="One text."))["group"].nunique() == 1


def test_what_counted_as_an_abstention_still_does(tmp_path):
    fitted(load_log(LOG, abstain="Unsure")).save(tmp_path / "system")
    sheet = System.load(tmp_path / "system").answer(NEW.assign(answer="unsure."))
    assert set(sheet["status"]) == {"abstained"}
    assert set(sheet["cost"]) == {11}


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_the_commands_and_a_review(cli, suffix):
    LOG.to_csv("log.csv", index=False)
    log_table(20).to_csv("new.csv", index=False)
    fit = cli("fit", "log.csv", "--reader", "saved", "--max-risk", 0.05, "--out", "s")
    assert fit.status == 0, fit.err
    answered = cli("answer", "s", "new.csv", "--out", f"a.{suffix}")
    assert "2 abstained" in answered.out, answered.err

    sheet = postabs.Review(f"a.{suffix}").sheet
    sheet.loc[(sheet["id"] == "q19").to_numpy(), "choice"] = "2"
    merged = postabs.Review(sheet).merged().set_index("id")
    assert merged.loc["q19", ["answer", "stage"]].tolist() == ["b", "human"]
    assert merged.loc["q9", "status"] == "abstained"


def test_run_and_read_write_a_log(cli, tmp_path):
    LOG.to_csv("log.csv", index=False)
    done = cli("run", "log.csv", "--reader", "saved", "--out", "run")
    assert done.status == 0, done.err
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert summary["exact"] == 50
    assert "read by small" in done.out
    reopened = postabs.Run.load("run").result("large", "merge")
    assert reopened["merge"]["correct"].mean() == 0.5
    assert "judge" in repr(reopened.certify(0.05))
    read = cli("read", "log.csv", "--reader", "saved:large", "--out", "c.csv")
    assert "200 candidates" in read.out


def test_a_real_log_needs_no_torch(shared, tmp_path):
    log = str(shared / "llm-outputs" / "triviaqa-llama.csv.gz")
    commands = [
        ["run", log, "--reader", "saved", "--out", "run"],
        ["fit", log, "--reader", "saved", "--max-risk", "0.1", "--out", "system"],
        ["answer", "system", log, "--out", "answers.csv"],
    ]
    program = (
        "import sys\nfrom postabs.cli import app\n"
        f"for command in {commands!r}: app(command, standalone_mode=False)\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)

    # Each answer is its stage's, and costs what the planned stages up to it did.
    stages = System.load(tmp_path / "system").frozen.plan.stages
    rows = pd.read_csv(log).query("model in @stages")
    rows["cost"] = rows.groupby("id")["cost"].cumsum()
    sheet = pd.read_csv(tmp_path / "answers.csv").dropna(subset="stage")
    logged = rows.set_index(["id", "model"]).loc[
        zip(sheet["id"], sheet["stage"], strict=True)
    ]
    assert sheet["answer"].tolist() == logged["answer"].tolist()
    assert sheet["cost"].tolist() == pytest.approx(logged["cost"].tolist())
    assert len(stages) > 1 and len(sheet) > 1200


def test_compare_takes_our_own_sheet(cli):
    asked = NEW.assign(question=NEW["id"] + "?", answer="=1+1")
    postabs.write_table(fitted().answer(asked), "sheet.csv")
    labels = asked[["id", "question"]].drop_duplicates().assign(gold="=1+1")
    with pytest.warns(UserWarning, match="1 are abstained"):
        result = evaluate_outputs(labels, "sheet.csv")
    assert result["reader"]["correct"].tolist() == [True] * 9 + [False]
    assert result["reader"]["confidence"].iloc[-1] == 0
    assert result.by("stage")["questions"].tolist() == [1, 4, 5]

    with pytest.raises(InputError, match="sheet.csv: id 'q0' is another question"):
        evaluate_outputs(labels.assign(question="Who?"), "sheet.csv")
    sheet = postabs.Review("sheet.csv").sheet
    sheet.loc[(sheet["id"] == "q9").to_numpy(), "choice"] = "1"
    with pytest.raises(InputError, match="holds a person's answer"):
        evaluate_outputs(labels, postabs.Review(sheet).merged())


def test_a_log_that_is_taken_for_questions_gets_a_hint():
    with pytest.raises(InputError, match="a log of answers, use `reader=` saved"):
        postabs.run(LOG)


def test_new_rows_under_old_ids_count_in_an_audit(system):
    is_large = LOG["model"] == "large"
    new = LOG.assign(logprob=LOG["logprob"] - 0.001 * is_large)
    new = new[new["id"].str[-1] != "9"]  # those have no scores to be told apart by
    assert system.audit(new).notes == []
