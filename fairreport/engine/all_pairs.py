"""A reference that the data picked could have been any group, so every pair is judged."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairreport.engine.comparison import compare, verdict_on
from fairreport.engine.groups import Layout, Member, Pair
from fairreport.engine.measures import LABELS, SCREENING_LEVELS, compared_quantiles
from fairreport.engine.plan import Plan, Step
from fairreport.records.findings import Comparison, Finding, Verdict
from fairreport.records.verdicts import FULLY_SEARCHED, ends
from fairreport.stats.sample import Floats

_MOST_TRIED = math.comb(FULLY_SEARCHED, 2)


@dataclass(frozen=True)
class Pairs:
    outside: tuple[Comparison, ...] = ()
    alike: tuple[str, ...] = ()
    """The largest groups, as far as they are within every limit of each other."""
    unproven: tuple[str, ...] = ()
    """The pair at which that ends."""


def judge_pairs(plan: Plan, layout: Layout, comparisons: Sequence[Comparison]) -> Pairs:
    """`comparisons` are those of the layout's groups with its reference."""
    steps = [step for step in plan.steps if step.limit]
    if not (layout.picked and steps):
        return Pairs()
    known = {comparison.group: comparison for comparison in comparisons}
    outside = tuple(_outside(plan, layout, steps, known))
    if outside or any(comparison.verdict is Verdict.OUTSIDE for comparison in comparisons):
        return Pairs(outside)
    # The order is fixed by size and ends at the first failure, so the risk stays at alpha.
    alike: list[Member] = []
    unproven: tuple[str, ...] = ()
    for member in layout.by_size:
        failed = (m for m in alike if not _within(plan, layout, steps, _ordered(m, member), known))
        if other := next(failed, None):
            unproven = tuple(each.name for each in _ordered(other, member))
            break
        alike.append(member)
    return Pairs((), tuple(each.name for each in alike if len(alike) > 1), unproven)


def _ordered(one: Member, other: Member) -> Pair:
    return (one, other) if (one.rate, one.name) <= (other.rate, other.name) else (other, one)


def _outside(
    plan: Plan, layout: Layout, steps: list[Step], known: dict[str, Comparison]
) -> Iterator[Comparison]:
    """For each group that is not outside already, its clearest pair with a more favored group."""
    members = [each for each in layout.others if each.assessed]
    members.sort(key=lambda each: (each.rate, each.name))
    settled = np.array([known[member.name].verdict is Verdict.OUTSIDE for member in members])
    for step in steps if len(members) > 1 else ():
        strain = np.triu(_strain(plan, step, members), k=1)
        strain[settled] = 0
        order = np.argsort(-strain, axis=None, kind="stable")[:_MOST_TRIED]
        for low, high in zip(*np.unravel_index(order, strain.shape), strict=True):
            pair = members[low], members[high]
            if settled[low] or strain[low, high] <= 0 or _implied(plan, step, pair, known):
                continue
            if (
                _may_be_outside(plan, step, pair)
                and verdict_on(plan, step, pair) is Verdict.OUTSIDE
            ):
                settled[low] = True
                yield compare(plan, replace(layout, reference=pair[1]), pair[0])


def _may_be_outside(plan: Plan, step: Step, pair: Pair) -> bool:
    """With controls only the pair's own estimate tells, but that costs far less than its bounds."""
    own, other = (each.cohort for each in pair)
    if step.measure.name != "distance" or not plan.setup.columns.control:
        return True
    design, limit = plan.adjusted(own), _additive_limit(plan, step)
    matched = design.is_comparable(own, other)
    return matched and design.point_distance(own, other, plan.policy.p, plan.method) > limit


def _strain(plan: Plan, step: Step, members: list[Member]) -> Floats:
    """For each pair, a number that rises with its standard errors beyond the limit.

    It only orders the search. It is 0 where a plain estimate is inside, which cannot be outside.
    """
    places, errors = map(np.array, zip(*(_place(plan, step, m) for m in members), strict=True))
    order = min(plan.policy.p, 8) if step.measure.shape == "distance" else 1
    gaps = np.array([(np.abs(places - place) ** order).mean(axis=1) for place in places])
    limit = _additive_limit(plan, step)
    strain: Floats = (gaps ** (1 / order) - limit) / np.hypot.outer(errors, errors)
    rank: Floats = np.logaddexp(0, strain.clip(-50))
    plain = plan.has_one_distribution_each and order == 1
    return rank * (strain > 0) if plain else rank


def _additive_limit(plan: Plan, step: Step) -> float:
    """On the scale of `_place`, where the gaps of two steps add up."""
    limit, shape = step.limit or 0, step.measure.shape
    if shape == "distance" and plan.method.log:
        return math.log1p(limit)
    return (
        abs(math.log(limit)) if shape == "ratio" else 1 - 2 * limit if shape == "error" else limit
    )


def _place(plan: Plan, step: Step, member: Member) -> tuple[Floats, float]:
    """Where a group stands on a measure, and the standard error of that."""
    cohort = member.cohort
    if step.measure.shape == "distance":
        label = LABELS.get(step.measure.name)
        cohort = cohort if label is None else cohort.by_label[label]
        if not cohort.scored:
            return np.zeros(len(SCREENING_LEVELS)), math.inf
        quantiles = compared_quantiles(plan, cohort)
        return quantiles, float(quantiles.std() + (step.limit or 0)) / math.sqrt(cohort.scored)
    if step.measure.needs_categories:
        shares = np.array(cohort.category_rates)
        return shares * len(shares) / 2, 0.5 / math.sqrt(member.decided + 1)
    question = plan.question_of(step)
    people = question.people(cohort)[1]
    rate = (float(question.rate(cohort)) * people + 0.5) / (people + 1)
    error = math.sqrt(rate * (1 - rate) / (people + 1))
    if step.measure.shape == "ratio":
        return np.log([rate]), error / rate
    return np.array([rate]), error


def _within(
    plan: Plan, layout: Layout, steps: list[Step], pair: Pair, known: dict[str, Comparison]
) -> bool:
    if layout.reference in pair:
        return known[pair[pair[0] is layout.reference].name].verdict is Verdict.WITHIN
    return all(
        _implied(plan, step, pair, known) or verdict_on(plan, step, pair) is Verdict.WITHIN
        for step in steps
    )


def _implied(plan: Plan, step: Step, pair: Pair, known: dict[str, Comparison]) -> bool:
    one, other = (_finding(known[each.name], step) for each in pair)
    if one.reason or other.reason or not (one.interval and other.interval):
        return False
    return are_near(plan, step, ends(one.interval), ends(other.interval))


def are_near(plan: Plan, step: Step, one: tuple[float, float], other: tuple[float, float]) -> bool:
    """Whether two groups' intervals against a third put them within the limit of each other.

    Each end of an interval errs at half of alpha, so two of them together err at alpha.
    """
    if plan.setup.columns.control or not step.limit:
        return False  # Each comparison has its own weights.
    (low, high), (other_low, other_high) = one, other
    if step.measure.shape == "ratio":
        least = min(step.limit, 1 / step.limit)
        return low > least * other_high and other_low > least * high
    if step.measure.shape in ("gap", "error"):
        return max(high - other_low, other_high - low) < abs(step.limit - step.measure.parity)
    compounded = high * other_high if step.measure.shape == "distance" and plan.method.log else 0
    return high + other_high + compounded < step.limit


def _finding(comparison: Comparison, step: Step) -> Finding:
    wanted = step.measure, step.band
    return next(f for f in comparison.findings if (f.kind, getattr(f, "band", None)) == wanted)
