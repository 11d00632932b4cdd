"""Opens a workbook and chooses its sheet."""

import io
import warnings
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from fairreport.data.read.grid import Grid, grid_table
from fairreport.data.read.header import filled, row_with_names
from fairreport.data.read.workbooks.markup import Merge, Package, SheetMarkup
from fairreport.data.read.workbooks.sheet import Sheet
from fairreport.data.read.workbooks.trial import try_reading
from fairreport.data.table import NoRowsError, Table, Use, unreadable
from fairreport.errors import InputError, listing, option, outside_the_panel, quoted, suggestion
from fairreport.records.base import name_key
from fairreport.records.settings.reading import Reading

WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DAMAGE = (
    CalamineError,
    ElementTree.ParseError,
    zipfile.BadZipFile,
    zlib.error,
    OverflowError,  # from a duration of a billion days
    RuntimeError,
)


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
    return next((each for each in options if _named_sheet(names, each, source) == sheet), None)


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
