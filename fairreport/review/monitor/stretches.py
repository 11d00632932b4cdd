"""The engine's own bounds on one comparison, in a stretch of periods."""

from dataclasses import replace
from functools import partial

import numpy as np

from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.evidence import Evidence
from fairreport.engine.groups import Pair
from fairreport.engine.measures import VERDICT_EVIDENCE
from fairreport.engine.plan import Plan, Step
from fairreport.engine.population import Population
from fairreport.stats.sample import Indices
from fairreport.tables.tally.cells import Tally
from fairreport.tables.tally.streaming import dense_ranks


def evidence_in(
    plan: Plan, step: Step | None, pair: Pair, start: int, stop: int
) -> Evidence | None:
    """Measure a step, or without one the gap in mean scores, in the periods from start to stop.

    `plan` is the baseline's, so that no later period changes the result.
    """
    select = partial(_cohorts_in, pair, start, stop)
    # Every measure needs the baseline's people.
    cohorts = select() if start else pair[0].cohort.cached(("until", stop), select)
    if not all(len(cohort.cells) for cohort in cohorts):
        return None
    fewest, scores = plan.policy.min_group_size, plan.scale and plan.scores
    plan = replace(plan, population=Population(cohorts[0].tally, plan.population.whole))
    group, reference = (
        replace(
            member,
            cohort=cohort,
            enough_scores=cohort.scored >= fewest,
            enough_outcomes=plan.indicator().count(cohort)[1] >= fewest,
        )
        for member, cohort in zip(pair, cohorts, strict=True)
    )
    seen = plan.population.everyone.scored_cells[0]
    if plan.scale and plan.scale.range and len(seen):
        low, high = plan.scale.range
        if seen[0] < low or seen[-1] > high:  # The range was only inferred from the baseline.
            plan = replace(plan, scale=plan.scale.model_copy(update={"range": None}))
    if step:
        return VERDICT_EVIDENCE[step.measure.name](plan, step, group, reference)
    if not (scores and group.enough_scores and reference.enough_scores):
        return None
    if not plan.policy.trim:
        low, high = plan.method.transform(seen[[0, -1]]).tolist()
        scores = replace(scores, ends=(min(low, scores.ends[0]), max(high, scores.ends[1])))
    return plan.weighted_design(group.cohort).mean_gap(scores, *cohorts)


def _cells_in(cohort: Cohort, start: int, stop: int) -> Indices:
    periods = cohort.column("period")
    return np.asarray(cohort.cells[(periods >= start) & (periods < stop)])


def _cohorts_in(pair: Pair, start: int, stop: int) -> list[Cohort]:
    """Return the two groups' people of a stretch, in a Tally of their own."""
    group, reference = (member.cohort for member in pair)
    own, other = (_cells_in(cohort, start, stop) for cohort in (group, reference))
    if group.base is reference.base:
        cells, sides = own, [np.arange(len(own))] * 2
    else:
        cells = np.concatenate((own, other))
        order = np.argsort(cells, kind="stable")
        cells, sides = cells[order], [np.flatnonzero(order < len(own))]
        sides.append(np.flatnonzero(order >= len(own)))
    tally = replace(group.tally, attributes=()).take(cells)
    if not len(cells):
        return [Cohort(tally, cells)] * 2
    if not group.probable_group:
        tally, sides = _with_periods_equal(tally, sides)
    if "person" in tally.keys and len(tally.counts):
        tally = _with_people_recounted(tally)
    bases = [Cohort(tally, sides[0], group.base.parts)]
    bases.append(
        bases[0] if group.base is reference.base else Cohort(tally, sides[1], reference.base.parts)
    )
    return [
        Cohort(tally, base.cells, cohort.parts, (base, cohort.probable_group[1]))
        if cohort.probable_group
        else base
        for base, cohort in zip(bases, (group, reference), strict=True)
    ]


def _with_periods_equal(tally: Tally, sides: list[Indices]) -> tuple[Tally, list[Indices]]:
    """Weight both groups to one mix of periods, and drop the periods that lack either."""
    periods, sums = tally.keys["period"], dict(tally.sums)
    weights = sums.get("weight", tally.counts)
    totals = [np.bincount(periods[side], weights[side], periods.max() + 1) for side in sides]
    factors = np.zeros(len(periods))
    for side, opposite in zip(sides, totals[::-1], strict=True):
        factors[side] = opposite[periods[side]] / (totals[0] + totals[1])[periods[side]]
    for power, name in enumerate(("weight", "square", "cube"), 1):
        sums[name] = sums.get(name, tally.counts) * factors**power
    kept = factors > 0
    places = kept.cumsum() - 1
    weighted = replace(tally, sums=sums).take(np.flatnonzero(kept))
    return weighted, [places[side[kept[side]]] for side in sides]


def _with_people_recounted(tally: Tally) -> Tally:
    """Take the sums that depend on a person's other rows again, from the rows of this Tally."""
    persons, weights = dense_ranks(tally.keys["person"]), tally.sums["weight"]
    whole, rows = (np.bincount(persons, x).take(persons) for x in (weights, tally.counts))
    sums = {"people": tally.counts / rows, "square": weights * whole, "cube": weights * whole**2}
    if "memberships" in tally.sums:
        sums["heads"] = tally.sums["memberships"] * (sums["people"] / weights)[:, None]
        sums["products"] = tally.sums["moments"] * whole[:, None]
    return replace(tally.with_keys(person=persons), sums={**tally.sums, **sums})
