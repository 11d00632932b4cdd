"""Optimal transport on the line: its cost, and the moments of its Kantorovich potentials.

The gap between two empirical quantile functions is constant on cells, and each cell ends where one
of the groups moves on to its next value. A pass over a group adds up the cells that it ends, and
builds its potential from the same gaps.

Between two crossings of F and G both potentials are straight lines, so their sums over such a run
follow from running sums of powers. The crossings are found by cutting ranges of rows into ever
smaller ones, and a range is left whole once one group is ahead all through it.

`sweep` serves every case. For large groups, `by_crossings` is a quicker way to W_1, and
`by_products` to the bare estimate of W_2.
"""

import math
import sys
from typing import NamedTuple

import numpy as np

from fairreport.stats.sample import (
    BLOCK,
    Floats,
    Integers,
    Sample,
    cumsum_from_zero,
    dot,
    matching_rows,
)

# Up to this many values, a sweep is the fastest. The route depends on the data alone, so an earlier
# comparison never changes a later one's digits.
_LARGE = 25_000
_CHUNK = 2**15

# Between these, the square of a potential with p <= 2 neither underflows nor overflows.
_SMALLEST, _LARGEST = 1e-30, 1e30
# The relative rounding error above which a shortcut gives way to the sweep.
_TOLERANCE = 1e-9
_ROUNDING = 30 * sys.float_info.epsilon

# The search for crossings cuts the rows into this many ranges at first, and then each open one.
_FIRST_PIECES, _PIECES = 512, 8
# Where the groups are so alike that more ranges than this share stay open, a sweep is quicker.
_MOST_OPEN = 1 / 16
# A potential that varies less than this share of its group's variance loses too many digits.
_FLATTEST = 1e-4


class Moments(NamedTuple):
    """The mean of a potential over some people, and its sum of centered squares."""

    people: float = 0
    mean: float = 0.0
    squares: float = 0.0

    @classmethod
    def of(cls, values: Floats, counts: Floats | None, people: float) -> "Moments":
        """Compute the moments of `values`, which are overwritten."""
        mean = (float(values.sum()) if counts is None else dot(values, counts)) / people
        values -= mean
        return cls(people, mean, dot(values, values if counts is None else values * counts))

    def merged(self, other: "Moments", offset: float) -> "Moments":
        """Pool with `other + offset`, without the cancellation that raw moments suffer."""
        people = self.people + other.people
        a, b = self.people / people, other.people / people
        gap = other.mean + offset - self.mean
        between = people * a * b * gap * gap
        return Moments(people, self.mean + b * gap, self.squares + other.squares + between)


class Transport(NamedTuple):
    """The distance in score units, and the moments of the potentials in units of `unit ** p`."""

    distance: float
    first: Moments
    second: Moments
    unit: float = 1.0

    def standard_error(self) -> float:
        """Return the standard error of the cost, sqrt(s²_X / n + s²_Y / m)."""
        return math.sqrt(sum(side.squares / side.people**2 for side in (self.first, self.second)))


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
    """Compute the distance and the potentials by a pass over each group. It works for any p."""
    if p in (1, 2) and max(-x.lowest, x.highest, -y.lowest, y.highest) < _LARGEST:
        plain = _sweep_in_units(x, y, p, 1.0, 1.0)
        if plain.distance > _SMALLEST:
            return plain
    # In units of the largest gap no power overflows, and only negligible ones underflow. The
    # potentials need a unit of their own, since they also see gaps that no cell has.
    largest = largest_next = 0.0
    for own, other in ((x, y), (y, x)):
        for start in range(0, len(own.values), BLOCK):
            block = _match_block(own, other, start)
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
            summary = _summarize(_match_block(own, other, start), p, cost_unit, unit)
            cost += summary.cost
            moments = moments.merged(summary.moments, carried)
            carried += summary.rise
        potentials.append(moments)
    distance = cost_unit * (cost / (x.size * y.size)) ** (1 / p)
    return Transport(distance, potentials[0], potentials[1], unit)


