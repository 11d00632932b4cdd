"""One group against its reference: each measure judged against its limit."""

import math
from bisect import bisect_left
from itertools import permutations
from typing import Any

import numpy as np

from fairreport.engine.cohorts import Cohort, whole_people
from fairreport.engine.designs.evidence import Evidence, finite
from fairreport.engine.designs.probable import widened_bounds
from fairreport.engine.groups import Layout, Member, Pair
from fairreport.engine.measures import BARE_EVIDENCE, EVIDENCE, between
from fairreport.engine.missing import missing_shares, passes, unknown_range, whatever_is_missing
from fairreport.engine.plan import Plan, Step
from fairreport.engine.sample_size import more_people
from fairreport.engine.scores import score_profile
from fairreport.records.findings import (
    Alternative,
    Comparison,
    DistanceFinding,
    Estimate,
    Finding,
    Interval,
    LabelFinding,
    Matching,
    NamedFinding,
    RatioFinding,
    Reason,
    ScoreProfile,
    Side,
    Verdict,
)
from fairreport.records.verdicts import combined_verdict, finding_verdict
from fairreport.settings.policy import FEWEST_SHOWN
from fairreport.stats.classical_tests import mantel_haenszel
from fairreport.stats.sample import dot, sum_by

_STEPS = 10_000


def beside(
    plan: Plan, group: Member, reference: Member, found: dict[str, Evidence | None]
) -> dict[str, Any]:
    """Further fields of the comparison. `found` has the evidence of each measure."""
    own, other = group.cohort, reference.cohort
    distance, ratio = found.get("distance"), found["impact_ratio"]
    alternatives = tuple(
        _alternative(plan, basis, distance and distance.others[basis], evidence)
        for basis, evidence in (ratio.others if ratio else {}).items()
    )
    if not (plan.setup.columns.control and group.enough_outcomes and reference.enough_outcomes):
        return {"alternatives": alternatives}
    design, scored = plan.design(own, raw=True), group.enough_scores and reference.enough_scores
    raw_distance = between(plan, own, other, plan.policy.p, design) if scored else None
    raw = _alternative(plan, "raw", raw_distance, design.ratio(plan.question(), own, other))
    return {"alternatives": (raw, *alternatives), "matching": _matching(plan, own, other)}


def _alternative(
    plan: Plan, basis: Any, distance: Evidence | None, ratio: Evidence | None
) -> Alternative:
    alpha = plan.policy.alpha
    return Alternative(
        basis=basis,
        distance=distance and distance.estimated(alpha),
        impact_ratio=ratio.estimated(alpha) if ratio else Estimate(),
    )


def _matching(plan: Plan, own: Cohort, other: Cohort) -> Matching:
    design, question, tally = plan.adjusted(own), plan.question(), own.tally
    sides = design.matched(own, other, question)
    lost, (people, weights) = sides[0].factors == 0, (sides[0].people, sides[0].weights)
    unmatched: dict[str, Any] = {
        "unmatched": whole_people(people[lost].sum()),
        "unmatched_weight": weights[lost].sum() / weights.sum() if own.weighted else None,
    }
    sizes = design.sizes(own, other, question)
    if not all(sizes):
        return Matching(**unmatched, strata=0, group=None, reference=None)
    group, reference = (
        Side(
            rate=min(
                dot(side.weights * side.factors, side.answers) / dot(side.weights, side.factors), 1
            ),
            profile=profile,
            effective_size=max(round(size, 6), 1),
        )
        for side, size, profile in zip(sides, sizes, _profiles(plan, own, other), strict=True)
    )
    tests: dict[str, Any] = {}
    if not own.weighted:
        counts = (
            sum_by(tally.bands[side.profiles], amounts, len(tally.strata[0].codes) + 1)[1:]
            for side in sides
            for amounts in (side.people * side.answers, side.people)
        )
        names = "odds_ratio", "mantel_haenszel_pvalue", "breslow_day_pvalue"
        tests = dict(zip(names, map(finite, mantel_haenszel(*counts)), strict=True))
    strata = len(np.unique(tally.profiles.strata[sides[0].profiles[~lost & (weights > 0)]]))
    return Matching(**unmatched, strata=strata, group=group, reference=reference, **tests)


def _profiles(plan: Plan, own: Cohort, other: Cohort) -> list[ScoreProfile | None]:
    design = plan.adjusted(own)
    if not (plan.scale and design.is_comparable(own, other)):
        return [None, None]
    fewest = max(FEWEST_SHOWN, plan.policy.min_group_size)
    samples = design.samples(own, other, plan.method._replace(log=False))
    return [
        score_profile(cohort, plan.scale.bin_edges, sample)
        if whole_people(side.people[side.factors > 0].sum()) >= fewest
        else None
        for cohort, side, sample in zip(
            (own, other), design.matched(own, other, None), samples, strict=True
        )
    ]


def largest_allowance(plan: Plan) -> float:
    """Return the `proxy_allowance` up to which an audit that is within would stay so."""
    allowance, judged = plan.policy.proxy_allowance, []
    for layout in (layout for layout in plan.layouts if layout.reference.cohort.share_of):
        for pair in permutations(layout.by_size, 2):
            # As in the verdict, a picked reference could have been the more favored of any two.
            if pair[0].rate <= pair[1].rate if layout.picked else pair[1] is layout.reference:
                for step in (step for step in plan.steps if step.limit):
                    found = BARE_EVIDENCE[step.measure.name](plan, step, *pair)
                    judged += [(step, pair, found.bounds(plan.policy.alpha))] if found else []

    def fails(steps: int) -> bool:
        recovered = (1 - steps / _STEPS) / (1 - allowance)
        for step, pair, (low, high) in judged:
            is_ratio = step.measure.shape == "ratio"
            middle = 0 if is_ratio else step.measure.parity
            low, high = widened_bounds(low - middle, high - middle, recovered, is_ratio=is_ratio)
            bounds, shares = (low + middle, high + middle), missing_shares(plan, step, pair)
            if not passes(plan, step, whatever_is_missing(plan, step, pair, bounds, shares)):
                return True
        return False

    first = bisect_left(range(_STEPS), True, math.ceil(allowance * _STEPS), key=fails)
    return max((first - 1) / _STEPS, allowance)


def blanks_could_overturn(plan: Plan, step: Step, pair: Pair, evidence: Evidence) -> bool:
    """Whether a pass would be lost if the missing values were the least convenient ones.

    Which group a blank belongs to is itself an estimate, so blanks cannot be taken as typical.
    """
    if not any(shares := missing_shares(plan, step, pair)):
        return False
    bounds = evidence.bounds(plan.policy.alpha)
    worst = whatever_is_missing(plan, step, pair, bounds, shares)
    return passes(plan, step, bounds) and not passes(plan, step, worst)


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
