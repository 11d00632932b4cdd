"""A spreadsheet (xlsx, xls, xlsb or ods) to a Table.

That is formulas, errors, a sheet's range before room is made for it, and the merged cells of ods.
openpyxl has those of xlsx, but takes ten times as long as reading the cells does.

On a damaged one the Rust reader may panic, loop, or ask for more memory than there is. That would
print to standard error or end the process, and Python can catch neither.
"""

import datetime
import io
import posixpath
import re
import subprocess
import sys
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum
from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name, xl_range, xl_rowcol_to_cell

from fairreport.errors import InputError, listing, option, outside_the_panel, quoted, suggestion
from fairreport.settings.base import name_key
from fairreport.settings.reading import Reading
from fairreport.tables.limits import HEAD_ROWS, MAX_SPARSE_CELLS, check_columns
from fairreport.tables.numbers import looks_like_number, number_text
from fairreport.tables.read.grid import (
    Grid,
    Rows,
    TextRows,
    filled,
    filled_rows,
    grid_table,
    likely_header,
    looks_like_data,
    row_with_names,
)
from fairreport.tables.table import NoRowsError, Table, Use, header_key, unreadable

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

_MOST_ROWS = 4

_NUMBERS = (float, int)
_UNMERGE = "Unmerge the cells and give each row its own value."
_CALCULATE = (
    "Open the workbook in Excel and save it. "
    "In LibreOffice, recalculate with Ctrl+Shift+F9 before you save."
)

_PROGRAM = """
import contextlib, io, sys, python_calamine
with contextlib.suppress(ImportError, ValueError):
    import resource
    resource.setrlimit(resource.RLIMIT_DATA, (2**32, 2**32))
content = io.BytesIO(sys.stdin.buffer.read())
try:
    book = python_calamine.CalamineWorkbook.from_filelike(content)
    for name in book.sheet_names:
        book.get_sheet_by_name(name)
except python_calamine.CalamineError:
    pass  # the caller meets this again, and reports it
"""

WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DAMAGE = (
    CalamineError,
    ElementTree.ParseError,
    zipfile.BadZipFile,
    zlib.error,
    RuntimeError,
)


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
        allowed = max(MAX_SPARSE_CELLS, len(self.xml))
        # Finding every cell is slow, and the length of the columns' names mostly settles it.
        letters = sum(height * width <= allowed for width in _WIDTHS)
        if not re.search(rb"""r=["'][A-Z]{%d}""" % (letters + 1), self.xml):
            return []
        cells = _FILLED_CELL.findall(self.xml)
        if not cells:
            return []
        lowest = b"".join(max(cells, key=lambda cell: int(cell[1]))).decode()
        rightmost = b"".join(max(cells, key=lambda cell: (len(cell[0]), cell[0]))).decode()
        if (xl_cell_to_rowcol(lowest)[0] + 1) * (xl_cell_to_rowcol(rightmost)[1] + 1) <= allowed:
            return []
        return list(dict.fromkeys([lowest, rightmost]))

    def head(self) -> bytes:
        """The sheet without the rows below those in which a header is looked for."""
        below = (row for row in _ROW.finditer(self.xml) if int(row[1]) > HEAD_ROWS)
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
        book = min((name for name in names if name.endswith("workbook.xml")), key=len, default="")
        folder, file = posixpath.split(book)
        links = names.get(posixpath.join(folder, "_rels", f"{file}.rels"))
        if links is None:
            return {}
        paths = {
            link.get("Id"): posixpath.normpath(posixpath.join("/", folder, link.get("Target", "")))
            for link in self._parse(links)
        }
        xml, found = self._parts[names[book]], {}
        pending = _LEFT_TO_CALCULATE.search(xml) is not None
        for sheet in self._parse(names[book]).iterfind(".//{*}sheet"):
            link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
            path = paths.get(link, "").lower().lstrip("/")
            # Some writers give the path from the top without a slash.
            if part := names.get(path) or names.get(path.removeprefix(f"{folder}/")):
                found[sheet.get("name", "")] = part, SheetMarkup(self._parts[part], pending)
        return found

    def _parse(self, part: str) -> ElementTree.Element:
        with _as_parse_error(part):
            return ElementTree.fromstring(self._parts[part])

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
        with _as_parse_error("content.xml"):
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


