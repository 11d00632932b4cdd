"""fairreport init"""

import os
import textwrap
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from fairreport.cli.options import DataFile, used_flags, with_flags
from fairreport.errors import InputError, listing, quoted, shell_word, visible
from fairreport.settings.columns import Columns
from fairreport.settings.reading import Reading

_REVIEW_HINT = """
# For a whole review, add a [review] table here and run fairreport review. It can hold factors
# equal, find what drives a gap, compare models and follow a trend. See fairreport review --help.
"""


@with_flags(Columns, Reading)
def init(
    file: DataFile,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The policy file to write.")
    ] = Path("policy.toml"),
    **settings: Any,
) -> None:
    """Draft a policy file from a table's columns.

    Columns that you do not name are guessed. Open the draft and complete it before you audit.
    An existing file is never replaced.

    \b
    For example:
      fairreport init scores.csv
      fairreport audit scores.csv --policy policy.toml -o certificate.pdf
    """
    from fairreport.engine.run import suggest_settings
    from fairreport.output.inputs import input_sources
    from fairreport.output.writing import check_targets, write_files
    from fairreport.report.wording.caveats import doubt_before_audit
    from fairreport.settings.base import as_tuple
    from fairreport.settings.setup import Setup
    from fairreport.tables.read.opening import open_table
    from fairreport.tables.suggestions import Choice, choices_from_doubts, draft_policy

    if os.path.lexists(output.expanduser()):
        raise InputError(
            f"{quoted(output)} already exists, and is not replaced. "
            "Delete it, or choose another name with -o."
        )
    check_targets([output], input_sources(file), [".toml"])
    setup = Setup().updated(used_flags(settings))
    table = open_table(file, setup.reading, setup.columns.names)

    def doubts(columns: Columns) -> list[Choice]:
        try:
            first = replace(setup, columns=columns)
            if columns.audited_stages and not columns.decision:
                first = first.at_stage(columns.audited_stages[0])
            read, answers = suggest_settings(table, first)
        except InputError as error:
            # Often it is only a value that is still to be chosen, so the file is written anyway.
            print(f"As it stands, an audit would stop: {error.shell_message}\n")
            return []
        return choices_from_doubts(
            (doubt_before_audit(c, setup.policy, read), key, value) for c, key, value in answers
        )

    draft = draft_policy(table, setup.columns, doubts)
    write_files({output: (draft.text + _REVIEW_HINT).encode()})

    print(f"Wrote {visible(str(output))}")
    for role in draft.columns.changed():
        guessed = "" if getattr(setup.columns, role) else " (a guess, so check it)"
        names = draft.columns.names_of(role) or as_tuple(getattr(draft.columns, role))
        print(f"  {role}: {listing(names, 12)}{guessed}")
    if draft.choices:
        print("\nOpen it and set what only you can choose:")
    for choice in draft.choices:
        line = f"{choice.key}: {choice.guidance}"
        print(textwrap.fill(line, 100, initial_indent="  ", subsequent_indent="    "))
    command = ["fairreport", "audit", file, "--policy", str(output), "-o", "certificate.pdf"]
    print(f"\nThen run:\n  {' '.join(map(shell_word, command))}")
