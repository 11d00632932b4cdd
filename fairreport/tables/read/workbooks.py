"""A spreadsheet (xlsx, xls, xlsb or ods) to a Table.

python-calamine reads the cells. What it leaves out is taken from the XML: formulas, error cells,
a sheet's range before memory is allocated for it, and the merged cells of ods. openpyxl gives
these for xlsx, but takes ten times as long as reading the cells does.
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
from fairreport.tables.read.compression import WORKBOOK_STARTS
from fairreport.tables.read.grid import (
    Grid,
    Rows,
    TextRows,
    count_filled,
    filled_rows,
    grid_table,
    likely_header,
    looks_like_data,
    row_with_names,
)
from fairreport.tables.table import ColumnUse, NoRowsError, Table, header_key, unreadable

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
_ODS_NAMESPACE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

_MOST_HEADER_ROWS = 4

_NUMBER_TYPES = (float, int)
_UNMERGE = "Unmerge the cells and give each row its own value."
_CALCULATE = (
    "Open the workbook in Excel and save it. "
    "In LibreOffice, recalculate with Ctrl+Shift+F9 before you save."
)

_TRIAL_PROGRAM = """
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

_DAMAGE = (
    CalamineError,
    ElementTree.ParseError,
    zipfile.BadZipFile,
    zlib.error,
    RuntimeError,
)


def workbook_table(content: bytes, source: str, reading: Reading, wanted: Sequence[str]) -> Table:
    """Open the sheet that was asked for, or the one with the wanted columns, as a table."""
    try:
        book = _Book(content, source)
        candidates = all_names = book.names
        if reading.sheet is not None:
            candidates = [_named_sheet(all_names, reading.sheet, source)]
        # A hidden sheet is not what the user means unless it is asked for.
        shown = [name for name in candidates if name in book.visible] or candidates
        sheets = {name: book.sheet(name, reading) for name in shown}
        grids = {name: sheet.grid(wanted) for name, sheet in sheets.items()}
        chosen = (
            shown[0]
            if len(shown) == 1 and _stray_cells(book, shown[0])
            else _choose_sheet(grids, source, wanted)
        )
        if strays := _stray_cells(book, chosen):
            raise InputError(
                f"The cells of {sheets[chosen].source} reach as far as {' and '.join(strays)}, "
                "and most of that range is empty. Delete what lies outside the table."
            )
        resolved = Reading(sheet=_sheet_option(all_names, chosen, source))
        table = grid_table(grids[chosen], reading, wanted, resolved)
    except NoRowsError as empty:
        # Rows of nothing but formulas without results look blank.
        if markup := book.markup(chosen):
            columns = dict.fromkeys(range(grids[chosen].width), ColumnUse())
            below = range((empty.resolved.header_row or 0) + 1, 2**31)
            sheets[chosen].check_formulas(markup, columns, below)
        raise
    except _DAMAGE as error:
        raise unreadable(source, error) from None
    return _with_checks(table, book, sheets[chosen], grids[chosen])


def sheet_names(path: Path) -> tuple[str, ...]:
    """List a workbook's sheets, or none if the file is not a readable workbook."""
    with suppress(OSError, ValueError, *_DAMAGE), path.open("rb") as file:
        if file.peek(4).startswith(WORKBOOK_STARTS):
            return tuple(_Book(file.read(), quoted(path)).names)
    return ()


