import csv
import datetime

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from postabs import InputError, Review, Reviewer, write_table
from postabs.deploy.review import sentence_around

HOSTILE = [
    "=1+1",
    "+cmd|' /C calc'!A0",
    "-2+3",
    "@SUM(A1)",
    "'=x",
    "<b>$x$</b>",
    "0042",
    "NA",
    "-5",
    "a\x0bb",
    "_x000B_",
    "a\r\nb",
]


def sheet(count=4, **columns):
    cells = {
        "id": [str(n) for n in range(count)],
        "question": "Who?",
        "answer": "",
        "status": "abstained",
        "stage": "",
    }
    cells |= {
        "confidence": 0.25,
        "option_1": "Ann",
        "sentence_1": "⟦Ann⟧ won.",
        "option_2": "0042",
        "sentence_2": "No. ⟦0042⟧",
    }
    return pd.DataFrame(
        cells
        | {"choice": "", "typed_answer": "", "context": "Ann won. No. 0042"}
        | columns
    )


def outcome(merged):
    return merged[["answer", "status", "stage"]].to_numpy().tolist()


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "jsonl", "parquet"])
def test_pick_type_no_answer_or_leave(tmp_path, suffix):
    write_table(
        sheet(choice=[2, "", "No answer", ""], typed_answer=["", " Bob ", "", ""]),
        path := tmp_path / f"a.{suffix}",
    )
    expected = [
        ["0042", "answered", "human"],
        ["Bob", "answered", "human"],
        ["", "no_answer", "human"],
        ["", "abstained", ""],
    ]
    assert outcome(Review(path).merged()) == expected
    assert Review(path).labels()["answers"].tolist() == [["0042"], ["Bob"], []]
    write_table(Review(path).merged(), path)
    assert outcome(Review(path).merged()) == expected


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_hostile_text_stays_text_and_comes_back_unchanged(tmp_path, suffix):
    table = sheet(
        len(HOSTILE),
        question=HOSTILE,
        option_1=HOSTILE,
        sentence_1="",
        choice="1",
        **{"=note": HOSTILE},
    )
    write_table(table, path := tmp_path / f"a.{suffix}")
    if suffix == "csv":
        cells = [
            cell
            for row in csv.reader(path.open(encoding="utf-8-sig", newline=""))
            for cell in row
        ]
        assert {cell for cell in cells if cell.startswith(tuple("=+-@"))} == {"-5"}
    else:
        assert "f" not in {
            cell.data_type
            for row in openpyxl.load_workbook(path).active
            for cell in row
        }
    merged = Review(path).merged()
    assert (
        merged["answer"].tolist()
        == merged["question"].tolist()
        == merged["=note"].tolist()
        == HOSTILE
    )


@given(
    st.text(st.characters(exclude_categories=["Cs"])), st.sampled_from(["csv", "xlsx"])
)
def test_any_text_survives_the_round_trip(tmp_path_factory, text, suffix):
    write_table(
        sheet(1, question=text), path := tmp_path_factory.mktemp("any") / f"a.{suffix}"
    )
    assert Review(path).sheet["question"].item() == text


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl"])
def test_a_table_written_in_parts_is_whole(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr("postabs.io.sheets._ROWS_AT_ONCE", 2)
    write_table(
        sheet(5, note=[1.5, None, 2.5, 3.5, 4.5]), path := tmp_path / f"a.{suffix}"
    )
    again = Review(path).sheet
    assert again["id"].tolist() == [*"01234"]
    assert [float(cell or 0) for cell in again["note"]] == [1.5, 0, 2.5, 3.5, 4.5]


def test_a_sheet_as_a_spreadsheet_saves_it(tmp_path):
    table = sheet(2, choice=["2.0", ""], option_2="42", answer=["", "Bob"]).rename(
        columns=lambda name: name.title()
    )
    (path := tmp_path / "a.csv").write_text(
        "Review\r\n" + table.to_csv(sep=";", index=False, decimal=","), "utf-8-sig"
    )
    with pytest.warns(UserWarning, match="'0042' is used"):
        assert Review(path).merged()["answer"].tolist() == ["0042", "Bob"]


def test_answers_typed_into_cells_that_are_not_text(tmp_path):
    sheet(2).to_excel(path := tmp_path / "a.xlsx", index=False)
    book = openpyxl.load_workbook(path)
    book.active["L2"], book.active["L2"].number_format = 0.45, "0%"
    book.save(path)
    assert Review(path).verdicts() == {"0": "45%"}
    book.active["C3"] = datetime.date(2026, 3, 4)
    book.save(path)
    with pytest.raises(InputError, match="row 3: the answer is stored as a date"):
        Review(path)


def test_a_sorted_part_merges_back_by_id():
    part = sheet(choice=["", "1", "", "2"]).iloc[[3, 1]]
    assert Review(part).merged(into=sheet())["answer"].tolist() == [
        "",
        "Ann",
        "",
        "0042",
    ]
    with pytest.raises(InputError, match="id '3'"):
        Review(part).merged(into=sheet(2))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"choice": "3"}, "row 1: the choice '3' is none of 1, 2"),
        ({"choice": "1", "typed_answer": "Bob"}, "two answers"),
        ({"id": "7", "choice": ["1", "2"]}, "row 2: id '7' was answered differently"),
    ],
)
def test_unclear_reviews_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        Review(sheet(2, **columns)).merged()


def test_text_too_long_for_a_cell_is_refused(tmp_path):
    with pytest.raises(InputError, match="--no-context"):
        write_table(sheet(context="x" * 40_000), tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


def test_the_sentence_around_an_option():
    assert (
        sentence_around("It rained. Ann paid 1.5 euros! Then left.", 11, 14)
        == "⟦Ann⟧ paid 1.5 euros!"
    )


def parts(widget):
    return [
        widget,
        *(part for child in getattr(widget, "children", ()) for part in parts(child)),
    ]


def click(widget, label):
    next(
        part for part in parts(widget) if getattr(part, "description", "") == label
    ).click()


def test_the_widget_saves_each_choice_and_resumes(tmp_path):
    write_table(sheet(question="<img src=x>"), path := tmp_path / "a.csv")
    widget = Reviewer(path)
    assert "&lt;img" in widget.children[1].value
    click(widget, "Option 2")
    assert Review(path).verdicts() == {"0": "0042"}

    Review(path).decide("3", typed="a colleague's")
    widget.typed.value = "=Bob"
    click(widget, "Save typed")
    resumed = Reviewer(path)
    assert resumed.position == 2
    click(resumed, "No answer")
    assert Review(path).verdicts() == {
        "0": "0042",
        "1": "=Bob",
        "2": "",
        "3": "a colleague's",
    }
    assert resumed.message.value == "4 of 4 reviewed"
