"""Judging every pair of groups, since a reference picked from the data could have been any."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fairreport.engine.comparison import compare, has_verdict
from fairreport.engine.groups import Layout, Member, Pair
from fairreport.engine.measures import DISTANCE_LABELS, SCREENING_LEVELS, screening_quantiles
from fairreport.engine.plan import Plan, Step
from fairreport.records.findings import Comparison, Verdict
from fairreport.records.verdicts import FULLY_SEARCHED, ends
from fairreport.stats.sample import Floats

_MOST_TRIED = math.comb(FULLY_SEARCHED, 2)


@dataclass(frozen=True)
class PairResults:
    """What the pairs of one attribute's groups show, beyond those with the reference."""

    outside: tuple[Comparison, ...] = ()
    alike: tuple[str, ...] = ()
    """The largest groups, as far as they are within every limit of each other."""
    unproven: tuple[str, ...] = ()
    """The pair at which that ends."""


class _AgainstReference(NamedTuple):
    """What each group's comparison with the reference showed."""

    verdicts: dict[str, Verdict]
    intervals: dict[tuple[str, str, object], tuple[float, float]]
    """By group, measure and band, for the findings that nothing bars from passing."""


def judge_pairs(plan: Plan, layout: Layout, comparisons: Sequence[Comparison]) -> PairResults:
    """Find the pairs that are outside, or else the groups that are all within of each other.

    `comparisons` are those of the layout's groups with its reference.
    """
    steps = [step for step in plan.steps if step.limit]
    if not (layout.picked and steps):
        return PairResults()
    against = _AgainstReference(
        {comparison.group: comparison.verdict for comparison in comparisons},
        {
            (comparison.group, finding.kind.name, getattr(finding, "band", None)): ends(interval)
            for comparison in comparisons
            for finding in comparison.findings
            if (interval := finding.interval) and not finding.reason
        },
    )
    outside = tuple(_outside_pairs(plan, layout, steps, against))
    if outside or any(comparison.verdict is Verdict.OUTSIDE for comparison in comparisons):
        return PairResults(outside)
    # The order is fixed by size and ends at the first failure, so the risk stays at alpha.
    is_within = partial(_is_within, plan, layout, steps, against=against)
    alike: list[Member] = []
    unproven: tuple[str, ...] = ()
    for member in layout.by_size:
        failed = (m for m in alike if not is_within(_order_by_rate(m, member)))
        if unlike := next(failed, None):
            unproven = tuple(group.name for group in _order_by_rate(unlike, member))
            break
        alike.append(member)
    return PairResults((), tuple(group.name for group in alike if len(alike) > 1), unproven)


def _order_by_rate(first: Member, second: Member) -> Pair:
    """Order two groups with the less favored one first."""
    lower, higher = sorted((first, second), key=lambda member: (member.rate, member.name))
    return lower, higher


def _outside_pairs(
    plan: Plan, layout: Layout, steps: list[Step], against: _AgainstReference
) -> Iterator[Comparison]:
    """Yield each group's clearest pair that is outside, unless it is outside already."""
    members = [member for member in layout.others if member.assessed]
    members.sort(key=lambda member: (member.rate, member.name))
    settled = np.array([against.verdicts[member.name] is Verdict.OUTSIDE for member in members])
    for step in steps if len(members) > 1 else ():
        priority = np.triu(_search_priority(plan, step, members), k=1)
        priority[settled] = 0
        order = np.argsort(-priority, axis=None, kind="stable")[:_MOST_TRIED]
        for low, high in zip(*np.unravel_index(order, priority.shape), strict=True):
            pair = members[low], members[high]
            if settled[low] or priority[low, high] <= 0 or _is_implied(plan, step, pair, against):
                continue
            if _may_be_outside(plan, step, pair) and has_verdict(plan, step, pair, Verdict.OUTSIDE):
                settled[low] = True
                yield compare(plan, replace(layout, reference=pair[1]), pair[0])


def _may_be_outside(plan: Plan, step: Step, pair: Pair) -> bool:
    """Rule out a pair under controls by its point estimate, which costs far less than bounds."""
    group, reference = (member.cohort for member in pair)
    if step.measure.name != "distance" or not plan.setup.columns.holds_equal:
        return True
    design, limit = plan.weighted_design(group), _additive_limit(plan, step)
    matched = design.is_comparable(group, reference)
    return matched and design.point_distance(group, reference, plan.policy.p, plan.method) > limit