@contextmanager
def _as_parse_error(part: str) -> Iterator[None]:
    """Report an unusable encoding or number in a part's XML as damage to that part."""
    try:
        yield
    except (LookupError, ValueError) as error:
        raise ElementTree.ParseError(f"{part}: {error}") from None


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


class Header(NamedTuple):
    rows: range
    """Indexes into the rows that were searched."""
    names: list[str]


def stacked_header(
    rows: TextRows,
    lines: Sequence[int],
    merges: Sequence[Merge],
    wanted: Sequence[str],
    stated: int | None,
) -> Header | None:
    """`lines` are the rows' places in the sheet, and `stated` is the header's, if it was given."""
    starting: dict[int, list[Merge]] = {at: [] for at in range(len(rows))}
    index = {line: at for at, line in enumerate(lines)}
    for merge in merges:
        if merge.top in index and rows[index[merge.top]][merge.left]:
            starting[index[merge.top]].append(merge)
    if not any(starting.values()):
        return None
    keys = set(map(header_key, wanted))
    plain = row_with_names(rows, wanted) if stated is None else index.get(stated)
    likely, found = likely_header(rows, lines) if plain is None else plain, None
    for top in range(len(rows) if plain is None else plain + 1):
        is_title = filled(rows[top]) == 1 and next(filter(None, rows[top])) == _first(rows, top)
        if not starting[top] or is_title:
            continue
        block = range(top, _bottom(rows, lines, starting, top, keys) + 1)
        if len(block) == 1:
            # A wide name leaves a gap in its row, and then the first person looks like the header.
            if plain is None and likely == top + 1 and filled(rows[top]) > filled(rows[likely]) / 2:
                names = [name or f"column {at + 1}" for at, name in enumerate(rows[top])]
                found = found or Header(block, names)
            continue
        header = _named(rows, block, starting, keys)
        if plain is None and stated is None and keys and keys <= set(map(header_key, header.names)):
            return header
        if found is None and likely in header.rows:
            found = header
    return found


def _first(rows: TextRows, index: int) -> str:
    """The row's cell in the table's first column, or else to the left of it."""
    below = rows[index + 1 : index + 1 + _MOST_ROWS]
    start = min((next((at for at, cell in enumerate(row) if cell), 0) for row in below), default=0)
    return next(filter(None, rows[index][: start + 1]), "")


def _bottom(
    rows: TextRows, lines: Sequence[int], starting: dict[int, list[Merge]], top: int, keys: set[str]
) -> int:
    last, reach = top, 0
    while last + 1 < len(rows):
        reach = max([reach, *(merge.bottom for merge in starting[last])])
        if lines[last + 1] > reach and not _divides(rows, last + 1, starting[last], keys):
            break
        last += 1
        if last - top == _MOST_ROWS:
            return top
    return last


def _divides(rows: TextRows, index: int, above: list[Merge], keys: set[str]) -> bool:
    """Whether a row names the parts of the wide cells above it, and is not the first person."""
    row, upper = rows[index], list(map(header_key, rows[index - 1]))
    wide = [range(each.left, each.right + 1) for each in above if each.right > each.left]
    if not any(filled(row[span.start : span.stop]) > 1 for span in wide):
        return False
    if keys and keys <= set(upper) and all(row[upper.index(key)] for key in keys):
        return False
    outside = [at for at, cell in enumerate(row) if cell and not any(at in span for span in wide)]
    for at in outside:
        if looks_like_number(row[at]) or any(row[at] == later[at] for later in rows[index + 1 :]):
            return False
    # Years may divide a wide cell, and then nothing else is in their row.
    return (not outside and any(upper[at] and not row[at] for at in range(len(row)))) or (
        not looks_like_data(rows, index)
    )


