"""The estimate and bounds of each measure, for one group against its reference.

A measure is a function of (plan, step, group, reference). It returns an Evidence, or None if there
are too few people. It gets its bounds from `plan.design`, and so works with weights, repeated
people, controls and group probabilities. `comparison` then judges it against the step's limit.
docs/development.md lists the steps to add one.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fairreport.engine.amounts import error_gap
from fairreport.engine.auc import auc_gap, group_auc
from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.evidence import (
    Evidence,
    as_relative_gap,
    interval,
    relative_gap,
    widen_for_rounding,
)
from fairreport.engine.designs.independent import IndependentDesign
from fairreport.engine.groups import Member
from fairreport.engine.matched import change_within_cases, shift_within_cases
from fairreport.engine.outcomes import Indicator
from fairreport.engine.plan import Plan, Step
from fairreport.records.findings import ErrorRates, PaperTest, Rate, Tails
from fairreport.settings.policy import FEWEST_SHOWN
from fairreport.stats.guarded import ranks_between
from fairreport.stats.proved import ProvedBounds
from fairreport.stats.sample import Floats, Sample

# The label that each of these distances is restricted to.
DISTANCE_LABELS = {"distance_favorable_label": 1, "distance_unfavorable_label": 0}
SCREENING_LEVELS = (np.arange(256) + 0.5) / 256


def distance(plan: Plan, step: Step, group: Member, reference: Member) -> Evidence | None:
    """Measure the Wasserstein distance, with the further figures that a certificate shows."""
    if not (evidence := distance_without_details(plan, step, group, reference)):
        return None
    cohorts, alpha = (group.cohort, reference.cohort), plan.policy.alpha
    details: dict[str, object] = {
        name: of_order.to_estimate(alpha)
        for name, p in (("w1", 1.0), ("w2", 2.0))
        if (of_order := distance_between(plan, *cohorts, p))
    }
    if paper := evidence.others.get("paper"):
        pvalue = None if step.limit is None else paper.pvalue(step.limit)
        rejected = None if pvalue is None else pvalue < alpha
        details["paper"] = PaperTest(
            interval=paper.interval(alpha / 2), pvalue=pvalue, rejected=rejected
        )
    details |= {"proved_bound": _proved_bound(plan, *cohorts), "tails": _tail_gaps(plan, *cohorts)}
    return replace(evidence, details=details)


def distance_without_details(
    plan: Plan, _: Step, group: Member, reference: Member
) -> Evidence | None:
    """Measure the Wasserstein distance alone, which is all that a verdict needs."""
    enough = group.enough_scores and reference.enough_scores
    return distance_between(plan, group.cohort, reference.cohort, plan.policy.p) if enough else None


def distance_within_label(
    plan: Plan, step: Step, group: Member, reference: Member
) -> Evidence | None:
    """Measure the distance among the people who have one label."""
    first, second = (
        member.cohort.by_label[DISTANCE_LABELS[step.measure.name]] for member in (group, reference)
    )
    enough = min(first.scored, second.scored) >= plan.policy.min_group_size
    return distance_between(plan, first, second, plan.policy.p) if enough else None


def impact_ratio(plan: Plan, _: Step, group: Member, reference: Member) -> Evidence | None:
    """Measure the group's favorable rate over the reference's."""
    if not (group.enough_outcomes and reference.enough_outcomes):
        return None
    ratio = plan.design(group.cohort).ratio(plan.indicator(), group.cohort, reference.cohort)
    if ratio and plan.policy.one_sided:
        return replace(ratio, pvalue=ratio.pvalue_from_below)
    return ratio


def rate_ratio(plan: Plan, step: Step, group: Member, reference: Member) -> Evidence | None:
    """Measure the group's rate of a bad event over the reference's, such as of wrong denials."""
    if not (group.enough_outcomes and reference.enough_outcomes):
        return None
    ratio = plan.design(group.cohort).ratio(plan.indicator_of(step), group.cohort, reference.cohort)
    return ratio and replace(ratio, pvalue=lambda limit: ratio.pvalue(1 / limit))


def balanced_error_rate(plan: Plan, _: Step, group: Member, reference: Member) -> Evidence | None:
    """Measure the error of guessing the group from the outcome: (1 + the gap in rates) / 2."""
    if not (group.enough_outcomes and reference.enough_outcomes):
        return None
    difference = plan.design(group.cohort).gap(plan.indicator(), group.cohort, reference.cohort)
    if difference is None:
        return None

    def bounds(alpha: float) -> tuple[float, float]:
        low, high = difference.bounds(alpha)
        return (1 + low) / 2, (1 + high) / 2

    def pvalue(limit: float) -> float:
        # Rates of 0 and 1 are the largest gap, but the melded p-value would treat them as none.
        return 1.0 if abs(difference.estimate or 0) >= 1 else difference.pvalue(1 - 2 * limit)

    return Evidence((1 + (difference.estimate or 0)) / 2, bounds, pvalue)


def total_variation(plan: Plan, _: Step, group: Member, reference: Member) -> Evidence | None:
    """Measure the total variation distance between the groups' categories of decision."""
    if not (group.enough_outcomes and reference.enough_outcomes):
        return None
    return plan.design(group.cohort).variation(plan.indicator(), group.cohort, reference.cohort)


