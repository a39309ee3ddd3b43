"""Outputs that appear whole or not at all, and never in place of a person's work."""

import hashlib
import json
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from postabs import __version__
from postabs.errors import InputError
from postabs.io import ownership
from postabs.io.ownership import file_checksum, not_overwritten
from postabs.io.replacing import move_over, scratch_beside

MANIFEST = "postabs.json"
# The version that each kind of folder is written in. By default it is 1.
FORMATS = {"system": 2, "run": 2}

# Made once, as a fingerprint may be taken of each of a million rows.
_as_json = json.JSONEncoder(sort_keys=True, default=str).encode


def _json_pieces(part: Any) -> Iterator[str]:
    """A value's JSON. An iterator of lists stands for the one list that they make."""
    if not isinstance(part, Iterator):
        yield _as_json(part)
        return
    yield "["
    for number, items in enumerate(part):
        (text,) = _json_pieces(items)
        yield ", " + text[1:-1] if number else text[1:-1]
    yield "]"


def fingerprint(*parts: Any) -> str:
    """A short checksum of anything that JSON can hold. A list may come in parts."""
    digest = hashlib.sha256()
    for part in parts:
        for piece in _json_pieces(part):
            digest.update(piece.encode())
    return digest.hexdigest()[:16]


def weights_checksum(folder: Path) -> str:
    """What stands in for a revision when a model is a folder."""
    weights = sorted(folder.glob("*.safetensors"))
    return fingerprint([file_checksum(path) for path in weights])


class _Section(dict[str, Any]):
    """A manifest, or an object inside one. A missing key is the file's fault."""

    path: Path

    def __missing__(self, key: str) -> NoReturn:
        raise InputError(f"{self.path}: damaged (it has no '{key}')")


@contextmanager
def using_manifest(folder: Path) -> Iterator[None]:
    """Around code that builds objects from a manifest: bad values are an InputError."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{folder / MANIFEST}: damaged ({error})") from None


def read_manifest(folder: Path, kind: str | None = None) -> dict[str, Any]:
    """A folder's manifest. Asking it for a key that it lacks raises InputError."""
    path = folder / MANIFEST

    def section(values: dict[str, Any]) -> _Section:
        made = _Section(values)
        made.path = path
        return made

    if not path.is_file():
        raise InputError(
            f"{folder}: not a postabs {kind or 'output'} folder (no {MANIFEST})"
        )
    with using_manifest(folder):
        manifest = json.loads(path.read_text(encoding="utf-8"), object_hook=section)
        found = manifest["kind"]
        newest = FORMATS.get(found, 1)
        if manifest["format"] > newest:
            raise InputError(
                f"{folder}: format {manifest['format']} needs a newer postabs "
                f"(this one reads up to {newest})"
            )
    if kind and found != kind:
        raise InputError(f"{folder}: holds a {found}, not a {kind}")
    return manifest


def check_output_file(path: Path, entries: Collection[str] = ()) -> None:
    """Refuse, before any slow work, a file that `writing_file` may not replace."""
    if ownership.is_vacant(path):
        return
    receipt = ownership.check_untouched(path)
    if not set(receipt.entries) <= set(entries):
        raise not_overwritten(path, "holds reviews or labels that would be lost")


@contextmanager
def writing_file(
    path: Path,
    entries: Collection[str] = (),
    check: Callable[[Path, Collection[str]], None] = check_output_file,
) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` once the block succeeds.

    Args:
        path: The output.
        entries: Fingerprints of the reviews or labels in the new file.
        check: Raises if what is at `path` may not be replaced. It runs last, under the
            file's lock, as someone may have worked on the file meanwhile.
    """
    with scratch_beside(path.resolve()) as scratch:
        new = scratch / path.name
        yield new
        receipt = ownership.Receipt(file_checksum(new), sorted(entries))
        with ownership.locked(path):
            if not path.exists():
                ownership.retire_journal(path)
            elif path.is_dir() or file_checksum(path) != receipt.checksum:
                check(path, entries)
            move_over(new, path)
            ownership.write_receipt(path, receipt)


def _files_in(folder: Path) -> list[str]:
    """All files at any depth, by relative name."""
    paths = [path for path in folder.rglob("*") if path.is_file() or path.is_symlink()]
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def _our_files(folder: Path) -> set[str]:
    """The files that postabs wrote in a folder. One that was edited is refused."""
    if not (folder / MANIFEST).exists():
        return set()
    manifest = read_manifest(folder)
    if "checksums" not in manifest:  # version 0.1 kept only the top-level names
        listed = manifest["files"]
        names = [name for name in _files_in(folder) if name.split("/")[0] in listed]
        return {MANIFEST, *names}

    for name, checksum in manifest["checksums"].items():
        path = folder / name
        if path.is_file() and file_checksum(path) != checksum:
            raise not_overwritten(path, "was changed after postabs wrote it")
    return {MANIFEST, *manifest["checksums"]}


def check_output_folder(folder: Path, kind: str) -> None:
    """Refuse, before any slow work, a folder that `writing_folder` may not replace."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    try:
        read_manifest(folder, kind)
    except InputError as error:
        raise InputError(
            f"{error}; it will not be overwritten, so choose another folder"
        ) from None
    with using_manifest(folder):
        _our_files(folder)


def _write_manifest(folder: Path, kind: str, manifest: dict[str, Any]) -> None:
    for notes in list(folder.rglob(ownership.NOTES)):
        shutil.rmtree(notes)  # the manifest's checksums take the place of receipts
    header = {
        "kind": kind,
        "format": FORMATS.get(kind, 1),
        "postabs": __version__,
        "files": sorted(path.name for path in folder.iterdir()),
        "checksums": {name: file_checksum(folder / name) for name in _files_in(folder)},
    }
    text = json.dumps(manifest | header, indent=1)
    (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")


def _keep_users_files(folder: Path, new: Path) -> None:
    """Copy into `new` whatever people have added to `folder`."""
    ours = _our_files(folder)
    for name in _files_in(folder):
        if name not in ours and (new / name).exists():
            raise not_overwritten(folder / name, "was not written by postabs")

    def skipped(directory: str, names: list[str]) -> list[str]:
        inside = Path(directory).relative_to(folder)
        return [name for name in names if (inside / name).as_posix() in ours]

    shutil.copytree(folder, new, symlinks=True, dirs_exist_ok=True, ignore=skipped)
    for subfolder in {(new / name).parent for name in ours}:
        if subfolder.is_dir() and not any(subfolder.iterdir()):
            subfolder.rmdir()


@contextmanager
def writing_folder(folder: Path, kind: str, manifest: dict[str, Any]) -> Iterator[Path]:
    """Yield a scratch folder that becomes `folder` once the block succeeds.

    Files that the user added to an earlier version of the folder are kept.
    """
    folder = folder.resolve()
    check_output_folder(folder, kind)
    with scratch_beside(folder) as scratch:
        new = scratch / "new"
        old = scratch / "old"
        new.mkdir()
        yield new
        _write_manifest(new, kind, manifest)
        try:
            if folder.exists():
                _keep_users_files(folder, new)
                folder.rename(old)
            new.rename(folder)
        finally:
            if old.exists() and not folder.exists():
                old.rename(folder)
