"""Marking answers, auditing the promise, and noticing drift without labels."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from review_helpers import click, page_of, read_csv

import postabs
from postabs import InputError, Review, Reviewer, System, write_table
from postabs.deploy.audit import betting

STORED = Path(__file__).parent / "stored"
pytestmark = pytest.mark.filterwarnings("ignore:These .* are unlike the labels")


def log(count, risk=0.02, batch=0, each=1):
    """A labelled log. Half is sure, with just this risk. The rest is wrong."""
    rng = np.random.default_rng(batch)
    number = np.arange(count)
    is_sure = number < count / 2
    is_right = is_sure & (number >= round(risk * count / 2))
    return pd.DataFrame(
        {
            "id": [f"{batch}-{n}" for n in number],
            "question": [f"Who won race {batch}-{n}?" for n in number],
            "context": [f"Ann won on day {batch}-{n // each}." for n in number],
            "answer": "Ann",
            "confidence": np.where(is_sure, 0.7, 0.1) + 0.2 * rng.random(count),
            "gold": np.where(is_right, "Ann", "Bob"),
        }
    )


def fitted(labels, **options):
    return System("saved").fit(labels, 0.1, quiet=True, **options)


@pytest.fixture(scope="module")
def system():
    system = fitted(log(600))
    system.certificate.thresholds["span"] = 0.5  # so that just the sure are answered
    return system


def checked(system, batch=1, wrong=0, count=100, share=0.4):
    """A sheet in which people have checked every marked row, and corrected some."""
    sheet = system.answer(log(count, batch=batch).drop(columns="gold"), check=share)
    marked = sheet.index[sheet["to_check"] == "yes"]
    sheet.loc[marked[:wrong], "typed_answer"] = "Bob"
    sheet.loc[marked[wrong:], "choice"] = "ok"
    return sheet


def counts(audit):
    return audit.history[["wrong", "checked"]].to_numpy().tolist()


def marks_of(sheet):
    return list(np.flatnonzero(sheet["to_check"] == "yes"))


# Marks


def test_nothing_is_marked_unless_asked(system):
    sheet = system.answer(log(20, batch=1))
    assert "to_check" not in sheet
    assert not sheet["postabs_check"].str.contains("mark").any()
    with pytest.raises(InputError, match=r"share from 0 to 1 .* not 10$"):
        system.answer(log(20, batch=1), check=10)


def test_marks_are_a_seeded_draw_of_the_answers(system):
    new = log(200, batch=1)
    marks = marks_of(system.answer(new, check=0.07))
    assert len(marks) == 7 and max(marks) < 100
    assert marks == marks_of(system.answer(new, check=0.07))
    assert marks != marks_of(system.answer(new, check=0.07, seed=1))
    others = new.assign(question=new["question"] + "?")
    assert marks != marks_of(system.answer(others, check=0.07))
    reversed_scores = new.assign(
        confidence=new["confidence"].where(new.index >= 100, 1.6 - new["confidence"])
    )
    assert marks == marks_of(system.answer(reversed_scores, check=0.07))


@pytest.mark.parametrize("ending", ["csv", "xlsx", "jsonl"])
def test_sorted_reviewed_and_merged_sheets_audit_alike(system, tmp_path, ending):
    path = tmp_path / f"a.{ending}"
    sheet = checked(system, wrong=3).sort_values(["typed_answer", "confidence"])
    write_table(sheet.drop(columns=["to_check", "context"]), path)
    merged = Review(path).merged()
    assert merged.query("stage == 'human'")["answer"].value_counts().to_dict() == {
        "Ann": 17,
        "Bob": 3,
    }
    write_table(merged, tmp_path / f"merged.{ending}")
    for source in (path, tmp_path / f"merged.{ending}", Review(merged).merged()):
        assert counts(system.audit(source)) == [[3, 20]]


def test_an_answer_that_a_spreadsheet_rewrote_is_still_confirmed(system):
    sheet = system.answer(log(10, batch=1).assign(answer="0042"), check=1)
    sheet.loc[marks_of(sheet), ["answer", "choice"]] = ["42", "OK"]
    assert set(Review(sheet).verdicts().values()) == {"0042"}
    assert counts(system.audit(sheet)) == [[0, 5]]


def test_the_widget_confirms_corrects_and_clears(system, tmp_path):
    path = tmp_path / "a.csv"
    write_table(system.answer(log(4, batch=1), check=1), path)
    widget = Reviewer(path)
    assert "2 abstained questions and 2 answers to check" in repr(widget)
    assert "The system answered “<bdi>Ann</bdi>”" in page_of(widget)
    click(widget, "Confirm")
    assert list(read_csv(path)["choice"]) == ["ok", "", "", ""]
    click(widget, "Back")
    click(widget, "Clear")
    assert Review(path).verdicts() == {}
    click(widget, "Confirm")
    click(widget, "No answer")
    assert counts(system.audit(path)) == [[1, 2]]


def test_copies_of_a_question_are_checked_once_and_each_count(sample, tmp_path):
    system = System.load(STORED / "format-2" / "system")
    asked = pd.concat([sample[["question", "context"]].head(1)] * 10)
    write_table(system.answer(asked, check=0.3), tmp_path / "a.csv")
    review = Review(tmp_path / "a.csv")
    assert len(review.queue) == 1
    review.decide("1", "ok")
    audit = system.audit(tmp_path / "a.csv")
    assert counts(audit) == [[0, 3]] and "in one group" in repr(audit)


# What would bias a verdict


def test_volunteered_corrections_are_left_out(system):
    sheet = checked(system)
    unmarked = (sheet["status"] == "answered") & (sheet["to_check"] == "")
    sheet.loc[unmarked, "typed_answer"] = "Bob"
    audit = system.audit(sheet)
    assert counts(audit) == [[0, 20]] and not audit.broken
    assert "reviews of 30 unmarked answers are left out" in repr(audit)


def test_only_a_whole_draw_is_audited(system):
    sheet = checked(system, wrong=5)
    unmarked = system.answer(log(20, batch=1))
    for bad, message in [
        (sheet.assign(choice=""), "15 of the 20 marked rows are blank"),
        (sheet[sheet["choice"] == ""], "only 5 of the 20 marked rows"),
        (pd.concat([sheet, sheet]), "repeats a marked row"),
        (unmarked, "no answer in it is marked"),
    ]:
        with pytest.raises(InputError, match=message):
            system.audit(bad)


def test_nothing_counts_twice(system):
    sheet = checked(system)
    renumbered = log(600).iloc[::-1].assign(id=range(600))
    for batches, message in [
        ([sheet, Review(sheet).merged()], "table 2: .* already counted in table 1"),
        ([log(40, batch=1)] * 2, "already counted in table 1"),
        ([log(600).head(50)], "in the labels that fitted the system"),
        ([renumbered], "in the labels that fitted the system"),
    ]:
        with pytest.raises(InputError, match=message):
            system.audit(*batches)
    audit = system.audit(pd.concat([log(600), log(40, 0.5, batch=1)]))
    assert counts(audit) == [[10, 20]]
    assert "600 questions are left out" in repr(audit)


def test_another_systems_sheet_is_refused(system):
    with pytest.raises(InputError, match="another system"):
        fitted(log(500)).audit(checked(system))


def test_a_batch_with_no_answers_is_an_empty_look(system):
    unsure = log(20, batch=1).tail(10)
    audit = system.audit(system.answer(unsure, check=0.5), log(20, batch=2).tail(10))
    assert counts(audit) == [[0, 0], [0, 0]] and "none was checked" in repr(audit)
    audit.plot()


# Grading


@pytest.mark.parametrize(("match", "wrong"), [("exact", 2), ("contains", 1)])
def test_a_correction_is_graded_by_the_certified_rule(match, wrong):
    system = fitted(log(600), match=match)
    sheet = system.answer(log(8, batch=1).head(3), check=1)
    sheet["typed_answer"] = ["ann.", "Ann Lee", "Bob"]
    assert counts(system.audit(sheet)) == [[wrong, 3]]
    with pytest.raises(InputError, match=f"promise is for the rule {match}"):
        system.audit(sheet, match="f1:0.5")


def test_a_function_must_be_given_again():
    def same_initial(answer, golds):
        return answer[0] == golds[0][0]

    system = fitted(log(600), match=same_initial)
    new = log(8, batch=1).head(2).assign(gold=["Abe", "Bob"])
    with pytest.raises(InputError, match="function same_initial; give that"):
        system.audit(new)
    assert counts(system.audit(new, match=same_initial)) == [[1, 2]]


def test_a_judge_and_gold_answers_are_not_mixed(system):
    def judged(table):
        table = table.assign(correct=table["gold"] == "Ann")
        return table[["id", "answer", "confidence", "correct"]]

    by_judge = fitted(judged(log(600)))
    new = log(80, 0.25, batch=1).head(40).assign(id=log(40)["id"])  # ids start again
    assert counts(by_judge.audit(judged(new))) == [[10, 40]]
    with pytest.raises(InputError, match="has gold answers, but"):
        by_judge.audit(new)
    with pytest.raises(InputError, match="has a judge's verdicts, but"):
        system.audit(judged(new))


def test_easy_no_answers_hide_no_wrong_spans():
    def nulls(count, batch):
        table = log(2 * count, 0, batch).head(count)
        return table.assign(answer="", gold="[]")

    system = fitted(pd.concat([log(600), nulls(300, 1)]))
    audit = system.audit(pd.concat([log(60, 0.5, 2).head(30), nulls(300, 3)]))
    assert counts(audit) == [[15, 30], [0, 300]]
    assert list(audit.history["broken"]) == [True, False]
    sheet = system.answer(nulls(2, 4), check=1)
    sheet.loc[0, "choice"] = "ok"
    sheet.loc[1, "typed_answer"] = "Ann"
    assert counts(system.audit(Review(sheet).merged())) == [[0, 0], [1, 2]]


# The test


def test_one_bad_document_is_one_piece_of_evidence(system):
    assert system.audit(log(20, 1, batch=1)).broken
    assert not system.audit(log(20, 1, batch=1, each=10)).broken
    passage = {"context": "Ann won."}
    days = [log(2, 1, batch=day).assign(**passage) for day in range(1, 6)]
    assert not system.audit(*days).broken
    named = log(20, 1, batch=1).assign(group="one report")
    sheet = system.answer(named, check=1)
    sheet.loc[marks_of(sheet), "typed_answer"] = "Bob"
    assert not system.audit(named).broken and not system.audit(sheet).broken


def test_a_good_record_hides_no_new_fault(system):
    audit = system.audit(log(2000, 0.02, 1), log(100, 0.5, 2), log(400, 0, 3))
    assert list(audit.history["broken"]) == [False, True, True]
    assert audit.history["upper"].iloc[-1] < 0.1
    assert "Too many were wrong in table 2: 25 of 50." in repr(audit)


@pytest.mark.parametrize(("wrong", "alone"), [(0, 1 - 0.4), (1, 1 + 9 * 0.4)])
def test_the_wealth_after_one_bet(wrong, alone, monkeypatch):
    monkeypatch.setattr(betting, "_STAKES", np.array([0.4]))
    tally = betting.Tally(np.array([0]), np.array([wrong]), np.array([1]))
    [(wealth, _)] = betting.evidence([tally], 0.1, 1)
    assert wealth == pytest.approx(alone / 2 + 1 / 2)


@pytest.mark.parametrize(
    ("risk", "looks", "fewest", "most"), [(0.1, 50, 0, 5), (0.2, 10, 90, 100)]
)
def test_false_alarms_are_rare_and_a_doubled_risk_is_caught(risk, looks, fewest, most):
    rng = np.random.default_rng(0)
    groups = np.arange(looks * 30).reshape(looks, 30)
    alarms = 0
    for _ in range(100):
        wrong = rng.binomial(1, risk, groups.shape)
        tallies = map(betting.Tally, groups, wrong, np.ones_like(wrong))
        alarms += max(betting.evidence(tallies, 0.1, 1))[0] >= 20
    assert fewest <= alarms <= most


def test_the_bounds_are_somewhat_wider_than_those_for_one_look():
    wrong = (np.arange(300) < 60).astype(int)
    lower, upper = betting.bounds(wrong, np.ones(300), 1, 0.05)
    assert 0.12 < lower < 0.156 and 0.25 < upper < 0.29  # Clopper and Pearson's, inside


# Without labels


def warned(system, questions):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        system.answer(questions)
    return " ".join(str(each.message) for each in caught)


def test_drift_is_noticed_after_saving(system, tmp_path):
    system.save(tmp_path / "system")
    system = System.load(tmp_path / "system")
    assert warned(system, log(200, batch=1)) == ""
    message = warned(system, log(200, batch=1).tail(100))
    assert "0% were answered" in message and "the reader is less sure" in message


def test_one_document_or_one_question_is_no_drift(system):
    unsure = log(200, batch=1).tail(100)
    assert warned(system, unsure.assign(context="Ann won.")) == ""
    repeated = unsure.assign(question="Who won?", context="")
    assert warned(system, repeated) == ""


def test_a_format_1_system_compares_its_coverage_and_is_audited(sample):
    system = System.load(STORED / "format-1" / "system")
    unreadable = [{"question": f"Who is {n}?", "context": " "} for n in range(30)]
    readable = sample[["question", "context"]].head(1).to_dict("records")
    assert "were answered, against" in warned(system, unreadable + readable)
    assert "too old to know its own labels" in repr(system.audit(sample.head(5)))


def test_the_commands(system, cli):
    system.save("system")
    write_table(log(100, batch=1).drop(columns="gold"), "new.csv")
    done = cli("answer", "system", "new.csv", "--out", "a.csv", "--check", "0.1")
    assert "5 are marked in to_check" in done.out
    assert cli("audit", "system", "a.csv").status == 2

    review = Review("a.csv")
    for key in review.queue.query("to_check == 'yes'")["id"]:
        review.decide(key, "ok")
    done = cli("audit", "system", "a.csv")
    assert done.status == 0 and "span: 0 of 5 wrong" in done.out

    write_table(log(100, 0.6, batch=2), "labelled.csv")
    done = cli("audit", "system", "a.csv", "labelled.csv")
    assert done.status == 4 and done.out.startswith("Broken")
    assert Path("audit.png").read_bytes().startswith(b"\x89PNG")
    assert isinstance(system.audit("a.csv"), postabs.Audit)


def test_a_planned_cascade_is_graded_by_the_model_that_answered():
    def two_models(batch):
        small = log(1000, batch=batch).assign(model="small", cost=1)
        large = small.assign(model="large", cost=10, answer=small["gold"])
        large["confidence"] = 0.9
        both = pd.concat([small, large])
        return both.assign(correct=both["answer"] == both["gold"]).drop(columns="gold")

    system = fitted(two_models(0))
    assert system.frozen.plan
    sheet = system.answer(two_models(1)).query("status == 'answered'")
    golds = log(1000, batch=1).set_index("id")["gold"]
    wrong = (sheet["answer"] != sheet["id"].map(golds)).sum()
    assert counts(system.audit(two_models(1))) == [[wrong, len(sheet)]]
