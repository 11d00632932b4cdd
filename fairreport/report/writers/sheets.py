"""A certificate's tables as unrounded rows, for a workbook or a CSV file."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from operator import truediv
from typing import Any

from fairreport.errors import visible
from fairreport.output.spreadsheets import workbook
from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord
from fairreport.records.findings import Comparison
from fairreport.repair.record import RepairCurveRecord
from fairreport.report.sections.front_page import certificate_line
from fairreport.report.sections.open_questions import verdict_reason
from fairreport.report.wording.caveats import caveat_sentence
from fairreport.report.wording.terms import familiar_name, favorable_is_positive, rate_words
from fairreport.report.wording.words import REPAIR_WARNING, without_isolates
from fairreport.report.writers.frame import Row, finding_rows, flatten_record, pair_columns
from fairreport.review.sections import review_rows

NamedRows = Iterator[tuple[str, Row]]
# A spreadsheet that splits at another separator misses the quotes, so a cell can start inside text.
_FORMULA_START = re.compile(r'(?:^|(?<=[;|\t\r\n]))(?=[\s"]*[-=+@＝＋－＠])')


def certificate_workbook(certificate: CertificateRecord) -> bytes:
    sheets = {}
    for name, rows in _tables(certificate).items():
        head = _head(rows)
        sheets[name] = head, [[row.get(column) for column in head] for row in rows]
    return workbook(sheets)


def certificate_csv(certificate: CertificateRecord) -> bytes:
    """Write all tables as one, with a first column that names each row's table."""
    rows = [{"table": name, **row} for name, rows in _tables(certificate).items() for row in rows]
    head, out = _head(rows), io.StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(
        map(_escape_formula, line) for line in (head, *(map(row.get, head) for row in rows))
    )
    return out.getvalue().encode("utf-8-sig")


def _escape_formula(value: Any) -> Any:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    return _FORMULA_START.sub("'", value) if isinstance(value, str) else value


def _head(rows: list[Row]) -> list[str]:
    """List the columns that have a value in any row."""
    return list(
        dict.fromkeys(key for row in rows for key, value in row.items() if value is not None)
    )


def _tables(certificate: CertificateRecord) -> dict[str, list[Row]]:
    about = certificate.model_dump(
        mode="json",
        exclude={"audit", "review", "further_audits", "logo", "accent", "theme", "notes"},
    )
    about |= {"serial": certificate.serial, "verdict": certificate_line(certificate)}
    rows = [("Certificate", {"setting": key, "value": value}) for key, value in about.items()]
    for number, audit in enumerate(certificate.audits, 1):
        stage = audit.columns.decision if audit.columns.stage else None
        place = {"audit": number if certificate.further_audits else None, "stage": stage}
        settings = {
            **audit.policy.model_dump(mode="json"),
            **audit.columns.changed(),
            **audit.reading.changed(),
            "digest": audit.digest,
            "audited_with": audit.audited_with,
        }
        rows += [
            ("Certificate", {**place, "setting": key, "value": value})
            for key, value in settings.items()
            if value not in (None, [], {})
        ]
        parts = [
            ("(pooled)" if audit.strata else None, audit),
            *((s.name, s.audit) for s in audit.strata),
        ]
        rows += [
            (name, {**place, "stratum": stratum, **row})
            for stratum, part in parts
            for name, row in _audit_rows(part)
        ]
        review = review_rows(audit, certificate.reviews[number - 1])
        rows += [(name, {**place, **row}) for name, row in review]
    tables = defaultdict(list)
    for name, row in rows:
        tables[name].append({key: _cell(value) for key, value in row.items()})
    return tables


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or isinstance(value, int | float):
        return value
    return visible(without_isolates(str(value)))


