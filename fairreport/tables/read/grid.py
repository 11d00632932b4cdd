"""Rows of cells, from a text file or a sheet, to a Table: its header, and where its data end."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport.errors import InputError, listing, option, quoted
from fairreport.settings.reading import Reading
from fairreport.tables.clean.totals import TOTAL, footer_advice
from fairreport.tables.column import MISSING_WORDS, PADDING
from fairreport.tables.limits import HEAD_ROWS
from fairreport.tables.numbers import Notation, common_decimal_mark, looks_like_number
from fairreport.tables.read.footers import FooterCheck
from fairreport.tables.spill import SpilledFrames, lazy_from_reader
from fairreport.tables.table import NoRowsError, Table, header_key

TextRows = Sequence[Sequence[str]]

Rows = NDArray[np.intp]
CellReader = Callable[[Sequence[int], Rows], pl.DataFrame]

_FOOTER_ROWS = 5
_SUMMARY_ROWS = 60
_SUMMARY_BLOCKS = 4
_STRIPPED = pl.all().fill_null("").str.strip_chars(PADDING)


def row_with_names(rows: TextRows, wanted: Sequence[str]) -> int | None:
    """Find the first row that holds every wanted name."""
    keys = set(map(header_key, wanted))
    # A row of data could hold names such as 3 and 10 by chance.
    if all(map(looks_like_number, keys)):
        return None
    for index, row in enumerate(rows):
        if keys <= set(map(header_key, row)) and (
            len(keys) > 1 or count_filled(row) >= _usual_filled(rows) - 1
        ):
            return index
    return None


def likely_header(rows: TextRows, lines: Sequence[int]) -> int:
    """Guess the header: the first row about as full as the data, or names after notes and a gap."""
    usual = _usual_filled(rows)
    full = [
        index
        for index, row in enumerate(rows)
        if count_filled(row) + (not row[0] and count_filled(row) > 1) >= usual
    ]
    wide = [index for index, row in enumerate(rows) if count_filled(row) > max(1, usual / 2)]
    best = full[0] if full else 0
    if looks_like_data(rows, best):
        return next((index for index in reversed(wide) if index < best), best)
    # Notes such as "Author,Kim" are as full as a narrow table, but a blank line ends them.
    for index in full[1:10]:
        after_gap = lines[index] > lines[index - 1] + 1
        if looks_like_data(rows, index):
            break
        if after_gap and _heads_numbers(rows, index) and not _heads_numbers(rows, best):
            best = index
    return best


def looks_like_data(rows: TextRows, index: int) -> bool:
    """Check whether most of a row's cells are numbers above numbers, or recur in their columns."""
    below = rows[index + 1 :]
    alike = [
        any(
            cell == row[position] or (looks_like_number(cell) and looks_like_number(row[position]))
            for row in below
            if row != rows[index] or not _heads_numbers(rows, index)
        )
        for position, cell in enumerate(rows[index])
        if cell
    ]
    return 2 * sum(alike) > len(alike)


def count_filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def filled_rows(cells: pl.DataFrame) -> NDArray[np.bool_]:
    """Mark the rows that have a cell which is not blank."""
    return cells.select(pl.any_horizontal(_STRIPPED != "")).to_series().to_numpy()


