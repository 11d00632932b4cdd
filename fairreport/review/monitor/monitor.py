"""`monitor`: has a gap moved from its baseline, or gone beyond a limit?"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from fairreport import progress
from fairreport.api import as_certificate, resolve_setup
from fairreport.engine.run import audit_table
from fairreport.errors import InputError, option, quoted
from fairreport.keywords import takes_settings
from fairreport.output.inputs import files_read, read_if_piped
from fairreport.output.writing import StrPath
from fairreport.records.audit import AuditRecord
from fairreport.results import Audit, Certificate, Reviewed
from fairreport.review.monitor.alarms import Looks
from fairreport.review.monitor.baseline import check_baseline, describe_baseline, rewritten_alarms
from fairreport.review.monitor.blanks import check_blanks
from fairreport.review.monitor.record import MOST_PERIODS, Baseline, MonitorRecord, Schedule
from fairreport.review.monitor.watches import watch_gaps
from fairreport.review.record import Review
from fairreport.review.trend.calendar_periods import first_day, last_day, period_number
from fairreport.review.trend.trend import check_method
from fairreport.settings.columns import Columns
from fairreport.settings.policy import Policy
from fairreport.settings.reading import Reading
from fairreport.settings.setup import Setup
from fairreport.tables.clean.days import with_days
from fairreport.tables.estimators import scored_table
from fairreport.tables.read.opening import open_table
from fairreport.tables.table import Table
from fairreport.tables.tally.cells import Tally
from fairreport.tables.tally.counting import count_people
from fairreport.tables.tally.margins import require_plain_counts

if TYPE_CHECKING:
    from fairreport.keyword_types import AuditKeywords

_BASELINE = {"day": 28, "week": 4, "month": 3}
_BLOCK = {"day": 28, "week": 4, "month": 1}


@dataclass(frozen=True, repr=False)
class Monitor(Reviewed):
    """The result of `monitor`, which has an example.

    `to_frame` has a row for each period, comparison and measure.

    Attributes
    ----------
    audit : Audit
        The audit of all periods together.
    """

    @property
    def record(self) -> MonitorRecord:
        """All of the findings, as in the certificate's JSON."""
        assert self.review.monitor
        return self.review.monitor

    @property
    def alarm(self) -> str | None:
        """The first period with an alarm, such as "2026-03-02" or "2026-W10", or None."""
        return next((self.record.name(alarm.raised) for _, alarm in self.record.alarms), None)

    @property
    def standing(self) -> bool:
        """Whether an alarm still stands at the latest look."""
        return any(alarm.ended is None for _, alarm in self.record.alarms)


@takes_settings(Columns, Policy, Reading)
@progress.display("Reading")
def monitor(
    data: Any,
    *,
    over: str,
    every: str = "day",
    baseline: int | str | date | None = None,
    horizon: int | None = None,
    previous: Monitor | Certificate | StrPath | None = None,
    estimator: Any = None,
    features: Sequence[str] | None = None,
    policy: Policy | StrPath | None = None,
    **settings: "Unpack[AuditKeywords]",
) -> Monitor:
    """Raise an alarm when a gap has moved from the baseline, or is shown to be beyond a limit.

    Run it on a growing table as often as you like. The risk of any false alarm is alpha over the
    horizon, for all groups and measures together.

    Parameters
    ----------
    data : path or table
        As for `fairreport.audit`. It holds every period so far, with the baseline.
    over : str
        The column of dates or times.
    every : str
        Look after each "day", "week" or "month". A period that is not over yet waits.
    baseline : int, str or date, optional
        Its number of periods, or its last date. By default the first four weeks, or three months
        if `every` is "month".
    horizon : int, optional
        The number of periods over which the risk of a false alarm is alpha. By default a year.
    previous : Monitor, Certificate or path, optional
        The last run. A baseline that has changed since is an error, and past alarms that have
        changed give a warning.
    estimator : fitted estimator, optional
        A model that scores the rows, in place of `score`.
    features : sequence of str, optional
        The columns that an estimator takes. By default, those it was fitted on.
    policy : Policy or path, optional
        A Policy or a TOML policy file.
    **settings
        The columns, limits and reading options below.

    Returns
    -------
    Monitor
        The alarms, each period's figures, and the audit of all periods together.

    Examples
    --------
    >>> data = {"sex": ["F", "M"] * 400, "on": ["2025-03-03"] * 400 + ["2025-03-04"] * 400}
    >>> data["hired"] = [1, 1, 0, 0] * 100 + [0, 1] * 200
    >>> found = monitor(data, over="on", baseline=1, group="sex", decision="hired")
    >>> found.alarm, found.standing
    ('2025-03-04', True)
    """
    schedule = Schedule(over=over, every=every, baseline=baseline, horizon=horizon)
    last = None if previous is None else last_run(previous)
    setup, inputs = resolve_setup(policy, settings)
    if setup.policy.top and not setup.columns.ranked_within:
        raise InputError(
            f"{option('top')} of everyone would let later days decide who was selected before. "
            f"Name the lists as {option('ranked_within')}, or give a {option('threshold')}."
        )
    check_method(setup, scored=bool(setup.columns.score) or estimator is not None)
    data = read_if_piped(data)
    if estimator is None and features is None:
        table = open_table(data, setup.reading, [*setup.columns.names, over])
    else:
        table, setup = scored_table(data, setup, estimator, features)
    if table.position(over) in map(table.position, setup.columns.names):
        raise InputError(f"{quoted(over)} is given as {option('over')} and in another role too.")
    audit = audit_table(table, setup)
    record = _monitor_record(table, setup, schedule)
    if last:
        check_baseline(last, record, f"leave out {option('previous')}")
        if change := rewritten_alarms(last, record):
            warnings.warn(change, stacklevel=4)
    return Monitor(Audit(audit, files_read(inputs, data, table.paths)), Review(monitor=record))


