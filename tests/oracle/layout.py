"""The settings, groups and numbers of people, against each other."""

import math
from collections import Counter
from itertools import combinations

from fairreport.errors import quoted
from fairreport.records.audit import Attribute, AuditRecord, Group
from fairreport.records.findings import Comparison
from fairreport.settings.measures import MEASURES, Measure
from tests.oracle.pairs import in_other_pairs
from tests.oracle.phrases import Problems, about, for_each


def has_labels(audit: AuditRecord) -> bool:
    """Tell whether the label is one of two values."""
    return audit.columns.label is not None and not audit.amounts


def adds_up(audit: AuditRecord) -> bool:
    """A person can be shared among groups or strata, and their numbers are then rounded."""
    return not (audit.columns.person or audit.columns.group_probabilities)


def known(group: Group, on: str) -> int:
    """The people with a score, or with an outcome."""
    return (group.scored or 0) if on == "scores" else group.decided


def has_enough(audit: AuditRecord, group: Group, on: str) -> bool:
    return known(group, on) >= audit.policy.min_group_size


def steps_of(audit: AuditRecord) -> list[tuple[Measure, int | None, float | None]]:
    """The measure, band and limit of each finding that a comparison must have."""
    steps: list[tuple[Measure, int | None, float | None]] = []
    for each in MEASURES.values():
        labeled = audit.amounts if each.needs == "amounts" else has_labels(audit)
        possible = (audit.scale or each.on != "scores") and (labeled or not each.needs_labels)
        limit = each.limit_in(audit.policy, audit.outcome.chosen)
        if possible and each.by_band:
            steps += [(each, band, limit) for band in range(len(audit.score_bands)) if limit]
        elif possible and each.shape != "level":
            steps.append((each, None, limit))
    return steps


def tests_in(audit: AuditRecord) -> int:
    """Without the strata. Where the data picked the reference, every pair of groups counts."""
    tests, limited = 0, Counter(measure.on for measure, _, limit in steps_of(audit) if limit)
    if not limited and audit.scale and audit.audited_with not in ("0.1.0", "0.2.0"):
        limited = Counter(["scores"])
    for attribute in audit.attributes:
        assessed = [each for each in attribute.groups if each.status == "assessed"]
        for on, findings in limited.items():
            names = [each.name for each in assessed if has_enough(audit, each, on)]
            if attribute.reference in names:
                pairs = math.comb(len(names), 2) if attribute.reference_picked else len(names) - 1
                tests += findings * pairs
    return tests


def in_layout(audit: AuditRecord) -> Problems:
    yield from _in_settings(audit)
    expected = [
        (attribute.name, group.name, attribute.reference)
        for attribute in audit.attributes
        for group in attribute.groups
        if group.name != attribute.reference
    ]
    listed = [(each.attribute, each.group, each.reference) for each in audit.comparisons]
    if listed != expected or not listed or len(set(listed)) < len(listed):
        yield "its comparisons are not those of its groups"
    yield from in_other_pairs(audit)
    singles = [each for each in audit.attributes if len(each.columns) == 1]
    names = {each.name for each in audit.attributes}
    columns = len(audit.columns.group)
    most = columns + len(audit.columns.group_probabilities)
    if not columns <= len(singles) <= most or len(names) < len(audit.attributes):
        yield "its attributes are not those of its columns"
    for attribute in audit.attributes:
        for group in attribute.groups:
            yield from about(f"for {quoted(group.name)}", _in_group(audit, attribute, group))
        yield from about(f"under {quoted(attribute.name)}", _in_attribute(audit, attribute))
    if not adds_up(audit):
        return
    yield from for_each(audit, lambda each: _in_sizes(audit, each))
    yield from _in_intersection(audit, singles)
    least = max(sum(_used(audit, g)[0] for g in each.groups) for each in audit.attributes)
    most = sum(_used(audit, group)[1] for each in singles for group in each.groups)
    if not least <= audit.rows.used <= min(most, audit.rows.read):
        yield "the number of people used is not that of its groups"


def _in_settings(audit: AuditRecord) -> Problems:
    policy, rule, scale = audit.policy, audit.outcome, audit.scale
    if policy.top:
        follows = (rule.source, rule.cutoff, rule.chosen) == ("top", None, True)
    elif audit.columns.decision or audit.columns.total:
        may_stand_in = policy.max_total_variation and policy.favorable is None
        follows = (rule.source, rule.cutoff) == ("decision", None)
        follows &= bool(rule.chosen or (may_stand_in and rule.categories))
        follows &= bool(rule.categories or not policy.max_total_variation)
    elif isinstance(policy.threshold, float):
        follows = (rule.source, rule.cutoff, rule.chosen) == ("threshold", policy.threshold, True)
    else:
        follows = rule.source == "median" and rule.cutoff is not None
        follows &= rule.chosen == (policy.threshold is not None)
    if not follows:
        yield "who counts as favored is not what its settings say"
    if audit.method.name != policy.method:
        yield "the method is not the policy's"
    if (scale is None) != (audit.columns.score is None):
        yield "the scores do not go with its columns"
    if scale:
        ranges = {"declared": policy.score_range, "unit": (0, 1), "pooled": None}
        declared = scale.range_source == "declared"
        if scale.range != ranges[scale.range_source] or declared != bool(policy.score_range):
            yield "the range of the scores is not the policy's"
        if len(scale.bin_edges) < 2 or scale.resolution < 0:
            yield "the scale of the scores is impossible"


