"""Before an audit: what these group sizes could prove. No gap between groups is looked at."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from fairreport.engine.layout import Layout, Member
from fairreport.engine.measures.sample_size import SETTLING_CHANCE, two_figures_up
from fairreport.engine.plan import Plan, make_plan
from fairreport.engine.population import Population
from fairreport.errors import InputError, option
from fairreport.records.measures import limited_by
from fairreport.records.ordering import natural_key
from fairreport.records.outlook import GroupReach, Hindrance, OutlookRecord
from fairreport.records.settings.setup import Setup
from fairreport.stats.comparison import between
from fairreport.stats.power import Draws, Pool, upper_bounds
from fairreport.stats.sample import Floats, Sample

MOST_GROUPS, MOST_PAIRS = 300, 1_500
_PLANNED = ("distance", "impact_ratio")
_DRAWS = 1_000
_FACTORS = [1.03**step for step in range(-235, 470)]  # from a thousandth to a million


@dataclass(frozen=True)
class Assumed:
    """What stands in for scores and decisions that the data lack."""

    pool: Pool
    has_scores: bool
    has_rate: bool


@dataclass(frozen=True)
class Pair:
    """Two groups, with the bounds that they would get for each multiple of their people."""

    stratum: str | None
    layout: Layout
    group: Member
    reference: Member
    distances: Callable[[float], Floats] | None
    ratios: Callable[[float], Floats] | None
    least_factor: float
    """At which both are large enough to assess."""


def outlook(
    populations: dict[str | None, Population], setup: Setup, assumed: Assumed | None
) -> OutlookRecord:
    """`populations` has everyone under None, and each stratum under its name."""
    for role in sorted({"control", "group_probabilities"} & set(setup.columns.designs)):
        raise InputError(f"A plan cannot follow {option(role)}. Leave that out.")
    for name in sorted({"trim", "scale", "one_sided"} & setup.policy.changed().keys()):
        raise InputError(f"A plan cannot follow {option(name)}. Leave that out.")
    # Picking a reference would look at the rates. Since every pair must then pass, any will do.
    blind = setup.updated({"reference_rule": "largest"})
    blind = replace(blind, policy=blind.policy.replace(min_ber=None, max_total_variation=None))
    plans = {name: make_plan(each, blind) for name, each in populations.items()}
    _check_size(list(plans.values()), setup)
    pairs = [
        pair
        for seed, (name, plan) in enumerate(plans.items())
        for pair in _pairs(name, plan, setup, assumed, seed)
    ]
    hindrances = _hindrances(list(plans.values()), assumed)
    attributes = [each.partition.name for each in plans[None].layouts]

    def place(pair: Pair) -> tuple[Any, ...]:
        stratum = () if pair.stratum is None else natural_key(pair.stratum)
        group = [*map(natural_key, pair.group.cohort.parts)]
        return stratum, attributes.index(pair.layout.partition.name), group

    groups = tuple(
        GroupReach(
            stratum=each.stratum,
            attribute=each.layout.partition.name,
            group=each.group.name,
            reference=each.reference.name,
            **_reach([each], setup, each.group.cohort.people, barred=bool(hindrances)),
        )
        for each in sorted(pairs, key=place)
        if each.reference is each.layout.reference
    )
    small = any(each.least_factor > 1 for each in pairs)
    return OutlookRecord(
        **_reach(pairs, setup, populations[None].grouped.used, barred=bool(hindrances)),
        groups=groups,
        hindrances=(*hindrances, *(["small_groups"] if small else [])),
        picked=len(groups) < len(pairs),
        left_out=tuple(
            {m.limit or "": 0 for m in limited_by(setup.policy) if m.name not in _PLANNED}
        ),
        cautious=bool(setup.columns.person),
    )


def _compared(layout: Layout, setup: Setup) -> list[tuple[Member, Member]]:
    others = [each for each in layout.others if each.exclusion_reason is None]
    picked = layout.largest and setup.policy.reference_rule == "highest"
    return [*((m, layout.reference) for m in others), *combinations(others * picked, 2)]


def _check_size(plans: list[Plan], setup: Setup) -> None:
    layouts = [layout for plan in plans for layout in plan.layouts]
    groups = max(sum(len(each.members) for each in plan.layouts) for plan in plans)
    if groups > MOST_GROUPS or sum(len(_compared(each, setup)) for each in layouts) > MOST_PAIRS:
        raise InputError(
            f"A plan covers up to {MOST_GROUPS} groups and {MOST_PAIRS:,} pairs of them. Pass "
            f"{option('reference_rule', 'largest')} or {option('intersections', False)}, or "
            "plan for fewer attributes or strata at a time."
        )


def _pairs(
    stratum: str | None, plan: Plan, setup: Setup, assumed: Assumed | None, seed: int
) -> list[Pair]:
    pool, policy = assumed.pool if assumed else _pool(plan), plan.policy
    has_scores = assumed.has_scores if assumed else plan.scale is not None
    has_rate = assumed.has_rate if assumed else plan.rule.chosen
    members = [m for layout in plan.layouts for m in layout.members if _size(plan, m)]
    draws = Draws(pool, _covariance(plan, members), _DRAWS, seed) if members else None
    method = plan.method
    span = (policy.score_range or (0.0, 1.0)) if assumed else method.score_range

    def measure(x: Sample, y: Sample) -> tuple[float, float]:
        found = between(x, y, policy.p, method.name, span)
        return found.distance, found.upper_bound(policy.alpha)

    bounds, step = upper_bounds(pool, measure, seed), plan.scale.resolution if plan.scale else 0

    def pair(layout: Layout, group: Member, reference: Member) -> Pair:
        fewest = min(_size(plan, group), _size(plan, reference))
        if not (draws and fewest):
            return Pair(stratum, layout, group, reference, None, None, math.inf)
        at = members.index(group), members.index(reference)
        noise = np.random.default_rng([seed, *at]).standard_normal(_DRAWS)

        def distances(factor: float) -> Floats:
            sizes = (draws.sizes[each] * factor for each in at)
            return bounds(draws.distances(*at, policy.p, factor), noise, *sizes) + step

        def ratios(factor: float) -> Floats:
            return draws.least_ratios(*at, policy.alpha, factor)

        found = distances if has_scores else None, ratios if has_rate else None
        return Pair(stratum, layout, group, reference, *found, policy.min_group_size / fewest)

    return [pair(layout, *each) for layout in plan.layouts for each in _compared(layout, setup)]


def _usable(plan: Plan) -> Any:
    tally = plan.population.tally
    return plan.population.everyone.has(*(tally.keys.keys() & {"score", "decision"}))


def _size(plan: Plan, member: Member) -> int:
    return min(member.decided, member.cohort.scored if plan.scale else member.decided)


def _pool(plan: Plan) -> Pool:
    everyone, usable = plan.population.everyone, _usable(plan)
    favored, weights = plan.question().answers(everyone)[1][usable], everyone.weights[usable] + 0.0
    scores = everyone.column("score")[usable] if plan.scale else np.zeros(len(weights))
    return Pool(scores, weights * favored, weights * ~favored)


def _covariance(plan: Plan, members: list[Member]) -> Floats:
    """Groups of different attributes share people, and so share their luck."""
    everyone, usable = plan.population.everyone, _usable(plan)
    cells = [each.cohort.cells[usable[each.cohort.cells]] for each in members]
    shares = [np.full(len(own), 1 / (everyone.weights[own].sum() or 1)) for own in cells]
    rows = np.repeat(np.arange(len(cells)), list(map(len, cells)))
    shape = len(cells), len(everyone.cells)
    table = sparse.csr_array((np.concatenate(shares), (rows, np.concatenate(cells))), shape=shape)
    squares = sparse.diags_array(everyone.summed("square", "count") + 0.0)
    found: Floats = (table @ squares @ table.T).toarray()
    return np.asarray(found + np.diag(np.diag(found) == 0))


def _hindrances(plans: list[Plan], assumed: Assumed | None) -> tuple[Hindrance, ...]:
    """Those that no number of people would remove."""
    whole, policy = plans[0], plans[0].policy
    roles = {whole.roles(s.measure) for s in whole.steps if s.limit and not s.measure.needs_labels}
    assessed = [m for plan in plans for each in plan.layouts for m in each.members if m.assessed]
    unknown = max(e.partition.unknown.people for e in whole.layouts if len(e.partition.columns) < 2)
    found: dict[Hindrance, object] = {
        "range_unknown": policy.max_distance and whole.scale and not whole.scale.range,
        "too_many_missing": not assumed
        and any(
            m.cohort.missing_share(*r) > policy.max_missing_share for m in assessed for r in roles
        ),
        "too_many_unknown": "too_many_unknown" not in policy.dismiss
        and unknown > policy.max_unknown_share * whole.population.everyone.people,
    }
    return tuple(code for code, holds in found.items() if holds)


def _reach(pairs: Sequence[Pair], setup: Setup, people: int, barred: bool) -> dict[str, Any]:
    policy, wanted = setup.policy, SETTLING_CHANCE
    distances = [each.distances for each in pairs if each.distances]
    ratios = [each.ratios for each in pairs if each.ratios]
    least = max((each.least_factor for each in pairs), default=math.inf)

    @cache
    def chance(factor: float) -> float:
        within = np.full(_DRAWS, factor >= least and not barred)
        for bounds in ratios:
            if within.any():
                within &= bounds(factor) > policy.min_impact_ratio
        for bounds in distances:
            if within.any() and policy.max_distance:
                within &= bounds(factor) < policy.max_distance
        return float(within.mean())

    at = bisect_left(_FACTORS, True, key=lambda factor: chance(factor) >= wanted)
    limited = ratios or (distances and policy.max_distance) or math.isinf(least)
    widest = np.max([each(1) for each in distances], axis=0) if distances else None
    lowest = np.min([each(1) for each in ratios], axis=0) if ratios else None
    return {
        "chance": chance(1) if limited else None,
        "max_distance": None if widest is None or least > 1 else np.quantile(widest, wanted),
        "min_impact_ratio": None
        if lowest is None or least > 1
        else np.quantile(lowest, 1 - wanted),
        "people": people,
        "people_needed": two_figures_up(people * _FACTORS[at])
        if limited and at < len(_FACTORS)
        else None,
    }
