"""Figures that only controls or group probabilities give, and that decide no verdict."""

import math
from bisect import bisect_left
from itertools import permutations
from typing import Any

import numpy as np

from fairreport.engine.cohorts import Cohort, whole_people
from fairreport.engine.designs.evidence import Evidence, finite_or_none
from fairreport.engine.designs.probable import widen_by_allowance
from fairreport.engine.groups import Member
from fairreport.engine.measures import VERDICT_EVIDENCE, distance_between
from fairreport.engine.missing import missing_shares, within_limit, worst_case_bounds
from fairreport.engine.plan import Plan
from fairreport.engine.scores import score_profile
from fairreport.records.findings import Alternative, Estimate, Matching, ScoreProfile, Side
from fairreport.settings.policy import FEWEST_SHOWN
from fairreport.stats.classical_tests import mantel_haenszel
from fairreport.stats.sample import dot, sum_by

# The largest allowance is found to one part in so many.
_GRID_STEPS = 10_000


def design_fields(
    plan: Plan, group: Member, reference: Member, evidence_by_measure: dict[str, Evidence | None]
) -> dict[str, Any]:
    """Return the fields that a design adds: alternative estimates, and how controls matched."""
    cohorts = group.cohort, reference.cohort
    distance, ratio = evidence_by_measure.get("distance"), evidence_by_measure["impact_ratio"]
    alternatives = tuple(
        _alternative(plan, basis, distance and distance.others[basis], evidence)
        for basis, evidence in (ratio.others if ratio else {}).items()
    )
    if not (plan.setup.columns.holds_equal and group.enough_outcomes and reference.enough_outcomes):
        return {"alternatives": alternatives}
    design = plan.design(group.cohort, raw=True)
    scored = group.enough_scores and reference.enough_scores
    raw_distance = distance_between(plan, *cohorts, plan.policy.p, design) if scored else None
    raw = _alternative(plan, "raw", raw_distance, design.ratio(plan.indicator(), *cohorts))
    return {"alternatives": (raw, *alternatives), "matching": _matching(plan, *cohorts)}


def _alternative(
    plan: Plan, basis: Any, distance: Evidence | None, ratio: Evidence | None
) -> Alternative:
    alpha = plan.policy.alpha
    return Alternative(
        basis=basis,
        distance=distance and distance.to_estimate(alpha),
        impact_ratio=ratio.to_estimate(alpha) if ratio else Estimate(),
    )


def _matching(plan: Plan, group: Cohort, reference: Cohort) -> Matching:
    """Describe how the controls matched the two groups, with the Mantel-Haenszel tests."""
    design, indicator, tally = plan.weighted_design(group), plan.indicator(), group.tally
    sides = design.matched(group, reference, indicator)
    lost, (people, weights) = sides[0].factors == 0, (sides[0].people, sides[0].weights)
    unmatched: dict[str, Any] = {
        "unmatched": whole_people(people[lost].sum()),
        "unmatched_weight": weights[lost].sum() / weights.sum() if group.weighted else None,
    }
    sizes = design.sizes(group, reference, indicator)
    if not all(sizes):
        return Matching(**unmatched, strata=0, group=None, reference=None)
    group_side, reference_side = (
        Side(
            rate=min(
                dot(side.weights * side.factors, side.values) / dot(side.weights, side.factors), 1
            ),
            profile=profile,
            effective_size=max(round(size, 6), 1),
        )
        for side, size, profile in zip(
            sides, sizes, _matched_profiles(plan, group, reference), strict=True
        )
    )
    tests: dict[str, Any] = {}
    if not (group.weighted or plan.setup.columns.ranked_within):
        counts = (
            sum_by(tally.bands[side.profiles], amounts, len(tally.strata[0].codes) + 1)[1:]
            for side in sides
            for amounts in (side.people * side.values, side.people)
        )
        names = "odds_ratio", "mantel_haenszel_pvalue", "breslow_day_pvalue"
        tests = dict(zip(names, map(finite_or_none, mantel_haenszel(*counts)), strict=True))
    strata = len(np.unique(tally.profiles.strata[sides[0].profiles[~lost & (weights > 0)]]))
    return Matching(**unmatched, strata=strata, group=group_side, reference=reference_side, **tests)


def _matched_profiles(plan: Plan, group: Cohort, reference: Cohort) -> list[ScoreProfile | None]:
    """Summarize each side's scores as the controls weight them, where it has enough people."""
    design = plan.weighted_design(group)
    if not (plan.scale and design.is_comparable(group, reference)):
        return [None, None]
    fewest = max(FEWEST_SHOWN, plan.policy.min_group_size)
    samples = design.samples(group, reference, plan.method._replace(log=False))
    return [
        score_profile(cohort, plan.scale.bin_edges, sample)
        if whole_people(side.people[side.factors > 0].sum()) >= fewest
        else None
        for cohort, side, sample in zip(
            (group, reference), design.matched(group, reference, None), samples, strict=True
        )
    ]


def largest_allowance(plan: Plan) -> float:
    """Return the `proxy_allowance` up to which an audit that is within would stay so."""
    allowance, judged = plan.policy.proxy_allowance, []
    for layout in plan.layouts:
        if not layout.reference.cohort.probable_group:
            continue
        for pair in permutations(layout.by_size, 2):
            # As in the verdict, a picked reference could have been the more favored of any two.
            if pair[0].rate <= pair[1].rate if layout.picked else pair[1] is layout.reference:
                for step in plan.steps:
                    evidence = step.limit and VERDICT_EVIDENCE[step.measure.name](plan, step, *pair)
                    if evidence:
                        judged.append((step, pair, evidence.bounds(plan.policy.alpha)))

    def fails(steps: int) -> bool:
        recovered = (1 - steps / _GRID_STEPS) / (1 - allowance)
        for step, pair, (low, high) in judged:
            is_ratio = step.measure.shape == "ratio"
            middle = 0 if is_ratio else step.measure.parity
            low, high = widen_by_allowance(
                low - middle, high - middle, recovered, is_ratio=is_ratio
            )
            bounds, shares = (low + middle, high + middle), missing_shares(plan, step, pair)
            if not within_limit(plan, step, worst_case_bounds(plan, step, pair, bounds, shares)):
                return True
        return False

    first = bisect_left(range(_GRID_STEPS), True, math.ceil(allowance * _GRID_STEPS), key=fails)
    return max((first - 1) / _GRID_STEPS, allowance)
