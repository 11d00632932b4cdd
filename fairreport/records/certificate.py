"""The record of a certificate, its JSON, and the schema of that JSON."""

import hashlib
import json
from datetime import date, datetime
from typing import Any, Final, Literal

from pydantic import Field, ValidationError, field_validator

from fairreport.errors import InputError, quoted, visible
from fairreport.records.audit import AuditRecord
from fairreport.records.base import Record, Settings

SCHEMA_VERSION: Final = 1


class Particulars(Settings):
    """What a certificate adds to an audit."""

    system: str | None = Field(None, max_length=200)
    """The model or system that was audited."""
    issuer: str | None = Field(None, max_length=200)
    """Who issues the certificate."""
    period: str | None = Field(None, max_length=200)
    """The period that the data cover."""
    date: date

    @field_validator("system", "issuer", "period")
    @classmethod
    def _blank_is_absent(cls, text: str | None) -> str | None:
        return (text or "").strip() or None

    @field_validator("date", mode="before")
    @classmethod
    def _day(cls, value: Any) -> Any:
        return parse_day(value)


def parse_day(value: Any) -> date:
    if isinstance(value, date):
        day = value.date() if isinstance(value, datetime) else value
    else:
        try:
            day = date.fromisoformat(value)
        except (ValueError, TypeError):
            raise ValueError("it should be a day written as 2026-03-31") from None
    if day.year < 1970:
        raise ValueError("it should be a day in 1970 or later")
    return day


class CertificateRecord(Record):
    """A fairreport certificate."""

    schema_version: Literal[1]
    generator: str
    system: str | None
    issuer: str | None
    period: str | None
    issued_at: date
    audit: AuditRecord

    def to_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"

    @property
    def serial(self) -> str:
        """A short name for this very record, printed on each page."""
        # Defaults are left out so that a field added later does not rename old certificates.
        content = json.dumps(self.model_dump(mode="json", exclude_defaults=True), sort_keys=True)
        digits = hashlib.sha256(content.encode()).hexdigest().upper()
        return "-".join(digits[start : start + 4] for start in (0, 4, 8))


def parse_certificate(text: str | bytes, place: str) -> CertificateRecord:
    """The record in some JSON. `place` names its source in an error."""
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{place} does not hold a certificate's JSON ({error}). Ask its issuer for a new copy."
        ) from None
    if not isinstance(content, dict) or "schema_version" not in content:
        raise InputError(f"{place} is not a fairreport certificate: it has no schema_version.")
    if content["schema_version"] != SCHEMA_VERSION:
        raise InputError(
            f"{place} has schema_version {quoted(content['schema_version'])}, and this fairreport "
            f"reads version {SCHEMA_VERSION}. Upgrade fairreport."
        )
    try:
        return CertificateRecord.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(
            f"{place} is not a valid certificate: {quoted('.'.join(map(str, problem['loc'])))}: "
            f"{visible(problem['msg'])}. Ask its issuer for a new copy."
        ) from None


def json_schema() -> dict[str, Any]:
    """The JSON Schema that every certificate's JSON follows."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **CertificateRecord.model_json_schema(),
        "title": "fairreport certificate",
    }