class Merge(NamedTuple):
    """A range of merged cells. Rows and columns count from 0, and the last of each is included."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass(frozen=True)
class SheetMarkup:
    """The XML of one sheet of an xlsx file."""

    xml: bytes
    left_to_calculate: bool

    @cached_property
    def has_formulas(self) -> bool:
        return any(end in self.xml for end in (b"</f>", b":f>"))

    def uncalculated(self, column: int, rows: range) -> list[int]:
        """List the rows, from 1, whose formulas in this column have no result."""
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
    def stray_cells(self) -> list[str]:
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
        """Return the XML without the rows below those in which a header is looked for."""
        below = (row for row in _ROW.finditer(self.xml) if int(row[1]) > HEAD_ROWS)
        start, end = next(below, None), _ROWS_END.search(self.xml)
        return self.xml[: start.start()] + self.xml[end.start() :] if start and end else self.xml


class _Archive:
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
        xml, sheets = self._parts[names[book]], {}
        pending = _LEFT_TO_CALCULATE.search(xml) is not None
        for sheet in self._parse(names[book]).iterfind(".//{*}sheet"):
            link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
            path = paths.get(link, "").lower().lstrip("/")
            # Some writers give the path from the top without a slash.
            if part := names.get(path) or names.get(path.removeprefix(f"{folder}/")):
                sheets[sheet.get("name", "")] = part, SheetMarkup(self._parts[part], pending)
        return sheets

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
            return list(_parse_ods_merges(xml[:end]))

    def patched_content(self) -> bytes:
        """Return the workbook with error cells as text, since the reader takes #DIV/0! for empty.

        It also makes room for a sheet's whole range, so one with stray cells is cut to its head.
        """
        sheets = self._sheet_parts.values()
        changed = {part: markup.head() for part, markup in sheets if markup.stray_cells}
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


def _parse_ods_merges(xml: bytes) -> Iterator[tuple[str, Merge]]:
    """Yield each merged range of an ods file, with its sheet's name."""
    parser: ElementTree.XMLPullParser[ElementTree.Element] = ElementTree.XMLPullParser(["start"])
    sheet, row, next_row, column = "", 0, 0, 0

    def number(element: ElementTree.Element, name: str) -> int:
        return int(element.get(f"{_ODS_NAMESPACE}number-{name}", 1))

    for start in range(0, len(xml), 2**20):
        parser.feed(xml[start : start + 2**20])
        for *_, element in parser.read_events():
            assert isinstance(element, ElementTree.Element)
            tag = element.tag.removeprefix(_ODS_NAMESPACE)
            if tag == "table":
                sheet, next_row = element.get(f"{_ODS_NAMESPACE}name", ""), 0
            elif tag == "table-row":
                row, next_row, column = next_row, next_row + number(element, "rows-repeated"), 0
            elif tag in ("table-cell", "covered-table-cell"):
                height, width = number(element, "rows-spanned"), number(element, "columns-spanned")
                if height * width > 1:
                    yield sheet, Merge(row, column, row + height - 1, column + width - 1)
                column += number(element, "columns-repeated")
            element.clear()


class Header(NamedTuple):
    """A header's rows, and the one name that they give each column."""

    rows: range
    """Indexes into the rows that were searched."""
    names: list[str]


def _stacked_header(
    rows: TextRows,
    lines: Sequence[int],
    merges: Sequence[Merge],
    wanted: Sequence[str],
    stated: int | None,
) -> Header | None:
    """Find a header with merged cells. `lines` and the `stated` row are places in the sheet."""
    starting: dict[int, list[Merge]] = {row: [] for row in range(len(rows))}
    index = {line: row for row, line in enumerate(lines)}
    for merge in merges:
        if merge.top in index and rows[index[merge.top]][merge.left]:
            starting[index[merge.top]].append(merge)
    if not any(starting.values()):
        return None
    keys = set(map(header_key, wanted))
    plain = row_with_names(rows, wanted) if stated is None else index.get(stated)
    likely, fallback = likely_header(rows, lines) if plain is None else plain, None
    for top in range(len(rows) if plain is None else plain + 1):
        is_title = list(filter(None, rows[top])) == [_leading_cell(rows, top)]
        if not starting[top] or is_title:
            continue
        block = range(top, _last_header_row(rows, lines, starting, top, keys) + 1)
        if len(block) == 1:
            # A wide name leaves a gap in its row, and then the first person looks like the header.
            if (
                plain is None
                and likely == top + 1
                and count_filled(rows[top]) > count_filled(rows[likely]) / 2
            ):
                names = [name or f"column {number}" for number, name in enumerate(rows[top], 1)]
                fallback = fallback or Header(block, names)
            continue
        header = _join_header(rows, block, starting, keys)
        if plain is None and stated is None and keys and keys <= set(map(header_key, header.names)):
            return header
        if fallback is None and likely in header.rows:
            fallback = header
    return fallback


def _leading_cell(rows: TextRows, index: int) -> str:
    """Return the row's first text in or to the left of the table's first column."""
    below = rows[index + 1 : index + 1 + _MOST_HEADER_ROWS]
    start = min(
        (next((position for position, cell in enumerate(row) if cell), 0) for row in below),
        default=0,
    )
    return next(filter(None, rows[index][: start + 1]), "")


