"""Findings: one measure of one group against its reference. Null is undefined or unbounded."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import Annotated, Literal, get_args

from fairreport.records.matched import CaseFigures
from fairreport.settings.base import Record, one_of
from fairreport.settings.caveat_codes import CaveatCode
from fairreport.settings.measures import MEASURES, Measure


class Verdict(StrEnum):
    """What the data show about a limit."""

    WITHIN = "within"
    OUTSIDE = "outside"
    INCONCLUSIVE = "inconclusive"
    NOT_ASSESSED = "not_assessed"

    def __bool__(self) -> bool:
        raise TypeError(
            "A verdict is neither true nor false. Write: verdict is fairreport.Verdict.WITHIN"
        )


Reason = Literal[
    "no_limit",
    "too_small",
    "excluded",
    "range_unknown",
    "too_many_missing",
    "too_many_unmatched",
    "weak_probabilities",
    "blanks_could_overturn",
    "too_few_amounts",
    "one_amount_dominates",
    "cases_unpaired",
]


class Interval(Record):
    low: float | None
    high: float | None
    """Null when there is no upper bound."""


class Estimate(Record):
    estimate: float | None = None
    interval: Interval | None = None
    """Two-sided, at confidence 1 - alpha."""


class MorePeople(Record):
    """How many more would settle a finding four times in five."""

    group: int | None
    """Null when the estimate is too close to the limit for any realistic number."""
    reference: int | None
    toward: Verdict
    assuming: Literal["estimate", "no_gap"] = "estimate"
    """What is taken for the truth. An estimate that the data cannot tell from no gap is not."""


class Finding(Estimate):
    verdict: Verdict
    reason: Reason | None = None
    """Why it is not assessed, or cannot be within its limit whatever the bounds."""
    limit: float | None = None
    pvalue: float | None = None
    """Of the equivalence test: a small value is evidence of being within the limit."""
    bounds: Interval | None = None
    """Each one-sided at 1 - alpha. They decide `within`."""
    corrected_bounds: Interval | None = None
    """Each one-sided at 1 - alpha / max(2, tests). They decide `outside`, or a shown gap."""
    more_people: MorePeople | None = None
    withheld: bool = False
    """Its figures are left out, since they would give away the values of a few people."""

    @property
    def lacks_people(self) -> bool:
        """Whether more people are all that it needs for a verdict."""
        is_open = self.verdict is Verdict.INCONCLUSIVE and self.reason is None
        return bool(self.more_people or (self.withheld and is_open))

    @property
    def kind(self) -> Measure:
        raise NotImplementedError


class PaperTest(Record):
    """The interval and test of del Barrio, Gordaliza and Loubes."""

    interval: Interval
    pvalue: float | None
    rejected: bool | None


class Tails(Record):
    """The group's scores minus the reference's, on average, in the ranks that a trim leaves out."""

    lowest: float
    highest: float


class DistanceFinding(Finding):
    """The Wasserstein distance of order p: in score units, or on a log scale as a share."""

    p: float
    w1: Estimate | None = None
    w2: Estimate | None = None
    paper: PaperTest | None = None
    proved_bound: float | None = None
    """An upper bound at 1 - alpha that holds for every distribution in the range."""
    tails: Tails | None = None
    """Null where a tail has fewer than five people."""

    @property
    def kind(self) -> Measure:
        return MEASURES["distance"]


class RatioFinding(Finding):
    """The group's favorable rate over the reference's. The limit is the band's lower end."""

    one_sided: bool = False
    """The band has no upper end."""

    @property
    def kind(self) -> Measure:
        return MEASURES["impact_ratio"]


class NamedFinding(Finding):
    """A finding of a measure that has no field of its own in a comparison."""

    measure: Annotated[str, one_of(MEASURES)]
    band: int | None = None
    """For calibration, an index into the audit's score bands."""
    linear_estimate: float | None = None
    """With group probabilities, the other estimate, if it is defined."""
    cases: CaseFigures | None = None

    @property
    def kind(self) -> Measure:
        return MEASURES[self.measure]

    @property
    def is_distance(self) -> bool:
        return self.kind.shape == "distance"


