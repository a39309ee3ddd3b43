"""Giving reviewers of one sheet different questions."""

from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from postabs.deploy.review.identity import Question
from postabs.io.ownership import make_notes_folder, note_path
from postabs.io.storage import fingerprint


class Claim:
    """One reviewer's hold on the question in front of them.

    It is a lock, so it ends with the reviewer's process, even in a crash.
    """

    def __init__(self, sheet_path: Path) -> None:
        self.sheet_path = sheet_path
        self._lock: BaseFileLock | None = None

    def take(self, question: Question) -> bool:
        """Give up the last question for this one. False if another reviewer has it."""
        self.release()
        name = fingerprint(vars(question))
        make_notes_folder(self.sheet_path)
        lock_path = note_path(self.sheet_path, f"{name}.claim")
        lock = FileLock(lock_path, mode=0o666, thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return False
        self._lock = lock
        return True

    def release(self) -> None:
        if self._lock is None:
            return
        with suppress(OSError):  # Windows deletes it on release instead
            Path(self._lock.lock_file).unlink()
        self._lock.release()
        self._lock = None
