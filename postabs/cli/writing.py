"""Guarding a command's output, and keeping its unfinished work."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from postabs.errors import InputError
from postabs.io.partial import holds_work, partial_folder, remove_partial


def check_not_input(out: Path, *sources: str | Path | None) -> None:
    """Refuse an output that is a folder, or one of the command's own inputs."""
    if out.is_dir():
        raise InputError(f"{out}: is a folder, but a file is to be written")
    if not out.exists():
        return
    for source in sources:
        if source and Path(source).exists() and out.samefile(source):
            raise InputError(
                f"{out}: is also an input, and will not be overwritten; "
                "choose another file"
            )


@contextmanager
def resumable(out: Path) -> Iterator[Path]:
    """A folder for finished chunks, which stays only if the work does not finish."""
    from postabs.models.processes import is_main_process

    cache = partial_folder(out)
    finished = False
    try:
        yield cache
        finished = True
    finally:
        if is_main_process() and (finished or not holds_work(cache)):
            remove_partial(cache)
