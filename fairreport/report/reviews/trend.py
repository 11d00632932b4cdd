"""Each group's bounds over time, and whether its gap moved."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise

from fairreport.records import measures
from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Comparison, Finding, Interval
from fairreport.records.reviews.movement import comparable, finding_in, finding_of
from fairreport.records.reviews.trend import Move, Period, Track, TrendRecord
from fairreport.records.verdicts import allowed_band, drawn_bounds, ends
from fairreport.report.document import (
    Block,
    Bullets,
    Card,
    Cell,
    Paragraph,
    Plot,
    Section,
    Series,
    TableBlock,
)
from fairreport.report.reviews import rules
from fairreport.report.reviews.names import pair_words
from fairreport.report.room import Chosen, Room, by_concern, counted, split
from fairreport.report.sections.details import pair_cell
from fairreport.report.wording.catalog import Phrase, joined, say, say_count, whole
from fairreport.report.wording.measures import MEASURES, distance_name
from fairreport.report.wording.rounding import (
    ABSENT,
    Rounder,
    distance_rounder,
    percent,
    ratio_rounder,
)
from fairreport.report.wording.sentences import pair_name
from fairreport.report.wording.words import badge, series, shown, size_heading, standing

_ROWS, _PLOTS, _PERIODS = Room(16, 12), Room(4, 3), Room(16, 12)
_MOST_TICKS = 12
_MOST_NOTES = 8
# The most worrying come first.
_FINDINGS = {
    "wider": (Phrase("widened"), Phrase("The gap widened for {pairs}.")),
    "mixed": (
        Phrase("moved both ways"),
        Phrase("For {pairs}, the gap is wider than in some periods and narrower than in others."),
    ),
    "reversed": (Phrase("changed sides"), Phrase("The gap changed sides for {pairs}.")),
    "narrower": (Phrase("narrowed"), Phrase("The gap narrowed for {pairs}.")),
    "not_shown": (Phrase("no change shown"), None),
    "not_measured": (Phrase("not compared"), None),
}


def _tracks(trend: TrendRecord, comparison: Comparison) -> list[Track]:
    pair = comparison.attribute, comparison.group, comparison.reference
    return [each for each in trend.tracks if (each.attribute, each.group, each.reference) == pair]


def _ranked(audit: AuditRecord, trend: TrendRecord) -> list[Comparison]:
    order = list(_FINDINGS)
    concerning = by_concern(audit, audit.all_comparisons)
    return sorted(concerning, key=lambda c: min(order.index(e.finding) for e in _tracks(trend, c)))


def _chosen(audit: AuditRecord, trend: TrendRecord, room: Room) -> Chosen[Comparison]:
    ranked = _ranked(audit, trend)
    return split(
        audit.all_comparisons, ranked if len(ranked) <= room.whole else ranked[: room.kept]
    )


def movement(audit: AuditRecord, trend: TrendRecord) -> str:
    """Whether any gap moved, in a sentence or a few."""
    said = []
    for finding, (_, sentence) in _FINDINGS.items():
        pairs = dict.fromkeys(pair_words(audit, e) for e in trend.tracks if e.finding == finding)
        if sentence and pairs:
            said.append(sentence(pairs=series(pairs, most=3)))
    if not any(each.moves for each in trend.tracks):
        return say("No gap could be compared.")
    none = say("No gap is shown to have moved, which does not show that none did.")
    pooled = say("The strata are not compared over time, only everyone together.")
    return joined(*(said or [none]), _left_out(audit, trend), pooled * bool(audit.strata))


def _left_out(audit: AuditRecord, trend: TrendRecord) -> str:
    """Silence about a measure with a limit would read as no change in it."""
    compared: set[str] = {each.measure for each in trend.tracks if each.moves}
    limited = dict.fromkeys(e.kind.name for e in audit.findings if e.limit is not None)
    if not (others := [_measure_name(audit, each) for each in limited if each not in compared]):
        return ""
    named = series(others, most=len(others))
    return say("Measures that have a limit and were not compared: {measures}.", measures=named)


def _verdict_change(periods: Sequence[Period]) -> str:
    """The latest one."""
    for old, new in reversed(list(pairwise(periods))):
        if old.audit.verdict is not new.audit.verdict:
            return say(
                "In {period} the verdict changed from “{before}” to “{after}.”",
                period=shown(new.name),
                before=standing(old.audit.verdict),
                after=standing(new.audit.verdict),
            )
    return ""


def _periods(audit: AuditRecord, trend: TrendRecord) -> list[Period]:
    return [*trend.earlier, Period(name=trend.latest, audit=audit)]


def _notes(periods: Sequence[Period], *, loosened: bool) -> Iterator[str]:
    kinds = [rules.loosenings] if loosened else [rules.other_settings, rules.other_changes]
    for old, new in pairwise(periods):
        for each in chain.from_iterable(told(old.audit, new.audit) for told in kinds):
            yield say("{period}: {change}", period=shown(new.name), change=each)


def headlines(audit: AuditRecord, trend: TrendRecord) -> list[Paragraph]:
    periods = _periods(audit, trend)
    scope = say_count(
        "The verdict is for {latest}, which is compared with {count} earlier period ({verdicts}).",
        "The verdict is for {latest}, which is compared with {count} earlier periods ({verdicts}).",
        len(trend.earlier),
        latest=shown(trend.latest),
        verdicts=counted(each.audit.verdict for each in trend.earlier),
    )
    loosened = say("Along the way a rule was loosened, or a group went unassessed.")
    loosened *= any(_notes(periods, loosened=True))
    said = joined(scope, _verdict_change(periods), movement(audit, trend), loosened)
    return [Paragraph(said, say("Over time."))]


def section(audit: AuditRecord, trend: TrendRecord) -> Section:
    periods, plotted = _periods(audit, trend), _chosen(audit, trend, _PLOTS)
    blocks: list[Block] = [replace(headlines(audit, trend)[0], lead=""), moves_table(audit, trend)]
    notes = [
        *_notes(periods, loosened=True),
        *(() if trend.periods else _notes(periods, loosened=False)),
    ]
    if rest := notes[_MOST_NOTES:]:
        notes[_MOST_NOTES:] = [
            say_count("And {count} more change.", "And {count} more changes.", len(rest))
        ]
    if notes:
        blocks.append(Bullets(say("Changes in the rules and the groups"), tuple(notes)))
    blocks.append(_periods_table(periods))
    ranked = (each for each in _ranked(audit, trend) if each in plotted.shown)
    cards = (card for each in ranked for card in _cards(audit, trend, each))
    guide = say(
        "In the plots, each bar spans the bounds that decided its verdict, and any limit is shaded "
        "green. Periods are numbered as in the table."
    )
    only = say("Only the comparisons of most concern are plotted.") * bool(plotted.rest)
    blocks += [Paragraph(joined(guide, only), quiet=True), *cards]
    return Section(say("The gap over time"), (*blocks, method(audit, trend)))


def _measure_name(audit: AuditRecord, measure: str) -> str:
    if measure == "calibration":
        return say("Calibration")
    return distance_name(audit.policy.p) if measure == "distance" else MEASURES[measure]()


def _rounder(audit: AuditRecord, track: Track) -> Rounder:
    kind = measures.MEASURES[track.measure]
    if kind.shape == "distance":
        number = distance_rounder(audit)
    else:
        number = ratio_rounder(audit) if kind.shape == "ratio" else Rounder(3)
    if track.measure in ("distance", "impact_ratio"):
        return number
    limit = kind.limit_in(audit.policy)
    marks = (limit, round(2 * kind.parity - limit, 12)) if limit else ()
    if kind.shape == "gap":
        return Rounder(1, tuple(_in_unit(track, each) for each in marks))
    return replace(number, landmarks=marks)


def _in_points(track: Track) -> bool:
    return measures.MEASURES[track.measure].shape == "gap"


def _in_unit(track: Track, value: float) -> float:
    """A gap between rates is shown in percentage points."""
    return round(100 * value, 12) if _in_points(track) else value


def _telling(track: Track) -> Move:
    """The earliest move that bears the finding out."""
    found = (
        each for each in track.moves if each.direction == track.finding.replace("mixed", "wider")
    )
    return next(found, track.moves[0])


def _figure(audit: AuditRecord, track: Track, found: Finding | None) -> str:
    if found is None or found.estimate is None:
        return ABSENT
    return _rounder(audit, track).point(_in_unit(track, found.estimate))


def moves_table(audit: AuditRecord, trend: TrendRecord) -> TableBlock:
    chosen, rows = _chosen(audit, trend, _ROWS), []
    for comparison in chosen.shown:
        for track in _tracks(trend, comparison):
            found = finding_of(comparison, track.measure)
            now, then, change = Cell(_figure(audit, track, found)), Cell(ABSENT), Cell(ABSENT)
            if track.moves:
                move = _telling(track)
                number = replace(_rounder(audit, track), landmarks=(0,) * bool(move.direction))
                since = shown(move.since) * (len(trend.earlier) > 1)
                period = next(each for each in trend.earlier if each.name == move.since)
                was = finding_in(period, track, track.measure)
                then = Cell(_figure(period.audit, track, was), since)
                low, high = (e and _in_unit(track, e) for e in (move.low, move.high))
                span = number.span(Interval(low=low, high=high))
                change = Cell(number.point(_in_unit(track, move.estimate)), span)
            unit = say("percentage points") * _in_points(track)
            cells = Cell(_measure_name(audit, track.measure), unit), then, now, change
            rows.append((pair_cell(audit, comparison), *cells, Cell(_FINDINGS[track.finding][0]())))
    head = (
        say("Comparison"),
        say("Measure"),
        say("Earlier"),
        say("Now"),
        say("Change"),
        say("The gap"),
    )
    rest = say_count(
        "Not shown here: {count} more comparison. The spreadsheet and the JSON have them all.",
        "Not shown here: {count} more comparisons. The spreadsheet and the JSON have them all.",
        len(chosen.rest),
    )
    which = say(
        "The earlier period is the first that bears the finding out, or else the first of all."
    )
    note = joined(
        rest * bool(chosen.rest),
        say("Beneath each change are its bounds."),
        which * (len(trend.earlier) > 1),
    )
    return TableBlock(say("Did the gap move?"), head, tuple(rows), note)


def _periods_table(periods: Sequence[Period]) -> TableBlock:
    numbered = list(enumerate(periods, 1))
    if len(numbered) > _PERIODS.whole:
        numbered = [numbered[0], *numbered[1 - _PERIODS.kept :]]
    serials = any(each.serial for each in periods)
    rows = tuple(
        (
            Cell(say("{number}. {period}", number=number, period=shown(each.name))),
            *[Cell(each.serial or ABSENT)] * serials,
            Cell(whole(each.audit.rows.used)),
            Cell("", badge=badge(each.audit.verdict)),
        )
        for number, each in numbered
    )
    sizes = size_heading(periods[-1].audit)
    head = (say("Period"), *[say("Certificate")] * serials, sizes, say("Verdict"))
    rest = say("The spreadsheet and the JSON have the periods in between.") * (
        len(numbered) < len(periods)
    )
    return TableBlock(
        say("The periods"),
        head,
        rows,
        joined(say("Each verdict’s risk of error is for its own period alone."), rest),
    )


def _cards(audit: AuditRecord, trend: TrendRecord, comparison: Comparison) -> Iterator[Card]:
    plots = tuple(filter(None, (_plot(audit, trend, each) for each in _tracks(trend, comparison))))
    for at in range(0, len(plots), 2):
        yield Card(pair_name(audit, comparison), None, (), plots[at : at + 2])


def _plot(audit: AuditRecord, trend: TrendRecord, track: Track) -> Plot | None:
    periods, points, limits = _periods(audit, trend), [], []
    for number, period in enumerate(periods, 1):
        alike = period.audit is audit or comparable([period], audit, track.measure)
        found = finding_in(period, track, track.measure) if alike else None
        if found and found.estimate is not None and (bounds := drawn_bounds(found)):
            figures = (_in_unit(track, each) for each in (found.estimate, *ends(bounds)))
            points.append((number, *figures, found.verdict.value))
            if band := allowed_band(found):
                low = band[0] if _in_points(track) else max(band[0], 0)
                limits.append((number, 0, _in_unit(track, low), _in_unit(track, band[1])))
    if not points:
        return None
    ticks = range(len(periods), 0, -math.ceil(len(periods) / _MOST_TICKS))
    name, finding = _measure_name(audit, track.measure), _FINDINGS[track.finding][0]()
    return Plot(
        style="history",
        title=say("{measure}: {finding}", measure=name, finding=finding),
        description=say(
            "{measure} for {pair} in each period, against the limit.",
            measure=name,
            pair=pair_words(audit, track),
        ),
        x_label=say("Period"),
        y_label=say("percentage points") * _in_points(track),
        series=(
            Series("group", *zip(*points, strict=True)),
            Series("reference", *(zip(*limits, strict=True) if limits else ((), ()))),
            Series("reference", tuple(ticks), (), labels=tuple(map(whole, ticks))),
        ),
    )


def method(audit: AuditRecord, trend: TrendRecord) -> Paragraph:
    rule = say(
        "The latest figures are tested against each earlier period’s. The {risk} risk of showing a "
        "change where there is none covers all of these periods, groups and measures together. A "
        "later review is a further look, with a risk of its own. A change may come from the model "
        "or from the people whom it scores.",
        risk=percent(audit.policy.alpha),
    )
    copied = say(
        "The earlier figures are copied from earlier audits, and no signature on those was checked."
    )
    return Paragraph(joined(rule, copied * (not trend.periods)), say("Method."), quiet=True)