class LabelFinding(NamedFinding):
    """The group's rate minus the reference's, or the distance among people of one label."""


class SelectionTests(Record):
    fisher_pvalue: float
    """Two-sided, against equal rates."""
    z: float | None
    shortfall: float
    """How many more of the group would be favored at the reference's rate."""
    pooled_shortfall: float
    """The same at the two groups' pooled rate."""
    standardized_difference: float | None
    standardized_on: Literal["scores", "outcomes"]
    denial_odds_ratio: Estimate | None = None
    """The group's odds of an unfavorable outcome over the reference's. This and the rest are
    taken for the profile ny-dfs."""
    marginal_effect: Estimate | None = None
    """The group's rate of unfavorable outcomes less the reference's."""
    t: float | None = None
    """Welch's, for the standardized difference's gap, but positive where the group fares worse."""
    t_pvalue: float | None = None


class CutoffRatio(Estimate):
    """The impact ratio at one cutoff. The interval is part of a band over all cutoffs."""

    cutoff: float


class UnknownRange(Record):
    """The estimated ratio over every way of assigning the people of unknown group."""

    low: float | None
    high: float | None
    could_change: bool | None
    """Whether some assignment gives the ratio another verdict. Null if it has none."""


class ScoreProfile(Record):
    mean: float
    quantiles: tuple[float | None, ...]
    """At 5%, 10%, ..., 95%, each the rounded mean of five people. Null where they are too few."""
    histogram: tuple[float, ...]
    """The share of the group in each bin, in steps of at least five people."""


class Alternative(Record):
    """The main measures on one basis, which by itself decides nothing."""

    basis: Literal["raw", "weighted", "linear", "corrected"]
    """Without the controls, or one of the estimates from group probabilities."""
    distance: Estimate | None
    impact_ratio: Estimate


class Side(Record):
    """One group as it was compared, with the controls held equal."""

    rate: float | None
    profile: ScoreProfile | None
    effective_size: float


class Matching(Record):
    unmatched: int
    """People of the group whose controls are missing, or like those of nobody in the reference."""
    unmatched_weight: float | None = None
    """Their share of the group's weight, where rows or people differ in weight."""
    strata: int
    """The combinations of controls in which the two were compared."""
    group: Side | None
    reference: Side | None
    odds_ratio: float | None = None
    """Mantel and Haenszel's. This and the p-values are null for weighted or repeated people."""
    mantel_haenszel_pvalue: float | None = None
    breslow_day_pvalue: float | None = None

    def without(self, figures: set[str]) -> "Matching":
        """Return a copy without the outcomes or the scores, if these are among the figures."""
        gone = ["rate"] * ("outcomes" in figures) + ["profile"] * bool(
            figures & {"scores", "extremes"}
        )
        sides = {
            name: side.model_copy(update=dict.fromkeys(gone))
            for name, side in self
            if isinstance(side, Side)
        }
        tests = ("odds_ratio", "mantel_haenszel_pvalue", "breslow_day_pvalue") * ("rate" in gone)
        return self.model_copy(update=sides | dict.fromkeys(tests))


class Split(Record):
    """The estimate of W₁ in two parts. Their difference is the gap in means."""

    against: float
    """From the ranks at which the group scores worse than the reference."""
    in_favor: float


