"""Worst-case bounds, for people whose values or whose groups are missing."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from fairreport import stats
from fairreport.engine.cohorts import Cohort, Partition
from fairreport.engine.designs.evidence import Evidence, finite_or_none, interval, relative_gap
from fairreport.engine.designs.independent import ratio_bounds
from fairreport.engine.groups import Member, Pair, counts_of
from fairreport.engine.outcomes import favorable_and_decided
from fairreport.engine.plan import Plan, Step
from fairreport.records.findings import RatioFinding, UnknownRange, Verdict
from fairreport.records.verdicts import band_of, finding_verdict
from fairreport.stats.classical_tests import Counts
from fairreport.stats.guarded import Ends
from fairreport.tables.clean.groups import MISSING

# Points on the way from the lowest ratio to the highest, at which the verdict is also tried.
_INTERMEDIATE_POINTS = (0.25, 0.5, 0.75)


def missing_shares(plan: Plan, step: Step, pair: Pair) -> list[float]:
    """Return the share of each group that lacks a value which this measure needs."""
    return [member.cohort.missing_share(*plan.required_roles(step.measure)) for member in pair]


def worst_case_bounds(
    plan: Plan, step: Step, pair: Pair, bounds: Ends, shares: Sequence[float]
) -> Ends:
    """Widen bounds to hold whatever values these missing shares of the two groups have."""
    (group_share, reference_share), (low, high) = shares, bounds
    if not (most := max(group_share, reference_share)):
        return bounds
    if not step.measure.has_position:
        return -math.inf, math.inf
    if step.measure.shape == "ratio":
        # What each rate is multiplied by, if it counts all who are missing.
        rates = (float(plan.indicator_of(step).rate(member.cohort)) for member in pair)
        group_factor, reference_factor = (
            1 - s + s / (r or 1e-300) for s, r in zip(shares, rates, strict=True)
        )
        return low * (1 - group_share) / reference_factor, high * group_factor / (
            1 - reference_share or 1e-300
        )
    if step.measure.shape != "distance":
        return low + most * (-(step.measure.shape == "gap") - low), high + most * (1 - high)
    bottom, top = plan.method.score_range or (0, math.inf)
    log, p, width = plan.method.log, plan.policy.p, top - bottom
    high = min((math.log1p(high) if log else high) / width, 1) if width < math.inf else 1
    high = width * (high**p + min(most / (1 - 2 * plan.policy.trim), 1) * (1 - high**p)) ** (1 / p)
    return low * (1 - most), relative_gap(high) if log else high


def within_limit(plan: Plan, step: Step, bounds: Ends) -> bool:
    """Check that the bounds lie strictly within the step's limit."""
    low, high = band_of(step.measure, step.limit or 0, one_sided=plan.policy.one_sided)
    return low < bounds[0] and bounds[1] < high


def blanks_could_overturn(plan: Plan, step: Step, pair: Pair, evidence: Evidence) -> bool:
    """Check whether a pass would be lost if the missing values were the worst possible.

    Which group a blank belongs to is itself an estimate, so blanks cannot be taken as typical.
    """
    if not any(shares := missing_shares(plan, step, pair)):
        return False
    bounds = evidence.bounds(plan.policy.alpha)
    worst = worst_case_bounds(plan, step, pair, bounds, shares)
    return within_limit(plan, step, bounds) and not within_limit(plan, step, worst)


def unknown_range(
    plan: Plan, partition: Partition, group: Member, reference: Member, ratio: RatioFinding
) -> UnknownRange | None:
    """Return the range of the impact ratio over every assignment of the people of unknown group."""
    if not (partition.unknown.people and ratio.interval):
        return None
    # Those who could join each group: favorable, unfavorable, and with no known outcome.
    (up, down, undecided), (reference_up, reference_down, reference_undecided) = (
        _possible_members(partition, plan, member) for member in (group, reference)
    )
    shared = _possible_members(partition, plan, group, reference)[2]
    undecided, reference_undecided = undecided - shared, reference_undecided - shared
    k0, n0, k1, n1 = counts_of(group, reference)
    lowest = _lowest_ratio_counts(
        k0,
        n0 + down + undecided,
        k1 + reference_up + reference_undecided,
        n1 + reference_up + reference_undecided,
        shared,
    )
    mirrored = _lowest_ratio_counts(
        k1,
        n1 + reference_down + reference_undecided,
        k0 + up + undecided,
        n0 + up + undecided,
        shared,
    )
    highest = mirrored[2], mirrored[3], mirrored[0], mirrored[1]
    low, high = (
        finite_or_none(stats.disparate_impact(*counts).ratio) for counts in (lowest, highest)
    )
    if ratio.verdict is Verdict.NOT_ASSESSED:
        return UnknownRange(low=low, high=high, could_change=None)

    def assignments() -> Iterator[Counts]:
        yield from (lowest, highest)
        # An inconclusive finding may also be settled between the extremes, or by sheer numbers.
        yield k0 + up, n0 + up + down, k1, n1
        yield k0, n0, k1 + reference_up, n1 + reference_up + reference_down
        for part in _INTERMEDIATE_POINTS:
            a, b, c, d = (round(x + part * (y - x)) for x, y in zip(lowest, highest, strict=True))
            yield min(a, b), b, min(c, d), d

    changes = any(
        _verdict_with_counts(counts, ratio, plan) is not ratio.verdict for counts in assignments()
    )
    return UnknownRange(low=low, high=high, could_change=changes)


def _lowest_ratio_counts(k0: int, n0: int, k1: int, n1: int, free: int) -> Counts:
    """Return the counts with the lowest ratio, once `free` more people are assigned.

    Each joins the first group as unfavorable, or the second as favorable. The log of the ratio has
    one minimum in the number who join the second, found by calculus.
    """
    best = math.isqrt((n1 - k1) * (n1 + n0 + free)) - n1
    splits = {min(max(best + step, 0), free) for step in (0, 1)}
    options = [(k0, n0 + free - split, k1 + split, n1 + split) for split in sorted(splits)]
    return max(options, key=lambda counts: Fraction(counts[1] * counts[2], counts[3]))


def _possible_members(partition: Partition, plan: Plan, *members: Member) -> tuple[int, int, int]:
    """Count the people of unknown group who could belong to any one of these groups.

    The counts are of the favorable, the unfavorable, and those with no outcome.
    """
    unknown = partition.unknown
    if len(partition.attributes) > 1:
        fits = [
            np.isin(attribute.codes[unknown.cells], (MISSING, attribute.groups.index(part)))
            for member in members
            for attribute, part in zip(partition.attributes, member.cohort.parts, strict=True)
        ]
        unknown = Cohort(unknown.tally, unknown.cells[np.all(fits, axis=0)])
    favorable, decided = favorable_and_decided(unknown, plan.rule, plan.policy)
    return favorable, decided - favorable, unknown.people - decided


def _verdict_with_counts(counts: Counts, finding: RatioFinding, plan: Plan) -> Verdict:
    """Return the verdict that a ratio's finding would have with these counts."""
    bounds = interval(*ratio_bounds(counts, plan.policy.alpha))
    corrected = interval(*ratio_bounds(counts, plan.corrected_alpha))
    return finding_verdict(
        finding.model_copy(update={"bounds": bounds, "corrected_bounds": corrected})
    )
