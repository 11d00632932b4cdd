"""Matched cases: how far a case's value changes with its group, and how far it varies anyway.

A case's true change is the difference between its two averages over endless repeats. Noise can
only raise the expected size of the change that is seen, so the upper bound subtracts none. The
lower bound takes each difference's direction from the other repeats, which noise can only lower.
docs/method.md has the steps.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairreport.stats.influence import Contrast, PearsonFit
from fairreport.stats.sample import Floats, Indices, Mask, Side, dot, sum_by

FEWEST_CASES = 10
"""With fewer, neither the noise nor the likeness of the two sides is estimated."""
# These tell matched cases from households, fewer of which span both groups or are as alike.
_LEAST_SHARED, _LEAST_CORRELATION = 0.8, 0.3
# As a share of the range, a difference this small is a rounding error.
_TIE = 1e-9


@dataclass(frozen=True, eq=False)
class Versions:
    """One group's cells, each with a case, a value, a number of rows and their total weight."""

    cases: Indices
    values: Floats
    rows: Floats
    weights: Floats
    size: int
    """The number of cases in the table, which are numbered from 0."""

    def by_case(self, amounts: Floats) -> Floats:
        return sum_by(self.cases, amounts, self.size)

    @cached_property
    def repeats(self) -> Floats:
        return self.by_case(self.rows)

    @cached_property
    def totals(self) -> Floats:
        """Each case's total weight."""
        return self.repeats if self.weights is self.rows else self.by_case(self.weights)

    @cached_property
    def means(self) -> Floats:
        return self.by_case(self.weights * self.values) / np.maximum(self.totals, 1e-300)

    @cached_property
    def deviations(self) -> Floats:
        """Each cell's value less its case's mean, which is exactly 0 for a case's only cell."""
        if len(self.cases) == np.count_nonzero(self.repeats):
            return np.zeros(len(self.cases))
        is_varied = np.bincount(self.cases, minlength=self.size) > 1
        return np.asarray((self.values - self.means.take(self.cases)) * is_varied.take(self.cases))

    @cached_property
    def in_order(self) -> "Versions":
        """The same cells, sorted by case and then by value."""
        by_value = np.argsort(self.values, kind="stable")
        # With its position packed beside it, a case sorts far faster than by a stable argsort.
        packed = np.sort(self.cases.take(by_value) << 32 | np.arange(len(by_value)))
        order = by_value.take(packed & 0xFFFFFFFF)
        values, rows, weights = (x.take(order) for x in (self.values, self.rows, self.weights))
        return Versions(self.cases.take(order), values, rows, weights, self.size)

    @cached_property
    def spreads(self) -> Floats:
        """For each case, the sum of the absolute differences between each two of its rows."""
        if not self.deviations.any():
            return np.zeros(self.size)
        cells, repeats = self.in_order, self.repeats
        below = cells.rows.cumsum() - cells.rows - (repeats.cumsum() - repeats).take(cells.cases)
        ranks = 2 * below + cells.rows - repeats.take(cells.cases)
        return cells.by_case(cells.rows * cells.deviations * ranks)


class Bounded(NamedTuple):
    """A mean over cases, with fits whose quantiles bound it from above and its negative too."""

    value: float
    above: PearsonFit
    below: PearsonFit

    def bounds(self, alpha: float) -> tuple[float, float]:
        return -self.below.upper(alpha), self.above.upper(alpha)


