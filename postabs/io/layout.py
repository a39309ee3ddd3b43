"""Flat tables as people keep them: finding the header, and what each column means."""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import Any

import pandas as pd

from postabs.errors import InputError, argument
from postabs.io import files
from postabs.io.batches import ABSENT, Batch, Record, in_parts
from postabs.io.cells import is_missing

Rows = Iterable[tuple[str, Any]]  # each row's place, and its cells by column name
Aliases = Mapping[str, tuple[str, ...]]  # by role, the names that its column may have

ID_NAMES = ("id", "qid", "question id")
PASSAGE_NAMES = (
    "context",
    "passage",
    "paragraph",
    "document",
    "contexts",
    "passages",
    "retrieved contexts",
)
QUESTION_COLUMNS: Aliases = {
    "question": ("question", "questions", "query", "question text"),
    "context": (*PASSAGE_NAMES, "text"),
    "id": ID_NAMES,
    "answers": (
        "answers",
        "answer",
        "gold",
        "gold answer",
        "gold answers",
        "answer text",
        "label",
        "ground truth",
        "ground truths",
    ),
    "answer_start": ("answer start",),
    "is_impossible": ("is impossible",),
    "group": ("group", "title", "article", "document id", "doc id"),
}
_HEADER_WITHIN = 20  # rows
_COLUMNS_ARGUMENT = argument("columns")


def plain_name(name: Any) -> str:
    """A column's name without its case and its kind of spacing."""
    return re.sub(r"[\s_-]+", " ", str(name)).strip().casefold()


def _blank(cell: Any) -> bool:
    return not cell.strip() if isinstance(cell, str) else is_missing(cell)


class Layout:
    """Which columns are wanted, and under what names.

    Args:
        aliases: By role, the usual names of its column, as `plain_name` gives them.
        required: The roles that a table must have.
        chosen: By role, the name that the user gave. The empty name ignores a role.
        option: The argument by which a user names a column, for advice in errors.
        unused: Roles that change no result, so two columns may well fit one.

    Attributes:
        roles: By role, the column that fills it in the header that was last accepted.
    """

    def __init__(
        self,
        aliases: Aliases,
        required: tuple[str, ...],
        chosen: Mapping[str, str] | None = None,
        option: str | None = _COLUMNS_ARGUMENT,
        unused: Collection[str] = (),
    ) -> None:
        self.chosen = dict(chosen or {})
        self.option = option
        self.unused = unused
        self.roles: dict[str, Any] = {}
        self.required = set(required)

        taken = set(map(plain_name, self.chosen.values()))
        self.aliases = {}
        for role, names in aliases.items():
            self.aliases[role] = tuple(name for name in names if name not in taken)
        for role, name in self.chosen.items():
            if role not in aliases:
                raise InputError(
                    f"no column can serve as '{role}': choose from {', '.join(aliases)}"
                )
            self.aliases[role] = (plain_name(name),) if name else ()
            if name:
                self.required.add(role)

    def _fitting(self, header: Iterable[Any]) -> dict[str, list[Any]]:
        """By role, the columns that could fill it, in the order of its aliases."""
        columns: dict[str, list[Any]] = {}
        for name in header:
            columns.setdefault(plain_name(name), []).append(name)
        fitting: dict[str, list[Any]] = {}
        for role, names in self.aliases.items():
            for name in names:
                if name in columns:
                    fitting.setdefault(role, []).extend(columns[name])
        return fitting

    def find(self, header: Iterable[Any]) -> dict[str, Any]:
        """By role, the first column that could fill it. Nothing is refused."""
        return {role: columns[0] for role, columns in self._fitting(header).items()}

    def fit(self, header: Iterable[Any]) -> tuple[bool, int]:
        """Whether a row has every required column, and how many of the wanted ones."""
        roles = set(self._fitting(header))
        return self.required <= roles, len(roles)

    def require(self, header: Iterable[Any], where: str) -> dict[str, Any]:
        """Each role's column, unless one is missing or two could fill one role."""
        header = list(header)
        fitting = self._fitting(header)
        missing = sorted(self.required - set(fitting))
        if missing:
            raise self._lacks(missing[0], header, where)
        for role, columns in fitting.items():
            if len(columns) > 1 and role not in self.unused:
                raise self._has_two(role, columns, where)
        self.roles = {role: columns[0] for role, columns in fitting.items()}
        return self.roles

    def _lacks(self, role: str, header: list[Any], where: str) -> InputError:
        name = next(iter(self.aliases[role]), role)
        seen = ", ".join(repr(str(column)[:30]) for column in header[:20])
        message = f"{where}: no '{name}' column among {seen or 'nothing'}"
        if self.option:
            message += f"; name it with {self.option} {role}=NAME"
        return InputError(message)

    def _has_two(self, role: str, columns: list[Any], where: str) -> InputError:
        names = " and ".join(f"'{column}'" for column in columns)
        message = f"{where}: the columns {names} could each be the {role}"
        if self.option:
            message += f"; choose one with {self.option} {role}=NAME"
        return InputError(message)

    def _refuse_nested(self, row: dict[Any, Any], where: str) -> None:
        """Naming a column cannot help if the fields lie inside another field."""
        if self.fit(row)[0]:
            return
        for name, cell in row.items():
            if isinstance(cell, dict) and self.fit(cell)[0]:
                raise InputError(
                    f"{where}: the fields are nested inside '{name}'; export a flat "
                    "table, such as Label Studio's JSON-MIN"
                )

    def matched(
        self, rows: Rows
    ) -> Iterator[tuple[str, dict[Any, Any], dict[str, Any]]]:
        """The rows that are not blank, each with its place and its columns by role."""
        header: list[Any] | None = None
        for where, row in rows:
            if not isinstance(row, dict):
                raise InputError(f"{where}: expected an object with named fields")
            if all(map(_blank, row.values())):
                continue
            if header != list(row):  # in JSON, each row has its own
                header = list(row)
                self._refuse_nested(row, where)
                roles = self.require(header, where)
            yield where, row, roles

    def records(self, rows: Rows) -> Iterator[Record]:
        """Each row by role."""
        for where, row, roles in self.matched(rows):
            yield Record(where, {role: row[name] for role, name in roles.items()})

    def batches(self, rows: Rows, also_keep: Collection[str] = ()) -> Iterator[Batch]:
        """The rows as columns. Those of `also_keep` stay among the others too."""
        for part in in_parts(self.matched(rows)):
            batch = Batch()
            for roles, alike in itertools.groupby(part, itemgetter(2)):
                batch.extend(_as_batch(list(alike), roles, also_keep))
            yield batch