def _audit_rows(audit: AuditRecord) -> NamedRows:
    yield (
        "Verdicts",
        {
            "people": audit.rows.used,
            "verdict": audit.pooled.verdict.value,
            "what_is_shown": verdict_reason(audit.pooled),
        },
    )
    # The counts beside a rate are of people, whatever the rate is of.
    basis = {"rate_basis": rate_words(audit).key} if audit.design else {}
    positive = "favorable" if favorable_is_positive(audit) else "unfavorable"
    for attribute in audit.attributes:
        for group in attribute.groups:
            who = {"attribute": attribute.name, "group": group.name}
            rate = None if group.favorable is None else truediv(*group.favorable_share)
            rates = {"favorable_rate": rate, **basis}
            yield (
                "Groups",
                {
                    **who,
                    **flatten_record(
                        group,
                        "name",
                        "errors",
                        "amounts",
                        "rate",
                        "category_rates",
                        "favorable_range",
                    ),
                    **_count_range("favorable", group.favorable_range),
                    **rates,
                },
            )
            for index, count in enumerate(group.categories or ()):
                name, found_rate = (
                    audit.outcome.categories[index],
                    truediv(*group.category_share(index)),
                )
                yield "Categories", {**who, "category": name, "people": count, "rate": found_rate}
            if amounts := group.amounts:
                yield "Errors", {**who, **flatten_record(amounts)}
                for band, means in zip(audit.score_bands, amounts.calibration, strict=True):
                    edges = {"score_from": band.low, "score_to": band.high}
                    yield "Calibration", {**who, **edges, **flatten_record(means)}
            if errors := group.errors:
                if errors.auc:
                    yield "AUC", {**who, **flatten_record(errors.auc)}
                for measure in ("wrong_denials", "wrong_approvals", "precision"):
                    yield (
                        "Error rates",
                        {
                            **who,
                            "measure": measure,
                            **basis,
                            **flatten_record(getattr(errors, measure)),
                            "also_called": familiar_name(audit, measure),
                            "positive_label": positive,
                        },
                    )
                for band, band_rate in zip(audit.score_bands, errors.calibration, strict=True):
                    yield (
                        "Calibration",
                        {
                            **who,
                            "score_from": band.low,
                            "score_to": band.high,
                            **flatten_record(band_rate),
                            **basis,
                        },
                    )
    for comparison in audit.all_comparisons:
        yield from _comparison_rows(comparison)
    for table in audit.ll144:
        about = {
            "attribute": table.attribute,
            "measure": f"{table.rate} rate",
            "median": table.median,
            "unknown": table.unknown,
            "no_outcome": table.no_outcome,
        }
        yield from (
            (
                "Local Law 144",
                {**about, "group": c.name, **flatten_record(c, "name", "count_range", "ids")}
                | _count_range("count", c.count_range)
                | ({} if c.ids is None else {"ids": c.ids}),
            )
            for c in table.categories
        )
    if audit.design:
        yield from (
            ("Probabilities", flatten_record(calibration_bin))
            for calibration_bin in audit.design.calibration
        )
    if audit.repair:
        yield from _repair_rows(audit.repair)
    for caveat in audit.caveats:
        yield "Caveats", {"code": caveat.code, "caveat": caveat_sentence(audit, caveat, 50)}


def _count_range(name: str, ends: tuple[int, int] | None) -> dict[str, int | None]:
    """Return the cells that replace a count, if several counts fit a rounded rate."""
    return {name: None, f"{name}_low": ends[0], f"{name}_high": ends[1]} if ends else {}


def _comparison_rows(comparison: Comparison) -> NamedRows:
    pair = pair_columns(comparison)
    fields = {"n", "reference_n", "verdict", "any_rule_error_rate"}
    yield "Comparisons", {**pair, **comparison.model_dump(mode="json", include=fields)}
    yield from (("Findings", row) for row in finding_rows(comparison))
    yield from (
        ("Cutoffs", {**pair, "cutoff": cutoff_ratio.cutoff, **flatten_record(cutoff_ratio)})
        for cutoff_ratio in comparison.cutoff_ratios
    )
    for name, part in (
        ("Selection tests", comparison.selection),
        ("Split of W1", comparison.split),
        ("Unknown group", comparison.unknown_range),
        *(("Other estimates", alternative) for alternative in comparison.alternatives),
    ):
        if part:
            yield name, {**pair, **flatten_record(part)}
    if comparison.matching:
        yield "Matching", {**flatten_record(comparison.matching), **pair}


def _repair_rows(curve: RepairCurveRecord) -> NamedRows:
    yield (
        "Caveats",
        {"code": "repair", "caveat": f"The repair tables are hypothetical. {REPAIR_WARNING}"},
    )
    for step in curve.steps:
        shared = {**flatten_record(step, "verdict"), "would_be": step.verdict.value}
        for comparison in step.comparisons + step.other_pairs:
            for measure in ("distance", "impact_ratio", "balanced_error_rate"):
                figures = {
                    k: v
                    for k, v in flatten_record(getattr(comparison, measure)).items()
                    if k.startswith(("estimate", "interval"))
                }
                yield (
                    "Hypothetical repair",
                    {**shared, **pair_columns(comparison), "measure": measure, **figures},
                )
        yield from (
            ("Hypothetical changes", {"amount": step.amount, **flatten_record(change)})
            for change in step.changed
        )
    for moved in curve.cutoffs:
        for comparison, ratio in zip(curve.steps[0].comparisons, moved.ratios, strict=True):
            yield (
                "Hypothetical cutoffs",
                {**flatten_record(moved), **pair_columns(comparison), **flatten_record(ratio)},
            )
