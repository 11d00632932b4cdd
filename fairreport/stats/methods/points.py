"""An upper bound on the distance between two groups of points, from Kantorovich potentials.

Any feasible pair of potentials has means that add up to at most the cost, and the true pair's add
up to the cost itself. So the bound is the largest over the sample's own pair and those of nearby
samples, as in one dimension. docs/method.md has the steps.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairreport.extras import needs_extra
from fairreport.stats.influence import Contrast, Side
from fairreport.stats.methods.bounds import Bounds, CostDistribution
from fairreport.stats.sample import Floats

_MOST_ITERATIONS = 10**9
_MOST_ANCHORS = 64
_MOST_AXES = 3
_TILTS = (-3, -1.5, 1.5, 3)  # in standard errors


class Cloud(NamedTuple):
    """Distinct points, and the people at each."""

    points: Floats
    counts: Floats


def bounded(x: Cloud, y: Cloud, p: float, box: Floats | None) -> tuple[float, Bounds]:
    """The distance and its bounds. `box` has each column's lowest and highest possible value."""
    anchors = _spread_out(np.vstack((x.points, y.points)))
    places = anchors
    if box is not None:
        high = anchors > box.mean(axis=0)
        places = np.vstack((anchors, np.where(high, *box), np.where(high, *box[::-1])))
    cost, potentials = _solved(x, y, p)
    rise, deviation, skewness = _fit(x, y, potentials, places, p)
    fits = []
    if deviation and (center := (cost + rise) ** (1 / p)):
        # On the scale of the distance, since the cost's spread grows with the cost.
        spread = deviation / (p * center ** (p - 1))
        fits.append(CostDistribution(1, center, spread, max(skewness, 0)))
    rough = _nearest(x, anchors), _nearest(y, anchors)
    rough_cost = _solved(*rough, p)[0]
    for tilted in _tilted(*rough):
        potentials = _solved(*tilted, p)[1]
        rise, deviation, skewness = _fit(*rough, potentials, places, p)
        seen = sum(np.average(f, weights=e.counts) for f, e in zip(potentials, rough, strict=True))
        if deviation:
            offset = float(seen + rise - rough_cost) / deviation
            fits.append(
                CostDistribution(p, cost ** (1 / p), deviation ** (1 / p), skewness, offset)
            )
    return cost ** (1 / p), Bounds(tuple(fits), CostDistribution(p, 0, 0))


def _solved(x: Cloud, y: Cloud, p: float) -> tuple[float, tuple[Floats, Floats]]:
    with needs_extra("wasserstein_nd"):
        import ot
    # Whole units, scaled by a power of two, leave no rounding error to be carried to a far point.
    units = float(x.counts.sum() * y.counts.sum())
    unit = 2.0 ** -math.ceil(math.log2(units))
    masses = x.counts * y.counts.sum() * unit, y.counts * x.counts.sum() * unit
    costs = _apart(x.points, y.points) ** p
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
    x: Cloud, y: Cloud, potentials: tuple[Floats, Floats], places: Floats, p: float
) -> tuple[float, float, float]:
    """With one more person a group at the worst place: the rise in cost, its spread and skew."""
    first, second = (
        max((_apart(places, other.points) ** p - theirs).min(axis=1).max(), mine.max())
        for other, mine, theirs in ((y, *potentials), (x, *potentials[::-1]))
    )
    contrast = Contrast(Side.of_counts(x.counts + 0.0), Side.of_counts(y.counts + 0.0))
    fit = contrast.above(found := contrast.sum(*potentials), (first, second))
    return fit.mean - found.value, fit.deviation, fit.skewness


def _spread_out(points: Floats) -> Floats:
    """Each next one is the farthest from those before, so no cluster or outlier is missed."""
    gaps, taken = _apart(points, points.mean(axis=0, keepdims=True))[:, 0], list[int]()
    while len(taken) < _MOST_ANCHORS and (gaps.any() or not taken):
        taken.append(int(gaps.argmax()))
        to_last = _apart(points, points[taken[-1:]])[:, 0]
        gaps = np.minimum(gaps, to_last) if len(taken) > 1 else to_last
    return points[taken]


def _nearest(cloud: Cloud, anchors: Floats) -> Cloud:
    counts = np.bincount(_apart(cloud.points, anchors).argmin(axis=1), cloud.counts, len(anchors))
    return Cloud(anchors[counts > 0], counts[counts > 0].astype(np.float64))


def _tilted(x: Cloud, y: Cloud) -> Iterator[tuple[Cloud, Cloud]]:
    """The groups, reweighted against each other along their main axes and from the center out."""
    points = np.vstack((x.points, y.points))
    center = np.average(points, axis=0, weights=np.append(x.counts, y.counts))
    axes = np.linalg.svd(points - center, full_matrices=False)[2][:_MOST_AXES]
    error = math.sqrt(1 / x.counts.sum() + 1 / y.counts.sum())

    def along(cloud: Cloud) -> Floats:
        moved = cloud.points - center
        values = np.vstack((axes @ moved.T, np.linalg.norm(moved, axis=1)))
        values -= np.average(values, axis=1, weights=cloud.counts)[:, None]
        deviations = np.sqrt(np.average(values**2, axis=1, weights=cloud.counts))[:, None]
        return np.asarray(values / np.maximum(deviations, 1e-9) / (cloud.counts.sum() * error))

    for own, other in zip(along(x), along(y), strict=True):
        for tilt in _TILTS:
            yield (
                Cloud(x.points, x.counts * np.exp((tilt * own).clip(-5, 5))),
                Cloud(y.points, y.counts * np.exp((-tilt * other).clip(-5, 5))),
            )


def _apart(one: Floats, other: Floats) -> Floats:
    from scipy.spatial.distance import cdist  # It is slow to import, and audits never need it.

    return np.asarray(cdist(one, other))
