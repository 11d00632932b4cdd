"""Counting a table's scores in batches, in memory that grows with the cells alone.

The other columns take few values, so their combinations are numbered and cleaned only once.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport import progress
from fairreport.errors import InputError
from fairreport.records.findings import Caveat
from fairreport.stats.sample import Floats, Integers, sum_by
from fairreport.tables.clean.unknowns import Unknowns, blank_unknowns
from fairreport.tables.column import Column
from fairreport.tables.distinct import factorize
from fairreport.tables.numbers import (
    ColumnChunk,
    are_outside,
    clip_to_range,
    read_chunks,
    read_counts,
    read_numbers,
)
from fairreport.tables.spill import SpilledFrames
from fairreport.tables.table import Frame, Table
from fairreport.tables.tally.rounding import (
    FARTHEST_BIN,
    MOST_EXACT_ROWS,
    Extent,
    Histogram,
    Precision,
    Rounding,
    rounding_for,
)
from fairreport.threads import start_in_background

Counted = tuple[Integers, Floats, Integers]
"""For each cell, the number of its combination, its score and its rows. Cells may repeat."""

# A key has a combination's number in this many low bits, and a bin above them.
_ID_BITS = 20
# The bin of a missing score.
_NO_SCORE = 2 * FARTHEST_BIN
# The rows that are buffered before equal ones are added up.
_MOST_WAITING = 2_000_000
_SAMPLE = 20_000
_LONG_RUN = 4
# Up to this many rows of text are kept between passes, and not read again.
_MOST_HELD = 1_000_000


class ExactCounts:
    """Counts of unrounded scores. Equal cells are joined whenever their number has doubled."""

    def __init__(self) -> None:
        self.pieces: list[Counted] = []
        self._size, self._most = 0, _MOST_WAITING

    def add(self, ids: Integers, scores: Floats, rows: Integers) -> None:
        self.pieces.append((ids, scores, rows))
        self._size += len(ids)
        if self._size > self._most:
            self.pieces = [_concatenate(self.pieces)]
            self.pieces = [_join_equal(*self.pieces.pop())]
            self._size = len(self.pieces[0][0])
            self._most = max(self._most, 2 * self._size)


class BinCounts:
    """Counts of rounded scores.

    A bin and a combination make one integer, and integers sort far faster than rows hash.
    """

    def __init__(self, rounding: Rounding) -> None:
        self._rounding = rounding
        self._keys = self._rows = np.empty(0, dtype=np.int64)
        self._waiting: list[Integers] = []
        self._loose = ExactCounts()
        self._flushed: Callable[[], None] = lambda: None

    def add(self, ids: Integers, bins: Floats, scores: Floats, rows: Integers | None) -> None:
        """Count a batch. Without `rows`, each entry is one row.

        Where a bin is NaN, `scores` has the score, in order.
        """
        unbinned = np.flatnonzero(np.isnan(bins))
        late = np.where(np.isnan(scores), _NO_SCORE, self._rounding.bins(scores))
        spared = np.isnan(late)
        with np.errstate(invalid="ignore"):
            keys = bins.astype(np.int64)
        keys[unbinned] = np.nan_to_num(late)
        loose = ids >= 1 << _ID_BITS
        loose[unbinned[spared]] = True
        if len(loose_rows := np.flatnonzero(loose)):
            values = self._scores(keys[loose_rows].astype(np.float64))
            values[loose_rows.searchsorted(unbinned[spared])] = scores[spared]
            self._loose.add(
                *_join_equal(ids[loose_rows], values, None if rows is None else rows[loose_rows])
            )
        keys <<= _ID_BITS
        keys |= ids
        if len(loose_rows):
            keys, rows = keys[~loose], None if rows is None else rows[~loose]
        if rows is not None:
            self._flushed()
            order = np.argsort(keys)
            starts = run_starts(keys := keys[order])
            self._merge(keys[starts], np.add.reduceat(rows[order], starts))
            return
        self._waiting.append(keys)
        if sum(map(len, self._waiting)) >= _MOST_WAITING:
            self._flush()

    def finish(self) -> Counted:
        """Return the cells. Call it only once, since they take over the memory."""
        self._flush()
        self._flushed()
        empty = np.empty(0, dtype=np.int64)
        ids, scores, rows = _concatenate([(empty, np.empty(0), empty), *self._loose.pieces])
        size = len(self._keys)
        self._rows = np.concatenate([self._rows, rows])
        scores = np.concatenate([np.empty(size), scores])
        for start in range(0, size, _MOST_WAITING // 8):
            keys = self._keys[start : start + _MOST_WAITING // 8]
            scores[start : start + len(keys)] = self._scores((keys >> _ID_BITS).astype(np.float64))
        self._keys &= (1 << _ID_BITS) - 1
        return np.concatenate([self._keys, ids]), scores, self._rows

    def _scores(self, bins: Floats) -> Floats:
        scores = self._rounding.scores(bins)
        scores[bins == _NO_SCORE] = np.nan
        return scores

    def _flush(self) -> None:
        """Count the waiting keys on another core, while the next rows are read."""
        if self._waiting:
            keys = np.concatenate(self._waiting)
            self._waiting.clear()
            self._flushed()
            self._flushed = start_in_background(lambda: self._count(keys), len(keys))

    def _count(self, keys: Integers) -> None:
        keys.sort()
        starts = run_starts(keys)
        self._merge(keys[starts], np.diff(starts, append=len(keys)))

    def _merge(self, keys: Integers, rows: Integers) -> None:
        """Add counts to those so far. The keys must be distinct and sorted."""
        places = self._keys.searchsorted(keys)
        known = self._keys.take(places, mode="clip") == keys if len(self._keys) else places > 0
        self._rows[places[known]] += rows[known]
        if not known.all():
            new = np.flatnonzero(~known)
            self._keys = np.insert(self._keys, places[new], keys[new])
            self._rows = np.insert(self._rows, places[new], rows[new])


def is_repetitive(values: pl.Series) -> bool:
    """Tell whether the first values repeat enough to be worth grouping."""
    sample = values.head(_SAMPLE)
    return 2 * sample.n_unique() <= len(sample)


def dense_ranks(codes: Integers) -> Integers:
    """Renumber codes from 0 without gaps. Where they are small, that needs no sort."""
    if codes.max() > 4 * len(codes):
        return np.unique(codes, return_inverse=True)[1].astype(np.int64)
    occurs = np.zeros(codes.max() + 1, dtype=np.int64)
    occurs[codes] = 1
    occurs[0] -= 1
    return occurs.cumsum(out=occurs).take(codes)


def run_starts(ordered: Integers) -> NDArray[np.intp]:
    """Return the index at which each run of equal values starts."""
    first = np.ones(len(ordered), dtype=np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return np.flatnonzero(first)


def group_summer(codes: Integers) -> Callable[[NDArray[Any]], Floats]:
    """Return a function that adds up any values by these codes from 0."""
    # Rising scores leave long runs of one code, which are summed far faster whole.
    if len(starts := run_starts(codes)) * _LONG_RUN < len(codes):
        firsts = codes[starts]
        return lambda values: sum_by(firsts, np.add.reduceat(values, starts))
    return partial(sum_by, codes)


def _join_equal(ids: Integers, scores: Floats, rows: Integers | None) -> Counted:
    """Add up the rows of cells that have the same combination and score."""
    frame = pl.DataFrame({"id": ids, "score": scores, "rows": 1 if rows is None else rows})
    cells = frame.group_by("id", "score").agg(pl.col("rows").cast(pl.Int64).sum())
    return cells["id"].to_numpy(), cells["score"].to_numpy(), cells["rows"].to_numpy()


def _concatenate(pieces: list[Counted]) -> Counted:
    """Concatenate batches of cells."""
    if len(pieces) == 1:
        return pieces[0]
    ids, scores, rows = map(np.concatenate, zip(*pieces, strict=True))
    return ids, scores, rows


@dataclass(frozen=True, eq=False)
class Scan:
    """The result of counting a table's scores."""

    columns: list[Column]
    """The distinct combinations of the other columns' raw values."""
    cells: Counted
    resolution: float

    @property
    def rows(self) -> Integers:
        """The number of rows of each combination."""
        ids, _, rows = self.cells
        return np.bincount(ids, weights=rows).astype(np.int64)


