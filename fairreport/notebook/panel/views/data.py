"""The Data tab: where the table comes from, a summary of each column, and its first rows."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from markupsafe import Markup

from fairreport.notebook.panel.fields import Field
from fairreport.notebook.panel.list_fields import format_cell, format_number
from fairreport.notebook.panel.notices import catch_errors
from fairreport.notebook.panel.rendering import Renderer
from fairreport.notebook.panel.state import PanelState
from fairreport.settings.base import as_tuple
from fairreport.settings.columns import Columns
from fairreport.tables.table import Table, header_key

FIELDS = (Field("path", "File path", "On the machine that runs Python. Any size."),)
_ROWS_SEEN, _ROWS_SHOWN, _MOST_COLUMNS, _FEW_VALUES, _BARS = 100_000, 8, 60, 4, 20


@dataclass(frozen=True)
class ColumnSummary:
    """A column's card, with a histogram or its commonest values."""

    name: str
    description: str
    bars: tuple[float, ...] = ()
    """A histogram, in percent of its highest bar."""
    values: tuple[tuple[str, float], ...] = ()
    """The commonest, each with its percentage of the rows."""


def draw(renderer: Renderer, state: PanelState) -> Markup:
    table = state.table
    if state.loaded and table and state.view_data.get("table_summary", [None])[0] is not table:
        state.view_data.pop("table_summary", None)
        # After an error the tab must still be drawn, since it is where a file is opened again.
        with catch_errors(renderer.report_error):
            table = state.loaded.checked_table()
            state.view_data["table_summary"] = table, *_summarize_table(table)
    if table is None or "table_summary" not in state.view_data:
        return renderer.template("data", summaries=(), rows=())
    _, summaries, rows, seen = state.view_data["table_summary"]
    roles = {
        header_key(name): renderer.fields[role].label
        for role in Columns.model_fields
        if role != "group_probabilities"
        and not (role == "stage" and "furthest_stage" in state.values)
        for name in as_tuple(state.values.get(role))
    }
    return renderer.template(
        "data",
        summaries=[(summary, roles.get(header_key(summary.name))) for summary in summaries],
        rows=rows,
        extent=f"the first {seen:,} rows" if seen == _ROWS_SEEN else f"all {seen:,} rows",
        hidden=len(table.columns) - len(summaries),
    )


def _summarize_table(table: Table) -> tuple[list[ColumnSummary], list[list[str]], int]:
    """Return the columns' summaries, the first rows, and the number of rows looked at."""
    names = table.columns[:_MOST_COLUMNS]
    head = table.collect(table.fetch(range(len(names))).head(_ROWS_SEEN))
    rows = [[format_cell(v)[:60] for v in row] for row in head.head(_ROWS_SHOWN).rows()]
    return list(map(_summarize_column, names, head)), rows, head.height


def _summarize_column(name: str, column: pl.Series) -> ColumnSummary:
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return ColumnSummary(name, "Neither numbers nor text")
    texts = column.cast(pl.String).str.strip_chars().replace(["", "NaN"], None).drop_nulls()
    empty = f", {len(column) - len(texts):,} empty" if len(texts) < len(column) else ""
    counts = texts.rename("value").value_counts().sort("count", "value", descending=[True, False])
    numbers = texts.cast(pl.Float64, strict=False).to_numpy()
    numbers = numbers[np.abs(numbers) < 1e100]
    if len(counts) > 2 * _FEW_VALUES and len(numbers) >= 0.9 * len(texts) and np.ptp(numbers) > 0:
        places = (numbers - numbers.min()) / np.ptp(numbers)
        heights = np.histogram(places, min(_BARS, len(counts)))[0]
        bars = tuple(np.ceil(100 * heights / heights.max()).tolist())
        low, high = format_number(numbers.min()), format_number(numbers.max())
        return ColumnSummary(name, f"{low} to {high}{empty}", bars)
    commonest = counts.head(_FEW_VALUES).rows()
    common = tuple((format_cell(v)[:60], 100 * n / len(column)) for v, n in commonest)
    return ColumnSummary(
        name, f"{len(counts):,} value{'s' * (len(counts) != 1)}{empty}", values=common
    )
