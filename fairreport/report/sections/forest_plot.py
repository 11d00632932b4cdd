"""The forest plot: every group against the shaded limit.

It is a table whose cells hold bars, so that names wrap, in any script, and rows break across pages.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from fairreport.records.audit import Attribute, AuditRecord, Group
from fairreport.records.findings import Comparison, Finding, NamedFinding, Verdict
from fairreport.records.verdicts import allowed_band, drawn_bounds
from fairreport.report.document import Axis, Bar, Forest, ForestPart, ForestRow, Mark
from fairreport.report.sections.details import group_size, proviso
from fairreport.report.truncation import Chosen, Room, by_concern, rest_count, split
from fairreport.report.wording.findings import confidence, pair_name
from fairreport.report.wording.rounding import (
    ABSENT,
    Rounder,
    distance_rounder,
    in_hundred,
    percent,
    plain,
    ratio_band,
    ratio_rounder,
    tick_label,
)
from fairreport.report.wording.scope import estimates_note, other_estimate, tails_beside, tails_note
from fairreport.report.wording.terms import (
    MEASURE_NAMES,
    as_shown,
    distance_name,
    order_name,
    rate_words,
)
from fairreport.report.wording.translation import Phrase, joined, say, say_as
from fairreport.report.wording.words import badge, people_or_ids, shown, size_heading


@dataclass(frozen=True)
class Ruler:
    """An axis from zero to `end`, and how its numbers are written."""

    end: float
    number: Rounder

    def at(self, value: float | None) -> float:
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
            ticks=tuple((self.at(tick), self._tick(tick, step)) for tick in ticks),
            band=(self.at(band[0]), self.at(band[1])) if band else None,
            parity=self.at(parity),
        )

    def _tick(self, value: float, step: float) -> str:
        if self.number.as_percent:
            return percent(value)
        return plain(value) if 1e-3 <= step < 1e4 else tick_label(f"{value:.2g}")

    def mark(self, finding: Finding) -> Mark:
        bounds, verdict = drawn_bounds(finding), badge(finding.verdict)
        if bounds is None:
            return Mark(ABSENT, verdict, None, "")
        provisional = finding.verdict is Verdict.INCONCLUSIVE and finding.reason is not None
        high = None if provisional and finding.reason == "range_unknown" else bounds.high
        bar = Bar(
            low=self.at(bounds.low or 0),
            point=None if finding.estimate is None else self.at(finding.estimate),
            high=self.at(high),
            runs_on=high is None or high > self.end,
            provisional=provisional,
        )
        span = joined(self.number.span(bounds), proviso(finding))
        return Mark(self.number.point(finding.estimate), verdict, bar, span)


def _round_up(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 2, 5, 10) if step * unit >= value * (1 - 1e-9))


def _reach(findings: list[Finding], least: float) -> float:
    """Far enough for every estimate, without letting one wide bar squeeze the rest."""
    points = max([least, *(finding.estimate or 0 for finding in findings)])
    highs = [bounds.high or 0 for found in findings if (bounds := drawn_bounds(found))]
    widest = max([points, *highs])
    return 1.06 * (min(widest, 1.5 * points) if points else widest) or 1.0


def distance_axis(audit: AuditRecord, findings: list[Finding]) -> tuple[Ruler, Axis]:
    limit, number = audit.policy.max_distance, distance_rounder(audit)
    ruler = Ruler(_reach(findings, 1.3 * (limit or 0)), number)
    order = order_name(audit.policy.p)
    titles = Phrase("Distance between scores ({order})"), Phrase("Trimmed distance ({order})")
    return ruler, ruler.axis(
        (titles[bool(audit.policy.trim)](order=order), distance_name(audit.policy.p)),
        say("limit {limit}", limit=number.point(limit)) if limit else say("no limit set"),
        (0, limit) if limit else None,
        parity=0,
    )


def _variation_axis(audit: AuditRecord, findings: list[NamedFinding]) -> tuple[Ruler, Axis]:
    limit, number = audit.policy.max_total_variation or 0, as_shown(audit, findings[0])[1]
    ruler = Ruler(_reach([*findings], 1.3 * limit), number)
    titles = say("Distance between shares (TV)"), say("Distance")
    return ruler, ruler.axis(titles, say("limit {limit}", limit=number.point(limit)), (0, limit), 0)


def ratio_axis(audit: AuditRecord, findings: list[Finding]) -> tuple[Ruler, Axis]:
    band = allowed_band(findings[0])
    least = max(1.5, 1.1 / band[0] if band else 0)
    ruler = Ruler(min(_reach(findings, least), 2 * least), ratio_rounder(audit))
    subtitle = say("at the median, no limit") if audit.scale else say("no limit set")
    if band:
        subtitle = say("limit {limit}", limit=ratio_band(audit.policy))
    titles = (say("Ratio of favorable rates (DI)"), MEASURE_NAMES["impact_ratio"]())
    return ruler, ruler.axis(titles, subtitle, band, parity=1)


def forest(audit: AuditRecord, room: Room) -> Forest:
    chosen = _with_each_attribute(audit, room)
    scales = [ratio_axis(audit, [each.impact_ratio for each in chosen.shown])]
    if audit.scale:
        distances: list[Finding] = [c.distance for c in chosen.shown if c.distance]
        scales.insert(0, distance_axis(audit, distances))
    elif audit.policy.max_total_variation:
        scales.insert(0, _variation_axis(audit, [c.variation for c in chosen.shown if c.variation]))
    rulers = [ruler for ruler, _ in scales]
    parts = tuple(
        part for attribute in audit.attributes for part in _parts(audit, attribute, chosen, rulers)
    )
    head = (say("Group"), size_heading(audit), rate_words(audit).head())
    axes = tuple(axis for _, axis in scales)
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
        joined(
            _note(audit, parts), estimates_note(audit), tails_note(audit), cut * bool(chosen.rest)
        ),
    )


def _with_each_attribute(audit: AuditRecord, room: Room) -> Chosen[Comparison]:
    """The worst comparison of each attribute is shown, however bad another attribute's are."""
    ranked = by_concern(audit, audit.all_comparisons)
    worst = {each.attribute: each for each in reversed(ranked)}
    ranked.sort(key=lambda each: each is not worst[each.attribute])
    return split(audit.all_comparisons, ranked[: max(len(worst), room.size(audit, len(ranked)))])


