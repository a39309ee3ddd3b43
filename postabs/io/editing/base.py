"""What the editors of all formats share."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from postabs.errors import InputError
from postabs.io.layout import Layout

Edits = dict[int, dict[str, str]]  # by row number, the new text of each role's cell

_HEADER_WITHIN = 20  # rows


@dataclass
class Editor:
    """Serves one file, for as long as its header stays where it is."""

    path: Path
    layout: Layout
    encoding: str

    def edited(self, content: bytes, edits: Edits) -> bytes:
        """The file's content with some cells changed."""
        raise InputError(f"{self.path}: cannot be saved into; make it .csv or .xlsx")

    def header_among(self, rows: Iterator[Iterable[Any]]) -> list[Any]:
        """The early row that names the most columns."""
        early = [list(row) for row in islice(rows, _HEADER_WITHIN)]
        return max(early, key=self.layout.fit, default=[])

    def by_position(self, header: list[Any], cells: dict[str, str]) -> dict[int, str]:
        """The cells under their columns' positions, which count from 0."""
        names = self.layout.find(header)
        for role in cells:
            if role not in names:
                raise InputError(f"{self.path}: has no '{role}' column; add one")
        return {header.index(names[role]): text for role, text in cells.items()}

    def codec(self, content: bytes) -> str:
        """As in reading, a file that is plainly UTF-8 is taken as that."""
        with suppress(UnicodeDecodeError):
            if not content.decode("utf-8").isascii():
                return "utf-8"
        return self.encoding

    def encoded(self, text: str, codec: str) -> bytes:
        try:
            return text.encode(codec)
        except UnicodeEncodeError as error:
            raise InputError(
                f"{self.path}: its encoding, {codec}, cannot hold "
                f"{text[error.start]!r}; save the file as UTF-8"
            ) from None
