"""The table of measures: what each needs, which setting limits it, and where it is recorded."""

from dataclasses import dataclass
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


MEASURES = {
    measure.name: measure
    for measure in (
        Measure("distance", "scores", "distance", "max_distance"),
        Measure("impact_ratio", "outcomes", "ratio", "min_impact_ratio"),
        Measure("adverse_ratio", "outcomes", "ratio", "max_adverse_ratio", only_if_limited=True),
        Measure("balanced_error_rate", "outcomes", "level"),
        Measure("predictability", "outcomes", "error", "min_ber", only_if_limited=True),
        Measure(
            "total_variation", "outcomes", "variation", "max_total_variation", needs_categories=True
        ),
        Measure("wrong_denials", "outcomes", "gap", "max_error_gap", needs_labels=True),
        Measure("wrong_approvals", "outcomes", "gap", "max_error_gap", needs_labels=True),
        Measure("precision", "outcomes", "gap", "max_precision_gap", needs_labels=True),
        Measure(
            "calibration",
            "scores",
            "gap",
            "max_calibration_gap",
            needs_labels=True,
            by_band=True,
            only_if_limited=True,
        ),
        Measure("distance_favorable_label", "scores", "distance", "max_label_distance", True),
        Measure("distance_unfavorable_label", "scores", "distance", "max_label_distance", True),
        Measure("best_cutoff_error_rate", "scores", "level"),
    )
}


def limited_by(policy: Policy) -> list[Measure]:
    """List the measures on which the policy sets a limit."""
    return [measure for measure in MEASURES.values() if measure.limit_in(policy)]
