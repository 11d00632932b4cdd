"""Auditing one stage of a process, such as an interview, on the people who reached it."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fairreport.errors import InputError, option, quoted
from fairreport.records.findings import Caveat
from fairreport.settings.setup import Setup
from fairreport.tables.clean.filtering import filter_rows, holds_any
from fairreport.tables.clean.groups import MISSING, Grouping, lookalike_key
from fairreport.tables.clean.outcomes import read_outcome
from fairreport.tables.clean.unknowns import blank_unknowns
from fairreport.tables.column import Column
from fairreport.tables.numbers import read_counts
from fairreport.tables.roles import ROLES, unknowns_in
from fairreport.tables.table import Table
from fairreport.tables.tally.cells import Tally, merge_cells
from fairreport.tables.tally.cleaning import clean_columns, merge_groups


def filter_to_stage(table: Table, setup: Setup) -> tuple[Table, list[Caveat]]:
    """Keep the rows that passed every stage before the decision, and note the rest."""
    stages, sizes, earlier = setup.columns.stage, setup.columns.count, setup.columns.earlier_stages
    raw, people = table.count_distinct([*stages, *filter(None, [sizes])])
    if sizes:
        people = people * read_counts(raw.pop(), table.notation, required=True).astype(np.int64)
    passed = [_passed(column, setup) for column in raw]
    for (before, passed_before), (after, passed_after) in pairwise(zip(raw, passed, strict=True)):
        if (skipped := passed_after & ~passed_before & (people > 0)).any():
            raise _out_of_order(table, before, after, skipped)
    if not earlier:
        return table, []
    last, went_on = raw[len(earlier) - 1], passed[len(earlier) - 1]
    if not people[went_on].any():
        raise InputError(
            f"Nobody passed {quoted(last.name)}, so nobody reached the stages after it. "
            f"Leave them out of {option('stage')}, or check {option('favorable')}."
        )
    values, position = last.values.unique().sort(), table.position(last.name)
    test = holds_any(table, values, _passed(replace(last, values=values), setup), str(position))
    note = Caveat(code="stage_not_reached", names=earlier, count=int(people[~went_on].sum()))
    return filter_rows(table, [position], test), [note]


def _passed(column: Column, setup: Setup) -> NDArray[np.bool_]:
    known, _ = blank_unknowns(column, unknowns_in("decision", column.name, setup))
    return np.asarray(read_outcome(known, setup.policy.favorable, "favorable").values == 1)


def _out_of_order(
    table: Table, before: Column, after: Column, wrong: NDArray[np.bool_]
) -> InputError:
    columns = before, after
    place, (first, second) = table.locate(
        [column.name for column in columns], [column.values.filter(wrong) for column in columns]
    )
    return InputError(
        f"{place}: {quoted(after.name)} is {quoted(second)}, but {quoted(before.name)} is "
        f"{'empty' if first is None else quoted(first)}. Nobody can pass a stage without passing "
        f"the one before it. Check the order of {option('stage')}, and correct such rows. If some "
        f"people may skip a stage, audit them apart with {option('where')}."
    )


def with_applicants(
    cells: Tally, table: Table, roles: list[tuple[str, str]], setup: Setup
) -> Tally:
    """Give a later stage's cells the groups of the whole table, so that none drops out unseen."""
    wanted = [(r, name) for r, name in roles if ROLES[r].kept == "attribute" or r == "count"]
    raw, rows = table.count_distinct([name for _, name in wanted])
    named = [(role, column) for (role, _), column in zip(wanted, raw, strict=True)]
    everyone = clean_columns(table, named, rows, setup, fewest_groups=2)
    groups = len(setup.columns.group)
    widened = map(_recode_to, cells.attributes, everyone.attributes[:groups])
    after_merges = merge_groups(everyone, setup.policy.merge).attributes[:groups]
    applicants = merge_cells(Tally(after_merges, {}, everyone.sums))
    return replace(cells, attributes=(*widened, *cells.attributes[groups:]), applicants=applicants)


def _recode_to(part: Grouping, whole: Grouping) -> Grouping:
    """Recode an attribute by the groups of `whole`, which include its own."""
    code_of = {lookalike_key(name): code for code, name in enumerate(whole.groups)}
    codes = [code_of.get(lookalike_key(name), MISSING) for name in part.groups]
    return replace(whole, codes=np.array([*codes, MISSING], dtype=np.int32)[part.codes])
