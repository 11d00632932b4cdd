"""Repair of all features together, through optimal plans between the groups.

A plan between all rows would take gigabytes, and not apply to a new row. So each group is cut
into cells, the plans join cells, and a row goes where its cell's mass goes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from fairreport.errors import FairreportError, needs_extra
from fairreport.repair.draws import Draws
from fairreport.stats.sample import Floats, Indices

_MOST_CELLS, _MOST_CELLS_IN_ALL = 2000, 8000
# A cell with few rows has a noisy mass, which would leave the groups of new rows distinguishable.
_ROWS_PER_CELL, _FEWEST_CELLS = 10, 200
_CENTERING_ROUNDS = 3
_ROUNDING_DUST = 1e-14


@dataclass(frozen=True, eq=False)
class JointMap:
    """A fitted map from each group's cells onto the barycenter, in all features at once."""

    scale: Floats
    """Each feature's unit of distance, so that dollars do not outweigh years."""
    centers: tuple[Floats, ...]
    """The centers of each group's cells."""
    cells: Indices
    """For each point of the barycenter, the cell that it joins in each group."""
    masses: Floats
    points: Floats

    @classmethod
    def fitted(cls, groups: Sequence[Floats], seed: int) -> "JointMap":
        """Fit the map. Groups join the barycenter largest first, which is optimal for two."""
        spread = np.concatenate(groups).std(axis=0)
        scale = np.where(spread > 0, spread, 1.0)
        random = np.random.RandomState(seed)
        most = min(_MOST_CELLS, max(_MOST_CELLS_IN_ALL // len(groups), 1))
        centers, weights = zip(
            *(_cluster(rows, scale, most, random) for rows in groups), strict=True
        )

        first, *others = sorted(range(len(groups)), key=lambda code: -len(groups[code]))
        points, masses, people = centers[first], weights[first], len(groups[first])
        cells = np.zeros((len(points), len(groups)), dtype=np.intp)
        cells[:, first] = np.arange(len(points))
        for code in others:
            old, new, masses = _optimal_plan(
                points / scale, masses, centers[code] / scale, weights[code]
            )
            people += len(groups[code])
            points = points[old] + len(groups[code]) / people * (centers[code][new] - points[old])
            cells = cells[old]
            cells[:, code] = new
        return cls(scale, centers, cells, masses, points)

    def targets(self, codes: Indices, values: Floats, draws: Draws | None) -> Floats:
        """Draw one of the points that each row's cell goes to, or without draws take their mean."""
        targets = np.empty_like(values)
        levels = draws.uniform(1) if draws else None
        for code in np.unique(codes):
            rows, joined = codes == code, self.cells[:, code]
            nearest = _nearest(self.centers[code], values[rows], self.scale)
            if levels is None:
                targets[rows] = _means(joined, self.points, self.masses)[nearest]
            else:
                targets[rows] = self.points[
                    _draw_points(joined, self.masses, nearest, levels[rows])
                ]
        return targets


def _cluster(
    rows: Floats, scale: Floats, most: int, random: np.random.RandomState
) -> tuple[Floats, Floats]:
    """Cluster a group by k-means. Return the centers, and the share that is nearest to each."""
    distinct, counts = np.unique(rows, axis=0, return_counts=True)
    shares = counts / len(rows)
    wanted = min(most, max(len(rows) // _ROWS_PER_CELL, _FEWEST_CELLS))
    if len(distinct) <= wanted:
        return distinct, shares
    centers = distinct[random.choice(len(distinct), wanted, replace=False, p=shares)]
    for _ in range(_CENTERING_ROUNDS):
        _, nearest = np.unique(_nearest(centers, distinct, scale), return_inverse=True)
        centers = _means(nearest, distinct, shares)
    used, nearest = np.unique(_nearest(centers, distinct, scale), return_inverse=True)
    return centers[used], np.asarray(np.bincount(nearest, shares), dtype=np.float64)


def _nearest(centers: Floats, rows: Floats, scale: Floats) -> Indices:
    # Squared distances must stay finite, or the tree finds no neighbor.
    reach = np.clip(rows, -1e100 * scale, 1e100 * scale) / scale
    return np.asarray(KDTree(centers / scale).query(reach)[1], dtype=np.intp)


def _means(cells: Indices, points: Floats, masses: Floats) -> Floats:
    """Compute the weighted mean of the points in each cell."""
    parts = masses / np.bincount(cells, masses)[cells]
    return np.column_stack([np.bincount(cells, parts * column) for column in points.T])


def _optimal_plan(
    sources: Floats, supply: Floats, sinks: Floats, demand: Floats
) -> tuple[Indices, Indices, Floats]:
    """Solve the transport problem. Return the pairs that it joins, and the mass of each."""
    with needs_extra("Joint repair"):
        import ot

    plan, log = ot.emd(supply, demand, cdist(sources, sinks, "sqeuclidean"), 10**8, log=True)
    if log["warning"]:
        raise FairreportError(f"No optimal plan was found ({log['warning']}). Use joint=False.")
    old, new = np.nonzero(plan > _ROUNDING_DUST)
    return old, new, plan[old, new] / plan[old, new].sum()


def _draw_points(joined: Indices, masses: Floats, nearest: Indices, levels: Floats) -> Indices:
    """Draw a point for each row from those that its cell is joined to, in proportion to mass."""
    order = np.argsort(joined, kind="stable")
    edges = np.concatenate(([0.0], np.cumsum(masses[order])))
    first, end = (np.searchsorted(joined[order], nearest, side) for side in ("left", "right"))
    mass = edges[first] + levels * (edges[end] - edges[first])
    return np.asarray(order[np.clip(np.searchsorted(edges, mass, "right") - 1, first, end - 1)])
