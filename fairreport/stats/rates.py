"""Disparate impact and the balanced error rate, with melded bounds (Fay and others, 2015).

With U ~ Beta(k0 + 1, n0 − k0) and V ~ Beta(k1, n1 − k1 + 1), the upper bound is a quantile of U / V
or of U − V. A lower bound is an upper bound with the groups swapped. The exact bounds on one rate,
and on a ratio at all cutoffs, come last.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal, overload

import numpy as np
from scipy import special

from fairreport.errors import InputError
from fairreport.keywords import checks_keywords
from fairreport.stats import arguments
from fairreport.stats.results import ConfidenceInterval, EquivalenceTest
from fairreport.stats.sample import Floats, Integers

# The most probability that lies beyond each end of the range that is integrated.
_NEGLECTED = 1e-18

Counts = tuple[float, float, float, float]
"""(k0, n0, k1, n1): the favorable decisions and the people in the group, then the reference."""

# Added to every tail, so that leaving out the ends of U and V can only widen a bound.
_LEFT_OUT = 4 * _NEGLECTED
_MOST_STEPS = 200


def _gauss_legendre(points: int) -> tuple[Floats, Floats]:
    """Return the nodes and weights of Gauss–Legendre quadrature on [0, 1]."""
    nodes, weights = np.polynomial.legendre.leggauss(points)
    return (nodes + 1) / 2, weights / 2


_NODES, _WEIGHTS = _gauss_legendre(64)
_PANEL_NODES, _PANEL_WEIGHTS = _gauss_legendre(6)
_GAPS = np.diff(_NODES)
# The nodes, and then a panel of further nodes in each gap between two of them.
_FINE_NODES = np.append(_NODES, _NODES[:-1, None] + _GAPS[:, None] * _PANEL_NODES)
_JUST_ABOVE_MINUS_ONE = math.nextafter(-1, 0)


class Beta:
    """Beta(a, b) for shapes of 1 or more. A zero shape puts all the probability at 0 or at 1."""

    def __init__(self, a: float, b: float) -> None:
        self.a, self.b = a, b
        total = a + b
        self.mean = a / total
        self.variance = a * b / (total**2 * (total + 1))
        self.is_point = not (a and b)
        self.low = self.high = self.mean
        self._scale = 1.0
        if self.is_point:
            return
        self._slopes = np.array([[1 / self.mean], [-total / b]])
        self._powers = np.array([a - 1.0, b - 1.0])
        # A Bernstein inequality: only the tail on the skewed side is heavier than a normal one.
        skew = 2 * (b - a) / (total * (total + 2))
        self.low = max(self.mean - self._reach(max(-skew, 0)), _NEGLECTED / total)
        self.high = min(self.mean + self._reach(max(skew, 0)), 1.0)
        # The beta function loses digits at large shapes, and this quadrature does not.
        self._scale = 1 / self.between(self.low, self.high)

    def _reach(self, skew: float) -> float:
        """Return the distance from the mean beyond which the probability is negligible."""
        exponent = -math.log(_NEGLECTED)
        linear = skew * exponent / 3
        return linear + math.sqrt(linear**2 + 2 * self.variance * exponent)

    def density(self, x: Floats) -> Floats:
        ratios = np.maximum((x - self.mean) * self._slopes, _JUST_ABOVE_MINUS_ONE)
        density: Floats = self._scale * np.exp(self._powers.dot(np.log1p(ratios, out=ratios)))
        return density

    def density_at(self, x: float) -> float:
        return float(self.density(np.array([x]))[0]) if self.low <= x <= self.high else 0.0

    def between(self, start: float, stop: float) -> float:
        """Return the probability between two points."""
        start, stop = max(start, self.low), min(stop, self.high)
        if start >= stop:
            return 0.0
        return (stop - start) * float(self.density(start + (stop - start) * _NODES).dot(_WEIGHTS))

    def cumulants(self) -> list[float]:
        """Return the first four cumulants."""
        total, spread, lean = self.a + self.b, self.mean * (1 - self.mean), 1 - 2 * self.mean
        fourth = (lean**2 * (total + 1) - spread * (total + 2)) / (total + 1) / (total + 3)
        share = self.variance / (total + 2)
        return [self.mean, self.variance, 2 * lean * share, 6 * fourth * share]

    def log_cumulants(self) -> list[float]:
        """Approximate the first four cumulants of the logarithm."""
        x, y = 1 / (self.a - 0.5), 1 / (self.a + self.b - 0.5)
        squares, cubes = x**2 - y**2, x**3 - y**3
        return [math.log(y / x) + squares / 24, x - y - cubes / 12, -squares, 2 * cubes]


def ratio_tail(counts: Counts, ratio: float) -> float:
    """Compute P(U / V ≥ ratio), which at a ratio of 1 is Fisher's one-sided p-value."""
    u, v = _betas(counts)
    if v.is_point or math.log(ratio) < math.log(u.low / v.high):
        return 1.0
    return min(_exceedance(u, v, ratio, 0.0)[0] + _LEFT_OUT, 1.0)


