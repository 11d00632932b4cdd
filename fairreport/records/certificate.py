"""The record of a certificate."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any, Final, Literal, NamedTuple, Self

from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
)

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Verdict
from fairreport.review.record import Review
from fairreport.settings.annex import Statements
from fairreport.settings.base import Record
from fairreport.settings.particulars import LANGUAGE_TAG, LONGEST_ADDRESS, LONGEST_NOTES
from fairreport.themes.record import LONGEST_LOGO, Paper, Theme

SCHEMA_VERSION: Final = 3
# Within comes last, so that several audits are within only if each of them is.
_WORST_FIRST = (Verdict.OUTSIDE, Verdict.INCONCLUSIVE, Verdict.NOT_ASSESSED, Verdict.WITHIN)


class FurtherAudit(Record):
    """An audit after the first."""

    title: str | None = None
    audit: AuditRecord
    review: Review | None = None


def worst_of(audits: Iterable[AuditRecord]) -> Verdict:
    """Return the worst of the audits' verdicts."""
    verdicts = (audit.verdict for audit in audits)
    return min(verdicts, key=_WORST_FIRST.index, default=Verdict.NOT_ASSESSED)


class AsIssued(NamedTuple):
    """A certificate of an earlier version, before it was migrated."""

    content: dict[str, Any]
    serial: str


def serial_of(content: Any) -> str:
    """Hash a certificate's JSON content to its serial number."""
    digits = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest().upper()
    return "-".join(digits[start : start + 4] for start in (0, 4, 8))


class CertificateRecord(Record):
    """A fairreport certificate."""

    schema_version: Literal[1, 2, 3]
    generator: str
    system: str | None
    issuer: str | None
    period: str | None
    issued_at: date
    valid_until: date
    """The last day on which the certificate holds."""
    audit: AuditRecord
    """The first audit. Its verdict is not the certificate's if there are `further_audits`."""
    audit_title: str | None = None
    """The title of the first audit, when there are several."""
    review: Review | None = None
    """Of the first audit."""
    further_audits: tuple[FurtherAudit, ...] = ()
    notes: str | None = Field(None, max_length=LONGEST_NOTES)
    """The analyst's own words, in Markdown. They are no part of any verdict."""
    model: str | None = Field(None, max_length=LONGEST_ADDRESS)
    """The hash of the model's file, or its address in a registry, as the issuer states it."""
    data_source: str | None = None
    """Where the data come from."""
    distribution_date: date | None = None
    """When the audited tool was first used, as Local Law 144 asks."""
    annex: Statements | None = None
    """The issuer's own statements, by item of a profile's annex."""
    theme: Theme | None = None
    """The rest of the look, besides the logo, the accent and the paper. It holds no code."""
    logo: str | None = Field(None, max_length=LONGEST_LOGO, pattern="^iVBORw0KGgo[A-Za-z0-9+/]*=*$")
    """A PNG, in base64."""
    accent: str | None = Field(None, pattern="^#[0-9a-f]{6}$")
    paper: Paper | None = None
    """The size of the PDF's pages. Null is A4."""
    detail: Literal["standard", "full"] | None = None
    """How much its pages print. Null is standard. The record itself always has everything."""
    language: str | None = Field(None, pattern=LANGUAGE_TAG)
    """The language of its pages and its email, such as de. Null is English."""
    verdict: Verdict
    """The worst of the audits' verdicts."""
    _as_issued: AsIssued | None = None

    @model_serializer(mode="wrap")
    def _written(self, dump: SerializerFunctionWrapHandler) -> Any:
        """Serialize with the version and verdict first, and without empty optional fields."""
        if self._as_issued:
            return self._as_issued.content
        fields, known = dump(self), type(self).model_fields
        first = (key for key in ("schema_version", "verdict") if key in fields)
        kept = (key for key in fields if fields[key] or known[key].is_required())
        return {key: fields[key] for key in (*first, *kept)}

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Copy the record. With `update` it is another, so it loses its stored JSON and serial."""
        copy = super().model_copy(update=update, deep=deep)
        if update:
            copy._as_issued = None
        return copy

    @property
    def titled_audits(self) -> tuple[tuple[str | None, AuditRecord], ...]:
        further = ((audit.title, audit.audit) for audit in self.further_audits)
        return ((self.audit_title, self.audit), *further)

    @property
    def audits(self) -> tuple[AuditRecord, ...]:
        return tuple(audit for _, audit in self.titled_audits)

    @property
    def reviews(self) -> tuple[Review, ...]:
        """The review of each audit, which may be empty."""
        return tuple(
            review or Review()
            for review in (self.review, *(further.review for further in self.further_audits))
        )

    def to_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"

    @property
    def serial(self) -> str:
        """A short name for this very record, printed on each page."""
        return (
            self._as_issued.serial if self._as_issued else serial_of(self.model_dump(mode="json"))
        )
