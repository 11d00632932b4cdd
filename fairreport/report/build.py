"""A certificate's record as a Document, with its sections in order."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord
from fairreport.regulations.annexes import REGULATIONS, annex_section
from fairreport.regulations.ll144 import section as ll144
from fairreport.repair import section as what_if
from fairreport.report.document import (
    Block,
    Captions,
    Card,
    Chapter,
    Document,
    Facts,
    Forest,
    Paragraph,
    Section,
    Summary,
    TableBlock,
)
from fairreport.report.sections import design, details, labels, method, selection, strata
from fairreport.report.sections.front_page import audit_title, overview, summary
from fairreport.report.sections.notes import analyst_notes
from fairreport.report.style import DEFAULT_ACCENT, darken_for_text
from fairreport.report.truncation import FEW_STRATA
from fairreport.report.wording.rounding import long_date
from fairreport.report.wording.translation import Phrase, say, say_as
from fairreport.report.wording.words import or_not_stated, safe_text, verdict_words, without_advice
from fairreport.review.sections import headlines, review_sections, with_headlines
from fairreport.themes.look import look_of

# A function, because the panel makes a certificate only if a section asks for its particulars.
GetCertificate = Callable[[], CertificateRecord]

# A chapter of more lines than this, about six pages, gets a table of contents.
_MOST_LINES_WITHOUT_CONTENTS = 380


@dataclass(frozen=True)
class SectionKind:
    """One kind of section: when it applies, how it is made, and where it is shown."""

    applies: Callable[[AuditRecord], object]
    present: Callable[[AuditRecord, GetCertificate], Iterable[Section]]
    per_stratum: bool = False
    """It is repeated for each value of the `by` column."""
    in_more_tables: bool = True
    """The panel shows it under Details."""
    asked_for: bool = False
    """It appears only with a setting or a column that asks for it, so the terminal shows it."""


def _stratum_sections(audit: AuditRecord, certificate: GetCertificate) -> Iterator[Section]:
    for stratum in audit.strata if strata.repeats_sections(audit) else ():
        where = f"{safe_text(audit.columns.by or '')}: {safe_text(stratum.name)}"
        for section in sections(stratum.audit, certificate, lambda row: row.per_stratum):
            yield replace(section, title=f"{section.title} ({where})")


SECTIONS = {
    "ll144": SectionKind(
        lambda audit: audit.ll144,
        lambda audit, certificate: [ll144.ll144_section(audit, certificate())],
        asked_for=True,
    ),
    "design": SectionKind(
        lambda audit: audit.design,
        lambda audit, _: [design.design_section(audit)],
        asked_for=True,
    ),
    "groups": SectionKind(
        lambda audit: True,
        lambda audit, _: details.detail_sections(audit),
        in_more_tables=False,
    ),
    "categories": SectionKind(
        lambda audit: audit.outcome.categories,
        lambda audit, _: [details.categories_section(audit)],
        asked_for=True,
        per_stratum=True,
    ),
    "selection": SectionKind(
        lambda audit: any(comparison.selection for comparison in audit.comparisons),
        lambda audit, _: [selection.selection_section(audit)],
        asked_for=True,
        per_stratum=True,
    ),
    "labels": SectionKind(
        lambda audit: audit.favorable_label is not None,
        lambda audit, _: [labels.labels_section(audit)],
        asked_for=True,
        per_stratum=True,
    ),
    "cutoffs": SectionKind(
        lambda audit: any(comparison.cutoff_ratios for comparison in audit.comparisons),
        lambda audit, _: [selection.cutoffs_section(audit)],
        asked_for=True,
        per_stratum=True,
    ),
    "unknowns": SectionKind(
        lambda audit: any(comparison.unknown_range for comparison in audit.comparisons),
        lambda audit, _: [selection.unknowns_section(audit)],
        per_stratum=True,
    ),
    "strata": SectionKind(
        lambda audit: audit.strata,
        lambda audit, issued: [strata.strata_section(audit), *_stratum_sections(audit, issued)],
        asked_for=True,
    ),
    "repair": SectionKind(
        lambda audit: audit.repair,
        lambda audit, _: [what_if.repair_section(audit)],
        asked_for=True,
        in_more_tables=False,
    ),
    "annex": SectionKind(
        lambda audit: audit.policy.profile in REGULATIONS,
        lambda audit, certificate: [annex_section(audit, certificate())],
        asked_for=True,
    ),
    "method": SectionKind(
        lambda audit: True,
        lambda audit, certificate: [method.method_section(audit, certificate())],
        in_more_tables=False,
    ),
}


def sections(
    audit: AuditRecord,
    certificate: GetCertificate,
    wanted: Callable[[SectionKind], bool] = lambda row: True,
) -> tuple[Section, ...]:
    """Make an audit's sections in order, of the kinds that `wanted` accepts."""
    rows = (row for row in SECTIONS.values() if wanted(row) and row.applies(audit))
    return tuple(section for row in rows for section in row.present(audit, certificate))