def _last_header_row(
    rows: TextRows, lines: Sequence[int], starting: dict[int, list[Merge]], top: int, keys: set[str]
) -> int:
    """Find the last row of a header that starts at `top`, or `top` if it runs too long."""
    last, reach = top, 0
    while last + 1 < len(rows):
        reach = max([reach, *(merge.bottom for merge in starting[last])])
        if lines[last + 1] > reach and not _is_subheader(rows, last + 1, starting[last], keys):
            break
        last += 1
        if last - top == _MOST_HEADER_ROWS:
            return top
    return last


def _is_subheader(rows: TextRows, index: int, above: list[Merge], keys: set[str]) -> bool:
    """Check whether a row names the parts of the wide cells above it, and is not a person."""
    row, upper = rows[index], list(map(header_key, rows[index - 1]))
    wide = [range(merge.left, merge.right + 1) for merge in above if merge.right > merge.left]
    if not any(count_filled(row[span.start : span.stop]) > 1 for span in wide):
        return False
    if keys and keys <= set(upper) and all(row[upper.index(key)] for key in keys):
        return False
    outside = [
        position
        for position, cell in enumerate(row)
        if cell and not any(position in span for span in wide)
    ]
    for position in outside:
        if looks_like_number(row[position]) or any(
            row[position] == later[position] for later in rows[index + 1 :]
        ):
            return False
    # Years may divide a wide cell, and then nothing else is in their row.
    return (
        not outside and any(upper[position] and not row[position] for position in range(len(row)))
    ) or (not looks_like_data(rows, index))


def _join_header(
    rows: TextRows, block: range, starting: dict[int, list[Merge]], keys: set[str]
) -> Header:
    """Name each column by its lowest cell, or by all if that repeats or they are asked for."""
    levels = [list(rows[row]) for row in block]
    for level, row in zip(levels[:-1], block, strict=False):
        for merge in starting[row]:
            level[merge.left : merge.right + 1] = [level[merge.left]] * (
                merge.right - merge.left + 1
            )
    stacks = [list(dict.fromkeys(filter(None, cells))) for cells in zip(*levels, strict=True)]
    # pandas writes the names of the index in a row of their own, below those of the columns.
    below = rows[block.stop] if block.stop + 1 < len(rows) else []
    index = below[: count_filled(below)]
    later = {cell for row in rows[block.stop + 1 :] for cell in row[: len(index)]}
    unnamed = not any(stacks[: len(index)]) or set(map(header_key, index)) & keys
    if 0 < len(index) < len(below) and all(index) and unnamed and later.isdisjoint(index):
        stacks[: len(index)] = [[name] for name in index]
        block = range(block.start, block.stop + 1)
    lowest = Counter(header_key(stack[-1]) for stack in stacks if stack)
    highest = Counter(header_key(stack[0]) for stack in stacks if stack)

    def name(stack: list[str]) -> str:
        whole, last, first = (header_key(text) for text in (" ".join(stack), stack[-1], stack[0]))
        if whole not in keys and last not in keys and first in keys and highest[first] == 1:
            return stack[0]
        return " ".join(stack) if lowest[last] > 1 or whole in keys else stack[-1]

    return Header(block, [name(stack) if stack else "" for stack in stacks])


