"""Each group's bounds over time, whether its gap moved, and what changed in the rules."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise

import polars as pl

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Comparison, Finding, Interval
from fairreport.records.verdicts import allowed_band, drawn_bounds, ends
from fairreport.report.document import (
    Block,
    Bullets,
    Card,
    Cell,
    Facts,
    Paragraph,
    Plot,
    Section,
    Series,
    TableBlock,
)
from fairreport.report.sections.details import pair_cell
from fairreport.report.truncation import Chosen, LengthCap, by_concern, count_verdicts, split_kept
from fairreport.report.wording.findings import pair_name
from fairreport.report.wording.rounding import (
    ABSENT,
    Rounder,
    distance_rounder,
    distance_setting,
    format_plain,
    long_date,
    percent,
    ratio_rounder,
)
from fairreport.report.wording.terms import MEASURE_NAMES, distance_name, setting_name
from fairreport.report.wording.translation import (
    Phrase,
    format_integer,
    join_sentences,
    say,
    say_as,
    say_count,
)
from fairreport.report.wording.words import (
    badge,
    group_name,
    headline_badge,
    join_list,
    pair_words,
    people_or_ids,
    safe_text,
    size_heading,
    verdict_words,
)
from fairreport.report.writers.frame import CHANGE_COLUMNS, Row, flatten_record
from fairreport.review.trend import rule_changes
from fairreport.review.trend.movement import comparable_periods, finding_in, finding_of
from fairreport.review.trend.record import Move, Period, Track, TrendRecord
from fairreport.review.trend.rule_changes import Difference
from fairreport.settings.measures import MEASURES

_LIMITS = {
    "max_distance": Phrase("The limit on the distance"),
    "min_impact_ratio": Phrase("The limit on the impact ratio"),
    "max_adverse_ratio": Phrase("The limit on the ratio of unfavorable rates"),
    "min_ber": Phrase("The limit on the balanced error rate"),
    "max_total_variation": Phrase("The limit on the distance between categories"),
    "max_error_gap": Phrase("The limit on gaps in errors"),
    "max_precision_gap": Phrase("The limit on the gap in precision"),
    "max_calibration_gap": Phrase("The limit on gaps in calibration"),
    "max_label_distance": Phrase("The limit on the distance within a label"),
    "alpha": Phrase("The limit on the risk of error"),
    "max_missing_share": Phrase("The limit on missing values"),
    "max_unknown_share": Phrase("The limit on people of unknown group"),
    "proxy_allowance": Phrase("The allowance for error in the probabilities"),
    "min_group_size": Phrase("The size below which a group is not assessed"),
    "trim": Phrase("The trim of the distance"),
}
_SHARES = ("alpha", "max_missing_share", "max_unknown_share", "proxy_allowance", "trim")
_POINTS = {measure.limit for measure in MEASURES.values() if measure.shape == "gap"}
_MEANINGS = {
    "lower_is_better": Phrase("The direction of the scores changed, so no figure is compared."),
    "p": Phrase("The order of the distance changed, so distances are not compared."),
    "trim": Phrase("The trim changed, so distances are not compared."),
    "scale": Phrase("Only one audit is on a log scale, so distances are not compared."),
    "one_sided": Phrase(
        "Only one audit limits the ratio on both sides, so ratios are not compared."
    ),
    "threshold": Phrase(
        "The cutoff or the source of outcomes changed, so ratios are not compared."
    ),
    "favorable": Phrase("The favorable outcome changed, so ratios are not compared."),
    "favorable_label": Phrase("The favorable label changed, so errors are not compared."),
    "weight": Phrase("Only one of the audits is weighted, so no figure is compared."),
    "control": Phrase("The controls changed, so no figure is compared."),
    "group_probabilities": Phrase("Only one audit has probable groups, so no figure is compared."),
    "merge": Phrase("Groups are merged differently, so no figure is compared."),
    "bands": Phrase("Groups are banded differently, so no figure is compared."),
    "score_range": Phrase("The range of the scores changed, so distances are not compared."),
    "method": Phrase("An audit uses the large-sample test, so distances are not compared."),
}
_LOST = {
    "excluded": Phrase("Newly excluded: {groups}."),
    "too_small": Phrase("Now too small to assess: {groups}."),
    "regrouped": Phrase("Now merged or divided differently: {groups}."),
    "unknown": Phrase("Now counted as unknown: {groups}."),
    "unselected": Phrase("Not among the rows that are now selected: {groups}."),
    "absent": Phrase("No longer in the data: {groups}."),
}

_ROWS, _PLOTS, _PERIODS = LengthCap(16, 12), LengthCap(4, 3), LengthCap(16, 12)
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
COLUMNS = {
    **dict.fromkeys(("period", "attribute", "group", "reference", "measure"), pl.String),
    **dict.fromkeys(("estimate", "low", "high", "limit"), pl.Float64),
    "verdict": pl.String,
    **dict.fromkeys(CHANGE_COLUMNS.values(), pl.Float64),
    **dict.fromkeys(("latest_is", "finding"), pl.String),
}


def _format_limit(audit: AuditRecord, setting: str, value: float) -> str:
    """Format a limit as the rest of a certificate prints it."""
    if rule_changes.is_distance_limit(setting):
        return distance_setting(audit.policy, value)
    if setting in _POINTS:
        return say_as(
            "percentage points", "{limit} points", limit=format_plain(round(100 * value, 10))
        )
    return percent(value) if setting in _SHARES else format_plain(value)


def _limit_sentence(old: AuditRecord, new: AuditRecord, change: Difference, moved: Phrase) -> str:
    """Say that a limit was removed, is new, or has `moved`."""
    limit = _limit_name(change.setting)
    before, after = (
        "" if value is None else _format_limit(audit, change.setting, value)
        for audit, value in ((old, change.before), (new, change.after))
    )
    if not after:
        return say("{limit} was {before}, and has been removed.", limit=limit, before=before)
    if not before:
        return say("{limit} is new, at {after}.", limit=limit, after=after)
    return moved(limit=limit, before=before, after=after)


def _reference_sentences(old: AuditRecord, new: AuditRecord, *, picked: bool) -> Iterator[str]:
    changes = list(rule_changes.changed_references(old, new, picked=picked))
    # An intersection's reference follows those of its columns.
    for was, now in [
        change for change in changes if picked or len(change[1].columns) == 1
    ] or changes:
        yield say(
            "The reference was {before}, and is now {after}.",
            before=group_name(old, was.name, was.reference),
            after=group_name(new, now.name, now.reference),
        )


def _limit_name(setting: str) -> str:
    return _LIMITS[setting]() if setting in _LIMITS else say("The limit {setting}", setting=setting)


def loosenings(old: AuditRecord, new: AuditRecord) -> Iterator[str]:
    """Yield a sentence for each change that can make it easier to be within."""
    for change in rule_changes.limit_changes(old, new, looser=True):
        yield _limit_sentence(
            old, new, change, Phrase("{limit} was loosened from {before} to {after}.")
        )
    if new.policy.one_sided and not old.policy.one_sided and new.outcome.chosen:
        yield say("The limit on the impact ratio was loosened: it now has no upper end.")
    yield from _reference_sentences(old, new, picked=False)
    if settings := rule_changes.changed_settings(old, new, easing=True):
        yield say(
            "Changed in a way that can make it easier to be within the limit: {settings}.",
            settings=join_list(map(setting_name, settings), most=len(settings)),
        )
    lost = list(rule_changes.lost_groups(old, new))
    for status, sentence in _LOST.items():
        names = [
            group_name(new, attribute, name) for attribute, name, reason in lost if reason == status
        ]
        if names:
            yield sentence(groups=join_list(names))
    if dropped := rule_changes.dropped_attributes(old, new):
        yield say(
            "No longer compared by {attributes}.", attributes=join_list(map(safe_text, dropped))
        )
    if strata := rule_changes.dropped_strata(old, new):
        yield say(
            "Strata that are no longer audited: {names}.", names=join_list(map(safe_text, strata))
        )
    if codes := rule_changes.newly_dismissed(old, new):
        yield say_count(
            "{count} doubt about the table is newly dismissed.",
            "{count} doubts about the table are newly dismissed.",
            len(codes),
        )
    picked = {attribute.name for attribute in old.attributes if attribute.reference_picked}
    if named := [
        attribute.name
        for attribute in new.attributes
        if attribute.name in picked and not attribute.reference_picked and len(attribute.groups) > 2
    ]:
        yield say(
            "For {attributes}, groups are now judged against one reference, not in every pair.",
            attributes=join_list(map(safe_text, named)),
        )


def incomparable_sentences(old: AuditRecord, new: AuditRecord) -> Iterator[str]:
    """Yield a sentence for each change across which figures are not compared."""
    return (_MEANINGS[change.setting]() for change in rule_changes.incomparable(old, new))


def other_settings(old: AuditRecord, new: AuditRecord) -> Iterator[str]:
    """Yield a sentence on the changed settings that ease nothing, if there are any."""
    if settings := rule_changes.changed_settings(old, new, easing=False):
        yield say("What changed: {settings}.", settings=join_list(map(setting_name, settings)))


def other_changes(old: AuditRecord, new: AuditRecord) -> Iterator[str]:
    """Yield a sentence for each tightened limit and each newly picked reference."""
    for change in rule_changes.limit_changes(old, new, looser=False):
        yield _limit_sentence(
            old, new, change, Phrase("{limit} was tightened from {before} to {after}.")
        )
    yield from _reference_sentences(old, new, picked=True)


def _tracks(trend: TrendRecord, comparison: Comparison) -> list[Track]:
    pair = comparison.attribute, comparison.group, comparison.reference
    return [
        track for track in trend.tracks if (track.attribute, track.group, track.reference) == pair
    ]


def _rank_comparisons(audit: AuditRecord, trend: TrendRecord) -> list[Comparison]:
    """Sort the comparisons by how their gaps moved, the most worrying first."""
    order = list(_FINDINGS)
    concerning = by_concern(audit, audit.all_comparisons)
    return sorted(
        concerning,
        key=lambda pair: min(order.index(track.finding) for track in _tracks(trend, pair)),
    )


def _choose_comparisons(
    audit: AuditRecord, trend: TrendRecord, room: LengthCap
) -> Chosen[Comparison]:
    ranked = _rank_comparisons(audit, trend)
    return split_kept(audit.all_comparisons, ranked[: room.size(audit, len(ranked))])


def movement_sentences(audit: AuditRecord, trend: TrendRecord) -> str:
    """Say whether any gap moved."""
    said = []
    for finding, (_, sentence) in _FINDINGS.items():
        pairs = dict.fromkeys(
            pair_words(audit, track) for track in trend.tracks if track.finding == finding
        )
        if sentence and pairs:
            said.append(sentence(pairs=join_list(pairs, most=3)))
    if not any(track.moves for track in trend.tracks):
        return say("No gap could be compared.")
    none = say("No gap is shown to have moved, which does not show that none did.")
    pooled = say("The strata are not compared over time, only everyone together.")
    return join_sentences(
        *(said or [none]), _uncompared_measures(audit, trend), pooled * bool(audit.strata)
    )


def _uncompared_measures(audit: AuditRecord, trend: TrendRecord) -> str:
    """Name the measures with a limit that were not compared, lest they seem unchanged."""
    compared: set[str] = {track.measure for track in trend.tracks if track.moves}
    limited = dict.fromkeys(
        finding.kind.name for finding in audit.findings if finding.limit is not None
    )
    if not (others := [_measure_name(audit, name) for name in limited if name not in compared]):
        return ""
    named = join_list(others, most=len(others))
    return say("Measures that have a limit and were not compared: {measures}.", measures=named)


def _verdict_change(periods: Sequence[Period]) -> str:
    """Say when the verdict last changed, if it ever did."""
    for old, new in reversed(list(pairwise(periods))):
        if old.audit.verdict is not new.audit.verdict:
            return say(
                "In {period} the verdict changed from “{before}” to “{after}.”",
                period=safe_text(new.name),
                before=verdict_words(old.audit.verdict),
                after=verdict_words(new.audit.verdict),
            )
    return ""


def _periods(audit: AuditRecord, trend: TrendRecord) -> list[Period]:
    return [*trend.earlier, Period(name=trend.latest, audit=audit)]


def _notes(periods: Sequence[Period], *, loosened: bool) -> Iterator[str]:
    """Yield each period's changes in the rules: the loosenings, or else the others."""
    kinds = [loosenings] if loosened else [other_settings, other_changes]
    for old, new in pairwise(periods):
        for note in chain.from_iterable(told(old.audit, new.audit) for told in kinds):
            yield say("{period}: {change}", period=safe_text(new.name), change=note)


