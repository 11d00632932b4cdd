"""Each row is an independent person of known group."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np

from fairreport import stats
from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.evidence import Evidence, widened
from fairreport.engine.outcomes import Question
from fairreport.engine.remembering import remembering
from fairreport.stats.closeness import closeness_pvalue
from fairreport.stats.comparison import Cut, between, trimmed_between
from fairreport.stats.methods.table import ScoreRange
from fairreport.stats.methods.trimmed import ranks_between
from fairreport.stats.rates import melded
from fairreport.stats.rates.disparity import clopper_pearson
from fairreport.stats.sample import Floats, Sample
from fairreport.stats.transport.cost import AnySample, distance
from fairreport.stats.transport.weighted import WeightedSample, weighted_distance


class Bounder(NamedTuple):
    """How distances are bounded."""

    name: str
    score_range: ScoreRange
    width: float
    """Of the central scores, which sets the step of a grid."""
    trim: float = 0
    log: bool = False
    """The scores' logarithms are compared. The range and the width are theirs."""

    def gauged(self, scores: Floats) -> Floats:
        return np.log(scores).clip(*self.score_range or (-np.inf, np.inf)) if self.log else scores

    def result(
        self, x: AnySample, y: AnySample, p: float, cut: Cut | None = None
    ) -> stats.WassersteinResult:
        if self.trim:
            return trimmed_between(x, y, p, self.name, self.score_range, self.trim, cut)
        return between(x, y, p, self.name, self.score_range)


class BothWays(NamedTuple):
    """The counts for an estimate, its upper bound, and the upper bound with the groups swapped."""

    seen: melded.Counts
    upward: melded.Counts
    downward: melded.Counts


# For groups with more cells, an order that decides nothing has its interval found on a grid.
_GRID_FROM, _GRID_STEPS = 100_000, 20_000


class Independent:
    """Distances are cached, so a changed limit costs little. None means nobody to compare."""

    def __init__(self) -> None:
        self.distance = remembering(self._distance)
        self.wasserstein = remembering(self._wasserstein)
        self.point_distance = remembering(self._point_distance)
        self.closeness = cache(lambda own, other: closeness_pvalue(own.sample, other.sample))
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
        """The scores as they are compared, though not at their effective sizes."""
        return [self._sample(each, 0, _gauge(method)) for each in (own, other)]

    def _point_distance(self, own: Cohort, other: Cohort, p: float, method: Bounder) -> float:
        x, y = self.samples(own, other, method)
        if method.trim:
            x, y = (ranks_between(each, method.trim, 1 - method.trim) for each in (x, y))
        if isinstance(x, Sample) and isinstance(y, Sample):
            return distance(x, y, p)
        assert isinstance(x, WeightedSample) and isinstance(y, WeightedSample)
        return weighted_distance(x, y, p)

    def _wasserstein(
        self, own: Cohort, other: Cohort, p: float, method: Bounder, grid: float = 0
    ) -> stats.WassersteinResult:
        x, y = (self._sample(each, grid, _gauge(method)) for each in (own, other))
        return method.result(x, y, p)

    def both_ways(self, question: Question, own: Cohort, other: Cohort) -> BothWays | None:
        k0, n0, k1, n1 = *question.people(own), *question.people(other)
        return BothWays((k0, n0, k1, n1), (k0, n0, k1, n1), (k1, n1, k0, n0)) if n0 and n1 else None

    def ratio(self, question: Question, own: Cohort, other: Cohort) -> Evidence | None:
        if not (found := self.both_ways(question, own, other)):
            return None
        (k0, n0, k1, n1), ways = found.seen, (found.upward, found.downward)
        return Evidence(
            k0 * n1 / (k1 * n0) if k1 else None,
            partial(_ratio_bounds, ways),
            lambda limit: max(melded.ratio_tail(each, 1 / limit) for each in ways),
            pvalue_from_below=lambda limit: melded.ratio_tail(found.downward, 1 / limit),
        )

    def gap(self, question: Question, own: Cohort, other: Cohort) -> Evidence | None:
        if not (found := self.both_ways(question, own, other)):
            return None
        (k0, n0, k1, n1), ways = found.seen, (found.upward, found.downward)
        return Evidence(
            (k0 * n1 - k1 * n0) / (n0 * n1),
            partial(_gap_bounds, ways),
            lambda limit: max(melded.difference_tail(each, limit) for each in ways),
        )

    def rate(self, question: Question, cohort: Cohort) -> Evidence | None:
        count, of = question.people(cohort)
        return Evidence(count / of, partial(clopper_pearson, count, of)) if of else None


def of_distance(result: stats.WassersteinResult) -> Evidence:
    def plain(each: stats.WassersteinResult) -> Evidence:
        return Evidence(
            each.distance,
            lambda alpha: (each.lower_bound(alpha), each.upper_bound(alpha)),
            lambda limit: each.equivalence_test(limit).pvalue,
        )

    return replace(plain(result), others={"paper": plain(result.paper)})


def _gauge(method: Bounder) -> Bounder:
    """Without what no sample depends on, so that methods share their samples."""
    return method._replace(name="", trim=0)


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


def ratio_bounds(counts: melded.Counts, alpha: float) -> tuple[float, float]:
    """Each one-sided at alpha."""
    return _ratio_bounds((counts, (counts[2], counts[3], counts[0], counts[1])), alpha)


@lru_cache(maxsize=20_000)
def _ratio_bounds(ways: tuple[melded.Counts, ...], alpha: float) -> tuple[float, float]:
    high, inverse = (melded.ratio_upper_bound(each, alpha) for each in ways)
    return 1 / inverse, high


@lru_cache(maxsize=20_000)
def _gap_bounds(ways: tuple[melded.Counts, ...], alpha: float) -> tuple[float, float]:
    high, opposite = (melded.difference_upper_bound(each, alpha) for each in ways)
    return -opposite, high