class Comparison(Record):
    attribute: str
    group: str
    reference: str
    n: int
    """People in the group with a score or a decision."""
    reference_n: int
    verdict: Verdict
    distance: DistanceFinding | None
    """Null when there are no scores."""
    impact_ratio: RatioFinding
    balanced_error_rate: Estimate
    """The error of guessing the group from the decision."""
    best_cutoff_error_rate: Estimate | None = None
    """The least such error over every cutoff on the score."""
    any_rule_error_rate: float | None = None
    """The least such error over every rule, for a score with few distinct values."""
    any_rule_interval: Interval | None = None
    label_findings: tuple[LabelFinding, ...] = ()
    other_findings: tuple[NamedFinding, ...] = ()
    selection: SelectionTests | None = None
    cutoff_ratios: tuple[CutoffRatio, ...] = ()
    unknown_range: UnknownRange | None = None
    alternatives: tuple[Alternative, ...] = ()
    matching: Matching | None = None
    split: Split | None = None

    def estimates(self) -> Iterator[tuple[str, Estimate]]:
        """Yield each measure's name and estimate. A band's number, from 1, ends its name."""
        for name in MEASURES:
            if name in Comparison.model_fields and (estimate := getattr(self, name)):
                yield name, estimate
            for finding in self.named_findings:
                if finding.measure == name:
                    yield name if finding.band is None else f"{name}_{finding.band + 1}", finding

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The findings that can have a verdict."""
        return (*self.main_findings, *self.limited_findings)

    @property
    def main_findings(self) -> tuple[Finding, ...]:
        return tuple(
            finding for finding in (self.distance, self.impact_ratio) if finding is not None
        )

    @property
    def named_findings(self) -> tuple[NamedFinding, ...]:
        return (*self.label_findings, *self.other_findings)

    @property
    def variation(self) -> NamedFinding | None:
        """The finding of the distance between categories, if there is one."""
        return next(
            (finding for finding in self.other_findings if finding.kind.needs_categories), None
        )

    @property
    def limited_findings(self) -> tuple[NamedFinding, ...]:
        """Those of the named findings that have a limit."""
        return tuple(finding for finding in self.named_findings if finding.limit is not None)

    @property
    def limited_label_findings(self) -> tuple[LabelFinding, ...]:
        return tuple(finding for finding in self.label_findings if finding.limit is not None)


class Rate(Estimate):
    """`count` of `of` people. The estimate is null when there are none."""

    count: int
    of: int


class ScoreBand(Record):
    """From `low` up to but not including `high`, or that one score if they are equal."""

    low: float | None
    high: float | None


class ErrorRates(Record):
    wrong_denials: Rate
    """Of those with the favorable label, the ones with the unfavorable outcome."""
    wrong_approvals: Rate
    """Of those with the unfavorable label, the ones with the favorable outcome."""
    precision: Rate
    """Of those with the favorable outcome, the ones with the favorable label."""
    calibration: tuple[Rate | None, ...]
    """In each score band, those with the favorable label. Null below the minimum group size."""
    auc: Estimate | None = None
    """Null without scores, or if either label has fewer people than the minimum group size."""


class Figure(Record):
    """What one pair of groups gives under another reading of the table."""

    attribute: str
    group: str
    reference: str
    measure: str
    estimate: float | None
    """To two significant figures. Null if it is undefined or withheld."""
    uncertain: bool = False
    """The estimate is inside the limit, and only its bounds are not."""


class Caveat(Record):
    """One caveat. Its code says which of the other fields are filled."""

    code: CaveatCode
    attribute: str | None = None
    names: tuple[str, ...] = ()
    """The groups or spellings that it concerns. A merged group comes before its parts."""
    count: int | None = None
    value: float | None = None
    weight_share: float | None = None
    """Where rows or people differ in weight, the share of all weight that the people hold."""
    stratum: tuple[str, ...] = ()
    """A level of each control."""
    measure: str | None = None
    means: tuple[float, float] | None = None
    """The rates or mean scores of the two groups in that stratum."""
    figure: Figure | None = None


def sort_caveats(caveats: Iterable[Caveat]) -> tuple[Caveat, ...]:
    """Sort caveats by their codes, in the order in which the codes are declared."""
    order = get_args(CaveatCode)
    return tuple(sorted(caveats, key=lambda caveat: order.index(caveat.code)))
