"""An audit beside those of earlier periods."""

from datetime import date
from typing import Literal

from pydantic import Field

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Comparison
from fairreport.review.models.record import GroupPair
from fairreport.settings.base import Record, Settings, name_key

Direction = Literal["wider", "narrower", "reversed"]
Movement = Literal["wider", "narrower", "reversed", "mixed", "not_shown", "not_measured"]
# Not calibration, whose bands are drawn afresh from each period's scores.
TrackedMeasure = Literal[
    "distance",
    "impact_ratio",
    "predictability",
    "total_variation",
    "paired_gap",
    "flip_rate",
    "wrong_denials",
    "wrong_approvals",
    "precision",
    "distance_favorable_label",
    "distance_unfavorable_label",
    "wrong_denials_ratio",
    "wrong_approvals_ratio",
    "auc",
    "mean_error",
    "absolute_error",
]


class Periods(Settings):
    """How one table is divided into periods."""

    over: str | None = None
    """The column that holds each row's period or date."""
    every: Literal["day", "week", "month", "quarter", "year"] | None = None
    """Gather that column's dates into periods: day, week, month, quarter or year."""


class Period(Record):
    name: str
    audit: AuditRecord
    serial: str | None = None
    """Of the certificate that it comes from, whose signature was not checked."""
    issued_at: date | None = None
    system: str | None = None
    """As that certificate names it."""
    realigned: tuple[Comparison, ...] = ()
    """Against the latest period's reference, where this period's data picked another."""


class Move(Record):
    """The latest estimate less an earlier one. The bounds hold for all moves together."""

    since: str
    estimate: float
    low: float | None
    high: float | None
    direction: Direction | None
    """Of the gap, if the bounds show a change. One that changes sides may only be reversed."""


class Track(GroupPair):
    measure: TrackedMeasure
    moves: tuple[Move, ...]
    finding: Movement


class TrendRecord(Record):
    earlier: tuple[Period, ...] = Field(min_length=1)
    latest: str
    """The name of the period of the audit that this review belongs to, if it has one."""
    tracks: tuple[Track, ...]
    periods: Periods | None = None
    """Null unless all periods come from one table."""
    where: tuple[str, ...] = ()
    """The conditions on that table's rows, apart from their period."""
    dropped: tuple[str, ...] = ()
    """Audits of the earlier certificate that this one does not repeat."""
    system: str | None = None
    """As the latest period's certificate names it."""

    @property
    def other_systems(self) -> list[str]:
        """The systems that the earlier certificates name, apart from the latest one's."""
        named = {name_key(period.system): period.system for period in self.earlier if period.system}
        return [name for key, name in named.items() if key != name_key(self.system or "")]
