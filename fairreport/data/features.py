"""A model's features, taken from a file or frame with their types intact."""

from collections.abc import Iterable, Sequence
from typing import Any

import narwhals as nw
import polars as pl

from fairreport.data.read.opening import open_table
from fairreport.data.table import Table
from fairreport.errors import InputError, option, quoted
from fairreport.records.settings.reading import Reading


def feature_list(features: Iterable[Any]) -> list[str]:
    names = [features] if isinstance(features, str) else list(map(str, features))
    if not names:
        raise InputError(f"There are no {option('features')}. Name at least one column.")
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"{quoted(name)} is among the {option('features')} twice.")
    return names


def open_rows(data: Any, reading: Reading, wanted: Sequence[str]) -> Table:
    """A table whose rows stay in one order, which a lazy query's need not from run to run."""
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        data = frame.collect(backend="polars").to_native()
    return open_table(data, reading, wanted)


def feature_frame(data: Any, table: Table, names: Sequence[str], texts: Sequence[str] = ()) -> Any:
    """The named columns of `data`, which was opened as `table`. pandas stays pandas.

    A text file's columns become numbers where they can, except those in `texts`.
    """
    positions = [table.position(name) for name in names]
    if nw.dependencies.is_pandas_dataframe(data):
        # The table lists the index's names after the columns.
        whole = data if max(positions) < data.shape[1] else _with_index(data, table)
        last = max(len(data) - (table.reading.skip_last or 0), 0)
        return whole.iloc[table.reading.skip_first : last, positions].set_axis(names, axis=1)
    distinct = sorted(set(positions))
    found = table.fetch(distinct).collect(backend="polars").to_native()
    frame = pl.DataFrame({name: found[str(at)] for name, at in zip(names, positions, strict=True)})
    if _is_text_file(table):
        frame = pl.DataFrame([e if e.name in texts else _typed(table, e) for e in frame])
    return frame


def _with_index(data: Any, table: Table) -> Any:
    levels = [name for name in data.index.names if str(name) in table.columns[data.shape[1] :]]
    return data.assign(**{str(name): data.index.get_level_values(name) for name in levels})


def _is_text_file(table: Table) -> bool:
    return table.source != "the data" and set(table.preview(1).dtypes) == {pl.String}


def _typed(table: Table, text: pl.Series) -> pl.Series:
    try:
        return pl.Series(text.name, table.numbers(text.name))
    except InputError:
        return text
