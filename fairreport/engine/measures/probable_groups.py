"""How much a pass can bear when the groups are known only by their probabilities."""

import math
from bisect import bisect_left
from itertools import permutations

from fairreport.engine.designs.evidence import Evidence
from fairreport.engine.designs.probable import widened_bounds
from fairreport.engine.layout import Pair
from fairreport.engine.measures.missing import missing_shares, passes, whatever_is_missing
from fairreport.engine.measures.table import BARE_EVIDENCE
from fairreport.engine.plan import Plan, Step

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
            bounds, shares = (low + middle, high + middle), missing_shares(plan, step, pair)
            if not passes(plan, step, whatever_is_missing(plan, step, pair, bounds, shares)):
                return True
        return False

    first = bisect_left(range(_STEPS), True, math.ceil(allowance * _STEPS), key=fails)
    return max((first - 1) / _STEPS, allowance)


def blanks_could_overturn(plan: Plan, step: Step, pair: Pair, evidence: Evidence) -> bool:
    """Whether a pass would be lost if the missing values were the least convenient ones.

    Which group a blank belongs to is itself an estimate, so blanks cannot be taken as typical.
    """
    if not any(shares := missing_shares(plan, step, pair)):
        return False
    bounds = evidence.bounds(plan.policy.alpha)
    worst = whatever_is_missing(plan, step, pair, bounds, shares)
    return passes(plan, step, bounds) and not passes(plan, step, worst)