def _named(
    rows: TextRows, block: range, starting: dict[int, list[Merge]], keys: set[str]
) -> Header:
    """A column has its lowest name, after those above it if that repeats or they are asked for."""
    levels = [list(rows[at]) for at in block]
    for level, at in zip(levels[:-1], block, strict=False):
        for merge in starting[at]:
            level[merge.left : merge.right + 1] = [level[merge.left]] * (
                merge.right - merge.left + 1
            )
    stacks = [list(dict.fromkeys(filter(None, cells))) for cells in zip(*levels, strict=True)]
    # pandas writes the names of the index in a row of their own, below those of the columns.
    below = rows[block.stop] if block.stop + 1 < len(rows) else []
    index = below[: filled(below)]
    later = {cell for row in rows[block.stop + 1 :] for cell in row[: len(index)]}
    unnamed = not any(stacks[: len(index)]) or set(map(header_key, index)) & keys
    if 0 < len(index) < len(below) and all(index) and unnamed and later.isdisjoint(index):
        stacks[: len(index)] = [[name] for name in index]
        block = range(block.start, block.stop + 1)
    lowest = Counter(header_key(stack[-1]) for stack in stacks if stack)
    highest = Counter(header_key(stack[0]) for stack in stacks if stack)

    def name(stack: list[str]) -> str:
        whole, last, first = (header_key(each) for each in (" ".join(stack), stack[-1], stack[0]))
        if whole not in keys and last not in keys and first in keys and highest[first] == 1:
            return stack[0]
        return " ".join(stack) if lowest[last] > 1 or whole in keys else stack[-1]

    return Header(block, [name(stack) if stack else "" for stack in stacks])


