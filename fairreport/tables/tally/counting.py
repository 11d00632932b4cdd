"""Counting a table into a Tally: count raw values, then clean the distinct ones and merge."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport import progress
from fairreport.errors import InputError, option, quoted
from fairreport.records.audit import NOT_SELECTED
from fairreport.records.findings import Caveat
from fairreport.settings.base import as_tuple
from fairreport.settings.setup import Setup
from fairreport.tables.clean.bands import edges_by_column
from fairreport.tables.clean.categories import with_category_columns
from fairreport.tables.clean.filtering import filter_table
from fairreport.tables.clean.furthest_stage import with_stage_columns
from fairreport.tables.clean.groups import MISSING, lookalike_key
from fairreport.tables.clean.hmda import with_hmda_codes
from fairreport.tables.clean.outcomes import NO, YES
from fairreport.tables.clean.totals import check_repeated_header, header_rows
from fairreport.tables.clean.unknowns import blank_unknown_numbers, check_entries
from fairreport.tables.column import Column
from fairreport.tables.read.opening import open_table
from fairreport.tables.roles import (
    ROLES,
    apply_column_uses,
    attribute_names,
    check_one_role_each,
    named_roles,
    role_descriptions,
    unknowns_in,
)
from fairreport.tables.table import Table
from fairreport.tables.tally.amounts import count_rounded, has_many_amounts
from fairreport.tables.tally.cells import Tally, merge_cells
from fairreport.tables.tally.cleaning import clean_columns, merge_groups, people_in
from fairreport.tables.tally.design_sums import band_controls, count_with_design
from fairreport.tables.tally.margins import join_margins, named_in_rows, without_unnamed
from fairreport.tables.tally.ranks import check_ranking, count_rivals, with_ranks
from fairreport.tables.tally.relative_scores import with_relative_scores
from fairreport.tables.tally.rounded_rates import split_by_rate
from fairreport.tables.tally.rounding import Precision, rounding_for
from fairreport.tables.tally.stages import filter_to_stage, with_applicants
from fairreport.tables.tally.streaming import Scanner, holds_numbers, holds_text, parse_text_scores

Roles = list[tuple[str, str]]
Examiner = Callable[[Table, Setup], Iterable[Caveat]]


def split_by_decision(rows: Tally, table: Table, selected: Column, total: Column) -> Tally:
    """Split each row of a summary table into a cell of the selected and a cell of the rest."""
    sums = dict(rows.sums)
    counted = sums.pop("selected")
    if (excess := counted > rows.counts).any():
        wrong = [column.values.filter(pl.Series(excess)) for column in (selected, total)]
        place, (many, everyone) = table.locate([selected.name, total.name], wrong)
        raise InputError(
            f"{place}, column {quoted(selected.name)}: {quoted(many)} is more than the "
            f"{quoted(everyone)} in column {quoted(total.name)}. "
            f"Check that {option('total')} and {option('selected')} are not swapped."
        )
    chosen = np.nan_to_num(counted).astype(np.int64)
    decisions = np.concatenate([np.ones_like(chosen), np.where(np.isnan(counted), MISSING, 0)])
    return (
        replace(rows, sums=sums, favorable={**rows.favorable, "decision": "selected"})
        .take(np.tile(np.arange(len(chosen)), 2))
        .with_counts(np.concatenate([chosen, rows.counts - chosen]))
        .with_keys(decision=decisions.astype(np.int8))
    )


def with_direction(cells: Tally, favorable: str | tuple[str, ...] | None) -> Tally:
    """Flip a summary table's decisions if `favorable` says that "no" is the good outcome."""
    answers = set(map(lookalike_key, as_tuple(favorable)))
    if answers <= YES:
        return cells
    if not answers <= NO:
        raise InputError(
            f"In a summary table, pass {option('favorable', 'yes')} if {option('selected')} counts "
            f"the favorable outcomes, or {option('favorable', 'no')} if it counts the others."
        )
    values = cells.keys["decision"]
    turned = cells.with_keys(decision=np.where(values == MISSING, values, 1 - values))
    return replace(turned, favorable={**cells.favorable, "decision": NOT_SELECTED})


