"""A certificate's record as a Document."""

from collections.abc import Iterator
from dataclasses import replace

from fairreport.records.certificate import CertificateRecord
from fairreport.report.contents import sections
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
from fairreport.report.look.applying import look_of
from fairreport.report.reviews.table import headlines, review_sections, with_headlines
from fairreport.report.sections.notes import analyst_notes
from fairreport.report.sections.overview import audit_title, overview
from fairreport.report.sections.summary import summary
from fairreport.report.theme import DEFAULT_ACCENT, legible
from fairreport.report.wording.advice import without_advice
from fairreport.report.wording.catalog import (
    Phrase,
    say,
    say_as,
)
from fairreport.report.wording.rounding import long_date
from fairreport.report.wording.words import shown, standing, stated

_LONG = 380  # About six pages after the first.


@without_advice()
def build_document(certificate: CertificateRecord) -> Document:
    serial = certificate.serial
    title = shown(certificate.system or "") or say("Unnamed system")
    particulars = Facts(
        (
            (say("Issued by"), stated(certificate.issuer)),
            (say("Issued on"), long_date(certificate.issued_at)),
            (say("Valid until"), long_date(certificate.valid_until)),
            (say("Period audited"), stated(certificate.period)),
        )
    )
    if certificate.further_audits:
        front = with_headlines(
            overview(certificate), [*_headlines_of_all(certificate), *_model(certificate)]
        )
        chapters = tuple(_numbered_chapters(certificate, title, particulars))
    else:
        front = None
        chapters = (Chapter(title, "", particulars, *_content(certificate, 0)),)
    return Document(
        kicker=say("Certificate of disparity audit"),
        title=title,
        author=shown(certificate.issuer or ""),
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
        contents=say("Contents") if front or _lines(chapters[0]) > _LONG else "",
        logo=certificate.logo or "",
        accent=certificate.accent or DEFAULT_ACCENT,
        title_color=legible(certificate.accent or DEFAULT_ACCENT),
        paper=certificate.paper or "",
        look=look_of(certificate.theme),
    )


def _content(certificate: CertificateRecord, at: int) -> tuple[Summary, tuple[Section, ...]]:
    """An audit's front page and sections. Its review comes before the method, which closes."""
    audit, review = certificate.audits[at], certificate.reviews[at]
    *details, method = sections(audit, lambda: certificate)
    front = with_headlines(summary(audit), [*headlines(audit, review), *_model(certificate)])
    return front, (*details, *review_sections(audit, review), method)


def _headlines_of_all(certificate: CertificateRecord) -> Iterator[Paragraph]:
    for number, each in enumerate(zip(certificate.audits, certificate.reviews, strict=True), 1):
        for line in headlines(*each):
            yield replace(line, lead=say("Audit {number}: {title}", number=number, title=line.lead))


def _model(certificate: CertificateRecord) -> Iterator[Paragraph]:
    if model := certificate.model:
        yield Paragraph(
            say("The model, as stated by the issuer: {model}", model=shown(model)), quiet=True
        )


def _lines(chapter: Chapter) -> int:
    """Roughly, and the same for every format and paper."""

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
    total = len(certificate.audits)
    # A front page may be passed on alone, so it names the verdict of the whole.
    place = say(
        "The verdict below is for this audit alone. The certificate’s verdict, the worst of its "
        "{total} audits, is “{verdict}.”",
        total=total,
        verdict=standing(certificate.verdict),
    )
    heading, subheading = (
        Phrase("Audit {number} of {total}: {title}"),
        Phrase("Audit {number}: {title}"),
    )
    for number, (title, audit) in enumerate(certificate.titled_audits, 1):
        front, details = _content(certificate, number - 1)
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
