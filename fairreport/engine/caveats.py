"""The caveats of an audit: facts that qualify its verdict, and people who were left out."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import chain, groupby, islice, product

import numpy as np

from fairreport.engine.all_pairs import PairResults
from fairreport.engine.cohorts import Cohort, whole_people
from fairreport.engine.designs.evidence import relative_gap
from fairreport.engine.designs.weighted import MatchedSide
from fairreport.engine.doubts.checks import CHECK_CODES, plan_caveats
from fairreport.engine.groups import Layout, Member
from fairreport.engine.measures import distance_between, screening_quantiles
from fairreport.engine.plan import Plan
from fairreport.records.findings import Caveat, Comparison, Verdict, sort_caveats
from fairreport.records.verdicts import blocking_caveats, combined_verdict
from fairreport.settings.base import intersection_name
from fairreport.settings.caveat_codes import CaveatCode
from fairreport.settings.measures import limited_by
from fairreport.settings.policy import Policy
from fairreport.stats.coincidence import TOO_CLOSE
from fairreport.stats.sample import Mask
from fairreport.tables.clean.groups import MISSING, Grouping
from fairreport.tables.tally.cells import Tally

# Up to this many candidate pairs, each is measured exactly.
_MOST_EXACT_PAIRS = 50

_MISSING_ROLES = {
    "missing_scores": "score",
    "missing_decisions": "decision",
    "missing_labels": "label",
    "missing_controls": "control",
}

_MOST_EMPTY_NAMED = 50


def caveats_of(
    plan: Plan, comparisons: Sequence[Comparison], pairs: dict[Layout, PairResults]
) -> tuple[Caveat, ...]:
    """Collect the caveats of one population, apart from the doubts that need its verdict."""
    caveats = [*plan_caveats(plan), *_about_the_whole(plan), *_about_comparisons(comparisons)]
    for layout in plan.layouts:
        caveats += _about_an_attribute(layout, plan)
    judged = chain(comparisons, *(results.outside for results in pairs.values()))
    findings = [finding for comparison in judged for finding in comparison.findings]
    if combined_verdict(findings, blocking_caveats(caveats, plan.policy)) is Verdict.WITHIN:
        for layout in plan.layouts:
            if layout.picked and (names := pairs[layout].unproven):
                caveats += [
                    Caveat(code="pairs_unproven", attribute=layout.partition.name, names=names)
                ]
    return sort_caveats(_with_design_caveats(plan, caveats))


def _about_the_whole(plan: Plan) -> Iterator[Caveat]:
    """Yield the caveats about the policy and the table as a whole."""
    everyone, grouped = plan.population.everyone, plan.population.grouped
    tested = {step.measure for step in plan.steps if step.limit}
    untested = set(limited_by(plan.policy)) - tested
    policy, rule, scale, tally = plan.policy, plan.rule, plan.scale, everyone.tally
    rate, decided = plan.indicator().rate(everyone), plan.indicator().count(everyone)[1]
    # Limits on errors need no range of scores.
    only_errors = {measure.needs for measure in tested if measure.on == "scores"} == {"amounts"}
    conditions: dict[CaveatCode, object] = {
        "distance_untested": any(
            measure.on == "scores" and not measure.needs_labels for measure in untested
        ),
        "labels_untested": any(measure.needs_labels for measure in untested),
        "no_pass_mark": policy.for_ll144,
        "nobody_favored": decided and rate == 0,
        "everybody_favored": decided and rate == 1 and rule.cutoff is None,
        "cutoff_favors_all": decided and rate == 1 and rule.cutoff is not None,
        "range_unknown": scale and scale.bars_within(policy) and not only_errors,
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
    # People of unknown group have a caveat of their own, so they are not counted here.
    missing: dict[CaveatCode, int] = {
        "missing_scores": grouped.people - grouped.scored if scale else 0,
        "missing_decisions": grouped.people - grouped.decided if rule.source == "decision" else 0,
        "missing_labels": grouped.people - grouped.labeled if tally.label_role else 0,
    }
    yield from (Caveat(code=code, count=count) for code, count in missing.items() if count)
    yield from tally.notes
    if (whole := plan.population.whole) is not plan.population:
        # A doubt about the table holds for every part of it.
        yield from (note for note in whole.tally.notes if note.code in CHECK_CODES)


def _about_comparisons(comparisons: Sequence[Comparison]) -> Iterator[Caveat]:
    """Yield the caveats that follow from findings, each naming the groups concerned."""
    concerned: dict[CaveatCode, list[Comparison]] = {
        "unknown_could_change": [
            c for c in comparisons if c.unknown_range and c.unknown_range.could_change
        ]
    }
    for reason in ("too_many_unmatched", "blanks_could_overturn"):
        concerned[reason] = [c for c in comparisons if any(f.reason == reason for f in c.findings)]
    for code, affected in concerned.items():
        for attribute, of_attribute in groupby(affected, lambda comparison: comparison.attribute):
            names = tuple(comparison.group for comparison in of_attribute)
            yield Caveat(code=code, attribute=attribute, names=names)


def _about_an_attribute(layout: Layout, plan: Plan) -> Iterator[Caveat]:
    """Yield the caveats about one attribute's groups, such as the small and the excluded."""
    partition, policy = layout.partition, plan.policy
    included = [member for member in layout.members if member.exclusion_reason is None]
    reference = layout.reference
    design = plan.design(reference.cohort)
    plain = not plan.setup.columns.designs and reference.enough_scores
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
            m
            for m in compared
            if plan.population.closeness_pvalue(m.cohort, reference.cohort) < TOO_CLOSE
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
        empty = (intersection_name(parts) for parts in possible if parts not in present)
        yield Caveat(
            code="empty_intersections",
            attribute=partition.name,
            names=tuple(islice(empty, _MOST_EMPTY_NAMED)),
            count=partition.empty_combinations,
        )
    if plan.has_one_distribution_each and not layout.picked:
        if plan.rule.chosen:
            yield from _widest_ratio(layout, policy)
        yield from _widest_distance(layout, plan)


