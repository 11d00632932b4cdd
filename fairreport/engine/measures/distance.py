"""Measures of two groups' scores."""

from dataclasses import replace

import numpy as np

from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.evidence import Evidence, as_share, interval, share_of, widened
from fairreport.engine.designs.independent import Independent
from fairreport.engine.layout import Member
from fairreport.engine.plan import Plan, Step
from fairreport.records.findings import PaperTest, Tails
from fairreport.records.settings.policy import FEWEST_SHOWN
from fairreport.stats.methods.proved import ProvedBounds
from fairreport.stats.methods.trimmed import ranks_between
from fairreport.stats.sample import Floats, Sample

SCREENING_LEVELS = (np.arange(256) + 0.5) / 256


def between(
    plan: Plan, own: Cohort, other: Cohort, p: float, design: Independent | None = None
) -> Evidence | None:
    """Under another design than the cohorts' own, it decides nothing."""
    deciding = p == plan.policy.p and design is None
    method = plan.method
    if method.name == "proved" and p != 1:
        method = method._replace(name="guarded")
    found = (design or plan.design(own)).distance(own, other, p, method, deciding)
    found = found and widened(found, plan.scale.resolution if plan.scale else 0)
    return as_share(found) if found and method.log else found


def compared_quantiles(plan: Plan, cohort: Cohort) -> Floats:
    """A rough picture of a group's scores as the distance sees them."""
    levels = plan.policy.trim + (1 - 2 * plan.policy.trim) * SCREENING_LEVELS
    return plan.method.gauged(cohort.distribution.quantile(levels))


def _proved_bound(plan: Plan, own: Cohort, other: Cohort) -> float | None:
    policy, span = plan.policy, plan.method.score_range
    covered = span and policy.p == 1 and not policy.trim and plan.follows("proved")
    if not (span and covered and plan.scale):
        return None
    design = plan.design(own)
    x, y = design.samples(own, other, plan.method)
    assert isinstance(x, Sample) and isinstance(y, Sample)
    estimate = design.wasserstein(own, other, 1.0, plan.method).distance
    bound = ProvedBounds(x, y, estimate, span).upper(policy.alpha) + plan.scale.resolution
    return share_of(bound) if plan.method.log else bound


def _tails(plan: Plan, own: Cohort, other: Cohort) -> Tails | None:
    trim = plan.policy.trim
    if trim * min(own.scored, other.scored) < FEWEST_SHOWN:
        return None
    gaps = []
    for levels in ((0, trim), (1 - trim, 1)):
        parts = (
            ranks_between(e, *levels) for e in plan.design(own).samples(own, other, plan.method)
        )
        first, second = (float(np.average(each.values, weights=each.weights)) for each in parts)
        gaps.append(share_of(first - second) if plan.method.log else first - second)
    return Tails(lowest=gaps[0], highest=gaps[1])


def bare_distance(plan: Plan, _: Step, group: Member, reference: Member) -> Evidence | None:
    enough = group.enough_scores and reference.enough_scores
    return between(plan, group.cohort, reference.cohort, plan.policy.p) if enough else None


def distance(plan: Plan, step: Step, group: Member, reference: Member) -> Evidence | None:
    own, other, alpha = group.cohort, reference.cohort, plan.policy.alpha
    if not (found := bare_distance(plan, step, group, reference)):
        return None
    details: dict[str, object] = {
        name: each.estimated(alpha)
        for name, p in (("w1", 1.0), ("w2", 2.0))
        if (each := between(plan, own, other, p))
    }
    if paper := found.others.get("paper"):
        pvalue = None if step.limit is None else paper.pvalue(step.limit)
        rejected = None if pvalue is None else pvalue < alpha
        details["paper"] = PaperTest(
            interval=paper.interval(alpha / 2), pvalue=pvalue, rejected=rejected
        )
    details |= {"proved_bound": _proved_bound(plan, own, other), "tails": _tails(plan, own, other)}
    return replace(found, details=details)


def best_cutoff(plan: Plan, _: Step, group: Member, reference: Member) -> Evidence | None:
    if not (group.enough_scores and reference.enough_scores):
        return None
    result = plan.design(group.cohort).best_cutoff(group.cohort, reference.cohort)

    def bounds(alpha: float) -> tuple[float, float]:
        found = result.confidence_interval(1 - 2 * alpha)
        return found.low, found.high

    details: dict[str, object] = {"any_rule_error_rate": result.any_rule_rate}
    if span := result.any_rule_interval(1 - plan.policy.alpha):
        details["any_rule_interval"] = interval(span.low, span.high)
    return Evidence(result.rate, bounds, details=details)
