"""The table itself: where it comes from, a picture of each column, and its first rows."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from markupsafe import Markup

from fairreport.notebook.panel.drawing import Pen
from fairreport.notebook.panel.fields import Field
from fairreport.notebook.panel.list_fields import cell_words, number_words
from fairreport.notebook.panel.state import Workbench
from fairreport.settings.base import several
from fairreport.settings.columns import Columns
from fairreport.tables.table import Table, header_key

FIELDS = (Field("path", "File path", "On the machine that runs Python. Any size."),)
_ROWS_SEEN, _ROWS_SHOWN, _MOST_COLUMNS, _FEW_VALUES, _BARS = 100_000, 8, 60, 4, 20


@dataclass(frozen=True)
class Picture:
    name: str
    summary: str
    bars: tuple[float, ...] = ()
    """A histogram, in percent of its highest bar."""
    values: tuple[tuple[str, float], ...] = ()
    """The commonest, each with its percentage of the rows."""


def draw(pen: Pen, bench: Workbench) -> Markup:
    table = bench.table
    if table is None:
        return pen.template("data", pictures=(), rows=())
    if bench.held.get("pictured", [None])[0] is not table:
        bench.held["pictured"] = table, *_looked_at(table)
    _, pictures, rows, seen = bench.held["pictured"]
    roles = {
        header_key(name): pen.known[role].label
        for role in Columns.model_fields
        if role != "group_probabilities"
        for name in several(bench.values.get(role))
    }
    return pen.template(
        "data",
        pictures=[(picture, roles.get(header_key(picture.name))) for picture in pictures],
        rows=rows,
        extent=f"the first {seen:,} rows" if seen == _ROWS_SEEN else f"all {seen:,} rows",
        hidden=len(table.columns) - len(pictures),
    )


def _looked_at(table: Table) -> tuple[list[Picture], list[list[str]], int]:
    names = table.columns[:_MOST_COLUMNS]
    head = table.collect(table.fetch(range(len(names))).head(_ROWS_SEEN))
    rows = [[cell_words(v)[:60] for v in row] for row in head.head(_ROWS_SHOWN).rows()]
    return list(map(_picture, names, head)), rows, head.height


def _picture(name: str, column: pl.Series) -> Picture:
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return Picture(name, "Neither numbers nor text")
    texts = column.cast(pl.String).str.strip_chars().replace(["", "NaN"], None).drop_nulls()
    empty = f", {len(column) - len(texts):,} empty" if len(texts) < len(column) else ""
    counts = texts.rename("value").value_counts().sort("count", "value", descending=[True, False])
    numbers = texts.cast(pl.Float64, strict=False).to_numpy()
    numbers = numbers[np.abs(numbers) < 1e100]
    if len(counts) > 2 * _FEW_VALUES and len(numbers) >= 0.9 * len(texts) and np.ptp(numbers) > 0:
        places = (numbers - numbers.min()) / np.ptp(numbers)
        heights = np.histogram(places, min(_BARS, len(counts)))[0]
        bars = tuple(np.ceil(100 * heights / heights.max()).tolist())
        low, high = number_words(numbers.min()), number_words(numbers.max())
        return Picture(name, f"{low} to {high}{empty}", bars)
    commonest = counts.head(_FEW_VALUES).rows()
    common = tuple((cell_words(v)[:60], 100 * n / len(column)) for v, n in commonest)
    return Picture(name, f"{len(counts):,} value{'s' * (len(counts) != 1)}{empty}", values=common)
