"""The one bound behind every design and measure, from each person's influence on an estimate.

A comparison gives each row a coefficient a for the group and b for the reference. Every measure
is, or is the largest of, some sums a·f + b·g. Each person's influence on such a sum gives its
variance and skew, and the bound allows for one more person on each side with the least convenient
value. Its error rates rest on simulation, not on a proof. docs/method.md has the formulas.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fairreport.stats.balancing import Balance
from fairreport.stats.sample import Floats, Pair, Side, dot

# Below this skewness the gamma's shape exceeds 40,000. scipy's far tails lose accuracy at huge
# shapes, so the Cornish–Fisher series is used. The two agree to about 1e-9 at this skewness.
_SLIGHT_SKEW = 0.01
# The normal tail underflows before this many standard deviations.
_FARTHEST = 50.0
_TINY = 1e-300
# One outlier skews a fit so much that its other tail ends after about one standard deviation, and
# leaves out everyone else's noise. Beyond this level, a short tail goes on as a normal one does.
_FAR_LEVEL = 0.025
_FAR_POINT = -float(special.ndtri(_FAR_LEVEL))
# Where weights have a long tail, the people whom a sample lacks are heavier than those it shows.
_UNSEEN_EXCESS = 0.75


def upper_quantile(alpha: float, skewness: float) -> float:
    """Return the point with probability `alpha` above it in a standardized Pearson III."""
    if skewness < 0 and alpha < _FAR_LEVEL:
        return upper_quantile(_FAR_LEVEL, skewness) - float(special.ndtri(alpha)) - _FAR_POINT
    if abs(skewness) < _SLIGHT_SKEW:
        return float(cornish_fisher(-float(special.ndtri(alpha)), skewness))
    shape = 4 / skewness**2
    inverse = special.gammainccinv if skewness > 0 else special.gammaincinv
    return (float(inverse(shape, alpha)) - shape) * skewness / 2


def upper_tail(point: float, skewness: float) -> float:
    """Return the probability above `point` in a standardized Pearson III."""
    if skewness < 0 and (beyond := point - upper_quantile(_FAR_LEVEL, skewness)) > 0:
        return float(special.ndtr(-_FAR_POINT - beyond))
    if abs(skewness) < _SLIGHT_SKEW:
        z = point = min(max(point, -_FARTHEST), _FARTHEST)
        for _ in range(8 if skewness else 0):
            z -= (cornish_fisher(z, skewness) - point) / (1 + skewness * z / 3)
        return float(special.ndtr(-z))
    shape = 4 / skewness**2
    tail = special.gammaincc if skewness > 0 else special.gammainc
    return float(tail(shape, max(shape + 2 * point / skewness, 0)))


def cornish_fisher(z: float, skewness: Any) -> Any:
    """Turn a normal quantile into a Pearson III one, by the Cornish–Fisher expansion.

    It starts z + (z² − 1)·skewness/6. `skewness` may be an array.
    """
    terms = (z**2 - 1) / 6, (z**3 - 7 * z) / 144, -(3 * z**4 + 7 * z**2 - 16) / 6480
    return z + skewness * (terms[0] + skewness * (terms[1] + skewness * terms[2]))


class PearsonFit(NamedTuple):
    """A Pearson III distribution whose quantiles are upper confidence bounds."""

    mean: float
    deviation: float
    skewness: float

    def upper(self, alpha: float) -> float:
        return self.mean + self.deviation * upper_quantile(alpha, self.skewness)

    def tail(self, limit: float) -> float:
        """Return the alpha at which the bound equals the limit."""
        if not self.deviation:
            return float(limit <= self.mean)
        return upper_tail((limit - self.mean) / self.deviation, self.skewness)


class ExtraPerson(NamedTuple):
    """The one more person whom a bound allows for on each side."""

    heavy: Pair
    """The share of each side that one of its heavy people has."""
    overlap: float
    """From 0 if nobody is on both sides, to 1 if everybody is."""
    rough: bool = False
    """The cubes of the influences are known only roughly, so they may not narrow a bound."""

    def reaches(self, value: float, highest: Pair, expected: Pair) -> Pair:
        """Return how far one more person could raise a sum, on the group's and the other side."""
        return highest[0] + max(expected) - value, highest[1] - min(expected)


