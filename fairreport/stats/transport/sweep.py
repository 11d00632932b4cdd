"""The cost and the potentials for any p, in one pass over each group.

The gap between two empirical quantile functions is constant on cells, and each cell ends where one
of the groups moves on to its next value. A pass over a group adds up the cells that it ends, and
builds its potential from the same gaps.
"""

from typing import NamedTuple

import numpy as np

from fairreport.stats.sample import Floats, Integers, Sample, matching_rows
from fairreport.stats.transport.moments import BLOCK, Moments, Transport

# Between these, the square of a potential with p <= 2 is safe without rescaling.
_LARGEST_PLAIN_SCORE = 1e30
_SMALLEST_PLAIN_DISTANCE = 1e-30


class _Block(NamedTuple):
    """Consecutive values of one group, each with the other group's score at its last rank."""

    gaps: Floats  # from each value to that score
    next_gaps: Floats  # from the next value, if there is one, to the same score
    widths: Floats  # of the cell that each value ends, in parts of n·m
    counts: Floats | None
    people: int


class _Summary(NamedTuple):
    cost: float
    moments: Moments  # of a potential that starts the block at 0
    rise: float  # of that potential, up to the start of the next block


def sweep(x: Sample, y: Sample, p: float) -> Transport:
    if p in (1, 2) and max(-x.lowest, x.highest, -y.lowest, y.highest) < _LARGEST_PLAIN_SCORE:
        plain = _sweep_in_units(x, y, p, 1.0, 1.0)
        if plain.distance > _SMALLEST_PLAIN_DISTANCE:
            return plain
    # In units of the largest gap no power overflows, and only negligible ones underflow. The
    # potentials need a unit of their own, since they also see gaps that no cell has.
    largest = largest_next = 0.0
    for own, other in ((x, y), (y, x)):
        for start in range(0, len(own.values), BLOCK):
            block = _block(own, other, start)
            largest = max(largest, float(np.abs(block.gaps).max()))
            largest_next = max(largest_next, float(np.abs(block.next_gaps).max(initial=0)))
    unit = max(largest, largest_next) or 1.0
    return _sweep_in_units(x, y, p, largest or unit, unit)


def _sweep_in_units(x: Sample, y: Sample, p: float, cost_unit: float, unit: float) -> Transport:
    cost = 0.0
    potentials = []
    for own, other in ((x, y), (y, x)):
        moments, carried = Moments(), 0.0
        for start in range(0, len(own.values), BLOCK):
            summary = _summarize(_block(own, other, start), p, cost_unit, unit)
            cost += summary.cost
            moments = moments.merged(summary.moments, carried)
            carried += summary.rise
        potentials.append(moments)
    distance = cost_unit * (cost / (x.size * y.size)) ** (1 / p)
    return Transport(distance, potentials[0], potentials[1], unit)


def _summarize(block: _Block, p: float, cost_unit: float, unit: float) -> _Summary:
    costs = _to_power(block.gaps, p, cost_unit)
    cost = float(costs.dot(block.widths))
    if cost_unit != unit:
        costs *= (cost_unit / unit) ** p
    steps = _to_power(block.next_gaps, p, unit)
    steps -= costs[: len(steps)]
    potential = np.empty(len(steps) + 1)
    potential[0] = 0
    np.add.accumulate(steps, out=potential[1:])
    rise = float(potential[-1])
    return _Summary(cost, Moments.of(potential[: len(costs)], block.counts, block.people), rise)


def _to_power(gaps: Floats, p: float, unit: float) -> Floats:
    """|gaps / unit| ** p, in place."""
    if unit != 1:
        gaps /= unit
    if p == 2:
        return np.square(gaps, out=gaps)
    np.abs(gaps, out=gaps)
    return gaps if p == 1 else np.power(gaps, p, out=gaps)


def _block(own: Sample, other: Sample, start: int) -> _Block:
    stop = min(start + BLOCK, len(own.values))
    if own.edges is None:
        counts, people = None, stop - start
        if other.edges is None:
            index, widths = _row_cells(start, stop, own.size, other.size)
        else:
            index, widths = _cells(np.arange(start + 1, stop + 1), None, own.size, other)
    else:
        ends = own.edges[start + 1 : stop + 1]
        counts = (ends - own.edges[start:stop]).astype(np.float64)
        people = int(own.edges[stop] - own.edges[start])
        index, widths = _cells(ends, counts, own.size, other)
    matched = other.values.take(index, mode="clip")
    following = own.values[start + 1 : stop + 1]
    next_gaps = following - matched[: len(following)]
    return _Block(own.values[start:stop] - matched, next_gaps, widths, counts, people)


def _row_cells(start: int, stop: int, size: int, other_size: int) -> tuple[Integers, Floats]:
    """`_cells` when every value of both groups is one person."""
    rows, depth = matching_rows(np.arange(start + 1, stop + 1), size, other_size)
    widths = np.minimum(depth, other_size).astype(np.float64)
    widths[depth == size] *= 0.5
    return rows, widths


def _cells(
    ends: Integers, counts: Floats | None, size: int, other: Sample
) -> tuple[Integers, Floats]:
    """For the cell that stops at each of `ends`: the index of the other's value, and the width."""
    rows, depth = matching_rows(ends, size, other.size)
    widths = depth.astype(np.float64)
    shared = depth == size
    if other.edges is None:
        index = rows
    else:
        first, last = other.index_of(rows[[0, -1]])
        crossed = other.edges[first + 1 : last + 1]
        # It is faster to look up the shorter array's values in the longer one.
        if 2 * len(crossed) < len(rows) == BLOCK:
            index = np.bincount(rows.searchsorted(crossed), minlength=BLOCK).cumsum() + first
        else:
            index = crossed.searchsorted(rows, "right") + first
        widths += (rows - other.edges[index]) * float(size)
        shared &= other.edges[index + 1] == rows + 1
    np.minimum(widths, other.size if counts is None else counts * other.size, out=widths)
    # A cell that ends in both groups is counted in both passes, so each takes half.
    widths[shared] *= 0.5
    return index, widths
