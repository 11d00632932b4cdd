"""Reading raw columns into the cells of a Tally, each as its role says, and merging groups."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport.errors import InputError, listing, option, quoted, suggestion
from fairreport.records.audit import Control
from fairreport.records.findings import Caveat
from fairreport.settings.policy import Merges
from fairreport.settings.setup import Setup
from fairreport.tables.clean.bands import (
    Binning,
    choose_bands,
    control_unknowns,
    describe_control,
    edges_by_column,
    read_bands,
    unbanded_controls,
)
from fairreport.tables.clean.groups import (
    MISSING,
    Grouping,
    Outcome,
    count_groups,
    lookalike_key,
    read_groups,
    with_unsigned_zero,
)
from fairreport.tables.clean.outcomes import NO
from fairreport.tables.clean.totals import check_total_groups
from fairreport.tables.clean.unknowns import blank_unknowns
from fairreport.tables.column import Column
from fairreport.tables.limits import MAX_CONTROL_LEVELS, MAX_PEOPLE
from fairreport.tables.numbers import read_numbers
from fairreport.tables.roles import ROLES, unknowns_in
from fairreport.tables.table import Table, header_key
from fairreport.tables.tally.cells import Amounts, Tally

RawColumns = Sequence[tuple[str, Column]]


def with_categories(cells: Tally, decisions: Outcome, setup: Setup) -> Tally:
    """Add the decision's own values as the key "category", if the audit compares them.

    If no favorable value was given, the commonest stands in for it.
    """
    categories = decisions.categories
    names: tuple[str, ...]
    if categories is None:
        # The values are spellings of yes and no, of which the no may be the favorable one.
        yes = (decisions.values == 1) != (decisions.favorable.casefold() in NO)
        names = "no", "yes"
        codes = np.where(decisions.values == MISSING, MISSING, yes).astype(np.int32)
    else:
        names, codes = categories.groups, categories.codes
    if not (len(names) > 2 or setup.policy.max_total_variation):
        return cells
    cells = replace(cells.with_keys(category=codes), categories=names)
    if decisions.favorable:
        return cells
    known = codes != MISSING
    commonest = int(np.bincount(codes[known], cells.counts[known]).argmax())
    favored = np.where(known, codes == commonest, MISSING).astype(np.int8)
    stated = {**cells.favorable, "decision": names[commonest]}
    return replace(cells.with_keys(decision=favored), favorable=stated, favorable_stands_in=True)


class ParsedAttribute(NamedTuple):
    """A group, `by` or control column, once it is read."""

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


def clean_columns(
    table: Table,
    raw: RawColumns,
    rows: NDArray[np.int64],
    setup: Setup,
    fewest_groups: int,
    heads: NDArray[Any] | None = None,
    score_notes: Sequence[Caveat] = (),
    coded: Mapping[str, ParsedAttribute] | None = None,
) -> Tally:
    """Read raw combinations of values into a Tally, with a cell for each, not yet merged.

    `raw` has each role's values, and `rows` says how many rows have each combination.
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
            column, unknown_notes = blank_unknowns(column, unknowns_in(name, column.name, setup))
            values = role.read(column, table.notation, setup)
            notes += unknown_notes
            if isinstance(values, Outcome):
                keys[name], outcomes[name] = values.values, values
            elif role.kept == "key":
                keys["actual" if name == "label" else name] = values
            else:
                sums[name] = rows * values
    heads = sums["count"] if heads is None else heads
    edges = edges_by_column(table, table.reading.bands, [column.name for _, column in groups])
    parsed = [
        _with_codes(coded[column.name], column)
        if coded and column.name in coded
        else read_attribute(table, role, column, people, heads, setup, edges, fewest_groups)
        for role, column in groups
    ]
    attributes = tuple(column.grouping for column in parsed)
    keys |= {
        f"amount {column.grouping.name}": column.levels
        for column in parsed
        if column.levels is not None
    }
    controls = tuple(column.control for column in parsed if column.control)
    noted = [note for column in parsed for note in column.notes]
    rows_of_counts = int(rows.sum()) if any(ROLES[role].counts_people for role, _ in raw) else None
    favorable = {name: outcome.favorable for name, outcome in outcomes.items()}
    unfavorable = {name: _count_unfavorable(outcome, heads) for name, outcome in outcomes.items()}
    cells = Tally(attributes, keys, sums, favorable, unfavorable, (*noted, *notes))
    amounts = {column.grouping.name: column.amounts for column in parsed if column.amounts}
    cells = replace(cells, rows_of_counts=rows_of_counts, controls=controls, amounts=amounts)
    return with_categories(cells, outcomes["decision"], setup) if "decision" in outcomes else cells


