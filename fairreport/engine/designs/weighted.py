"""Weighted rows, or several rows for each person: the plain bounds, at the effective sizes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.evidence import Evidence, widened
from fairreport.engine.designs.independent import BothWays, Bounder, Independent, of_distance
from fairreport.engine.designs.sides import SideSums, Strata
from fairreport.engine.outcomes import Question
from fairreport.engine.remembering import remembering
from fairreport.stats.comparison import WassersteinResult
from fairreport.stats.designs.effective import (
    Cells,
    Totals,
    effective_counts,
    effective_samples,
    joined,
    lowered,
    raised,
)
from fairreport.stats.designs.mix import Stratified, from_the_mix
from fairreport.stats.methods.trimmed import Ends
from fairreport.stats.rates.disparity import clopper_pearson
from fairreport.stats.sample import Floats
from fairreport.stats.transport.weighted import WeightedSample

# Past this many scores the bounds are found on a grid of as many steps, and widened by one step.
_MOST_EXACT = 30_000
_STEPS_IF_NOT_DECIDING = 5000
# Enough for every rate of one pair, so that a reference is summed only once.
_SIDES_KEPT = 256


class Scored(NamedTuple):
    """What the distances of one pair share, whatever their order."""

    cells: list[Cells]
    strata: list[Strata]
    samples: list[WeightedSample]
    heavy_shares: tuple[float, float]
    most_distinct: int


class Weighted(Independent):
    def __init__(self) -> None:
        super().__init__()
        self._scored = remembering(self._with_scores, most=1)
        self.side = remembering(self._side, most=_SIDES_KEPT)

    def _side(self, cohort: Cohort, question: Question | None) -> SideSums:
        return SideSums.of(cohort, question, self.strata_of(cohort))

    def strata_of(self, cohort: Cohort) -> Strata | None:
        """Each cell's stratum, if the reference is weighted to the group's mix of them."""
        return None

    def sides(
        self, own: Cohort, other: Cohort, question: Question | None
    ) -> tuple[SideSums, SideSums]:
        """As they are compared."""
        return self.side(own, question), self.side(other, question)

    def scored_cells(self, own: Cohort, other: Cohort) -> tuple[list[Cells], list[Strata]]:
        """Those that are compared, and their strata if they have any."""
        return [with_a_score(own), with_a_score(other)], []

    def _with_scores(self, own: Cohort, other: Cohort, gauge: Bounder) -> Scored | None:
        sides = self.sides(own, other, None)
        if not all(len(each.weights) for each in sides):
            return None
        cells, strata = self.scored_cells(own, other)
        both = [(gauge.gauged(scores), weights, squares) for scores, weights, squares in cells]
        return Scored(
            both,
            strata,
            [WeightedSample(scores, weights, 1) for scores, weights, _ in both],
            _heavy_shares(own, other, sides),
            max(int(np.count_nonzero(scores[1:] != scores[:-1])) for scores, _, _ in both),
        )

    def samples(self, own: Cohort, other: Cohort, method: Bounder) -> list[WeightedSample]:
        scored = self._scored(own, other, method)
        assert scored
        return scored.samples

    def _distance(
        self, own: Cohort, other: Cohort, p: float, method: Bounder, deciding: bool
    ) -> Evidence | None:
        if not (scored := self._scored(own, other, method)):
            return None
        steps = _MOST_EXACT if deciding else _STEPS_IF_NOT_DECIDING
        grid = method.width / steps if scored.most_distinct > _MOST_EXACT else 0
        found = of_distance(weighted_result(scored, p, method, grid))
        if not grid:
            return found
        return replace(widened(found, grid), estimate=self.point_distance(own, other, p, method))

    def both_ways(self, question: Question, own: Cohort, other: Cohort) -> BothWays | None:
        sides = self.sides(own, other, question)
        x, y = (each.stratified for each in sides)
        if not (len(x.weights) and len(y.weights)):
            return None
        mix = 0 if self.strata_of(own) is None else _mix_of_rates(x, y)
        first, second = (effective_counts(*each[1:], mix) for each in (x, y))
        heavy, other_heavy = _heavy_shares(own, other, sides)
        return BothWays(
            (*first, *second),
            (*raised(*first, heavy), *lowered(*second, other_heavy)),
            (*raised(*second, other_heavy), *lowered(*first, heavy)),
        )

    def rate(self, question: Question, cohort: Cohort) -> Evidence | None:
        side = self.side(cohort, question)
        if not len(side.weights):
            return None
        count, of = effective_counts(side.weights, side.squares, side.answers)
        heavy = side.totals.heavy_share
        low, high = lowered(count, of, heavy), raised(count, of, heavy)
        return Evidence(
            count / of,
            lambda alpha: (clopper_pearson(*low, alpha)[0], clopper_pearson(*high, alpha)[1]),
        )


def with_a_score(cohort: Cohort) -> Cells:
    scores = cohort.scored_cells[0]
    weights = np.asarray(cohort.weights[: len(scores)], dtype=np.float64)
    return scores, weights, cohort.summed("square")[: len(scores)] if cohort.weighted else weights


def weighted_result(
    scored: Scored, p: float, method: Bounder, grid: float = 0
) -> WassersteinResult:
    def sized(*spans: Ends | None) -> tuple[WeightedSample, WeightedSample]:
        """Each group at its effective size, with its scores kept within its span."""
        (x, x_runs), (y, y_runs) = (
            joined(cells, grid, span) for cells, span in zip(scored.cells, spans, strict=True)
        )

        def mix(first: Floats, second: Floats) -> float:
            if not scored.strata:
                return 0
            return from_the_mix(
                Stratified(scored.strata[0], *scored.cells[0][1:], first.repeat(x_runs)),
                Stratified(scored.strata[1], *scored.cells[1][1:], second.repeat(y_runs)),
            )

        return effective_samples(x, y, p, scored.heavy_shares, mix)

    return method.result(*sized(method.score_range, method.score_range), p, sized)


def _as_sampled(cohort: Cohort) -> Totals:
    if "totals" not in cohort.remembered:
        sums = cohort.heads, *(cohort.summed(n, "count") for n in ("weight", "square", "cube"))
        cohort.remembered["totals"] = Totals(*(float(each.sum()) for each in sums))
    found: Totals = cohort.remembered["totals"]
    return found


def _heavy_shares(
    own: Cohort, other: Cohort, sides: tuple[SideSums, SideSums]
) -> tuple[float, float]:
    """Each group's own, or what the other's sampling suggests, if that is more."""
    first, second = (each.totals for each in sides)
    return (
        max(first.heavy_share, _as_sampled(other).heavy_share_among(first.people)),
        max(second.heavy_share, _as_sampled(own).heavy_share_among(second.people)),
    )


def _mix_of_rates(x: Stratified, y: Stratified) -> float:
    """The larger of that for a gap and that for a ratio."""
    own, other = (float(np.average(each.values, weights=each.weights)) for each in (x, y))
    return max(
        from_the_mix(x._replace(values=a * x.values), y._replace(values=-b * y.values))
        for a, b in ((1, 1), (other, own))
    )
