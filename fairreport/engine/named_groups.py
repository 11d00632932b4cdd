"""Matching the policy's reference and exclusions with the groups in the data."""

import re
from collections.abc import Iterable

from fairreport.data.clean.codes import Grouping
from fairreport.data.clean.groups import lookalike_key
from fairreport.data.clean.unknowns import may_mean_unknown, values_for, vouched_for
from fairreport.data.hmda import unknown_codes
from fairreport.data.vocabulary import NO_ANSWER
from fairreport.engine.cohorts import Cohort
from fairreport.engine.partitions import Partition
from fairreport.errors import InputError, listing, option, quoted, suggestion
from fairreport.records.base import CROSS, name_key, several
from fairreport.records.names.matching import plain
from fairreport.records.sections.sex_and_race import Attributes, named_among
from fairreport.records.settings.policy import Policy
from fairreport.records.settings.setup import Setup


def named_references(policy: Policy, singles: list[Partition]) -> dict[str, str]:
    """For each column whose reference the policy names, that group."""
    wanted = policy.reference
    if wanted is None:
        return {}
    if isinstance(wanted, dict):
        named = [(_partition(name, singles, "reference"), group) for name, group in wanted.items()]
        return {each.name: _cohort(group, each, "reference").name for each, group in named}
    found = {each.name: cohort.name for each in singles if (cohort := _find(wanted, each))}
    if len(found) > 1:
        raise InputError(
            f"{option('reference')} is {quoted(wanted)}, a group of {listing(found)} alike. "
            f"Name the attribute too: {option('reference', f'{next(iter(found))}={wanted}')}."
        )
    if found:
        return found
    attribute, equals, group = wanted.partition("=")
    if equals:
        return named_references(policy.replace(reference={attribute: group}), singles)
    raise _no_such_group(wanted, singles, "reference")


def exclusion_reasons(
    policy: Policy, partitions: list[Partition], known: list[Partition]
) -> dict[Cohort, str]:
    """The reason for each excluded group. Excluding a group excludes its intersections.

    Names are looked up in `known`, since a part of the data may lack a group that the whole has.
    """
    reasons: dict[Cohort, str] = {}
    for exclusion in policy.exclude:
        own = _partition(exclusion.attribute, known, "exclude")
        if not _find(exclusion.group, own) and _is_read_as_unknown(exclusion.group, own, policy):
            continue
        excluded = _cohort(exclusion.group, own, "exclude")
        marks = set(zip(own.columns, excluded.parts, strict=True))
        for each in partitions:
            for cohort in each.cohorts:
                if marks <= set(zip(each.columns, cohort.parts, strict=True)):
                    reasons.setdefault(cohort, exclusion.reason)
    return reasons


def check_sex_and_race(attributes: Attributes, policy: Policy) -> None:
    for setting in ("sex_column", "race_column"):
        for name in several(getattr(policy, setting)):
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
    stated = {key for column in partition.columns for key in values_for(column, policy.unknown)}
    parts = re.split(" [x×] ", name) if len(partition.columns) > 1 else [name]
    return any(lookalike_key(p) in stated or NO_ANSWER.fullmatch(plain(p)) for p in parts)


def doubtful_groups(setup: Setup, attributes: Iterable[Grouping]) -> set[tuple[str, str]]:
    """Each column and group whose name may mean "not known", unless the policy vouches for it."""
    return {
        (each.name, group)
        for each in attributes
        for group in each.groups
        if (may_mean_unknown(group, each.groups) or group in unknown_codes(each.name))
        and lookalike_key(group) not in vouched_for(each.name, setup.policy)
    }


def _spellings(name: str) -> tuple[str, str]:
    """A keyboard has no ×, so x will do."""
    return name, name.replace(CROSS, " x ")


def _partition(name: str, partitions: list[Partition], setting: str) -> Partition:
    for each in partitions:
        if name_key(name) in map(name_key, _spellings(each.name)):
            return each
    names = [each.name for each in partitions]
    raise InputError(
        f"{option(setting)} names the attribute {quoted(name)}, but the audit has "
        f"{listing(names)}.{suggestion(name, names)}"
    )


def _find(name: str, partition: Partition) -> Cohort | None:
    exact = (cohort for cohort in partition.cohorts if name_key(cohort.name) == name_key(name))
    key = lookalike_key(name)
    alike = (c for c in partition.cohorts if key in map(lookalike_key, _spellings(c.name)))
    return next(exact, None) or next(alike, None)


def _cohort(name: str, partition: Partition, setting: str) -> Cohort:
    if cohort := _find(name, partition):
        return cohort
    raise _no_such_group(name, [partition], setting)


def _no_such_group(name: str, partitions: Iterable[Partition], setting: str) -> InputError:
    names = [cohort.name for each in partitions for cohort in each.cohorts]
    return InputError(
        f"{option(setting)} names the group {quoted(name)}, which is not in the data. "
        f"The groups are {listing(names)}.{suggestion(name, names)}"
    )
