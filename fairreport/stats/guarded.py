"""The guarded bounds on a distance, whole or trimmed, for every design.

The cost is the largest value of E f(X) + E g(Y) over potentials with f(x) + g(y) ≤ |x − y|^p. The
best pair does not depend on the sample, so the largest of several pairs' bounds needs no
correction. Margins are found on a grid, and added to the exact estimate.

Winsorizing a group, which pulls its far scores in to its trimmed quantiles, leaves the trimmed
distance as it is and makes the scores bounded. So the untrimmed bounds of the winsorized groups say
how far the cost can be from its estimate. docs/method.md has the formulas.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from fairreport.stats.clt import AnyBounds, Bounds, CostDistribution, root_of_sum
from fairreport.stats.influence import Contrast, PearsonFit, WeightedSum
from fairreport.stats.sample import Floats, Indices, Sample, Side, cumsum_from_zero, dot
from fairreport.stats.weighted_distance import (
    AnySample,
    WeightedSample,
    monotone_levels,
    weighted_distance,
)

Ends = tuple[float, float]
# A prime, so that no round score lies on an edge.
BINS = 1021
# In standard errors. It is fixed, so that one set of pairs serves every level.
TILT = 1.645
# In standard errors. A pair of potentials that is further from the sample is not tried.
_FARTHEST = 4
_TIE = 1e-12
_TIES = -_TIE, _TIE
_LEVELS = (np.arange(2048) + 0.5) / 2048
_JITTER = 1.5 * np.sqrt(_LEVELS * (1 - _LEVELS)) * np.array([[-1.0], [0.0], [1.0]])
_NOISE_FACTOR = 1.5

# An alpha takes the first level that is no larger, so that a few sets of ends serve them all.
_TRIMMED_LEVELS = (0.05, 2e-3, 1e-5, 1e-10, 0)
_RISK_OF_AN_END = 1 / 4


def bin_scores(*groups: Floats, bins: int = BINS) -> tuple[Floats, list[Indices]]:
    """Cut sorted scores into equal bins. Return a node for each bin that has any, and its ends.

    A node lies midway between its bin's outermost scores, so a few distinct scores stay exact.
    """
    low, high = min(scores[0] for scores in groups), max(scores[-1] for scores in groups)
    edges = np.concatenate(
        ((-np.inf,), low + (high - low) * (np.arange(1, bins) / bins), (np.inf,))
    )
    ends = [scores.searchsorted(edges) for scores in groups]
    firsts, lasts = np.full(bins, np.inf), np.full(bins, -np.inf)
    for scores, bin_ends in zip(groups, ends, strict=True):
        occupied = bin_ends[1:] > bin_ends[:-1]
        np.minimum(firsts, scores.take(bin_ends[:-1], mode="clip"), out=firsts, where=occupied)
        np.maximum(lasts, scores.take(bin_ends[1:] - 1), out=lasts, where=occupied)
    used = np.flatnonzero(firsts <= lasts)
    return firsts[used] / 2 + lasts[used] / 2, [np.append(end[used], end[-1]) for end in ends]


def _masses(levels: Floats) -> Floats:
    """Turn a distribution function into the probability at each node."""
    masses = levels.copy()
    masses[1:] -= levels[:-1]
    return masses


class Potentials(NamedTuple):
    """Kantorovich potentials at each node, in units of `unit` to the power p."""

    f: Floats
    g: Floats
    unit: float


def potentials(nodes: Floats, first: Floats, second: Floats, p: float) -> Potentials:
    """Find the optimal potentials for two distribution functions.

    Where two levels tie, the result is the mean of both ways of matching them.
    """
    if p == 1:
        unit = float(nodes[-1] - nodes[0])
        gaps = second[:-1] - first[:-1]
        slopes = np.sign(gaps) * (np.abs(gaps) > _TIE)
        f = cumsum_from_zero(slopes * ((nodes[1:] - nodes[:-1]) / (unit or 1)))
        return Potentials(f, -f, unit)
    sides = (first[:-1], second[:-1]), (second[:-1], first[:-1])
    matched = nodes.take([other.searchsorted(own + t) for own, other in sides for t in _TIES])
    costs = np.abs([nodes[1:] - matched, nodes[:-1] - matched])
    unit = float(costs.max(initial=0))
    after, before = (costs / (unit or 1)) ** p
    steps = after - before
    f, g = map(cumsum_from_zero, (steps[::2] + steps[1::2]) / 2)
    return Potentials(f, g, unit)


class BinnedContrast:
    """A contrast whose cells lie on the nodes of a grid. `places` has each cell's node."""

    def __init__(self, contrast: Contrast, nodes: Floats, places: Sequence[Indices]) -> None:
        self.contrast, self.nodes, self._places = contrast, nodes, places
        self._costs: dict[float, tuple[Potentials, float]] = {}
        self._last_sum: tuple[Potentials, WeightedSum] | None = None

    @classmethod
    def of_samples(
        cls, x: Sample, y: Sample, clipped_to: tuple[Ends, Ends] | None = None
    ) -> "BinnedContrast":
        """Put two plain samples of independent people on one grid, winsorized if ends are given."""
        scores = [x.values, y.values]
        if clipped_to:
            scores = [values.clip(*span) for values, span in zip(scores, clipped_to, strict=True)]
        nodes, ends = bin_scores(*scores)
        sides = (
            Side.of_counts(
                np.diff(bin_ends if group.edges is None else group.edges[bin_ends]) + 0.0
            )
            for group, bin_ends in zip((x, y), ends, strict=True)
        )
        return cls(Contrast(*sides), nodes, [np.arange(len(nodes))] * 2)

    @cached_property
    def levels(self) -> list[Floats]:
        """The two distribution functions."""
        return self._cumulate(self.contrast.a, self.contrast.b)

    @cached_property
    def _masses(self) -> list[Floats]:
        return [_masses(side) for side in self.levels]

    @cached_property
    def _monotone(self) -> list[Floats]:
        return [monotone_levels(side) for side in self.levels]

    @cached_property
    def _places_in_range(self) -> Floats:
        """Each node's place, from 0 at the lowest to 1 at the highest."""
        return np.asarray((self.nodes - self.nodes[0]) / (self.nodes[-1] - self.nodes[0] or 1))

    def _cumulate(self, *coefficients: Floats) -> list[Floats]:
        sides = zip(self._places, coefficients, strict=True)
        return [np.bincount(places, side, len(self.nodes)).cumsum() for places, side in sides]

    def sum(self, f: Floats, g: Floats) -> WeightedSum:
        """Estimate a·f + b·g, from each node's value."""
        return self.contrast.sum(f.take(self._places[0]), g.take(self._places[1]))

    def _sum_of(self, pair: Potentials) -> WeightedSum:
        """Estimate a pair's sum, keeping the last one, since with IDs it passes over every row."""
        last = self._last_sum
        if last is None or last[0] is not pair:
            last = self._last_sum = pair, self.sum(pair.f, pair.g)
        return last[1]

    def at(self, nodes: Floats) -> "BinnedContrast":
        """Return the same groups with the nodes moved."""
        return BinnedContrast(self.contrast, nodes, self._places)

    def design_effect(self, values: Floats) -> float:
        """Return the contrast's design effect on a value that is given for each node."""
        return self.contrast.design_effect(*map(values.take, self._places))

    @cached_property
    def _tilted_levels(self) -> list[list[Floats]]:
        """Both distribution functions, moved apart each way by noise and one more person."""
        f = self._places_in_range
        terms, means = self.sum(f, -f).influences, [dot(side, f) for side in self._masses]
        variance, heavy = dot(terms, terms), self.contrast.extra.heavy
        shifts = self._cumulate(*self.contrast.shifts(terms))
        slopes = [shift - shift[-1] * side for shift, side in zip(shifts, self.levels, strict=True)]
        tilted = []
        for sign in (1, -1):
            is_low = sign < 0, sign > 0
            rises = [heavy[side] * abs((not is_low[side]) - means[side]) for side in (0, 1)]
            error = math.sqrt(variance + rises[0] ** 2 + rises[1] ** 2) or math.inf
            # Where the sample shows no noise, the one more person counts thrice: the rule of three.
            added = [-math.expm1(-heavy[side] * (1 + 2 * rises[side] / error)) for side in (0, 1)]
            sides = zip(self.levels, slopes, added, is_low, strict=True)
            tilted.append(
                [
                    (levels + sign * TILT / error * slope) * (1 - share) + share * low
                    for levels, slope, share, low in sides
                ]
            )
        return tilted

    def _candidates(self, p: float) -> Iterator[tuple[Sequence[Floats], Potentials]]:
        """Yield distributions near the sample, each with the pair that is best for it."""
        sample_pair, cost = self._cost(p)
        # Quantiles need monotone levels, and p = 1 needs no quantiles.
        sample = self.levels if p == 1 else self._monotone
        yield sample, sample_pair
        for tilted in self._tilted_levels:
            first, second = tilted if p == 1 else map(monotone_levels, tilted)
            yield (first, second), potentials(self.nodes, first, second, p)
        # At a very small alpha, or in very small groups, either could lie wholly above the other.
        width, places = float(self.nodes[-1] - self.nodes[0]), self._places_in_range
        rising, falling = places**p, (1 - places) ** p - 1
        reach = _FARTHEST * sum(map(math.sqrt, self.contrast.extra.heavy))
        for f, g in ((falling, rising), (rising, falling)):
            value = dot(self._masses[0], f) + dot(self._masses[1], g)
            if value + reach > cost * (sample_pair.unit / (width or 1)) ** p:
                yield sample, Potentials(f, g, width)

    def _cost(self, p: float) -> tuple[Potentials, float]:
        """Return the sample's own pair, and the cost on the grid in its unit."""
        if p not in self._costs:
            levels = self.levels if p == 1 else self._monotone
            pair = potentials(self.nodes, levels[0], levels[1], p)
            self._costs[p] = pair, max(sum(map(dot, map(_masses, levels), pair[:2])), 0)
        return self._costs[p]

    def distance(self, p: float) -> float:
        """Return the estimate on the grid."""
        pair, cost = self._cost(p)
        return pair.unit * math.pow(cost, 1 / p)

    def normal(self, p: float, distance: float) -> CostDistribution:
        """Return the central limit theorem's approximation to the cost."""
        pair, _ = self._cost(p)
        terms = self._sum_of(pair).influences
        error = math.sqrt(dot(terms, terms))
        return CostDistribution.normal(p, distance, error, pair.unit, min(self.contrast.sizes))

    def bounds(self, p: float, distance: float, score_range: Ends | None) -> Bounds:
        """Bound the distance, whose exact estimate is given."""
        sample_pair, cost = self._cost(p)

        def centered(fit: PearsonFit, unit: float) -> CostDistribution:
            # Rounding to the grid cancels in the difference from the grid's own cost.
            seen = (sample_pair.unit * math.pow(cost, 1 / p) / unit) ** p if unit else 0
            offset = (fit.mean - seen) / fit.deviation if fit.deviation else 0
            spread = unit * fit.deviation ** (1 / p)
            return CostDistribution(p, distance, float(spread), float(fit.skewness), float(offset))

        lowest = -sample_pair.f.min(), -sample_pair.g.min()
        less = self.contrast.above(self._sum_of(sample_pair), lowest, -1)
        above = [centered(*self._upper_fit(*pair, p, score_range)) for pair in self._candidates(p)]
        # Scores that never vary and have no declared range say nothing about the next score.
        if not (score_range or self.normal(p, distance).spread):
            above = []
        below = centered(PearsonFit(-less.mean, less.deviation, -less.skewness), sample_pair.unit)
        ceiling = score_range[1] - score_range[0] if score_range else math.inf
        return Bounds(tuple(above), below, self.noise(p), ceiling, folded=True)

    def _upper_fit(
        self, levels: Sequence[Floats], pair: Potentials, p: float, score_range: Ends | None
    ) -> tuple[PearsonFit, float]:
        """Bound the pair that is best for these levels. Return the fit and its unit."""
        # A person at an end of the range is matched with the other group's outermost score.
        span, ends = score_range or (self.nodes[0], self.nodes[-1]), []
        for side, potential in zip(levels[::-1], (pair.g, pair.f), strict=True):
            outer = (side > _TIE).argmax(), (side >= side[-1] - _TIE).argmax()
            ends.append(
                [
                    (abs(self.nodes.item(node) - float(end)), potential.item(node))
                    for node, end in zip(outer, span, strict=True)
                ]
            )
        unit = max(pair.unit, *(gap for side in ends for gap, _ in side))
        scale = (pair.unit / unit) ** p if unit else 0
        first, second = (
            max(
                float(own.max()) * scale,
                *((gap / (unit or 1)) ** p - met * scale for gap, met in side),
            )
            for own, side in zip(pair[:2], ends, strict=True)
        )
        value, terms, (low, high) = self._sum_of(pair)
        scaled = WeightedSum(value * scale, terms * scale, (low * scale, high * scale))
        return self.contrast.above(scaled, (first, second)), unit

    @cached_property
    def _jittered_gaps(self) -> Floats:
        """The gaps between quantiles, with the groups' ranks slid past each other by noise."""
        first, second = self._monotone
        n, m = self.contrast.sizes
        # The design's effect on noise is read off a value that alternates at the quartiles.
        quartiles = ((first + second) / 2).searchsorted(np.array([0.25, 0.5, 0.75]) - _TIE)
        wave = np.zeros(len(first))
        for quartile in sorted({*quartiles.tolist()}):
            wave[quartile + 1 :] = 1 - wave[quartile:][:1]
        effect = self.design_effect(wave)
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


