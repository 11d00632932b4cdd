"""Whether a design hides a gap: in a stratum, behind a control, in weights or probabilities."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from fairreport.engine.amounts import WITH_AMOUNTS, error_of
from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.sides import Membership, MergedCells
from fairreport.engine.doubts.other_readings import CaveatFields, PendingVerdict, retest_on
from fairreport.engine.groups import Member
from fairreport.engine.measures import DISTANCE_LABELS, screening_quantiles
from fairreport.engine.outcomes import Indicator
from fairreport.engine.plan import Plan, Step
from fairreport.errors import InputError, listing, option, quoted
from fairreport.records.verdicts import FULLY_SEARCHED
from fairreport.settings.base import intersection_name
from fairreport.settings.measures import Measure
from fairreport.stats.classical_tests import Means, mean_gap_lower_bound, rate_gap_lower_bound
from fairreport.stats.sample import Floats, Mask, sum_by
from fairreport.tables.clean.groups import are_probabilities

_FEWEST_EFFECTIVE = 5
_CALIBRATION_GAP = 0.05
_MOST_PROBABILITIES = 5


class ProfileSums(NamedTuple):
    """A group's sums in each profile of the controls."""

    cohort: Cohort
    indicator: Indicator | None
    people: Floats
    weights: Floats
    """The sums of weight × (value − origin)**k, for k = 0, 1 and 2."""
    squares: Floats
    """The same sums with the weights squared."""
    origin: float


def stratum_gap(pending: PendingVerdict) -> CaveatFields:
    """Report each attribute's clearest stratum whose own gap is shown to be beyond a limit."""
    if not (plan := pending.plan).population.tally.strata:
        return
    for layout in plan.layouts:
        if not layout.reference.assessed:
            continue
        others = [member for member in layout.others if member.assessed]
        pairs = [(member, layout.reference) for member in others]
        if layout.picked and len(others) < FULLY_SEARCHED:
            pairs += combinations(others, 2)
        gaps = []
        for step in (s for s in plan.steps if s.limit and _is_a_mean(s.measure)):
            sums = {
                member: _profile_sums(plan, step, member.cohort)
                for member in (*others, layout.reference)
            }
            gaps += [gap for pair in pairs for gap in _worst_stratum(plan, step, pair, sums)]
        if gaps:
            yield {"attribute": layout.partition.name, **max(gaps, key=lambda gap: gap[0])[1]}


def _is_a_mean(measure: Measure) -> bool:
    """Tell whether a gap in the means of some value of each person is a floor to the measure."""
    return bool(measure.rate) or measure.shape == "distance" or measure.needs == "amounts"


