"""The Wasserstein distance in several dimensions, with its one-sided bound."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from fairreport.errors import InputError
from fairreport.keywords import checks_keywords
from fairreport.stats import arguments
from fairreport.stats.methods.bounds import Bounds
from fairreport.stats.methods.points import Cloud, bounded
from fairreport.stats.results import EquivalenceTest, decided
from fairreport.stats.sample import Floats

MOST_PAIRS = 25_000_000


@dataclass(frozen=True, slots=True)
class WassersteinNdResult:
    """An estimate of W_p between two groups of points.

    Attributes
    ----------
    distance : float
        W_p, in the units of the columns. It runs high, the more so with more dimensions and fewer
        people, so there is no lower bound and a large value shows nothing.
    cost : float
        W_p ** p.
    n, m : int
        The numbers of people in `x` and `y`.
    """

    distance: float
    cost: float
    p: float
    n: int
    m: int
    dimensions: int
    _bounds: Bounds = field(repr=False)
    _unit: float = field(repr=False)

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
        >>> result = wasserstein_nd([[0, 0], [1, 1]] * 50, [[0, 1], [1, 0]] * 50)
        >>> round(result.upper_bound(), 2)
        inf
        """
        bound = self._bounds.upper(arguments.probability("alpha", alpha)) * self._unit
        return max(bound, self.distance)

    @checks_keywords
    def equivalence_test(self, limit: float, alpha: float = 0.05) -> EquivalenceTest:
        """Test W_p ≥ limit against W_p < limit. Rejects when `upper_bound(alpha) < limit`.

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
        >>> result = wasserstein_nd([[0, 0], [1, 1]] * 50, [[0, 1], [1, 0]] * 50)
        >>> result.equivalence_test(0.5).rejected
        False
        """
        limit = arguments.distance_limit(limit)
        return decided(
            self.upper_bound(alpha), self._bounds.pvalue(limit / self._unit), limit, alpha
        )


@checks_keywords
def wasserstein_nd(
    x: ArrayLike, y: ArrayLike, p: float = 2, score_range: ArrayLike | None = None
) -> WassersteinNdResult:
    """Estimate the distance between two independent groups, on several scores or features at once.

        W_p = (the least mean of ‖X − Y‖^p over all ways of matching the groups)^(1/p)

    The bound is that of del Barrio and Loubes, widened for skew, for clusters and for one more
    person in each group. It needs the `repair` extra, which has POT's solver.

    Parameters
    ----------
    x, y : array-like
        A row for each person and a column for each dimension. Distances are Euclidean, so put the
        columns on one scale. The two numbers of distinct rows may multiply to 25 million at most,
        such as 5,000 each.
    p : float, default 2
        The order, from 1 to 10.
    score_range : array-like, optional
        The lowest and highest possible value, as one pair or a pair for each column. Without it the
        bound cannot allow for rare people far beyond all those seen.

    Returns
    -------
    WassersteinNdResult
        The distance, with methods for its upper bound and test.

    Examples
    --------
    >>> square = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> round(wasserstein_nd(square, [[a + 3, b + 4] for a, b in square]).distance, 6)
    5.0
    """
    p = arguments.number("p", p)
    if not 1 <= p <= 10:
        raise InputError(f"`p` is {p:g}. Give an order from 1 to 10, usually 1 or 2.")
    first, second = _points("x", x), _points("y", y)
    names = [list(getattr(each, "columns", ())) for each in (x, y)]
    if first.shape[1] != second.shape[1] or (all(names) and names[0] != names[1]):
        raise InputError("`x` and `y` have different columns. Give the same ones, in one order.")
    points = np.vstack((first, second))
    box = None if score_range is None else _box(score_range, points)
    unit = float(np.ptp(points if box is None else box, axis=0).max()) or 1.0
    (own, a), (other, b) = (np.unique(each, axis=0, return_counts=True) for each in (first, second))
    if len(own) * len(other) > MOST_PAIRS:
        raise InputError(
            f"`x` has {len(own):,} distinct rows and `y` has {len(other):,}. The two numbers may "
            f"multiply to {MOST_PAIRS:,} at most. Take a random sample, such as 5,000 of each."
        )
    clouds = Cloud(own / unit, a.astype(np.float64)), Cloud(other / unit, b.astype(np.float64))
    distance, bounds = bounded(*clouds, p, None if box is None else box / unit)
    sizes = len(first), len(second), first.shape[1]
    return WassersteinNdResult(distance * unit, (distance * unit) ** p, p, *sizes, bounds, unit)


def _box(given: ArrayLike, points: Floats) -> Floats:
    ends = arguments.floats("score_range", given, dimensions=(1, 2))
    if ends.shape not in ((2,), (points.shape[1], 2)) or not (np.abs(ends) < 1e30).all():
        raise InputError(
            "`score_range` should be one pair such as (0, 1), or a pair for each column."
        )
    box = np.broadcast_to(ends, (points.shape[1], 2)).T
    for column in np.flatnonzero(((points < box[0]) | (points > box[1])).any(axis=0)):
        raise InputError(
            f"Column {column + 1} has values outside its `score_range`, {box[0, column]:g} to "
            f"{box[1, column]:g}. Widen the range or correct the values."
        )
    return box


def _points(name: str, given: ArrayLike) -> Floats:
    points = arguments.floats(name, given, dimensions=(1, 2))
    if not points.size:
        raise InputError(f"`{name}` is empty. Give at least one row and one column.")
    points = points.reshape(len(points), -1)
    if len(wrong := np.argwhere(~(np.abs(points) < 1e30))):
        row, column = wrong[0]
        raise InputError(
            f"`{name}` has {points[row, column]} in row {row + 1}, column {column + 1}. Remove "
            "missing and infinite values, and rescale any beyond 1e30."
        )
    return points
