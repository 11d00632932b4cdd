"""Reading one column of the last stage reached as a column of yes and no for each stage."""

from dataclasses import replace

import narwhals as nw
import numpy as np
import polars as pl

from fairreport.errors import InputError, listing, option, quoted, suggestion
from fairreport.settings.base import as_tuple
from fairreport.settings.columns import Columns
from fairreport.settings.reading import Condition
from fairreport.settings.setup import Setup
from fairreport.tables.clean.derived import with_columns
from fairreport.tables.clean.filtering import holds_any
from fairreport.tables.clean.groups import BLANK_NAMES, MISSING, lookalike_key, spelling
from fairreport.tables.clean.outcomes import YES
from fairreport.tables.column import Column
from fairreport.tables.table import Table, header_key


def stage_key(value: object) -> str:
    """Return the key that matches a stage, whatever its letter case and spacing."""
    return header_key(lookalike_key(value))


def with_stage_columns(table: Table, setup: Setup) -> tuple[Table, Setup]:
    """Add a column for each stage that says who reached it, and a setup that names those."""
    columns = setup.columns
    _check_settings(setup)
    position = table.position(name := columns.furthest_stage or "")
    (column,), _ = table.count_distinct([name])
    column = replace(column, values=column.values.sort())
    order = {stage_key(stage): number for number, stage in enumerate(columns.stage)}
    texts = column.values.cast(pl.String).fill_null("")
    reached = np.array([order.get(stage_key(text), MISSING) for text in texts])
    if (reached == MISSING).any():
        raise _not_a_stage(column, pl.Series(reached == MISSING), columns)
    added = {
        stage: nw.when(holds_any(table, column.values, reached >= number, str(position)))
        .then(nw.lit("yes"))
        .otherwise(nw.lit("no"))
        for number, stage in enumerate(columns.audited_stages, 1)
    }
    plain = columns.replace(furthest_stage=None, stage=columns.audited_stages)
    return with_columns(table, [position], added), replace(setup, columns=plain)


def _check_settings(setup: Setup) -> None:
    """Refuse stages that repeat or share a name with an audited column, and another direction."""
    columns = setup.columns
    if len(set(map(stage_key, columns.stage))) < len(columns.stage):
        raise InputError(f"{option('stage')} lists a stage twice: {listing(columns.stage)}.")
    for stage in columns.audited_stages:
        if header_key(stage) in map(header_key, columns.names):
            raise InputError(
                f"{quoted(stage)} is both a stage and a column of the audit. Rename the column."
            )
    if not set(map(lookalike_key, as_tuple(setup.policy.favorable))) <= YES:
        raise InputError(
            f"With {option('furthest_stage')}, reaching a stage is the favorable outcome. "
            f"Leave out {option('favorable')}."
        )


def _not_a_stage(column: Column, wrong: pl.Series, columns: Columns) -> InputError:
    """Build the error for the first row whose value is blank, or is none of the stages."""
    value = spelling(column.locate(column.values.filter(wrong))[1] or "")
    if value in BLANK_NAMES:
        without = option("where", str(Condition.without(column.name, ["?"])))
        complaint = (
            f"does not say how far this application got. Fill it in, with "
            f"{quoted(columns.stage[0])} if it passed no stage, or leave such rows out with "
            f"{without}."
        )
    else:
        others = [
            spelling(text) for text in column.values.filter(wrong).cast(pl.String).drop_nulls()
        ]
        others = [text for text in others if text != value and text not in BLANK_NAMES]
        complaint = (
            f"is none of the stages {listing(columns.stage, 12)}."
            + f" Nor is {listing(others, 8)}." * bool(others)
            + f"{suggestion(value, columns.stage)} If it is a stage, add it to {option('stage')} "
            f"in its place. The first is the one that everyone reached. If it says how an "
            f"application ended, write the last stage that was reached instead. Leaving such rows "
            f"out with {option('where')} would hide any hires and rejections among them."
        )
    return column.refusal(wrong, complaint)
