"""The foot of page one: who signed the certificate, and how to check that."""

from dataclasses import dataclass

from fairreport.records.certificate import CertificateRecord
from fairreport.report.wording.translation import say


@dataclass(frozen=True)
class SignatureBlock:
    unsigned: str


def signature_block(certificate: CertificateRecord) -> SignatureBlock:
    return SignatureBlock(say("This copy is not signed."))
