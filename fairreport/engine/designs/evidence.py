"""What a measure finds for one pair of groups, before any limit is applied."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from fairreport.records.findings import Estimate, Interval, Reason

_LARGEST_EXPONENT = 700


@dataclass(frozen=True)
class Evidence:
    """An estimate of one measure, with functions for its bounds and p-value at any level."""

    estimate: float | None
    bounds: Callable[[float], tuple[float, float]]
    """Gives the lower and the upper bound, each one-sided at the given alpha."""
    pvalue: Callable[[float], float] = lambda limit: 1.0
    """Gives the p-value of the equivalence test at the given limit."""
    details: dict[str, Any] = field(default_factory=dict)
    """Further fields of the measure's record."""
    others: dict[str, "Evidence"] = field(default_factory=dict)
    """The same measure on other bases: the paper's test, or one of a comparison's alternatives."""
    unmatched: float = 0
    """The share of those with every value who have no counterpart in the reference."""
    pvalue_from_below: Callable[[float], float] = lambda limit: 1.0
    """For a ratio, gives the p-value of the one-sided test that it is above the limit."""
    obstacle: Reason | None = None
    """What bars a pass whatever the bounds are, where only the measure itself can tell."""

    def to_estimate(self, alpha: float) -> Estimate:
        """Return the estimate with its two-sided interval at level 1 − alpha."""
        return Estimate(estimate=self.estimate, interval=self.interval(alpha / 2))

    def interval(self, alpha: float) -> Interval:
        """Return both bounds, each one-sided at alpha."""
        return interval(*self.bounds(alpha))


def widen_for_rounding(evidence: Evidence, step: float) -> Evidence:
    """Widen a distance's bounds by the step to which the scores were rounded."""

    def bounds(alpha: float) -> tuple[float, float]:
        low, high = evidence.bounds(alpha)
        return max(low - step, 0), high + step

    return replace(
        evidence,
        bounds=bounds,
        pvalue=lambda limit: evidence.pvalue(limit - step) if limit > step else 1.0,
        others={basis: widen_for_rounding(other, step) for basis, other in evidence.others.items()},
    )


def as_relative_gap(evidence: Evidence) -> Evidence:
    """Convert a distance between logarithms to a relative gap, as `relative_gap` does."""

    def bounds(alpha: float) -> tuple[float, float]:
        low, high = evidence.bounds(alpha)
        return relative_gap(low), relative_gap(high)

    return replace(
        evidence,
        estimate=relative_gap(evidence.estimate or 0),
        bounds=bounds,
        pvalue=lambda limit: evidence.pvalue(math.log1p(limit)),
        others={basis: as_relative_gap(other) for basis, other in evidence.others.items()},
    )


def relative_gap(log_gap: float) -> float:
    """Convert a gap in logarithms to the share by which the higher value exceeds the lower."""
    return math.expm1(log_gap) if log_gap < _LARGEST_EXPONENT else math.inf


def finite_or_none(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def interval(low: float, high: float) -> Interval:
    """Build an Interval, with None for an end that is not finite."""
    return Interval(low=finite_or_none(low), high=finite_or_none(high))
