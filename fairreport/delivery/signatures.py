"""Reading a file's signatures and timestamps, and checking that they hold. Trust is not judged.

Much of an envelope is covered by no signature. So a name is taken only from a certificate that
the signed attributes identify, or that the recipient trusts, and a time only from a signed token.
"""

import hashlib
import io
import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime

from asn1crypto import cms, parser
from cryptography import x509
from pyhanko.pdf_utils.generic import parse_pdf_date
from pyhanko.pdf_utils.misc import PdfReadError
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign.general import extract_certificate_info, extract_signer_info
from pyhanko.sign.validation.generic_cms import get_signing_cert_attr, validate_sig_integrity

from fairreport.delivery.signers import key_problem, name_of
from fairreport.errors import visible

_DIGESTS = ("sha256", "sha384", "sha512", "sha3_256", "sha3_384", "sha3_512")

MOST_SIGNATURES = 20
_SIGNATURE_MARKERS = (b"/ByteRange", b"/ETSI.CAdES.detached")
_BYTE_RANGE = re.compile(rb"/ByteRange\s*\[\s*0\s+(\d{1,12})\s+(\d{1,12})\s+(\d{1,12})\s*\]")
_HEX_STRING = re.compile(rb"<([0-9A-Fa-f]+)>")
_DAMAGED = "The file was changed, damaged or cut short after it was signed."


class BrokenSignatureError(Exception):
    """A signature does not hold. If there is a message, it says more than that."""


@dataclass(frozen=True)
class CmsSignature:
    """A CMS signature that is cryptographically valid, and the certificates that came with it."""

    signer: x509.Certificate
    chain: tuple[x509.Certificate, ...]
    """The other certificates that came with it. Anyone could have changed these."""
    bound: bool
    """It covers the signer's certificate, as PAdES demands and the older PKCS#7 form does not."""
    stamp: "Timestamp | None" = None


@dataclass(frozen=True)
class Timestamp:
    """An RFC 3161 timestamp: an authority's statement that some bytes existed at a time."""

    time: datetime
    by: CmsSignature


def verify_signature(envelope: bytes, content: bytes) -> CmsSignature:
    """Verify a CMS signature over `content`, and its timestamp if it has one.

    Raise if either does not hold. Damaged ASN.1 can raise nearly anything.
    """
    data = _signed_data(envelope)
    signed, info = _verify_signer(data, "data", content), extract_signer_info(data)
    # The parser passes over a part that it does not know, such as a timestamp with a damaged tag.
    if info.contents != b"".join(info[name].dump() for name, *_ in cms.SignerInfo._fields):
        raise BrokenSignatureError
    tokens = []
    for attribute in info["unsigned_attrs"] or ():
        # Others are refused, or one changed digit could turn a timestamp into something ignored.
        if attribute["type"].native != "signature_time_stamp_token":
            raise BrokenSignatureError(
                "A signature has an unsigned attribute other than a timestamp."
            )
        (token,) = attribute["values"]
        tokens.append(_verify_timestamp(token.dump(), info["signature"].native))
    return replace(signed, stamp=tokens[0] if tokens else None)


def _verify_timestamp(envelope: bytes, content: bytes) -> Timestamp:
    """Verify a timestamp token over `content`. Raise if it does not hold."""
    data = _signed_data(envelope)
    statement = data["encap_content_info"]["content"]
    by, imprint = (
        _verify_signer(data, "tst_info", bytes(statement)),
        statement.parsed["message_imprint"],
    )
    if not by.bound or imprint["hashed_message"].native != _digest(
        imprint["hash_algorithm"], content
    ):
        raise BrokenSignatureError
    return Timestamp(statement.parsed["gen_time"].native.astimezone(UTC), by)


def _signed_data(envelope: bytes) -> cms.SignedData:
    outer = cms.ContentInfo.load(envelope)
    if outer["content_type"].native != "signed_data":
        raise BrokenSignatureError
    return outer["content"]


def _verify_signer(data: cms.SignedData, kind: str, content: bytes) -> CmsSignature:
    """Verify the signer's signature in a CMS structure, and read its certificates."""
    info, certificates = extract_signer_info(data), extract_certificate_info(data)
    digest = _digest(info["digest_algorithm"], content)
    if not all(validate_sig_integrity(info, certificates.signer_cert, kind, digest)):
        raise BrokenSignatureError
    signer, *chain = (
        x509.load_der_x509_certificate(certificate.dump())
        for certificate in (certificates.signer_cert, *certificates.other_certs)
    )
    # Certificates parse lazily. A malformed one must fail here, not later with a traceback.
    key_problem(signer)
    for certificate in (signer, *chain):
        name_of(certificate)
        certificate.issuer.rfc4514_string()
    bound = bool(info["signed_attrs"]) and get_signing_cert_attr(info["signed_attrs"]) is not None
    return CmsSignature(signer, tuple(chain), bound)


