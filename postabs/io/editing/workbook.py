"""Editing xlsx, in the XML of the cells themselves.

Loading and saving with openpyxl would drop charts, pictures and formulas' values, and
takes seconds on a large sheet.
"""

import io
import posixpath
import re
import zipfile
from html import escape
from pathlib import Path
from xml.etree import ElementTree

from postabs.errors import InputError
from postabs.io.editing.base import Editor, Edits
from postabs.io.escapes import xlsx_text
from postabs.io.layout import Layout

_RELATION_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_PREFIX = re.compile(r"<(\w+:)?sheetData\b")  # some programs write <x:row> for <row>


def _worksheet_part(archive: zipfile.ZipFile, title: str) -> str:
    """The name, within the archive, of a worksheet's XML."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    ids = {
        tab.get("name"): tab.get(_RELATION_ID) for tab in book.findall(".//{*}sheet")
    }
    relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {each.get("Id"): each.attrib["Target"] for each in relations}
    return posixpath.join("/xl", targets[ids[title]]).removeprefix("/")


def _cell_xml(prefix: str, address: str, old: str, text: str) -> str:
    """A text cell, in the style of the cell that it replaces."""
    style = re.search(r'\ss="\d+"', old.partition(">")[0])
    opening = f'<{prefix}c r="{address}"{style[0] if style else ""}'
    if not text:
        return f"{opening}/>"
    content = escape(xlsx_text(text), quote=False)
    string = f'<{prefix}t xml:space="preserve">{content}</{prefix}t>'
    return f'{opening} t="inlineStr"><{prefix}is>{string}</{prefix}is></{prefix}c>'


class WorkbookEditor(Editor):
    def __init__(self, path: Path, layout: Layout, encoding: str) -> None:
        """Find the table now, as that takes longer than a save."""
        import openpyxl

        super().__init__(path, layout, encoding)
        content = io.BytesIO(path.read_bytes())
        headers = {}
        for sheet in openpyxl.load_workbook(content, read_only=True).worksheets:
            sheet.reset_dimensions()  # not every program writes true ones
            headers[sheet.title] = self.header_among(sheet.iter_rows(values_only=True))
        self.title = max(headers, key=lambda each: layout.fit(headers[each]))
        self.header = headers[self.title]

    def edited(self, content: bytes, edits: Edits) -> bytes:
        saved = io.BytesIO()
        with (
            zipfile.ZipFile(io.BytesIO(content)) as old,
            zipfile.ZipFile(saved, "w") as new,
        ):
            part = _worksheet_part(old, self.title)
            for member in old.infolist():
                data = old.read(member)
                if member.filename == part:
                    data = self._edited_worksheet(data.decode(), edits).encode()
                new.writestr(member, data, compresslevel=1)
        return saved.getvalue()

    def _edited_worksheet(self, xml: str, edits: Edits) -> str:
        opening = _PREFIX.search(xml)
        prefix = (opening[1] or "") if opening else ""
        pieces = []
        done = 0
        for number in sorted(edits):
            row = re.compile(rf'<{prefix}row\s[^>]*?\br="{number}"[^>]*>')
            found = row.search(xml, done)
            if not found:
                raise InputError(
                    f"{self.path}: its rows are not numbered; "
                    "save it once from a spreadsheet"
                )
            end = xml.index(f"</{prefix}row>", found.end())
            cells = self._edited_row(xml[found.end() : end], prefix, number, edits)
            pieces += [xml[done : found.end()], cells]
            done = end
        return "".join([*pieces, xml[done:]])

    def _edited_row(self, xml: str, prefix: str, number: int, edits: Edits) -> str:
        from openpyxl.utils import column_index_from_string, get_column_letter

        cells = {}  # each cell's XML by its column, which counts from 1
        column = 0
        pattern = rf"<{prefix}c\b([^>]*?)(?:/>|>.*?</{prefix}c>)"
        for cell in re.finditer(pattern, xml, re.DOTALL):
            letters = re.search(r'\sr="([A-Z]+)', cell[1])
            column = column_index_from_string(letters[1]) if letters else column + 1
            cells[column] = cell[0]

        changes = self.by_position(self.header, edits[number])
        for position, text in changes.items():
            address = f"{get_column_letter(position + 1)}{number}"
            old = cells.get(position + 1, "")
            if re.search(rf"<{prefix}f\b", old):
                raise InputError(
                    f"{self.path}: cell {address} holds a formula, "
                    "and will not be overwritten"
                )
            cells[position + 1] = _cell_xml(prefix, address, old, text)
        return "".join(cells[column] for column in sorted(cells))
