"""How often a question counts, and which questions share a group."""

import pandas as pd
import pytest

from postabs import CannotCertify, InputError, evaluate_outputs, load


def rows(question, *answers):
    return [
        {"question": question, "context": f"On {question}", "answer": answer}
        for answer in answers
    ]


def asked_once(count):
    return [row for number in range(count) for row in rows(f"q{number}", "x")]


def test_a_question_counts_as_often_as_it_was_asked():
    questions = load(asked_once(800) + rows("popular", *["y"] * 200))
    assert questions["id"].tolist() == [str(number) for number in range(1, 1001)]
    assert questions["group"].nunique() == 801
    assert questions["answers"].iloc[-1] == ["y"]

    outputs = pd.DataFrame({"id": questions["id"], "answer": "x", "confidence": 0.9})
    with pytest.raises(CannotCertify):
        evaluate_outputs(questions, outputs).certify(0.1)


def test_rows_with_other_answers_are_one_question():
    questions = load(rows("a", "x", "y") + rows("b", "z"))
    assert questions["answers"].tolist() == [["x", "y"], ["z"]]


def test_copies_in_a_log_share_their_labels():
    questions = load(asked_once(200) + rows("popular", "y", "", "y", "z"))
    assert questions["answers"].tolist()[200:] == [["y", "z"]] * 4


def test_two_labels_for_each_question_count_once_whether_or_not_they_agree():
    questions = load(rows("a", "x", "x") + rows("b", "y", "z"))
    assert [set(answers) for answers in questions["answers"]] == [{"x"}, {"y", "z"}]


def test_repeats_that_could_mean_either_need_ids():
    table = pd.DataFrame(rows("a", "x", "x", "x") + rows("b", "y", "z"))
    with pytest.raises(InputError, match="asked again.*labelled again; add an id"):
        load(table)
    assert len(load(table.assign(id=[1, 2, 3, 4, 4]))) == 4
    assert load(table, keep_rows=True)["id"].tolist() == list("11122")


def test_a_log_under_one_id_is_not_merged_in_silence():
    table = pd.DataFrame(asked_once(80) + rows("popular", *["y"] * 20))
    table["question_id"] = table["question"]
    with pytest.raises(InputError, match="id 'popular' has 20 rows"):
        load(table)
    assert len(load(table, columns={"id": ""})) == 100
    assert len(load(table.head(83))) == 81  # three people may agree


def test_questions_on_one_passage_share_a_group():
    table = pd.DataFrame(
        {
            "question": list("abcdef"),
            "context": ["One text.", " one\nTEXT. ", "Two.", "Two.", "Three.", "Four."],
            "title": ["s", "t", "t", "u", "u", "v"],
        }
    )
    questions = load(table)
    assert questions["group"].tolist() == list("sssssv")
    assert questions["context"].tolist() == table["context"].tolist()

    regrouped = questions.assign(group=list("abcdef"))
    assert load(regrouped)["group"].tolist() == list("aaccef")
    assert regrouped["group"].tolist() == list("abcdef")


def test_blank_passages_join_no_questions():
    table = pd.DataFrame({"question": list("abc"), "context": ""})
    assert load(table)["group"].nunique() == 3
