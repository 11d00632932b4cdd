"""The cells of a table with weights, IDs or probabilities. Its own engine does the sums."""

from dataclasses import replace
from functools import partial
from itertools import chain

import narwhals as nw
import numpy as np
import polars as pl

from fairreport.data.clean.codes import MISSING, Grouping
from fairreport.data.clean.unknowns import blanked_numbers
from fairreport.data.designs.addends import addends, with_people, with_weights
from fairreport.data.designs.banding import banded_controls
from fairreport.data.designs.codes import check_weights
from fairreport.data.designs.filling import Addends, with_sums
from fairreport.data.designs.probabilities import Probable, with_probabilities
from fairreport.data.designs.rows import row_frame
from fairreport.data.designs.weightless import cleaned_sums
from fairreport.data.table import Frame, Table
from fairreport.data.tally.cells import Tally
from fairreport.data.tally.resolution import Precision
from fairreport.data.tally.roles import ROLES, unknowns_in
from fairreport.data.tally.scanning import holds_numbers, rounding_of
from fairreport.errors import InputError
from fairreport.records.caveats import Caveat
from fairreport.records.settings.setup import Setup


def summed(
    table: Table,
    roles: list[tuple[str, str]],
    setup: Setup,
    precision: Precision,
    fewest_groups: int,
    *,
    every_row: bool = False,
) -> Tally:
    """With `every_row`, no rows are joined, and the key "row" has the index of each."""
    columns, probable, rounding = setup.columns, None, None
    notes: list[Caveat] = []
    numeric = columns.score if columns.score and holds_numbers(table, columns.score) else None
    if numeric:
        table, notes = blanked_numbers(table, numeric, unknowns_in("score", numeric, setup))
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
    rows = rows.computed()
    heads = nw.col("share").sum() if columns.person else None
    banded = banded_controls(table, setup, lambda _: rows.frame, heads)
    frame = banded.recoded(rows.frame)
    corrected = bool(probable and probable.corrected)
    sums: Addends = partial(addends, columns, groups, corrected)
    if rows.collected:
        # Equal cells are joined below, where they are sorted anyway.
        frame = frame.with_columns(rows=nw.lit(1))
    else:
        if numeric:
            rounding = rounding_of(table, numeric, None, precision, setup.policy.score_range)
        if rounding and numeric:
            frame, keys = rounding.in_engine(frame, rows.key(numeric)), [*keys, "bin"]
        frame, sums = _added_up(frame, keys, addends(columns, groups, corrected, nw.col))
    found = table.collect(frame)
    if found.is_empty():
        raise InputError(
            f"There are no rows{' with any weight' if zeros else ''} in {table.source}."
        )
    cells = cleaned_sums(
        given, keyed, found, setup, fewest_groups, banded.attributes, any_weightless=bool(zeros)
    )
    cells = replace(cells, notes=(*zeros, *cells.notes, *notes))
    if rounding and cells.scores is not None:
        bins = found["bin"].cast(pl.Float64).to_numpy()
        scores = np.where(np.isnan(bins), rounding.rounded(cells.scores), rounding.scores(bins))
        cells = replace(cells.with_keys(score=scores), resolution=rounding.step)
    if probable:
        cells = _with_probable(cells, probable, found["grouped"], setup)
    if rows.collected and columns.person and found["share"].min() != 1:
        cells = cells.with_keys(person=found["person"].to_numpy())
    if rows.collected and (every_row or setup.policy.what_if_repair):
        cells = cells.with_keys(row=found["row"].cast(pl.Int64).to_numpy())
    return with_sums(cells, found, sums)


def _added_up(
    frame: Frame, keys: list[str], sums: dict[str, list[nw.Expr]]
) -> tuple[Frame, Addends]:
    """The engine's cells, and how to read their sums."""
    names = {name: [f"{name}_{at}" for at in range(len(each))] for name, each in sums.items()}
    named = dict(zip(chain(*names.values()), chain(*sums.values()), strict=True))
    cells = frame.select(*keys, **named).group_by(keys).agg(nw.col(*named).sum(), rows=nw.len())
    return cells, lambda column: {name: list(map(column, each)) for name, each in names.items()}


def _with_probable(cells: Tally, probable: Probable, grouped: pl.Series, setup: Setup) -> Tally:
    if not grouped.any():
        raise InputError("No row has probabilities of its group.")
    codes = np.where(grouped.to_numpy(), 0, MISSING).astype(np.int32)
    groups, attributes = setup.columns.group, list(cells.attributes)
    at = groups.index(probable.known_column) if probable.known_column else len(groups)
    attributes.insert(at, Grouping(probable.attribute, probable.groups, codes, probable=True))
    return replace(
        cells,
        attributes=tuple(attributes),
        notes=(*cells.notes, *probable.notes),
        known_rows=probable.known_rows,
        calibration=probable.calibration,
    )
