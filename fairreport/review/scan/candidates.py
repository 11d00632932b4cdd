"""The subgroups that a scan may report, and a quick screen of them all from small sums.

The screen only says which to try first. Nothing that it computes is reported.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise, product
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fairreport.errors import InputError, option, quoted
from fairreport.review.scan.record import Trait
from fairreport.stats.sample import Floats, Indices, Mask
from fairreport.tables.clean.groups import MISSING, Grouping
from fairreport.tables.tally.streaming import dense_ranks

MOST_CANDIDATES = 2_000_000
MOST_CONDITIONS, MOST_CONTEXTS = 3, 2
_TINY = 1e-300
_ROUNDS = 20

# The sums that the screen needs of each measure. SQUARE is of squared weights, and SHARED of the
# products of a person's weights on the two sides.
PEOPLE, WEIGHT, FIRST, SECOND, SQUARE, SHARED = range(6)


def band_traits(column: str, edges: Sequence[str]) -> dict[str, Trait]:
    """Map the name that a Tally gives each band to its range."""
    traits = {}
    for low, high in pairwise([None, *edges, None]) if edges else ():
        name = f"{low} to under {high}" if low and high else f"under {high}"
        traits[name if high else f"{low} or over"] = Trait(column=column, at_least=low, under=high)
    return traits


@dataclass(frozen=True, eq=False)
class Axis:
    """One column, with the conditions that may be put on it."""

    name: str
    codes: NDArray[np.int32]
    """The group of each combination of all the columns' values."""
    groups: list[Trait]
    traits: list[Trait]
    members: Mask
    """By condition and group, whether the group meets it."""
    costs: Floats
    """How much better a subgroup must fit for each condition to be worth stating."""

    @classmethod
    def of(cls, attribute: Grouping, examples: Indices, edges: Sequence[str]) -> Self:
        """List a column's values, or for an amount every run of neighboring bands."""
        name, size = attribute.name, len(attribute.groups)
        bands, codes = band_traits(name, edges), attribute.codes[examples]
        groups = [bands.get(group) or Trait(column=name, value=group) for group in attribute.groups]
        if any(group.value for group in groups):
            costs = np.full(size, 2 + 2 * math.log(size))
            return cls(name, codes, groups, groups, np.eye(size, dtype=np.bool_), costs)
        runs = [(a, b) for a, b in combinations(range(size + 1), 2) if b - a < size]
        traits = [
            Trait(
                column=name,
                at_least=groups[a].at_least if a else None,
                under=groups[b - 1].under if b < size else None,
            )
            for a, b in runs
        ]
        members = np.array([[a <= code < b for code in range(size)] for a, b in runs], np.bool_)
        cuts = np.array([(a > 0) + (b < size) for a, b in runs])
        costs = cuts * (2 + 2 * math.log(size))
        return cls(name, codes, groups, traits, members.reshape(-1, size), costs)

    def meets(self, condition: int) -> Mask:
        """Mark the combinations that meet a condition."""
        return np.asarray(np.append(self.members[condition], False)[self.codes])


def number_combinations(attributes: Sequence[Grouping], cells: int) -> tuple[Indices, Indices]:
    """Number each cell's combination of groups, and find a cell of each combination."""
    numbers = np.zeros(cells, dtype=np.int64)
    for attribute in attributes:
        numbers = dense_ranks(numbers * (len(attribute.groups) + 1) + attribute.codes - MISSING)
    examples = np.zeros(numbers.max() + 1, dtype=np.intp)
    examples[numbers] = np.arange(cells)
    return numbers.astype(np.intp), examples


