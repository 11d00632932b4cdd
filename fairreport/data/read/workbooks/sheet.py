"""One sheet's cells, with the merged ones as a reader sees them."""

import datetime
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
from python_calamine import CalamineSheet
from xlsxwriter.utility import xl_range, xl_rowcol_to_cell

from fairreport.data.column import PADDING
from fairreport.data.limits import HEAD_ROWS, check_columns
from fairreport.data.numbers import number_text
from fairreport.data.read.grid import Grid, Rows
from fairreport.data.read.workbooks.headers import stacked_header
from fairreport.data.read.workbooks.markup import Merge, SheetMarkup
from fairreport.data.table import Use
from fairreport.errors import InputError, quoted
from fairreport.records.settings.reading import Reading

_NUMBERS = (float, int)
_UNMERGE = "Unmerge the cells and give each row its own value."
_CALCULATE = (
    "Open the workbook in Excel and save it. "
    "In LibreOffice, recalculate with Ctrl+Shift+F9 before you save."
)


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
        self._top, self._left = sheet.start or (0, 0)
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
        """With the empty rows at the top, so that rows keep their numbers."""
        rows = self._sheet.to_python()
        for at in range(self._sheet.width):
            yield [None] * self._top + [None if row[at] == "" else row[at] for row in rows]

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
        cells, used = self._cells, np.arange(0)
        if cells.width:
            present = pl.any_horizontal(pl.all().fill_null("").str.strip_chars(PADDING) != "")
            used = np.flatnonzero(cells.select(present).to_series().to_numpy())
        if self._merges and self._reading.header is not False:
            used = self._with_one_header_row(used, wanted)
        for merge in self._merges:
            if merge.bottom > merge.top:
                if merge.left not in self._origins:
                    self._origins[merge.left] = np.arange(cells.height)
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
        self._merges = [each for each in self._merges if each.top > block[-1]]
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
            for line in (each for each in lines if each in rows or each in people):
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
