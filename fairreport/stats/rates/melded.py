"""Melded bounds on the ratio and the difference of two rates (Fay, Proschan and Brittain, 2015).

With U ~ Beta(k0 + 1, n0 − k0) and V ~ Beta(k1, n1 − k1 + 1), the upper bound is a quantile of U / V
or of U − V. A lower bound is an upper bound with the groups swapped.
"""

import math
from collections.abc import Callable

from scipy import special

from fairreport.stats.rates.beta import NEGLECTED, NODES, WEIGHTS, Beta

Counts = tuple[float, float, float, float]
"""So many of so many in each group."""

# Added to every tail, so that leaving out the ends of U and V can only widen a bound.
_LEFT_OUT = 4 * NEGLECTED
_MOST_STEPS = 200


def ratio_tail(counts: Counts, ratio: float) -> float:
    """P(U / V ≥ ratio), which at a ratio of 1 is Fisher's one-sided p-value."""
    u, v = _betas(counts)
    if v.is_point or math.log(ratio) < math.log(u.low / v.high):
        return 1.0
    return min(_exceedance(u, v, ratio, 0.0)[0] + _LEFT_OUT, 1.0)


def difference_tail(counts: Counts, difference: float) -> float:
    """The p-value against the rates differing by at least this much."""
    return _exceedance(*_betas(counts), 1.0, difference)[0]


def ratio_upper_bound(counts: Counts, alpha: float) -> float:
    u, v = _betas(counts)
    if v.is_point or alpha <= _LEFT_OUT:
        return math.inf

    def tail(log_ratio: float) -> tuple[float, float]:
        ratio = math.exp(log_ratio)
        probability, _, by_slope = _exceedance(u, v, ratio, 0.0)
        return probability, by_slope * ratio

    center = math.log(u.mean / v.mean)
    deviation = math.sqrt(u.variance / u.mean**2 + v.variance / v.mean**2)
    bracket = math.log(u.low / v.high), math.log(u.high / v.low)
    return math.exp(_solve(tail, alpha, center, deviation, bracket))


def difference_upper_bound(counts: Counts, alpha: float) -> float:
    u, v = _betas(counts)
    if (u.is_point and v.is_point) or alpha <= _LEFT_OUT:
        return 1.0

    def tail(difference: float) -> tuple[float, float]:
        probability, by_offset, _ = _exceedance(u, v, 1.0, difference)
        return probability, by_offset

    deviation = math.sqrt(u.variance + v.variance)
    return _solve(tail, alpha, u.mean - v.mean, deviation, (u.low - v.high, u.high - v.low))


def _betas(counts: Counts) -> tuple[Beta, Beta]:
    k0, n0, k1, n1 = counts
    # Less than one person counts as none, which can only widen the bound.
    return Beta(k0 + 1, (n0 - k0) * (n0 - k0 >= 1)), Beta(k1 * (k1 >= 1), n1 - k1 + 1)


def _exceedance(u: Beta, v: Beta, slope: float, offset: float) -> tuple[float, float, float]:
    """P(U > slope · V + offset), and how fast it falls with the offset and with the slope."""
    if v.is_point:
        return u.between(offset, 1.0), u.density_at(offset), 0.0
    # Below `start` U is sure to exceed the line, and above `stop` sure not to. In between both
    # distributions are smooth and neither is narrow, however unequal the groups are.
    start, stop = (u.low - offset) / slope, (u.high - offset) / slope
    certain = v.between(0.0, start)
    if u.is_point:
        density = v.density_at(start) / slope
        return certain, density, density * start
    start, stop = max(start, v.low), min(stop, v.high)
    if start >= stop:
        return certain, 0.0, 0.0
    points = start + (stop - start) * NODES
    masses = (stop - start) * WEIGHTS * v.density(points)
    line = slope * points + offset
    crossing = masses * u.density(line)
    probability = certain + float(masses.dot(u.above(line)))
    return probability, float(crossing.sum()), float(crossing.dot(points))


def _solve(
    tail: Callable[[float], tuple[float, float]],
    alpha: float,
    center: float,
    deviation: float,
    bracket: tuple[float, float],
) -> float:
    """Where a tail equals alpha: Newton's method on its logarithm, which is concave."""
    low, high = bracket
    point = center - float(special.ndtri(alpha)) * deviation
    for _ in range(_MOST_STEPS):
        if not low < point < high:
            point = (low + high) / 2
            if not low < point < high:
                break
        probability, density = tail(point)
        probability += _LEFT_OUT
        excess = math.log(probability / alpha)
        if excess > 0:
            low = point
        else:
            high = point
        if density > 0:
            step = excess * probability / density
            # Newton's method converges quadratically, so one more step is enough. In huge
            # groups the step can shrink to the spacing of floats first.
            if abs(excess) < 1e-6 * (1 - alpha) or abs(step) <= 2 * math.ulp(point):
                return min(max(point + step, low), high)
            point += step
    return high