class MatchedCases:
    """The cases that two groups share, each counted once however many rows it has."""

    def __init__(
        self, first: Versions, second: Versions, width: float, owners: Indices | None = None
    ) -> None:
        """Pair the cases up.

        Args:
            width: That of the range of possible values.
            owners: By case, the independent unit that it belongs to, where some share one.
        """
        self.first, self.second, self.width = first, second, width or 1
        self.paired: Mask = (first.repeats > 0) & (second.repeats > 0)
        self.unpaired: Mask = (first.repeats > 0) != (second.repeats > 0)
        self._at = slice(None) if self.paired.all() else np.flatnonzero(self.paired)
        self._repeats = first.repeats[self._at], second.repeats[self._at]
        self.changes = first.means[self._at] - second.means[self._at]
        self.changes[np.abs(self.changes) < _TIE * self.width] = 0
        self.weights = first.totals[self._at] / self._repeats[0]
        self.weights += second.totals[self._at] / self._repeats[1]
        self._owners = None
        if owners is not None:
            self._owners = np.unique(owners[self._at], return_inverse=True)[1]
        self._shares = self._by_owner(self.weights / self.weights.sum())
        self.count = len(self._shares)

    def _by_owner(self, amounts: Floats) -> Floats:
        return amounts if self._owners is None else sum_by(self._owners, amounts)

    @property
    def effective_count(self) -> float:
        """Kish's effective number of cases."""
        return 1 / dot(self._shares, self._shares)

    @cached_property
    def unpaired_share(self) -> float:
        """The share of the cases that lack one side, by number or by weight if that is larger."""
        if not self.unpaired.any():
            return 0
        sides = self.first, self.second
        totals, rows = (
            sum(getattr(side, name)[self.unpaired] for side in sides)
            for name in ("totals", "repeats")
        )
        lost, count = 2 * float(np.sum(totals / rows)), int(self.unpaired.sum())
        return max(count / (count + len(self.changes)), lost / (lost + float(self.weights.sum())))

    @property
    def absent_share(self) -> float:
        """The mean share of a case's rows that one group lacks.

        A group should have as many as the other, unless it never has that many.
        """
        n, m = self._repeats
        lacking = (1 - own / np.minimum(other, own.max()) for own, other in ((n, m), (m, n)))
        return float(np.average(np.maximum(*lacking).clip(0), weights=self.weights))

    @property
    def odd_count(self) -> int:
        """How many cases count otherwise here than most do, for their weight in the two groups."""
        is_odd = np.zeros(len(self.changes), dtype=np.bool_)
        for side in (self.first, self.second):
            ratios = side.totals[self._at] / self.weights
            if ratios.min() < ratios.max():
                is_odd |= ~np.isclose(ratios, np.median(ratios), rtol=1e-9)
        return int(is_odd.sum() + self.unpaired.sum())

    @property
    def rests_on_one(self) -> bool:
        """Whether one case has over half of all the change, so that the mean would tell its own."""
        sizes = self._by_owner(self.weights * np.abs(self.changes))
        return bool(2 * sizes.max() > sizes.sum())

    @property
    def mostly_paired(self) -> bool:
        """Whether most cases of the smaller group are in the other group too."""
        fewest = min(np.count_nonzero(side.repeats) for side in (self.first, self.second))
        return len(self.changes) >= max(FEWEST_CASES, _LEAST_SHARED * fewest)

    @property
    def are_alike(self) -> bool:
        """Whether a case's value in one group says much about its value in the other."""
        spreads = np.cov(self.first.means[self._at], self.second.means[self._at])
        return bool(abs(spreads[0, 1]) > _LEAST_CORRELATION * math.sqrt(spreads.diagonal().prod()))

    @property
    def repeats(self) -> float:
        """The mean number of rows that a case has in one group."""
        return float(self._repeats[0].mean() + self._repeats[1].mean()) / 2

    @cached_property
    def _contrast(self) -> Contrast:
        shares = self._shares
        squares = shares * shares
        return Contrast(Side(shares, squares, squares * shares), Side.of_counts(np.ones(1)))

    def _mean(self, values: Floats, lowest: float, highest: float) -> Bounded:
        """Bound a mean over cases, allowing for one more case with either of these values."""
        if self._owners is not None:
            values = self._by_owner(self.weights * values) / self._by_owner(self.weights)
        contrast = self._contrast
        total = contrast.sum(values, np.zeros(1))
        above, below = contrast.above(total, (highest, 0)), contrast.above(total, (-lowest, 0), -1)
        return Bounded(total.value, above, below)

    @cached_property
    def size_with_noise(self) -> Bounded:
        """The mean size of the changes as seen. Its upper bound holds for the true size too."""
        return self._mean(np.abs(self.changes), 0, self.width)

    @cached_property
    def _largest_stray(self) -> float:
        """How far the oddest row that was seen would move the average of the fewest repeats."""
        sides = self.first, self.second
        strays = (np.abs(s.deviations * self.paired.take(s.cases)).max() for s in sides)
        return float(max(strays) / min(repeats.min() for repeats in self._repeats))

    @cached_property
    def _reach(self) -> float:
        """The largest change that the data suggest, rounded up so that it tells no case's own."""
        largest = max(float(np.abs(self.changes).max()), self._largest_stray) / self.width
        return self.width * 2.0 ** min(math.ceil(math.log2(largest) - _TIE), 0) if largest else 0

    @cached_property
    def shift(self) -> Bounded:
        """The mean change with its sign. No unseen case is taken to move beyond those seen."""
        reach = self._reach or self.width
        return self._mean(self.changes, -reach, reach)

    @cached_property
    def noise(self) -> float | None:
        """The mean difference between two rows of a case in one group, if enough cases have two."""
        n, m = self._repeats
        pairs = (n * (n - 1) + m * (m - 1)) / 2
        if (repeated := pairs > 0).sum() < min(FEWEST_CASES, len(pairs)):
            return None
        spreads = (self.first.spreads + self.second.spreads)[self._at]
        mean = np.average(spreads[repeated] / pairs[repeated], weights=self.weights[repeated])
        return float(mean) if mean > _TIE * self.width else 0.0

    @cached_property
    def deviation(self) -> float:
        """The standard deviation of a row about its case's mean, or 0 if that is not measured."""
        if not self.noise:
            return 0
        sides = self.first, self.second
        squares = sum(side.by_case(side.rows * side.deviations**2)[self._at] for side in sides)
        freedom = self._repeats[0] + self._repeats[1] - 2
        return math.sqrt(dot(self.weights, np.asarray(squares)) / dot(self.weights, freedom))

    @cached_property
    def size_beyond_noise(self) -> Bounded:
        """A mean whose expected value is at most the true size, and equal to it without noise."""
        if not self.noise:
            return self.size_with_noise
        n, m = self._repeats
        # A case with one row on a side has no other to check it by, so it loses the usual noise.
        discounted = np.abs(self.changes) - self.deviation * np.sqrt(1 / n + 1 / m)
        confirmed = confirmed_changes(self.first, self.second, _TIE * self.width)[self._at]
        sizes = np.where((n > 1) & (m > 1), confirmed, discounted)
        return self._mean(sizes, -self._reach, self.width)

    @property
    def size(self) -> float:
        """The estimate of the mean size of the true change, which errs low under heavy noise."""
        return max(self.size_beyond_noise.value, abs(self.shift.value))

    def size_bounds(self, alpha: float) -> tuple[float, float]:
        """Bound the mean size of the true change, on each side at alpha."""
        least, most = self.size_with_noise.bounds(alpha)
        if self.noise:
            # The size is also at least that of the signed mean, whichever its sign.
            low, high = self.shift.bounds(alpha / 3)
            least = max(self.size_beyond_noise.bounds(alpha / 3)[0], low, -high)
        return min(max(least, 0), self.size), min(max(most, self.size), self.width)


