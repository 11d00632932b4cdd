"""Deciding whether scores are rounded, to which step, and which of them stay exact.

A bin is a whole number of steps. An engine only names the bin of a score that is clearly inside
one. It returns all others as they are, so its own arithmetic never decides a tie.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any, Literal

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from fairreport.errors import InputError, option
from fairreport.stats.sample import Floats

Extent = tuple[float, float]

FINEST_STEP = 1e-100
FARTHEST_BIN = 1e12
"""A score more steps than this from zero is left as it is, since floats are too sparse there."""
# How far a value can lie from its shortest decimal, relative to its size, with room to spare.
_FLOAT32_SLACK, _FLOAT64_SLACK = 6e-8, 1e-14

MOST_EXACT_ROWS = 2_000_000
_BINS = 1_000_000
_FEWEST_BINS = 30_000
_REFINEMENTS = 3

Histogram = tuple[Floats, NDArray[np.int64]]
"""Rounded scores in any order, with NaN for missing, and the people at each."""


@dataclass(frozen=True)
class Rounding:
    """A rule for rounding scores to multiples of a step."""

    step: float
    spared: tuple[Extent, ...] = ()
    """Scores in these closed intervals are not rounded."""
    limits: Extent = (-math.inf, math.inf)
    """A score is never rounded past these."""

    def bins(self, scores: Floats) -> Floats:
        """Find each score's nearest bin, the higher one at a tie, or NaN if it stays exact."""
        with np.errstate(over="ignore"):
            below = np.floor(scores / self.step)
            bins = below + (scores >= self._decimal(below + 0.5))
        stays = np.abs(bins) > FARTHEST_BIN
        for low, high in self.spared:
            stays |= (scores >= low) & (scores <= high)
        bins[stays] = np.nan
        return bins

    def scores(self, bins: Floats) -> Floats:
        """Convert bins to the scores that they stand for."""
        return np.clip(self._decimal(bins), *self.limits) + 0.0

    def rounded(self, scores: Floats) -> Floats:
        bins = self.bins(scores)
        return np.where(np.isnan(bins), scores, self.scores(bins))

    def in_engine(self, frame: nw.LazyFrame[Any], key: str) -> nw.LazyFrame[Any]:
        """Add the column `bin`. A row keeps its score under `key` only where that is null."""
        slack = _FLOAT32_SLACK if frame.collect_schema()[key] == nw.Float32 else _FLOAT64_SLACK
        frame = frame.with_columns(steps=nw.col(key).cast(nw.Float64) / self.step)
        steps, nearest = nw.col("steps"), nw.col("bin")
        clear = (steps - nearest).abs() + steps.abs() * slack < 0.499999
        clear &= nearest.abs() < FARTHEST_BIN
        for low, high in self.spared:
            clear &= (nearest < low / self.step - 1) | (nearest > high / self.step + 1)
        frame = frame.with_columns(bin=steps.round(0)).with_columns(clear=clear)
        return frame.with_columns(
            nw.when(~nw.col("clear")).then(nw.col(key)).alias(key),
            nw.when(nw.col("clear")).then(nearest).alias("bin"),
        ).drop("steps", "clear")

    def _decimal(self, bins: Floats) -> Floats:
        # 3 * 0.1 is 0.30000000000000004, whereas 3 / 10 is the float that 0.3 is read as.
        step = Fraction(repr(self.step))
        return bins * float(step.numerator) / float(step.denominator)


@dataclass(frozen=True)
class Precision:
    """The rounding that the policy asks for, and the cutoff that rounding must not blur."""

    resolution: float | None = 0
    """The step. None is automatic, and 0 is exact."""
    cutoff: float | Literal["median"] | None = None
    """Where decisions are drawn from the scores."""
    coarse: bool = False
    """The automatic step is a hundred times as large, since the label splits the cells too."""

    def may_round(self, rows: int) -> bool:
        return rows > MOST_EXACT_ROWS if self.resolution is None else self.resolution > 0


def rounding_for(
    precision: Precision,
    extremes: Extent,
    declared: Extent | None,
    count: Callable[[Rounding], Histogram],
    first_scores: Callable[[int], Floats],
) -> Rounding | None:
    """Choose how to round the scores, or return None if they stay exact.

    `extremes` are the lowest and highest score, and `declared` is the policy's range. `count`
    takes a pass over the data, and `first_scores` gives that many of the scores.
    """
    lowest, highest = extremes
    if math.isnan(lowest):
        return None

    @cache
    def histogram(step: float) -> Histogram:
        scores, people = count(Rounding(step))
        known = np.flatnonzero(~np.isnan(scores))
        order = known[np.argsort(scores[known], kind="stable")]
        return scores[order], people[order]

    def filled(step: float) -> int:
        # Continuous scores fill enough bins in their first rows, which spares a pass.
        first = Rounding(step).rounded(first_scores(4 * _FEWEST_BINS))
        if (seen := len(np.unique(first[~np.isnan(first)]))) >= _FEWEST_BINS:
            return seen
        return 1 + int(np.count_nonzero(np.diff(histogram(step)[0])))

    step = precision.resolution or _automatic_step(highest / _BINS - lowest / _BINS, filled)
    if not step:
        return None
    if precision.coarse and not precision.resolution:
        step = float(f"{100 * step:.0e}")
    if step < FINEST_STEP:
        raise InputError(
            f"{option('resolution')} is {step:g}, which is too fine to round to. "
            f"Pass {option('resolution', 0)} for exact scores."
        )
    cutoff = precision.cutoff
    centers = _median_scores(*histogram(step)) if cutoff == "median" else {cutoff}
    spared = [(center - step, center + step) for center in centers if center is not None]
    if declared or 0 <= lowest <= highest <= 1:
        return Rounding(step, tuple(spared), declared or (0, 1))
    if -step <= lowest <= highest <= 1 + step:
        # Scores that were all rounded into 0 to 1 would be taken to have that range.
        spared += [(-step, math.nextafter(0, -1)), (math.nextafter(1, 2), 1 + step)]
    return Rounding(step, tuple(spared))


def _automatic_step(ideal: float, filled_at: Callable[[float], int]) -> float:
    """Find a power of ten near `ideal` at which the scores fill enough bins, or else return 0.

    A few far scores would crowd all others into a few bins, so then the step is refined.
    Scores that fill few bins at every step take few values, and gain nothing from rounding.
    """
    if not ideal:
        return 0
    exponent = round(math.log10(ideal))
    for _ in range(1 + _REFINEMENTS):
        step = float(f"1e{exponent}")
        if not FINEST_STEP <= step <= 1 / FINEST_STEP:
            break
        filled = filled_at(step)
        if filled >= _FEWEST_BINS:
            return step
        exponent -= math.floor(math.log10(_BINS / filled))
    return 0


def _median_scores(scores: Floats, people: NDArray[np.int64]) -> set[float | None]:
    """Return the rounded scores of the one or two people at the median."""
    total = int(people.sum())
    if not total:
        return set()
    return set(scores[people.cumsum().searchsorted([(total + 1) // 2, total // 2 + 1])].tolist())
