"""Running a plan: the record of an audit, before its doubts and optional sections."""

from typing import Any

import numpy as np

from fairreport import progress
from fairreport.engine.all_pairs import judge_pairs
from fairreport.engine.amounts import amount_errors, amount_scale
from fairreport.engine.caveats import caveats_of
from fairreport.engine.cohorts import Cohort
from fairreport.engine.comparison import compare
from fairreport.engine.design_details import largest_allowance
from fairreport.engine.designs.rounded import favorable_range
from fairreport.engine.exposure import count_lists, group_exposure
from fairreport.engine.groups import Layout, Member
from fairreport.engine.measures import error_rates
from fairreport.engine.plan import Plan
from fairreport.records.audit import Attribute, AuditRecord, Design, Group, Method, Rows
from fairreport.records.findings import Caveat, Comparison, Split, Verdict, sort_caveats
from fairreport.records.verdicts import blocking_caveats, combined_verdict
from fairreport.settings.policy import FEWEST_SHOWN
from fairreport.threads import parallel_map
from fairreport.version import __version__

# Each doubt, and the weaker caveat about the same thing that it replaces.
_REPLACED = {"same_scores": "too_close", "all_favored": "everybody_favored"}


def run_plan(plan: Plan) -> AuditRecord:
    """Compare every group with its reference, and build the record with its caveats and verdict."""
    population, setup, tally = plan.population, plan.setup, plan.population.tally
    compared = _compare_all(plan)
    pairs = {layout: judge_pairs(plan, layout, of_layout) for layout, of_layout in compared.items()}
    comparisons = tuple(comparison for of_layout in compared.values() for comparison in of_layout)
    other_pairs = tuple(comparison for results in pairs.values() for comparison in results.outside)
    caveats = caveats_of(plan, comparisons, pairs)
    judged = [
        finding for comparison in (*comparisons, *other_pairs) for finding in comparison.findings
    ]
    verdict = combined_verdict(judged, blocking_caveats(caveats, plan.policy))
    audit = AuditRecord(
        audited_with=__version__,
        verdict=verdict,
        rows=Rows(read=population.everyone.people, used=population.grouped.used),
        digest=tally.digest,
        policy=setup.policy,
        columns=setup.columns,
        reading=setup.reading,
        read_as=tally.read_as,
        rows_of_counts=tally.rows_of_counts,
        descriptions=dict(tally.descriptions),
        method=Method(name=plan.method.name),
        tests=plan.tests,
        scale=plan.scale,
        outcome=plan.rule,
        attributes=tuple(
            _attribute_record(plan, layout, pairs[layout].alike) for layout in plan.layouts
        ),
        comparisons=comparisons,
        other_pairs=other_pairs,
        caveats=caveats,
        favorable_label=tally.favorable.get("label"),
        score_bands=population.bands,
        amounts=amount_scale(plan),
        design=_design_record(plan, verdict) if setup.columns.designs else None,
    )
    return with_splits(audit)


def with_doubts(audit: AuditRecord, doubts: list[Caveat]) -> AuditRecord:
    """Add doubts in place of the weaker caveats that they repeat, and judge the audit again."""
    replaced = {_REPLACED.get(doubt.code) for doubt in doubts}
    kept = (caveat for caveat in audit.caveats if caveat.code not in replaced)
    audit = audit.model_copy(update={"caveats": sort_caveats([*kept, *doubts])}).pooled
    if audit.design and audit.verdict is not Verdict.WITHIN:
        design = audit.design.model_copy(update={"largest_allowance": None})
        return audit.model_copy(update={"design": design})
    return audit


def _compare_all(plan: Plan) -> dict[Layout, list[Comparison]]:
    """Compare each layout's groups with its reference, in parallel.

    The layouts take turns, so that threads seldom prepare one reference at the same time.
    """
    turns = [
        (turn, layout, member)
        for layout in plan.layouts
        for turn, member in enumerate(layout.others)
    ]
    turns.sort(key=lambda turn: turn[0])
    compared: dict[Layout, list[Comparison]] = {layout: [] for layout in plan.layouts}
    report_progress = progress.stage("Comparing the groups", len(turns))
    cells = len(plan.population.everyone.cells)
    comparisons = parallel_map(lambda turn: compare(plan, *turn[1:]), turns, cells)
    for comparison, (_, layout, _) in zip(comparisons, turns, strict=True):
        compared[layout].append(comparison)
        report_progress(1)
    return compared


def _attribute_record(plan: Plan, layout: Layout, alike: tuple[str, ...]) -> Attribute:
    return Attribute(
        name=layout.partition.name,
        columns=layout.partition.columns,
        reference=layout.reference.name,
        reference_picked=layout.picked,
        reference_largest=layout.largest,
        alike=alike,
        unknown=layout.partition.unknown.people,
        groups=tuple(_group_record(plan, member) for member in layout.members),
    )


