"""The tables of Local Law 144, against the audit's groups and each other."""

from collections import Counter
from collections.abc import Iterable

from fairreport.errors import quoted
from fairreport.records.audit import Attribute, AuditRecord
from fairreport.regulations.ll144.record import LL144Table, all_assessed
from fairreport.settings.base import intersection_name
from tests.oracle.phrases import Problems, same


def in_ll144(audit: AuditRecord) -> Problems:
    rates = ["selection"] * (audit.outcome.source != "median") + ["scoring"] * bool(audit.scale)
    attributes = {each.columns: each for each in audit.attributes}
    tabled = list(attributes) if audit.policy.for_ll144 else []
    tabled = [each for each in tabled if len(each) == 1 or each == tabled[-1]]
    if tabled and (both := audit.sex_and_race.crossed):
        tabled = [*(each for each in tabled if len(each) == 1), both]
    listed = [(table.rate, table.columns) for table in audit.ll144]
    if listed != [(rate, each) for rate in rates for each in tabled]:
        yield "its Local Law 144 tables are not those that the policy asks for"
    for table in audit.ll144:
        attribute = attributes.get(table.columns)
        if not (
            _rates_follow(table)
            and (_is_of(audit, table, attribute) if attribute else _is_crossed(audit, table))
            and _adds_up(audit, table)
        ):
            name = quoted(table.attribute)
            yield f"the {table.rate} rates of {name} do not follow from the counts"
    medians = {table.median for table in audit.ll144 if table.rate == "scoring"}
    if medians and audit.outcome.source == "median":
        medians.add(audit.outcome.cutoff)
    if len(medians) > 1 or any((t.median is None) != (t.rate == "selection") for t in audit.ll144):
        yield "its Local Law 144 tables do not agree on the median"


def _rates_follow(table: LL144Table) -> bool:
    rows = table.categories
    rates = {r.name: r.count / r.people for r in rows if r.people and not r.exclusion_reason}
    highest = max(rates.values(), default=0)
    return all(
        0 <= row.count <= row.people
        and same(row.rate, row.count / row.people if row.people else None)
        and same(
            row.impact_ratio, rates[row.name] / highest if highest and row.name in rates else None
        )
        for row in rows
    )


def _has_own_outcomes(audit: AuditRecord, table: LL144Table) -> bool:
    return table.rate == "selection" or audit.outcome.source == "median"


def _is_of(audit: AuditRecord, table: LL144Table, attribute: Attribute) -> bool:
    rows, groups, own = table.categories, attribute.groups, _has_own_outcomes(audit, table)
    due = [(g.name, g.parts, g.decided if own else g.scored, g.exclusion_reason) for g in groups]
    names = {group.name for group in groups}
    rows = tuple(row for row in rows if row.people or row.name in names)
    least = attribute.unknown if all_assessed(audit.columns) else 0
    return (
        table.attribute == attribute.name
        and [(row.name, row.parts, row.people, row.exclusion_reason) for row in rows] == due
        and least <= table.unknown <= attribute.unknown
        and (not own or all(g.favorable in (None, r.count) for r, g in zip(rows, groups)))  # noqa: B905
    )


def _is_crossed(audit: AuditRecord, table: LL144Table) -> bool:
    """Sex by race, where the audit's own intersection is of further attributes too."""
    rows, reasons = table.categories, {each.reason for each in audit.policy.exclude}
    if table.attribute != intersection_name(table.columns) or len({r.name for r in rows}) < len(
        rows
    ):
        return False
    if any(
        len(r.parts) != len(table.columns) or r.name != intersection_name(r.parts) for r in rows
    ):
        return False
    singles = {t.columns: t for t in audit.ll144 if t.rate == table.rate}
    margins = [singles[name,] for name in table.columns]
    for at, single in enumerate(margins):
        inside = _outcomes((row.parts[at], row.count, row.people) for row in rows)
        whole = _outcomes((row.name, row.count, row.people) for row in single.categories)
        lost = sum(each.unknown for each in margins if each is not single)
        excluded = {row.name for row in single.categories if row.exclusion_reason}
        if not (inside <= whole and (whole - inside).total() <= lost) or any(
            row.parts[at] in excluded and row.people and not row.exclusion_reason for row in rows
        ):
            return False
    finer = [
        (intersection_name(tuple(g.parts[each.columns.index(name)] for name in table.columns)), g)
        for each in audit.attributes
        if set(each.columns) > set(table.columns) and _has_own_outcomes(audit, table)
        for g in each.groups
    ]
    return (
        {row.exclusion_reason for row in rows} <= {None, *reasons}
        and max(t.unknown for t in margins) <= table.unknown <= sum(t.unknown for t in margins)
        and _outcomes((n, g.favorable, g.decided) for n, g in finer if g.favorable is not None)
        <= _outcomes((row.name, row.count, row.people) for row in rows)
    )


def _outcomes(rows: Iterable[tuple[str, int, int]]) -> Counter[tuple[str, bool]]:
    """For each name, the people who were favored and those who were not."""
    found = Counter[tuple[str, bool]]()
    for name, count, people in rows:
        found.update({(name, True): count, (name, False): people - count})
    return found


def _adds_up(audit: AuditRecord, table: LL144Table) -> bool:
    rest = audit.rows.read - table.unknown - sum(row.people for row in table.categories)
    others = {each.no_outcome for each in audit.ll144 if each.rate == table.rate}
    of_categories = [row.no_outcome for row in table.categories]
    return (
        min(of_categories, default=0) >= 0
        and sum(of_categories) <= rest == table.no_outcome
        and (all_assessed(audit.columns) or len(others) == 1)
    )