def _count_unfavorable(outcome: Outcome, people: NDArray[Any]) -> dict[str, float]:
    """Count the people with each unfavorable value, unless the values are a yes and a no."""
    if (categories := outcome.categories) is None:
        return {}
    codes, people = categories.codes[outcome.values == 0], people[outcome.values == 0]
    return {
        categories.groups[code]: float(people[codes == code].sum()) for code in np.unique(codes)
    }


def people_in(
    table: Table, raw: RawColumns, rows: NDArray[np.int64], setup: Setup
) -> NDArray[np.int64]:
    """Count the people in each combination of values, and refuse a row of totals."""
    people, sizes = rows, None
    for name, column in raw:
        if (role := ROLES[name]).counts_people and role.read:
            sizes = np.asarray(role.read(column, table.notation, setup))
            people = _whole_people(rows * sizes)
    if table.reading.skip_last is None:
        groups = [column for role, column in raw if ROLES[role].kept == "attribute"]
        check_total_groups(groups, rows, sizes)
    return people


def _whole_people(people: NDArray[np.float64]) -> NDArray[np.int64]:
    """Convert counts to integers, and refuse a total over the limit."""
    if people.sum() > MAX_PEOPLE:
        raise InputError(f"The counts add up to more than the limit of {MAX_PEOPLE:,} people.")
    return people.astype(np.int64)


def _with_codes(attribute: ParsedAttribute, column: Column) -> ParsedAttribute:
    """Spread an attribute that was read earlier over a column that now holds its codes."""
    codes = column.values.fill_null(MISSING).to_numpy().astype(np.int32)
    examples = np.zeros(attribute.finest.max() + 2, dtype=np.intp)
    examples[attribute.finest] = np.arange(len(attribute.finest))

    def decoded(values: NDArray[np.int32]) -> NDArray[np.int32]:
        return np.append(values[examples[:-1]], np.int32(MISSING)).take(codes)

    grouping = replace(attribute.grouping, codes=decoded(attribute.grouping.codes))
    return attribute._replace(
        grouping=grouping, levels=None if attribute.levels is None else decoded(attribute.levels)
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
) -> ParsedAttribute:
    """Read a group, `by` or control column as names or as bands."""
    exact = unbanded_controls(table, setup.columns.control, edges)
    fewest = fewest_groups if role == "group" else 1
    most = table.reading.max_groups or (MAX_CONTROL_LEVELS if role == "control" else None)
    raw = with_unsigned_zero(raw)
    unknowns = unknowns_in(role, raw.name, setup)
    if role == "control":
        unknowns = control_unknowns(raw, unknowns)
    column, notes = blank_unknowns(raw, unknowns, few=raw.values.dtype == pl.String)
    if notes and raw.name not in edges and count_groups(column, people) < fewest:
        # Too few groups would be left, so the usual words stay a group. A doubt holds a pass back.
        column, notes = blank_unknowns(raw, replace(unknowns, usual=None))
    binning = Binning(edges.get(column.name, ()))
    if role == "control" and not binning.edges and column.name not in exact:
        binning = choose_bands(column, heads, table.notation, alone=len(setup.columns.control) == 1)
    if binning.edges:
        grouping = read_bands(column, binning.edges, people, table.notation, fewest)
    else:
        grouping, merges = read_groups(column, people, most, fewest)
        notes += merges
    control = describe_control(grouping, heads, binning) if role == "control" else None
    if binning.levels is None:
        return ParsedAttribute(grouping, control, notes)
    numbers = read_numbers(column, table.notation)
    levels = np.where(
        grouping.codes == MISSING, MISSING, binning.levels.searchsorted(numbers, "right")
    )
    return ParsedAttribute(
        grouping, control, notes, Amounts.of(numbers, people), levels.astype(np.int32)
    )


