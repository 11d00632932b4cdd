"""An audit's findings as rows, at full precision, for a frame or a spreadsheet."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Comparison, Finding, Verdict
from fairreport.records.verdicts import drawn_bounds
from fairreport.settings.base import Record

Row = dict[str, Any]
# Declared, so that a column with nothing but nulls keeps its type.
_SCHEMA = {
    **dict.fromkeys(("stratum", "attribute", "group", "reference"), pl.String),
    **dict.fromkeys(("n", "reference_n"), pl.Int64),
    "measure": pl.String,
    **dict.fromkeys(("estimate", "interval_low", "interval_high", "limit", "pvalue"), pl.Float64),
    "verdict": pl.String,
}

CHANGE_COLUMNS = {"estimate": "change", "low": "change_low", "high": "change_high"}


def flatten_record(record: Record | None, *omitted: str) -> Row:
    """Flatten a record into columns such as interval_low, leaving out its lists."""

    def walk(fields: Row, prefix: str) -> Iterator[tuple[str, Any]]:
        for key, value in fields.items():
            if isinstance(value, dict):
                yield from walk(value, f"{prefix}{key}_")
            elif not isinstance(value, list):
                yield prefix + key, value

    return dict(walk(record.model_dump(mode="json", exclude=set(omitted)), "")) if record else {}


def pair_columns(comparison: Comparison) -> Row:
    """Return the columns that name a comparison."""
    return comparison.model_dump(include={"attribute", "group", "reference"})


def finding_rows(comparison: Comparison) -> Iterator[Row]:
    for name, estimate in comparison.estimates():
        row = {**pair_columns(comparison), "measure": name, **flatten_record(estimate, "measure")}
        if isinstance(estimate, Finding) and estimate.verdict is not Verdict.NOT_ASSESSED:
            row |= {
                f"deciding_{end}": value
                for end, value in flatten_record(drawn_bounds(estimate)).items()
            }
        yield row


def findings_frame(audit: AuditRecord) -> pl.DataFrame:
    """Make a frame with a row for each measure of each comparison, in each stratum."""
    rows = [
        {"stratum": stratum, "n": comparison.n, "reference_n": comparison.reference_n, **row}
        for stratum, part in [(None, audit), *((s.name, s.audit) for s in audit.strata)]
        for comparison in part.all_comparisons
        for row in finding_rows(comparison)
    ]
    frame = pl.DataFrame(rows, schema=_SCHEMA).rename(lambda name: name.removeprefix("interval_"))
    return frame if audit.strata else frame.drop("stratum")
