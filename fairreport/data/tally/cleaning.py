"""Raw columns to the cells of a Tally, each read as its role says."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport.data.clean.bands import edges_by_column, read_bands
from fairreport.data.clean.codes import MISSING, Grouping, Outcome
from fairreport.data.clean.controls import Cut, control_unknowns, cut_of, described, unbanded
from fairreport.data.clean.groups import count_groups, read_groups, with_unsigned_zero
from fairreport.data.clean.totals import check_total_groups
from fairreport.data.clean.unknowns import blanked
from fairreport.data.column import Column
from fairreport.data.limits import MAX_CONTROL_LEVELS, MAX_PEOPLE
from fairreport.data.numbers import read_numbers
from fairreport.data.table import Table
from fairreport.data.tally.categories import with_categories
from fairreport.data.tally.cells import Amounts, Tally
from fairreport.data.tally.roles import ROLES, unknowns_in
from fairreport.errors import InputError
from fairreport.records.caveats import Caveat
from fairreport.records.sections.design import Control
from fairreport.records.settings.setup import Setup

RawColumns = Sequence[tuple[str, Column]]


class ReadColumn(NamedTuple):
    grouping: Grouping
    control: Control | None
    notes: list[Caveat]
    amounts: Amounts | None = None
    levels: NDArray[np.int32] | None = None
    """For an amount, each value's fine level."""

    @property
    def finest(self) -> NDArray[np.int32]:
        """A code that tells both the band and the level, since both rise with the amount."""
        codes = self.grouping.codes
        return codes if self.levels is None else np.maximum(codes + self.levels, MISSING)


def cleaned(
    table: Table,
    raw: RawColumns,
    rows: NDArray[np.int64],
    setup: Setup,
    fewest_groups: int,
    heads: NDArray[Any] | None = None,
    score_notes: Sequence[Caveat] = (),
    coded: Mapping[str, ReadColumn] | None = None,
) -> Tally:
    """`raw` has each role's values, and `rows` says how many rows have each combination.

    `heads` has the people among those rows, where a person can have several. The columns in
    `coded` were read already, and hold their codes.
    """
    groups = [(role, column) for role, column in raw if ROLES[role].kept == "attribute"]
    keys: dict[str, NDArray[Any]] = {}
    people = people_in(table, raw, rows, setup)
    sums: dict[str, NDArray[Any]] = {"count": people}
    outcomes: dict[str, Outcome] = {}
    notes = list(score_notes)
    for name, column in raw:
        if (role := ROLES[name]).read and not role.counts_people:
            column = column if name == "score" else with_unsigned_zero(column)
            column, met = blanked(column, unknowns_in(name, column.name, setup))
            values = role.read(column, table.notation, setup)
            notes += met
            if isinstance(values, Outcome):
                keys[name], outcomes[name] = values.values, values
            elif role.kept == "key":
                keys[name] = values
            else:
                sums[name] = rows * values
    heads = sums["count"] if heads is None else heads
    edges = edges_by_column(table, table.reading.bands, [column.name for _, column in groups])
    read = [
        _with_codes(coded[column.name], column)
        if coded and column.name in coded
        else read_attribute(table, role, column, people, heads, setup, edges, fewest_groups)
        for role, column in groups
    ]
    attributes = tuple(each.grouping for each in read)
    keys |= {
        f"amount {each.grouping.name}": each.levels for each in read if each.levels is not None
    }
    controls = tuple(each.control for each in read if each.control)
    noted = [note for each in read for note in each.notes]
    lines = int(rows.sum()) if any(ROLES[role].counts_people for role, _ in raw) else None
    favorable = {name: each.favorable for name, each in outcomes.items()}
    others = {name: _unfavorable(each, heads) for name, each in outcomes.items()}
    cells = Tally(attributes, keys, sums, favorable, others, (*noted, *notes))
    cells = replace(cells, rows_of_counts=lines, controls=controls)
    cells = replace(cells, amounts={e.grouping.name: e.amounts for e in read if e.amounts})
    return with_categories(cells, outcomes["decision"], setup) if "decision" in outcomes else cells


def _unfavorable(outcome: Outcome, people: NDArray[Any]) -> dict[str, float]:
    if (kinds := outcome.categories) is None:
        return {}
    codes, people = kinds.codes[outcome.values == 0], people[outcome.values == 0]
    return {kinds.groups[code]: float(people[codes == code].sum()) for code in np.unique(codes)}


def people_in(
    table: Table, raw: RawColumns, rows: NDArray[np.int64], setup: Setup
) -> NDArray[np.int64]:
    """For each combination, once it is sure that none is a row of totals."""
    people, sizes = rows, None
    for name, column in raw:
        if (role := ROLES[name]).counts_people and role.read:
            sizes = np.asarray(role.read(column, table.notation, setup))
            people = _people(rows * sizes)
    if table.reading.skip_last is None:
        groups = [column for role, column in raw if ROLES[role].kept == "attribute"]
        check_total_groups(groups, rows, sizes)
    return people


def _people(people: NDArray[np.float64]) -> NDArray[np.int64]:
    if people.sum() > MAX_PEOPLE:
        raise InputError(f"The counts add up to more than the limit of {MAX_PEOPLE:,} people.")
    return people.astype(np.int64)


def _with_codes(read: ReadColumn, column: Column) -> ReadColumn:
    codes = column.values.fill_null(MISSING).to_numpy().astype(np.int32)
    examples = np.zeros(read.finest.max() + 2, dtype=np.intp)
    examples[read.finest] = np.arange(len(read.finest))

    def decoded(values: NDArray[np.int32]) -> NDArray[np.int32]:
        return np.append(values[examples[:-1]], np.int32(MISSING)).take(codes)

    grouping = replace(read.grouping, codes=decoded(read.grouping.codes))
    return read._replace(
        grouping=grouping, levels=None if read.levels is None else decoded(read.levels)
    )


def read_attribute(
    table: Table,
    role: str,
    raw: Column,
    people: NDArray[np.int64],
    heads: NDArray[Any],
    setup: Setup,
    edges: Mapping[str, Sequence[str]],
    fewest_groups: int = 1,
) -> ReadColumn:
    exact = unbanded(table, setup.columns.control, edges)
    fewest = fewest_groups if role == "group" else 1
    most = table.reading.max_groups or (MAX_CONTROL_LEVELS if role == "control" else None)
    raw = with_unsigned_zero(raw)
    unknowns = unknowns_in(role, raw.name, setup)
    if role == "control":
        unknowns = control_unknowns(raw, unknowns)
    column, notes = blanked(raw, unknowns, few=raw.values.dtype == pl.String)
    if notes and raw.name not in edges and count_groups(column, people) < fewest:
        # The words stay a group, so that the audit runs. A check then holds it back.
        column, notes = blanked(raw, replace(unknowns, usual=None))
    cut = Cut(edges.get(column.name, ()))
    if role == "control" and not cut.edges and column.name not in exact:
        cut = cut_of(column, heads, table.notation, alone=len(setup.columns.control) == 1)
    if cut.edges:
        grouping = read_bands(column, cut.edges, people, table.notation, fewest)
    else:
        grouping, merges = read_groups(column, people, most, fewest)
        notes += merges
    control = described(grouping, heads, cut) if role == "control" else None
    if cut.levels is None:
        return ReadColumn(grouping, control, notes)
    numbers = read_numbers(column, table.notation)
    levels = np.where(grouping.codes == MISSING, MISSING, cut.levels.searchsorted(numbers, "right"))
    return ReadColumn(
        grouping, control, notes, Amounts.of(numbers, people), levels.astype(np.int32)
    )
