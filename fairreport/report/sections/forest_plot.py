"""The forest plot: every group against the shaded limit.

It is a table whose cells hold bars, so that names wrap, in any script, and rows break across pages.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from fairreport.records.audit import Attribute, AuditRecord, Group
from fairreport.records.findings import Comparison, DistanceFinding, Finding, NamedFinding, Verdict
from fairreport.records.verdicts import allowed_band, drawn_bounds
from fairreport.report.document import Axis, Bar, Forest, ForestPart, ForestRow, Mark
from fairreport.report.sections.details import group_size, proviso
from fairreport.report.truncation import Chosen, LengthCap, by_concern, rest_count, split_kept
from fairreport.report.wording.findings import confidence, pair_name
from fairreport.report.wording.rounding import (
    ABSENT,
    Rounder,
    distance_rounder,
    format_plain,
    in_hundred,
    percent,
    ratio_band,
    ratio_rounder,
    tick_label,
)
from fairreport.report.wording.terms import (
    MEASURE_NAMES,
    distance_name,
    in_printed_units,
    order_name,
    rate_words,
)
from fairreport.report.wording.translation import Phrase, join_sentences, say, say_as
from fairreport.report.wording.words import badge, people_or_ids, safe_text, size_heading


@dataclass(frozen=True)
class AxisScale:
    """An axis from zero to `end`, and how its numbers are written."""

    end: float
    rounder: Rounder

    def position(self, value: float | None) -> float:
        """Convert a value to a position from 0 to 1. None, for no bound, is at the end."""
        return 1.0 if value is None else round(min(max(value / self.end, 0), 1), 4)

    def axis(
        self,
        titles: tuple[str, str],
        subtitle: str,
        band: tuple[float, float] | None,
        parity: float,
    ) -> Axis:
        step = _round_up(self.end / 4)
        ticks = [index * step for index in range(int(self.end / step + 1e-9) + 1)]
        return Axis(
            title=titles[0],
            short_title=titles[1],
            subtitle=subtitle,
            ticks=tuple((self.position(tick), self._tick(tick, step)) for tick in ticks),
            band=(self.position(band[0]), self.position(band[1])) if band else None,
            parity=self.position(parity),
        )

    def _tick(self, value: float, step: float) -> str:
        if self.rounder.as_percent:
            return percent(value)
        return format_plain(value) if 1e-3 <= step < 1e4 else tick_label(f"{value:.2g}")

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


def _round_up(value: float) -> float:
    """Round up to 1, 2 or 5 times a power of ten."""
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 2, 5, 10) if step * unit >= value * (1 - 1e-9))


def _axis_end(findings: list[Finding], least: float) -> float:
    """Choose an axis's end that shows every estimate, and lets no wide bar squeeze the rest."""
    points = max([least, *(finding.estimate or 0 for finding in findings)])
    highs = [bounds.high or 0 for finding in findings if (bounds := drawn_bounds(finding))]
    widest = max([points, *highs])
    return 1.06 * (min(widest, 1.5 * points) if points else widest) or 1.0


def _distance_axis(audit: AuditRecord, findings: list[Finding]) -> tuple[AxisScale, Axis]:
    limit, rounder = audit.policy.max_distance, distance_rounder(audit)
    scale = AxisScale(_axis_end(findings, 1.3 * (limit or 0)), rounder)
    order = order_name(audit.policy.p)
    titles = Phrase("Distance between scores ({order})"), Phrase("Trimmed distance ({order})")
    return scale, scale.axis(
        (titles[bool(audit.policy.trim)](order=order), distance_name(audit.policy.p)),
        say("limit {limit}", limit=rounder.point(limit)) if limit else say("no limit set"),
        (0, limit) if limit else None,
        parity=0,
    )


def _variation_axis(audit: AuditRecord, findings: list[NamedFinding]) -> tuple[AxisScale, Axis]:
    limit, rounder = audit.policy.max_total_variation or 0, in_printed_units(audit, findings[0])[1]
    scale = AxisScale(_axis_end([*findings], 1.3 * limit), rounder)
    titles = say("Distance between shares (TV)"), say("Distance")
    return scale, scale.axis(
        titles, say("limit {limit}", limit=rounder.point(limit)), (0, limit), 0
    )


