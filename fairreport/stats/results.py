"""The results that several statistics share."""

import math
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ConfidenceInterval:
    """A two-sided confidence interval.

    Attributes
    ----------
    low, high : float
        Its ends. `high` is `math.inf` when there is no upper bound.
    """

    low: float
    high: float


@dataclass(frozen=True, slots=True)
class EquivalenceTest:
    """A test of the hypothesis that the truth is at or beyond a limit.

    Attributes
    ----------
    rejected : bool
        True when `pvalue < alpha`: the data show that the truth is within the limit. A test that
        does not reject shows nothing either way.
    pvalue : float
        The test's p-value.
    limit, alpha : float
        As they were given.
    """

    rejected: bool
    pvalue: float
    limit: float
    alpha: float


def equivalence_from_bound(
    upper_bound: float, pvalue: float, limit: float, alpha: float
) -> EquivalenceTest:
    """Build the test that rejects when the upper bound is under the limit."""
    rejected = upper_bound < limit
    # With the limit on the bound itself, rounding could put the two on opposite sides.
    pvalue = min(pvalue, math.nextafter(alpha, 0)) if rejected else max(pvalue, alpha)
    return EquivalenceTest(rejected, pvalue, limit, alpha)
