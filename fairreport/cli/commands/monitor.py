"""fairreport monitor"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairreport.cli.issuing import IssueOptions, Overwrite, Sign, Timestamp
from fairreport.cli.options import DataFile, Outputs, PolicyFile, text_option, with_flags
from fairreport.errors import InputError, quoted
from fairreport.settings.columns import Columns
from fairreport.settings.particulars import Particulars
from fairreport.settings.policy import Policy
from fairreport.settings.reading import Reading

if TYPE_CHECKING:
    from fairreport.review.monitor.record import MonitorRecord

_ALARM = 3


@with_flags(Columns, Policy, Reading, Particulars)
def monitor(
    file: DataFile,
    over: Annotated[str, text_option("The column of dates or times.", "COL", "Periods")],
    every: Annotated[
        str, text_option("Look after each day, week or month. Default: day.", heading="Periods")
    ] = "day",
    baseline: Annotated[
        str | None,
        text_option(
            "Its number of periods, or its last date. Default: four weeks, or three months.",
            heading="Periods",
        ),
    ] = None,
    horizon: Annotated[
        str | None,
        text_option(
            "The periods over which the risk of a false alarm is alpha. Default: a year.",
            "NUMBER",
            "Periods",
        ),
    ] = None,
    policy: PolicyFile = None,
    output: Outputs = None,
    overwrite: Overwrite = False,
    sign: Sign = None,
    timestamp: Timestamp = None,
    gate: Annotated[
        bool,
        typer.Option(
            "--gate",
            help="Exit 3 if an alarm stands or the alarms differ from the last run's, else 0.",
        ),
    ] = False,
    previous: Annotated[
        Path | None,
        text_option(
            "The last run's certificate, to check its baseline. Default: the file of -o.", "FILE"
        ),
    ] = None,
    **settings: Any,
) -> None:
    """Raise an alarm when a gap moves or goes beyond a limit.

    \b
    Run it every day on a growing file or folder:
      fairreport monitor decisions/ --over decided_on --decision approved \\
        --group sex --gate -o monitor.html
    """
    from fairreport.review.monitor import monitor as monitoring
    from fairreport.review.monitor.baseline import check_baseline, rewritten_alarms

    last_runs: list[MonitorRecord] = []
    changes: dict[str, None] = {}

    def run(data: Any, stated: dict[str, Any]) -> monitoring.Monitor:
        if previous:
            ways_out = [(monitoring.last_run(previous), "leave out --previous")]
        else:
            ways_out = [] if overwrite else list(_written_before(output or []))
        stated |= {"over": over, "every": every, "baseline": baseline, "horizon": horizon}
        result = monitoring.monitor(data, policy=policy, **stated)
        for last, way_out in ways_out:
            check_baseline(last, result.record, way_out)
            last_runs.append(last)
            changes[rewritten_alarms(last, result.record)] = None
        for change in filter(None, changes):
            print(f"Warning: {change}", file=sys.stderr)
        return result

    def gate_code(result: monitoring.Monitor) -> int:
        seen = max((last.periods for last in last_runs), default=result.record.periods)
        is_new = any(alarm.raised >= seen for _, alarm in result.record.alarms)
        return _ALARM if result.standing or is_new or any(changes) else 0

    IssueOptions(output or [], overwrite, sign, timestamp, gate, None).issue(
        run, file, policy, settings, gate_code=gate_code
    )


def _written_before(paths: Sequence[Path]) -> Iterator[tuple["MonitorRecord", str]]:
    """Yield the record of each output that an earlier run wrote, and how to replace it."""
    from fairreport.review.monitor.monitor import last_run

    for path in paths:
        with suppress(InputError):
            yield last_run(path), f"replace {quoted(path)} with --overwrite"
