"""Scores that are stored as text, to numbers, without ever holding all of the rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from fairreport import progress
from fairreport.data.clean.unknowns import Unknowns, blanked
from fairreport.data.numbers import Stretch, are_outside, read_stretches, within_range
from fairreport.data.spill import Frames
from fairreport.data.table import Table
from fairreport.data.tally.bins import is_repetitive
from fairreport.data.tally.steps import Extent
from fairreport.records.caveats import Caveat

_MOST_HELD = 1_000_000


def holds_text(table: Table, name: str) -> bool:
    """In rows that have an order. Another engine can only return the distinct texts."""
    frame = table.fetch([table.position(name)])
    (dtype,) = frame.collect_schema().dtypes()
    return frame.implementation.is_polars() and dtype in (nw.String, nw.Categorical, nw.Enum)


def with_numbers(
    table: Table, score: str, others: Sequence[str], unknowns: Unknowns, score_range: Extent | None
) -> tuple[Table, list[Caveat]]:
    """The table with numbers for scores, and a note on those that meant "not known".

    They are kept beside the `others`, so that counting need not read the text again.
    """
    frame, key = table.flat([*others, score]), str(table.position(score))
    texts = _Texts(table, frame, score, unknowns)
    kept, notes, outside = Frames(table.source), set[Caveat](), None
    for stretch, numbers in read_stretches(texts.stretches, table.notation):
        scores = numbers.to_numpy()
        if score_range and not outside and are_outside(scores, *score_range).any():
            outside = stretch.column, scores
        notes.update(stretch.notes)
        kept.add(stretch.batch.with_columns(stretch.for_each_row(numbers).alias(key)))
    if outside:
        within_range(*outside, score_range)
    schema = {**frame.to_native().collect_schema(), key: pl.Float64()}

    def fetch(positions: Sequence[int]) -> nw.LazyFrame[Any]:
        keys = list(map(str, positions))
        if not set(keys) <= schema.keys():
            return table.fetch(positions)
        return nw.from_native(kept.lazy({each: schema[each] for each in keys}))

    met = tuple(sorted({name for note in notes for name in note.names}))
    joined = {note.model_copy(update={"names": met}) for note in notes}
    return replace(table, fetch=fetch), list(joined)


class _Batch(Stretch):
    """Where scores repeat, each text is read only once."""

    def __init__(self, table: Table, batch: pl.DataFrame, score: str, unknowns: Unknowns) -> None:
        self.batch, self._places, rows = batch, None, None
        column = table.column(score, batch.to_series(-1))
        if is_repetitive(column.values):
            values = column.values.unique(maintain_order=True).drop_nulls()
            self._places = column.values.cast(pl.Enum(values)).to_physical()
            rows = pl.Series(
                np.bincount(self._places.drop_nulls().to_numpy(), minlength=len(values))
            )
            column = replace(column, values=values)
        column, self.notes = blanked(column, unknowns)
        super().__init__(column, rows)

    def for_each_row(self, numbers: pl.Series) -> pl.Series:
        return numbers if self._places is None else numbers.gather(self._places)


class _Texts:
    """Goes through a frame whose last column is the score. A short one is read only once."""

    def __init__(
        self, table: Table, frame: nw.LazyFrame[Any], score: str, unknowns: Unknowns
    ) -> None:
        self._batches = partial(table.batches, frame)
        self._read = partial(_Batch, table, score=score, unknowns=unknowns)
        self._held: list[_Batch] | None = None
        self._total: int | None = None

    def stretches(self) -> Iterator[_Batch]:
        if self._held is not None:
            yield from self._held
            return
        advance, rows = progress.stage("Reading the scores", self._total), 0
        held: list[_Batch] = []
        for batch in self._batches():
            rows += len(batch)
            stretch = self._read(batch)
            held = [*held, stretch] if rows <= _MOST_HELD else []
            yield stretch
            advance(len(batch))
        self._total, self._held = rows, held if rows <= _MOST_HELD else None
