"""The rules that turn bounds into verdicts, for making a record and for checking one."""

import math
from collections.abc import Iterable, Sequence

from fairreport.records.findings import (
    Caveat,
    Finding,
    Interval,
    RatioFinding,
    Reason,
    Verdict,
)
from fairreport.settings.caveat_codes import DOUBTS
from fairreport.settings.measures import Measure
from fairreport.settings.policy import Policy

UNASSESSED: tuple[Reason, ...] = ("no_limit", "too_small", "excluded")
FULLY_SEARCHED = 15
"""Up to this many groups, every pair is tried for `outside`. Beyond, as many of the likeliest."""
_CAVEATS_THAT_BAR_WITHIN = (
    "distance_untested",
    "labels_untested",
    "cutoff_favors_all",
    "nothing_compared",
    "pairs_unproven",
    "small_groups",
)


def allowed_band(finding: Finding) -> tuple[float, float] | None:
    """Return the open interval in which the true value must lie, or None without a limit."""
    if finding.limit is None:
        return None
    one_sided = isinstance(finding, RatioFinding) and finding.one_sided
    return band_of(finding.kind, finding.limit, one_sided=one_sided)


def band_of(measure: Measure, limit: float, *, one_sided: bool) -> tuple[float, float]:
    """Return the open interval that a limit allows for a measure."""
    if measure.shape == "ratio":
        low, high = sorted((limit, 1 / limit))
        return low, math.inf if one_sided and measure.name == "impact_ratio" else high
    if measure.shape == "error":
        return limit, 1 - limit
    return -limit if measure.shape == "gap" else -math.inf, limit


def from_parity(finding: Finding, value: float) -> float:
    """Return a value's signed distance from no gap, in units of the limit if there is one."""
    if finding.kind.shape == "ratio":
        above = isinstance(finding, RatioFinding) and finding.one_sided and value > 1
        return (
            0 if above else math.log(max(value, 1e-300)) / (abs(math.log(finding.limit or 1)) or 1)
        )
    parity = finding.kind.parity
    return (value - parity) / (abs(finding.limit - parity) if finding.limit else 1)


def ends(interval: Interval) -> tuple[float, float]:
    """Return an interval's two ends, with infinity for one that is missing."""
    return (
        -math.inf if interval.low is None else interval.low,
        math.inf if interval.high is None else interval.high,
    )


def finding_verdict(finding: Finding) -> Verdict:
    """Derive a finding's verdict from its bounds and its limit."""
    band = allowed_band(finding)
    if finding.reason in UNASSESSED or not (band and finding.bounds and finding.corrected_bounds):
        return Verdict.NOT_ASSESSED
    low, high = ends(finding.corrected_bounds)
    if high < band[0] or low > band[1]:
        return Verdict.OUTSIDE
    low, high = ends(finding.bounds)
    if band[0] < low and high < band[1] and finding.reason is None:
        return Verdict.WITHIN
    return Verdict.INCONCLUSIVE


def blocking_caveats(caveats: Iterable[Caveat], policy: Policy) -> list[Caveat]:
    """Return the caveats that keep an audit from being within."""
    return [
        caveat
        for caveat in caveats
        if caveat.code in _CAVEATS_THAT_BAR_WITHIN
        or (caveat.code in DOUBTS and not policy.dismisses(caveat.code))
    ]


def combined_verdict(findings: Sequence[Finding], barring: Sequence[Caveat] = ()) -> Verdict:
    """Combine findings to a comparison's verdict, or with the caveats that bar it, an audit's."""
    verdicts = {finding.verdict for finding in findings}
    if verdicts <= {Verdict.NOT_ASSESSED}:
        return Verdict.NOT_ASSESSED
    if Verdict.OUTSIDE in verdicts:
        return Verdict.OUTSIDE
    if (
        Verdict.INCONCLUSIVE in verdicts
        or any(f.reason in ("too_small", "too_many_unmatched") and f.limit for f in findings)
        or barring
    ):
        return Verdict.INCONCLUSIVE
    return Verdict.WITHIN


def worst_verdict(pooled: Verdict, strata: Sequence[Verdict]) -> Verdict:
    """Combine the pooled verdict with the strata's. It is within only if all of them are."""
    verdicts = {pooled, *strata}
    if len(verdicts) == 1:
        return pooled
    return Verdict.OUTSIDE if Verdict.OUTSIDE in verdicts else Verdict.INCONCLUSIVE


def drawn_bounds(finding: Finding) -> Interval | None:
    """Return the bounds that decided the verdict, so that a bar never contradicts it."""
    if finding.reason == "no_limit" and finding.kind.name == "distance":
        return finding.corrected_bounds  # They decide whether a gap is shown.
    if finding.verdict is Verdict.NOT_ASSESSED:
        return finding.interval
    return finding.bounds if finding.verdict is Verdict.WITHIN else finding.corrected_bounds
