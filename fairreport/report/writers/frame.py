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


def flat(record: Record | None, *omitted: str) -> Row:
    """Nested fields become columns such as interval_low. Lists have tables of their own."""

    def walk(fields: Row, prefix: str) -> Iterator[tuple[str, Any]]:
        for key, value in fields.items():
            if isinstance(value, dict):
                yield from walk(value, f"{prefix}{key}_")
            elif not isinstance(value, list):
                yield prefix + key, value

    return dict(walk(record.model_dump(mode="json", exclude=set(omitted)), "")) if record else {}


def pair_of(comparison: Comparison) -> Row:
    return comparison.model_dump(include={"attribute", "group", "reference"})


def finding_rows(comparison: Comparison) -> Iterator[Row]:
    for name, found in comparison.estimates():
        row = {**pair_of(comparison), "measure": name, **flat(found, "measure")}
        if isinstance(found, Finding) and found.verdict is not Verdict.NOT_ASSESSED:
            row |= {f"deciding_{end}": value for end, value in flat(drawn_bounds(found)).items()}
        yield row


def findings_frame(audit: AuditRecord) -> pl.DataFrame:
    rows = [
        {"stratum": stratum, "n": comparison.n, "reference_n": comparison.reference_n, **row}
        for stratum, part in [(None, audit), *((s.name, s.audit) for s in audit.strata)]
        for comparison in part.all_comparisons
        for row in finding_rows(comparison)
    ]
    frame = pl.DataFrame(rows, schema=_SCHEMA).rename(lambda name: name.removeprefix("interval_"))
    return frame if audit.strata else frame.drop("stratum")
