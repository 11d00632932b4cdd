"""Effective sizes: how many independent people of equal weight would give as much evidence.

`squares` holds, for each cell, the sum over its rows of the weight times the person's whole weight.
The bounds allow for one more person, who is as heavy as the heavy people that the data show: a
sample that lacks some of those has both a wrong estimate and too large an effective size.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fairreport.stats.sample import Floats, Integers
from fairreport.stats.transport.moments import dot
from fairreport.stats.transport.weighted import WeightedSample, potentials, size_with_heavy

Cells = tuple[Floats, Floats, Floats]
"""Sorted scores, their weights and their squares."""

_ALMOST_NOBODY = 1e-6
# Where weights have a long tail, the people whom a sample lacks are heavier than those it shows.
_UNSEEN_EXCESS = 1.5


class Totals(NamedTuple):
    """Over a group's rows, with w a row's weight and W its person's whole weight."""

    people: float
    weight: float
    square: float
    """Σ w·W"""
    cube: float
    """Σ w·W²"""

    @property
    def heavy_share(self) -> float:
        """The share of the group's weight that one of its heavy people has."""
        return self.cube / self.square / self.weight

    def heavy_share_among(self, people: float) -> float:
        """The same in another group, if it was sampled alike but happens to show nobody heavy.

        It is at most what all the heavy people have here, so a lone outlier counts for little.
        """
        all_heavy = (self.square / self.cube) * (self.square / self.weight)
        return min(self.heavy_share * self.people / people, all_heavy)


def effective_size(
    weights: Floats, squares: Floats, values: Floats | None = None, mix: float = 0
) -> float:
    """The smaller of Kish's size and the size at which the mean of `values` has its variance.

    `mix` is added to one over it.
    """
    total = float(weights.sum())
    size = total * (total / float(squares.sum()))
    if values is not None:
        deviations = (values - dot(values, weights) / total) ** 2
        if spread := dot(deviations, squares):
            size = min(size, total * (dot(deviations, weights) / spread))
    return max(nearly_whole(size / (1 + size * mix)), 1.0)


def nearly_whole(number: float) -> float:
    """Equal weights should give exactly the number of people."""
    return float(round(number)) if abs(number - round(number)) < 1e-9 * number else number


def effective_counts(
    weights: Floats, squares: Floats, hits: Floats, mix: float = 0
) -> tuple[float, float]:
    """So many of so many, at the weighted rate."""
    size = effective_size(weights, squares, hits, mix)
    return min(nearly_whole(size * dot(hits, weights) / float(weights.sum())), size), size


def _heavy(share: float, size: float) -> float:
    """How many people at the effective size the one more person counts for."""
    return 1 + _UNSEEN_EXCESS * max(nearly_whole(share * size) - 1, 0)


def raised(count: float, of: float, heavy_share: float) -> tuple[float, float]:
    """The counts for an upper bound: one more hit among them does what a heavy one would here."""
    heavy = _heavy(heavy_share, of)
    if heavy == 1:
        return count, of
    rate = (count + heavy) / (of + heavy)
    size = size_with_heavy(of + heavy, heavy, heavy * (1 - rate) / (count + heavy))
    # A variance that rests on a few heavy people is itself unsure, as in Student's t.
    size = max(size / (1 + 2 * (heavy**2 - 1) / (of + heavy)), 1 / rate, 1 + _ALMOST_NOBODY)
    return max(rate * size - 1, 0), size - 1


def lowered(count: float, of: float, heavy_share: float) -> tuple[float, float]:
    """The same for a lower bound."""
    if _heavy(heavy_share, of) == 1:
        return count, of
    misses, size = raised(of - count, of, heavy_share)
    return size - misses, size


def effective_samples(
    x: Cells,
    y: Cells,
    p: float,
    heavy_shares: tuple[float, float],
    mix: Callable[[Floats, Floats], float],
) -> tuple[WeightedSample, WeightedSample]:
    """Each at the effective size of its own potential. `mix` is given both potentials."""
    own, other = WeightedSample(*x[:2], 1), WeightedSample(*y[:2], 1)
    first, second, _ = potentials(own, other, p)
    added = mix(first, second)

    def sized(cells: Cells, potential: Floats, heavy_share: float) -> tuple[float, float]:
        size = effective_size(cells[1], cells[2], potential, added)
        return size, _heavy(heavy_share, size)

    return (
        own.standing_for(*sized(x, first, heavy_shares[0])),
        other.standing_for(*sized(y, second, heavy_shares[1])),
    )


def joined(cells: Cells, grid: float, span: tuple[float, float] | None) -> tuple[Cells, Integers]:
    """Equal scores as one, after rounding to the grid and clipping, and how many each joins."""
    scores, weights, squares = cells
    if grid:
        scores = scores / grid
        np.rint(scores, out=scores)
        scores *= grid
    if span and not span[0] <= scores[0] <= scores[-1] <= span[1]:
        scores = scores.clip(*span)
    starts = np.flatnonzero(np.append(True, scores[1:] != scores[:-1]))
    found = scores[starts], np.add.reduceat(weights, starts), np.add.reduceat(squares, starts)
    return found, np.diff(starts, append=len(scores))
