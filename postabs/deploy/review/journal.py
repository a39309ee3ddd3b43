"""The journal: a line for each save, kept apart from the sheet that it was made in."""

import json
import os
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from postabs.deploy.review.identity import Question
from postabs.deploy.review.verdicts import Verdict
from postabs.io.editing import Edits
from postabs.io.ownership import note_path


@dataclass(frozen=True)
class Decision:
    """A question's verdict, before and after a save."""

    question: Question
    before: Verdict
    after: Verdict


@dataclass(frozen=True)
class Save:
    """One change to the file.

    Attributes:
        decision: What was decided. None if the save only put back lost decisions.
        edits: The cells that changed, so that other reviewers need not read it all.
        old_checksum: The file's before the save.
        new_checksum: The file's after it.
    """

    decision: Decision | None
    edits: Edits
    old_checksum: str
    new_checksum: str


def append(sheet_path: Path, save: Save) -> None:
    """Add a save to a sheet's journal. The caller holds the sheet's lock."""
    path = note_path(sheet_path, "journal")
    with path.open("ab") as file:
        with suppress(PermissionError):  # it may be a colleague's
            shutil.copymode(sheet_path, path)  # it holds answers, so is as private
        # The line break comes first, in case a crash cut the last line short.
        file.write(b"\n" + json.dumps(asdict(save)).encode())
        file.flush()
        os.fsync(file.fileno())


def _save_from(fields: dict[str, Any]) -> Save:
    decision = None
    if fields["decision"]:
        saved = fields["decision"]
        question = Question(**saved["question"])
        decision = Decision(question, saved["before"], saved["after"])
    edits = {int(number): cells for number, cells in fields["edits"].items()}
    return Save(decision, edits, fields["old_checksum"], fields["new_checksum"])


def read(sheet_path: Path, start: int = 0) -> list[Save]:
    """A sheet's saves, oldest first, from the journal's byte `start` on."""
    path = note_path(sheet_path, "journal")
    if not path.exists():
        return []
    saves = []
    for line in path.read_bytes()[start:].splitlines():
        with suppress(ValueError, KeyError, TypeError):  # blank, or cut short
            saves.append(_save_from(json.loads(line)))
    return saves


def size(sheet_path: Path) -> int:
    path = note_path(sheet_path, "journal")
    return path.stat().st_size if path.exists() else 0