def _ratio_axis(audit: AuditRecord, findings: list[Finding]) -> tuple[AxisScale, Axis]:
    band = allowed_band(findings[0])
    least = max(1.5, 1.1 / band[0] if band else 0)
    scale = AxisScale(min(_axis_end(findings, least), 2 * least), ratio_rounder(audit))
    subtitle = say("at the median, no limit") if audit.scale else say("no limit set")
    if band:
        subtitle = say("limit {limit}", limit=ratio_band(audit.policy))
    titles = (say("Ratio of favorable rates (DI)"), MEASURE_NAMES["impact_ratio"]())
    return scale, scale.axis(titles, subtitle, band, parity=1)


def forest_plot(audit: AuditRecord, cap: LengthCap) -> Forest:
    """Make the forest plot of as many comparisons as the cap allows."""
    chosen = _choose_comparisons(audit, cap)
    scaled_axes = [_ratio_axis(audit, [comparison.impact_ratio for comparison in chosen.shown])]
    if audit.scale:
        distances: list[Finding] = [c.distance for c in chosen.shown if c.distance]
        scaled_axes.insert(0, _distance_axis(audit, distances))
    elif audit.policy.max_total_variation:
        scaled_axes.insert(
            0, _variation_axis(audit, [c.variation for c in chosen.shown if c.variation])
        )
    scales = [scale for scale, _ in scaled_axes]
    parts = tuple(
        part for attribute in audit.attributes for part in _parts(audit, attribute, chosen, scales)
    )
    head = (say("Group"), size_heading(audit), rate_words(audit).head())
    axes = tuple(axis for _, axis in scaled_axes)
    title = say("Each group against its reference")
    if audit.strata:
        title = say("Each group against its reference, with everyone pooled")
    if audit.columns.control and not audit.strata:
        title = say("Each group against its reference, with the controls held equal")
    cut = say("Those of most concern are shown. The spreadsheet and the JSON have them all.")
    return Forest(
        title,
        head,
        axes,
        parts,
        join_sentences(
            _note(audit, parts), _estimates_note(audit), _tails_note(audit), cut * bool(chosen.rest)
        ),
    )


def _choose_comparisons(audit: AuditRecord, cap: LengthCap) -> Chosen[Comparison]:
    """Choose the comparisons to plot, always including the worst of each attribute."""
    ranked = by_concern(audit, audit.all_comparisons)
    worst = {comparison.attribute: comparison for comparison in reversed(ranked)}
    ranked.sort(key=lambda comparison: comparison is not worst[comparison.attribute])
    return split_kept(
        audit.all_comparisons, ranked[: max(len(worst), cap.size(audit, len(ranked)))]
    )


def _parts(
    audit: AuditRecord, attribute: Attribute, chosen: Chosen[Comparison], scales: list[AxisScale]
) -> Iterator[ForestPart]:
    """Yield an attribute's rows against the reference, then its other pairs that are outside."""
    for subtitle, usual in (
        (_reference_subtitle(audit, attribute), True),
        (say("other pairs that are outside"), False),
    ):
        rows, rest = (
            [
                comparison
                for comparison in comparisons
                if comparison.attribute == attribute.name
                and (comparison.reference == attribute.reference) == usual
            ]
            for comparisons in (chosen.shown, chosen.rest)
        )
        if rows or rest:
            places = {
                id(comparison): index for index, comparison in enumerate(audit.all_comparisons)
            }
            drawn = [replace(_row(audit, row, scales), index=places[id(row)]) for row in rows]
            if not usual:
                pairs = zip(drawn, rows, strict=True)
                drawn = [replace(row, name=pair_name(audit, pair)) for row, pair in pairs]
            counts = rest_count(rest) if rest else ""
            yield ForestPart(safe_text(attribute.name), subtitle, tuple(drawn), counts)


def _reference_subtitle(audit: AuditRecord, attribute: Attribute) -> str:
    """Describe an attribute's reference: its size, its rate and why it is the reference."""
    reference = attribute.group(attribute.reference)
    why = (
        say("picked as the highest rate")
        if attribute.reference_picked
        else say("named by the policy")
    )
    if attribute.reference_largest:
        why = say("the largest group")
    if reference.status != "assessed":
        why = badge(Verdict.NOT_ASSESSED).word
    slots = {"reference": safe_text(reference.name), "why": why}
    slots["people"] = group_size(audit, attribute, reference, partial(people_or_ids, audit))
    if reference.favorable is None:
        return say("against {reference} ({people}; {why})", **slots)
    slots["rate"] = rate_words(audit).in_hundred(rate=in_hundred(*reference.favorable_share))
    return say("against {reference} ({people}, {rate}; {why})", **slots)


