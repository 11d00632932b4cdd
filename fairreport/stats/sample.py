"""One group's data: a sorted `Sample`, or a `Side` of sums by cell. Also shared array helpers.

A *row* is a person's position in the sorted group, counted from 0. An *index* is a position in
`values`. They are the same when every count is 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Pair = tuple[float, float]

# Processing one value with a count takes about as long as this many plain rows.
_ROWS_PER_COUNTED_VALUE = 3
_FEW_ROWS = 1024

# BLAS splits longer products among threads, which makes the last digits depend on their
# number and is slow on a busy machine. Arrays of this length also stay in the processor's cache.
BLOCK = 8192


class Sample:
    """Sorted float64 values, repeats allowed, with cumulative counts. Never modified."""

    def __init__(self, values: Floats, edges: Integers | None = None) -> None:
        self.values = values
        # edges[i] people come before values[i], and the last edge is the size of the group.
        # None means that every count is 1, so a row is its own index and needs no search.
        self.edges = edges
        self.size = len(values) if edges is None else int(edges[-1])
        self.lowest = float(values[0])
        self.highest = float(values[-1])
        # Built on first use and kept, since one reference is compared with many groups.
        self.power_sums: dict[tuple[int, int], Any] = {}

    @classmethod
    def from_sorted(cls, values: Floats, counts: Integers) -> "Sample":
        """Wrap sorted values and their positive counts, without checking either."""
        if counts.sum() == len(values):
            return cls(values)
        edges = np.zeros(len(values) + 1, dtype=np.int64)
        np.cumsum(counts, out=edges[1:])
        return cls(values, edges)

    def index_of(self, rows: Integers) -> Integers:
        """Map each person's row to the index of their value."""
        return rows if self.edges is None else self.edges[1:].searchsorted(rows, "right")

    def at(self, rows: Integers) -> Floats:
        """Return the scores of the people in these rows."""
        return self.values.take(self.index_of(rows))

    def quantile(self, levels: Floats) -> Floats:
        """Return the smallest score with at least each share of the group at or below it."""
        levels = np.asarray(levels, dtype=np.float64)
        # ceil(k / n * n) is not always k, so round first, and check the row by division.
        nearest = np.rint(levels * self.size)
        rows = nearest - (nearest / self.size >= levels)
        return self.at(np.minimum(np.maximum(rows, 0), self.size - 1).astype(np.int64))

    @overload
    def count_at_most(self, x: float) -> int: ...
    @overload
    def count_at_most(self, x: Floats) -> Integers: ...
    def count_at_most(self, x: float | Floats) -> int | Integers:
        return self._people_before(self.values.searchsorted(x, "right"))

    @overload
    def count_below(self, x: float) -> int: ...
    @overload
    def count_below(self, x: Floats) -> Integers: ...
    def count_below(self, x: float | Floats) -> int | Integers:
        return self._people_before(self.values.searchsorted(x, "left"))

    def _people_before(self, index: Any) -> int | Integers:
        people = index if self.edges is None else self.edges[index]
        return people if isinstance(people, np.ndarray) else int(people)

    def compact(self) -> "Sample":
        """Return the same people in the form that is cheapest to compare: plain rows, or counts."""
        return self._other_form or self

    @cached_property
    def _other_form(self) -> "Sample | None":
        if self.size <= _FEW_ROWS:
            return self._as_rows()
        changes = self.values[1:] != self.values[:-1]
        distinct = np.count_nonzero(changes) + 1
        if self.size <= _ROWS_PER_COUNTED_VALUE * distinct:
            return self._as_rows()
        if distinct == len(self.values):
            return None
        starts = np.concatenate(((0,), np.flatnonzero(changes) + 1, (len(self.values),)))
        return Sample(
            self.values[starts[:-1]], starts if self.edges is None else self.edges[starts]
        )

    def _as_rows(self) -> "Sample | None":
        return None if self.edges is None else Sample(self.values.repeat(np.diff(self.edges)))


def matching_rows(people: Integers, size: int, other_size: int) -> tuple[Integers, Integers]:
    """Find the other group's row at each level `people / size`, left-continuous and exact.

    Also returns how far into that row the level lies, from 1 to `size`, in parts of `size`.
    """
    if size * other_size < 2**63:
        scaled = people * other_size
        rows = (scaled - 1) // size
        scaled -= rows * size
        return rows, scaled
    huge = people.astype(object) * other_size
    huge_rows = (huge - 1) // size
    return huge_rows.astype(np.int64), (huge - huge_rows * size).astype(np.int64)


@dataclass(frozen=True)
class Side:
    """One group's cells. With A the whole coefficient of a row's person, each has three sums."""

    coefficients: Floats
    """Σ a"""
    squares: Floats
    """Σ a·A"""
    cubes: Floats
    """Σ a·A²"""
    people: Any = None
    """Where people are known, a sparse matrix with each one's share of each cell."""
    profiles: Indices = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    """Each cell's combination of controls, if there are any."""
    factors: Floats | float = 1.0
    """What the columns of `people` are multiplied by."""
    rough: bool = False
    """The cubes are only typical ones."""
    heads: float = 1
    """The number of people."""
    unseen: Sequence[Pair] = ()
    """Heavy people whom the sample may lack: one's weight in usual people, and the share of all."""

    @classmethod
    def of_counts(cls, counts: Floats) -> "Side":
        """Build the side of independent people of equal weight, from their number in each cell."""
        return cls(counts, counts, counts)

    def times(self, factors: Floats | float) -> "Side":
        """Multiply each cell's coefficients by a factor."""
        return replace(
            self,
            coefficients=self.coefficients * factors,
            squares=self.squares * factors * factors,
            cubes=self.cubes * factors * factors * factors,
            factors=self.factors * factors,
        )


def sum_by(codes: NDArray[Any], values: NDArray[Any], size: int = 0) -> Floats:
    """Add up the values that have each code from 0."""
    return np.asarray(np.bincount(codes, values, size), dtype=np.float64)


def cumsum_from_zero(steps: Floats) -> Floats:
    """Return 0, and then the running sums of the steps."""
    sums = np.zeros(len(steps) + 1)
    np.add.accumulate(steps, out=sums[1:])
    return sums


def sort_with_order(scores: Floats) -> tuple[Indices, Floats]:
    """Sort scores, none of them NaN. Return the order and the sorted scores."""
    # Rounded scores arrive nearly in order, and only the stable sort is then linear.
    nearly_sorted = np.count_nonzero(scores[1:] < scores[:-1]) < len(scores) // 100
    order = np.argsort(scores, kind="stable") if nearly_sorted else _rough_order(scores)
    scores = scores.take(order)
    if (scores[1:] < scores[:-1]).any():
        within = np.argsort(scores, kind="stable")
        order, scores = order.take(within), scores.take(within)
    return order, scores


def _rough_order(scores: Floats) -> Indices:
    """Argsort by all but the last bits, which hold the index: sort is far faster than argsort."""
    index_bits = (1 << len(scores).bit_length()) - 1
    keys = scores.view(np.int64) & ~index_bits
    np.bitwise_xor(keys, (2**63 - 1) & ~index_bits, out=keys, where=keys < 0)
    keys |= np.arange(len(keys))
    keys.sort()
    keys &= index_bits
    return keys


def dot(a: Floats, b: Floats) -> float:
    """Compute a dot product whose digits do not depend on the number of threads."""
    return float(a.dot(b) if len(a) <= BLOCK else np.einsum("i,i", a, b))
