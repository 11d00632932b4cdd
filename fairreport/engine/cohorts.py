"""Sets of a Tally's people, and their division into groups. No policy is involved."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from fairreport.errors import InputError, option
from fairreport.settings.base import intersection_name
from fairreport.stats.probabilities import linear_coefficients, symmetric_matrix
from fairreport.stats.sample import Sample
from fairreport.stats.weighted_distance import WeightedSample
from fairreport.tables.clean.groups import MISSING, Grouping
from fairreport.tables.tally.cells import Tally

MOST_INTERSECTIONS = 2_000

T = TypeVar("T")


def whole_people(shares: float) -> int:
    """Round a sum of shares of people, so that the order of the rows cannot tip a half."""
    return round(round(shares, 6))


@dataclass(frozen=True, eq=False)
class Cohort:
    """A set of people, such as one group, held as cells of a Tally in score order.

    People are counted without weights. A person counts in full in each of their groups, shared
    among their rows there. One with probabilities is shared among the groups. Numbers are rounded.
    """

    tally: Tally
    cells: NDArray[np.intp]
    parts: tuple[str, ...] = ()
    """Its group under each attribute."""
    probable_group: tuple["Cohort", int] | None = None
    """For a probable group: everyone in these cells, and the group's column of probabilities."""
    of_one_label: bool = False
    _cache: dict[object, Any] = field(default_factory=dict, init=False)

    def cached(self, key: object, compute: Callable[[], T]) -> T:
        """Compute a value once for each key, and keep it for as long as the cohort lives."""
        if key not in self._cache:
            self._cache[key] = compute()
        return cast(T, self._cache[key])

    @cached_property
    def name(self) -> str:
        return intersection_name(self.parts)

    @property
    def base(self) -> "Cohort":
        """Everyone in its cells, which differs from the cohort only for a probable group."""
        return self.probable_group[0] if self.probable_group else self

    def column(self, role: str) -> NDArray[Any]:
        """Return each cell's value in a role, such as "score" or "label"."""
        if self.probable_group:
            return self.base.column(role)
        return self.cached(("column", role), lambda: self.select(self.tally.keys[role]))

    def cell_sums(self, *names: str) -> NDArray[Any]:
        """Return each cell's value of the first of these sums that the Tally has."""
        name = next(name for name in names if name in self.tally.sums)
        if self.tally.sums[name].ndim > 1:
            return self.select(self.tally.sums[name])  # Too large to keep a copy of.
        return self.cached(("sum", name), lambda: self.select(self.tally.sums[name]))

    def select(self, values: NDArray[Any]) -> NDArray[Any]:
        """Select this cohort's entries from an array over all the Tally's cells."""
        if len(self.cells) == len(values):
            return values
        # `take` is faster, but would first copy all of a matrix that is in column-major order.
        return values.take(self.cells) if values.ndim == 1 else values[self.cells]

    def _group_column(self, *names: str) -> NDArray[Any] | None:
        """Return a probable group's own column of a sum, or None for a known group."""
        if not self.probable_group:
            return None
        name, column = (
            next(name for name in names if name in self.tally.sums),
            self.probable_group[1],
        )
        return self.cached(
            ("group", name), lambda: np.ascontiguousarray(self.cell_sums(name)[:, column])
        )

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """The number of rows in each cell."""
        return self.base.counts if self.probable_group else self.cell_sums("count")

    @cached_property
    def headcounts(self) -> NDArray[Any]:
        """The number of people in each cell, which may be fractional."""
        if (of_group := self._group_column("heads", "memberships")) is not None:
            return of_group
        if "person" in self.tally.keys and (self.parts or self.of_one_label):
            persons, counts = self.column("person"), self.counts
            return np.asarray(counts / np.bincount(persons, counts).take(persons))
        return self.cell_sums("people") if "people" in self.tally.sums else self.counts

    @cached_property
    def weights(self) -> NDArray[Any]:
        """The total weight in each cell."""
        if (of_group := self._group_column("memberships")) is not None:
            return of_group
        return self.cell_sums("weight") if "weight" in self.tally.sums else self.counts

    @property
    def effective_size(self) -> float:
        """Kish's effective number of people, for a known group."""
        if not len(weights := self.weights):
            return 0
        squares = self.cell_sums("square", "count")
        if "person" in self.tally.keys:
            squares = np.bincount(self.column("person"), weights) ** 2
        total = float(weights.sum())
        size = total * (total / float(squares.sum()))
        # Equal weights should give exactly the number of people.
        return max(round(size) if abs(size - round(size)) < 1e-9 * size else size, 1.0)

    @property
    def weighted(self) -> bool:
        return bool(self.probable_group) or "weight" in self.tally.sums

    @property
    def has_row_each(self) -> bool:
        """Whether every row is one whole person."""
        return not self.probable_group and "people" not in self.tally.sums

    @cached_property
    def people(self) -> int:
        return self.people_in(slice(None))

    def people_in(self, cells: NDArray[np.bool_] | slice) -> int:
        """Count the people in some of the cohort's cells."""
        people = self.headcounts
        total = people[cells].sum() if isinstance(cells, slice) else (people * cells).sum()
        return whole_people(total.item())

    @cached_property
    def scored_cells(self) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """The scores that are not missing, and their rows."""
        if self.probable_group:
            return self.base.scored_cells
        if self.tally.scores is None:
            return np.empty(0), self.counts[:0]
        scores = self.column("score")
        known = int(np.searchsorted(scores, np.nan))
        return scores[:known], self.counts[:known]

    @cached_property
    def scored(self) -> int:
        """The number of people with a score."""
        return self.people_in(slice(len(self.scored_cells[0])))

    @cached_property
    def sample(self) -> Sample:
        """The scores of the rows, without weights."""
        return Sample.from_sorted(*self.scored_cells)

    @cached_property
    def distribution(self) -> Sample | WeightedSample:
        """The distribution of the scores, with weights if there are any."""
        if not self.weighted:
            return self.sample
        scores = self.scored_cells[0]
        weights = self.weights[: len(scores)]
        if not weights.all():
            scores, weights = scores[weights > 0], weights[weights > 0]
        return WeightedSample(scores, weights, max(self.scored, 1))

    def has(self, *roles: str) -> NDArray[np.bool_]:
        """Mark the cells that have a value in each of these roles."""
        known = np.ones(len(self.cells), dtype=np.bool_)
        for values in map(self.column, roles):
            known &= ~np.isnan(values) if values.dtype.kind == "f" else values != MISSING
        return known

    def missing_share(self, *roles: str) -> float:
        """Return the share that lacks one of these roles, by people or by weight if larger."""

        def compute() -> float:
            lacking = ~self.has(*roles)
            amounts = (self.headcounts, self.weights) if self.weighted else (self.counts,)
            shares = (
                amount[lacking].sum().item() / (amount.sum().item() or 1) for amount in amounts
            )
            return float(max(*shares, self._linear_share(lacking)) if lacking.any() else 0)

        return self.cached(("missing", roles), compute)

    def _linear_share(self, cells: NDArray[np.bool_]) -> float:
        """Return these cells' share of a probable group by the linear estimate.

        Weighting by probabilities alone would spread that share over the other groups too.
        """
        if not self.probable_group:
            return 0
        column = linear_coefficients(
            symmetric_matrix(self.cell_sums("moments").sum(axis=0)), self.probable_group[1]
        )
        return 0 if column is None else float(self.cell_sums("memberships")[cells].sum(0) @ column)

    @cached_property
    def decided(self) -> int:
        """The number of people with a value in the decision column."""
        return self.people_in(self.has("decision")) if self.tally.decisions else 0

    @cached_property
    def by_category(self) -> tuple[int, ...]:
        """The number of people in each category of the decision."""
        codes, kinds = self.column("category"), range(len(self.tally.categories))
        return tuple(self.people_in(codes == kind) for kind in kinds)

    @cached_property
    def category_rates(self) -> tuple[float, ...]:
        """Each category's share of the weight of those who have a decision."""
        size = len(self.tally.categories) + 1
        weights = np.bincount(self.column("category") - MISSING, self.weights, size)[1:]
        return tuple((weights / (weights.sum() or 1)).tolist())

    @cached_property
    def labeled(self) -> int:
        """The number of people with a label."""
        role = self.tally.label_role
        return self.people_in(self.has(role)) if role else 0

    @cached_property
    def used(self) -> int:
        """The number of people with a score or a decision."""
        if self.tally.decisions is None or self.tally.scores is None:
            return self.scored or self.decided
        return self.people_in(self.has("score") | self.has("decision"))

    @cached_property
    def by_label(self) -> tuple["Cohort", "Cohort"]:
        """The cohorts with the unfavorable label and with the favorable one."""
        if self.probable_group:
            base, column = self.probable_group
            bad, good = (
                Cohort(self.tally, b.cells, self.parts, (b, column)) for b in base.by_label
            )
        else:
            cells = (self.cells[self.column("label") == k] for k in (0, 1))
            bad, good = (Cohort(self.tally, of_label, of_one_label=True) for of_label in cells)
        return bad, good


