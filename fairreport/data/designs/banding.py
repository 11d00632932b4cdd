"""Amounts as controls get their levels in their engine, or nearly every row would be a cell."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import narwhals as nw
import numpy as np
import polars as pl

from fairreport.data.clean.bands import edges_by_column
from fairreport.data.clean.codes import MISSING
from fairreport.data.clean.totals import check_total_groups
from fairreport.data.table import Frame, Table
from fairreport.data.tally.cleaning import ReadColumn, read_attribute
from fairreport.data.tally.roles import attribute_names
from fairreport.records.settings.setup import Setup

_ROWS_SCREENED = 20_000
_MOST_STEPS = 200


@dataclass(frozen=True)
class Banded:
    attributes: dict[str, ReadColumn] = field(default_factory=dict)
    recoders: list[Callable[[Frame], Frame]] = field(default_factory=list)

    def recoded(self, frame: Frame) -> Frame:
        """Each of these columns then holds a row's level."""
        for recode in self.recoders:
            frame = recode(frame)
        return frame


def banded_controls(
    table: Table,
    setup: Setup,
    rows_with: Callable[[list[str]], Frame],
    heads: nw.Expr | None = None,
) -> Banded:
    """`heads` counts the people among some rows, if a person can have several."""
    found, columns = Banded(), setup.columns
    sums = {"rows": nw.len()} | ({} if heads is None else {"heads": heads})
    # A table of counts is short already.
    for name in () if columns.count or columns.total else columns.control:
        key, frame = str(table.position(name)), rows_with([name])
        numeric = frame.collect_schema()[key].is_numeric()
        if not (
            numeric or (frame.implementation.is_polars() and _may_be_amounts(table, frame, key))
        ):
            continue
        counted = table.collect(frame.group_by(key).agg(**sums))
        if counted.is_empty():
            break
        rows = counted["rows"].cast(pl.Int64).to_numpy()
        people = rows if heads is None else counted["heads"].to_numpy()
        edges = edges_by_column(table, table.reading.bands, attribute_names(columns))
        column = table.column(name, counted[key])
        if table.reading.skip_last is None:
            check_total_groups([column], rows, None)
        read = read_attribute(table, "control", column, rows, people, setup, edges)
        if not (read.control and (read.control.banded or read.amounts) and read.grouping.groups):
            continue
        codes = pl.DataFrame({key: counted[key], "code": read.finest})
        if recode := _by_steps(codes) if numeric else partial(_looked_up, codes):
            found.attributes[name] = read
            found.recoders.append(recode)
    return found


def _may_be_amounts(table: Table, frame: Frame, key: str) -> bool:
    """A wrong guess changes no result, and only takes longer."""
    first = table.collect(frame.select(key).head(_ROWS_SCREENED)).to_series()
    return first.dtype == pl.String and bool(first.str.contains(r"\d").any())


def _looked_up(codes: pl.DataFrame, frame: Frame) -> Frame:
    """Text has no order that an engine could follow."""
    key, rows = codes.columns[0], frame.to_native()
    joined = rows.join(codes.lazy(), key, "left", nulls_equal=True, maintain_order="left")
    coded: pl.LazyFrame = joined.with_columns(pl.col("code").alias(key)).drop("code")
    return nw.from_native(coded)


def _by_steps(coded: pl.DataFrame) -> Callable[[Frame], Frame] | None:
    """The code changes midway between two values, so no engine's rounding moves a row."""
    key = coded.columns[0]
    numbers, codes = (e.to_numpy() for e in coded.cast({key: pl.Float64}).drop_nulls().sort(key))
    last = np.flatnonzero(np.diff(codes))
    if len(last) > _MOST_STEPS:
        return None
    below, above = numbers[last], numbers[last + 1]
    steps = np.maximum(below / 2 + above / 2, np.nextafter(below, np.inf))
    value, codes = nw.col(key).cast(nw.Float64), np.append(codes[last], codes[-1]).astype(np.int32)

    def searched(low: int, high: int) -> nw.Expr:
        if low == high:
            return nw.lit(int(codes[low]), nw.Int32)
        middle = (low + high) // 2
        lower, upper = searched(low, middle), searched(middle + 1, high)
        return nw.when(value < float(steps[middle])).then(lower).otherwise(upper)

    def looked_up(values: pl.Series) -> pl.Series:
        found = pl.Series(codes.take(pl.Series(steps).search_sorted(values, "right").to_numpy()))
        return found.set(values.is_null(), MISSING)

    def recoded(frame: Frame) -> Frame:
        if frame.implementation.is_polars():  # It would work out every branch for every row.
            code = (
                pl.col(key).cast(pl.Float64).map_batches(looked_up, pl.Int32, is_elementwise=True)
            )
            coded: pl.LazyFrame = frame.to_native().with_columns(code)
            return nw.from_native(coded)
        tree = nw.when(value.is_null()).then(MISSING).otherwise(searched(0, len(steps)))
        return frame.with_columns(tree.cast(nw.Int32).alias(key))

    return recoded