def last_run(previous: Monitor | Certificate | StrPath) -> MonitorRecord:
    """Return the record of an earlier monitor, from its result or its certificate."""
    if isinstance(previous, Monitor):
        return previous.record
    for review in as_certificate(previous, option("previous")).record.reviews:
        if review.monitor:
            return review.monitor
    raise InputError(
        f"The {option('previous')} certificate is not a monitor's. Give the one that the last run "
        "wrote."
    )


def repeat_monitor(data: Any, audit: AuditRecord, record: MonitorRecord) -> MonitorRecord:
    """Compute a monitor's record again, from the data that `audit` has just been repeated on."""
    setup = Setup(audit.policy, audit.columns, audit.reading)
    table = open_table(data, setup.reading, [*setup.columns.names, record.schedule.over])
    return _monitor_record(table, setup, record.schedule, record.unfinished)


def _monitor_record(
    table: Table, setup: Setup, schedule: Schedule, unfinished: bool | None = None
) -> MonitorRecord:
    """Look at each period that is over. `unfinished` is what an earlier run found of the last."""
    table, days = with_days(table, schedule.over, setup)
    every = schedule.every
    first, last = (period_number(day, every) for day in (days[0], days[-1]))
    if last - first >= MOST_PERIODS:
        raise InputError(
            f"Column {quoted(schedule.over)} runs from {days[0]} to {days[-1]}, and a monitor "
            f"takes at most {MOST_PERIODS:,} periods. Leave out any stray dates with "
            f"{option('where')}, or look less often with {option('every')}."
        )
    if unfinished is None:
        unfinished = _is_unfinished(days, every)
    record = MonitorRecord(
        schedule=schedule,
        start=days[0],
        periods=last - first + 1 - unfinished,
        unfinished=unfinished,
        baseline=Baseline(periods=_baseline_periods(schedule, days[0])),
    )
    if not record.looks:
        return record
    setup = replace(setup, policy=setup.policy.deciding())
    tally = _count_by_period(table, setup, record)
    check_blanks(tally, setup.columns, record)
    looks = Looks(record.baseline.periods, record.periods, record.horizon, _BLOCK[every])
    early = tally.take(np.flatnonzero(tally.keys["period"] < looks.baseline))
    progress.stage("Looking at each period")
    watches = watch_gaps(tally, early, setup, looks)
    baseline = describe_baseline(early, looks.baseline)
    return record.model_copy(update={"baseline": baseline, "watches": watches})


def _is_unfinished(days: list[date], every: str) -> bool:
    """Tell whether the last period may grow: it holds today, or the data stop inside it."""
    last = period_number(days[-1], every)
    names_periods = all(day == first_day(period_number(day, every), every) for day in days)
    reached = names_periods or days[-1] == last_day(last, every)
    return not reached or last == period_number(date.today(), every)


def _baseline_periods(schedule: Schedule, start: date) -> int:
    """Count the baseline's periods. One that is given by a date includes that date's period."""
    baseline, every = schedule.baseline, schedule.every
    if not isinstance(baseline, date):
        return baseline or _BASELINE[every]
    periods = period_number(baseline, every) - period_number(start, every) + 1
    if baseline < start or periods > MOST_PERIODS:
        raise InputError(
            f"{option('baseline')} ends on {baseline}, and the data begin on {start}. Give its "
            "last date, as year-month-day, or its number of periods."
        )
    return periods


def _count_by_period(table: Table, setup: Setup, record: MonitorRecord) -> Tally:
    """Count the people of the periods that are over, with the key "period"."""
    # The day is counted as one more column of groups, which every design and engine can do.
    day = table.columns[-1]
    dated = setup.updated({"group": (*setup.columns.group, day), "max_groups": 31 * MOST_PERIODS})
    tally = count_people(table, dated)
    require_plain_counts(tally, "A monitor")
    days = next(attribute for attribute in tally.attributes if attribute.name == day)
    every = record.schedule.every
    numbers = [period_number(date.fromordinal(int(name)), every) for name in days.groups]
    periods = (np.array(numbers, dtype=np.intp) - record.number(0))[days.codes]
    others = tuple(attribute for attribute in tally.attributes if attribute is not days)
    tally = replace(tally, attributes=others, applicants=None).with_keys(period=periods)
    return tally.take(np.flatnonzero(periods < record.periods)) if record.unfinished else tally
