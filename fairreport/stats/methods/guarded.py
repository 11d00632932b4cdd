"""The guarded bounds on a distance, for every design.

The cost is the largest value of E f(X) + E g(Y) over potentials with f(x) + g(y) ≤ |x − y|^p. The
best pair does not depend on the sample, so the largest of several pairs' bounds needs no
correction. Margins are found on a grid, and added to the exact estimate.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairreport.stats.influence import Contrast, Fit, Side, Sum
from fairreport.stats.methods.bounds import Bounds, CostDistribution
from fairreport.stats.sample import Floats, Indices, Sample
from fairreport.stats.transport.moments import dot
from fairreport.stats.transport.weighted import rising_levels

Ends = tuple[float, float]
# A prime, so that no round score lies on an edge.
BINS = 1021
# In standard errors. It is fixed, so that one set of pairs serves every level.
TILT = 1.645
_FARTHEST = 4
_TIE = 1e-12
_LEVELS = (np.arange(2048) + 0.5) / 2048
_JITTER = 1.5 * np.sqrt(_LEVELS * (1 - _LEVELS)) * np.array([[-1.0], [0.0], [1.0]])
_NOISE_FACTOR = 1.5


def grid(*groups: Floats, bins: int = BINS) -> tuple[Floats, list[Indices]]:
    """Cut sorted scores into equal bins. Return a node for each bin that has any, and its ends.

    A node lies midway between its bin's outermost scores, so a few distinct scores stay exact.
    """
    low, high = min(scores[0] for scores in groups), max(scores[-1] for scores in groups)
    edges = np.concatenate(
        ((-np.inf,), low + (high - low) * (np.arange(1, bins) / bins), (np.inf,))
    )
    ends = [scores.searchsorted(edges) for scores in groups]
    firsts, lasts = np.full(bins, np.inf), np.full(bins, -np.inf)
    for scores, at in zip(groups, ends, strict=True):
        held = at[1:] > at[:-1]
        np.minimum(firsts, scores.take(at[:-1], mode="clip"), out=firsts, where=held)
        np.maximum(lasts, scores.take(at[1:] - 1), out=lasts, where=held)
    used = np.flatnonzero(firsts <= lasts)
    return firsts[used] / 2 + lasts[used] / 2, [np.append(at[used], at[-1]) for at in ends]


def _masses(levels: Floats) -> Floats:
    masses = levels.copy()
    masses[1:] -= levels[:-1]
    return masses


class Potentials(NamedTuple):
    """At each node, in units of `unit` to the power p."""

    f: Floats
    g: Floats
    unit: float


def potentials(nodes: Floats, first: Floats, second: Floats, p: float) -> Potentials:
    """Find the best pair for two distribution functions. Ties take the mean of both ways."""
    if p == 1:
        unit, gaps = float(nodes[-1] - nodes[0]), (second - first)[:-1]
        slopes = (gaps > _TIE).astype(np.float64) - (gaps < -_TIE)
        f = np.append(0, (slopes * (np.diff(nodes) / (unit or 1))).cumsum())
        return Potentials(f, -f, unit)
    matched = nodes[
        np.array(
            [
                [other[:-1].searchsorted(own[:-1] + tie) for tie in (-_TIE, _TIE)]
                for own, other in ((first, second), (second, first))
            ]
        )
    ]
    after, before = np.abs(nodes[1:] - matched), np.abs(nodes[:-1] - matched)
    unit = float(max(after.max(initial=0), before.max(initial=0)))
    steps = ((after / (unit or 1)) ** p - (before / (unit or 1)) ** p).mean(axis=1)
    f, g = (np.append(0, side.cumsum()) for side in steps)
    return Potentials(f, g, unit)


class Binned:
    """A contrast whose cells lie on the nodes of a grid. `places` has each cell's node."""

    def __init__(self, contrast: Contrast, nodes: Floats, places: Sequence[Indices]) -> None:
        self.contrast, self.nodes, self._places = contrast, nodes, places
        self._sums: dict[bytes, Sum] = {}
        self._costs: dict[float, tuple[Potentials, float]] = {}

    @classmethod
    def of_samples(cls, x: Sample, y: Sample) -> "Binned":
        nodes, ends = grid(x.values, y.values)
        sides = (
            Side.of_counts(np.diff(at if group.edges is None else group.edges[at]) + 0.0)
            for group, at in zip((x, y), ends, strict=True)
        )
        return cls(Contrast(*sides), nodes, [np.arange(len(nodes))] * 2)

    @cached_property
    def levels(self) -> list[Floats]:
        """The two distribution functions."""
        return self._running(self.contrast.a, self.contrast.b)

    def _running(self, *coefficients: Floats) -> list[Floats]:
        sides = zip(self._places, coefficients, strict=True)
        return [np.bincount(at, side, len(self.nodes)).cumsum() for at, side in sides]

    def sum(self, f: Floats, g: Floats) -> Sum:
        """Estimate a·f + b·g, from each node's value."""
        # Groups that are far apart have one pair of potentials, however they are tilted.
        if (opposite := (0 - f).tobytes() + (0 - g).tobytes()) in self._sums:
            value, terms, (low, high) = self._sums[opposite]
            return Sum(-value, -terms, (-high, -low))
        if (key := (f + 0.0).tobytes() + (g + 0.0).tobytes()) not in self._sums:
            self._sums[key] = self.contrast.sum(f.take(self._places[0]), g.take(self._places[1]))
        return self._sums[key]

    def at(self, nodes: Floats) -> "Binned":
        """Return the same groups with the nodes moved."""
        return Binned(self.contrast, nodes, self._places)

    def design_effect(self, values: Floats) -> float:
        return self.contrast.design_effect(*map(values.take, self._places))

    def _usable(self, levels: Sequence[Floats], p: float) -> Sequence[Floats]:
        return levels if p == 1 else [rising_levels(side) for side in levels]

    @cached_property
    def _tilted(self) -> list[list[Floats]]:
        """The groups moved apart each way, as far as their noise and one more person would."""
        f = np.append(0, (np.diff(self.nodes) / (self.nodes[-1] - self.nodes[0] or 1)).cumsum())
        terms, heavy = self.sum(f, -f).influences, np.array(self.contrast.extra.heavy)
        means = np.array([dot(_masses(side), f) for side in self.levels])
        variance, shifts = dot(terms, terms), self._running(*self.contrast.shifts(terms))
        found = []
        for sign in (1, -1):
            is_low = np.array([sign < 0, sign > 0])
            rises = heavy * np.abs(np.where(is_low, 0, 1) - means)
            error = math.sqrt(variance + rises @ rises) or math.inf
            # Where the sample shows no noise, the one more person counts thrice: the rule of three.
            added = -np.expm1(-heavy * (1 + 2 * rises / error))
            step = sign * TILT / error
            sides = zip(self.levels, shifts, added, is_low, strict=True)
            found.append(
                [
                    (levels + step * (shift - shift[-1] * levels)) * (1 - share) + share * low
                    for levels, shift, share, low in sides
                ]
            )
        return found

    def _candidates(self, p: float) -> Iterator[tuple[Sequence[Floats], Potentials]]:
        """Yield distributions near the sample, each with the pair that is best for it."""
        own, cost = self._cost(p)
        yield self._usable(self.levels, p), own
        for levels in (self._usable(tilted, p) for tilted in self._tilted):
            yield levels, potentials(self.nodes, levels[0], levels[1], p)
        # At a very small alpha, or in very small groups, either could lie wholly above the other.
        lowest, highest = np.ones(len(self.nodes)), (self.nodes == self.nodes[-1]).astype(float)
        reach = _FARTHEST * sum(map(math.sqrt, self.contrast.extra.heavy))
        for first, second in ((lowest, highest), (highest, lowest)):
            pair = potentials(self.nodes, first, second, p)
            value = sum(map(dot, map(_masses, self.levels), pair[:2]))
            if value + reach > cost * (own.unit / (pair.unit or 1)) ** p:
                yield self._usable(self.levels, p), pair

    def _cost(self, p: float) -> tuple[Potentials, float]:
        """Return the sample's own pair, and the cost on the grid in its unit."""
        if p not in self._costs:
            levels = self._usable(self.levels, p)
            pair = potentials(self.nodes, levels[0], levels[1], p)
            self._costs[p] = pair, max(sum(map(dot, map(_masses, levels), pair[:2])), 0)
        return self._costs[p]

    def distance(self, p: float) -> float:
        """Return the estimate on the grid."""
        pair, cost = self._cost(p)
        return pair.unit * math.pow(cost, 1 / p)

    def normal(self, p: float, distance: float) -> CostDistribution:
        """Return the limit in the central limit theorem."""
        pair, _ = self._cost(p)
        terms = self.sum(pair.f, pair.g).influences
        error = math.sqrt(dot(terms, terms))
        return CostDistribution.normal(p, distance, error, pair.unit, min(self.contrast.sizes))

    def bounds(self, p: float, distance: float, score_range: Ends | None) -> Bounds:
        """Bound the distance, whose exact estimate is given."""
        own, cost = self._cost(p)

        def centered(fit: Fit, unit: float) -> CostDistribution:
            # Rounding to the grid cancels in the difference from the grid's own cost.
            seen = (own.unit * math.pow(cost, 1 / p) / unit) ** p if unit else 0
            offset = (fit.mean - seen) / fit.deviation if fit.deviation else 0
            spread = unit * fit.deviation ** (1 / p)
            return CostDistribution(p, distance, float(spread), float(fit.skewness), float(offset))

        above = [centered(*self._above(*pair, p, score_range)) for pair in self._candidates(p)]
        # Scores that never vary and have no declared range say nothing about the next score.
        if not (score_range or self.normal(p, distance).spread):
            above = []
        less = self.contrast.above(self.sum(own.f, own.g), (-own.f.min(), -own.g.min()), -1)
        below = centered(Fit(-less.mean, less.deviation, -less.skewness), own.unit)
        ceiling = score_range[1] - score_range[0] if score_range else math.inf
        return Bounds(tuple(above), below, self.noise(p), ceiling, folded=True)

    def _above(
        self, levels: Sequence[Floats], pair: Potentials, p: float, score_range: Ends | None
    ) -> tuple[Fit, float]:
        """Bound the pair that is best for these levels. Return the fit and its unit."""
        # A person at an end of the range is matched with the other group's outermost score.
        outer = [
            [int(np.argmax(side > _TIE)), int(np.argmax(side >= side[-1] - _TIE))]
            for side in levels[::-1]
        ]
        gaps = np.abs(self.nodes[np.array(outer)] - (score_range or self.nodes[[0, -1]]))
        unit = max(pair.unit, float(gaps.max()))
        scale = (pair.unit / unit) ** p if unit else 0
        f, g = pair.f * scale, pair.g * scale
        ends = (gaps / (unit or 1)) ** p - [g[outer[0]], f[outer[1]]]
        value, terms, (low, high) = self.sum(pair.f, pair.g)
        found = Sum(value * scale, terms * scale, (low * scale, high * scale))
        return self.contrast.above(found, (max(f.max(), *ends[0]), max(g.max(), *ends[1]))), unit

    @cached_property
    def _jittered_gaps(self) -> Floats:
        """The gaps between quantiles, with the groups' ranks slid past each other by noise."""
        first, second = map(rising_levels, self.levels)
        n, m = self.contrast.sizes
        # The design's effect on noise is read off a value that alternates at the quartiles.
        quartiles = ((first + second) / 2).searchsorted(np.array([0.25, 0.5, 0.75]) - _TIE)
        wave = np.unique(quartiles).searchsorted(np.arange(len(first))) % 2
        effect = self.design_effect(wave.astype(np.float64))
        jitter = _JITTER * math.sqrt(effect / (1 / n + 1 / m))
        x, y = (
            self.nodes[side[:-1].searchsorted((_LEVELS + jitter / size).clip(2 * _TIE, 1) - _TIE)]
            for side, size in ((first, n), (second, -m))
        )
        return np.asarray(np.abs(x - y))

    def noise(self, p: float) -> float:
        """Return the root of the cost that noise adds where the two distributions touch."""
        if not (unit := float(self._jittered_gaps.max())):
            return 0.0
        down, still, up = ((self._jittered_gaps / unit) ** p).mean(axis=1).tolist()
        return unit * math.pow(_NOISE_FACTOR * max((down + up) / 2 - still, 0), 1 / p)
