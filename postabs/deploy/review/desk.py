"""One reviewer's way through a sheet: which question is next, and which came before."""

from pathlib import Path

from postabs.deploy.review.claims import Claim
from postabs.deploy.review.identity import Question
from postabs.deploy.review.rows import Row
from postabs.deploy.review.saving import SheetFile
from postabs.deploy.review.sheet import Sheet
from postabs.deploy.review.verdicts import Verdict


class Desk:
    """All that the widget knows, apart from how it looks.

    Attributes:
        row: The row in front of the reviewer, or None at the end.
        known: That question's verdict when it was put there.
        position: Its place in the queue, from 0.
        is_shared: Whether another reviewer has it in front of them too.
    """

    def __init__(self, path: Path, encoding: str) -> None:
        self.file = SheetFile(path, encoding)
        self.row: Row | None = None
        self.known: Verdict = None
        self.position = -1
        self.is_shared = False
        self._claim = Claim(path)
        self._answered = self.reviewed()  # oldest first

    @property
    def sheet(self) -> Sheet:
        return self.file.sheet

    def reviewed(self) -> list[Question]:
        sheet = self.sheet
        return [each for each in sheet.queue if sheet.verdict(each) is not None]

    def still_open(self) -> list[Question]:
        return [each for each in self.sheet.queue if self.sheet.is_open(each)]

    def _put(self, question: Question | None) -> None:
        self.is_shared = False
        queue = self.sheet.queue
        if question is None:
            self.row = None
            self.known = None
            self.position = len(queue)
        else:
            self.row = self.sheet.asked[question][0]
            self.known = self.sheet.verdict(question)
            self.position = queue.index(question)

    def _in_queue(self, question: Question) -> Question | None:
        found = self.sheet.find(question)
        return found if found in self.sheet.queue else None

    def _queue_from_here(self) -> list[Question]:
        """The questions after this one, and then those up to it."""
        queue = self.sheet.queue
        here = self._in_queue(self.row.question) if self.row else None
        start = queue.index(here) + 1 if here else 0
        return queue[start:] + queue[:start]

    def advance(self) -> None:
        """Go to the next open question, or to the end if there is none.

        One that another reviewer has is taken only when no other is left, as that
        reviewer may have gone home.
        """
        self.file.refresh()
        sheet = self.sheet
        left = [each for each in self._queue_from_here() if sheet.is_open(each)]
        for question in left:
            if not self._claim.take(question):
                continue
            self.file.refresh()  # its last holder may have answered it just now
            found = self._in_queue(question)
            if found and self.sheet.is_open(found):
                self._put(found)
                return
        self._claim.release()
        self._put(next(iter(self.still_open()), None))
        self.is_shared = self.row is not None

    def _earlier(self) -> list[Question]:
        """The questions that were answered before the present one."""
        if self.row and self.row.question in self._answered:
            return self._answered[: self._answered.index(self.row.question)]
        return self._answered

    @property
    def can_go_back(self) -> bool:
        return bool(self._earlier())

    def back(self) -> None:
        """Go to the question that was answered last, or to the one before that."""
        self.file.refresh()
        for question in reversed(self._earlier()):
            found = self._in_queue(question)
            if found:
                self._claim.release()
                self._put(found)
                return

    def decide(self, verdict: Verdict, as_typed: bool = False) -> None:
        """Save a verdict on the present question. None takes its decision back."""
        if self.row is None:
            return
        question = self.row.question
        self.file.save(question, verdict, known=self.known, as_typed=as_typed)
        self.known = verdict
        if question in self._answered:
            self._answered.remove(question)
        if verdict is not None:
            self._answered.append(question)

    def leave(self) -> None:
        self._claim.release()
