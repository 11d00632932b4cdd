"""The estimate and bounds of each measure, for one group against its reference."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.evidence import Evidence, as_share, interval, share_of, widened
from fairreport.engine.designs.independent import Independent
from fairreport.engine.groups import Member
from fairreport.engine.outcomes import Question
from fairreport.engine.plan import Plan, Step
from fairreport.records.findings import ErrorRates, PaperTest, Rate, Tails
from fairreport.settings.policy import FEWEST_SHOWN
from fairreport.stats.guarded import ranks_between
from fairreport.stats.proved import ProvedBounds
from fairreport.stats.sample import Floats, Sample

# The label that each of these distances is restricted to.
LABELS = {"distance_favorable_label": 1, "distance_unfavorable_label": 0}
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
        first, second = (float(np.average(part.values, weights=part.weights)) for part in parts)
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


def error_rates(plan: Plan, member: Member) -> ErrorRates:
    design = plan.design(member.cohort, raw=True)

    def rate(question: Question) -> Rate:
        count, of = question.people(member.cohort)
        found = design.rate(question, member.cohort) if of else None
        return Rate(**dict(found.estimated(plan.policy.alpha)) if found else {}, count=count, of=of)

    names = "wrong_denials", "wrong_approvals", "precision"
    bands = (plan.question("calibration", at) for at in range(len(plan.population.bands)))
    return ErrorRates(
        **{name: rate(plan.question(name)) for name in names},
        calibration=tuple(
            rate(band) if _has_enough(plan, band, member) else None for band in bands
        ),
    )


def _has_enough(plan: Plan, question: Question, member: Member) -> bool:
    least = plan.policy.min_group_size if question.band else 1
    return member.enough_outcomes and question.people(member.cohort)[1] >= least


def gap(plan: Plan, step: Step, group: Member, reference: Member) -> Evidence | None:
    question = plan.question_of(step)
    if not all(_has_enough(plan, question, each) for each in (group, reference)):
        return None
    found = plan.design(group.cohort).gap(question, group.cohort, reference.cohort)
    if found and step.limit:
        # The melded tail takes two rates that are certain for no evidence of a gap.
        certain = max(map(abs, found.bounds(plan.policy.alpha))) >= 1
        return replace(found, pvalue=lambda _: 1.0) if certain else found
    return found


def distance_within_label(
    plan: Plan, step: Step, group: Member, reference: Member
) -> Evidence | None:
    own, other = (
        member.cohort.by_label[LABELS[step.measure.name]] for member in (group, reference)
    )
    enough = min(own.scored, other.scored) >= plan.policy.min_group_size
    return between(plan, own, other, plan.policy.p) if enough else None


EVIDENCE: dict[str, Callable[[Plan, Step, Member, Member], Evidence | None]] = {
    "distance": distance,
    "impact_ratio": impact_ratio,
    "adverse_ratio": adverse_ratio,
    "balanced_error_rate": balanced_error_rate,
    "predictability": balanced_error_rate,
    "total_variation": total_variation,
    "wrong_denials": gap,
    "wrong_approvals": gap,
    "precision": gap,
    "calibration": gap,
    "distance_favorable_label": distance_within_label,
    "distance_unfavorable_label": distance_within_label,
    "best_cutoff_error_rate": best_cutoff,
}
# Without the details that no verdict rests on, for the many pairs that are judged and not shown.
BARE_EVIDENCE = EVIDENCE | {"distance": bare_distance}
