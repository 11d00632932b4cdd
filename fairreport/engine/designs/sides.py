"""One side of a contrast: a cohort's cells, merged where a measure cannot tell them apart."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairreport.engine.cohorts import Cohort
from fairreport.stats.probabilities import bilinear_weights
from fairreport.stats.sample import Floats, Indices, Mask, Side, sum_by
from fairreport.tables.tally.cells import Tally
from fairreport.tables.tally.streaming import group_summer


class Membership(NamedTuple):
    """How rows count toward a probable group: by their probabilities times a column."""

    column: Floats
    corrected: bool = False
    """The probabilities are those that the people of known group correct."""

    @property
    def is_signed(self) -> bool:
        """Whether some rows can count negatively."""
        return bool(self.column.min() < 0)

    @property
    def first(self) -> str:
        """The name of the Tally's sum of probabilities."""
        return "corrected" if self.corrected else "memberships"

    @property
    def second(self) -> tuple[str, ...]:
        """The names that the Tally's sum of products of probabilities may have."""
        return ("products corrected",) if self.corrected else ("products", "moments")


class Units(NamedTuple):
    """The independent units, people or else rows, which a key of the Tally numbers from 0."""

    key: str
    size: int
    copies: Floats | None
    """Where a row of counts is one unit, the people in each."""

    @classmethod
    def of(cls, tally: Tally, key: str) -> "Units | None":
        if key not in tally.keys:
            return None
        is_counted = "weight" not in tally.sums and tally.counts.max(initial=1) > 1
        copies = sum_by(tally.keys[key], tally.counts) if is_counted else None
        return cls(key, int(tally.keys[key].max(initial=0)) + 1, copies)


def row_weights(cohort: Cohort, membership: Membership | None) -> Floats:
    """Return each cell's coefficient, before it is scaled or balanced."""
    if membership is None:
        return np.asarray(cohort.weights, dtype=np.float64)
    (used,), shares = np.nonzero(membership.column), cohort.cell_sums(membership.first)
    if membership.column[used].tolist() == [1]:
        return np.asarray(shares[:, used[0]])
    return np.asarray(np.einsum("ij,j", shares, membership.column))


def _totals(cohort: Cohort) -> Floats:
    """Return a cohort's people, and the sums of its weights, their squares and their cubes."""
    sums = (cohort.cell_sums(name, "count") for name in ("people", "weight", "square", "cube"))
    return cohort.cached("totals", lambda: np.array([values.sum() for values in sums], np.float64))


def unseen_people(
    everyone: Cohort, cohort: Cohort, other_side: Cohort
) -> list[tuple[float, float]]:
    """Describe the heavily weighted people of the other side, and of the rest of the table.

    A group that was sampled alike may happen to show none. For probable groups, the other side is
    all who share their cells. Each entry is how many usual people one of them weighs, and the share
    that all of them have, so that a lone outlier counts for little.
    """
    if "weight" not in everyone.tally.sums:
        return []
    whole, heavy = _totals(everyone), []
    for totals in (whole - _totals(cohort), _totals(other_side)):
        people, weight, square, cube = totals.tolist()
        if (totals > 1e-9 * whole).all() and (times := cube / square * people / weight) > 1 + 1e-9:
            heavy.append((times, square / cube * square / weight))
    return heavy


class MergedCells:
    """The `held` cells of a cohort, merged where they have the same code and the same controls."""

    def __init__(
        self,
        cohort: Cohort,
        held: Mask | slice,
        codes: Indices,
        *,
        adjusted: bool,
        join: bool = True,
    ) -> None:
        self.cohort, self.held = cohort, held
        self.profiles = cohort.column("profile")[held] if adjusted else codes[:0]
        self.codes, self._sums = codes, dict[str, Floats]()
        self._keys: Indices | None = None
        width = len(cohort.tally.profiles.strata) if adjusted else 1
        if not (join and len(codes)) or int(codes.max()) * width > len(codes):
            return
        self._keys = codes * width + self.profiles if adjusted else codes
        self._add = group_summer(self._keys)
        self._occur = np.flatnonzero(counts := self._add(cohort.counts[held]))
        self._sums["count"] = counts[self._occur]
        self.codes, profiles = np.divmod(self._occur, width)
        self.profiles = profiles if adjusted else codes[:0]

    @classmethod
    def by_row(cls, cohort: Cohort, *, adjusted: bool) -> "MergedCells":
        """Keep all the cohort's cells apart."""
        return cls(cohort, slice(None), np.arange(len(cohort.cells)), adjusted=adjusted, join=False)

    @property
    def values(self) -> Floats:
        return self.codes.astype(np.float64)

    def add_up(self, values: NDArray[Any]) -> Floats:
        """Sum a value of the cohort's cells within each merged cell."""
        if self._keys is None:
            return np.asarray(values[self.held], dtype=np.float64)
        if values.ndim > 1:
            return np.array([self.add_up(column) for column in values.T]).T
        return self._add(values[self.held])[self._occur]

    def cell_sums(self, *names: str) -> Floats:
        """Sum the first of these sums that the Tally has within each merged cell."""
        name = next(name for name in names if name in self.cohort.tally.sums)
        if name not in self._sums:
            self._sums[name] = self.add_up(self.cohort.cell_sums(name))
        return self._sums[name]

    @cached_property
    def _places(self) -> Indices:
        """The merged cell that each held cell went into."""
        if self._keys is None:
            return np.arange(len(self.codes))
        return np.asarray((np.bincount(self._occur).cumsum() - 1).take(self._keys))

    @cached_property
    def _by_weight(self) -> Side:
        weights, squares, cubes = (self.cell_sums(n, "count") for n in ("weight", "square", "cube"))
        return Side(weights, squares, cubes, profiles=self.profiles)

    def side(self, membership: Membership | None, units: Units | None = None) -> Side:
        """Weight the cells as a side of a contrast. With `units`, record whose rows they hold."""
        side = self._by_weight
        weights, squares, cubes = side.coefficients, side.squares, side.cubes
        if membership:
            coefficients = self.cell_sums(membership.first) @ membership.column
            products = self.products(membership, membership).clip(0)
            # No sums of three probabilities are kept, so a cell's rows are taken to be typical.
            typical = (
                products.sum() / (coefficients.sum() or 1) * weights.sum() / (squares.sum() or 1)
            )
            side = Side(
                coefficients, products, products * cubes / squares * typical, None, self.profiles
            )
            side = replace(side, rough=not units and (membership.is_signed or membership.corrected))
        if not units:
            return side
        from scipy import sparse

        places = self.cohort.column(units.key)[self.held], self._places.astype(np.int32)
        entries = row_weights(self.cohort, membership)[self.held], places
        return replace(side, people=sparse.coo_array(entries, shape=(units.size, len(weights))))

    def products(self, first: Membership, second: Membership) -> Floats:
        """Return the sum over each cell's rows of the product of two coefficients."""
        return np.asarray(
            self.cell_sums(*first.second) @ bilinear_weights(first.column, second.column)
        )
