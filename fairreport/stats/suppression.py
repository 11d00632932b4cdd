"""Cell suppression: which sums to withhold, so that the others give away no few people's total.

A total cannot be worked out if the values can be changed in a way that moves it and leaves every
published sum as it is. A linear program finds such a change that moves the cheapest sums, and
those are withheld.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import lsqr

from fairreport.stats.sample import Floats, Indices, Mask

Matrix = sparse.csr_array

_ZERO = 1e-8


def sums_to_withhold(
    members: Sequence[tuple[Indices, Floats | None]],
    costs: Floats,
    people: Floats,
    hits: Floats | None,
    sensitive: Sequence[Indices],
    fewest: int,
) -> Mask:
    """Choose the sums to withhold, so that no total of under `fewest` people follows from the rest.

    `members` has the cells in each sum and any weights, and `people` the cells' sizes. A sum of
    infinite cost is published whatever it gives away. For a yes or no, `hits` counts each cell's
    yeses. The totals in `sensitive` are protected too, whatever their size.
    """
    random, rows = np.random.RandomState(0), [*members, *((total, None) for total in sensitive)]
    ends = np.cumsum([0, *(len(part) for part, _ in rows)])
    weights = np.concatenate([np.ones(len(part)) if by is None else by for part, by in rows])
    columns = np.concatenate([part for part, _ in rows])
    both = Matrix((weights, columns, ends), shape=(len(rows), len(people)))
    # Cells that every sum treats alike cannot be told apart, so they count as one block.
    marks = both.T @ random.uniform(1, 2, len(rows))
    cells = np.flatnonzero((people > 0) & (marks != 0))
    _, first, block = np.unique(marks[cells], return_index=True, return_inverse=True)
    both, totals = both[:, cells[first]], np.bincount(block, people[cells])
    sizes, direction = np.ceil(totals - 1e-6).clip(min=1), np.zeros(len(totals))
    if not (sensitive or (sizes < fewest).any()):
        return np.zeros(len(members), dtype=np.bool_)
    if hits is not None:
        yeses = np.bincount(block, hits[cells])
        direction += (yeses <= 0) * 1.0 - (yeses >= totals * (1 - 1e-12))
    sums, forced = both[: len(members)], np.isinf(costs)
    blocks = _Blocks(sums, both[len(members) :], sizes, direction, fewest, random)
    # That nobody in a large group was chosen is a finding, and it is true of each of them.
    held = sums.sign()
    heads = held @ sizes
    uniform = (np.abs(held @ direction) == held.sum(axis=1)) & (heads >= fewest)
    fixed = forced | uniform
    guide = blocks.widest_change(fixed)
    if (uniform & ~forced).any():
        told = sums.T @ (uniform | (forced & (heads < fewest))) > 0
        if blocks.exposed_totals(guide, ~told).shape[0]:  # It would give away others too.
            fixed, guide = forced, blocks.widest_change(forced)
    few = (heads > 0) & (heads < fewest) & ~forced
    return blocks.search(np.where(fixed, np.inf, np.where(few, 0, costs)), guide.real)


@dataclass(frozen=True)
class _Blocks:
    """The cells, merged into blocks that every sum treats alike."""

    sums: Matrix
    secrets: Matrix
    sizes: Floats
    direction: Floats
    """1 for a block whose total can only rise, -1 for one that can only fall, and otherwise 0."""
    fewest: int
    random: np.random.RandomState

    def search(self, costs: Floats, guide: Floats) -> Mask:
        """Withhold sums until no total is exposed that the guide moves."""
        costs = costs * self.random.uniform(1, 1.001, len(costs))
        demands = []
        while True:
            exposed = self.exposed_totals(self.widest_change(costs > 0), np.abs(guide) > _ZERO)
            exposed = exposed[np.flatnonzero(np.abs(exposed @ guide) > _ZERO)]
            if not exposed.shape[0]:
                return np.asarray(costs == 0)
            demands.append(sparse.diags(np.sign(exposed @ guide)) @ exposed)
            change = self._cheapest_change(costs, sparse.vstack(demands, "csr"))
            if change is None:
                return np.isfinite(costs)  # The solver failed, and this is always safe.
            costs = np.where(np.isfinite(costs) & (np.abs(self.sums @ change) > _ZERO), 0, costs)

    def widest_change(self, published: Mask) -> NDArray[np.complex128]:
        """Find a change that no published sum shows, and that moves every total that can move.

        Its imaginary part is a second one, so that no total is unmoved by chance.
        """
        count, sums = len(self.direction), self.sums[np.flatnonzero(published)]
        change = self.direction
        if np.any(sums @ change):
            # Each block that can move only one way does so, by 1 or more, if it can at all.
            moved = sparse.hstack([-sparse.diags(self.direction), sparse.identity(count)])
            bounds = [(None, None)] * count + [(0, 1)] * count
            solution = _solve_lp(np.repeat([0, -1], count), moved, np.zeros(count), sums, bounds)
            change = np.zeros(count) if solution is None else solution[:count]
        free = (self.direction == 0) | (np.abs(change) > 0.5)
        shown, noise = sums[:, np.flatnonzero(free)], np.zeros((2, count))
        # Rows of one length make the solver converge sooner.
        shown = sparse.diags(shown.sum(axis=1).clip(min=1) ** -0.5) @ shown
        for part in noise:
            part[free] = self.random.normal(size=shown.shape[1])
            if shown.nnz:
                seen, most = shown @ part[free], 50 * count
                part[free] -= lsqr(shown, seen, atol=1e-14, btol=0, conlim=0, iter_lim=most)[0]
        noise /= 1 + 2 * np.abs(noise).max()
        return np.asarray(np.where(free, change, 0) + noise[0] + 1j * noise[1])

    def exposed_totals(self, change: NDArray[np.complex128], among: Mask) -> Matrix:
        """List the secrets, and the totals of at most four people, that a change leaves alone."""
        small = np.flatnonzero(among & (self.sizes < self.fewest))
        is_still = np.abs(change[small]) < _ZERO
        still, small = small[is_still], small[~is_still]
        # Any other total is the difference of two halves, each a block or two lone people.
        lone = small[self.sizes[small] == 1]
        one, other = (np.tile(lone[index], 2) for index in np.triu_indices(len(lone), 1))
        signs = np.concatenate([np.zeros(len(small)), np.repeat([1, -1], len(one) // 2)])
        one, other = np.concatenate([small, one]), np.concatenate([small, other])
        halves = change[one] + signs * change[other]
        flips, people = np.where(halves.real < 0, -1, 1), self.sizes[one] + np.abs(signs)
        # Equal halves stand together, the one with the fewest people first.
        order = np.argsort((halves := halves * flips).real)
        runs = np.cumsum(np.abs(np.diff(halves[order], prepend=np.inf)) > _ZERO)
        order = order[np.lexsort((people[order], runs))]
        leaders = order[np.searchsorted(runs, runs)]
        exposed = (leaders != order) & (people[leaders] + people[order] < self.fewest)
        unit = sparse.identity(len(change), format="csr")
        first, second = (
            sparse.diags(flips[chosen] + 0.0)
            @ (unit[one[chosen]] + sparse.diags(signs[chosen]) @ unit[other[chosen]])
            for chosen in (leaders[exposed], order[exposed])
        )
        secrets = self.secrets[np.flatnonzero(np.abs(np.asarray(self.secrets @ change)) < _ZERO)]
        return Matrix(sparse.vstack([unit[still], first - second, secrets]))

    def _cheapest_change(self, costs: Floats, rising: Matrix) -> Floats | None:
        """Find the change that raises each of some totals, and moves the sums at least cost."""
        fixed, count = np.isinf(costs), len(self.direction)
        slack = sparse.identity(len(costs), format="csc")[:, np.flatnonzero(~fixed)]
        bounds: list[Any] = [(0 if w > 0 else None, 0 if w < 0 else None) for w in self.direction]
        solution = _solve_lp(
            np.concatenate([np.zeros(count), costs[~fixed], costs[~fixed]]),
            -rising,
            -self.random.uniform(1, 2, rising.shape[0]),
            sparse.hstack([self.sums, -slack, slack]),
            bounds + [(0, None)] * (2 * slack.shape[1]),
        )
        return None if solution is None else solution[:count]


def _solve_lp(costs: Any, under: Any, limits: Any, zero: Any, bounds: list[Any]) -> Floats | None:
    """Minimize a cost with `under` at most its limits and `zero` at 0. Columns may be left off."""
    from scipy.optimize import linprog

    under, zero = (
        sparse.hstack([matrix, Matrix((matrix.shape[0], len(costs) - matrix.shape[1]))])
        for matrix in (under, zero)
    )
    solution: Floats | None = linprog(costs, under, limits, zero, np.zeros(zero.shape[0]), bounds).x
    return solution