def _summarize(block: _Block, p: float, cost_unit: float, unit: float) -> _Summary:
    """Add up one block's cost, and build its stretch of the potential."""
    costs = _to_power(block.gaps, p, cost_unit)
    cost = float(costs.dot(block.widths))
    if cost_unit != unit:
        costs *= (cost_unit / unit) ** p
    steps = _to_power(block.next_gaps, p, unit)
    steps -= costs[: len(steps)]
    potential = cumsum_from_zero(steps)
    rise = float(potential[-1])
    return _Summary(cost, Moments.of(potential[: len(costs)], block.counts, block.people), rise)


def _to_power(gaps: Floats, p: float, unit: float) -> Floats:
    """Compute |gaps / unit| ** p, in place."""
    if unit != 1:
        gaps /= unit
    if p == 2:
        return np.square(gaps, out=gaps)
    np.abs(gaps, out=gaps)
    return gaps if p == 1 else np.power(gaps, p, out=gaps)


def _match_block(own: Sample, other: Sample, start: int) -> _Block:
    """Match the block of values that begins at `start` with the other group."""
    stop = min(start + BLOCK, len(own.values))
    if own.edges is None:
        ends, counts, people = np.arange(start + 1, stop + 1), None, stop - start
    else:
        ends = own.edges[start + 1 : stop + 1]
        counts = (ends - own.edges[start:stop]).astype(np.float64)
        people = int(own.edges[stop] - own.edges[start])
    index, widths = _match_cells(ends, counts, own.size, other)
    matched = other.values.take(index, mode="clip")
    following = own.values[start + 1 : stop + 1]
    next_gaps = following - matched[: len(following)]
    return _Block(own.values[start:stop] - matched, next_gaps, widths, counts, people)


def _match_cells(
    ends: Integers, counts: Floats | None, size: int, other: Sample
) -> tuple[Integers, Floats]:
    """Find the other group's index and the width of the cell that stops at each of `ends`."""
    rows, depth = matching_rows(ends, size, other.size)
    widths = depth.astype(np.float64)
    shared = depth == size
    index = other.index_of(rows)
    if other.edges is not None:
        widths += (rows - other.edges[index]) * float(size)
        shared &= other.edges[index + 1] == rows + 1
    np.minimum(widths, other.size if counts is None else counts * other.size, out=widths)
    # A cell that ends in both groups is counted in both passes, so each takes half.
    widths[shared] *= 0.5
    return index, widths


