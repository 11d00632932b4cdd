"""The cost and the potentials for any p, in one pass over each group.

The gap between two empirical quantile functions is constant on cells, and each cell ends where one
of the groups moves on to its next value. A pass over a group adds up the cells that it ends, and
builds its potential from the same gaps.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairreport.stats.moments import BLOCK, Moments, Transport
from fairreport.stats.sample import Floats, Integers, Sample, matching_rows

# Between these, the cube of a potential with p <= 2 is safe without rescaling.
_LARGEST_PLAIN_SCORE = 1e30
_SMALLEST_PLAIN_DISTANCE = 1e-30


class _Block(NamedTuple):
    """Consecutive values of one group, each with the other group's score at its last rank."""

    gaps: Floats  # from each value to that score
    next_gaps: Floats  # from the next value, if there is one, to the same score
    widths: Floats  # of the cell that each value ends, in parts of n·m
    counts: Floats | None
    people: int


def sweep(x: Sample, y: Sample, p: float, shift: float = 0.0) -> Transport:
    """Compare `x + shift` with `y`."""
    if p in (1, 2) and max(-x.lowest, x.highest, -y.lowest, y.highest) < _LARGEST_PLAIN_SCORE:
        plain = _sweep_in_units(x, y, p, shift, 1.0, 1.0)
        if plain.distance > _SMALLEST_PLAIN_DISTANCE:
            return plain
    # In units of the largest gap no power overflows, and only negligible ones underflow. The
    # potentials need a unit of their own, since they also see gaps that no cell has.
    largest = largest_next = 0.0
    for own, other, offset in ((x, y, shift), (y, x, -shift)):
        for block in _blocks(own, other, offset):
            largest = max(largest, float(np.abs(block.gaps).max()))
            largest_next = max(largest_next, float(np.abs(block.next_gaps).max(initial=0)))
    unit = max(largest, largest_next) or 1.0
    return _sweep_in_units(x, y, p, shift, largest or unit, unit)


def _sweep_in_units(
    x: Sample, y: Sample, p: float, shift: float, cost_unit: float, unit: float
) -> Transport:
    x_cost, x_moments = _one_side(_blocks(x, y, shift), p, cost_unit, unit)
    y_cost, y_moments = _one_side(_blocks(y, x, -shift), p, cost_unit, unit)
    cost = (x_cost + y_cost) / (x.size * y.size)
    return Transport(cost_unit * cost ** (1 / p), x_moments, y_moments, unit)


def _one_side(
    blocks: Iterator[_Block], p: float, cost_unit: float, unit: float
) -> tuple[float, Moments]:
    cost = carried = 0.0
    moments = Moments()
    for gaps, next_gaps, widths, counts, people in blocks:
        costs = _to_power(gaps, p, cost_unit)
        cost += float(costs.dot(widths))
        if cost_unit != unit:
            costs *= (cost_unit / unit) ** p
        steps = _to_power(next_gaps, p, unit)
        steps -= costs[: len(steps)]
        potential = np.empty(len(steps) + 1)
        potential[0] = 0
        np.add.accumulate(steps, out=potential[1:])
        rise = float(potential[-1])
        moments = moments.merged(Moments.of(potential[: len(costs)], counts, people, carried))
        carried += rise
    return cost, moments


def _to_power(gaps: Floats, p: float, unit: float) -> Floats:
    """|gaps / unit| ** p, in place."""
    if unit != 1:
        gaps /= unit
    if p == 2:
        return np.square(gaps, out=gaps)
    np.abs(gaps, out=gaps)
    return gaps if p == 1 else np.power(gaps, p, out=gaps)


def _blocks(own: Sample, other: Sample, shift: float) -> Iterator[_Block]:
    for start in range(0, len(own.values), BLOCK):
        stop = min(start + BLOCK, len(own.values))
        if own.edges is None:
            ends = np.arange(start + 1, stop + 1)
            counts, people = None, stop - start
        else:
            ends = own.edges[start + 1 : stop + 1]
            counts = (ends - own.edges[start:stop]).astype(np.float64)
            people = int(own.edges[stop] - own.edges[start])
        index, widths = _cells(ends, counts, own.size, other)
        matched = other.values.take(index, mode="clip")
        if shift:
            matched -= shift
        following = own.values[start + 1 : stop + 1]
        next_gaps = following - matched[: len(following)]
        yield _Block(own.values[start:stop] - matched, next_gaps, widths, counts, people)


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
        index = other.edges[first + 1 : last + 1].searchsorted(rows, "right") + first
        widths += (rows - other.edges[index]) * float(size)
        shared &= other.edges[index + 1] == rows + 1
    np.minimum(widths, other.size if counts is None else counts * other.size, out=widths)
    # Both passes meet a cell that both groups end, so each takes half.
    widths[shared] *= 0.5
    return index, widths
