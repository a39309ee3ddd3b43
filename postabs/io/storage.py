"""Outputs that appear whole or not at all, and the manifest that marks a folder as ours."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from postabs import __version__
from postabs.errors import InputError

MANIFEST = "postabs.json"
FORMAT = 1


def fingerprint(*parts: Any) -> str:
    """A short checksum of anything that JSON can hold."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(json.dumps(part, sort_keys=True, default=str).encode())
    return digest.hexdigest()[:16]


def weights_checksum(folder: Path) -> str:
    """What stands in for a revision when a model is a folder."""
    digests = []
    for path in sorted(folder.glob("*.safetensors")):
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return fingerprint(digests)


def read_manifest(folder: Path, kind: str | None = None) -> dict[str, Any]:
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_text(encoding="utf-8"))
        found, version = manifest["kind"], manifest["format"]
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(
            f"{folder}: not a postabs {kind or 'output'} folder (no {MANIFEST})"
        ) from None
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: damaged ({error})") from None
    if version > FORMAT:
        raise InputError(
            f"{folder}: format {version} needs a newer postabs (this one reads up to {FORMAT})"
        )
    if kind and found != kind:
        raise InputError(f"{folder}: holds a {found}, not a {kind}")
    return manifest


def check_output_folder(folder: Path, kind: str) -> None:
    """Refuse, before any slow work, a folder that `writing_folder` may not replace."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        try:
            read_manifest(folder, kind)
        except InputError as error:
            raise InputError(
                f"{error}; it will not be overwritten, so choose another folder"
            ) from None


@contextmanager
def _scratch_beside(target: Path) -> Iterator[Path]:
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        dir=target.parent, prefix=f".{target.name}."
    ) as scratch:
        yield Path(scratch)


@contextmanager
def writing_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` once the block succeeds."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder, but a file is to be written")
    with _scratch_beside(path) as scratch:
        yield scratch / path.name
        (scratch / path.name).replace(path)


@contextmanager
def writing_folder(folder: Path, kind: str, manifest: dict[str, Any]) -> Iterator[Path]:
    """Yield a scratch folder that becomes `folder` once the block succeeds.

    Files that the user added to an earlier version of the folder are kept.
    """
    folder = folder.resolve()
    check_output_folder(folder, kind)
    with _scratch_beside(folder) as scratch:
        new, old = scratch / "new", scratch / "old"
        new.mkdir()
        yield new
        header = {"kind": kind, "format": FORMAT, "postabs": __version__}
        files = sorted(path.name for path in new.iterdir())
        text = json.dumps(manifest | header | {"files": files}, indent=1)
        (new / MANIFEST).write_text(text + "\n", encoding="utf-8")
        if folder.exists():
            ours = (
                read_manifest(folder)["files"] if (folder / MANIFEST).exists() else []
            )
            skip = {*ours, *files, MANIFEST}
            shutil.copytree(
                folder,
                new,
                symlinks=True,
                dirs_exist_ok=True,
                ignore=lambda at, names: skip if Path(at) == folder else (),
            )
            folder.rename(old)
        try:
            new.rename(folder)
        finally:
            if old.exists() and not folder.exists():
                old.rename(folder)


def partial_folder(output: Path) -> Path:
    """Where work towards `output` waits, so that an interrupted job can resume."""
    output = output.resolve()
    return output.with_name(f"{output.name}.partial")
