"""What a monitor watched, each period's figures, and the alarms."""

import math
from datetime import date
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from fairreport.review.models.record import GroupPair
from fairreport.review.trend.calendar_periods import period_name, period_number
from fairreport.review.trend.record import Direction
from fairreport.settings.base import Record, Settings
from fairreport.settings.measures import MEASURES

MEAN_GAP = "mean_gap"
"""The one measure that an audit lacks: the group's mean score less the reference's."""
MOST_PERIODS = 4_000
YEAR = {"day": 366, "week": 53, "month": 12}
"""The most periods that a year has."""

AlarmKind = Literal["moved", "beyond_limit"]


class Schedule(Settings):
    """When a monitor looks, and what it compares with."""

    over: str
    """The column that holds each row's date or time."""
    every: Literal["day", "week", "month"] = "day"
    """How often to look."""
    baseline: Annotated[int, Field(ge=1, le=MOST_PERIODS)] | date | None = None
    """The baseline's number of periods, or its last date."""
    horizon: int | None = Field(default=None, ge=1, le=100 * YEAR["day"])
    """The number of periods over which the risk of any false alarm is alpha."""


class Alarm(Record):
    """A stretch of looks at which one gap had moved, or was beyond its limit.

    Periods are counted from 0. The figures are those of the look that raised it.
    """

    kind: AlarmKind
    raised: int
    since: int
    """The likeliest first period of the gap."""
    ended: int | None = None
    """The first look at which it no longer stood."""
    window: int
    """The number of periods, up to `raised`, that the figures are of."""
    estimate: float | None
    low: float | None
    high: float | None
    """The bounds allow for every test at every look of the horizon."""


class Watch(GroupPair):
    """One measure of one comparison, over time. Figures are rounded, and come with no counts."""

    stratum: str | None = None
    measure: str
    band: int | None = None
    """For calibration, the band of the baseline's scores."""
    allowed: tuple[float | None, float | None] | None = None
    """The values that the limit allows, if there is one."""
    baseline: float | None
    """Null if the baseline has too few people, so that only the limit is watched."""
    tested: bool
    """Whether any look had enough people to test it."""
    estimates: tuple[float | None, ...] = ()
    """Each period's own figure, or null for too few people. Empty if it is tested in blocks."""
    alarms: tuple[Alarm, ...] = ()

    def from_parity(self, value: float | None) -> float:
        """Return how far a figure is above that of no gap."""
        parity = 0 if self.measure == MEAN_GAP else MEASURES[self.measure].parity
        return math.inf if value is None else value - parity

    def direction(self, alarm: Alarm) -> Direction:
        """Say whether the gap moved toward no gap, away from it, or across it."""
        old, new = map(self.from_parity, (self.baseline, alarm.estimate))
        # A value that is much nearer to no gap than the other may well be none at all.
        if old * new < 0 and abs(old) / 2 <= abs(new) <= 2 * abs(old):
            return "reversed"
        return "wider" if abs(new) > abs(old) else "narrower"

    def has_narrowed(self, alarm: Alarm) -> bool:
        return alarm.kind == "moved" and self.direction(alarm) == "narrower"


class Baseline(Record):
    periods: int = Field(ge=1, le=MOST_PERIODS)
    rows: int = 0
    digest: str | None = None
    """Of its rows. Null while it is not over."""
    digest_without_scores: str | None = None
    resolution: float = 0
    """The step to which a large table's scores were rounded, which `digest` depends on."""


class MonitorRecord(Record):
    schedule: Schedule
    start: date
    """The first day in the data."""
    periods: int = Field(ge=0, le=MOST_PERIODS)
    """The periods that are over, with the baseline's and any empty ones."""
    unfinished: bool
    """One more period has begun, and is not looked at yet."""
    baseline: Baseline
    watches: tuple[Watch, ...] = ()

    @model_validator(mode="after")
    def _check_watches(self) -> Self:
        for watch in self.watches:
            times = [t for a in watch.alarms for t in (a.since, a.raised, a.ended or a.raised)]
            if (
                watch.measure not in (MEAN_GAP, *MEASURES)
                or len(watch.estimates) not in (0, self.periods)
                or not all(self.baseline.periods <= time < self.periods for time in times)
            ):
                raise ValueError("a watched gap does not fit the monitor's measures and periods")
        return self

    @property
    def horizon(self) -> int:
        return self.schedule.horizon or YEAR[self.schedule.every]

    @property
    def looks(self) -> int:
        return max(self.periods - self.baseline.periods, 0)

    @property
    def alarms(self) -> list[tuple[Watch, Alarm]]:
        """Every alarm, from the earliest on."""
        alarms = [(watch, alarm) for watch in self.watches for alarm in watch.alarms]
        return sorted(alarms, key=lambda pair: pair[1].raised)

    @property
    def beyond_limit(self) -> bool:
        """Whether a gap was shown to be beyond one of the policy's limits, at any look."""
        return any(alarm.kind == "beyond_limit" for _, alarm in self.alarms)

    @property
    def holds_pass_back(self) -> bool:
        """Whether a limit was broken at any look, or an alarm stands that is no narrowing."""
        standing = ((watch, alarm) for watch, alarm in self.alarms if alarm.ended is None)
        return self.beyond_limit or not all(watch.has_narrowed(alarm) for watch, alarm in standing)

    def alarms_before(self, period: int) -> set[tuple[object, ...]]:
        """Identify each alarm that was raised before a period, so that two runs can be compared."""
        return {
            (w.stratum, w.attribute, w.group, w.measure, w.band, alarm.kind, alarm.raised)
            for w, alarm in self.alarms
            if alarm.raised < period
        }

    def number(self, period: int) -> int:
        """Return the calendar's number of a period that is counted from the start."""
        return period_number(self.start, self.schedule.every) + period

    def name(self, period: int) -> str:
        return period_name(self.number(period), self.schedule.every)
