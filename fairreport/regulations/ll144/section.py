"""The tables of Local Law 144 in a certificate, with what they cover and whom they count."""

import math

from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord
from fairreport.regulations.ll144.record import Category, LL144Table
from fairreport.report.document import Block, Cell, Facts, Heading, Paragraph, Section, TableBlock
from fairreport.report.truncation import FEW_STRATA, is_full_detail
from fairreport.report.wording.findings import outcome_phrase
from fairreport.report.wording.rounding import (
    ABSENT,
    Rounder,
    format_exact,
    format_plain,
    long_date,
    percent,
    share,
)
from fairreport.report.wording.terms import MEASURE_NAMES
from fairreport.report.wording.translation import (
    Phrase,
    format_integer,
    join_sentences,
    say,
    say_as,
    say_count,
)
from fairreport.report.wording.words import join_list, or_not_stated, people, safe_text

NO_PASS_MARK = Phrase(
    "The rule sets no pass mark: it asks that the ratios be calculated and published. It requires "
    "an independent auditor, and this document does not establish that its issuer is one."
)
FEW_TO_SET_RATIOS = 10
STEADIER_RATIOS = Phrase(
    "The rule lets a category under 2% of the data be excluded from the ratios, with a reason. "
    "Otherwise more data can be pooled."
)
# By whether sex and race/ethnicity are known.
_LACKS = {
    (False, False): Phrase("No attribute here is known to be sex or race/ethnicity."),
    (True, False): Phrase("No attribute here is known to be race/ethnicity."),
    (False, True): Phrase("No attribute here is known to be sex."),
    (True, True): Phrase("There is no table of sex by race/ethnicity."),
}
_NO_OUTCOME = {
    "selection": Phrase("Also left out, and not counted as rejected: {people} with no decision."),
    "scoring": Phrase("Also left out: {people} with no score."),
}
# By whether the median is a stratum's own, and then whether lower is better.
_SCORING = {
    (False, False): Phrase(
        "The scoring rate is the share strictly above the whole sample’s median, {median}."
    ),
    (False, True): Phrase(
        "The scoring rate is the share strictly below the whole sample’s median, {median}."
    ),
    (True, False): Phrase(
        "The scoring rate is the share strictly above this {column}’s own median, {median}."
    ),
    (True, True): Phrase(
        "The scoring rate is the share strictly below this {column}’s own median, {median}."
    ),
}

_RATIO, _ROUGH_RATIO = Rounder(3, (0.8, 1)), Rounder(2, (0.8, 1))
_ABOUT = "≈"
_MEDIANS_IN_A_ROW = 3
# By the kind of rate, and whether the table is of one stratum.
_TITLES = {
    ("scoring", False): Phrase("Scoring rates by {attribute}"),
    ("scoring", True): Phrase("Scoring rates by {attribute}, for {column} {stratum}"),
    ("selection", False): Phrase("Selection rates by {attribute}"),
    ("selection", True): Phrase("Selection rates by {attribute}, for {column} {stratum}"),
}


def size_of(audit: AuditRecord) -> int:
    """Count what the tables count, which is rows even where one person has several."""
    return audit.design.rows if audit.design else audit.rows.read


def _has_repeats(audit: AuditRecord) -> bool:
    return size_of(audit) > audit.rows.read


def _has_separate_rows(audit: AuditRecord) -> bool:
    return any(caveat.code == "separate_rows" for caveat in audit.caveats)


def counted(audit: AuditRecord, count: int) -> str:
    """Word a count from the tables. Only a summary table says that its numbers are people."""
    if audit.columns.total:
        return people(count)
    return say_count("{count} application", "{count} applications", count)


def counting_note(audit: AuditRecord) -> str:
    """Say how someone with several applications is counted, or how a summary table was read."""
    if audit.columns.total:
        rounded = (caveat for caveat in audit.caveats if caveat.code == "rates_rounded")
        note = Phrase(
            "The data give rates rounded to steps of {step}, and no counts. A range shows the "
            "counts that fit, and “≈” marks a figure that depends on which is right."
        )
        return join_sentences(*(note(step=percent(caveat.value or 0)) for caveat in rounded))
    if not audit.columns.person:
        return say("Anyone who applied more than once is counted each time.")
    if not _has_repeats(audit):
        return say("Nobody has more than one.")
    return say(
        "They come from {people}. The tables count applications, so anyone who applied more than "
        "once is counted each time.",
        people=people(audit.rows.read),
    )


