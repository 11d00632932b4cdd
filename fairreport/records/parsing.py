"""A certificate from its JSON, and the schema of that JSON."""

import json
import re
from typing import Any, TypeVar

from pydantic import ValidationError

from fairreport.errors import InputError, quoted, visible
from fairreport.records.audit import AuditRecord
from fairreport.records.base import Record
from fairreport.records.certificate import SCHEMA_VERSION, AsIssued, CertificateRecord, serial_of
from fairreport.records.migrations import migrated, serial_basis
from fairreport.records.reviews.review import Review
from fairreport.version import __version__

AnyRecord = TypeVar("AnyRecord", bound=Record)


class NewerFileError(InputError):
    """A later fairreport wrote the file."""


def parse_certificate(text: str | bytes, place: str) -> CertificateRecord:
    """The record in some JSON. `place` names its source in an error."""
    content = _content(text, place)
    if "schema_version" not in content:
        raise InputError(f"{place} is not a fairreport certificate: it has no schema_version.")
    record = _validated(CertificateRecord, content, place)
    if record.schema_version < SCHEMA_VERSION:
        record._as_issued = AsIssued(content, serial_of(serial_basis(content)))
    return record


def parse_audit(text: str | bytes, place: str) -> AuditRecord:
    """An audit by itself, as a notebook's output holds it."""
    return _validated(AuditRecord, _content(text, place), place)


def parse_review(text: str | bytes, place: str) -> Review:
    return _validated(Review, _content(text, place), place)


def _content(text: str | bytes, place: str) -> dict[str, Any]:
    try:
        content = json.loads(text)
    except UnicodeDecodeError:
        raise InputError(
            f"{place} is not a certificate, or is damaged. Use the certificate's .pdf, .html or "
            ".json file, as it was issued."
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{place} does not hold a certificate's JSON ({error}). Ask its issuer for a new copy."
        ) from None
    return content if isinstance(content, dict) else {}


def _validated(kind: type[AnyRecord], content: dict[str, Any], place: str) -> AnyRecord:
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
    elif _release(str(written_by)) > _release(__version__):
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


def _release(text: str) -> list[int]:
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
