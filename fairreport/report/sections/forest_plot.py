"""The forest plot: every group against the shaded limit.

It is a table whose cells hold bars, so that names wrap, in any script, and rows break across pages.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from fairreport.records.audit import Attribute, AuditRecord, Group
from fairreport.records.findings import Comparison, DistanceFinding, Finding, NamedFinding, Verdict
from fairreport.records.verdicts import allowed_band, drawn_bounds, ends
from fairreport.report.document import Axis, Bar, Forest, ForestPart, ForestRow, Mark
from fairreport.report.sections.details import group_size, proviso
from fairreport.report.truncation import Chosen, LengthCap, by_concern, rest_count, split_kept
from fairreport.report.wording.findings import alternative, pair_name
from fairreport.report.wording.rounding import (
    ABSENT,
    Rounder,
    distance_rounder,
    format_plain,
    percent,
    rate_percent,
    ratio_band,
    ratio_rounder,
    round_up,
    score_rounder,
    tick_label,
)
from fairreport.report.wording.terms import (
    in_printed_units,
    measure_name,
    rate_words,
)
from fairreport.report.wording.translation import Phrase, join_sentences, say, say_as
from fairreport.report.wording.words import (
    badge,
    has_outcome,
    people_or_ids,
    quoted_name,
    safe_text,
    score_name,
    size_heading,
)
from fairreport.settings.policy import LEAST_REFERENCE_SHARE

_ROWS_PER_INTERSECTION = 5
# Half of a digit's width, as a share of the narrowest axis.
_ROOM_PER_CHARACTER = 0.03


@dataclass(frozen=True)
class AxisScale:
    """An axis from `start` to `end`, and how its numbers are written."""

    end: float
    rounder: Rounder
    start: float = 0

    def position(self, value: float | None) -> float:
        """Convert a value to a position from 0 to 1. None, for no bound, is at the end."""
        share = 1.0 if value is None else (value - self.start) / (self.end - self.start)
        return round(min(max(share, 0), 1), 4)

    def axis(
        self,
        titles: tuple[str, str],
        subtitle: str,
        band: tuple[float, float] | None,
        parity: float,
    ) -> Axis:
        step = round_up((self.end - self.start) / 4)
        first, last = (int(end / step * (1 + 1e-9)) for end in (self.start, self.end))
        values = (index * step for index in range(first, last + 1))
        ticks = [(self.position(value), self._tick(value, step)) for value in values]
        # A long label at the very end would run into the limit that is printed beside it.
        if 1 - ticks[-1][0] < _ROOM_PER_CHARACTER * (len(ticks[-1][1]) - 3):
            ticks.pop()
        return Axis(
            title=titles[0],
            short_title=titles[1],
            subtitle=subtitle,
            ticks=tuple(ticks),
            band=(self.position(band[0]), self.position(band[1])) if band else None,
            parity=self.position(parity),
        )

    def _tick(self, value: float, step: float) -> str:
        if self.rounder.as_percent:
            return percent(value)
        return format_plain(value) if 1e-3 <= step < 1e6 else tick_label(f"{value:.2g}")

    def mark(self, comparison: Comparison, finding: Finding) -> Mark:
        bounds, verdict = drawn_bounds(finding), badge(finding.verdict)
        other = join_sentences(
            _other_estimate(comparison, finding, self.rounder), _tail_gaps(finding, self.rounder)
        )
        if bounds is None:
            return Mark(ABSENT, verdict, None, "", other)
        provisional = finding.verdict is Verdict.INCONCLUSIVE and finding.reason is not None
        high = None if provisional and finding.reason == "range_unknown" else bounds.high
        bar = Bar(
            low=self.position(bounds.low or 0),
            point=None if finding.estimate is None else self.position(finding.estimate),
            high=self.position(high),
            runs_on=high is None or high > self.end,
            provisional=provisional,
        )
        span = join_sentences(self.rounder.span(bounds), proviso(finding))
        return Mark(self.rounder.point(finding.estimate), verdict, bar, span, other)


def _axis_end(findings: list[Finding], least: float) -> float:
    """Choose an axis's end that shows every estimate, and lets no wide bar squeeze the rest."""
    points = max([least, *(finding.estimate or 0 for finding in findings)])
    highs = [bounds.high or 0 for finding in findings if (bounds := drawn_bounds(finding))]
    widest = max([points, *highs])
    return 1.06 * (min(widest, 1.5 * points) if points else widest) or 1.0


def _distance_axis(audit: AuditRecord, findings: list[Finding]) -> tuple[AxisScale, Axis]:
    limit, rounder = audit.policy.max_distance, distance_rounder(audit)
    scale = AxisScale(_axis_end(findings, 1.3 * (limit or 0)), rounder)
    titles = Phrase("Gap in {score}"), Phrase("Gap in {score}, without the extremes")
    return scale, scale.axis(
        (titles[bool(audit.policy.trim)](score=score_name(audit)), say("Gap")),
        say("limit {limit}", limit=rounder.point(limit)) if limit else say("no limit set"),
        (0, limit) if limit else None,
        parity=0,
    )


