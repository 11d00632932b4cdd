"""The subgroups that a scan showed to be treated worse, and what it looked at."""

from typing import Literal

from pydantic import Field

from fairreport.records.findings import Interval
from fairreport.settings.base import Record

ScanMeasure = Literal[
    "mean_score", "impact_ratio", "adverse_ratio", "wrong_denials", "wrong_approvals"
]


class Trait(Record):
    """A condition on one column: a value, or for an amount a range."""

    column: str
    value: str | None = None
    at_least: str | None = None
    under: str | None = None


class SubgroupGap(Record):
    """One measure on which a subgroup is shown to be worse off."""

    measure: ScanMeasure
    estimate: float | None
    """The subgroup's figure over the other side's for a ratio, and otherwise less it. On a log
    scale, the share by which its scores are higher. Null if withheld, or if a ratio is infinite."""
    interval: Interval | None
    """It holds together with those of all the scan's tests, at 1 - alpha. Null if withheld."""
    levels: tuple[float, float] | None = None
    """Each side's mean or rate. Null with controls, group probabilities or a log scale."""
    limit: float | None = None
    beyond_limit: bool = False


class Subgroup(Record):
    who: tuple[Trait, ...]
    among: tuple[Trait, ...] = ()
    """The context to which both sides belong."""
    against: tuple[Trait, ...] = ()
    """The other side. If empty, everyone else whose values in those columns are known."""
    people: int
    gaps: tuple[SubgroupGap, ...] = Field(min_length=1)

    @property
    def beyond_limit(self) -> bool:
        return any(gap.beyond_limit for gap in self.gaps)


class Sensitivity(Record):
    """About the gap that the scan finds four times in five, in a subgroup of some size."""

    measure: ScanMeasure
    people: int
    gap: float
    """A difference in means or in rates. On a log scale, a share."""


class ScanRecord(Record):
    context: tuple[str, ...] = ()
    bands: tuple[str, ...] = ()
    """The edges at which amounts could be cut."""
    measures: tuple[ScanMeasure, ...]
    candidates: int
    """The subgroups with enough people on both sides."""
    tests: int
    """The pairs of a subgroup and a measure, among which alpha is shared."""
    subgroups: tuple[Subgroup, ...] = ()
    """The worst first."""
    stopped_early: bool = False
    """The search ended at the most subgroups that it reports, so there may be more."""
    sensitivity: tuple[Sensitivity, ...] = ()

    @property
    def gaps(self) -> list[tuple[Subgroup, SubgroupGap]]:
        """Each gap with its subgroup, the worst first."""
        return [(subgroup, gap) for subgroup in self.subgroups for gap in subgroup.gaps]

    @property
    def beyond_limit(self) -> bool:
        """Whether a gap is shown to be beyond one of the policy's limits."""
        return any(subgroup.beyond_limit for subgroup in self.subgroups)
