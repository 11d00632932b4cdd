"""The regulations that have an annex, and the layout of an annex."""

from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord
from fairreport.regulations import eu_ai_act, ny_dfs
from fairreport.regulations.annex_items import AnnexContext, Requirement
from fairreport.report.document import Card, Paragraph, Section
from fairreport.report.wording.translation import join_sentences, say, say_count
from fairreport.report.wording.words import advice, safe_text

REGULATIONS = {"eu-ai-act": eu_ai_act.RULE, "ny-dfs": ny_dfs.RULE}


def annex_section(audit: AuditRecord, certificate: CertificateRecord) -> Section:
    """Build the annex of the regulation that the audit's profile names."""
    regulation, context = REGULATIONS[audit.policy.profile or ""], AnnexContext(audit, certificate)
    stated = {key: safe_text(text) for key, text in (certificate.annex or {}).items()}
    scope = say(
        "It summarizes only the parts that this audit touches. It is not legal advice, and does "
        "not say that the rule is met."
    )
    cards = (
        _card(key, item, context, stated.get(key, "")) for key, item in regulation.items.items()
    )
    opening = Paragraph(join_sentences(regulation.source(), scope))
    count = _open_items_paragraph(
        sum(not stated.get(key) for key in regulation.items), len(regulation.items)
    )
    return Section(regulation.title(), (opening, count, *cards, *regulation.tables(audit)))


def _open_items_paragraph(still_open: int, total: int) -> Paragraph:
    """Say on how many items the issuer has made no statement."""
    unchecked = say("The issuer’s statements were not checked.")
    if not still_open:
        return Paragraph(unchecked, say("The issuer has made a statement on every item."))
    lead = say_count(
        "{count} of {total} items is open.",
        "{count} of {total} items are open.",
        still_open,
        total=total,
    )
    how = advice(
        say("The issuer supplies each in {flag_annex}, under the key in brackets."),
        say("The issuer has yet to answer each open item."),
    )
    return Paragraph(join_sentences(how, unchecked if still_open < total else ""), lead)


def _card(key: str, item: Requirement, context: AnnexContext, statement: str) -> Card:
    """Lay out one requirement, what the certificate has on it, and the issuer's statement."""
    answer = join_sentences(*item.answer(context)) or say("Nothing.")
    supplied = (
        (
            Paragraph(item.wanted(), say("Subject of the statement:")),
            Paragraph(statement, say("The issuer states:")),
        )
        if statement
        else (Paragraph(join_sentences(item.wanted(), advice(f"[{key}]")), say("Still open:")),)
    )
    asked = Paragraph(item.asks(), say("The rule asks:"))
    title = item.title() if statement else say("{title} (open)", title=item.title())
    return Card(title, None, (asked, Paragraph(answer, say("In this certificate:")), *supplied))
