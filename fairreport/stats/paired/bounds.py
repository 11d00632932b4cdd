"""Bounds on the difference between two statistics of the same people."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import special

from fairreport.stats.sample import Floats
from fairreport.stats.transport.moments import dot


@dataclass(frozen=True)
class Statistic:
    estimate: float
    terms: Callable[[], Floats]
    """Each person's part in its error. They take a pass over all rows, so they come on demand."""
    most_error: float
    """A ceiling on its standard error, which needs no such pass."""
    size: float
    """The effective size of the smaller group."""
    guard: float
    """The variance that one more person with an unusual value in each group would add."""
    bias: float = 0
    """An allowance for what noise adds to the size of a gap."""


def _margin(one: Statistic, other: Statistic, variance: float, alpha: float) -> float:
    quantile = -special.stdtrit(max(min(one.size, other.size) - 1, 1), alpha)
    return float(quantile * math.sqrt(variance + max(one.guard, other.guard)))


def _variance(one: Statistic, other: Statistic) -> float:
    """Of their difference."""
    differences = one.terms() - other.terms()
    return dot(differences, differences)


def most_above(
    several: Sequence[Statistic],
    other: Statistic,
    alpha: float,
    variance_of: Callable[[Statistic], float],
) -> float:
    """An upper bound on the largest of `several` less `other`.

    It fails only if the bound of the one that is truly largest does, so it needs no correction.
    """

    def bound(each: Statistic, variance: float) -> float:
        return each.estimate - other.estimate + other.bias + _margin(each, other, variance, alpha)

    ceilings = [bound(each, (each.most_error + other.most_error) ** 2) for each in several]
    highest = -math.inf
    for at in np.argsort(ceilings)[::-1]:
        if ceilings[at] <= highest:
            break
        highest = max(highest, bound(several[at], variance_of(several[at])))
    return highest


def worst(gaps: Sequence[Statistic]) -> int:
    """The first of the largest, whatever order their sums were taken in."""
    top = max(each.estimate for each in gaps)
    return next(at for at, each in enumerate(gaps) if each.estimate >= top * (1 - 1e-10))


def change_in_largest(
    new: Sequence[Statistic], old: Sequence[Statistic], alpha: float
) -> tuple[float, float]:
    """Bounds, each one-sided at alpha, on the largest of `new` less the largest of `old`.

    The data pick the one that is subtracted, so alpha is shared among those that they might have.
    """
    each = alpha / len(old)
    new_worst, old_worst = (
        replace(e, terms=cache(e.terms)) for e in (new[worst(new)], old[worst(old)])
    )
    between_both = _variance(new_worst, old_worst)

    def side(several: Sequence[Statistic], other: Statistic) -> float:
        top = several[worst(several)]
        return most_above(
            several, other, each, lambda one: between_both if one is top else _variance(one, other)
        )

    return -side(old, new_worst), side(new, old_worst)


def shown_change(new: Statistic, old: Statistic, alpha: float) -> tuple[float, float] | None:
    """The bounds on `new` less `old`, if both are on one side of zero."""
    if abs(new.estimate - old.estimate) <= _margin(new, old, 0, alpha):
        return None
    margin = _margin(new, old, _variance(new, old), alpha)
    change = new.estimate - old.estimate
    low, high = change - new.bias - margin, change + old.bias + margin
    return (low, high) if low > 0 or high < 0 else None
