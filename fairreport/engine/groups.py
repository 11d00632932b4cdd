"""Which groups a policy compares, which it leaves out, and which is the reference."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction

from fairreport.engine.cohorts import Cohort, Partition
from fairreport.engine.outcomes import Indicator
from fairreport.errors import InputError, listing, option, quoted, suggestion
from fairreport.records.audit import OutcomeRule
from fairreport.regulations.ll144.record import Attributes, named_among
from fairreport.settings.base import CROSS, as_tuple, name_key
from fairreport.settings.policy import LEAST_REFERENCE_SHARE, Policy
from fairreport.settings.setup import Setup
from fairreport.tables.clean.groups import Grouping, lookalike_key
from fairreport.tables.clean.hmda import unknown_codes
from fairreport.tables.clean.unknowns import may_mean_unknown, real_values, values_for
from fairreport.tables.vocabulary import NO_ANSWER
from fairreport.text import plain


@dataclass(frozen=True, eq=False)
class Member:
    """One group of a layout, with its counts and its status under the policy."""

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
        """Whether it is not excluded, and has enough people for some measure."""
        return self.exclusion_reason is None and (self.enough_scores or self.enough_outcomes)


Pair = tuple[Member, Member]


@dataclass(frozen=True, eq=False)
class Layout:
    """The groups of one attribute or intersection, and the one that is their reference.

    `picked` means that the reference was chosen for its rate, and `largest` for its size.
    """

    partition: Partition
    members: tuple[Member, ...]
    reference: Member
    picked: bool
    largest: bool = False

    @property
    def others(self) -> list[Member]:
        """The groups other than the reference."""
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
        """Return the same groups with another reference."""
        return replace(
            self, reference=next(member for member in self.members if member.name == name)
        )

    def pairs(self, on: str) -> int:
        """Count the comparisons on "scores" or "outcomes", to correct for multiple tests.

        A reference that the data picked could have been any group, so then every pair counts.
        """
        members = self.with_scores if on == "scores" else self.with_outcomes
        if self.reference not in members:
            return 0
        return math.comb(len(members), 2) if self.picked else len(members) - 1


def counts_of(group: Member, reference: Member) -> tuple[int, int, int, int]:
    """Return the favorable and the decided people of the group, and then of the reference."""
    return group.favorable, group.decided, reference.favorable, reference.decided


def make_layout(
    partition: Partition,
    policy: Policy,
    rule: OutcomeRule,
    references: dict[str, str],
    exclusions: dict[Cohort, str],
    doubtful: set[tuple[str, str]],
    weak: set[tuple[str, str]],
) -> Layout:
    """Apply the policy to a partition's groups, and choose their reference."""
    members, indicator = [], Indicator.of(rule, policy)
    for cohort in partition.cohorts:
        favorable, decided = indicator.count(cohort)
        enough = cohort.scored >= policy.min_group_size, decided >= policy.min_group_size
        parts = set(zip(partition.columns, cohort.parts, strict=True))
        flags = bool(parts & doubtful), bool(parts & weak)
        rate, reason = indicator.rate(cohort), exclusions.get(cohort)
        members.append(Member(cohort, favorable, decided, rate, *enough, reason, *flags))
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
    # A small group's rate is often the highest by chance, and would blur every comparison.
    least = math.inf if largest else LEAST_REFERENCE_SHARE * sum(m.decided for m in members)
    reference = max(members, key=lambda m: _reference_priority(m, by_rate=m.decided >= least))
    return Layout(partition, tuple(members), reference, picked=not largest, largest=largest)


def _reference_priority(member: Member, by_rate: bool) -> tuple[bool | Fraction | int, ...]:
    """Return a sort key that is highest for the group best suited to be the reference.

    Groups that do not compete `by_rate` come after those that do, and by their size.
    """
    return (
        not (member.doubtful or member.weak) and member.exclusion_reason is None,
        member.assessed,
        member.exclusion_reason is None,
        member.enough_outcomes,
        member.enough_scores,
        member.rate if by_rate and member.enough_outcomes else -1,
        member.cohort.people,
    )


def named_references(policy: Policy, singles: list[Partition]) -> dict[str, str]:
    """Map each column whose reference the policy names to that group."""
    wanted = policy.reference
    if wanted is None:
        return {}
    if isinstance(wanted, dict):
        named = [
            (_require_partition(name, singles, "reference"), group)
            for name, group in wanted.items()
        ]
        return {
            partition.name: _require_group(group, partition, "reference").name
            for partition, group in named
        }
    matches = {
        partition.name: cohort.name
        for partition in singles
        if (cohort := _find_group(wanted, partition))
    }
    if len(matches) > 1:
        raise InputError(
            f"{option('reference')} is {quoted(wanted)}, a group of {listing(matches)} alike. "
            f"Name the attribute too: {option('reference', f'{next(iter(matches))}={wanted}')}."
        )
    if matches:
        return matches
    attribute, equals, group = wanted.partition("=")
    if equals:
        return named_references(policy.replace(reference={attribute: group}), singles)
    raise _no_such_group(wanted, singles, "reference")


