"""Each group's bounds over time, whether its gap moved, and what changed in the rules."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise

import polars as pl

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Finding, Interval, Verdict
from fairreport.report.document import (
    Block,
    Bullets,
    Cell,
    Chart,
    Facts,
    Highlight,
    Paragraph,
    Section,
    TableBlock,
)
from fairreport.report.sections import charts
from fairreport.report.truncation import LengthCap, by_concern, count_verdicts, is_full_detail
from fairreport.report.wording.findings import pair_name, stated_findings
from fairreport.report.wording.rounding import (
    ABSENT,
    distance_setting,
    format_plain,
    long_date,
    percent,
)
from fairreport.report.wording.terms import setting_name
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
    has_outcome,
    headline_badge,
    join_list,
    people_or_ids,
    safe_text,
    size_heading,
    verdict_words,
)
from fairreport.report.writers.frame import CHANGE_COLUMNS, Row, flatten_record
from fairreport.review.trend import rule_changes
from fairreport.review.trend.movement import comparable_periods, finding_in
from fairreport.review.trend.record import Move, Period, Track, TrendRecord
from fairreport.review.trend.rule_changes import Difference
from fairreport.settings.measures import MEASURES

_LIMITS = {
    "max_distance": Phrase("The limit on the gap"),
    "min_impact_ratio": Phrase("The limit on the ratio"),
    "max_adverse_ratio": Phrase("The limit on the ratio of unfavorable rates"),
    "min_ber": Phrase("The limit on how well the group can be guessed"),
    "max_total_variation": Phrase("The limit on the gap between categories"),
    "max_error_gap": Phrase("The limit on gaps in errors"),
    "max_error_ratio": Phrase("The limit on ratios of errors"),
    "max_auc_gap": Phrase("The limit on the gap in AUC"),
    "max_bias_gap": Phrase("The limit on the gap in mean error"),
    "max_absolute_error_gap": Phrase("The limit on the gap in the size of errors"),
    "max_precision_gap": Phrase("The limit on the gap in precision"),
    "max_calibration_gap": Phrase("The limit on gaps in calibration"),
    "max_label_distance": Phrase("The limit on the gap at the same actual outcome"),
    "max_paired_gap": Phrase("The limit on the change within a case"),
    "max_flip_rate": Phrase("The limit on decisions that flip"),
    "alpha": Phrase("The limit on the risk of error"),
    "max_missing_share": Phrase("The limit on missing values"),
    "max_unknown_share": Phrase("The limit on people of unknown group"),
    "proxy_allowance": Phrase("The allowance for error in the probabilities"),
    "min_group_size": Phrase("The size below which a group is not assessed"),
    "trim": Phrase("The share of extreme scores left out"),
}
_SHARES = {"alpha", "max_missing_share", "max_unknown_share", "proxy_allowance", "trim"}
_SHARES |= {"max_flip_rate"}
_POINTS = {measure.limit for measure in MEASURES.values() if measure.unit == "points"}
_MEANINGS = {
    "lower_is_better": Phrase("The direction of the scores changed, so no figure is compared."),
    "p": Phrase("The gap is measured differently, so gaps are not compared."),
    "trim": Phrase("A different share of extreme scores is left out, so gaps are not compared."),
    "scale": Phrase("Only one audit measures the gap in percent, so gaps are not compared."),
    "one_sided": Phrase(
        "Only one audit limits the ratio on both sides, so ratios are not compared."
    ),
    "threshold": Phrase(
        "The cutoff or the source of outcomes changed, so ratios are not compared."
    ),
    "favorable": Phrase("The favorable outcome changed, so ratios are not compared."),
    "favorable_label": Phrase(
        "The actual outcome that counts as good changed, so errors are not compared."
    ),
    "weight": Phrase("Only one of the audits is weighted, so no figure is compared."),
    "control": Phrase("The factors held equal changed, so no figure is compared."),
    "group_probabilities": Phrase("Only one audit has estimated groups, so no figure is compared."),
    "merge": Phrase("Groups are merged differently, so no figure is compared."),
    "bands": Phrase("Groups are banded differently, so no figure is compared."),
    "score_range": Phrase("The range of the scores changed, so gaps are not compared."),
    "method": Phrase("One audit uses a rougher test, so gaps are not compared."),
}
_LOST = {
    "excluded": Phrase("Newly excluded: {groups}."),
    "too_small": Phrase("Now too small to assess: {groups}."),
    "regrouped": Phrase("Now merged or divided differently: {groups}."),
    "unknown": Phrase("Now counted as unknown: {groups}."),
    "unselected": Phrase("Not among the rows that are now selected: {groups}."),
    "absent": Phrase("No longer in the data: {groups}."),
}

_ROWS, _CHARTS = LengthCap(6, 4), LengthCap(2, 2)
_PERIODS_IN_A_CHART, _PERIODS_ON_PAGE_ONE, _PERIODS_IN_THE_TABLE = 12, 4, 6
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
    "not_shown": (Phrase("no change detected"), None),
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
            "The comparison group was {before}, and is now {after}.",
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
        yield say("The limit on the ratio was loosened: it now has no upper end.")
    yield from _reference_sentences(old, new, picked=False)
    if settings := rule_changes.changed_settings(old, new, easing=True):
        yield say(
            "These changes can make a pass easier: {settings}.",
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
        yield say("No longer audited separately: {names}.", names=join_list(map(safe_text, strata)))
    if codes := rule_changes.newly_dismissed(old, new):
        yield say_count(
            "{count} more question about the data was set aside.",
            "{count} more questions about the data were set aside.",
            len(codes),
        )
    picked = {attribute.name for attribute in old.attributes if attribute.reference_picked}
    if named := [
        attribute.name
        for attribute in new.attributes
        if attribute.name in picked and not attribute.reference_picked and len(attribute.groups) > 2
    ]:
        yield say(
            "For {attributes}, each group is now compared with one group, and not with all.",
            attributes=join_list(map(safe_text, named)),
        )


def incomparable_sentences(old: AuditRecord, new: AuditRecord) -> Iterator[str]:
    """Yield a sentence for each change across which figures are not compared."""
    return (_MEANINGS[change.setting]() for change in rule_changes.incomparable(old, new))


def other_settings(old: AuditRecord, new: AuditRecord) -> Iterator[str]:
    """Yield a sentence on the changed settings that ease nothing, if there are any."""
    if settings := rule_changes.changed_settings(old, new, easing=False):
        yield say("Also changed: {settings}.", settings=join_list(map(setting_name, settings)))


def other_changes(old: AuditRecord, new: AuditRecord) -> Iterator[str]:
    """Yield a sentence for each tightened limit and each newly picked reference."""
    for change in rule_changes.limit_changes(old, new, looser=False):
        yield _limit_sentence(
            old, new, change, Phrase("{limit} was tightened from {before} to {after}.")
        )
    yield from _reference_sentences(old, new, picked=True)


def _ranked_tracks(audit: AuditRecord, trend: TrendRecord) -> list[Track]:
    """List the tracks that pages may speak of: those that moved, and then by concern."""
    concern = [
        (pair.attribute, pair.group, pair.reference, finding.kind.name)
        for pair in by_concern(audit, audit.all_comparisons)
        for finding in (*stated_findings(audit, pair), *pair.findings)
    ]
    places = {key: place for place, key in reversed(list(enumerate(concern)))}
    return sorted(
        (track for track in trend.tracks if track.measure != "impact_ratio" or has_outcome(audit)),
        key=lambda track: (
            list(_FINDINGS).index(track.finding),
            places.get(
                (track.attribute, track.group, track.reference, track.measure), len(concern)
            ),
        ),
    )


def _moves(audit: AuditRecord, trend: TrendRecord, *, brief: bool = False) -> list[str]:
    """Say which gaps are shown to have moved, or in brief only those of most concern."""
    tracks, said = _ranked_tracks(audit, trend), []
    for finding, (_, sentence) in _FINDINGS.items():
        pairs = dict.fromkeys(
            pair_name(audit, track) for track in tracks if track.finding == finding
        )
        if sentence and pairs:
            said.append(sentence(pairs=join_list(pairs, most=2 if brief else 3)))
    return said[:1] if brief else said


def _movement(audit: AuditRecord, trend: TrendRecord, *, brief: bool = False) -> str:
    """Say whether any gap moved, and what was not compared."""
    tracks = [track for track in _ranked_tracks(audit, trend) if track.moves]
    if not tracks:
        return say("No gap could be compared.")
    unmoved = [say("No change was detected."), _missed(audit, tracks)]
    said = _moves(audit, trend, brief=brief) or unmoved
    pooled = say(
        "This is for everyone together, and not for each {column}.",
        column=safe_text(audit.columns.by or ""),
    )
    return join_sentences(*said, _uncompared_measures(audit, trend), pooled * bool(audit.strata))


def _missed(audit: AuditRecord, tracks: Sequence[Track]) -> str:
    """Say how large a change in the first track's measure the bounds allow, for any group."""
    measure = tracks[0].measure
    moves = [move for track in tracks if track.measure == measure for move in track.moves]
    ends = [end for move in moves for end in (move.low, move.high)]
    if None in ends:
        return say("Even a large change could have been missed.")
    largest = charts.in_unit(measure, max(abs(end or 0) for end in ends))
    size = replace(charts.measure_rounder(audit, measure), landmarks=()).high(largest)
    sentence = {
        "impact_ratio": Phrase("A change of up to {size} in the ratio could have been missed."),
        "distance": Phrase("A change of up to {size} in the gap could have been missed."),
    }.get(measure, Phrase("{measure}: a change of up to {size} could have been missed."))
    return sentence(size=size, measure=charts.measure_title(audit, measure))