def pearson_fit(
    value: Any, variance: Any, third: Any, extra: ExtraPerson, reaches: Sequence[Any]
) -> PearsonFit:
    """Bound a sum from above, given the sums of the squares and cubes of its influences.

    With e and d the rises from the one more person on each side, the mean is value + e + d, the
    variance Σc² + e² + d², and the third moment 2·(Σc³ + e³ + d³). It takes numbers, or arrays.
    """
    e, d = (r * (r > 0) * h / (1 + h) for r, h in zip(reaches, extra.heavy, strict=True))
    # Where people are on both sides, so may the one more person be.
    joint = extra.overlap * e * d
    variance = variance * (variance > 0) + e**2 + d**2 + 2 * joint
    third = third * (third > 0) if extra.rough else third
    third = third + e**3 + d**3 + 3 * joint * (e + d)
    deviation = variance**0.5
    return PearsonFit(value + e + d, deviation, 2 * third / (variance * deviation + _TINY))


class WeightedSum(NamedTuple):
    """An estimate a·f + b·g."""

    value: float
    influences: Floats
    """Independent terms, whose squares add up to its variance."""
    expected: Pair
    """The lowest and highest g that the controls lead one to expect."""


class Contrast:
    """Two groups' coefficients, each scaled to add up to 1, and how their people are related."""

    def __init__(
        self,
        first: Side,
        second: Side,
        *,
        products: Floats | None = None,
        balance: Balance | None = None,
        copies: Floats | None = None,
    ) -> None:
        """Scale the coefficients, and prepare the sums by person.

        Args:
            products: Σ a·B in each cell, where both sides have the same cells.
            balance: Holds the controls equal.
            copies: How many independent people each row of `Side.people` stands for.
        """
        factors: list[Floats | float] = [1.0, 1.0]
        if balance:
            factors = [balance.kept.take(first.profiles), balance.factors.take(second.profiles)]
        for index, side in enumerate((first, second)):
            factors[index] /= float((side.coefficients * factors[index]).sum())
        self.sides = first.times(factors[0]), second.times(factors[1])
        self.a, self.b = (side.coefficients for side in self.sides)
        self.balance = balance if balance and balance.adjusts else None
        self._shared: Floats | None = None
        self._skews: Floats | None = None
        if first.people is not None:
            self._skews = None if copies is None else 1 / np.sqrt(copies)
            return
        # A cell's rows are independent, so they act as one term with their variance and skew.
        roots = [np.sqrt(side.squares) for side in self.sides]
        squares, cubes = [side.squares for side in self.sides], [side.cubes for side in self.sides]
        if products is not None:  # The Cholesky factor of each cell's two coefficients.
            shared = products * factors[0] * factors[1] / np.maximum(roots[0], 1e-150)
            self._shared = shared.clip(-roots[1], roots[1])
            part = (self._shared**2 / np.maximum(squares[1], _TINY)).clip(0, 1)
            squares = [squares[0] + part * squares[1], (1 - part) * squares[1]]
            cubes = [cubes[0] + part * cubes[1], (1 - part) * cubes[1]]
            roots[1] = np.sqrt(squares[1])
        both = np.concatenate(squares)
        both *= np.sqrt(both)
        self._skews = np.concatenate(cubes).clip(-both, both) / np.maximum(both, _TINY)
        self._roots = roots

    def by_person(self, first: Floats | float, second: Floats | float) -> Floats:
        """Sum a·first + b·second by person."""
        group, reference = self.sides
        if group.people is not None:
            total, *rest = [
                side.people @ np.broadcast_to(side.factors * values, len(side.squares))
                for side, values in ((group, first), (reference, second))
                if np.any(values)
            ] or [np.zeros(group.people.shape[0])]
            total = np.atleast_1d(total)
            for more in rest:
                total += more
            return np.asarray(total if self._skews is None else total * self._skews)
        terms = self._roots[0] * first
        if self._shared is not None:
            terms += self._shared * second
        return np.concatenate((terms, self._roots[1] * second))

    def shifts(self, terms: Floats) -> tuple[Floats, Floats]:
        """Return how a and b move if each person's weight grows by their term."""
        if self.sides[0].people is not None:
            terms = terms if self._skews is None else terms * self._skews
            a_shift, b_shift = (np.atleast_1d(terms @ s.people) * s.factors for s in self.sides)
            return a_shift, b_shift
        first, second = np.split(terms, [len(self.a)])
        shared = 0 if self._shared is None else self._shared * first
        return self._roots[0] * first, self._roots[1] * second + shared

    def sum(self, f: Floats, g: Floats) -> WeightedSum:
        """Estimate a·f + b·g, from each cell's value."""
        mean = dot(self.b, g)
        value = dot(self.a, f) + mean
        if not self.balance:
            return WeightedSum(value, self.by_person(f + (mean - value), g - mean), (mean, mean))
        group, reference = (side.profiles for side in self.sides)
        expected, center, inflation = self.balance.regression(reference, self.b * g)
        # One more person of the group also brings in the reference's people who are like them.
        first = f + (expected - value).take(group)
        second = (g - center.take(reference)) * inflation.take(reference)
        reached = expected[self.balance.factors != 0].clip(min(g.min(), mean), max(g.max(), mean))
        return WeightedSum(value, self.by_person(first, second), (reached.min(), reached.max()))

    def third(self, *terms: Floats) -> float:
        """Return the sum over people of the product of three influences."""
        product = terms[0] * terms[1]
        if self._skews is not None:
            product *= self._skews
        return dot(product, terms[2])

    @cached_property
    def shares(self) -> list[Floats]:
        """Each person's share of each side."""
        return [np.abs(self.by_person(*side)) for side in ((1.0, 0.0), (0.0, 1.0))]

    @cached_property
    def sizes(self) -> Pair:
        """Kish's effective number of people on each side, 1 / ΣA²."""
        first, second = (1 / dot(shares, shares) for shares in self.shares)
        return first, second

    @cached_property
    def extra(self) -> ExtraPerson:
        """The one more person on each side, whose share is h = H + 0.75·(H − 1/n)."""
        heavy = []
        for side, shares, size in zip(self.sides, self.shares, self.sizes, strict=True):
            if side.people is None:
                seen = float(np.abs(side.cubes).sum() / side.squares.sum())
            else:
                seen = self.third(shares, shares, shares) * size
            seen = max([seen, *(min(times / side.heads, most) for times, most in side.unseen)])
            heavy.append(seen + _UNSEEN_EXCESS * max(seen - 1 / size, 0))
        overlap = dot(*self.shares) * math.sqrt(self.sizes[0] * self.sizes[1])
        return ExtraPerson((heavy[0], heavy[1]), min(overlap, 1), self.sides[0].rough)

    def design_effect(self, first: Floats, second: Floats) -> float:
        """Return the variance of a gap in means, over that between independent groups this size.

        The values are from 0 to 1.
        """
        terms, floor, plain = self.sum(first, -second).influences, 0.0, 0.0
        for values, side, size in zip((first, second), (self.a, self.b), self.sizes, strict=True):
            plain += max(dot(side, values * values) - dot(side, values) ** 2, 0) / size
            floor += 1 / size**2
        return (dot(terms, terms) + floor) / (plain + floor)

    def above(self, estimate: WeightedSum, highest: Pair, sign: int = 1) -> PearsonFit:
        """Bound a sum from above, or with a sign of -1, its negative."""
        value, terms, (low, high) = sign * estimate.value, estimate.influences, estimate.expected
        reaches = self.extra.reaches(value, highest, (sign * low, sign * high))
        third = sign * self.third(terms, terms, terms)
        return pearson_fit(value, dot(terms, terms), third, self.extra, reaches)
