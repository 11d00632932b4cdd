"""A certificate's record as a Document."""

from datetime import date

from fairreport.records.certificate import CertificateRecord
from fairreport.report.details import detail_section
from fairreport.report.document import Document, Facts
from fairreport.report.method import method_section
from fairreport.report.summary import summary
from fairreport.report.words import shown

# Not strftime, whose month names follow the machine's locale.
_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)


def long_date(day: date) -> str:
    return f"{_MONTHS[day.month - 1]} {day.day}, {day.year}"


def build_document(certificate: CertificateRecord) -> Document:
    audit = certificate.audit
    particulars = {
        "Issued by": shown(certificate.issuer or "Not stated"),
        "Issued on": long_date(certificate.issued_at),
        "Period audited": shown(certificate.period or "Not stated"),
    }
    return Document(
        kicker="Certificate of disparity audit",
        title=shown(certificate.system or "Unnamed system"),
        author=shown(certificate.issuer or ""),
        serial=certificate.serial,
        particulars=Facts(tuple(particulars.items())),
        summary=summary(audit),
        sections=(
            *(detail_section(audit, attribute) for attribute in audit.attributes),
            method_section(certificate),
        ),
    )