def _usual_filled(rows: TextRows) -> int:
    """Return the median number of filled cells, ignoring the top half, where titles are."""
    counts = sorted(map(count_filled, rows[len(rows) // 2 :]))
    return counts[len(counts) // 2]


def _heads_numbers(rows: TextRows, index: int) -> bool:
    """Check whether the row has no number, and the next one has."""
    numbers = [any(map(looks_like_number, row)) for row in rows[index : index + 2]]
    return numbers == [False, True]


@dataclass(frozen=True, eq=False)
class Grid:
    """The rows of a file or sheet that are not blank, read by their indexes in rising order."""

    source: str
    unit: str
    """What a row is called: Line or Row."""
    borders: Rows
    """Where each block of rows starts, and where the last ends. Memory holds one at a time."""
    lines: Callable[[Rows], Rows]
    """Each row's number, as an editor or a spreadsheet shows it."""
    width: int
    text: CellReader
    """The cells at these positions of these rows, as text."""
    values: CellReader
    """The same cells, as numbers where the file stores a column as numbers."""
    widths: Callable[[Rows], Rows] | None = None
    """How many cells each row has, in a text file."""
    separator: str | None = None

    @property
    def height(self) -> int:
        return int(self.borders[-1])

    def blocks(self, rows: range) -> Iterator[Rows]:
        """Split a range of rows at the borders of the blocks."""
        cuts = np.unique(self.borders.clip(rows.start, rows.stop)) if rows else ()
        return (np.arange(start, stop) for start, stop in pairwise(cuts))

    def rows(self, indexes: Iterable[int]) -> list[list[str]]:
        """Read whole rows as stripped text."""
        cells = self.text(range(self.width), _to_rows(indexes)).rows()
        return [[(cell or "").strip(PADDING) for cell in row] for row in cells]

    @cached_property
    def head(self) -> list[list[str]]:
        return self.rows(range(self.height)[:HEAD_ROWS])

    def line(self, row: int) -> int:
        return int(self.lines(_to_rows([row]))[0])

    def cell_count(self, row: int) -> int:
        return int(self.widths(_to_rows([row]))[0]) if self.widths else self.width

    def place(self, row: int) -> str:
        """Name a row for a message, as in "Line 3 of the file"."""
        return f"{self.unit} {self.line(row)} of {self.source}"


def _to_rows(indexes: Iterable[int]) -> Rows:
    return np.fromiter(indexes, np.intp)


def grid_table(grid: Grid, reading: Reading, wanted: Sequence[str], resolved: Reading) -> Table:
    """Find a grid's header and check its rows. `resolved` has the options that made the grid."""
    if not grid.height:
        raise InputError(f"There is nothing in {grid.source}.")
    header = _header_index(grid, reading, wanted)
    if header is None:
        start, resolved = _first_data_row(grid, reading), resolved.replace(header=False)
    else:
        start = header + 1
        resolved = resolved.replace(header=reading.header, header_row=grid.line(header))
    body = range(start + (reading.skip_first or 0), grid.height - (reading.skip_last or 0))
    if not body:
        message = f"There are no rows of data in {grid.source}."
        if start == grid.height and _has_names(grid, wanted):
            raise NoRowsError(message, resolved)
        raise InputError(message)
    names = _column_names(grid, header, body, reading)
    if reading.skip_first is None:
        _check_units(grid, body)
    if reading.skip_last is None:
        _check_below_gaps(grid, body)
        _check_footer(grid, body)
    if grid.widths is not None:
        _check_widths(grid, grid.widths, header, body, names, reading)
    while len(names) > 1 and not names[-1] and _is_empty(grid, len(names) - 1, body):
        names.pop()

    def fetch(positions: Sequence[int]) -> nw.LazyFrame[Any]:
        if len(grid.borders) == 2:
            return nw.from_native(grid.values(positions, np.arange(body.start, body.stop)).lazy())
        return nw.from_native(
            lazy_from_reader(dict.fromkeys(map(str, positions), pl.String()), read)
        )

    def read(keys: list[str]) -> Iterator[pl.DataFrame]:
        return (grid.text(list(map(int, keys)), rows) for rows in grid.blocks(body))

    semicolons = grid.separator == ";"
    cells = (cell for row in grid.head[start:] for cell in row)
    advice = ""
    if header is not None and not reading.names:
        advice = (
            f" These come from {grid.unit.lower()} {grid.line(header)}. Pass "
            f"{option('header_row')} if the names are elsewhere, or {option('header', False)} "
            "if there are none."
        )
    elif not reading.names:
        advice = (
            f" Their first values are {listing(grid.rows(body[:1])[0][: len(names)], 30)}. "
            f"Ask for a column by its number, or give them all {option('names')}."
        )
    if len(names) == 1 and grid.separator:
        advice += f" If the cells are not split properly, give the {option('separator')}."
    return Table(
        columns=tuple(name or f"column {position + 1}" for position, name in enumerate(names)),
        source=grid.source,
        fetch=fetch,
        reading=reading,
        notation=Notation(
            reading.decimal, semicolons, common_decimal_mark(cells) if semicolons else None
        ),
        row_name=lambda index: f"{grid.unit} {grid.line(body[index])}",
        advice=advice,
        separator=grid.separator or "",
        resolved=resolved,
    )


def _has_names(grid: Grid, wanted: Sequence[str]) -> bool:
    """Check that the last row is the header, and not one row of data that was taken for it."""
    return row_with_names(grid.head[-1:], wanted) is not None


def _header_index(grid: Grid, reading: Reading, wanted: Sequence[str]) -> int | None:
    """Find the header's row, or return None if there is no header."""
    if reading.header_row is not None:
        if reading.header is False:
            raise InputError(
                f"{option('header_row')} cannot be used with {option('header', False)}. "
                f"To leave out rows above the data, use {option('skip_first')}."
            )
        blocks = grid.blocks(range(grid.height)[: reading.header_row])
        matches = [
            index for rows in blocks for index in rows[grid.lines(rows) == reading.header_row]
        ]
        if not matches:
            raise InputError(
                f"{grid.unit} {reading.header_row} of {grid.source} is empty, "
                f"so it cannot be the {option('header_row')}."
            )
        return int(matches[0])
    if reading.header is False:
        return None
    if reading.names and reading.header is None:
        return row_with_names(grid.head, reading.names)
    named = row_with_names(grid.head, wanted)
    if named is not None:
        return named
    index = likely_header(grid.head, grid.lines(np.arange(len(grid.head))).tolist())
    if reading.header is None and looks_like_data(grid.head, index):
        raise InputError(
            f"{grid.place(index)} looks like data, not like column names: "
            f"{listing(grid.head[index], 5)}. If there is no header, pass "
            f"{option('header', False)} and ask for the columns as 1, 2, 3, or give them "
            f"{option('names')}. If these are the names, pass {option('header', True)}."
        )
    return index


def _first_data_row(grid: Grid, reading: Reading) -> int:
    """Find where data without a header start, below any lines that have no separator."""
    if reading.skip_first is not None:
        return 0
    start = int(np.argmax(grid.widths(np.arange(len(grid.head))) > 1)) if grid.widths else 0
    first = grid.head[start]
    if grid.width > 1 and first[0] and count_filled(first) == 1 and _is_note(first[0]):
        raise InputError(
            f"{grid.place(start)} looks like a title: {quoted(first[0])}. Leave it out with "
            f"{option('skip_first', start + 1)}, or pass {option('skip_first', start)} "
            "if it is data."
        )
    return start


def _column_names(grid: Grid, header: int | None, body: range, reading: Reading) -> list[str]:
    """Return a name for each column, which is empty where the header gives none."""
    if header is not None:
        names = [" ".join(cell.split()) for cell in _row_cells(grid, header)]
    else:
        width = int(_width_counts(grid, grid.widths, body).argmax()) if grid.widths else grid.width
        while width > max(1, len(reading.names)) and _is_empty(grid, width - 1, body):
            width -= 1
        names = [str(position + 1) for position in range(width)]
    if not reading.names:
        return names
    last_named = max((position + 1 for position, name in enumerate(names) if name), default=1)
    if not last_named <= len(reading.names) <= grid.width:
        raise InputError(
            f"{option('names')} has {len(reading.names)} names, but {grid.source} has "
            f"{last_named} columns. Name each of them, in order."
        )
    return list(reading.names)


def _row_cells(grid: Grid, row: int) -> list[str]:
    return (grid.head[row] if row < HEAD_ROWS else grid.rows([row])[0])[: grid.cell_count(row)]


def _width_counts(grid: Grid, widths: Callable[[Rows], Rows], body: range) -> NDArray[np.int64]:
    """Count the rows that have each number of cells."""
    counts = np.zeros(grid.width + 1, dtype=np.int64)
    for rows in grid.blocks(body):
        counts += np.bincount(widths(rows), minlength=len(counts))
    return counts


def _is_empty(grid: Grid, position: int, body: range) -> bool:
    return not any(_holds_data(grid, [position], rows).any() for rows in grid.blocks(body))


def _holds_data(grid: Grid, positions: Sequence[int], rows: Rows) -> NDArray[np.bool_]:
    return filled_rows(grid.text(positions, rows))


def _is_note(cell: str) -> bool:
    return not looks_like_number(cell) and (
        cell.count(" ") > 3 or bool(re.search(r": |^[#*]", cell))
    )


def _check_units(grid: Grid, body: range) -> None:
    """Refuse a first row that gives units, which would otherwise be counted as a person."""
    first, *below = grid.rows(body[:HEAD_ROWS])
    cells = [cell for cell in first if cell]
    marks = cells and all(re.fullmatch(r"\(.*\)|\[.*\]|[-–—%]+", cell) for cell in cells)
    if marks or _words_above_numbers(first, below):
        raise InputError(
            f"{grid.place(body[0])} looks like a row of units: {listing(cells, 5)}. Leave it out "
            f"with {option('skip_first', 1)}, or pass {option('skip_first', 0)} if it is data."
        )


def _words_above_numbers(first: list[str], below: list[list[str]]) -> bool:
    """Check whether a row has words over several numeric columns, and no cell like those below."""
    numeric = 0
    for position, cell in enumerate(first):
        if cell.lower() in MISSING_WORDS:
            continue
        column = {row[position] for row in below if row[position].lower() not in MISSING_WORDS}
        if looks_like_number(cell) or cell in column:
            return False
        numeric += bool(column) and all(map(looks_like_number, column))
    return numeric > 1


def _check_below_gaps(grid: Grid, body: range) -> None:
    """Refuse the last rows if a blank row sets them apart and none of them is a person."""
    # In a file that is double-spaced throughout, a gap is wider than that.
    usual = np.median(np.diff(grid.lines(_to_rows(body[: HEAD_ROWS + 1])))) if len(body) > 3 else 1
    last = _to_rows(body[1:][-_SUMMARY_ROWS - 1 :])
    starts = last[1:][np.diff(grid.lines(last)) > int(usual)][-_SUMMARY_BLOCKS:].tolist()
    if not starts:
        return
    cells = SpilledFrames(grid.source)
    for block in grid.blocks(range(body.start, starts[-1])):
        cells.add(grid.text(range(grid.width), block).select(_STRIPPED))
    for start in starts:
        rows = grid.rows(range(start, body.stop))
        if FooterCheck(cells, start - body.start, rows).is_footer():
            raise InputError(
                f"{grid.place(start)} follows a blank row and looks like a summary or a "
                f"note: {listing(filter(None, rows[0]), 5)}. {footer_advice(len(rows))}"
            )


def _check_footer(grid: Grid, body: range) -> None:
    """Refuse totals and notes below the data, which would otherwise be counted as people."""
    tail = body[1:][-_FOOTER_ROWS:]
    rows = grid.rows(tail)
    for offset, (index, row) in enumerate(zip(tail, rows, strict=True)):
        position, cell = next(((place, cell) for place, cell in enumerate(row) if cell), (0, ""))
        apart = grid.line(index) > grid.line(index - 1) + 1
        alone = grid.width > 1 and all(count_filled(later) == 1 for later in rows[offset:])
        if re.match(TOTAL, cell) or cell.lower().rstrip(":") in ("average", "mean", "overall"):
            kind = "a row of totals"
        elif alone and (apart or _is_note(cell)):
            kind = "a note"
        else:
            continue
        blocks = grid.blocks(range(body.start, index))
        above = (grid.text([position], block).to_series() for block in blocks)
        if not any((cells.str.strip_chars(PADDING) == cell).any() for cells in above):
            raise InputError(
                f"{grid.place(index)} looks like {kind}: {quoted(cell)}. "
                f"{footer_advice(len(tail) - offset)}"
            )


def _check_widths(
    grid: Grid,
    widths: Callable[[Rows], Rows],
    header: int | None,
    body: range,
    names: list[str],
    reading: Reading,
) -> None:
    """Refuse rows with too few or too many cells, whose values may be under the wrong names."""

    def rows_with_width(test: Callable[[Rows], NDArray[np.bool_]]) -> Iterator[Rows]:
        return filter(len, (rows[test(widths(rows))] for rows in grid.blocks(body)))

    needed = max((position + 1 for position, name in enumerate(names) if name), default=1)
    expected = f"the {'table' if header is None else 'header'} has {needed}"
    counts = _width_counts(grid, widths, body)
    if long := counts[len(names) + 1 :].sum():
        # An extra, empty last cell may be a real one, pushed along by a stray separator.
        shifted = counts[needed] >= long and not all(
            _holds_data(grid, [needed - 1], rows).all()
            for rows in rows_with_width(lambda n: n == needed)
        )
        for rows in rows_with_width(lambda n: n > len(names)):
            wrong = rows if shifted else rows[_holds_data(grid, range(needed, grid.width), rows)]
            if len(wrong):
                cells = _row_cells(grid, wrong[0])
                raise InputError(
                    f"{grid.place(wrong[0])} has {len(cells)} cells, but {expected}: "
                    f"{listing(cells)}. Put quotes around any value that contains "
                    f"{quoted(grid.separator)}. If the header lacks a name, give all "
                    f"{option('names')} with {option('header', True)}."
                )
    if (short := int(counts[:needed].sum())) and not reading.pad_short_rows:
        first = next(rows_with_width(lambda n: n < needed))[0]
        at_end, cells = first + short == body.stop and short < len(body), _row_cells(grid, first)
        units = option("skip_first", 1 + (reading.skip_first or 0))
        skip = option("skip_last", short + (reading.skip_last or 0))
        raise InputError(
            f"{grid.place(first)} has only {len(cells)} of {needed} cells: {listing(cells)}. "
            f"If its last cells are missing values, pass {option('pad_short_rows', True)}."
            + (f" If it is a footer, pass {skip}." if at_end else "")
            + (f" If it gives units, pass {units}." if first == body[0] else "")
        )
