"""fairreport scan"""

import shlex
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import typer

from fairreport.cli.issuing import IssueOptions, Overwrite, Previous, Sign, Timestamp
from fairreport.cli.options import DataFile, Outputs, PolicyFile, text_option, with_flags
from fairreport.errors import visible
from fairreport.settings.columns import Columns
from fairreport.settings.particulars import Particulars
from fairreport.settings.policy import Policy
from fairreport.settings.reading import Condition, Reading

_GATE = (
    "Exit 3 if a subgroup is shown to be treated worse: beyond the limit, for a measure that has "
    "one. Otherwise exit 0, whatever the audit's verdict."
)


@with_flags(Columns, Policy, Reading, Particulars)
def scan(
    file: DataFile,
    context: Annotated[
        list[str] | None,
        text_option(
            "Also search within each value of this column, such as a product. Repeat it for each.",
            "COL",
            "Columns",
        ),
    ] = None,
    policy: PolicyFile = None,
    output: Outputs = None,
    overwrite: Overwrite = False,
    sign: Sign = None,
    timestamp: Timestamp = None,
    gate: Annotated[bool, typer.Option("--gate", help=_GATE)] = False,
    previous: Previous = None,
    **settings: Any,
) -> None:
    """Search for the subgroups that are treated worst.

    \b
    For example:
      fairreport scan scores.csv --score score --group sex --group race \\
        --group age --context product -o scan.pdf
    """
    from fairreport.review.scan import scan as scans

    results = []

    def run(data: Any, stated: dict[str, Any]) -> Any:
        results.append(scans.scan(data, context=context, policy=policy, **stated))
        return results[0]

    IssueOptions(output or [], overwrite, sign, timestamp, False, previous).issue(
        run, file, policy, settings
    )
    commands = dict.fromkeys(
        shlex.join(["fairreport", "audit", file, *_flags(of_row)]) for of_row in results[0].settings
    )
    if commands:
        print("\nTo audit each subgroup, best on new data:")
        print(*(f"  {visible(command)}" for command in commands), sep="\n")
    if gate and any(gap.beyond_limit or gap.limit is None for _, gap in results[0].record.gaps):
        raise typer.Exit(3)


def _flags(settings: Mapping[str, Any]) -> Iterator[str]:
    """Write keywords as the words of a command."""
    for name, value in settings.items():
        flag = f"--{name.replace('_', '-')}"
        if isinstance(value, bool):
            yield flag if value else f"--no-{flag[2:]}"
        elif name == "score_range":
            yield from (flag, *map(str, value))
        elif name == "merge":
            for attribute, merges in value.items():
                for new, groups in merges.items():
                    yield from (flag, f"{attribute}={Condition.without('', groups).value}:{new}")
        else:
            for item in value if isinstance(value, list | tuple) else [value]:
                yield from (flag, str(item))