def _variation_axis(audit: AuditRecord, findings: list[NamedFinding]) -> tuple[AxisScale, Axis]:
    limit, rounder = audit.policy.max_total_variation or 0, in_printed_units(audit, findings[0])[1]
    scale = AxisScale(_axis_end([*findings], 1.3 * limit), rounder)
    titles = say("Gap in {score}", score=quoted_name(audit, "decision")), say("Gap")
    subtitle = say("limit {limit}", limit=rounder.point(limit)) if limit else say("no limit set")
    return scale, scale.axis(titles, subtitle, (0, limit) if limit else None, 0)


def _limited_axis(audit: AuditRecord, findings: list[NamedFinding]) -> tuple[AxisScale, Axis]:
    """Make the axis of a measure that takes the distance's place, such as the mean error."""
    kind, limit = findings[0].kind, findings[0].limit or 0
    spans = (ends(bounds) for finding in findings if (bounds := drawn_bounds(finding)))
    points = max(1.3 * limit, *(abs(finding.estimate or 0) for finding in findings))
    # A bar has an arrow at its upper end only, so the lower ends are all shown.
    lows, highs = zip((-points, points), *spans, strict=True)
    start = 1.06 * min(filter(math.isfinite, lows)) if kind.shape == "gap" else 0
    rounder = in_printed_units(audit, findings[0])[1]
    scale = AxisScale(1.06 * min(max(highs), 1.5 * points), rounder, start)
    title = measure_name(audit, findings[0])
    if kind.shape == "gap":
        title = say("{measure}: the gap", measure=title)
    subtitle = say("limit {limit}", limit=rounder.point(limit))
    return scale, scale.axis((title, title), subtitle, (-limit, limit), parity=0)


def _stand_in(audit: AuditRecord) -> str | None:
    """Name the limited measure, if any, that is plotted in the place of an unlimited distance."""
    if audit.policy.max_distance or not audit.scale:
        return None
    order = Verdict.OUTSIDE, Verdict.INCONCLUSIVE, Verdict.WITHIN, Verdict.NOT_ASSESSED
    limited = (f for f in audit.findings if f.limit and not f.kind.has_position)
    worst = min(limited, key=lambda finding: order.index(finding.verdict), default=None)
    return worst.kind.name if worst else None


def _ratio_axis(audit: AuditRecord, findings: list[Finding]) -> tuple[AxisScale, Axis]:
    band = allowed_band(findings[0])
    least = max(1.5, 1.1 / band[0] if band else 0)
    scale = AxisScale(min(_axis_end(findings, least), 2 * least), ratio_rounder(audit))
    subtitle = say("at the median, no limit") if audit.scale else say("no limit set")
    if band:
        # The limit gets enough digits to stand above every bound that is within it.
        within = [f.bounds.high or 1 for f in findings if f.bounds and f.verdict is Verdict.WITHIN]
        highest = scale.rounder.high_value(max(within, default=1))
        subtitle = say("limit {limit}", limit=ratio_band(audit.policy, beyond=highest))
    titles = say("Ratio of the rates"), say("Ratio")
    return scale, scale.axis(titles, subtitle, band, parity=1)


def _plotted(audit: AuditRecord, comparison: Comparison, stand_in: str | None) -> list[Finding]:
    """List a comparison's findings that have an axis: a gap, a ratio, or both."""
    # Without scores, the gap between the categories' shares takes the distance's place.
    by_shares = audit.policy.max_total_variation or not has_outcome(audit)
    usual = comparison.distance or (comparison.variation if by_shares else None)
    gap = next((f for f in comparison.limited_findings if f.measure == stand_in), usual)
    return [*filter(None, [gap]), *[comparison.impact_ratio] * (has_outcome(audit) or not gap)]


def _scaled_axis(audit: AuditRecord, findings: list[Any]) -> tuple[AxisScale, Axis]:
    if findings[0].kind.shape == "ratio":
        return _ratio_axis(audit, findings)
    if not findings[0].kind.has_position:
        return _limited_axis(audit, findings)
    return (_distance_axis if audit.scale else _variation_axis)(audit, findings)


