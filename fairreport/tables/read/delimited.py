"""Delimited text, such as CSV, to a Table: its separator, its quotes and its blocks of rows.

polars reads the cells. It pads short rows without a word and does not number lines, so the rows
are first measured here, with array operations on the bytes. csv.reader takes three times as long.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain, islice, pairwise, repeat, tee

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport.errors import InputError
from fairreport.settings.reading import Reading
from fairreport.tables import limits
from fairreport.tables.column import MISSING_WORDS, PADDING
from fairreport.tables.numbers import looks_like_number
from fairreport.tables.read.compression import Stage
from fairreport.tables.read.grid import Grid, Rows, grid_table
from fairreport.tables.spill import Spill
from fairreport.tables.table import Table, header_key, unreadable

_QUOTE, _NEWLINE, _SPACE = b'"\n '

_REWRITTEN_ROWS = 10_000
# So many lines of the table's width in one cell are rows, whatever they hold.
_MANY_LINES = 10

# Rarer marks come first and win a tie: in "a;0,5" the comma is the decimal mark.
_SEPARATORS = "\t;|,"
_DECLARATION = re.compile(rb'"?sep=([^\n\w"\x80-\xff])"?[,;\t]*(?=\n)', re.IGNORECASE)
_ARFF = re.compile(rb"(?:\s|%.*\n)*+@relation\s", re.IGNORECASE)
_ESCAPED_QUOTE = re.compile(rb'\\"(?![ \t,;|]["\d]|\n)')
_ID = re.compile(r"(?i)id$|^id|^(?:#|n[or]?\.?|row|index|case)$|num")
SAMPLE_BYTES = 2**20


def delimited_table(
    text: Spill,
    encoding: str,
    source: str,
    reading: Reading,
    wanted: Sequence[str],
    stage: Stage,
) -> Table:
    """Open UTF-8 text as a table, finding its separator and mending its quotes."""
    separator, head = reading.separator, text.read(0, SAMPLE_BYTES)
    if _ARFF.match(head):
        raise InputError(
            f"Cannot read {source}, which is in Weka's ARFF format. Save it as CSV, or load it "
            "with scipy.io.arff and audit the frame."
        )
    if declared := _DECLARATION.match(head):
        separator = separator or declared[1].decode()
        # Its line end stays, so that lines keep their numbers.
        text = Spill(source, text.blocks(declared.end()))
    if text.read(text.size - 1, 1) != b"\n":
        text.add(b"\n")
    _check_line_lengths(text, source)
    has_header = reading.header is not False and not reading.names
    head = text.read(0, SAMPLE_BYTES)
    if has_header and (mark := _row_names_separator(head, separator)):
        # R writes a quote inside a cell as \".
        lines = (_ESCAPED_QUOTE.sub(b'""', block) for block in text.whole_lines())
        separator, text = mark, Spill(source, chain([b'""' + mark.encode()], lines))
    separator = separator or _likely_separator(head, wanted)
    if separator == " ":
        text = Spill(source, (re.sub(rb"(?m)^ +| +$", b"", block) for block in text.whole_lines()))
    if separator == " " or not _quotes_are_regular(text, separator):
        stage("Reading the quotes", None)
        text = _requote(text, separator, source)
    # A sep= line can declare a null byte, which the option does not take.
    resolved = Reading(encoding=encoding, separator=separator.strip("\0") or None)
    grid = _text_grid(text, separator, source, stage("Checking the rows", text.size))
    _check_rows_in_quotes(text, separator, grid)
    return grid_table(grid, reading, wanted, resolved)


def _check_line_lengths(text: Spill, source: str) -> None:
    start = 0
    while text.size - start > limits.MAX_LINE_BYTES:
        if not (fitting := text.read(start, limits.MAX_LINE_BYTES).rfind(b"\n") + 1):
            below = sum(block.count(b"\n") for block in text.blocks(start))
            above = sum(block.count(b"\n") for block in text.blocks()) - below
            raise limits.long_line(above + 1, source)
        start += fitting


def _row_names_separator(head: bytes, stated: str | None) -> str | None:
    """Return the separator if each row starts with a name that has no header cell, as in R."""
    lines = _ESCAPED_QUOTE.sub(b'""', head).decode(errors="ignore").split("\n")
    lines = [line for line in lines[:-1][: limits.HEAD_ROWS] if line]
    if len(lines) < 2 or head.startswith(b"\n"):
        return None
    in_quotes = all(line.startswith('"') for line in lines)
    for separator in stated or (f" {_SEPARATORS}" if in_quotes else " \t"):
        with suppress(csv.Error):
            header, *rows = csv.reader(lines, delimiter=separator, strict=True)
            names = [row[0] for row in rows]
            # Without quotes, the header may as well lack its last name, and the first be an ID.
            numbered = (
                names == [str(index + 1) for index in range(len(rows))] and separator in " \t"
            )
            numbered = numbered and not _ID.search(header[0])
            # An extra comma may be a decimal mark, so there the names must be R's own numbers.
            named = in_quotes and (separator != "," or all(map(str.isdecimal, names)))
            if (
                (numbered or (named and len(set(names)) == len(rows)))
                and len(header) > 1
                and all(header)
                and {len(row) for row in rows} == {len(header) + 1}
                and any(row[-1] for row in rows)
            ):
                return separator
    return None


def _likely_separator(head: bytes, wanted: Sequence[str]) -> str:
    """Choose the mark that splits out the wanted names, or gives the most rows of one width.

    csv.Sniffer and CleverCSV miss the separator of some short tables below a title.
    """
    sample = head.decode(errors="ignore")
    keys = {header_key(name) for name in wanted if not name.isdigit()}

    def rating(separator: str) -> tuple[bool, float]:
        rows: list[list[str]] = []
        reader = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
        with suppress(csv.Error):
            rows.extend(islice(filter(None, reader), limits.HEAD_ROWS))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        named = len(keys) > 1 and any(keys <= set(map(header_key, row)) for row in rows)
        return named, max(widths.values(), default=0) / max(len(rows), 1)

    ratings = {separator: rating(separator) for separator in _SEPARATORS}
    best = max(ratings, key=ratings.__getitem__)
    if ratings[best] < (False, 0.2) and rating(" ") > (False, 0.9):
        return " "
    return best if ratings[best][1] else ","


@dataclass(frozen=True)
class _PackedIntegers:
    """An integer for each row of a block, stored as a start and a step where that suffices."""

    first: int
    step: int
    stored: Callable[[], bytes] | None

    @classmethod
    def pack(cls, numbers: Rows, spill: Spill) -> "_PackedIntegers":
        steps = np.diff(numbers)
        step = int(steps[0]) if len(steps) else 0
        stored = None if (steps == step).all() else spill.add(numbers.tobytes())
        return cls(int(numbers[0]), step, stored)

    def take(self, rows: Rows) -> Rows:
        if self.stored:
            return np.frombuffer(self.stored(), np.intp)[rows]
        return self.first + self.step * rows


@dataclass(frozen=True)
class _Block:
    """A run of whole records in the text. Its rows are the records that are not blank."""

    start: int
    size: int
    """In bytes, like `start`."""
    height: int
    """Its number of records, the blank ones included."""
    rows: int
    records: _PackedIntegers
    """Which record each row is."""
    lines: _PackedIntegers
    widths: _PackedIntegers


def _text_grid(
    text: Spill, separator: str, source: str, report_progress: Callable[[int], None]
) -> Grid:
    """Index the text's rows block by block, so that any of their cells can be read later."""
    blocks, spill, start, line, width = [], Spill(source), 0, 1, 1
    for content in _whole_records(text):
        last_lines, filled, widths = _measure_records(content, separator)
        if len(filled):
            lines = line + np.concatenate([[0], last_lines[:-1]])[filled]
            packed = (_PackedIntegers.pack(array, spill) for array in (filled, lines, widths))
            blocks.append(_Block(start, len(content), len(last_lines), len(filled), *packed))
            width = max(width, int(widths.max()))
        start, line = start + len(content), line + int(last_lines[-1])
        report_progress(len(content))
    limits.check_columns(width, source)
    borders = np.array([0, *accumulate(block.rows for block in blocks)])
    # A made-up header as wide as the widest row lets polars read rows of any width.
    header = separator.join(map(str, range(width))).encode() + b"\n"

    def by_block(rows: Rows) -> Iterator[tuple[_Block, Rows]]:
        if len(rows):
            first, last = borders.searchsorted(rows[[0, -1]], side="right") - 1
            cuts = rows.searchsorted(borders[first : last + 2])
            for index, (begin, end) in enumerate(pairwise(cuts), first):
                if begin < end:
                    yield blocks[index], rows[begin:end] - borders[index]

    def cells(block: _Block, positions: Sequence[int], rows: Rows) -> pl.DataFrame:
        content, records = text.read(block.start, block.size), block.records.take(rows)
        first, height = 0, block.height
        if len(rows) <= limits.HEAD_ROWS < height:  # The head and the tail are asked for often.
            ends = _record_ends(np.frombuffer(content, np.uint8), b'"' in content)[0]
            first, height = int(records[0]), int(records[-1] - records[0] + 1)
            content = content[ends[first - 1] + 1 if first else 0 : ends[records[-1]] + 1]
        try:
            frame = pl.read_csv(
                header + content,
                columns=sorted(map(int, positions)),
                separator=separator,
                infer_schema=False,
                truncate_ragged_lines=True,  # only blank rows are wider than the header
            )
        except pl.exceptions.PolarsError as error:
            raise unreadable(source, error) from None
        if frame.height != height:
            raise unreadable(source, ValueError("its rows could not be told apart"))
        return frame.select(map(str, positions))[records - first]

    def read(positions: Sequence[int], rows: Rows) -> pl.DataFrame:
        pieces = [cells(block, positions, block_rows) for block, block_rows in by_block(rows)]
        empty = pl.DataFrame(schema={str(position): pl.String for position in positions})
        return pl.concat(pieces) if pieces else empty

    def lookup(field: Callable[[_Block], _PackedIntegers]) -> Callable[[Rows], Rows]:
        return lambda rows: np.concatenate(
            [rows[:0], *(field(block).take(block_rows) for block, block_rows in by_block(rows))]
        )

    line_of, width_of = lookup(lambda block: block.lines), lookup(lambda block: block.widths)
    return Grid(source, "Line", borders, line_of, width, read, read, width_of, separator)


