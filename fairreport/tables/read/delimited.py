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


@dataclass(frozen=True)
class _Numbers:
    """One for each row of a block. Mostly they rise in equal steps, and then take no room."""

    first: int
    step: int
    stored: Callable[[], bytes] | None

    @classmethod
    def of(cls, numbers: Rows, spill: Spill) -> "_Numbers":
        steps = np.diff(numbers)
        step = int(steps[0]) if len(steps) else 0
        stored = None if (steps == step).all() else spill.add(numbers.tobytes())
        return cls(int(numbers[0]), step, stored)

    def at(self, rows: Rows) -> Rows:
        if self.stored:
            return np.frombuffer(self.stored(), np.intp)[rows]
        return self.first + self.step * rows


@dataclass(frozen=True)
class _Block:
    start: int
    size: int
    """In bytes, like `start`."""
    height: int
    """Its number of records, the blank ones included."""
    rows: int
    records: _Numbers
    """Which record each row is."""
    lines: _Numbers
    widths: _Numbers


def text_grid(text: Spill, separator: str, source: str, advance: Callable[[int], None]) -> Grid:
    blocks, numbers, start, line, width = [], Spill(source), 0, 1, 1
    for content in _whole_records(text):
        last_lines, filled, widths = _measured(content, separator)
        if len(filled):
            lines = line + np.concatenate([[0], last_lines[:-1]])[filled]
            kept = (_Numbers.of(each, numbers) for each in (filled, lines, widths))
            blocks.append(_Block(start, len(content), len(last_lines), len(filled), *kept))
            width = max(width, int(widths.max()))
        start, line = start + len(content), line + int(last_lines[-1])
        advance(len(content))
    limits.check_columns(width, source)
    borders = np.array([0, *accumulate(block.rows for block in blocks)])
    # A made-up header as wide as the widest row lets polars read rows of any width.
    header = separator.join(map(str, range(width))).encode() + b"\n"

    def by_block(rows: Rows) -> Iterator[tuple[_Block, Rows]]:
        if len(rows):
            first, last = borders.searchsorted(rows[[0, -1]], side="right") - 1
            cuts = rows.searchsorted(borders[first : last + 2])
            for at, (begin, end) in enumerate(pairwise(cuts), first):
                if begin < end:
                    yield blocks[at], rows[begin:end] - borders[at]

    def cells(block: _Block, positions: Sequence[int], rows: Rows) -> pl.DataFrame:
        content, records = text.read(block.start, block.size), block.records.at(rows)
        first, height = 0, block.height
        if len(rows) <= limits.HEAD_ROWS < height:  # The head and the tail are asked for often.
            ends = _record_ends(np.frombuffer(content, np.uint8), b'"' in content)[0]
            first, height = int(records[0]), int(records[-1] - records[0] + 1)
            content = content[ends[first - 1] + 1 if first else 0 : ends[records[-1]] + 1]
        try:
            found = pl.read_csv(
                header + content,
                columns=sorted(map(int, positions)),
                separator=separator,
                infer_schema=False,
                truncate_ragged_lines=True,  # only blank rows are wider than the header
            )
        except pl.exceptions.PolarsError as error:
            raise unreadable(source, error) from None
        if found.height != height:
            raise unreadable(source, ValueError("its rows could not be told apart"))
        return found.select(map(str, positions))[records - first]

    def read(positions: Sequence[int], rows: Rows) -> pl.DataFrame:
        pieces = [cells(block, positions, own) for block, own in by_block(rows)]
        empty = pl.DataFrame(schema={str(position): pl.String for position in positions})
        return pl.concat(pieces) if pieces else empty

    def looked_up(numbers: Callable[[_Block], _Numbers]) -> Callable[[Rows], Rows]:
        return lambda rows: np.concatenate(
            [rows[:0], *(numbers(block).at(own) for block, own in by_block(rows))]
        )

    line_of, width_of = looked_up(lambda block: block.lines), looked_up(lambda block: block.widths)
    return Grid(source, "Line", borders, line_of, width, read, read, width_of, separator)


