"""Bounds that hold whatever the values of some missing people are."""

import math
from collections.abc import Sequence

from fairreport.engine.designs.evidence import share_of
from fairreport.engine.layout import Pair
from fairreport.engine.plan import Plan, Step
from fairreport.records.verdicts import band_of

Ends = tuple[float, float]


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
