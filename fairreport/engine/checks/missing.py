"""Whether a pass rests on the people whose group or outcome is not known."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairreport.data.clean.codes import MISSING
from fairreport.data.tally.cells import Tally
from fairreport.engine.checks.passing import Claim, Found, Pass, overturned, overturned_on
from fairreport.engine.cohorts import Cohort
from fairreport.engine.layout import Layout, Member
from fairreport.engine.measures.missing import missing_shares, passes, whatever_is_missing
from fairreport.engine.plan import Plan


def _is_safe(plan: Plan, claim: Claim, shares: Sequence[float]) -> bool:
    """Whether so few are missing that no values of theirs could overturn the claim."""
    found = claim.evidence(plan)
    if not found or claim.step.measure.needs_labels or plan.setup.columns.control:
        return False  # The shares would be of other people than the claim is.
    bounds = found.bounds(plan.policy.alpha)
    return passes(
        plan, claim.step, whatever_is_missing(plan, claim.step, claim.pair, bounds, shares)
    )


def blanks(passing: Pass) -> Found:
    """Try the missing values as all favorable, and as all unfavorable."""
    plan, tally = passing.plan, passing.plan.population.tally
    roles = sorted({"score", "decision", "label"} & tally.keys.keys())
    if plan.population.grouped.has(*roles).all():
        return
    shares = ((claim, missing_shares(plan, claim.step, claim.pair)) for claim in passing.claims)
    claims = [claim for claim, own in shares if any(own) and not _is_safe(plan, claim, own)]
    for side, name in enumerate(("unfavorable", "favorable")) if claims else ():
        if found := overturned_on(_filled(plan, side), plan, claims, names=(name,)):
            yield from found
            return


def _filled(plan: Plan, side: int) -> Tally:
    tally, scores = plan.population.tally, plan.population.whole.everyone.scored_cells[0]
    outcomes = {role: tally.keys[role] for role in ("decision", "label") if role in tally.keys}
    tally = tally.with_keys(**{r: np.where(v == MISSING, side, v) for r, v in outcomes.items()})
    if tally.scores is None or not (count := int(np.isnan(tally.scores).sum())):
        return tally
    is_high = side != plan.policy.lower_is_better
    tally = tally.with_keys(score=np.nan_to_num(tally.scores, nan=scores[-1 if is_high else 0]))
    return tally if is_high else tally.taken(np.roll(np.arange(len(tally.counts)), count))


def unknown_groups(passing: Pass) -> Found:
    """Try the people of unknown group as all of one group, for each group in turn."""
    plan = passing.plan
    for layout in plan.layouts:
        unknown = layout.partition.unknown
        if len(layout.partition.columns) > 1 or not unknown.people:
            continue
        weight = float(unknown.weights.sum())
        shares = {m: weight / (weight + m.cohort.weights.sum()) for m in layout.members}
        claims = [claim for claim in passing.claims if claim.layout is layout]
        claims = [c for c in claims if not _is_safe(plan, c, [shares[m] for m in c.pair])]
        found = [
            doubt
            for member in layout.members
            if (own := [claim for claim in claims if member in claim.pair])
            for doubt in _with_unknown(plan, layout, member, own)
        ]
        yield from sorted(found, key=lambda doubt: doubt["figure"].uncertain)[:1]


def _with_unknown(
    plan: Plan, layout: Layout, member: Member, claims: list[Claim]
) -> Iterable[dict[str, Any]]:
    fields = {"attribute": layout.partition.name, "names": (member.name,)}
    cohort, unknown = member.cohort, layout.partition.unknown
    if cohort.share_of:
        return overturned_on(_as_certain(unknown, cohort.share_of[1]), plan, claims, **fields)

    def instead(claim: Claim, people: Cohort) -> Claim:
        pair = (replace(m, cohort=people) if m is member else m for m in claim.pair)
        return Claim(claim.step, layout, *pair)

    # If the unknown would pass by themselves, so does any mixture of them with the group.
    enough = unknown.used >= max(plan.policy.min_group_size, 100)
    claims = [claim for claim in claims if not (enough and instead(claim, unknown).holds(plan))]
    if claims and "with the unknown" not in cohort.remembered:
        cells = np.sort(np.concatenate((cohort.cells, unknown.cells)), kind="stable")
        cohort.remembered["with the unknown"] = Cohort(cohort.tally, cells, cohort.parts)
    joined = (instead(claim, cohort.remembered["with the unknown"]) for claim in claims)
    return overturned(plan, joined, **fields)


def _as_certain(unknown: Cohort, group: int) -> Tally:
    """Give the people with no probabilities a probability of 1 for this group."""
    tally, sums = unknown.tally, dict(unknown.tally.sums)
    single = np.eye(sums["memberships"].shape[1])[group]
    pairs = np.outer(single, single)[np.triu_indices(len(single))]
    for name in (name for name in sums if sums[name].ndim > 1):
        kind = {"products": "square", "cubes": "cube", "heads": "people"}.get(name.split()[0])
        sums[name], shares = (
            sums[name].copy(),
            pairs if sums[name].shape[1] > len(single) else single,
        )
        sums[name][unknown.cells] = np.outer(unknown.summed(kind or "weight", "count"), shares)
    attributes = (replace(a, codes=a.codes.clip(0)) if a.probable else a for a in tally.attributes)
    return replace(tally, sums=sums, attributes=tuple(attributes))
