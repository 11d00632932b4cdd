"""Each part of a review: its lines on page one, its section and its rows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from fairreport.records.audit import AuditRecord
from fairreport.report.document import Highlight, Paragraph, Section, Summary
from fairreport.report.wording.translation import Phrase
from fairreport.report.writers.frame import Row
from fairreport.review.drivers import section as drivers
from fairreport.review.models import section as models
from fairreport.review.record import Review
from fairreport.review.trend import section as trend

WHOLE = Phrase("Everyone audited")
LATEST = Phrase("Latest period: {period}")
SCORED_BY_ALL = Phrase("People whom every model scored")


@dataclass(frozen=True)
class Part:
    """The functions that present one kind of review, and the columns of its rows."""

    headlines: Callable[[AuditRecord, Any], Iterable[Paragraph]]
    section: Callable[[AuditRecord, Any], Section]
    sheet: str
    rows: Callable[[AuditRecord, Any], Iterable[Row]]
    schema: dict[str, Any]


PARTS = {
    "models": Part(models.headlines, models.section, "Models", models.frame_rows, models.COLUMNS),
    "drivers": Part(
        drivers.headlines, drivers.section, "Drivers", drivers.frame_rows, drivers.COLUMNS
    ),
    "trend": Part(trend.headlines, trend.section, "Trend", trend.frame_rows, trend.COLUMNS),
    "previous": Part(
        trend.previous_headlines,
        trend.previous_section,
        "Since the last",
        trend.frame_rows,
        trend.COLUMNS,
    ),
}


def headlines(audit: AuditRecord, review: Review) -> list[Paragraph]:
    """Return the lines that a review adds to page one."""
    parts = review.parts.items()
    return [line for name, part in parts for line in PARTS[name].headlines(audit, part)]


def with_headlines(front: Summary, lines: Iterable[Paragraph]) -> Summary:
    """Return an audit's summary with a review's lines added."""
    return replace(front, highlights=tuple(Highlight(line.lead, line.text) for line in lines))


def review_sections(audit: AuditRecord, review: Review) -> list[Section]:
    return [PARTS[name].section(audit, part) for name, part in review.parts.items()]


def review_rows(audit: AuditRecord, review: Review) -> Iterator[tuple[str, Row]]:
    """Yield each row of a review after the name of its sheet."""
    for name, part in review.parts.items():
        yield from ((PARTS[name].sheet, row) for row in PARTS[name].rows(audit, part))


def review_frame(audit: AuditRecord, review: Review) -> pl.DataFrame:
    """Tabulate a review that has exactly one part."""
    ((name, part),) = review.parts.items()
    return pl.DataFrame(list(PARTS[name].rows(audit, part)), schema=PARTS[name].schema)
