"""A monitor's alarms in words, a chart of each gap that matters, and its rows."""

import math
from collections.abc import Iterator
from typing import Any

import polars as pl
from babel.dates import format_skeleton

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Interval
from fairreport.report.document import (
    Block,
    Card,
    Cell,
    Facts,
    Highlight,
    Paragraph,
    Plot,
    Section,
    Series,
    TableBlock,
)
from fairreport.report.sections.charts import in_unit, measure_rounder, measure_title
from fairreport.report.wording.findings import pair_name
from fairreport.report.wording.rounding import (
    Rounder,
    format_range,
    long_date,
    percent,
)
from fairreport.report.wording.translation import (
    Phrase,
    Plural,
    join_sentences,
    language,
    say,
    say_count,
)
from fairreport.report.wording.words import join_list, names_in, safe_text, score_name
from fairreport.report.writers.frame import Row
from fairreport.review.monitor.events import by_concern, events, has_loser
from fairreport.review.monitor.record import MEAN_GAP, Alarm, MonitorRecord, Watch
from fairreport.review.trend.calendar_periods import first_day, last_day

_MOST_ALARMS, _MOST_CHARTS, _MOST_TICKS = 12, 3, 4
_PERIODS = {
    "day": Plural("{count} day", "{count} days"),
    "week": Plural("{count} week", "{count} weeks"),
    "month": Plural("{count} month", "{count} months"),
}
_DIRECTIONS = {
    "wider": Phrase("The gap has widened."),
    "narrower": Phrase("The gap has narrowed."),
    "reversed": Phrase("The gap has changed sides."),
}
COLUMNS: dict[str, Any] = {
    **dict.fromkeys(("period", "stratum", "attribute", "group", "reference"), pl.String),
    "measure": pl.String,
    "band": pl.Int64,
    **dict.fromkeys(("estimate", "baseline"), pl.Float64),
    **dict.fromkeys(("in_baseline", "moved", "beyond_limit"), pl.Boolean),
    "since": pl.String,
}


def _first_day(record: MonitorRecord, period: int) -> str:
    return long_date(max(first_day(record.number(period), record.schedule.every), record.start))


def _last_day(record: MonitorRecord, period: int) -> str:
    return long_date(last_day(record.number(period), record.schedule.every))


def _who(audit: AuditRecord, watch: Watch) -> str:
    name = pair_name(audit, watch)
    return name if watch.stratum is None else f"{name} ({safe_text(watch.stratum)})"


def _title(audit: AuditRecord, watch: Watch) -> str:
    if watch.measure == MEAN_GAP:
        return say("Gap in average {score}", score=score_name(audit))
    return measure_title(audit, watch.measure)


def _in_unit(watch: Watch, value: float) -> float:
    return value if watch.measure == MEAN_GAP else in_unit(watch.measure, value)


def _rounder(audit: AuditRecord, watch: Watch) -> Rounder:
    return measure_rounder(audit, "distance" if watch.measure == MEAN_GAP else watch.measure)


def _figure(audit: AuditRecord, watch: Watch, value: float | None) -> str:
    return _rounder(audit, watch).point(value and _in_unit(watch, value))


def _likely_range(audit: AuditRecord, watch: Watch, alarm: Alarm) -> str:
    low, high = (end and _in_unit(watch, end) for end in (alarm.low, alarm.high))
    return _rounder(audit, watch).span(Interval(low=low, high=high))


def _finding(watch: Watch, alarm: Alarm) -> str:
    if alarm.kind == "beyond_limit":
        return say("The gap is beyond the limit.")
    return _DIRECTIONS[watch.direction(alarm)]()


def _alarm_sentences(audit: AuditRecord, record: MonitorRecord, watch: Watch, alarm: Alarm) -> str:
    slots = {"who": _who(audit, watch), "measure": _title(audit, watch)}
    slots |= {"now": _figure(audit, watch, alarm.estimate), "date": _last_day(record, alarm.raised)}
    loser = say("It is to the disadvantage of {group}.", **names_in(audit, watch))
    if watch.baseline is None:
        figures = say("{who}. {measure}: {now} at the alarm of {date}.", **slots)
    else:
        figures = say(
            "{who}. {measure}: {before} in the baseline, and {now} at the alarm of {date}.",
            before=_figure(audit, watch, watch.baseline),
            **slots,
        )
    since = say("This began about {date}.", date=_first_day(record, alarm.since))
    return join_sentences(figures, _finding(watch, alarm), loser * has_loser(watch, alarm), since)


