"""Finding the facts that weaken or qualify a verdict."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice, product

from fairreport.engine.checks.table import CHECKED, of_plan
from fairreport.engine.layout import Layout, Member
from fairreport.engine.left_out import with_design
from fairreport.engine.pairs.every import Pairs
from fairreport.engine.pairs.widest import widest_distance, widest_ratio
from fairreport.engine.plan import Plan
from fairreport.records.base import crossed
from fairreport.records.caveats import Caveat, CaveatCode, in_order
from fairreport.records.findings import Comparison, Verdict
from fairreport.records.measures import limited_by
from fairreport.records.verdicts import combined_verdict
from fairreport.stats.closeness import TOO_CLOSE

_MOST_EMPTY_NAMED = 50


def caveats_of(
    plan: Plan, comparisons: Sequence[Comparison], pairs: dict[Layout, Pairs]
) -> tuple[Caveat, ...]:
    caveats = [*of_plan(plan), *_about_the_whole(plan), *_about_comparisons(comparisons)]
    for layout in plan.layouts:
        caveats += _about_an_attribute(layout, plan)
    judged = [*comparisons, *(each for own in pairs.values() for each in own.outside)]
    findings = [finding for each in judged for finding in each.findings]
    if combined_verdict(findings, plan.obstacles(caveats)) is Verdict.WITHIN:
        for layout in (each for each in plan.layouts if each.picked):
            if names := pairs[layout].unproven:
                caveats += [
                    Caveat(code="pairs_unproven", attribute=layout.partition.name, names=names)
                ]
    return in_order(with_design(plan, caveats))


def _about_the_whole(plan: Plan) -> Iterator[Caveat]:
    everyone, grouped = plan.population.everyone, plan.population.grouped
    tested = {step.measure for step in plan.steps if step.limit}
    untested = set(limited_by(plan.policy)) - tested
    policy, rule, scale, tally = plan.policy, plan.rule, plan.scale, everyone.tally
    rate, decided = plan.question().rate(everyone), plan.question().people(everyone)[1]
    conditions: dict[CaveatCode, object] = {
        "distance_untested": any(
            each.on == "scores" and not each.needs_labels for each in untested
        ),
        "labels_untested": any(each.needs_labels for each in untested),
        "no_pass_mark": policy.for_ll144,
        "nobody_favored": decided and rate == 0,
        "everybody_favored": decided and rate == 1 and rule.cutoff is None,
        "cutoff_favors_all": decided and rate == 1 and rule.cutoff is not None,
        "range_unknown": scale and scale.bars_within(policy),
        "range_assumed": scale and scale.range_source == "unit",
        "scores_rounded": scale and scale.resolution,
        "clt_method": scale and policy.method == "clt",
        "threshold_unused": rule.source == "decision" and policy.threshold is not None,
        "no_distance_limit": scale and policy.max_distance is None,
        "no_cutoff": not rule.chosen and rule.source == "median",
        "no_favorable": not rule.chosen and rule.source == "decision",
        "one_sided": rule.chosen and policy.one_sided,
    }
    yield from (Caveat(code=code) for code, holds in conditions.items() if holds)
    digests = (tally.digest, tally.safe_digest) if policy.tuned_on else ()
    for code, names in policy.changes_after_verdict(*digests).items():
        yield Caveat(code=code, names=names)
    # Those with no group at all are counted once, as that.
    missing: dict[CaveatCode, int] = {
        "missing_scores": grouped.people - grouped.scored if scale else 0,
        "missing_decisions": grouped.people - grouped.decided if tally.decisions else 0,
        "missing_labels": grouped.people - grouped.labeled if tally.labels else 0,
    }
    yield from (Caveat(code=code, count=count) for code, count in missing.items() if count)
    yield from tally.notes
    if (whole := plan.population.whole) is not plan.population:
        # A doubt about the table holds for every part of it.
        yield from (each for each in whole.tally.notes if each.code in CHECKED)


def _about_comparisons(comparisons: Sequence[Comparison]) -> Iterator[Caveat]:
    concerned: dict[CaveatCode, list[Comparison]] = {
        "unknown_could_change": [
            c for c in comparisons if c.unknown_range and c.unknown_range.could_change
        ],
    }
    for reason in ("too_many_unmatched", "blanks_could_overturn"):
        concerned[reason] = [c for c in comparisons if any(f.reason == reason for f in c.findings)]
    for code, found in concerned.items():
        for attribute, alike in groupby(found, lambda each: each.attribute):
            yield Caveat(code=code, attribute=attribute, names=tuple(each.group for each in alike))


def _about_an_attribute(layout: Layout, plan: Plan) -> Iterator[Caveat]:
    partition, policy = layout.partition, plan.policy
    included = [member for member in layout.members if member.exclusion_reason is None]
    reference = layout.reference
    design, plain = (
        plan.design(reference.cohort),
        not plan.setup.columns.designs and reference.enough_scores,
    )
    compared = [m for m in layout.with_scores if m is not reference and plain]
    concerned: dict[CaveatCode, list[Member]] = {
        "small_groups": [member for member in included if not member.assessed],
        "excluded_groups": [member for member in layout.members if member.exclusion_reason],
        "too_many_missing": [m for m in included if m.assessed and _is_incomplete(m, plan)],
        "weak_probabilities": [m for m in included if m.weak and len(partition.columns) == 1],
        "heavy_tail": [
            m
            for m in compared
            if design.wasserstein(m.cohort, reference.cohort, policy.p, plan.method).tail_heavy
        ],
        "too_close": [
            m for m in compared if plan.population.closeness(m.cohort, reference.cohort) < TOO_CLOSE
        ],
    }
    for code, members in concerned.items():
        if members:
            names = tuple(member.name for member in members)
            people = sum(member.cohort.people for member in members)
            yield Caveat(code=code, attribute=partition.name, names=names, count=people)
    if len(included) < 2 and len(partition.columns) == 1:
        yield Caveat(code="nothing_compared", attribute=partition.name)
    if partition.unknown.people and len(partition.columns) == 1:
        yield Caveat(code="unknown_group", attribute=partition.name, count=partition.unknown.people)
    if len(partition.columns) > 1 and partition.empty_combinations:
        present = {cohort.parts for cohort in partition.cohorts}
        possible = product(*(attribute.groups for attribute in partition.attributes))
        empty = (crossed(parts) for parts in possible if parts not in present)
        yield Caveat(
            code="empty_intersections",
            attribute=partition.name,
            names=tuple(islice(empty, _MOST_EMPTY_NAMED)),
            count=partition.empty_combinations,
        )
    if plan.has_one_distribution_each and not layout.picked:
        if plan.rule.chosen:
            yield from widest_ratio(layout, policy)
        yield from widest_distance(layout, plan)


def _is_incomplete(member: Member, plan: Plan) -> bool:
    needed = {plan.roles(s.measure) for s in plan.steps if s.limit and not s.measure.needs_labels}
    if member.cohort.tally.labels and any(each.needs_labels for each in limited_by(plan.policy)):
        needed.add(("label",))
    most = plan.policy.max_missing_share
    return any(member.cohort.missing_share(*roles) > most for roles in needed)