def rate_gap(plan: Plan, step: Step, group: Member, reference: Member) -> Evidence | None:
    """Measure the group's rate minus the reference's, such as that of wrong denials."""
    indicator = plan.indicator_of(step)
    if not all(_has_enough(plan, indicator, member) for member in (group, reference)):
        return None
    difference = plan.design(group.cohort).gap(indicator, group.cohort, reference.cohort)
    if difference and step.limit:
        # Rates of 0 and 1 are the largest gap, but the melded p-value would treat them as none.
        certain = max(map(abs, difference.bounds(plan.policy.alpha))) >= 1
        return replace(difference, pvalue=lambda _: 1.0) if certain else difference
    return difference


def best_cutoff(plan: Plan, _: Step, group: Member, reference: Member) -> Evidence | None:
    """Measure the error of guessing the group by the best cutoff on the score."""
    if not (group.enough_scores and reference.enough_scores):
        return None
    result = plan.design(group.cohort).best_cutoff(group.cohort, reference.cohort)

    def bounds(alpha: float) -> tuple[float, float]:
        confidence = result.confidence_interval(1 - 2 * alpha)
        return confidence.low, confidence.high

    details: dict[str, object] = {"any_rule_error_rate": result.any_rule_rate}
    if span := result.any_rule_interval(1 - plan.policy.alpha):
        details["any_rule_interval"] = interval(span.low, span.high)
    return Evidence(result.rate, bounds, details=details)


# The function of each measure, by its name in MEASURES.
EVIDENCE: dict[str, Callable[[Plan, Step, Member, Member], Evidence | None]] = {
    "distance": distance,
    "impact_ratio": impact_ratio,
    "adverse_ratio": rate_ratio,
    "balanced_error_rate": balanced_error_rate,
    "predictability": balanced_error_rate,
    "total_variation": total_variation,
    "wrong_denials": rate_gap,
    "wrong_approvals": rate_gap,
    "precision": rate_gap,
    "calibration": rate_gap,
    "distance_favorable_label": distance_within_label,
    "distance_unfavorable_label": distance_within_label,
    "wrong_denials_ratio": rate_ratio,
    "wrong_approvals_ratio": rate_ratio,
    "auc": auc_gap,
    "mean_error": error_gap,
    "absolute_error": error_gap,
    "best_cutoff_error_rate": best_cutoff,
    "paired_gap": change_within_cases,
    "paired_shift": shift_within_cases,
    "flip_rate": change_within_cases,
}
# The same without details, which no verdict needs, for the many pairs that are not shown.
VERDICT_EVIDENCE = EVIDENCE | {"distance": distance_without_details}


