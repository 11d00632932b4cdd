"""Whether a pass would stand beside a large gap on which the policy sets no limit."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fairreport.engine.doubts.other_readings import (
    CaveatFields,
    Claim,
    PendingVerdict,
    doubt_if_beyond_limit,
)
from fairreport.engine.plan import Plan, Step
from fairreport.settings.measures import MEASURES
from fairreport.stats.paired import Cases, change_within_cases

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


def tails_decide(pending: PendingVerdict) -> CaveatFields:
    """Raise a doubt if the average gap is beyond the limit once the trim is removed."""
    if pending.plan.policy.trim:
        plan = replace(pending.plan, setup=pending.plan.setup.updated({"trim": 0, "p": 1}))
        claims = [claim for claim in pending.claims if claim.step.measure.shape == "distance"]
        yield from doubt_if_beyond_limit(plan, claims)


def paired_gap(pending: PendingVerdict) -> CaveatFields:
    """Find matched cases that move far in both directions, which the distance misses."""
    claims = [claim for claim in pending.claims if claim.step.measure.name == "distance"]
    return _change_within_cases(pending.plan, claims, "paired_gap")


def decisions_flip(pending: PendingVerdict) -> CaveatFields:
    """Raise a doubt if many matched cases get another decision in the other group."""
    if pending.plan.rule.chosen:
        claims = pending.claims_for(Step(MEASURES["impact_ratio"], LARGE_GAP))
        yield from _change_within_cases(pending.plan, claims, "flip_rate")


def _change_within_cases(plan: Plan, claims: list[Claim], measure: str) -> CaveatFields:
    """Report the largest change within matched cases that is shown to be beyond its limit."""
    if "person" not in plan.population.tally.keys:
        return
    log = plan.method.log and measure == "paired_gap"
    alpha = plan.policy.alpha / max(2, len(claims))
    beyond, signs = [], plan.population.whole.tally.recounts()
    is_matched = any(sign.doubt.code == "paired_gap" for sign in signs)
    for claim in (claim for claim in claims if not claim.group.cohort.probable_group):
        if change := change_within_cases(*_cases(plan, claim), alpha=alpha, is_matched=is_matched):
            estimate, least = np.expm1(change) if log else change
            if least > (claim.step.limit or 0):
                beyond.append((estimate, claim))
    if beyond:
        estimate, claim = max(beyond, key=lambda entry: entry[0])
        yield {"figure": claim.figure(measure, estimate)}


def _cases(plan: Plan, claim: Claim) -> Iterator[Cases]:
    """Yield each group's values by person: scores, or outcomes as 0 and 1."""
    for cohort in (member.cohort for member in claim.pair):
        if claim.step.measure.on == "scores":
            held, values = cohort.has("score"), plan.method.transform(cohort.column("score"))
        else:
            held, favored = plan.indicator().evaluate(cohort)
            values = favored.astype(np.float64)
        yield Cases(cohort.column("person")[held], values[held], cohort.counts[held])