def _worst_stratum(
    plan: Plan, step: Step, pair: tuple[Member, Member], sums: dict[Member, ProfileSums]
) -> Iterator[tuple[float, dict[str, Any]]]:
    """Yield the excess and the caveat's fields of a pair's worst stratum, if it is beyond."""
    limit, shape = step.limit or 0, step.measure.shape
    if shape == "error":
        limit, shape = 1 - 2 * limit, "gap"
    limit = min(limit, 1 / limit) if shape == "ratio" else limit
    one_sided = plan.policy.one_sided and step.measure.name == "impact_ratio"
    log = shape == "distance" and plan.method.log
    limit = math.log1p(limit) if log else limit
    group, reference = (sums[member] for member in pair)
    design = plan.weighted_design(group.cohort)
    estimator = design.estimators(group.cohort, reference.cohort, group.indicator)["weighted"]
    if not estimator:
        return
    # Inside a band the amounts are balanced, or the band itself would leave a gap.
    (x, mix, enough), (y, held, reference_enough) = (
        _stratum_means(plan, step, side, factors)
        for side, factors in zip((group, reference), estimator.factors, strict=True)
    )
    tested, mix = np.flatnonzero(enough & reference_enough), mix * (held > 0)
    if not len(tested) or np.count_nonzero(mix) < 2:
        return
    # An average that is itself beyond the limit hides nothing, and cannot be within.
    low, high = sorted(float(np.average(means.mean, weights=mix)) for means in (x, y))
    favored = one_sided and mix @ (x.mean - y.mean) > 0
    if not favored and (low < limit * high if shape == "ratio" else high - low > limit):
        return
    x, y = (Means(*(values[tested] for values in side)) for side in (x, y))
    upper = Means(*np.where(x.mean > y.mean, x, y))
    lower = Means(*np.where(x.mean > y.mean, y, x))
    alpha = plan.corrected_alpha / len(tested)
    if shape == "ratio":
        excess = rate_gap_lower_bound(upper, lower, 1 / limit, alpha)
    elif step.measure.needs == "amounts":
        width = float(np.ptp(error_of(plan, step.measure.name).ends))
        excess = (mean_gap_lower_bound(upper, lower, width, alpha) - limit) / (width or 1)
    elif shape == "gap":
        excess = rate_gap_lower_bound(upper, lower, 1, alpha) - limit
    else:
        # Every distance is at least the gap in means.
        span, width = plan.method.score_range, plan.method.width
        width = span[1] - span[0] if span else width
        excess = mean_gap_lower_bound(upper, lower, width, alpha) - limit
        excess = (excess - plan.population.tally.resolution) / (width or 1)
    if one_sided:
        excess = np.where(x.mean < y.mean, excess, -1)
    if excess[worst := int(excess.argmax())] > 0:
        first, second = (
            math.exp(means.mean[worst]) if log else float(means.mean[worst]) for means in (x, y)
        )
        strata = plan.population.tally.strata
        fields = {
            "names": (pair[0].name, pair[1].name),
            "stratum": tuple(stratum.groups[stratum.codes[tested[worst]]] for stratum in strata),
            "measure": step.measure.name,
            # A stratum's mean error could give away an outlying amount.
            "means": None if step.measure.needs else (round(first, 10), round(second, 10)),
            "count": int(np.count_nonzero(excess > 0)),
        }
        yield float(excess[worst]), fields


