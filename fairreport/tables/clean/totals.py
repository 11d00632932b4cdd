"""Refusing rows that are not people: totals, notes and repeated headers."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport.errors import option
from fairreport.settings.base import name_key
from fairreport.tables.column import Column

TOTAL = (
    r"(?i)^\s*(?:(?:grand |sub-? ?)?totals?|sum|summe|gesamt(?:summe|ergebnis)?|insgesamt"
    r"|totale|totaal|total général|合計|合计)\s*(?:\(.*\))?[:.]?\s*$"
)
# These can name a group of people, so they only raise doubt in a table of counts.
EVERYONE = r"(?i)^\s*(?:all|overall|everyone|alle|both|(?:all|total) \w+|.+ total)\s*$"


def footer_advice(rows: int) -> str:
    """Tell the user how to leave out this many last rows, or to keep them."""
    return (
        f"Leave it out with {option('skip_last', rows)}, "
        f"or pass {option('skip_last', 0)} if it is data."
    )


def check_total_groups(
    groups: Sequence[Column], rows: NDArray[np.int64], sizes: NDArray[np.float64] | None
) -> None:
    """Refuse a group that would count everyone a second time."""
    complaint = (
        f"looks like a row of totals. Remove it, or use {option('skip_last', 1)} if it is the "
        f"last row. If it is data, pass {option('skip_last', 0)}."
    )
    for column in groups:
        if sizes is None and column.values.dtype.is_numeric():
            continue
        names = column.distinct.cast(pl.String)
        totals = names.filter(names.str.contains(TOTAL))
        if len(totals):
            column.refuse(column.values.cast(pl.String).is_in(totals.to_list()), complaint)
        if sizes is not None and len(names) > 2:
            text = column.values.cast(pl.String).fill_null("").str.strip_chars()
            people = rows * sizes
            for suspect in (text.str.contains(EVERYONE), text == ""):
                share = people[suspect.to_numpy()].sum()
                # "All" may also hold people of unknown group, but a blank must match exactly.
                excess = 2 * share - people.sum()
                if share and (excess == 0 or (excess > 0 and text.filter(suspect)[0])):
                    raise column.refusal(suspect, complaint)


def check_repeated_header(columns: Sequence[Column]) -> None:
    """Refuse the second header of two files that were joined end to end."""
    if (repeats := header_rows(columns)).any():
        raise columns[0].refusal(repeats, "repeats the header. Remove that row.")


def header_rows(columns: Sequence[Column]) -> pl.Series:
    """Mark the rows in which every column holds its own name."""
    if any(column.values.dtype != pl.String or column.name.isdigit() for column in columns):
        return pl.Series([False])
    repeats = pl.Series([True])
    for column in columns:
        repeats &= column.values.str.strip_chars().str.to_lowercase() == name_key(column.name)
        if not repeats.any():
            break
    return repeats
