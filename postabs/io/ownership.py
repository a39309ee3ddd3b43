"""Telling a file that postabs wrote, and nobody has touched, from a person's work.

A hidden `.postabs` folder beside each output holds a receipt for it. The receipt stays
with the files, so it also serves another user, another machine or a new container.
"""

import hashlib
import json
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from postabs.errors import InputError

NOTES = ".postabs"
_LOCK_SECONDS = 60


@dataclass(frozen=True)
class Receipt:
    """What postabs last wrote under one name.

    Attributes:
        checksum: That of the file's bytes.
        entries: A fingerprint for each review or label in the file.
    """

    checksum: str
    entries: list[str]


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def not_overwritten(path: Path, reason: str) -> InputError:
    return InputError(
        f"{path}: {reason}, and will not be overwritten; "
        "choose another name, or delete it yourself"
    )


def note_path(path: Path, kind: str) -> Path:
    """Where a note on a file is kept. Links to one file share their notes."""
    path = path.resolve()
    return path.parent / NOTES / f"{path.name}.{kind}"


def make_notes_folder(path: Path) -> None:
    folder = path.resolve().parent / NOTES
    with suppress(FileExistsError):
        folder.mkdir()
        with suppress(PermissionError):  # some network drives have no modes
            shutil.copymode(folder.parent, folder)  # colleagues must write here too
        (folder / ".gitignore").write_bytes(b"*\n")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other postabs processes from writing this file meanwhile."""
    from filelock import FileLock, Timeout

    make_notes_folder(path)
    lock = FileLock(note_path(path, "lock"), mode=0o666)
    try:
        lock.acquire(timeout=_LOCK_SECONDS, poll_interval=0.01)
    except Timeout:
        raise InputError(f"{path}: another process is saving it; try again") from None
    try:
        yield
    finally:
        lock.release()


def read_receipt(path: Path) -> Receipt | None:
    try:
        return Receipt(**json.loads(note_path(path, "receipt").read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None


def write_receipt(path: Path, receipt: Receipt) -> None:
    note = note_path(path, "receipt")
    note.unlink(missing_ok=True)  # it may be a colleague's
    note.write_bytes(json.dumps(asdict(receipt)).encode())


def retire_journal(path: Path) -> None:
    """Set aside the decisions saved for a deleted file, so a new one starts clean."""
    journal = note_path(path, "journal")
    if journal.exists():
        journal.rename(note_path(path, f"{time.time_ns()}.journal"))


def is_vacant(path: Path) -> bool:
    """Whether writing a file here would replace nothing."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder, but a file is to be written")
    return not path.exists() or path.stat().st_size == 0


def check_untouched(path: Path) -> Receipt:
    """The receipt of an existing file, if the file is still as postabs wrote it."""
    receipt = read_receipt(path)
    if receipt is None:
        raise not_overwritten(path, "is not on record as written by postabs")
    was_reviewed = note_path(path, "journal").exists()
    if was_reviewed or receipt.checksum != file_checksum(path):
        raise not_overwritten(path, "was changed after postabs wrote it")
    return receipt
