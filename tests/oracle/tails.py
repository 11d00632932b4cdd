"""How much two plain counts can show about the ratio or the gap of their rates.

The recorded bounds are quantiles of U / V or U − V, with U ~ Beta(k0 + 1, n0 − k0) and
V ~ Beta(k1, n1 − k1 + 1). Sums over a grid of V enclose each tail from both sides, so a bound can
be checked without the code that found it.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc, ndtr

from fairreport.records.findings import Interval
from fairreport.records.verdicts import ends
from tests.oracle.phrases import ROUNDING

Counts = tuple[int, int, int, int]
Floats = NDArray[np.float64]

_GRID = np.linspace(-7, 7, 113)
# With both shapes above this, a beta distribution is slow to evaluate and as good as normal.
_NORMAL_FROM = 10**7
_TAIL_ERROR, _NEGLIGIBLE = 1.1, 1e-12


def bounds_fit(counts: Counts, shape: str, bounds: Interval, level: float) -> bool:
    """Whether these can be the bounds of a "ratio" or a "gap", each one-sided at `level`."""
    low, high = ends(bounds)
    mirrored = -low if shape == "gap" else 1 / low if low > 0 else math.inf
    for each, bound in ((counts, high), (_swapped(counts), mirrored)):
        if shape == "ratio" and (bound == math.inf or not each[2]):
            if bound < math.inf or each[2]:
                return False
            continue
        least, most = _tail(each, shape, bound)
        if not least <= level <= most:
            return False
    return True


def rate_bounds_fit(count: int, of: int, bounds: Interval, level: float) -> bool:
    """A bound on one rate is a bound on its gap to a rate that is known to be 0."""
    low, high = ends(bounds)
    sides = (count, min(high, 2)), (of - count, min(1 - low, 2))
    tails = (_tail((k, of, 0, 1), "gap", bound) for k, bound in sides)
    return all(least <= level <= most for least, most in tails)


def pvalue_range(
    counts: Counts, shape: str, limit: float, one_sided: bool = False
) -> tuple[float, float]:
    """The least and the most that the p-value of the equivalence test can be."""
    edge = limit if shape == "gap" else 1 / limit
    (a, b), (c, d) = (_tail(each, shape, edge) for each in (counts, _swapped(counts)))
    return (c, d) if one_sided else (max(a, c), max(b, d))


def ratio_surely_below(counts: Counts, limit: float, level: float) -> bool:
    return bool(counts[2]) and _tail(counts, "ratio", limit)[1] < level


def _swapped(counts: Counts) -> Counts:
    return (*counts[2:], *counts[:2])


@lru_cache(maxsize=1024)
def _tail(counts: Counts, shape: str, bound: float) -> tuple[float, float]:
    """The least and the most that the chance of exceeding `bound` can be."""
    k0, n0, k1, n1 = counts
    points, masses = _cells(k1, n1 - k1 + 1)
    line = points + bound if shape == "gap" else points * bound
    slack = ROUNDING if shape == "gap" else 0
    least, most = (
        float(masses @ (1 - _below(k0 + 1, n0 - k0, edge)))
        for edge in (line[1:] * (1 + ROUNDING) + slack, line[:-1] * (1 - ROUNDING) - slack)
    )
    return least / _TAIL_ERROR - _NEGLIGIBLE, most * _TAIL_ERROR + _NEGLIGIBLE


@lru_cache(maxsize=64)
def _cells(a: int, b: int) -> tuple[Floats, Floats]:
    """Points that cut up Beta(a, b), and the probability between each two."""
    if not a:
        return np.zeros(2), np.ones(1)
    mean, deviation = _moments(a, b)
    points = np.unique(np.clip([0, *(mean + deviation * _GRID), 1], 0, 1))
    return points, np.diff([0, *_below(a, b, points[1:-1]), 1])


def _moments(a: int, b: int) -> tuple[float, float]:
    return a / (a + b), math.sqrt(a * b / ((a + b) ** 2 * (a + b + 1)))


def _below(a: int, b: int, points: Floats) -> Floats:
    if not b:
        return (points >= 1).astype(np.float64)
    if min(a, b) > _NORMAL_FROM:
        mean, deviation = _moments(a, b)
        return ndtr((np.clip(points, -1, 2) - mean) / deviation)
    return betainc(float(a), float(b), np.clip(points, 0, 1))
