"""What one comparison of two groups yields: the cost, and the moments of the two potentials."""

import math
from typing import NamedTuple

import numpy as np

from fairreport.stats.sample import Floats

# BLAS splits longer products among threads, which makes the last digits depend on their
# number and is slow on a busy machine. Arrays of this length also stay in the processor's cache.
BLOCK = 8192


def dot(a: Floats, b: Floats) -> float:
    return float(a.dot(b) if len(a) <= BLOCK else np.einsum("i,i", a, b))


class Moments(NamedTuple):
    """The mean of a potential over some people, and its sum of centered squares."""

    people: float = 0
    mean: float = 0.0
    squares: float = 0.0

    @classmethod
    def of(cls, values: Floats, counts: Floats | None, people: float) -> "Moments":
        """The moments of `values`, which are overwritten."""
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
        """sqrt(s²_X / n + s²_Y / m)."""
        return math.sqrt(sum(side.squares / side.people**2 for side in (self.first, self.second)))
