"""The foot of page one: who signed the certificate, and how to check that."""

from dataclasses import dataclass
from datetime import date

from fairreport.records.certificate import CertificateRecord
from fairreport.report.wording.rounding import long_date
from fairreport.report.wording.translation import say


@dataclass(frozen=True)
class SignatureBlock:
    """What stands at the foot of page one before anyone signs."""

    lead: str
    text: str
    places: int = 0
    """How many blank places are kept, each for one signer's block."""


@dataclass(frozen=True)
class SignerBlock:
    """What one signature prints in its place."""

    heading: str
    name: str
    role: str
    fingerprint: str


def signature_block(certificate: CertificateRecord, places: int = 0) -> SignatureBlock:
    """Say that a copy is unsigned or, if it has places for signers, how to check them."""
    if not places:
        return SignatureBlock(
            say("Unsigned copy."), say("To be sure who issued it, ask for a signed PDF.")
        )
    how = say(
        "Only a check of the file does: open the Signatures panel in Adobe Reader, verify it in "
        "“{panel}”, or run “{command}”. Confirm with each signer the fingerprint that the check "
        "shows.",
        panel="fairreport panel",
        command="fairreport verify FILE --trust signer.pem",
    )
    return SignatureBlock(say("A printed signature proves nothing."), how, places)


def signer_block(name: str, role: str, day: date, fingerprint: str, *, first: bool) -> SignerBlock:
    """Word the block of the issuer, who signs first, or of an approver."""
    heading = say("Countersigned on {date}", date=long_date(day))
    if first:
        heading, role = say("Signed on {date}", date=long_date(day)), role or say("For the issuer")
    return SignerBlock(heading, name, role, fingerprint)