def confirmed_changes(first: Versions, second: Versions, tie: float) -> Floats:
    """Average x − y over each case's pairs of rows, with the sign that its other rows give.

    The sign is independent of the pair, so noise adds nothing to the expected value. It is positive
    for the y above a point that depends on x, so running sums serve in place of a list of pairs.
    """
    x, y = first.in_order, second.in_order
    n, m = (side.repeats.take(x.cases) for side in (first, second))
    own, other = (side.by_case(side.rows * side.values).take(x.cases) for side in (first, second))
    turn = other - (m - 1) * (own - x.values) / np.maximum(n - 1, 1)
    keys, cells = y.cases + 1j * y.values, np.bincount(y.cases, minlength=y.size)
    stops = cells.cumsum().take(x.cases)
    starts = stops - cells.take(x.cases)
    below, above = (keys.searchsorted(x.cases + 1j * (turn + s * tie * m)) for s in (-1, 1))

    def signed_sum(amounts: Floats) -> Floats:
        running = np.append(0, amounts.cumsum())
        higher = running.take(stops) - running.take(above)
        return np.asarray(higher - running.take(below) + running.take(starts))

    shares = y.weights / second.totals.take(y.cases)
    centered = x.values - second.means.take(x.cases)
    sums = centered * signed_sum(shares) - signed_sum(shares * y.deviations)
    return np.asarray(x.by_case(x.weights * sums) / np.maximum(first.totals, 1e-300))
