"""The measures of matched cases, which are the IDs of `person` that have rows in both groups."""

import math
from collections.abc import Iterator

import numpy as np

from fairreport.engine.cases import can_have_cases, case_numbers, versions_of
from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.evidence import (
    Evidence,
    as_relative_gap,
    relative_gap,
    widen_for_rounding,
)
from fairreport.engine.groups import Member
from fairreport.engine.plan import Plan, Step
from fairreport.records.findings import Comparison, Reason
from fairreport.records.matched import CaseFigures
from fairreport.settings.measures import MEASURES
from fairreport.stats.matched import MatchedCases, Versions


def case_width(plan: Plan, on: str) -> float:
    """Return the width of the range of possible values, or else of those seen."""
    if on == "outcomes":
        return 1
    seen = plan.population.whole.everyone.scored_cells[0][[0, -1]]
    low, high = plan.method.score_range or plan.method.transform(seen).tolist()
    return float(high - low)


def matched_cases(plan: Plan, on: str, group: Cohort, reference: Cohort) -> MatchedCases:
    """Pair up two groups' scores, or their outcomes as 0 and 1."""
    key = plan.indicator() if on == "outcomes" else "log score" if plan.method.log else "score"

    def versions(cohort: Cohort) -> Versions:
        if on == "outcomes":
            held, favored = plan.indicator().evaluate(cohort)
            return versions_of(cohort, key, held, favored.astype(np.float64))
        values = plan.method.transform(cohort.column("score"))
        return versions_of(cohort, key, cohort.has("score"), values)

    width = case_width(plan, on)
    return group.cached(
        ("cases", reference, key, width),
        lambda: MatchedCases(
            versions(group), versions(reference), width, case_numbers(group.tally)[1]
        ),
    )


def _cases_of(plan: Plan, step: Step, group: Member, reference: Member) -> MatchedCases | None:
    """Pair up two groups for a step, or return None if either has too few people."""
    on = step.measure.on
    enough = (m.enough_scores if on == "scores" else m.enough_outcomes for m in (group, reference))
    if not (all(enough) and can_have_cases(group.cohort.tally)):
        return None
    return matched_cases(plan, on, group.cohort, reference.cohort)


def change_within_cases(
    plan: Plan, step: Step, group: Member, reference: Member
) -> Evidence | None:
    """Measure the mean size of the change in a case's score, or in its chance of being favored."""
    if not (cases := _cases_of(plan, step, group, reference)):
        return None
    scale = plan.scale if step.measure.on == "scores" else None
    if cases.count < plan.policy.min_group_size:
        return Evidence(None, lambda _: (0, math.inf if scale else 1), obstacle="cases_unpaired")
    obstacle: Reason | None = None
    if cases.unpaired_share > plan.policy.max_missing_share:
        obstacle = "cases_unpaired"
    elif scale and scale.range is None:
        obstacle = "range_unknown"
    log = scale and plan.method.log
    in_units = relative_gap if log else float
    figures = CaseFigures(
        paired=cases.count,
        unpaired=int(cases.unpaired.sum()),
        repeats=cases.repeats,
        with_noise=in_units(cases.size_with_noise.value),
        noise=cases.noise and in_units(cases.noise),
    )
    evidence = Evidence(
        cases.size,
        cases.size_bounds,
        cases.size_with_noise.above.tail,
        details={"cases": figures},
        obstacle=obstacle,
    )
    evidence = widen_for_rounding(evidence, scale.resolution if scale else 0)
    return as_relative_gap(evidence) if log else evidence


def shift_within_cases(plan: Plan, step: Step, group: Member, reference: Member) -> Evidence | None:
    """Measure a case's score in the group minus its score in the reference, on average."""
    if not (cases := _cases_of(plan, step, group, reference)):
        return None
    if cases.count < plan.policy.min_group_size:
        return Evidence(None, lambda _: (-math.inf, math.inf))
    rounding = plan.scale.resolution if plan.scale else 0

    def bounds(alpha: float) -> tuple[float, float]:
        low, high = cases.shift.bounds(alpha)
        return low - rounding, high + rounding

    evidence = Evidence(cases.shift.value, bounds)
    return as_relative_gap(evidence) if plan.method.log else evidence


def exposing_measures(plan: Plan, comparison: Comparison) -> Iterator[str]:
    """Name a comparison's measures of matched cases that would give away a few of them."""
    measured = (f for f in comparison.other_findings if f.kind.within_cases)
    kinds = {finding.kind.on for finding in measured if finding.estimate is not None}
    layout = next(each for each in plan.layouts if each.partition.name == comparison.attribute)
    cohorts = {member.name: member.cohort for member in layout.members}
    for on in kinds:
        cases = matched_cases(plan, on, cohorts[comparison.group], cohorts[comparison.reference])
        fewest = plan.policy.fewest_shown
        # Less the groups' own sums, the mean change would leave the cases that count differently.
        exposed = round(cases.effective_count, 6) < fewest or 0 < cases.odd_count < fewest
        if exposed or (on == "scores" and cases.rests_on_one):
            yield from (m.name for m in MEASURES.values() if m.within_cases and m.on == on)
