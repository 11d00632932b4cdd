"""Disparate impact and the balanced error rate, from the favorable decisions in two groups."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, overload

import numpy as np
from scipy import special

from fairreport.errors import InputError
from fairreport.keywords import checks_keywords
from fairreport.stats import arguments
from fairreport.stats.rates import melded
from fairreport.stats.rates.melded import Counts
from fairreport.stats.results import ConfidenceInterval, EquivalenceTest
from fairreport.stats.sample import Floats, Integers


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
            return max(self.ratio + _z(alpha) * self._wald_error(), 0.0)
        return melded.ratio_upper_bound(self._counts, alpha)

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
            return max(self.ratio - _z(alpha) * self._wald_error(), 0.0)
        return 1 / melded.ratio_upper_bound(_swapped(self._counts), alpha)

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
            orders = self._counts, _swapped(self._counts)
            pvalue = max(melded.ratio_tail(counts, 1 / min_ratio) for counts in orders)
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
        return (1 - self._largest_difference(_swapped(self._counts), alpha)) / 2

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
            return melded.difference_upper_bound(counts, alpha)
        k0, n0, k1, n1 = counts
        error = math.sqrt(k0 * (n0 - k0) / n0**3 + k1 * (n1 - k1) / n1**3)
        return min(max(k0 / n0 - k1 / n1 + _z(alpha) * error, -1.0), 1.0)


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
    counts = k0, n0, k1, n1 = _checked(k0, n0, k1, n1, method)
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
    counts = k0, n0, k1, n1 = _checked(k0, n0, k1, n1, method)
    return BalancedErrorRateResult((n0 * n1 - k1 * n0 + k0 * n1) / (2 * n0 * n1), method, counts)


@overload
def clopper_pearson(k: float, n: float, alpha: float) -> tuple[float, float]: ...
@overload
def clopper_pearson(k: Integers, n: int | Integers, alpha: float) -> tuple[Floats, Floats]: ...
def clopper_pearson(k: float | Integers, n: float | Integers, alpha: float) -> tuple[Any, Any]:
    """Exact bounds on the rate behind k of n, each one-sided at `alpha`."""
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
        low.flat[i] = 1 / melded.ratio_upper_bound((1, 1, *group), alpha)
        high.flat[i] = melded.difference_upper_bound((*group, 0, 1), alpha)
    return (low, high) if low.ndim else (float(low), float(high))


def _checked(k0: int, n0: int, k1: int, n1: int, method: str) -> tuple[int, int, int, int]:
    arguments.choice("method", method, ("exact", "wald"))
    return (
        *arguments.favorable_of_total("k0", k0, "n0", n0),
        *arguments.favorable_of_total("k1", k1, "n1", n1),
    )


def _uses_wald(method: str, counts: Counts) -> bool:
    # An empty cell would make Wald's formula treat that group's rate as known without error.
    k0, n0, k1, n1 = counts
    return method == "wald" and 0 < k0 < n0 and 0 < k1 < n1


def _swapped(counts: Counts) -> Counts:
    k0, n0, k1, n1 = counts
    return k1, n1, k0, n0


def _z(alpha: float) -> float:
    return -float(special.ndtri(alpha))