def forest_plot(audit: AuditRecord, cap: LengthCap) -> Forest:
    """Make the forest plot of as many comparisons as the cap allows."""
    chosen, stand_in = _choose_comparisons(audit, cap), _stand_in(audit)
    by_shape: dict[str, list[Finding]] = {}
    for comparison in chosen.shown:
        for finding in _plotted(audit, comparison, stand_in):
            by_shape.setdefault(finding.kind.shape, []).append(finding)
    shapes = sorted(by_shape, key=lambda shape: shape == "ratio")
    scaled_axes = [_scaled_axis(audit, by_shape[shape]) for shape in shapes]
    scales = [scale for scale, _ in scaled_axes]
    attributes = map(audit.attribute, dict.fromkeys(pair.attribute for pair in chosen.shown))
    parts = tuple(
        part
        for attribute in attributes
        for part in _parts(audit, attribute, chosen, scales, stand_in)
    )
    if chosen.rest:
        parts = (*parts[:-1], replace(parts[-1], rest=rest_count(chosen.rest)))
    middle = say("Average") * bool(audit.scale)
    head = (
        say("Group"),
        size_heading(audit),
        rate_words(audit).head() if has_outcome(audit) else middle,
    )
    title = say("Each group and the limits")
    if not any(finding.limit for finding in audit.findings):
        title = say("Each group and its gap")
    elif audit.columns.ranked_within and not audit.columns.control:
        title = say("Each group and the limits, on the same lists")
    elif audit.columns.control:
        title = say("Each group and the limits, with the factors held equal")
    axes = tuple(axis for _, axis in scaled_axes)
    return Forest(title, head, axes, parts, _note(audit, parts))


