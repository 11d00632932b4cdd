"""Bounds on rates and on shares of categories, under any design."""

import math
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import combinations_with_replacement, product

import numpy as np

from fairreport.stats.influence import Contrast, PearsonFit, pearson_fit
from fairreport.stats.rates import Counts
from fairreport.stats.sample import Floats, Indices, Pair, dot

_MOST_ENUMERATED = 12
_SCREENING_ERRORS = (1.645, 3.7)
_SETS_KEPT = 3


class WeightedRates:
    """Two groups' rates, from whether each cell of each side answers 1 or 0."""

    def __init__(self, contrast: Contrast, first: Floats, second: Floats) -> None:
        sums = (
            contrast.sum(first, np.zeros_like(second)),
            contrast.sum(np.zeros_like(first), second),
        )
        # A rate of 0 or 1 must not be missed by rounding.
        self.own, self.other = (
            round(s.value) if abs(s.value - round(s.value)) < 1e-12 else s.value for s in sums
        )
        terms = [estimate.influences for estimate in sums]
        self._covariances = [dot(*two) for two in combinations_with_replacement(terms, 2)]
        self._third_moments = [
            contrast.third(*three) for three in combinations_with_replacement(terms, 3)
        ]
        self._expected, self._extra = sums[1].expected, contrast.extra
        self._is_adjusted = contrast.balance is not None
        self._sizes, self._bounds = contrast.sizes, dict[float, tuple[float, float]]()

    def _as_counts(self, side: int) -> tuple[int, int] | None:
        """Return a side's hits and people, if its people are independent and of equal weight."""
        rate, size = (self.own, self.other)[side], self._sizes[side]
        people, hits = round(size), round(rate * size)
        seen = size, self._extra.heavy[side] * size, rate * size, self._covariances[2 * side] * size
        expected = people, 1, hits, rate * (1 - rate)
        is_plain = all(map(partial(math.isclose, rel_tol=1e-10, abs_tol=1e-9), seen, expected))
        return (hits, people) if is_plain and not self._is_adjusted else None

    @property
    def own_counts(self) -> tuple[int, int] | None:
        """The group's hits and people, if it is a plain count of people of equal weight."""
        return self._as_counts(0)

    @cached_property
    def counts(self) -> Counts | None:
        """Both groups' hits and people, if both are plain counts and nobody is in both."""
        first, second = self._as_counts(0), self._as_counts(1)
        return (*first, *second) if first and second and not self._extra.overlap else None

    def fit(self, s: float, t: float) -> PearsonFit:
        """Bound s times the group's rate plus t times the reference's."""
        return self._fit(s, t, s * self.own + t * self.other)

    def _fit(self, s: float, t: float, value: float) -> PearsonFit:
        (uu, uv, vv), (uuu, uuv, uvv, vvv) = self._covariances, self._third_moments
        return pearson_fit(
            value,
            s * s * uu + 2 * s * t * uv + t * t * vv,
            s**3 * uuu + 3 * s * t * (s * uuv + t * uvv) + t**3 * vvv,
            self._extra,
            self._reaches(s, t, value),
        )

    def _reaches(self, s: float, t: float, value: float) -> Pair:
        """Return how far one more person on each side could raise the sum."""
        low, high = self._expected
        return self._extra.reaches(value, (max(s, 0), max(t, 0)), (t * low, t * high))

    def _excess(self, share: float, *, swapped: bool) -> PearsonFit:
        """Bound one rate less the other times share / (1 - share), to scale."""
        s, t = (-share, 1 - share) if swapped else (1 - share, -share)
        # Probabilities can put an estimate below 0, where its margin would rule out every ratio.
        return self._fit(s, t, s * max(self.own, 0) + t * max(self.other, 0))

    def highest_ratio(self, alpha: float, *, swapped: bool = False) -> float:
        """Bound the ratio from above: find the r at which rate_X − r·rate_Y has a bound of 0."""
        from scipy.optimize import brentq

        def bound(share: float) -> float:
            return self._excess(share, swapped=swapped).upper(alpha)

        above, below = (self.other, self.own) if swapped else (self.own, self.other)
        if below <= 0 or bound(1) >= 0:
            return math.inf
        share = max(above, 0) / (max(above, 0) + below)
        if bound(share) > 0:
            share = brentq(bound, share, 1, xtol=1e-15)
        return share / (1 - share) if share < 1 else math.inf

    def ratio_bounds(self, alpha: float) -> tuple[float, float]:
        """Bound the group's rate over the reference's, on each side at alpha."""
        if alpha not in self._bounds:
            inverse = self.highest_ratio(alpha, swapped=True)
            self._bounds[alpha] = 1 / inverse if inverse else math.inf, self.highest_ratio(alpha)
        return self._bounds[alpha]

    def ratio_tail(self, ratio: float, *, swapped: bool = False) -> float:
        """Return the alpha at which `highest_ratio` equals the ratio."""
        shares = ratio / (1 + ratio), 1
        return max(self._excess(share, swapped=swapped).tail(0) for share in shares)


class WeightedVariation:
    """The total variation, which is the largest gap in rates over all sets of categories."""

    def __init__(self, contrast: Contrast, codes: Sequence[Indices]) -> None:
        self._contrast = contrast
        present, places = np.unique(np.hstack(codes), return_inverse=True)
        self._places, size = np.split(places, [len(codes[0])]), len(present)
        sums = [contrast.sum(*self._values(marks, -1)) for marks in np.eye(size)]
        gaps, terms = np.array([s.value for s in sums]), np.array([s.influences for s in sums])
        self.distance, covariance = float(np.abs(gaps).sum() / 2), terms @ terms.T
        if size <= _MOST_ENUMERATED:
            sets = np.array([*product((0.0, 1.0), repeat=size)])
        else:  # The categories in which the group is most surely ahead come first.
            order = np.argsort(-gaps / np.sqrt(np.diag(covariance) + 1e-300), kind="stable")
            sets = np.tri(size + 1, size, -1)[:, np.argsort(order)]
        errors = np.sqrt(((sets @ covariance) * sets).sum(axis=1).clip(0))
        best = {
            int(index)
            for z in _SCREENING_ERRORS
            for index in np.argsort(-(sets @ gaps + z * errors).round(12), kind="stable")[
                :_SETS_KEPT
            ]
        }
        observed = self._rates(gaps > 1e-12)
        self._above = [
            observed.fit(1, -1),
            *(self._rates(sets[index]).fit(1, -1) for index in sorted(best)),
        ]
        self._below, self._sets = observed.fit(-1, 1), max(2.0 ** min(size, 900) - 2, 2)

    def _values(self, marks: Floats, sign: int = 1) -> tuple[Floats, Floats]:
        return marks.take(self._places[0]), sign * marks.take(self._places[1])

    def _rates(self, marks: np.ndarray) -> WeightedRates:
        return WeightedRates(self._contrast, *self._values(marks.astype(np.float64)))

    def bounds(self, alpha: float) -> tuple[float, float]:
        """Bound the total variation, on each side at alpha.

        The data chose the set, so the lower bound shares alpha among all sets.
        """
        high = max(self.distance, *(fit.upper(alpha) for fit in self._above))
        return max(-self._below.upper(alpha / self._sets), 0), high

    def tail(self, limit: float) -> float:
        """Return the alpha at which the upper bound equals the limit."""
        return max(fit.tail(limit) for fit in self._above)
