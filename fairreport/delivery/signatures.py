"""Reading the signatures and timestamps in a file, and whether they hold. Trust is not judged.

Much of an envelope is covered by no signature. So a name is taken only from a certificate that
the signed attributes identify, or that the recipient trusts, and a time only from a signed token.
"""

import hashlib
import io
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from asn1crypto import cms, parser
from cryptography import x509
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign.general import extract_certificate_info, extract_signer_info
from pyhanko.sign.validation.generic_cms import get_signing_cert_attr, validate_sig_integrity

from fairreport.delivery.signers import name_of, unfitness
from fairreport.errors import visible

_DIGESTS = ("sha256", "sha384", "sha512", "sha3_256", "sha3_384", "sha3_512")

MOST_SIGNATURES = 20
_SIGNS_OF_SIGNING = (b"/ByteRange", b"/ETSI.CAdES.detached")
_BYTE_RANGE = re.compile(rb"/ByteRange\s*\[\s*0\s+(\d{1,12})\s+(\d{1,12})\s+(\d{1,12})\s*\]")
_GAP = re.compile(rb"<([0-9A-Fa-f]+)>")
_DAMAGED = "The file was changed, damaged or cut short after it was signed."


class BrokenError(Exception):
    """A signature does not hold. If there is a message, it says more than that."""


@dataclass(frozen=True)
class Signed:
    """A signature that holds."""

    signer: x509.Certificate
    chain: tuple[x509.Certificate, ...]
    """The other certificates that came with it. Anyone could have changed these."""
    bound: bool
    """It covers the signer's certificate, as PAdES demands and the older PKCS#7 form does not."""
    stamp: "Stamp | None" = None


@dataclass(frozen=True)
class Stamp:
    """An authority's word that some bytes existed at a time."""

    time: datetime
    by: Signed


def checked_signature(envelope: bytes, content: bytes) -> Signed:
    """Raises if it does not hold. Damaged ASN.1 can raise nearly anything."""
    data = _signed_data(envelope)
    signed, info = _checked(data, "data", content), extract_signer_info(data)
    # The parser passes over a part that it does not know, such as a timestamp with a damaged tag.
    if info.contents != b"".join(info[name].dump() for name, *_ in cms.SignerInfo._fields):
        raise BrokenError
    tokens = []
    for attribute in info["unsigned_attrs"] or ():
        # Others are refused, or one changed digit could turn a timestamp into something ignored.
        if attribute["type"].native != "signature_time_stamp_token":
            raise BrokenError("A signature has an unsigned attribute other than a timestamp.")
        (token,) = attribute["values"]
        tokens.append(checked_stamp(token.dump(), info["signature"].native))
    return replace(signed, stamp=tokens[0] if tokens else None)


def checked_stamp(envelope: bytes, content: bytes) -> Stamp:
    data = _signed_data(envelope)
    statement = data["encap_content_info"]["content"]
    by, imprint = _checked(data, "tst_info", bytes(statement)), statement.parsed["message_imprint"]
    if not by.bound or imprint["hashed_message"].native != _digest(
        imprint["hash_algorithm"], content
    ):
        raise BrokenError
    return Stamp(statement.parsed["gen_time"].native.astimezone(UTC), by)


def _signed_data(envelope: bytes) -> cms.SignedData:
    outer = cms.ContentInfo.load(envelope)
    if outer["content_type"].native != "signed_data":
        raise BrokenError
    return outer["content"]


def _checked(data: cms.SignedData, kind: str, content: bytes) -> Signed:
    info, held = extract_signer_info(data), extract_certificate_info(data)
    digest = _digest(info["digest_algorithm"], content)
    if not all(validate_sig_integrity(info, held.signer_cert, kind, digest)):
        raise BrokenError
    signer, *chain = (
        x509.load_der_x509_certificate(each.dump())
        for each in (held.signer_cert, *held.other_certs)
    )
    # Certificates parse lazily. A malformed one must fail here, not later with a traceback.
    unfitness(signer)
    for each in (signer, *chain):
        name_of(each)
        each.issuer.rfc4514_string()
    bound = bool(info["signed_attrs"]) and get_signing_cert_attr(info["signed_attrs"]) is not None
    return Signed(signer, tuple(chain), bound)


def _digest(algorithm: cms.DigestAlgorithm, content: bytes) -> bytes:
    name: str = algorithm["algorithm"].native
    if name not in _DIGESTS:
        raise BrokenError(f"A signature rests on {name}, and SHA-256 or stronger is needed.")
    return hashlib.new(name, content).digest()


@dataclass(frozen=True)
class Signature:
    """A signature or a document timestamp that holds for the first `covered` bytes of its file."""

    covered: int
    signed: Signed | None
    """None for a document timestamp."""
    stamp: Stamp | None
    role: str | None


def looks_signed(content: bytes) -> bool:
    # One marker is enough, since tampering may have damaged the others or the PDF header.
    is_text = re.match(rb"(\xef\xbb\xbf)?\s*[<{]", content) and content[1:5] != b"PDF-"
    return not is_text and any(sign in content for sign in _SIGNS_OF_SIGNING)


def read_signatures(content: bytes) -> list[Signature]:
    """In order, from the issuer's on. Raises BrokenError unless there is one, and all hold."""
    # pyHanko's reader fails on appended bytes, which must be told apart from changed ones.
    ranges = {tuple(map(int, found.groups())) for found in _BYTE_RANGE.finditer(content)}
    gaps = sorted(
        (end + rest, start, end)
        for start, end, rest in ranges
        # A title may contain /ByteRange too.
        if end + rest <= len(content)
        and content[start : start + 1] + content[end - 1 : end] == b"<>"
    )
    if len(gaps) > MOST_SIGNATURES:
        raise BrokenError(f"The file has over {MOST_SIGNATURES} signatures, which is the limit.")
    try:
        found = [_last(content[:covered], start, end) for covered, start, end in gaps]
    except BrokenError as error:
        raise BrokenError(str(error) or _DAMAGED) from None
    except Exception:  # A damaged PDF or envelope can raise nearly anything.
        raise BrokenError(_DAMAGED) from None
    for number, each in enumerate(found):
        if each.signed:
            return found[number:]
    raise BrokenError("The file has a timestamp, but nobody signed it." if found else _DAMAGED)


def open_pdf(content: bytes) -> PdfFileReader:
    # poppler numbers its objects in a way that the strict reader refuses.
    return PdfFileReader(io.BytesIO(content), strict=False)


def _last(revision: bytes, start: int, end: int) -> Signature:
    embedded, gap = open_pdf(revision).embedded_signatures[-1], _GAP.fullmatch(revision, start, end)
    padded = bytes(embedded.pkcs7_content)
    envelope, content = padded[: parser.peek(padded)], revision[:start] + revision[end:]
    if (
        not gap
        or bytes.fromhex(gap[1].decode()) != padded
        or any(padded[len(envelope) :])
        or list(embedded.byte_range) != [0, start, end, len(revision) - end]
    ):
        raise BrokenError
    if embedded.sig_object_type == "/DocTimeStamp":
        return Signature(len(revision), None, checked_stamp(envelope, content), None)
    signed = checked_signature(envelope, content)
    reason = embedded.sig_object.get("/Reason")
    role = visible(reason.strip()) if isinstance(reason, str) else None
    return Signature(len(revision), signed, signed.stamp, role or None)