def size_note(audit: AuditRecord) -> str:
    """Say how many the tables count, and how."""
    size = Phrase("The data hold {people}.")
    if audit.columns.earlier_stages:
        size = Phrase("Only those who reached this stage are counted: {people}.")
    elif _has_separate_rows(audit):
        size = Phrase("The data list each attribute in separate rows, and hold at least {people}.")
    sentence, left_out = size(people=counted(audit, size_of(audit))), ""
    for caveat in (caveat for caveat in audit.caveats if caveat.code == "stage_not_reached"):
        names = [say("“{text}”", text=safe_text(name)) for name in caveat.names]
        size = Phrase("This stage counts only those who passed {stages}: {people}.")
        if audit.columns.furthest_stage:
            size = Phrase("This stage counts only those who reached {stages}: {people}.")
            names = names[-1:]
        sentence = size(stages=join_list(names, 50), people=counted(audit, size_of(audit)))
        left_out = say(
            "Left out as not having got so far: {others}.",
            others=counted(audit, caveat.count or 0),
        )
    # The first stage has said how rows are counted.
    how = counting_note(audit) if audit.columns.person or not left_out else ""
    return join_sentences(sentence, how, left_out)


def missing_tables_note(audit: AuditRecord) -> str:
    """Say which of the rule's tables an audit lacks, or return "" if it has them all."""
    known = audit.sex_and_race
    if known.crossed in (table.columns for table in audit.ll144):
        return ""
    return join_sentences(
        say("The rule asks for sex, race/ethnicity and their intersections."),
        _LACKS[bool(known.sex), bool(known.race)](),
    )


def meaning_of_rate(audit: AuditRecord, table: LL144Table, *, in_stratum: bool = False) -> str:
    """Say what a table counts as selected, or which median it uses."""
    if table.rate == "selection":
        return say("Counted as selected: {outcome}.", outcome=outcome_phrase(audit))
    # A stratum without scores has no median of its own.
    has_own_median = in_stratum and audit.policy.own_median and _count_assessed(table) > 0
    sentence = _SCORING[has_own_median, audit.policy.lower_is_better](
        median=format_exact(table.median or 0), column=safe_text(audit.columns.by or "")
    )
    if step := audit.scale and audit.scale.resolution:
        return join_sentences(
            sentence, say("Scores were first rounded to steps of {step}.", step=format_plain(step))
        )
    return sentence


def _count_assessed(table: LL144Table) -> int:
    """Count the people with an outcome in a table, of known category or not."""
    return table.unknown + sum(category.people for category in table.categories)


def all_decided_note(audit: AuditRecord, *tables: LL144Table) -> str:
    """Say that nobody lacks a decision, if that is so. Otherwise return ""."""
    decided = audit.outcome.source == "decision" and tables[0].rate == "selection"
    if decided and all(_count_assessed(table) == size_of(audit) for table in tables):
        return say("Nobody is left out for lack of a decision.")
    return ""


def left_out_note(audit: AuditRecord, table: LL144Table) -> str:
    """Say who is in no row of a table, and which categories are in no ratio."""
    unknown = counted(audit, table.unknown)
    sentences = [say("Left out as of unknown category: {people}.", people=unknown)]
    if apart := _has_separate_rows(audit):
        least = Phrase(
            "Of unknown category, or in one that the data do not list: at least {people}."
        )
        none = say("The data do not say how many are of unknown category.")
        sentences = [least(people=unknown) if table.unknown else none]
    if lacking := count_without_outcome(audit, table):
        # A cutoff decides for everyone who has a score.
        rate = table.rate if audit.outcome.source == "decision" else "scoring"
        sentences.append(_NO_OUTCOME[rate](people=counted(audit, lacking)))
    if not apart and (empty := _count_empty_combinations(audit, table)):
        sentences.append(
            say_count(
                "{count} other combination has nobody.",
                "{count} other combinations have nobody.",
                empty,
            )
        )
    return join_sentences(*sentences, *exclusion_notes(table))


