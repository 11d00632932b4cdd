"""Page one, of a single audit or of several. No verdict can hide behind another."""

from typing import get_args

from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord
from fairreport.records.findings import Verdict
from fairreport.report.document import (
    Banner,
    Bullets,
    Entry,
    Facts,
    Overview,
    Paragraph,
    Summary,
    TableBlock,
)
from fairreport.report.sections.forest_plot import forest_plot
from fairreport.report.sections.labels import label_verdicts
from fairreport.report.sections.open_questions import far_apart_warning
from fairreport.report.sections.strata import strata_verdicts
from fairreport.report.sections.verdict import banner, verdict_line, verdict_sentence
from fairreport.report.truncation import LengthCap
from fairreport.report.wording.caveats import caveat_sentence
from fairreport.report.wording.findings import outcome_phrase
from fairreport.report.wording.rounding import (
    distance_setting,
    format_plain,
    format_range,
    long_date,
    ratio_band,
    with_unit,
)
from fairreport.report.wording.scope import reading_statement
from fairreport.report.wording.terms import order_name
from fairreport.report.wording.translation import (
    Phrase,
    Plural,
    format_integer,
    join_sentences,
    say,
    say_as,
    say_count,
)
from fairreport.report.wording.words import headline_badge, join_list, people_or_ids, safe_text
from fairreport.settings.caveat_codes import LeftOutCode

_MOST_CAVEATS = 4
_MOST_ROWS = 40
_NOT_SHOWN = (
    Phrase("Why the groups differ, or whether a gap is justified or lawful."),
    Phrase("That any one person was treated rightly, or that the model is accurate."),
    Phrase(
        "Anything about other groups, periods or cutoffs. The data are taken to be a random sample "
        "of the people whom the system scores."
    ),
)

