"""The table of measures: what each needs, which setting limits it, and where it is recorded."""

from dataclasses import dataclass, replace
from typing import Literal

from fairreport.settings.policy import Policy


@dataclass(frozen=True)
class Measure:
    """One measure of the gap between two groups."""

    name: str
    on: Literal["scores", "outcomes"]
    shape: Literal["distance", "variation", "ratio", "gap", "error", "level"]
    """A distance, which is in the scores' units, and a variation must be under the limit. A ratio
    must be between the limit and its reciprocal, a gap within the limit on either side of zero, and
    an error between the limit and 1 minus it. A level is only estimated."""
    limit: str | None = None
    """The policy's setting."""
    needs_labels: bool = False
    by_band: bool = False
    """Taken in each band of scores."""
    needs_categories: bool = False
    only_if_limited: bool = False
    """It is computed only where the policy gives it a limit."""
    rate: str | None = None
    """The indicator whose rates it compares: "favorable", "unfavorable", or a rate of labels."""
    unit: Literal["number", "points", "percent", "scores"] = "number"
    """Points and percent are stored as fractions, and printed times 100."""
    needs: str | None = None
    """What else the data must have, as `Plan`'s `_features` names it."""

    @property
    def has_position(self) -> bool:
        """Whether it compares two groups' rates, shares or distributions of scores.

        The engine's shortcuts rest on that. For any other measure, every pair of groups is judged
        in full, and missing values could move it by any amount.
        """
        return bool(self.rate or self.needs_categories or self.shape == "distance")

    @property
    def within_cases(self) -> bool:
        """Whether it compares the versions of each matched case."""
        return self.needs in ("cases", "decided_cases")

    @property
    def rests_on(self) -> set[str]:
        """The kinds of figure that it is withheld with."""
        if self.needs == "amounts":
            return {self.on, "amounts"}
        return {self.on, "outcomes", "errors"} if self.needs_labels else {self.on}

    @property
    def parity(self) -> float:
        """Its value for groups that do not differ."""
        return {"ratio": 1, "error": 0.5}.get(self.shape, 0)

    def limit_in(self, policy: Policy, outcome_chosen: bool = True) -> float | None:
        """Return the policy's limit on this measure, if it has one.

        Outcomes at the median, which only stands in for a cutoff, have no limit.
        """
        limited = self.limit and (self.on == "scores" or outcome_chosen or self.needs_categories)
        return getattr(policy, self.limit or "") if limited else None


def _of_labels(name: str, shape: Literal["gap", "ratio"], limit: str, rate: str = "") -> Measure:
    """Describe a gap or a ratio of two rates that need labels. A ratio needs its limit."""
    measure = Measure(name, "outcomes", shape, limit, needs_labels=True, rate=rate or name)
    return (
        replace(measure, unit="points")
        if shape == "gap"
        else replace(measure, only_if_limited=True)
    )


def _of_amounts(name: str, limit: str) -> Measure:
    """Describe a gap between two groups' errors, where the label is an amount."""
    return Measure(name, "scores", "gap", limit, needs_labels=True, unit="scores", needs="amounts")


MEASURES = {
    measure.name: measure
    for measure in (
        Measure("distance", "scores", "distance", "max_distance", unit="scores"),
        Measure("impact_ratio", "outcomes", "ratio", "min_impact_ratio", rate="favorable"),
        Measure(
            "adverse_ratio",
            "outcomes",
            "ratio",
            "max_adverse_ratio",
            only_if_limited=True,
            rate="unfavorable",
        ),
        Measure("balanced_error_rate", "outcomes", "level", rate="favorable"),
        Measure(
            "predictability", "outcomes", "error", "min_ber", only_if_limited=True, rate="favorable"
        ),
        Measure(
            "total_variation", "outcomes", "variation", "max_total_variation", needs_categories=True
        ),
        _of_labels("wrong_denials", "gap", "max_error_gap"),
        _of_labels("wrong_approvals", "gap", "max_error_gap"),
        _of_labels("precision", "gap", "max_precision_gap"),
        Measure(
            "calibration",
            "scores",
            "gap",
            "max_calibration_gap",
            needs_labels=True,
            by_band=True,
            rate="calibration",
            unit="points",
            only_if_limited=True,
        ),
        Measure(
            "distance_favorable_label",
            "scores",
            "distance",
            "max_label_distance",
            True,
            unit="scores",
        ),
        Measure(
            "distance_unfavorable_label",
            "scores",
            "distance",
            "max_label_distance",
            True,
            unit="scores",
        ),
        _of_labels("wrong_denials_ratio", "ratio", "max_error_ratio", "wrong_denials"),
        _of_labels("wrong_approvals_ratio", "ratio", "max_error_ratio", "wrong_approvals"),
        Measure("auc", "scores", "gap", "max_auc_gap", needs_labels=True, only_if_limited=True),
        _of_amounts("mean_error", "max_bias_gap"),
        _of_amounts("absolute_error", "max_absolute_error_gap"),
        Measure("best_cutoff_error_rate", "scores", "level"),
        Measure(
            "paired_gap", "scores", "variation", "max_paired_gap", unit="scores", needs="cases"
        ),
        Measure("paired_shift", "scores", "gap", unit="scores", needs="cases"),
        Measure(
            "flip_rate",
            "outcomes",
            "variation",
            "max_flip_rate",
            unit="percent",
            needs="decided_cases",
        ),
    )
}


def limited_by(policy: Policy) -> list[Measure]:
    """List the measures on which the policy sets a limit."""
    return [measure for measure in MEASURES.values() if measure.limit_in(policy)]
