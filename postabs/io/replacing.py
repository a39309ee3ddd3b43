"""Replacing a file's content whole or not at all, and nothing else about the file."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def scratch_beside(target: Path) -> Iterator[Path]:
    """A temporary folder on the same disk as `target`, so that a move is atomic."""
    target.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{target.name}."
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=prefix) as scratch:
        yield Path(scratch)


def move_over(new: Path, path: Path) -> None:
    """Give `path` the content of `new`. Its mode, owner and links stay."""
    path = path.resolve()
    if not path.exists():
        new.replace(path)
        return
    if not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))

    before = path.stat()
    after = new.stat()
    same_owner = (before.st_uid, before.st_gid) == (after.st_uid, after.st_gid)
    if same_owner and before.st_nlink == 1:
        with suppress(PermissionError):  # some network drives have no modes
            shutil.copymode(path, new)
        new.replace(path)
    else:  # a move would cut a hard link, or take the file from its owner
        shutil.copyfile(new, path)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path`, whatever was there.

    Outputs go through `storage.writing_file`, which spares people's work.
    """
    with scratch_beside(path.resolve()) as scratch:
        yield scratch / path.name
        move_over(scratch / path.name, path)
