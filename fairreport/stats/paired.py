"""Comparing two models on the same people.

Both models score the same people, so a change has the difference of their influences.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from fairreport.stats import influence
from fairreport.stats.guarded import BinnedContrast, potentials
from fairreport.stats.influence import Contrast, pearson_fit
from fairreport.stats.sample import Floats, Indices, dot, sum_by

ByPerson = Callable[[], BinnedContrast]
"""Gives the same groups with their people told apart, which takes a pass over all their rows."""

_MOST_SKEW = 2


@dataclass(frozen=True)
class Statistic:
    """One model's estimate of a measure, with what is needed to compare it with another's."""

    estimate: float
    influences: Callable[[], tuple[Contrast, Floats]]
    """Of each person. They take a pass over all rows, so they come on demand."""
    most_error: float
    """A ceiling on its standard error, which needs no such pass."""
    heavy: tuple[float, float]
    """The share of each group that one more person would have."""
    reach: float
    """How far that person's value might change between two models."""
    bias: Callable[[], float] = float
    """An allowance for what noise adds to the size of a gap."""


def _statistic(
    binned: BinnedContrast, by_person: ByPerson, estimate: float, f: Floats, g: Floats, reach: float
) -> Statistic:
    """Build a statistic whose influences are those of the sum a·f + b·g."""

    def influences() -> tuple[Contrast, Floats]:
        people = by_person()
        return people.contrast, people.sum(f, g).influences

    terms = binned.sum(f, g).influences
    return Statistic(
        estimate, influences, math.sqrt(dot(terms, terms)), binned.contrast.extra.heavy, reach
    )


def distance(binned: BinnedContrast, by_person: ByPerson) -> Statistic:
    """Estimate W₁, in score units."""
    f, g, unit = potentials(binned.nodes, binned.levels[0], binned.levels[1], 1)
    statistic = _statistic(binned, by_person, binned.distance(1), f * unit, g * unit, unit / 2)
    return replace(statistic, bias=cache(lambda: binned.noise(1)))


def rank_distance(binned: BinnedContrast, by_person: ByPerson) -> Statistic:
    """Estimate W₁ between mid-ranks, ∫|F − G| dH with H = (F + G)/2. It is at most a half."""
    first, second = binned.levels
    through = (first + second) / 2
    ranks = np.maximum.accumulate((through + np.append(0, through[:-1])) / 2)
    ranked = binned.at(ranks)
    f, g, unit = potentials(ranks, first, second, 1)
    # A person also moves the ranks of everyone else.
    gaps = np.abs(first - second)[:-1]
    mixing = (np.append(0, gaps) + np.append(gaps, 0)) / 4
    statistic = _statistic(
        binned, by_person, ranked.distance(1), mixing + f * unit, mixing + g * unit, 0.5
    )
    return replace(statistic, bias=cache(lambda: ranked.noise(1)))


def favorable_rates(binned: BinnedContrast) -> tuple[float, float]:
    """Return both groups' rates, where the nodes are 0 and 1."""
    first, second = (max(float(levels[1] - levels[0]), 0) for levels in binned.levels)
    return first, second


def ratio_shortfall(binned: BinnedContrast, by_person: ByPerson) -> Statistic:
    """Estimate one less the lower favorable rate over the higher. The nodes are 0 and 1."""
    rates, outcomes = favorable_rates(binned), binned.nodes
    if not (best := max(rates)):
        return replace(
            _statistic(binned, by_person, 0, 0 * outcomes, 0 * outcomes, 1), bias=lambda: 1
        )
    slopes = -outcomes / best, outcomes * min(rates) / best**2
    f, g = slopes if rates[0] <= rates[1] else slopes[::-1]
    statistic = _statistic(binned, by_person, 1 - min(rates) / best, f, g, 0.5 / best)
    return replace(statistic, bias=cache(lambda: binned.noise(1) / best))


