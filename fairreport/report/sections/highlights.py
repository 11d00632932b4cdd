"""Page one's line for each review, and for each audit besides the one that leads."""

from fairreport.records.certificate import CertificateRecord
from fairreport.report.document import Highlight
from fairreport.report.sections.front_page import audit_title
from fairreport.report.sections.open_questions import verdict_reason
from fairreport.report.wording.words import badge
from fairreport.review.sections import headlines


def highlights(certificate: CertificateRecord, lead: int) -> tuple[Highlight, ...]:
    """Sum up all that the certificate holds besides the verdict of audit number `lead`."""
    others = (
        Highlight(audit_title(audit, title), verdict_reason(audit), badge(audit.verdict))
        for index, (title, audit) in enumerate(certificate.titled_audits)
        if index != lead
    )
    reviews = (
        Highlight(line.lead, line.text)
        for audit, review in zip(certificate.audits, certificate.reviews, strict=True)
        for line in headlines(audit, review)
    )
    return (*others, *reviews)