def headlines(audit: AuditRecord, trend: TrendRecord) -> list[Paragraph]:
    """Say what the latest period is compared with, and whether any gap moved."""
    periods = _periods(audit, trend)
    scope = say_count(
        "The verdict is for {latest}, which is compared with {count} earlier period ({verdicts}).",
        "The verdict is for {latest}, which is compared with {count} earlier periods ({verdicts}).",
        len(trend.earlier),
        latest=safe_text(trend.latest),
        verdicts=count_verdicts(period.audit.verdict for period in trend.earlier),
    )
    loosened = say("Along the way a rule was loosened, or a group went unassessed.")
    loosened *= any(_notes(periods, loosened=True))
    said = join_sentences(
        scope, _verdict_change(periods), movement_sentences(audit, trend), loosened
    )
    return [Paragraph(said, say("Over time."))]


def section(audit: AuditRecord, trend: TrendRecord) -> Section:
    """Build the section on the gap over time."""
    periods, plotted = _periods(audit, trend), _choose_comparisons(audit, trend, _PLOTS)
    blocks: list[Block] = [replace(headlines(audit, trend)[0], lead=""), _moves_table(audit, trend)]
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
    ranked = (pair for pair in _rank_comparisons(audit, trend) if pair in plotted.shown)
    cards = (card for pair in ranked for card in _cards(audit, trend, pair))
    guide = say(
        "In the plots, each bar spans the bounds that decided its verdict, and any limit is shaded "
        "green. Periods are numbered as in the table."
    )
    only = say("Only the comparisons of most concern are plotted.") * bool(plotted.rest)
    blocks += [Paragraph(join_sentences(guide, only), quiet=True), *cards]
    return Section(say("The gap over time"), (*blocks, _method_note(audit, trend)))


