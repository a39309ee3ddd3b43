"""Changing a few cells of a table's file, and leaving all else in it as it is."""

from pathlib import Path

from postabs.io.editing.base import Editor, Edits
from postabs.io.editing.delimited import DelimitedEditor
from postabs.io.editing.records import JsonEditor, JsonLinesEditor, ParquetEditor
from postabs.io.editing.workbook import WorkbookEditor
from postabs.io.layout import Layout

__all__ = ["Editor", "Edits", "editor_for"]

_EDITORS: dict[str, type[Editor]] = {
    ".csv": DelimitedEditor,
    ".tsv": DelimitedEditor,
    ".xlsx": WorkbookEditor,
    ".json": JsonEditor,
    ".jsonl": JsonLinesEditor,
    ".parquet": ParquetEditor,
}


def editor_for(path: Path, layout: Layout, encoding: str) -> Editor:
    """The editor for a file's format."""
    kind = _EDITORS.get(path.suffix.lower(), Editor)
    return kind(path, layout, encoding)
