"""Bounds on the trimmed distance of Munk and Czado, which leaves out the ranks at both ends.

Pulling a group's far scores in to its trimmed quantiles leaves that distance as it is, and makes
the scores bounded. So the untrimmed bounds of the pulled-in groups say how far the cost can be from
its estimate. docs/method.md has the formulas.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from fairreport.stats.methods.bounds import AnyBounds, Bounds, CostDistribution, root_of_sum
from fairreport.stats.methods.guarded import Binned, Ends
from fairreport.stats.transport.weighted import AnySample, WeightedSample, weighted_distance

PulledIn = Callable[[Ends, Ends], Binned]
"""From the scores at which each group is cut off, to the two groups on a grid."""

# An alpha takes the first level that is no larger, so that a few sets of ends serve them all.
_LEVELS = (0.05, 2e-3, 1e-5, 1e-10, 0)
_RISK_OF_AN_END = 1 / 4
_TIE = 1e-12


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
        for level in _LEVELS:
            sure = [
                _sure_ends(group, round(size, 6), self.trim, level * _RISK_OF_AN_END)
                for group, size in zip(self.groups, self.sizes, strict=True)
            ]
            widest = (self.score_range or (each.lowest, each.highest) for each in self.groups)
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
        for level in _LEVELS:
            fits, bounded = self._fits(level)
            kept = 1 - 2 * self.trim
            found = max(each.pvalue(root_of_sum(seen, kept, room, self.p)) for seen, each in fits)
            if found >= level or not bounded:
                return min(found, most) if bounded else most
            most = level
        return most