def _in_group(audit: AuditRecord, attribute: Attribute, group: Group) -> Problems:
    counts = (group.scored or 0, group.decided, group.labeled or 0)
    if (
        not all(0 <= count <= group.people for count in counts)
        or not 0 <= (group.favorable or 0) <= group.decided
        or (audit.outcome.cutoff is not None and group.decided != group.scored)
        or (group.scored is None) != (audit.scale is None)
        or (group.labeled is None) == (audit.columns.label is not None)
        or (group.favorable is None) == has_enough(audit, group, "outcomes")
        or (group.errors is None) == (has_labels(audit) and group.favorable is not None)
        or len(group.parts) != len(attribute.columns)
    ):
        yield "the counts do not agree"
    enough = any(has_enough(audit, group, on) for on in ("scores", "outcomes"))
    due = "excluded" if group.exclusion_reason else "assessed" if enough else "too_small"
    if group.status != due:
        yield f"the status is {group.status}, but it should be {due}"
    exclusions = audit.policy.exclude
    if group.exclusion_reason is None:
        if any((each.attribute, each.group) == (attribute.name, group.name) for each in exclusions):
            yield "the policy's exclusion is missing"
    elif group.exclusion_reason not in (each.reason for each in exclusions):
        yield "the policy has no such exclusion"


def _in_attribute(audit: AuditRecord, attribute: Attribute) -> Problems:
    groups, policy = attribute.groups, audit.policy
    if [each.name for each in groups].count(attribute.reference) != 1:
        yield "the reference is not one of the groups"
    if policy.reference is None and not (attribute.reference_picked or attribute.reference_largest):
        yield "the reference is said to be named, but the policy names none"
    largest = policy.reference_rule == "largest"
    if attribute.reference_picked if largest else attribute.reference_largest:
        yield "the reference was not chosen by the policy's rule"
    people = sum(each.people for each in groups) + attribute.unknown
    if attribute.unknown < 0 or (adds_up(audit) and people != audit.rows.read):
        yield "the groups do not add up to the people read"
    excluded = sum(each.status == "excluded" for each in groups)
    if len(attribute.columns) == 1 and excluded > len(policy.exclude):
        yield "more groups are excluded than the policy names"


def _used(audit: AuditRecord, group: Group) -> tuple[int, int]:
    """The fewest and the most people who can have a score or a decision."""
    scored = group.scored or 0
    either = scored if audit.outcome.cutoff is not None else scored + group.decided
    return max(scored, group.decided), min(either, group.people)


def _in_sizes(audit: AuditRecord, comparison: Comparison) -> Problems:
    sizes = comparison.n, comparison.reference_n
    for size, group in zip(sizes, audit.groups_in(comparison), strict=True):
        least, most = _used(audit, group)
        if not least <= size <= most:
            yield "the number of people compared is not that of the groups"


def _in_intersection(audit: AuditRecord, singles: list[Attribute]) -> Problems:
    crossed = [each for each in audit.attributes if len(each.columns) != 1]
    # If fewer people than this lack a group, somebody has one under every attribute.
    somebody = sum(each.unknown for each in singles) < audit.rows.read
    if audit.policy.intersections and len(singles) > 1 and somebody and not crossed:
        yield "the intersections are missing"
    names = tuple(each.name for each in singles)
    due = [*dict.fromkeys([*combinations(names, 2), names])]
    if crossed and [each.columns for each in crossed] not in (due, [names]):
        yield "its intersections are not those of its attributes"
        return
    for attribute in crossed:
        for at, single in enumerate(map(audit.attribute, attribute.columns)):
            people: Counter[str] = Counter()
            for group in attribute.groups:
                people[group.parts[at]] += group.people
            if not people <= Counter({each.name: each.people for each in single.groups}):
                yield f"the intersections hold more people than {quoted(single.name)} does"


def in_strata(audit: AuditRecord) -> Problems:
    shared = ["policy", "columns", "tests", "scale", "outcome", "score_bands"]
    if audit.policy.own_median and audit.outcome.source == "median":
        shared.remove("outcome")
    medians = {table.median for table in audit.ll144}
    for stratum in audit.strata:
        part = stratum.audit
        if not audit.policy.own_median and {table.median for table in part.ll144} != medians:
            yield f"the Local Law 144 tables of {quoted(stratum.name)} have another median"
        if part.strata or any(getattr(part, name) != getattr(audit, name) for name in shared):
            yield f"{quoted(stratum.name)} was not audited under the same policy"
    passed = [each.names for each in audit.caveats if each.code == "stage_not_reached"]
    if passed != list(filter(None, [audit.columns.earlier_stages])):
        yield "it does not say which stages its people had passed"
    if bool(audit.strata) != bool(audit.columns.by):
        yield "its strata are not those of its columns"
    if not (audit.strata and adds_up(audit)):
        return
    left_over = audit.rows.read - sum(each.audit.rows.read for each in audit.strata)
    noted = [each.count for each in audit.caveats if each.code == "unknown_group"]
    if left_over not in (0, *noted):
        yield "its strata do not add up to the people read"
    whole, parts = _headcounts(audit), Counter[tuple[str, str, str]]()
    for stratum in audit.strata:
        parts.update(_headcounts(stratum.audit))
    if not (parts <= whole and (left_over or parts == whole)):
        yield "the groups of its strata do not add up to its own"


def _headcounts(audit: AuditRecord) -> Counter[tuple[str, str, str]]:
    return Counter(
        {
            (attribute.name, group.name, field): getattr(group, field) or 0
            for attribute in audit.attributes
            for group in attribute.groups
            for field in ("people", "scored", "decided", "labeled")
        }
    )
