"""A design's sums can be dozens of columns, so they are written only once, into merged cells."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport.data.tally.bins import run_starts
from fairreport.data.tally.cells import Tally
from fairreport.data.tally.merging import in_order
from fairreport.data.tally.steps import Floats

Addends = Callable[[Callable[[str], Floats]], dict[str, list[Floats]]]
"""Given some rows' columns by name, what those rows add to each sum."""

# Arrays of this length stay in the processor's cache.
_BLOCK = 8192


def with_sums(cells: Tally, rows: pl.DataFrame, addends: Addends) -> Tally:
    """There is a cell for each of the rows, and equal ones are joined."""
    order, rank = in_order(cells)
    starts = run_starts(rank)
    whole = cache(lambda name: rows[name].cast(pl.Float64).to_numpy())

    def added_by(some: NDArray[np.intp]) -> dict[str, list[Floats]]:
        return addends(lambda name: whole(name).take(some))

    totals = {
        name: np.empty((len(each), len(starts))) for name, each in added_by(order[:0]).items()
    }
    for row in range(0, len(order), _BLOCK):
        first, runs = starts.searchsorted(row, "right") - 1, run_starts(rank[row : row + _BLOCK])
        for name, columns in added_by(order[row : row + _BLOCK]).items():
            for total, values in zip(totals[name], columns, strict=True):
                joined = values if len(runs) == len(values) else np.add.reduceat(values, runs)
                # A block may begin in the middle of a cell.
                before = total[first] if starts[first] < row else 0
                total[first : first + len(runs)] = joined
                total[first] += before
    # Probabilities are of two groups at least, so one column is a plain sum.
    sums = {name: each[0] if len(each) == 1 else each.T for name, each in totals.items()}
    sums["count"] = np.add.reduceat(cells.counts.take(order), starts)
    return replace(replace(cells, sums={}).taken(order.take(starts)), sums=sums)