class Sheet:
    """Rows count from the top of the sheet, and positions from its first column that is used."""

    def __init__(
        self,
        sheet: CalamineSheet,
        merges: Sequence[Merge],
        source: str,
        reading: Reading,
        *,
        is_ods: bool = False,
    ) -> None:
        self._sheet, self.name, self._reading = sheet, sheet.name, reading
        self.source = f"sheet {quoted(sheet.name)} in {source}"
        check_columns(sheet.width, self.source)
        _, self._left = sheet.start or (0, 0)
        columns = [_split(str(at), cells, is_ods) for at, cells in enumerate(self._columns())]
        self._cells = pl.DataFrame([text for text, _ in columns])
        self._numbers = [numbers for _, numbers in columns]
        height, width = self._cells.shape
        self._merges = [
            Merge(top, left - self._left, bottom, min(right - self._left, width - 1))
            for top, left, bottom, right in merges
            if top < height and 0 <= left - self._left < width
        ]
        self._origins: dict[int, Rows] = {}

    def _columns(self) -> Iterator[list[Any]]:
        """Yield each column's cells from the sheet's first row, so rows keep their numbers."""
        rows = []
        try:
            for row in self._sheet.iter_rows():
                rows.append(row)
        except BaseException as error:
            # A panic in Rust is no Exception, and its class cannot be imported.
            if type(error).__name__ not in ("PanicException", "OverflowError"):
                raise
            raise InputError(
                f"Row {len(rows) + 1} of {self.source} has a date or time that is out of range. "
                "Correct the cell, or format it as a number."
            ) from None
        for at in range(self._sheet.width):
            yield [None if row[at] == "" else row[at] for row in rows]

    @property
    def has_merges(self) -> bool:
        return bool(self._origins)

    def _sources(self, at: int, rows: Rows) -> Rows:
        """The rows that hold the values which these rows show."""
        return self._origins[at][rows] if at in self._origins else rows

    def _text(self, at: int, rows: Rows) -> pl.Series:
        return self._cells.to_series(at).gather(self._sources(at, rows))

    def _values(self, at: int, rows: Rows) -> pl.Series:
        text, numbers = self._text(at, rows), self._numbers[at].gather(self._sources(at, rows))
        if numbers.null_count() > text.null_count():
            spelled = number_text(numbers, self._reading.decimal)
            return spelled.zip_with(numbers.is_not_null(), text).alias(text.name)
        whole = ((numbers == numbers.floor()) & (numbers.abs() < 2**53)).all()
        return (numbers.cast(pl.Int64) if whole else numbers).alias(text.name)

    def grid(self, wanted: Sequence[str]) -> Grid:
        used = np.flatnonzero(filled_rows(self._cells)) if self._cells.width else np.arange(0)
        if self._merges and self._reading.header is not False:
            used = self._with_one_header_row(used, wanted)
        for merge in self._merges:
            if merge.bottom > merge.top:
                if merge.left not in self._origins:
                    self._origins[merge.left] = np.arange(self._cells.height)
                self._origins[merge.left][merge.top : merge.bottom + 1] = merge.top
        return self._grid(used)

    def _grid(self, used: Rows) -> Grid:
        def text(positions: Sequence[int], rows: Rows) -> pl.DataFrame:
            return pl.DataFrame([self._text(at, used[rows]) for at in positions])

        def values(positions: Sequence[int], rows: Rows) -> pl.DataFrame:
            return pl.DataFrame([self._values(at, used[rows]) for at in positions])

        borders, lines = np.array([0, len(used)]), (used + 1).take
        return Grid(self.source, "Row", borders, lines, self._cells.width, text, values)

    def _with_one_header_row(self, used: Rows, wanted: Sequence[str]) -> Rows:
        """The rows that remain once the names of a stacked header are put in one of its rows."""
        stated = self._reading.header_row and self._reading.header_row - 1
        lines = used[:HEAD_ROWS].tolist()
        header = stacked_header(self._grid(used).head, lines, self._merges, wanted, stated)
        if header is None:
            return used
        block = used[header.rows]
        kept = int(block[-1]) if stated is None else stated
        names = pl.DataFrame([header.names], self._cells.schema, orient="row")
        self._cells = pl.concat([self._cells[:kept], names, self._cells[kept + 1 :]], rechunk=True)
        self._merges = [merge for merge in self._merges if merge.top > block[-1]]
        return np.setdiff1d(used, block[block != kept])

    def stored(self, width: int, rows: Rows) -> list[list[object]]:
        """The first columns, with their dates and booleans."""
        return [
            [cells[row] for row in self._sources(at, rows).tolist()]
            for at, cells in enumerate(islice(self._columns(), width))
        ]

    def check_merges(self, uses: Mapping[int, Use], rows: Rows) -> None:
        """A merged name holds for each of its rows, but a merged count may be their sum."""
        repeats = {}
        for at in (at for at, use in uses.items() if use.audited):
            sources = self._sources(at, rows)
            shown = self._text(at, rows).is_not_null().to_numpy()
            repeats[at] = np.concatenate([[False], sources[1:] == sources[:-1]]) & shown
            for row in rows[repeats[at]][: uses[at].amounts]:
                raise InputError(
                    f"Cells {self._range(at, row)} of {self.source} are merged, so their number "
                    f"could count once or for each row. {_UNMERGE}"
                )
        if len(repeats) > 1:
            for row in rows[np.logical_and.reduce(list(repeats.values()))][:1]:
                raise InputError(
                    f"Every audited cell in row {row + 1} of {self.source} is merged with the one "
                    f"above, so it may not be another person. {_UNMERGE}"
                )

    def _range(self, at: int, row: int) -> str:
        merge = next(m for m in self._merges if m.left == at and m.top <= row <= m.bottom)
        return str(xl_range(merge.top, self._left + at, merge.bottom, self._left + merge.right))

    def check_formulas(self, markup: SheetMarkup, uses: Mapping[int, Use], rows: range) -> None:
        """`rows` count from 1. A row below them counts if only formulas are audited in it."""
        end = rows.stop if self._reading.skip_last else 2**31
        found = {at: markup.uncalculated(self._left + at, range(rows.start, end)) for at in uses}
        audited = [set(found[at]) for at, use in uses.items() if use.audited]
        people = set.intersection(*audited) if audited else set()
        for at, lines in found.items():
            for line in (line for line in lines if line in rows or line in people):
                cell = xl_rowcol_to_cell(line - 1, self._left + at)
                raise InputError(
                    f"Cell {cell} of {self.source} has a formula that was never calculated. "
                    + _CALCULATE
                )