def exclusion_reasons(
    policy: Policy, partitions: list[Partition], known: list[Partition]
) -> dict[Cohort, str]:
    """Map each excluded group to its reason. Excluding a group excludes its intersections.

    Names are looked up in `known`, since a part of the data may lack a group that the whole has.
    """
    reasons: dict[Cohort, str] = {}
    for exclusion in policy.exclude:
        named_partition = _require_partition(exclusion.attribute, known, "exclude")
        if not _find_group(exclusion.group, named_partition) and _is_read_as_unknown(
            exclusion.group, named_partition, policy
        ):
            continue
        excluded = _require_group(exclusion.group, named_partition, "exclude")
        marks = set(zip(named_partition.columns, excluded.parts, strict=True))
        for partition in partitions:
            for cohort in partition.cohorts:
                if marks <= set(zip(partition.columns, cohort.parts, strict=True)):
                    reasons.setdefault(cohort, exclusion.reason)
    return reasons


def with_emptied_pairs(
    reasons: dict[Cohort, str], partitions: list[Partition], fewest: int
) -> dict[Cohort, str]:
    """Also exclude each small combination of two attributes whose people are all excluded.

    They are then excluded by name in the combinations of all the attributes, which come last.
    """
    *coarser, finest = partitions
    excluded = [
        (set(zip(finest.columns, cohort.parts, strict=True)), cohort)
        for cohort in finest.cohorts
        if cohort in reasons
    ]
    emptied = {}
    for partition in (partition for partition in coarser if len(partition.columns) > 1):
        for cohort in (cohort for cohort in partition.cohorts if cohort.people < fewest):
            marks = set(zip(partition.columns, cohort.parts, strict=True))
            parts = [part for its_marks, part in excluded if marks <= its_marks]
            if parts and sum(part.people for part in parts) >= cohort.people:
                emptied[cohort] = reasons[parts[0]]
    return emptied | reasons


def check_sex_and_race(attributes: Attributes, policy: Policy) -> None:
    """Refuse a `sex_column` or `race_column` that is not audited, or one column named as both."""
    for setting in ("sex_column", "race_column"):
        for name in as_tuple(getattr(policy, setting)):
            if not named_among(attributes, [name]):
                raise InputError(
                    f"{option(setting)} names {quoted(name)}, but the audit is of "
                    f"{listing(attributes)}. Name one of them, or add {option('group', name)}."
                )
    if name_key(policy.sex_column or "") in map(name_key, policy.race_column):
        raise InputError(
            f"{quoted(policy.sex_column)} is given as both {option('sex_column')} and "
            f"{option('race_column')}. Give each a column of its own."
        )


def _is_read_as_unknown(name: str, partition: Partition, policy: Policy) -> bool:
    """Check whether a group's name is a value that is read as "not known"."""
    stated = {key for column in partition.columns for key in values_for(column, policy.unknown)}
    parts = re.split(" [x×] ", name) if len(partition.columns) > 1 else [name]
    return any(lookalike_key(p) in stated or NO_ANSWER.fullmatch(plain(p)) for p in parts)


def doubtful_groups(setup: Setup, attributes: Iterable[Grouping]) -> set[tuple[str, str]]:
    """Return each (column, group) whose name may mean "not known", unless stated to be real."""
    return {
        (attribute.name, group)
        for attribute in attributes
        for group in attribute.groups
        if (may_mean_unknown(group, attribute.groups) or group in unknown_codes(attribute.name))
        and lookalike_key(group) not in real_values(attribute.name, setup.policy)
    }


def _spellings(name: str) -> tuple[str, str]:
    """Return an intersection's name with × and with x, which is easier to type."""
    return name, name.replace(CROSS, " x ")


def _require_partition(name: str, partitions: list[Partition], setting: str) -> Partition:
    for partition in partitions:
        if name_key(name) in map(name_key, _spellings(partition.name)):
            return partition
    names = [partition.name for partition in partitions]
    raise InputError(
        f"{option(setting)} names the attribute {quoted(name)}, but the audit has "
        f"{listing(names)}.{suggestion(name, names)}"
    )


def _find_group(name: str, partition: Partition) -> Cohort | None:
    """Find a group by its name, or else by a spelling that looks alike."""
    exact = (cohort for cohort in partition.cohorts if name_key(cohort.name) == name_key(name))
    key = lookalike_key(name)
    alike = (c for c in partition.cohorts if key in map(lookalike_key, _spellings(c.name)))
    return next(exact, None) or next(alike, None)


def _require_group(name: str, partition: Partition, setting: str) -> Cohort:
    if cohort := _find_group(name, partition):
        return cohort
    raise _no_such_group(name, [partition], setting)


def _no_such_group(name: str, partitions: Iterable[Partition], setting: str) -> InputError:
    names = [cohort.name for partition in partitions for cohort in partition.cohorts]
    return InputError(
        f"{option(setting)} names the group {quoted(name)}, which is not in the data. "
        f"The groups are {listing(names)}.{suggestion(name, names)}"
    )
