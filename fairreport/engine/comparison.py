"""One group against its reference: each measure judged against its limit.

`compare` takes the plan's steps in turn. For each, `measures.EVIDENCE` gives an estimate and its
bounds, `_reason_against_pass` says what bars a pass whatever the bounds are, and `finding_verdict`
sets the bounds against the limit. A new measure needs nothing here: its finding goes into
`label_findings` if it needs labels, and otherwise into `other_findings`.
"""

from typing import Any

from fairreport.engine.design_details import design_fields
from fairreport.engine.designs.evidence import Evidence
from fairreport.engine.groups import Layout, Member, Pair
from fairreport.engine.measures import EVIDENCE, VERDICT_EVIDENCE
from fairreport.engine.missing import blanks_could_overturn, unknown_range
from fairreport.engine.plan import Plan, Step
from fairreport.engine.sample_size import estimate_more_people
from fairreport.records.findings import (
    Comparison,
    DistanceFinding,
    Estimate,
    Finding,
    LabelFinding,
    NamedFinding,
    RatioFinding,
    Reason,
    Verdict,
)
from fairreport.records.verdicts import combined_verdict, finding_verdict


def compare(plan: Plan, layout: Layout, group: Member) -> Comparison:
    """Judge one group against the layout's reference on every step of the plan."""
    pair = group, layout.reference
    fields: dict[str, Any] = {"distance": None, "balanced_error_rate": Estimate()}
    limited, evidence_by_measure = [], {}
    for step in plan.steps:
        measure, evidence = step.measure, EVIDENCE[step.measure.name](plan, step, *pair)
        evidence_by_measure[measure.name] = evidence
        if measure.shape == "level":
            if evidence:
                fields |= {
                    measure.name: evidence.to_estimate(plan.policy.alpha),
                    **evidence.details,
                }
            continue
        finding = _judge(plan, step, pair, evidence)
        if step.limit:
            limited.append(finding)
        if isinstance(finding, NamedFinding):
            field = "label_findings" if measure.needs_labels else "other_findings"
            fields.setdefault(field, []).append(finding)
        else:
            fields[measure.name] = finding
    if plan.setup.columns.designs:
        fields |= design_fields(plan, *pair, evidence_by_measure)
    if plan.supports("unknown_range"):
        ratio = fields["impact_ratio"]
        fields["unknown_range"] = unknown_range(plan, layout.partition, *pair, ratio)
    return Comparison(
        attribute=layout.partition.name,
        group=group.name,
        reference=layout.reference.name,
        n=group.cohort.used,
        reference_n=layout.reference.cohort.used,
        verdict=combined_verdict(limited),
        **fields,
    )


def has_verdict(plan: Plan, step: Step, pair: Pair, verdict: Verdict) -> bool:
    """Check whether `compare` would find one step within, or outside, from only those bounds."""
    if (evidence := VERDICT_EVIDENCE[step.measure.name](plan, step, *pair)) is None:
        return False
    alpha = plan.corrected_alpha if verdict is Verdict.OUTSIDE else plan.policy.alpha
    bounds, reason = evidence.interval(alpha), _reason_against_pass(plan, step, pair, evidence)
    finding = _make_finding(plan, step, reason=reason, bounds=bounds, corrected_bounds=bounds)
    return finding_verdict(finding) is verdict


def _judge(plan: Plan, step: Step, pair: Pair, evidence: Evidence | None) -> Finding:
    """Turn a step's evidence into a finding with a verdict."""
    if evidence is None:
        return _make_finding(plan, step, reason=_why_unmeasured(plan, step, pair))
    fields = {**dict(evidence.to_estimate(plan.policy.alpha)), **evidence.details}
    # Each bound on a gap takes an integral, which is wasted where there is no limit.
    if step.limit or step.measure.shape != "gap" or step.measure.needs:
        fields["bounds"] = evidence.interval(plan.policy.alpha)
        fields["corrected_bounds"] = evidence.interval(plan.corrected_alpha)
    if step.measure.name not in Comparison.model_fields and "linear" in evidence.others:
        fields["linear_estimate"] = evidence.others["linear"].estimate
    # Numerical integration can give slightly more than 1.
    pvalue = min(evidence.pvalue(step.limit), 1) if step.limit else None
    finding = _make_finding(
        plan, step, reason=_reason_against_pass(plan, step, pair, evidence), pvalue=pvalue, **fields
    )
    verdict = finding_verdict(finding)
    needed = None
    # With group probabilities the estimates disagree however many people there are.
    if verdict is Verdict.INCONCLUSIVE and "linear" not in evidence.others:
        needed = estimate_more_people(plan, finding, (_size(step, pair[0]), _size(step, pair[1])))
    return finding.model_copy(update={"verdict": verdict, "more_people": needed})


def _make_finding(plan: Plan, step: Step, **fields: Any) -> Finding:
    """Build the kind of finding that records this measure, with no verdict yet."""
    fields |= {"verdict": Verdict.NOT_ASSESSED, "limit": step.limit}
    if step.measure.name == "distance":
        return DistanceFinding(p=plan.policy.p, **fields)
    if step.measure.name == "impact_ratio":
        return RatioFinding(one_sided=plan.policy.one_sided, **fields)
    kind = LabelFinding if step.measure.needs_labels else NamedFinding
    return kind(measure=step.measure.name, band=step.band, **fields)


def _reason_against_pass(plan: Plan, step: Step, pair: Pair, evidence: Evidence) -> Reason | None:
    """Return why a finding cannot be within whatever its bounds are, or None if it can."""
    if any(member.exclusion_reason for member in pair):
        return "excluded"
    if step.limit is None:
        return "no_limit"
    group_missing, reference_missing = (
        member.cohort.missing_share(*plan.required_roles(step.measure)) for member in pair
    )
    if max(group_missing, reference_missing) > plan.policy.max_missing_share:
        return "too_many_missing"
    if evidence.obstacle:
        return evidence.obstacle
    if group_missing + (1 - group_missing) * evidence.unmatched > plan.policy.max_missing_share:
        return "too_many_unmatched"
    unbounded = (
        step.measure.shape == "distance" and plan.scale and plan.scale.bars_within(plan.policy)
    )
    if unbounded:
        return "range_unknown"
    if any(member.weak for member in pair):
        return "weak_probabilities"
    estimated = pair[0].cohort.probable_group and plan.population.is_estimated
    overturned = estimated and blanks_could_overturn(plan, step, pair, evidence)
    return "blanks_could_overturn" if overturned else None


def _why_unmeasured(plan: Plan, step: Step, pair: Pair) -> Reason:
    """Return the reason that a step has no evidence."""
    if pair[0].exclusion_reason:
        return "excluded"
    enough = all(_size(step, member) >= plan.policy.min_group_size for member in pair)
    unmatched = enough and plan.setup.columns.holds_equal and not step.measure.needs_labels
    return "too_many_unmatched" if unmatched else "too_small"


def _size(step: Step, member: Member) -> int:
    """Count the people of a group whom this measure can use."""
    if step.measure.needs_labels:
        return member.cohort.used
    return member.cohort.scored if step.measure.on == "scores" else member.decided
