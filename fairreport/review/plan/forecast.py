"""Simulate what an audit could prove with these group sizes, without looking at any gap."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations, product
from typing import Any

import numpy as np
from scipy import sparse

from fairreport.engine.cases import CASE_LIMITS
from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.weighted import WeightedDesign
from fairreport.engine.groups import Layout, Member
from fairreport.engine.plan import Plan, make_plan
from fairreport.engine.population import Population
from fairreport.engine.sample_size import SETTLING_CHANCE, round_up_to_two_figures
from fairreport.errors import InputError, option
from fairreport.records.ordering import natural_key
from fairreport.review.plan.cases import CaseDesign, Noise, case_plan
from fairreport.review.plan.record import GroupReach, Hindrance, OutlookRecord
from fairreport.settings.measures import limited_by
from fairreport.settings.setup import Setup
from fairreport.stats.power import Pool, Precision, SimulatedAudits
from fairreport.stats.sample import Floats, Mask, dot
from fairreport.stats.weighted_distance import monotone_levels

MOST_GROUPS, MOST_PAIRS = 300, 1_500
_PLANNED = ("distance", "impact_ratio", "paired_gap", "flip_rate")
_DRAWS = 1_000
_FACTORS = [1.03**step for step in range(-235, 470)]  # from a thousandth to a million


@dataclass(frozen=True)
class AssumedOutcomes:
    """What stands in for scores and decisions that the data lack."""

    pool: Pool
    has_scores: bool
    has_rate: bool
    noise: Noise | None = None
    """Between the repeats of a matched case, if the policy has a limit on those."""
    effects: tuple[float, ...] = ()
    """What matching then leaves of the variance, as in `Precision`."""


@dataclass(frozen=True)
class SimulatedPair:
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
    cases: CaseDesign | None = None


def outlook(
    populations: dict[str | None, Population], setup: Setup, assumed: AssumedOutcomes | None
) -> OutlookRecord:
    """Simulate the audit. `populations` has everyone under None, and each stratum by name."""
    # Picking a reference would look at the rates. Since every pair must then pass, any will do.
    blind = setup.updated({"reference_rule": "largest"})
    unplanned: dict[str, Any] = dict.fromkeys(
        ("min_ber", "max_total_variation", "max_adverse_ratio")
    )
    if assumed:  # There are no values yet, and a table of sizes has no cases.
        unplanned |= dict.fromkeys(CASE_LIMITS)
    blind = replace(blind, policy=blind.policy.replace(**unplanned))
    plans = {name: make_plan(population, blind) for name, population in populations.items()}
    _check_size(list(plans.values()), setup)
    pairs = [
        pair
        for seed, (name, plan) in enumerate(plans.items())
        for pair in _simulated_pairs(name, plan, setup, assumed, seed)
    ]
    hindrances = _hindrances(list(plans.values()), pairs, assumed)
    attributes = [layout.partition.name for layout in plans[None].layouts]

    def place(pair: SimulatedPair) -> tuple[Any, ...]:
        stratum = () if pair.stratum is None else natural_key(pair.stratum)
        group = [*map(natural_key, pair.group.cohort.parts)]
        return stratum, attributes.index(pair.layout.partition.name), group

    groups = tuple(
        GroupReach(
            stratum=pair.stratum,
            attribute=pair.layout.partition.name,
            group=pair.group.name,
            reference=pair.reference.name,
            **_reach_fields([pair], setup, pair.group.cohort.people, barred=bool(hindrances)),
        )
        for pair in sorted(pairs, key=place)
        if pair.reference is pair.layout.reference
    )

    def cases_needed(repeats: int, cases: float) -> int | None:
        factor = _least_factor(_chance(pairs, setup, bool(hindrances), repeats))
        return round_up_to_two_figures(cases * factor) if factor else None

    small = any(pair.least_factor > 1 for pair in pairs)
    return OutlookRecord(
        **_reach_fields(pairs, setup, populations[None].grouped.used, barred=bool(hindrances)),
        groups=groups,
        hindrances=(*hindrances, *(["small_groups"] if small else [])),
        picked=len(groups) < len(pairs),
        left_out=tuple(
            {kind.limit or "": 0 for kind in limited_by(setup.policy) if kind.name not in _PLANNED}
        ),
        cautious=bool(assumed and (setup.columns.person or setup.columns.control)),
        matched=case_plan([pair.cases for pair in pairs if pair.cases], cases_needed),
    )


def _required_pairs(layout: Layout, setup: Setup) -> list[tuple[Member, Member]]:
    """List the pairs that must pass: all of them if the rates will pick the reference."""
    others = [member for member in layout.others if member.exclusion_reason is None]
    picked = layout.largest and setup.policy.reference_rule == "highest"
    return [*((member, layout.reference) for member in others), *combinations(others * picked, 2)]


def _check_size(plans: list[Plan], setup: Setup) -> None:
    layouts = [layout for plan in plans for layout in plan.layouts]
    groups = max(sum(len(layout.members) for layout in plan.layouts) for plan in plans)
    if (
        groups > MOST_GROUPS
        or sum(len(_required_pairs(layout, setup)) for layout in layouts) > MOST_PAIRS
    ):
        raise InputError(
            f"A plan covers up to {MOST_GROUPS} groups and {MOST_PAIRS:,} pairs of them. Pass "
            f"{option('reference_rule', 'largest')} or {option('intersections', False)}, or "
            "plan for fewer attributes or strata at a time."
        )


def _simulated_pairs(
    stratum: str | None, plan: Plan, setup: Setup, assumed: AssumedOutcomes | None, seed: int
) -> list[SimulatedPair]:
    """Set up the simulation of each pair of groups in a stratum, or among everyone."""
    pool, policy, method = assumed.pool if assumed else _pool(plan), plan.policy, plan.method
    has_scores = assumed.has_scores if assumed else plan.scale is not None
    has_rate = assumed.has_rate if assumed else plan.rule.chosen
    declared = plan.scale.range if plan.scale else policy.score_range or (0.0, 1.0)
    span = np.array(declared or plan.population.whole.everyone.scored_cells[0][[0, -1]])
    if log := has_scores and method.log:
        pool, span = replace(pool, scores=np.log(pool.scores)), np.log(span)
    members = [
        member for layout in plan.layouts for member in layout.members if _size(plan, member)
    ]
    draws = (
        SimulatedAudits(pool, _covariance(plan, members), _DRAWS, seed, policy.trim)
        if members
        else None
    )
    step, ends = plan.scale.resolution if plan.scale else 0, (span[0], span[1])
    design = WeightedDesign(plan.population.everyone, 0, adjusted=bool(setup.columns.control))

    def pair(layout: Layout, group: Member, reference: Member) -> SimulatedPair:
        fewest = min(_size(plan, group), _size(plan, reference))
        precisions = fewest and _precisions(
            plan, design, group.cohort, reference.cohort, not assumed
        )
        if not (draws and precisions):
            return SimulatedPair(stratum, layout, group, reference, math.inf)
        indices, (designs, unmatched) = (members.index(group), members.index(reference)), precisions
        if assumed and assumed.effects:
            designs = [(precision.matched(assumed.effects), kept) for precision, kept in designs]
        cases = None
        if any(getattr(setup.policy, name) for name in CASE_LIMITS):
            cohorts = group.cohort, reference.cohort
            cases = CaseDesign.of(plan, setup.policy, cohorts, assumed.noise if assumed else None)
        ways = [indices] if policy.one_sided else [indices, indices[::-1]]

        def each_way(factor: float) -> Iterator[tuple[tuple[int, int], Precision, float]]:
            for (precision, kept), way in product(designs, ways):
                yield way, (precision if way is indices else precision.swapped).times(factor), kept

        def distances(factor: float) -> Floats:
            bounds = (
                draws.distances(indices, precision.times(factor), policy.p, ends, policy.alpha)
                / kept
                for precision, kept in designs
            )
            highest = np.max([*bounds], axis=0) + step
            return np.asarray(np.expm1(highest) if log else highest)

        def clears(factor: float) -> Mask:
            passed = (
                draws.exceeds_ratio(
                    way, precision, 1 - (1 - policy.min_impact_ratio) * kept, policy.alpha
                )
                for way, precision, kept in each_way(factor)
            )
            return np.asarray(np.all([*passed], axis=0))

        @cache
        def ratios() -> Floats:
            bounds = (
                1 - (1 - draws.ratio_lower_bounds(way, precision, policy.alpha)) / kept
                for way, precision, kept in each_way(1)
            )
            return np.asarray(np.min([*bounds], axis=0).clip(0))

        return SimulatedPair(
            *(stratum, layout, group, reference, policy.min_group_size / fewest, unmatched),
            distances=distances if has_scores else None,
            ratios=(clears, ratios) if has_rate else None,
            cases=cases,
        )

    return [
        pair(layout, *compared)
        for layout in plan.layouts
        for compared in _required_pairs(layout, setup)
    ]


def _precisions(
    plan: Plan, design: WeightedDesign, group: Cohort, reference: Cohort, has_values: bool
) -> tuple[list[tuple[Precision, float]], float] | None:
    """Return each estimate's precision with the share of a gap that it is taken to show.

    The share of the group that is unmatched comes with them. None means that one is not defined.
    """
    question, columns, precisions = plan.indicator(), plan.setup.columns, []
    cells = (
        design.cells_by_value(group.base, question),
        design.cells_by_value(reference.base, question),
    )
    estimators = design.estimators(group, reference, question)
    for name, estimator in estimators.items():
        if not (contrast := design.contrast(cells, estimator)):
            return None
        # Without values to learn from, a person's rows are alike, and unrelated across groups.
        gap, (n, m) = contrast.by_person(1, -1), contrast.sizes
        effects = [max(dot(gap, gap) / (1 / n + 1 / m), 1 if columns.person else 0)] * 3
        if has_values and (columns.person or columns.control):
            effects = [contrast.design_effect(cells[0].values, cells[1].values)] * 3
            if plan.scale and (
                binned := design.binned(group, reference, plan.method.transform_only, name, None)
            ):
                ranks = monotone_levels((binned.levels[0] + binned.levels[1]) / 2)
                effects[:2] = map(binned.design_effect, (np.round(ranks), ranks))
        hidden = plan.policy.proxy_allowance * (len(estimators) > 1 and name != "corrected")
        precisions.append((Precision(contrast.sizes, contrast.extra, tuple(effects)), 1 - hidden))
    return precisions, max(estimator.unmatched for estimator in estimators.values() if estimator)


def _usable_cells(plan: Plan) -> Any:
    """Mark the cells that have a score and a decision, where the audit has those."""
    tally = plan.population.tally
    return plan.population.everyone.has(*(tally.keys.keys() & {"score", "decision"}))


def _size(plan: Plan, member: Member) -> int:
    return min(member.decided, member.cohort.scored if plan.scale else member.decided)


def _pool(plan: Plan) -> Pool:
    """Pool everyone's scores and outcomes, whatever their group."""
    everyone, usable = plan.population.everyone, _usable_cells(plan)
    favored, weights = (
        plan.indicator().evaluate(everyone)[1][usable],
        everyone.weights[usable] + 0.0,
    )
    scores = everyone.column("score")[usable] if plan.scale else np.zeros(len(weights))
    return Pool(scores, weights * favored, weights * ~favored)


