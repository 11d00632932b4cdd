"""The design for rounded rates, whose bounds hold for every count that fits them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.evidence import Evidence
from fairreport.engine.designs.independent import IndependentDesign
from fairreport.engine.designs.weighted import WeightedDesign
from fairreport.engine.outcomes import Indicator
from fairreport.tables.tally.rounded_rates import ROUNDED


def _settled(cohort: Cohort, decision: int) -> Cohort:
    """Return the cohort with one decision for all whose decision the rounding leaves open."""

    def compute() -> Cohort:
        keys = cohort.tally.keys
        decisions = np.where(keys[ROUNDED] == 1, np.int8(decision), keys["decision"])
        return Cohort(cohort.tally.with_keys(decision=decisions), cohort.cells, cohort.parts)

    return cohort.cached((ROUNDED, decision), compute)


def favorable_range(cohort: Cohort) -> tuple[int, int] | None:
    """Return the fewest and the most who may be favored, or None if their number is certain."""
    if ROUNDED not in cohort.tally.keys:
        return None
    low, high = (cohort.people_in(_settled(cohort, d).column("decision") == 1) for d in (0, 1))
    return (low, high) if low < high else None


def _extremes(group: Cohort, reference: Cohort) -> list[tuple[Cohort, Cohort]]:
    """Return the pair with the group at its lowest and the reference at its highest, and back."""
    return [(_settled(group, side), _settled(reference, 1 - side)) for side in (0, 1)]


def _spanning(likely: Evidence | None, extremes: Sequence[Evidence | None]) -> Evidence | None:
    """Keep an estimate, with the widest bounds and the largest p-values of all the counts."""
    if likely is None:
        return None
    cases = [likely, *filter(None, extremes)]

    def bounds(alpha: float) -> tuple[float, float]:
        lows, highs = zip(*(case.bounds(alpha) for case in cases), strict=True)
        return min(lows), max(highs)

    return replace(
        likely,
        bounds=bounds,
        pvalue=lambda limit: max(case.pvalue(limit) for case in cases),
        pvalue_from_below=lambda limit: max(case.pvalue_from_below(limit) for case in cases),
    )


class RoundedDesign(IndependentDesign):
    """Bounds rise with one group's count and fall with the other's, so the ends cover the rest."""

    def ratio(self, indicator: Indicator, group: Cohort, reference: Cohort) -> Evidence | None:
        bound, pairs = super().ratio, _extremes(group, reference)
        return _spanning(bound(indicator, group, reference), [bound(indicator, *p) for p in pairs])

    def gap(self, indicator: Indicator, group: Cohort, reference: Cohort) -> Evidence | None:
        bound, pairs = super().gap, _extremes(group, reference)
        return _spanning(bound(indicator, group, reference), [bound(indicator, *p) for p in pairs])


class RoundedWeightedDesign(RoundedDesign, WeightedDesign):
    """The same, with controls held equal."""
