"""Data frames, and mappings of lists or arrays, to a Table."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import replace
from decimal import Decimal
from functools import cache
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from fairreport.errors import InputError, option, quoted
from fairreport.settings.reading import Reading
from fairreport.tables.limits import check_columns
from fairreport.tables.numbers import Notation, number_text
from fairreport.tables.table import Table

_NULL_TYPES = frozenset({"NoneType", "NAType", "NaTType", "MaskedConstant"})

_IN_MEMORY = "the data"


def to_series(values: Any, name: str, decimal: str | None) -> pl.Series:
    """Convert a list, an array or any library's column to a polars Series."""
    if isinstance(values, pl.Series):
        is_objects = values.dtype == pl.Object
        return _from_objects(values.to_list(), decimal) if is_objects else values
    if isinstance(values, pl.DataFrame) or nw.dependencies.is_pandas_dataframe(values):
        return _from_numpy(values.to_numpy(), decimal)
    if hasattr(values, "factorize"):
        return _from_pandas(values, decimal)
    if hasattr(values, "to_pylist"):
        return pl.Series(values)
    if hasattr(values, "__array__") and np.ndim(values):
        return _from_numpy(np.asanyarray(values), decimal)
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise InputError(
            f"Column {quoted(name)} should be a list, array or Series with a value for each "
            f"person, not {quoted(values)}."
        )
    return _from_objects(list(values), decimal)


def _from_pandas(values: Any, decimal: str | None) -> pl.Series:
    if isinstance(values.dtype, np.dtype) and values.dtype.kind != "O":
        return _from_numpy(np.asarray(values), decimal)
    try:
        codes, levels = values.factorize()
    except TypeError:  # cells that are lists or arrays
        return _from_objects(list(values), decimal)
    positions = pl.Series(codes)
    # pandas 1 widens these on the way, which would turn 0.7 into 0.699999988.
    narrow = np.float32 if getattr(values.dtype, "numpy_dtype", None) == np.float32 else None
    return _from_numpy(np.asarray(levels, narrow), decimal).gather(
        positions.set(positions < 0, None)
    )


def _from_numpy(array: Any, decimal: str | None) -> pl.Series:
    if array.ndim == 2 and array.shape[1] == 1:
        array = np.ravel(array)
    if np.ma.isMaskedArray(array) and array.ndim == 1:
        values = _from_numpy(array.data, decimal)
        return values.scatter(np.flatnonzero(np.ma.getmaskarray(array)), None)
    if array.dtype.kind == "S":
        array = np.char.decode(array, errors="replace")
    if array.dtype == np.float16:
        array = array.astype(str).astype(np.float64)
    if array.dtype.kind in "biuf" and array.dtype.itemsize <= 8:
        return pl.Series(np.asarray(array, dtype=array.dtype.newbyteorder("=")))
    if array.dtype.kind in "Mm" and np.datetime_data(array.dtype)[0] == "ns":
        return pl.Series(array)
    return _from_objects(array.tolist(), decimal)


def _from_objects(items: list[Any], decimal: str | None) -> pl.Series:
    """Convert Python values. Mixed types become text, since polars would coerce them silently."""
    kinds = set(map(type, items)) - {type(None)}
    try:
        if kinds <= {str}:
            return pl.Series(items, dtype=pl.String)
        if kinds in ({int}, {bool}):
            return pl.Series(items, dtype=pl.Int64 if kinds == {int} else pl.Boolean)
        if kinds <= {int, float, np.float64}:
            return pl.Series(items, dtype=pl.Float64)
    except (TypeError, OverflowError, UnicodeError):
        pass
    if any(issubclass(kind, list | tuple | dict | np.ndarray) for kind in kinds):
        return _from_nested(items, decimal)

    text = pl.Series(list(map(_to_text, items)), dtype=pl.String)
    is_number = pl.Series([isinstance(item, float | np.floating | Decimal) for item in items])
    numbers = text.cast(pl.Float64, strict=False)
    if (is_number | text.is_null()).all():
        return numbers
    return number_text(numbers.fill_nan(None), decimal).zip_with(is_number, text)


def _from_nested(items: list[Any], decimal: str | None) -> pl.Series:
    """Unwrap a column vector. Anything wider is kept whole, and refused only if it is audited."""
    rows = [list(item.flat) if isinstance(item, np.ndarray) else item for item in items]
    if all(isinstance(row, list | tuple) and len(row) == 1 for row in rows):
        return _from_objects([row[0] for row in rows], decimal)
    return pl.DataFrame({"value": list(map(_to_text, items))}).to_struct()


def _to_text(item: object) -> str | None:
    if type(item).__name__ in _NULL_TYPES:
        return None
    if isinstance(item, bytes):
        return item.decode(errors="replace")
    return str(item).encode(errors="replace").decode()


