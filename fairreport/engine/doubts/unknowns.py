"""Whether a value may mean "not known", and whether a pass rests on what is not known."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np

from fairreport.engine.cohorts import Cohort
from fairreport.engine.doubts.other_readings import (
    CaveatFields,
    Claim,
    PendingVerdict,
    retest,
    retest_on,
)
from fairreport.engine.groups import Layout, Member
from fairreport.engine.missing import missing_shares, within_limit, worst_case_bounds
from fairreport.engine.plan import Plan
from fairreport.settings.reading import Bands
from fairreport.settings.setup import Setup
from fairreport.stats.sample import Floats, Integers
from fairreport.tables.clean.groups import MISSING, spelling
from fairreport.tables.clean.unknowns import blank_unknowns, values_for
from fairreport.tables.numbers import read_numbers
from fairreport.tables.roles import unknowns_in
from fairreport.tables.table import Table
from fairreport.tables.tally.cells import Amounts, Tally
from fairreport.tables.tally.relative_scores import with_numeric_operands
from fairreport.text import plain

# As codebooks write them: 999, 8888, 9998, 999.9 and, below zero, also -1 or -9.
_CODE = re.compile(r"-?(?:([1-9])\1{2,}|9{2,}[0-9]|9[789])(?:\.9+)?|-[1-9]|-([1-9])\2")
_ENDS, _REPEATS, _CROWD = 6, 5, 10
_OLDEST = 125


def codes_in_bands(table: Table, setup: Setup) -> CaveatFields:
    """Look for missing-value codes in the columns that are cut into bands."""
    counts = setup.columns.count or setup.columns.total
    for name in (Bands.parse(band).column for band in table.reading.bands):
        (raw, *sizes), rows = table.count_distinct([name, *filter(None, [counts])])
        numbers = read_numbers(
            blank_unknowns(raw, unknowns_in("group", name, setup))[0], table.notation
        )
        if sizes:
            rows = rows * read_numbers(sizes[0], table.notation, whole=True).astype(np.int64)
        yield from _odd_codes(name, *Amounts.of(numbers, rows), setup, banded=True)


def codes_in_controls(plan: Plan) -> CaveatFields:
    """Look for missing-value codes in the numeric controls."""
    for name, amounts in plan.population.tally.amounts.items():
        yield from _odd_codes(name, *amounts, plan.setup, banded=True)


def codes_in_scores(plan: Plan) -> CaveatFields:
    """Look for missing-value codes in the scores, unless their range is known."""
    if plan.scale and plan.scale.range is None:
        cells = plan.population.whole.everyone.scored_cells
        yield from _odd_codes(plan.setup.columns.score or "", *cells, plan.setup, banded=False)


def codes_in_operands(table: Table, setup: Setup) -> CaveatFields:
    """Look for missing-value codes in a score and its divisor, which the division would hide."""
    if not (setup.columns.score and setup.columns.relative_to):
        return
    table, _ = with_numeric_operands(table, setup)
    for name in (setup.columns.score, setup.columns.relative_to):
        key = str(table.position(name))
        frame = table.select_flat([name]).select(nw.col(key).cast(nw.Float64))
        frame = frame.filter(nw.col(key).is_finite())
        ends = table.collect(frame.select(low=nw.col(key).min(), high=nw.col(key).max())).row(0)
        # Counting every distinct value is slow, and a code lies at one end.
        if any(end is not None and _CODE.fullmatch(spelling(end)) for end in ends):
            values, rows = table.collect(frame.group_by(key).agg(nw.len())).sort(key)
            people = rows.to_numpy().astype(np.int64)
            yield from _odd_codes(name, values.to_numpy(), people, setup, banded=False)


def _odd_codes(
    column: str, ordered: Floats, people: Integers, setup: Setup, *, banded: bool
) -> CaveatFields:
    """Raise a doubt for numbers that look like codes for "not known", such as 9999 or -1."""
    starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf))
    values, sizes = ordered[starts], np.add.reduceat(people, starts)
    ends = sorted({*range(len(values))[:_ENDS], *range(len(values))[-_ENDS:]})
    names = {index: spelling(values[index]) for index in ends}
    shared = {index for index in ends if sizes[index] >= max(2, sizes.sum() / 100)}
    suspects = [index for index in ends if _CODE.fullmatch(names[index])]
    rest = np.delete(values, suspects)
    repeated = shared | {index for index in ends if sizes[index] >= _REPEATS}
    odd = {
        index for index in suspects if len(rest) and _is_far(values[index], rest, index in repeated)
    }
    if (
        len(rest)
        and rest[0] >= 0
        and (negative := {index for index in suspects if values[index] < 0})
    ):
        # Below zero, a code may be only one step from the real values.
        steps = np.diff(values[max(negative) :][: _ENDS + 2])
        if banded or (len(rest) > _ENDS and steps[0] > 3 * steps[1:].max()):
            odd |= negative
        elif len(rest) > _ENDS:
            odd |= negative & shared
    if banded and {"age", "alter", "edad"} & set(plain(column).split()) and np.median(values) < 200:
        youngest = values[values > 0].min(initial=np.inf)
        odd |= {index for index in ends if not 0 <= values[index] <= _OLDEST}
        odd |= {
            index for index in ends if values[index] == 0 and youngest >= 15 and len(values) > _ENDS
        }
    elif banded and len(rest) > 2 and values[-1] > 20 * np.abs(values[:-1]).max():
        odd |= shared & {len(values) - 1}
    for index in _crowded_code(values, sizes) if banded else ():
        names[index] = spelling(values[index])
        odd.add(index)
    vouched = values_for(column, setup.policy.known)
    if kept := [index for index in sorted(odd) if names[index] not in vouched]:
        listed = tuple(names[index] for index in kept)
        yield {"attribute": column, "names": listed, "count": int(sizes[kept].sum())}


def _crowded_code(values: Floats, sizes: Integers) -> list[int]:
    """Find a code inside the range of real amounts, by how many people share it."""
    if len(values) <= 2 * _ENDS:
        return []
    others = np.where(values == 0, 0, sizes)
    top = int(others.argmax())
    crowd, others[top] = others[top], 0
    stands_out = crowd > _CROWD * others.max() and crowd >= sizes.sum() / 100
    return [top] if stands_out and _CODE.fullmatch(spelling(values[top])) else []


def _is_far(code: float, rest: Floats, repeated: bool) -> bool:
    """Check whether a suspected code is too far from the other values to be one of them."""
    low, high = float(rest[0]), float(rest[-1])
    gap, size = max(code - high, low - code), max(-low, high)
    if repeated and len(rest) >= 10 and gap > (high - low) / 4:
        return True
    # Under 100 it could more easily be a real value, such as an age.
    return gap > high - low and abs(code) > (3 if abs(code) < 100 else 1.1) * size


def _single_attributes(plan: Plan) -> list[Layout]:
    """Return the layouts of single attributes, without the intersection."""
    return [layout for layout in plan.layouts if len(layout.partition.columns) == 1]


def too_many_unknown(plan: Plan) -> CaveatFields:
    """Raise a doubt if more are of unknown group than the policy allows, by people or weight."""
    for layout in _single_attributes(plan):
        unknown, everyone = layout.partition.unknown, plan.population.everyone
        by_weight = float(unknown.weights.sum() / (everyone.weights.sum() or 1))
        by_people = unknown.people / max(everyone.people, 1)
        if (share := max(by_people, by_weight)) > plan.policy.max_unknown_share:
            heavier = round(share - by_people, 9) > 0
            weight = {"weight_share": share} if heavier and everyone.weighted else {}
            yield {
                "attribute": layout.partition.name,
                "count": unknown.people,
                "value": share,
                **weight,
            }


def _doubtful_groups(plan: Plan, *, deciding: bool) -> CaveatFields:
    """Report the groups whose name may mean "not known", by whether that would matter.

    They are `deciding` if, without them, too many would be unknown or nothing left to compare.
    """
    for layout in _single_attributes(plan):
        doubtful = [member for member in layout.members if member.doubtful and member.cohort.people]
        # "None" is too often an answer, as to religion or disability, to hold a verdict back.
        count = sum(member.cohort.people for member in doubtful if plain(member.name) != "none")
        share = (count + layout.partition.unknown.people) / max(plan.population.everyone.people, 1)
        alone = len(layout.members) - len(doubtful) < 2
        if doubtful and deciding == bool(
            count and (alone or share > plan.policy.max_unknown_share)
        ):
            yield {"attribute": layout.partition.name, "names": tuple(m.name for m in doubtful)}


def unknown_as_group(plan: Plan) -> CaveatFields:
    return _doubtful_groups(plan, deciding=True)


def looks_unknown(plan: Plan) -> CaveatFields:
    return _doubtful_groups(plan, deciding=False)


def _is_safe(plan: Plan, claim: Claim, shares: Sequence[float]) -> bool:
    """Check whether so few are missing that no values of theirs could overturn the claim."""
    evidence = claim.evidence(plan)
    if not evidence or claim.step.measure.needs_labels or plan.setup.columns.holds_equal:
        return False  # The shares would be of other people than the claim is.
    bounds = evidence.bounds(plan.policy.alpha)
    return within_limit(
        plan, claim.step, worst_case_bounds(plan, claim.step, claim.pair, bounds, shares)
    )


def blanks_decide(pending: PendingVerdict) -> CaveatFields:
    """Try the missing values as all favorable, and as all unfavorable."""
    plan, tally = pending.plan, pending.plan.population.tally
    roles = sorted({"score", "decision", "label", "actual"} & tally.keys.keys())
    if plan.population.grouped.has(*roles).all():
        return
    shares = ((claim, missing_shares(plan, claim.step, claim.pair)) for claim in pending.claims)
    claims = [
        claim for claim, missing in shares if any(missing) and not _is_safe(plan, claim, missing)
    ]
    for side, name in enumerate(("unfavorable", "favorable")) if claims else ():
        if doubts := retest_on(_fill_blanks(plan, side), plan, claims, names=(name,)):
            yield from doubts
            return


def _fill_blanks(plan: Plan, side: int) -> Tally:
    """Return the Tally with every missing value made unfavorable (side 0) or favorable (1)."""
    tally, scores = plan.population.tally, plan.population.whole.everyone.scored_cells[0]
    outcomes = {role: tally.keys[role] for role in ("decision", "label") if role in tally.keys}
    tally = tally.with_keys(**{r: np.where(v == MISSING, side, v) for r, v in outcomes.items()})
    is_high = side != plan.policy.lower_is_better
    if "actual" in tally.keys:
        tally = tally.with_keys(actual=_filled_amounts(tally.keys["actual"], tally.counts, side))
    if tally.scores is None or not (count := int(np.isnan(tally.scores).sum())):
        return tally
    tally = tally.with_keys(score=np.nan_to_num(tally.scores, nan=scores[-1 if is_high else 0]))
    return tally if is_high else tally.take(np.roll(np.arange(len(tally.counts)), count))


def _filled_amounts(amounts: Floats, rows: Integers, side: int) -> Floats:
    """Give the missing amounts the mean of the lowest or highest twentieth of the others."""
    known = np.flatnonzero(~np.isnan(amounts))
    order = known[np.argsort(amounts[known])][:: -1 if side else 1]
    within = np.diff(rows[order].cumsum().clip(max=rows[known].sum() / 20), prepend=0)
    return np.nan_to_num(amounts, nan=float(amounts[order] @ within / (within.sum() or 1)))


def unknown_decide(pending: PendingVerdict) -> CaveatFields:
    """Try the people of unknown group as all of one group, for each group in turn."""
    plan = pending.plan
    for layout in _single_attributes(plan):
        unknown = layout.partition.unknown
        if not unknown.people:
            continue
        weight = float(unknown.weights.sum())
        shares = {m: weight / (weight + m.cohort.weights.sum()) for m in layout.members}
        claims = [claim for claim in pending.claims if claim.layout is layout]
        claims = [c for c in claims if not _is_safe(plan, c, [shares[m] for m in c.pair])]
        doubts = [
            doubt
            for member in layout.members
            if (of_member := [claim for claim in claims if member in claim.pair])
            for doubt in _with_unknown(plan, layout, member, of_member)
        ]
        yield from sorted(doubts, key=lambda doubt: doubt["figure"].uncertain)[:1]


def _with_unknown(
    plan: Plan, layout: Layout, member: Member, claims: list[Claim]
) -> Iterable[dict[str, Any]]:
    """Try the claims with all the people of unknown group added to this group."""
    fields = {"attribute": layout.partition.name, "names": (member.name,)}
    cohort, unknown = member.cohort, layout.partition.unknown
    if cohort.probable_group:
        return retest_on(_as_certain(unknown, cohort.probable_group[1]), plan, claims, **fields)

    def instead(claim: Claim, people: Cohort) -> Claim:
        pair = (replace(m, cohort=people) if m is member else m for m in claim.pair)
        return Claim(claim.step, layout, *pair)

    # If the unknown would pass by themselves, so does any mixture of them with the group.
    enough = unknown.used >= max(plan.policy.min_group_size, 100)
    claims = [claim for claim in claims if not (enough and instead(claim, unknown).holds(plan))]

    def with_unknown() -> Cohort:
        cells = np.sort(np.concatenate((cohort.cells, unknown.cells)), kind="stable")
        return Cohort(cohort.tally, cells, cohort.parts)

    joined = (instead(claim, cohort.cached("with unknown", with_unknown)) for claim in claims)
    return retest(plan, joined, **fields)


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
        sums[name][unknown.cells] = np.outer(unknown.cell_sums(kind or "weight", "count"), shares)
    attributes = (replace(a, codes=a.codes.clip(0)) if a.probable else a for a in tally.attributes)
    return replace(tally, sums=sums, attributes=tuple(attributes))