def _as_batch(
    matched: list[Any], roles: dict[str, Any], also_keep: Collection[str]
) -> Batch:
    """Rows in which the same columns fill the roles."""
    rows = list(map(itemgetter(1), matched))
    batch = Batch(list(map(itemgetter(0), matched)))
    for role, name in roles.items():
        batch.cells[role] = list(map(itemgetter(name), rows))
    used = {roles[role] for role in roles if role not in also_keep}
    for name in dict.fromkeys(itertools.chain.from_iterable(rows)):
        if name not in used:
            batch.others[name] = [row.get(name, ABSENT) for row in rows]
    return batch


def frame_rows(frame: pd.DataFrame, name: str) -> Rows:
    """A DataFrame's rows. Ids that were made its index are a column again."""
    index = frame.index.name
    if plain_name(index) in ID_NAMES and index not in frame:
        frame = frame.reset_index()
    header = list(frame.columns)
    rows = frame.astype(object).itertuples(index=False, name=None)
    for number, cells in enumerate(rows, 1):
        yield f"{name}, row {number}", dict(zip(header, cells, strict=True))


def list_rows(items: Any, name: str) -> Rows:
    """The rows of a list of dicts."""
    if not isinstance(items, list):
        raise InputError(f"{name}: expected a list of rows")
    return ((f"{name}, item {number}", item) for number, item in enumerate(items, 1))


def _keyed_rows(document: dict[str, Any], name: str) -> Rows:
    """An object from id to a row, or to a list of rows with the best first."""
    for key, row in document.items():
        if isinstance(row, list) and row:
            row = row[0]
        if isinstance(row, dict) and set(map(plain_name, row)).isdisjoint(ID_NAMES):
            row = {"id": key} | row
        yield f"{name}, key '{key}'", row


