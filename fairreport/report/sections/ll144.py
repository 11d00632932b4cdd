"""The tables of New York City's Local Law 144, in a certificate."""

from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord
from fairreport.records.sections.ll144 import Category, LL144Table
from fairreport.report.document import Block, Cell, Facts, Heading, Paragraph, Section, TableBlock
from fairreport.report.wording.catalog import Phrase, joined, say, say_as, whole
from fairreport.report.wording.ll144_sentences import (
    FEW_TO_SET_RATIOS,
    NO_PASS_MARK,
    STEADIER_RATIOS,
    left_out,
    meaning_of_rate,
    none_undecided,
    small_highest,
    unsteady_ratios,
    what_is_missing,
    who_reached,
)
from fairreport.report.wording.measures import MEASURES
from fairreport.report.wording.rounding import ABSENT, Rounder, exactly, long_date, share
from fairreport.report.wording.words import people, shown, stated

_RATIO = Rounder(3, (0.8, 1))
_MOST_STRATA_SHOWN = 4
_MEDIANS_IN_A_ROW = 3
# By the kind of rate, and whether the table is of one stratum.
_TITLES = {
    ("scoring", False): Phrase("Scoring rates by {attribute}"),
    ("scoring", True): Phrase("Scoring rates by {attribute}, for {column} {stratum}"),
    ("selection", False): Phrase("Selection rates by {attribute}"),
    ("selection", True): Phrase("Selection rates by {attribute}, for {column} {stratum}"),
}


def ll144_section(audit: AuditRecord, certificate: CertificateRecord) -> Section:
    required = required_tables(audit)
    # With decisions and scores, the first table of each attribute speaks for it.
    first = [each for each in required if each.rate == required[0].rate]
    counts = (
        say("{people} by {attribute}", people=people(each.unknown), attribute=shown(each.attribute))
        for each in first
    )
    facts = (*particulars(certificate), (say("Unknown category"), "; ".join(counts)))
    if missing := what_is_missing(audit):
        opening = Paragraph(joined(missing, NO_PASS_MARK()), say_as("audit", "Partial."))
    else:
        opening = Paragraph(joined(say("These are the tables of 6 RCNY 5-301."), NO_PASS_MARK()))
    blocks: list[Block] = [opening, Facts(facts)]
    blocks += map(Paragraph, filter(None, [who_reached(audit)]))
    blocks += [_table(audit, each) for each in required]
    blocks += _of_strata(audit)
    if others := [each for each in audit.ll144 if each not in required]:
        blocks.append(Heading(say("Further tables, which the rule does not ask for")))
        blocks += [_table(audit, each) for each in others]
    return Section(say("New York City Local Law 144: summary of results"), tuple(blocks))


def particulars(certificate: CertificateRecord) -> tuple[tuple[str, str], ...]:
    distributed = certificate.distribution_date
    return (
        (say("Audit date"), long_date(certificate.issued_at)),
        (say("Distribution date"), long_date(distributed) if distributed else stated(None)),
        (say("Auditor"), stated(certificate.issuer)),
        (say("Data source"), stated(certificate.data_source)),
    )


def required_tables(audit: AuditRecord) -> list[LL144Table]:
    """Those of sex and race/ethnicity. If either is not known, any table may be one of them."""
    if what_is_missing(audit):
        return list(audit.ll144)
    crossed = set(audit.sex_and_race.crossed)
    return [each for each in audit.ll144 if crossed.issuperset(each.columns)]


def _of_strata(audit: AuditRecord) -> list[Block]:
    by = shown(audit.columns.by or "")
    if len(audit.strata) <= _MOST_STRATA_SHOWN:
        return [
            _table(stratum.audit, each, column=by, stratum=shown(stratum.name))
            for stratum in audit.strata
            for each in required_tables(stratum.audit)
        ]
    elsewhere = say(
        "The tables for each {column} are in the summary for publication, the spreadsheet and the "
        "JSON record.",
        column=by,
    )
    tables = [table for each in audit.strata for table in required_tables(each.audit)]
    if unsteady := sum(small_highest(each) is not None for each in tables):
        warning = say(
            "In {part} of those {total} tables, a category of fewer than {people} has the highest "
            "rate, and so sets every ratio.",
            part=unsteady,
            total=len(tables),
            people=people(FEW_TO_SET_RATIOS),
        )
        elsewhere = joined(elsewhere, warning, STEADIER_RATIOS())
    if not audit.policy.own_median:
        return [Paragraph(elsewhere)]
    cells = [
        Cell(text)
        for each in audit.strata
        for text in (shown(each.name), exactly(each.audit.ll144[-1].median or 0))
    ]
    head = (by, say("Median")) * _MEDIANS_IN_A_ROW
    cells += [Cell("")] * (-len(cells) % len(head))
    rows = tuple(tuple(cells[at : at + len(head)]) for at in range(0, len(cells), len(head)))
    return [TableBlock(say("The median of each {column}", column=by), head, rows, elsewhere)]


def _table(audit: AuditRecord, table: LL144Table, **where: str) -> TableBlock:
    note = joined(
        meaning_of_rate(audit, table, in_stratum=bool(where)),
        say("The impact ratio is a category’s rate over the highest rate."),
        left_out(audit, table),
        none_undecided(audit, table),
        unsteady_ratios(table),
    )
    title = _TITLES[table.rate, bool(where)](attribute=shown(table.attribute), **where)
    return rates_table(audit, table, title, note)


def rates_table(audit: AuditRecord, table: LL144Table, title: str, note: str) -> TableBlock:
    if table.rate == "selection":
        head = say_as("number of people", "Selected"), say("Selection rate")
    elif audit.policy.lower_is_better:
        head = say("Below median"), say("Scoring rate")
    else:
        head = say("Above median"), say("Scoring rate")
    columns = (say("Category"), say("Applicants"), *head, MEASURES["impact_ratio"]())
    return TableBlock(title, columns, tuple(map(_row, table.categories)), note)


def _row(category: Category) -> tuple[Cell, ...]:
    ratio = _RATIO.point(category.impact_ratio)
    return (
        Cell(shown(category.name)),
        Cell(whole(category.people)),
        Cell(whole(category.count)),
        Cell(share(category.count, category.people) if category.people else ABSENT),
        Cell(say_as("group", "excluded") if category.exclusion_reason else ratio),
    )