def difference_tail(counts: Counts, difference: float) -> float:
    """Compute P(U − V ≥ difference), the p-value against the rates differing by that much."""
    return _exceedance(*_betas(counts), 1.0, difference)[0]


def ratio_upper_bound(counts: Counts, alpha: float) -> float:
    """Compute the melded upper bound on the ratio of rates: the 1 − alpha quantile of U / V."""
    u, v = _betas(counts)
    if v.is_point or alpha <= _LEFT_OUT:
        return math.inf

    def tail(log_ratio: float) -> tuple[float, float]:
        ratio = math.exp(log_ratio)
        probability, _, by_slope = _exceedance(u, v, ratio, 0.0)
        return probability, by_slope * ratio

    start = _rough_quantile(u.log_cumulants(), v.log_cumulants(), alpha)
    bracket = math.log(u.low / v.high), math.log(u.high / v.low)
    return math.exp(_invert_tail(tail, alpha, start, bracket))


def difference_upper_bound(counts: Counts, alpha: float) -> float:
    """Compute the melded upper bound on the gap in rates: the 1 − alpha quantile of U − V."""
    u, v = _betas(counts)
    if (u.is_point and v.is_point) or alpha <= _LEFT_OUT:
        return 1.0

    def tail(difference: float) -> tuple[float, float]:
        probability, by_offset, _ = _exceedance(u, v, 1.0, difference)
        return probability, by_offset

    start = _rough_quantile(u.cumulants(), v.cumulants(), alpha)
    return _invert_tail(tail, alpha, start, (u.low - v.high, u.high - v.low))


def _rough_quantile(first: list[float], second: list[float], alpha: float) -> float:
    """Approximate the 1 − alpha quantile of a difference from its terms' cumulants."""
    z, variance = _normal_quantile(alpha), first[1] + second[1]
    skew, kurtosis = (first[2] - second[2]) / variance**1.5, (first[3] + second[3]) / variance**2
    shift = skew * (z**2 - 1) / 6 + kurtosis * (z**3 - 3 * z) / 24
    shift -= skew**2 * (2 * z**3 - 5 * z) / 36
    # Far out in a skewed tail, the Cornish–Fisher series diverges.
    return first[0] - second[0] + math.sqrt(variance) * (z + min(max(shift, -1), 1))


@lru_cache(maxsize=16)
def _betas(counts: Counts) -> tuple[Beta, Beta]:
    """Return the distributions of U and V."""
    k0, n0, k1, n1 = counts
    # Less than one person counts as none, which can only widen the bound.
    return Beta(k0 + 1, (n0 - k0) * (n0 - k0 >= 1)), Beta(k1 * (k1 >= 1), n1 - k1 + 1)


def _exceedance(u: Beta, v: Beta, slope: float, offset: float) -> tuple[float, float, float]:
    """Compute P(U > slope · V + offset), and how fast it falls with the offset and the slope."""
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
    width, first = stop - start, slope * start + offset
    points = start + width * _NODES
    masses = width * _WEIGHTS * v.density(points)
    on_line = u.density(first + slope * width * _FINE_NODES)
    # U's probability between each two nodes counts for all of V up to there. Every term is
    # positive, which keeps small tails accurate.
    pieces = on_line[len(points) :].reshape(len(_GAPS), -1).dot(_PANEL_WEIGHTS) * _GAPS
    below, beyond = masses.cumsum(), u.between(slope * float(points[-1]) + offset, u.high)
    probability = certain + float(slope * width * pieces.dot(below[:-1]) + beyond * below[-1])
    crossing = masses * on_line[: len(points)]
    return probability, float(crossing.sum()), float(crossing.dot(points))