def _whole_records(text: Spill) -> Iterator[bytes]:
    """Yield blocks that end at a line end outside quotes."""
    waiting: list[bytes] = []
    inside = False
    for block in text.blocks():
        if inside or b'"' in block:
            data = np.frombuffer(block, np.uint8)
            quotes, ends = np.flatnonzero(data == _QUOTE), np.flatnonzero(data == _NEWLINE)
            end = int(ends[quotes.searchsorted(ends) % 2 == inside].max(initial=-1)) + 1
            inside ^= bool(len(quotes) % 2)
        else:
            end = block.rfind(b"\n") + 1
        if end:
            yield b"".join([*waiting, memoryview(block)[:end]])
            waiting.clear()
        waiting.append(block[end:])


def _record_ends(
    data: NDArray[np.uint8], quoted: bool
) -> tuple[Rows, Rows, NDArray[np.bool_] | None]:
    """Return each record's end, its last line's number, and a mask of the unquoted bytes."""
    ends = np.flatnonzero(data == _NEWLINE)
    last_lines = np.arange(1, len(ends) + 1)
    if not quoted:
        return ends, last_lines, None
    outside = ~np.logical_xor.accumulate(data == _QUOTE)
    return ends[outside[ends]], last_lines[outside[ends]], outside


def _measure_records(content: bytes, separator: str) -> tuple[Rows, Rows, Rows]:
    """Return each record's last line, the records that are not blank, and their widths."""
    data = np.frombuffer(content, np.uint8)
    ends, last_lines, outside = _record_ends(data, b'"' in content)
    is_separator = data == ord(separator)
    is_content = (data > _SPACE) & ~is_separator & (data != _QUOTE)
    if outside is not None:
        is_separator &= outside
    starts = np.concatenate([[0], ends[:-1] + 1])
    filled = np.flatnonzero(np.logical_or.reduceat(is_content, starts))
    widths = np.diff(np.searchsorted(np.flatnonzero(is_separator), ends), prepend=0) + 1
    return last_lines, filled, widths[filled]


