"""Summing a table with weights, IDs, controls or probabilities into cells, in its own engine."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain, combinations

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport.errors import InputError
from fairreport.records.findings import Caveat
from fairreport.settings.setup import Setup
from fairreport.stats.sample import Floats
from fairreport.tables.clean.bands import edges_by_column
from fairreport.tables.clean.groups import MISSING, Grouping
from fairreport.tables.clean.totals import check_total_groups
from fairreport.tables.clean.unknowns import blank_unknown_numbers
from fairreport.tables.roles import ROLES, attribute_names, unknowns_in
from fairreport.tables.table import Frame, Table
from fairreport.tables.tally.cells import Tally, Weightless, sort_order
from fairreport.tables.tally.cleaning import ParsedAttribute, clean_columns, read_attribute
from fairreport.tables.tally.design_rows import (
    ProbableAttribute,
    RowFrame,
    addends,
    check_weights,
    row_frame,
    with_people,
    with_probabilities,
    with_weights,
)
from fairreport.tables.tally.rounding import Precision
from fairreport.tables.tally.streaming import Scanner, holds_numbers, run_starts

Addends = Callable[[Callable[[str], Floats]], dict[str, list[Floats]]]
"""Given some rows' columns by name, what those rows add to each sum."""

# Arrays of this length stay in the processor's cache.
_BLOCK = 8192

_ROWS_SCREENED = 20_000
_MOST_STEPS = 200


