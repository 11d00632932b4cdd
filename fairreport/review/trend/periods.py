"""One table divided into periods, each of which is a condition on its rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date

import polars as pl

from fairreport.engine.comparison import compare
from fairreport.engine.disclosure import protect_comparison
from fairreport.engine.doubts.checks import checked_tally
from fairreport.engine.plan import make_plan
from fairreport.engine.run import Analysis
from fairreport.errors import InputError, listing, option, quoted
from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Comparison
from fairreport.review.trend.calendar_periods import first_day, period_name, period_number
from fairreport.review.trend.period_names import (
    in_time_order,
    lack_years,
    may_name_days,
    missing_year_error,
)
from fairreport.review.trend.record import Periods
from fairreport.settings.base import name_key
from fairreport.settings.reading import ISO_DAY, Condition, Reading
from fairreport.settings.setup import Setup
from fairreport.tables.clean.filtering import DATE_ADVICE, filter_table, iso_days
from fairreport.tables.clean.groups import BLANK_NAMES, lookalike_key, spelling
from fairreport.tables.roles import apply_column_uses
from fairreport.tables.table import Table

MOST_PERIODS = 120


def period_setups(
    table: Table, setup: Setup, periods: Periods, recorded: Sequence[str] = ()
) -> dict[str, Setup]:
    """Map each period's name to the setup that audits it, from the earliest to the latest.

    Only the latest has the optional sections. `recorded` is a certificate's order of the periods.
    """
    over, texts = periods.over or "", _period_values(table, setup, periods.over or "")
    conditions = (
        _conditions_by_date(over, texts, periods.every)
        if periods.every
        else _conditions_by_value(over, texts)
    )
    if not 2 <= len(conditions) <= MOST_PERIODS:
        advice = (
            f" Gather dates into longer periods, as in {option('every', 'quarter')}. To watch "
            "each day or week, use fairreport monitor."
        ) * (len(conditions) > 1)
        raise InputError(
            f"A trend takes 2 to {MOST_PERIODS} periods, and column {quoted(over)} has "
            f"{len(conditions):,}: {listing(conditions, 3)}.{advice}"
        )
    names = list(conditions) if periods.every else _ordered_names(over, list(conditions), recorded)
    plain = replace(setup, policy=setup.policy.deciding())
    return {
        name: (setup if name == names[-1] else plain).updated(
            {"where": (*setup.reading.where, *conditions[name])}
        )
        for name in names
    }


def _ordered_names(over: str, names: list[str], recorded: Sequence[str]) -> list[str]:
    """Sort the names by time. A certificate's order stands where they have no year to check."""
    order, periods = in_time_order(names), f"The periods of column {quoted(over)}"
    open_for_lack_of_years = order is None and lack_years(names)
    if sorted(recorded) == sorted(names) and (open_for_lack_of_years or may_name_days(names)):
        return list(recorded)
    if open_for_lack_of_years:
        raise missing_year_error(periods, names)
    if order is None:
        raise InputError(
            f"{periods} cannot be put in order for certain: {listing(names, 6)}. Write them with "
            "the year first, as 2026-Q1, 2026-03 or 2026-03-31, or number them."
        )
    return [names[index] for index in order]


def carry_tuning_mark(table: Table, setup: Setup, parts: dict[str, Setup]) -> dict[str, Setup]:
    """Carry a mark of settings changed after a verdict from the table to its latest period."""
    whole = checked_tally(table, setup) if setup.policy.tuned_on else None
    if not (whole and setup.policy.tuned_on in (whole.digest, whole.safe_digest)):
        return parts
    digest = checked_tally(table, [*parts.values()][-1]).safe_digest
    return {name: part.updated({"tuned_on": digest}) for name, part in parts.items()}


def _period_values(table: Table, setup: Setup, over: str) -> list[str]:
    """Return the distinct values of the column of periods, in the rows that meet `where`."""
    table = apply_column_uses(table, setup.updated({"where": (*setup.reading.where, f"{over}!=?")}))
    if setup.reading.where:
        table, _ = filter_table(table, setup.reading.where, setup)
    (column,), rows = table.count_distinct([over])
    texts = [spelling(value or "") for value in column.values.cast(pl.String)]
    if lacking := sum(n for text, n in zip(texts, rows, strict=True) if text in BLANK_NAMES):
        raise InputError(
            f"Column {quoted(over)} has no period in {lacking:,} of the rows. Fill them in, or "
            f"leave them out with {option('where', str(Condition(over, '!=', '?')))}."
        )
    return list({lookalike_key(text): text for text in sorted(texts, reverse=True)}.values())[::-1]


def _conditions_by_value(over: str, texts: list[str]) -> dict[str, tuple[str, ...]]:
    """Map the name of each period to the condition that selects its value."""
    days = [text[:10] for text in texts if ISO_DAY.match(text)]
    names = days if len(set(days)) == len(texts) else texts
    return {
        name: Reading(where={over: text}).where for name, text in zip(names, texts, strict=True)
    }


def _conditions_by_date(over: str, texts: list[str], every: str) -> dict[str, tuple[str, ...]]:
    """Map each period that has a date, in order, to the conditions that select it."""
    days = iso_days(pl.Series(texts))
    if days.has_nulls():
        text = pl.Series(texts).filter(days.is_null())[0]
        raise InputError(
            f"Column {quoted(over)} holds {quoted(text)}, which cannot be read as a date for "
            f"certain. If the column names the periods, leave out {option('every')}. {DATE_ADVICE}"
        )
    numbers = {period_number(date.fromisoformat(day), every) for day in days.unique()}
    return {
        period_name(number, every): (
            str(Condition(over, ">=", str(first_day(number, every)))),
            str(Condition(over, "<", str(first_day(number + 1, every)))),
        )
        for number in sorted(numbers)
    }


def realign_comparisons(
    analysis: Callable[[], Analysis], setup: Setup, audit: AuditRecord, latest: AuditRecord
) -> tuple[Comparison, ...]:
    """Compare a period's groups with the latest period's references, where its own differ."""
    wanted = {
        attribute.name: name_key(attribute.reference)
        for attribute in latest.attributes
        for old in audit.attributes
        if old.name == attribute.name
        and name_key(old.reference) != name_key(attribute.reference)
        and (len(old.groups) > 2 or audit.columns.holds_equal)
    }
    if not wanted:
        return ()
    plan = replace(make_plan(analysis().pooled, setup), tests=audit.tests)
    layouts = (
        layout.against(member.name)
        for layout in plan.layouts
        for member in layout.members
        if name_key(member.name) == wanted.get(layout.partition.name)
    )
    comparisons = (compare(plan, layout, member) for layout in layouts for member in layout.others)
    return tuple(protect_comparison(plan, audit, comparison) for comparison in comparisons)
