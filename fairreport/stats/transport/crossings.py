"""Two large groups for p = 1, reading only the scores near where their distributions cross.

Between two crossings of F and G both potentials are straight lines, so their sums over such a run
follow from running sums of powers. The crossings are found by cutting ranges of rows into ever
smaller ones, and a range is left whole once one group is ahead all through it.
"""

import math
import sys

import numpy as np

from fairreport.stats.sample import Floats, Integers, Sample, matching_rows
from fairreport.stats.transport.moments import Moments, Transport, dot
from fairreport.stats.transport.power_sums import PowerSums, from_zero, polynomial_moments

_PIECES = 8
_FIRST_PIECES = 512
# Where the groups are so alike that more ranges than this share stay open, a sweep is quicker.
_MOST_OPEN = 1 / 16
# Between these, the square of a potential is safe.
_NARROWEST, _WIDEST = 1e-30, 1e30
_TOLERANCE = 1e-9
# A potential that varies less than this share of its group's variance loses too many digits.
_FLATTEST = 1e-4


def by_crossings(x: Sample, y: Sample) -> Transport | None:
    """Compare two groups, or give None if a sweep is quicker or more precise."""
    lowest = min(x.lowest, y.lowest)
    span = max(x.highest, y.highest) - lowest
    if not _NARROWEST < span < _WIDEST or (rows := _ranges(x, y)) is None:
        return None
    starts, signs = _runs(x, y, rows, lowest)
    widths = np.diff(starts)
    # Where F = G both potentials rise, as they do in a sweep.
    slopes = np.where(signs > 0, -1.0, 1.0), np.where(signs < 0, -1.0, 1.0)
    moments: list[Moments] = []
    means = []
    for group, own in zip((x, y), slopes, strict=True):
        table = PowerSums.of(group)
        inner = group.count_below(starts[1:])
        sums = table.between(group, np.concatenate(((0,), inner, (group.size,))))
        to_center = table.center - starts
        potential, lead = (
            [from_zero(each[:-1] * widths) + each * to_center, each * table.unit]
            for each in (own, signs)
        )
        moments.append(polynomial_moments(potential, sums, group.size))
        means.append(sum(map(dot, lead, sums)) / group.size)
        if moments[-1].squares < _FLATTEST * table.total(2) * table.unit**2:
            return None
    # The integral of sign(F − G) · (F − G), by parts.
    cost = means[1] - means[0]
    rounding = sys.float_info.epsilon * (16 + math.sqrt(len(starts))) * span
    return Transport(cost, moments[0], moments[1]) if rounding < _TOLERANCE * cost else None


def _matches(y: Sample, rows: Integers, size: int) -> tuple[Floats, Floats]:
    """The scores of y at which G reaches and passes the share of x up to each of these rows."""
    reached, depth = matching_rows(rows + 1, size, y.size)
    first = y.at(reached)
    second = first.copy()
    level = np.flatnonzero(depth == size)
    second[level] = y.at(reached[level] + 1)
    return first, second


def _ranges(x: Sample, y: Sample) -> Integers | None:
    """Rows of x, such that from each to the next is one row, or F − G keeps its sign."""
    lows, highs, pieces = np.array([0]), np.array([x.size - 1]), _FIRST_PIECES
    found = [lows, highs]
    most = _MOST_OPEN * (len(x.values) + len(y.values))
    while len(lows) and x.size > 2:
        if len(lows) > most:
            return None
        steps = -((lows - highs) // pieces)
        cuts = np.minimum(lows[:, None] + steps[:, None] * np.arange(pieces + 1), highs[:, None])
        found.append(cuts.ravel())
        scores = x.at(cuts.ravel()).reshape(cuts.shape)
        inner = np.minimum(cuts, x.size - 2).ravel()
        reached, passed = (each.reshape(cuts.shape) for each in _matches(y, inner, x.size))
        open_ = (reached[:, :-1] < scores[:, 1:]) & (passed[:, 1:] > scores[:, :-1])
        open_ &= (np.diff(cuts) > 1) & (scores[:, :-1] < scores[:, 1:])
        lows, highs, pieces = cuts[:, :-1][open_], cuts[:, 1:][open_], _PIECES
    rows = np.sort(np.concatenate(found))
    return rows[np.diff(rows, prepend=-1) > 0]


def _runs(x: Sample, y: Sample, rows: Integers, lowest: float) -> tuple[Floats, Floats]:
    """The scores at which the sign of F − G changes, and that sign from there on."""
    scores = x.at(rows)
    lows, highs = scores[:-1], scores[1:]
    met = (np.clip(each, lows, highs) for each in _matches(y, rows[:-1], x.size))
    # F is ahead after each score of x, until G catches up and then overtakes it.
    starts = np.concatenate(((lowest,), np.column_stack((lows, *met)).ravel(), scores[-1:]))
    signs = np.concatenate(((-1.0,), np.tile((1.0, 0.0, -1.0), len(lows)), (1.0,)))
    wide = np.diff(starts, append=np.inf) > 0
    starts, signs = starts[wide], signs[wide]
    changes = np.diff(signs, prepend=2) != 0
    return starts[changes], signs[changes]
