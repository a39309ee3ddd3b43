"""Editing the formats whose rows are records: JSON, JSON Lines and Parquet."""

import io
import json
from typing import Any

from postabs.errors import InputError
from postabs.io.editing.base import Editor, Edits


def _update(editor: Editor, record: dict[str, Any], cells: dict[str, str]) -> None:
    names = editor.layout.find(record)
    for role, text in cells.items():
        record[names.get(role, role)] = text


class JsonEditor(Editor):
    def edited(self, content: bytes, edits: Edits) -> bytes:
        codec = self.codec(content)
        records = json.loads(content.decode(codec).removeprefix("\ufeff"))
        if not isinstance(records, list):
            raise InputError(
                f"{self.path}: to be saved into, it must be a list of rows"
            )
        for number, cells in edits.items():
            _update(self, records[number - 1], cells)
        return self.encoded(json.dumps(records, ensure_ascii=False, indent=1), codec)


class JsonLinesEditor(Editor):
    def edited(self, content: bytes, edits: Edits) -> bytes:
        codec = self.codec(content)
        lines = io.StringIO(content.decode(codec), newline="").readlines()
        for number, cells in edits.items():
            line = lines[number - 1]
            written = line.removeprefix("\ufeff").strip()
            record = json.loads(written)
            _update(self, record, cells)
            rewritten = json.dumps(record, ensure_ascii=False)
            lines[number - 1] = line.replace(written, rewritten)
        return self.encoded("".join(lines), codec)


class ParquetEditor(Editor):
    def edited(self, content: bytes, edits: Edits) -> bytes:
        import pyarrow
        from pyarrow import parquet

        table = parquet.read_table(io.BytesIO(content))
        names = table.column_names
        columns: dict[int, list[str | None]] = {}
        for number, cells in edits.items():
            for position, text in self.by_position(names, cells).items():
                if position not in columns:
                    columns[position] = table[position].cast("string").to_pylist()
                columns[position][number - 1] = text
        for position, texts in columns.items():
            table = table.set_column(position, names[position], pyarrow.array(texts))
        saved = io.BytesIO()
        parquet.write_table(table, saved)
        return saved.getvalue()
