"""The check cell: what a row held when it was written, in a form spreadsheets keep."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

import pandas as pd

from postabs.deploy.review.columns import CHECK, ENTRY
from postabs.deploy.review.rewrites import is_fragile
from postabs.errors import InputError
from postabs.io.passages import text_digest

_NOT_KEPT = {*ENTRY, "confidence", "context", CHECK}


@dataclass(frozen=True)
class Mark:
    """That a row was drawn for a person to check, and all that an audit needs of it.

    Attributes:
        said: The system's answer, or "" for "no answer". It outlasts a merge.
        start: Where that is in the passage, or -1.
        system: The digest of the system that gave it.
        draw: The digest of the draw, which all of a sheet's marks share.
        number: Its place among them, from 1.
        count: How many they are, so that none can go missing unseen.
        key: The digest by which the question is known if it is given again.
        group: The digest of its document.
    """

    said: str
    start: int
    system: str
    draw: str
    number: int
    count: int
    key: str
    group: str


@dataclass(frozen=True)
class Check:
    """A row as postabs wrote it.

    Attributes:
        question: The digest of the question's text.
        passage: The digest of its passage, or "" if that is unknown.
        cells: The answer, and each other text that a spreadsheet might rewrite.
        mark: Only in a row that was drawn for a person to check.
    """

    question: str
    passage: str
    cells: dict[str, str]
    mark: Mark | None = None

    def as_cell(self) -> str:
        """In ASCII, so that any encoding keeps it."""
        fields = vars(self) | {"mark": self.mark and asdict(self.mark)}
        if self.mark is None:
            del fields["mark"]
        return json.dumps(fields)


def check_cells(
    sheet: pd.DataFrame, passages: Iterable[str], marks: Sequence[Mark | None] = ()
) -> list[str]:
    """Each row's check cell, given the digest of its passage and any mark."""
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

    questions = map(text_digest, sheet["question"])
    rows = zip(questions, passages, kept, marks or [None] * len(sheet), strict=True)
    return [Check(*row).as_cell() for row in rows]


def read_check(cell: str, where: str) -> Check | None:
    """None for a blank cell: version 0.1 wrote no checks."""
    if not cell.strip():
        return None
    try:
        fields = json.loads(cell)
        if "mark" in fields:
            fields["mark"] = Mark(**fields["mark"])
        check = Check(**fields)
        "".join([check.question, check.passage, *check.cells.values()])  # all is text
    except (ValueError, TypeError, AttributeError):
        raise InputError(
            f"{where}: the {CHECK} cell was changed; put it back, or clear it"
        ) from None
    return check