Winsorize = Callable[[Ends, Ends], BinnedContrast]
"""Takes the scores at which each group is cut off, and puts the two groups on a grid."""


def ranks_between(group: AnySample, low: float, high: float) -> WeightedSample:
    """Return the part of a group between two quantile levels."""
    if isinstance(group, WeightedSample):
        levels = np.append(0, group.levels)
    else:
        levels = (np.arange(group.size + 1) if group.edges is None else group.edges) / group.size
    weights = np.diff(levels.clip(low, high))
    occupied = weights > _TIE * (high - low)
    return WeightedSample(group.values[occupied], weights[occupied], group.size * (high - low))


def bound_trimmed(
    groups: tuple[AnySample, AnySample],
    winsorize: Winsorize,
    p: float,
    trim: float,
    score_range: Ends | None,
) -> tuple[CostDistribution, "TrimmedBounds"]:
    """Estimate the trimmed distance. Return its normal approximation and its guarded bounds."""
    x, y = (ranks_between(group, trim, 1 - trim) for group in groups)
    distance = weighted_distance(x, y, p)
    middles = (x.lowest, x.highest), (y.lowest, y.highest)
    inner = winsorize(*middles)
    spread = inner.normal(p, distance).spread / (1 - 2 * trim) ** (1 / p)
    sizes = 1 / inner.contrast.extra.heavy[0], 1 / inner.contrast.extra.heavy[1]
    bounds = TrimmedBounds(groups, sizes, middles, distance, p, trim, winsorize, score_range)
    return CostDistribution(p, distance, spread), bounds


