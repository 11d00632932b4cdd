"""Bounds that hold whatever the groups or outcomes of some missing people are."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from fairreport import stats
from fairreport.engine.cohorts import Cohort, Partition
from fairreport.engine.designs.evidence import finite, interval, share_of
from fairreport.engine.designs.independent import ratio_bounds
from fairreport.engine.groups import Member, Pair, counts_of
from fairreport.engine.outcomes import favorable_and_decided
from fairreport.engine.plan import Plan, Step
from fairreport.records.findings import RatioFinding, UnknownRange, Verdict
from fairreport.records.verdicts import band_of, finding_verdict
from fairreport.stats.classical_tests import Counts
from fairreport.stats.guarded import Ends
from fairreport.tables.clean.groups import MISSING

_PATH = (0.25, 0.5, 0.75)


def missing_shares(plan: Plan, step: Step, pair: Pair) -> list[float]:
    return [member.cohort.missing_share(*plan.roles(step.measure)) for member in pair]


def whatever_is_missing(
    plan: Plan, step: Step, pair: Pair, bounds: Ends, shares: Sequence[float]
) -> Ends:
    """Widen bounds for these shares of the two groups, whose values could be any."""
    (own, other), (low, high) = shares, bounds
    if not (most := max(own, other)):
        return bounds
    if step.measure.shape == "ratio":
        # What each rate is multiplied by, if it counts all who are missing.
        adverse = step.measure.name == "adverse_ratio"
        rates = (float(1 - member.rate if adverse else member.rate) for member in pair)
        own_up, other_up = (1 - s + s / (r or 1e-300) for s, r in zip(shares, rates, strict=True))
        return low * (1 - own) / other_up, high * own_up / (1 - other or 1e-300)
    if step.measure.shape != "distance":
        return low + most * (-(step.measure.shape == "gap") - low), high + most * (1 - high)
    bottom, top = plan.method.score_range or (0, math.inf)
    log, p, width = plan.method.log, plan.policy.p, top - bottom
    high = min((math.log1p(high) if log else high) / width, 1) if width < math.inf else 1
    high = width * (high**p + min(most / (1 - 2 * plan.policy.trim), 1) * (1 - high**p)) ** (1 / p)
    return low * (1 - most), share_of(high) if log else high


def passes(plan: Plan, step: Step, bounds: Ends) -> bool:
    """Whether the bounds lie within the step's limit."""
    low, high = band_of(step.measure, step.limit or 0, one_sided=plan.policy.one_sided)
    return low < bounds[0] and bounds[1] < high


def unknown_range(
    plan: Plan, partition: Partition, group: Member, reference: Member, found: RatioFinding
) -> UnknownRange | None:
    if not (partition.unknown.people and found.interval):
        return None
    # Those who could join each group: favorable, unfavorable, and with no known outcome.
    (up, down, own_open), (other_up, other_down, other_open) = (
        _candidates(partition, plan, member) for member in (group, reference)
    )
    shared = _candidates(partition, plan, group, reference)[2]
    own_open, other_open = own_open - shared, other_open - shared
    k0, n0, k1, n1 = counts_of(group, reference)
    lowest = _lowest(
        k0, n0 + down + own_open, k1 + other_up + other_open, n1 + other_up + other_open, shared
    )
    mirrored = _lowest(
        k1, n1 + other_down + other_open, k0 + up + own_open, n0 + up + own_open, shared
    )
    highest = mirrored[2], mirrored[3], mirrored[0], mirrored[1]
    low, high = (finite(stats.disparate_impact(*each).ratio) for each in (lowest, highest))
    if found.verdict is Verdict.NOT_ASSESSED:
        return UnknownRange(low=low, high=high, could_change=None)

    def assignments() -> Iterator[Counts]:
        yield from (lowest, highest)
        # An inconclusive finding may also be settled between the extremes, or by sheer numbers.
        yield k0 + up, n0 + up + down, k1, n1
        yield k0, n0, k1 + other_up, n1 + other_up + other_down
        for part in _PATH:
            a, b, c, d = (round(x + part * (y - x)) for x, y in zip(lowest, highest, strict=True))
            yield min(a, b), b, min(c, d), d

    changes = any(_verdict(each, found, plan) is not found.verdict for each in assignments())
    return UnknownRange(low=low, high=high, could_change=changes)


def _lowest(k0: int, n0: int, k1: int, n1: int, free: int) -> Counts:
    """Each free person joins the first group as unfavorable, or the second as favorable.

    The log of the ratio has one minimum in the number who join the second, found by calculus.
    """
    best = math.isqrt((n1 - k1) * (n1 + n0 + free)) - n1
    splits = {min(max(best + step, 0), free) for step in (0, 1)}
    options = [(k0, n0 + free - split, k1 + split, n1 + split) for split in sorted(splits)]
    return max(options, key=lambda each: Fraction(each[1] * each[2], each[3]))


def _candidates(partition: Partition, plan: Plan, *members: Member) -> tuple[int, int, int]:
    """Among the people who could belong to each of these groups."""
    unknown = partition.unknown
    if len(partition.attributes) > 1:
        fits = [
            np.isin(each.codes[unknown.cells], (MISSING, each.groups.index(part)))
            for member in members
            for each, part in zip(partition.attributes, member.cohort.parts, strict=True)
        ]
        unknown = Cohort(unknown.tally, unknown.cells[np.all(fits, axis=0)])
    favorable, decided = favorable_and_decided(unknown, plan.rule, plan.policy)
    return favorable, decided - favorable, unknown.people - decided


def _verdict(counts: Counts, like: RatioFinding, plan: Plan) -> Verdict:
    bounds = interval(*ratio_bounds(counts, plan.policy.alpha))
    corrected = interval(*ratio_bounds(counts, plan.corrected_alpha))
    return finding_verdict(
        like.model_copy(update={"bounds": bounds, "corrected_bounds": corrected})
    )