def exclusion_notes(*tables: LL144Table) -> list[str]:
    """Say which categories are excluded from the ratios, in a sentence for each reason."""
    by_reason: dict[str, list[str]] = {}
    for category in (category for table in tables for category in table.categories):
        if category.exclusion_reason:
            by_reason.setdefault(category.exclusion_reason, []).append(safe_text(category.name))
    excluded = Phrase("Excluded from the ratios as under 2% of the data: {names}. Reason: “{why}”.")
    return [
        excluded(names=join_list(dict.fromkeys(names), 50), why=safe_text(why))
        for why, names in by_reason.items()
    ]


def heads(category: Category) -> int:
    """Count a category's people, each once where the audit can tell them apart."""
    return category.ids or category.people


def small_top_category(table: LL144Table) -> Category | None:
    """Return the category with the highest rate, if it has only a few people."""
    rated = [category for category in table.categories if category.impact_ratio is not None]
    highest = max(
        rated, key=lambda category: (category.impact_ratio, category.people), default=None
    )
    return highest if highest and len(rated) > 1 and heads(highest) < FEW_TO_SET_RATIOS else None


def unsteady_ratios_note(audit: AuditRecord, table: LL144Table) -> str:
    """Warn if a table's ratios rest on the rate of a few people. Otherwise return ""."""
    if not (highest := small_top_category(table)):
        return ""
    sentence = say(
        "Every ratio here is set by the rate of only {people} ({name}), which chance can move far.",
        people=people(highest.ids) if highest.ids else counted(audit, highest.people),
        name=safe_text(highest.name),
    )
    return join_sentences(sentence, STEADIER_RATIOS())


def count_without_outcome(audit: AuditRecord, table: LL144Table) -> int:
    """Count the people who are not in a table for lack of a decision or a score."""
    return size_of(audit) - _count_assessed(table)


def _count_empty_combinations(audit: AuditRecord, table: LL144Table) -> int:
    """Count the combinations of a crossed table's groups that have no row."""
    sizes = {sibling.columns: len(sibling.categories) for sibling in audit.ll144}
    return math.prod(sizes[column,] for column in table.columns) - len(table.categories)


def ll144_section(audit: AuditRecord, certificate: CertificateRecord) -> Section:
    """Build the certificate's section of Local Law 144 tables."""
    required = required_tables(audit)
    # With decisions and scores, the first table of each attribute speaks for it.
    first = [table for table in required if table.rate == required[0].rate]
    count = Phrase("{people} by {attribute}")
    if _has_separate_rows(audit):
        count = Phrase("at least {people} by {attribute}")
    counts = (
        count(people=counted(audit, table.unknown), attribute=safe_text(table.attribute))
        for table in first
    )
    facts = (*particulars(certificate), (say("Unknown category"), "; ".join(counts)))
    if missing := missing_tables_note(audit):
        opening = Paragraph(join_sentences(missing, NO_PASS_MARK()), say_as("audit", "Partial."))
    else:
        opening = Paragraph(
            join_sentences(say("These are the tables of 6 RCNY 5-301."), NO_PASS_MARK())
        )
    blocks: list[Block] = [opening, Facts(facts)]
    follows = say("The verdict’s likely ranges count each person once.") * _has_repeats(audit)
    blocks.append(Paragraph(join_sentences(size_note(audit), follows)))
    blocks += [_table(audit, table) for table in required]
    blocks += _strata_blocks(audit)
    if others := [table for table in audit.ll144 if table not in required]:
        blocks.append(Heading(say("Further tables, which the rule does not ask for")))
        blocks += [_table(audit, table) for table in others]
    return Section(say("New York City Local Law 144: summary of results"), tuple(blocks))


def particulars(certificate: CertificateRecord) -> tuple[tuple[str, str], ...]:
    """Return the dates, auditor and data source that the rule asks for, with their labels."""
    distributed = certificate.distribution_date
    return (
        (say("Audit date"), long_date(certificate.issued_at)),
        (say("Distribution date"), long_date(distributed) if distributed else or_not_stated(None)),
        (say("Auditor"), or_not_stated(certificate.issuer)),
        (say("Data source"), or_not_stated(certificate.data_source)),
    )


def required_tables(audit: AuditRecord) -> list[LL144Table]:
    """Select the tables of sex and race/ethnicity, or all if either attribute is unknown."""
    if missing_tables_note(audit):
        return list(audit.ll144)
    crossed = set(audit.sex_and_race.crossed)
    return [table for table in audit.ll144 if crossed.issuperset(table.columns)]


