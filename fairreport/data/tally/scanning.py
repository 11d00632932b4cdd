"""Counting a table whose scores are numbers, without ever holding all of its rows.

The other columns take few values, so their combinations are numbered and cleaned only once.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from fairreport import progress
from fairreport.data.column import Column
from fairreport.data.numbers import read_counts, read_numbers, within_range
from fairreport.data.table import Frame, Table
from fairreport.data.tally.bins import (
    BinCounts,
    Counted,
    ExactCounts,
    Integers,
    is_repetitive,
    joined,
    stacked,
)
from fairreport.data.tally.resolution import MOST_EXACT_ROWS, Histogram, Precision, rounding_for
from fairreport.data.tally.steps import Extent, Floats, Rounding
from fairreport.errors import InputError


@dataclass(frozen=True, eq=False)
class Scan:
    columns: list[Column]
    """The distinct combinations of the other columns' raw values."""
    cells: Counted
    resolution: float

    @property
    def rows(self) -> Integers:
        """For each combination."""
        ids, _, rows = self.cells
        return np.bincount(ids, weights=rows).astype(np.int64)


def holds_numbers(table: Table, name: str) -> bool:
    """Text is not among them, since the whole column decides how it is read."""
    (dtype,) = table.fetch([table.position(name)]).collect_schema().dtypes()
    return dtype.is_numeric()


def scan(
    table: Table,
    score: str,
    others: Sequence[str],
    sizes: str | None,
    precision: Precision,
    score_range: Extent | None,
    recoded: Callable[[Frame], Frame],
) -> Scan:
    """`sizes` names the column of counts, which is among the `others`. `recoded` changes some."""
    scanner, rounding = _prepared(table, score, sizes, precision, score_range)
    return scanner.count(others, rounding, "Counting", recoded)


def rounding_of(
    table: Table, score: str, sizes: str | None, precision: Precision, score_range: Extent | None
) -> Rounding | None:
    return _prepared(table, score, sizes, precision, score_range)[1]


def _prepared(
    table: Table, score: str, sizes: str | None, precision: Precision, score_range: Extent | None
) -> tuple["_Scanner", Rounding | None]:
    progress.stage("Finding the range")
    frame, key = table.flat([score]), str(table.position(score))
    found = table.collect(frame.select(low=nw.col(key).min(), high=nw.col(key).max(), n=nw.len()))
    total = int(found["n"].item())
    if not total:
        raise InputError(f"There are no rows in {table.source}.")
    scanner = _Scanner(table, score, total, score_range)
    rounding = None
    if precision.may_round(total):
        lowest, highest = (float(scanner.numbers(found[end])[0]) for end in ("low", "high"))
        count = partial(scanner.histogram, sizes)
        rounding = rounding_for(precision, (lowest, highest), score_range, count, scanner.first)
    return scanner, rounding


@dataclass(frozen=True)
class _Scanner:
    table: Table
    score: str
    total: int
    score_range: Extent | None

    def numbers(self, values: pl.Series) -> Floats:
        column = self.table.column(self.score, values)
        return within_range(column, read_numbers(column, self.table.notation), self.score_range)

    def first(self, rows: int) -> Floats:
        return self.numbers(self.table.collect(self.table.flat([self.score]).head(rows))[:, 0])

    def histogram(self, sizes: str | None, rounding: Rounding) -> Histogram:
        found = self.count([sizes] if sizes else [], rounding, "Surveying the scores")
        ids, scores, rows = found.cells
        if sizes:
            each = read_counts(found.columns[0], self.table.notation, required=True)
            rows = rows * each.astype(np.int64)[ids]
        return scores, rows

    def count(
        self,
        others: Sequence[str],
        rounding: Rounding | None,
        stage: str,
        recoded: Callable[[Frame], Frame] = lambda frame: frame,
    ) -> Scan:
        frame = recoded(self.table.flat([*others, self.score]))
        *keys, key = frame.collect_schema().names()
        binned = BinCounts(rounding) if rounding else None
        combinations, exact, seen = _Combinations(keys), ExactCounts(), 0
        advance = progress.stage(stage, self.total)
        for batch in self._batches(rounding.in_engine(frame, key) if rounding else frame):
            ids = combinations.numbered(batch)
            rows = batch["rows"].cast(pl.Int64).to_numpy() if "rows" in batch.columns else None
            if binned:
                bins = batch["bin"].cast(pl.Float64).to_numpy()
                binned.add(ids, bins, self.numbers(batch[key].filter(np.isnan(bins))), rows)
            elif rows is None and is_repetitive(batch[key]):
                exact.add(*joined(ids, self.numbers(batch[key]), rows))
            else:
                ones = np.ones(len(ids), dtype=np.int64)
                exact.add(ids, self.numbers(batch[key]), ones if rows is None else rows)
            done = len(ids) if rows is None else int(rows.sum())
            seen += done
            advance(done)
        if seen != self.total:
            raise InputError(
                f"There were {self.total:,} rows in {self.table.source}, and then {seen:,}. The "
                "data are read more than once, so save a query that samples or changes first."
            )
        columns = list(map(self.table.column, others, combinations.known))
        cells = binned.counted() if binned else stacked(exact.pieces)
        return Scan(columns, cells, rounding.step if rounding else 0)

    def _batches(self, frame: nw.LazyFrame[Any]) -> Iterator[pl.DataFrame]:
        """Another engine returns its counts, under `rows`. polars streams within this process."""
        if not frame.implementation.is_polars():
            keys = frame.collect_schema().names()
            yield self.table.collect(frame.group_by(keys).agg(rows=nw.len()))
        elif self.total <= MOST_EXACT_ROWS:
            yield self.table.collect(frame)
        else:
            yield from self.table.batches(frame)


class _Combinations:
    """Numbers the combinations of some columns' values as they first appear."""

    def __init__(self, keys: list[str]) -> None:
        self._keys = keys
        self.known = pl.DataFrame()

    def numbered(self, batch: pl.DataFrame) -> Integers:
        """Each row's number."""
        keys = self._keys
        if not keys or batch.is_empty():
            return np.zeros(len(batch), dtype=np.int64)
        grouped = batch.with_row_index("at").group_by(keys).agg("at")
        found = grouped.select(keys)
        if self.known.is_empty():
            self.known, ids = found, np.arange(len(found))
        else:
            new = found.join(self.known, on=keys, how="anti", nulls_equal=True)
            self.known = pl.concat([self.known, new])
            numbered = self.known.with_row_index("id")
            found = found.join(numbered, keys, "left", nulls_equal=True, maintain_order="left")
            ids = found["id"].cast(pl.Int64).to_numpy()
        each = np.empty(len(batch), dtype=np.int64)
        sizes = grouped["at"].list.len().to_numpy()
        each[grouped["at"].explode().to_numpy()] = np.repeat(ids, sizes)
        return each