def _measure_name(audit: AuditRecord, measure: str) -> str:
    if measure == "calibration":
        return say("Calibration")
    return distance_name(audit.policy.p) if measure == "distance" else MEASURE_NAMES[measure]()


def _rounder(audit: AuditRecord, track: Track) -> Rounder:
    kind = MEASURES[track.measure]
    if kind.shape == "distance":
        number = distance_rounder(audit)
    else:
        number = ratio_rounder(audit) if kind.shape == "ratio" else Rounder(3)
    if track.measure in ("distance", "impact_ratio"):
        return number
    limit = kind.limit_in(audit.policy)
    marks = (limit, round(2 * kind.parity - limit, 12)) if limit else ()
    if kind.shape == "gap":
        return Rounder(1, tuple(_in_unit(track, mark) for mark in marks))
    return replace(number, landmarks=marks)


def _in_points(track: Track) -> bool:
    return MEASURES[track.measure].shape == "gap"


def _in_unit(track: Track, value: float) -> float:
    """Convert a gap between rates to percentage points, and leave other measures as they are."""
    return round(100 * value, 12) if _in_points(track) else value


def _supporting_move(track: Track) -> Move:
    """Return the earliest move that bears the finding out, or else the first."""
    matching = (
        move for move in track.moves if move.direction == track.finding.replace("mixed", "wider")
    )
    return next(matching, track.moves[0])