def _profile_sums(plan: Plan, step: Step, cohort: Cohort) -> ProfileSums:
    """Sum a cohort's values for this step within each profile of the controls."""
    measure, origin = step.measure, 0.0
    indicator: Indicator | None = None
    if measure.shape == "distance":
        cohort = cohort.by_label[DISTANCE_LABELS[measure.name]] if measure.needs_labels else cohort
        values = plan.method.transform(cohort.scored_cells[0])
        if plan.policy.trim:
            low, high = screening_quantiles(plan, plan.population.everyone)[[0, -1]].tolist()
            values = np.asarray(values.clip(low, high))
        origin = float(values[len(values) // 2]) if len(values) else 0
        places, values = np.arange(len(values)), values - origin
        cells = MergedCells(cohort.base, slice(len(values)), places, adjusted=True, join=False)
    elif measure.needs == "amounts":
        indicator, held = WITH_AMOUNTS, WITH_AMOUNTS.evaluate(cohort)[0]
        values = error_of(plan, measure.name).values(cohort)[held]
        cells = MergedCells(cohort.base, held, np.arange(len(values)), adjusted=True, join=False)
    else:
        indicator = plan.indicator_of(step)
        cells = plan.weighted_design(cohort).cells_by_value(cohort.base, indicator)
        values = cells.values
    size = len(cohort.tally.bands)

    def moments(amounts: Floats) -> Floats:
        weighted = amounts * values
        terms = amounts, weighted, weighted * values
        return np.array([sum_by(cells.profiles, term, size) for term in terms])

    weights = squares = moments(cells.add_up(cohort.weights))
    people = weights[0]
    if cohort.weighted:
        amounts = cells.cell_sums("square", "count")
        if cohort.probable_group:
            membership = Membership(
                np.eye(cohort.tally.sums["memberships"].shape[1])[cohort.probable_group[1]]
            )
            amounts = cells.products(membership, membership)
        squares, people = moments(amounts), moments(cells.add_up(cohort.headcounts))[0]
    return ProfileSums(cohort, indicator, people, weights, squares, origin)


def _stratum_means(
    plan: Plan, step: Step, sums: ProfileSums, factors: Floats
) -> tuple[Means, Floats, Mask]:
    """Return each stratum's means and weight, and whether it has enough people to be named."""
    tally = plan.population.tally

    def summed(amounts: Floats) -> Floats:
        return sum_by(tally.bands, amounts, len(tally.strata[0].codes) + 1)[1:]

    total, first, second = map(summed, sums.weights * factors)
    squares = [summed(row) for row in sums.squares * factors**2]
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.nan_to_num(first / total)
        variance = (second / total - mean**2).clip(0)
        # Kish's size, or less where heavy weights have extreme values.
        spread = squares[2] - 2 * mean * squares[1] + mean**2 * squares[0]
        spread = np.where(variance > 1e-12 * second / total, spread / variance, 0)
        size = np.nan_to_num(total * (total / np.fmax(squares[0], spread)))
    people = summed(sums.people * (factors > 0))
    enough = (people.round(6) >= plan.policy.min_group_size) & (size.round(6) >= _FEWEST_EFFECTIVE)
    mean = mean + sums.origin if step.measure.unit == "scores" else mean.clip(0, 1)
    return Means(mean, variance, size), total, enough


def weightless_intersections(plan: Plan) -> CaveatFields:
    """Report the intersections whose rows all have weight 0, which would otherwise vanish.

    A group of a single column that loses every row stays in the audit, as too small.
    """
    covered = {
        (layout.partition.name, member.name)
        for layout in plan.layouts
        for member in layout.members
        if member.assessed
    }
    for layout in (layout for layout in plan.layouts if len(layout.partition.columns) > 1):
        names = tuple(
            intersection_name(loss.parts)
            for loss in plan.population.tally.weightless
            if loss.columns == layout.partition.columns
            and covered.issuperset(zip(loss.columns, loss.parts, strict=True))
        )
        if names:
            yield {"attribute": layout.partition.name, "names": names}


def control_decides(pending: PendingVerdict) -> CaveatFields:
    """Try the audit without controls, if one of them may only record the decision."""
    plan, whole = pending.plan, pending.plan.population.whole.everyone
    if not (whole.tally.strata and whole.tally.decisions):
        return
    held = whole.has("control", "decision")
    counts, strata = whole.counts[held], whole.column("control")[held]
    for control in whole.tally.strata:
        levels = control.codes[strata]
        people = sum_by(levels, counts)
        favored = sum_by(levels, counts * whole.column("decision")[held])
        if _determine_decision(people[people > 0], favored[people > 0]):
            raw = replace(plan.population.tally, controls=(), strata=())
            setup = replace(plan.setup, columns=plan.setup.columns.replace(control=()))
            yield from retest_on(
                raw, replace(plan, setup=setup), pending.claims, attribute=control.name
            )
            return


def _determine_decision(people: Floats, favored: Floats) -> bool:
    """Check whether levels nearly fix everyone's decision, or wholly fix most of one decision."""
    total, rate = people.sum(), favored.sum() / people.sum()
    left = (favored * (1 - favored / people)).sum() / max(total - len(people), 1)
    if total > 2 * len(people) and left < 0.2 * rate * (1 - rate):
        return True
    for side, share in ((favored, rate), (people - favored, 1 - rate)):
        by_chance = people * (1 - share)
        uniform = (people - side <= 0.02 * by_chance) & (by_chance >= _FEWEST_EFFECTIVE)
        if side[uniform].sum() > 0.75 * side.sum():
            return True
    return False


def miscalibrated(plan: Plan) -> CaveatFields:
    """Raise a doubt if, among people of known group, the probabilities are clearly off."""
    tally, names = plan.population.whole.tally, []
    for row in tally.calibration:
        gap, variance = abs(row.observed - row.predicted), row.predicted * (1 - row.predicted)
        size = row.effective_size
        if gap > _CALIBRATION_GAP + 3 * math.sqrt(variance / size) + 1 / size:
            names.append(row.group)
    if names:
        attribute = next(attribute.name for attribute in tally.attributes if attribute.probable)
        yield {"attribute": attribute, "names": tuple(dict.fromkeys(names))}


def probabilities_as_groups(plan: Plan) -> CaveatFields:
    """Refuse a column of probabilities that is given as the group."""
    for attribute in plan.population.tally.attributes:
        many = len(attribute.groups) > (plan.setup.reading.max_groups or _MOST_PROBABILITIES)
        if many and are_probabilities(attribute.groups):
            raise InputError(
                f"Column {quoted(attribute.name)} holds probabilities, such as "
                f"{listing(attribute.groups[1:4])}, and not groups. Give it as "
                f"{option('group_probabilities')}, or pass "
                f"{option('max_groups', len(attribute.groups))} if these are groups."
            )
    yield from ()
