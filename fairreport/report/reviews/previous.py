"""What changed since the last certificate. A loosened rule stands on page one."""

from fairreport.records.audit import AuditRecord
from fairreport.records.reviews.trend import TrendRecord
from fairreport.report.document import Block, Bullets, Facts, Paragraph, Section
from fairreport.report.reviews import rules
from fairreport.report.reviews.trend import method, movement, moves_table
from fairreport.report.wording.catalog import joined, say
from fairreport.report.wording.rounding import long_date
from fairreport.report.wording.words import headline, people_or_ids, series, shown, standing


def _warnings(audit: AuditRecord, since: TrendRecord) -> list[str]:
    old = since.earlier[-1].audit
    said = [
        *rules.loosenings(old, audit),
        *rules.other_settings(old, audit),
        *rules.obstacles(old, audit),
    ]
    if since.dropped:
        said.append(
            say("Audits that are not repeated: {titles}.", titles=series(map(shown, since.dropped)))
        )
    return said


def headlines(audit: AuditRecord, since: TrendRecord) -> list[Paragraph]:
    old = since.earlier[-1].audit
    verdict = say("The verdict was “{verdict}.”", verdict=standing(old.verdict))
    if old.verdict is not audit.verdict:
        verdict = say(
            "The verdict changed from “{before}” to “{after}.”",
            before=standing(old.verdict),
            after=standing(audit.verdict),
        )
    moved = say("The data are the same.") if old.has_the_data_of(audit) else movement(audit, since)
    said = joined(*_warnings(audit, since), verdict, moved)
    return [Paragraph(said, say("Since the last certificate."))]


def section(audit: AuditRecord, since: TrendRecord) -> Section:
    last = since.earlier[-1]
    facts = {
        say("Last certificate"): last.serial,
        say("Issued on"): last.issued_at and long_date(last.issued_at),
        say("Period audited"): shown(last.name) * (last.name != str(last.issued_at)),
        say("Data"): people_or_ids(last.audit, last.audit.rows.used),
        say("Verdict"): headline(last.audit.verdict).word,
    }
    changes = (*_warnings(audit, since), *rules.other_changes(last.audit, audit))
    blocks: list[Block] = [
        Facts(tuple((key, value) for key, value in facts.items() if value)),
        Bullets(
            say("Changes in the rules and the groups"),
            changes or (say("The limits are the same, and no group has dropped out."),),
        ),
    ]
    if any(each.moves for each in since.tracks):
        blocks += [moves_table(audit, since), method(audit, since)]
    return Section(say("Since the last certificate"), tuple(blocks))