def _row(audit: AuditRecord, comparison: Comparison, scales: list[AxisScale]) -> ForestRow:
    group, reference = audit.groups_in(comparison)
    name, attribute = safe_text(group.name), audit.attribute(comparison.attribute)
    worded = group_size(audit, attribute, group, partial(people_or_ids, audit))
    size = group_size(audit, attribute, group), worded
    if not any(finding.interval or finding.withheld for finding in comparison.main_findings):
        remark = _unassessed_remark(group, comparison, audit.policy.min_group_size)
        return ForestRow(name, *size, ABSENT, (), remark)
    rate = say("withheld") if comparison.impact_ratio.withheld else ABSENT
    if group.has_rate and reference.has_rate:
        rates = {
            "own": in_hundred(*group.favorable_share),
            "other": in_hundred(*reference.favorable_share),
        }
        rate = say_as("two rates", "{own} against {other}", **rates)
        if comparison.matching:
            rate = say_as("two rates", "{own}, expected {other}", **rates)
    # Without scores, a limit on the categories takes the distance's place.
    plotted = [comparison.distance or comparison.variation, comparison.impact_ratio]
    findings = [finding for finding in plotted[-len(scales) :] if finding]
    marks = tuple(
        scale.mark(comparison, finding) for scale, finding in zip(scales, findings, strict=True)
    )
    if group.exclusion_reason:
        name = say("{group} (excluded)", group=name)
    return ForestRow(name, *size, rate, marks)


def _unassessed_remark(group: Group, comparison: Comparison, least: int) -> tuple[str, str]:
    """Word the verdict and the reason for a row that has no marks."""
    # A size that is withheld has a larger one in its place.
    few = group.people < least or max(group.scored or 0, group.decided or 0) >= least
    reason = {
        "excluded": say("excluded by the policy"),
        "too_small": say("too few people") if few else say("values are missing"),
        "assessed": say("the reference has too little data"),
    }[group.status]
    if comparison.impact_ratio.reason == "too_many_unmatched":
        reason = say("nobody has a match")
    return say("{shape} not assessed:", shape=badge(Verdict.NOT_ASSESSED).shape), reason


def _note(audit: AuditRecord, parts: tuple[ForestPart, ...]) -> str:
    if audit.verdict is Verdict.NOT_ASSESSED:
        return say(
            "A mark is the estimate, and its bar is the {level} interval.", level=confidence(audit)
        )
    bars = [mark.bar for part in parts for row in part.rows for mark in row.marks if mark.bar]
    meaning = say(
        "A mark is the estimate, and its bar spans the values that the data allow. A finding is "
        "within when its whole bar is in the shaded band, and outside when none of it is."
    )
    dashed = say("A dashed bar cannot be within; see the caveats.")
    return join_sentences(meaning, dashed if any(bar.provisional for bar in bars) else "")


def _estimates_note(audit: AuditRecord) -> str:
    """Explain adjusted figures, and those estimated from probabilities."""
    adjusted = say(
        "A group’s rate is of those who have a match, and the expected rate is the reference’s "
        "at their mix of the controls. Raw "
        "figures, and the rate beside a reference’s name, are without the controls."
    )
    spans = say("Marks and rates are of the weighted estimate. A bar spans the linear one too.")
    is_estimated = any(
        alternative.basis == "linear" for c in audit.comparisons for alternative in c.alternatives
    )
    return join_sentences(adjusted * bool(audit.columns.control), spans * is_estimated)


def _tails_note(audit: AuditRecord) -> str:
    if not any(
        comparison.distance and comparison.distance.tails for comparison in audit.all_comparisons
    ):
        return ""
    return say(
        "Tails are the mean gaps in the lowest and the highest {share}, with no bounds or verdict.",
        share=percent(audit.policy.trim),
    )


def _other_estimate(comparison: Comparison, finding: Finding, rounder: Rounder) -> str:
    """Write the raw or the linear estimate that always stands beside a finding's own."""
    phrases = {"raw": Phrase("(raw {other})"), "linear": Phrase("(linear {other})")}
    figures = []
    for other in reversed(comparison.alternatives):
        if phrase := phrases.get(other.basis):
            figure = other.distance if finding is comparison.distance else other.impact_ratio
            figures.append(phrase(other=rounder.point(figure.estimate if figure else None)))
    return join_sentences(*figures)


def _tail_gaps(finding: Finding, rounder: Rounder) -> str:
    """Write the gaps in a trimmed distance's tails, to stand beside its estimate."""
    if not (isinstance(finding, DistanceFinding) and finding.tails):
        return ""
    low, high = rounder.signed(finding.tails.lowest), rounder.signed(finding.tails.highest)
    return say("(tails {low}, {high})", low=low, high=high)