def _invert_tail(
    tail: Callable[[float], tuple[float, float]],
    alpha: float,
    start: float,
    bracket: tuple[float, float],
) -> float:
    """Find where a tail equals alpha, by Newton's method on its logarithm, which is concave."""
    point, (low, high) = start, bracket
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


@dataclass(frozen=True, slots=True)
class DisparateImpactResult:
    """The group's favorable rate over the reference's, from `disparate_impact`.

    Attributes
    ----------
    ratio : float
        NaN when both rates are 0, and infinite when only the reference's is.
    method : {"exact", "wald"}
        How the bounds are computed.
    """

    ratio: float
    method: Literal["exact", "wald"]
    _counts: Counts = field(repr=False)

    @checks_keywords
    def upper_bound(self, alpha: float = 0.05) -> float:
        """Compute the one-sided upper confidence bound.

        Parameters
        ----------
        alpha : float, default 0.05
            The risk that the truth is beyond the bound.

        Returns
        -------
        float
            The bound, or `math.inf` if there is none.

        Examples
        --------
        >>> result = disparate_impact(480, 1000, 500, 1000)
        >>> round(result.upper_bound(), 2)
        1.04
        """
        alpha = arguments.probability("alpha", alpha)
        if _uses_wald(self.method, self._counts):
            return max(self.ratio + _normal_quantile(alpha) * self._wald_error(), 0.0)
        return ratio_upper_bound(self._counts, alpha)

    @checks_keywords
    def lower_bound(self, alpha: float = 0.05) -> float:
        """Compute the one-sided lower confidence bound.

        Parameters
        ----------
        alpha : float, default 0.05
            The risk that the truth is beyond the bound.

        Returns
        -------
        float
            The bound.

        Examples
        --------
        >>> result = disparate_impact(480, 1000, 500, 1000)
        >>> round(result.lower_bound(), 2)
        0.89
        """
        alpha = arguments.probability("alpha", alpha)
        if _uses_wald(self.method, self._counts):
            return max(self.ratio - _normal_quantile(alpha) * self._wald_error(), 0.0)
        return 1 / ratio_upper_bound(_swap_groups(self._counts), alpha)

    @checks_keywords
    def confidence_interval(self, level: float = 0.95) -> ConfidenceInterval:
        """Compute the two-sided interval, from the one-sided bounds at (1 − level) / 2.

        Parameters
        ----------
        level : float, default 0.95
            The confidence level.

        Returns
        -------
        Interval
            Its `low` and `high` ends.

        Examples
        --------
        >>> result = disparate_impact(480, 1000, 500, 1000)
        >>> round(result.confidence_interval(0.9).low, 2)
        0.89
        """
        alpha = arguments.alpha_per_side(level)
        return ConfidenceInterval(self.lower_bound(alpha), self.upper_bound(alpha))

    @checks_keywords
    def equivalence_test(self, min_ratio: float, alpha: float = 0.05) -> EquivalenceTest:
        """Test whether the ratio is inside min_ratio to 1 / min_ratio, by two one-sided tests.

        Parameters
        ----------
        min_ratio : float
            The lower limit, such as 0.8.
        alpha : float, default 0.05
            The risk of rejecting wrongly.

        Returns
        -------
        EquivalenceTest
            It is `rejected` when the data show that the truth is within the limit.

        Examples
        --------
        >>> result = disparate_impact(480, 1000, 500, 1000)
        >>> result.equivalence_test(0.8).rejected
        True
        """
        min_ratio = arguments.number("min_ratio", min_ratio)
        if not 0 < min_ratio <= 1:
            raise InputError(
                f"`min_ratio` is {min_ratio:g}. Give a ratio above 0 and at most 1, such as 0.8."
            )
        alpha = arguments.probability("alpha", alpha)
        if _uses_wald(self.method, self._counts):
            margin = min(self.ratio - min_ratio, 1 / min_ratio - self.ratio)
            pvalue = float(special.ndtr(-margin / self._wald_error()))
        else:
            orders = self._counts, _swap_groups(self._counts)
            pvalue = max(ratio_tail(counts, 1 / min_ratio) for counts in orders)
        return EquivalenceTest(pvalue < alpha, pvalue, min_ratio, alpha)

    def _wald_error(self) -> float:
        k0, n0, k1, n1 = self._counts
        return self.ratio * math.sqrt((n0 - k0) / (k0 * n0) + (n1 - k1) / (k1 * n1))


