"""Bounds on a distance from approximations to the sampling distribution of its cost.

A cost is kept as its p-th root, in score units, because the cost itself underflows or overflows
when p is large.
"""

import math
from dataclasses import dataclass
from typing import Protocol

from fairreport.stats import influence
from fairreport.stats.transport import Transport

# A potential that varies by less than this share of the cost counts as constant.
_ROUNDING = 1e-13


def power(base: float, p: float) -> float:
    """Return `base ** p`, or infinity where that overflows."""
    try:
        return math.pow(base, p)
    except OverflowError:
        return math.inf


def root_of_sum(a: float, weight: float, b: float, p: float) -> float:
    """Return (a^p + weight · b^p)^(1/p) without overflow, or 0 if the sum is negative."""
    unit = max(a, b)
    if not (b and weight):
        return a
    return unit * math.pow(max((a / unit) ** p + weight * (b / unit) ** p, 0), 1 / p)


@dataclass(frozen=True, slots=True)
class CostDistribution:
    """A Pearson III approximation to a cost, with standard deviation `spread ** p`.

    The mean is `center ** p`, plus `offset` standard deviations.
    """

    p: float
    center: float
    spread: float
    skewness: float = 0.0
    offset: float = 0.0

    @classmethod
    def normal(
        cls, p: float, distance: float, error: float, unit: float, fewest: float
    ) -> "CostDistribution":
        """Build the central limit theorem's approximation. `error` is in units of `unit ** p`."""
        if not unit or error * math.sqrt(fewest) <= _ROUNDING * power(distance / unit, p):
            error = 0.0
        return cls(p, distance, unit * error ** (1 / p))

    @classmethod
    def of(cls, transport: Transport, p: float) -> "CostDistribution":
        """Build the central limit theorem's approximation from a transport's potentials."""
        fewest = min(transport.first.people, transport.second.people)
        return cls.normal(p, transport.distance, transport.standard_error(), transport.unit, fewest)

    def upper(self, alpha: float) -> float:
        """Return the distance with probability `alpha` above it."""
        deviations = self.offset + influence.upper_quantile(alpha, self.skewness)
        return root_of_sum(self.center, deviations, self.spread, self.p)

    def lower(self, alpha: float) -> float:
        """Return the distance with probability `alpha` below it."""
        deviations = self.offset - influence.upper_quantile(alpha, -self.skewness)
        return root_of_sum(self.center, deviations, self.spread, self.p)

    def folded_lower(self, alpha: float) -> float:
        """Return a lower bound that splits `alpha` between costs below it and below its negative.

        Noise can separate two nearly equal groups in either direction, so both tails count.
        """
        if not self.spread:
            return self.center
        half = alpha / 2 or alpha
        above_zero = power(self.center / self.spread, self.p) + self.offset
        at_half = above_zero - influence.upper_quantile(half, -self.skewness)
        if at_half <= 0:
            return 0.0
        # The far tail is taken at the bound for alpha / 2, which can only overstate it.
        far_side = influence.upper_tail(above_zero + at_half, -self.skewness)
        return self.lower(max(alpha - far_side, half))

    def tail(self, limit: float) -> float:
        """Return the probability of a distance at or above `limit`."""
        unit = max(limit, self.center, self.spread)
        deviation = (self.spread / unit) ** self.p
        if not deviation:
            return float(limit <= self.center)
        margin = (limit / unit) ** self.p - (self.center / unit) ** self.p
        return influence.upper_tail(margin / deviation - self.offset, self.skewness)


class AnyBounds(Protocol):
    """One-sided confidence bounds on a distance, and the p-value of its equivalence test."""

    def upper(self, alpha: float) -> float: ...
    def lower(self, alpha: float) -> float: ...
    def pvalue(self, limit: float) -> float: ...


@dataclass(frozen=True, slots=True)
class Bounds:
    """An upper bound that is the highest of several distributions', and a lower bound."""

    above: tuple[CostDistribution, ...]  # empty when there is no upper bound
    below: CostDistribution
    bias: float = 0.0  # the root of a cost to take off the lower bound
    ceiling: float = math.inf
    folded: bool = False

    @classmethod
    def clt(cls, normal: CostDistribution) -> "Bounds":
        """Build the bounds of `method="clt"`: cost ± z·se."""
        # A zero standard error means that the theorem does not apply, not that the cost is exact.
        return cls(above=(normal,) if normal.spread else (), below=normal)

    def upper(self, alpha: float) -> float:
        return min(max((fit.upper(alpha) for fit in self.above), default=math.inf), self.ceiling)

    def lower(self, alpha: float) -> float:
        lowest = self.below.folded_lower(alpha) if self.folded else self.below.lower(alpha)
        return min(root_of_sum(lowest, -1, self.bias, self.below.p), self.ceiling)

    def pvalue(self, limit: float) -> float:
        """Return the `alpha` at which the upper bound meets `limit`."""
        if limit > self.ceiling:
            return 0.0
        return max((fit.tail(limit) for fit in self.above), default=1.0)
