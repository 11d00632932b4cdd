"""Writing a certificate's files and showing its summary."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from fairreport.errors import for_shell, visible
from fairreport.output.writing import write_files
from fairreport.regulations.ll144.public_summary import SUMMARY_FORMATS, cautions
from fairreport.report.build import terminal_sections
from fairreport.report.document import Section
from fairreport.report.sections.front_page import (
    certificate_line,
    front_page,
    leading_audit,
    summary,
)
from fairreport.report.sections.highlights import highlights
from fairreport.report.writers.terminal import terminal_section, terminal_summary, text
from fairreport.results import FORMATS, Certificate
from fairreport.review.sections import headlines, review_sections, with_headlines


def is_pdf(path: Path) -> bool:
    return path.suffix.lower() == ".pdf"


def write_certificate(
    certificate: Certificate,
    targets: Sequence[Path],
    key: Path | None,
    overwrite: bool,
    summaries: Sequence[Path] = (),
    timestamp: str | None = None,
) -> None:
    """Write a certificate and its public summaries. If signing fails, write nothing."""
    contents = {
        path: FORMATS[path.suffix.lower()](certificate)
        for path in targets
        if not (key and is_pdf(path))
    }
    for path in summaries:
        contents[path] = SUMMARY_FORMATS[path.suffix.lower()](certificate.record)
    if key:
        from fairreport.cli.signing import key_password, print_warnings
        from fairreport.delivery import sign

        with print_warnings():
            signed = sign(certificate, key, password=key_password(key), timestamp=timestamp)
        contents |= dict.fromkeys(filter(is_pdf, targets), signed)
    write_files(contents, certificate._inputs, overwrite=overwrite)


def warn_before_publishing(certificate: Certificate) -> None:
    """Print the cautions that go with a Local Law 144 summary."""
    for caution in cautions(certificate.record):
        print(f"\nWarning: {for_shell(caution)}", file=sys.stderr, flush=True)


def show_summary(certificate: Certificate) -> None:
    """Print each audit's front page, and then the tables that were asked for."""
    console = Console()
    record = certificate.record
    staged = len({audit.columns.decision for audit in record.audits}) > 1
    kind, together = ("Stage", "All stages") if staged else ("Audit", "Overall")
    if [*record.reviews[0].parts] in (["monitor"], ["scan"]) and not record.further_audits:
        (found,) = review_sections(record.audit, record.reviews[0])
        # Its cards hold only plots.
        show_section(replace(found, blocks=tuple(b for b in found.blocks if b.kind != "card")))
        whole = "All periods together" if record.reviews[0].monitor else "The groups as a whole"
        print(f"\n{whole}: {text(certificate_line(record)).plain}")
        return
    if (trend := record.reviews[0].trend) and trend.periods:
        print(f"The verdict covers the latest period alone: {visible(trend.latest)}.")
    if sum(len(review.parts.keys() - {"previous"}) for review in record.reviews) > 1 and not staged:
        # The tables of a whole review would run to hundreds of lines.
        page_one = front_page(record, highlights(record, leading_audit(record)))
        console.print(terminal_summary(page_one), width=min(console.width, 100))
        return
    for number, (title, audit) in enumerate(record.titled_audits, 1):
        if record.further_audits:
            print(f"\n{kind} {number} of {len(record.audits)}: {title}\n")
        asked = terminal_sections(audit, lambda: record)
        review = record.reviews[number - 1]
        front = with_headlines(summary(audit), headlines(audit, review))
        reviewed = review_sections(audit, review)
        for part in (terminal_summary(front), *map(terminal_section, (*asked, *reviewed))):
            console.print(part, width=min(console.width, 100))
    if record.further_audits:
        print(f"\n{together}: {certificate_line(record)}")


def show_section(section: Section) -> None:
    console = Console()
    console.print(terminal_section(section), width=min(console.width, 100))


def print_written(paths: Sequence[Path]) -> None:
    print(f"\nWrote {', '.join(visible(str(path)) for path in paths)}")


def show_claims(certificate: Certificate, verdict_label: str = "Verdict") -> None:
    """Print what a certificate states: its system, issuer, dates and verdict."""
    cited = [audit.signed_policy for audit in certificate.record.audits]
    claims = {
        "System": certificate.system or "not stated",
        "Model": certificate.record.model,
        "Issuer": certificate.issuer or "not stated",
        "Period": certificate.period,
        "Issued": f"{certificate.issued_at}, serial {certificate.record.serial}",
        "Signed policy": ", ".join(dict.fromkeys(policy.digest for policy in cited if policy)),
        verdict_label: text(certificate_line(certificate.record)).plain,
    }
    for label, claim in claims.items():
        if claim:
            print(f"  {label}: {visible(claim)}")
