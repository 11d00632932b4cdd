"""The errors of a score that predicts an amount, such as a price, a claim or a grade."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from fairreport.engine.cohorts import Cohort, whole_people
from fairreport.engine.designs.evidence import Evidence
from fairreport.engine.groups import Member
from fairreport.engine.plan import Plan, Step
from fairreport.engine.quantities import Complete, Linearized, Quantity
from fairreport.records.amounts import AmountErrors, AmountScale, BandMeans
from fairreport.records.findings import Estimate, Reason
from fairreport.settings.policy import FEWEST_SHOWN
from fairreport.stats.guarded import Ends
from fairreport.stats.sample import Floats, Indices, Integers, Mask, dot

FEWEST_NONZERO = 30
"""A pass needs this many people in each group whose actual outcome is not 0."""
WITH_AMOUNTS = Complete("actual", None)
# With this share of the squares, the width of a range tells one person's error to an eighth.
_DOMINANT = 0.8
# A sample understates a long tail, so the span of its five most extreme errors is stretched. The
# result is capped at a multiple of the fifth, so that it tells nothing of an outlier.
_STRETCH, _MOST_TIMES_FIFTH = 3, 20

Cells = Mask | Indices | slice


@dataclass(frozen=True)
class Error(Quantity):
    """The score less the actual outcome. Values beyond the ends stay as they are."""

    among: Complete = WITH_AMOUNTS
    absolute: bool = False

    @property
    def possible(self) -> Ends:
        return 0 if self.absolute else -math.inf, math.inf

    def values(self, cohort: Cohort) -> Floats:
        errors = cohort.column("score") - cohort.column("actual")
        return np.asarray(np.abs(errors) if self.absolute else errors)


@dataclass(frozen=True)
class ActualOverExpected(Error):
    """The mean actual outcome over the mean score. The ends are those of the errors."""

    def linearized(self, cohort: Cohort, held: Mask | slice, shares: Floats) -> Linearized | None:
        scores, actual = (cohort.column(role)[held] for role in ("score", "actual"))
        if (expected := dot(shares, scores)) <= 0:
            return None
        ratio, (low, high) = dot(shares, actual) / expected, self.ends
        values = ratio + (actual - ratio * scores) / expected
        return values, (ratio - high / expected, ratio - low / expected)


def amount_scale(plan: Plan) -> AmountScale | None:
    """Return what the bounds on errors assume, or None if the label is not an amount."""
    everyone = plan.population.whole.everyone
    if "actual" not in everyone.tally.keys:
        return None

    def extremes() -> Ends:
        held = WITH_AMOUNTS.cells(everyone)
        errors, rows = Error((0, 0)).values(everyone)[held], everyone.counts[held]
        return 0.0 - _extreme(-errors, rows), _extreme(errors, rows)

    ends = everyone.cached("extreme errors", extremes)
    return AmountScale(extremes=ends, rounding=everyone.tally.label_rounding)


def _extreme(errors: Floats, rows: Integers) -> float:
    """Extrapolate beyond the highest errors, and round up to 1, 2 or 5 times a power of ten."""
    top = np.argpartition(errors, max(len(errors) - FEWEST_SHOWN, 0))[-FEWEST_SHOWN:]
    highest = np.sort(errors[top].repeat(rows[top].clip(max=FEWEST_SHOWN)))[-FEWEST_SHOWN:]
    fifth, first = highest[[0, -1]].tolist() if len(highest) else (0, 0)
    if (value := min(fifth + _STRETCH * (first - fifth), _MOST_TIMES_FIFTH * abs(fifth))) <= 0:
        return 0.0
    power = math.floor(math.log10(value))
    return next(end for step in (1, 2, 5, 10) if (end := float(f"{step}e{power}")) >= value)


def error_of(plan: Plan, measure: str) -> Error:
    """Return the quantity whose means a measure compares."""
    absolute = measure == "absolute_error"
    scale = amount_scale(plan)
    assert scale
    low, high = scale.extremes
    return Error((0, max(-low, high)) if absolute else (low, high), absolute=absolute)


def error_gap(plan: Plan, step: Step, group: Member, reference: Member) -> Evidence | None:
    """Measure the group's mean error, or mean absolute error, less the reference's."""
    if not (_has_enough(plan, group) and _has_enough(plan, reference)):
        return None
    cohorts, error = (
        (group.cohort, reference.cohort),
        error_of(plan, step.measure.name),
    )
    if not (gap := plan.weighted_design(group.cohort).mean_gap(error, *cohorts)):
        return None
    gap = _widened(gap, sum(map(_rounding_error, cohorts)))
    obstacle: Reason | None = None
    if any(map(is_dominated, cohorts)):
        obstacle = "one_amount_dominates"
    if min(map(count_nonzero, cohorts)) < FEWEST_NONZERO:
        obstacle = "too_few_amounts"
    return replace(gap, obstacle=obstacle)


def amount_errors(plan: Plan, member: Member) -> AmountErrors | None:
    """Estimate one group's own errors, or return None if it has too few people."""
    if "actual" not in member.cohort.tally.keys or not _has_enough(plan, member):
        return None
    cohort, error = member.cohort, error_of(plan, "mean_error")
    design = plan.population.weighted_design(cohort, plan.policy, raw=True)
    held, rounding = WITH_AMOUNTS.cells(cohort), _rounding_error(cohort)
    if not (whole := _means(cohort, held)):
        return None

    def estimate(quantity: Quantity, margin: float) -> Estimate:
        mean = design.mean(quantity, cohort)
        return _widened(mean, margin).to_estimate(plan.policy.alpha) if mean else Estimate()

    ratio = None
    if whole.expected > 0 and plan.population.whole.everyone.scored_cells[0][0] >= 0:
        margin = rounding * max(abs(whole.actual) / whole.expected, 1) / whole.expected
        ratio = estimate(ActualOverExpected(error.ends), margin)
    bands = (_means(cohort, cells) for cells in band_cells(plan, cohort))
    return AmountErrors(
        **dict(whole),
        mean_error=estimate(error, rounding),
        absolute_error=estimate(error_of(plan, "absolute_error"), rounding),
        actual_over_expected=ratio,
        calibration=tuple(
            band if band and band.people >= plan.policy.min_group_size else None for band in bands
        ),
    )


