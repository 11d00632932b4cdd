"""The total variation between two groups' shares of several categories.

It is the largest gap in rates over all sets of categories. So the largest of the sets' upper bounds
is at least that of the true set, and errs no more often than one bound on a gap does.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from fairreport.errors import InputError
from fairreport.keywords import checks_keywords
from fairreport.stats import arguments, rates
from fairreport.stats.results import ConfidenceInterval, EquivalenceTest, equivalence_from_bound
from fairreport.stats.sample import Floats

_MOST_ENUMERATED = 12
_POINTS_ON_THE_HULL = 256
_SCREENING_ALPHAS = (0.05, 1e-4)
_KEPT_AT_EACH = 2
# The melded tail leaves out about 1e-18, so smaller levels are left to Hoeffding's inequality.
_SMALLEST_MELDED_ALPHA = 1e-14


@dataclass(frozen=True)
class TotalVariationResult:
    """An estimate of the total variation, from 0 for the same shares to 1 for none in common.

    Attributes
    ----------
    distance : float
        The share of one group that would have to change category to match the other. It runs high
        in small groups with many categories.
    n, m : int
        The numbers of people in the two groups.
    """

    distance: float
    n: int
    m: int
    _counts: Floats = field(repr=False, compare=False)
    """A row for each group, over the categories that someone is in."""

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
        >>> result = total_variation([700, 200, 100], [660, 210, 130])
        >>> round(result.upper_bound(), 2)
        0.08
        """
        alpha = arguments.probability("alpha", alpha)
        bounds = (rates.difference_upper_bound(counts, alpha) for counts in self._highest_sets)
        return max(self.distance, *bounds)

    @checks_keywords
    def lower_bound(self, alpha: float = 0.05) -> float:
        """Compute the one-sided lower confidence bound.

        Parameters
        ----------
        alpha : float, default 0.05
            The risk that the truth is beyond the bound. The data chose the set of categories, so
            alpha is shared among all sets.

        Returns
        -------
        float
            The bound.

        Examples
        --------
        >>> result = total_variation([700, 200, 100], [660, 210, 130])
        >>> round(result.lower_bound(), 2)
        0.0
        """
        alpha, categories = arguments.probability("alpha", alpha), self._counts.shape[1]
        log_alpha = math.log(alpha) - categories * math.log(2)
        if log_alpha < math.log(_SMALLEST_MELDED_ALPHA):
            return max(self.distance - math.sqrt(-log_alpha * (1 / self.n + 1 / self.m) / 2), 0)
        x, y = self._counts
        ahead = x / self.n > y / self.m
        swapped = y[ahead].sum(), self.m, x[ahead].sum(), self.n
        sets = max(2**categories - 2, 2)
        return max(0.0, -float(rates.difference_upper_bound(swapped, alpha / sets)))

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
        >>> result = total_variation([700, 200, 100], [660, 210, 130])
        >>> round(result.confidence_interval(0.9).low, 2)
        0.0
        """
        alpha = arguments.alpha_per_side(level)
        return ConfidenceInterval(self.lower_bound(alpha), self.upper_bound(alpha))

    @checks_keywords
    def equivalence_test(self, limit: float, alpha: float = 0.05) -> EquivalenceTest:
        """Test TV ≥ limit against TV < limit. Rejects when `upper_bound(alpha) < limit`.

        Parameters
        ----------
        limit : float
            The distance that the truth should be shown to be under.
        alpha : float, default 0.05
            The risk of rejecting wrongly.

        Returns
        -------
        EquivalenceTest
            It is `rejected` when the data show that the truth is within the limit.

        Examples
        --------
        >>> result = total_variation([700, 200, 100], [660, 210, 130])
        >>> result.equivalence_test(0.1).rejected
        True
        """
        limit = arguments.probability("limit", limit, 0.1)
        pvalue = max(rates.difference_tail(counts, limit) for counts in self._highest_sets)
        return equivalence_from_bound(self.upper_bound(alpha), pvalue, limit, alpha)

    @cached_property
    def _highest_sets(self) -> list[rates.Counts]:
        """The counts of the sets with the highest bounds, by a closed form near the melded one."""
        x, y = _pareto_frontier(self._counts)
        best: set[int] = set()
        for alpha in _SCREENING_ALPHAS:
            bounds = x / self.n - y / self.m
            bounds += np.hypot(
                _upper_margin(x, self.n, alpha), _upper_margin(self.m - y, self.m, alpha)
            )
            best.update(np.argsort(-bounds, kind="stable")[:_KEPT_AT_EACH].tolist())
        return [(float(x[index]), self.n, float(y[index]), self.m) for index in sorted(best)]


def _upper_margin(counts: Floats, size: int, alpha: float) -> Floats:
    """Compute the distance from each rate up to its Clopper–Pearson upper bound."""
    bounds = special.betainccinv(counts + 1, np.maximum(size - counts, 1e-9), alpha)
    return np.asarray(np.where(counts < size, bounds, 1) - counts / size)


def _pareto_frontier(counts: Floats) -> Floats:
    """Count both groups' people in each set of categories that no other beats on both counts.

    With many categories, sets may take part of one. That can only widen the bound.
    """
    if counts.shape[1] > _MOST_ENUMERATED:
        order = np.argsort(np.arctan2(counts[1], counts[0]), kind="stable")
        corners = np.pad(counts[:, order].cumsum(axis=1), ((0, 0), (1, 0)))
        along = (corners / corners[:, -1:]).sum(axis=0)
        steps = np.union1d(along, np.linspace(0, 2, _POINTS_ON_THE_HULL))
        return np.array([np.interp(steps, along, corner) for corner in corners])
    sets = np.zeros((2, 1))
    for category in counts.T:
        sets = np.hstack((sets, sets + category[:, None]))
        sets = sets[:, np.lexsort((-sets[0], sets[1]))]
        sets = sets[:, np.diff(np.maximum.accumulate(sets[0]), prepend=-1) > 0]
    return sets


@checks_keywords
def total_variation(counts_x: ArrayLike, counts_y: ArrayLike) -> TotalVariationResult:
    """Estimate the distance between two independent groups' shares of some categories.

        TV = ½ Σ |x_k / n − y_k / m|

    This is the Wasserstein distance when any two categories are 1 apart, the finite case of
    Sommerfeld and Munk. No rule can guess the group from the category with a balanced error rate
    below (1 − TV) / 2. The bounds hold for rare categories and small groups.

    Parameters
    ----------
    counts_x, counts_y : array-like
        The number of people in each category, in the same order.

    Returns
    -------
    TotalVariationResult
        The distance, with methods for its bounds and test.

    Examples
    --------
    >>> result = total_variation([700, 200, 100], [660, 210, 130])
    >>> round(result.distance, 3), round(result.upper_bound(), 3)
    (0.04, 0.075)
    >>> result.equivalence_test(limit=0.1).rejected
    True
    """
    names = [list(getattr(given, "keys", list)()) for given in (counts_x, counts_y)]
    # pandas sorts `value_counts` by size, so two groups' results can be in different orders.
    if all(names) and names[0] != names[1]:
        raise InputError(
            "`counts_x` and `counts_y` list other categories, or the same in another order. "
            "Give both in one order, with 0 where a group has nobody."
        )
    x, y = (
        arguments.head_counts("counts_x", counts_x),
        arguments.head_counts("counts_y", counts_y),
    )
    if len(x) != len(y):
        raise InputError(
            f"`counts_x` has {len(x):,} categories and `counts_y` has {len(y):,}. Give both "
            "in one order, with 0 where a group has nobody."
        )
    n, m = int(x.sum()), int(y.sum())
    counts = np.array([x, y], dtype=np.float64)[:, x + y > 0]
    return TotalVariationResult(min(float(np.abs(x / n - y / m).sum() / 2), 1), n, m, counts)
