"""The subgroups that are treated worse, in words and as a table."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Verdict
from fairreport.report.document import Block, Cell, Highlight, Paragraph, Section, TableBlock
from fairreport.report.wording.findings import confidence, rate_name
from fairreport.report.wording.rounding import (
    ABSENT,
    Rounder,
    distance_rounder,
    distance_setting,
    format_plain,
    ratio_limit,
    score_rounder,
)
from fairreport.report.wording.translation import Phrase, join_sentences, say, say_count
from fairreport.report.wording.words import (
    badge,
    join_list,
    people_or_ids,
    safe_text,
    score_name,
    size_heading,
)
from fairreport.report.writers.frame import Row
from fairreport.review.scan.follow_up import audit_settings
from fairreport.review.scan.record import ScanRecord, Subgroup, SubgroupGap, Trait

COLUMNS = {
    **dict.fromkeys(("who", "against", "among"), pl.String),
    "people": pl.Int64,
    "measure": pl.String,
    **dict.fromkeys(("estimate", "low", "high", "limit"), pl.Float64),
    "beyond_limit": pl.Boolean,
    "settings": pl.String,
}
_TITLE = Phrase("Who is treated worst")
_MEASURES = {
    "impact_ratio": Phrase("Ratio of favorable rates"),
    "adverse_ratio": Phrase("Ratio of unfavorable rates"),
    "mean_score": Phrase("Gap in average scores"),
    "wrong_denials": Phrase("Gap in wrong denials, in points"),
    "wrong_approvals": Phrase("Gap in wrong approvals, in points"),
}
_FINDINGS = {
    "impact_ratio": Phrase("People with {who} get the favorable outcome less often than {other}."),
    "adverse_ratio": Phrase(
        "People with {who} get the unfavorable outcome more often than {other}."
    ),
    "mean_score": Phrase("People with {who} get worse scores than {other}."),
    "wrong_denials": Phrase("People with {who} are wrongly denied more often than {other}."),
    "wrong_approvals": Phrase(
        "People with {who} get the benefit of the doubt less often than {other}."
    ),
}


def _trait(trait: Trait) -> str:
    column = safe_text(trait.column)
    if trait.value is not None:
        return f"{column} {safe_text(trait.value)}"
    low, high = (edge and format_plain(float(edge)) for edge in (trait.at_least, trait.under))
    if low and high:
        return say("{column} {low} to under {high}", column=column, low=low, high=high)
    if low:
        return say("{column} {low} or over", column=column, low=low)
    return say("{column} under {high}", column=column, high=high)


def _traits(traits: Iterable[Trait]) -> str:
    return join_list(map(_trait, traits))


def _other_side(subgroup: Subgroup) -> str:
    if subgroup.against:
        return say("those with {who}", who=_traits(subgroup.against))
    return say("everyone else")


def _figures(audit: AuditRecord, gap: SubgroupGap) -> tuple[str, str]:
    """Write a gap's estimate and range, on their true sides of no gap and of the limit."""
    assert gap.interval
    estimate, interval, limit = gap.estimate, gap.interval, gap.limit or 0
    if gap.measure.endswith("ratio"):
        rounder = Rounder(2, (1, limit))
    elif gap.measure == "mean_score":
        lowered = math.expm1(-math.log1p(limit)) if audit.policy.scale == "log" else -limit
        rounder = replace(distance_rounder(audit), landmarks=(0, limit, lowered))
    else:
        rounder, estimate = Rounder(1, (0, 100 * limit, -100 * limit)), 100 * (estimate or 0)
        interval = interval.model_copy(update={end: 100 * value for end, value in interval})
    return rounder.point(estimate), rounder.span(interval)


def _levels(audit: AuditRecord, gap: SubgroupGap) -> dict[str, str]:
    """Fill the slots {own} and {others} with each side's mean or rate."""
    assert gap.levels
    first, second = gap.levels
    rounder = Rounder(3, (0, 1), as_percent=True)
    rounder = score_rounder(audit) if gap.measure == "mean_score" else rounder
    own = replace(rounder, landmarks=(*rounder.landmarks, second))
    return {"own": own.point(first), "others": rounder.point(second)}


def _finding(audit: AuditRecord, subgroup: Subgroup) -> str:
    """Say who is worse off than whom, on the first of their measures."""
    gap = subgroup.gaps[0]
    said = [_FINDINGS[gap.measure](who=_traits(subgroup.who), other=_other_side(subgroup))]
    if subgroup.among:
        said.append(say("Both sides are people with {among}.", among=_traits(subgroup.among)))
    if gap.levels and gap.measure == "mean_score":
        slots = _levels(audit, gap) | {"score": score_name(audit)}
        said.append(say("Their average {score} is {own} against {others}.", **slots))
    elif gap.levels:
        said.append(say("Their rate is {own} against {others}.", **_levels(audit, gap)))
    if gap.interval and gap.measure.endswith("ratio") and gap.estimate is not None:
        ratio, span = _figures(audit, gap)
        said.append(say("The ratio is {ratio} ({span}).", ratio=ratio, span=span))
    return join_sentences(*said, say("That is beyond the limit.") * gap.beyond_limit)


