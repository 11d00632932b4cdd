"""A small group against a much larger one, for p = 2, without reading the larger one.

While the small group stays at one score, the cost and the large group's potential are polynomials
in the large group's score. Sums over such a run of rows follow from running sums of powers.
"""

import math
import sys

import numpy as np

from fairreport.stats.sample import Floats, Sample, matching_rows
from fairreport.stats.transport.moments import Moments, Transport, dot
from fairreport.stats.transport.power_sums import PowerSums, from_zero, polynomial_moments

# The tolerance for rounding error. `_is_precise` overstates that error by a digit or more.
_TOLERANCE = 1e-8
_WIDEST_SCALED_SCORE = 1e30


def lopsided(small: Sample, large: Sample) -> Transport | None:
    """Compare two groups, or give None if rounding error would be too large."""
    table = PowerSums.of(large, degree=4, stride=1)
    extremes = small.lowest, small.highest, large.lowest, large.highest
    if max(abs(score - table.center) for score in extremes) > _WIDEST_SCALED_SCORE * table.unit:
        return None

    n, m = small.size, large.size
    scores = table.scaled(small.values)
    edges = np.arange(n + 1) if small.edges is None else small.edges
    left_rows, depth = matching_rows(edges[1:-1], n, m)
    # Each step of the small group falls `fractions` of the way into one of these rows.
    rows, fractions = left_rows + (depth == n), depth % n / n
    at_steps = table.scaled(large.at(rows))

    # Count the row at each step with the earlier score, then move the excess to the later one.
    sums = table.between(large, np.concatenate(((0,), rows + 1, (m,))))
    cost = float((sums[2] - scores * (2 * sums[1] - scores * sums[0])).sum())
    cost = (cost + dot(_steps(scores, at_steps), 1 - fractions)) / m
    polynomial = [2 * from_zero(at_steps * np.diff(scores)), -2 * scores, np.ones_like(scores)]

    potential = from_zero(_steps(scores, table.scaled(large.at(left_rows))))
    counts = None if small.edges is None else np.diff(edges).astype(np.float64)
    found = Transport(
        table.unit * math.sqrt(max(cost, 0)),
        Moments.of(potential, counts, n),
        polynomial_moments(polynomial, sums, m),
        table.unit,
    )
    return found if _is_precise(found, cost, table, len(scores)) else None


def _steps(scores: Floats, against: Floats) -> Floats:
    """The change in cost from each score to the next."""
    steps: Floats = (scores[1:] - against) ** 2 - (scores[:-1] - against) ** 2
    return steps


def _is_precise(found: Transport, cost: float, table: PowerSums, runs: int) -> bool:
    """Whether rounding in the running sums is negligible in the cost and in its variance."""
    m = found.second.people
    rounding = sys.float_info.epsilon * (100 + math.sqrt(runs))
    sizes = table.total(2) / m, table.total(4) / m
    error = found.standard_error()
    needed = cost, m * error**2
    return all(
        rounding * size < _TOLERANCE * need for size, need in zip(sizes, needed, strict=True)
    )