def _figure(audit: AuditRecord, track: Track, finding: Finding | None) -> str:
    if finding is None or finding.estimate is None:
        return ABSENT
    return _rounder(audit, track).point(_in_unit(track, finding.estimate))


def _moves_table(audit: AuditRecord, trend: TrendRecord) -> TableBlock:
    chosen, rows = _choose_comparisons(audit, trend, _ROWS), []
    for comparison in chosen.shown:
        for track in _tracks(trend, comparison):
            finding = finding_of(comparison, track.measure)
            now, then, change = Cell(_figure(audit, track, finding)), Cell(ABSENT), Cell(ABSENT)
            if track.moves:
                move = _supporting_move(track)
                number = replace(_rounder(audit, track), landmarks=(0,) * bool(move.direction))
                since = safe_text(move.since) * (len(trend.earlier) > 1)
                period = next(period for period in trend.earlier if period.name == move.since)
                was = finding_in(period, track, track.measure)
                then = Cell(_figure(period.audit, track, was), since)
                low, high = (end and _in_unit(track, end) for end in (move.low, move.high))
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
    note = join_sentences(
        rest * bool(chosen.rest),
        say("Beneath each change are its bounds."),
        which * (len(trend.earlier) > 1),
    )
    return TableBlock(say("Did the gap move?"), head, tuple(rows), note)


def _periods_table(periods: Sequence[Period]) -> TableBlock:
    numbered = list(enumerate(periods, 1))
    if len(numbered) > _PERIODS.whole:
        numbered = [numbered[0], *numbered[1 - _PERIODS.kept :]]
    serials = any(period.serial for period in periods)
    rows = tuple(
        (
            Cell(say("{number}. {period}", number=number, period=safe_text(period.name))),
            *[Cell(period.serial or ABSENT)] * serials,
            Cell(format_integer(period.audit.rows.used)),
            Cell("", badge=badge(period.audit.verdict)),
        )
        for number, period in numbered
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
        join_sentences(say("Each verdict’s risk of error is for its own period alone."), rest),
    )


