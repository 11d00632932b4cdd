"""Selecting the rows that meet the conditions of `where`, on text, numbers and dates.

A condition is judged here on its column's distinct values, by the same rules as names and numbers
elsewhere. The engine that holds the data then keeps the rows with the values that passed.
"""

import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport.errors import InputError, listing, option, quoted, suggestion
from fairreport.records.findings import Caveat
from fairreport.settings.reading import ISO_DAY, Condition
from fairreport.settings.setup import Setup
from fairreport.tables.clean.groups import BLANK_NAMES, lookalike_key, spelling
from fairreport.tables.clean.unknowns import Unknowns, blank_unknowns
from fairreport.tables.column import MISSING_WORDS, PADDING, Column
from fairreport.tables.numbers import looks_like_number, read_numbers
from fairreport.tables.roles import ROLES, unknowns_in
from fairreport.tables.table import Table, header_key

_YEAR_FIRST = r"^([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})(?:$|[T ])"
_YEAR_LAST = r"^([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]{4})(?:$|[T ,])"
_ZONED = r"^([0-9-]{10})[T ]([0-9]{2}:[0-9]{2})[0-9:.,]* ?([+-][0-9]{2}(?::?[0-9]{2})?)$"
DATE_ADVICE = (
    "Write dates as year-month-day. With the year last, some day must be over 12 to show which "
    "number is the month, and all dates must agree on that."
)

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def iso_days(values: pl.Series) -> pl.Series:
    """Convert values to dates written as year-month-day, with null for whatever is no date.

    03/04/2026 is null too, unless other dates settle which number is the month.
    A time with a zone has its day in UTC, since DuckDB and Spark do not keep a column's zone.
    """
    texts = values.cast(pl.String).str.strip_chars(PADDING)
    date, time, offset = texts.str.extract_groups(_ZONED).struct.unnest()
    zoned = (date + time + offset).str.to_datetime("%F%H:%M%#z", time_zone="UTC", strict=False)
    texts = zoned.dt.date().cast(pl.String).fill_null(texts)
    year, month, day = texts.str.extract_groups(_YEAR_FIRST).struct.unnest()
    first, second, last = texts.str.extract_groups(_YEAR_LAST).struct.unnest()
    day_first, month_first = ((part.cast(pl.Int8) > 12).any() for part in (first, second))
    days = year + "-" + month + "-" + day
    if day_first != month_first:
        month, day = (second, first) if day_first else (first, second)
        days = days.fill_null(last + "-" + month + "-" + day)
    return days.str.to_date("%Y-%m-%d", strict=False).cast(pl.String)


def filter_table(
    table: Table, where: Sequence[str], setup: Setup, sizes: str | None = None
) -> tuple[Table, list[Caveat]]:
    """Keep the rows that meet `where`, and return caveats on the rest.

    `sizes` names the column of counts.
    """
    tested, keep, notes = _combine_conditions(table, where, setup)
    kept = filter_rows(table, tested, keep)
    if table.collect(kept.fetch(tested[:1]).head(1)).is_empty():
        raise InputError(
            f"No row of {table.source} meets all of {listing(where)}. To accept any of several "
            f"values, give them in one condition, as in {option('where', 'job=Clerk,Driver')}."
        )
    left_out = _count_left_out(filter_rows(table, tested, ~keep), tested[0], sizes)
    return kept, [Caveat(code="rows_filtered", names=tuple(where), count=left_out), *notes]


def filter_rows(table: Table, tested: Sequence[int], keep: nw.Expr) -> Table:
    """Return a table of the rows where `keep` holds. Errors still name the original rows.

    `tested` has the positions of the columns that `keep` reads.
    """

    def fetch(positions: Sequence[int]) -> nw.LazyFrame[Any]:
        rows = table.fetch(list(dict.fromkeys([*positions, *tested])))
        return rows.filter(keep).select(*map(str, positions))

    def original_index(index: int) -> int:
        before = 0
        for batch in table.batches(_kept_flags(table, tested, keep)):
            kept = batch["kept"].arg_true()
            if index < len(kept):
                return before + int(kept[index])
            before, index = before + len(batch), index - len(kept)
        raise IndexError(index)

    if (row_name := table.row_name) is None:
        return replace(table, fetch=fetch)
    return replace(table, fetch=fetch, row_name=lambda index: row_name(original_index(index)))


def rows_meeting(table: Table, where: Sequence[str], setup: Setup) -> NDArray[np.bool_]:
    """Mark the rows that meet the conditions, in a table whose rows have an order."""
    tested, keep, _ = _combine_conditions(table, where, setup)
    return table.collect(_kept_flags(table, tested, keep))["kept"].to_numpy()


def _combine_conditions(
    table: Table, where: Sequence[str], setup: Setup
) -> tuple[list[int], nw.Expr, list[Caveat]]:
    """Return the positions of the tested columns, one expression for all conditions, and notes."""
    conditions = list(map(Condition.parse, where))
    tested = [table.position(condition.column) for condition in conditions]
    tests, noted = zip(
        *(_condition_expression(table, condition, setup) for condition in conditions), strict=True
    )
    notes = {note.attribute: note for caveats in noted for note in caveats}
    return tested, nw.all_horizontal(*tests, ignore_nulls=False), list(notes.values())


def _kept_flags(table: Table, tested: Sequence[int], keep: nw.Expr) -> nw.LazyFrame[Any]:
    return table.fetch(sorted(set(tested))).select(kept=keep)