def _is_incomplete(member: Member, plan: Plan) -> bool:
    """Check whether a group lacks more of the values that a limit needs than the policy allows."""
    needed = {
        plan.required_roles(s.measure) for s in plan.steps if s.limit and not s.measure.needs_labels
    }
    role = member.cohort.tally.label_role
    if role and any(measure.needs_labels for measure in limited_by(plan.policy)):
        needed.add((role,))
    most = plan.policy.max_missing_share
    return any(member.cohort.missing_share(*roles) > most for roles in needed)


def _widest_ratio(layout: Layout, policy: Policy) -> Iterator[Caveat]:
    """Report the pair without the reference whose estimated ratio is furthest beyond the limit."""
    members = sorted(_besides_reference(layout, layout.with_outcomes), key=lambda m: m.rate)
    limit = Fraction(str(policy.min_impact_ratio))
    if len(members) > 1 and members[0].rate < limit * members[-1].rate:
        yield Caveat(
            code="other_pair_ratio",
            attribute=layout.partition.name,
            names=(members[0].name, members[-1].name),
            value=float(members[0].rate / members[-1].rate),
        )


def _widest_distance(layout: Layout, plan: Plan) -> Iterator[Caveat]:
    """Report the pair without the reference whose estimated distance is furthest beyond it."""
    limit, p = plan.policy.max_distance, plan.policy.p
    if limit is None or layout.reference not in layout.with_scores:
        return
    members = _besides_reference(layout, layout.with_scores)
    to_reference = np.array([_distance_estimate(plan, m, layout.reference) for m in members])
    if plan.method.log:
        to_reference, limit = np.log1p(to_reference), math.log1p(limit)
    # By the triangle inequality, no other pair can be further apart than the limit.
    first, second = np.nonzero(np.triu(to_reference[:, None] + to_reference > limit, k=1))
    if len(first) > _MOST_EXACT_PAIRS:
        grids = np.array([screening_quantiles(plan, m.cohort) for m in members])
        rough = np.array([np.linalg.norm(grids - grid, ord=min(p, 8), axis=1) for grid in grids])
        kept = np.argsort(-rough[first, second], kind="stable")[:_MOST_EXACT_PAIRS]
        first, second = first[kept], second[kept]
    widest, names = limit, None
    for i, j in zip(first, second, strict=True):
        if to_reference[i] + to_reference[j] > widest:
            distance = plan.design(members[i].cohort).point_distance(
                members[i].cohort, members[j].cohort, p, plan.method
            )
            if distance > widest:
                widest, names = distance, (members[i].name, members[j].name)
    if names:
        attribute, widest = (
            layout.partition.name,
            relative_gap(widest) if plan.method.log else widest,
        )
        yield Caveat(code="other_pair_distance", attribute=attribute, names=names, value=widest)


def _distance_estimate(plan: Plan, group: Member, reference: Member) -> float:
    evidence = distance_between(plan, group.cohort, reference.cohort, plan.policy.p)
    return (evidence and evidence.estimate) or 0


def _besides_reference(layout: Layout, members: list[Member]) -> list[Member]:
    return [member for member in members if member is not layout.reference]


