"""Delimited text to a Table: its separator, and the marks of the programs that wrote it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, islice

from fairreport.data import limits
from fairreport.data.read.blocks import text_grid
from fairreport.data.read.grid import grid_table
from fairreport.data.read.quotes import check_rows_in_quotes, quotes_are_regular, requoted
from fairreport.data.read.unpacking import Stage
from fairreport.data.spill import Spill
from fairreport.data.table import Table, header_key
from fairreport.errors import InputError
from fairreport.records.settings.reading import Reading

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
