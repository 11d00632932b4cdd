"""fairreport plan"""

from typing import Annotated, Any

import typer

from fairreport.cli.options import PolicyFile, given, text_option, with_flags
from fairreport.errors import InputError, quoted, visible
from fairreport.records.settings.columns import Columns
from fairreport.records.settings.policy import Policy
from fairreport.records.settings.reading import Reading

_INSTEAD = "In place of data"


@with_flags(Columns, Policy, Reading)
def plan(
    file: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE]",
            help="The data, as for fairreport audit. Or give --sizes.",
            show_default=False,
        ),
    ] = None,
    policy: PolicyFile = None,
    sizes: Annotated[
        list[str] | None,
        text_option("A group's number of people. Repeat it for each.", "GROUP=N", _INSTEAD),
    ] = None,
    rate: Annotated[
        str | None, text_option("The overall favorable rate, such as 0.3.", "NUMBER", _INSTEAD)
    ] = None,
    spread: Annotated[
        str | None, text_option("The scores' standard deviation.", "NUMBER", _INSTEAD)
    ] = None,
    **settings: Any,
) -> None:
    """Before an audit, see what these group sizes can prove. No gap is looked at.

    \b
    For example:
      fairreport plan scores.csv --score score --group race \\
        --threshold 0.5 --max-distance 0.05
      fairreport plan --sizes Men=4000 --sizes Women=600 --rate 0.3
    """
    from fairreport import api, planning
    from fairreport.cli.outputs import show_section
    from fairreport.report.sections.outlook import outlook_section

    setup, _ = api.setup_from(policy, given(settings))
    if (
        setup.columns.stage
        and not setup.columns.decision
        and file
        and not (sizes or rate or spread)
    ):
        for number, (name, each) in enumerate(planning.stage_plans(file, setup).items(), 1):
            print(f"\nStage {number} of {len(setup.columns.stage)}: {visible(name)}")
            show_section(outlook_section(each.record, each.policy))
        return
    people = _sizes(sizes) if sizes else None
    stated: dict[str, Any] = {"rate": rate, "spread": spread, **given(settings)}
    found = planning.plan(file, sizes=people, policy=policy, **stated)
    show_section(outlook_section(found.record, found.policy))


def _sizes(entries: list[str]) -> dict[str, int]:
    found: dict[str, int] = {}
    for entry in entries:
        group, _, number = (part.strip() for part in entry.rpartition("="))
        if not (group and number.isdecimal()) or group in found:
            raise InputError(
                f"--sizes cannot take {quoted(entry)}. Give each group once, with a whole number "
                "and no separators, as in --sizes Men=4000 --sizes Women=600."
            )
        found[group] = int(number)
    return found
