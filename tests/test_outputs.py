import pandas as pd
import pytest

from postabs import InputError, evaluate_outputs

QUESTIONS = pd.DataFrame(
    {"id": range(4), "question": [*"abcd"], "answer": [*"wxyz"], "topic": [*"AABB"]}
)
FIRST = pd.DataFrame(
    {
        "id": range(3),
        "prediction": ["w", "I don't know.", "wrong"],
        "confidence": ["90%", "", "0,4"],
    }
)


@pytest.fixture
def result():
    second = pd.DataFrame(
        {"id": [1, 2], "answer": ["x", "y"], "confidence": [0.7, 0.3]}
    )
    with pytest.warns(UserWarning, match="1 are abstained and 1 have no output"):
        return evaluate_outputs(QUESTIONS, FIRST, second, abstain="i don’t know")


def test_abstentions_and_gaps_stay_in_the_denominator(result):
    assert result["reader"]["confidence"].tolist() == [0.9, 0, 0.4, 0]
    assert result.improvement("second", [0.5]).iloc[0].tolist() == [
        25,
        0,
        50,
        0,
        50,
        50,
    ]


def test_results_break_down_by_any_column(result):
    assert result.by("topic").xs("reader", level="method")["exact"].to_dict() == {
        "A": 50,
        "B": 0,
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"confidence": [0.5, None, 0.5]}, "row 2: the confidence '' is not a number"),
        ({"confidence": 85}, "divide percentages"),
        ({"id": [0, 1, 1], "confidence": 1}, "row 3: id '1' is given twice"),
        ({"id": [0, 1, 9], "confidence": 1}, "id '9' is not among"),
    ],
)
def test_bad_outputs(change, message):
    with pytest.raises(InputError, match=message):
        evaluate_outputs(QUESTIONS, FIRST.assign(**change))


def test_a_missing_column_names_the_argument():
    with pytest.raises(InputError, match="`columns=` confidence=NAME"):
        evaluate_outputs(QUESTIONS, [{"id": 0, "answer": "x"}])


def test_compare_plots_and_certifies(cli, tmp_path):
    pd.DataFrame({"id": range(40), "question": range(40), "gold": "x"}).to_csv(
        "q.csv", index=False
    )
    pd.DataFrame({"id": range(40), "answer": "x", "confidence": 0.8}).to_csv(
        "a.csv", index=False
    )
    done = cli("compare", "q.csv", "a.csv", "--max-risk", 0.1, "--plot", "p.png")
    assert "Expected coverage: 100.0%" in done.out
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    assert cli("compare", "q.csv", "a.csv", "--max-risk", 0.01).status == 3


def test_one_document_certifies_only_questions_on_it(cli):
    ids = range(40)
    labels = pd.DataFrame({"id": ids, "question": ids, "context": "x", "gold": "x"})
    labels.assign(title=ids).to_csv("q.csv", index=False)
    outputs = pd.DataFrame({"id": ids, "answer": "x", "confidence": 0.8})
    outputs.to_csv("a.csv", index=False)

    command = ["compare", "q.csv", "a.csv", "--max-risk", 0.1]
    assert cli(*command).status == 3
    assert cli(*command, "--independent").status == 0
    assert cli(*command, "--independent", "--level", 0.999).status == 3


def test_an_encoding_does_not_garble_the_other_file(tmp_path):
    labels = tmp_path / "q.csv"
    labels.write_text("id,question,answer\n1,Who?,José\n", "cp1252")
    outputs = tmp_path / "a.csv"
    outputs.write_text("id,answer,confidence\n1,José,0.9\n", "utf-8")
    result = evaluate_outputs(labels, outputs, encoding="cp1252")
    assert result["reader"]["correct"].all()


def test_an_abstained_row_of_an_answer_sheet_is_not_no_answer():
    questions = [{"id": "1", "question": "Who?", "answers": []}]
    sheet = [{"id": "1", "answer": "", "status": "abstained", "confidence": 0.3}]
    with pytest.warns(UserWarning, match="1 are abstained"):
        evaluate_outputs(questions, sheet)
