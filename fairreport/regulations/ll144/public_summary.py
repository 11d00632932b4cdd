"""The summary that Local Law 144 has an employer publish (6 RCNY 5-303(a)). It has no verdict."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby

from fairreport.errors import InputError, option, quoted
from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord
from fairreport.records.ordering import natural_key
from fairreport.regulations.ll144.record import LL144Table
from fairreport.regulations.ll144.section import (
    FEW_TO_SET_RATIOS,
    NO_PASS_MARK,
    STEADIER_RATIOS,
    all_decided_note,
    count_without_outcome,
    counted,
    exclusion_notes,
    heads,
    left_out_note,
    meaning_of_rate,
    missing_tables_note,
    particulars,
    rates_table,
    required_tables,
    size_note,
    size_of,
    small_top_category,
    unsteady_ratios_note,
)
from fairreport.report.document import Facts, Paragraph, TableBlock
from fairreport.report.sections.front_page import audit_title
from fairreport.report.style import DEFAULT_ACCENT, PAPERS, darken_for_text
from fairreport.report.truncation import FEW_STRATA
from fairreport.report.wording.caveats import caveat_sentence
from fairreport.report.wording.rounding import ABSENT
from fairreport.report.wording.translation import (
    Phrase,
    format_integer,
    join_sentences,
    say,
    say_as,
    use_language,
)
from fairreport.report.wording.words import join_list, people, safe_text
from fairreport.settings.base import name_key
from fairreport.settings.caveat_codes import ABOUT_GAPS

_USUAL_NAMES = ("sex", "gender", "race", "ethnicity", "race/ethnicity", "race_ethnicity")
_RATE_TITLES = {"selection": Phrase("Selection rates"), "scoring": Phrase("Scoring rates")}

_MARK = "†"

_MOST_IDENTIFIABLE = 2
_REQUIRED = {
    "data_source": "the source and explanation of the data",
    "distribution_date": "the tool's distribution date",
}


@dataclass(frozen=True)
class Part:
    """An audit, or one of its strata."""

    place: tuple[str, ...]
    """Its stage or title, and its stratum."""
    audit: AuditRecord
    by: str = ""
    stratum: str | None = None

    @property
    def in_stratum(self) -> bool:
        return self.stratum is not None


def _parts(certificate: CertificateRecord) -> list[Part]:
    """List the audits and strata that have the rule's tables. Raise if there are none."""
    parts = []
    for title, audit in certificate.titled_audits:
        place, by = _audit_label(certificate, title, audit), safe_text(audit.columns.by or "")
        parts.append(Part(place, audit))
        for stratum in audit.strata:
            label = say("{column}: {name}", column=by, name=safe_text(stratum.name))
            parts.append(Part((*place, label), stratum.audit, by, stratum.name))
    if not (tabled := [part for part in parts if part.audit.ll144]):
        raise InputError(
            "The summary is made of the tables of Local Law 144, and this certificate has none. "
            f"Audit with {option('profile', 'nyc-ll144')}, and without {option('weight')} "
            f"or {option('group_probabilities')}."
        )
    return tabled


def _published(certificate: CertificateRecord) -> list[Part]:
    """List the parts that the summary prints.

    Short of full detail, it has the strata only if they are few and expose nobody.
    """
    parts = _parts(certificate)
    strata = [part for part in parts if part.in_stratum]
    is_few = len({(part.by, part.stratum) for part in strata}) <= FEW_STRATA
    if certificate.detail == "full" or (is_few and not _small_cells(strata)):
        return parts
    return [part for part in parts if not part.in_stratum]


def _unprinted_note(parts: list[Part]) -> str:
    """Say where the tables of the strata are, for a summary that leaves them out."""
    split = [part.audit for part in parts if part.audit.strata]
    return join_sentences(
        *dict.fromkeys(
            say(
                "The tables here pool every {column} in the data ({number} in all). The audit also "
                "has these tables for each {column}. They are left to the certificate and its "
                "record, since they are many or could show the results of one or two people.",
                column=safe_text(audit.columns.by or ""),
                number=format_integer(len(audit.strata)),
            )
            for audit in split
            if not audit.columns.earlier_stages or audit is split[0]
        )
    )


def _audit_label(
    certificate: CertificateRecord, title: str | None, audit: AuditRecord
) -> tuple[str, ...]:
    """Name an audit by its stage or its title. A certificate's only audit gets no name."""
    if stages := audit.columns.audited_stages:
        name, number = title or audit.columns.decision or "", len(audit.columns.earlier_stages) + 1
        stage = Phrase("Stage {number} of {total}: {name}")
        return (stage(number=number, total=len(stages), name=safe_text(name)),)
    return (audit_title(audit, title),) if certificate.further_audits else ()