def _quotes_are_regular(text: Spill, separator: str) -> bool:
    """Check that every quote opens a cell, closes one or is doubled, as polars requires."""
    borders, inside = [_QUOTE, _NEWLINE, ord(separator)], 0
    for block in text.whole_lines():
        data = np.frombuffer(block, np.uint8)
        quotes = np.flatnonzero(data == _QUOTE)
        # A block ends with a line end, so index -1 serves a quote at its very start.
        neighbors = data[quotes[inside::2] - 1], data[quotes[1 - inside :: 2] + 1]
        if not np.isin(np.concatenate(neighbors), borders).all():
            return False
        inside = (inside + len(quotes)) % 2
    return not inside


def _requote(text: Spill, separator: str, source: str) -> Spill:
    """Rewrite, line for line, quoting that polars refuses: 5" or a space before a quote."""
    with suppress(csv.Error):
        return Spill(source, _rewrite_rows(_lines(text), separator, strict=True))
    if line := _unclosed_quote_line(text, separator):
        raise InputError(
            f"Line {line} of {source} opens a quote that is not properly closed. "
            'Close it, and write a quote inside a cell twice, as in "5"" disk".'
        )
    return Spill(source, _rewrite_rows(_lines(text), separator, strict=False))


def _unclosed_quote_line(text: Spill, separator: str) -> int | None:
    """Find the first line with a malformed quote that takes in the lines below it."""
    read = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    lines, again = tee(chain(_lines(text), ["\n"]))
    reader, done = read(lines), 0
    try:
        for _ in reader:
            if len(record_lines := list(islice(again, reader.line_num - done))) > 1:
                list(read(record_lines, strict=True))
            done = reader.line_num
    except csv.Error:
        return done + 1
    return None