def count_people(
    data: Any,
    setup: Setup,
    examine: Examiner = lambda *_: (),
    explain: Callable[[Table, Setup], None] = lambda *_: None,
    *,
    groups_only: bool = False,
) -> Tally:
    """Count the people in `data`, which is anything that `open_table` takes.

    `examine` then sees the rows that were counted, with every column, and adds its caveats.
    If they cannot be counted, `explain` sees them instead, and may raise an error with the cause.
    With `groups_only`, no score or decision is needed.
    """
    columns = setup.columns
    table, roles, setup = _open_with_roles(data, setup, groups_only)
    every_row, left_out = table, list[Caveat]()
    if where := table.reading.where:
        table, left_out = filter_table(table, where, setup, columns.count or columns.total)
    if columns.furthest_stage or columns.total:
        derive = with_stage_columns if columns.furthest_stage else with_category_columns
        table, setup = derive(table, setup)
        roles = _counted(named_roles(setup.columns, groups_only))
    all_applicants, fewest = table, 2
    if columns.stage:
        table, noted = filter_to_stage(table, setup)
        left_out += noted
    if later := columns.earlier_stages and not columns.group_probabilities:
        fewest = 0  # A stage may leave one group, and the others are put back below.
    try:
        divided, unknown = with_relative_scores(table, setup)
        cells = _count_within_memory(divided, roles, setup, fewest)
    except InputError:
        explain(table, setup)
        raise
    if later:
        cells = with_applicants(cells, all_applicants, roles, setup)
    notes = (*left_out, *unknown, *cells.notes, *examine(table, setup))
    cells = replace(cells, descriptions=role_descriptions(table, setup))
    tally = merge_cells(replace(cells, notes=notes, read_as=table.resolved))
    progress.stage("Comparing the groups")
    tally = with_ranks(tally, setup.policy, count_rivals(every_row, table, setup))
    return merge_groups(tally, setup.policy.merge, whole=not later)


def _count_within_memory(table: Table, roles: Roles, setup: Setup, fewest: int) -> Tally:
    """Count the table. If it is large and its label is an amount, both numbers are rounded."""
    precision = _precision(setup)
    if not has_many_amounts(table, setup):
        return _count_table(table, roles, setup, fewest, precision)
    coarse, names = replace(precision, coarse=True), [name for _, name in roles]
    return count_rounded(
        table, names, setup, lambda rounded: _count_table(rounded, roles, setup, fewest, coarse)
    )


def _count_table(
    table: Table, roles: Roles, setup: Setup, fewest: int, precision: Precision
) -> Tally:
    """Count the table by sums if it has a design, by a scan of its scores, or by a group-by."""
    columns = setup.columns
    if any(ROLES[role].kept == "addend" for role, _ in roles):
        progress.stage("Counting")
        cells = count_with_design(table, roles, setup, precision, fewest)
        if not cells.resolution and precision.may_round(int(cells.counts.sum())):
            cells = _round_scores(cells, setup, precision)
    elif (
        columns.score
        and not columns.total
        and (holds_numbers(table, columns.score) or holds_text(table, columns.score))
    ):
        cells = _scan_scores(table, columns.score, roles, setup, fewest, precision)
    else:
        progress.stage("Counting")
        raw, rows = table.count_distinct([name for _, name in roles])
        cells = _cells_from_raw(table, roles, raw, rows, setup, fewest)
        if precision.may_round(int(rows.sum())):
            cells = _round_scores(cells, setup, precision)
    return cells


def read_rows(data: Any, setup: Setup, fewest_groups: int = 2) -> Tally:
    """Read a cell for each row, with exact scores: in the table's order, or with the key "row"."""
    table, roles, setup = _open_with_roles(data, setup)
    if table.reading.where or setup.columns.stage:
        setting = "stage" if setup.columns.stage else "where"
        raise InputError(
            f"{option(setting)} cannot be used here, since every row gets a result. "
            "Save the rows that you want as a table of their own."
        )
    table, _ = with_relative_scores(table, setup)
    if any(ROLES[role].kept == "addend" for role, _ in roles):
        cells = count_with_design(table, roles, setup, Precision(0), fewest_groups, every_row=True)
    else:
        raw, rows = table.row_values([name for _, name in roles])
        cells = _cells_from_raw(table, roles, raw, rows, setup, fewest_groups)
    return merge_groups(cells, setup.policy.merge, whole=False)


def _open_with_roles(
    data: Any, setup: Setup, groups_only: bool = False
) -> tuple[Table, Roles, Setup]:
    """Open the data and check its roles. Return the table, the roles to count and the setup."""
    roles = named_roles(setup.columns, groups_only)
    check_ranking(setup)
    table = open_table(data, setup.reading, [name for _, name in roles])
    check_one_role_each(table, roles)
    check_entries(setup, table)
    table = apply_column_uses(table, setup)
    setup = with_hmda_codes(table, setup)
    # A Table that was opened earlier keeps its options, except where new ones are given.
    reading = table.reading.replace(**setup.reading.changed())
    # Wrong bands are refused before counting.
    edges_by_column(table, reading.bands, attribute_names(setup.columns))
    notation = replace(table.notation, stated=reading.decimal)
    return replace(table, reading=reading, notation=notation), _counted(roles), setup