def _cards(audit: AuditRecord, trend: TrendRecord, comparison: Comparison) -> Iterator[Card]:
    plots = tuple(
        filter(None, (_plot(audit, trend, track) for track in _tracks(trend, comparison)))
    )
    for start in range(0, len(plots), 2):
        yield Card(pair_name(audit, comparison), None, (), plots[start : start + 2])


def _comparable_finding(audit: AuditRecord, period: Period, track: Track) -> Finding | None:
    """Return a period's finding for a track, unless its settings differ from the latest audit's."""
    alike = period.audit is audit or comparable_periods([period], audit, track.measure)
    return finding_in(period, track, track.measure) if alike else None


def _plot(audit: AuditRecord, trend: TrendRecord, track: Track) -> Plot | None:
    periods, points, limits = _periods(audit, trend), [], []
    for number, period in enumerate(periods, 1):
        measured = _comparable_finding(audit, period, track)
        if measured and measured.estimate is not None and (bounds := drawn_bounds(measured)):
            figures = (_in_unit(track, value) for value in (measured.estimate, *ends(bounds)))
            points.append((number, *figures, measured.verdict.value))
            if band := allowed_band(measured):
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
            Series("reference", tuple(ticks), (), labels=tuple(map(format_integer, ticks))),
        ),
    )


def _method_note(audit: AuditRecord, trend: TrendRecord) -> Paragraph:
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
    return Paragraph(join_sentences(rule, copied * (not trend.periods)), say("Method."), quiet=True)


def frame_rows(audit: AuditRecord, trend: TrendRecord) -> Iterator[Row]:
    """Yield a row for each period and track. `change` runs from that period to the latest."""
    for period in _periods(audit, trend):
        for track in trend.tracks:
            figures = flatten_record(_comparable_finding(audit, period, track))
            move = flatten_record(
                next((move for move in track.moves if move.since == period.name), None)
            )
            yield {
                "period": period.name,
                **flatten_record(track, "finding"),
                "estimate": figures.get("estimate"),
                **{end: figures.get(f"interval_{end}") for end in ("low", "high")},
                "limit": figures.get("limit"),
                "verdict": figures.get("verdict", "not_assessed"),
                **{name: move.get(end) for end, name in CHANGE_COLUMNS.items()},
                "latest_is": move.get("direction"),
                "finding": track.finding,
            }


def _warnings(audit: AuditRecord, since: TrendRecord) -> list[str]:
    """Say what changed since the last certificate that page one must mention."""
    old = since.earlier[-1].audit
    said = [
        *loosenings(old, audit),
        *other_settings(old, audit),
        *incomparable_sentences(old, audit),
    ]
    if since.dropped:
        said.append(
            say(
                "Audits that are not repeated: {titles}.",
                titles=join_list(map(safe_text, since.dropped)),
            )
        )
    return said


def previous_headlines(audit: AuditRecord, since: TrendRecord) -> list[Paragraph]:
    """Say how the rules, the verdict and the gaps changed since the last certificate."""
    old = since.earlier[-1].audit
    verdict = say("The verdict was “{verdict}.”", verdict=verdict_words(old.verdict))
    if old.verdict is not audit.verdict:
        verdict = say(
            "The verdict changed from “{before}” to “{after}.”",
            before=verdict_words(old.verdict),
            after=verdict_words(audit.verdict),
        )
    moved = (
        say("The data are the same.")
        if old.has_the_data_of(audit)
        else movement_sentences(audit, since)
    )
    said = join_sentences(*_warnings(audit, since), verdict, moved)
    return [Paragraph(said, say("Since the last certificate."))]


def previous_section(audit: AuditRecord, since: TrendRecord) -> Section:
    """Build the section on the changes since the last certificate."""
    last = since.earlier[-1]
    facts = {
        say("Last certificate"): last.serial,
        say("Issued on"): last.issued_at and long_date(last.issued_at),
        say("Period audited"): safe_text(last.name) * (last.name != str(last.issued_at)),
        say("Data"): people_or_ids(last.audit, last.audit.rows.used),
        say("Verdict"): headline_badge(last.audit.verdict).word,
    }
    changes = (*_warnings(audit, since), *other_changes(last.audit, audit))
    blocks: list[Block] = [
        Facts(tuple((key, value) for key, value in facts.items() if value)),
        Bullets(
            say("Changes in the rules and the groups"),
            changes or (say("The limits are the same, and no group has dropped out."),),
        ),
    ]
    if any(track.moves for track in since.tracks):
        blocks += [_moves_table(audit, since), _method_note(audit, since)]
    return Section(say("Since the last certificate"), tuple(blocks))
