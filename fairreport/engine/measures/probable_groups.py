"""How much a pass can bear when the groups are known only by their probabilities."""

from itertools import combinations

from fairreport.engine.designs.evidence import Evidence
from fairreport.engine.layout import Member
from fairreport.engine.measures.table import BARE_EVIDENCE
from fairreport.engine.plan import Plan, Step


def largest_allowance(plan: Plan) -> float:
    """Return the `proxy_allowance` up to which an audit that is within would stay so."""
    used = 0.0
    for layout in plan.layouts:
        members = layout.by_size if layout.members[0].cohort.share_of else []
        for one, other in combinations(members, 2):
            if not (layout.picked or layout.reference in (one, other)):
                continue
            pair = (other, one) if one is layout.reference else (one, other)
            for step in (each for each in plan.steps if each.limit):
                if found := BARE_EVIDENCE[step.measure.name](plan, step, *pair):
                    bounds = found.bounds(plan.policy.alpha)
                    used = max(used, _share_of_limit(plan, step, *bounds, layout.picked))
    return 1 - (1 - plan.policy.proxy_allowance) * min(used, 1)


def blanks_could_overturn(
    plan: Plan, step: Step, pair: tuple[Member, Member], evidence: Evidence
) -> bool:
    """Whether a pass would be lost if the missing values were the least convenient ones.

    Which group a blank belongs to is itself an estimate, so blanks cannot be taken as typical.
    """
    own, other = (each.cohort.missing_share(*plan.roles(step.measure)) for each in pair)
    if not (most := max(own, other)):
        return False
    low, high = bounds = evidence.bounds(plan.policy.alpha)
    if step.measure.shape == "ratio":
        # What each rate is multiplied by, if all its blanks are favorable.
        own_up, other_up = (
            1 - share + share / (float(each.rate) or 1e-300)
            for share, each in zip((own, other), pair, strict=True)
        )
        low, high = low * (1 - own) / other_up, high * own_up / (1 - other or 1e-300)
    else:
        ends = {"gap": (-1, 1), "error": (0, 1)}.get(step.measure.shape)
        bottom, top = plan.method.score_range or (0, float("inf"))
        least, greatest = ends or (0, top - bottom)
        low, high = low + most * (least - low), high + most * (greatest - high)
    return _share_of_limit(plan, step, *bounds) < 1 <= _share_of_limit(plan, step, low, high)


def _share_of_limit(
    plan: Plan, step: Step, low: float, high: float, either_way: bool = False
) -> float:
    """The largest gap inside the bounds, over the gap that the limit allows."""
    parity, limit = step.measure.parity, step.limit or 0
    if step.measure.shape == "ratio":
        above = high > 1 and (either_way or not plan.policy.one_sided)
        return max(1 - low, 1 - 1 / high if above else 0) / (1 - limit)
    return max(parity - low, high - parity) / abs(limit - parity)
