"""fairreport repair"""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from fairreport.cli.issuing import Overwrite, data_inputs
from fairreport.cli.options import single_column, used_flags, with_flags
from fairreport.errors import InputError, quoted
from fairreport.settings.columns import Columns
from fairreport.settings.policy import Policy
from fairreport.settings.reading import Reading
from fairreport.settings.setup import Setup


class RepairKind(StrEnum):
    GEOMETRIC = "geometric"
    RANDOM = "random"


@with_flags(Reading)
def repair(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE",
            help="One file of CSV, Excel, Parquet, Arrow or JSON, or - for standard input.",
            show_default=False,
        ),
    ],
    score: Annotated[list[str], typer.Option(metavar="COL", help="The scores to repair.")],
    group: Annotated[
        list[str], typer.Option(metavar="COL", help="Each person's group. Repeat it for several.")
    ],
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .csv, .tsv, .xlsx, .parquet, .arrow, .json or .jsonl file.",
        ),
    ],
    amount: Annotated[
        float, typer.Option(metavar="NUMBER", help="From 0 (none) to 1 (full repair).")
    ] = 1.0,
    fit: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Other people's scores, to fit the repair on."),
    ] = None,
    method: Annotated[
        RepairKind,
        typer.Option(help="Move everyone part of the way, or a random share all the way."),
    ] = RepairKind.GEOMETRIC,
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, help="For ties and random repair.")
    ] = 0,
    split_ties: Annotated[
        bool, typer.Option(help="Spread equal scores over their ranks at random.")
    ] = True,
    column: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The new column. Default: the score's name and _repaired."
        ),
    ] = None,
    overwrite: Overwrite = False,
    unknown: Annotated[
        list[str] | None,
        typer.Option(metavar="[COL=]VALUE", help='A value that means "not known".'),
    ] = None,
    known: Annotated[
        list[str] | None, typer.Option(metavar="[COL=]VALUE", help="One that only looks so.")
    ] = None,
    **settings: Any,
) -> None:
    """Add a column of scores moved toward a shared distribution.

    Repair uses the protected attribute at decision time, which some laws forbid (for US
    employment tests, 42 U.S.C. 2000e-2(l)).

    \b
    For example:
      fairreport repair scores.csv --score score --group sex \\
        --fit last-year.csv -o repaired.csv
    """
    from fairreport.cli.outputs import print_written
    from fairreport.output.inputs import read_if_piped
    from fairreport.output.writing import check_targets, write_files
    from fairreport.repair.repaired_table import (
        SUFFIXES,
        check_single_file,
        repaired_column,
        with_column,
    )
    from fairreport.report.wording.words import REPAIR_WARNING, people
    from fairreport.tables.read.opening import open_table

    if not 0 <= amount <= 1:
        raise InputError(f"--amount is {amount:g}. Give a number from 0 to 1.")
    data, fit_data = read_if_piped(file), read_if_piped(fit)
    inputs = [*data_inputs(data), *data_inputs(fit_data)]
    check_targets([output], inputs, SUFFIXES, overwrite=overwrite)
    scores = single_column("score", score)
    reading, names = Reading(**used_flags(settings)), [*group, scores]
    if reading.where:
        raise InputError(
            "--where cannot be used with repair, which writes every row back. "
            "Save the rows that you want as a file of their own."
        )
    table = open_table(data, reading, names)
    check_single_file(table)
    fit_table = open_table(fit_data, reading, names) if fit else None
    setup = Setup(
        Policy(resolution=0, unknown=unknown, known=known), Columns(score=scores, group=group)
    )
    result = repaired_column(table, fit_table, setup, amount, method.value, seed, split_ties)
    added = result.values.alias(column or f"{scores}_repaired")
    content = with_column(table, added, output.suffix.lower(), like=scores)
    write_files(
        {output: content},
        [*table.paths, *(fit_table.paths if fit_table else ())],
        overwrite=overwrite,
    )
    print(f"Added the column {quoted(added.name)}.\n{REPAIR_WARNING}")
    print_written([output])
    if result.ungrouped:
        unchanged = f"The score is unchanged for {people(result.ungrouped)} of unknown group."
        print(f"Warning: {unchanged}", file=sys.stderr)
    if result.fitted_on_itself:
        print(
            "Warning: The repair was fitted on these same rows, so an audit of the output would be "
            "invalid. Fit it on other people with --fit FILE.",
            file=sys.stderr,
        )
