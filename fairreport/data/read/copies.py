"""Finds the parts of a table that hold the same rows, in whatever order and spelling."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial

import polars as pl

from fairreport.data.column import PADDING
from fairreport.stats.coincidence import is_beyond_chance

_MOST_COLUMNS = 30


def same_rows(
    read: Callable[[Sequence[int], int], pl.LazyFrame],
    width: int,
    files: Sequence[tuple[str, Hashable]],
    sizes: Sequence[int],
    first: Sequence[int],
) -> list[list[str]]:
    """`files` has each part's name and partition. Only parts of one length are read again."""

    def hashes(positions: Sequence[int], part: int) -> pl.LazyFrame:
        rows = read(positions, part)
        cells = (_spelled_alike(*each) for each in rows.collect_schema().items())
        return rows.select(row=pl.struct(cells).hash())

    def fingerprint(positions: Sequence[int], part: int) -> Hashable:
        total = hashes(positions, part).select((pl.col("row") // 2**32).sum())
        return int(total.collect(engine="streaming").item())

    filled = [part for part, size in enumerate(sizes) if size]
    alike = _split([filled], lambda part: (sizes[part], files[part][1]))
    pairs = sum(len(each) * (len(each) - 1) // 2 for each in alike)
    first = [at for at in first if at < width]  # An estimator's scores are in no file.
    wide = list(dict.fromkeys([*first, *range(width)[:_MOST_COLUMNS]]))
    for positions in (first, wide):
        alike = _split(alike, partial(fingerprint, positions))
    found = []
    for parts in alike:
        # Short files with few kinds of row, such as a day's decisions, can agree by chance.
        kinds = hashes(wide, parts[0]).group_by("row").len()
        counts = kinds.collect(engine="streaming")["len"].sort()
        if is_beyond_chance(counts[:-1].to_numpy(), pairs):
            found.append([files[part][0] for part in parts])
    return found


def _split(sets: Iterable[list[int]], key: Callable[[int], Hashable]) -> list[list[int]]:
    alike: dict[Hashable, list[int]] = defaultdict(list)
    for number, parts in enumerate(sets):
        for part in parts:
            alike[number, key(part)].append(part)
    return [parts for parts in alike.values() if len(parts) > 1]


def _spelled_alike(name: str, dtype: pl.DataType) -> pl.Expr:
    """Saving a text file again may turn 0.50 into 0.5, and true into TRUE."""
    if dtype != pl.String:
        return pl.col(name)
    text = pl.col(name).fill_null("").str.strip_chars(PADDING).str.to_lowercase()
    number = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    # A long ID has more digits than a float.
    number = pl.when(number.abs() < 1e15).then(number.round_sig_figs(15))
    return pl.struct(number=number, text=pl.when(number.is_null()).then(text)).hash().alias(name)
