"""Each row is an independent person of known group."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np

from fairreport import stats
from fairreport.engine.cache import remembering
from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.evidence import Evidence, widened
from fairreport.engine.outcomes import Question
from fairreport.stats import rates
from fairreport.stats.distance import between
from fairreport.stats.guarded import BINS, Ends, ranks_between
from fairreport.stats.rates import clopper_pearson
from fairreport.stats.sample import Floats, Sample
from fairreport.stats.transport import distance
from fairreport.stats.weighted_distance import AnySample, weighted_distance


class Bounder(NamedTuple):
    """How distances are bounded."""

    name: str
    score_range: Ends | None
    width: float
    """Of the central scores, which sets the step of a grid."""
    trim: float = 0
    log: bool = False
    """The scores' logarithms are compared. The range and the width are theirs."""
    bins: int = BINS
    """Of the grid on which a design's margins are found."""

    def gauged(self, scores: Floats) -> Floats:
        return np.log(scores).clip(*self.score_range or (-np.inf, np.inf)) if self.log else scores

    @property
    def gauge(self) -> "Bounder":
        """Without what no sample depends on, so that methods share their samples."""
        return self._replace(name="", trim=0, bins=BINS)


# For groups with more cells, an order that decides nothing has its interval found on a grid.
_GRID_FROM, _GRID_STEPS = 100_000, 20_000


class Independent:
    """Distances are cached, so a changed limit costs little. None means nobody to compare."""

    def __init__(self) -> None:
        self.distance = remembering(self._distance)
        self.wasserstein = remembering(self._wasserstein)
        self.point_distance = remembering(self._point_distance)
        self.best_cutoff = cache(
            lambda own, other: stats.best_cutoff_error_rate(own.sample, other.sample)
        )
        self._sample = cache(_sample)

    def _distance(
        self, own: Cohort, other: Cohort, p: float, method: Bounder, deciding: bool
    ) -> Evidence | None:
        if deciding or max(len(own.cells), len(other.cells)) <= _GRID_FROM:
            return of_distance(self.wasserstein(own, other, p, method))
        grid = method.width / _GRID_STEPS
        coarse = of_distance(self.wasserstein(own, other, p, method, grid))
        return replace(widened(coarse, grid), estimate=self.point_distance(own, other, p, method))

    def samples(self, own: Cohort, other: Cohort, method: Bounder) -> Sequence[AnySample]:
        """The scores as they are compared."""
        return [self._sample(each, 0, method.gauge) for each in (own, other)]

    def _point_distance(self, own: Cohort, other: Cohort, p: float, method: Bounder) -> float:
        x, y = (self._sample(cohort, 0, method.gauge) for cohort in (own, other))
        if not method.trim:
            return distance(x, y, p)
        first, second = (ranks_between(group, method.trim, 1 - method.trim) for group in (x, y))
        return weighted_distance(first, second, p)

    def _wasserstein(
        self, own: Cohort, other: Cohort, p: float, method: Bounder, grid: float = 0
    ) -> stats.WassersteinResult:
        x, y = (self._sample(each, grid, method.gauge) for each in (own, other))
        return between(x, y, p, method.name, method.score_range, method.trim)

    def ratio(self, question: Question, own: Cohort, other: Cohort) -> Evidence | None:
        counts = *question.people(own), *question.people(other)
        return ratio_of_counts(counts) if counts[1] and counts[3] else None

    def gap(self, question: Question, own: Cohort, other: Cohort) -> Evidence | None:
        counts = *question.people(own), *question.people(other)
        return gap_of_counts(counts) if counts[1] and counts[3] else None

    def variation(self, question: Question, own: Cohort, other: Cohort) -> Evidence | None:
        return _evidence_of(stats.total_variation(own.by_category, other.by_category))

    def rate(self, question: Question, cohort: Cohort) -> Evidence | None:
        count, of = question.people(cohort)
        return Evidence(count / of, partial(clopper_pearson, count, of)) if of else None


def _evidence_of(result: stats.WassersteinResult | stats.TotalVariationResult) -> Evidence:
    return Evidence(
        result.distance,
        lambda alpha: (result.lower_bound(alpha), result.upper_bound(alpha)),
        lambda limit: result.equivalence_test(limit).pvalue,
    )


def of_distance(result: stats.WassersteinResult) -> Evidence:
    return replace(_evidence_of(result), others={"paper": _evidence_of(result.paper)})


def _sample(cohort: Cohort, grid: float, method: Bounder) -> Sample:
    if not (grid or method.log):
        return cohort.sample
    scores, edges = method.gauged(cohort.sample.values), cohort.sample.edges
    if not grid:
        return Sample(scores, edges)
    steps = scores / grid
    np.rint(steps, out=steps)
    starts = np.concatenate(((0,), np.flatnonzero(steps[1:] != steps[:-1]) + 1, (len(steps),)))
    rounded = np.clip(steps[starts[:-1]] * grid, *(method.score_range or (-np.inf, np.inf)))
    return Sample(rounded, starts if edges is None else edges[starts])


def ratio_of_counts(counts: rates.Counts) -> Evidence:
    (k0, n0, k1, n1), ways = counts, _both_ways(counts)
    return Evidence(
        k0 * n1 / (k1 * n0) if k1 else None,
        partial(ratio_bounds, counts),
        lambda limit: max(rates.ratio_tail(way, 1 / limit) for way in ways),
        pvalue_from_below=lambda limit: rates.ratio_tail(ways[1], 1 / limit),
    )


def gap_of_counts(counts: rates.Counts) -> Evidence:
    k0, n0, k1, n1 = counts
    return Evidence(
        (k0 * n1 - k1 * n0) / (n0 * n1),
        partial(_gap_bounds, counts),
        lambda limit: max(rates.difference_tail(way, limit) for way in _both_ways(counts)),
    )


def _both_ways(counts: rates.Counts) -> tuple[rates.Counts, rates.Counts]:
    return counts, (*counts[2:], *counts[:2])


@lru_cache(maxsize=20_000)
def ratio_bounds(counts: rates.Counts, alpha: float) -> tuple[float, float]:
    """Each one-sided at alpha."""
    high, inverse = (rates.ratio_upper_bound(way, alpha) for way in _both_ways(counts))
    return 1 / inverse, high


@lru_cache(maxsize=20_000)
def _gap_bounds(counts: rates.Counts, alpha: float) -> tuple[float, float]:
    high, opposite = (rates.difference_upper_bound(way, alpha) for way in _both_ways(counts))
    return -opposite, high
