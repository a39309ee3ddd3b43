"""What people have entered in a table, and whether a table's file may be replaced."""

import zipfile
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from postabs.errors import InputError
from postabs.io.layout import QUESTION_COLUMNS, Layout, file_rows, plain_name
from postabs.io.ownership import not_overwritten, note_path, read_receipt
from postabs.io.passages import passage_digests
from postabs.io.storage import check_output_file, fingerprint

_SHEET = {"answer", "status"}
_CANDIDATES = {"id", "rank", "text", "probability", "answer key"}
_PLAIN_WORKBOOK = {"xl/workbook.xml", "xl/styles.xml", "xl/sharedStrings.xml"}
_PLAIN_WORKBOOK |= {"xl/worksheets/sheet1.xml", "xl/theme/theme1.xml"}
_PLAIN_WORKBOOK |= {"xl/_rels/workbook.xml.rels"}


def _names(table: pd.DataFrame) -> set[str]:
    return {plain_name(column) for column in table.columns}


def _texts(table: pd.DataFrame, *names: str) -> pd.Series:
    """The first column with one of these plain names, as text. Blank if none."""
    places = {plain_name(column): at for at, column in enumerate(table.columns)}
    for name in names:
        if name in places:
            cells = table.iloc[:, places[name]].astype(object)
            texts = [str(cell) for cell in cells.where(cells.notna(), "")]
            return pd.Series(texts, index=table.index, dtype=object)
    return pd.Series("", index=table.index, dtype=object)


def is_answer_sheet(table: pd.DataFrame) -> bool:
    names = _names(table)
    return names >= _SHEET and bool(names & {"stage", "choice", "typed answer"})


def _reviewed_rows(sheet: pd.DataFrame) -> pd.DataFrame:
    entered = _texts(sheet, "choice") + _texts(sheet, "typed answer")
    abstained = _texts(sheet, "status") == "abstained"
    entered += _texts(sheet, "answer").where(abstained, "")
    merged = _texts(sheet, "stage") == "human"
    return sheet[(entered.str.strip() != "") | merged]


def _labelled_rows(table: pd.DataFrame) -> pd.DataFrame:
    names = _names(table)
    has_questions = bool(names & set(QUESTION_COLUMNS["question"]))
    if not has_questions or "confidence" in names:  # the latter are a model's answers
        return table.iloc[:0]
    return table[_texts(table, *QUESTION_COLUMNS["answers"]) != ""]


def people_entries(table: pd.DataFrame) -> set[str]:
    """A fingerprint of each question that the table holds a review or a label for."""
    is_sheet = is_answer_sheet(table)
    rows = _reviewed_rows(table) if is_sheet else _labelled_rows(table)
    questions = _texts(rows, *QUESTION_COLUMNS["question"])
    passages = passage_digests(_texts(rows, "context", "passage", "sentence 1"))
    ids = _texts(rows, "id") if is_sheet else _texts(rows)
    return {
        fingerprint([is_sheet, key, question, passage])
        for key, question, passage in zip(ids, questions, passages, strict=True)
    }


def _read_own_table(path: Path) -> pd.DataFrame:
    """A sheet or candidates. Any other file gives an empty table."""
    layout = Layout({"id": ("id",), "status": ("status",)}, ("id",))
    try:
        rows = [row for _, row in file_rows(path, layout)]
    except InputError:
        rows = []
    return pd.DataFrame(rows, dtype=object)


def _shows_no_work(old: pd.DataFrame, path: Path, new: pd.DataFrame | None) -> bool:
    """For an output of version 0.1, which left no receipts, the content must tell."""
    names = _names(old)
    is_ours = is_answer_sheet(old) or names >= _CANDIDATES
    if not is_ours or "postabs check" in names:  # later sheets have that column
        return False
    if new is not None and not names <= _names(new):
        return False
    if "context" in names:
        pairs = zip(_texts(old, "answer"), _texts(old, "context"), strict=True)
        if any(answer not in passage for answer, passage in pairs):
            return False
    if path.suffix.lower() == ".xlsx":
        with zipfile.ZipFile(path) as archive:
            parts = {name for name in archive.namelist() if name.startswith("xl/")}
        return parts <= _PLAIN_WORKBOOK  # no comments, charts or other worksheets
    return True


def check_table_replaceable(
    path: Path, entries: Collection[str], new: pd.DataFrame | None
) -> None:
    """Refuse to replace `path` with `new`, if anyone's work would be lost.

    Args:
        path: The output.
        entries: The `people_entries` of the new table.
        new: The new table, or None if it is yet to be made.
    """
    try:
        check_output_file(path, entries)
    except InputError:
        old = _read_own_table(path)
        if is_answer_sheet(old) and len(_reviewed_rows(old)):
            raise not_overwritten(path, "holds people's reviews") from None
        has_notes = read_receipt(path) or note_path(path, "journal").exists()
        if has_notes or not _shows_no_work(old, path, new):
            raise
