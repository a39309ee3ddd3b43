"""The check cell: what a row held when it was written, in a form spreadsheets keep."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from postabs.deploy.review.columns import CHECK, ENTRY
from postabs.deploy.review.rewrites import is_fragile
from postabs.errors import InputError
from postabs.io.passages import text_digest

_NOT_KEPT = {*ENTRY, "confidence", "context", CHECK}


@dataclass(frozen=True)
class Check:
    """A row as postabs wrote it.

    Attributes:
        question: The digest of the question's text.
        passage: The digest of its passage, or "" if that is unknown.
        cells: The answer, and each other text that a spreadsheet might rewrite.
    """

    question: str
    passage: str
    cells: dict[str, str]


def check_cells(sheet: pd.DataFrame, passages: Iterable[str]) -> list[str]:
    """Each row's check cell, given the digest of each row's passage."""
    kept: list[dict[str, str]] = [{} for _ in range(len(sheet))]
    for name, column in sheet.items():
        if name in _NOT_KEPT:
            continue
        for cells, cell in zip(kept, column, strict=True):
            if (
                isinstance(cell, str)
                and cell
                and (name == "answer" or is_fragile(cell))
            ):
                cells[str(name)] = cell

    written = []
    for question, passage, cells in zip(sheet["question"], passages, kept, strict=True):
        check = Check(text_digest(question), passage, cells)
        written.append(json.dumps(vars(check)))  # ASCII, so any encoding keeps it
    return written


def read_check(cell: str, where: str) -> Check | None:
    """None for a blank cell: version 0.1 wrote no checks."""
    if not cell.strip():
        return None
    try:
        check = Check(**json.loads(cell))
        "".join([check.question, check.passage, *check.cells.values()])  # all is text
    except (ValueError, TypeError, AttributeError):
        raise InputError(
            f"{where}: the {CHECK} cell was changed; put it back, or clear it"
        ) from None
    return check