def _search_priority(plan: Plan, step: Step, members: list[Member]) -> Floats:
    """Score each pair by how many standard errors it is beyond the limit, to order the search.

    The score is 0 where a plain estimate is inside, since that pair cannot be outside.
    """
    if not step.measure.has_position:
        return np.ones((len(members), len(members)))
    positions, errors = map(
        np.array, zip(*(_position(plan, step, m) for m in members), strict=True)
    )
    order = min(plan.policy.p, 8) if step.measure.shape == "distance" else 1
    gaps = np.array(
        [(np.abs(positions - position) ** order).mean(axis=1) for position in positions]
    )
    limit = _additive_limit(plan, step)
    z: Floats = (gaps ** (1 / order) - limit) / np.hypot.outer(errors, errors)
    rank: Floats = np.logaddexp(0, z.clip(-50))
    plain = plan.has_one_distribution_each and order == 1
    return rank * (z > 0) if plain else rank


def _additive_limit(plan: Plan, step: Step) -> float:
    """Convert the step's limit to the scale of `_position`, on which gaps add up."""
    limit, shape = step.limit or 0, step.measure.shape
    if shape == "distance" and plan.method.log:
        return math.log1p(limit)
    return (
        abs(math.log(limit)) if shape == "ratio" else 1 - 2 * limit if shape == "error" else limit
    )


def _position(plan: Plan, step: Step, member: Member) -> tuple[Floats, float]:
    """Return a group's position on a measure, and a rough standard error of it."""
    cohort = member.cohort
    if step.measure.shape == "distance":
        label = DISTANCE_LABELS.get(step.measure.name)
        cohort = cohort if label is None else cohort.by_label[label]
        if not cohort.scored:
            return np.zeros(len(SCREENING_LEVELS)), math.inf
        quantiles = screening_quantiles(plan, cohort)
        return quantiles, float(quantiles.std() + (step.limit or 0)) / math.sqrt(cohort.scored)
    if step.measure.needs_categories:
        shares = np.array(cohort.category_rates)
        return shares * len(shares) / 2, 0.5 / math.sqrt(member.decided + 1)
    indicator = plan.indicator_of(step)
    people = indicator.count(cohort)[1]
    rate = (float(indicator.rate(cohort)) * people + 0.5) / (people + 1)
    error = math.sqrt(rate * (1 - rate) / (people + 1))
    if step.measure.shape == "ratio":
        return np.log([rate]), error / rate
    return np.array([rate]), error


def _is_within(
    plan: Plan, layout: Layout, steps: list[Step], pair: Pair, against: _AgainstReference
) -> bool:
    """Check that a pair is within every limit."""
    if layout.reference in pair:
        return against.verdicts[pair[pair[0] is layout.reference].name] is Verdict.WITHIN
    return all(
        _is_implied(plan, step, pair, against) or has_verdict(plan, step, pair, Verdict.WITHIN)
        for step in steps
    )


def _is_implied(plan: Plan, step: Step, pair: Pair, against: _AgainstReference) -> bool:
    """Check whether two groups' findings against the reference already put them within."""
    first, second = (against.intervals.get((m.name, step.measure.name, step.band)) for m in pair)
    return bool(first and second and intervals_imply_within(plan, step, first, second))


def intervals_imply_within(
    plan: Plan, step: Step, first: tuple[float, float], second: tuple[float, float]
) -> bool:
    """Check whether two groups' intervals against a third put them within a limit of each other.

    Each end of an interval errs at half of alpha, so two of them together err at alpha.
    """
    if plan.setup.columns.holds_equal or not step.limit:
        return False  # Each comparison has its own weights.
    if not (step.measure.has_position or step.measure.shape == "gap"):
        return False  # Nothing says that two such figures bound a third.
    (low, high), (second_low, second_high) = first, second
    if step.measure.shape == "ratio":
        least = min(step.limit, 1 / step.limit)
        return low > least * second_high and second_low > least * high
    if step.measure.shape in ("gap", "error"):
        return max(high - second_low, second_high - low) < abs(step.limit - step.measure.parity)
    compounded = high * second_high if step.measure.shape == "distance" and plan.method.log else 0
    return high + second_high + compounded < step.limit
