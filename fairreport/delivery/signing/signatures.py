"""The signatures inside a PDF, each read from the very bytes that it covers."""

import io
import re
from dataclasses import dataclass

from asn1crypto import parser  # type: ignore[import-untyped]
from pyhanko.pdf_utils.reader import PdfFileReader

from fairreport.delivery.signing.envelope import (
    BrokenError,
    Signed,
    Stamp,
    checked_signature,
    checked_stamp,
)
from fairreport.errors import visible

MOST_SIGNATURES = 20
_SIGNS_OF_SIGNING = (b"/ByteRange", b"/ETSI.CAdES.detached")
_BYTE_RANGE = re.compile(rb"/ByteRange\s*\[\s*0\s+(\d{1,12})\s+(\d{1,12})\s+(\d{1,12})\s*\]")
_GAP = re.compile(rb"<([0-9A-Fa-f]+)>")
_DAMAGED = "The file was changed, damaged or cut short after it was signed."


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
