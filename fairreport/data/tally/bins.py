"""Running counts of rows by combination and score, in memory that grows with the cells alone."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport.data.tally.steps import FARTHEST_BIN, Floats, Rounding
from fairreport.stats.sample import sum_by
from fairreport.threads import meanwhile

Integers = NDArray[np.int64]
Counted = tuple[Integers, Floats, Integers]
"""For each cell, the number of its combination, its score and its rows. Cells may repeat."""

_ID_BITS = 20
_NO_SCORE = 2 * FARTHEST_BIN
_MOST_WAITING = 2_000_000
_SAMPLE = 20_000
_LONG_RUN = 4


class ExactCounts:
    """Cells of scores as they are. Equal ones are joined whenever their number has doubled."""

    def __init__(self) -> None:
        self.pieces: list[Counted] = []
        self._size, self._most = 0, _MOST_WAITING

    def add(self, ids: Integers, scores: Floats, rows: Integers) -> None:
        self.pieces.append((ids, scores, rows))
        self._size += len(ids)
        if self._size > self._most:
            self.pieces = [stacked(self.pieces)]
            self.pieces = [joined(*self.pieces.pop())]
            self._size = len(self.pieces[0][0])
            self._most = max(self._most, 2 * self._size)


class BinCounts:
    """A bin and a combination make one integer, and integers sort far faster than rows hash."""

    def __init__(self, rounding: Rounding) -> None:
        self._rounding = rounding
        self._keys = self._rows = np.empty(0, dtype=np.int64)
        self._waiting: list[Integers] = []
        self._loose = ExactCounts()
        self._flushed: Callable[[], None] = lambda: None

    def add(self, ids: Integers, bins: Floats, scores: Floats, rows: Integers | None) -> None:
        """Where a bin is NaN, `scores` has the score, in order. No `rows` means one for each."""
        unbinned = np.flatnonzero(np.isnan(bins))
        late = np.where(np.isnan(scores), _NO_SCORE, self._rounding.bins(scores))
        spared = np.isnan(late)
        with np.errstate(invalid="ignore"):
            keys = bins.astype(np.int64)
        keys[unbinned] = np.nan_to_num(late)
        loose = ids >= 1 << _ID_BITS
        loose[unbinned[spared]] = True
        if len(at := np.flatnonzero(loose)):
            values = self._scores(keys[at].astype(np.float64))
            values[at.searchsorted(unbinned[spared])] = scores[spared]
            self._loose.add(*joined(ids[at], values, None if rows is None else rows[at]))
        keys <<= _ID_BITS
        keys |= ids
        if len(at):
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

    def counted(self) -> Counted:
        """It can be asked only once, since the cells take over the memory."""
        self._flush()
        self._flushed()
        empty = np.empty(0, dtype=np.int64)
        ids, scores, rows = stacked([(empty, np.empty(0), empty), *self._loose.pieces])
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
        """The waiting keys are counted on another core, while the next rows are read."""
        if self._waiting:
            keys = np.concatenate(self._waiting)
            self._waiting.clear()
            self._flushed()
            self._flushed = meanwhile(lambda: self._count(keys), len(keys))

    def _count(self, keys: Integers) -> None:
        keys.sort()
        starts = run_starts(keys)
        self._merge(keys[starts], np.diff(starts, append=len(keys)))

    def _merge(self, keys: Integers, rows: Integers) -> None:
        """The keys are distinct and in order."""
        at = self._keys.searchsorted(keys)
        known = self._keys.take(at, mode="clip") == keys if len(self._keys) else at > 0
        self._rows[at[known]] += rows[known]
        if not known.all():
            new = np.flatnonzero(~known)
            self._keys = np.insert(self._keys, at[new], keys[new])
            self._rows = np.insert(self._rows, at[new], rows[new])


def is_repetitive(values: pl.Series) -> bool:
    sample = values.head(_SAMPLE)
    return 2 * sample.n_unique() <= len(sample)


def dense_ranks(codes: Integers) -> Integers:
    """Codes from 0 up, renumbered without gaps. Where they are small, that needs no sort."""
    if codes.max() > 4 * len(codes):
        return np.unique(codes, return_inverse=True)[1].astype(np.int64)
    occurs = np.zeros(codes.max() + 1, dtype=np.int64)
    occurs[codes] = 1
    occurs[0] -= 1
    return occurs.cumsum(out=occurs).take(codes)


def run_starts(ordered: Integers) -> NDArray[np.intp]:
    first = np.ones(len(ordered), dtype=np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return np.flatnonzero(first)


def adder(codes: Integers) -> Callable[[NDArray[Any]], Floats]:
    """Return what adds up any values by these codes from 0."""
    # Rising scores leave long runs of one code, which are summed far faster whole.
    if len(starts := run_starts(codes)) * _LONG_RUN < len(codes):
        firsts = codes[starts]
        return lambda values: sum_by(firsts, np.add.reduceat(values, starts))
    return partial(sum_by, codes)


def joined(ids: Integers, scores: Floats, rows: Integers | None) -> Counted:
    """Equal cells as one."""
    frame = pl.DataFrame({"id": ids, "score": scores, "rows": 1 if rows is None else rows})
    cells = frame.group_by("id", "score").agg(pl.col("rows").cast(pl.Int64).sum())
    return cells["id"].to_numpy(), cells["score"].to_numpy(), cells["rows"].to_numpy()


def stacked(pieces: list[Counted]) -> Counted:
    if len(pieces) == 1:
        return pieces[0]
    ids, scores, rows = map(np.concatenate, zip(*pieces, strict=True))
    return ids, scores, rows
