"""Running sums by period, which estimate a gap in any stretch of periods with no pass over people.

Their normal approximation only picks the stretches that `stretches.py` then bounds. Each period is
held equal by the Mantel-Haenszel weights, so days that differ in their mix make no gap.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairreport.engine.cohorts import Cohort
from fairreport.engine.outcomes import Indicator
from fairreport.engine.quantities import Quantity
from fairreport.stats.probabilities import bilinear_weights
from fairreport.stats.sample import Floats, Indices
from fairreport.tables.tally.ranks import LIST

Variable = Indicator | Quantity
_TINY = 1e-300
_PARTS = 200


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells of one group that count toward a measure."""

    cohort: Cohort
    held: NDArray[np.bool_] | slice
    periods: Indices
    values: Floats
    weights: Floats
    length: int
    """The number of periods."""

    def add_up(self, weights: Floats, terms: Sequence[Any]) -> Floats:
        """Sum the weights times each term, by period."""
        return np.array([np.bincount(self.periods, weights * term, self.length) for term in terms])

    def products(self, other: Cohort) -> Floats:
        """Return each cell's sum of this group's weights times the other's, in shared cells."""
        cohort, by_person = self.cohort, "person" in self.cohort.tally.keys
        if not (cohort.probable_group and other.probable_group):
            return self.weights**2 if by_person else cohort.cell_sums("square", "count")[self.held]
        units = np.eye(cohort.tally.sums["memberships"].shape[1])
        pick = bilinear_weights(units[cohort.probable_group[1]], units[other.probable_group[1]])
        if by_person:
            return np.asarray((cohort.cell_sums("moments") @ pick * cohort.base.weights)[self.held])
        return np.asarray((cohort.cell_sums("products", "moments") @ pick)[self.held])

    def people(self) -> Floats:
        """Count the people of each period."""
        cohort = self.cohort
        if "person" not in cohort.tally.keys:
            return np.asarray(np.bincount(self.periods, cohort.headcounts[self.held], self.length))
        persons = cohort.column("person")[self.held].astype(np.int64)
        _, once = np.unique(persons * self.length + self.periods, return_index=True)
        shares = self.weights / cohort.base.weights[self.held]
        return np.asarray(np.bincount(self.periods[once], shares[once], self.length))


def cells_of(cohort: Cohort, variable: Variable, length: int) -> tuple[Cells, Floats]:
    """Return the cells that count toward a rate or a mean, and their people in each period."""

    def compute() -> tuple[Cells, Floats]:
        if isinstance(variable, Indicator):
            eligible, values = variable.evaluate(cohort)
        else:
            eligible, values = cohort.has("score"), variable.values(cohort)  # type: ignore[assignment]
        if cohort.tally.controls:
            eligible = eligible & cohort.has("control")
        held = slice(None) if eligible.all() else eligible
        numbers, weights = (np.asarray(x[held], np.float64) for x in (values, cohort.weights))
        cells = Cells(cohort, held, cohort.column("period")[held], numbers, weights, length)
        return cells, cells.people()

    return cohort.cached(("by period", variable), compute)


def _control_terms(group: Cells, reference: Cells, baseline: int) -> tuple[Any, Any, Any]:
    """Fit the controls on the baseline, for a doubly robust estimate.

    Return the reference's mean value at each side's controls, and the factors that give the
    reference the group's mix.
    """
    own, other = (side.cohort.column("control")[side.held] for side in (group, reference))
    size = max(own.max(initial=0), other.max(initial=0)) + 1
    wanted = np.bincount(own, group.weights * (group.periods < baseline), size)
    weights = reference.weights * (reference.periods < baseline)
    present, totals = (np.bincount(other, x, size) for x in (weights, weights * reference.values))
    # One more usual person at each level keeps a rare level from swaying the fit.
    usual = present.sum() / max(np.count_nonzero(weights), 1) or 1
    mean, share = (x.sum() / (present.sum() or 1) for x in (totals, wanted))
    means = (totals + usual * mean) / (present + usual)
    return means[own], means[other], ((wanted + usual * (share or 1)) / (present + usual))[other]


def _list_terms(group: Cells, reference: Cells) -> tuple[Any, Any, Any]:
    """Return what `_control_terms` does, from each list itself, since later lists are new."""
    strata = group.cohort.tally.profiles.strata
    own, other = (strata[side.cohort.column("profile")[side.held]] for side in (group, reference))
    wanted = np.bincount(own, group.weights, len(strata))
    present, totals = (
        np.bincount(other, reference.weights * x, len(strata)) for x in (1, reference.values)
    )
    means, factors = (x / present.clip(_TINY) for x in (totals, wanted * (present > 0)))
    # Someone whose list has nobody of the reference shows no gap.
    return np.where(present[own] > 0, means[own], group.values), means[other], factors[other]


