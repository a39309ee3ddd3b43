"""Finding a local model that was moved together with the folder that names it."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path, PureWindowsPath

from postabs.io.storage import weights_checksum


def is_local(model: object) -> bool:
    """Whether a stored model is a folder: those are stored by their whole path."""
    return isinstance(model, str) and bool(PureWindowsPath(model).root)


def _places(name: str, near: Path) -> Iterator[Path]:
    """The old path; then each of its endings, in `near` and in the folders above."""
    yield Path(name)
    old = PureWindowsPath(name)  # splits at either kind of slash
    parts = old.relative_to(old.anchor).parts
    near = near.resolve()
    for parent in (near, *near.parents):
        for first in range(len(parts)):
            yield parent.joinpath(*parts[first:])


def find_model(name: str, near: Path, revisions: Collection[str | None]) -> str:
    """Where a model is now. Only the very same weights are taken for it.

    Args:
        name: The model's name or path, as it was stored.
        near: The folder that stored it.
        revisions: The checksums that its weights may have.

    Returns:
        The path of its folder, or `name` if no such folder is found, as for a model
        that is shipped or on the Hub.
    """
    if not is_local(name):
        return name
    for place in _places(name, near):
        # Unlike `Path.is_dir`, this passes over a place that may not be read.
        is_folder = os.path.isdir(place)  # noqa: PTH112
        if is_folder and weights_checksum(place) in revisions:
            return str(place)
    return name