def _missed(audit: AuditRecord, record: ScanRecord) -> list[str]:
    """Say how large a gap the scan could have missed, for each of its main measures."""
    return [
        say(
            "In a subgroup of {people}, a gap of about {gap} in {measure} could have been missed.",
            people=people_or_ids(audit, entry.people),
            gap=distance_setting(audit.policy, entry.gap)
            if entry.measure == "mean_score"
            else say("{number} points", number=format_plain(min(100 * entry.gap, 100))),
            measure=score_name(audit) if entry.measure == "mean_score" else rate_name(audit),
        )
        for entry in record.sensitivity
    ]


def _nothing_found(record: ScanRecord) -> str:
    if not record.tests:
        return say("No subgroup has enough people to be compared.")
    return say("No subgroup is shown to be treated worse. That does not show that none is.")


def highlight(audit: AuditRecord, record: ScanRecord) -> Highlight:
    """Name the subgroup that is worst off, or say what could have been missed."""
    if not record.subgroups:
        text = join_sentences(_nothing_found(record), *_missed(audit, record)[:1])
        return Highlight(_TITLE(), text)
    worst, *rest = record.subgroups
    more = say_count(
        "{count} more subgroup was found.", "{count} more subgroups were found.", len(rest)
    )
    return Highlight(
        _TITLE(), join_sentences(_finding(audit, worst), more * bool(rest)), leads=True
    )


def section(audit: AuditRecord, record: ScanRecord) -> Section:
    """Build the section with each subgroup's finding, their table, and what was searched."""
    blocks: list[Block] = [Paragraph(_finding(audit, subgroup)) for subgroup in record.subgroups]
    blocks.append(_table(audit, record) if blocks else Paragraph(_nothing_found(record)))
    if missed := _missed(audit, record):
        smaller = say("In a smaller subgroup, a larger gap could have been missed.")
        blocks.append(Paragraph(join_sentences(*missed, smaller)))
    columns = dict.fromkeys((*audit.columns.group, *audit.columns.group_probabilities))
    context = [*record.context, *audit.columns.names_of("by")]
    method = [
        say_count(
            "The search covered {count} subgroup by {columns}.",
            "The search covered {count} subgroups by {columns}.",
            record.candidates,
            columns=join_list(map(safe_text, columns)),
        )
    ]
    if context:
        names = join_list(map(safe_text, context))
        method.append(say("It also looked within each value of {columns}.", columns=names))
    if audit.columns.control:
        names = join_list(map(safe_text, audit.columns.control))
        method.append(say("Held equal in every comparison: {columns}.", columns=names))
    if record.stopped_early:
        method.append(say("It stopped at these subgroups, and there may be more."))
    if record.subgroups:
        method.append(
            say(
                "A gap does not say what causes it. An audit of these subgroups on the same data "
                "would reuse this evidence, so only new data can confirm it."
            )
        )
    return Section(_TITLE(), (*blocks, Paragraph(join_sentences(*method), quiet=True)))


def _table(audit: AuditRecord, record: ScanRecord) -> TableBlock:
    rows = []
    for subgroup, gap in record.gaps:
        name, size = Cell(""), Cell("")
        if gap is subgroup.gaps[0]:
            among = say("among people with {among}", among=_traits(subgroup.among))
            name = Cell(_traits(subgroup.who), among * bool(subgroup.among))
            size = Cell(format_plain(subgroup.people))
        figures = _figures(audit, gap) if gap.interval else (say("withheld"), "")
        outside = badge(Verdict.OUTSIDE) if gap.beyond_limit else None
        levels = say("{own} against {others}", **_levels(audit, gap)) if gap.levels else ""
        measure = Cell(_MEASURES[gap.measure](), levels)
        rows.append((name, size, measure, Cell(*figures, outside), Cell(_limit(audit, gap))))
    note = say(
        "The likely ranges allow for the whole search: they all hold together with {level} "
        "confidence.",
        level=confidence(audit),
    )
    withheld = say("Figures that would give away the values of a few people are withheld.")
    return TableBlock(
        say("Subgroups that are shown to be treated worse"),
        (say("Subgroup"), size_heading(audit), say("Measure"), say("Result"), say("Limit")),
        tuple(rows),
        join_sentences(note, withheld * any(gap.interval is None for _, gap in record.gaps)),
        prose=2,
    )


def _limit(audit: AuditRecord, gap: SubgroupGap) -> str:
    if gap.limit is None:
        return ABSENT
    if gap.measure == "mean_score":
        return distance_setting(audit.policy, gap.limit)
    if gap.measure == "impact_ratio":
        return ratio_limit(audit.policy)
    return format_plain(gap.limit * (1 if gap.measure == "adverse_ratio" else 100))


def frame_rows(audit: AuditRecord, record: ScanRecord) -> Iterator[Row]:
    """Yield a row for each subgroup and measure, the worst first."""
    for subgroup, gap in record.gaps:
        yield {
            "who": _traits(subgroup.who),
            "against": _traits(subgroup.against) if subgroup.against else say("everyone else"),
            "among": _traits(subgroup.among) if subgroup.among else None,
            "people": subgroup.people,
            "measure": gap.measure,
            "estimate": gap.estimate,
            "low": gap.interval.low if gap.interval else None,
            "high": gap.interval.high if gap.interval else None,
            "limit": gap.limit,
            "beyond_limit": gap.beyond_limit,
            "settings": json.dumps(audit_settings(audit, subgroup), ensure_ascii=False),
        }
