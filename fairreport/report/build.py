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
    Document,
    Facts,
    Forest,
    Paragraph,
    Section,
    Summary,
    TableBlock,
)
from fairreport.report.sections import design, details, labels, method, ranks, selection, strata
from fairreport.report.sections.amounts import amounts_section
from fairreport.report.sections.front_page import audit_title, front_page, leading_audit, summary
from fairreport.report.sections.highlights import highlights
from fairreport.report.sections.matched import case_findings, matched_section
from fairreport.report.sections.notes import analyst_notes
from fairreport.report.sections.signatures import signature_block
from fairreport.report.style import DEFAULT_ACCENT, darken_for_text
from fairreport.report.truncation import FEW_STRATA, full_detail
from fairreport.report.wording.rounding import long_date
from fairreport.report.wording.translation import say
from fairreport.report.wording.words import or_not_stated, safe_text, without_advice
from fairreport.review.sections import review_sections
from fairreport.themes.look import look_of

# A function, because the panel makes a certificate only if a section asks for its particulars.
GetCertificate = Callable[[], CertificateRecord]

# A certificate of more lines than this, about six pages, gets a table of contents.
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
    "ranks": SectionKind(
        lambda audit: audit.columns.ranked_within,
        lambda audit, _: [ranks.ranks_section(audit)],
        asked_for=True,
        per_stratum=True,
    ),
    "design": SectionKind(
        lambda audit: audit.design,
        lambda audit, _: [design.design_section(audit)],
        asked_for=True,
    ),
    "matched": SectionKind(
        case_findings,
        lambda audit, _: [matched_section(audit)],
        asked_for=True,
        per_stratum=True,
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
    "amounts": SectionKind(
        lambda audit: audit.amounts,
        lambda audit, _: [amounts_section(audit)],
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
}


def sections(
    audit: AuditRecord,
    certificate: GetCertificate,
    wanted: Callable[[SectionKind], bool] = lambda row: True,
) -> tuple[Section, ...]:
    """Make an audit's sections in order, of the kinds that `wanted` accepts."""
    rows = (row for row in SECTIONS.values() if wanted(row) and row.applies(audit))
    made = (section for row in rows for section in row.present(audit, certificate))
    return tuple(section for section in made if section.blocks)


def terminal_sections(audit: AuditRecord, certificate: GetCertificate) -> Iterator[Section]:
    """Yield the sections that the user asked for, with many strata cut to one table."""
    for name, row in SECTIONS.items():
        if name == "strata" and len(audit.strata) > FEW_STRATA:
            yield strata.strata_in_brief(audit)
        elif row.asked_for and row.applies(audit):
            yield from (part for part in row.present(audit, certificate) if part.blocks)


@without_advice()
def build_document(certificate: CertificateRecord) -> Document:
    """Write out every sentence and number of a certificate, in the current language."""
    serial, lead = certificate.serial, leading_audit(certificate)
    title = safe_text(certificate.system or "") or say("Unnamed system")
    particulars = Facts(
        (
            (say("Issued by"), or_not_stated(certificate.issuer)),
            (say("Issued on"), long_date(certificate.issued_at)),
            (say("Valid until"), long_date(certificate.valid_until)),
            (say("Period audited"), or_not_stated(certificate.period)),
        )
    )
    model = safe_text(certificate.model or "")
    page_one = front_page(certificate, highlights(certificate, lead))
    with full_detail(certificate.detail == "full"):
        body = (*_body(certificate, page_one), method.appendix(certificate))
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
        model=model and say("The model, as stated by the issuer: {model}", model=model),
        summary=page_one,
        signatures=signature_block(certificate),
        notes=analyst_notes(certificate.notes) if certificate.notes else None,
        sections=body,
        contents=say("Contents") * (_estimate_lines(body) > _MOST_LINES_WITHOUT_CONTENTS),
        logo=certificate.logo or "",
        accent=certificate.accent or DEFAULT_ACCENT,
        title_color=darken_for_text(certificate.accent or DEFAULT_ACCENT),
        paper=certificate.paper or "",
        look=look_of(certificate.theme),
    )


def _body(certificate: CertificateRecord, page_one: Summary) -> Iterator[Section]:
    """Yield the sections between page one and the appendix, audit by audit."""
    several, lead = bool(certificate.further_audits), leading_audit(certificate)
    for index, (title, audit) in enumerate(certificate.titled_audits):
        name, whole = audit_title(audit, title), summary(audit, every_note=False)
        if index != lead:
            yield Section(name, _own_verdict(whole))
        elif whole.tables or whole.forest != page_one.forest:
            plot = (whole.forest,) * (whole.forest != page_one.forest)
            yield Section(name if several else say("All results"), (*plot, *whole.tables))
        for section in sections(audit, lambda: certificate):
            titled = say("{place}: {text}", place=name, text=section.title)
            yield replace(section, title=titled) if several else section
        yield from review_sections(audit, certificate.reviews[index])


def _own_verdict(page: Summary) -> tuple[Block, ...]:
    """Lay out the summary of an audit that is not on page one."""
    paragraphs = (Paragraph(page.banner.sentence), *page.banner.paragraphs)
    card = Card(say("Verdict of this audit"), page.banner.badge, paragraphs)
    notes = (bullets for bullets in (page.also_found, page.not_tested) if bullets.items)
    return (card, page.scope, page.forest, *page.tables, *notes)


def _estimate_lines(body: Iterable[Section]) -> int:
    """Estimate the sections' length in lines, the same for every format and paper."""

    def lines(block: Block) -> int:
        if isinstance(block, TableBlock):
            return 6 + 2 * len(block.rows)
        if isinstance(block, Forest):
            return 6 + sum(2 + len(part.rows) for part in block.parts)
        return {"card": 18, "chart": 10}.get(block.kind, 4)

    return sum(lines(block) for section in body for block in section.blocks)
