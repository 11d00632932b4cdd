"""The record of an audit: findings and every setting behind them. No rows, clock or paths."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from fairreport.records.amounts import AmountErrors, AmountScale
from fairreport.records.findings import (
    Caveat,
    Comparison,
    ErrorRates,
    Finding,
    ScoreBand,
    ScoreProfile,
    Side,
    Verdict,
)
from fairreport.records.ranks import Exposure
from fairreport.records.verdicts import blocking_caveats, combined_verdict
from fairreport.regulations.ll144.record import LL144Table, SexAndRace, sex_and_race
from fairreport.repair.record import RepairCurveRecord
from fairreport.settings.base import Record
from fairreport.settings.caveat_codes import DOUBTS
from fairreport.settings.columns import Columns
from fairreport.settings.policy import MethodName, Policy
from fairreport.settings.reading import Reading
from fairreport.settings.signed_policy import SignedPolicy

QUANTILE_LEVELS = tuple(step / 20 for step in range(1, 20))
NOT_SELECTED = "not selected"
"""The favorable value in a summary table that counts the unfavorable outcomes."""
UNFAVORABLE = " (unfavorable: "
"""In a favorable value as it is recorded, the start of a list of the other values."""
RARE = "…"
"""It stands for the values of an outcome that too few people have to be named."""


class Control(Record):
    name: str
    levels: tuple[str, ...]
    """Its values, or the bands of a number."""
    rare_levels: int = 0
    """How many more values it has, which too few people share for them to be named."""
    banded: bool = False
    balanced: bool = False
    """It is an amount. Its bands serve only to look for a gap that the average hides."""
    equal_parts: int | None = None
    """5 or 10, if the bands are fifths or tenths of the people."""


class CalibrationBin(Record):
    """Among the rows of known group, those whose probability of one group is from `low` up."""

    group: str
    low: float
    rows: int
    effective_size: float
    predicted: float
    observed: float


class Design(Record):
    rows: int
    effective_size: float
    """How many independent people of equal weight give as much evidence as those who are used."""
    left_out: tuple[str, ...]
    """The sections and measures that cannot follow this design."""
    controls: tuple[Control, ...] = ()
    lists: int = 0
    """With `ranked_within`, the number of lists."""
    known_rows: int = 0
    """Rows whose known group was used in place of their probabilities."""
    calibration: tuple[CalibrationBin, ...] = ()
    allowance: float | None = None
    """The share of a gap that the bounds allow group probabilities to hide."""
    largest_allowance: float | None = None
    """The allowance up to which the audit would still be within."""


class Description(Record):
    """What a Stata, SPSS or SAS file says of a column."""

    text: str = ""
    """The variable's label."""
    values: dict[str, str] = {}  # noqa: RUF012
    """By code, the labels of an outcome's values, or of a scale's highest value."""


Descriptions = Mapping[str, Description]
"""By role."""


class Rows(Record):
    """People, so a row with a count of three is three."""

    read: int
    used: int
    """Those with a known group and a score or a decision."""


class Method(Record):
    name: MethodName


class Scale(Record):
    """What is known of the scores as a whole."""

    range_source: Literal["declared", "unit", "pooled"]
    """`unit` is 0 to 1, assumed because every score lies in it."""
    range: tuple[float, float] | None
    """Null when pooled, since the lowest and highest scores belong to individuals."""
    bin_edges: tuple[float, ...]
    """Of the groups' histograms. The first and last bins also hold the scores beyond them."""
    resolution: float = 0
    """The step to which scores were rounded, and by which each distance's bounds are widened."""

    def bars_within(self, policy: Policy) -> bool:
        """Tell whether unseen scores could be far enough off to undo any bound."""
        return self.range is None and not policy.trim


class OutcomeRule(Record):
    """Who counts as having the favorable outcome."""

    source: Literal["decision", "threshold", "median", "top"]
    cutoff: float | None = None
    favorable: str | None = None
    """The favorable value of the decision column."""
    chosen: bool
    """False when the median stands in for a missing cutoff, or the commonest category for a
    favorable one. The ratio then has no limit."""
    categories: tuple[str, ...] = ()
    """The decision's values, if it has more than two or their distance has a limit."""


class Group(Record):
    name: str
    parts: tuple[str, ...]
    """Its group under each of the attribute's columns."""
    status: Literal["assessed", "too_small", "excluded"]
    exclusion_reason: str | None = None
    people: int
    scored: int | None
    """People with a score. Null when there is no score column."""
    decided: int
    """People whose outcome is known."""
    labeled: int | None = None
    favorable: int | None = None
    """Null for a group below the minimum size, as is the profile, or if it is `withheld`."""
    favorable_range: tuple[int, int] | None = None
    """The counts that fit a rounded rate, if several do. `favorable` is then only the nearest."""
    categories: tuple[int, ...] | None = None
    """The people in each of the outcome's categories."""
    category_rates: tuple[float, ...] | None = None
    """Their shares, where people are weighted."""
    profile: ScoreProfile | None = None
    errors: ErrorRates | None = None
    amounts: AmountErrors | None = None
    rate: float | None = None
    """Under a design, the weighted favorable rate. The counts of people are not weighted."""
    rows: int | None = None
    effective_size: float | None = None
    exposure: Exposure | None = None

    def category_share(self, category: int) -> tuple[float, float]:
        """Return a category's rate as a numerator and a denominator."""
        assert self.categories
        rates = self.category_rates
        return (rates[category], 1) if rates else (self.categories[category], self.decided)

    @property
    def favorable_share(self) -> tuple[float, float]:
        """The favorable rate that the audit uses, as a numerator and a denominator."""
        return (self.favorable or 0, self.decided) if self.rate is None else (self.rate, 1)

    @property
    def has_rate(self) -> bool:
        return not (self.favorable is None and self.rate is None)

    def as_matched(self, side: Side) -> "Group":
        """Return the group with the figures that it has once the controls are held equal."""
        return self.model_copy(
            update=dict(side) | ({"favorable": None} if side.rate is None else {})
        )