def _headline(audit: AuditRecord, record: MonitorRecord) -> tuple[str, str]:
    """Return the alarm or its absence, and the sentences that follow it."""
    if not record.looks:
        end = _last_day(record, record.baseline.periods - 1)
        return say("Nothing is tested yet."), say(
            "The baseline runs until {date}. The first look is one period later.", date=end
        )
    latest = _last_day(record, record.periods - 1)
    if not any(watch.tested for watch in record.watches):
        return say("Nothing is tested yet."), say(
            "Up to {date}, there are too few people to tell.", date=latest
        )
    if not record.alarms:
        moves = any(watch.tested and watch.baseline is not None for watch in record.watches)
        limits = any(watch.tested and watch.allowed for watch in record.watches)
        return say("No alarm up to {date}.", date=latest), join_sentences(
            say("No change from the baseline was detected.")
            if moves
            else say("The baseline has too few people to tell whether a gap has moved."),
            say("No gap is shown to be beyond a limit, which does not show that all are within.")
            * limits,
        )
    (watch, alarm), *others = events(audit, record)
    standing = [other.raised for _, other in record.alarms if other.ended is None]
    raised = _last_day(record, min(standing, default=alarm.raised))
    if alarm.ended is None:
        lead = say("Alarm raised on {raised}, and standing on {date}.", raised=raised, date=latest)
    else:
        lead = say(
            "No alarm stands on {date}. One was raised on {raised} and ended on {ended}.",
            date=latest,
            raised=raised,
            ended=_last_day(record, alarm.ended),
        )
    more = say_count("There is {count} more alarm.", "There are {count} more alarms.", len(others))
    return lead, join_sentences(_alarm_sentences(audit, record, watch, alarm), more * bool(others))


def highlight(audit: AuditRecord, record: MonitorRecord) -> Highlight:
    return Highlight(say("Monitoring"), join_sentences(*_headline(audit, record)), leads=True)


def _alarm_table(audit: AuditRecord, record: MonitorRecord) -> TableBlock:
    alarms = events(audit, record)
    rows = tuple(
        (
            Cell(_who(audit, watch), _title(audit, watch)),
            Cell(_finding(watch, alarm), say("since about {date}", date=record.name(alarm.since))),
            Cell(_figure(audit, watch, watch.baseline)),
            Cell(_figure(audit, watch, alarm.estimate), _likely_range(audit, watch, alarm)),
            Cell(
                record.name(alarm.raised),
                say("ended {date}", date=record.name(alarm.ended))
                if alarm.ended
                else say("still stands"),
            ),
        )
        for watch, alarm in alarms[:_MOST_ALARMS]
    )
    head = say("Groups"), say("What was found"), say("Baseline"), say("At the alarm")
    note = join_sentences(
        say("Each likely range allows for all the looks and comparisons."),
        say("The spreadsheet has every alarm.") * (len(record.alarms) > len(rows)),
    )
    return TableBlock(say("Alarms"), (*head, say("Raised")), rows, note, prose=0)


def _timeline(audit: AuditRecord, record: MonitorRecord, watch: Watch) -> Plot:
    """Plot each period's figure, over the baseline's and the limit, with the alarms marked."""
    in_percent = watch.measure == MEAN_GAP and audit.policy.scale == "log"

    def scaled(value: float) -> float:
        return 100 * value if in_percent else _in_unit(watch, value)

    known = [(x, scaled(y)) for x, y in enumerate(watch.estimates) if y is not None]
    series = [Series("group", *zip(*known, strict=True))]
    if watch.baseline is not None:
        series.append(Series("reference", (0, record.periods - 1), (scaled(watch.baseline),) * 2))
    every, locale = record.schedule.every, language().locale
    skeleton = "yMMM" if every == "month" or record.periods > 400 else "MMMd"
    ticks = tuple(
        (x, format_skeleton(skeleton, first_day(record.number(x), every), locale=locale))
        for x in range(0, record.periods, math.ceil(record.periods / _MOST_TICKS))
    )
    low, high = watch.allowed or (None, None)
    band = -math.inf if low is None else scaled(low), math.inf if high is None else scaled(high)
    return Plot(
        "timeline",
        _title(audit, watch),
        say("Each period’s figure, against the baseline and any limit."),
        "",
        "%" * in_percent,
        tuple(series),
        band=band if watch.allowed else None,
        ticks=ticks,
        shaded=tuple((a.raised - 0.5, (a.ended or record.periods) - 0.5) for a in watch.alarms),
    )