def _counted(roles: Roles) -> Roles:
    """Leave out the roles that are used up before the rows are counted."""
    return [(role, name) for role, name in roles if ROLES[role].kept not in ("filter", "divisor")]


def _cells_from_raw(
    table: Table,
    roles: Roles,
    raw: list[Column],
    rows: NDArray[np.int64],
    setup: Setup,
    fewest_groups: int,
) -> Tally:
    """Read raw combinations of values into cells, splitting those of a summary table."""
    if not len(rows):
        raise InputError(f"There are no rows in {table.source}.")
    check_repeated_header(raw)
    named = [(role, column) for (role, _), column in zip(roles, raw, strict=True)]
    if not setup.columns.total:
        return clean_columns(table, named, rows, setup, fewest_groups)
    by_role = dict(named)
    if (margins := named_in_rows(table, named, rows)) is not None:
        table, named = without_unnamed(table, named, rows, margins)
    cells = clean_columns(table, named, rows, setup, fewest_groups)
    if "rate" in by_role:
        cells = split_by_rate(cells, table, by_role["rate"], by_role["total"], rows, setup)
    else:
        cells = split_by_decision(cells, table, by_role["selected"], by_role["total"])
    cells = with_direction(cells, setup.policy.favorable)
    return cells if margins is None else join_margins(cells, margins)


def _scan_scores(
    table: Table, score: str, roles: Roles, setup: Setup, fewest_groups: int, precision: Precision
) -> Tally:
    """Count a score column in batches, and clean each combination of the other columns once."""
    others = {name: role for role, name in roles if role != "score"}
    span, sizes = setup.policy.score_range, setup.columns.count
    unknowns, is_text = unknowns_in("score", score, setup), holds_text(table, score)
    if not is_text:
        numbers, score_notes = blank_unknown_numbers(table, score, unknowns)
    else:
        try:
            numbers, score_notes = parse_text_scores(table, score, list(others), unknowns, span)
        except InputError:
            # A second header or a row of totals is the likelier cause of a wrong score.
            raw, rows = table.count_distinct(list(others))
            _check_header(table, roles, raw)
            people_in(table, list(zip(others.values(), raw, strict=True)), rows, setup)
            raise
    banded = band_controls(table, setup, table.select_flat)
    scanner = Scanner(numbers, score, span)
    rounding = scanner.choose_rounding(precision, sizes)
    scan = scanner.count(list(others), rounding, "Counting", banded.recode)
    if is_text:
        _check_header(table, roles, scan.columns)
    named, rows = list(zip(others.values(), scan.columns, strict=True)), scan.rows
    combinations = clean_columns(
        table, named, rows, setup, fewest_groups, score_notes=score_notes, coded=banded.attributes
    )
    ids, scores, counts = scan.cells
    # Each combination's sums are shared among its scores, by their numbers of rows.
    sums = {
        role: (totals // rows if role == "count" else totals / rows)[ids] * counts
        for role, totals in combinations.sums.items()
    }
    cells = replace(combinations, sums={}).take(ids).with_keys(score=scores)
    return replace(cells, sums=sums, resolution=scan.resolution)


def _check_header(table: Table, roles: Roles, others: list[Column]) -> None:
    """Refuse a repeated header. Scores are read again only if the other columns show one."""
    if not header_rows(others).any():
        return
    names = [name for _, name in roles]
    for batch in table.batches(table.select_flat(names)):
        check_repeated_header(list(map(table.column, names, batch)))


def _precision(setup: Setup) -> Precision:
    threshold = setup.policy.threshold
    cutoff = "median" if threshold is None else threshold
    if setup.policy.resolution is None and (setup.exact_medians or setup.policy.scale == "log"):
        return Precision(0)
    return Precision(setup.policy.resolution, None if setup.columns.decision else cutoff)


def _round_scores(cells: Tally, setup: Setup, precision: Precision) -> Tally:
    """Round the scores that could not be rounded while they were counted."""
    scores = cells.scores
    if scores is None:
        return cells
    extremes = float(np.fmin.reduce(scores)), float(np.fmax.reduce(scores))
    rounding = rounding_for(
        precision,
        extremes,
        setup.policy.score_range,
        lambda trial: (trial.rounded(scores), cells.counts),
        lambda rows: scores[:rows],
    )
    if rounding is None:
        return cells
    return replace(cells.with_keys(score=rounding.rounded(scores)), resolution=rounding.step)