class PowerSums:
    """Sums of z, z², … over any run of rows, where z is a score less the median, over the range.

    One is kept for each `stride` of values. The rest of a stride is added up when it is asked for.
    """

    def __init__(self, group: Sample, degree: int, stride: int) -> None:
        self.center = float(group.at(np.array([group.size // 2]))[0])
        self.unit = (group.highest - group.lowest) or 1.0
        self._stride = stride
        self._running = np.zeros((degree, -(-len(group.values) // stride) + 1))
        starts = np.arange(0, _CHUNK, stride)
        for start in range(0, len(group.values), _CHUNK):
            z = self.scaled(group.values[start : start + _CHUNK])
            edges = None if group.edges is None else group.edges[start : start + _CHUNK + 1]
            terms = z if edges is None else z * np.diff(edges)
            first, count = start // stride, -(-len(z) // stride)
            for power, running in enumerate(self._running):
                terms = terms * z if power else terms
                sums = terms if stride == 1 else np.add.reduceat(terms, starts[:count])
                # Starting each chunk from zero keeps rounding from piling up.
                chunk = np.add.accumulate(sums, out=running[first + 1 : first + count + 1])
                chunk += running[first]

    @classmethod
    def of(cls, group: Sample, degree: int = 2, stride: int = 32) -> "PowerSums":
        """Return a group's power sums, which are built once and kept on it."""
        if (degree, stride) not in group.power_sums:
            group.power_sums[degree, stride] = cls(group, degree, stride)
        sums: PowerSums = group.power_sums[degree, stride]
        return sums

    def scaled(self, scores: Floats) -> Floats:
        z = scores - self.center
        z /= self.unit
        return z

    def total(self, power: int) -> float:
        """Return the sum of z ** power over the whole group."""
        return float(self._running[power - 1, -1])

    def up_to(self, group: Sample, people: Floats) -> Floats:
        """Sum z over each rising number of people, whole or not. The stride must be 1."""
        ends = np.minimum(people[[0, -1]].astype(np.int64), group.size - 1)
        first, last = group.index_of(ends) + np.array([0, 2])
        edges = np.arange(first, last) if group.edges is None else group.edges[first:last]
        return np.interp(people, edges, self._running[0, first:last])

    def between(self, group: Sample, rows: Integers) -> Floats:
        """Sum z^k from `rows[i]` up to but not including `rows[i + 1]`, as entry [k, i]."""
        strides = group.index_of(rows) // self._stride
        before = np.vstack((rows, self._running.take(strides, axis=1)))
        index = strides * self._stride + np.arange(self._stride + 1)[:, None]
        edges = index if group.edges is None else group.edges.take(index, mode="clip")
        terms = np.diff(np.minimum(edges, rows), axis=0).astype(np.float64)
        z = self.scaled(group.values.take(index[:-1], mode="clip"))
        for sums in before[1:]:
            terms *= z
            sums += terms.sum(axis=0)
        return np.diff(before)


def _linear_moments(line: list[Floats], sums: Floats, people: int) -> Moments:
    """Compute the moments of a potential from its intercept and slope on each run."""
    mean = sum(map(dot, line, sums)) / people
    intercept, slope = line[0] - mean, line[1]
    square = intercept * intercept, 2 * intercept * slope, slope * slope
    return Moments(people, mean, max(sum(map(dot, square, sums)), 0))


def by_crossings(x: Sample, y: Sample) -> Transport | None:
    """Compute W_1 from where F and G cross. Return None if a sweep is quicker or more precise."""
    lowest = min(x.lowest, y.lowest)
    span = max(x.highest, y.highest) - lowest
    if not _SMALLEST < span < _LARGEST or (rows := _cut_at_crossings(x, y)) is None:
        return None
    starts, signs = _sign_changes(x, y, rows, lowest)
    widths = np.diff(starts)
    # Where F = G both potentials rise, as they do in a sweep.
    slopes = np.where(signs > 0, -1.0, 1.0), np.where(signs < 0, -1.0, 1.0)
    moments: list[Moments] = []
    means = []
    for group, group_slopes in zip((x, y), slopes, strict=True):
        table = PowerSums.of(group)
        inner = group.count_below(starts[1:])
        sums = table.between(group, np.concatenate(((0,), inner, (group.size,))))
        to_center = table.center - starts
        potential, lead = (
            [cumsum_from_zero(slope[:-1] * widths) + slope * to_center, slope * table.unit]
            for slope in (group_slopes, signs)
        )
        moments.append(_linear_moments(potential, sums, group.size))
        means.append(sum(map(dot, lead, sums)) / group.size)
        if moments[-1].squares < _FLATTEST * table.total(2) * table.unit**2:
            return None
    # The integral of sign(F − G) · (F − G), by parts.
    cost = means[1] - means[0]
    rounding = sys.float_info.epsilon * (16 + math.sqrt(len(starts))) * span
    return Transport(cost, moments[0], moments[1]) if rounding < _TOLERANCE * cost else None


def _matching_scores(y: Sample, rows: Integers, size: int) -> tuple[Floats, Floats]:
    """Find the scores of y at which G reaches and passes the share of x up to each row."""
    reached, depth = matching_rows(rows + 1, size, y.size)
    first = y.at(reached)
    second = first.copy()
    level = np.flatnonzero(depth == size)
    second[level] = y.at(reached[level] + 1)
    return first, second


def _cut_at_crossings(x: Sample, y: Sample) -> Integers | None:
    """Pick rows of x, such that from each to the next is one row, or F − G keeps its sign."""
    lows, highs, pieces = np.array([0]), np.array([x.size - 1]), _FIRST_PIECES
    all_cuts = [lows, highs]
    most = _MOST_OPEN * (len(x.values) + len(y.values))
    while len(lows) and x.size > 2:
        if len(lows) > most:
            return None
        steps = -((lows - highs) // pieces)
        cuts = np.minimum(lows[:, None] + steps[:, None] * np.arange(pieces + 1), highs[:, None])
        all_cuts.append(cuts.ravel())
        scores = x.at(cuts.ravel()).reshape(cuts.shape)
        inner = np.minimum(cuts, x.size - 2).ravel()
        reached, passed = (
            matched.reshape(cuts.shape) for matched in _matching_scores(y, inner, x.size)
        )
        open_ = (reached[:, :-1] < scores[:, 1:]) & (passed[:, 1:] > scores[:, :-1])
        open_ &= (np.diff(cuts) > 1) & (scores[:, :-1] < scores[:, 1:])
        lows, highs, pieces = cuts[:, :-1][open_], cuts[:, 1:][open_], _PIECES
    rows = np.sort(np.concatenate(all_cuts))
    return rows[np.diff(rows, prepend=-1) > 0]


def _sign_changes(x: Sample, y: Sample, rows: Integers, lowest: float) -> tuple[Floats, Floats]:
    """Find the scores at which the sign of F − G changes, and that sign from there on."""
    scores = x.at(rows)
    lows, highs = scores[:-1], scores[1:]
    met = (np.clip(matched, lows, highs) for matched in _matching_scores(y, rows[:-1], x.size))
    # F is ahead after each score of x, until G catches up and then overtakes it.
    starts = np.concatenate(((lowest,), np.column_stack((lows, *met)).ravel(), scores[-1:]))
    signs = np.concatenate(((-1.0,), np.tile((1.0, 0.0, -1.0), len(lows)), (1.0,)))
    wide = np.diff(starts, append=np.inf) > 0
    starts, signs = starts[wide], signs[wide]
    changes = np.diff(signs, prepend=2) != 0
    return starts[changes], signs[changes]


def by_products(short: Sample, long: Sample) -> float | None:
    """Compute W_2 from E X² + E Y² − 2 E XY, or return None if that loses too many digits."""
    table, n, m = PowerSums.of(long, degree=1, stride=1), short.size, long.size
    reach = max(table.center - short.lowest, short.highest - table.center, table.unit) / table.unit
    if reach > _LARGEST:
        return None
    squares = products = 0.0
    for start in range(0, len(short.values), _CHUNK):
        z = table.scaled(short.values[start : start + _CHUNK])
        stop = start + len(z) + 1
        edges = np.arange(start, stop) if short.edges is None else short.edges[start:stop]
        squares += dot(z, z if short.edges is None else z * np.diff(edges))
        products += dot(z, np.diff(table.up_to(long, edges.astype(np.float64) * (m / n))))
    short_square, long_square = squares / n, PowerSums.of(long).total(2) / m
    cost = short_square + long_square - 2 * products / m
    precise = _ROUNDING * reach * math.sqrt(short_square + long_square) < _TOLERANCE * cost
    return table.unit * math.sqrt(cost) if precise else None


def point_estimate(x: Sample, y: Sample, p: float) -> float:
    """Estimate W_p alone, without the potentials."""
    short, long = sorted((x, y), key=lambda group: len(group.values))
    if p == 2 and _is_large(x, y) and (quick := by_products(short, long)):
        return quick
    return transport(*cheapest_form(x, y, p), p).distance


def _is_large(x: Sample, y: Sample) -> bool:
    return len(x.values) + len(y.values) > _LARGE


def cheapest_form(x: Sample, y: Sample, p: float) -> tuple[Sample, Sample]:
    """Return the same groups, in the form that is cheapest to compare at this order."""
    return (x, y) if p == 1 and _is_large(x, y) else (x.compact(), y.compact())


def transport(x: Sample, y: Sample, p: float) -> Transport:
    """Compute W_p and the moments of both potentials, which come in either order."""
    x, y = sorted((x, y), key=lambda group: len(group.values))
    result = (by_crossings(x, y) if p == 1 and _is_large(x, y) else None) or sweep(x, y, p)
    # Rounding must not carry the distance past the largest gap that there could be.
    widest = max(x.highest - y.lowest, y.highest - x.lowest)
    return result._replace(distance=widest) if result.distance > widest else result
