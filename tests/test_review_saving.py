"""Saving decisions while other reviewers and other programs use the file."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import openpyxl
import pytest
from openpyxl.chart import BarChart
from openpyxl.comments import Comment
from review_helpers import answers, edit, read_csv, written

from postabs import InputError, Review, write_table

FORMATS = ["csv", "tsv", "xlsx", "jsonl", "parquet"]
AWKWARD = ['=say "x", <y>;\r\n\tand é', "0042", "_x000B_"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_decisions_are_saved_as_they_were_typed(tmp_path, suffix):
    path = written(tmp_path / f"a.{suffix}", 5)
    review = Review(path)
    for key, text in enumerate(AWKWARD):
        review.decide(str(key), typed=text)
    review.decide("3", 1)
    review.decide("3", "no answer")
    review.decide("4", 2)
    review.withdraw("4")
    review.decide("0", typed=" ")
    copy = shutil.copy(path, tmp_path / f"without-journal.{suffix}")
    assert Review(copy).verdicts() == dict(zip("0123", [*AWKWARD, ""], strict=True))


def test_a_decision_follows_its_question(tmp_path):
    path = written(tmp_path / "a.csv")
    review = Review(path)
    table = read_csv(path).iloc[[3, 2, 0], ::-1]
    table.assign(id=["0", "1", "2"]).to_csv(path, index=False)
    review.decide("0", typed="first")
    assert read_csv(path)["typed_answer"].tolist() == ["", "", "first"]
    with pytest.raises(InputError, match="no longer has the question"):
        review.decide("1", 1)


def test_another_persons_answer_is_replaced_only_on_request(tmp_path):
    path = written(tmp_path / "a.csv")
    second = Review(path)
    Review(path).decide("0", typed="Bob")
    second.decide("1", 1)
    with pytest.raises(InputError, match="already has the answer 'Bob'"):
        second.decide("0", 1)
    second.decide("0", 1, replace=True)
    assert Review(path).verdicts() == {"0": "Ann 0", "1": "Ann 1"}


def test_in_csv_only_the_cells_change(tmp_path):
    before = (
        "Revue de mars\n\n"
        "ID;Question;Answer;Status;Option 1;Choice;Typed answer;Note\n"
        '"1";"Qui; donc?";;abstained;Zoé;;;"deux\r\n""lignes"""\r\n'
        "\n"
        "2;Où?;;abstained;Nîmes"
    )
    real = tmp_path / "real.csv"
    real.write_bytes(before.encode("cp1252"))
    real.chmod(0o600)
    link = tmp_path / "link.csv"
    link.symlink_to(real)
    review = Review(link, "cp1252")
    review.decide("1", 1)
    assert real.stat().st_mode & 0o777 == 0o600
    os.link(real, tmp_path / "hard.csv")
    review.decide("2", typed="à; Sète")
    with pytest.raises(InputError, match="cannot hold"):
        review.decide("2", typed="Łódź")

    after = before.replace("Zoé;;;", "Zoé;1;;") + ';;"à; Sète"'
    assert (tmp_path / "hard.csv").read_bytes() == after.encode("cp1252")
    assert link.is_symlink()
    assert (tmp_path / ".postabs/real.csv.journal").stat().st_mode & 0o777 == 0o600


