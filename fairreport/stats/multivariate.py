"""The Wasserstein distance in several dimensions, with an upper bound from its potentials.

Any feasible pair of potentials has means that add up to at most the cost, and the true pair's add
up to the cost itself. So the bound is the largest over the sample's own pair and those of nearby
samples, as in one dimension. docs/method.md has the steps.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fairreport.errors import InputError, needs_extra
from fairreport.keywords import checks_keywords
from fairreport.stats import arguments
from fairreport.stats.clt import Bounds, CostDistribution
from fairreport.stats.influence import Contrast
from fairreport.stats.results import EquivalenceTest, equivalence_from_bound
from fairreport.stats.sample import Floats, Side

_MOST_ITERATIONS = 10**9
_MOST_ANCHORS = 64
_MOST_AXES = 3
_TILTS = (-3, -1.5, 1.5, 3)  # in standard errors

MOST_PAIRS = 25_000_000


class PointCloud(NamedTuple):
    """Distinct points, and the people at each."""

    points: Floats
    counts: Floats


def _estimate_and_bound(
    x: PointCloud, y: PointCloud, p: float, box: Floats | None
) -> tuple[float, Bounds]:
    """Estimate and bound the distance. `box` has each column's lowest and highest value."""
    anchors = _pick_anchors(np.vstack((x.points, y.points)))
    places = anchors
    if box is not None:
        high = anchors > box.mean(axis=0)
        places = np.vstack((anchors, np.where(high, *box), np.where(high, *box[::-1])))
    cost, potentials = _solve_transport(x, y, p)
    rise, deviation, skewness = _fit(x, y, potentials, places, p)
    fits = []
    if deviation and (center := (cost + rise) ** (1 / p)):
        # On the scale of the distance, since the cost's spread grows with the cost.
        spread = deviation / (p * center ** (p - 1))
        fits.append(CostDistribution(1, center, spread, max(skewness, 0)))
    rough = _round_to_anchors(x, anchors), _round_to_anchors(y, anchors)
    rough_cost = _solve_transport(*rough, p)[0]
    for tilted in _tilt_groups(*rough):
        potentials = _solve_transport(*tilted, p)[1]
        rise, deviation, skewness = _fit(*rough, potentials, places, p)
        seen = sum(
            np.average(f, weights=cloud.counts) for f, cloud in zip(potentials, rough, strict=True)
        )
        if deviation:
            offset = float(seen + rise - rough_cost) / deviation
            fits.append(
                CostDistribution(p, cost ** (1 / p), deviation ** (1 / p), skewness, offset)
            )
    return cost ** (1 / p), Bounds(tuple(fits), CostDistribution(p, 0, 0))


def _solve_transport(x: PointCloud, y: PointCloud, p: float) -> tuple[float, tuple[Floats, Floats]]:
    """Solve the transport problem exactly, and return its cost and its two potentials."""
    with needs_extra("wasserstein_nd"):
        import ot
    # Whole units, scaled by a power of two, leave no rounding error to be carried to a far point.
    units = float(x.counts.sum() * y.counts.sum())
    unit = 2.0 ** -math.ceil(math.log2(units))
    masses = x.counts * y.counts.sum() * unit, y.counts * x.counts.sum() * unit
    costs = _pairwise_distances(x.points, y.points) ** p
    cap = float(costs.max()) or 1.0
    while True:
        plan, log = ot.emd(*masses, np.minimum(costs / cap, 1), _MOST_ITERATIONS, log=True)
        total = float(np.vdot(plan, costs)) / unit
        # The solver's error follows the largest cost. The best plan moves no unit at more than
        # this plan's total, so costs above that can be capped.
        if not 0 < 4 * total < cap:
            return total / units, (log["u"] * cap, log["v"] * cap)
        cap = 2 * total


def _fit(
    x: PointCloud, y: PointCloud, potentials: tuple[Floats, Floats], places: Floats, p: float
) -> tuple[float, float, float]:
    """Return the rise in cost, its deviation and its skew, with one more person in each group.

    That person stands at whichever of `places` has the highest potential.
    """
    first, second = (
        max((_pairwise_distances(places, other.points) ** p - theirs).min(axis=1).max(), mine.max())
        for other, mine, theirs in ((y, *potentials), (x, *potentials[::-1]))
    )
    contrast = Contrast(Side.of_counts(x.counts + 0.0), Side.of_counts(y.counts + 0.0))
    fit = contrast.above(estimate := contrast.sum(*potentials), (first, second))
    return fit.mean - estimate.value, fit.deviation, fit.skewness


