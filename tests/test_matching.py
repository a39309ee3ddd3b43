import pandas as pd
import pytest

from postabs import InputError, grade, load


def graded(answer, gold, match="exact", normaliser=None):
    questions = load(
        [{"question": "q?", "context": "c", "answers": gold}], normaliser=normaliser
    )
    return grade(questions, pd.DataFrame({"id": ["1"], "text": [answer]}), match).iloc[
        0
    ]


@pytest.mark.parametrize(
    ("answer", "gold"),
    [("1.5 GB", "15 GB"), ("-5 C", "5 C"), ("C++", "C#"), ("$5", "5%")],
)
def test_signs_decimals_and_symbols_count_except_on_the_benchmarks(answer, gold):
    assert not graded(answer, [gold])["correct"]
    assert graded(answer, [gold], normaliser="squad")["correct"]


@pytest.mark.parametrize(
    ("answer", "gold"),
    [("The Mill.", "mill"), ("“Hamlet”,", "hamlet"), ("cafe\u0301", "café")],
)
def test_case_articles_and_sentence_punctuation_do_not(answer, gold):
    assert graded(answer, ["other", gold])["correct"]


def test_f1_is_by_word_and_in_chinese_by_character():
    assert graded("big red bus", ["red bus stop sign"])["f1"] == pytest.approx(4 / 7)
    assert graded("北京大学", ["北京"])["f1"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("match", "answer", "right"),
    [
        ("contains", "red", True),
        ("contains", "a big red bus today", True),
        ("contains", "re", False),
        ("contains", "", False),
        ("f1:0.6", "red", True),
        ("f1:0.7", "red", False),
        (lambda answer, golds: answer == golds[0].upper(), "RED BUS", True),
        (lambda answer, golds: True, "", False),
    ],
)
def test_rules(match, answer, right):
    assert graded(answer, ["red bus"], match)["correct"] == right


def test_no_answer_is_right_only_when_there_is_none():
    assert [
        graded(answer, gold)["correct"]
        for answer, gold in [("", []), ("x", []), ("", ["x"])]
    ] == [
        True,
        False,
        False,
    ]


def test_an_unknown_rule_is_refused():
    with pytest.raises(InputError, match="f1:CUTOFF"):
        graded("x", ["x"], "f1")
