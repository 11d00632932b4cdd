"""What is compared with what: each group's standing under a policy, and the reference."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

from fairreport.engine.cohorts import Cohort
from fairreport.engine.outcomes import Question
from fairreport.engine.partitions import Partition
from fairreport.errors import InputError, option, quoted
from fairreport.records.audit import OutcomeRule
from fairreport.records.settings.policy import Policy


@dataclass(frozen=True, eq=False)
class Member:
    """A group as one policy sees it."""

    cohort: Cohort
    favorable: int
    decided: int
    rate: Fraction
    """Weighted, where there are weights."""
    enough_scores: bool
    enough_outcomes: bool
    exclusion_reason: str | None
    doubtful: bool
    """Its name may mean "not known"."""
    weak: bool
    """Its probabilities say too little about who is in it."""

    @property
    def name(self) -> str:
        return self.cohort.name

    @property
    def assessed(self) -> bool:
        return self.exclusion_reason is None and (self.enough_scores or self.enough_outcomes)


Pair = tuple[Member, Member]


@dataclass(frozen=True, eq=False)
class Layout:
    partition: Partition
    members: tuple[Member, ...]
    reference: Member
    picked: bool
    largest: bool = False

    @property
    def others(self) -> list[Member]:
        return [member for member in self.members if member is not self.reference]

    @property
    def with_scores(self) -> list[Member]:
        return [member for member in self.members if member.assessed and member.enough_scores]

    @property
    def with_outcomes(self) -> list[Member]:
        return [member for member in self.members if member.assessed and member.enough_outcomes]

    @property
    def by_size(self) -> list[Member]:
        """The assessed groups, the largest first."""
        return sorted((m for m in self.members if m.assessed), key=lambda m: -m.cohort.people)

    def against(self, name: str) -> "Layout":
        return replace(self, reference=next(each for each in self.members if each.name == name))

    def pairs(self, on: str) -> int:
        """A reference that the data picked could have been any group, so every pair counts."""
        members = self.with_scores if on == "scores" else self.with_outcomes
        if self.reference not in members:
            return 0
        return math.comb(len(members), 2) if self.picked else len(members) - 1


def counts_of(group: Member, reference: Member) -> tuple[int, int, int, int]:
    return group.favorable, group.decided, reference.favorable, reference.decided


def lay_out(
    partition: Partition,
    policy: Policy,
    rule: OutcomeRule,
    references: dict[str, str],
    exclusions: dict[Cohort, str],
    doubtful: set[tuple[str, str]],
    weak: set[tuple[str, str]],
) -> Layout:
    members, question = [], Question.of(rule, policy)
    for cohort in partition.cohorts:
        favorable, decided = question.people(cohort)
        enough = cohort.scored >= policy.min_group_size, decided >= policy.min_group_size
        parts = set(zip(partition.columns, cohort.parts, strict=True))
        odd = bool(parts & doubtful), bool(parts & weak)
        rate, reason = question.rate(cohort), exclusions.get(cohort)
        members.append(Member(cohort, favorable, decided, rate, *enough, reason, *odd))
    wanted = tuple(references.get(column) for column in partition.columns)
    named = next((member for member in members if member.cohort.parts == wanted), None)
    if named and len(wanted) == 1 and named.exclusion_reason:
        raise InputError(
            f"{quoted(named.name)} is named by both {option('reference')} and {option('exclude')}. "
            "Choose another reference, or do not exclude it."
        )
    if named and (named.assessed or len(wanted) == 1):
        return Layout(partition, tuple(members), named, picked=False)
    # Size does not depend on any outcome, so the largest group is as good as named in advance.
    largest = policy.reference_rule == "largest"
    reference = max(members, key=lambda each: _claim_to_be_reference(each, by_rate=not largest))
    return Layout(partition, tuple(members), reference, picked=not largest, largest=largest)


def _claim_to_be_reference(member: Member, by_rate: bool) -> tuple[bool | Fraction | int, ...]:
    return (
        not (member.doubtful or member.weak) and member.exclusion_reason is None,
        member.assessed,
        member.exclusion_reason is None,
        member.enough_outcomes,
        member.enough_scores,
        member.rate if by_rate and member.enough_outcomes else Fraction(0),
        member.cohort.people,
    )
