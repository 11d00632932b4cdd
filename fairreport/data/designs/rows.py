"""The audited columns as a frame that is still in its engine, with errors that name a row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import polars as pl

from fairreport.data.clean.unknowns import blanked, blanked_numbers
from fairreport.data.numbers import read_numbers
from fairreport.data.table import Table
from fairreport.data.tally.resolution import MOST_EXACT_ROWS
from fairreport.data.tally.roles import unknowns_in
from fairreport.data.tally.scanning import holds_numbers
from fairreport.errors import InputError, quoted
from fairreport.records.settings.setup import Setup


@dataclass(frozen=True)
class RowFrame:
    table: Table
    frame: nw.LazyFrame[Any]
    """Each column is named by its position. Where rows have an order, "row" is their index."""
    collected: bool

    def key(self, name: str) -> str:
        return str(self.table.position(name))

    def col(self, name: str) -> nw.Expr:
        return nw.col(self.key(name))

    def with_columns(self, **added: nw.Expr) -> "RowFrame":
        return replace(self, frame=self.frame.with_columns(**added))

    def computed(self) -> "RowFrame":
        """Rows that are in memory anyway keep their new columns, which later steps then share."""
        if not self.collected:
            return self
        return replace(self, frame=nw.from_native(self.table.collect(self.frame).lazy()))

    def first(self, wrong: nw.Expr) -> dict[str, Any] | None:
        found = self.table.collect(self.frame.filter(wrong).head(1))
        return found.row(0, named=True) if len(found) else None

    def place(self, row: dict[str, Any]) -> str:
        name = self.table.row_name
        return f"{name(row['row'])} of {self.table.source}" if name else f"In {self.table.source}"

    def refuse(self, name: str, wrong: nw.Expr, complaint: str) -> None:
        if row := self.first(wrong):
            value = row[self.key(name)]
            shown = "a missing or unknown value" if value is None else quoted(value)
            raise InputError(f"{self.place(row)}, column {quoted(name)}: {shown} {complaint}")


def _as_float(frame: nw.LazyFrame[Any], key: str) -> nw.Expr:
    """A float32 means its shortest decimal, as it does when the rows are read here."""
    narrow = frame.collect_schema()[key] == nw.Float32
    return (nw.col(key).cast(nw.String) if narrow else nw.col(key)).cast(nw.Float64)


def row_frame(
    table: Table, setup: Setup, numbers: Sequence[tuple[str, str]], *, every_row: bool = False
) -> RowFrame:
    """The columns in `numbers`, each after its role, become floats."""
    texts = [name for _, name in numbers if not holds_numbers(table, name)]
    for role, name in numbers:
        if name not in texts:
            table, _ = blanked_numbers(table, name, unknowns_in(role, name, setup))
    frame = table.flat(setup.columns.names)
    if table.row_name:
        frame = nw.from_native(frame.to_native().with_row_index("row"))
    # Size alone decides whether people are told apart, so that every engine gives the same record.
    short = every_row or (
        bool(
            frame.implementation.is_polars() or setup.columns.person or setup.policy.what_if_repair
        )
        and table.collect(frame.select(nw.len())).item() <= MOST_EXACT_ROWS
    )
    if not (short or texts):
        floats = (_as_float(frame, str(table.position(name))) for _, name in numbers)
        return RowFrame(table, frame.with_columns(*floats) if numbers else frame, collected=False)
    # The whole of a column decides how its text is read, so no engine can do that.
    rows = table.collect(frame)
    for role, name in numbers:
        key = str(table.position(name))
        column, _ = blanked(table.column(name, rows[key]), unknowns_in(role, name, setup))
        rows = rows.with_columns(
            pl.Series(key, read_numbers(column, table.notation), nan_to_null=True)
        )
    if short and "row" not in rows.columns:
        rows = rows.with_row_index("row")
    return RowFrame(table, nw.from_native(rows.lazy()), collected=short)
