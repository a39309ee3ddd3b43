"""Reading and merging sheets."""

import csv
import datetime
import shutil
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from review_helpers import answers, edit, read_csv, written

from postabs import InputError, Review, write_table
from postabs.data.sentences import sentence_around
from postabs.deploy.review.rewrites import Change, change_between

CASES = Path(__file__).with_name("cases")
RELEASED = Path(__file__).parent / "stored/format-1/sheets"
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
        Review(path).merged()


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
    with pytest.raises(InputError, match="leave that column out"):
        write_table(sheet(context="x" * 40_000), tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("passage", "answer", "sentence"),
    [
        ("It rained. Ann paid 1.5 euros! Then left.", "Ann", "⟦Ann⟧ paid 1.5 euros!"),
        ("Hm. In St. Louis Ann won. Ok.", "Ann", "In St. Louis ⟦Ann⟧ won."),
        ("Ann left the U.S. Army. So.", "Ann", "⟦Ann⟧ left the U.S. Army."),
        ("Dr. J. Li met Ann. So.", "Ann", "Dr. J. Li met ⟦Ann⟧."),
        ("It was Bo's. Ann won.", "Ann", "⟦Ann⟧ won."),
        ("下雨了。安赢了。好。", "安", "⟦安⟧赢了。"),
    ],
)
def test_the_sentence_around_an_option(passage, answer, sentence):
    start = passage.index(answer)
    assert sentence_around(passage, start, start + len(answer)) == sentence


def test_options_that_are_not_in_the_passage(tmp_path):
    path = written(tmp_path / "a.csv", 2, passage="Nothing to point at.")
    offered = read_csv(path).loc[0, "option_1":"sentence_2"]
    assert offered.tolist() == ["Ann 0", "", "0042", ""]
    edit(path, 0, choice="1")
    edit(path, 1, choice="2", option_2="42")
    assert Review(path).merged()["answer"].tolist() == ["Ann 0", "0042"]


@pytest.mark.parametrize(
    ("before", "after", "change"),
    [
        ("0042", "42", Change.SPREADSHEET),
        ("202401000001", "2.02401E+11", Change.SPREADSHEET),
        ("12345678901234567890", "12345678901234500000", Change.SPREADSHEET),
        ("3-4", "04-Mar", Change.SPREADSHEET),
        ("3-4", "03/04/2027", Change.SPREADSHEET),
        ("May 1990", "May-90", Change.SPREADSHEET),
        ("10:30", "10:30:00 AM", Change.SPREADSHEET),
        ("45%", "0.45", Change.SPREADSHEET),
        ("$1,200", "1200", Change.SPREADSHEET),
        ("true", "TRUE", Change.SPREADSHEET),
        ("Łódź", "?ód?", Change.SPREADSHEET),
        ("3-4", "46085", Change.UNCLEAR),
        ("3-4", "4-3", Change.PERSON),
        ("42", "43", Change.PERSON),
        ("1.5", "15", Change.PERSON),
        ("1.52", "1.5", Change.PERSON),
        ("$5", "€5", Change.PERSON),
        ("May 1990", "1990", Change.PERSON),
        ("May 1990", "June 1990", Change.PERSON),
        ("Ann", "ann", Change.PERSON),
    ],
)
def test_who_changed_a_cell(before, after, change):
    assert change_between(before, after) is change


def test_rewritten_ids_and_answers_come_back(tmp_path):
    ids = ["0042", "202401000001", "202401000002"]
    path = written(tmp_path / "a.csv", ids=ids, machine=["3-4"])
    edit(path, 0, id="42", answer="04-Mar")
    edit(path, 1, id="2.02401E+11", choice="1")
    edit(path, 2, id="2.02401E+11")
    merged = Review(path).merged()
    assert merged["id"].tolist() == ids
    assert merged["answer"].tolist() == ["3-4", "Ann 1", ""]
    assert merged["stage"].tolist() == ["reader", "human", ""]
    edit(path, 0, answer="46085")
    with pytest.raises(InputError, match="row 2: the answer '3-4' now reads '46085'"):
        Review(path).merged()


@pytest.mark.parametrize("answer", ["42", "04-Mar"])
def test_a_rewritten_answer_with_no_check_cell_is_refused(answer):
    old = sheet(1, status="answered", stage="reader", answer=answer)
    with pytest.raises(InputError, match="a spreadsheet rewrote it"):
        Review(old).merged()


