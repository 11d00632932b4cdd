"""Page one of a certificate with several audits, where no verdict can hide behind another."""

from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord
from fairreport.records.findings import Verdict
from fairreport.report.document import Banner, Bullets, Entry, Overview, Paragraph
from fairreport.report.sections.banner import verdict_line, verdict_sentence
from fairreport.report.wording.catalog import Phrase, Plural, joined, say, say_as, say_count, whole
from fairreport.report.wording.caveats.sentences import caveat_sentence
from fairreport.report.wording.measures import order_name
from fairreport.report.wording.rounding import distance_setting, ratio_band
from fairreport.report.wording.standing import beyond_the_verdict
from fairreport.report.wording.words import headline, people_or_ids, series, shown

_STANDINGS = {
    # Translators: this and the next three are the items of a list, and count audits.
    Verdict.OUTSIDE: Plural("{count} is outside the limit", "{count} are outside the limit"),
    Verdict.INCONCLUSIVE: Plural("{count} is inconclusive", "{count} are inconclusive"),
    Verdict.NOT_ASSESSED: Plural("{count} is not assessed", "{count} are not assessed"),
    Verdict.WITHIN: Plural("{count} is within the limit", "{count} are within the limit"),
}
_HOW_TO_READ = (
    Phrase(
        "Each audit has its own front page, with its caveats and the people left out, and then its "
        "details. An audit’s verdict speaks for that audit alone."
    ),
    Phrase("Each audit’s risk of error is its own. It is not adjusted for the number of audits."),
    Phrase("The issuer chose which audits to include."),
)


def certificate_line(certificate: CertificateRecord) -> str:
    """The verdict of the whole certificate, in a line."""
    if not certificate.further_audits:
        return verdict_line(certificate.audit)
    return f"{headline(certificate.verdict).word}. {_count_of_verdicts(certificate)}"


def overview(certificate: CertificateRecord) -> Overview:
    rule = Paragraph(
        say(
            "The verdict above is the worst of them. It is within the limit only if every audit is."
        )
    )
    on_the_law = (
        caveat_sentence(audit, caveat)
        for audit in certificate.audits
        for caveat in audit.caveats
        if caveat.code == "no_pass_mark"
    )
    guide = (*(each() for each in _HOW_TO_READ), *dict.fromkeys(on_the_law))
    return Overview(
        banner=Banner(headline(certificate.verdict), _count_of_verdicts(certificate), (rule,)),
        title=say_count("The {count} audit", "The {count} audits", len(certificate.audits)),
        head=(say_as("number", "No."), say_as("noun", "Audit"), say("Verdict")),
        entries=tuple(
            Entry(
                number=whole(number),
                title=audit_title(audit, title),
                scope=_scope(audit),
                sentence=verdict_sentence(audit),
                badge=headline(audit.verdict),
            )
            for number, (title, audit) in enumerate(certificate.titled_audits, 1)
        ),
        guide=Bullets(say("How to read this certificate"), guide),
    )


def audit_title(audit: AuditRecord, title: str | None) -> str:
    if stated := shown(title or ""):
        return stated
    columns = dict.fromkeys(column for each in audit.attributes for column in each.columns)
    subject = Phrase("Scores by {columns}") if audit.scale else Phrase("Decisions by {columns}")
    return subject(columns=series(map(shown, columns)))


def _count_of_verdicts(certificate: CertificateRecord) -> str:
    verdicts = [audit.verdict for audit in certificate.audits]
    parts = (part(verdicts.count(each)) for each, part in _STANDINGS.items() if each in verdicts)
    counted = say_count(
        "This certificate holds {count} audit: {verdicts}.",
        "This certificate holds {count} audits: {verdicts}.",
        len(verdicts),
        verdicts=series(parts),
    )
    if certificate.verdict is not Verdict.WITHIN:
        return counted
    uncovered = (
        say("Audit {number}: {text}", number=number, text=text)
        for number, audit in enumerate(certificate.audits, 1)
        if (text := beyond_the_verdict(audit))
    )
    return joined(counted, *uncovered)


def _scope(audit: AuditRecord) -> str:
    """Enough to tell apart two audits of the same columns."""
    policy, facts = audit.policy, [people_or_ids(audit, audit.rows.used)]
    if audit.scale and policy.max_distance:
        order, limit = order_name(policy.p), distance_setting(policy, policy.max_distance)
        facts.append(say("limit on {order}: {limit}", order=order, limit=limit))
    if audit.outcome.chosen:
        facts.append(say("limit on the ratio: {band}", band=ratio_band(policy)))
    if audit.caveats:
        facts.append(say_count("{count} caveat", "{count} caveats", len(audit.caveats)))
    return " · ".join(facts)