def _uncompared_measures(audit: AuditRecord, trend: TrendRecord) -> str:
    """Name the measures with a limit that were not compared, lest they seem unchanged."""
    compared: set[str] = {track.measure for track in trend.tracks if track.moves}
    limited = dict.fromkeys(
        finding.kind.name for finding in audit.findings if finding.limit is not None
    )
    others = [charts.measure_title(audit, name) for name in limited if name not in compared]
    if not others:
        return ""
    return say("Not compared: {measures}.", measures=join_list(others, most=len(others)))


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


def _other_systems(trend: TrendRecord) -> list[str]:
    """Say so if the earlier certificates are of another system, or may be."""
    if not trend.other_systems:
        return []
    systems = join_list(f"“{safe_text(name)}”" for name in trend.other_systems)
    if trend.system:
        return [say("Earlier figures are of another system: {systems}.", systems=systems)]
    return [say("This audit names no system. Earlier figures are of {systems}.", systems=systems)]


def _finding(audit: AuditRecord, trend: TrendRecord, *, brief: bool = False) -> str:
    """Say which period the verdict covers, how the others fared, and whether any gap moved."""
    periods = _periods(audit, trend)
    scope = say(
        "The trend’s verdict is that of {latest} alone: {verdict}.",
        latest=safe_text(trend.latest),
        verdict=verdict_words(audit.verdict),
    )
    verdicts = [period.audit.verdict for period in trend.earlier]
    earlier = say("Earlier periods: {verdicts}.", verdicts=count_verdicts(verdicts))
    loosened = say("Along the way a rule was loosened, or a group went unassessed.")
    return join_sentences(
        scope,
        *_other_systems(trend),
        _verdict_change(periods) if len(set(verdicts)) == 1 else earlier,
        _movement(audit, trend, brief=brief),
        loosened * any(_notes(periods, loosened=True)),
    )