def terminal_sections(audit: AuditRecord, certificate: GetCertificate) -> Iterator[Section]:
    """Yield the sections that the user asked for, with many strata cut to one table."""
    for name, row in SECTIONS.items():
        if name == "strata" and len(audit.strata) > FEW_STRATA:
            yield strata.strata_in_brief(audit)
        elif row.asked_for and row.applies(audit):
            yield from row.present(audit, certificate)


@without_advice()
def build_document(certificate: CertificateRecord) -> Document:
    """Write out every sentence and number of a certificate, in the current language."""
    serial = certificate.serial
    title = safe_text(certificate.system or "") or say("Unnamed system")
    particulars = Facts(
        (
            (say("Issued by"), or_not_stated(certificate.issuer)),
            (say("Issued on"), long_date(certificate.issued_at)),
            (say("Valid until"), long_date(certificate.valid_until)),
            (say("Period audited"), or_not_stated(certificate.period)),
        )
    )
    if certificate.further_audits:
        front = with_headlines(
            overview(certificate), [*_headlines_of_all(certificate), *_model_statement(certificate)]
        )
        chapters = tuple(_numbered_chapters(certificate, title, particulars))
    else:
        front = None
        chapters = (Chapter(title, "", particulars, *_summary_and_sections(certificate, 0)),)
    return Document(
        kicker=say("Certificate of disparity audit"),
        title=title,
        author=safe_text(certificate.issuer or ""),
        serial=serial,
        captions=Captions(
            file=say("Certificate of disparity audit: {title}", title=title),
            number=say("No. {serial}", serial=serial),
            footer=say("Certificate {serial}", serial=serial),
            page=say("Page {page} of {pages}", page="{page}", pages="{pages}"),
            logo=say("Logo of the issuer"),
            record=say("The certificate's record"),
        ),
        particulars=particulars,
        banner=(front or chapters[0].summary).banner,
        overview=front,
        notes=analyst_notes(certificate.notes) if certificate.notes else None,
        chapters=chapters,
        contents=say("Contents")
        if front or _estimate_lines(chapters[0]) > _MOST_LINES_WITHOUT_CONTENTS
        else "",
        logo=certificate.logo or "",
        accent=certificate.accent or DEFAULT_ACCENT,
        title_color=darken_for_text(certificate.accent or DEFAULT_ACCENT),
        paper=certificate.paper or "",
        look=look_of(certificate.theme),
    )


def _summary_and_sections(
    certificate: CertificateRecord, index: int
) -> tuple[Summary, tuple[Section, ...]]:
    """Make an audit's front page and sections. Its review comes just before the method."""
    audit, review = certificate.audits[index], certificate.reviews[index]
    *details, method = sections(audit, lambda: certificate)
    front = with_headlines(
        summary(audit), [*headlines(audit, review), *_model_statement(certificate)]
    )
    return front, (*details, *review_sections(audit, review), method)


def _headlines_of_all(certificate: CertificateRecord) -> Iterator[Paragraph]:
    for number, audit_and_review in enumerate(
        zip(certificate.audits, certificate.reviews, strict=True), 1
    ):
        for line in headlines(*audit_and_review):
            yield replace(line, lead=say("Audit {number}: {title}", number=number, title=line.lead))


def _model_statement(certificate: CertificateRecord) -> Iterator[Paragraph]:
    if model := certificate.model:
        yield Paragraph(
            say("The model, as stated by the issuer: {model}", model=safe_text(model)), quiet=True
        )


def _estimate_lines(chapter: Chapter) -> int:
    """Estimate a chapter's length in lines, the same for every format and paper."""

    def lines(block: Block) -> int:
        if isinstance(block, TableBlock):
            return 6 + 2 * len(block.rows)
        if isinstance(block, Forest):
            return 6 + sum(2 + len(part.rows) for part in block.parts)
        return 18 if isinstance(block, Card) else 4

    return sum(lines(block) for section in chapter.sections for block in section.blocks)


def _numbered_chapters(
    certificate: CertificateRecord, system: str, particulars: Facts
) -> Iterator[Chapter]:
    """Yield a chapter for each of several audits, with its number in every title."""
    total = len(certificate.audits)
    # A front page may be passed on alone, so it names the verdict of the whole.
    place = say(
        "The verdict below is for this audit alone. The certificate’s verdict, the worst of its "
        "{total} audits, is “{verdict}.”",
        total=total,
        verdict=verdict_words(certificate.verdict),
    )
    heading, subheading = (
        Phrase("Audit {number} of {total}: {title}"),
        Phrase("Audit {number}: {title}"),
    )
    for number, (title, audit) in enumerate(certificate.titled_audits, 1):
        front, details = _summary_and_sections(certificate, number - 1)
        yield Chapter(
            title=heading(number=number, total=total, title=audit_title(audit, title)),
            standing=place,
            particulars=Facts(((say_as("what was audited", "System"), system), *particulars.items)),
            summary=front,
            sections=tuple(
                replace(section, title=subheading(number=number, title=section.title))
                for section in details
            ),
        )
