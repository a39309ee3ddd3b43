"""Replies on disk, so that none is paid for twice. Only their owner can read them."""

import hashlib
import json
import os
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from postabs.errors import InputError


def _private_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "postabs")
    folder = Path(os.environ.get("POSTABS_CACHE") or usual).expanduser() / "replies"
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        # Its owner could read the answers, and could plant some.
        if sys.platform != "win32" and folder.stat().st_uid != os.getuid():
            raise PermissionError(0, "it belongs to another user")
        folder.chmod(0o700)
        tempfile.TemporaryFile(dir=folder).close()  # fail before anything is paid for
    except OSError as error:
        raise InputError(
            f"{folder}: cannot keep the server's replies here ({error.strerror}); set "
            "POSTABS_CACHE to a folder of your own"
        ) from None
    return folder


class Cache:
    """A file for each dataclass. Of its key, only a checksum is stored."""

    def __init__(self) -> None:
        self.folder = _private_folder()

    def get[Record](self, key: Any, kind: type[Record]) -> Record | None:
        """The record, or None if it is missing or damaged."""
        try:
            return kind(**json.loads(self._path(key).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def put(self, key: Any, record: Any) -> None:
        """Store a record whole or not at all, whatever else is writing."""
        if not self.folder.exists():  # the user has just emptied the cache
            _private_folder()
        with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as scratch:
            scratch.write(json.dumps(asdict(record)).encode())
        Path(scratch.name).replace(self._path(key))

    def forget(self, key: Any) -> None:
        self._path(key).unlink(missing_ok=True)

    def _path(self, key: Any) -> Path:
        checksum = hashlib.sha256(json.dumps(key, sort_keys=True).encode())
        return self.folder / f"{checksum.hexdigest()}.json"