def _parts(
    audit: AuditRecord, attribute: Attribute, chosen: Chosen[Comparison], rulers: list[Ruler]
) -> Iterator[ForestPart]:
    """One part against the reference, and one for any other pairs that are outside."""
    for subtitle, usual in (
        (_against(audit, attribute), True),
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
            places = {id(each): at for at, each in enumerate(audit.all_comparisons)}
            drawn = [replace(_row(audit, row, rulers), index=places[id(row)]) for row in rows]
            if not usual:
                pairs = zip(drawn, rows, strict=True)
                drawn = [replace(row, name=pair_name(audit, each)) for row, each in pairs]
            counts = rest_count(rest) if rest else ""
            yield ForestPart(shown(attribute.name), subtitle, tuple(drawn), counts)


def _against(audit: AuditRecord, attribute: Attribute) -> str:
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
    slots = {"reference": shown(reference.name), "why": why}
    slots["people"] = group_size(audit, attribute, reference, partial(people_or_ids, audit))
    if reference.favorable is None:
        return say("against {reference} ({people}; {why})", **slots)
    slots["rate"] = rate_words(audit).in_hundred(rate=in_hundred(*reference.favorable_share))
    return say("against {reference} ({people}, {rate}; {why})", **slots)


def _row(audit: AuditRecord, comparison: Comparison, rulers: list[Ruler]) -> ForestRow:
    group, reference = audit.groups_in(comparison)
    name, attribute = shown(group.name), audit.attribute(comparison.attribute)
    worded = group_size(audit, attribute, group, partial(people_or_ids, audit))
    size = group_size(audit, attribute, group), worded
    if not any(finding.interval or finding.withheld for finding in comparison.main_findings):
        return ForestRow(
            name, *size, ABSENT, (), _why_not(group, comparison, audit.policy.min_group_size)
        )
    rate = say("withheld") if comparison.impact_ratio.withheld else ABSENT
    if group.has_rate and reference.has_rate:
        own, other = (in_hundred(*each.favorable_share) for each in (group, reference))
        rate = say_as("two rates", "{own} against {other}", own=own, other=other)
        if comparison.matching:
            rate = say_as("two rates", "{own}, expected {other}", own=own, other=other)
    # Without scores, a limit on the categories takes the distance's place.
    plotted = [comparison.distance or comparison.variation, comparison.impact_ratio]
    findings = [each for each in plotted[-len(rulers) :] if each]
    marks = tuple(ruler.mark(found) for ruler, found in zip(rulers, findings, strict=True))
    marks = tuple(
        replace(
            mark,
            other=joined(
                other_estimate(comparison, found, ruler.number), tails_beside(found, ruler.number)
            ),
        )
        for mark, ruler, found in zip(marks, rulers, findings, strict=True)
    )
    if group.exclusion_reason:
        name = say("{group} (excluded)", group=name)
    return ForestRow(name, *size, rate, marks)


def _why_not(group: Group, comparison: Comparison, least: int) -> tuple[str, str]:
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
    return joined(meaning, dashed if any(bar.provisional for bar in bars) else "")
