"""The folder in which unfinished work waits, so that an interrupted job can resume."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

from postabs.io.replacing import scratch_beside

_MARKER = ".unfinished-postabs-work"
_OUR_NAMES = re.compile(r"\.?[0-9a-f]{16}(\..*)?")  # a fingerprint, and any suffix


def partial_folder(output: Path) -> Path:
    """Make or find the folder for work towards `output`.

    It is `OUT.partial`, or `OUT.2.partial` and so on if the user has taken that name.
    Name what goes in it by a `fingerprint`, as `remove_partial` deletes nothing else.
    """
    output = output.resolve()
    folder = output.with_name(f"{output.name}.partial")
    number = 1
    while not _claim(folder):
        number += 1
        folder = output.with_name(f"{output.name}.{number}.partial")
    return folder


def _claim(folder: Path) -> bool:
    """Whether the folder is ours, after making it if the name is free."""
    if not folder.exists() and not folder.is_symlink():
        # It appears with its marker, so that all processes of one job agree on it.
        with scratch_beside(folder) as scratch:
            (scratch / "new").mkdir()
            (scratch / "new" / _MARKER).touch()
            try:
                (scratch / "new").rename(folder)
            except OSError:
                if not folder.exists():
                    raise
    return (folder / _MARKER).exists()


def holds_work(folder: Path) -> bool:
    return any(folder.glob("[!.]*"))


def remove_partial(folder: Path) -> None:
    """Delete our work in a `partial_folder`, and the folder if nothing else is left."""
    if not (folder / _MARKER).exists():
        return
    for path in list(folder.iterdir()):
        if not _OUR_NAMES.fullmatch(path.name):
            continue
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)
    (folder / _MARKER).unlink(missing_ok=True)
    with suppress(OSError):  # someone has put a file of their own in it
        folder.rmdir()