class Attribute(Record):
    """One way of dividing people into groups: a column, or the intersection of several."""

    name: str
    columns: tuple[str, ...]
    reference: str
    reference_picked: bool
    """True when the rates chose the reference, and false when it was fixed in advance."""
    reference_largest: bool = False
    """It was fixed as the largest group, and not by name."""
    alike: tuple[str, ...] = ()
    """With a picked reference, the largest groups that are within every limit of each other."""
    unknown: int
    groups: tuple[Group, ...]

    def group(self, name: str) -> Group:
        return next(group for group in self.groups if group.name == name)


class Withheld(Record):
    """Figures that are left out, since they would give away the values of a few people."""

    attribute: str
    group: str | None
    """Null for the people of unknown group."""
    reference: str | None = None
    """With controls, the figures are those of this pair alone."""
    figures: tuple[str, ...]
    at_most: int | None = None
    """If the size is withheld, the size at the stage before, which stands in its place."""


class Stratum(Record):
    """The same audit of the people with one value of the `by` column."""

    name: str
    audit: "AuditRecord"


class AuditRecord(Record):
    audited_with: str = Field(pattern=r"^[0-9][0-9a-z.+]{0,30}$")
    """The version of fairreport that made it, which may be older than the certificate's."""
    verdict: Verdict
    """With strata, it covers them and the pooled comparisons."""
    rows: Rows
    rows_of_counts: int | None = None
    """How many rows the table had, if each stood for several people."""
    digest: str
    """A hash of the audited values, whatever their order or file format."""
    digest_of: Literal["values", "sizes"] = "values"
    """It is of the groups' sizes alone where a few people's values could be found by trying."""
    policy: Policy
    columns: Columns
    reading: Reading
    read_as: Reading | None = None
    """How the file was laid out, whether that was given or found."""
    descriptions: dict[str, Description] = {}  # noqa: RUF012
    """By role, the labels that a statistical file gives to the score and the outcomes."""
    method: Method
    tests: int
    """The number of findings that `outside` is corrected for, or with no limit a shown gap."""
    scale: Scale | None
    outcome: OutcomeRule
    attributes: tuple[Attribute, ...]
    comparisons: tuple[Comparison, ...]
    other_pairs: tuple[Comparison, ...] = ()
    """Where the reference was picked, pairs without it that are outside a limit."""
    caveats: tuple[Caveat, ...]
    favorable_label: str | None = None
    score_bands: tuple[ScoreBand, ...] = ()
    amounts: AmountScale | None = None
    """Null unless the label is an amount."""
    """Of the groups' calibration."""
    ll144: tuple[LL144Table, ...] = ()
    strata: tuple[Stratum, ...] = ()
    repair: RepairCurveRecord | None = None
    design: Design | None = None
    """Null if each row is an independent person of known group, and nothing is held equal."""
    signed_policy: SignedPolicy | None = None
    """The signed and timestamped file that fixed the policy, the columns and the rows to use."""
    withheld: tuple[Withheld, ...] = ()

    def __eq__(self, other: object) -> bool:
        """Compare two audits, ignoring what kind of file their people came in."""
        blank = {"read_as": None, "rows_of_counts": None, "descriptions": None}
        return isinstance(other, AuditRecord) and dict(self) | blank == dict(other) | blank

    def __hash__(self) -> int:
        return hash(self.digest)

    def has_the_data_of(self, other: "AuditRecord") -> bool:
        """Tell whether another audit was made of the same data."""
        same_figures = self.digest_of == "values" or self.attributes == other.attributes
        return self.digest == other.digest and same_figures

    @property
    def all_comparisons(self) -> tuple[Comparison, ...]:
        return (*self.comparisons, *self.other_pairs)

    @property
    def findings(self) -> list[Finding]:
        return [finding for comparison in self.all_comparisons for finding in comparison.findings]

    @property
    def doubts(self) -> list[Caveat]:
        """The caveats about what the table means, including those that the policy dismisses."""
        return [caveat for caveat in self.caveats if caveat.code in DOUBTS]

    @property
    def open_doubts(self) -> list[Caveat]:
        return [doubt for doubt in self.doubts if not self.policy.dismisses(doubt.code)]

    @property
    def pooled(self) -> "AuditRecord":
        """The audit without its strata."""
        verdict = combined_verdict(self.findings, blocking_caveats(self.caveats, self.policy))
        return self.model_copy(update={"strata": (), "verdict": verdict})

    @property
    def sex_and_race(self) -> SexAndRace:
        """The attributes that Local Law 144 takes for sex and for race."""
        singles = (attribute for attribute in self.attributes if len(attribute.columns) == 1)
        return sex_and_race(
            {attribute.name: [group.name for group in attribute.groups] for attribute in singles},
            self.policy,
        )

    def attribute(self, name: str) -> Attribute:
        return next(attribute for attribute in self.attributes if attribute.name == name)

    def comparisons_of(self, attribute: Attribute) -> list[Comparison]:
        return [
            comparison for comparison in self.comparisons if comparison.attribute == attribute.name
        ]

    def groups_in(self, comparison: Comparison) -> tuple[Group, Group]:
        """Return a comparison's group and reference, with any controls held equal."""
        attribute, matching = self.attribute(comparison.attribute), comparison.matching
        group, reference = attribute.group(comparison.group), attribute.group(comparison.reference)
        if matching and matching.group and matching.reference:
            group, reference = (
                group.as_matched(matching.group),
                reference.as_matched(matching.reference),
            )
        return group, reference