def highlight(audit: AuditRecord, trend: TrendRecord) -> Highlight:
    """Sum up the trend, and chart the latest periods of the gap of most concern."""
    tracks = [track for track in _ranked_tracks(audit, trend) if track.moves]
    if not tracks:
        return Highlight(say("Over time"), _finding(audit, trend))
    chart = _chart(audit, _periods(audit, trend)[-_PERIODS_ON_PAGE_ONE:], tracks[0])
    return Highlight(say("Over time"), _finding(audit, trend, brief=True), chart=chart)


def section(audit: AuditRecord, trend: TrendRecord) -> Section:
    """Build the section on the gap over time."""
    periods = _periods(audit, trend)
    blocks: list[Block] = [
        Paragraph(_finding(audit, trend)),
        *_charts(audit, trend),
        _moves_table(audit, trend),
    ]
    notes = [
        *_notes(periods, loosened=True),
        *(() if trend.periods else _notes(periods, loosened=False)),
    ]
    if not is_full_detail() and (rest := notes[_MOST_NOTES:]):
        notes[_MOST_NOTES:] = [
            say_count("And {count} more change.", "And {count} more changes.", len(rest))
        ]
    if notes:
        blocks.append(Bullets(say("Changes in the rules and the groups"), tuple(notes)))
    blocks.append(_periods_table(periods))
    return Section(say("The gap over time"), (*blocks, _method_note(audit, trend)))