def holds_numbers(table: Table, name: str) -> bool:
    """Tell whether a column has a numeric type. Numbers that are stored as text do not count."""
    (dtype,) = table.fetch([table.position(name)]).collect_schema().dtypes()
    return dtype.is_numeric()


def holds_text(table: Table, name: str) -> bool:
    """Tell whether a column is text that polars can stream. Other engines give distinct texts."""
    frame = table.fetch([table.position(name)])
    (dtype,) = frame.collect_schema().dtypes()
    return frame.implementation.is_polars() and dtype in (nw.String, nw.Categorical, nw.Enum)


class Scanner:
    """Passes over a numeric score column, to choose its rounding and to count its rows."""

    def __init__(self, table: Table, score: str, score_range: Extent | None) -> None:
        self.table, self.score, self.score_range = table, score, score_range
        progress.stage("Finding the range")
        scores = nw.col(str(table.position(score)))
        summary = table.select_flat([score]).select(low=scores.min(), high=scores.max(), n=nw.len())
        self._summary = table.collect(summary)
        self.total = int(self._summary["n"].item())
        if not self.total:
            raise InputError(f"There are no rows in {table.source}.")

    def choose_rounding(self, precision: Precision, sizes: str | None = None) -> Rounding | None:
        """Return the rounding, or None for exact scores. `sizes` names the column of counts."""
        if not precision.may_round(self.total):
            return None
        lowest, highest = (float(self.numbers(self._summary[end])[0]) for end in ("low", "high"))
        count = partial(self.histogram, sizes)
        return rounding_for(precision, (lowest, highest), self.score_range, count, self.first)

    def numbers(self, values: pl.Series) -> Floats:
        """Read values of the score column as floats, and refuse any outside the range."""
        column = self.table.column(self.score, values)
        return clip_to_range(column, read_numbers(column, self.table.notation), self.score_range)

    def first(self, rows: int) -> Floats:
        """Read the scores of this many first rows."""
        return self.numbers(
            self.table.collect(self.table.select_flat([self.score]).head(rows))[:, 0]
        )

    def histogram(self, sizes: str | None, rounding: Rounding) -> Histogram:
        """Count the people at each rounded score."""
        scan = self.count([sizes] if sizes else [], rounding, "Surveying the scores")
        ids, scores, rows = scan.cells
        if sizes:
            people_per_row = read_counts(scan.columns[0], self.table.notation, required=True)
            rows = rows * people_per_row.astype(np.int64)[ids]
        return scores, rows

    def count(
        self,
        others: Sequence[str],
        rounding: Rounding | None,
        stage: str,
        recode: Callable[[Frame], Frame] = lambda frame: frame,
    ) -> Scan:
        """Count the rows with each score and each combination of the `others`.

        `stage` is shown as progress, and `recode` changes some columns before they are counted.
        """
        frame = recode(self.table.select_flat([*others, self.score]))
        *keys, key = frame.collect_schema().names()
        binned = BinCounts(rounding) if rounding else None
        combinations, exact, seen = _Combinations(keys), ExactCounts(), 0
        report_progress = progress.stage(stage, self.total)
        for batch in self._batches(rounding.in_engine(frame, key) if rounding else frame):
            ids = combinations.number_rows(batch)
            rows = batch["rows"].cast(pl.Int64).to_numpy() if "rows" in batch.columns else None
            if binned:
                bins = batch["bin"].cast(pl.Float64).to_numpy()
                binned.add(ids, bins, self.numbers(batch[key].filter(np.isnan(bins))), rows)
            elif rows is None and is_repetitive(batch[key]):
                exact.add(*_join_equal(ids, self.numbers(batch[key]), rows))
            else:
                ones = np.ones(len(ids), dtype=np.int64)
                exact.add(ids, self.numbers(batch[key]), ones if rows is None else rows)
            done = len(ids) if rows is None else int(rows.sum())
            seen += done
            report_progress(done)
        if seen != self.total:
            raise InputError(
                f"There were {self.total:,} rows in {self.table.source}, and then {seen:,}. The "
                "data are read more than once, so save a query that samples or changes first."
            )
        columns = list(map(self.table.column, others, combinations.known))
        cells = binned.finish() if binned else _concatenate(exact.pieces)
        return Scan(columns, cells, rounding.step if rounding else 0)

    def _batches(self, frame: nw.LazyFrame[Any]) -> Iterator[pl.DataFrame]:
        """Yield the rows in batches. An engine other than polars gives counts, as "rows"."""
        if not frame.implementation.is_polars():
            keys = frame.collect_schema().names()
            yield self.table.collect(frame.group_by(keys).agg(rows=nw.len()))
        elif self.total <= MOST_EXACT_ROWS:
            yield self.table.collect(frame)
        else:
            yield from self.table.batches(frame)