def _quantile_bounds(group: AnySample, size: float, trim: float, risk: float) -> Ends | None:
    """Bound the two trimmed quantiles by the binomial, or return None with too few people."""
    if not risk or size * math.log1p(-trim) > math.log(risk):
        return None
    level = (math.floor(special.bdtrik(risk, size, trim)) + 0.5) / size
    low, high = group.quantile(np.array([level, 1 - level])).tolist()
    return low, high


@dataclass(frozen=True)
class TrimmedBounds:
    """Guarded bounds on a trimmed distance, from those of the winsorized groups."""

    groups: tuple[AnySample, AnySample]
    sizes: tuple[float, float]
    """How many heavy people would fill each group."""
    middles: tuple[Ends, Ends]
    distance: float
    p: float
    trim: float
    winsorize: Winsorize
    score_range: Ends | None
    _cuts_by_level: dict[float, tuple[tuple[Ends, ...], bool]] = field(default_factory=dict)
    _fits_by_ends: dict[tuple[Ends, ...], tuple[float, AnyBounds]] = field(default_factory=dict)

    def _cut(self, level: float) -> tuple[tuple[Ends, ...], bool]:
        """Return where to winsorize each group at one level, and whether those ends are bounds."""
        if level not in self._cuts_by_level:
            sizes, risk = (round(size, 6) for size in self.sizes), level * _RISK_OF_AN_END
            bounds = [
                _quantile_bounds(group, size, self.trim, risk) or self.score_range
                for group, size in zip(self.groups, sizes, strict=True)
            ]
            seen = ((group.lowest, group.highest) for group in self.groups)
            cut = tuple(ends or rest for ends, rest in zip(bounds, seen, strict=True))
            self._cuts_by_level[level] = cut, all(bounds)
        return self._cuts_by_level[level]

    def _fits(self, alpha: float) -> tuple[list[tuple[float, AnyBounds]], bool]:
        """List the winsorized distances and bounds, and say if the quantiles are bounded."""
        cuts: set[tuple[Ends, ...]] = {self.middles}
        # Every larger level counts too, so that a smaller alpha never narrows a bound.
        for level in _TRIMMED_LEVELS:
            cut, bounded = self._cut(level)
            cuts.add(cut)
            if level <= alpha:
                break
        for ends in cuts - self._fits_by_ends.keys():
            self._fits_by_ends[ends] = self._bounds_at(*ends)
        return [self._fits_by_ends[ends] for ends in cuts], bounded

    def _bounds_at(self, x_ends: Ends, y_ends: Ends) -> tuple[float, Bounds]:
        binned = self.winsorize(x_ends, y_ends)
        seen = binned.distance(self.p)
        span = min(x_ends[0], y_ends[0]), max(x_ends[1], y_ends[1])
        return seen, replace(binned.bounds(self.p, seen, span), ceiling=math.inf)

    def _shift_estimate(self, sign: int, more: float, less: float) -> float:
        """Move the estimate's cost by the cost of `more` minus that of `less`."""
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
            max(self._shift_estimate(1, bounds.upper(alpha), seen) for seen, bounds in fits),
            self._ceiling,
        )

    def lower(self, alpha: float) -> float:
        lows = ((seen, bounds.lower(alpha)) for seen, bounds in self._fits(alpha)[0])
        # Where the winsorized groups could be alike, so could the trimmed ones.
        return min(low and self._shift_estimate(-1, seen, low) for seen, low in lows)

    def pvalue(self, limit: float) -> float:
        if limit <= self.distance or limit > self._ceiling:
            return float(limit <= self.distance)
        margin, most = root_of_sum(limit, -1, self.distance, self.p), 1.0
        for level in _TRIMMED_LEVELS:
            fits, bounded = self._fits(level)
            kept = 1 - 2 * self.trim
            pvalue = max(
                bounds.pvalue(root_of_sum(seen, kept, margin, self.p)) for seen, bounds in fits
            )
            if pvalue >= level or not bounded:
                return min(pvalue, most) if bounded else most
            most = level
        return most