def band_cells(plan: Plan, cohort: Cohort) -> list[Cells]:
    """Select the cells of each band of scores that have an actual outcome."""
    edges = [-math.inf, *(band.low or 0 for band in plan.population.bands[1:]), math.inf]
    bands = [slice(*ends) for ends in pairwise(cohort.scored_cells[0].searchsorted(edges))]
    if isinstance(held := WITH_AMOUNTS.cells(cohort), slice):
        return [*bands]
    return [band.start + np.flatnonzero(held[band]) for band in bands]


def _means(cohort: Cohort, cells: Cells) -> BandMeans | None:
    weights = cohort.weights[cells]
    if not (total := float(weights.sum())):
        return None
    expected, actual = (dot(weights, cohort.column(r)[cells]) / total for r in ("score", "actual"))
    people = whole_people(float(cohort.headcounts[cells].sum()))
    return BandMeans(people=people, expected=expected, actual=actual)


def _has_enough(plan: Plan, member: Member) -> bool:
    """Check the group's size, and that the table shows how large an amount can be."""
    return (
        member.enough_scores
        and WITH_AMOUNTS.count(member.cohort)[1] >= plan.policy.min_group_size
        and count_nonzero(plan.population.whole.everyone) >= FEWEST_NONZERO
    )


def count_nonzero(cohort: Cohort) -> int:
    """Count the people with a score whose actual outcome is not 0, such as those with a claim."""
    return WITH_AMOUNTS.count(cohort)[0]


def is_dominated(cohort: Cohort) -> bool:
    """Tell whether one person has half of the actual amounts, or most of the errors' variance."""

    def compute() -> bool:
        held = WITH_AMOUNTS.cells(cohort)
        if not (weights := cohort.weights[held]).any():
            return False
        errors = Error((0, 0)).values(cohort)[held]
        errors -= dot(weights, errors) / weights.sum()
        return _largest_share(cohort, held, errors, 2) > _DOMINANT or has_outlier(cohort, held)

    return cohort.cached("dominated", compute)


def has_outlier(cohort: Cohort, cells: Cells) -> bool:
    """Tell whether one person has more than half of the actual amounts in these cells."""
    return _largest_share(cohort, cells, cohort.column("actual")[cells], 1) > 0.5


def _largest_share(cohort: Cohort, cells: Cells, values: Floats, power: int) -> float:
    """Return the largest share that one person has in the sum of |weight × value| ** power."""
    terms, copies = cohort.weights[cells] * values, cohort.counts[cells].astype(np.float64)
    if "person" in cohort.tally.keys:
        terms = np.bincount(cohort.column("person")[cells], terms)
        copies = np.ones(len(terms))
    each = np.abs(terms / copies) ** power
    return float(each.max(initial=0) / (dot(each, copies) or 1))


def _rounding_error(cohort: Cohort) -> float:
    """Return the most by which rounding the scores and the label can have moved a mean error."""
    tally = cohort.tally
    if not tally.label_rounding:
        return tally.resolution / 2
    held = WITH_AMOUNTS.cells(cohort)
    weights = cohort.weights[held]
    size = dot(weights, np.abs(cohort.column("actual")[held])) / (weights.sum() or 1)
    return tally.resolution / 2 + tally.label_rounding * float(size)


def _widened(evidence: Evidence, margin: float) -> Evidence:
    def bounds(alpha: float) -> Ends:
        low, high = evidence.bounds(alpha)
        return low - margin, high + margin

    return replace(evidence, bounds=bounds, pvalue=lambda limit: evidence.pvalue(limit - margin))