@dataclass(frozen=True, eq=False)
class Partition:
    """The groups of one attribute, or of the intersection of several."""

    attributes: tuple[Grouping, ...]
    cohorts: tuple[Cohort, ...]
    unknown: Cohort

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(attribute.name for attribute in self.attributes)

    @property
    def name(self) -> str:
        return intersection_name(self.columns)

    @property
    def empty_combinations(self) -> int:
        return math.prod(len(attribute.groups) for attribute in self.attributes) - len(self.cohorts)


def make_partition(everyone: Cohort, attributes: tuple[Grouping, ...]) -> Partition:
    """Divide the people into the groups of one attribute, or the intersections of several."""
    tally, cells = everyone.tally, everyone.cells
    names: list[tuple[str, ...]] = [()]
    # Zero stands for unknown, and the combinations in use are numbered afresh from 1.
    codes: NDArray[np.integer[Any]] | None = None
    for attribute in attributes:
        width = 1 if attribute.probable else len(attribute.groups)
        joint = np.add(everyone.select(attribute.codes), -MISSING, dtype=np.intp)
        joint += width + 1 if codes is None else np.multiply(codes, width + 1, dtype=np.int32)
        table = np.bincount(joint, minlength=(len(names) + 1) * (width + 1)).reshape(-1, width + 1)
        # A group that a part of the data happens to miss is still a group, and too small.
        earlier, codes_in_use = np.nonzero(table[1:, 1:] + (len(attributes) == 1))
        if len(attributes) > 1 and len(codes_in_use) > MOST_INTERSECTIONS:
            raise InputError(
                f"The attributes form more than {MOST_INTERSECTIONS:,} intersections. Audit fewer "
                f"attributes at a time, or pass {option('intersections', False)}."
            )
        renumbered = np.zeros(table.shape, dtype=np.min_scalar_type(len(codes_in_use)))
        renumbered[earlier + 1, codes_in_use + 1] = np.arange(1, len(codes_in_use) + 1)
        codes, sizes = renumbered.take(joint), table[earlier + 1, codes_in_use + 1]
        names = [
            (*names[a], attribute.groups[b]) for a, b in zip(earlier, codes_in_use, strict=True)
        ]
        del joint
    assert codes is not None
    # A stable sort keeps the score order, and on small integers it is a radix sort.
    order = np.argsort(codes, kind="stable")
    order = order if len(cells) == len(tally.counts) else cells[order]
    unknown, *members = np.split(order, len(cells) - sizes[::-1].cumsum()[::-1])
    cohorts = tuple(
        Cohort(tally, group_cells, parts) for group_cells, parts in zip(members, names, strict=True)
    )
    for position, attribute in enumerate(attributes):
        if attribute.probable:
            # Everyone is partly in each group, so the groups share their cells.
            cohorts = tuple(
                replace(
                    cohort,
                    parts=(*cohort.parts[:position], name, *cohort.parts[position + 1 :]),
                    probable_group=(cohort, column),
                )
                for cohort in cohorts
                for column, name in enumerate(attribute.groups)
            )
            ranks = [{name: n for n, name in enumerate(a.groups)} for a in attributes]
            cohorts = tuple(sorted(cohorts, key=lambda c: [*map(dict.get, ranks, c.parts)]))
    return Partition(attributes, cohorts, Cohort(tally, unknown))
