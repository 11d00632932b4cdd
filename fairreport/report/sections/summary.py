"""Page one, which stands alone."""

from typing import get_args

from fairreport.records.audit import AuditRecord
from fairreport.records.caveats import LeftOutCode
from fairreport.report.document import Bullets, Facts, Summary, TableBlock
from fairreport.report.room import Room
from fairreport.report.sections.banner import banner
from fairreport.report.sections.forest import forest
from fairreport.report.sections.labels import label_verdicts
from fairreport.report.sections.strata import strata_verdicts
from fairreport.report.wording.catalog import (
    Phrase,
    Plural,
    say,
    say_count,
)
from fairreport.report.wording.caveats.sentences import caveat_sentence
from fairreport.report.wording.rounding import between, long_date, plain, with_unit
from fairreport.report.wording.sentences import outcome_phrase
from fairreport.report.wording.understanding import understood
from fairreport.report.wording.words import people_or_ids, series, shown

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


def summary(audit: AuditRecord) -> Summary:
    left_out = _skipped(audit)
    others: list[str] = []
    # The banner has the open doubts. Dismissed ones come first here, and are never cut.
    dismissed = len(audit.doubts) - len(audit.open_doubts)
    most = max(_MOST_CAVEATS, dismissed)
    none = say("None besides the doubts above.") if audit.open_doubts else say("None were raised.")
    for caveat in (each for each in audit.caveats if each not in audit.open_doubts):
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
        understood=understood(audit),
        banner=banner(audit),
        scope=_scope(audit),
        forest=forest(audit, _room_beside(audit, tables)),
        tables=tables,
        left_out=Bullets(say("People left out"), tuple(left_out or [say("Nobody.")])),
        caveats=Bullets(say("Caveats"), tuple(others or [none])),
        limits=Bullets(say("What this does not show"), tuple(each() for each in _NOT_SHOWN)),
    )


def _skipped(audit: AuditRecord) -> list[str]:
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


def _room_beside(audit: AuditRecord, tables: tuple[TableBlock, ...]) -> Room:
    """What is left of page one for the plot, in rows."""
    taken = sum(5 + len(table.rows) * (2 if table.prose else 1) for table in tables)
    taken += 5 * bool(audit.strata)  # The verdict then has more to say.
    left = max(6, _MOST_ROWS - taken - 2 * (len(audit.attributes) - 1) - 6 * bool(tables))
    return Room(left, min(left - 2, 16))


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
        (say("Compared by"), series(shown(attribute.name) for attribute in audit.attributes)),
    ]
    if audit.scale:
        span = audit.scale.range
        extent = (
            between(*(with_unit(plain(e), audit.policy.unit) for e in span))
            if span
            else say("Range not declared")
        )
        sense = Phrase("{range}; higher is better"), Phrase("{range}; lower is better")
        facts.append((say("Scores"), sense[audit.policy.lower_is_better](range=extent)))
    facts.append((say("Favorable outcome"), outcome_phrase(audit)))
    if audit.signed_policy:
        facts.append((say("Policy timestamped"), long_date(audit.signed_policy.time.date())))
    return Facts(tuple(facts))