def _choose_comparisons(audit: AuditRecord, cap: LengthCap) -> Chosen[Comparison]:
    """Choose the comparisons to plot, always including the worst of each single attribute.

    Each intersection costs a heading, so a plot that is cut keeps only the few of most concern.
    """
    ranked = by_concern(audit, audit.all_comparisons)
    if (size := cap.size(audit, len(ranked))) == len(ranked):
        return split_kept(ranked, ranked)
    attributes = dict.fromkeys(comparison.attribute for comparison in ranked)
    crossed = [name for name in attributes if len(audit.attribute(name).columns) > 1]
    left_out = crossed[max(1, size // _ROWS_PER_INTERSECTION) :]
    candidates = [comparison for comparison in ranked if comparison.attribute not in left_out]
    worst = {comparison.attribute: comparison for comparison in reversed(candidates)}
    candidates.sort(key=lambda comparison: comparison is not worst[comparison.attribute])
    return split_kept(ranked, by_concern(audit, candidates[: max(len(worst), size)]))


def _parts(
    audit: AuditRecord,
    attribute: Attribute,
    chosen: Chosen[Comparison],
    scales: list[AxisScale],
    stand_in: str | None,
) -> Iterator[ForestPart]:
    """Yield an attribute's rows against the reference, then its other pairs that are outside."""
    for subtitle, usual in (
        (_reference_subtitle(audit, attribute), True),
        (say("other pairs that are outside"), False),
    ):
        rows = [
            comparison
            for comparison in chosen.shown
            if comparison.attribute == attribute.name
            and (comparison.reference == attribute.reference) == usual
        ]
        if rows:
            places = {
                id(comparison): index for index, comparison in enumerate(audit.all_comparisons)
            }
            drawn = [
                replace(_row(audit, row, scales, stand_in), index=places[id(row)]) for row in rows
            ]
            if not usual:
                pairs = zip(drawn, rows, strict=True)
                drawn = [replace(row, name=pair_name(audit, pair)) for row, pair in pairs]
            yield ForestPart(safe_text(attribute.name), subtitle, tuple(drawn))


def _reference_subtitle(audit: AuditRecord, attribute: Attribute) -> str:
    """Describe an attribute's reference: its size, its figure and why it is the reference."""
    reference = attribute.group(attribute.reference)
    facts = [group_size(audit, attribute, reference, partial(people_or_ids, audit))]
    # With controls, each row has its own figure for the reference.
    if not audit.columns.holds_equal and (figure := _group_figure(audit, reference)):
        phrase = rate_words(audit).with_figure if has_outcome(audit) else Phrase("average {rate}")
        facts.append(phrase(rate=figure))
    if reference.status != "assessed":
        facts.append(badge(Verdict.NOT_ASSESSED).word)
    elif attribute.reference_largest:
        facts.append(say("the largest group"))
    elif attribute.reference_picked and has_outcome(audit):
        facts.append(_why_picked(attribute))
    name = safe_text(reference.name)
    return say("compared with {reference} ({facts})", reference=name, facts=", ".join(facts))


def _why_picked(attribute: Attribute) -> str:
    """Say among which groups a picked reference has the highest rate."""
    least = LEAST_REFERENCE_SHARE * sum(group.decided for group in attribute.groups)
    reference = attribute.group(attribute.reference)
    assessed = [group for group in attribute.groups if group.status == "assessed"]
    if reference.decided < least and reference.people == max(group.people for group in assessed):
        return say("the largest group")
    if any(group.decided < least <= reference.decided for group in assessed):
        return say("the highest rate of the larger groups")
    return say("the highest rate")


def _group_figure(audit: AuditRecord, group: Group) -> str:
    """Write a group's favorable rate, or where there is none its average score."""
    if has_outcome(audit):
        return rate_percent(*group.favorable_share) if group.has_rate else ""
    return score_rounder(audit).point(group.profile.mean) if group.profile else ""


def _row(
    audit: AuditRecord, comparison: Comparison, scales: list[AxisScale], stand_in: str | None
) -> ForestRow:
    group, reference = audit.groups_in(comparison)
    name, attribute = safe_text(group.name), audit.attribute(comparison.attribute)
    worded = group_size(audit, attribute, group, partial(people_or_ids, audit))
    size = group_size(audit, attribute, group), worded
    findings = _plotted(audit, comparison, stand_in)
    if len(findings) < len(scales) or not any(f.interval or f.withheld for f in findings):
        remark = _unassessed_remark(group, comparison, audit.policy.min_group_size)
        return ForestRow(name, *size, ABSENT, (), remark)
    figure, other = _group_figure(audit, group), _group_figure(audit, reference)
    if figure and other and (comparison.matching or comparison.reference != attribute.reference):
        figure = say_as("two rates", "{own} vs {other}", own=figure, other=other)
    if not figure and (audit.scale or has_outcome(audit)):
        figure = say("withheld") if findings[-1].withheld else ABSENT
    marks = tuple(
        scale.mark(comparison, finding) for scale, finding in zip(scales, findings, strict=True)
    )
    if group.exclusion_reason:
        name = say("{group} (excluded)", group=name)
    return ForestRow(name, *size, figure, marks)


def _unassessed_remark(group: Group, comparison: Comparison, least: int) -> tuple[str, str]:
    """Word the verdict and the reason for a row that has no marks."""
    # A size that is withheld has a larger one in its place.
    few = group.people < least or max(group.scored or 0, group.decided or 0) >= least
    reason = {
        "excluded": say("excluded by the policy"),
        "too_small": say("too few people") if few else say("values are missing"),
        "assessed": say("the comparison group has too little data"),
    }[group.status]
    if comparison.impact_ratio.reason == "too_many_unmatched":
        reason = say("nobody is comparable")
    return say("{shape} not assessed:", shape=badge(Verdict.NOT_ASSESSED).shape), reason


def _note(audit: AuditRecord, parts: tuple[ForestPart, ...]) -> str:
    """Say how to read the plot."""
    marks = [mark for part in parts for row in part.rows for mark in row.marks]
    comparisons = audit.all_comparisons
    sentences = [say("Bars, like the figures in brackets, show the likely range.")]
    if any(finding.limit for finding in audit.findings):
        sentences.append(say("To pass, a whole bar must lie in the shaded band."))
    if any(mark.bar and mark.bar.provisional for mark in marks):
        sentences.append(say("A dashed bar cannot pass."))
    if any(mark.bar and mark.bar.runs_on for mark in marks):
        sentences.append(say("An arrow runs off the scale."))
    if audit.columns.control:
        sentences.append(say("The figure after “vs” is for comparable people."))
    elif audit.columns.ranked_within:
        sentences.append(
            say("The figure after “vs” is for the comparison group on the same lists.")
        )
    if any(alternative(comparison, "linear") for comparison in comparisons):
        sentences.append(
            say("The figure after “or” is a second estimate, and the bar covers both.")
        )
    if any(comparison.distance and comparison.distance.tails for comparison in comparisons):
        share = percent(audit.policy.trim)
        sentences.append(
            say("The extremes are the lowest and the highest {share}, untested.", share=share)
        )
    return join_sentences(*sentences)


def _other_estimate(comparison: Comparison, finding: Finding, rounder: Rounder) -> str:
    """Write the raw or the linear estimate that always stands beside a finding's own."""
    phrases = {"raw": Phrase("(unadjusted {other})"), "linear": Phrase("(or {other})")}
    if isinstance(finding, NamedFinding) and not finding.kind.has_position:
        linear = finding.linear_estimate
        return "" if linear is None else phrases["linear"](other=rounder.point(linear))
    figures = []
    for other in reversed(comparison.alternatives):
        if phrase := phrases.get(other.basis):
            figure = other.distance if finding is comparison.distance else other.impact_ratio
            text = rounder.point(figure.estimate if figure else None)
            if other.basis == "raw" or text != rounder.point(finding.estimate):
                figures.append(phrase(other=text))
    return join_sentences(*figures)


def _tail_gaps(finding: Finding, rounder: Rounder) -> str:
    """Write the gaps in a trimmed distance's tails, to stand beside its estimate."""
    if not (isinstance(finding, DistanceFinding) and finding.tails):
        return ""
    low, high = rounder.signed(finding.tails.lowest), rounder.signed(finding.tails.highest)
    return say("(extremes {low}, {high})", low=low, high=high)