def frame_table(data: Any, reading: Reading, source: str = _IN_MEMORY) -> Table:
    """Open a data frame of any supported library, or a mapping of columns, as a table."""
    if isinstance(data, Mapping):
        _check_indexes(data)
        return array_table([str(name) for name in data], list(data.values()), reading, source)
    if nw.dependencies.is_pandas_dataframe(data):
        return _pandas_table(data, reading)
    if isinstance(data, pl.DataFrame) and pl.Object in data.dtypes:
        return array_table(data.columns, data.get_columns(), reading, source)
    if nw.dependencies.is_pyarrow_table(data):
        return array_table(data.column_names, data.columns, reading, source)
    if getattr(getattr(data, "dtype", None), "names", None):
        return frame_table({name: data[name] for name in data.dtype.names}, reading)
    if (numbered := _number_columns(data)) is not None:
        table = _lazy_table(nw.from_native(numbered), reading, source)
        return replace(table, columns=tuple(data.columns))
    frame = nw.from_native(data, pass_through=True)
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        if hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema"):
            return frame_table(pl.DataFrame(data), reading, source)
        raise InputError(
            f"A {quoted(type(data).__name__)} is not a table. Pass a file's path, a pandas, polars "
            'or Arrow frame, or a mapping such as {"sex": [...], "score": [...]}.'
        )
    return _lazy_table(frame.lazy(), reading, source)


def _number_columns(data: Any) -> Any:
    """Rename a DuckDB or Spark frame's columns to their positions. Return None for others.

    Both let a name repeat after a join, and read names such as "*" or "job.title" as syntax.
    """
    kinds = nw.dependencies
    if kinds.is_duckdb_relation(data):
        return data.project(
            ", ".join(f'#{index + 1} AS "{index}"' for index in range(len(data.columns)))
        )
    if kinds.is_pyspark_dataframe(data) or kinds.is_pyspark_connect_dataframe(data):
        return data.toDF(*map(str, range(len(data.columns))))
    return None


def array_table(
    names: Sequence[str],
    arrays: Sequence[Any],
    reading: Reading,
    source: str,
    row_name: Callable[[int], str] | None = None,
) -> Table:
    """Open columns in memory as a table. Only those that are asked for are converted."""

    @cache
    def converted(position: int) -> pl.Series:
        return to_series(arrays[position], names[position], reading.decimal)

    def fetch(positions: Sequence[int]) -> nw.LazyFrame[Any]:
        for position in positions:
            if len(converted(position)) != len(converted(positions[0])):
                raise InputError(
                    f"Column {quoted(names[positions[0]])} has {len(converted(positions[0])):,} "
                    f"values and column {quoted(names[position])} has "
                    f"{len(converted(position)):,}. Each needs one value for each person."
                )
        frame = pl.LazyFrame({str(position): converted(position) for position in positions})
        return nw.from_native(_skip_rows(frame, reading))

    return _table(names, fetch, reading, source, row_name or _row_name)


def _pandas_table(data: Any, reading: Reading) -> Table:
    names = [
        " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in data
    ]
    arrays = [values for _, values in data.items()]
    # A group-by leaves the groups in the index.
    for level, name in enumerate(data.index.names):
        if name is not None and str(name) not in names:
            names.append(str(name))
            arrays.append(data.index.get_level_values(level))

    def row_name(index: int) -> str:
        return f"{_row_name(index)} (index {quoted(data.index[index])})"

    return array_table(names, arrays, reading, _IN_MEMORY, row_name)


def _lazy_table(frame: nw.LazyFrame[Any], reading: Reading, source: str) -> Table:
    names = frame.collect_schema().names()
    ordered = frame.implementation.is_polars()
    if ordered:
        frame = nw.from_native(_skip_rows(frame.to_native(), reading))
    elif reading.skip_first or reading.skip_last:
        raise InputError(
            f"The rows of this frame have no order, so {option('skip_first')} and "
            f"{option('skip_last')} cannot be used. Filter the frame instead."
        )

    def fetch(positions: Sequence[int]) -> nw.LazyFrame[Any]:
        # By position, since polars takes a name such as "^a$" or "*" for a pattern.
        return frame.select(nw.nth(position).alias(str(position)) for position in positions)

    return _table(names, fetch, reading, source, _row_name if ordered else None)


def _table(
    names: Sequence[str],
    fetch: Callable[[Sequence[int]], nw.LazyFrame[Any]],
    reading: Reading,
    source: str,
    row_name: Callable[[int], str] | None,
) -> Table:
    if not names:
        raise InputError(f"There are no columns in {source}.")
    check_columns(len(names), source)
    skipped = reading.skip_first or 0
    shifted = None if row_name is None else lambda index: row_name(index + skipped)
    return Table(tuple(names), source, fetch, reading, Notation(reading.decimal), shifted)


def _row_name(index: int) -> str:
    return f"Row {index + 1}"


def _skip_rows(frame: pl.LazyFrame, reading: Reading) -> pl.LazyFrame:
    if reading.skip_last:
        frame = frame.filter(pl.int_range(pl.len()) + reading.skip_last < pl.len())
    return frame.slice(reading.skip_first) if reading.skip_first else frame


def _check_indexes(data: Mapping[Any, Any]) -> None:
    """Refuse pandas Series whose indexes differ."""
    indexed = [(name, values.index) for name, values in data.items() if hasattr(values, "iloc")]
    for name, index in indexed[1:]:
        if not index.equals(indexed[0][1]):
            raise InputError(
                f"The Series {quoted(indexed[0][0])} and {quoted(name)} have different indexes, so "
                "it is unclear which values belong together. Pass pandas.DataFrame(data) to pair "
                "them by index, or each one's .to_numpy() to pair them by position."
            )
