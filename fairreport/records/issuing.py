"""Make the record of a certificate from audits and what the issuer states."""

from collections.abc import Iterable, Sequence
from datetime import date

from fairreport.errors import InputError, option, quoted, visible
from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import SCHEMA_VERSION, CertificateRecord, FurtherAudit, worst_of
from fairreport.records.consistency import signed_after
from fairreport.records.disclosure import withhold_across
from fairreport.review.record import Review, held_back
from fairreport.settings.annex import require_annex_for
from fairreport.settings.particulars import LONGEST_NAME, Particulars
from fairreport.themes.theme_file import ThemeFile
from fairreport.version import __version__


def issue(audits: Sequence[FurtherAudit], stated: Particulars) -> CertificateRecord:
    """Make a certificate's record, withholding what its audits would give away together."""
    cleared = withhold_across([audit.audit for audit in audits])
    first, *further = audits = [
        chapter.model_copy(update={"audit": held_back(audit, (chapter.review or Review()).doubts)})
        for chapter, audit in zip(audits, cleared, strict=True)
    ]
    if any(signed_after(audit.audit, stated.date) for audit in audits):
        raise InputError(
            f"{option('date')} cannot be {stated.date}: the policy was signed after that day."
        )
    a_year = _a_year_after(stated.date)
    valid_until = stated.valid_until or a_year
    if valid_until > a_year and any(audit.audit.policy.for_ll144 for audit in audits):
        raise InputError(
            f"{option('valid_until')} cannot be {valid_until}: under Local Law 144 an audit serves "
            f"for one year. Give {a_year} or an earlier day, or leave it out."
        )
    require_annex_for(stated.annex or (), (audit.audit.policy.profile for audit in audits))
    themed = stated.theme or ThemeFile()
    return CertificateRecord(
        schema_version=SCHEMA_VERSION,
        generator=f"fairreport {__version__}",
        issued_at=stated.date,
        verdict=worst_of(audit.audit for audit in audits),
        audit=first.audit,
        audit_title=first.title if further else None,
        review=first.review,
        further_audits=tuple(further),
        valid_until=valid_until,
        theme=themed.theme,
        logo=stated.logo or themed.logo,
        accent=stated.accent or themed.accent,
        paper=stated.paper or themed.paper,
        **stated.model_dump(exclude={"date", "valid_until", "theme", "logo", "accent", "paper"}),
    )


def merge_into_chapters(
    given: Iterable[tuple[str | None, AuditRecord, Review | None]],
) -> list[FurtherAudit]:
    """Make a chapter of each titled audit. Reviews of one audit share one, unless they clash."""
    merged: list[FurtherAudit] = []
    for title, audit, review in given:
        new = FurtherAudit(title=_title(title), audit=audit, review=review)
        for index, old in enumerate(merged):
            if joined := _merge_chapters(old, new):
                merged[index] = joined
                break
        else:
            merged.append(new)
    return merged


def _merge_chapters(old: FurtherAudit, new: FurtherAudit) -> FurtherAudit | None:
    """Merge two chapters of the same audit, or return None if they must stay apart."""
    ours, theirs = ((chapter.review or Review()).parts for chapter in (old, new))
    if not (ours or theirs) or ours | theirs != theirs | ours or old.audit != new.audit:
        return None
    review = Review.model_validate(ours | theirs)
    return FurtherAudit(title=old.title or new.title, audit=old.audit, review=review)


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
