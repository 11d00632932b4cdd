"""The chance in a group's own mix of strata, to which its reference is weighted.

Effective sizes take the two sides as independent. That is cautious where a stratum means the same
on both, since a chance mix then moves them together, but not where it means more in the reference.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairreport.stats.sample import Floats
from fairreport.stats.transport.moments import dot

# Values are rates or potentials in their own unit, so a smaller variance is only rounding.
_NO_VARIANCE = 1e-20


class Stratified(NamedTuple):
    """One side's cells, and how the value of each moves the estimate."""

    strata: NDArray[np.intp]
    weights: Floats
    squares: Floats
    values: Floats


def from_the_mix(own: Stratified, other: Stratified) -> float:
    """What to add to one over each side's effective size."""
    total, other_total = float(own.weights.sum()), float(other.weights.sum())
    u = own.values - dot(own.values, own.weights) / total
    v = other.values - dot(other.values, other.weights) / other_total
    weighted = v * other.weights
    variance = dot(u * u, own.weights) / total + dot(v, weighted) / other_total
    if variance < _NO_VARIANCE:
        return 0
    held, sums = (np.bincount(other.strata, each) for each in (other.weights, weighted))
    # One more person of the group also moves the reference, by its mean in their stratum.
    moved = (sums / np.where(held > 0, held, 1)).take(own.strata)
    return max(dot(moved * (moved + 2 * u), own.squares) / total / total, 0) / variance
