"""Trying whether a pass survives another reading of the table."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

from fairreport.engine.all_pairs import intervals_imply_within
from fairreport.engine.designs.evidence import Evidence, finite_or_none
from fairreport.engine.groups import Layout, Member
from fairreport.engine.measures import VERDICT_EVIDENCE
from fairreport.engine.missing import within_limit
from fairreport.engine.plan import Plan, Step, make_plan
from fairreport.engine.population import Population
from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Figure, Verdict
from fairreport.records.verdicts import band_of
from fairreport.stats.guarded import Ends
from fairreport.tables.tally.cells import Recount, Tally

CaveatFields = Iterator[dict[str, Any]]
"""The fields of each caveat that a check raises."""
RecountPlans = Callable[[str], Iterator[tuple[Recount, Plan | None]]]
"""Gives each other way of counting that has a doubt's code, with its plan if one can be made."""
_MOST_PAIRS_TRIED_SINGLY = 10


class Claim(NamedTuple):
    """The statement that two groups are within one limit."""

    step: Step
    layout: Layout
    group: Member
    reference: Member

    @property
    def pair(self) -> tuple[Member, Member]:
        return self.group, self.reference

    def evidence(self, plan: Plan) -> Evidence | None:
        return VERDICT_EVIDENCE[self.step.measure.name](plan, self.step, *self.pair)

    def holds(self, plan: Plan) -> bool:
        """Check that the claim's bounds are within its limit under this plan."""
        evidence = self.evidence(plan)
        return bool(evidence and within_limit(plan, self.step, evidence.bounds(plan.policy.alpha)))

    def figure(self, measure: str, estimate: float | None, *, uncertain: bool = False) -> Figure:
        """Build the figure that a doubt quotes. A ratio is given for the worse-off group."""
        group, reference = self.pair
        if estimate and measure == ("impact_ratio" if estimate > 1 else "adverse_ratio"):
            group, reference, estimate = reference, group, 1 / estimate
        return Figure(
            attribute=self.layout.partition.name,
            group=group.name,
            reference=reference.name,
            measure=measure,
            estimate=None
            if estimate is None
            else finite_or_none(float(f"{estimate * (1 + 1e-9):.2g}")),
            uncertain=uncertain,
        )


@dataclass(frozen=True)
class PendingVerdict:
    """A verdict before its doubts, as the claims that the checks try to overturn.

    For an audit that is outside, the claims name the pairs that are outside.
    """

    plan: Plan
    claims: Sequence[Claim]
    recount_plans: RecountPlans

    @classmethod
    def of(cls, plan: Plan, audit: AuditRecord, recounted: RecountPlans) -> "PendingVerdict":
        """Collect an audit's claims. Even an inconclusive one says that some groups are within."""
        verdict = Verdict.OUTSIDE if audit.verdict is Verdict.OUTSIDE else Verdict.WITHIN
        claims = []
        for layout, attribute in zip(plan.layouts, audit.attributes, strict=True):
            named = {member.name: member for member in layout.members}
            comparisons = (c for c in audit.all_comparisons if c.attribute == attribute.name)
            pairs = [
                (named[c.group], named[c.reference]) for c in comparisons if c.verdict is verdict
            ]
            alike = [m for m in layout.others if m.name in attribute.alike and verdict == "within"]
            pairs += combinations(sorted(alike, key=lambda m: (m.rate, m.name)), 2)
            claims += [Claim(s, layout, *pair) for s in plan.steps if s.limit for pair in pairs]
        return cls(plan, claims, recounted)

    def claims_on(self, kind: str) -> list[Claim]:
        """Return the claims on the scores, or on the outcomes."""
        return [claim for claim in self.claims if claim.step.measure.on == kind]

    def claims_for(self, step: Step) -> list[Claim]:
        """Return a claim for each of the same pairs of groups, on another step."""
        return list(dict.fromkeys(claim._replace(step=step) for claim in self.claims))


def retest(plan: Plan, claims: Iterable[Claim], **fields: Any) -> CaveatFields:
    """Yield a doubt with these fields, unless every claim holds under this plan too."""
    claims = list(claims)

    @cache
    def against_reference(step: Step, layout: Layout, member: Member) -> Ends:
        evidence = Claim(step, layout, member, layout.reference).evidence(plan)
        return evidence.bounds(plan.policy.alpha / 2) if evidence else (-math.inf, math.inf)

    def is_implied(claim: Claim) -> bool:
        step, layout = claim[:2]
        if len(claims) <= _MOST_PAIRS_TRIED_SINGLY or layout.reference in claim.pair:
            return False
        return intervals_imply_within(
            plan, step, *(against_reference(step, layout, m) for m in claim.pair)
        )

    for claim, evidence in _worst_first(plan, (c for c in claims if not is_implied(c))):
        if not (evidence and within_limit(plan, claim.step, evidence.bounds(plan.policy.alpha))):
            estimate = evidence.estimate if evidence else None
            inside = estimate is not None and within_limit(plan, claim.step, (estimate, estimate))
            figure = claim.figure(claim.step.measure.name, estimate, uncertain=inside)
            yield fields | {"figure": figure}
            return


def doubt_if_beyond_limit(plan: Plan, claims: Sequence[Claim]) -> CaveatFields:
    """Yield a doubt if a gap is shown to be beyond the limit of its claim."""
    alpha = plan.policy.alpha / max(2, len(claims))
    for claim, evidence in _worst_first(plan, claims):
        low, high = band_of(claim.step.measure, claim.step.limit or 0, one_sided=False)
        if evidence and not (evidence.estimate is not None and low < evidence.estimate < high):
            least, most = evidence.bounds(alpha)
            if least > high or most < low:
                yield {"figure": claim.figure(claim.step.measure.name, evidence.estimate)}
                return


def _worst_first(plan: Plan, claims: Iterable[Claim]) -> list[tuple[Claim, Evidence | None]]:
    """Pair each claim with its evidence, the furthest toward or beyond its limit first."""

    def strain(entry: tuple[Claim, Evidence | None]) -> float:
        (measure, limit), evidence = (entry[0].step.measure, entry[0].step.limit or 0), entry[1]
        if not evidence or evidence.estimate is None:
            return math.inf
        if measure.shape == "ratio":
            return round(abs(math.log(evidence.estimate or 1e-300) / math.log(limit)), 9)
        return round(abs((evidence.estimate - measure.parity) / (limit - measure.parity)), 9)

    return sorted(((claim, claim.evidence(plan)) for claim in claims), key=strain, reverse=True)


def transfer_claims(claims: Iterable[Claim], plan: Plan) -> Iterator[Claim]:
    """Restate claims for the same groups in a plan that counts the people differently."""
    layouts = {layout.partition.name: layout for layout in plan.layouts}
    members = {(name, m.name): m for name, layout in layouts.items() for m in layout.members}

    def named(name: str, member: Member) -> Member:
        gone = replace(member, enough_scores=False, enough_outcomes=False)
        return members.get((name, member.name), gone)

    for step, layout, group, reference in claims:
        name = layout.partition.name
        yield Claim(step, layouts.get(name, layout), named(name, group), named(name, reference))


def retest_on(
    tally: Tally, plan: Plan, claims: Iterable[Claim], **fields: Any
) -> list[dict[str, Any]]:
    """Return a doubt unless the claims also hold for this Tally, with the plan's own cutoff."""
    other_plan = replace(
        make_plan(Population(tally, plan.population.whole), plan.setup), rule=plan.rule
    )
    return list(retest(other_plan, transfer_claims(claims, other_plan), **fields))
