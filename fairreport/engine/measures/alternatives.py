"""What stands beside a comparison under a design: its other estimates, and how it was matched."""

from typing import Any

import numpy as np

from fairreport.engine.cohorts import Cohort, whole_people
from fairreport.engine.designs.evidence import Evidence, finite
from fairreport.engine.layout import Member
from fairreport.engine.measures.distance import between
from fairreport.engine.plan import Plan
from fairreport.engine.scores import score_profile
from fairreport.records.findings import Alternative, Estimate, Matching, ScoreProfile, Side
from fairreport.records.settings.policy import FEWEST_SHOWN
from fairreport.stats.rates.stratified import mantel_haenszel
from fairreport.stats.sample import sum_by
from fairreport.stats.transport.moments import dot


def beside(
    plan: Plan, group: Member, reference: Member, found: dict[str, Evidence | None]
) -> dict[str, Any]:
    """Further fields of the comparison. `found` has the evidence of each measure."""
    own, other = group.cohort, reference.cohort
    distance, ratio = found.get("distance"), found["impact_ratio"]
    alternatives = tuple(
        _alternative(plan, basis, distance and distance.others[basis], evidence)
        for basis, evidence in (ratio.others if ratio else {}).items()
    )
    if not (plan.setup.columns.control and group.enough_outcomes and reference.enough_outcomes):
        return {"alternatives": alternatives}
    design, scored = plan.design(own, raw=True), group.enough_scores and reference.enough_scores
    raw_distance = between(plan, own, other, plan.policy.p, design) if scored else None
    raw = _alternative(plan, "raw", raw_distance, design.ratio(plan.question(), own, other))
    return {"alternatives": (raw, *alternatives), "matching": _matching(plan, own, other)}


def _alternative(
    plan: Plan, basis: Any, distance: Evidence | None, ratio: Evidence | None
) -> Alternative:
    alpha = plan.policy.alpha
    return Alternative(
        basis=basis,
        distance=distance and distance.estimated(alpha),
        impact_ratio=ratio.estimated(alpha) if ratio else Estimate(),
    )


def _matching(plan: Plan, own: Cohort, other: Cohort) -> Matching:
    design, question, tally = plan.adjusted(own), plan.question(), own.tally
    sides = design.matched(own, other, question)
    lost, (people, weights) = sides[0].factors == 0, (sides[0].people, sides[0].weights)
    unmatched: dict[str, Any] = {
        "unmatched": whole_people(people[lost].sum()),
        "unmatched_weight": weights[lost].sum() / weights.sum() if own.weighted else None,
    }
    sizes = design.sizes(own, other, question)
    if not all(sizes):
        return Matching(**unmatched, strata=0, group=None, reference=None)
    group, reference = (
        Side(
            rate=min(
                dot(side.weights * side.factors, side.answers) / dot(side.weights, side.factors), 1
            ),
            profile=profile,
            effective_size=max(round(size, 6), 1),
        )
        for side, size, profile in zip(sides, sizes, _profiles(plan, own, other), strict=True)
    )
    tests: dict[str, Any] = {}
    if not own.weighted:
        counts = (
            sum_by(tally.bands[side.profiles], amounts, len(tally.strata[0].codes) + 1)[1:]
            for side in sides
            for amounts in (side.people * side.answers, side.people)
        )
        names = "odds_ratio", "mantel_haenszel_pvalue", "breslow_day_pvalue"
        tests = dict(zip(names, map(finite, mantel_haenszel(*counts)), strict=True))
    strata = len(np.unique(tally.profiles.strata[sides[0].profiles[~lost & (weights > 0)]]))
    return Matching(**unmatched, strata=strata, group=group, reference=reference, **tests)


def _profiles(plan: Plan, own: Cohort, other: Cohort) -> list[ScoreProfile | None]:
    design = plan.adjusted(own)
    if not (plan.scale and design.is_comparable(own, other)):
        return [None, None]
    fewest = max(FEWEST_SHOWN, plan.policy.min_group_size)
    samples = design.samples(own, other, plan.method._replace(log=False))
    return [
        score_profile(cohort, plan.scale.bin_edges, sample)
        if whole_people(side.people[side.factors > 0].sum()) >= fewest
        else None
        for cohort, side, sample in zip(
            (own, other), design.matched(own, other, None), samples, strict=True
        )
    ]
