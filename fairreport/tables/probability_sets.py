"""Finding the columns that add up to 1 in each row, and naming the groups that they stand for."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from fairreport.tables.limits import MAX_PROBABLE_GROUPS

# Enough for probabilities that were rounded to two places.
_TOLERANCE = 0.0301
# A few wrong rows still leave a set, and the audit then names them.
_LEAST_SHARE = 0.99
_FEWEST_ROWS = 5
_WORD_BOUNDARY = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")


def sets_adding_to_one(rows: pl.DataFrame) -> list[tuple[str, ...]]:
    """Find the sets of columns from 0 to 1 that add up to 1. No column is in two."""
    numbers = {
        column.name: column.cast(pl.String)
        .str.strip_chars()
        .str.replace(",", ".")
        .cast(pl.Float64, strict=False)
        .to_numpy()
        for column in rows
    }
    names = [name for name, values in numbers.items() if not (abs(values - 0.5) > 0.501).any()]
    errors = {}
    for run in dict.fromkeys(_runs(names)):
        error = abs(sum((numbers[name] for name in run), start=np.zeros(rows.height)) - 1)
        error = error[~np.isnan(error)]
        if len(error) >= _FEWEST_ROWS and (error <= _TOLERANCE).mean() >= _LEAST_SHARE:
            errors[run] = np.minimum(error, _TOLERANCE).mean()
    sets: list[tuple[str, ...]] = []
    # A set that lacks its rarest group may be within the tolerance, but the whole one is nearer.
    for run in sorted(errors, key=errors.__getitem__):
        if all(set(run).isdisjoint(chosen) for chosen in sets):
            sets.append(run)
    return sorted(sets, key=lambda run: names.index(run[0]))


def _runs(names: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Yield the runs of neighbors among all names, and among those with one first or last word."""
    families: dict[object, list[str]] = {None: list(names)}
    for name in names:
        for end in (0, -1):
            families.setdefault((end, _WORD_BOUNDARY.split(name)[end]), []).append(name)
    for family in families.values():
        for start in range(len(family)):
            for stop in range(start + 2, min(start + MAX_PROBABLE_GROUPS, len(family)) + 1):
                yield tuple(family[start:stop])


def group_names(columns: Sequence[str]) -> list[str]:
    """Name each column's group by dropping the first and last words that all of them share."""
    words = [_WORD_BOUNDARY.split(name) for name in columns]
    for end, rest in (0, slice(1, None)), (-1, slice(-1)):
        while all(len(parts) > 1 and parts[end] == words[0][end] for parts in words):
            words = [parts[rest] for parts in words]
    names = [" ".join(parts).strip() for parts in words]
    return names if all(names) and len(set(names)) == len(names) else list(columns)
