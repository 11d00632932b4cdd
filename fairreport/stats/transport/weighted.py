"""A weighted distribution that stands for a number of people which need not be whole."""

import math
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from fairreport.stats.sample import Floats
from fairreport.stats.transport.moments import Moments, Transport, dot

# Levels this close are equal but for the order in which weights were added up.
_TIE = 1e-12


class WeightedSample:
    """Sorted values with positive weights. One person has the weight of all over `size`.

    A person who is added weighs `heavy` times as much, and `added` is their place.
    """

    def __init__(
        self,
        values: Floats,
        weights: Floats,
        size: float,
        heavy: float = 1,
        added: int | None = None,
    ) -> None:
        self.values, self.weights, self.size = values, weights, size
        self.heavy, self.added = heavy, added
        self.lowest, self.highest = float(values[0]), float(values[-1])
        self._paired: Pairing | None = None

    @cached_property
    def levels(self) -> Floats:
        """The share at or below each value."""
        running = self.weights.cumsum(dtype=np.float64)
        running /= running[-1]
        return running

    def standing_for(self, size: float, heavy: float = 1) -> "WeightedSample":
        """The same distribution, and the work on it so far, for another number of people."""
        sample = copy(self)
        sample.size, sample.heavy = size, heavy
        return sample

    def quantile(self, levels: Floats) -> Floats:
        return self.values[self.levels[:-1].searchsorted(levels - _TIE)]

    def paired_with(self, other: "WeightedSample") -> "Pairing":
        """The last pairing is kept, since it serves every order and shift."""
        paired = self._paired
        if paired is None or paired.levels[1] is not other.levels:
            paired = self._paired = Pairing(self, other)
        return paired

    def count_at_most(self, x: Any) -> Any:
        return self._before(self.values.searchsorted(x, "right"))

    def count_below(self, x: Any) -> Any:
        return self._before(self.values.searchsorted(x, "left"))

    def _before(self, index: Any) -> Any:
        return np.where(index > 0, self.levels[index - 1], 0) * self.size

    def with_person(self, score: float) -> "WeightedSample":
        at = int(self.values.searchsorted(score))
        weight = self.heavy * self.weights.sum() / self.size
        values, weights = np.insert(self.values, at, score), np.insert(self.weights, at, weight)
        return WeightedSample(values, weights, self.size + self.heavy, self.heavy, at)

    def moments(self, potential: Floats) -> Moments:
        shares, size = self.weights / self.weights.sum(), self.size
        if self.added is not None and self.heavy > 1:
            spread = shares * (potential - dot(potential, shares)) ** 2
            size = size_with_heavy(size, self.heavy, spread[self.added] / (spread.sum() or 1))
        return Moments.of(potential, shares * size, size)


def size_with_heavy(size: float, heavy: float, share_of_variance: float) -> float:
    """The effective size, if `heavy` of so many people are really one person."""
    return float(size / (1 + (heavy - 1) * share_of_variance))


class Pairing:
    """Two samples in rank order, cut into the slices of ranks where neither of them moves."""

    def __init__(self, x: WeightedSample, y: WeightedSample) -> None:
        self.levels, self._values = (x.levels, y.levels), (x.values, y.values)
        ends = np.concatenate(self.levels)
        # A stable sort merges the two runs in one pass, which is far faster than a search.
        order = np.argsort(ends, kind="stable")
        self._ended_by_x = order < len(x.levels)
        ends = ends.take(order)
        self.widths = np.empty_like(ends)
        self.widths[0] = ends[0]
        np.subtract(ends[1:], ends[:-1], out=self.widths[1:])
        self.ties = np.flatnonzero(self.widths <= _TIE)
        # A slice belongs to the first value of each group whose level is not yet passed.
        passed = order  # Fresh memory would cost more than the arithmetic.
        passed[0], passed[1:] = 0, self._ended_by_x[:-1]
        passed.cumsum(out=passed)
        self.gaps = x.values.take(passed, mode="clip", out=ends)
        np.subtract(np.arange(len(passed)), passed, out=passed)
        self.gaps -= y.values.take(passed, mode="clip")

    @cached_property
    def matches(self) -> list[Floats]:
        """For each sample, the other's quantile wherever its own moves to the next value."""
        found = []
        for side, ended in enumerate((self._ended_by_x, ~self._ended_by_x)):
            wanted, levels = self.levels[side][:-1] - _TIE, self.levels[1 - side]
            passed = np.flatnonzero(ended)[:-1] - np.arange(len(wanted))
            # The merge told apart levels that only rounding separates, so those are searched for.
            tied = np.flatnonzero(levels.take(passed - 1, mode="clip") >= wanted)
            passed[tied] = levels[:-1].searchsorted(wanted[tied])
            found.append(self._values[1 - side].take(passed, mode="clip"))
        return found


def weighted_distance(x: WeightedSample, y: WeightedSample, p: float, shift: float = 0) -> float:
    paired = x.paired_with(y)
    gaps = paired.gaps + shift
    np.abs(gaps, out=gaps)
    gaps[paired.ties] = 0
    if not (unit := float(gaps.max())):
        return 0.0
    gaps /= unit
    gaps **= p
    return unit * math.pow(dot(gaps, paired.widths), 1 / p)


def potentials(
    x: WeightedSample, y: WeightedSample, p: float, shift: float = 0
) -> tuple[Floats, Floats, float]:
    """How each value of x and of y moves the cost, in units of the last result to the power p."""
    steps = []
    for own, matches, by in zip((x, y), x.paired_with(y).matches, (shift, -shift), strict=True):
        matched = matches - by
        steps.append((np.abs(own.values[1:] - matched), np.abs(own.values[:-1] - matched)))
    unit = max(float(each.max(initial=0)) for pair in steps for each in pair) or 1.0
    first, second = (_running(after, before, unit, p) for after, before in steps)
    return first, second, unit


def _running(after: Floats, before: Floats, unit: float, p: float) -> Floats:
    """The sums of the changes in cost, from 0. The gaps are overwritten."""
    for gaps in (after, before):
        gaps /= unit
        gaps **= p
    after -= before
    sums = np.zeros(len(after) + 1)
    after.cumsum(out=sums[1:])
    return sums


def weighted_transport(x: WeightedSample, y: WeightedSample, p: float, shift: float) -> Transport:
    first, second, unit = potentials(x, y, p, shift)
    return Transport(weighted_distance(x, y, p, shift), x.moments(first), y.moments(second), unit)