def merge_groups(tally: Tally, merges: Merges, *, whole: bool = True) -> Tally:
    """Combine groups as the setting `merge` says.

    Unless these are the `whole` data, they may lack some of the groups that it names.
    """
    attributes, sums, notes = list(tally.attributes), dict(tally.sums), list(tally.notes)
    names = [attribute.name for attribute in attributes]
    name_keys = list(map(header_key, names))
    for name, wanted in merges.items():
        if header_key(name) not in name_keys:
            raise InputError(
                f"{option('merge')} names the attribute {quoted(name)}, but the audit has "
                f"{listing(names)}.{suggestion(name, names)}"
            )
        index = name_keys.index(header_key(name))
        old = attributes[index]
        renamed = _new_names(old, wanted, whole)
        groups = tuple(dict.fromkeys(renamed))
        codes = np.array([*map(groups.index, renamed), MISSING], dtype=np.int32)
        if old.probable:
            attributes[index] = replace(old, groups=groups)
            sums = {
                key: _merge_probability_sums(key, values, codes[:-1])
                for key, values in sums.items()
            }
        else:
            attributes[index] = replace(old, groups=groups, codes=codes[old.codes])
        for new in wanted:
            members = (
                group for group, target in zip(old.groups, renamed, strict=True) if target == new
            )
            notes.append(Caveat(code="merged_groups", attribute=old.name, names=(new, *members)))
    first = len(attributes) - len(tally.controls)
    controls = tuple(
        map(_merged_control, tally.controls, tally.attributes[first:], attributes[first:])
    )
    return replace(
        tally, attributes=tuple(attributes), sums=sums, notes=tuple(notes), controls=controls
    )


def _merged_control(control: Control, old: Grouping, new: Grouping) -> Control:
    rare = set(old.groups) - set(control.levels)
    levels = tuple(group for group in new.groups if group not in rare)
    changes = {"levels": levels, "rare_levels": len(new.groups) - len(levels), "equal_parts": None}
    changes |= {"banded": control.banded or control.balanced, "balanced": False}
    return control if new is old else control.model_copy(update=changes)


def _new_names(attribute: Grouping, wanted: dict[str, tuple[str, ...]], whole: bool) -> list[str]:
    """Return each group's name after merging, and refuse merges that do not fit the data."""
    present, new = list(map(lookalike_key, attribute.groups)), dict[str, str]()
    for name, groups in wanted.items():
        for group in groups:
            if whole and lookalike_key(group) not in present:
                raise InputError(
                    f"{option('merge')} names the group {quoted(group)}, which is not in the data. "
                    f"The groups are {listing(attribute.groups)}."
                    f"{suggestion(group, attribute.groups)}"
                )
            if new.setdefault(lookalike_key(group), name) != name:
                raise InputError(f"{option('merge')} puts {quoted(group)} into two groups.")
    renamed = [new.get(key, group) for key, group in zip(present, attribute.groups, strict=True)]
    kept = [lookalike_key(name) for name in wanted] + [key for key in present if key not in new]
    for name in wanted:
        if kept.count(lookalike_key(name)) > 1:
            raise InputError(
                f"{option('merge')} makes a group {quoted(name)}, and there is one of that name "
                "already. Choose another name, or merge that group too."
            )
    if whole and len(set(renamed)) < 2:
        raise InputError(
            f"{option('merge')} leaves only one group of {quoted(attribute.name)}. "
            "Keep at least one group out of it."
        )
    return renamed


def _merge_probability_sums(
    name: str, sums: NDArray[Any], codes: NDArray[np.int32]
) -> NDArray[Any]:
    """Add up the columns of a sum over probabilities, for the groups that are merged.

    A merged group's probability is the sum of its parts', which carries over to each sum.
    """
    if sums.ndim == 1:
        return sums
    into = np.eye(codes.max() + 1)[codes]
    if not name.startswith(("moments", "products")):
        return np.asarray(sums @ into)
    (i, j), (k, m) = np.triu_indices(len(into)), np.triu_indices(into.shape[1])
    pairs = into[i][:, k] * into[j][:, m] + (i != j)[:, None] * into[j][:, k] * into[i][:, m]
    return np.asarray(sums @ pairs)
