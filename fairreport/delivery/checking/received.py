"""A certificate's PDF that is fit to be passed on, by email or with a further signature."""

import os
from dataclasses import dataclass
from pathlib import Path

from fairreport.delivery.checking.additions import forbidden_addition
from fairreport.delivery.checking.pages import compare_pages
from fairreport.delivery.signing.envelope import BrokenError
from fairreport.delivery.signing.signatures import Signature, looks_signed, read_signatures
from fairreport.errors import InputError, quoted
from fairreport.output import StrPath
from fairreport.records.certificate import CertificateRecord
from fairreport.records.consistency import require_consistent
from fairreport.records.parsing import parse_certificate
from fairreport.report.writers.embedded import embedded_json, read_certificate_file


@dataclass(frozen=True)
class Received:
    content: bytes
    place: str
    record: CertificateRecord
    signatures: list[Signature]
    paths: tuple[Path, ...]
    """The file that it came from, if any."""


def read_received(pdf: StrPath | bytes) -> Received:
    """Refuses what no recipient could verify. Whom to trust is up to them."""
    paths: tuple[Path, ...] = ()
    if isinstance(pdf, bytes | bytearray | memoryview):
        content, place = bytes(pdf), "The attachment"
    elif isinstance(pdf, str | os.PathLike):
        paths = (Path(pdf).expanduser(),)
        content, place = read_certificate_file(paths[0]), quoted(pdf)
    else:
        raise InputError(
            f"`pdf` is a {type(pdf).__name__}. Pass the path of a certificate's PDF, or its bytes."
        )
    record = _record(content, place)
    try:
        signatures = read_signatures(content) if looks_signed(content) else []
        everyone = [each.covered for each in signatures]
        problem = forbidden_addition(content, signatures, everyone) if signatures else None
    except BrokenError as error:
        problem = str(error)
    if problem:
        raise InputError(
            f"{place} was changed after it was signed, or its signature is unsound, so it would "
            f"fail verification. {problem} Use the file as it was signed."
        )
    if (pages := compare_pages(content, record)).status == "failed":
        raise InputError(
            f"The pages of {place} differ from its record. {pages.message} Ask for a new copy."
        )
    return Received(content, place, record, signatures, paths)


def _record(content: bytes, place: str) -> CertificateRecord:
    if not content.startswith(b"%PDF-"):
        raise InputError(f"{place} is not a PDF. Save the certificate as a .pdf, and use that.")
    # A reader can often recover a file that was cut short, but its recipient should get all of it.
    if not content.rstrip().endswith(b"%%EOF"):
        raise InputError(f"{place} is a damaged or incomplete PDF. Save the certificate again.")
    record = parse_certificate(embedded_json(content, place), place)
    require_consistent(record, place)
    return record
