"""One group against its reference: each measure's evidence, judged against its limit."""

from typing import Any

from fairreport.engine.designs.evidence import Evidence
from fairreport.engine.layout import Layout, Member, Pair
from fairreport.engine.measures.alternatives import beside
from fairreport.engine.measures.probable_groups import blanks_could_overturn
from fairreport.engine.measures.sample_size import more_people
from fairreport.engine.measures.table import BARE_EVIDENCE, EVIDENCE
from fairreport.engine.measures.unknowns import unknown_range
from fairreport.engine.plan import Plan, Step
from fairreport.records.findings import (
    Comparison,
    DistanceFinding,
    Estimate,
    Finding,
    Interval,
    LabelFinding,
    NamedFinding,
    RatioFinding,
    Reason,
    Verdict,
)
from fairreport.records.verdicts import combined_verdict, finding_verdict


def compare(plan: Plan, layout: Layout, group: Member) -> Comparison:
    pair = group, layout.reference
    fields: dict[str, Any] = {"distance": None, "balanced_error_rate": Estimate()}
    limited, found = [], {}
    for step in plan.steps:
        measure, evidence = step.measure, EVIDENCE[step.measure.name](plan, step, *pair)
        found[measure.name] = evidence
        if measure.shape == "level":
            if evidence:
                fields |= {measure.name: evidence.estimated(plan.policy.alpha), **evidence.details}
            continue
        finding = _judged(plan, step, pair, evidence)
        limited += [finding] if step.limit else []
        if isinstance(finding, NamedFinding):
            home = "label_findings" if measure.needs_labels else "other_findings"
            fields.setdefault(home, []).append(finding)
        else:
            fields[measure.name] = finding
    if plan.setup.columns.designs:
        fields |= beside(plan, *pair, found)
    if plan.follows("unknown_range"):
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


def verdict_on(plan: Plan, step: Step, pair: Pair) -> Verdict:
    """The verdict that `compare` would give this step, for a fraction of the work."""
    if (evidence := BARE_EVIDENCE[step.measure.name](plan, step, *pair)) is None:
        return Verdict.NOT_ASSESSED
    reason = _reason(plan, step, pair, evidence)
    return finding_verdict(_finding(plan, step, reason=reason, **_bounds(plan, evidence)))


def _bounds(plan: Plan, evidence: Evidence) -> dict[str, Interval]:
    levels = {"bounds": plan.policy.alpha, "corrected_bounds": plan.corrected_alpha}
    return {name: evidence.interval(alpha) for name, alpha in levels.items()}


def _judged(plan: Plan, step: Step, pair: Pair, evidence: Evidence | None) -> Finding:
    if evidence is None:
        return _finding(plan, step, reason=_why_unmeasured(plan, step, pair))
    fields = {**dict(evidence.estimated(plan.policy.alpha)), **evidence.details}
    # Each bound on a gap takes an integral, which is wasted where there is no limit.
    if step.limit or step.measure.shape != "gap":
        fields |= _bounds(plan, evidence)
    if step.measure.name not in Comparison.model_fields and "linear" in evidence.others:
        fields["linear_estimate"] = evidence.others["linear"].estimate
    # An integral can come out a hair above 1.
    pvalue = min(evidence.pvalue(step.limit), 1) if step.limit else None
    found = _finding(
        plan, step, reason=_reason(plan, step, pair, evidence), pvalue=pvalue, **fields
    )
    verdict = finding_verdict(found)
    # More people do not bring the two estimates from probabilities together.
    open_ = verdict is Verdict.INCONCLUSIVE and "linear" not in evidence.others
    needed = (
        more_people(plan, found, (_size(step, pair[0]), _size(step, pair[1]))) if open_ else None
    )
    return found.model_copy(update={"verdict": verdict, "more_people": needed})


def _finding(plan: Plan, step: Step, **fields: Any) -> Finding:
    fields |= {"verdict": Verdict.NOT_ASSESSED, "limit": step.limit}
    if step.measure.name == "distance":
        return DistanceFinding(p=plan.policy.p, **fields)
    if step.measure.name == "impact_ratio":
        return RatioFinding(one_sided=plan.policy.one_sided, **fields)
    kind = LabelFinding if step.measure.needs_labels else NamedFinding
    return kind(measure=step.measure.name, band=step.band, **fields)


def _size(step: Step, member: Member) -> int:
    if step.measure.needs_labels:
        return member.cohort.used
    return member.cohort.scored if step.measure.on == "scores" else member.decided


def _why_unmeasured(plan: Plan, step: Step, pair: Pair) -> Reason:
    if pair[0].exclusion_reason:
        return "excluded"
    enough = all(_size(step, each) >= plan.policy.min_group_size for each in pair)
    unmatched = enough and plan.setup.columns.control and not step.measure.needs_labels
    return "too_many_unmatched" if unmatched else "too_small"


def _reason(plan: Plan, step: Step, pair: Pair, evidence: Evidence) -> Reason | None:
    if any(member.exclusion_reason for member in pair):
        return "excluded"
    if step.limit is None:
        return "no_limit"
    own, other = (member.cohort.missing_share(*plan.roles(step.measure)) for member in pair)
    if max(own, other) > plan.policy.max_missing_share:
        return "too_many_missing"
    if own + (1 - own) * evidence.unmatched > plan.policy.max_missing_share:
        return "too_many_unmatched"
    unbounded = (
        step.measure.shape == "distance" and plan.scale and plan.scale.bars_within(plan.policy)
    )
    if unbounded:
        return "range_unknown"
    if any(member.weak for member in pair):
        return "weak_probabilities"
    estimated = pair[0].cohort.share_of and plan.population.is_estimated
    overturned = estimated and blanks_could_overturn(plan, step, pair, evidence)
    return "blanks_could_overturn" if overturned else None