def _cards(audit: AuditRecord, record: MonitorRecord) -> Iterator[Card]:
    """Draw the comparisons that have alarms, or else the first ones."""
    plots: dict[str, dict[str, Watch]] = {}
    pairs: dict[object, str] = {}
    for watch in [watch for watch, _ in by_concern(audit, record)] + list(record.watches):
        who = _who(audit, watch)
        pair = watch.stratum, watch.attribute, frozenset((watch.group, watch.reference))
        if sum(y is not None for y in watch.estimates) > 1 and pairs.setdefault(pair, who) == who:
            plots.setdefault(who, {})[watch.measure] = watch
    key = say(
        "Each dot is one period, and the line is the baseline. Green is what a limit allows, and "
        "a red bar marks an alarm. Periods with too few people have no dot."
    )
    for index, (who, watches) in enumerate(list(plots.items())[:_MOST_CHARTS]):
        drawn = tuple(_timeline(audit, record, watch) for watch in list(watches.values())[:2])
        yield Card(who, None, () if index else (Paragraph(key, quiet=True),), drawn)


def _remarks(audit: AuditRecord, record: MonitorRecord) -> Iterator[str]:
    """Say what is not watched, and how the figures differ from an audit's."""
    if record.unfinished:
        yield say(
            "The period that began on {date} is not over in these data, so it is not tested yet.",
            date=_first_day(record, record.periods),
        )
    watches = [watch for watch in record.watches if watch.estimates]
    if late := dict.fromkeys(_who(audit, watch) for watch in watches if watch.baseline is None):
        yield say(
            "The baseline has too few people to tell whether every gap has moved for: {names}.",
            names=join_list(late, 4),
        )
    if audit.columns.group_probabilities:
        yield say("Groups are estimated from probabilities, so a true gap may be wider than shown.")


def section(audit: AuditRecord, record: MonitorRecord) -> Section:
    lead, text = _headline(audit, record)
    periods, baseline = _PERIODS[record.schedule.every], record.baseline.periods
    risk = say(
        "At most {risk} in {time}", risk=percent(audit.policy.alpha), time=periods(record.horizon)
    )
    facts = (
        (say("Baseline"), format_range(_first_day(record, 0), _last_day(record, baseline - 1))),
        (say("Watched since then"), periods(record.looks)),
        (say("Risk of any false alarm"), risk),
    )
    blocks: list[Block] = [Paragraph(text, lead), Facts(facts)]
    if record.alarms:
        blocks.append(_alarm_table(audit, record))
    if remarks := join_sentences(*_remarks(audit, record)):
        blocks.append(Paragraph(remarks, quiet=True))
    return Section(say("Monitoring"), (*blocks, *_cards(audit, record)))


def frame_rows(audit: AuditRecord, record: MonitorRecord) -> Iterator[Row]:
    """Yield a row for each period, comparison and measure, with the alarms that stood then."""
    names = [record.name(period) for period in range(record.periods)]
    shared = [watch.model_dump(include=set(COLUMNS)) for watch in record.watches]
    for period, name in enumerate(names):
        for watch, columns in zip(record.watches, shared, strict=True):
            standing = [a for a in watch.alarms if a.raised <= period < (a.ended or record.periods)]
            kinds = {alarm.kind for alarm in standing}
            yield {
                "period": name,
                **columns,
                "estimate": watch.estimates[period] if watch.estimates else None,
                "in_baseline": period < record.baseline.periods,
                "moved": "moved" in kinds,
                "beyond_limit": "beyond_limit" in kinds,
                "since": names[min(alarm.since for alarm in standing)] if standing else None,
            }
