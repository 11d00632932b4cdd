"""Whom a design leaves out, and how much of the weight those who are left out hold."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from fairreport.data.clean.codes import MISSING, Grouping
from fairreport.data.tally.cells import Tally
from fairreport.engine.cohorts import Cohort, whole_people
from fairreport.engine.designs.weighted import Matched
from fairreport.engine.layout import Layout
from fairreport.engine.plan import Plan
from fairreport.records.caveats import Caveat, CaveatCode
from fairreport.stats.sample import Mask

_LACKING = {
    "missing_scores": "score",
    "missing_decisions": "decision",
    "missing_labels": "label",
    "missing_controls": "control",
}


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
    unknown = {each.partition.name: each.partition.unknown for each in plan.layouts}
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
