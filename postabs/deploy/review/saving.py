"""A sheet's file: keeping up with what others do to it, and saving decisions in it."""

import hashlib
from pathlib import Path

from postabs.deploy.review import journal
from postabs.deploy.review.columns import HUMAN, LAYOUT
from postabs.deploy.review.identity import Question
from postabs.deploy.review.journal import Decision, Save
from postabs.deploy.review.recovery import recover
from postabs.deploy.review.sheet import Sheet
from postabs.deploy.review.verdicts import Verdict, in_words
from postabs.errors import InputError, argument
from postabs.io.editing import Editor, Edits, editor_for
from postabs.io.files import reading
from postabs.io.ownership import file_checksum, locked
from postabs.io.replacing import replacing


class Conflict(InputError):
    """The question has another answer by now. `theirs` is that verdict."""

    def __init__(self, message: str, theirs: Verdict = None) -> None:
        super().__init__(message)
        self.theirs = theirs


class SheetFile:
    """A file of answers. `sheet` is its content, with lost decisions put back."""

    sheet: Sheet
    _editor: Editor

    def __init__(self, path: Path, encoding: str) -> None:
        self.path = path
        self.encoding = encoding
        self._checksum = ""  # of the bytes that `sheet` stands for
        self._journal_size = 0
        self._unsaved: Edits = {}  # put back in `sheet`, but not yet in the file
        self.refresh()

    def refresh(self) -> None:
        """Catch up with the file and its journal."""
        journal_size = journal.size(self.path)
        with reading(self.path):
            checksum = file_checksum(self.path)
        if self._checksum and journal_size != self._journal_size:
            self._replay(journal.read(self.path, self._journal_size))
        if checksum != self._checksum:
            self._read()
        self._checksum = checksum
        self._journal_size = journal_size

    def _replay(self, saves: list[Save]) -> None:
        """Follow other reviewers' saves, which is far quicker than reading the file."""
        for save in saves:
            if save.old_checksum != self._checksum:
                self._checksum = ""
                return
            self.sheet.apply(save.edits)
            self._checksum = save.new_checksum
            self._unsaved = {}

    def _read(self) -> None:
        sheet = Sheet(self.path, self.encoding)
        recovery = recover(sheet, journal.read(self.path))
        sheet.apply(recovery.edits)
        sheet.notices += recovery.notices
        with reading(self.path):
            self._editor = editor_for(self.path, LAYOUT, self.encoding)
        self.sheet = sheet
        self._unsaved = recovery.edits

    def restore(self) -> None:
        """Write the decisions that were lost back into the file."""
        if self._unsaved:
            with locked(self.path):
                self.refresh()
                self._write(None, {})

    def save(
        self,
        question: Question,
        verdict: Verdict,
        *,
        known: Verdict = None,
        replace: bool = False,
        as_typed: bool = False,
    ) -> None:
        """Save a question's verdict, wherever the question's rows are by now.

        Args:
            question: What was decided on.
            verdict: The decision. None takes a decision back.
            known: An earlier verdict that the person means to replace.
            replace: Replace whatever the question's cells hold.
            as_typed: Enter it as typed, even if an option says the same.

        Raises:
            Conflict: If that would replace someone's answer.
            InputError: If the question is gone, or the file cannot be read.
        """
        with locked(self.path):
            self.refresh()
            found = self.sheet.find(question)
            if found is None:
                raise InputError(
                    f"{self.path}: no longer has the question with id '{question.id}'"
                )
            row = self.sheet.asked[found][0]
            if verdict is None and row.cells["stage"] == HUMAN:
                raise InputError(f"{row.where}: is merged, so can only be corrected")
            before = self.sheet.verdict(found)
            if not replace:
                self._check_replaceable(found, (None, known, verdict))
            edits = self.sheet.edits_for(found, verdict, as_typed)
            self._write(Decision(found, before, verdict), edits)

    def _check_replaceable(
        self, question: Question, harmless: tuple[Verdict, ...]
    ) -> None:
        if self.sheet.problem(question):
            raise InputError(self.sheet.problem(question))
        theirs = self.sheet.verdict(question)
        if theirs not in harmless:
            raise Conflict(
                f"{self.sheet.asked[question][0].where}: already has the answer "
                f"{in_words(theirs)}; set {argument('replace')} to change it",
                theirs,
            )

    def _write(self, decision: Decision | None, edits: Edits) -> None:
        """The caller holds the lock."""
        changes = {number: dict(cells) for number, cells in self._unsaved.items()}
        for number, cells in edits.items():
            changes.setdefault(number, {}).update(cells)
        if not changes:
            return

        content = self._editor.edited(self.path.read_bytes(), changes)
        with replacing(self.path) as scratch:
            scratch.write_bytes(content)
            if file_checksum(self.path) != self._checksum:  # spreadsheets take no lock
                raise InputError(f"{self.path}: was being saved elsewhere; try again")

        checksum = hashlib.sha256(content).hexdigest()
        journal.append(self.path, Save(decision, changes, self._checksum, checksum))
        self.sheet.apply(edits)
        self._checksum = checksum
        self._journal_size = journal.size(self.path)
        self._unsaved = {}
