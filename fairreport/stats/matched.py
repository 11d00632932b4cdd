"""How far the same case's value changes from one group to the other."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from fairreport.stats.sample import Floats, Indices, Integers, sum_by

# Households are in both groups too, but not all of them, and their members are less alike.
_FEWEST_CASES, _LEAST_SHARED, _LEAST_CORRELATION = 10, 0.8, 0.3


class Cases(NamedTuple):
    """One group's cells."""

    cases: Indices
    values: Floats
    rows: Integers


def change_within_cases(
    first: Cases, second: Cases, *, alpha: float, is_matched: bool = False
) -> tuple[float, float] | None:
    """Return the mean size of a case's change beyond that between repeats, and a lower bound.

    None means that the groups are not versions of the same cases. Unless it `is_matched` by other
    evidence, their values must be related.
    """
    size = int(max(first.cases.max(initial=0), second.cases.max(initial=0))) + 1
    n, m = (sum_by(side.cases, side.rows, size) for side in (first, second))
    both = (n > 0) & (m > 0)
    if both.sum() < max(_FEWEST_CASES, _LEAST_SHARED * min(map(np.count_nonzero, (n, m)))):
        return None
    n, m = n[both], m[both]
    x, y = (sum_by(side.cases, side.rows * side.values, size)[both] for side in (first, second))
    spreads = np.cov(x / n, y / m)
    is_related = abs(spreads[0, 1]) > _LEAST_CORRELATION * math.sqrt(spreads[0, 0] * spreads[1, 1])
    if not (is_matched or is_related):
        return None
    joined = Cases._make(map(np.concatenate, zip(first, second, strict=True)))
    own, other, every = (_differences(side, size)[both] for side in (first, second, joined))
    repeats = (n * (n - 1) + m * (m - 1)) / 2
    noise = (own + other) / repeats.clip(1)
    noise[repeats == 0] = noise[repeats > 0].mean() if repeats.any() else 0
    excess = (every - own - other) / (n * m) - noise
    margin = special.stdtrit(len(n) - 1, 1 - alpha) * excess.std(ddof=1) / math.sqrt(len(n))
    return float(excess.mean()), float(excess.mean() - margin)


def _differences(side: Cases, size: int) -> Floats:
    """Sum the absolute differences between each two rows of a case."""
    order = np.lexsort((side.values, side.cases))
    cases, values, rows = side.cases[order], side.values[order], side.rows[order]
    totals = sum_by(cases, rows, size)
    below = rows.cumsum() - rows - (totals.cumsum() - totals)[cases]
    return sum_by(cases, rows * values * (2 * below + rows - totals[cases]), size)