def _split(name: str, cells: list[Any], is_ods: bool) -> tuple[pl.Series, pl.Series]:
    """Every cell as text, with numbers rounded, and the cells that are numbers in full."""
    numbers = pl.Series(name, [c if type(c) in _NUMBERS else None for c in cells], pl.Float64)
    others = [None if c is None or type(c) in _NUMBERS else _spelled(c, is_ods) for c in cells]
    rounded = numbers.round(9).cast(pl.String).str.strip_suffix(".0")
    return rounded.fill_null(pl.Series(others, dtype=pl.String)), numbers


def _spelled(cell: object, is_ods: bool) -> str:
    match cell:
        case str():
            return cell
        case bool():
            return str(cell).lower()
        case datetime.date() if is_ods:  # as the file spells it
            return cell.isoformat()
        case datetime.datetime():
            return cell.isoformat(" ", "milliseconds").removesuffix(".000")
        case datetime.date():
            return f"{cell} 00:00:00"
    return str(cell)


def try_reading(content: bytes, source: str) -> None:
    command, seconds = [sys.executable, "-P", "-c", _PROGRAM], 30 + len(content) / 100_000
    try:
        subprocess.run(command, input=content, capture_output=True, timeout=seconds, check=True)
    except subprocess.SubprocessError:
        raise unreadable(source, ValueError("its records do not fit together")) from None


class _Book:
    """python-calamine reads the cells. What it leaves out comes from the XML."""

    def __init__(self, content: bytes, source: str) -> None:
        self._package = Package(content) if content.startswith(b"PK") else None
        if self._package is None or self._package.is_binary:
            try_reading(content, source)
        readable = self._package.readable() if self._package else content
        self._reader = CalamineWorkbook.from_filelike(io.BytesIO(readable))
        self._source, self.names = source, self._reader.sheet_names
        about = self._reader.sheets_metadata
        self.visible = {each.name for each in about if each.visible == SheetVisibleEnum.Visible}

    def markup(self, name: str) -> SheetMarkup | None:
        return self._package.sheet(name) if self._package else None

    def sheet(self, name: str, reading: Reading) -> Sheet:
        # python-calamine 0.12 asks for load_merged_cells, which 0.11 does not take.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            cells = self._reader.get_sheet_by_name(name)
        if self._package and self._package.is_ods:
            return Sheet(cells, self._package.ods_merges(name), self._source, reading, is_ods=True)
        merges = [Merge(*first, *last) for first, last in cells.merged_cell_ranges or ()]
        return Sheet(cells, merges, self._source, reading)


