"""Finding the facts that weaken or qualify a verdict, and the people who were left out."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import groupby, islice, product

import numpy as np

from fairreport.engine.all_pairs import Pairs
from fairreport.engine.cohorts import Cohort, whole_people
from fairreport.engine.designs.evidence import share_of
from fairreport.engine.designs.weighted import Matched
from fairreport.engine.doubts.checks import CHECKED, of_plan
from fairreport.engine.groups import Layout, Member
from fairreport.engine.measures import between, compared_quantiles
from fairreport.engine.plan import Plan
from fairreport.records.findings import Caveat, Comparison, Verdict, in_order
from fairreport.records.verdicts import combined_verdict, obstacles
from fairreport.settings.base import crossed
from fairreport.settings.caveat_codes import CaveatCode
from fairreport.settings.measures import limited_by
from fairreport.settings.policy import Policy
from fairreport.stats.coincidence import TOO_CLOSE
from fairreport.stats.sample import Mask
from fairreport.tables.clean.groups import MISSING, Grouping
from fairreport.tables.tally.cells import Tally

# Up to this many candidate pairs, each is measured exactly.
_MOST_EXACT_PAIRS = 50

_LACKING = {
    "missing_scores": "score",
    "missing_decisions": "decision",
    "missing_labels": "label",
    "missing_controls": "control",
}

_MOST_EMPTY_NAMED = 50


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


def with_design(plan: Plan, caveats: list[Caveat]) -> list[Caveat]:
    if not plan.setup.columns.designs:
        return caveats
    found = [*caveats, *_weightless(plan)]
    if plan.population.tally.controls:
        grouped = plan.population.grouped
        if not (known := grouped.has("control")).all():
            found.append(Caveat(code="missing_controls", count=max(grouped.people_in(~known), 1)))
        for layout in plan.layouts:
            found += _unmatched(plan, layout)
    return [_weighed(plan, each) for each in found]


def used(cohort: Cohort) -> Cohort:
    """Those who have a score or a decision, and every control."""
    keys = cohort.tally.keys
    kept = np.any([cohort.has(role) for role in ("score", "decision") if role in keys], axis=0)
    kept &= cohort.has(*{"control"} & keys.keys())
    return cohort if cohort.share_of or kept.all() else Cohort(cohort.tally, cohort.cells[kept])


def without_stratum(tally: Tally, by: Grouping) -> list[Caveat]:
    unknown = Cohort(tally, np.flatnonzero(by.codes == MISSING))
    if not len(unknown.cells):
        return []
    whole = tally.sums.get("weight")
    share = None if whole is None else round(float(unknown.weights.sum() / whole.sum()), 10)
    count = max(unknown.people, 1)
    return [Caveat(code="unknown_group", attribute=by.name, count=count, weight_share=share)]


def _share(plan: Plan, weight: float) -> float | None:
    columns, whole = plan.setup.columns, plan.population.everyone.weights
    return round(float(weight / whole.sum()), 10) if columns.weight or columns.person else None


def _weighed(plan: Plan, caveat: Caveat) -> Caveat:
    unknown = {layout.partition.name: layout.partition.unknown for layout in plan.layouts}
    if caveat.code in _LACKING:
        grouped = plan.population.grouped
        weights = grouped.weights[~grouped.has(_LACKING[caveat.code])]
    elif caveat.code == "unknown_group" and caveat.attribute in unknown:
        weights = unknown[caveat.attribute].weights
    else:
        return caveat
    return caveat.model_copy(update={"weight_share": _share(plan, weights.sum())})


def _weightless(plan: Plan) -> Iterator[Caveat]:
    losses = (
        each
        for each in plan.population.tally.weightless
        if len(each.columns) == 1
        and (each.share == 1 or each.share > plan.policy.max_missing_share)
    )
    for (attribute,), own in groupby(losses, lambda each: each.columns):
        shares = {each.parts[0]: each.share for each in own}
        if names := tuple(name for name, share in shares.items() if share == 1):
            yield Caveat(code="weightless_groups", attribute=attribute, names=names)
        if names := tuple(name for name, share in shares.items() if share < 1):
            most = max(shares[name] for name in names)
            yield Caveat(code="many_zero_weights", attribute=attribute, names=names, value=most)


def _unmatched(plan: Plan, layout: Layout) -> Iterator[Caveat]:
    groups, reference = [m for m in layout.others if m.assessed], layout.reference
    if not (groups and reference.assessed):
        return
    design, strata = plan.adjusted(reference.cohort), plan.population.tally.profiles.strata
    pairs = [design.matched(m.cohort, reference.cohort, plan.question()) for m in groups]
    # Of the reference, only those count whose stratum no group has.
    wanted = [strata[own.profiles[own.weights > 0]] for own, _ in pairs]
    idle = ~np.isin(strata[pairs[0][1].profiles], np.concatenate(wanted))
    sides: dict[CaveatCode, list[tuple[str, Matched, Mask]]] = {
        "unmatched": [
            (m.name, own, own.factors == 0) for m, (own, _) in zip(groups, pairs, strict=True)
        ],
        "unmatched_reference": [(reference.name, pairs[0][1], idle)],
    }
    for code, side in sides.items():
        known = ((n, own, gone & (strata[own.profiles] > 0)) for n, own, gone in side)
        if lost := [(name, own, gone) for name, own, gone in known if own.people[gone].any()]:
            yield Caveat(
                code=code,
                attribute=layout.partition.name,
                names=tuple(name for name, _, _ in lost),
                count=max(sum(whole_people(own.people[gone].sum()) for _, own, gone in lost), 1),
                weight_share=_share(plan, sum(own.weights[gone].sum() for _, own, gone in lost)),
            )


def caveats_of(
    plan: Plan, comparisons: Sequence[Comparison], pairs: dict[Layout, Pairs]
) -> tuple[Caveat, ...]:
    caveats = [*of_plan(plan), *_about_the_whole(plan), *_about_comparisons(comparisons)]
    for layout in plan.layouts:
        caveats += _about_an_attribute(layout, plan)
    judged = [*comparisons, *(each for own in pairs.values() for each in own.outside)]
    findings = [finding for each in judged for finding in each.findings]
    if combined_verdict(findings, obstacles(caveats, plan.policy)) is Verdict.WITHIN:
        for layout in (layout for layout in plan.layouts if layout.picked):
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
        yield from (note for note in whole.tally.notes if note.code in CHECKED)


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