def unzipped(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_in_xlsx_only_the_cells_change(tmp_path):
    path = written(tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(path)
    book.active.insert_rows(1)
    book.active["A1"] = "March"
    book.active["K3"].comment = Comment("Ask Bob", "Ann")
    book.create_sheet("notes", 0).add_chart(BarChart())
    book.save(path)
    before = unzipped(path)
    Review(path).decide("0", 2)

    after = unzipped(path)
    cell = b'<c r="K3" s="1" t="inlineStr"><is><t xml:space="preserve">2</t></is></c>'
    table = "xl/worksheets/sheet2.xml"
    assert cell in after[table]
    after[table] = after[table].replace(cell, b'<c r="K3" s="1" t="n" />')
    assert after == before


def test_decisions_come_back_after_an_old_copy_is_saved_over_them(tmp_path):
    path = written(tmp_path / "a.csv")
    review = Review(path)
    review.decide("0", 1)
    held_open = read_csv(path).iloc[::-1]
    review.decide("0", typed="Bob")
    review.decide("1", "no answer")
    held_open.assign(choice=["2", "", "", "1"]).to_csv(path, index=False)

    expected = {"0": "Bob", "1": "", "3": "0042"}
    with pytest.warns(UserWarning, match="Restored 2 saved"):
        assert Review(path).verdicts() == expected
    review.decide("2", 1)
    assert read_csv(path)["choice"].tolist() == ["2", "1", "no answer", ""]


def test_a_later_change_by_hand_stands(tmp_path):
    path = written(tmp_path / "a.csv")
    Review(path).decide("0", 1)
    edit(path, 0, choice="2")
    with pytest.warns(UserWarning, match="'Ann 0' was saved .* '0042' is used"):
        assert Review(path).verdicts() == {"0": "0042"}


def test_a_new_sheet_under_an_old_name_starts_clean(tmp_path):
    path = written(tmp_path / "a.csv")
    Review(path).decide("0", 1)
    path.unlink()
    assert Review(written(path)).verdicts() == {}


REVIEWER = """
import sys
from review_helpers import click
import postabs

widget = postabs.Reviewer(sys.argv[1])
print(widget.position, flush=True)
input()
for _ in range(20):
    widget.typed.value = sys.argv[2]
    click(widget, "Save typed")
"""


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_two_processes_get_different_questions_and_lose_none(tmp_path, suffix):
    path = written(tmp_path / f"a.{suffix}", 42)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    reviewers = []
    for name in ("Cy", "Di"):
        command = [sys.executable, "-c", REVIEWER, path, name]
        reviewers.append(subprocess.Popen(command, cwd=Path(__file__).parent, **pipes))
    assert {each.stdout.readline() for each in reviewers} == {"0\n", "1\n"}
    for each in reviewers:
        print(file=each.stdin, flush=True)
    for each in reviewers:
        each.communicate()
    copy = shutil.copy(path, tmp_path / f"without-journal.{suffix}")
    assert sorted(Review(copy).verdicts().values()) == ["Cy"] * 20 + ["Di"] * 20


@pytest.fixture(scope="module")
def libreoffice(tmp_path_factory):
    """Opens a file in LibreOffice, and returns what it saves."""
    if not shutil.which("soffice"):
        pytest.skip("needs LibreOffice's soffice on the PATH")
    profile = tmp_path_factory.mktemp("profile")

    def resaved(path, suffix):
        folder = tmp_path_factory.mktemp("saved")
        command = ["soffice", f"-env:UserInstallation={profile.as_uri()}", "--headless"]
        if path.suffix == ".csv":  # UTF-8, US English, and detect dates as Excel does
            command.append("--infilter=CSV:44,34,76,1,,1033,false,true")
        to = "csv:Text - txt - csv (StarCalc):44,34,76" if suffix == "csv" else suffix
        command += ["--convert-to", to, "--outdir", folder, path]
        subprocess.run(command, check=True, capture_output=True)
        return folder / f"{path.stem}.{suffix}"

    return resaved


@pytest.mark.parametrize(
    ("source", "target"), [("csv", "csv"), ("csv", "xlsx"), ("xlsx", "xlsx")]
)
def test_a_round_trip_through_libreoffice(tmp_path, libreoffice, source, target):
    machine = ["007", "3/4", "May 1990", "45%", "1e5", "true", "$1,200", "10:30"]
    machine += ["3-4", "(5)", "1.50", "=1+1", "-5 C", "2024-03-04", "Łódź"]
    ids = [f"{n:04}" for n in range(16)] + ["12345678901234567891", "1e3", "1/2"]
    path = tmp_path / f"a.{source}"
    write_table(answers(ids=ids, machine=machine), path)
    review = Review(path)
    review.decide(ids[15], 2)
    review.decide(ids[16], typed="0042" if source == target else "Bob")
    saved = libreoffice(path, target)
    if source == "csv":
        assert Review(saved).sheet["id"].tolist() == ids
        assert "0001" not in str(raw_ids(saved))

    review.decide(ids[17], "no answer")  # while LibreOffice has the file open
    path = Path(shutil.copy(saved, tmp_path))
    Review(path).decide(ids[18], typed="é\n& <b>")
    merged = Review(path).merged()
    assert merged["id"].tolist() == ids
    assert merged["stage"].tolist()[:15] == ["reader"] * 15
    people = ["0042", "0042", ""] if source == target else ["0042", "Bob", ""]
    assert merged["answer"].tolist() == [*machine, *people, "é\n& <b>"]
    assert (merged["status"][17] == "no_answer") == (source == target)
    if source == "xlsx":  # it reads the cells that we edited
        seen = read_csv(libreoffice(path, "csv"))
        assert seen["typed_answer"].tolist()[16:] == ["0042", "", "é\n& <b>"]


def raw_ids(path):
    if path.suffix == ".csv":
        return read_csv(path)["id"].tolist()
    return [cell.value for cell in openpyxl.load_workbook(path).active["A"]]