@dataclass(frozen=True, slots=True)
class BalancedErrorRateResult:
    """The error of guessing a person's group from the decision, from `balanced_error_rate`.

    Attributes
    ----------
    rate : float
        At 0.5 the decision reveals nothing.
    method : {"exact", "wald"}
        How the bounds are computed.
    """

    rate: float
    method: Literal["exact", "wald"]
    _counts: Counts = field(repr=False)

    @checks_keywords
    def upper_bound(self, alpha: float = 0.05) -> float:
        """Compute the one-sided upper confidence bound.

        Parameters
        ----------
        alpha : float, default 0.05
            The risk that the truth is beyond the bound.

        Returns
        -------
        float
            The bound.

        Examples
        --------
        >>> result = balanced_error_rate(10, 100, 30, 100)
        >>> round(result.upper_bound(), 2)
        0.45
        """
        return (1 + self._largest_difference(self._counts, alpha)) / 2

    @checks_keywords
    def lower_bound(self, alpha: float = 0.05) -> float:
        """Compute the one-sided lower confidence bound.

        Parameters
        ----------
        alpha : float, default 0.05
            The risk that the truth is beyond the bound.

        Returns
        -------
        float
            The bound.

        Examples
        --------
        >>> result = balanced_error_rate(10, 100, 30, 100)
        >>> round(result.lower_bound(), 2)
        0.35
        """
        return (1 - self._largest_difference(_swap_groups(self._counts), alpha)) / 2

    @checks_keywords
    def confidence_interval(self, level: float = 0.95) -> ConfidenceInterval:
        """Compute the two-sided interval, from the one-sided bounds at (1 − level) / 2.

        Parameters
        ----------
        level : float, default 0.95
            The confidence level.

        Returns
        -------
        Interval
            Its `low` and `high` ends.

        Examples
        --------
        >>> result = balanced_error_rate(10, 100, 30, 100)
        >>> round(result.confidence_interval(0.9).low, 2)
        0.35
        """
        alpha = arguments.alpha_per_side(level)
        return ConfidenceInterval(self.lower_bound(alpha), self.upper_bound(alpha))

    def _largest_difference(self, counts: Counts, alpha: float) -> float:
        alpha = arguments.probability("alpha", alpha)
        if not _uses_wald(self.method, counts):
            return difference_upper_bound(counts, alpha)
        k0, n0, k1, n1 = counts
        error = math.sqrt(k0 * (n0 - k0) / n0**3 + k1 * (n1 - k1) / n1**3)
        return min(max(k0 / n0 - k1 / n1 + _normal_quantile(alpha) * error, -1.0), 1.0)


@checks_keywords
def disparate_impact(
    k0: int, n0: int, k1: int, n1: int, method: Literal["exact", "wald"] = "exact"
) -> DisparateImpactResult:
    """Estimate the ratio of a group's favorable rate to the reference's.

        DI = (k0 / n0) / (k1 / n1)

    Parameters
    ----------
    k0, n0 : int
        The favorable decisions and the people in the group.
    k1, n1 : int
        The same in the reference.
    method : {"exact", "wald"}, default "exact"
        "exact" gives the melded bounds of Fay, Proschan and Brittain (2015), which agree with
        Fisher's test. "wald" gives DI · (1 ± z · sqrt(1/k0 − 1/n0 + 1/k1 − 1/n1)), from Besse, del
        Barrio, Gordaliza and Loubes (2018), cut off at 0. That formula fails when a group's
        decisions are all alike, and the exact bounds then stand in for it.

    Returns
    -------
    DisparateImpactResult
        The ratio, with methods for its bounds and test.

    Examples
    --------
    >>> result = disparate_impact(3, 15, 25, 43)
    >>> round(result.ratio, 3), round(result.confidence_interval().high, 3)
    (0.344, 0.903)
    """
    counts = k0, n0, k1, n1 = _check_counts(k0, n0, k1, n1, method)
    without_reference = math.inf if k0 else math.nan
    return DisparateImpactResult(k0 * n1 / (k1 * n0) if k1 else without_reference, method, counts)