def _pick_anchors(points: Floats) -> Floats:
    """Pick anchors by farthest-point sampling, so that no cluster or outlier is missed."""
    gaps, taken = _pairwise_distances(points, points.mean(axis=0, keepdims=True))[:, 0], list[int]()
    while len(taken) < _MOST_ANCHORS and (gaps.any() or not taken):
        taken.append(int(gaps.argmax()))
        to_last = _pairwise_distances(points, points[taken[-1:]])[:, 0]
        gaps = np.minimum(gaps, to_last) if len(taken) > 1 else to_last
    return points[taken]


def _round_to_anchors(cloud: PointCloud, anchors: Floats) -> PointCloud:
    """Move each person to the nearest anchor."""
    counts = np.bincount(
        _pairwise_distances(cloud.points, anchors).argmin(axis=1), cloud.counts, len(anchors)
    )
    return PointCloud(anchors[counts > 0], counts[counts > 0].astype(np.float64))


def _tilt_groups(x: PointCloud, y: PointCloud) -> Iterator[tuple[PointCloud, PointCloud]]:
    """Yield the groups reweighted against each other, along the main axes and from the center."""
    points = np.vstack((x.points, y.points))
    center = np.average(points, axis=0, weights=np.append(x.counts, y.counts))
    axes = np.linalg.svd(points - center, full_matrices=False)[2][:_MOST_AXES]
    error = math.sqrt(1 / x.counts.sum() + 1 / y.counts.sum())

    def along(cloud: PointCloud) -> Floats:
        moved = cloud.points - center
        values = np.vstack((axes @ moved.T, np.linalg.norm(moved, axis=1)))
        values -= np.average(values, axis=1, weights=cloud.counts)[:, None]
        deviations = np.sqrt(np.average(values**2, axis=1, weights=cloud.counts))[:, None]
        return np.asarray(values / np.maximum(deviations, 1e-9) / (cloud.counts.sum() * error))

    for x_slope, y_slope in zip(along(x), along(y), strict=True):
        for tilt in _TILTS:
            yield (
                PointCloud(x.points, x.counts * np.exp((tilt * x_slope).clip(-5, 5))),
                PointCloud(y.points, y.counts * np.exp((-tilt * y_slope).clip(-5, 5))),
            )


def _pairwise_distances(one: Floats, other: Floats) -> Floats:
    from scipy.spatial.distance import cdist  # It is slow to import, and audits never need it.

    return np.asarray(cdist(one, other))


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
        return equivalence_from_bound(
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
    first, second = _check_points("x", x), _check_points("y", y)
    names = [list(getattr(given, "columns", ())) for given in (x, y)]
    if first.shape[1] != second.shape[1] or (all(names) and names[0] != names[1]):
        raise InputError("`x` and `y` have different columns. Give the same ones, in one order.")
    points = np.vstack((first, second))
    box = None if score_range is None else _check_range(score_range, points)
    unit = float(np.ptp(points if box is None else box, axis=0).max()) or 1.0
    clouds = _distinct_points(first, unit), _distinct_points(second, unit)
    x_rows, y_rows = (len(cloud.points) for cloud in clouds)
    if x_rows * y_rows > MOST_PAIRS:
        raise InputError(
            f"`x` has {x_rows:,} distinct rows and `y` has {y_rows:,}. The two numbers may "
            f"multiply to {MOST_PAIRS:,} at most. Take a random sample, such as 5,000 of each."
        )
    distance, bounds = _estimate_and_bound(*clouds, p, None if box is None else box / unit)
    sizes = len(first), len(second), first.shape[1]
    return WassersteinNdResult(distance * unit, (distance * unit) ** p, p, *sizes, bounds, unit)


def _distinct_points(rows: Floats, unit: float) -> PointCloud:
    points, counts = np.unique(rows, axis=0, return_counts=True)
    return PointCloud(points / unit, counts.astype(np.float64))


def _check_range(given: ArrayLike, points: Floats) -> Floats:
    """Check `score_range`, and return a row of lowest values and a row of highest ones."""
    ends = arguments.floats("score_range", given, dimensions=(1, 2))
    if ends.shape not in ((2,), (points.shape[1], 2)) or not (np.abs(ends) < 1e30).all():
        raise InputError(
            "`score_range` should be one pair such as (0, 1), or a pair for each column."
        )
    box = np.broadcast_to(ends, (points.shape[1], 2)).T
    if (outside := ((points < box[0]) | (points > box[1])).any(axis=0)).any():
        column = outside.argmax()
        raise InputError(
            f"Column {column + 1} has values outside its `score_range`, {box[0, column]:g} to "
            f"{box[1, column]:g}. Widen the range or correct the values."
        )
    return box


def _check_points(name: str, given: ArrayLike) -> Floats:
    """Check one group, and return it with a row for each person."""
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