def _supporting_move(track: Track) -> Move:
    """Return the earliest move that bears the finding out, or else the first."""
    matching = (
        move for move in track.moves if move.direction == track.finding.replace("mixed", "wider")
    )
    return next(matching, track.moves[0])


def _moves_table(audit: AuditRecord, trend: TrendRecord) -> TableBlock:
    tracks, rows = _ranked_tracks(audit, trend), []
    count = len(tracks) if is_full_detail() else _ROWS.size(audit, len(tracks))
    latest = _periods(audit, trend)[-1]
    # Each kind of change that the text names has a row.
    firsts = {track.finding: track for track in reversed(tracks) if _FINDINGS[track.finding][1]}
    shown = [t for at, t in enumerate(tracks) if at < count or t is firsts.get(t.finding)]
    count = len(shown)
    for track in shown:
        now = Cell(charts.estimate_text(audit, finding_in(latest, track, track.measure)))
        then = change = Cell(ABSENT)
        if track.moves:
            move = _supporting_move(track)
            period = next(period for period in trend.earlier if period.name == move.since)
            was = charts.estimate_text(period.audit, finding_in(period, track, track.measure))
            then = Cell(was, safe_text(move.since) * (len(trend.earlier) > 1))
            number = charts.measure_rounder(audit, track.measure)
            number = replace(number, landmarks=(0,) * bool(move.direction))
            low, high = (
                end and charts.in_unit(track.measure, end) for end in (move.low, move.high)
            )
            change = Cell(
                number.signed(charts.in_unit(track.measure, move.estimate)),
                number.span(Interval(low=low, high=high)),
            )
        name = Cell(pair_name(audit, track), charts.measure_title(audit, track.measure))
        rows.append((name, then, now, change, Cell(_FINDINGS[track.finding][0]())))
    head = (say("Comparison"), say("Earlier"), say("Now"), say("Change"), say("The gap"))
    rest = say_count(
        "The spreadsheet and the JSON have {count} more row.",
        "The spreadsheet and the JSON have {count} more rows.",
        len(tracks) - count,
    )
    ranges = say("Beneath each change is its likely range.")
    note = join_sentences(ranges, rest * (count < len(tracks)))
    return TableBlock(say("Did the gap move?"), head, tuple(rows), note, prose=0)


