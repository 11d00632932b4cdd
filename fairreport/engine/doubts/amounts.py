"""Whether a label of amounts was misread: a total taken for a rate, or a 0 taken for missing."""

import math

import numpy as np

from fairreport.engine.amounts import WITH_AMOUNTS
from fairreport.engine.doubts.other_readings import CaveatFields, PendingVerdict, retest_on
from fairreport.engine.plan import Plan
from fairreport.stats.sample import dot

_STANDARD_ERRORS = 3


def follows_weight(plan: Plan) -> CaveatFields:
    """Raise a doubt if the amounts grow with the weight, as claims do with the time insured."""
    slope, margin = _slope_on_weight(plan)
    if slope > max(margin, 0.5):
        yield {"attribute": plan.setup.columns.label, "names": (plan.setup.columns.weight,)}


def weight_as_exposure(pending: PendingVerdict) -> CaveatFields:
    """Try each amount as a total over its weight, unless the data settle whether it is one."""
    plan, tally = pending.plan, pending.plan.population.tally
    slope, margin = _slope_on_weight(plan)
    claims = [claim for claim in pending.claims if claim.step.measure.needs == "amounts"]
    if claims and 1 - margin <= slope <= margin:
        # The heaviest row is taken to cover the score's whole period, in whatever unit.
        exposures = tally.sums["weight"] / tally.counts
        rates = tally.keys["actual"] * exposures.max() / exposures
        fields = {"attribute": plan.setup.columns.label, "names": (plan.setup.columns.weight,)}
        yield from retest_on(tally.with_keys(actual=rates), plan, claims, **fields)


def _slope_on_weight(plan: Plan) -> tuple[float, float]:
    """Estimate b and its margin, where within each group actual ∝ score · (1 + b·u).

    u is the weight over its mean, less 1. So b is 0 for a rate, and 1 for a total.
    """
    everyone = plan.population.everyone
    if not (plan.setup.columns.weight and "actual" in everyone.tally.keys):
        return 0, 0
    if not len(scores := everyone.scored_cells[0]) or scores[0] < 0:
        return 0, 0
    products = information = variance = 0.0
    for cohort in dict.fromkeys(member.cohort.base for member in plan.layouts[0].members):
        held = WITH_AMOUNTS.cells(cohort)
        score, actual = (cohort.column(role)[held] for role in ("score", "actual"))
        rows, weights = cohort.counts[held].astype(np.float64), cohort.weights[held]
        if min(expected := dot(score, rows), total := dot(actual, rows)) <= 0:
            continue
        mean = dot(score, weights) / expected
        # With IDs the squares are by person, and a cell then seldom has two rows.
        squares = (
            weights**2 / rows if plan.setup.columns.person else cohort.cell_sums("square")[held]
        )
        spreads = (squares / mean**2 - 2 * weights / mean + rows).clip(0)
        products += dot(actual, weights / mean - rows)
        information += total / expected * dot(score, spreads)
        variance += dot((actual - total / expected * score) ** 2, spreads)
    if not information:
        return 0, math.inf
    return products / information, _STANDARD_ERRORS * math.sqrt(variance) / information


def blank_for_zero(plan: Plan) -> CaveatFields:
    """Raise a doubt if many amounts are blank and none is 0, as where no claim is left empty."""
    everyone = plan.population.everyone
    if "actual" in everyone.tally.keys:
        share = everyone.missing_share("actual")
        if share > plan.policy.max_missing_share and (everyone.column("actual") != 0).all():
            yield {"attribute": plan.setup.columns.label, "value": share}