class Sheet:
    """A sheet's cells. Rows count from its top, and positions from its first used column."""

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
        columns = [
            _text_and_numbers(str(position), cells, is_ods)
            for position, cells in enumerate(self._columns())
        ]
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
        for position in range(self._sheet.width):
            yield [None if row[position] == "" else row[position] for row in rows]

    @property
    def has_merges(self) -> bool:
        return bool(self._origins)

    def _source_rows(self, position: int, rows: Rows) -> Rows:
        """Map each row of a merged cell to the row that stores its value."""
        return self._origins[position][rows] if position in self._origins else rows

    def _text(self, position: int, rows: Rows) -> pl.Series:
        return self._cells.to_series(position).gather(self._source_rows(position, rows))

    def _values(self, position: int, rows: Rows) -> pl.Series:
        """Read cells as numbers if all of them are, and otherwise as text."""
        text, numbers = (
            self._text(position, rows),
            self._numbers[position].gather(self._source_rows(position, rows)),
        )
        if numbers.null_count() > text.null_count():
            spelled = number_text(numbers, self._reading.decimal)
            return spelled.zip_with(numbers.is_not_null(), text).alias(text.name)
        whole = ((numbers == numbers.floor()) & (numbers.abs() < 2**53)).all()
        return (numbers.cast(pl.Int64) if whole else numbers).alias(text.name)

    def grid(self, wanted: Sequence[str]) -> Grid:
        """Return the rows that are not blank, with one header row and merged cells filled down."""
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
            return pl.DataFrame([self._text(position, used[rows]) for position in positions])

        def values(positions: Sequence[int], rows: Rows) -> pl.DataFrame:
            return pl.DataFrame([self._values(position, used[rows]) for position in positions])

        borders, lines = np.array([0, len(used)]), (used + 1).take
        return Grid(self.source, "Row", borders, lines, self._cells.width, text, values)

    def _with_one_header_row(self, used: Rows, wanted: Sequence[str]) -> Rows:
        """Put the names of a stacked header in one of its rows, and return the rows that remain."""
        stated = self._reading.header_row and self._reading.header_row - 1
        lines = used[:HEAD_ROWS].tolist()
        header = _stacked_header(self._grid(used).head, lines, self._merges, wanted, stated)
        if header is None:
            return used
        block = used[header.rows]
        kept = int(block[-1]) if stated is None else stated
        names = pl.DataFrame([header.names], self._cells.schema, orient="row")
        self._cells = pl.concat([self._cells[:kept], names, self._cells[kept + 1 :]], rechunk=True)
        self._merges = [merge for merge in self._merges if merge.top > block[-1]]
        return np.setdiff1d(used, block[block != kept])

    def stored(self, width: int, rows: Rows) -> list[list[object]]:
        """Return the first `width` columns with each cell in its own type, such as date or bool."""
        return [
            [cells[row] for row in self._source_rows(position, rows).tolist()]
            for position, cells in enumerate(islice(self._columns(), width))
        ]

    def check_merges(self, uses: Mapping[int, ColumnUse], rows: Rows) -> None:
        """Refuse merged scores and counts, and rows that only repeat the person above."""
        repeats = {}
        for position, use in uses.items():
            if not use.audited:
                continue
            sources = self._source_rows(position, rows)
            shown = self._text(position, rows).is_not_null().to_numpy()
            repeats[position] = np.concatenate([[False], sources[1:] == sources[:-1]]) & shown
            if use.amounts and repeats[position].any():
                cells = self._merged_range(position, rows[repeats[position]][0])
                raise InputError(
                    f"Cells {cells} of {self.source} are merged, so their number "
                    f"could count once or for each row. {_UNMERGE}"
                )
        if len(repeats) > 1:
            repeated = rows[np.logical_and.reduce(list(repeats.values()))]
            if len(repeated):
                raise InputError(
                    f"Every audited cell in row {repeated[0] + 1} of {self.source} is merged with "
                    f"the one above, so it may not be another person. {_UNMERGE}"
                )

    def _merged_range(self, position: int, row: int) -> str:
        in_column = (merge for merge in self._merges if merge.left == position)
        merge = next(merge for merge in in_column if merge.top <= row <= merge.bottom)
        return str(
            xl_range(merge.top, self._left + position, merge.bottom, self._left + merge.right)
        )

    def check_formulas(
        self, markup: SheetMarkup, uses: Mapping[int, ColumnUse], rows: range
    ) -> None:
        """Refuse uncalculated formulas in `rows` (from 1), or in a later row's audited cells."""
        end = rows.stop if self._reading.skip_last else 2**31
        uncalculated = {
            position: markup.uncalculated(self._left + position, range(rows.start, end))
            for position in uses
        }
        audited = [set(uncalculated[position]) for position, use in uses.items() if use.audited]
        people = set.intersection(*audited) if audited else set()
        for position, lines in uncalculated.items():
            if wrong := [line for line in lines if line in rows or line in people]:
                cell = xl_rowcol_to_cell(wrong[0] - 1, self._left + position)
                raise InputError(
                    f"Cell {cell} of {self.source} has a formula that was never calculated. "
                    + _CALCULATE
                )


def _text_and_numbers(name: str, cells: list[Any], is_ods: bool) -> tuple[pl.Series, pl.Series]:
    """Return every cell as text, with numbers rounded, and the numeric cells in full."""
    numbers = pl.Series(
        name, [cell if type(cell) in _NUMBER_TYPES else None for cell in cells], pl.Float64
    )
    others = [
        None if cell is None or type(cell) in _NUMBER_TYPES else _cell_text(cell, is_ods)
        for cell in cells
    ]
    rounded = numbers.round(9).cast(pl.String).str.strip_suffix(".0")
    return rounded.fill_null(pl.Series(others, dtype=pl.String)), numbers


