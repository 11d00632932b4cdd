"""Audits and certificates as notebook outputs: static HTML, with the record beside it."""

from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord
from fairreport.report.build import build_document
from fairreport.report.sections.front_page import certificate_line, summary
from fairreport.report.sections.verdict import verdict_line
from fairreport.report.wording.translation import if_installed, language, use_language
from fairreport.report.writers.html import environment
from fairreport.review.record import Review
from fairreport.review.sections import review_sections

# Each holds JSON as a string: a browser that parsed it would rewrite 1.0 as 1.
AUDIT_TYPE = "application/vnd.fairreport.audit"
CERTIFICATE_TYPE = "application/vnd.fairreport.certificate"
REVIEW_TYPE = "application/vnd.fairreport.review"


def fragment(macro: str, content: object, *, styled: bool = True) -> str:
    """Lay out part of a page with one of the certificate's own macros."""
    template = environment().get_template("notebook/fragment.html")
    return template.render(macro=macro, content=content, styled=styled)


def certificate_fragment(certificate: CertificateRecord, *, styled: bool = True) -> str:
    with use_language(if_installed(certificate.language)):
        tag = language().tag
        whole = fragment("whole", build_document(certificate), styled=styled)
    return f'<div lang="{tag}">{whole}</div>' if certificate.language else whole


def audit_output(audit: AuditRecord) -> dict[str, str]:
    return {
        "text/plain": verdict_line(audit),
        "text/html": fragment("summary", summary(audit)),
        AUDIT_TYPE: audit.model_dump_json(),
    }


def review_output(audit: AuditRecord, review: Review) -> dict[str, str]:
    blocks = [block for section in review_sections(audit, review) for block in section.blocks]
    return {
        "text/html": fragment("blocks", blocks),
        AUDIT_TYPE: audit.model_dump_json(),
        REVIEW_TYPE: review.model_dump_json(),
    }


def certificate_output(certificate: CertificateRecord) -> dict[str, str]:
    return {
        "text/plain": certificate_line(certificate),
        "text/html": certificate_fragment(certificate),
        CERTIFICATE_TYPE: certificate.model_dump_json(),
    }
