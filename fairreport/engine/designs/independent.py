"""The plain design, in which each row is an independent person of known group."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np

from fairreport import stats
from fairreport.engine.cache import cache_method
from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.evidence import Evidence
from fairreport.engine.outcomes import Indicator
from fairreport.stats import rates
from fairreport.stats.clt import AnyBounds
from fairreport.stats.distance import wasserstein_of_samples
from fairreport.stats.guarded import BINS, BinnedContrast, Ends, ranks_between
from fairreport.stats.rates import clopper_pearson
from fairreport.stats.sample import Floats, Sample
from fairreport.stats.transport import point_estimate
from fairreport.stats.weighted_distance import AnySample, weighted_distance

# Enough for one pair of groups, winsorized in every way that a trim needs.
_GRIDS_KEPT = 6


class DistanceMethod(NamedTuple):
    """The settings with which distances are bounded."""

    name: str
    score_range: Ends | None
    width: float
    """The spread of the central scores."""
    trim: float = 0
    log: bool = False
    """Whether logarithms are compared. The range and the width are then on that scale."""
    bins: int = BINS
    """The size of the grid on which a weighted design finds its margins."""

    def transform(self, scores: Floats) -> Floats:
        """Put scores on the scale on which they are compared."""
        return np.log(scores).clip(*self.score_range or (-np.inf, np.inf)) if self.log else scores

    @property
    def transform_only(self) -> "DistanceMethod":
        """A copy with only the settings that change a sample, so that methods share a cache."""
        return self._replace(name="", trim=0, bins=BINS)


class IndependentDesign:
    """Estimates and bounds for independent people, and the interface of every design.

    Distances are cached, so a changed limit costs little. A method returns None if there is nobody
    to compare.
    """

    def __init__(self) -> None:
        self.distance = cache_method(self._distance)
        self.wasserstein = cache_method(self._wasserstein)
        self.point_distance = cache_method(self._point_distance)
        self.best_cutoff = cache(
            lambda group, reference: stats.best_cutoff_error_rate(group.sample, reference.sample)
        )
        self._sample = cache(_prepare_sample)
        self._grid = lru_cache(_GRIDS_KEPT)(BinnedContrast.of_samples)

    def _distance(
        self,
        group: Cohort,
        reference: Cohort,
        p: float,
        method: DistanceMethod,
        decides_verdict: bool,
    ) -> Evidence | None:
        """Bound the Wasserstein distance of order p."""
        if decides_verdict or method.trim or method.name != "guarded":
            return _distance_evidence(self.wasserstein(group, reference, p, method))
        # Without the paper's test, the exact potentials are not needed.
        estimate = self.point_distance(group, reference, p, method)
        grid = self._grid(*self.samples(group, reference, method))
        return bounded_distance(estimate, grid.bounds(p, estimate, method.score_range))

    def samples(
        self, group: Cohort, reference: Cohort, method: DistanceMethod
    ) -> Sequence[AnySample]:
        """Return both cohorts' scores as they are compared."""
        return [self._sample(cohort, method.transform_only) for cohort in (group, reference)]

    def _point_distance(
        self, group: Cohort, reference: Cohort, p: float, method: DistanceMethod
    ) -> float:
        """Estimate the distance, without bounds."""
        x, y = (self._sample(cohort, method.transform_only) for cohort in (group, reference))
        if not method.trim:
            return point_estimate(x, y, p)
        first, second = (ranks_between(group, method.trim, 1 - method.trim) for group in (x, y))
        return weighted_distance(first, second, p)

    def _wasserstein(
        self, group: Cohort, reference: Cohort, p: float, method: DistanceMethod
    ) -> stats.WassersteinResult:
        x, y = (self._sample(cohort, method.transform_only) for cohort in (group, reference))
        return wasserstein_of_samples(
            x, y, p, method.name, method.score_range, method.trim, self._grid
        )

    def ratio(self, indicator: Indicator, group: Cohort, reference: Cohort) -> Evidence | None:
        """Bound the group's rate over the reference's."""
        counts = *indicator.count(group), *indicator.count(reference)
        return ratio_of_counts(counts) if counts[1] and counts[3] else None

    def gap(self, indicator: Indicator, group: Cohort, reference: Cohort) -> Evidence | None:
        """Bound the group's rate minus the reference's."""
        counts = *indicator.count(group), *indicator.count(reference)
        return gap_of_counts(counts) if counts[1] and counts[3] else None

    def variation(self, indicator: Indicator, group: Cohort, reference: Cohort) -> Evidence | None:
        """Bound the total variation distance between the categories of the decision."""
        return _evidence_of(stats.total_variation(group.by_category, reference.by_category))

    def rate(self, indicator: Indicator, cohort: Cohort) -> Evidence | None:
        """Bound one cohort's rate."""
        count, total = indicator.count(cohort)
        return Evidence(count / total, partial(clopper_pearson, count, total)) if total else None


def _evidence_of(result: stats.WassersteinResult | stats.TotalVariationResult) -> Evidence:
    return Evidence(
        result.distance,
        lambda alpha: (result.lower_bound(alpha), result.upper_bound(alpha)),
        lambda limit: result.equivalence_test(limit).pvalue,
    )


def _distance_evidence(result: stats.WassersteinResult) -> Evidence:
    """Wrap a distance as Evidence, with the paper's normal approximation as an alternative."""
    return replace(_evidence_of(result), others={"paper": _evidence_of(result.paper)})


def bounded_distance(distance: float, bounds: AnyBounds) -> Evidence:
    """Wrap a distance's bounds as Evidence, widened if need be to include the estimate."""
    return Evidence(
        distance,
        lambda alpha: (min(bounds.lower(alpha), distance), max(bounds.upper(alpha), distance)),
        bounds.pvalue,
    )


def _prepare_sample(cohort: Cohort, method: DistanceMethod) -> Sample:
    """Return a cohort's scores on the method's scale."""
    sample = cohort.sample
    return Sample(method.transform(sample.values), sample.edges) if method.log else sample


def ratio_of_counts(counts: rates.Counts) -> Evidence:
    """Bound the ratio of the rates k0/n0 and k1/n1 by the melded interval."""
    (k0, n0, k1, n1), ways = counts, _both_ways(counts)
    return Evidence(
        k0 * n1 / (k1 * n0) if k1 else None,
        partial(ratio_bounds, counts),
        lambda limit: max(rates.ratio_tail(way, 1 / limit) for way in ways),
        pvalue_from_below=lambda limit: rates.ratio_tail(ways[1], 1 / limit),
    )


def gap_of_counts(counts: rates.Counts) -> Evidence:
    """Bound the difference of the rates k0/n0 and k1/n1 by the melded interval."""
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
    """Return the melded bounds on a ratio of rates, each one-sided at alpha."""
    high, inverse = (rates.ratio_upper_bound(way, alpha) for way in _both_ways(counts))
    return 1 / inverse, high


@lru_cache(maxsize=20_000)
def _gap_bounds(counts: rates.Counts, alpha: float) -> tuple[float, float]:
    high, opposite = (rates.difference_upper_bound(way, alpha) for way in _both_ways(counts))
    return -opposite, high