def _whole_records(text: Spill) -> Iterator[bytes]:
    """Blocks that end at a line end outside quotes."""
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
    """Where each record ends, the number of its last line, and the bytes outside quotes."""
    ends = np.flatnonzero(data == _NEWLINE)
    last_lines = np.arange(1, len(ends) + 1)
    if not quoted:
        return ends, last_lines, None
    outside = ~np.logical_xor.accumulate(data == _QUOTE)
    return ends[outside[ends]], last_lines[outside[ends]], outside


def _measured(content: bytes, separator: str) -> tuple[Rows, Rows, Rows]:
    """Each record's last line, the records that are not blank, and their numbers of cells."""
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


def quotes_are_regular(text: Spill, separator: str) -> bool:
    """Whether every quote opens a cell, closes one or is doubled, which is all polars reads."""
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


def requoted(text: Spill, separator: str, source: str) -> Spill:
    """Rewrite, line for line, quoting that polars refuses: 5" or a space before a quote."""
    with suppress(csv.Error):
        return Spill(source, _rewritten(_lines(text), separator, strict=True))
    if line := _unclosed(text, separator):
        raise InputError(
            f"Line {line} of {source} opens a quote that is not properly closed. "
            'Close it, and write a quote inside a cell twice, as in "5"" disk".'
        )
    return Spill(source, _rewritten(_lines(text), separator, strict=False))


def _unclosed(text: Spill, separator: str) -> int | None:
    """Loose rules let a quote take in the rows below it, so they hold for single lines only."""
    read = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    lines, again = tee(chain(_lines(text), ["\n"]))
    reader, done = read(lines), 0
    try:
        for _ in reader:
            if len(own := list(islice(again, reader.line_num - done))) > 1:
                list(read(own, strict=True))
            done = reader.line_num
    except csv.Error:
        return done + 1
    return None


def _lines(text: Spill) -> Iterator[str]:
    return chain.from_iterable(io.StringIO(block.decode()) for block in text.whole_lines())


def _rewritten(lines: Iterable[str], separator: str, *, strict: bool) -> Iterator[bytes]:
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    while True:
        output = io.StringIO()
        writer = csv.writer(output, delimiter=separator, lineterminator="\n")
        writer.writerows(islice(rows, _REWRITTEN_ROWS))
        if not output.tell():
            return
        yield output.getvalue().encode()


def check_rows_in_quotes(text: Spill, separator: str, grid: Grid) -> None:
    """Two stray quotes, such as ditto marks, are valid CSV: one cell with the rows between them."""
    if not (grid.height and any(b'"' in block for block in text.blocks())):
        return
    columns = [_Column(cells) for cells in zip(*grid.head, strict=True)]
    for row, at, cell in _cells_of_lines(grid, separator):
        if below := _hidden_row(cell, separator, columns[:at], columns[at + 1 :]):
            line = grid.line(row) + "".join(grid.rows([row])[0][:at]).count("\n")
            raise InputError(
                f"Line {line} of {grid.source} opens a quote that takes in line {line + below}, "
                "which looks like a row of its own. Remove the stray quotes, or write each as "
                '"""". If it is one cell, leave its column out of the file, or save it as xlsx.'
            )


def _cells_of_lines(grid: Grid, separator: str) -> Iterator[tuple[int, int, str]]:
    """The row, column and text of each cell with several lines and several separators."""
    cell = pl.col("cell")
    telling = cell.str.contains("\n") & (cell.str.count_matches(separator, literal=True) > 1)
    for rows in grid.blocks(range(grid.height)):
        # The last row of a block may span lines too.
        rows = rows[np.append(np.diff(grid.lines(rows)) > 1, True)]
        cells = grid.text(range(grid.width), rows).with_columns(row=rows)
        found = cells.unpivot(index="row", variable_name="at", value_name="cell").filter(telling)
        yield from found.cast({"at": pl.Int64}).sort("row", "at").iter_rows()


class _Column:
    """What the first rows hold."""

    def __init__(self, cells: Sequence[str]) -> None:
        present = [cell for cell in cells if cell.lower() not in MISSING_WORDS]
        self._values, self._complete = set(present), len(present) == len(cells)
        # One of the cells is the header.
        self._numeric = 2 * sum(map(looks_like_number, present)) >= max(len(present), 1)
        self._repeats = 2 * len(self._values) <= len(present)

    def fits(self, cell: str | None) -> bool | None:
        """None where it tells nothing, as in a column of free text."""
        if cell is None:
            return False if self._complete else None
        if (cell := cell.strip(PADDING)).lower() in MISSING_WORDS:
            return None
        if cell in self._values or (self._numeric and looks_like_number(cell)):
            return True
        return False if self._numeric or self._repeats else None