def _periods_table(periods: Sequence[Period]) -> TableBlock:
    cut = 0 if is_full_detail() else max(len(periods) - _PERIODS_IN_THE_TABLE, 0)
    # A few earlier periods that did not pass are named too, or nobody could tell which they were.
    failed = [period for period in periods[:cut] if period.audit.verdict is not Verdict.WITHIN]
    named = failed if len(failed) <= _PERIODS_IN_THE_TABLE // 2 else []
    shown = [*named, *periods[cut:]]
    serials = any(period.serial for period in periods)
    rows = tuple(
        (
            Cell(safe_text(period.name)),
            *[Cell(period.serial or ABSENT)] * serials,
            Cell(format_integer(period.audit.rows.used)),
            Cell("", badge=badge(period.audit.verdict)),
        )
        for period in shown
    )
    sizes = size_heading(periods[-1].audit)
    head = (say("Period"), *[say("Certificate")] * serials, sizes, say("Verdict"))
    rest = ""
    if verdicts := [period.audit.verdict for period in periods[:cut] if period not in named]:
        rest = say("Other periods: {verdicts}.", verdicts=count_verdicts(verdicts))
    return TableBlock(say("Each period’s verdict"), head, rows, rest)


def _charts(audit: AuditRecord, trend: TrendRecord) -> Iterator[Chart]:
    """Chart the latest periods of the gaps of most concern, or in full detail everything."""
    periods = _periods(audit, trend)
    tracks = [track for track in _ranked_tracks(audit, trend) if track.moves]
    stops = range(len(periods), 0, -_PERIODS_IN_A_CHART)
    if not is_full_detail():
        concerning = [track for track in tracks if _is_of_concern(periods[-1], track)] or tracks[:1]
        tracks, stops = concerning[: _CHARTS.size(audit, len(concerning))], stops[:1]
    for track in tracks:
        for stop in reversed(stops):
            yield _chart(audit, periods[max(stop - _PERIODS_IN_A_CHART, 0) : stop], track)


def _is_of_concern(latest: Period, track: Track) -> bool:
    finding = finding_in(latest, track, track.measure)
    return track.finding != "not_shown" or not finding or finding.verdict is not Verdict.WITHIN


def _comparable_finding(audit: AuditRecord, period: Period, track: Track) -> Finding | None:
    """Return a period's finding for a track, unless its settings differ from the latest audit's."""
    alike = period.audit is audit or comparable_periods([period], audit, track.measure)
    return finding_in(period, track, track.measure) if alike else None


def _chart(audit: AuditRecord, periods: Sequence[Period], track: Track) -> Chart:
    items = charts.finding_items(
        [
            (safe_text(period.name), period.audit, _comparable_finding(audit, period, track))
            for period in periods
        ]
    )
    measure = charts.measure_title(audit, track.measure)
    title = say("{place}: {text}", place=measure, text=pair_name(audit, track))
    if limit := charts.limit_text(periods[-1].audit, track.measure):
        title = say("{chart} (limit {limit})", chart=title, limit=limit)
    return Chart("periods", title, (say("Period"), measure), items)


def _method_note(audit: AuditRecord, trend: TrendRecord) -> Paragraph:
    rule = say(
        "The risk of reporting a change where there is none is {risk}, for all these periods, "
        "groups and measures together. A change may come from the model or from the people.",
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
        *_other_systems(since),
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


def changes_since(audit: AuditRecord, since: TrendRecord, *, news_only: bool = False) -> list[str]:
    """Say how the rules, the verdict and the gaps changed since the last certificate.

    With `news_only`, what stayed the same goes unsaid.
    """
    old, said = since.earlier[-1].audit, _warnings(audit, since)
    if old.verdict is not audit.verdict:
        before, after = verdict_words(old.verdict), verdict_words(audit.verdict)
        said.append(
            say("The verdict changed from “{before}” to “{after}.”", before=before, after=after)
        )
    elif not news_only:
        said.append(say("The verdict is the same."))
    if news_only:
        return [*said, *_moves(audit, since)]
    same_data = old.has_the_data_of(audit)
    return [*said, say("The data are the same.") if same_data else _movement(audit, since)]


def previous_highlight(audit: AuditRecord, since: TrendRecord) -> Highlight:
    return Highlight(
        say("Since the last certificate"), join_sentences(*changes_since(audit, since))
    )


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