class Family(NamedTuple):
    """All the subgroups that put a condition on each of the same columns."""

    who: tuple[Axis, ...]
    among: tuple[Axis, ...]

    @property
    def axes(self) -> tuple[Axis, ...]:
        return self.who + self.among

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis.traits) for axis in self.axes)

    @property
    def costs(self) -> Floats:
        return np.asarray(sum(np.ix_(*(axis.costs for axis in self.axes))), np.float64).ravel()

    def totals(self, sums: Floats) -> tuple[Floats, Floats]:
        """Add up rows of sums by combination: for each subgroup, and for its whole context."""
        known, places = np.ones(sums.shape[1], np.bool_), np.zeros(sums.shape[1], np.intp)
        for axis in self.axes:
            known &= axis.codes != MISSING
            places = places * len(axis.groups) + axis.codes
        shape = [len(axis.groups) for axis in self.axes]
        cube = np.array([np.bincount(places[known], row[known], math.prod(shape)) for row in sums])
        own = cube.reshape(len(sums), *shape).astype(np.float64)
        whole = own.sum(axis=tuple(range(1, len(self.who) + 1)), keepdims=True)

        def by_condition(cube: Floats, axis: Axis, place: int) -> Floats:
            if axis.traits is axis.groups:
                return cube
            return np.moveaxis(np.tensordot(axis.members + 0.0, cube, (1, place)), 0, place)

        for place, axis in enumerate(self.axes, 1):
            own = by_condition(own, axis, place)
            whole = by_condition(whole, axis, place) if place > len(self.who) else whole
        return own.reshape(len(sums), -1), np.broadcast_to(whole, own.shape).reshape(len(sums), -1)

    def sides(self, sums: Floats, partner: Floats | None) -> tuple[Floats, Floats]:
        """Return the sums of each subgroup and of its other side.

        That is the rest of its context, or with the sums of a `partner`, another probable group.
        """
        own, whole = self.totals(sums)
        return own, whole - own if partner is None else self.totals(partner)[0]


class Candidate(NamedTuple):
    """One subgroup of a family, by its place among them."""

    family: Family
    place: int

    @property
    def conditions(self) -> list[tuple[Axis, int]]:
        places = np.unravel_index(self.place, self.family.shape) if self.family.axes else ()
        return list(zip(self.family.axes, map(int, places), strict=True))

    @property
    def traits(self) -> tuple[tuple[Trait, ...], tuple[Trait, ...]]:
        """Its conditions on the protected attributes, and those on the context."""
        traits = tuple(axis.traits[condition] for axis, condition in self.conditions)
        return traits[: len(self.family.who)], traits[len(self.family.who) :]

    def masks(self, combinations: int) -> tuple[Mask, Mask]:
        """Mark the combinations in the subgroup, and those in the rest of its context."""
        own, whole = np.ones((2, combinations), dtype=np.bool_)
        for axis, condition in self.conditions:
            own &= axis.meets(condition)
            whole &= axis.codes != MISSING if axis in self.family.who else axis.meets(condition)
        return own, whole & ~own


def families(protected: Sequence[Axis], context: Sequence[Axis], sizes: range) -> Iterator[Family]:
    """Yield the families with each of these numbers of protected attributes, simplest first."""
    for size, contexts in product(sizes, range(MOST_CONTEXTS + 1)):
        pairs = product(combinations(protected, size), combinations(context, contexts))
        yield from (Family(who, among) for who, among in pairs)


def check_size(searched: Sequence[Family]) -> None:
    """Refuse a search of too many subgroups, before any is looked at."""
    if (count := sum(math.prod(family.shape) for family in searched)) > MOST_CANDIDATES:
        widest = max((a for f in searched for a in f.axes), key=lambda axis: len(axis.traits))
        raise InputError(
            f"These columns make {count:,} subgroups, and a scan takes at most "
            f"{MOST_CANDIDATES:,}. Column {quoted(widest.name)} adds the most. Name fewer columns "
            f"as {option('group')} or {option('context')}, or give an amount a few "
            f"{option('bands')}."
        )


def shortfalls(own: Floats, other: Floats) -> Floats:
    """Return by how many standard errors each subgroup's mean is under its other side's."""
    result = np.zeros(own.shape[1])
    peopled = np.flatnonzero(np.minimum(own[PEOPLE], other[PEOPLE]) > 0.5)
    own, other = own[:, peopled], other[:, peopled]
    first, second = (np.maximum(side[WEIGHT], 1e-100) for side in (own, other))
    mean = (own[FIRST] + other[FIRST]) / (first + second)
    spread = (own[SECOND] + other[SECOND]) / (first + second) - mean**2
    scale = own[SQUARE] / first**2 + other[SQUARE] / second**2 - 2 * own[SHARED] / first / second
    error = np.sqrt(np.maximum(spread, 1e-9) * np.maximum(scale, _TINY))
    result[peopled] = (other[FIRST] / second - own[FIRST] / first) / error
    return result


def without_gaps(sums: Floats, explained: Sequence[tuple[Mask, Mask]]) -> Floats:
    """Shift each subgroup's values until its mean is that of its other side, by backfitting."""
    sums = sums.copy()
    for _, (own, other) in product(range(_ROUNDS), explained):
        first, second = (sums[FIRST] @ side / (sums[WEIGHT] @ side or 1) for side in (own, other))
        shift = (second - first) * own
        sums[SECOND] += shift * (2 * sums[FIRST] + shift * sums[WEIGHT])
        sums[FIRST] += shift * sums[WEIGHT]
    return sums