def _table_title(audit: AuditRecord, table: LL144Table) -> str:
    """Title a table in the rule's words.

    A column with an unusual name is named too, in case it means something else.
    """
    known, columns, name = audit.sex_and_race, table.columns, safe_text(table.attribute)
    usual = name_key(table.attribute) in _USUAL_NAMES
    if columns == known.crossed:
        return say("By sex and race/ethnicity")
    if columns == (known.sex,):
        return say("By sex") if usual else say("By sex ({column})", column=name)
    if columns == known.race and len(columns) == 1:
        return (
            say("By race/ethnicity") if usual else say("By race/ethnicity ({column})", column=name)
        )
    return say("By {attribute}", attribute=name)


@dataclass(frozen=True)
class Row:
    """One category's figures in a job's table."""

    name: str
    cells: tuple[tuple[str, ...], ...]
    """For each panel, its applicants, those counted, the rate and the ratio."""
    left_out: bool = False


@dataclass(frozen=True)
class RowGroup:
    """The rows of one of the rule's tables, such as that by sex, across all panels."""

    title: str
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class ColumnGroup:
    """A group of columns in a job's table: one kind of rate at one stage."""

    title: str
    subtitle: str
    head: tuple[str, ...]


@dataclass(frozen=True)
class Job:
    """The combined table of one stratum, which is usually a job."""

    name: str
    title: str
    panels: tuple[ColumnGroup, ...]
    bands: tuple[RowGroup, ...]
    note: str


@dataclass(frozen=True)
class Jobs:
    """The section that holds the table of each job."""

    title: str
    columns: str
    paragraphs: tuple[Paragraph, ...]
    each: tuple[Job, ...]


def _jobs_section(parts: list[Part]) -> Jobs | None:
    """Build the section of tables by job, or return None if there are no strata."""
    alike: dict[tuple[str, str, tuple[str, ...]], list[Part]] = {}
    for part in parts:
        if part.stratum is not None:
            titles = dict.fromkeys(_table_title(part.audit, t) for t in required_tables(part.audit))
            alike.setdefault((part.by, part.stratum, (*titles,)), []).append(part)
    if not alike:
        return None
    order = sorted(alike, key=lambda key: (key[0], natural_key(key[1])))
    columns = join_list(dict.fromkeys(by for by, _, _ in order))
    meaning = join_sentences(
        say("The counting is the same as in the tables for everyone."),
        say("A later stage counts only those who reached it.")
        * any(part.audit.columns.earlier_stages for part in parts),
        say(
            "Those of unknown category are in no rate. Nor are those with no decision or score, "
            "who are not counted as rejected. A dash for the applicants means that there are none."
        ),
    )
    return Jobs(
        title=say("The tables for each {column}", column=columns),
        columns=columns,
        paragraphs=(Paragraph(meaning),),
        each=tuple(_job(alike[key]) for key in order),
    )


def _job(parts: list[Part]) -> Job:
    """Build one job's table, with its stages and kinds of rate side by side."""
    sets = [
        (part, list(tables))
        for part in parts
        for _, tables in groupby(required_tables(part.audit), lambda table: table.rate)
    ]
    all_tables = [table for _, tables in sets for table in tables]
    medians = (
        meaning_of_rate(part.audit, tables[0], in_stratum=True)
        for part, tables in sets
        if tables[0].rate == "scoring"
    )
    unsteady = say(
        "{mark} The highest rate is that of fewer than {people}. It sets every ratio of its table, "
        "and chance can move it far.",
        mark=_MARK,
        people=people(FEW_TO_SET_RATIOS),
    )
    warning = join_sentences(unsteady, STEADIER_RATIOS()) * any(map(small_top_category, all_tables))
    titled = [
        {_table_title(part.audit, t): (part.audit, t) for t in tables} for part, tables in sets
    ]
    return Job(
        name=safe_text(parts[0].stratum or ""),
        title=parts[0].place[-1],
        panels=tuple(_panel(part, tables[0]) for part, tables in sets),
        bands=tuple(
            RowGroup(name, (*_rows([by_title[name] for by_title in titled]),)) for name in titled[0]
        ),
        note=join_sentences(*dict.fromkeys(medians), *exclusion_notes(*all_tables), warning),
    )


def _panel(part: Part, table: LL144Table) -> ColumnGroup:
    applicants, favored = rates_table(part.audit, table, "", "").head[1:3]
    return ColumnGroup(
        " · ".join((*part.place[:-1], _RATE_TITLES[table.rate]())),
        counted(part.audit, size_of(part.audit)),
        (applicants, favored, say_as("column", "Rate"), say("Impact ratio")),
    )