def _covariance(plan: Plan, members: list[Member]) -> Floats:
    """Compute the covariance of the groups' means, which overlap across attributes."""
    everyone, usable = plan.population.everyone, _usable_cells(plan)
    cells = [member.cohort.cells[usable[member.cohort.cells]] for member in members]
    shares = [
        np.full(len(indices), 1 / (everyone.weights[indices].sum() or 1)) for indices in cells
    ]
    rows = np.repeat(np.arange(len(cells)), list(map(len, cells)))
    shape = len(cells), len(everyone.cells)
    table = sparse.csr_array((np.concatenate(shares), (rows, np.concatenate(cells))), shape=shape)
    squares = sparse.diags_array(everyone.cell_sums("square", "count") + 0.0)
    covariance: Floats = (table @ squares @ table.T).toarray()
    probable = np.array([bool(member.cohort.probable_group) for member in members])
    covariance[probable[:, None] | probable] = 0  # They share all their cells, but not their luck.
    sizes = np.array([_size(plan, member) for member in members])
    return np.asarray(covariance + np.diag((np.diag(covariance) == 0) / sizes))


def _hindrances(
    plans: list[Plan], pairs: list[SimulatedPair], assumed: AssumedOutcomes | None
) -> tuple[Hindrance, ...]:
    """List what keeps the audit from being within, however many people it has."""
    whole, policy = plans[0], plans[0].policy
    roles = {
        whole.required_roles(step.measure)
        for step in whole.steps
        if step.limit and not step.measure.needs_labels
    }
    assessed = [
        member
        for plan in plans
        for layout in plan.layouts
        for member in layout.members
        if member.assessed
    ]
    unknown = max(
        layout.partition.unknown.people
        for layout in whole.layouts
        if len(layout.partition.columns) < 2
    )
    applies: dict[Hindrance, object] = {
        "range_unknown": whole.scale
        and (
            (policy.max_distance and whole.scale.bars_within(policy))
            or (policy.max_paired_gap and not whole.scale.range)
        ),
        "cases_unpaired": any(
            pair.cases and pair.cases.unpaired > policy.max_missing_share for pair in pairs
        ),
        "too_many_missing": not assumed
        and any(
            member.cohort.missing_share(*role) > policy.max_missing_share
            for member in assessed
            for role in roles
        ),
        "weak_probabilities": any(member.weak for member in assessed),
        "too_many_unmatched": any(pair.unmatched > policy.max_missing_share for pair in pairs),
        "too_many_unknown": "too_many_unknown" not in policy.dismiss
        and unknown > policy.max_unknown_share * whole.population.everyone.people,
    }
    return tuple(code for code, holds in applies.items() if holds)