def _condition_expression(
    table: Table, condition: Condition, setup: Setup
) -> tuple[nw.Expr, list[Caveat]]:
    """Turn a condition into an expression that is never null.

    The notes name any codes for unknown that it leaves out.
    """
    key = str(table.position(condition.column))
    if table.fetch([int(key)]).collect_schema()[key].is_nested():
        raise InputError(
            f"{option('where')} needs one value in each row of column {quoted(condition.column)}."
        )
    (column,), _ = table.count_distinct([condition.column])
    column = replace(column, values=column.values.sort())
    known, notes = blank_unknowns(column, _stated_unknowns(column.name, setup))
    coded = (known.values.is_null() & column.values.is_not_null()).to_numpy()
    if condition.operator in _COMPARISONS:
        passed = _compare_values(table, known, condition)
    else:
        passed = _match_values(column, condition, coded) != (condition.operator == "!=")
    if not passed.any():
        raise InputError(
            f"No row of {table.source} has {quoted(condition)}. {_describe_values(column)} "
            f"Change {option('where')}."
        )
    return holds_any(table, column.values, passed, key), [] if passed[coded].any() else notes


def _stated_unknowns(name: str, setup: Setup) -> Unknowns:
    """Return the unknown values that the policy states for a column.

    A usual word such as Unknown is an ordinary value to a condition.
    """
    roles = (r for r in ROLES if header_key(name) in map(header_key, setup.columns.names_of(r)))
    return replace(unknowns_in(next(roles, "by"), name, setup), usual=None)


def holds_any(table: Table, values: pl.Series, passed: NDArray[np.bool_], key: str) -> nw.Expr:
    """Build the expression for whether a row holds one of the values that passed.

    `values` are the sorted and distinct values of the column `key`.
    """
    cell, engine = nw.col(key), table.fetch([int(key)]).implementation

    def literal(index: int) -> nw.Expr:
        # Spark would take a time without a zone for one in this machine's zone.
        if engine.is_spark_like() and values.dtype == pl.Datetime("us"):
            return nw.lit(str(values[index])).cast(nw.Datetime("us"))
        return nw.lit(values[index])

    present = passed & values.is_not_null().to_numpy()
    if values.dtype == pl.String:
        cell = cell.cast(nw.String)
        test = cell.is_in(values.filter(present).to_list())
    elif values.dtype == pl.Boolean:
        test = cell.is_in(values.filter(present).to_list())
    else:
        cell = cell.fill_nan(None) if values.dtype.is_float() else cell
        # The values are sorted, so a million that pass are still one range.
        runs = np.flatnonzero(np.diff(present, prepend=False, append=False)).reshape(-1, 2).tolist()
        # A literal has no nanoseconds, so a range ends before the next value and not at its last.
        ranges = [
            cell.is_between(literal(start), literal(end), "left")
            if end < len(values)
            else cell >= literal(start)
            for start, end in runs
        ]
        test = nw.any_horizontal(*ranges, ignore_nulls=True) if ranges else cell.is_null()
    return cell.is_null() | test if (passed & ~present).any() else ~cell.is_null() & test


def _value_key(text: str | None) -> str:
    return "?" if text is None or spelling(text) in BLANK_NAMES else lookalike_key(text)


def _match_values(
    column: Column, condition: Condition, coded: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Mark the values that a condition names. A value with a comma in it wins over a list."""
    texts = column.values.cast(pl.String)
    keys = list(map(_value_key, texts))
    known = set(keys)
    asked = [condition.value] if _value_key(condition.value) in known else condition.values
    for value in asked:
        # Next quarter's file may have no empty cell, and that is no mistake.
        if _value_key(value) not in known and _value_key(value) != "?":
            hint = suggestion(value, map(spelling, texts.drop_nulls().head(1000)))
            raise InputError(
                f"{option('where')} names the value {quoted(value)}, which is nowhere in column "
                f"{quoted(column.name)}. {_describe_values(column)}{hint}"
            )
    wanted = set(map(_value_key, asked))
    return np.array([key in wanted for key in keys], dtype=np.bool_) | (coded & ("?" in wanted))


def _compare_values(table: Table, column: Column, condition: Condition) -> NDArray[np.bool_]:
    """Mark the values that meet a comparison with a number or a date."""
    compare = _COMPARISONS[condition.operator]
    if not ISO_DAY.fullmatch(condition.value):
        return np.asarray(compare(read_numbers(column, table.notation), float(condition.value)))
    text = column.values.cast(pl.String).str.strip_chars(PADDING)
    days = iso_days(text)
    column.refuse(
        days.is_null() & ~text.str.to_lowercase().is_in(MISSING_WORDS),
        f"is not a date such as {condition.value}, so {option('where')} cannot compare it. "
        + DATE_ADVICE,
    )
    return np.asarray(compare(days, condition.value).fill_null(False).to_numpy())


def _describe_values(column: Column) -> str:
    """Describe a column's values, for an error message."""
    texts = column.values.drop_nulls().cast(pl.String)
    if texts.is_empty():
        return "The column is empty."
    if len(texts) > 12 and column.values.dtype != pl.String:
        return f"The column runs from {texts[0]} to {texts[-1]}."
    return f"The column holds {listing(dict.fromkeys(map(spelling, texts)))}."


def _count_left_out(rest: Table, any_position: int, sizes: str | None) -> int:
    """Count the people in the rows that were left out.

    These rows are not validated, so one without a usable count stands for nobody.
    """
    if sizes is None:
        return int(rest.collect(rest.fetch([any_position]).select(nw.len())).item())
    (column,), rows = rest.count_distinct([sizes])
    texts = column.values.cast(pl.String).fill_null("").str.strip_chars(PADDING)
    usable = np.array(list(map(looks_like_number, texts)), dtype=np.bool_)
    column = replace(column, values=column.values.filter(usable))
    counts = read_numbers(column, rest.notation, whole=True)
    return round(float(rows[usable] @ counts.clip(min=0)))