def _moments(cells: Cells, terms: Sequence[Any], factors: Any = 1.0) -> tuple[Floats, Floats]:
    """Sum the weighted terms by period, and their products with each other."""
    pairs = np.triu_indices(len(terms))
    products = np.empty((len(terms), len(terms), cells.length))
    products[pairs] = products[pairs[::-1]] = cells.add_up(
        cells.products(cells.cohort) * factors**2,
        [left * right for left, right in combinations_with_replacement(terms, 2)],
    )
    return cells.add_up(cells.weights * factors, terms), products


class Screen:
    """A gap between two groups' means, or for a ratio the group's share of their sum."""

    def __init__(
        self,
        group: Cells,
        reference: Cells,
        baseline: int,
        *,
        is_ratio: bool,
        span: Sequence[float],
    ) -> None:
        """Take the sums. `span` has the lowest and the highest value that a person usually has."""
        self._is_ratio, self._width = is_ratio, span[1] - span[0]
        # The five sums are of a, a·y and a·m in the group, and b and b·(y − m) in the reference.
        sums, products = np.zeros((5, group.length)), np.zeros((5, 5, group.length))
        own, other = [1.0, group.values - span[0]], [1.0, reference.values - span[0]]
        factors: Any = 1.0
        on_lists = LIST in group.cohort.tally.keys
        if on_lists or group.cohort.tally.controls:
            terms = _list_terms if on_lists else partial(_control_terms, baseline=baseline)
            expected, fitted, factors = terms(group, reference)
            own, other = [*own, expected - span[0]], [1.0, reference.values - fitted]
            sums[:3], products[:3, :3] = _moments(group, own)
            sums[3:], products[3:, 3:] = _moments(reference, other, factors)
        else:
            sums[:2], products[:2, :2] = _moments(group, own)
            sums[3:], products[3:, 3:] = reference.cohort.cached(
                reference, lambda: _moments(reference, other)
            )
        if group.cohort.base is reference.cohort.base:
            shared = group.products(reference.cohort) * factors
            for index, term in enumerate(own):
                products[index, 3:] = products[3:, index] = group.add_up(shared * term, other)
        scale = (sums[[3, 3, 3, 0, 0]] / np.maximum(sums[0] + sums[3], _TINY)).T
        self._sums = running(sums.T * scale)
        self._products = running(products.T * scale[:, :, None] * scale[:, None, :])

    def estimate(self, starts: Any, stops: Any) -> tuple[Floats, Floats]:
        """Return the estimate and its variance in each stretch, or NaN where a group is empty."""
        a, ay, am, b, be = np.moveaxis(self._sums[stops] - self._sums[starts], -1, 0)
        products = self._products[stops] - self._products[starts]
        with np.errstate(all="ignore"):
            own, expected, rest = ay / a, am / a, be / b
            other = expected + rest
            if self._is_ratio:
                total = own + other
                value, up, down = own / total, other / total**2, -own / total**2
            else:
                value, up, down = own - other, 1.0, -1.0
            slopes = -(up * own + down * expected) / a, up / a, down / a, -down * rest / b, down / b
            gradient = np.stack(slopes, -1)
            variance = np.einsum("...i,...ij,...j", gradient, products, gradient).clip(0)
            # One more person on each side, or a rate of 0 would seem certain.
            for slope, squares in (
                (up / a**2, products[..., 0, 0]),
                (down / b**2, products[..., 3, 3]),
            ):
                variance = variance + (slope * squares * self._width) ** 2
        return value, variance + _TINY


def block_quantiles(cells: Cells, baseline: int, block: int) -> tuple[Floats, Floats]:
    """Summarize the scores of the baseline, and then of each block of periods.

    Return the mean score in each of some equal parts of the people, and the variance of their mean.
    """
    blocks = (np.maximum((cells.periods - baseline) // block, -1) + 1).astype(np.int16)
    sizes = np.bincount(blocks, minlength=(cells.length - baseline) // block + 2)
    means, variances = np.zeros((len(sizes), _PARTS)), np.zeros(len(sizes))
    # A stable sort leaves each block in the order of its scores.
    parts = np.split(np.argsort(blocks, kind="stable"), sizes.cumsum()[:-1])
    squares = cells.products(cells.cohort)
    for index, part in enumerate(parts):
        scores, weights = cells.values[part], cells.weights[part]
        if total := weights.sum():
            levels = np.linspace(0, total, _PARTS + 1)
            integral = np.interp(levels, running(weights), running(weights * scores))
            means[index] = np.diff(integral) * _PARTS / total
            variances[index] = (
                squares[part] * (scores - means[index].mean()) ** 2
            ).sum() / total**2
    return means, variances


def running(values: Floats) -> Floats:
    """Return the sums before each period, and after the last."""
    return np.concatenate([np.zeros_like(values[:1]), values.cumsum(axis=0)])


def as_share(ratio: float) -> float:
    """Put a ratio on a scale from 0 to 1, on which it and its reciprocal mirror each other."""
    return 1.0 if math.isinf(ratio) else max(ratio, 0) / (1 + max(ratio, 0))


def as_ratio(share: float) -> float:
    return math.inf if share >= 1 else max(share, 0) / (1 - max(share, 0))
