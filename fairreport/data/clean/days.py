"""A column's dates as year-month-day, if their order of day and month is certain."""

import polars as pl

from fairreport.data.column import PADDING

_YEAR_FIRST = r"^([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})(?:$|[T ])"
_YEAR_LAST = r"^([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]{4})(?:$|[T ,])"
_ZONED = r"^([0-9-]{10})[T ]([0-9]{2}:[0-9]{2})[0-9:.,]* ?([+-][0-9]{2}(?::?[0-9]{2})?)$"
DATE_ADVICE = (
    "Write dates as year-month-day. With the year last, some day must be over 12 to show which "
    "number is the month, and all dates must agree on that."
)


def iso_days(values: pl.Series) -> pl.Series:
    """Null for whatever is no date, and for 03/04/2026 unless other dates settle its order.

    A time with a zone has its day in UTC, since DuckDB and Spark do not keep a column's zone.
    """
    texts = values.cast(pl.String).str.strip_chars(PADDING)
    date, time, offset = texts.str.extract_groups(_ZONED).struct.unnest()
    zoned = (date + time + offset).str.to_datetime("%F%H:%M%#z", time_zone="UTC", strict=False)
    texts = zoned.dt.date().cast(pl.String).fill_null(texts)
    year, month, day = texts.str.extract_groups(_YEAR_FIRST).struct.unnest()
    first, second, last = texts.str.extract_groups(_YEAR_LAST).struct.unnest()
    day_first, month_first = ((each.cast(pl.Int8) > 12).any() for each in (first, second))
    days = year + "-" + month + "-" + day
    if day_first != month_first:
        month, day = (second, first) if day_first else (first, second)
        days = days.fill_null(last + "-" + month + "-" + day)
    return days.str.to_date("%Y-%m-%d", strict=False).cast(pl.String)
