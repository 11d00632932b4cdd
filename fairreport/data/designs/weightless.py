"""Rows of weight 0 are no evidence, but a group must not vanish with them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import narwhals as nw
import numpy as np
import polars as pl

from fairreport.data.clean.codes import MISSING
from fairreport.data.designs.rows import RowFrame
from fairreport.data.tally.cells import Tally, Weightless
from fairreport.data.tally.cleaning import ReadColumn, cleaned
from fairreport.records.settings.setup import Setup


def cleaned_sums(
    given: RowFrame,
    keyed: Sequence[tuple[str, str]],
    found: pl.DataFrame,
    setup: Setup,
    fewest_groups: int,
    coded: Mapping[str, ReadColumn],
    *,
    any_weightless: bool,
) -> Tally:
    """The cells of `found`. Their attributes also have the groups of the rows of weight 0."""
    table, weight, kept = given.table, setup.columns.weight, len(found)
    people = next(each for each in ("people_0", "share", "rows") if each in found.columns)
    found = found.select(*(given.key(name) for _, name in keyed), "rows", heads=people)
    if weight and any_weightless:
        keys = [given.key(name) for role, name in keyed if role in ("group", "by")]
        zeros = given.frame.filter(given.col(weight) == 0)
        lost = zeros.group_by(keys).agg(rows=nw.len()) if keys else zeros.select(rows=nw.len())
        found = pl.concat([found, table.collect(lost)], how="diagonal_relaxed")
    raw = [(role, table.column(name, found[given.key(name)])) for role, name in keyed]
    rows, heads = found["rows"].cast(pl.Int64), found["heads"].cast(pl.Float64).fill_null(0)
    cells = cleaned(
        table, raw, rows.to_numpy(), setup, fewest_groups, heads.to_numpy(), coded=coded
    )
    if len(found) == kept:
        return cells
    losses = (*_by_group(cells, kept), *_by_probability(given, setup))
    losses += tuple(_intersections(cells, kept, sum(role == "group" for role, _ in keyed)))
    return replace(cells.taken(np.arange(kept)), weightless=losses)


def _by_group(cells: Tally, kept: int) -> Iterator[Weightless]:
    for each in cells.attributes:
        whole, lost = (
            np.bincount(each.codes[start:] + 1, cells.counts[start:], len(each.groups) + 1)[1:]
            for start in (0, kept)
        )
        for at in np.flatnonzero(lost):
            yield Weightless((each.name,), (each.groups[at],), float(lost[at] / whole[at]))


def _by_probability(given: RowFrame, setup: Setup) -> Iterator[Weightless]:
    for attribute, named in setup.columns.group_probabilities.items():
        sums = nw.col(*map(given.key, named.values())).fill_null(0.0).sum()
        zeros = given.frame.filter(given.col(setup.columns.weight or "") == 0)
        whole, lost = (given.table.collect(f.select(sums)).row(0) for f in (given.frame, zeros))
        for group, part, total in zip(named, lost, whole, strict=True):
            if 0 < part <= total:
                yield Weightless((attribute,), (group,), round(part / total, 10))


def _intersections(cells: Tally, kept: int, crossed: int) -> Iterator[Weightless]:
    """Only those that lose every row."""
    if crossed < 2:
        return
    attributes = cells.attributes[:crossed]
    codes = pl.DataFrame({str(at): each.codes for at, each in enumerate(attributes)})
    gone = codes[kept:].unique().join(codes[:kept].unique(), on=codes.columns, how="anti")
    for row in sorted(each for each in gone.rows() if MISSING not in each):
        parts = tuple(each.groups[code] for each, code in zip(attributes, row, strict=True))
        yield Weightless(tuple(each.name for each in attributes), parts, 1)
