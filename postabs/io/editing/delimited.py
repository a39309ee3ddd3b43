"""Editing CSV and TSV. Every other byte stays: delimiter, quotes and line ends."""

import csv
import io
import re

from postabs.io.editing.base import Editor, Edits
from postabs.io.escapes import csv_cell

_DELIMITERS = ",;\t|"
_BYTE_ORDER_MARK = "\ufeff"


def _raw_cells(record: str, delimiter: str) -> list[str]:
    """A record's cells as they are written, quotes included."""
    between = re.escape(delimiter)
    cell = rf'"(?:[^"]+|"")*+"|[^{between}]*'
    return re.findall(rf"({cell}){between}", record + delimiter)


def _quoted(text: str) -> str:
    text = csv_cell(text)
    if re.search(f'["\r\n{_DELIMITERS}]', text):
        return '"' + text.replace('"', '""') + '"'
    return text


def _edited_record(record: str, delimiter: str, changes: dict[int, str]) -> str:
    body = record.rstrip("\r\n")
    cells = _raw_cells(body, delimiter)
    cells += [""] * (max(changes) + 1 - len(cells))  # blank last cells may be left out
    for position, text in changes.items():
        cells[position] = _quoted(text)
    return delimiter.join(cells) + record[len(body) :]


class DelimitedEditor(Editor):
    def edited(self, content: bytes, edits: Edits) -> bytes:
        codec = self.codec(content)
        text = content.decode(codec)
        mark = _BYTE_ORDER_MARK if text.startswith(_BYTE_ORDER_MARK) else ""
        lines = io.StringIO(text.removeprefix(mark), newline="").readlines()

        headers = {
            delimiter: self.header_among(csv.reader(lines, delimiter=delimiter))
            for delimiter in _DELIMITERS
        }
        delimiter = max(headers, key=lambda each: self.layout.fit(headers[each]))

        records = [mark]
        reader = csv.reader(lines, delimiter=delimiter)
        first_line = 0  # a record may span several lines
        for number, _ in enumerate(reader, 1):
            record = "".join(lines[first_line : reader.line_num])
            first_line = reader.line_num
            if number in edits:
                changes = self.by_position(headers[delimiter], edits[number])
                record = _edited_record(record, delimiter, changes)
            records.append(record)
        return self.encoded("".join(records), codec)