def workbook_table(content: bytes, source: str, reading: Reading, wanted: Sequence[str]) -> Table:
    try:
        book = _Book(content, source)
        names = every = book.names
        if reading.sheet is not None:
            names = [_named_sheet(every, reading.sheet, source)]
        # A hidden sheet is not what the user means unless it is asked for.
        shown = [name for name in names if name in book.visible] or names
        sheets = {name: book.sheet(name, reading) for name in shown}
        grids = {name: sheet.grid(wanted) for name, sheet in sheets.items()}
        chosen = (
            shown[0]
            if len(shown) == 1 and _strays(book, shown[0])
            else _fitting(grids, source, wanted)
        )
        if strays := _strays(book, chosen):
            raise InputError(
                f"The cells of {sheets[chosen].source} reach as far as {' and '.join(strays)}, "
                "and most of that range is empty. Delete what lies outside the table."
            )
        resolved = Reading(sheet=_option_for(every, chosen, source))
        table = grid_table(grids[chosen], reading, wanted, resolved)
    except NoRowsError as empty:
        # Rows of nothing but formulas without results look blank.
        if markup := book.markup(chosen):
            columns = dict.fromkeys(range(grids[chosen].width), Use())
            below = range((empty.resolved.header_row or 0) + 1, 2**31)
            sheets[chosen].check_formulas(markup, columns, below)
        raise
    except _DAMAGE as error:
        raise unreadable(source, error) from None
    return _with_checks(table, book, sheets[chosen], grids[chosen])


def _strays(book: _Book, name: str) -> list[str]:
    markup = book.markup(name)
    return markup.strays if markup else []


def sheet_names(path: Path) -> tuple[str, ...]:
    """None for a file that is no workbook. Reading it says what else is wrong."""
    with suppress(OSError, ValueError, *_DAMAGE), path.open("rb") as file:
        if file.peek(4).startswith(WORKBOOK_STARTS):
            return tuple(_Book(file.read(), quoted(path)).names)
    return ()


def _with_checks(table: Table, book: _Book, sheet: Sheet, grid: Grid) -> Table:
    """The table, with the checks that wait for the columns' roles, and with its cells' types."""
    header, markup = table.resolved.header_row or 0, book.markup(sheet.name)
    lines = grid.lines(np.arange(grid.height))
    below = lines[lines > header]
    rows = below[table.reading.skip_first or 0 : len(below) - (table.reading.skip_last or 0)] - 1
    formulas = markup if markup and markup.has_formulas else None

    def for_uses(uses: Mapping[str, Use]) -> Table:
        placed = {table.position(name): use for name, use in uses.items()}
        sheet.check_merges(placed, rows)
        if formulas:
            start = rows[0] + 1 if table.reading.skip_first else header + 1
            sheet.check_formulas(formulas, placed, range(start, rows[-1] + 2))
        return table

    def stored() -> list[list[object]]:
        return sheet.stored(len(table.columns), rows)

    return replace(
        table, for_uses=for_uses if formulas or sheet.has_merges else None, stored=stored
    )


def _named_sheet(names: list[str], asked: str, source: str) -> str:
    for name in names:
        if name_key(name) == name_key(asked):
            return name
    if asked.isdecimal() and 1 <= int(asked) <= len(names):
        return names[int(asked) - 1]
    raise InputError(
        f"There is no sheet {quoted(asked)} in {source}.{suggestion(asked, names)} "
        f"Give one of {listing(names)} as the {option('sheet')}."
    )


def _option_for(names: list[str], sheet: str, source: str) -> str | None:
    """The sheet's name, or its number if the name selects another, as "Data " selects "Data"."""
    options = (sheet, str(names.index(sheet) + 1))
    return next(
        (option for option in options if _named_sheet(names, option, source) == sheet), None
    )


def _fitting(grids: dict[str, Grid], source: str, wanted: Sequence[str]) -> str:
    used = [name for name, grid in grids.items() if grid.height]
    if not used:
        raise InputError(f"There is nothing in {source}.")
    named = [name for name in used if row_with_names(grids[name].head, wanted) is not None]
    tables = [name for name in used if sum(filled(row) > 1 for row in grids[name].head) > 1]
    fitting = named or tables or used
    if len(fitting) > 1:
        problem = "Several sheets could hold the data"
        if wanted and not named:
            problem = f"No sheet has all of the columns {listing(wanted)}"
        how = outside_the_panel(f"as in {option('sheet', fitting[0])}", f"under {option('sheet')}")
        raise InputError(f"{problem} in {source}. Choose one of {listing(fitting)}, {how}.")
    return fitting[0]
