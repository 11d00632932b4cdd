"""Whether a pass would stand beside a large gap on which the policy sets no limit."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fairreport.engine.amounts import WITH_AMOUNTS
from fairreport.engine.cases import can_have_cases, has_cases
from fairreport.engine.designs.evidence import relative_gap
from fairreport.engine.doubts.other_readings import (
    CaveatFields,
    Claim,
    PendingVerdict,
    doubt_if_beyond_limit,
)
from fairreport.engine.doubts.unknowns import blanks_decide
from fairreport.engine.matched import matched_cases
from fairreport.engine.plan import Plan, Step
from fairreport.settings.measures import MEASURES
from fairreport.stats.matched import MatchedCases

LARGE_RATIO, LARGE_GAP = 2.0, 0.1


def adverse_gap(pending: PendingVerdict) -> CaveatFields:
    """Raise a doubt if one group is shown to get the unfavorable outcome far more often."""
    plan = pending.plan
    if plan.rule.chosen and not plan.policy.max_adverse_ratio:
        claims = pending.claims_for(Step(MEASURES["adverse_ratio"], LARGE_RATIO))
        if plan.policy.one_sided:
            claims = [claim for claim in claims if claim.group.rate < claim.reference.rate]
        yield from doubt_if_beyond_limit(plan, claims)


def error_gap(pending: PendingVerdict) -> CaveatFields:
    """Raise a doubt if wrong denials or wrong approvals are shown to differ widely."""
    plan = pending.plan
    if plan.rule.chosen and plan.population.tally.labels and not plan.policy.max_error_gap:
        steps = (Step(MEASURES[name], LARGE_GAP) for name in ("wrong_denials", "wrong_approvals"))
        yield from doubt_if_beyond_limit(
            plan, [c for step in steps for c in pending.claims_for(step)]
        )


def bias_gap(pending: PendingVerdict) -> CaveatFields:
    """Raise a doubt if mean errors are shown to differ by a large share of the mean amount."""
    plan, everyone = pending.plan, pending.plan.population.everyone
    if "actual" in everyone.tally.keys and not plan.policy.max_bias_gap:
        held = WITH_AMOUNTS.cells(everyone)
        weights, sizes = everyone.weights[held], np.abs(everyone.column("actual")[held])
        if large := LARGE_GAP * float(weights @ sizes / (weights.sum() or 1)):
            claims = pending.claims_for(Step(MEASURES["mean_error"], large))
            yield from doubt_if_beyond_limit(plan, claims)


def tails_decide(pending: PendingVerdict) -> CaveatFields:
    """Raise a doubt if the average gap is beyond the limit once the trim is removed."""
    if pending.plan.policy.trim:
        plan = replace(pending.plan, setup=pending.plan.setup.updated({"trim": 0, "p": 1}))
        claims = [claim for claim in pending.claims if claim.step.measure.shape == "distance"]
        yield from doubt_if_beyond_limit(plan, claims)


def paired_gap(pending: PendingVerdict) -> CaveatFields:
    """Raise a doubt if matched cases move further than the distance may, in both directions."""
    policy = pending.plan.policy
    if pending.plan.scale and policy.max_distance and not policy.max_paired_gap:
        yield from _within_cases(pending, Step(MEASURES["paired_gap"], policy.max_distance))


def decisions_flip(pending: PendingVerdict) -> CaveatFields:
    """Raise a doubt if many matched cases get another decision in the other group."""
    if pending.plan.rule.chosen and not pending.plan.policy.max_flip_rate:
        yield from _within_cases(pending, Step(MEASURES["flip_rate"], LARGE_GAP))


def _within_cases(pending: PendingVerdict, step: Step) -> CaveatFields:
    """Try a step on the pairs of groups whose IDs are matched cases, and not households."""
    plan, whole = pending.plan, pending.plan.population.whole
    if not can_have_cases(whole.tally):
        return
    claims = [claim for claim in pending.claims_for(step) if _cases(plan, claim).mostly_paired]
    if claims and not has_cases(plan.population, plan.setup):
        # Cases may move too far to be alike, and show by their other columns.
        signs = any(sign.doubt.code == "paired_gap" for sign in whole.tally.recounts())
        claims = [claim for claim in claims if signs or _cases(plan, claim).are_alike]
    yield from doubt_if_beyond_limit(plan, claims)


def unpaired_decide(pending: PendingVerdict) -> CaveatFields:
    """Try the cases that lack one side as having changed as far as is possible."""
    return _if_unseen_moved_most(pending, lambda cases: cases.unpaired_share)


def versions_absent(pending: PendingVerdict) -> CaveatFields:
    """Try the rows that a case lacks in one group as having changed as far as is possible."""
    return _if_unseen_moved_most(pending, lambda cases: cases.absent_share)


def _if_unseen_moved_most(
    pending: PendingVerdict, unseen: Callable[[MatchedCases], float]
) -> CaveatFields:
    plan = pending.plan
    for claim in (claim for claim in pending.claims if claim.step.measure.within_cases):
        cases, on_logs = _cases(plan, claim), claim.step.measure.on == "scores" and plan.method.log
        most = cases.size_bounds(plan.policy.alpha)[1] if (share := unseen(cases)) else 0
        most += share * (cases.width - most)
        if (relative_gap(most) if on_logs else most) >= (claim.step.limit or 0):
            if not any(blanks_decide(pending)):
                yield {"figure": claim.figure(claim.step.measure.name, None)}
            return


def _cases(plan: Plan, claim: Claim) -> MatchedCases:
    return matched_cases(plan, claim.step.measure.on, claim.group.cohort, claim.reference.cohort)
