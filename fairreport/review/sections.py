"""Each part of a review: its lines on page one, its section and its rows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from fairreport.records.audit import AuditRecord
from fairreport.report.document import Highlight, Section, Summary
from fairreport.report.wording.translation import Phrase
from fairreport.report.writers.frame import Row
from fairreport.review.drivers import section as drivers
from fairreport.review.models import section as models
from fairreport.review.monitor import section as monitor
from fairreport.review.record import Review
from fairreport.review.scan import section as scan
from fairreport.review.trend import section as trend

WHOLE = Phrase("Everyone audited")
LATEST = Phrase("Latest period: {period}")
SEARCHED = Phrase("The columns that were searched")
SCORED_BY_ALL = Phrase("People whom every model scored")


@dataclass(frozen=True)
class Part:
    """The functions that present one kind of review, and the columns of its rows."""

    highlight: Callable[[AuditRecord, Any], Highlight]
    section: Callable[[AuditRecord, Any], Section]
    sheet: str
    rows: Callable[[AuditRecord, Any], Iterable[Row]]
    schema: dict[str, Any]


PARTS = {
    "models": Part(models.highlight, models.section, "Models", models.frame_rows, models.COLUMNS),
    "drivers": Part(
        drivers.highlight, drivers.section, "Drivers", drivers.frame_rows, drivers.COLUMNS
    ),
    "trend": Part(trend.highlight, trend.section, "Trend", trend.frame_rows, trend.COLUMNS),
    "previous": Part(
        trend.previous_highlight,
        trend.previous_section,
        "Since the last",
        trend.frame_rows,
        trend.COLUMNS,
    ),
    "scan": Part(scan.highlight, scan.section, "Subgroups", scan.frame_rows, scan.COLUMNS),
    "monitor": Part(
        monitor.highlight, monitor.section, "Monitor", monitor.frame_rows, monitor.COLUMNS
    ),
}


# What causes a gap is told before what could be done about it.
_READING_ORDER = ("monitor", "scan", "drivers", "models", "trend", "previous")


def _presented(review: Review) -> list[tuple[Part, Any]]:
    return [(PARTS[name], review.parts[name]) for name in _READING_ORDER if name in review.parts]


def headlines(audit: AuditRecord, review: Review) -> list[Highlight]:
    """Return the lines that a review adds to page one."""
    return [part.highlight(audit, record) for part, record in _presented(review)]


def with_headlines(front: Summary, lines: Iterable[Highlight]) -> Summary:
    """Return an audit's summary with a review's lines added."""
    return replace(front, highlights=tuple(lines))


def review_sections(audit: AuditRecord, review: Review) -> list[Section]:
    return [part.section(audit, record) for part, record in _presented(review)]


def review_rows(audit: AuditRecord, review: Review) -> Iterator[tuple[str, Row]]:
    """Yield each row of a review after the name of its sheet."""
    for name, part in review.parts.items():
        yield from ((PARTS[name].sheet, row) for row in PARTS[name].rows(audit, part))


def review_frame(audit: AuditRecord, review: Review) -> pl.DataFrame:
    """Tabulate a review that has exactly one part."""
    ((name, part),) = review.parts.items()
    return pl.DataFrame(list(PARTS[name].rows(audit, part)), schema=PARTS[name].schema)