def _cell_text(cell: object, is_ods: bool) -> str:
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


def _read_in_subprocess(content: bytes, source: str) -> None:
    """Refuse an xls or xlsb file that a trial read in another process does not survive.

    On a damaged one the Rust reader may panic, loop, or ask for more memory than there is. That
    would print to standard error or end the process, and Python can prevent neither.
    """
    command, seconds = [sys.executable, "-P", "-c", _TRIAL_PROGRAM], 30 + len(content) / 100_000
    try:
        subprocess.run(command, input=content, capture_output=True, timeout=seconds, check=True)
    except subprocess.SubprocessError:
        raise unreadable(source, ValueError("its records do not fit together")) from None


class _Book:
    """An open workbook: python-calamine's reader, with the XML where the format has any."""

    def __init__(self, content: bytes, source: str) -> None:
        self._archive = _Archive(content) if content.startswith(b"PK") else None
        if self._archive is None or self._archive.is_binary:
            _read_in_subprocess(content, source)
        patched_content = self._archive.patched_content() if self._archive else content
        self._reader = CalamineWorkbook.from_filelike(io.BytesIO(patched_content))
        self._source, self.names = source, self._reader.sheet_names
        metadata = self._reader.sheets_metadata
        self.visible = {
            sheet.name for sheet in metadata if sheet.visible == SheetVisibleEnum.Visible
        }

    def markup(self, name: str) -> SheetMarkup | None:
        return self._archive.sheet(name) if self._archive else None

    def sheet(self, name: str, reading: Reading) -> Sheet:
        # python-calamine 0.12 asks for load_merged_cells, which 0.11 does not take.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            cells = self._reader.get_sheet_by_name(name)
        if self._archive and self._archive.is_ods:
            return Sheet(cells, self._archive.ods_merges(name), self._source, reading, is_ods=True)
        merges = [Merge(*first, *last) for first, last in cells.merged_cell_ranges or ()]
        return Sheet(cells, merges, self._source, reading)


def _stray_cells(book: _Book, name: str) -> list[str]:
    markup = book.markup(name)
    return markup.stray_cells if markup else []


def _with_checks(table: Table, book: _Book, sheet: Sheet, grid: Grid) -> Table:
    """Add to the table its typed cells, and the checks that wait for the columns' roles."""
    header, markup = table.resolved.header_row or 0, book.markup(sheet.name)
    lines = grid.lines(np.arange(grid.height))
    below = lines[lines > header]
    rows = below[table.reading.skip_first or 0 : len(below) - (table.reading.skip_last or 0)] - 1
    formulas = markup if markup and markup.has_formulas else None

    def for_uses(uses: Mapping[str, ColumnUse]) -> Table:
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
    """Find the sheet that a name or a number from 1 selects."""
    for name in names:
        if name_key(name) == name_key(asked):
            return name
    if asked.isdecimal() and 1 <= int(asked) <= len(names):
        return names[int(asked) - 1]
    raise InputError(
        f"There is no sheet {quoted(asked)} in {source}.{suggestion(asked, names)} "
        f"Give one of {listing(names)} as the {option('sheet')}."
    )


def _sheet_option(names: list[str], sheet: str, source: str) -> str | None:
    """Return the sheet's name, or its number if the name selects another, as "Data " can."""
    options = (sheet, str(names.index(sheet) + 1))
    return next((asked for asked in options if _named_sheet(names, asked, source) == sheet), None)


def _choose_sheet(grids: dict[str, Grid], source: str, wanted: Sequence[str]) -> str:
    """Choose the one sheet that has the wanted columns, or else the one that has a table."""
    used = [name for name, grid in grids.items() if grid.height]
    if not used:
        raise InputError(f"There is nothing in {source}.")
    named = [name for name in used if row_with_names(grids[name].head, wanted) is not None]
    tables = [name for name in used if sum(count_filled(row) > 1 for row in grids[name].head) > 1]
    fitting = named or tables or used
    if len(fitting) > 1:
        problem = "Several sheets could hold the data"
        if wanted and not named:
            problem = f"No sheet has all of the columns {listing(wanted)}"
        how = outside_the_panel(f"as in {option('sheet', fitting[0])}", f"under {option('sheet')}")
        raise InputError(f"{problem} in {source}. Choose one of {listing(fitting)}, {how}.")
    return fitting[0]
