"""JSON and JSON Lines to a Table.

polars' readers are not used: they refuse NaN, read true among numbers as 1, and name no line.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any

import numpy as np

from fairreport.errors import InputError, listing, outside_the_panel
from fairreport.settings.reading import Reading
from fairreport.tables import limits
from fairreport.tables.read.frames import array_table
from fairreport.tables.table import Table, header_key

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


@dataclass(frozen=True)
class _Field:
    """One key's values in all records, which are gathered only if the column is used."""

    records: list[dict[str, Any]]
    spellings: list[str]

    def __iter__(self) -> Iterator[Any]:
        columns = [map(dict.get, self.records, repeat(key)) for key in self.spellings]
        if len(columns) == 1:
            return columns[0]
        cells = zip(*columns, strict=True)
        return (next((value for value in cell if value is not None), None) for cell in cells)


def json_table(text: bytes, source: str, reading: Reading, wanted: Sequence[str]) -> Table:
    """Open JSON or JSON Lines, in UTF-8, as a table."""
    limits.check_depth(_depth(text), source)
    document, row_name = _parse(text.decode(), source)
    if isinstance(document, dict):
        if columns := _as_columns(document):
            return array_table(*columns, reading, source, row_name)
        document = _inner_records(document, source, wanted)
    if not document:
        raise InputError(f"There are no rows of data in {source}.")
    if set(map(type, document)) != {dict}:
        index = next(index for index, record in enumerate(document) if not isinstance(record, dict))
        raise InputError(
            f"{row_name(index)} of {source} is not a JSON object. "
            'Each record should look like {"sex": "Female", "score": 0.7}.'
        )
    fields = _fields(document, source)
    return array_table([field.spellings[0] for field in fields], fields, reading, source, row_name)


def _depth(text: bytes) -> int:
    """Measure how deeply brackets nest outside strings, without parsing."""
    unescaped = re.sub(rb"\\.", b"", text)
    marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
    is_quote = marks == ord('"')
    brackets = marks[~np.logical_xor.accumulate(is_quote) & ~is_quote]
    return int(np.cumsum(np.where(np.isin(brackets, list(b"[{")), 1, -1)).max(initial=0))


def _parse(text: str, source: str) -> tuple[Any, Callable[[int], str]]:
    """Return the document, or a list of them for JSON Lines, and a function that names a record."""
    try:
        try:
            return json.loads(text, strict=False), lambda index: f"Record {index + 1}"
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
        # With a comma after each line, the file is one list whose lines keep their numbers.
        listed = re.sub(r"\}(?=[ \t]*\n\s*\{)", "},", text)
        records = json.loads(f"[{listed}]", strict=False)
    except json.JSONDecodeError as error:
        detail = outside_the_panel(f": {error.msg.removesuffix(' at')}")
        raise InputError(f"Line {error.lineno} of {source} is not valid JSON{detail}.") from None
    except ValueError:
        raise InputError(f"A number in {source} has thousands of digits.") from None

    def row_name(index: int) -> str:
        lines = [number for number, line in enumerate(text.split("\n"), 1) if line.strip()]
        return f"Line {lines[index]}" if len(lines) == len(records) else f"Record {index + 1}"

    return records, row_name


def _as_columns(document: dict[str, Any]) -> tuple[list[str], list[Any]] | None:
    """Return the names and columns of a document in one of pandas' layouts, or None for records."""
    names, rows = document.get("columns"), document.get("data")
    if (
        isinstance(names, list)
        and isinstance(rows, list)
        and set(map(type, rows)) == {list}
        and set(map(len, rows)) == {len(names)}
    ):
        return list(map(str, names)), list(zip(*rows, strict=True))
    values = list(document.values())
    if any(map(_is_records, values)):
        return None
    if set(map(type, values)) == {list}:
        return list(document), values
    if set(map(type, values)) == {dict} and not all(map(str.isdigit, document)):
        labels = list(dict.fromkeys(chain.from_iterable(values)))
        if not any(map(_is_records, chain.from_iterable(map(dict.values, values)))):
            return list(document), [list(map(column.get, labels)) for column in values]
    return None


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _inner_records(document: dict[str, Any], source: str, wanted: Sequence[str]) -> list[Any]:
    """Find the records inside a wrapper such as {"model": "...", "data": [...]}."""
    lists = dict(_record_lists(document))
    keys = set(map(header_key, wanted))
    fitting = [key for key, rows in lists.items() if keys <= set(map(header_key, rows[0]))]
    fitting = fitting or list(lists)
    if len(fitting) > 1:
        raise InputError(
            f"There are several lists of records in {source}: {listing(fitting)}. "
            "Save the one to be audited by itself."
        )
    if fitting:
        return lists[fitting[0]]
    by_row_number = set(map(type, document.values())) == {dict}
    return list(document.values()) if by_row_number else [document]


def _record_lists(document: dict[str, Any], path: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key, value in document.items():
        if _is_records(value):
            yield path + key, value
        elif isinstance(value, dict):
            yield from _record_lists(value, f"{path}{key}.")


def _fields(records: list[dict[str, Any]], source: str) -> list[_Field]:
    """List the columns. Keys such as "score" and "Score" are one, unless a record has both."""
    keys = dict.fromkeys(chain.from_iterable(records))
    limits.check_columns(len(keys), source)
    spellings = defaultdict(list)
    for key in keys:
        spellings[header_key(key)].append(key)
    fields = []
    for alike in spellings.values():
        if len(alike) > 1 and any(len(record.keys() & alike) > 1 for record in records):
            fields += [_Field(records, [key]) for key in alike]
        else:
            fields.append(_Field(records, alike))
    return fields
