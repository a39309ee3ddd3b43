import pandas as pd
import pytest

from postabs import InputError, grade, load
from postabs.data.text import NORMALISERS, format_1_normaliser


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
        ("contains", "we all saw a big red bus go by today", False),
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


@pytest.mark.parametrize(
    ("answer", "gold"),
    [
        ("1,200", "(1,200)"),
        ("$5", "($5)"),
        ("loss of 1.2 million", "loss of (1.2 million)"),
        ("102", "10²"),
        ("٥", "٥٪"),
        ("", "\u200b"),
    ],
)
def test_marks_that_carry_meaning_count(answer, gold):
    assert not graded(answer, [gold])["correct"]


@pytest.mark.parametrize(
    ("answer", "gold"),
    [
        ("لاہور۔", "لاہور"),
        ("አዲስ አበባ።", "አዲስ አበባ"),
        ("‹Hamlet›", "(Hamlet)"),
        ("【北京】", "北京"),
        ("\u200fשלום\u200e", "שלום"),
        ("（１２）", "(12)"),
        ("3\u20124", "3-4"),
    ],
)
def test_marks_are_known_in_every_script(answer, gold):
    assert graded(answer, [gold])["correct"]


def test_format_1_keeps_its_own_strict_rule():
    normalise = NORMALISERS[format_1_normaliser("strict")]
    assert normalise("The (1,200).") == "1,200"
    assert normalise("दिल्ली।") == "दिल्ली।"


def test_contains_takes_neither_a_stray_word_nor_the_passage():
    gold = "the night crew of the east pier"
    assert not graded("night", [gold], "contains")["correct"]
    assert graded("night crew of", [gold], "contains")["correct"]

    passage = "It weighs 20 kg."
    questions = load([{"question": "q?", "context": passage, "answer": "20 kg"}])
    answers = pd.DataFrame({"id": "1", "text": [passage, "weighs 20 kg"]})
    assert grade(questions, answers, "contains")["correct"].tolist() == [False, True]
