"""What an audit of some people could show, if their groups did not differ."""

from typing import Literal

from fairreport.settings.base import Record

Hindrance = Literal[
    "small_groups",
    "range_unknown",
    "too_many_missing",
    "weak_probabilities",
    "too_many_unmatched",
    "too_many_unknown",
    "cases_unpaired",
]


class Reach(Record):
    chance: float | None
    """Of being within the policy's limits. Null if it has none."""
    max_distance: float | None
    """The tightest limit that would be met four times in five. Null without scores or a spread."""
    min_impact_ratio: float | None
    people: int
    people_needed: int | None
    """For a chance of four in five, if all groups grow alike. Null if no number would do."""


class GroupReach(Reach):
    """Of one group against its reference, or where that will be picked, against the largest."""

    stratum: str | None
    attribute: str
    group: str
    reference: str


class CaseOption(Record):
    """One design with a chance of four in five."""

    repeats: int
    """The rows of each case in each group."""
    cases: int


class CasePlan(Record):
    """What the limits on matched cases need."""

    cases: int
    repeats: float
    noise: float | None
    """The mean difference between two scores of a case in one group."""
    disagreement: float | None
    """The chance that two such decisions differ."""
    noise_known: bool
    """If not, the plan takes the model to have none."""
    options: tuple[CaseOption, ...]

    @property
    def cheapest(self) -> CaseOption | None:
        """The option with the fewest rows."""
        return min(self.options, key=lambda option: option.cases * option.repeats, default=None)


class OutlookRecord(Reach):
    groups: tuple[GroupReach, ...]
    hindrances: tuple[Hindrance, ...]
    """Each makes the chance 0."""
    picked: bool
    """Whether the data will pick a reference among three groups or more."""
    left_out: tuple[str, ...]
    """The policy's limits that the chance does not cover."""
    cautious: bool
    """There are no values to show what people or controls explain, so the chance can be higher."""
    matched: CasePlan | None = None
