"""A column of dates or timestamps as numbered days, in the engine that holds the data."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import narwhals as nw
import polars as pl

from fairreport.errors import InputError, option, quoted
from fairreport.settings.reading import Condition
from fairreport.settings.setup import Setup
from fairreport.tables.clean.filtering import DATE_ADVICE, filter_table, iso_days
from fairreport.tables.column import MISSING_WORDS, PADDING
from fairreport.tables.roles import apply_column_uses
from fairreport.tables.table import Frame, Table

_EPOCH = date(1970, 1, 1).toordinal()
_MILLISECONDS = 86_400_000
# A time of day that cannot change the date, since it has no zone or that of UTC.
_TIME = r"[T ,]+[0-9]{1,2}:[0-9:.,]* ?(?:Z|UTC|\+00:?00|[AaPp][Mm])?$"


def with_days(table: Table, name: str, setup: Setup) -> tuple[Table, list[date]]:
    """Add a last column with the ordinal of each row's day. Also list the days that occur.

    Only the rows that meet `where` need a date. A time with a zone has its day in UTC.
    """
    blank = str(Condition(name, "!=", "?"))
    table = apply_column_uses(table, setup.updated({"where": (*setup.reading.where, blank)}))
    position, added = table.position(name), len(table.columns)
    key, where = str(position), setup.reading.where or table.reading.where
    kept = filter_table(table, where, setup)[0] if where else table
    marks = _with_mark(kept.select_flat([name]), key).group_by("mark").agg(rows=nw.len())
    values, rows = kept.collect(marks).sort("mark")
    texts = values.cast(pl.String).str.strip_chars(PADDING).fill_null("")
    if lacking := rows.filter(texts.str.to_lowercase().is_in(["", *MISSING_WORDS])).sum():
        raise InputError(
            f"Column {quoted(name)} has no date in {lacking:,} of the rows. Fill them in, or "
            f"leave them out with {option('where', blank)}."
        )
    if values.dtype.is_numeric():
        ordinals, ordinal = values.cast(pl.Int64) + _EPOCH, nw.col("mark") + _EPOCH
    else:
        days = iso_days(texts).str.to_date("%F")
        if days.has_nulls():
            raise InputError(
                f"Column {quoted(name)} holds {quoted(texts.filter(days.is_null())[0])}, which "
                f"cannot be read as a date for certain. {DATE_ADVICE}"
            )
        ordinals = days.cast(pl.Int64) + _EPOCH
        # By way of text, since Dask on pandas 2.0 cannot replace a text by a number.
        digits = ordinals.cast(pl.String).to_list()
        ordinal = nw.col("mark").replace_strict(values.to_list(), digits, default="0")
        ordinal = ordinal.cast(nw.Int64)
    if not ordinals.is_between(date(1000, 1, 1).toordinal(), date(9000, 1, 1).toordinal()).all():
        raise InputError(
            f"Column {quoted(name)} holds a date before the year 1000 or after 9000. Correct it, "
            f"or leave it out with {option('where')}."
        )

    def fetch(positions: Sequence[int]) -> Frame:
        if added not in positions:
            return table.fetch(positions)
        frame = table.fetch(sorted({*positions, position} - {added}))
        dated = _with_mark(frame, key).with_columns(ordinal.alias(str(added)))
        return dated.select(*map(str, positions))

    dated = replace(table, columns=(*table.columns, f"the day of {name}"), fetch=fetch)
    return dated, list(map(date.fromordinal, ordinals.unique().sort()))


def _with_mark(frame: Frame, key: str) -> Frame:
    """Add "mark", which has few values: the days since 1970, or a text without its time."""
    dtype, engine = frame.collect_schema()[key], frame.implementation
    if not isinstance(dtype, nw.Date | nw.Datetime):
        return frame.with_columns(mark=nw.col(key).cast(nw.String).str.replace_all(_TIME, ""))
    # Narwhals has no timestamps for these two, and their dates are those of the session's zone.
    marked: Frame
    if engine.is_duckdb():
        days = f'floor(epoch_ms("{key}") / {_MILLISECONDS})::bigint'
        marked = nw.from_native(frame.to_native().project(f"*, {days} as mark"))
    elif engine.is_spark_like():
        zoned = isinstance(dtype, nw.Datetime) and dtype.time_zone
        days = (
            f"floor(unix_millis(`{key}`) / {_MILLISECONDS})"
            if zoned
            else f"unix_date(cast(`{key}` as date))"
        )
        marked = nw.from_native(frame.to_native().selectExpr("*", f"{days} as mark"))
    else:
        marked = frame.with_columns(mark=nw.col(key).dt.timestamp("ms") // _MILLISECONDS)
    return marked
