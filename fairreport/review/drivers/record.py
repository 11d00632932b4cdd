"""Each feature's share of the gap in means."""

from typing import Literal

from pydantic import Field

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Comparison
from fairreport.review.models.record import GroupPair
from fairreport.settings.base import Record

ContributionScale = Literal["score", "log_odds", "log"]
MOST_MISFIT = 0.01
"""Of the central scores' range: how far any score may lie from its contributions' sum."""


class MeanGap(Record):
    """The group's mean less the reference's, with its two-sided interval at 1 - alpha."""

    estimate: float
    low: float
    high: float

    @property
    def is_shown(self) -> bool:
        return self.low > 0 or self.high < 0


class GapDrivers(GroupPair):
    whole: MeanGap
    parts: tuple[MeanGap, ...]
    """One for each feature. They add up to the whole."""


class DriversRecord(Record):
    features: dict[str, str] = Field(min_length=1)
    """Each feature's column of contributions."""
    scale: ContributionScale
    """What the contributions add up to, apart from a constant."""
    source: Literal["columns", "shap"]
    gaps: tuple[GapDrivers, ...] = Field(min_length=1)


def explained_comparisons(audit: AuditRecord) -> list[Comparison]:
    """Return the comparisons to explain: of assessed groups whose means are not withheld."""
    return [
        comparison
        for comparison in audit.all_comparisons
        if comparison.split
        and all(group.status == "assessed" for group in audit.groups_in(comparison))
    ]