def _group_record(plan: Plan, member: Member) -> Group:
    cohort, reason, scale = member.cohort, member.exclusion_reason, plan.scale
    profiled = member.enough_scores and cohort.scored >= FEWEST_SHOWN
    labeled = cohort.tally.labels
    return Group(
        name=cohort.name,
        parts=cohort.parts,
        status="assessed" if member.assessed else "excluded" if reason else "too_small",
        exclusion_reason=reason,
        people=cohort.people,
        scored=cohort.scored if scale else None,
        decided=member.decided,
        labeled=cohort.labeled if cohort.tally.label_role else None,
        favorable=member.favorable if member.enough_outcomes else None,
        favorable_range=favorable_range(cohort) if member.enough_outcomes else None,
        categories=cohort.by_category if plan.rule.categories and member.enough_outcomes else None,
        profile=plan.population.profile(cohort, scale.bin_edges) if scale and profiled else None,
        errors=error_rates(plan, member) if labeled and member.enough_outcomes else None,
        amounts=amount_errors(plan, member),
        **(_group_design_fields(plan, member) if plan.setup.columns.designs else {}),
    )


def _group_design_fields(plan: Plan, member: Member) -> dict[str, Any]:
    """Return the fields that a design adds to a group's record."""
    cohort, is_categorized = member.cohort, plan.rule.categories and member.enough_outcomes
    return {
        "rate": float(member.rate) if member.enough_outcomes else None,
        "category_rates": cohort.category_rates if is_categorized and cohort.weighted else None,
        "rows": None if cohort.probable_group else int(cohort.counts.sum()),
        "effective_size": _effective_size(plan, _complete_cases(cohort)),
        "exposure": group_exposure(plan, member),
    }


def _effective_size(plan: Plan, cohort: Cohort) -> float:
    if cohort.probable_group:
        return plan.population.probabilities.effective_size(cohort)
    return cohort.effective_size


def _design_record(plan: Plan, verdict: Verdict) -> Design:
    """Build the record of the audit's design, with the results that it cannot give."""
    everyone, tally = plan.population.everyone, plan.population.tally
    due = {
        "best_cutoff_error_rate": plan.scale,
        "unknown_range": any(layout.partition.unknown.people for layout in plan.layouts),
    }
    left_out = [name for name, is_due in due.items() if is_due and not plan.supports(name)]
    estimated = plan.population.is_estimated
    passed = estimated and verdict is Verdict.WITHIN
    return Design(
        allowance=plan.policy.proxy_allowance if estimated else None,
        largest_allowance=largest_allowance(plan) if passed else None,
        rows=int(everyone.counts.sum()),
        effective_size=_effective_size(plan, _complete_cases(plan.population.grouped)),
        left_out=tuple(left_out),
        controls=tally.controls,
        lists=count_lists(tally),
        known_rows=tally.known_rows,
        calibration=tuple(
            row for row in tally.calibration if row.effective_size >= plan.policy.min_group_size
        ),
    )


def _complete_cases(cohort: Cohort) -> Cohort:
    """Keep the people who have a score or a decision, and every control."""
    keys = cohort.tally.keys
    kept = np.any([cohort.has(role) for role in ("score", "decision") if role in keys], axis=0)
    kept &= cohort.has(*{"control"} & keys.keys())
    return (
        cohort if cohort.probable_group or kept.all() else Cohort(cohort.tally, cohort.cells[kept])
    )


def split_of(audit: AuditRecord, comparison: Comparison) -> Split | None:
    """Split W_1 into the part against the group and the part in its favor."""
    w1 = comparison.distance and comparison.distance.w1
    group, reference = (record.profile for record in audit.groups_in(comparison))
    if not (w1 and group and reference):
        return None
    if audit.policy.trim or audit.policy.scale == "log":
        return None  # The means are of all the scores as they are.
    total = w1.estimate or 0
    behind = (group.mean - reference.mean) * (1 if audit.policy.lower_is_better else -1)
    if abs(behind) >= total * (1 - 1e-9):  # Equal apart from rounding.
        behind = total if behind > 0 else -total
    return Split(against=(total + behind) / 2, in_favor=(total - behind) / 2)


def with_splits(audit: AuditRecord) -> AuditRecord:
    """Add the split of W_1 to every comparison that has one."""

    def split(comparison: Comparison) -> Comparison:
        parts = split_of(audit, comparison)
        return comparison.model_copy(update={"split": parts}) if parts else comparison

    fields = ("comparisons", "other_pairs")
    return audit.model_copy(update={key: tuple(map(split, getattr(audit, key))) for key in fields})
