"""Parsing a text file's columns once, for work that reads them many times."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import narwhals as nw
import polars as pl

from fairreport.tables.spill import Spill, lazy_from_reader
from fairreport.tables.table import Frame, Table

_BATCH_CELLS = 2_000_000
# About 400 MB stay as they are, since unpacking them is most of what a later read costs.
_BATCHES_UNPACKED = 12


def with_parsed_columns(table: Table, positions: Iterable[int]) -> Table:
    """Store these columns of a delimited file apart, so that reading one skips all the others.

    Any other table is returned as it is.
    """
    if not table.separator or table.in_parts:
        return table
    frame, spill = table.fetch(sorted(set(positions))), Spill(table.source)
    schema = frame.to_native().collect_schema()

    def store(column: pl.Series, number: int) -> Callable[[], pl.Series]:
        if number < _BATCHES_UNPACKED:
            return lambda: column
        packed = io.BytesIO()
        column.to_frame().write_ipc(packed, compression="lz4")
        stored = spill.add(packed.getvalue())
        return lambda: pl.read_ipc(io.BytesIO(stored())).to_series()

    batches = [
        {column.name: store(column, number) for column in batch}
        for number, batch in enumerate(table.batches(frame, max(_BATCH_CELLS // len(schema), 1)))
    ]

    def read(keys: list[str]) -> Iterator[pl.DataFrame]:
        for batch in batches:
            yield pl.DataFrame([batch[key]() for key in keys])

    def fetch(positions: Sequence[int]) -> Frame:
        keys = list(map(str, positions))
        if not set(keys) <= schema.keys():
            return table.fetch(positions)
        return nw.from_native(lazy_from_reader({key: schema[key] for key in keys}, read))

    return replace(table, fetch=fetch)
