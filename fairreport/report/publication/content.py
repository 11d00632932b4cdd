"""What the summary says: the items of 6 RCNY 5-303(a), and nothing of the policy's limits."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord
from fairreport.records.sections.ll144 import LL144Table
from fairreport.report.document import Facts, Paragraph, TableBlock
from fairreport.report.publication.jobs import Jobs, jobs_of
from fairreport.report.publication.parts import RATES, Part, parts_of, table_title
from fairreport.report.sections.ll144 import particulars, rates_table, required_tables
from fairreport.report.theme import DEFAULT_ACCENT, PAPERS, legible
from fairreport.report.wording.catalog import Phrase, joined, say, say_as
from fairreport.report.wording.caveats.sentences import caveat_sentence
from fairreport.report.wording.ll144_sentences import (
    NO_PASS_MARK,
    left_out,
    meaning_of_rate,
    none_undecided,
    unsteady_ratios,
    what_is_missing,
    who_reached,
)
from fairreport.report.wording.words import people, series, shown


@dataclass(frozen=True)
class TableSet:
    """One kind of rate for one stage."""

    title: str
    paragraphs: tuple[Paragraph, ...]
    singles: tuple[TableBlock, ...]
    crossed: tuple[TableBlock, ...]


@dataclass(frozen=True)
class Publication:
    kicker: str
    title: str
    author: str
    captions: dict[str, str]
    facts: Facts
    paragraphs: tuple[Paragraph, ...]
    sets: tuple[TableSet, ...]
    """Of everyone. They come first, and stand alone."""
    jobs: Jobs | None
    logo: str
    accent: str
    title_color: str
    paper: tuple[float, float]
    """US Letter unless another is asked for, since the rule is New York's."""


def publication(certificate: CertificateRecord) -> Publication:
    title, serial = shown(certificate.system or "") or say("Unnamed system"), certificate.serial
    parts = parts_of(certificate)
    jobs = jobs_of(parts)
    period = [(say("Period audited"), shown(certificate.period))] if certificate.period else []
    meaning = joined(
        say(
            "These are the results of a bias audit of an automated employment decision tool, for "
            "publication under 6 RCNY 5-303."
        ),
        say("The impact ratio is a category’s rate over the highest rate."),
        NO_PASS_MARK(),
        say(
            "The tables for everyone come first, and those for each {column} follow.",
            column=jobs.columns,
        )
        if jobs
        else "",
    )
    partial = (Paragraph(each, say_as("audit", "Partial.")) for each in omissions(parts))
    return Publication(
        kicker=say("New York City Local Law 144: summary of results"),
        title=title,
        author=shown(certificate.issuer or ""),
        captions={
            "file": say("Summary of bias audit results: {title}", title=title),
            "footer": say(
                "Not a certificate. The figures are from certificate {serial}.", serial=serial
            ),
            "page": say("Page {page} of {pages}", page="{page}", pages="{pages}"),
            "contents": say("Contents"),
            "logo": say("Logo of the issuer"),
        },
        facts=Facts((*particulars(certificate), *period)),
        paragraphs=(*partial, Paragraph(meaning)),
        sets=tuple(each for part in parts if not part.in_stratum for each in _sets(part)),
        jobs=jobs,
        logo=certificate.logo or "",
        accent=certificate.accent or DEFAULT_ACCENT,
        title_color=legible(certificate.accent or DEFAULT_ACCENT),
        paper=PAPERS[certificate.paper or "letter"],
    )


def omissions(parts: list[Part]) -> list[str]:
    """Why the summary is partial, if it is."""
    audits = [each for each in parts if not each.in_stratum]
    said = [
        say("{place}: {text}", place=each.place[0], text=text)
        if each.place and len({what_is_missing(other.audit) for other in audits}) > 1
        else text
        for each in audits
        if (text := what_is_missing(each.audit))
    ]
    stages = (part.audit.columns for part in audits if part.audit.columns.stage)
    held = {(each.stage, len(each.earlier_stages)) for each in stages}
    absent = [n for all_, _ in sorted(held) for at, n in enumerate(all_) if (all_, at) not in held]
    if absent:
        names = series(map(shown, dict.fromkeys(absent)), 50)
        said.append(say("These stages are not included: {stages}.", stages=names))
    return list(dict.fromkeys(said))


def _sets(part: Part) -> Iterator[TableSet]:
    audit = part.audit
    for rate, alike in groupby(required_tables(audit), lambda each: each.rate):
        tables = list(alike)
        meaning = meaning_of_rate(audit, tables[0])
        text = joined(*_who(part), meaning, none_undecided(audit, *tables))
        yield TableSet(
            title=" · ".join((*part.place, RATES[rate]())),
            paragraphs=(Paragraph(text),),
            singles=tuple(_table(audit, t) for t in tables if len(t.columns) == 1),
            crossed=tuple(_table(audit, t) for t in tables if len(t.columns) > 1),
        )


def _who(part: Part) -> Iterator[str]:
    audit, by = part.audit, part.audit.columns.by
    size = Phrase("The data hold {people}.")
    if audit.columns.earlier_stages:
        size = Phrase("Only those who reached this stage are counted: {people}.")
    yield who_reached(audit) or size(people=people(audit.rows.read))
    for caveat in audit.caveats:
        if caveat.code in ("rows_filtered", "merged_groups"):
            yield caveat_sentence(audit, caveat)
    if audit.strata and (rest := audit.rows.read - sum(s.audit.rows.read for s in audit.strata)):
        unplaced = Phrase("Of unknown {column}, and so only in these tables: {people}.")
        yield unplaced(column=shown(by or ""), people=people(rest))


def _table(audit: AuditRecord, table: LL144Table) -> TableBlock:
    note = joined(left_out(audit, table), unsteady_ratios(table))
    return rates_table(audit, table, table_title(audit, table), note)
