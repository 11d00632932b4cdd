"""Caveats on pairs of groups that no verdict covers, since neither of the two is the reference."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from fairreport.engine.designs.evidence import share_of
from fairreport.engine.layout import Layout, Member
from fairreport.engine.measures.distance import between, compared_quantiles
from fairreport.engine.plan import Plan
from fairreport.records.caveats import Caveat
from fairreport.records.settings.policy import Policy

# Up to this many candidate pairs, each is measured exactly.
_MOST_EXACT_PAIRS = 50


def widest_ratio(layout: Layout, policy: Policy) -> Iterator[Caveat]:
    """With a named reference, the other pair whose estimated ratio is furthest beyond the limit."""
    members = sorted(_besides_reference(layout, layout.with_outcomes), key=lambda m: m.rate)
    limit = Fraction(str(policy.min_impact_ratio))
    if len(members) > 1 and members[0].rate < limit * members[-1].rate:
        yield Caveat(
            code="other_pair_ratio",
            attribute=layout.partition.name,
            names=(members[0].name, members[-1].name),
            value=float(members[0].rate / members[-1].rate),
        )


def widest_distance(layout: Layout, plan: Plan) -> Iterator[Caveat]:
    """The other pair whose estimated distance is furthest beyond the limit."""
    limit, p = plan.policy.max_distance, plan.policy.p
    if limit is None or layout.reference not in layout.with_scores:
        return
    members = _besides_reference(layout, layout.with_scores)
    reach = np.array([_estimate(plan, m, layout.reference) for m in members])
    if plan.method.log:
        reach, limit = np.log1p(reach), math.log1p(limit)
    # By the triangle inequality, no other pair can be further apart than the limit.
    first, second = np.nonzero(np.triu(reach[:, None] + reach > limit, k=1))
    if len(first) > _MOST_EXACT_PAIRS:
        grids = np.array([compared_quantiles(plan, m.cohort) for m in members])
        rough = np.array([np.linalg.norm(grids - grid, ord=min(p, 8), axis=1) for grid in grids])
        kept = np.argsort(-rough[first, second], kind="stable")[:_MOST_EXACT_PAIRS]
        first, second = first[kept], second[kept]
    widest, names = limit, None
    for i, j in zip(first, second, strict=True):
        if reach[i] + reach[j] > widest:
            found = plan.design(members[i].cohort).point_distance(
                members[i].cohort, members[j].cohort, p, plan.method
            )
            if found > widest:
                widest, names = found, (members[i].name, members[j].name)
    if names:
        attribute, widest = layout.partition.name, share_of(widest) if plan.method.log else widest
        yield Caveat(code="other_pair_distance", attribute=attribute, names=names, value=widest)


def _estimate(plan: Plan, group: Member, reference: Member) -> float:
    found = between(plan, group.cohort, reference.cohort, plan.policy.p)
    return (found and found.estimate) or 0


def _besides_reference(layout: Layout, members: list[Member]) -> list[Member]:
    return [member for member in members if member is not layout.reference]
