"""Reading a sheet's rows. A bad cell is its own row's problem, and stops no other."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from postabs.deploy.review import originals
from postabs.deploy.review.checks import Check, Mark, read_check
from postabs.deploy.review.columns import (
    ALWAYS,
    CHECK,
    HUMAN,
    LAYOUT,
    offer_column,
    options_in,
)
from postabs.deploy.review.identity import Question
from postabs.deploy.review.rewrites import shown
from postabs.deploy.review.verdicts import Verdict, verdict_in
from postabs.errors import InputError
from postabs.io.cells import is_missing
from postabs.io.escapes import as_written
from postabs.io.layout import plain_name, source_name, source_rows
from postabs.io.passages import passage_digests, text_digest, without_pointers

_ANSWERS = ("answer", "typed_answer")  # their type matters: a date there is refused


@dataclass
class Row:
    """One row of a sheet.

    Attributes:
        where: Its place, for messages: "answers.csv, row 7".
        cells: Its cells, under our own names for the columns that are ours.
        check: Its check cell, if it has one.
        question: What it asks.
        damage: Why the row itself cannot be trusted, or "".
        problem: That, or why its verdict cannot be read, or "".
        verdict: The person's answer in it.
    """

    where: str
    cells: dict[str, Any]
    check: Check | None
    question: Question
    damage: str = ""
    problem: str = ""
    verdict: Verdict = None

    @property
    def number(self) -> int:
        """Its row, line or item number in the file. 0 if it has none."""
        last_word = self.where.rpartition(" ")[2]
        return int(last_word) if last_word.isdigit() else 0

    @property
    def mark(self) -> Mark | None:
        return self.check.mark if self.check else None

    @property
    def is_for_review(self) -> bool:
        if self.mark:
            return self.cells["stage"] != HUMAN
        return self.cells["status"] == "abstained"

    def enter(self, cells: dict[str, str]) -> None:
        """Change some cells, and read the verdict anew."""
        self.cells.update(cells)
        self.verdict = None
        self.problem = self.damage
        try:
            self.verdict = verdict_in(self.cells, self.check, self.where)
        except InputError as error:
            self.problem = self.damage or str(error)


def _named_cells(source: Any, encoding: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row's place and cells, without escapes and under our own names."""
    path = Path(source) if isinstance(source, str | Path) else Path()
    header: list[Any] = []
    ours: dict[Any, str | None] = {}
    for where, row, roles in LAYOUT.matched(source_rows(source, LAYOUT, encoding)):
        if header != list(row):
            header = list(row)
            ours = {heading: offer_column(heading) for heading in header}
            ours |= {heading: role for role, heading in roles.items()}
        cells = {}
        for heading, raw in row.items():
            cell = as_written(raw, path)
            name = ours[heading]
            if name is None:
                cells[as_written(heading, path)] = cell
            elif name == "confidence" or (name in _ANSWERS and not is_missing(cell)):
                cells[name] = cell
            else:
                cells[name] = cell if isinstance(cell, str) else shown(cell)
        yield where, cells


def _digest_of(cells: dict[str, Any], kind: str) -> str:
    """Of a row's options or sentences. It is "" if the sheet has no such columns."""
    if f"{kind}_1" not in cells:
        return ""
    texts = [cells.get(f"{kind}_{number}", "") for number in options_in(cells)]
    return text_digest(" | ".join(texts))


def _question(cells: dict[str, Any], check: Check | None, passage: str) -> Question:
    text = text_digest(cells["question"]) if cells["question"].strip() else ""
    if check is not None:  # it outlasts columns that were left out, or cut short
        text = text or check.question
        passage = check.passage
    options = _digest_of(cells, "option")
    sentences = _digest_of(cells, "sentence")
    return Question(text, passage, options, sentences, cells["id"])


def _row(where: str, cells: dict[str, Any], passage: str, notices: list[str]) -> Row:
    for name in ALWAYS:
        cells.setdefault(name, "")
    cells["id"] = cells["id"].strip()
    cells["status"] = plain_name(cells["status"]).replace(" ", "_")

    check = None
    damage = ""
    try:
        check = read_check(cells.get(CHECK, ""), where)
    except InputError as error:
        damage = str(error)
    if check is not None:
        originals.restore_from_check(cells, check)
    for number, had_read in originals.restore_from_sentences(cells).items():
        if cells["choice"].strip():
            notices.append(
                f"{where}: option {number} now reads '{had_read}'; "
                f"the passage's '{cells[f'option_{number}']}' is used."
            )
    question = _question(cells, check, passage if cells.get("context") else "")
    return Row(where, cells, check, question, damage)


def _mark_moved_checks(rows: list[Row]) -> None:
    """Sorting only some of the columns gives a row another question's check cell."""
    asked = {row.question.text for row in rows}
    for row in rows:
        check = row.check
        if check and check.question != row.question.text and check.question in asked:
            row.damage = (
                f"{row.where}: the {CHECK} cell belongs to another question, so some "
                "columns were sorted without the rest; undo that, or clear the column"
            )


def read_rows(source: Any, encoding: str) -> tuple[list[Row], list[str]]:
    """The rows of a file or a DataFrame, and notices of what was mended in them."""
    found = list(_named_cells(source, encoding))
    if not found:
        raise InputError(f"{source_name(source)}: holds no answers")
    passages = without_pointers([cells.get("context", "") for _, cells in found])
    digests = passage_digests(passages)

    rows = []
    notices: list[str] = []
    for (where, cells), passage, digest in zip(found, passages, digests, strict=True):
        if "context" in cells:
            cells["context"] = passage
        rows.append(_row(where, cells, digest, notices))
    _mark_moved_checks(rows)
    for row in rows:
        row.enter({})
    return rows, notices