class _Combinations:
    """A numbering of the combinations of some columns' values, as they first appear."""

    def __init__(self, keys: list[str]) -> None:
        self._keys = keys
        self.known = pl.DataFrame()

    def number_rows(self, batch: pl.DataFrame) -> Integers:
        """Return the number of each row's combination."""
        if not self._keys or batch.is_empty():
            return np.zeros(len(batch), dtype=np.int64)
        # The known combinations stand first, so they keep their numbers.
        rows = pl.concat([self.known, batch.select(self._keys)], how="diagonal")
        firsts, ids = factorize(rows)
        self.known = rows[firsts]
        return ids[len(rows) - len(batch) :].astype(np.int64, copy=False)


def parse_text_scores(
    table: Table, score: str, others: Sequence[str], unknowns: Unknowns, score_range: Extent | None
) -> tuple[Table, list[Caveat]]:
    """Parse a score column of text, and return a note on the values that meant "not known".

    They are kept beside the `others`, so that counting need not read the text again.
    """
    frame, key = table.select_flat([*others, score]), str(table.position(score))
    texts = _TextScores(table, frame, score, unknowns)
    kept, notes, outside = SpilledFrames(table.source), set[Caveat](), None
    for stretch, numbers in read_chunks(texts.stretches, table.notation):
        scores = numbers.to_numpy()
        if score_range and not outside and are_outside(scores, *score_range).any():
            outside = stretch.column, scores
        notes.update(stretch.notes)
        kept.add(stretch.batch.with_columns(stretch.for_each_row(numbers).alias(key)))
    if outside:
        clip_to_range(*outside, score_range)
    schema = {**frame.to_native().collect_schema(), key: pl.Float64()}

    def fetch(positions: Sequence[int]) -> nw.LazyFrame[Any]:
        keys = list(map(str, positions))
        if not set(keys) <= schema.keys():
            return table.fetch(positions)
        return nw.from_native(kept.lazy({name: schema[name] for name in keys}))

    unknown_texts = tuple(sorted({name for note in notes for name in note.names}))
    merged_notes = {note.model_copy(update={"names": unknown_texts}) for note in notes}
    return replace(table, fetch=fetch), list(merged_notes)


class _TextBatch(ColumnChunk):
    """A batch of scores as text. Where they repeat, each text is parsed only once."""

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
        column, self.notes = blank_unknowns(column, unknowns)
        super().__init__(column, rows)

    def for_each_row(self, numbers: pl.Series) -> pl.Series:
        return numbers if self._places is None else numbers.gather(self._places)


class _TextScores:
    """Repeated passes over a frame whose last column is the score. A short one is read once."""

    def __init__(
        self, table: Table, frame: nw.LazyFrame[Any], score: str, unknowns: Unknowns
    ) -> None:
        self._batches = partial(table.batches, frame)
        self._read = partial(_TextBatch, table, score=score, unknowns=unknowns)
        self._held: list[_TextBatch] | None = None
        self._total: int | None = None

    def stretches(self) -> Iterator[_TextBatch]:
        if self._held is not None:
            yield from self._held
            return
        report_progress, rows = progress.stage("Reading the scores", self._total), 0
        held: list[_TextBatch] = []
        for batch in self._batches():
            rows += len(batch)
            stretch = self._read(batch)
            held = [*held, stretch] if rows <= _MOST_HELD else []
            yield stretch
            report_progress(len(batch))
        self._total, self._held = rows, held if rows <= _MOST_HELD else None