def _rows(tables: list[tuple[AuditRecord, LL144Table]]) -> Iterator[Row]:
    """Yield a row for each category across several tables, and rows for those left out."""
    panels = [dict(_cells(*table)) for table in tables]
    for name in sorted(dict.fromkeys(name for panel in panels for name in panel), key=natural_key):
        yield Row(name, tuple(panel.get(name, (ABSENT,) * 4) for panel in panels))
    unknown = (table.unknown for _, table in tables)
    yield Row(
        say("Unknown category"), tuple((format_integer(n), "", "", "") for n in unknown), True
    )
    if any(lacking := [count_without_outcome(*table) for table in tables]):
        yield Row(
            say("No decision or score"),
            tuple((format_integer(n), "", "", "") for n in lacking),
            True,
        )


def _cells(audit: AuditRecord, table: LL144Table) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield each category's name and cells, marking a highest rate that rests on few people."""
    highest = small_top_category(table)
    for category, row in zip(table.categories, rates_table(audit, table, "", "").rows, strict=True):
        name, *counts, ratio = (cell.text for cell in row)
        yield name, (*counts, _MARK * (category is highest) + ratio)


@dataclass(frozen=True)
class TableSet:
    """The tables for everyone, of one kind of rate at one stage."""

    title: str
    paragraphs: tuple[Paragraph, ...]
    singles: tuple[TableBlock, ...]
    crossed: tuple[TableBlock, ...]


@dataclass(frozen=True)
class PublicSummary:
    """The content of the summary, as its HTML and PDF templates read it."""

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


def _build_summary(certificate: CertificateRecord) -> PublicSummary:
    """Build the content of the summary from a certificate."""
    title, serial = safe_text(certificate.system or "") or say("Unnamed system"), certificate.serial
    parts = _published(certificate)
    jobs = _jobs_section(parts)
    period = [(say("Period audited"), safe_text(certificate.period))] if certificate.period else []
    meaning = join_sentences(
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
        else _unprinted_note(parts),
    )
    partial = (Paragraph(omission, say_as("audit", "Partial.")) for omission in _omissions(parts))
    return PublicSummary(
        kicker=say("New York City Local Law 144: summary of results"),
        title=title,
        author=safe_text(certificate.issuer or ""),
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
        sets=tuple(
            table_set for part in parts if not part.in_stratum for table_set in _table_sets(part)
        ),
        jobs=jobs,
        logo=certificate.logo or "",
        accent=certificate.accent or DEFAULT_ACCENT,
        title_color=darken_for_text(certificate.accent or DEFAULT_ACCENT),
        paper=PAPERS[certificate.paper or "letter"],
    )


def _omissions(parts: list[Part]) -> list[str]:
    """List the tables and stages that the summary lacks, as sentences."""
    audits = [part for part in parts if not part.in_stratum]
    sentences = [
        say("{place}: {text}", place=part.place[0], text=text)
        if part.place and len({missing_tables_note(other.audit) for other in audits}) > 1
        else text
        for part in audits
        if (text := missing_tables_note(part.audit))
    ]
    stages = (part.audit.columns for part in audits if part.audit.columns.stage)
    present = {(stage.audited_stages, len(stage.earlier_stages)) for stage in stages}
    absent = [
        name
        for process, _ in sorted(present)
        for position, name in enumerate(process)
        if (process, position) not in present
    ]
    if absent:
        names = join_list(map(safe_text, dict.fromkeys(absent)), 50)
        sentences.append(say("These stages are not included: {stages}.", stages=names))
    return list(dict.fromkeys(sentences))


def _table_sets(part: Part) -> Iterator[TableSet]:
    """Yield an audit's tables, grouped by their kind of rate."""
    audit = part.audit
    for rate, alike in groupby(required_tables(audit), lambda table: table.rate):
        tables = list(alike)
        meaning = meaning_of_rate(audit, tables[0])
        text = join_sentences(*_who_is_counted(part), meaning, all_decided_note(audit, *tables))
        yield TableSet(
            title=" · ".join((*part.place, _RATE_TITLES[rate]())),
            paragraphs=(Paragraph(text),),
            singles=tuple(_table(audit, t) for t in tables if len(t.columns) == 1),
            crossed=tuple(_table(audit, t) for t in tables if len(t.columns) > 1),
        )


def _who_is_counted(part: Part) -> Iterator[str]:
    """Yield sentences on whom an audit's tables count."""
    audit, by = part.audit, part.audit.columns.by
    yield size_note(audit)
    for caveat in audit.caveats:
        if caveat.code == "rows_filtered":
            conditions = (say("“{text}”", text=safe_text(name)) for name in caveat.names)
            yield say(
                "Only rows with {conditions} were audited, which leaves out {others}.",
                conditions=join_list(conditions, 50),
                others=counted(audit, caveat.count or 0),
            )
        elif caveat.code in ("merged_groups", "counts_from_rates"):
            yield caveat_sentence(audit, caveat)
    if audit.strata and (rest := size_of(audit) - sum(size_of(s.audit) for s in audit.strata)):
        unplaced = Phrase("Of unknown {column}, and so only in these tables: {people}.")
        yield unplaced(column=safe_text(by or ""), people=counted(audit, rest))


