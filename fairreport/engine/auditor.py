"""The audit itself."""

from functools import cache, cached_property
from typing import Any, get_args

import numpy as np

from fairreport.data import tally
from fairreport.data.tally import MISSING, Tally
from fairreport.engine.caveats import about_an_attribute, about_the_whole
from fairreport.engine.cohorts import Cohort, Partition, partition
from fairreport.engine.compare import Comparer
from fairreport.engine.layout import Layout, Member, lay_out
from fairreport.engine.measures import Measures
from fairreport.engine.outcomes import outcome_rule
from fairreport.engine.pairs import unproven_pair
from fairreport.engine.roles import exclusion_reasons, named_references
from fairreport.engine.scores import FEWEST_PROFILED, score_scale
from fairreport.errors import InputError, option, quoted
from fairreport.records.audit import Attribute, AuditRecord, Group, Method, Rows, Scale
from fairreport.records.caveats import CaveatCode
from fairreport.records.findings import Verdict
from fairreport.records.policy import Policy
from fairreport.records.setup import Setup
from fairreport.records.verdicts import combined_verdict
from fairreport.stats.guarded import REVISION


def tally_for(data: Any, setup: Setup) -> Tally:
    policy = setup.policy
    return tally(
        data,
        setup.columns,
        setup.reading,
        favorable=policy.favorable,
        favorable_label=policy.favorable_label,
        score_range=policy.score_range,
    )


class Auditor:
    """Audits one Tally under any number of policies, sorting and measuring only once."""

    def __init__(self, tally: Tally, whole: "Auditor | None" = None) -> None:
        """`whole` has the data that these are a part of, whose groups the policy may name."""
        self._whole = whole or self
        self.tally = tally
        self.everyone = Cohort(tally, np.arange(len(tally.counts)))
        self._singles = [partition(self.everyone, (each,)) for each in tally.attributes]
        self._measures = Measures()
        self._scale = cache(score_scale)

    def audit(self, setup: Setup) -> AuditRecord:
        from fairreport.engine.run import full_audit

        return full_audit(self, setup)

    def findings(self, setup: Setup, like: AuditRecord | None = None) -> AuditRecord:
        """The audit without its optional sections, and with the references of `like`, if given."""
        policy = setup.policy
        scale = self.scale(setup)
        rule = outcome_rule(self.everyone, setup, scale)
        partitions = self._partitions(policy)
        references = self.references(policy)
        exclusions = exclusion_reasons(policy, partitions, self._whole._partitions(policy))
        layouts = [lay_out(each, policy, rule, references, exclusions) for each in partitions]
        if like:
            layouts = [
                each.against(like.attribute(each.partition.name).reference) for each in layouts
            ]
        tests = sum(
            (layout.tests_among(layout.with_scores) if policy.max_distance else 0)
            + (layout.tests_among(layout.with_outcomes) if rule.chosen else 0)
            for layout in layouts
        )
        comparer = Comparer(policy, rule, scale, tests, self._measures)
        comparisons = tuple(
            comparer.compare(layout.partition.name, member, layout.reference)
            for layout in layouts
            for member in layout.others
        )
        findings = [finding for comparison in comparisons for finding in comparison.findings]
        caveats = list(about_the_whole(self.everyone, comparer))
        for layout in layouts:
            caveats += about_an_attribute(layout, comparer)
        if rule.chosen and combined_verdict(findings, caveats) is Verdict.WITHIN:
            for layout in layouts:
                caveats += unproven_pair(layout, policy) if layout.picked else ()
        return AuditRecord(
            verdict=combined_verdict(findings, caveats),
            rows=self._rows,
            digest=self.tally.digest,
            policy=policy,
            columns=setup.columns,
            reading=setup.reading,
            method=Method(name=policy.method, revision=REVISION if policy.method != "clt" else 1),
            tests=tests,
            scale=scale,
            outcome=rule,
            attributes=tuple(self._attribute(layout, scale) for layout in layouts),
            comparisons=comparisons,
            caveats=tuple(sorted(caveats, key=lambda each: get_args(CaveatCode).index(each.code))),
        )

    def references(self, policy: Policy) -> dict[str, str]:
        return named_references(policy, self._whole._singles)

    def scale(self, setup: Setup) -> Scale | None:
        if self.tally.scores is None:
            return None
        if not self.everyone.scored:
            raise InputError(
                f"The column {quoted(setup.columns.score)} has no scores. "
                f"Name another with {option('score')}."
            )
        groups = tuple(cohort for each in self._partitions(setup.policy) for cohort in each.cohorts)
        return self._scale(self.everyone, groups, setup.policy.score_range)

    def _partitions(self, policy: Policy) -> list[Partition]:
        if policy.intersections and len(self._singles) > 1:
            return [*self._singles, *([self._intersection] if self._intersection.cohorts else [])]
        return self._singles

    @cached_property
    def _intersection(self) -> Partition:
        found = partition(self.everyone, self.tally.attributes)
        if not found.cohorts and self._whole is self:
            raise InputError(
                "Nobody has a known group under every attribute, so there are no intersections. "
                f"Pass {option('intersections', False)}."
            )
        return found

    @cached_property
    def _rows(self) -> Rows:
        known = np.any([each.codes != MISSING for each in self.tally.attributes], axis=0)
        grouped = self.everyone if known.all() else Cohort(self.tally, np.flatnonzero(known))
        return Rows(read=self.everyone.people, used=grouped.used)

    def _attribute(self, layout: Layout, scale: Scale | None) -> Attribute:
        return Attribute(
            name=layout.partition.name,
            columns=layout.partition.columns,
            reference=layout.reference.name,
            reference_picked=layout.picked,
            unknown=layout.partition.unknown.people,
            groups=tuple(self._group(member, scale) for member in layout.members),
        )

    def _group(self, member: Member, scale: Scale | None) -> Group:
        cohort, reason = member.cohort, member.exclusion_reason
        profiled = member.enough_scores and cohort.scored >= FEWEST_PROFILED
        return Group(
            name=cohort.name,
            parts=cohort.parts,
            status="assessed" if member.assessed else "excluded" if reason else "too_small",
            exclusion_reason=reason,
            people=cohort.people,
            scored=cohort.scored if scale else None,
            decided=member.decided,
            labeled=cohort.labels[1] if self.tally.labels else None,
            favorable=member.favorable if member.enough_outcomes else None,
            profile=self._measures.profile(cohort, scale.bin_edges) if scale and profiled else None,
        )
