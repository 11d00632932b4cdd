"""A weighted distribution, and the exact distance between two."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from fairreport.stats.sample import Floats, Sample, dot

# Levels this close are equal but for the order in which weights were added up.
_TIE = 1e-12
_LARGE = 25_000
# Arrays of this length stay in the processor's cache.
_BLOCK = 16_384
# A cost that is a smaller share of the scores' squares loses too many digits in a subtraction.
_LEAST_COST = 1e-6


class WeightedSample:
    """Sorted values with their weights, which stand for `size` people."""

    def __init__(self, values: Floats, weights: Floats, size: float) -> None:
        self.values, self.weights, self.size = values, weights, size
        self.lowest, self.highest = float(values[0]), float(values[-1])

    @cached_property
    def levels(self) -> Floats:
        """The share at or below each value."""
        running = self.weights.cumsum(dtype=np.float64)
        running /= running[-1]
        return running

    def quantile(self, levels: Floats) -> Floats:
        """Return the smallest value with at least each share of the weight at or below it."""
        return self.values[self.levels[:-1].searchsorted(levels - _TIE)]

    def count_below(self, x: Any) -> Any:
        """Return how many people the weight below `x` stands for."""
        index = self.values.searchsorted(x, "left")
        return np.where(index > 0, self.levels[index - 1], 0) * self.size

    @cached_property
    def integral(self) -> tuple[float, float, Floats]:
        """A central value, the mean square about it, and the integral of quantiles less it."""
        center = float(self.quantile(np.array([0.5]))[0])
        shifted = self.values - center
        terms = shifted * self.weights
        terms /= self.weights.sum()
        return center, dot(terms, shifted), terms.cumsum(out=terms)


AnySample = Sample | WeightedSample


def monotone_levels(levels: Floats) -> Floats:
    """Make a distribution function monotone, as one from signed weights need not be."""
    upper, lower = np.maximum.accumulate(levels), np.minimum.accumulate(levels[::-1])[::-1]
    return np.asarray(((upper + lower) / 2).clip(0, 1))


def with_positive_weights(sample: WeightedSample) -> WeightedSample:
    """Return the distribution with only positive weights, as its quantiles need."""
    values, weights = sample.values, sample.weights
    if (least := weights.min()) > 0:
        return sample
    if least < 0:
        last = np.append(values[1:] != values[:-1], True)
        values, weights = values[last], np.diff(monotone_levels(sample.levels[last]), prepend=0)
    return WeightedSample(values[weights > 0], weights[weights > 0], sample.size)


def weighted_distance(x: WeightedSample, y: WeightedSample, p: float) -> float:
    """Compute W_p. W_1 is an area, which takes signed weights as they are."""
    if p == 1:
        return _area(x, y)
    x, y = with_positive_weights(x), with_positive_weights(y)
    large = p == 2 and len(x.values) + len(y.values) > _LARGE
    return (large and _by_products(x, y)) or _by_slices(x, y, p)


def _area(x: WeightedSample, y: WeightedSample) -> float:
    """Compute W_1 as ∫ |F − G| dx."""
    if x.values is y.values:
        values, gaps = x.values, x.levels - y.levels
    else:
        # A stable sort merges the two runs in one pass, which is far faster than a search.
        order = np.argsort(values := np.concatenate((x.values, y.values)), kind="stable")
        gaps = np.concatenate((x.weights / x.weights.sum(), y.weights / -y.weights.sum()))
        values, gaps = values.take(order), gaps.take(order).cumsum()
    blocks = (slice(start, start + _BLOCK + 1) for start in range(0, len(values) - 1, _BLOCK))
    area = sum(dot(np.abs(gaps[block][:-1]), np.diff(values[block])) for block in blocks)
    return area if area > _TIE * (max(x.highest, y.highest) - min(x.lowest, y.lowest)) else 0.0


def _by_products(x: WeightedSample, y: WeightedSample) -> float | None:
    """Return W_2 from E X² + E Y² − 2 E XY, unless that would lose too many digits."""
    center, y_square, integral = y.integral
    shifted, start = x.values - center, int(x.levels.searchsorted(y.levels[0]))
    reached = np.empty(len(shifted))
    for block in (slice(offset, offset + _BLOCK) for offset in range(0, len(shifted), _BLOCK)):
        first, last = y.levels.searchsorted(x.levels[block][[0, -1]])
        near = slice(max(first - 1, 0), last + 1)
        reached[block] = np.interp(x.levels[block], y.levels[near], integral[near])
    reached[:start] = x.levels[:start] * (y.lowest - center)
    x_square = float(np.einsum("i,i,i", shifted, shifted, x.weights) / x.weights.sum())
    products = dot(shifted[1:], np.diff(reached)) + shifted[0] * reached[0]
    cost = x_square + y_square - 2 * products
    return math.sqrt(cost) if _LEAST_COST * (x_square + y_square) < cost < math.inf else None


def _by_slices(x: WeightedSample, y: WeightedSample, p: float) -> float:
    """Compute W_p over the slices of ranks in which neither quantile function moves."""
    order = np.argsort(ends := np.concatenate((x.levels, y.levels)), kind="stable")
    widths = np.diff(ends.take(order), prepend=0)
    # A slice belongs to the first value of each group whose level is not yet passed.
    passed = np.append(0, (order[:-1] < len(x.levels)).cumsum())
    gaps = x.values.take(passed, mode="clip")
    gaps -= y.values.take(np.arange(len(passed)) - passed, mode="clip")
    gaps = np.abs(gaps) * (widths > _TIE)
    unit = float(gaps.max())
    return unit * math.pow(dot((gaps / (unit or 1)) ** p, widths), 1 / p)
