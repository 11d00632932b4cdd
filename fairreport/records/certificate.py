"""The record of a certificate, its JSON, and the schema of that JSON."""

import hashlib
import json
import re
from collections.abc import Sequence
from datetime import date, datetime
from typing import Any, Final, Literal

from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_serializer,
)

from fairreport.errors import InputError, quoted, visible
from fairreport.records.audit import AuditRecord
from fairreport.records.base import Record, Settings
from fairreport.records.findings import Verdict
from fairreport.records.logo import LONGEST_LOGO, encoded_logo
from fairreport.version import __version__

# The field called date would hide the type.
Day = date
SCHEMA_VERSION: Final = 1
LONGEST_NAME: Final = 200
LONGEST_SOURCE: Final = 2_000
LONGEST_NOTES: Final = 100_000
# Within comes last, so that several audits are within only if each of them is.
_WORST_FIRST = (Verdict.OUTSIDE, Verdict.INCONCLUSIVE, Verdict.NOT_ASSESSED, Verdict.WITHIN)
_OMITTED_WHEN_EMPTY = (
    "audit_title",
    "further_audits",
    "notes",
    "data_source",
    "distribution_date",
    "logo",
    "accent",
)


class Particulars(Settings):
    """What a certificate adds to an audit."""

    system: str | None = Field(None, max_length=LONGEST_NAME)
    """The model or system that was audited."""
    issuer: str | None = Field(None, max_length=LONGEST_NAME)
    """Who issues the certificate."""
    period: str | None = Field(None, max_length=LONGEST_NAME)
    """The period that the data cover."""
    date: Day
    notes: str | None = Field(None, max_length=LONGEST_NOTES)
    """The analyst's own words, in Markdown."""
    valid_until: Day | None = None
    """The last day on which the certificate holds. By default, a year after its issue."""
    data_source: str | None = Field(None, max_length=LONGEST_SOURCE)
    distribution_date: Day | None = None
    logo: str | None = None
    accent: str | None = None

    @field_validator("distribution_date", mode="before")
    @classmethod
    def _optional_day(cls, value: Any) -> Day | None:
        return None if value is None else parse_day(value)

    @field_validator("logo", mode="before")
    @classmethod
    def _picture(cls, value: Any) -> str | None:
        return None if value is None else encoded_logo(value)

    @field_validator("accent")
    @classmethod
    def _color(cls, value: str | None) -> str | None:
        if value is None:
            return None
        digits = value.strip().removeprefix("#").lower()
        if not re.fullmatch("([0-9a-f]{3}){1,2}", digits):
            raise ValueError("it should be a color written as #1f3a5f")
        return "#" + (digits if len(digits) == 6 else "".join(2 * digit for digit in digits))

    @field_validator("valid_until", mode="before")
    @classmethod
    def _not_before_issue(cls, value: Any, info: ValidationInfo) -> Day | None:
        day = None if value is None else parse_day(value)
        if day and day < info.data.get("date", day):
            raise ValueError("it is before the day of issue")
        return day

    @field_validator("system", "issuer", "period", "data_source")
    @classmethod
    def _blank_is_absent(cls, text: str | None) -> str | None:
        return (text or "").strip() or None

    @field_validator("notes")
    @classmethod
    def _trimmed(cls, text: str | None) -> str | None:
        # The first line keeps its indent, which in Markdown makes it code.
        return (text or "").rstrip().lstrip("\r\n") or None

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
    if not 1970 <= day.year < 9999:
        raise ValueError("it should be a day in the years 1970 to 9998")
    return day


class FurtherAudit(Record):
    """An audit after the first."""

    title: str | None = None
    audit: AuditRecord


class CertificateRecord(Record):
    """A fairreport certificate."""

    schema_version: Literal[1]
    generator: str
    system: str | None
    issuer: str | None
    period: str | None
    issued_at: date
    valid_until: date
    """The last day on which the certificate holds."""
    audit: AuditRecord
    """The first audit. The certificate's verdict is the worst of this and `further_audits`."""
    audit_title: str | None = None
    """The title of the first audit, when there are several."""
    further_audits: tuple[FurtherAudit, ...] = ()
    notes: str | None = Field(None, max_length=LONGEST_NOTES)
    """The analyst's own words, in Markdown. They are no part of any verdict."""
    data_source: str | None = None
    """Where the data come from."""
    distribution_date: date | None = None
    """When the audited tool was first used, as Local Law 144 asks."""
    logo: str | None = Field(None, max_length=LONGEST_LOGO, pattern="^iVBORw0KGgo[A-Za-z0-9+/]*=*$")
    """A PNG, in base64."""
    accent: str | None = Field(None, pattern="^#[0-9a-f]{6}$")

    @model_serializer(mode="wrap")
    def _without_empty_parts(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields = dump(self).items()
        return {key: value for key, value in fields if value or key not in _OMITTED_WHEN_EMPTY}

    @property
    def titled_audits(self) -> tuple[tuple[str | None, AuditRecord], ...]:
        further = ((each.title, each.audit) for each in self.further_audits)
        return ((self.audit_title, self.audit), *further)

    @property
    def audits(self) -> tuple[AuditRecord, ...]:
        return tuple(audit for _, audit in self.titled_audits)

    @property
    def verdict(self) -> Verdict:
        return min((audit.verdict for audit in self.audits), key=_WORST_FIRST.index)

    def to_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"

    @property
    def serial(self) -> str:
        """A short name for this very record, printed on each page."""
        # Defaults are left out so that a field added later does not rename old certificates.
        content = json.dumps(self.model_dump(mode="json", exclude_defaults=True), sort_keys=True)
        digits = hashlib.sha256(content.encode()).hexdigest().upper()
        return "-".join(digits[start : start + 4] for start in (0, 4, 8))


def issue(
    audits: Sequence[tuple[str | None, AuditRecord]], stated: Particulars
) -> CertificateRecord:
    """The record of one audit or several, each after its title."""
    first, *further = (FurtherAudit(title=_title(title), audit=audit) for title, audit in audits)
    return CertificateRecord(
        schema_version=SCHEMA_VERSION,
        generator=f"fairreport {__version__}",
        issued_at=stated.date,
        audit=first.audit,
        audit_title=first.title if further else None,
        further_audits=tuple(further),
        valid_until=stated.valid_until or _a_year_after(stated.date),
        **stated.model_dump(exclude={"date", "valid_until"}),
    )


def _a_year_after(day: date) -> date:
    return date(day.year + 1, day.month, min(day.day, 28) if day.month == 2 else day.day)


def _title(title: object) -> str | None:
    if title is None:
        return None
    if not isinstance(title, str) or len(title) > LONGEST_NAME:
        raise InputError(
            f"An audit's title cannot be {quoted(title)}. "
            f"Use text of at most {LONGEST_NAME} characters."
        )
    return visible(" ".join(title.split())) or None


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
    if isinstance(content["schema_version"], int) and content["schema_version"] > SCHEMA_VERSION:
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
