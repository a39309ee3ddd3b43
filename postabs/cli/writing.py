"""Guarding a command's output, and keeping its unfinished work."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from postabs.errors import InputError
from postabs.io.storage import partial_folder


def check_not_input(out: Path, *sources: str | Path | None) -> None:
    if out.is_dir():
        raise InputError(f"{out}: is a folder, but a file is to be written")
    if out.exists() and any(
        source and Path(source).exists() and out.samefile(source) for source in sources
    ):
        raise InputError(
            f"{out}: is also an input, and will not be overwritten; choose another file"
        )


@contextmanager
def resumable(out: Path) -> Iterator[Path]:
    """A folder for finished chunks, which stays only if the work does not finish."""
    from postabs.models.processes import is_main_process

    yield (cache := partial_folder(out))
    if is_main_process():
        shutil.rmtree(cache, ignore_errors=True)
