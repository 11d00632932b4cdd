"""Charts whose names are text beside a drawing: solid bars, and findings against their limits."""

import math
from collections.abc import Sequence
from dataclasses import replace

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Finding, Verdict
from fairreport.records.verdicts import allowed_band, drawn_bounds, ends
from fairreport.report.document import Bar, ChartItem
from fairreport.report.wording.rounding import (
    ABSENT,
    Rounder,
    ratio_band,
    ratio_rounder,
    unit_rounder,
)
from fairreport.report.wording.terms import MEASURE_NAMES
from fairreport.report.wording.translation import say
from fairreport.report.wording.words import badge, score_name
from fairreport.settings.measures import MEASURES


def measure_title(audit: AuditRecord, measure: str) -> str:
    """Name a measure as the forest plot does, with its unit if that is percentage points."""
    if measure == "distance":
        return say("Gap in {score}", score=score_name(audit))
    if measure == "impact_ratio":
        return say("Ratio of the rates")
    if measure == "calibration":
        return say("Calibration")
    name = MEASURE_NAMES[measure]()
    in_points = MEASURES[measure].unit == "points"
    return say("{measure} (gap in percentage points)", measure=name) if in_points else name


def in_unit(measure: str, value: float) -> float:
    """Convert a gap between rates to percentage points, and leave other measures as they are."""
    return round(100 * value, 12) if MEASURES[measure].unit == "points" else value


def measure_rounder(audit: AuditRecord, measure: str) -> Rounder:
    """Round a measure, in the unit of `in_unit`, without crossing the audit's limit."""
    kind = MEASURES[measure]
    rounder = ratio_rounder(audit) if kind.shape == "ratio" else unit_rounder(audit, kind)
    if measure in ("distance", "impact_ratio"):
        return rounder
    limit = kind.limit_in(audit.policy)
    marks = (limit, round(2 * kind.parity - limit, 12)) if limit else ()
    if limit and kind.shape == "ratio":
        marks = limit, 1 / limit
    return replace(rounder, landmarks=tuple(in_unit(measure, mark) for mark in marks))


def estimate_text(audit: AuditRecord, finding: Finding | None) -> str:
    if finding is None or finding.estimate is None:
        return ABSENT
    measure = finding.kind.name
    return measure_rounder(audit, measure).point(in_unit(measure, finding.estimate))


def limit_text(audit: AuditRecord, measure: str) -> str:
    """Write an audit's limit on a measure, or nothing if it has none."""
    limits = (finding.limit for finding in audit.findings if finding.kind.name == measure)
    if (limit := next(filter(None, limits), None)) is None:
        return ""
    if measure == "impact_ratio":
        return ratio_band(audit.policy)
    return measure_rounder(audit, measure).point(in_unit(measure, limit))


def range_text(audit: AuditRecord, finding: Finding) -> str:
    """Write the bounds that decided a finding's verdict."""
    if not (bounds := drawn_bounds(finding)):
        return ""
    measure = finding.kind.name
    scaled = {name: end and in_unit(measure, end) for name, end in bounds}
    if _has_open_end(finding):
        scaled["high"] = None
    return measure_rounder(audit, measure).span(bounds.model_copy(update=scaled))


def _has_open_end(finding: Finding) -> bool:
    return finding.reason == "range_unknown" and finding.verdict is not Verdict.OUTSIDE


def solid_bars(items: Sequence[ChartItem], values: Sequence[float]) -> tuple[ChartItem, ...]:
    """Give each item a bar from zero to its value, on one scale."""
    low, high = min(0, *values), max(0, *values)

    def position(value: float) -> float:
        return round((value - low) / ((high - low) or 1), 4)

    return tuple(
        replace(item, solid=(position(min(value, 0)), position(max(value, 0))))
        for item, value in zip(items, values, strict=True)
    )


def finding_items(
    named: Sequence[tuple[str, AuditRecord, Finding | None]],
) -> tuple[ChartItem, ...]:
    """Draw findings of one measure on one scale, each against its own audit's limit."""
    findings = [finding for _, _, finding in named if finding and drawn_bounds(finding)]
    floor = -math.inf if any(finding.kind.shape == "gap" for finding in findings) else 0
    marks = [
        max(value, floor)
        for finding in findings
        for value in (finding.estimate, finding.kind.parity, *(allowed_band(finding) or ()))
        if value is not None and math.isfinite(value)
    ] or [0]
    spans = [ends(bounds) for finding in findings if (bounds := drawn_bounds(finding))]
    reached = [*marks, *(max(end, floor) for span in spans for end in span)]
    # One wide range must not squeeze the others, so it runs off the top.
    top = min(max(reached), 2 * max(marks) - min(marks) or max(reached))
    bottom = min(value for value in reached if math.isfinite(value))
    margin = 0.07 * (top - bottom) if bottom < top < math.inf else 1
    bottom, top = bottom - margin, (top if top < math.inf else bottom) + margin

    def position(value: float) -> float:
        return round(min(max((max(value, floor) - bottom) / (top - bottom), 0), 1), 4)

    def item(name: str, audit: AuditRecord, finding: Finding | None) -> ChartItem:
        if finding is None:
            return ChartItem(name, ABSENT)
        if not (bounds := drawn_bounds(finding)):
            return ChartItem(name, ABSENT, badge=badge(finding.verdict))
        (low, high), band = ends(bounds), allowed_band(finding)
        high = math.inf if _has_open_end(finding) else high
        bar = Bar(
            low=position(low),
            point=None if finding.estimate is None else position(finding.estimate),
            high=position(high),
            runs_on=high > top,
            provisional=finding.verdict is Verdict.INCONCLUSIVE and finding.reason is not None,
        )
        return ChartItem(
            name,
            estimate_text(audit, finding),
            badge=badge(finding.verdict),
            bar=bar,
            bounds=range_text(audit, finding),
            band=(position(band[0]), position(band[1])) if band else None,
        )

    return tuple(item(*entry) for entry in named)
