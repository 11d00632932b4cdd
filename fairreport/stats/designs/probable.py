"""Bounds for two estimates that are both sums over the same people.

Their error rates rest on simulation, not on a proof. docs/method.md has the formulas.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from fairreport.stats.sample import Floats
from fairreport.stats.transport.moments import dot

# A group's share of a subset must be this many standard errors above zero to be divided by.
_SURE = 3
_LARGEST_RATIO = 1e6
# Short enough to stay in the processor's cache, and for BLAS to start no threads.
_BLOCK = 4096


def symmetric(triangle: Floats) -> Floats:
    """The matrix with this upper triangle."""
    size = math.isqrt(2 * len(triangle))
    matrix = np.zeros((size, size))
    matrix[np.triu_indices(size)] = triangle
    return matrix + np.triu(matrix, 1).T


def coefficients(moments: Floats, group: int) -> Floats | None:
    """That column of the inverse of Σ w·bbᵀ. None if the probabilities cannot single it out."""
    scale = np.sqrt(np.diag(moments))
    if not scale[group]:
        return None
    scale[scale == 0] = 1
    correlations = moments / np.outer(scale, scale)
    column = np.linalg.pinv(correlations, 1e-10, hermitian=True)[:, group]
    exact = np.allclose(correlations @ column, np.eye(len(scale))[group], atol=1e-6)
    return column / scale / scale[group] if exact else None


def _blocks(length: int) -> Iterator[slice]:
    return (slice(start, start + _BLOCK) for start in range(0, length, _BLOCK))


def power_sums(asked: NDArray[np.bool_], values: NDArray[Any], *amounts: Floats) -> list[Floats]:
    """For each of the amounts, Σ amount·yᵏ for k = 0, 1, 2. Those not asked must have y = 0."""
    sums = [np.zeros((3, each.shape[1])) for each in amounts]
    for block in _blocks(len(values)):
        y = values[block]
        powers = np.array([asked[block], y, y * y], dtype=np.float64)
        for total, each in zip(sums, amounts, strict=True):
            total += powers @ each[block]
    return sums


@dataclass(frozen=True)
class Sums:
    """Over some cells: Σ w·b·yᵏ for k = 0, 1, and Σ w·W·bbᵀ·yᵏ for k = 0, 1, 2."""

    weights: Floats
    products: Floats
    heavy: float = 1
    """How many people at the effective size a heavy person counts for."""
    part_moments: Floats | None = None
    """Σ w·bbᵀ, if the cells are not all of the people."""

    def squares(self, left: Floats, right: Floats, first: float, second: float) -> float:
        """Σ a·a′·(y − first)(y − second), for the coefficients `left` and `right`."""
        zero, one, two = self.products @ right @ left
        return float(two - (first + second) * one + first * second * zero)


@dataclass(frozen=True)
class Mean:
    """An estimate Σ a·y / Σ a."""

    sums: Sums
    column: Floats
    """Scaled so that Σ a is 1."""

    @classmethod
    def of(cls, sums: Sums, column: Floats | None, *, signed: bool) -> "Mean | None":
        """None if the total is mere noise, as signed terms over a few of the people can be."""
        if column is None:
            return None
        total = float(sums.weights[0] @ column)
        part = signed and total < 0.9
        noise = math.sqrt(max(column @ sums.products[0] @ column, 0)) if part else 0
        return cls(sums, column / total) if total > _SURE * noise else None

    @cached_property
    def value(self) -> float:
        return float(self.sums.weights[1] @ self.column)

    @cached_property
    def one_person(self) -> float:
        """The weight of one heavy person."""
        return float(self.column @ self.sums.products[0] @ self.column) * self.sums.heavy

    @cached_property
    def center(self) -> float:
        """The mean of all the people in the sums."""
        return float(self.sums.weights[1].sum() / self.sums.weights[0].sum())


@dataclass(frozen=True)
class Contrast:
    """own − slope · other. Without `other`, one mean alone."""

    own: Mean
    other: Mean | None
    reach: float
    """The width of the range of y."""

    def value(self, slope: float = 1) -> float:
        return self.own.value - slope * (self.other.value if self.other else 0)

    @cached_property
    def _variances(self) -> list[list[float]]:
        """For each of two centerings, the variance as a polynomial in the slope."""
        sides = list(enumerate([self.own, *([self.other] if self.other else [])]))
        found = [[0.0] * 3, [0.0] * 3]
        for (i, left), (j, right) in product(sides, repeat=2):
            if left.sums is right.sums:
                squares = partial(left.sums.squares, left.column, right.column)
                found[0][i + j] += (-1) ** (i + j) * squares(left.value, right.value)
                found[1][i + j] += (-1) ** (i + j) * squares(left.center, right.center)
        return found

    def margin_and_error(self, slope: float = 1) -> tuple[float, float]:
        """What one more person could change, and the standard error with that person."""
        variance = max(0, *(a + slope * (b + slope * c) for a, b, c in self._variances))
        own = self.own.one_person * self.reach
        other = abs(slope) * self.other.one_person * self.reach if self.other else 0
        return (own + other) / 2, math.sqrt(variance + own**2 + other**2)

    def bounds(self, alpha: float, slope: float = 1) -> tuple[float, float]:
        margin, error = self.margin_and_error(slope)
        reach = margin - float(special.ndtri(alpha)) * error
        return self.value(slope) - reach, self.value(slope) + reach

    def tail(self, excess: float, slope: float = 1) -> float:
        """The p-value against a truth that lies `excess` beyond the estimate."""
        margin, error = self.margin_and_error(slope)
        return float(special.ndtr((margin - excess) / error)) if error else float(excess <= margin)

    def ratio_bounds(self, alpha: float) -> tuple[float, float]:
        """Fieller's: the slopes at which own − slope · other could be zero."""
        if self.other is None or Contrast(self.other, None, self.reach).bounds(alpha)[0] <= 0:
            return 0.0, math.inf
        estimate = max(self.own.value / self.other.value, 0)

        def root(side: int, start: float, stop: float, otherwise: float) -> float:
            def end(slope: float) -> float:
                return self.bounds(alpha, slope)[side]

            crosses = end(start) > 0 > end(stop)
            return float(optimize.brentq(end, start, stop, xtol=1e-14)) if crosses else otherwise

        unbounded = math.inf if self.bounds(alpha, estimate)[1] > 0 else estimate
        return root(0, 0, estimate, 0.0), root(1, estimate, _LARGEST_RATIO, unbounded)


def area_between(scores: Floats, amounts: Floats, column: Floats) -> float:
    """∫ |Σ a·1{score ≤ t}| dt, for sorted scores, where a is a row of amounts times the column."""
    area = before = 0.0
    for block in _blocks(len(scores) - 1):
        widths = scores[1:][block] - scores[:-1][block]
        running = before + (amounts[block][: len(widths)] @ column).cumsum()
        area, before = area + dot(np.abs(running), widths), running[-1]
    return area
