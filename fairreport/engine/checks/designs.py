"""Whether a design hides a gap: in one stratum of the controls, or in rows of weight 0."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from fairreport.engine.checks.direction import Found
from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.controlled import Controlled
from fairreport.engine.designs.sides import Mask
from fairreport.engine.layout import Member
from fairreport.engine.measures.distance import compared_quantiles
from fairreport.engine.plan import Plan, Step
from fairreport.records.base import crossed
from fairreport.records.verdicts import FULLY_SEARCHED
from fairreport.stats.rates.contrasts import Means, least_mean_excess, least_rate_excess
from fairreport.stats.sample import Floats

Strata = tuple[Means, Floats, Mask]
"""With each stratum's weight, and whether it has enough people to be tested and named."""
_FEWEST_EFFECTIVE = 5


def stratum_gap(plan: Plan) -> Found:
    """For each attribute, the clearest stratum whose own gap is shown to be beyond a limit."""
    if not plan.population.tally.strata:
        return
    for layout in (each for each in plan.layouts if each.reference.assessed):
        others = [each for each in layout.others if each.assessed]
        pairs = [(each, layout.reference) for each in others]
        if layout.picked and len(others) < FULLY_SEARCHED:
            pairs += combinations(others, 2)
        found = []
        for step in (each for each in plan.steps if each.limit):
            means = {each: _means(plan, step, each.cohort) for each in (*others, layout.reference)}
            found += [each for pair in pairs for each in _beyond(plan, step, pair, means)]
        if found:
            yield {"attribute": layout.partition.name, **max(found, key=lambda each: each[0])[1]}


def _beyond(
    plan: Plan, step: Step, pair: tuple[Member, Member], means: dict[Member, Strata]
) -> Iterator[tuple[float, dict[str, Any]]]:
    limit, shape = step.limit or 0, step.measure.shape
    if shape == "error":
        limit, shape = 1 - 2 * limit, "gap"
    log = shape == "distance" and plan.method.log
    limit = math.log1p(limit) if log else limit
    (x, mix, enough), (y, held, other_enough) = (means[each] for each in pair)
    tested, mix = np.flatnonzero(enough & other_enough), mix * (held > 0)
    if not len(tested) or np.count_nonzero(mix) < 2:
        return
    # An average that is itself beyond the limit hides nothing, and cannot be within.
    low, high = sorted(float(np.average(each.mean, weights=mix)) for each in (x, y))
    favored = shape == "ratio" and plan.policy.one_sided and mix @ (x.mean - y.mean) > 0
    if not favored and (low < limit * high if shape == "ratio" else high - low > limit):
        return
    x, y = (Means(*(each[tested] for each in side)) for side in (x, y))
    upper = Means(*np.where(x.mean > y.mean, x, y))
    lower = Means(*np.where(x.mean > y.mean, y, x))
    alpha = plan.corrected_alpha / len(tested)
    if shape == "ratio":
        excess = least_rate_excess(upper, lower, 1 / limit, alpha)
    elif shape == "gap":
        excess = least_rate_excess(upper, lower, 1, alpha) - limit
    else:
        # Every distance is at least the gap in means.
        span, width = plan.method.score_range, plan.method.width
        width = span[1] - span[0] if span else width
        excess = least_mean_excess(upper, lower, width, alpha) - limit
        excess = (excess - plan.population.tally.resolution) / (width or 1)
    if shape == "ratio" and plan.policy.one_sided:
        excess = np.where(x.mean < y.mean, excess, -1)
    if excess[at := int(excess.argmax())] > 0:
        own, other = (math.exp(e.mean[at]) if log else float(e.mean[at]) for e in (x, y))
        strata = plan.population.tally.strata
        fields = {
            "names": (pair[0].name, pair[1].name),
            "stratum": tuple(each.groups[each.codes[tested[at]]] for each in strata),
            "measure": step.measure.name,
            "means": (round(own, 10), round(other, 10)),
            "count": int(np.count_nonzero(excess > 0)),
        }
        yield float(excess[at]), fields


def _means(plan: Plan, step: Step, cohort: Cohort) -> Strata:
    measure, design = step.measure, plan.design(cohort)
    assert isinstance(design, Controlled)
    if measure.shape == "distance":
        asked, values = cohort.has("score"), plan.method.gauged(cohort.column("score"))
        if plan.policy.trim:
            low, high = compared_quantiles(plan, plan.population.everyone)[[0, -1]].tolist()
            values = np.asarray(values.clip(low, high))
        if measure.needs_labels:
            asked &= cohort.column("label") == int(measure.name == "distance_favorable_label")
        held = slice(None) if asked.all() else asked
        sums = cohort.heads, cohort.weights, cohort.summed("square", "count")
        strata, values = design.strata_of(cohort)[held], values[held]
        heads, weights, squares = (each[held] for each in sums)
    else:
        name = measure.name if measure.needs_labels else "favorable"
        strata, values, heads, weights, squares, _ = design.side(
            cohort, plan.question(name, step.band)
        )

    def summed(amounts: Any) -> Floats:
        return np.bincount(strata, amounts, design.strata + 1).astype(np.float64)

    total = people = spread = summed(weights)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.nan_to_num(summed(weights * values) / total)
        deviations = (values - mean.take(strata)) ** 2
        variance = summed(weights * deviations) / total
        if cohort.weighted:
            # As in `effective_size`: Kish's, or less where heavy weights have extreme values.
            spread = np.fmax(summed(squares), summed(squares * deviations) / variance)
            people = summed(heads)
        size = np.nan_to_num(total * (total / spread))
    enough = (people.round(6) >= plan.policy.min_group_size) & (size >= _FEWEST_EFFECTIVE)
    mean = mean if measure.shape == "distance" else mean.clip(0, 1)
    return Means(mean[1:], variance[1:], size[1:]), total[1:], enough[1:]


def weightless_intersections(plan: Plan) -> Found:
    """A group of one column that loses every row stays, and is too small. These would vanish."""
    for layout in (each for each in plan.layouts if len(each.partition.columns) > 1):
        covered = {
            (each.partition.name, member.name)
            for each in plan.layouts
            for member in each.members
            if member.assessed
        }
        names = tuple(
            crossed(each.parts)
            for each in plan.population.tally.weightless
            if each.columns == layout.partition.columns
            and covered.issuperset(zip(each.columns, each.parts, strict=True))
        )
        if names:
            yield {"attribute": layout.partition.name, "names": names}
