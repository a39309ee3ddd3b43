"""Flat tables as people keep them: finding the header, and what each column means."""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from postabs.errors import InputError
from postabs.io import files
from postabs.io.cells import is_missing

Record = dict[str, Any]  # one row's cells by role
Rows = Iterable[tuple[str, Any]]  # each row's place, and its cells by column name
Aliases = Mapping[str, tuple[str, ...]]

ID_NAMES = ("id", "qid", "question id")
QUESTION_COLUMNS: Aliases = {
    "question": ("question", "questions", "query", "question text"),
    "context": ("context", "passage", "paragraph", "document", "text"),
    "id": ID_NAMES,
    "answers": (
        "answers",
        "answer",
        "gold",
        "gold answer",
        "gold answers",
        "answer text",
        "label",
    ),
    "answer_start": ("answer start",),
    "group": ("group", "title", "article", "document id", "doc id"),
}
_HEADER_WITHIN = 20  # rows


def plain_name(name: Any) -> str:
    return re.sub(r"[\s_-]+", " ", str(name)).strip().casefold()


def _blank(cell: Any) -> bool:
    return not cell.strip() if isinstance(cell, str) else is_missing(cell)


class Layout:
    """Which columns are wanted, under what names. `chosen` overrides the usual names; "" ignores a role."""

    def __init__(
        self,
        aliases: Aliases,
        required: tuple[str, ...],
        chosen: Mapping[str, str] | None = None,
        option: str | None = "--column",
    ) -> None:
        chosen, self.option = chosen or {}, option
        if unknown := set(chosen) - set(aliases):
            raise InputError(
                f"no column can serve as '{unknown.pop()}': choose from {', '.join(aliases)}"
            )
        taken = set(map(plain_name, chosen.values()))
        self.aliases = {
            role: tuple(name for name in names if name not in taken)
            for role, names in aliases.items()
        }
        self.aliases |= {
            role: (plain_name(name),) if name else () for role, name in chosen.items()
        }
        self.required = {*required, *(role for role, name in chosen.items() if name)}

    def find(self, header: Iterable[Any]) -> dict[str, Any]:
        """Role to column, for the roles that the header has. Earlier aliases win."""
        columns = {plain_name(name): name for name in header}
        found = {
            role: [columns[name] for name in names if name in columns]
            for role, names in self.aliases.items()
        }
        return {role: names[0] for role, names in found.items() if names}

    def fit(self, header: Iterable[Any]) -> tuple[bool, int]:
        """Whether a row has every required column, and how many of the wanted ones."""
        return self.required <= set(found := self.find(header)), len(found)

    def require(self, header: Iterable[Any], where: str) -> dict[str, Any]:
        found = self.find(header := list(header))
        if missing := sorted(self.required - set(found)):
            seen = ", ".join(repr(str(name)[:30]) for name in header[:20]) or "nothing"
            advice = (
                f"; name it with {self.option} {missing[0]}=NAME" if self.option else ""
            )
            raise InputError(
                f"{where}: no '{self.aliases[missing[0]][0]}' column among {seen}{advice}"
            )
        return found

    def matched(
        self, rows: Rows
    ) -> Iterator[tuple[str, dict[Any, Any], dict[str, Any]]]:
        """The rows that are not blank, each with its place and its columns by role."""
        header: list[Any] | None = None
        for where, row in rows:
            if not isinstance(row, dict):
                raise InputError(f"{where}: expected an object with named fields")
            if not all(map(_blank, row.values())):
                if header != list(row):
                    header, roles = list(row), self.require(row, where)
                yield where, row, roles

    def records(self, rows: Rows, also_keep: Collection[str] = ()) -> Iterator[Record]:
        """Cells by role. Under `others` are the remaining columns, and those of the roles in `also_keep`."""
        for where, row, roles in self.matched(rows):
            used = [name for role, name in roles.items() if role not in also_keep]
            others = {name: cell for name, cell in row.items() if name not in used}
            yield {role: row[name] for role, name in roles.items()} | {
                "where": where,
                "others": others,
            }


def frame_rows(frame: pd.DataFrame, name: str) -> Rows:
    cells = frame.astype(object).itertuples(index=False, name=None)
    return (
        (f"{name}, row {n}", dict(zip(frame.columns, row, strict=True)))
        for n, row in enumerate(cells, 1)
    )


def list_rows(items: Any, name: str) -> Rows:
    if not isinstance(items, list):
        raise InputError(f"{name}: expected a list of rows")
    return ((f"{name}, item {number}", item) for number, item in enumerate(items, 1))


def _header(grid: files.Grid, layout: Layout) -> tuple[int, list[Any]]:
    """The early row that names the most columns, and its number. A title such as "Questions" names one."""
    early = []
    with suppress(InputError):  # quotes make no sense under the wrong delimiter
        for row in itertools.islice(grid(), _HEADER_WITHIN):
            early.append(row)
    return max(
        enumerate(early, 1),
        key=lambda numbered: layout.fit(numbered[1]),
        default=(1, []),
    )


def _grid_rows(grids: list[files.Grid], layout: Layout, path: Path) -> Rows:
    """The rows of the grid with the best header: one of a workbook's sheets, or a text's delimiters."""
    found = [(*_header(grid, layout), grid) for grid in grids]
    top, header, grid = max(found, key=lambda table: layout.fit(table[1]))
    layout.require([cell for cell in header if not _blank(cell)], str(path))
    if (
        files.suffix(path) == ".xlsx"
        and (sheets := sum(layout.fit(row)[0] for _, row, _ in found)) > 1
    ):
        raise InputError(
            f"{path}: {sheets} sheets hold such a table; keep one in the file"
        )
    names = ["" if _blank(cell) else str(cell).strip() for cell in header]
    plain = [plain_name(name) for name in names if name]
    if repeated := [name for name in plain if plain.count(name) > 1]:
        raise InputError(f"{path}, row {top}: two columns are named '{repeated[0]}'")
    for number, cells in itertools.islice(enumerate(grid(), 1), top, None):
        if not all(map(_blank, cells[len(names) :])):
            raise InputError(
                f"{path}, row {number}: more cells than the header has; quote text that holds the delimiter"
            )
        if cells != header:  # files pasted together repeat it
            row = dict(itertools.zip_longest(names, cells[: len(names)], fillvalue=""))
            yield (
                f"{path}, row {number}",
                {name: cell for name, cell in row.items() if name},
            )


def file_rows(path: Path, layout: Layout, encoding: str = "utf-8") -> Rows:
    match files.suffix(path):
        case ".csv" | ".tsv" | ".txt":
            return _grid_rows(files.csv_grids(path, encoding), layout, path)
        case ".xlsx":
            return _grid_rows(files.xlsx_grids(path), layout, path)
        case ".parquet":
            return frame_rows(files.read_parquet(path), str(path))
        case ".json":
            return list_rows(
                files.parse_json(files.read_text(path, encoding), path), str(path)
            )
        case ".jsonl" | ".ndjson":
            return files.json_lines(files.read_text(path, encoding), path)
    raise InputError(
        f"{path}: unknown format; use .json, .jsonl, .csv, .tsv, .xlsx or .parquet"
    )


def source_rows(source: Any, layout: Layout, encoding: str = "utf-8") -> Rows:
    if isinstance(source, str | Path):
        return file_rows(Path(source), layout, encoding)
    return (
        frame_rows(source, "table")
        if isinstance(source, pd.DataFrame)
        else list_rows(source, "table")
    )