def distance_between(
    plan: Plan, group: Cohort, reference: Cohort, p: float, design: IndependentDesign | None = None
) -> Evidence | None:
    """Bound the Wasserstein distance of order p between two cohorts, in the limit's units.

    `design` replaces the cohorts' own, for a figure that decides no verdict.
    """
    decides_verdict = p == plan.policy.p and design is None
    method = plan.method
    if method.name == "proved" and p != 1:
        method = method._replace(name="guarded")
    evidence = (design or plan.design(group)).distance(group, reference, p, method, decides_verdict)
    if evidence is None:
        return None
    evidence = widen_for_rounding(evidence, plan.scale.resolution if plan.scale else 0)
    return as_relative_gap(evidence) if method.log else evidence


def error_rates(plan: Plan, member: Member) -> ErrorRates:
    """Estimate one group's own error rates, precision and calibration."""
    design = plan.design(member.cohort, raw=True)

    def rate(indicator: Indicator) -> Rate:
        count, total = indicator.count(member.cohort)
        evidence = design.rate(indicator, member.cohort) if total else None
        return Rate(
            **dict(evidence.to_estimate(plan.policy.alpha)) if evidence else {},
            count=count,
            of=total,
        )

    names = "wrong_denials", "wrong_approvals", "precision"
    bands = (plan.indicator("calibration", band) for band in range(len(plan.population.bands)))
    return ErrorRates(
        **{name: rate(plan.indicator(name)) for name in names},
        auc=group_auc(plan, member),
        calibration=tuple(
            rate(band) if _has_enough(plan, band, member) else None for band in bands
        ),
    )


def screening_quantiles(plan: Plan, cohort: Cohort) -> Floats:
    """Return a fixed grid of a cohort's quantiles, trimmed and scaled as for the distance."""
    levels = plan.policy.trim + (1 - 2 * plan.policy.trim) * SCREENING_LEVELS
    return plan.method.transform(cohort.distribution.quantile(levels))


def _has_enough(plan: Plan, indicator: Indicator, member: Member) -> bool:
    """Check that a group has enough people for this rate."""
    least = plan.policy.min_group_size if indicator.band else 1
    return member.enough_outcomes and indicator.count(member.cohort)[1] >= least


def _proved_bound(plan: Plan, group: Cohort, reference: Cohort) -> float | None:
    """Return the proved upper bound on W_1, or None where its proof does not apply."""
    policy, span = plan.policy, plan.method.score_range
    covered = span and policy.p == 1 and not policy.trim and plan.supports("proved")
    if not (span and covered and plan.scale):
        return None
    design = plan.design(group)
    x, y = design.samples(group, reference, plan.method)
    assert isinstance(x, Sample) and isinstance(y, Sample)
    estimate = design.wasserstein(group, reference, 1.0, plan.method).distance
    bound = ProvedBounds(x, y, estimate, span).upper(policy.alpha) + plan.scale.resolution
    return relative_gap(bound) if plan.method.log else bound


def _tail_gaps(plan: Plan, group: Cohort, reference: Cohort) -> Tails | None:
    """Return the gap in mean scores in each trimmed tail, unless too few people are in it."""
    trim = plan.policy.trim
    if trim * min(group.scored, reference.scored) < FEWEST_SHOWN:
        return None
    gaps = []
    for levels in ((0, trim), (1 - trim, 1)):
        samples = plan.design(group).samples(group, reference, plan.method)
        parts = (ranks_between(sample, *levels) for sample in samples)
        first, second = (float(np.average(part.values, weights=part.weights)) for part in parts)
        gaps.append(relative_gap(first - second) if plan.method.log else first - second)
    return Tails(lowest=gaps[0], highest=gaps[1])
