"""Whether the scores, the limit and the cutoff may be in different units."""

import math
from dataclasses import replace

import numpy as np

from fairreport.engine.comparison import compare
from fairreport.engine.doubts.other_readings import CaveatFields, PendingVerdict, retest
from fairreport.engine.plan import Plan, make_plan
from fairreport.records.findings import Verdict

# Shares of the range that count as narrow. A wrong unit crowds its low end, so that one is larger.
_SLIVER, _LOW_SLIVER = 0.02, 0.1
_ARITHMETIC_ERROR = 1e-12


def _extremes(plan: Plan) -> tuple[float, float]:
    scores = plan.population.whole.everyone.scored_cells[0]
    return float(scores[0]), float(scores[-1])


def limit_spans_range(plan: Plan) -> CaveatFields:
    """Raise a doubt if a distance limit is as wide as the range of the scores."""
    span, policy = plan.scale and plan.scale.range, plan.policy
    limits = policy.max_distance, policy.max_label_distance
    if span and max(limit or 0 for limit in limits) >= policy.distance_across(span):
        yield {}


def constant_scores(plan: Plan) -> CaveatFields:
    """Raise a doubt if the scores are judged and are all the same.

    A tariff that is proportional to its divisor rightly gives everyone the same ratio.
    """
    if plan.setup.columns.relative_to:
        return
    judged = plan.policy.max_distance or plan.rule.source != "decision"
    if plan.scale and judged and len(set(_extremes(plan))) == 1:
        yield {"attribute": plan.setup.columns.score}


def narrow_scores(plan: Plan) -> CaveatFields:
    """Raise a doubt if the scores fill a sliver of their range, and the limit is loose for it."""
    limit = plan.policy.max_distance or plan.policy.max_label_distance
    if not (plan.scale and plan.scale.range and limit) or any(limit_spans_range(plan)):
        return
    if plan.method.log:
        return  # A percentage is the same in every unit.
    (bottom, top), (lowest, highest) = plan.scale.range, _extremes(plan)
    spread, width = highest - lowest, top - bottom
    if plan.setup.columns.relative_to:
        # Ratios may well be alike. Only a crowd at the low end suggests two different units.
        sliver, spread = highest - bottom <= _SLIVER * width, spread or highest - bottom
    elif (bottom, top) == (0, 1):
        # The probabilities of a rare event crowd at one end, and their unit is not in doubt.
        sliver = spread <= _SLIVER < min(lowest, 1 - highest)
    else:
        sliver = spread <= _SLIVER * width or highest - bottom <= _LOW_SLIVER * width
    if sliver and 0 < spread <= 4 * limit:
        yield {"attribute": plan.setup.columns.score, "value": float(f"{spread / width:.2g}")}


def _near_misses(plan: Plan) -> tuple[int, float]:
    """Count those who miss the cutoff by floating-point error, and give a cutoff they meet."""
    cutoff = plan.rule.cutoff
    if cutoff is None or plan.rule.source != "threshold":
        return 0, 0
    scores, counts = plan.population.everyone.scored_cells
    reach = max(abs(cutoff) * _ARITHMETIC_ERROR, 1e-15)
    # A float32 0.7 that was widened before it was saved is 0.699999988.
    widened = float(np.float32(cutoff)) if abs(cutoff) < 1e38 else cutoff
    first, last = scores.searchsorted([min(cutoff, widened) - reach, max(cutoff, widened) + reach])
    near, people = scores[first : last + 1], counts[first : last + 1]
    short = near > cutoff if plan.policy.lower_is_better else near < cutoff
    short &= (np.abs(near - cutoff) <= reach) | (near == widened)
    furthest = max(near[short].tolist(), key=lambda score: abs(score - cutoff), default=cutoff)
    return int(people[short].sum()), furthest


def _verdicts(plan: Plan) -> list[Verdict]:
    return [
        compare(plan, layout, group).verdict for layout in plan.layouts for group in layout.others
    ]


def cutoff_decides(plan: Plan) -> CaveatFields:
    """Raise a doubt if scores that miss the cutoff by floating-point error change a verdict."""
    count, cutoff = _near_misses(plan)
    if count:
        other_plan = make_plan(plan.population, plan.setup.updated({"threshold": cutoff}))
        if set(_verdicts(replace(other_plan, tests=plan.tests))) != set(_verdicts(plan)):
            yield {"count": count, "value": cutoff}


def near_cutoff(plan: Plan) -> CaveatFields:
    """Count the scores that miss the cutoff by floating-point error, if they change no verdict."""
    count, cutoff = _near_misses(plan)
    if count and not any(cutoff_decides(plan)):
        yield {"count": count, "value": cutoff}


def cutoff_unit(pending: PendingVerdict) -> CaveatFields:
    """Try a cutoff under 1 as a fraction of a scale up to 10, 100 or 1,000, and the reverse."""
    plan, everyone = pending.plan, pending.plan.population.whole.everyone
    if plan.rule.source != "threshold" or not (cutoff := plan.rule.cutoff) or cutoff < 0:
        return
    low, high = everyone.distribution.quantile(np.array([0.1, 0.9])).tolist()
    if cutoff < 1 < low:
        cutoff *= 10 ** math.ceil(math.log10(high))
    elif high <= 1 < cutoff:
        cutoff /= 10 ** math.ceil(math.log10(cutoff))
    lowest, highest = _extremes(plan)
    if cutoff != plan.rule.cutoff and lowest < (cutoff := float(f"{cutoff:.12g}")) <= highest:
        other_plan = replace(plan, rule=plan.rule.model_copy(update={"cutoff": cutoff}))
        yield from retest(other_plan, pending.claims_on("outcomes"), value=cutoff)