def test_a_correction_holds_through_every_later_merge(cli, tmp_path):
    edit(written(tmp_path / "a.csv", 3, machine=["Bo"]), 1, choice="1")
    edit("a.csv", 2, choice="1")
    assert cli("review", "a.csv", "--out", "m1.csv").status == 0
    edit("m1.csv", 0, answer="Bob")
    edit("m1.csv", 1, answer="Annie")
    edit("m1.csv", 2, choice="2")
    assert cli("review", "a.csv", "--out", "m1.csv").status == 2
    cli("review", "m1.csv", "--out", "m2.csv")
    cli("review", "m2.csv", "--out", "m3.csv")
    assert read_csv("m3.csv")["answer"].tolist() == ["Bob", "Annie", "0042"]
    assert set(read_csv("m3.csv")["stage"]) == {"human"}


def test_another_batch_is_refused(cli):
    monday, tuesday = sorted(CASES.glob("wrong-batch/*.csv"))
    done = cli("review", monday, "--into", tuesday, "--out", "m.csv")
    assert done.status == 2
    assert "another batch" in done.err


@pytest.mark.parametrize("dropped", [[], ["context"], ["context", "postabs_check"]])
def test_the_same_questions_on_other_passages_are_another_batch(dropped):
    monday = answers(1, passage="Ann 0 won.").assign(choice="1").drop(columns=dropped)
    tuesday = answers(1, passage="Ann 0 lost.").drop(columns=dropped)
    with pytest.raises(InputError, match="another batch"):
        Review(monday).merged(into=tuesday)
    whole = answers(2, passage="Ann 0 won.")
    assert Review(monday).merged(into=whole)["answer"].tolist() == ["Ann 0", ""]


def test_a_part_whose_ids_were_renumbered_merges_by_content():
    part = answers().iloc[[3, 1]].assign(id=["0", "1"], choice="1")
    merged = Review(part).merged(into=answers())
    assert merged["answer"].tolist() == ["", "Ann 1", "", "Ann 3"]


def test_with_collapsed_ids_a_choice_stays_in_its_own_row():
    with pytest.warns(UserWarning, match="Different questions have the id"):
        merged = Review(CASES / "collapsed-ids/sheet.csv").merged()
    assert merged["answer"].tolist() == ["5 mg", "Maria", ""]


def test_columns_that_were_sorted_apart_are_refused():
    table = answers()
    table["postabs_check"] = table["postabs_check"].tolist()[::-1]
    with pytest.raises(InputError, match="sorted without the rest"):
        Review(table).merged()


def test_a_long_passage_is_written_once(tmp_path):
    passage = "Ann 1 won. " + "Nothing happened. " * 30_000
    path = written(tmp_path / "a.csv", 220, passage=passage)
    assert path.stat().st_size < 1.3 * len(passage)
    review = Review(path)
    review.decide("1", 1)
    assert review.labels()["context"].tolist() == [passage]

    read_csv(path).iloc[1:].to_csv(tmp_path / "part.csv", index=False)
    part = Review(tmp_path / "part.csv")
    with pytest.raises(InputError, match="held its passage is gone"):
        part.labels()
    assert set(part.merged(into=path)["context"]) == {passage}


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_sheets_of_the_first_release_merge(tmp_path, suffix):
    folder = shutil.copytree(RELEASED, tmp_path / "sheets")
    expected = Review(folder / f"merged.{suffix}").sheet
    assert (expected["stage"] == "human").sum() == 3
    reviewed = Review(folder / f"reviewed.{suffix}")
    assert outcome(reviewed.merged()) == outcome(expected)
    assert outcome(reviewed.merged(folder / f"answers.{suffix}")) == outcome(expected)
    assert outcome(Review(folder / f"merged.{suffix}").merged()) == outcome(expected)

    fresh = Review(folder / f"answers.{suffix}")
    ids = fresh.queue["id"].tolist()
    fresh.decide(ids[0], 2)
    fresh.decide(ids[1], typed="=0042")
    fresh.decide(ids[2], "no answer")
    assert outcome(Review(folder / f"answers.{suffix}").merged()) == outcome(expected)