def auc(contrast: Contrast, ranks: Sequence[Indices]) -> Statistic:
    """Estimate the AUC, with its influences from DeLong's placements.

    It is the chance that a row of the first side outscores one of the second.
    `ranks` has each side's places among the distinct scores.
    """
    size, placements = max(int(side.max()) for side in ranks) + 1, []
    for own, other, weights in zip(ranks, ranks[::-1], (contrast.b, contrast.a), strict=True):
        masses = sum_by(other, weights, size)
        placements.append((masses.cumsum() - masses / 2).take(own))
    terms = contrast.sum(placements[0], 1 - placements[1]).influences
    estimate, error = min(dot(contrast.a, placements[0]), 1), math.sqrt(dot(terms, terms))
    return Statistic(estimate, lambda: (contrast, terms), error, contrast.extra.heavy, 0.5)


def _more_sensitive(one: Statistic, other: Statistic) -> Statistic:
    """Return the statistic that one more person could move the further."""
    return max(one, other, key=lambda statistic: statistic.reach * sum(statistic.heavy))


def _margins(one: Statistic, other: Statistic, alpha: float) -> tuple[float, float]:
    """Return how far the first less the second could lie below its estimate, and above."""
    (contrast, first), (_, second), sensitive = (
        one.influences(),
        other.influences(),
        _more_sensitive(one, other),
    )
    terms, extra = first - second, contrast.extra._replace(heavy=sensitive.heavy)
    variance, third = dot(terms, terms), contrast.third(terms, terms, terms)
    below, above = (
        pearson_fit(0, variance, sign * third, extra, (sensitive.reach, sensitive.reach)).upper(
            alpha
        )
        for sign in (-1, 1)
    )
    return below, above


def _margin_ceiling(one: Statistic, other: Statistic, alpha: float) -> float:
    """Return a ceiling on `_margins` that needs no pass over the rows."""
    sensitive = _more_sensitive(one, other)
    added = sensitive.reach * sum(sensitive.heavy)
    quantile = max(influence.upper_quantile(alpha, skew) for skew in (0, 1, _MOST_SKEW))
    return added + quantile * math.hypot(one.most_error + other.most_error, added)


def _upper_bound_of_largest(
    several: Sequence[Statistic], other: Statistic, alpha: float, known: tuple[Statistic, float]
) -> float:
    """Bound the largest of `several` less `other` from above.

    It fails only if the bound of the one that is truly largest does, so it needs no correction.
    `known` is one of them, with its margin.
    """
    ceilings = [
        statistic.estimate + _margin_ceiling(statistic, other, alpha) for statistic in several
    ]
    highest = known[0].estimate + known[1]
    for index in np.argsort(ceilings)[::-1]:
        if ceilings[index] <= highest:
            break
        if several[index].influences is not known[0].influences:
            highest = max(
                highest, several[index].estimate + _margins(several[index], other, alpha)[1]
            )
    return highest - other.estimate + other.bias()


def index_of_largest(gaps: Sequence[Statistic]) -> int:
    """Return the index of the largest estimate. Of those that tie up to rounding, the first."""
    top = max(gap.estimate for gap in gaps)
    return next(index for index, gap in enumerate(gaps) if gap.estimate >= top * (1 - 1e-10))


def change_in_largest(
    new: Sequence[Statistic], old: Sequence[Statistic], alpha: float
) -> tuple[float, float]:
    """Bound the largest of `new` less the largest of `old`, on each side at alpha.

    The data pick the one that is subtracted, so alpha is shared among those that they might have.
    """
    shared, largest = alpha / len(old), (new[index_of_largest(new)], old[index_of_largest(old)])
    first, second = (
        replace(statistic, influences=cache(statistic.influences)) for statistic in largest
    )
    below, above = _margins(first, second, shared)
    return (
        -_upper_bound_of_largest(old, first, shared, (largest[1], below)),
        _upper_bound_of_largest(new, second, shared, (largest[0], above)),
    )


def significant_change(new: Statistic, old: Statistic, alpha: float) -> tuple[float, float] | None:
    """Bound `new` less `old`, or return None if the bounds do not exclude zero."""
    change, sensitive = new.estimate - old.estimate, _more_sensitive(new, old)
    if abs(change) <= sensitive.reach * sum(sensitive.heavy):
        return None
    below, above = _margins(new, old, alpha)
    low, high = change - new.bias() - below, change + old.bias() + above
    return (low, high) if low > 0 or high < 0 else None
