"""How much a pass can bear when the groups are known only by their probabilities."""

import math
from bisect import bisect_left
from itertools import permutations

from fairreport.engine.designs.evidence import Evidence
from fairreport.engine.designs.probable import widened_bounds
from fairreport.engine.layout import Pair
from fairreport.engine.measures.table import BARE_EVIDENCE
from fairreport.engine.plan import Plan, Step
from fairreport.records.verdicts import band_of

_STEPS = 10_000


def largest_allowance(plan: Plan) -> float:
    """Return the `proxy_allowance` up to which an audit that is within would stay so."""
    allowance, judged = plan.policy.proxy_allowance, []
    for layout in (each for each in plan.layouts if each.reference.cohort.share_of):
        for pair in permutations(layout.by_size, 2):
            # As in the verdict, a picked reference could have been the more favored of any two.
            if pair[0].rate <= pair[1].rate if layout.picked else pair[1] is layout.reference:
                for step in (each for each in plan.steps if each.limit):
                    found = BARE_EVIDENCE[step.measure.name](plan, step, *pair)
                    judged += [(step, pair, found.bounds(plan.policy.alpha))] if found else []

    def fails(steps: int) -> bool:
        recovered = (1 - steps / _STEPS) / (1 - allowance)
        for step, pair, (low, high) in judged:
            is_ratio = step.measure.shape == "ratio"
            middle = 0 if is_ratio else step.measure.parity
            low, high = widened_bounds(low - middle, high - middle, recovered, is_ratio=is_ratio)
            if not _passes(
                plan, step, *_with_blanks(plan, step, pair, low + middle, high + middle)
            ):
                return True
        return False

    first = bisect_left(range(_STEPS), True, math.ceil(allowance * _STEPS), key=fails)
    return max((first - 1) / _STEPS, allowance)


def blanks_could_overturn(plan: Plan, step: Step, pair: Pair, evidence: Evidence) -> bool:
    """Whether a pass would be lost if the missing values were the least convenient ones.

    Which group a blank belongs to is itself an estimate, so blanks cannot be taken as typical.
    """
    if not any(each.cohort.missing_share(*plan.roles(step.measure)) for each in pair):
        return False
    bounds = evidence.bounds(plan.policy.alpha)
    worst = _with_blanks(plan, step, pair, *bounds)
    return _passes(plan, step, *bounds) and not _passes(plan, step, *worst)


def _with_blanks(
    plan: Plan, step: Step, pair: Pair, low: float, high: float
) -> tuple[float, float]:
    """Widen bounds to hold whatever the missing values are."""
    own, other = (each.cohort.missing_share(*plan.roles(step.measure)) for each in pair)
    if not (most := max(own, other)):
        return low, high
    if step.measure.shape == "ratio":
        # What each rate is multiplied by, if all its blanks are favorable.
        own_up, other_up = (
            1 - share + share / (float(each.rate) or 1e-300)
            for share, each in zip((own, other), pair, strict=True)
        )
        return low * (1 - own) / other_up, high * own_up / (1 - other or 1e-300)
    bottom, top = plan.method.score_range or (0, math.inf)
    least, greatest = {"gap": (-1, 1), "error": (0, 1)}.get(step.measure.shape, (0, top - bottom))
    return low + most * (least - low), high + most * (greatest - high)


def _passes(plan: Plan, step: Step, low: float, high: float) -> bool:
    band = band_of(step.measure, step.limit or 0, one_sided=plan.policy.one_sided)
    return band[0] < low and high < band[1]
