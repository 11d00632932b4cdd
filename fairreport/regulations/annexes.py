"""The rules that have an annex, and how an annex is laid out."""

from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord
from fairreport.regulations import eu_ai_act, ny_dfs
from fairreport.regulations.annex_items import Case, Item
from fairreport.report.document import Card, Paragraph, Section
from fairreport.report.wording.translation import joined, say, say_count
from fairreport.report.wording.words import advice, shown

RULES = {"eu-ai-act": eu_ai_act.RULE, "ny-dfs": ny_dfs.RULE}


def annex_section(audit: AuditRecord, certificate: CertificateRecord) -> Section:
    rule, case = RULES[audit.policy.profile or ""], Case(audit, certificate)
    stated = {key: shown(text) for key, text in (certificate.annex or {}).items()}
    scope = say(
        "It paraphrases only the parts on which this audit bears. It is not legal advice, and no "
        "finding that the rule is met."
    )
    cards = (_card(key, item, case, stated.get(key, "")) for key, item in rule.items.items())
    opening = Paragraph(joined(rule.source(), scope))
    count = _count(sum(not stated.get(key) for key in rule.items), len(rule.items))
    return Section(rule.title(), (opening, count, *cards, *rule.tables(audit)))


def _count(still_open: int, total: int) -> Paragraph:
    unchecked = say("The issuer’s statements are its own word, and were not checked.")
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
        say("On an open item, the issuer has made no statement."),
    )
    return Paragraph(joined(how, unchecked if still_open < total else ""), lead)


def _card(key: str, item: Item, case: Case, statement: str) -> Card:
    answer = joined(*item.answer(case)) or say("Nothing.")
    supplied = (
        (
            Paragraph(item.wanted(), say("Subject of the statement:")),
            Paragraph(statement, say("The issuer states:")),
        )
        if statement
        else (Paragraph(joined(item.wanted(), advice(f"[{key}]")), say("Still open:")),)
    )
    asked = Paragraph(item.asks(), say("The rule asks:"))
    title = item.title() if statement else say("{title} (open)", title=item.title())
    return Card(title, None, (asked, Paragraph(answer, say("In this certificate:")), *supplied))
