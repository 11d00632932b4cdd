"""Running sums of the powers of a large group's scores, built once and kept on the Sample."""

import numpy as np

from fairreport.stats.sample import Floats, Integers, Sample
from fairreport.stats.transport.moments import Moments, dot

CHUNK = 2**15


class PowerSums:
    """Sums of z, z², … over any run of rows, where z is a score less the median, over the range.

    One is kept for each `stride` of values. The rest of a stride is added up when it is asked for.
    """

    def __init__(self, group: Sample, degree: int, stride: int) -> None:
        self.center = float(group.at(np.array([group.size // 2]))[0])
        self.unit = (group.highest - group.lowest) or 1.0
        self._stride = stride
        self._running = np.zeros((degree, -(-len(group.values) // stride) + 1))
        starts = np.arange(0, CHUNK, stride)
        for start in range(0, len(group.values), CHUNK):
            z = self.scaled(group.values[start : start + CHUNK])
            edges = None if group.edges is None else group.edges[start : start + CHUNK + 1]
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
        if (degree, stride) not in group.power_sums:
            group.power_sums[degree, stride] = cls(group, degree, stride)
        sums: PowerSums = group.power_sums[degree, stride]
        return sums

    def scaled(self, scores: Floats) -> Floats:
        z = scores - self.center
        z /= self.unit
        return z

    def total(self, power: int) -> float:
        return float(self._running[power - 1, -1])

    def up_to(self, group: Sample, people: Floats) -> Floats:
        """The sum of z over each rising number of people, whole or not. The stride must be 1."""
        ends = np.minimum(people[[0, -1]].astype(np.int64), group.size - 1)
        first, last = group.index_of(ends) + np.array([0, 2])
        edges = np.arange(first, last) if group.edges is None else group.edges[first:last]
        return np.interp(people, edges, self._running[0, first:last])

    def between(self, group: Sample, rows: Integers) -> Floats:
        """Entry [k, i] is the sum of z^k from `rows[i]` up to but not including `rows[i + 1]`."""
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


def polynomial_moments(polynomial: list[Floats], sums: Floats, people: int) -> Moments:
    """The moments of a potential with these coefficients on each run, the constant first."""
    mean = sum(map(dot, polynomial, sums)) / people
    centered = [polynomial[0] - mean, *polynomial[1:]]
    square = _product(centered, centered)
    return Moments(people, mean, max(sum(map(dot, square, sums)), 0))


def from_zero(steps: Floats) -> Floats:
    return np.concatenate(((0.0,), steps.cumsum()))


def _product(first: list[Floats], second: list[Floats]) -> list[Floats]:
    terms = [np.zeros_like(first[0]) for _ in range(len(first) + len(second) - 1)]
    for i, a in enumerate(first):
        for j, b in enumerate(second):
            terms[i + j] += a * b
    return terms