def _strata_blocks(audit: AuditRecord) -> list[Block]:
    """Build the tables of each stratum or, if there are many, say where to find them."""
    by = safe_text(audit.columns.by or "")
    if len(audit.strata) <= FEW_STRATA or is_full_detail():
        return [
            _table(stratum.audit, table, column=by, stratum=safe_text(stratum.name))
            for stratum in audit.strata
            for table in required_tables(stratum.audit)
        ]
    elsewhere = say(
        "The tables for each {column} are in the spreadsheet and the JSON record.",
        column=by,
    )
    tables = [table for stratum in audit.strata for table in required_tables(stratum.audit)]
    if unsteady := sum(small_top_category(table) is not None for table in tables):
        warning = say(
            "In {part} of those {total} tables, a category of fewer than {people} has the highest "
            "rate, and so sets every ratio.",
            part=unsteady,
            total=len(tables),
            people=people(FEW_TO_SET_RATIOS),
        )
        elsewhere = join_sentences(elsewhere, warning, STEADIER_RATIOS())
    if not audit.policy.own_median:
        return [Paragraph(elsewhere)]
    cells = [
        Cell(text)
        for stratum in audit.strata
        for text in (safe_text(stratum.name), _own_median(stratum.audit.ll144[-1]))
    ]
    head = (by, say("Median")) * _MEDIANS_IN_A_ROW
    cells += [Cell("")] * (-len(cells) % len(head))
    rows = tuple(
        tuple(cells[start : start + len(head)]) for start in range(0, len(cells), len(head))
    )
    return [TableBlock(say("The median of each {column}", column=by), head, rows, elsewhere)]


def _own_median(table: LL144Table) -> str:
    """Write a stratum's median. One without scores has none, and its table holds everyone's."""
    return format_exact(table.median or 0) if _count_assessed(table) else ABSENT


def _table(audit: AuditRecord, table: LL144Table, **where: str) -> TableBlock:
    """Lay out one table with its title and notes. `where` names its column and stratum."""
    note = join_sentences(
        meaning_of_rate(audit, table, in_stratum=bool(where)),
        say("The impact ratio is a category’s rate over the highest rate."),
        left_out_note(audit, table),
        all_decided_note(audit, table),
        unsteady_ratios_note(audit, table),
    )
    title = _TITLES[table.rate, bool(where)](attribute=safe_text(table.attribute), **where)
    return rates_table(audit, table, title, note)


def rates_table(audit: AuditRecord, table: LL144Table, title: str, note: str) -> TableBlock:
    """Lay out a table's categories, counts, rates and ratios, under a given title and note."""
    if table.rate == "selection":
        head = say_as("number of people", "Selected"), say("Selection rate")
    elif audit.policy.lower_is_better:
        head = say("Below median"), say("Scoring rate")
    else:
        head = say("Above median"), say("Scoring rate")
    size = say("Applications") if _has_repeats(audit) else say("Applicants")
    columns = (say("Category"), size, *head, MEASURE_NAMES["impact_ratio"]())
    rough = any(category.count_range for category in table.categories)
    rows = tuple(_row(category, rough=rough) for category in table.categories)
    return TableBlock(title, columns, rows, note)


def _row(category: Category, *, rough: bool) -> tuple[Cell, ...]:
    """Lay out a category. In a `rough` table, rounded rates leave some counts open."""
    ratio, rate = _RATIO.point(category.impact_ratio), share(category.count, category.people)
    if ends := category.count_range:
        decimals = int(500 * (ends[1] - ends[0]) < category.people)
        rate = _ABOUT + Rounder(decimals, (0, 100)).percent(100 * (category.rate or 0))
    if rough and category.impact_ratio is not None:
        ratio = _ABOUT + _ROUGH_RATIO.point(category.impact_ratio)
    applicants = category.people
    selected = "–".join(map(format_integer, category.count_range or [category.count]))
    if category.no_outcome and not applicants:
        applicants, selected = category.no_outcome, say("not given")
    return (
        Cell(safe_text(category.name)),
        Cell(format_integer(applicants)),
        Cell(selected),
        Cell(rate),
        Cell(say_as("group", "excluded") if category.exclusion_reason else ratio),
    )
