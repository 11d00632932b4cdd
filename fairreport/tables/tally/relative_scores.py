"""The score divided by another column, such as a premium over the expected loss."""

from collections.abc import Sequence
from dataclasses import replace

import narwhals as nw

from fairreport.errors import InputError, option, quoted
from fairreport.records.findings import Caveat
from fairreport.settings.setup import Setup
from fairreport.tables.clean.unknowns import blank_unknown_numbers
from fairreport.tables.roles import unknowns_in
from fairreport.tables.table import Frame, Table
from fairreport.tables.tally.design_rows import as_float
from fairreport.tables.tally.streaming import holds_numbers, holds_text, parse_text_scores


def with_relative_scores(table: Table, setup: Setup) -> tuple[Table, list[Caveat]]:
    """Divide the score column by `relative_to`, in the engine that holds the data.

    Where either is missing, so is the result. The notes name the values that meant "not known".
    """
    score, divisor = setup.columns.score, setup.columns.relative_to
    if not (score and divisor):
        return table, []
    if setup.policy.unit:
        raise InputError(
            f"{quoted(score)} over {quoted(divisor)} is a plain number, such as 1.2, with no unit. "
            f"Leave out {option('unit')}."
        )
    table, notes = with_numeric_operands(table, setup)
    above, below = table.position(score), table.position(divisor)
    _check_divisors(table, divisor)

    def fetch(positions: Sequence[int]) -> Frame:
        if above not in positions:
            return table.fetch(positions)
        frame = table.fetch(sorted({*positions, below}))
        quotient = as_float(frame, str(above)) / as_float(frame, str(below)).fill_nan(None)
        return frame.with_columns(quotient.alias(str(above))).select(*map(str, positions))

    return replace(table, fetch=fetch), notes


def with_numeric_operands(table: Table, setup: Setup) -> tuple[Table, list[Caveat]]:
    """Turn the score and its divisor into numbers, and note the values that meant "not known"."""
    score, divisor, audited = setup.columns.score, setup.columns.relative_to, setup.columns.names
    assert score
    assert divisor
    undivided = replace(setup, columns=setup.columns.replace(relative_to=None))
    table, score_notes = _as_numbers(table, "score", score, audited, undivided)
    table, divisor_notes = _as_numbers(table, "relative_to", divisor, audited, setup)
    return table, [*score_notes, *divisor_notes]


def _as_numbers(
    table: Table, role: str, name: str, audited: Sequence[str], setup: Setup
) -> tuple[Table, list[Caveat]]:
    """Turn one of the audited columns into numbers, with nulls for its unknown values."""
    unknowns, key = unknowns_in(role, name, setup), str(table.position(name))
    if holds_numbers(table, name):
        return blank_unknown_numbers(table, name, unknowns)
    if not holds_text(table, name):
        # The whole of a column decides how its text is read, so no other engine can do that.
        rows = nw.from_native(table.collect(table.select_flat(audited)).lazy())
        texts = rows.with_columns(nw.col(key).cast(nw.String))
        table = replace(table, fetch=lambda positions: texts.select(*map(str, positions)))
    others = [other for other in audited if other != name]
    return parse_text_scores(table, name, others, unknowns, None)


def _check_divisors(table: Table, name: str) -> None:
    """Refuse the first row whose divisor is zero, negative or infinite."""
    divisor = nw.col(str(table.position(name)))
    wrong = (divisor <= 0) | (divisor.cast(nw.Float64) == float("inf"))
    if len(values := table.collect(table.select_flat([name]).filter(wrong).head(1)).to_series()):
        place, _ = table.locate([name], [values])
        raise InputError(
            f"{place}, column {quoted(name)}: the score cannot be divided by "
            f"{float(values[0]):g}. {option('relative_to')} needs a finite number above 0. Correct "
            f"it, or leave such rows out with {option('where', f'{name}>0')}."
        )
