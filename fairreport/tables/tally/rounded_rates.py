"""Reading a summary table's rounded rates as the counts that fit them."""

import math
import re
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport.errors import InputError, option, quoted
from fairreport.records.findings import Caveat
from fairreport.settings.setup import Setup
from fairreport.stats.sample import Floats
from fairreport.tables.clean.groups import MISSING
from fairreport.tables.column import Column
from fairreport.tables.numbers import read_counts
from fairreport.tables.table import Table
from fairreport.tables.tally.cells import Tally

ROUNDED = "rounded"
"""The key that is 1 for the people whose decision the rounding leaves open."""

_PERCENT = re.compile(r"(?i)[%％]|per ?cent|pct|prozent|pour ?cent|porcent|por ciento")
# Further digits are the noise of floating point.
_MOST_DECIMALS = 10
# Programs add these zeros to a stored number, as in 43.0, so they say nothing of its rounding.
_ADDED_ZERO = r"^(\d+)\.0$|^([1-9]\d{0,2}[.,]\d{3})0$"


def split_by_rate(
    cells: Tally, table: Table, rate: Column, total: Column, rows: NDArray[np.int64], setup: Setup
) -> Tally:
    """Split each row into the selected and the rest, and mark those who could be either."""
    if setup.policy.selection_tests or setup.policy.profile == "ny-dfs":
        asked = option("selection_tests") if setup.policy.selection_tests else option("profile")
        raise InputError(
            f"The tests of {asked} need exact counts, and {option('rate')} gives rounded rates. "
            f"Give the counts as {option('selected')}."
        )
    sums = dict(cells.sums)
    numbers = sums.pop("rate") / rows
    known, sizes = ~np.isnan(numbers), read_counts(total, table.notation, required=True)
    rate.refuse(pl.Series(numbers < 0), "is below 0, which no rate can be.")
    scale = _scale_of(rate, numbers)
    rate.refuse(
        pl.Series(numbers > scale),
        f"is above 100%. Check that {option('rate')} names the rates, and not counts or ratios.",
    )
    step = Fraction(1, scale * 10 ** _decimals(rate, numbers[known]))
    fitting = [
        _fitting_counts(round(Fraction(number) / scale / step) * step, step, int(size))
        for number, size in zip(np.nan_to_num(numbers), sizes, strict=True)
    ]
    low, likely, high = np.array(fitting, dtype=np.int64).T * known
    if (low > high).any():
        raise _no_count_fits(table, rate, total, pl.Series(low > high), step)
    counts = np.concatenate([low, likely - low, high - likely, sizes.astype(np.int64) - high])
    decisions = np.where(np.tile(known, 4), np.repeat([1, 1, 0, 0], len(low)), MISSING)
    is_open = bool((low < high).any())
    note = Caveat(code="rates_rounded" if is_open else "counts_from_rates", value=float(step))
    favorable = {**cells.favorable, "decision": "selected"}
    return (
        replace(cells, sums=sums, favorable=favorable, notes=(*cells.notes, note))
        .take(np.tile(np.arange(len(low)), 4))
        .with_counts(counts * np.tile(rows, 4))
        .with_keys(decision=decisions.astype(np.int8))
        .with_keys(
            rounded=np.repeat(np.array([0, 1, 1, 0], np.int8), len(low)) if is_open else None
        )
    )


def _scale_of(rate: Column, numbers: Floats) -> int:
    """Return the number that stands for everyone, 1 or 100. Refuse a column that may be either."""
    if rate.values.cast(pl.String).str.contains("[%％]").any():
        return 1  # Numbers with a percent sign are read as fractions.
    above, between = numbers > 1, (numbers > 0) & (numbers < 1)
    in_percent = bool(_PERCENT.search(rate.name))
    if above.any() and (in_percent or not between.any()):
        return 100
    if between.any() and not (above.any() or in_percent):
        return 1
    cause = "the heading says percent" if in_percent else "no value has decimals"
    rate.refuse(
        pl.Series(between if between.any() else numbers == 1),
        "could be a fraction or a percentage, since "
        f"{'other values are above 1' if above.any() else cause}. Write every rate with a percent "
        f"sign, as in 43%, and check that {option('rate')} does not name the impact ratios.",
    )
    return 100


def _decimals(rate: Column, numbers: Floats) -> int:
    """Count the most decimals that a value has, since a spreadsheet drops trailing zeros."""
    shortest = (Decimal(f"{number:.{_MOST_DECIMALS}f}").normalize() for number in set(numbers))
    most = max((-int(number.as_tuple().exponent) for number in shortest), default=0)
    if rate.values.dtype == pl.String:
        texts = rate.values.str.strip_chars().str.replace(_ADDED_ZERO, "${1}${2}")
        written = texts.str.extract(r"[.,](\d+)\D*$").str.len_chars().fill_null(0)
        written += 2 * texts.str.contains("[%％]").fill_null(False).cast(pl.UInt32)
        # A long tail of noise, as in 0.43000000000000005, is no evidence of precision.
        most = max([most, *written.filter(written <= _MOST_DECIMALS)])
    return max(most, 0)


def _fitting_counts(rate: Fraction, step: Fraction, size: int) -> tuple[int, int, int]:
    """Return the lowest, the nearest and the highest count that rounds to a rate, ties included."""
    low, high = math.ceil((rate - step / 2) * size), math.floor((rate + step / 2) * size)
    return max(low, 0), round(rate * size), min(high, size)


def _no_count_fits(
    table: Table, rate: Column, total: Column, wrong: pl.Series, step: Fraction
) -> InputError:
    columns = rate, total
    place, (given, size) = table.locate(
        [column.name for column in columns], [column.values.filter(wrong) for column in columns]
    )
    return InputError(
        f"{place}, column {quoted(rate.name)}: no whole number out of {quoted(size)} gives "
        f"{quoted(given)}, when rounded like the rest of the column to steps of "
        f"{float(step * 100):g}%. Check that {option('total')} is the number that the rate is "
        "of, and that all rates are rounded to the same digit and not cut off."
    )
