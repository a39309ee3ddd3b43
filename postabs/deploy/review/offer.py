"""Making the sheet: each question's decision, and options where it abstained."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from postabs.data.ids import is_among
from postabs.data.records import COLUMNS
from postabs.data.sentences import sentence_around
from postabs.deploy.review.checks import Mark, check_cells
from postabs.deploy.review.columns import CHECK, DECISION, ENTRY, TO_CHECK, offer_column
from postabs.errors import InputError, argument
from postabs.io.layout import plain_name
from postabs.io.passages import passage_digests


def _repeats(candidate: Any, other: Any) -> bool:
    """Whether two candidates say the same, or overlap in the passage."""
    if candidate.answer_key == other.answer_key:
        return True
    if candidate.start < 0 or other.start < 0:  # not in the passage
        return False
    return candidate.start < other.end and other.start < candidate.end


def distinct_options(candidates: pd.DataFrame, count: int) -> dict[str, list[Any]]:
    """By id, the best `count` candidates that neither overlap nor say the same."""
    offered: dict[str, list[Any]] = {}
    answers = candidates[candidates["answer_key"] >= 0]  # "no answer" needs no option
    for candidate in answers.itertuples():
        kept = offered.setdefault(candidate.id, [])
        if len(kept) < count and not any(_repeats(candidate, each) for each in kept):
            kept.append(candidate)
    return offered


def _option_cells(options: list[Any], passage: str, count: int) -> list[str]:
    """Each option and its sentence, and blanks for the options that are missing."""
    cells = []
    for option in options:
        cells.append(option.text)
        cells.append(sentence_around(passage, option.start, option.end))
    return cells + ["", ""] * (count - len(options))


def _name_for(column: Any, sheet: pd.DataFrame) -> Any:
    """What to call one of the user's own columns, so that it is none of ours."""
    name = column
    if str(column).removesuffix("_input") in COLUMNS:  # `load` renamed it
        name = column.removesuffix("_input")
    taken = [plain_name(each) for each in [*sheet.columns, "context", CHECK]]
    while plain_name(name) in taken or offer_column(name):
        name = f"{name}_input"
    return name


def answer_sheet(
    rows: pd.DataFrame,
    decided: Mapping[str, tuple],
    candidates: pd.DataFrame,
    n: int,
    marks: Sequence[Mark | None] = (),
) -> pd.DataFrame:
    """The table that `System.answer` returns.

    Args:
        rows: The questions, with every input row and column.
        decided: By id: the answer, its status, its stage and its confidence.
        candidates: The reader's, best first.
        n: How many options an abstained row offers.
        marks: If people are to check some answers, each row's mark or None.

    Returns:
        For each row: the decision, the options, empty cells for a person, the user's
        own columns, the passage, and the check cell.
    """
    if n < 0:
        raise InputError(f"{argument('options')} cannot be {n}")
    abstained = [key for key, decision in decided.items() if decision[1] == "abstained"]
    offered = distinct_options(
        candidates[is_among(candidates["id"], pd.Index(abstained))], n
    )
    passages = list(rows["context"]) if "context" in rows else [""] * len(rows)

    cells = []
    asked = zip(rows["id"], rows["question"], passages, strict=True)
    for key, question, passage in asked:
        options = _option_cells(offered.get(key, []), passage, n)
        cells.append([key, question, *decided[key], *options, "", ""])
    offers = []
    for number in range(1, n + 1):
        offers += [f"option_{number}", f"sentence_{number}"]
    sheet = pd.DataFrame(cells, columns=["id", "question", *DECISION, *offers, *ENTRY])
    if marks:
        sheet.insert(2, TO_CHECK, ["yes" if mark else "" for mark in marks])

    for column in rows.columns.drop(COLUMNS, errors="ignore"):
        sheet[_name_for(column, sheet)] = rows[column].array
    sheet["context"] = pd.Series(passages, dtype=object)  # rows share one string
    sheet[CHECK] = check_cells(sheet, passage_digests(passages), marks)
    return sheet