def _hidden_row(cell: str, separator: str, left: list[_Column], right: list[_Column]) -> int:
    """After how many line ends the text reads as the end of one row and the start of another."""
    lines = (line.removesuffix("\n").split(separator) for line in io.StringIO(cell))
    full = 0
    # The closing quote may stand at the start of a line.
    for at, (ending, starting) in enumerate(pairwise(chain(lines, [[""]] * (cell[-1] == "\n"))), 1):
        rest = ending[1:] if at == 1 else ending[len(left) + 1 :]
        # A row may lack its empty last cells, or have a separator in the stray cell.
        for after in (rest, rest[max(0, len(rest) - len(right)) :]):
            fits = [*_fits(left, starting), *_fits(right, after)]
            if fits.count(True) >= max(2, 3 * fits.count(False)):
                return at
        full += len(starting) == len(left) + 1 + len(right)
        if full >= _MANY_LINES:
            return at
    return 0


def _fits(columns: list[_Column], cells: list[str]) -> Iterator[bool | None]:
    return map(_Column.fits, columns, chain(cells, repeat(None)))


def delimited_table(
    text: Spill,
    encoding: str,
    source: str,
    reading: Reading,
    wanted: Sequence[str],
    stage: Stage,
) -> Table:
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
    _check_lines(text, source)
    has_header = reading.header is not False and not reading.names
    head = text.read(0, SAMPLE_BYTES)
    if has_header and (mark := _before_row_names(head, separator)):
        # R writes a quote inside a cell as \".
        lines = (_ESCAPED_QUOTE.sub(b'""', block) for block in text.whole_lines())
        separator, text = mark, Spill(source, chain([b'""' + mark.encode()], lines))
    separator = separator or _likely_separator(head, wanted)
    if separator == " ":
        text = Spill(source, (re.sub(rb"(?m)^ +| +$", b"", each) for each in text.whole_lines()))
    if separator == " " or not quotes_are_regular(text, separator):
        stage("Reading the quotes", None)
        text = requoted(text, separator, source)
    # A sep= line can declare a null byte, which the option does not take.
    resolved = Reading(encoding=encoding, separator=separator.strip("\0") or None)
    grid = text_grid(text, separator, source, stage("Checking the rows", text.size))
    check_rows_in_quotes(text, separator, grid)
    return grid_table(grid, reading, wanted, resolved)


def _check_lines(text: Spill, source: str) -> None:
    start = 0
    while text.size - start > limits.MAX_LINE_BYTES:
        if not (fitting := text.read(start, limits.MAX_LINE_BYTES).rfind(b"\n") + 1):
            below = sum(block.count(b"\n") for block in text.blocks(start))
            above = sum(block.count(b"\n") for block in text.blocks()) - below
            raise limits.long_line(above + 1, source)
        start += fitting


def _before_row_names(head: bytes, stated: str | None) -> str | None:
    """The separator, if each row starts with a name that has no header cell, as R writes them."""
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
            numbered = names == [str(at + 1) for at in range(len(rows))] and separator in " \t"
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
    """The mark that splits out the wanted names, or else gives the most rows of one width.

    csv.Sniffer and CleverCSV miss the separator of some short tables below a title.
    """
    sample = head.decode(errors="ignore")
    keys = {header_key(name) for name in wanted if not name.isdigit()}

    def merit(separator: str) -> tuple[bool, float]:
        rows: list[list[str]] = []
        reader = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
        with suppress(csv.Error):
            rows.extend(islice(filter(None, reader), limits.HEAD_ROWS))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        named = len(keys) > 1 and any(keys <= set(map(header_key, row)) for row in rows)
        return named, max(widths.values(), default=0) / max(len(rows), 1)

    merits = {separator: merit(separator) for separator in _SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    if merits[best] < (False, 0.2) and merit(" ") > (False, 0.9):
        return " "
    return best if merits[best][1] else ","