def _with_design_caveats(plan: Plan, caveats: list[Caveat]) -> list[Caveat]:
    """Add the caveats of weights and controls, and give counts of people their share of weight."""
    if not plan.setup.columns.designs:
        return caveats
    extended = [*caveats, *_about_zero_weights(plan)]
    if plan.population.tally.controls:
        grouped = plan.population.grouped
        if not (known := grouped.has("control")).all():
            count = max(grouped.people_in(~known), 1)
            extended.append(Caveat(code="missing_controls", count=count))
    if plan.setup.columns.holds_equal:
        for layout in plan.layouts:
            extended += _about_unmatched(plan, layout)
    return [_with_weight_share(plan, caveat) for caveat in extended]


def unknown_stratum_caveats(tally: Tally, by: Grouping) -> list[Caveat]:
    """Report the people who have no value in the `by` column."""
    unknown = Cohort(tally, np.flatnonzero(by.codes == MISSING))
    if not len(unknown.cells):
        return []
    whole = tally.sums.get("weight")
    share = None if whole is None else round(float(unknown.weights.sum() / whole.sum()), 10)
    count = max(unknown.people, 1)
    return [Caveat(code="unknown_group", attribute=by.name, count=count, weight_share=share)]


def _weight_share(plan: Plan, weight: float) -> float | None:
    """Return a weight as a share of everyone's, or None if rows are not weighted."""
    columns, whole = plan.setup.columns, plan.population.everyone.weights
    return round(float(weight / whole.sum()), 10) if columns.weight or columns.person else None


def _with_weight_share(plan: Plan, caveat: Caveat) -> Caveat:
    """Add the share of weight to a caveat that counts people with a missing value."""
    unknown = {layout.partition.name: layout.partition.unknown for layout in plan.layouts}
    if caveat.code in _MISSING_ROLES:
        grouped = plan.population.grouped
        weights = grouped.weights[~grouped.has(_MISSING_ROLES[caveat.code])]
    elif caveat.code == "unknown_group" and caveat.attribute in unknown:
        weights = unknown[caveat.attribute].weights
    else:
        return caveat
    return caveat.model_copy(update={"weight_share": _weight_share(plan, weights.sum())})


def _about_zero_weights(plan: Plan) -> Iterator[Caveat]:
    """Report the groups in which all rows, or too many, have weight 0."""
    losses = (
        loss
        for loss in plan.population.tally.weightless
        if len(loss.columns) == 1
        and (loss.share == 1 or loss.share > plan.policy.max_missing_share)
    )
    for (attribute,), of_attribute in groupby(losses, lambda loss: loss.columns):
        shares = {loss.parts[0]: loss.share for loss in of_attribute}
        if names := tuple(name for name, share in shares.items() if share == 1):
            yield Caveat(code="weightless_groups", attribute=attribute, names=names)
        if names := tuple(name for name, share in shares.items() if share < 1):
            most = max(shares[name] for name in names)
            yield Caveat(code="many_zero_weights", attribute=attribute, names=names, value=most)


def _about_unmatched(plan: Plan, layout: Layout) -> Iterator[Caveat]:
    """Report the people who have no counterpart under the controls."""
    groups, reference = [m for m in layout.others if m.assessed], layout.reference
    if not (groups and reference.assessed):
        return
    design, strata = plan.weighted_design(reference.cohort), plan.population.tally.profiles.strata
    pairs = [design.matched(m.cohort, reference.cohort, plan.indicator()) for m in groups]
    # A person of the reference is unmatched only if no group has their stratum.
    wanted = [strata[side.profiles[side.weights > 0]] for side, _ in pairs]
    idle = ~np.isin(strata[pairs[0][1].profiles], np.concatenate(wanted))
    sides: dict[CaveatCode, list[tuple[str, MatchedSide, Mask]]] = {
        "unmatched": [
            (m.name, side, side.factors == 0) for m, (side, _) in zip(groups, pairs, strict=True)
        ],
        "unmatched_reference": [(reference.name, pairs[0][1], idle)],
    }
    for code, entries in sides.items():
        names, people, weight = [], 0, 0.0
        for name, side, unmatched in entries:
            lost = unmatched & (strata[side.profiles] > 0)
            if side.people[lost].any():
                names.append(name)
                people += whole_people(side.people[lost].sum())
                weight += side.weights[lost].sum()
        if names:
            yield Caveat(
                code=code,
                attribute=layout.partition.name,
                names=tuple(names),
                count=max(people, 1),
                weight_share=_weight_share(plan, weight),
            )