_AUDIT_COUNTS = {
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


def summary(audit: AuditRecord) -> Summary:
    """Make page one of an audit."""
    left_out = _skipped_rows(audit)
    others: list[str] = []
    # The banner has the open doubts. Dismissed ones come first here, and are never cut.
    dismissed = len(audit.doubts) - len(audit.open_doubts)
    most = max(_MOST_CAVEATS, dismissed)
    none = say("None besides the doubts above.") if audit.open_doubts else say("None were raised.")
    for caveat in audit.caveats:
        if caveat not in audit.open_doubts:
            sentences = left_out if caveat.code in get_args(LeftOutCode) else others
            sentences.append(caveat_sentence(audit, caveat))
    if len(others) > most + 1:
        rest = Plural(
            "The method section has {count} lesser caveat.",
            "The method section has {count} lesser caveats.",
        )
        others[most:] = [rest(len(others) - most)]
    tables = tuple(filter(None, [label_verdicts(audit), strata_verdicts(audit)]))
    return Summary(
        understood=reading_statement(audit),
        banner=banner(audit),
        scope=_scope(audit),
        forest=forest_plot(audit, _forest_cap(audit, tables)),
        tables=tables,
        left_out=Bullets(say("People left out"), tuple(left_out or [say("Nobody.")])),
        caveats=Bullets(say("Caveats"), tuple(others or [none])),
        limits=Bullets(say("What this does not show"), tuple(phrase() for phrase in _NOT_SHOWN)),
    )


def _skipped_rows(audit: AuditRecord) -> list[str]:
    """Word the rows that were never read, which may be units, totals or people."""
    first = Plural(
        "Anyone in the {count} row that was skipped at the start of each table.",
        "Anyone in the {count} rows that were skipped at the start of each table.",
    )
    last = Plural(
        "Anyone in the {count} row that was skipped at the end of each table.",
        "Anyone in the {count} rows that were skipped at the end of each table.",
    )
    ends = (first, audit.reading.skip_first), (last, audit.reading.skip_last)
    return [sentence(count) for sentence, count in ends if count]


def _forest_cap(audit: AuditRecord, tables: tuple[TableBlock, ...]) -> LengthCap:
    """Cap the forest plot at the rows that the verdict and the tables leave on page one."""
    taken = sum(5 + len(table.rows) * (2 if table.prose else 1) for table in tables)
    taken += 5 * bool(audit.strata)  # The verdict then has more to say.
    left = max(6, _MOST_ROWS - taken - 2 * (len(audit.attributes) - 1) - 6 * bool(tables))
    return LengthCap(left, min(left - 2, 16))


def _scope(audit: AuditRecord) -> Facts:
    rows = audit.rows
    used, lines = people_or_ids(audit, rows.used), audit.rows_of_counts
    part = Plural("{used} of {count} person", "{used} of {count} people")
    if audit.columns.person and audit.design:
        part, lines = Plural("{used} of {count} ID", "{used} of {count} IDs"), audit.design.rows
    if rows.used != rows.read:
        used = part(rows.read, used=rows.used)
    if lines:
        used = say_count(
            "{people}, from {count} row", "{people}, from {count} rows", lines, people=used
        )
    facts = [
        (say("Data"), used),
        (
            say("Compared by"),
            join_list(safe_text(attribute.name) for attribute in audit.attributes),
        ),
    ]
    if audit.scale:
        span = audit.scale.range
        extent = (
            format_range(*(with_unit(format_plain(end), audit.policy.unit) for end in span))
            if span
            else say("Range not declared")
        )
        sense = Phrase("{range}; higher is better"), Phrase("{range}; lower is better")
        facts.append((say("Scores"), sense[audit.policy.lower_is_better](range=extent)))
    facts.append((say("Favorable outcome"), outcome_phrase(audit)))
    if audit.signed_policy:
        facts.append((say("Policy timestamped"), long_date(audit.signed_policy.time.date())))
    return Facts(tuple(facts))


def certificate_line(certificate: CertificateRecord) -> str:
    """State the verdict of the whole certificate in one line."""
    if not certificate.further_audits:
        return verdict_line(certificate.audit)
    return f"{headline_badge(certificate.verdict).word}. {_count_of_verdicts(certificate)}"


def overview(certificate: CertificateRecord) -> Overview:
    """Make page one of a certificate that holds several audits."""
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
    guide = (*(phrase() for phrase in _HOW_TO_READ), *dict.fromkeys(on_the_law))
    return Overview(
        banner=Banner(
            headline_badge(certificate.verdict), _count_of_verdicts(certificate), (rule,)
        ),
        title=say_count("The {count} audit", "The {count} audits", len(certificate.audits)),
        head=(say_as("number", "No."), say_as("noun", "Audit"), say("Verdict")),
        entries=tuple(
            Entry(
                number=format_integer(number),
                title=audit_title(audit, title),
                scope=_short_scope(audit),
                sentence=verdict_sentence(audit),
                badge=headline_badge(audit.verdict),
            )
            for number, (title, audit) in enumerate(certificate.titled_audits, 1)
        ),
        guide=Bullets(say("How to read this certificate"), guide),
    )


def audit_title(audit: AuditRecord, title: str | None) -> str:
    """Return an audit's stated title, or make one from its columns."""
    if stated := safe_text(title or ""):
        return stated
    columns = dict.fromkeys(
        column for attribute in audit.attributes for column in attribute.columns
    )
    subject = Phrase("Scores by {columns}") if audit.scale else Phrase("Decisions by {columns}")
    return subject(columns=join_list(map(safe_text, columns)))


def _count_of_verdicts(certificate: CertificateRecord) -> str:
    verdicts = [audit.verdict for audit in certificate.audits]
    parts = (
        part(verdicts.count(verdict))
        for verdict, part in _AUDIT_COUNTS.items()
        if verdict in verdicts
    )
    counted = say_count(
        "This certificate holds {count} audit: {verdicts}.",
        "This certificate holds {count} audits: {verdicts}.",
        len(verdicts),
        verdicts=join_list(parts),
    )
    if certificate.verdict is not Verdict.WITHIN:
        return counted
    uncovered = (
        say("Audit {number}: {text}", number=number, text=text)
        for number, audit in enumerate(certificate.audits, 1)
        if (text := far_apart_warning(audit))
    )
    return join_sentences(counted, *uncovered)


def _short_scope(audit: AuditRecord) -> str:
    """Describe an audit just enough to tell it from another of the same columns."""
    policy, facts = audit.policy, [people_or_ids(audit, audit.rows.used)]
    if audit.scale and policy.max_distance:
        order, limit = order_name(policy.p), distance_setting(policy, policy.max_distance)
        facts.append(say("limit on {order}: {limit}", order=order, limit=limit))
    if audit.outcome.chosen:
        facts.append(say("limit on the ratio: {band}", band=ratio_band(policy)))
    if audit.caveats:
        facts.append(say_count("{count} caveat", "{count} caveats", len(audit.caveats)))
    return " · ".join(facts)
