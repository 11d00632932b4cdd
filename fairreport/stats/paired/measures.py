"""One model's accuracy and gaps, each with every person's influence on it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from fairreport.stats.paired.bounds import Statistic
from fairreport.stats.paired.people import People
from fairreport.stats.sample import Floats
from fairreport.stats.sorting import rising
from fairreport.stats.transport.moments import dot

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Codes = NDArray[np.integer[Any]]
"""Small integers, in a type that is no wider than they need."""
_STEPS = 1024
_TIE = 1e-12
# The bias is estimated where the noise has already pushed the gap away from zero.
_BIAS_FACTOR = 2


@dataclass(frozen=True)
class Grid:
    """Rising nodes, and for each row the last node at or below its value."""

    nodes: Floats
    places: Codes
    onward: Floats | None = None
    """How far each row lies toward the next node, from 0 to 1."""


class Scores:
    """One model's scores in rising order, and the grids that its gaps are measured on."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        self.order, self.ordered = rising(values)
        rises = np.append(True, self.ordered[1:] != self.ordered[:-1])
        # Where each distinct score begins, if any are equal.
        self._starts = None if rises.all() else np.flatnonzero(rises)

    def running(self, rows: Mask, people: People) -> Floats:
        """Along the order, the weight so far of the rows that are marked along it."""
        if people.one_each:
            return rows.cumsum(dtype=np.float64)
        weights = people.weights.take(self.order)
        weights *= rows
        return weights.cumsum(out=weights)

    def with_half_the_ties(self, running: Floats) -> Floats:
        """For each unmarked row, the marked weight below its score and half of that at it."""
        if self._starts is None:
            return running
        ends = np.append(0, running.take(np.append(self._starts[1:], len(running)) - 1))
        return np.asarray((ends[:-1] + ends[1:]) / 2).repeat(self._runs(self._starts))

    def _runs(self, starts: Indices) -> Indices:
        return np.diff(starts, append=len(self.values))

    def grids(self) -> tuple[Grid, Grid]:
        """By value, and by rank, which no rising transformation of the scores can change.

        Sharing a row between two nodes keeps the area under a distribution function exact.
        """
        distinct = self.ordered if self._starts is None else self.ordered.take(self._starts)
        ranks = distinct[:: -(-len(distinct) // _STEPS)].copy()
        exact = len(distinct) <= 2 * _STEPS
        even = np.linspace(distinct[0], distinct[-1], _STEPS)
        nodes = distinct if exact else np.union1d(ranks, even)
        runs = self._runs(self.ordered.searchsorted(nodes))
        places = np.empty(len(self.values), dtype=np.int16)
        places[self.order] = np.arange(len(nodes), dtype=np.int16).repeat(runs)
        by_rank = Grid(ranks, (ranks.searchsorted(nodes, "right") - 1).take(places))
        if exact:
            return Grid(nodes, places), by_rank
        places = places.clip(max=len(nodes) - 2).astype(np.intp)
        onward = self.values - nodes.take(places)
        onward /= np.diff(nodes).take(places)
        return Grid(nodes, places, onward), by_rank


class Spread:
    """Each group's distribution on a grid. `groups` numbers the rows, with `count` for none."""

    def __init__(self, grid: Grid, groups: Codes, count: int, people: People) -> None:
        self.nodes, self._people = grid.nodes, people
        self._shape = count + 1, len(grid.nodes)
        self._cells = np.multiply(groups, len(grid.nodes), dtype=np.intp)
        self._cells += grid.places
        weights = self._summed(None if people.one_each else people.weights)
        self._squares = weights if people.one_each else self._summed(people.squares)
        if grid.onward is not None:
            moved = self._summed(grid.onward if people.one_each else people.weights * grid.onward)
            weights = weights + (np.roll(moved, 1, axis=1) - moved)
        self._totals = weights.sum(axis=1)
        self.shares = weights / np.maximum(self._totals, 1e-300)[:, None]
        self.levels = self.shares.cumsum(axis=1)
        self.sizes = self._totals**2 / np.maximum(self._squares.sum(axis=1), 1e-300)

    def _summed(self, amounts: Floats | None) -> Floats:
        summed = np.bincount(self._cells, amounts, math.prod(self._shape))
        return np.asarray(summed, float).reshape(self._shape)

    def statistic(
        self, estimate: float, potentials: dict[int, Floats], reach: float, bias: float = 0
    ) -> Statistic:
        """`potentials` has by group a person's effect at each node. `reach` is a large one."""
        sizes, slopes = self.sizes[list(potentials)], {}
        for (group, values), size in zip(potentials.items(), sizes, strict=True):
            unbiased = _unbiased(size) / self._totals[group]
            slopes[group] = (values - values @ self.shares[group]) * unbiased

        def terms() -> Floats:
            table = np.zeros(self._shape)
            table[list(slopes)] = list(slopes.values())
            return self._people.terms(table.take(self._cells))

        most = math.sqrt(sum(self._squares[group] @ each**2 for group, each in slopes.items()))
        guard = float(((reach / sizes) ** 2).sum())
        return Statistic(estimate, terms, most, float(sizes.min()), guard, bias)

    def gaps(self, one: int, other: int) -> tuple[Floats, Floats]:
        """The difference of two distribution functions after each node, and its size's bias."""
        first, second = self.levels[one, :-1], self.levels[other, :-1]
        n, m = self.sizes[one], self.sizes[other]
        pooled = (n * first + m * second) / (n + m)
        noise = np.sqrt(np.maximum(pooled * (1 - pooled), _TIE**2) * (1 / n + 1 / m))
        gaps = np.where(np.abs(first - second) > _TIE, first - second, 0)
        away = np.abs(gaps) / noise
        excess = np.exp(-(away**2) / 2) / math.sqrt(2 * math.pi) - away * special.ndtr(-away)
        return gaps, _BIAS_FACTOR * 2 * noise * excess


def _unbiased(size: float) -> float:
    return math.sqrt(size / max(size - 1, 1))


def _from_above(steps: Floats) -> Floats:
    return np.append(steps[::-1].cumsum()[::-1], 0)


def distance(spread: Spread, one: int, other: int) -> Statistic:
    """W₁, in score units."""
    (gaps, bias), widths = spread.gaps(one, other), np.diff(spread.nodes)
    potential = _from_above(np.sign(gaps) * widths)
    estimate, reach = float(np.abs(gaps) @ widths), float(widths.sum()) / 2
    return spread.statistic(
        estimate, {one: potential, other: -potential}, reach, float(bias @ widths)
    )


def exact_distance(scores: Scores, groups: Codes, one: int, other: int, people: People) -> float:
    """W₁ with no grid, as the area between the two distribution functions."""
    in_order = groups.take(scores.order)
    gaps, second = (scores.running(in_order == group, people) for group in (one, other))
    gaps /= gaps[-1]
    second /= second[-1]
    gaps -= second
    np.abs(gaps, out=gaps)
    gaps[gaps <= _TIE] = 0
    return dot(gaps[:-1], np.subtract(scores.ordered[1:], scores.ordered[:-1], out=second[1:]))


def rank_distance(spread: Spread, one: int, other: int) -> Statistic:
    """W₁ between mid-ranks in an even mix of the two groups. It is at most a half."""
    (gaps, bias), mixed = spread.gaps(one, other), (spread.shares[one] + spread.shares[other]) / 2
    widths, sizes = (mixed[1:] + mixed[:-1]) / 2, np.abs(gaps)
    potential = _from_above(np.sign(gaps) * widths)
    # A person also moves the ranks of everyone else.
    mixing = (np.append(0, sizes) + np.append(sizes, 0)) / 4
    potentials = {one: mixing + potential, other: mixing - potential}
    return spread.statistic(float(sizes @ widths), potentials, 0.5, float(bias @ widths))


def shortfall(outcomes: Spread, one: int, other: int) -> Statistic:
    """One less the lower favorable rate over the higher. The nodes are 0 and 1."""
    low, high = sorted((one, other), key=lambda group: outcomes.shares[group, 1])
    rate, best = outcomes.shares[[low, high], 1].tolist()
    if not best:
        return outcomes.statistic(0, dict.fromkeys((low, high), np.zeros(2)), 1, bias=1)
    potentials = {low: -outcomes.nodes / best, high: outcomes.nodes * rate / best**2}
    bias = float(outcomes.gaps(one, other)[1][0]) / best
    return outcomes.statistic(1 - rate / best, potentials, 1 / best, bias)


def auc(scores: Scores, labels: Codes, people: People) -> Statistic:
    """The chance that a row of label 1 outscores one of label 0, with DeLong's placements."""
    in_order = labels.take(scores.order)
    running = [scores.running(in_order == label, people) for label in (0, 1)]
    totals = np.array([each[-1] for each in running])
    squares = totals if people.one_each else np.bincount(labels, people.squares, 2)[:2]
    sizes = totals**2 / squares
    beaten, beating = map(scores.with_half_the_ties, running)
    beaten /= totals[0]
    beating /= -totals[1]
    beating += 1
    np.putmask(beaten, in_order == 0, beating)
    slopes = np.empty_like(beaten)
    slopes[scores.order] = beaten
    estimate = min(float(np.einsum("i,i,i", slopes, people.weights, labels == 1) / totals[1]), 1)
    slopes -= estimate
    slopes *= np.append(list(map(_unbiased, sizes)) / totals, 0).take(labels)
    most = math.sqrt(np.einsum("i,i,i", slopes, slopes, people.squares))
    guard = float(((0.5 / sizes) ** 2).sum())
    terms = people.terms(slopes)
    return Statistic(estimate, lambda: terms, most, float(sizes.min()), guard)