def _sum_addends(cells: Tally, rows: pl.DataFrame, addends: Addends) -> Tally:
    """Join equal cells, and add up their rows' addends. `cells` has one cell for each row."""
    order, rank = sort_order(cells)
    starts = run_starts(rank)
    column_values = cache(lambda name: rows[name].cast(pl.Float64).to_numpy())

    def added_by(indices: NDArray[np.intp]) -> dict[str, list[Floats]]:
        return addends(lambda name: column_values(name).take(indices))

    totals = {
        name: np.empty((len(terms), len(starts))) for name, terms in added_by(order[:0]).items()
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
    sums = {name: summed[0] if len(summed) == 1 else summed.T for name, summed in totals.items()}
    sums["count"] = np.add.reduceat(cells.counts.take(order), starts)
    return replace(replace(cells, sums={}).take(order.take(starts)), sums=sums)


def _clean_summary(
    given: RowFrame,
    keyed: Sequence[tuple[str, str]],
    summary: pl.DataFrame,
    setup: Setup,
    fewest_groups: int,
    coded: Mapping[str, ParsedAttribute],
    *,
    any_weightless: bool,
) -> Tally:
    """Read the rows of `summary` into cells, and note the groups that have rows of weight 0.

    The attributes keep those groups, even if no cell is left of them.
    """
    table, weight, kept = given.table, setup.columns.weight, len(summary)
    people = next(name for name in ("people_0", "share", "rows") if name in summary.columns)
    summary = summary.select(*(given.key(name) for _, name in keyed), "rows", heads=people)
    if weight and any_weightless:
        keys = [given.key(name) for role, name in keyed if role in ("group", "by")]
        zeros = given.frame.filter(given.col(weight) == 0)
        lost = zeros.group_by(keys).agg(rows=nw.len()) if keys else zeros.select(rows=nw.len())
        summary = pl.concat([summary, table.collect(lost)], how="diagonal_relaxed")
    raw = [(role, table.column(name, summary[given.key(name)])) for role, name in keyed]
    rows, heads = summary["rows"].cast(pl.Int64), summary["heads"].cast(pl.Float64).fill_null(0)
    cells = clean_columns(
        table, raw, rows.to_numpy(), setup, fewest_groups, heads.to_numpy(), coded=coded
    )
    if len(summary) == kept:
        return cells
    losses = (*_weightless_groups(cells, kept), *_weightless_probabilities(given, setup))
    group_columns = sum(role == "group" for role, _ in keyed)
    losses += tuple(_weightless_intersections(cells, kept, group_columns))
    return replace(cells.take(np.arange(kept)), weightless=losses)


def _weightless_groups(cells: Tally, kept: int) -> Iterator[Weightless]:
    """Yield each group's share of rows of weight 0, which are the cells from `kept` on."""
    for attribute in cells.attributes:
        whole, lost = (
            np.bincount(
                attribute.codes[start:] + 1, cells.counts[start:], len(attribute.groups) + 1
            )[1:]
            for start in (0, kept)
        )
        for code in np.flatnonzero(lost):
            yield Weightless(
                (attribute.name,), (attribute.groups[code],), float(lost[code] / whole[code])
            )


def _weightless_probabilities(given: RowFrame, setup: Setup) -> Iterator[Weightless]:
    """Yield the share of each group's probability that lies in rows of weight 0."""
    for attribute, named in setup.columns.group_probabilities.items():
        sums = nw.col(*map(given.key, named.values())).fill_null(0.0).sum()
        zeros = given.frame.filter(given.col(setup.columns.weight or "") == 0)
        whole, lost = (given.table.collect(f.select(sums)).row(0) for f in (given.frame, zeros))
        for group, part, total in zip(named, lost, whole, strict=True):
            if 0 < part <= total:
                yield Weightless((attribute,), (group,), round(part / total, 10))


def _weightless_intersections(cells: Tally, kept: int, group_columns: int) -> Iterator[Weightless]:
    """Yield the intersections of the group columns whose rows all have weight 0."""
    for size in sorted({2, max(group_columns, 2)}):
        for attributes in combinations(cells.attributes[:group_columns], size):
            codes = pl.DataFrame({str(index): a.codes for index, a in enumerate(attributes)})
            gone = codes[kept:].unique().join(codes[:kept].unique(), on=codes.columns, how="anti")
            for row in sorted(key for key in gone.rows() if MISSING not in key):
                parts = tuple(a.groups[code] for a, code in zip(attributes, row, strict=True))
                yield Weightless(tuple(attribute.name for attribute in attributes), parts, 1)


@dataclass(frozen=True)
class BandedControls:
    """The controls that are banded before counting, and the functions that recode their rows."""

    attributes: dict[str, ParsedAttribute] = field(default_factory=dict)
    recoders: list[Callable[[Frame], Frame]] = field(default_factory=list)

    def recode(self, frame: Frame) -> Frame:
        """Replace each of these columns by its rows' levels."""
        for recoder in self.recoders:
            frame = recoder(frame)
        return frame


def band_controls(
    table: Table,
    setup: Setup,
    rows_with: Callable[[list[str]], Frame],
    heads: nw.Expr | None = None,
) -> BandedControls:
    """Band the controls that are amounts before counting, so that they make few cells.

    `heads` counts the people among some rows, if a person can have several.
    """
    banded, columns = BandedControls(), setup.columns
    sums = {"rows": nw.len()} | ({} if heads is None else {"heads": heads})
    if columns.count or columns.total:  # A table of counts is short already.
        return banded
    for name in columns.control:
        key, frame = str(table.position(name)), rows_with([name])
        numeric = frame.collect_schema()[key].is_numeric()
        if not (
            numeric or (frame.implementation.is_polars() and _may_be_amounts(table, frame, key))
        ):
            continue
        counted = table.collect(frame.group_by(key).agg(**sums))
        if counted.is_empty():
            break
        rows = counted["rows"].cast(pl.Int64).to_numpy()
        people = rows if heads is None else counted["heads"].to_numpy()
        edges = edges_by_column(table, table.reading.bands, attribute_names(columns))
        column = table.column(name, counted[key])
        if table.reading.skip_last is None:
            check_total_groups([column], rows, None)
        attribute = read_attribute(table, "control", column, rows, people, setup, edges)
        is_amount = attribute.control and (attribute.control.banded or attribute.amounts)
        if not (is_amount and attribute.grouping.groups):
            continue
        codes = pl.DataFrame({key: counted[key], "code": attribute.finest})
        if recode := _recoder_by_search(codes) if numeric else partial(_recode_by_join, codes):
            banded.attributes[name] = attribute
            banded.recoders.append(recode)
    return banded


def _may_be_amounts(table: Table, frame: Frame, key: str) -> bool:
    """Guess whether a text column holds numbers. A wrong guess only takes longer."""
    first = table.collect(frame.select(key).head(_ROWS_SCREENED)).to_series()
    return first.dtype == pl.String and bool(first.str.contains(r"\d").any())


def _recode_by_join(codes: pl.DataFrame, frame: Frame) -> Frame:
    """Recode a text column by a join, since text has no order that an engine could search."""
    key, rows = codes.columns[0], frame.to_native()
    joined = rows.join(codes.lazy(), key, "left", nulls_equal=True, maintain_order="left")
    coded: pl.LazyFrame = joined.with_columns(pl.col("code").alias(key)).drop("code")
    return nw.from_native(coded)


def _recoder_by_search(coded: pl.DataFrame) -> Callable[[Frame], Frame] | None:
    """Build a function that recodes numbers by binary search, or None if that has too many steps.

    The code changes midway between two values, so no engine's rounding moves a row.
    """
    key = coded.columns[0]
    numbers, codes = (
        column.to_numpy() for column in coded.cast({key: pl.Float64}).drop_nulls().sort(key)
    )
    last = np.flatnonzero(np.diff(codes))
    if len(last) > _MOST_STEPS:
        return None
    below, above = numbers[last], numbers[last + 1]
    steps = np.maximum(below / 2 + above / 2, np.nextafter(below, np.inf))
    value, codes = nw.col(key).cast(nw.Float64), np.append(codes[last], codes[-1]).astype(np.int32)

    def search(low: int, high: int) -> nw.Expr:
        if low == high:
            return nw.lit(int(codes[low]), nw.Int32)
        middle = (low + high) // 2
        lower, upper = search(low, middle), search(middle + 1, high)
        return nw.when(value < float(steps[middle])).then(lower).otherwise(upper)

    def look_up(values: pl.Series) -> pl.Series:
        levels = pl.Series(codes.take(pl.Series(steps).search_sorted(values, "right").to_numpy()))
        return levels.set(values.is_null(), MISSING)

    def recode(frame: Frame) -> Frame:
        if frame.implementation.is_polars():  # polars would evaluate every branch for every row.
            code = pl.col(key).cast(pl.Float64).map_batches(look_up, pl.Int32, is_elementwise=True)
            coded: pl.LazyFrame = frame.to_native().with_columns(code)
            return nw.from_native(coded)
        tree = nw.when(value.is_null()).then(MISSING).otherwise(search(0, len(steps)))
        return frame.with_columns(tree.cast(nw.Int32).alias(key))

    return recode


def count_with_design(
    table: Table,
    roles: list[tuple[str, str]],
    setup: Setup,
    precision: Precision,
    fewest_groups: int,
    *,
    every_row: bool = False,
) -> Tally:
    """Count a table that has a design into cells, with the sums that its bounds need.

    With `every_row`, no rows are joined, and the key "row" has the index of each.
    """
    columns, probable, rounding = setup.columns, None, None
    notes: list[Caveat] = []
    numeric = columns.score if columns.score and holds_numbers(table, columns.score) else None
    if numeric:
        table, notes = blank_unknown_numbers(table, numeric, unknowns_in("score", numeric, setup))
    numbers = [(role, name) for role, name in roles if role in ("weight", "group_probabilities")]
    given = row_frame(table, setup, numbers, every_row=every_row)
    rows, zeros = with_weights(given, columns.weight)
    if columns.weight:
        check_weights(rows, columns.weight, setup)
    if columns.group_probabilities:
        rows, probable = with_probabilities(rows, setup)
    if columns.person:
        rows = with_people(rows, columns.person, setup)
    known = probable.known_column if probable else None
    keyed = [(r, name) for r, name in roles if ROLES[r].kept != "addend" and name != known]
    keys = [*(rows.key(name) for _, name in keyed), *(["grouped"] if probable else [])]
    groups = len(probable.groups) if probable else 0
    rows = rows.materialize()
    heads = nw.col("share").sum() if columns.person else None
    banded = band_controls(table, setup, lambda _: rows.frame, heads)
    frame = banded.recode(rows.frame)
    corrected = bool(probable and probable.corrected)
    sums: Addends = partial(addends, columns, groups, corrected)
    if rows.collected:
        # Equal cells are joined below, where they are sorted anyway.
        frame = frame.with_columns(rows=nw.lit(1))
    else:
        if numeric:
            scanner = Scanner(table, numeric, setup.policy.score_range)
            if rounding := scanner.choose_rounding(precision):
                frame, keys = rounding.in_engine(frame, rows.key(numeric)), [*keys, "bin"]
        frame, sums = _aggregate_addends(frame, keys, addends(columns, groups, corrected, nw.col))
    summary = table.collect(frame)
    if summary.is_empty():
        raise InputError(
            f"There are no rows{' with any weight' if zeros else ''} in {table.source}."
        )
    cells = _clean_summary(
        given, keyed, summary, setup, fewest_groups, banded.attributes, any_weightless=bool(zeros)
    )
    cells = replace(cells, notes=(*zeros, *cells.notes, *notes))
    if rounding and cells.scores is not None:
        bins = summary["bin"].cast(pl.Float64).to_numpy()
        scores = np.where(np.isnan(bins), rounding.rounded(cells.scores), rounding.scores(bins))
        cells = replace(cells.with_keys(score=scores), resolution=rounding.step)
    if probable:
        cells = _with_probable(cells, probable, summary["grouped"], setup)
    if rows.collected and columns.person and summary["share"].min() != 1:
        cells = cells.with_keys(person=summary["person"].to_numpy())
    if rows.collected and (every_row or setup.policy.what_if_repair):
        cells = cells.with_keys(row=summary["row"].cast(pl.Int64).to_numpy())
    return _sum_addends(cells, summary, sums)


def _aggregate_addends(
    frame: Frame, keys: list[str], sums: dict[str, list[nw.Expr]]
) -> tuple[Frame, Addends]:
    """Group the rows and add up their addends in the engine. Also return how to read the sums."""
    names = {name: [f"{name}_{i}" for i in range(len(terms))] for name, terms in sums.items()}
    named = dict(zip(chain(*names.values()), chain(*sums.values()), strict=True))
    cells = frame.select(*keys, **named).group_by(keys).agg(nw.col(*named).sum(), rows=nw.len())
    return cells, lambda column: {
        name: list(map(column, columns)) for name, columns in names.items()
    }


def _with_probable(
    cells: Tally, probable: ProbableAttribute, grouped: pl.Series, setup: Setup
) -> Tally:
    """Insert the attribute that is given as probabilities among the cells' attributes."""
    if not grouped.any():
        raise InputError("No row has probabilities of its group.")
    codes = np.where(grouped.to_numpy(), 0, MISSING).astype(np.int32)
    groups, attributes = setup.columns.group, list(cells.attributes)
    index = groups.index(probable.known_column) if probable.known_column else len(groups)
    attributes.insert(index, Grouping(probable.attribute, probable.groups, codes, probable=True))
    return replace(
        cells,
        attributes=tuple(attributes),
        notes=(*cells.notes, *probable.notes),
        known_rows=probable.known_rows,
        calibration=probable.calibration,
    )
