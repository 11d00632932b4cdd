"""Loading a certificate's record from its PDF, HTML or JSON, and the schema of that JSON."""

import io
import json
import logging
import re
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from fairreport.errors import InputError, outside_the_panel, quoted, visible
from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import SCHEMA_VERSION, AsIssued, CertificateRecord, serial_of
from fairreport.records.migrations import migrated, serial_basis
from fairreport.review.record import Review
from fairreport.settings.base import Record
from fairreport.version import __version__

AnyRecord = TypeVar("AnyRecord", bound=Record)

ATTACHMENT = "certificate.json"
LARGEST_CERTIFICATE = 100_000_000
_LARGEST_ATTACHMENT = 75_000_000  # where pypdf stops unpacking
_OPENING = b'<script type="application/json" id="fairreport-record">'


class NewerFileError(InputError):
    """A later fairreport wrote the file."""


def parse_certificate(text: str | bytes, place: str) -> CertificateRecord:
    """Parse a certificate's JSON, of any version. `place` names its source in an error."""
    content = _parse_json(text, place)
    if "schema_version" not in content:
        raise InputError(f"{place} is not a fairreport certificate: it has no schema_version.")
    record = _validate_record(CertificateRecord, content, place)
    if record.schema_version < SCHEMA_VERSION:
        record._as_issued = AsIssued(content, serial_of(serial_basis(content)))
    return record


def parse_audit(text: str | bytes, place: str) -> AuditRecord:
    """Parse the JSON of one audit, as a notebook's output holds it."""
    return _validate_record(AuditRecord, _parse_json(text, place), place)


def parse_review(text: str | bytes, place: str) -> Review:
    """Parse the JSON of one review, as a notebook's output holds it."""
    return _validate_record(Review, _parse_json(text, place), place)


def _parse_json(text: str | bytes, place: str) -> dict[str, Any]:
    try:
        content = json.loads(text)
    except UnicodeDecodeError:
        raise InputError(
            f"{place} is not a certificate, or is damaged. Use the certificate's .pdf, .html or "
            ".json file, as it was issued."
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{place} does not hold a certificate's JSON{outside_the_panel(f' ({error})')}. "
            "Ask its issuer for a new copy."
        ) from None
    return content if isinstance(content, dict) else {}


def _validate_record(kind: type[AnyRecord], content: dict[str, Any], place: str) -> AnyRecord:
    """Migrate and validate a record, and tell a newer file from a damaged one if that fails."""
    try:
        return kind.model_validate(migrated(content))
    except ValidationError as error:
        problem = error.errors()[0]
        field, reason = ".".join(map(str, problem["loc"])), problem["msg"]
    except (KeyError, TypeError, RecursionError):
        field, reason = "audit", "It does not have the layout of its version"
    version, written_by = content.get("schema_version"), content.get("generator")
    written_by = written_by or content.get("audited_with")
    sign = None
    if isinstance(version, int) and version > SCHEMA_VERSION:
        sign = f"has schema_version {quoted(version)}"
    elif _version_numbers(str(written_by)) > _version_numbers(__version__):
        sign = f"was written by {quoted(written_by)}"
    if sign:
        raise NewerFileError(
            f"{place} {sign}, which is newer than this fairreport, {__version__}. "
            "Upgrade fairreport."
        )
    raise InputError(
        f"{place} is not a valid certificate: {quoted(field)}: {visible(reason)}. "
        "Ask its issuer for a new copy."
    )


def _version_numbers(text: str) -> list[int]:
    return [int(part) for part in re.findall("[0-9]{1,9}", text)[:3]]


def json_schema() -> dict[str, Any]:
    """Describe the certificates that this version issues.

    Returns
    -------
    dict
        Their JSON Schema.

    Examples
    --------
    >>> json_schema()["title"]
    'fairreport certificate'
    """
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **CertificateRecord.model_json_schema(),
        "title": "fairreport certificate",
    }


def read_certificate_file(path: Path) -> bytes:
    """Read a file's bytes, unless it is too large to be a certificate."""
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_CERTIFICATE + 1)
    except OSError as error:
        raise InputError(
            f"{quoted(path)} cannot be read: {error.strerror}. Check the path."
        ) from None
    if len(content) > LARGEST_CERTIFICATE:
        raise InputError(
            f"{quoted(path)} is over {LARGEST_CERTIFICATE // 10**6} MB, the limit for a "
            "certificate. Is it the data file?"
        )
    return content


def embedded_json(content: bytes, place: str) -> bytes:
    """Extract a certificate's JSON from its PDF, HTML or JSON, told apart by content."""
    if content.startswith(b"%PDF-"):
        return _pdf_attachment(content, place)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(
            f"{place} is a Word file, a workbook or an archive, and not a certificate. Such a "
            "copy holds no record. Use the certificate's .pdf, .html or .json file."
        )
    if not re.match(rb"(\xef\xbb\xbf)?\s*<", content):
        return content
    _, *records = content.split(_OPENING)
    if len(records) != 1:
        raise InputError(f"{place} is not a fairreport certificate: the page has no single record.")
    return records[0].partition(b"</script>")[0]


def _pdf_attachment(content: bytes, place: str) -> bytes:
    import pypdf

    # pypdf logs each fault of a damaged file. One message from here says enough.
    logger = logging.getLogger("pypdf")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        records = pypdf.PdfReader(io.BytesIO(content)).attachments.get(ATTACHMENT, [])
    except pypdf.errors.LimitReachedError:
        raise _too_large(place) from None
    except Exception:  # A damaged PDF can raise nearly anything.
        raise InputError(
            f"{place} is a damaged, incomplete or locked PDF. Ask its sender for a new copy."
        ) from None
    finally:
        logger.setLevel(level)
    if len(records) != 1:
        raise InputError(
            f"{place} is not a fairreport certificate: the PDF has no {ATTACHMENT} attached. "
            "Printing to PDF drops it, so use the original file."
        )
    if len(records[0]) > _LARGEST_ATTACHMENT:
        raise _too_large(place)
    return records[0]


def _too_large(place: str) -> InputError:
    return InputError(
        f"{place} unpacks to more than {_LARGEST_ATTACHMENT // 10**6} MB, the limit for a "
        "certificate in a PDF. Ask its sender for a new copy."
    )