def _table(audit: AuditRecord, table: LL144Table) -> TableBlock:
    note = join_sentences(left_out_note(audit, table), unsteady_ratios_note(audit, table))
    return rates_table(audit, table, _table_title(audit, table), note)


def cautions(certificate: CertificateRecord) -> list[str]:
    """List the reasons to hold the summary back. Options are marked as in an error's message."""
    parts = _published(certificate)
    messages = [_small_cells_caution(cells)] if (cells := _small_cells(parts)) else []
    if len(cells) > len(_small_cells([part for part in parts if not part.in_stratum])):
        messages += [
            f"The tables for each value of {option('by')} add to these. To leave them to the "
            f"certificate, pass {option('detail', 'standard')}."
        ]
    messages += _small_highest_caution(parts)
    messages += (
        f"The rule requires {what}, and the summary says “Not stated”. Give {option(setting)}."
        for setting, what in _REQUIRED.items()
        if getattr(certificate, setting) is None
    )
    messages += (f"The summary is marked as partial. {omission}" for omission in _omissions(parts))
    if not all(part.audit.sex_and_race.crossed for part in parts):
        messages += [
            f"Audit sex and race/ethnicity together as {option('group')}. If they are there under "
            f"other names, give {option('sex_column')} and {option('race_column')}."
        ]
    messages += (
        f"The rule asks for each of its categories, and {option('merge')} joins some groups of "
        f"{quoted(caveat.attribute)}. Keep it only where they are one category of the rule."
        for part in parts
        for caveat in part.audit.caveats
        if caveat.code == "merged_groups"
        and caveat.attribute in (part.audit.sex_and_race.sex, *part.audit.sex_and_race.race)
    )
    messages += (
        f"The summary's numbers may be misread from the data. {caveat_sentence(part.audit, doubt)}"
        for part in parts
        if not part.in_stratum
        for doubt in part.audit.caveats
        if doubt.code == "side_assumed"
        or (doubt in part.audit.open_doubts and doubt.code not in ABOUT_GAPS)
    )
    return list(dict.fromkeys(messages))


def _small_cells(parts: list[Part]) -> list[str]:
    """Name the categories so small that a reader could trace their results to a person."""
    cells = (
        f"{safe_text(category.name)} ({'; '.join((*part.place, people(heads(category))))})"
        for part in parts
        for table in required_tables(part.audit)
        for category in table.categories
        if 0 < heads(category) <= _MOST_IDENTIFIABLE
    )
    return list(dict.fromkeys(cells))


def _small_cells_caution(cells: list[str]) -> str:
    number = "1 category" if len(cells) == 1 else f"{len(cells):,} categories"
    return (
        f"The summary has {number} of one or two people, whose results a reader could trace to "
        f"them: {join_list(cells, 5)}. The rule asks for every category's number and rate, also an "
        "excluded one's, so none is hidden. Pool more jobs or periods, or take advice before you "
        "publish."
    )


def _small_highest_caution(parts: list[Part]) -> list[str]:
    """Warn of the tables whose highest rate, and so every ratio, rests on few people."""
    tables = [table for part in parts for table in required_tables(part.audit)]
    highest = [category for category in map(small_top_category, tables) if category]
    if not highest:
        return []
    names = [
        safe_text(name) for name, _ in Counter(category.name for category in highest).most_common()
    ]
    tiny = sum(heads(category) <= _MOST_IDENTIFIABLE for category in highest)
    return [
        f"In {len(highest):,} of the summary's {len(tables):,} tables, the highest rate is that of "
        f"fewer than {FEW_TO_SET_RATIOS} people{f' (in {tiny:,}, of one or two)' * bool(tiny)}, "
        f"who then set every ratio: {join_list(names, 4)}. That follows the rule, and the summary "
        f"marks each. If a category is under 2% of all applicants, {option('exclude')} takes it "
        "out of the ratios. Otherwise pool more jobs or periods."
    ]


def summary_html(certificate: CertificateRecord) -> bytes:
    from fairreport.report.writers.html import environment

    template = environment().get_template("publication/summary.html")
    with use_language(certificate.language):
        return template.render(document=_build_summary(certificate)).encode()


def summary_pdf(certificate: CertificateRecord) -> bytes:
    from fairreport.report.writers.pdf import typeset

    with use_language(certificate.language):
        return typeset("publication/summary.typ", _build_summary(certificate), certificate)


SUMMARY_FORMATS: dict[str, Callable[[CertificateRecord], bytes]] = {
    ".pdf": summary_pdf,
    ".html": summary_html,
}
