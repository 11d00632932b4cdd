"""The errors of a score that predicts an amount, such as a price, a claim or a grade."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.evidence import Evidence
from fairreport.engine.groups import Member
from fairreport.engine.plan import Plan, Step
from fairreport.engine.quantities import Complete, Linearized, Quantity
from fairreport.records.amounts import AmountErrors, AmountScale, BandMeans
from fairreport.records.findings import Estimate, Reason
from fairreport.settings.policy import FEWEST_SHOWN
from fairreport.stats.guarded import Ends
from fairreport.stats.sample import Floats, Integers, Mask, dot

FEWEST_NONZERO = 20
"""A pass needs this many people in each group whose actual outcome is not 0."""
WITH_AMOUNTS = Complete("actual", None)
# With this share of the squares, the width of a range tells one person's error to an eighth.
_DOMINANT = 0.8
# The extreme that the bounds allow for is at most this many times the fifth most extreme error.
_BEYOND_FIFTH = 5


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
        held = everyone.has("score", "actual")
        errors, rows = Error((0, 0)).values(everyone)[held], everyone.counts[held]
        return 0.0 - _extreme(-errors, rows), _extreme(errors, rows)

    ends = everyone.cached("extreme errors", extremes)
    return AmountScale(extremes=ends, rounding=everyone.tally.label_rounding)


def _extreme(errors: Floats, rows: Integers) -> float:
    """Round the highest error up to 1, 2 or 5 times a power of ten. An outlier is not told."""
    top = np.argpartition(errors, max(len(errors) - FEWEST_SHOWN, 0))[-FEWEST_SHOWN:]
    highest = np.sort(errors[top].repeat(rows[top].clip(max=FEWEST_SHOWN)))[-FEWEST_SHOWN:]
    if not len(highest) or (value := min(highest[-1], _BEYOND_FIFTH * abs(highest[0]))) <= 0:
        return 0.0
    power = math.floor(math.log10(value))
    return next(end for step in (1, 2, 5, 10) if (end := float(f"{step}e{power}")) >= value)


def _error(plan: Plan, *, absolute: bool) -> Error:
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
        _error(plan, absolute=step.measure.name == "absolute_error"),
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
    cohort, error = member.cohort, _error(plan, absolute=False)
    design = plan.population.weighted_design(cohort, plan.policy, raw=True)
    held, rounding = cohort.has("score", "actual"), _rounding_error(cohort)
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
        absolute_error=estimate(_error(plan, absolute=True), rounding),
        actual_over_expected=ratio,
        calibration=tuple(
            band if band and band.people >= plan.policy.min_group_size else None for band in bands
        ),
    )


def band_cells(plan: Plan, cohort: Cohort) -> list[Mask]:
    """Mark the cells of each band of scores that have an actual outcome."""
    edges = [-math.inf, *(band.low or 0 for band in plan.population.bands[1:]), math.inf]
    scores, known = cohort.column("score"), cohort.has("actual")
    return [known & (scores >= low) & (scores < high) for low, high in pairwise(edges)]


def _means(cohort: Cohort, cells: Mask) -> BandMeans | None:
    weights = cohort.weights[cells].astype(np.float64)
    if not (total := float(weights.sum())):
        return None
    expected, actual = (dot(weights, cohort.column(r)[cells]) / total for r in ("score", "actual"))
    return BandMeans(people=cohort.people_in(cells), expected=expected, actual=actual)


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
        held = cohort.has("score", "actual")
        if not (weights := cohort.weights[held]).any():
            return False
        errors = Error((0, 0)).values(cohort)[held]
        errors -= np.average(errors, weights=weights)
        return _largest_share(cohort, held, errors, 2) > _DOMINANT or has_outlier(cohort, held)

    return cohort.cached("dominated", compute)


def has_outlier(cohort: Cohort, cells: Mask) -> bool:
    """Tell whether one person has more than half of the actual amounts in these cells."""
    return _largest_share(cohort, cells, cohort.column("actual")[cells], 1) > 0.5


def _largest_share(cohort: Cohort, cells: Mask, values: Floats, power: int) -> float:
    """Return the largest share that one person has in the sum of |weight × value| ** power."""
    terms, copies = cohort.weights[cells] * values, cohort.counts[cells]
    if "person" in cohort.tally.keys:
        terms = np.bincount(cohort.column("person")[cells], terms)
        copies = np.ones(len(terms), dtype=np.int64)
    each = np.abs(terms / copies) ** power
    return float(each.max(initial=0) / ((each * copies).sum() or 1))


def _rounding_error(cohort: Cohort) -> float:
    """Return the most by which rounding the scores and the label can have moved a mean error."""
    tally = cohort.tally
    if not tally.label_rounding:
        return tally.resolution / 2
    held = cohort.has("score", "actual")
    size = np.average(np.abs(cohort.column("actual")[held]), weights=cohort.weights[held])
    return tally.resolution / 2 + tally.label_rounding * float(size)


def _widened(evidence: Evidence, margin: float) -> Evidence:
    def bounds(alpha: float) -> Ends:
        low, high = evidence.bounds(alpha)
        return low - margin, high + margin

    return replace(evidence, bounds=bounds, pvalue=lambda limit: evidence.pvalue(limit - margin))
