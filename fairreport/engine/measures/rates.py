"""Measures of two groups' rates of favorable outcomes."""

from dataclasses import replace

from fairreport.engine.designs.evidence import Evidence
from fairreport.engine.layout import Member
from fairreport.engine.plan import Plan, Step


def impact_ratio(plan: Plan, _: Step, group: Member, reference: Member) -> Evidence | None:
    if not (group.enough_outcomes and reference.enough_outcomes):
        return None
    found = plan.design(group.cohort).ratio(plan.question(), group.cohort, reference.cohort)
    return (
        replace(found, pvalue=found.pvalue_from_below) if found and plan.policy.one_sided else found
    )


def adverse_ratio(plan: Plan, step: Step, group: Member, reference: Member) -> Evidence | None:
    if not (group.enough_outcomes and reference.enough_outcomes):
        return None
    found = plan.design(group.cohort).ratio(plan.question_of(step), group.cohort, reference.cohort)
    return found and replace(found, pvalue=lambda limit: found.pvalue(1 / limit))


def balanced_error_rate(plan: Plan, _: Step, group: Member, reference: Member) -> Evidence | None:
    """It is (1 + the gap in rates) / 2."""
    if not (group.enough_outcomes and reference.enough_outcomes):
        return None
    gap = plan.design(group.cohort).gap(plan.question(), group.cohort, reference.cohort)
    if gap is None:
        return None

    def bounds(alpha: float) -> tuple[float, float]:
        low, high = gap.bounds(alpha)
        return (1 + low) / 2, (1 + high) / 2

    def pvalue(limit: float) -> float:
        # The melded tail takes two rates that are certain for no evidence of a gap.
        return 1.0 if abs(gap.estimate or 0) >= 1 else gap.pvalue(1 - 2 * limit)

    return Evidence((1 + (gap.estimate or 0)) / 2, bounds, pvalue)


def total_variation(plan: Plan, _: Step, group: Member, reference: Member) -> Evidence | None:
    if not (group.enough_outcomes and reference.enough_outcomes):
        return None
    return plan.design(group.cohort).variation(plan.question(), group.cohort, reference.cohort)
