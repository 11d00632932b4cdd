"""Rounding a large table's label of amounts, so that its rows share cells."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw

from fairreport.records.findings import Caveat
from fairreport.settings.setup import Setup
from fairreport.tables.clean.unknowns import blank_unknown_numbers
from fairreport.tables.limits import MAX_OUTCOME_VALUES
from fairreport.tables.roles import unknowns_in
from fairreport.tables.table import Frame, Table
from fairreport.tables.tally import rounding
from fairreport.tables.tally.cells import Tally
from fairreport.tables.tally.streaming import holds_numbers, holds_text, parse_text_scores

_BITS = 12
# The product in `_shortened` overflows beyond this. Such values stay, and are refused as read.
_FARTHEST = 1e200


def has_many_amounts(table: Table, setup: Setup) -> bool:
    """Tell whether a table is too large to count exactly, and has a label of many values."""
    if not (label := setup.columns.label) or setup.policy.favorable_label is not None:
        return False
    values = table.select_flat([label])
    if table.collect(values.select(nw.len())).item() <= rounding.MOST_EXACT_ROWS:
        return False
    return len(table.collect(values.unique().head(MAX_OUTCOME_VALUES + 1))) > MAX_OUTCOME_VALUES


def count_rounded(
    table: Table, names: Sequence[str], setup: Setup, count: Callable[[Table], Tally]
) -> Tally:
    """Round the label to 12 significant bits in the table's own engine, and `count` the table.

    `names` are the columns that are counted.
    """
    label = setup.columns.label or ""
    unknowns = unknowns_in("label", label, setup)
    notes: Sequence[Caveat] = ()
    if holds_text(table, label):
        others = [name for name in names if name != label]
        table, notes = parse_text_scores(table, label, others, unknowns, None)
    elif holds_numbers(table, label):
        table, notes = blank_unknown_numbers(table, label, unknowns)
    position, exact = table.position(label), table
    value = nw.col(str(position)).cast(nw.Float64)
    short = nw.when(value.abs() < _FARTHEST).then(_shortened(value)).otherwise(value)

    def fetch(positions: Sequence[int]) -> Frame:
        rows = exact.fetch(positions)
        is_numeric = position in positions and rows.collect_schema()[str(position)].is_numeric()
        return rows.with_columns(short.alias(str(position))) if is_numeric else rows

    cells = count(replace(table, fetch=fetch))
    if "actual" not in cells.keys:
        return cells
    # An engine that could not read the label as numbers has left it exact.
    cells = cells.with_keys(actual=_shortened(cells.keys["actual"]))
    return replace(cells, notes=(*cells.notes, *notes), label_rounding=2.0**-_BITS)


def _shortened(values: Any) -> Any:
    """Round by Veltkamp's splitting, whose plain arithmetic gives the same bits in every engine."""
    scaled = values * (2.0 ** (53 - _BITS) + 1)
    return scaled - (scaled - values)
