"""What python-calamine does not report, taken from a workbook's XML.

That is formulas, errors, a sheet's range before room is made for it, and the merged cells of ods.
openpyxl has those of xlsx, but takes ten times as long as reading the cells does.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from xml.etree import ElementTree

from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from fairreport.data import limits

_ERROR_CELL = re.compile(rb"""(<(?:\w+:)?c\s[^<>]*?\bt=)["']e["']""")
_ROW = re.compile(rb"""<(?:\w+:)?row\s[^>]*?\br=["'](\d+)""")
_ROWS_END = re.compile(rb"</(?:\w+:)?sheetData>")
_FILLED_CELL = re.compile(rb"""r=["']([A-Z]{1,3})(\d+)["'][^>]*(?<!/)>(?!</)""")
# What follows a cell's address: its other attributes, its formula, and any stored result.
_FORMULA = (
    rb"""["']([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*<[^>]*>)\s*(<(?:\w+:)?(?:v|is)\b)?"""
    rb"""[^>]*>([^<]*)"""
)
# Programs that cannot calculate ask the next one to, which drops the request when it saves.
_LEFT_TO_CALCULATE = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)|calcOnSave=["'](?:0|false)""")
_ODS_SPAN = re.compile(rb"""(?:rows|columns)-spanned=["'](?!1["'])[^>]*>""")
_WIDTHS = (26, 702, 18_278)  # how many columns have names of up to one, two and three letters
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class Merge(NamedTuple):
    """Rows and columns count from 0, and the last of each is included."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass(frozen=True)
class SheetMarkup:
    """One sheet of an xlsx file."""

    xml: bytes
    left_to_calculate: bool

    @cached_property
    def has_formulas(self) -> bool:
        return any(end in self.xml for end in (b"</f>", b":f>"))

    def uncalculated(self, column: int, rows: range) -> list[int]:
        """The rows, from 1, whose formulas in this column have no result."""
        address = rb"""r=["']%s(\d+)""" % xl_col_to_name(column).encode()
        absent, doubtful, calculated = [], [], False
        for row, attributes, stored, value in re.findall(address + _FORMULA, self.xml):
            if int(row) not in rows:
                continue
            if not stored:
                absent.append(int(row))
            elif value == b"0" and self.left_to_calculate:
                doubtful.append(int(row))
            elif value or b"str" in attributes.lower():
                calculated = True
            else:
                doubtful.append(int(row))
        # A 0 or a blank is a true result where other formulas of the column have theirs.
        return absent if calculated else sorted(absent + doubtful)

    @cached_property
    def strays(self) -> list[str]:
        """The lowest and the rightmost cell, if the range up to them is huge and nearly empty."""
        last = self.xml.rfind(b"row ")
        row = _ROW.search(self.xml, max(self.xml.rfind(b"<", 0, last), 0))
        height = int(row[1]) if row else 2**20
        allowed = max(limits.MAX_SPARSE_CELLS, len(self.xml))
        # Finding every cell is slow, and the length of the columns' names mostly settles it.
        letters = sum(height * width <= allowed for width in _WIDTHS)
        if not re.search(rb"""r=["'][A-Z]{%d}""" % (letters + 1), self.xml):
            return []
        cells = _FILLED_CELL.findall(self.xml)
        if not cells:
            return []
        lowest = b"".join(max(cells, key=lambda cell: int(cell[1])))
        rightmost = b"".join(max(cells, key=lambda cell: (len(cell[0]), cell[0])))
        if (_place(lowest)[0] + 1) * (_place(rightmost)[1] + 1) <= allowed:
            return []
        return list(dict.fromkeys([lowest.decode(), rightmost.decode()]))

    def head(self) -> bytes:
        """The sheet without the rows below those in which a header is looked for."""
        below = (row for row in _ROW.finditer(self.xml) if int(row[1]) > limits.HEAD_ROWS)
        start, end = next(below, None), _ROWS_END.search(self.xml)
        return self.xml[: start.start()] + self.xml[end.start() :] if start and end else self.xml


class Package:
    """The files inside an xlsx, xlsb or ods workbook."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        with zipfile.ZipFile(io.BytesIO(content)) as book:
            self._parts = {name: book.read(name) for name in book.namelist()}

    @property
    def is_binary(self) -> bool:
        return any(name.lower().endswith("workbook.bin") for name in self._parts)

    @cached_property
    def _sheet_parts(self) -> dict[str, tuple[str, SheetMarkup]]:
        names = {name.lower().replace("\\", "/"): name for name in self._parts}
        book = min((each for each in names if each.endswith("workbook.xml")), key=len, default="")
        folder, file = posixpath.split(book)
        links = names.get(posixpath.join(folder, "_rels", f"{file}.rels"))
        if links is None:
            return {}
        paths = {
            link.get("Id"): posixpath.normpath(posixpath.join("/", folder, link.get("Target", "")))
            for link in ElementTree.fromstring(self._parts[links])
        }
        xml, found = self._parts[names[book]], {}
        pending = _LEFT_TO_CALCULATE.search(xml) is not None
        for sheet in ElementTree.fromstring(xml).iterfind(".//{*}sheet"):
            link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
            path = paths.get(link, "").lower().lstrip("/")
            # Some writers give the path from the top without a slash.
            if part := names.get(path) or names.get(path.removeprefix(f"{folder}/")):
                found[sheet.get("name", "")] = part, SheetMarkup(self._parts[part], pending)
        return found

    def sheet(self, name: str) -> SheetMarkup | None:
        return self._sheet_parts[name][1] if name in self._sheet_parts else None

    @property
    def is_ods(self) -> bool:
        return "content.xml" in self._parts

    def ods_merges(self, name: str) -> list[Merge]:
        return [merge for sheet, merge in self._ods_merges if sheet == name]

    @cached_property
    def _ods_merges(self) -> list[tuple[str, Merge]]:
        xml = self._parts["content.xml"]
        # Parsing is slow, so it stops at the last merged cell, which is often a title.
        end = max((span.end() for span in _ODS_SPAN.finditer(xml)), default=0)
        return list(_spans(xml[:end]))

    def readable(self) -> bytes:
        """The workbook with error cells as text, since the reader takes #DIV/0! for empty.

        It also makes room for a sheet's whole range, so one with strays is cut to its head.
        """
        sheets = self._sheet_parts.values()
        changed = {part: markup.head() for part, markup in sheets if markup.strays}
        for name, xml in (self._parts | changed).items():
            if b't="e"' in xml or b"t='e'" in xml:
                changed[name] = _ERROR_CELL.sub(rb'\1"str"', xml)
        if not changed:
            return self._content
        rewritten = io.BytesIO()
        with zipfile.ZipFile(rewritten, "w") as book:
            for name, xml in (self._parts | changed).items():
                book.writestr(name, xml)
        return rewritten.getvalue()


def _place(address: bytes) -> tuple[int, int]:
    row, column = xl_cell_to_rowcol(address.decode())
    return row, column


def _spans(xml: bytes) -> Iterator[tuple[str, Merge]]:
    parser: ElementTree.XMLPullParser[ElementTree.Element] = ElementTree.XMLPullParser(["start"])
    sheet, row, next_row, column = "", 0, 0, 0

    def number(element: ElementTree.Element, name: str) -> int:
        return int(element.get(f"{_TABLE}number-{name}", 1))

    for start in range(0, len(xml), 2**20):
        parser.feed(xml[start : start + 2**20])
        for *_, element in parser.read_events():
            assert isinstance(element, ElementTree.Element)
            tag = element.tag.removeprefix(_TABLE)
            if tag == "table":
                sheet, next_row = element.get(f"{_TABLE}name", ""), 0
            elif tag == "table-row":
                row, next_row, column = next_row, next_row + number(element, "rows-repeated"), 0
            elif tag in ("table-cell", "covered-table-cell"):
                height, width = number(element, "rows-spanned"), number(element, "columns-spanned")
                if height * width > 1:
                    yield sheet, Merge(row, column, row + height - 1, column + width - 1)
                column += number(element, "columns-repeated")
            element.clear()
