"""What stands beside a comparison under a design: its other estimates, and how it was matched."""

from typing import Any

import numpy as np

from fairreport.engine.cohorts import Cohort, whole_people
from fairreport.engine.designs.controlled import Controlled
from fairreport.engine.designs.evidence import Evidence, finite
from fairreport.engine.designs.sides import SideSums
from fairreport.engine.layout import Member
from fairreport.engine.measures.distance import between
from fairreport.engine.plan import Plan
from fairreport.engine.scores import score_profile
from fairreport.records.findings import Alternative, Estimate, Matching, ScoreProfile, Side
from fairreport.records.settings.policy import FEWEST_SHOWN
from fairreport.stats.designs.effective import effective_size
from fairreport.stats.rates.stratified import mantel_haenszel


def beside(
    plan: Plan, group: Member, reference: Member, found: dict[str, Evidence | None]
) -> dict[str, Any]:
    """Further fields of the comparison. `found` has the evidence of each measure."""
    design, own, other = plan.design(group.cohort), group.cohort, reference.cohort
    distance, ratio = found.get("distance"), found["impact_ratio"]
    if not isinstance(design, Controlled):
        bases = (
            [
                (basis, distance and distance.others[basis], each)
                for basis, each in ratio.others.items()
            ]
            if ratio
            else []
        )
        return {"alternatives": tuple(_alternative(plan, *each) for each in bases)}
    if not (group.enough_outcomes and reference.enough_outcomes):
        return {}
    scored = group.enough_scores and reference.enough_scores
    raw_distance = between(plan, own, other, plan.policy.p, design.raw) if scored else None
    raw = _alternative(plan, "raw", raw_distance, design.raw.ratio(plan.question(), own, other))
    return {"alternatives": (raw,), "matching": _matching(plan, design, own, other)}


def _alternative(
    plan: Plan, basis: Any, distance: Evidence | None, ratio: Evidence | None
) -> Alternative:
    alpha = plan.policy.alpha
    return Alternative(
        basis=basis,
        distance=distance and distance.estimated(alpha),
        impact_ratio=ratio.estimated(alpha) if ratio else Estimate(),
    )


def _matching(plan: Plan, design: Controlled, own: Cohort, other: Cohort) -> Matching:
    question = plan.question()
    raw = design.side(own, question), design.side(other, question)
    sides, lost = design.sides(own, other, question), design.unmatched(own, other, question).totals
    share = lost.weight / raw[0].totals.weight if own.weighted else None
    unmatched: dict[str, Any] = {"unmatched": whole_people(lost.people), "unmatched_weight": share}
    strata = len(np.unique(sides[0].strata))
    if not strata:
        return Matching(**unmatched, strata=0, group=None, reference=None)
    group, reference = map(_described, sides, _profiles(plan, design, own, other))
    tests: dict[str, Any] = {}
    if not own.weighted:
        counts = (
            side.by_stratum(amounts, design.strata)[1:]
            for side in raw
            for amounts in (side.people * side.answers, side.people)
        )
        names = "odds_ratio", "mantel_haenszel_pvalue", "breslow_day_pvalue"
        tests = dict(zip(names, map(finite, mantel_haenszel(*counts)), strict=True))
    return Matching(**unmatched, strata=strata, group=group, reference=reference, **tests)


def _profiles(
    plan: Plan, design: Controlled, own: Cohort, other: Cohort
) -> list[ScoreProfile | None]:
    sides = design.sides(own, other, None) if plan.scale else None
    if not (plan.scale and sides and len(sides[0].weights)):
        return [None, None]
    fewest = max(FEWEST_SHOWN, plan.policy.min_group_size)
    samples = design.samples(own, other, plan.method._replace(log=False))
    return [
        score_profile(cohort, plan.scale.bin_edges, sample)
        if whole_people(side.totals.people) >= fewest
        else None
        for cohort, side, sample in zip((own, other), sides, samples, strict=True)
    ]


def _described(side: SideSums, profile: ScoreProfile | None) -> Side:
    return Side(
        rate=min(float(np.average(side.answers, weights=side.weights)), 1),
        profile=profile,
        effective_size=effective_size(side.weights, side.squares),
    )