@checks_keywords
def balanced_error_rate(
    k0: int, n0: int, k1: int, n1: int, method: Literal["exact", "wald"] = "exact"
) -> BalancedErrorRateResult:
    """Estimate the error of guessing a person's group from the decision.

        BER = (1 − k1 / n1 + k0 / n0) / 2

    The guess is "reference" for every favorable decision and "group" for the rest. This is not the
    accuracy of the model.

    Parameters
    ----------
    k0, n0 : int
        The favorable decisions and the people in the group.
    k1, n1 : int
        The same in the reference.
    method : {"exact", "wald"}, default "exact"
        As for `disparate_impact`.

    Returns
    -------
    BalancedErrorRateResult
        The rate, with methods for its bounds.

    Examples
    --------
    >>> balanced_error_rate(10, 100, 30, 100).rate
    0.4
    """
    counts = k0, n0, k1, n1 = _check_counts(k0, n0, k1, n1, method)
    return BalancedErrorRateResult((n0 * n1 - k1 * n0 + k0 * n1) / (2 * n0 * n1), method, counts)


def _check_counts(k0: int, n0: int, k1: int, n1: int, method: str) -> tuple[int, int, int, int]:
    arguments.choice("method", method, ("exact", "wald"))
    return (
        *arguments.favorable_of_total("k0", k0, "n0", n0),
        *arguments.favorable_of_total("k1", k1, "n1", n1),
    )


def _uses_wald(method: str, counts: Counts) -> bool:
    # An empty cell would make Wald's formula treat that group's rate as known without error.
    k0, n0, k1, n1 = counts
    return method == "wald" and 0 < k0 < n0 and 0 < k1 < n1


def _swap_groups(counts: Counts) -> Counts:
    k0, n0, k1, n1 = counts
    return k1, n1, k0, n0


def _normal_quantile(alpha: float) -> float:
    return -float(special.ndtri(alpha))


@overload
def clopper_pearson(k: float, n: float, alpha: float) -> tuple[float, float]: ...
@overload
def clopper_pearson(k: Integers, n: int | Integers, alpha: float) -> tuple[Floats, Floats]: ...
def clopper_pearson(k: float | Integers, n: float | Integers, alpha: float) -> tuple[Any, Any]:
    """Compute the Clopper–Pearson bounds on the rate behind k of n, each one-sided at `alpha`.

    They are the alpha quantile of Beta(k, n − k + 1) and the 1 − alpha one of Beta(k + 1, n − k).
    """
    hits, sizes = np.broadcast_arrays(k, n)
    a, b = np.where(hits > 0, hits, 1.0), np.where(hits < sizes, sizes - hits, 1.0)
    low = np.where(hits > 0, special.betaincinv(a, sizes - hits + 1.0, alpha), 0.0)
    high = np.where(hits < sizes, special.betainccinv(hits + 1.0, b, alpha), 1.0)
    # scipy's inverse can be far off (at 1,000 of 5 billion its lower bound is twice the rate), so
    # check it. A melded bound against a rate that is known to be 1 or 0 is the same bound.
    low_holds = np.isclose(special.betainc(a, sizes - hits + 1.0, low), alpha, rtol=1e-6, atol=0)
    high_holds = np.isclose(special.betaincc(hits + 1.0, b, high), alpha, rtol=1e-6, atol=0)
    for i in np.flatnonzero((hits >= 1) & ~low_holds | (hits + 1 <= sizes) & ~high_holds):
        group = hits.flat[i].item(), sizes.flat[i].item()
        low.flat[i] = 1 / ratio_upper_bound((1, 1, *group), alpha)
        high.flat[i] = difference_upper_bound((*group, 0, 1), alpha)
    return (low, high) if low.ndim else (float(low), float(high))


def local_level(size: int, alpha: float) -> float:
    """Return the two-sided level at each cutoff that keeps one group's whole band at alpha.

    alpha / n is Bonferroni's over the order statistics. The other term has the known order of the
    exact level, 1 / (log n · log log n), with a constant that the tests check by exact recursion.
    """
    if size < 16:
        return alpha / size
    return max(alpha / size, 0.12 * alpha / (math.log(size) * math.log(math.log(size))))


def ratio_band(
    favorable: Integers, size: int, reference_favorable: Integers, reference_size: int, alpha: float
) -> tuple[Floats, Floats]:
    """Bound the ratio of rates at all cutoffs at once, by equal local levels.

    Each group's band takes half of alpha. The upper end is infinite where it has no bound.
    """
    low, high = clopper_pearson(favorable, size, local_level(size, alpha / 2) / 2)
    level = local_level(reference_size, alpha / 2) / 2
    reference_low, reference_high = clopper_pearson(reference_favorable, reference_size, level)
    with np.errstate(divide="ignore"):
        return low / reference_high, high / reference_low