def _lines(text: Spill) -> Iterator[str]:
    return chain.from_iterable(io.StringIO(block.decode()) for block in text.whole_lines())


def _rewrite_rows(lines: Iterable[str], separator: str, *, strict: bool) -> Iterator[bytes]:
    """Parse lines with the csv module, and yield them again with regular quotes."""
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    while True:
        output = io.StringIO()
        writer = csv.writer(output, delimiter=separator, lineterminator="\n")
        writer.writerows(islice(rows, _REWRITTEN_ROWS))
        if not output.tell():
            return
        yield output.getvalue().encode()


def _check_rows_in_quotes(text: Spill, separator: str, grid: Grid) -> None:
    """Refuse a cell that hides rows, as two stray quotes or ditto marks make in valid CSV."""
    if not (grid.height and any(b'"' in block for block in text.blocks())):
        return
    columns = [_ColumnProfile(cells) for cells in zip(*grid.head, strict=True)]
    for row, position, cell in _multiline_cells(grid, separator):
        if below := _hidden_row_offset(
            cell, separator, columns[:position], columns[position + 1 :]
        ):
            line = grid.line(row) + "".join(grid.rows([row])[0][:position]).count("\n")
            raise InputError(
                f"Line {line} of {grid.source} opens a quote that takes in line {line + below}, "
                "which looks like a row of its own. Remove the stray quotes, or write each as "
                '"""". If it is one cell, leave its column out of the file, or save it as xlsx.'
            )


def _multiline_cells(grid: Grid, separator: str) -> Iterator[tuple[int, int, str]]:
    """Yield the row, column and text of each cell with several lines and separators."""
    cell = pl.col("cell")
    is_suspect = cell.str.contains("\n") & (cell.str.count_matches(separator, literal=True) > 1)
    for rows in grid.blocks(range(grid.height)):
        # The last row of a block may span lines too.
        rows = rows[np.append(np.diff(grid.lines(rows)) > 1, True)]
        cells = grid.text(range(grid.width), rows).with_columns(row=rows)
        suspects = cells.unpivot(index="row", variable_name="position", value_name="cell").filter(
            is_suspect
        )
        yield from suspects.cast({"position": pl.Int64}).sort("row", "position").iter_rows()


class _ColumnProfile:
    """The kind of values that a column has in the first rows."""

    def __init__(self, cells: Sequence[str]) -> None:
        present = [cell for cell in cells if cell.lower() not in MISSING_WORDS]
        self._values, self._complete = set(present), len(present) == len(cells)
        # One of the cells is the header.
        self._numeric = 2 * sum(map(looks_like_number, present)) >= max(len(present), 1)
        self._repeats = 2 * len(self._values) <= len(present)

    def fits(self, cell: str | None) -> bool | None:
        """Check whether a cell belongs in this column. None means no evidence, as in free text."""
        if cell is None:
            return False if self._complete else None
        if (cell := cell.strip(PADDING)).lower() in MISSING_WORDS:
            return None
        if cell in self._values or (self._numeric and looks_like_number(cell)):
            return True
        return False if self._numeric or self._repeats else None


def _hidden_row_offset(
    cell: str, separator: str, left: list[_ColumnProfile], right: list[_ColumnProfile]
) -> int:
    """Count the line ends in a cell until it reads as the start of a row, or return 0."""
    lines = (line.removesuffix("\n").split(separator) for line in io.StringIO(cell))
    full = 0
    # The closing quote may stand at the start of a line.
    for line_ends, (ending, starting) in enumerate(
        pairwise(chain(lines, [[""]] * (cell[-1] == "\n"))), 1
    ):
        rest = ending[1:] if line_ends == 1 else ending[len(left) + 1 :]
        # A row may lack its empty last cells, or have a separator in the stray cell.
        for after in (rest, rest[max(0, len(rest) - len(right)) :]):
            fits = [*_fits(left, starting), *_fits(right, after)]
            if fits.count(True) >= max(2, 3 * fits.count(False)):
                return line_ends
        full += len(starting) == len(left) + 1 + len(right)
        if full >= _MANY_LINES:
            return line_ends
    return 0


def _fits(columns: list[_ColumnProfile], cells: list[str]) -> Iterator[bool | None]:
    return map(_ColumnProfile.fits, columns, chain(cells, repeat(None)))
