"""Whether a pass would stand beside a large gap on which the policy sets no limit."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fairreport.engine.doubts.other_readings import Claim, Found, Pass, shown_beyond
from fairreport.engine.plan import Plan, Step
from fairreport.settings.measures import MEASURES
from fairreport.stats.paired import Cases, change_within_cases

LARGE_RATIO, LARGE_GAP = 2.0, 0.1


def adverse_gap(passing: Pass) -> Found:
    plan = passing.plan
    if plan.rule.chosen and not plan.policy.max_adverse_ratio:
        claims = passing.judged_by(Step(MEASURES["adverse_ratio"], LARGE_RATIO))
        if plan.policy.one_sided:
            claims = [claim for claim in claims if claim.group.rate < claim.reference.rate]
        yield from shown_beyond(plan, claims)


def error_gap(passing: Pass) -> Found:
    plan = passing.plan
    if plan.rule.chosen and plan.population.tally.labels and not plan.policy.max_error_gap:
        steps = (Step(MEASURES[name], LARGE_GAP) for name in ("wrong_denials", "wrong_approvals"))
        yield from shown_beyond(plan, [c for step in steps for c in passing.judged_by(step)])


def tails(passing: Pass) -> Found:
    """Try the average gap with no trim."""
    if passing.plan.policy.trim:
        plan = replace(passing.plan, setup=passing.plan.setup.updated({"trim": 0, "p": 1}))
        claims = [claim for claim in passing.claims if claim.step.measure.shape == "distance"]
        yield from shown_beyond(plan, claims)


def paired_gap(passing: Pass) -> Found:
    """Find matched cases that move far in both directions, which the distance misses."""
    claims = [claim for claim in passing.claims if claim.step.measure.name == "distance"]
    return _changed(passing.plan, claims, "paired_gap")


def decisions_flip(passing: Pass) -> Found:
    step = Step(MEASURES["impact_ratio"], LARGE_GAP)
    return _changed(passing.plan, passing.judged_by(step) * passing.plan.rule.chosen, "flip_rate")


def _changed(plan: Plan, claims: list[Claim], measure: str) -> Found:
    if "person" not in plan.population.tally.keys:
        return
    log, alpha = (
        plan.method.log and measure == "paired_gap",
        plan.policy.alpha / max(2, len(claims)),
    )
    found, signs = [], plan.population.whole.tally.recounts()
    is_matched = any(sign.doubt.code == "paired_gap" for sign in signs)
    for claim in (claim for claim in claims if not claim.group.cohort.share_of):
        if change := change_within_cases(*_cases(plan, claim), alpha=alpha, is_matched=is_matched):
            estimate, least = np.expm1(change) if log else change
            found += [(estimate, claim)] * bool(least > (claim.step.limit or 0))
    for estimate, claim in sorted(found, key=lambda entry: -entry[0])[:1]:
        yield {"figure": claim.figure(measure, estimate)}


def _cases(plan: Plan, claim: Claim) -> Iterator[Cases]:
    for cohort in (member.cohort for member in claim.pair):
        if claim.step.measure.on == "scores":
            held, values = cohort.has("score"), plan.method.gauged(cohort.column("score"))
        else:
            held, favored = plan.question().answers(cohort)
            values = favored.astype(np.float64)
        yield Cases(cohort.column("person")[held], values[held], cohort.counts[held])