def _digest(algorithm: cms.DigestAlgorithm, content: bytes) -> bytes:
    """Hash content with the algorithm that a signature names, refusing a weak one."""
    name: str = algorithm["algorithm"].native
    if name not in _DIGESTS:
        raise BrokenSignatureError(
            f"A signature rests on {name}, and SHA-256 or stronger is needed."
        )
    return hashlib.new(name, content).digest()


@dataclass(frozen=True)
class Signature:
    """A signature or a document timestamp that holds for the first `covered` bytes of its file."""

    covered: int
    signed: CmsSignature | None
    """None for a document timestamp."""
    stamp: Timestamp | None
    role: str | None
    day: date | None = None
    """The day of signing, by the signer's own clock."""


def looks_signed(content: bytes) -> bool:
    """Tell whether a file bears any trace of a PDF signature, even a damaged one."""
    # One marker is enough, since tampering may have damaged the others or the PDF header.
    is_text = re.match(rb"(\xef\xbb\xbf)?\s*[<{]", content) and content[1:5] != b"PDF-"
    return not is_text and any(sign in content for sign in _SIGNATURE_MARKERS)


def read_signatures(content: bytes) -> list[Signature]:
    """Verify a PDF's signatures, and return them in order from the issuer's on.

    Raise BrokenError unless there is at least one, and all of them hold.
    """
    # pyHanko's reader fails on appended bytes, which must be told apart from changed ones.
    ranges = {tuple(map(int, match.groups())) for match in _BYTE_RANGE.finditer(content)}
    gaps = sorted(
        (end + rest, start, end)
        for start, end, rest in ranges
        # A title may contain /ByteRange too.
        if end + rest <= len(content)
        and content[start : start + 1] + content[end - 1 : end] == b"<>"
    )
    if len(gaps) > MOST_SIGNATURES:
        raise BrokenSignatureError(
            f"The file has over {MOST_SIGNATURES} signatures, which is the limit."
        )
    try:
        signatures = [
            _verify_last_signature(content[:covered], start, end) for covered, start, end in gaps
        ]
    except BrokenSignatureError as error:
        raise BrokenSignatureError(str(error) or _DAMAGED) from None
    except Exception:  # A damaged PDF or envelope can raise nearly anything.
        raise BrokenSignatureError(_DAMAGED) from None
    for number, signature in enumerate(signatures):
        if signature.signed:
            return signatures[number:]
    raise BrokenSignatureError(
        "The file has a timestamp, but nobody signed it." if signatures else _DAMAGED
    )


def open_pdf(content: bytes) -> PdfFileReader:
    # poppler numbers its objects in a way that the strict reader refuses.
    return PdfFileReader(io.BytesIO(content), strict=False)


def _verify_last_signature(revision: bytes, start: int, end: int) -> Signature:
    """Verify the signature that ends a revision, whose value lies from `start` to `end`."""
    embedded, gap = (
        open_pdf(revision).embedded_signatures[-1],
        _HEX_STRING.fullmatch(revision, start, end),
    )
    padded = bytes(embedded.pkcs7_content)
    envelope, content = padded[: parser.peek(padded)], revision[:start] + revision[end:]
    if (
        not gap
        or bytes.fromhex(gap[1].decode()) != padded
        or any(padded[len(envelope) :])
        or list(embedded.byte_range) != [0, start, end, len(revision) - end]
    ):
        raise BrokenSignatureError
    if embedded.sig_object_type == "/DocTimeStamp":
        return Signature(len(revision), None, _verify_timestamp(envelope, content), None)
    signed = verify_signature(envelope, content)
    reason = embedded.sig_object.get("/Reason")
    role = visible(reason.strip()) if isinstance(reason, str) else None
    day = _stated_day(embedded.sig_object.get("/M"))
    return Signature(len(revision), signed, signed.stamp, role or None, day)


def _stated_day(moment: object) -> date | None:
    try:
        return parse_pdf_date(str(moment)).date()
    except (PdfReadError, ValueError):
        return None