def json_rows(document: Any, layout: Layout, name: str) -> Rows:
    """The rows of a table in JSON, in any of the shapes that pandas writes."""
    if not isinstance(document, dict):
        return list_rows(document, name)
    data = document.get("data")
    with files.reading(Path(name)):
        if isinstance(data, list) and isinstance(document.get("columns"), list):
            frame = pd.DataFrame(data, columns=document["columns"], dtype=object)
            return frame_rows(frame, name)
        if isinstance(data, list):
            return list_rows(data, name)
        if not all(isinstance(part, dict | list) for part in document.values()):
            raise InputError(
                f"{name}: expected a list of rows, each an object with "
                + ", ".join(sorted(layout.required))
            )
        if layout.fit(document)[1]:  # the keys are the columns
            return frame_rows(pd.DataFrame(document, dtype=object), name)
    return _keyed_rows(document, name)


@dataclass
class _Table:
    """A grid, and the row that is most like its header."""

    grid: files.Grid
    header_row: int  # counted from 1
    header: list[Any]


def _find_table(grid: files.Grid, layout: Layout) -> _Table:
    """The header names the most columns. A title such as "Questions" names one."""
    early = []
    with suppress(InputError):  # quotes make no sense under the wrong delimiter
        for number, row in enumerate(itertools.islice(grid(), _HEADER_WITHIN), 1):
            early.append(_Table(grid, number, row))
    empty = _Table(grid, 1, [])
    return max(early, key=lambda table: layout.fit(table.header), default=empty)


def _column_names(table: _Table, path: Path) -> list[str]:
    names = ["" if _blank(cell) else str(cell).strip() for cell in table.header]
    seen = set()
    for name in map(plain_name, filter(None, names)):
        if name in seen:
            raise InputError(
                f"{path}, row {table.header_row}: two columns are named '{name}'"
            )
        seen.add(name)
    return names


def _grid_rows(grids: list[files.Grid], layout: Layout, path: Path) -> Rows:
    """The rows of the grid with the best header, among sheets or delimiters."""
    tables = [_find_table(grid, layout) for grid in grids]
    table = max(tables, key=lambda table: layout.fit(table.header))
    names = _column_names(table, path)
    layout.require(filter(None, names), str(path))
    complete = sum(layout.fit(table.header)[0] for table in tables)
    if files.suffix(path) == ".xlsx" and complete > 1:
        raise InputError(
            f"{path}: {complete} sheets hold such a table; keep one in the file"
        )

    place = f"{path}, row "
    width = len(names)
    below = itertools.islice(table.grid(), table.header_row, None)
    for number, cells in enumerate(below, table.header_row + 1):
        if cells == table.header:  # files that were pasted together repeat it
            continue
        if len(cells) < width:
            cells = cells + [""] * (width - len(cells))
        elif len(cells) > width and not all(map(_blank, cells[width:])):
            raise InputError(
                f"{place}{number}: more cells than the header has; quote text that "
                "holds the delimiter"
            )
        row = dict(zip(names, cells))  # noqa: B905 (any cells left over are blank)
        row.pop("", None)  # the columns with no name
        yield f"{place}{number}", row


def file_rows(path: Path, layout: Layout, encoding: str = "utf-8") -> Rows:
    """The rows of a file, in the format that its extension names."""
    match files.suffix(path):
        case ".csv" | ".tsv" | ".txt":
            return _grid_rows(files.csv_grids(path, encoding), layout, path)
        case ".xlsx":
            return _grid_rows(files.xlsx_grids(path), layout, path)
        case ".parquet":
            return frame_rows(files.read_parquet(path), str(path))
        case ".json":
            return json_rows(files.read_json(path, encoding), layout, str(path))
        case ".jsonl" | ".ndjson":
            return files.json_lines(files.read_text(path, encoding), path)
    raise InputError(
        f"{path}: unknown format; use .json, .jsonl, .csv, .tsv, .xlsx or .parquet"
    )


def source_rows(source: Any, layout: Layout, encoding: str = "utf-8") -> Rows:
    """The rows of a file, a DataFrame or a list of dicts."""
    if isinstance(source, str | Path):
        return file_rows(Path(source), layout, encoding)
    if isinstance(source, pd.DataFrame):
        return frame_rows(source, "table")
    return list_rows(source, "table")


def source_name(source: Any) -> str:
    """How errors name a source of rows."""
    return str(source) if isinstance(source, str | Path) else "table"
