"""Before an audit: what these group sizes could prove. No gap between groups is looked at."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations, product
from typing import Any

import numpy as np
from scipy import sparse

from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.weighted import Weighted
from fairreport.engine.groups import Layout, Member
from fairreport.engine.plan import Plan, make_plan
from fairreport.engine.population import Population
from fairreport.engine.sample_size import SETTLING_CHANCE, two_figures_up
from fairreport.errors import InputError, option
from fairreport.records.ordering import natural_key
from fairreport.review.plan.record import GroupReach, Hindrance, OutlookRecord
from fairreport.settings.measures import limited_by
from fairreport.settings.setup import Setup
from fairreport.stats.power import Draws, Pool, Precision
from fairreport.stats.sample import Floats, Mask, dot
from fairreport.stats.weighted_distance import rising_levels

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
    least_factor: float
    """At which both are large enough to assess."""
    unmatched: float = 0
    distances: Callable[[float], Floats] | None = None
    ratios: tuple[Callable[[float], Mask], Callable[[], Floats]] | None = None
    """Whether each draw meets the limit, and its tightest limit at the present size."""


def outlook(
    populations: dict[str | None, Population], setup: Setup, assumed: Assumed | None
) -> OutlookRecord:
    """`populations` has everyone under None, and each stratum under its name."""
    # Picking a reference would look at the rates. Since every pair must then pass, any will do.
    blind = setup.updated({"reference_rule": "largest"})
    unplanned: dict[str, Any] = dict.fromkeys(
        ("min_ber", "max_total_variation", "max_adverse_ratio")
    )
    blind = replace(blind, policy=blind.policy.replace(**unplanned))
    plans = {name: make_plan(each, blind) for name, each in populations.items()}
    _check_size(list(plans.values()), setup)
    pairs = [
        pair
        for seed, (name, plan) in enumerate(plans.items())
        for pair in _pairs(name, plan, setup, assumed, seed)
    ]
    hindrances = _hindrances(list(plans.values()), pairs, assumed)
    attributes = [layout.partition.name for layout in plans[None].layouts]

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
        cautious=bool(assumed and (setup.columns.person or setup.columns.control)),
    )


def _compared(layout: Layout, setup: Setup) -> list[tuple[Member, Member]]:
    others = [each for each in layout.others if each.exclusion_reason is None]
    picked = layout.largest and setup.policy.reference_rule == "highest"
    return [*((m, layout.reference) for m in others), *combinations(others * picked, 2)]


def _check_size(plans: list[Plan], setup: Setup) -> None:
    layouts = [layout for plan in plans for layout in plan.layouts]
    groups = max(sum(len(layout.members) for layout in plan.layouts) for plan in plans)
    if (
        groups > MOST_GROUPS
        or sum(len(_compared(layout, setup)) for layout in layouts) > MOST_PAIRS
    ):
        raise InputError(
            f"A plan covers up to {MOST_GROUPS} groups and {MOST_PAIRS:,} pairs of them. Pass "
            f"{option('reference_rule', 'largest')} or {option('intersections', False)}, or "
            "plan for fewer attributes or strata at a time."
        )


def _pairs(
    stratum: str | None, plan: Plan, setup: Setup, assumed: Assumed | None, seed: int
) -> list[Pair]:
    pool, policy, method = assumed.pool if assumed else _pool(plan), plan.policy, plan.method
    has_scores = assumed.has_scores if assumed else plan.scale is not None
    has_rate = assumed.has_rate if assumed else plan.rule.chosen
    declared = plan.scale.range if plan.scale else policy.score_range or (0.0, 1.0)
    span = np.array(declared or plan.population.whole.everyone.scored_cells[0][[0, -1]])
    if log := has_scores and method.log:
        pool, span = replace(pool, scores=np.log(pool.scores)), np.log(span)
    members = [m for layout in plan.layouts for m in layout.members if _size(plan, m)]
    draws = Draws(pool, _covariance(plan, members), _DRAWS, seed, policy.trim) if members else None
    step, ends = plan.scale.resolution if plan.scale else 0, (span[0], span[1])
    design = Weighted(plan.population.everyone, 0, adjusted=bool(setup.columns.control))

    def pair(layout: Layout, group: Member, reference: Member) -> Pair:
        fewest = min(_size(plan, group), _size(plan, reference))
        found = fewest and _precisions(plan, design, group.cohort, reference.cohort, not assumed)
        if not (draws and found):
            return Pair(stratum, layout, group, reference, math.inf)
        at, (designs, unmatched) = (members.index(group), members.index(reference)), found
        ways = [at] if policy.one_sided else [at, at[::-1]]

        def each_way(factor: float) -> Iterator[tuple[tuple[int, int], Precision, float]]:
            for (own, kept), way in product(designs, ways):
                yield way, (own if way is at else own.swapped).times(factor), kept

        def distances(factor: float) -> Floats:
            bounds = (
                draws.distances(at, own.times(factor), policy.p, ends, policy.alpha) / kept
                for own, kept in designs
            )
            highest = np.max([*bounds], axis=0) + step
            return np.asarray(np.expm1(highest) if log else highest)

        def clears(factor: float) -> Mask:
            passed = (
                draws.clears(way, own, 1 - (1 - policy.min_impact_ratio) * kept, policy.alpha)
                for way, own, kept in each_way(factor)
            )
            return np.asarray(np.all([*passed], axis=0))

        @cache
        def ratios() -> Floats:
            bounds = (
                1 - (1 - draws.least_ratios(way, own, policy.alpha)) / kept
                for way, own, kept in each_way(1)
            )
            return np.asarray(np.min([*bounds], axis=0).clip(0))

        return Pair(
            *(stratum, layout, group, reference, policy.min_group_size / fewest, unmatched),
            distances=distances if has_scores else None,
            ratios=(clears, ratios) if has_rate else None,
        )

    return [pair(layout, *each) for layout in plan.layouts for each in _compared(layout, setup)]


def _precisions(
    plan: Plan, design: Weighted, own: Cohort, other: Cohort, has_values: bool
) -> tuple[list[tuple[Precision, float]], float] | None:
    """Return each estimate's precision with the share of a gap that it is taken to show.

    The share of the group that is unmatched comes with them. None means that one is not defined.
    """
    question, columns, found = plan.question(), plan.setup.columns, []
    cells = design.answers(own.base, question), design.answers(other.base, question)
    estimators = design.estimators(own, other, question)
    for name, estimator in estimators.items():
        if not (contrast := design.contrast(cells, estimator)):
            return None
        # Without values to learn from, a person's rows are alike, and unrelated across groups.
        gap, (n, m) = contrast.by_person(1, -1), contrast.sizes
        effects = [max(dot(gap, gap) / (1 / n + 1 / m), 1 if columns.person else 0)] * 3
        if has_values and (columns.person or columns.control):
            effects = [contrast.design_effect(cells[0].values, cells[1].values)] * 3
            if plan.scale and (binned := design.binned(own, other, plan.method.gauge, name, None)):
                ranks = rising_levels((binned.levels[0] + binned.levels[1]) / 2)
                effects[:2] = map(binned.design_effect, (np.round(ranks), ranks))
        hidden = plan.policy.proxy_allowance * (len(estimators) > 1 and name != "corrected")
        found.append((Precision(contrast.sizes, contrast.extra, tuple(effects)), 1 - hidden))
    return found, max(estimator.unmatched for estimator in estimators.values() if estimator)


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
    cells = [member.cohort.cells[usable[member.cohort.cells]] for member in members]
    shares = [np.full(len(own), 1 / (everyone.weights[own].sum() or 1)) for own in cells]
    rows = np.repeat(np.arange(len(cells)), list(map(len, cells)))
    shape = len(cells), len(everyone.cells)
    table = sparse.csr_array((np.concatenate(shares), (rows, np.concatenate(cells))), shape=shape)
    squares = sparse.diags_array(everyone.summed("square", "count") + 0.0)
    found: Floats = (table @ squares @ table.T).toarray()
    probable = np.array([bool(member.cohort.share_of) for member in members])
    found[probable[:, None] | probable] = 0  # They share all their cells, but not their luck.
    sizes = np.array([_size(plan, member) for member in members])
    return np.asarray(found + np.diag((np.diag(found) == 0) / sizes))


def _hindrances(
    plans: list[Plan], pairs: list[Pair], assumed: Assumed | None
) -> tuple[Hindrance, ...]:
    """Those that no number of people would remove."""
    whole, policy = plans[0], plans[0].policy
    roles = {whole.roles(s.measure) for s in whole.steps if s.limit and not s.measure.needs_labels}
    assessed = [
        m for plan in plans for layout in plan.layouts for m in layout.members if m.assessed
    ]
    unknown = max(e.partition.unknown.people for e in whole.layouts if len(e.partition.columns) < 2)
    found: dict[Hindrance, object] = {
        "range_unknown": policy.max_distance and whole.scale and whole.scale.bars_within(policy),
        "too_many_missing": not assumed
        and any(
            m.cohort.missing_share(*r) > policy.max_missing_share for m in assessed for r in roles
        ),
        "weak_probabilities": any(member.weak for member in assessed),
        "too_many_unmatched": any(pair.unmatched > policy.max_missing_share for pair in pairs),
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
        for clears, _ in ratios:
            if within.any():
                within &= clears(factor)
        for bounds in distances:
            if within.any() and policy.max_distance:
                within &= bounds(factor) < policy.max_distance
        return float(within.mean())

    at = bisect_left(_FACTORS, True, key=lambda factor: chance(factor) >= wanted)
    limited = ratios or (distances and policy.max_distance) or math.isinf(least)
    widest = np.max([distance(1) for distance in distances], axis=0) if distances else None
    lowest = np.min([tightest() for _, tightest in ratios], axis=0) if ratios else None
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
