"""A table written back with a repaired score, and every other cell as it was."""

import datetime
import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairreport import progress
from fairreport.errors import InputError, OutputError, listing, option, quoted
from fairreport.output.spreadsheets import workbook
from fairreport.repair.what_if import repair_scores
from fairreport.settings.setup import Setup
from fairreport.stats.barycenter import RepairMethod
from fairreport.tables.table import Table
from fairreport.tables.tally.cells import merge_cells
from fairreport.tables.tally.counting import count_people, read_rows
from fairreport.tables.tally.ranks import refuse_for_repair

SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", ".arrow", ".json", ".jsonl")
_WHOLE = "-?(0|[1-9][0-9]*)"


@dataclass(frozen=True)
class RepairedColumn:
    """Repaired scores, with what the command should warn of."""

    values: pl.Series
    ungrouped: int
    fitted_on_itself: bool


@progress.display("Repairing")
def repaired_column(
    table: Table,
    fit: Table | None,
    setup: Setup,
    amount: float,
    method: RepairMethod,
    seed: int,
    split_ties: bool,
) -> RepairedColumn:
    """Repair a table's scores, by a repair that is fitted on `fit` or else on the table itself."""
    refuse_for_repair(setup)
    # New rows may all be of one group, or be one person.
    people = read_rows(table, setup, fewest_groups=2 if fit is None else 0)
    itself = merge_cells(people)
    fitted = itself if fit is None else count_people(fit, setup)
    if fitted.scores is None or np.isnan(fitted.scores).all():
        raise InputError(f"There are no scores to fit on. Check {option('score')}.")
    repaired = repair_scores(fitted, people, np.random.RandomState(seed), split_ties=split_ties)
    if repaired.unfitted:
        raise InputError(
            f"The repair was fitted on no scores of {listing(repaired.unfitted)}, so it cannot "
            f"repair them. Give {option('fit')} a file that has every group."
        )
    values = pl.Series(repaired.at(amount, method)).fill_nan(None)
    return RepairedColumn(values, repaired.ungrouped, fitted.digest == itself.digest)


def check_single_file(table: Table) -> None:
    """Refuse a table that is a set of files."""
    if table.in_parts:
        raise InputError(
            f"{table.source} is a set of files, and only one file can be written back. "
            "Give each part in turn."
        )


def with_column(table: Table, added: pl.Series, suffix: str, like: str) -> bytes:
    """Write a table with one more column, in the format that `suffix` names.

    In a text file, the new numbers take the decimal mark of the column `like`.
    """
    check_single_file(table)
    if added.name in table.columns:
        raise InputError(
            f"There is already a column {quoted(added.name)} in {table.source}. "
            f"Name the new one with {option('column')}."
        )
    frame, names, out = table.frame(), [*table.columns, added.name], io.BytesIO()
    model = frame.to_series(table.position(like))
    if table.stored:
        columns = table.stored()
        if suffix == ".xlsx":
            return workbook({"Data": (names, zip(*columns, added, strict=True))})
        frame = pl.DataFrame(list(map(_as_stored, frame, columns)))
    try:
        if suffix in (".csv", ".tsv"):
            if table.stored:
                frame = frame.with_columns(
                    pl.col(pl.Datetime).dt.to_string("%F %T%.f"),
                    pl.col(pl.Time).dt.to_string("%T%.f"),
                )
            return _write_delimited(
                frame.with_columns(_as_text(added, model, table)), names, suffix, table
            )
        frame = frame.with_columns(*map(_as_numbers, frame) if table.separator else (), added)
        if suffix == ".xlsx":
            return workbook({"Data": (names, frame.iter_rows())})
        if suffix == ".parquet":
            frame.write_parquet(out)
        elif suffix == ".arrow":
            frame.write_ipc(out)
        elif suffix == ".json":
            frame.write_json(out)
        else:
            frame.write_ndjson(out)
    except pl.exceptions.PolarsError as error:
        reason = quoted(str(error).partition("\n")[0])
        raise OutputError(
            f"The table cannot be written as {suffix}: {reason}. Try .parquet."
        ) from None
    return out.getvalue()


def _as_stored(read: pl.Series, cells: list[object]) -> pl.Series:
    """Restore a workbook's column to dates, times or booleans, if all its cells are of one kind."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds in ({bool}, {datetime.date}, {datetime.time}):
        return pl.Series(read.name, cells)
    if kinds and kinds <= {datetime.date, datetime.datetime}:
        return pl.Series(read.name, cells, pl.Datetime, strict=False)
    return read


def _as_numbers(column: pl.Series) -> pl.Series:
    """Convert a text column to numbers, if no digit would be lost. A code such as 007 stays."""
    if column.dtype != pl.String:
        return column
    cells = column.replace("", None)
    for kind, pattern in ((pl.Int64, _WHOLE), (pl.Float64, _WHOLE + r"(\.[0-9]+)?")):
        numbers = cells.cast(kind, strict=False)
        if (
            cells.str.contains(f"^{pattern}$").all()
            and cells.count()
            and _same_digits(cells, numbers)
        ):
            return numbers
    return column


def _same_digits(cells: pl.Series, numbers: pl.Series) -> bool:
    """Tell whether numbers print as the cells that they came from, but for trailing zeros."""
    written = (
        column.cast(pl.String).str.replace(r"\.0*$|(\.[0-9]*[1-9])0+$", "${1}")
        for column in (cells, numbers)
    )
    return next(written).equals(next(written))


def _as_text(numbers: pl.Series, model: pl.Series, table: Table) -> pl.Series:
    """Format numbers with the decimal mark that the table uses."""
    text = numbers.cast(pl.String)
    commas = table.separator == ";" and model.dtype == pl.String and model.str.contains(",").any()
    return (
        text.str.replace(".", ",", literal=True) if commas or table.reading.decimal == "," else text
    )


def _write_delimited(frame: pl.DataFrame, names: Sequence[str], suffix: str, table: Table) -> bytes:
    separator = (
        "\t" if suffix == ".tsv" else table.separator if table.separator in (";", "|") else ","
    )
    header = pl.DataFrame([names], orient="row", schema=dict.fromkeys(frame.columns, pl.String))
    parts = (part.write_csv(separator=separator, include_header=False) for part in (header, frame))
    text = "".join(parts)
    # Without the mark, Excel reads UTF-8 as the machine's own code page.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")
