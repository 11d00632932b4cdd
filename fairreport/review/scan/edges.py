"""Round edges at which to cut an amount such as age. They depend on that column alone."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from fairreport.settings.setup import Setup
from fairreport.stats.sample import Floats
from fairreport.tables import vocabulary
from fairreport.tables.clean.unknowns import blank_unknowns
from fairreport.tables.column import MISSING_WORDS, PADDING
from fairreport.tables.numbers import are_numbers, read_numbers
from fairreport.tables.roles import unknowns_in
from fairreport.tables.table import Table
from fairreport.tables.tally.cells import Amounts

# A column with no more different numbers than this is taken value by value.
_MOST_CODES = 12
_MOST_EVEN_EDGES, _MOST_EDGES = 15, 20
_FULLEST_BAND = 0.2
# With up to this share of words among its different values, it is an amount with wrong cells.
_MOST_STRAY = 0.1


def read_amounts(table: Table, name: str, setup: Setup) -> Amounts | None:
    """Count a column's numbers, or return None if it holds names or codes."""
    if vocabulary.names_a_code(name):
        return None
    (column,), rows = table.count_distinct([name])
    column, _ = blank_unknowns(column, unknowns_in("group", name, setup))
    if column.values.dtype == pl.String:
        texts = column.distinct.drop_nulls().str.strip_chars(PADDING)
        texts = texts.filter(~texts.str.to_lowercase().is_in(MISSING_WORDS))
        if texts.str.contains(r"^0\d").any() or (~are_numbers(texts)).sum() > _MOST_STRAY * len(
            texts
        ):
            return None
    elif not column.values.dtype.is_numeric():
        return None
    amounts = Amounts.of(read_numbers(column, table.notation), rows)
    return amounts if len(np.unique(amounts.ordered)) > _MOST_CODES else None


def fine_edges(amounts: Amounts) -> list[float]:
    """Choose evenly spaced round edges, and add more where a band would be crowded."""
    low, high = _quantiles(amounts, 0.01, 0.99)
    edges: list[float] = []
    for multiples in _multiples(low, high):
        if len(multiples) > _MOST_EVEN_EDGES:
            break
        edges = multiples
    while len(edges) < _MOST_EDGES:
        starts = amounts.ordered.searchsorted(edges)
        bands = map(Amounts, np.split(amounts.ordered, starts), np.split(amounts.rows, starts))
        divisible = [band for band in bands if len(band.rows) and np.ptp(band.ordered)]
        fullest = max(divisible, key=lambda band: band.rows.sum(), default=None)
        if fullest is None or fullest.rows.sum() <= _FULLEST_BAND * amounts.rows.sum():
            break
        low, high = _quantiles(fullest, 0.25, 0.75)
        if low == high:  # Most have one value, such as no debt, which is then set apart.
            values = np.unique(fullest.ordered)
            low, high = values[min(values.searchsorted(low), len(values) - 2) :][:2]
        roundest = next(filter(None, _multiples(low, high)), [float(high)])
        edges = sorted([*edges, roundest[len(roundest) // 2]])
    return edges


def coarse_edges(amounts: Amounts, edges: list[float]) -> list[float]:
    """Pick the edges that come nearest to cutting the people into thirds."""
    below = np.append(0, amounts.rows.cumsum())[amounts.ordered.searchsorted(edges)]
    shares = below / amounts.rows.sum()
    return sorted({edges[np.abs(shares - third).argmin()] for third in (1 / 3, 2 / 3)})


def _quantiles(amounts: Amounts, *levels: float) -> Floats:
    running = amounts.rows.cumsum()
    return np.asarray(amounts.ordered[running.searchsorted(running[-1] * np.array(levels))])


def _multiples(low: float, high: float) -> Iterator[list[float]]:
    """Yield the round numbers above `low` and up to `high`, at ever finer steps: 10, 5, 1, 0.5…"""
    power = math.ceil(math.log10(high - low or 1))
    for units, exponent in ((1, power), (5, power - 1), (1, power - 1), (5, power - 2)):
        step = units * 10.0**exponent
        counts = range(math.floor(low / step), math.ceil(high / step) + 1)
        numbers = (float(f"{count * units}e{exponent}") for count in counts)
        yield [number for number in numbers if low < number <= high]
