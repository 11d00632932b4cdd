"""The guarded bounds on a distance, whole or trimmed, for every design.

The cost is the largest value of E f(X) + E g(Y) over potentials with f(x) + g(y) ≤ |x − y|^p. The
best pair does not depend on the sample, so the largest of several pairs' bounds needs no
correction. Margins are found on a grid, and added to the exact estimate.

Pulling a group's far scores in to its trimmed quantiles leaves that distance as it is, and makes
the scores bounded. So the untrimmed bounds of the pulled-in groups say how far the cost can be from
its estimate. docs/method.md has the formulas.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from fairreport.stats.clt import AnyBounds, Bounds, CostDistribution, root_of_sum
from fairreport.stats.influence import Contrast, Fit, Sum
from fairreport.stats.sample import Floats, Indices, Sample, Side, dot
from fairreport.stats.weighted_distance import (
    AnySample,
    WeightedSample,
    rising_levels,
    weighted_distance,
)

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
        return self.contrast.sum(f.take(self._places[0]), g.take(self._places[1]))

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


PulledIn = Callable[[Ends, Ends], Binned]
"""From the scores at which each group is cut off, to the two groups on a grid."""

# An alpha takes the first level that is no larger, so that a few sets of ends serve them all.
_TRIMMED_LEVELS = (0.05, 2e-3, 1e-5, 1e-10, 0)
_RISK_OF_AN_END = 1 / 4


def ranks_between(group: AnySample, low: float, high: float) -> WeightedSample:
    """The part of the group between two levels."""
    if isinstance(group, WeightedSample):
        levels = np.append(0, group.levels)
    else:
        levels = (np.arange(group.size + 1) if group.edges is None else group.edges) / group.size
    weights = np.diff(levels.clip(low, high))
    held = weights > _TIE * (high - low)
    return WeightedSample(group.values[held], weights[held], group.size * (high - low))


def trimmed(
    groups: tuple[AnySample, AnySample],
    pulled_in: PulledIn,
    p: float,
    trim: float,
    score_range: Ends | None,
) -> tuple[CostDistribution, "TrimmedBounds"]:
    """Return the estimate with its normal approximation, and its guarded bounds."""
    own, other = (ranks_between(group, trim, 1 - trim) for group in groups)
    distance = weighted_distance(own, other, p)
    middles = (own.lowest, own.highest), (other.lowest, other.highest)
    inner = pulled_in(*middles)
    spread = inner.normal(p, distance).spread / (1 - 2 * trim) ** (1 / p)
    sizes = 1 / inner.contrast.extra.heavy[0], 1 / inner.contrast.extra.heavy[1]
    bounds = TrimmedBounds(groups, sizes, middles, distance, p, trim, pulled_in, score_range)
    return CostDistribution(p, distance, spread), bounds


def _sure_ends(group: AnySample, size: float, trim: float, risk: float) -> Ends | None:
    """Confidence bounds on the two trimmed quantiles, if there are enough people for them."""
    if not risk or size * math.log1p(-trim) > math.log(risk):
        return None
    level = (math.floor(special.bdtrik(risk, size, trim)) + 0.5) / size
    low, high = group.quantile(np.array([level, 1 - level])).tolist()
    return low, high


@dataclass(frozen=True)
class TrimmedBounds:
    groups: tuple[AnySample, AnySample]
    sizes: tuple[float, float]
    """How many heavy people would fill each group."""
    middles: tuple[Ends, Ends]
    distance: float
    p: float
    trim: float
    pulled_in: PulledIn
    score_range: Ends | None
    _found: dict[tuple[Ends, ...], tuple[float, AnyBounds]] = field(default_factory=dict)

    def _fits(self, alpha: float) -> tuple[list[tuple[float, AnyBounds]], bool]:
        """The pulled-in groups' distances and bounds, and whether they bound the quantiles."""
        cuts: list[tuple[Ends, ...]] = [self.middles]
        # Every larger level counts too, so that a smaller alpha never narrows a bound.
        for level in _TRIMMED_LEVELS:
            sure = [
                _sure_ends(group, round(size, 6), self.trim, level * _RISK_OF_AN_END)
                for group, size in zip(self.groups, self.sizes, strict=True)
            ]
            widest = (self.score_range or (group.lowest, group.highest) for group in self.groups)
            cuts.append(tuple(ends or rest for ends, rest in zip(sure, widest, strict=True)))
            if level <= alpha:
                break
        for ends in {*cuts} - self._found.keys():
            self._found[ends] = self._bounds_at(*ends)
        bounded = bool(all(sure) or self.score_range)
        return [self._found[ends] for ends in cuts], bounded

    def _bounds_at(self, own: Ends, other: Ends) -> tuple[float, Bounds]:
        binned = self.pulled_in(own, other)
        seen, span = binned.distance(self.p), (min(own[0], other[0]), max(own[1], other[1]))
        return seen, replace(binned.bounds(self.p, seen, span), ceiling=math.inf)

    def _moved(self, sign: int, more: float, less: float) -> float:
        """The estimate, with its cost moved by that of `more` minus that of `less`."""
        if math.isinf(more):
            return math.inf
        margin = root_of_sum(more, -1, less, self.p)
        return root_of_sum(self.distance, sign / (1 - 2 * self.trim), margin, self.p)

    @property
    def _ceiling(self) -> float:
        return self.score_range[1] - self.score_range[0] if self.score_range else math.inf

    def upper(self, alpha: float) -> float:
        fits, bounded = self._fits(alpha)
        if not bounded:
            return math.inf
        return min(
            max(self._moved(1, each.upper(alpha), seen) for seen, each in fits), self._ceiling
        )

    def lower(self, alpha: float) -> float:
        lows = ((seen, bounds.lower(alpha)) for seen, bounds in self._fits(alpha)[0])
        # Where the pulled-in groups could be alike, so could the trimmed ones.
        return min(low and self._moved(-1, seen, low) for seen, low in lows)

    def pvalue(self, limit: float) -> float:
        if limit <= self.distance or limit > self._ceiling:
            return float(limit <= self.distance)
        room, most = root_of_sum(limit, -1, self.distance, self.p), 1.0
        for level in _TRIMMED_LEVELS:
            fits, bounded = self._fits(level)
            kept = 1 - 2 * self.trim
            found = max(each.pvalue(root_of_sum(seen, kept, room, self.p)) for seen, each in fits)
            if found >= level or not bounded:
                return min(found, most) if bounded else most
            most = level
        return most
