"""A transformer's X, taken apart into groups and numbers."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from fairreport.errors import InputError, listing, quoted, suggestion
from fairreport.stats.sample import Floats, Indices
from fairreport.tables.clean.groups import (
    BLANK_NAMES,
    distinct_text,
    encode_values,
    lookalike_key,
    spelling,
)
from fairreport.tables.limits import MAX_NAMED_GROUPS
from fairreport.tables.read.frames import to_series

_FEWEST_IDS = 50


class _CellError(InputError, TypeError):
    """scikit-learn expects a TypeError for a cell of the wrong type."""


def frame_columns(X: Any) -> list[Any] | None:
    """Return the columns of a frame, or None for anything else."""
    if nw.dependencies.is_pandas_dataframe(X):
        return [values for _, values in X.items()]
    if nw.dependencies.is_pyarrow_table(X):
        return list(X.columns)
    return X.get_columns() if isinstance(X, pl.DataFrame) else None


def group_position(group: object, names: Sequence[str] | None, width: int) -> int:
    """Find the column of groups, from its name or position."""
    if isinstance(group, str):
        if names is None:
            raise InputError(
                f"`group` is {quoted(group)}, but the columns of X have no names. "
                "Pass a frame, or give the column's position."
            )
        if group not in names:
            raise InputError(
                f"There is no column {quoted(group)} in X.{suggestion(group, names)} "
                f"Its columns are {listing(names, 30)}."
            )
        return names.index(group)
    if isinstance(group, bool) or not isinstance(group, int | np.integer):
        raise InputError(f"`group` is {quoted(group)}. Give one column's name or position.")
    if not -width <= group < width:
        raise InputError(f"`group` is position {group}, but X has {width} columns.")
    return int(group) % width


def _series(column: Any, name: str) -> pl.Series:
    values = to_series(column, name, None)
    if values.dtype.is_nested():
        raise _CellError(
            f"Column {quoted(name)} holds lists or mappings. "
            "Each cell of the X argument must be a string or a number."
        )
    return values


def numbers(column: Any, name: str) -> Floats:
    """Convert a feature to floats, with NaN for missing values."""
    values = _series(column, name)
    if values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Null, pl.String):
        converted = values.cast(pl.Float64, strict=False)
        wrong = (converted.is_null() & values.is_not_null()) | converted.is_infinite()
        if not wrong.any():
            return np.asarray(converted.to_numpy(), dtype=np.float64)
        culprit = quoted(values.filter(wrong)[0])
    else:
        culprit = f"{values.dtype} values"
    raise InputError(
        f"Column {quoted(name)} holds {culprit}, and only finite numbers can be repaired. "
        "Correct the column, encode it as numbers, or leave it out."
    )


def group_codes(
    column: Any, name: str, known: Sequence[str] | None = None
) -> tuple[tuple[str, ...], Indices]:
    """Return the groups, which are `known` or else found here, and each row's index into them."""
    values = _series(column, name)
    texts = distinct_text(values).to_list()
    # An earlier version took #N/A for a group, and a repair that it fitted still has that group.
    no_group = BLANK_NAMES - set(known or ())
    keys = {text: lookalike_key(text) for text in texts if spelling(text) not in no_group}
    names = {key: spelling(text) for text, key in reversed(keys.items())}
    groups = tuple(names[key] for key in sorted(names)) if known is None else tuple(known)
    if known is None and len(groups) > min(MAX_NAMED_GROUPS, max(len(values) // 2, _FEWEST_IDS)):
        raise InputError(
            f"Column {quoted(name)} holds {len(groups):,} different values, such as "
            f"{listing(groups[:3])}, so it is not a column of groups. Check `group`."
        )
    places = {lookalike_key(group): code for code, group in enumerate(groups)}
    if unknown := sorted(group for key, group in names.items() if key not in places):
        raise InputError(
            f"Column {quoted(name)} holds {listing(unknown)}, and the repair was fitted only on "
            f"{listing(groups)}. Fit it on rows that have every group."
        )
    codes = encode_values(values, {text: places[key] for text, key in keys.items()})
    if (codes < 0).any():
        raise InputError(
            f"Row {np.argmax(codes < 0) + 1}, column {quoted(name)}: the group is missing (empty, "
            '"?", #N/A or NaN). Leave such rows out, or give them a group such as "unknown".'
        )
    return groups, codes.astype(np.intp)