def _chance(
    pairs: Sequence[SimulatedPair], setup: Setup, barred: bool, repeats: int | None = None
) -> Callable[[float], float]:
    """Return the chance of a pass for each multiple of the people, at these repeats of a case."""
    limit = setup.policy.max_distance
    least = max((pair.least_factor for pair in pairs), default=math.inf)
    cases = [pair.cases for pair in pairs if pair.cases]
    # Fewer repeats than now raise the variance of the other gaps, at most in proportion.
    noisy = [design.noise.repeats for design in cases if design.noise.is_present]
    kept = min(1, repeats / max(noisy)) if repeats and noisy else 1

    @cache
    def chance(factor: float) -> float:
        of_cases = math.prod(design.chance(factor, repeats) for design in cases)
        within = np.full(_DRAWS, factor >= least and of_cases > 0 and not barred)
        for pair in pairs:
            if pair.ratios and within.any():
                within &= pair.ratios[0](factor * kept)
        for pair in pairs:
            if pair.distances and limit and within.any():
                within &= pair.distances(factor * kept) < limit
        return float(within.mean()) * of_cases

    return chance


def _least_factor(chance: Callable[[float], float]) -> float | None:
    """Find the least multiple of the people that has a chance of four in five, if any has."""
    index = bisect_left(_FACTORS, True, key=lambda factor: chance(factor) >= SETTLING_CHANCE)
    return _FACTORS[index] if index < len(_FACTORS) else None


def _reach_fields(
    pairs: Sequence[SimulatedPair], setup: Setup, people: int, barred: bool
) -> dict[str, Any]:
    """Compute the fields of a `Reach`: the chance, the tightest limits and the people needed."""
    policy, wanted = setup.policy, SETTLING_CHANCE
    distances = [pair.distances for pair in pairs if pair.distances]
    ratios = [pair.ratios for pair in pairs if pair.ratios]
    least = max((pair.least_factor for pair in pairs), default=math.inf)
    chance = _chance(pairs, setup, barred)
    factor = _least_factor(chance)
    limited = ratios or (distances and policy.max_distance) or math.isinf(least)
    limited = limited or any(pair.cases for pair in pairs)
    widest = np.max([distance(1) for distance in distances], axis=0) if distances else None
    lowest = np.min([tightest() for _, tightest in ratios], axis=0) if ratios else None
    return {
        "chance": chance(1) if limited else None,
        "max_distance": None if widest is None or least > 1 else np.quantile(widest, wanted),
        "min_impact_ratio": None
        if lowest is None or least > 1
        else np.quantile(lowest, 1 - wanted),
        "people": people,
        "people_needed": round_up_to_two_figures(people * factor) if limited and factor else None,
    }
