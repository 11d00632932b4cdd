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
    exclusions,
    left_out,
    meaning_of_rate,
    none_undecided,
    particulars,
    rates_table,
    required_tables,
    small_highest,
    unsteady_ratios,
    what_is_missing,
    who_reached,
    without_outcome,
)
from fairreport.report.document import Facts, Paragraph, TableBlock
from fairreport.report.sections.front_page import audit_title
from fairreport.report.style import DEFAULT_ACCENT, PAPERS, legible
from fairreport.report.wording.caveats import caveat_sentence
from fairreport.report.wording.rounding import ABSENT
from fairreport.report.wording.translation import Phrase, joined, say, say_as, speaking, whole
from fairreport.report.wording.words import people, series, shown
from fairreport.settings.base import name_key
from fairreport.settings.caveat_codes import ABOUT_GAPS

_USUAL_NAMES = ("sex", "gender", "race", "ethnicity", "race/ethnicity", "race_ethnicity")
RATES = {"selection": Phrase("Selection rates"), "scoring": Phrase("Scoring rates")}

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


def parts_of(certificate: CertificateRecord) -> list[Part]:
    parts = []
    for title, audit in certificate.titled_audits:
        place, by = _name(certificate, title, audit), shown(audit.columns.by or "")
        parts.append(Part(place, audit))
        for each in audit.strata:
            stratum = say("{column}: {name}", column=by, name=shown(each.name))
            parts.append(Part((*place, stratum), each.audit, by, each.name))
    if not (tabled := [part for part in parts if part.audit.ll144]):
        raise InputError(
            "The summary is made of the tables of Local Law 144, and this certificate has none. "
            f"Audit with {option('profile', 'nyc-ll144')}, and without {option('weight')}, "
            f"{option('person')} or {option('group_probabilities')}."
        )
    return tabled


def _name(certificate: CertificateRecord, title: str | None, audit: AuditRecord) -> tuple[str, ...]:
    if stages := audit.columns.stage:
        name, number = title or audit.columns.decision or "", len(audit.columns.earlier_stages) + 1
        stage = Phrase("Stage {number} of {total}: {name}")
        return (stage(number=number, total=len(stages), name=shown(name)),)
    return (audit_title(audit, title),) if certificate.further_audits else ()


def table_title(audit: AuditRecord, table: LL144Table) -> str:
    """In the rule's words. An unusual column is named too, in case it means something else."""
    found, columns, name = audit.sex_and_race, table.columns, shown(table.attribute)
    usual = name_key(table.attribute) in _USUAL_NAMES
    if columns == found.crossed:
        return say("By sex and race/ethnicity")
    if columns == (found.sex,):
        return say("By sex") if usual else say("By sex ({column})", column=name)
    if columns == found.race and len(columns) == 1:
        return (
            say("By race/ethnicity") if usual else say("By race/ethnicity ({column})", column=name)
        )
    return say("By {attribute}", attribute=name)


@dataclass(frozen=True)
class Row:
    name: str
    cells: tuple[tuple[str, ...], ...]
    """For each panel, its applicants, those counted, the rate and the ratio."""
    left_out: bool = False


@dataclass(frozen=True)
class Band:
    """One of the rule's tables."""

    title: str
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class Panel:
    """One kind of rate at one stage."""

    title: str
    subtitle: str
    head: tuple[str, ...]


@dataclass(frozen=True)
class Job:
    name: str
    title: str
    panels: tuple[Panel, ...]
    bands: tuple[Band, ...]
    note: str


@dataclass(frozen=True)
class Jobs:
    title: str
    columns: str
    paragraphs: tuple[Paragraph, ...]
    each: tuple[Job, ...]


def jobs_of(parts: list[Part]) -> Jobs | None:
    alike: dict[tuple[str, str, tuple[str, ...]], list[Part]] = {}
    for part in parts:
        if part.stratum is not None:
            titles = dict.fromkeys(table_title(part.audit, t) for t in required_tables(part.audit))
            alike.setdefault((part.by, part.stratum, (*titles,)), []).append(part)
    if not alike:
        return None
    order = sorted(alike, key=lambda key: (key[0], natural_key(key[1])))
    columns = series(dict.fromkeys(by for by, _, _ in order))
    meaning = joined(
        say("People are counted as in the tables for everyone."),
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
    sets = [
        (part, list(tables))
        for part in parts
        for _, tables in groupby(required_tables(part.audit), lambda each: each.rate)
    ]
    every = [table for _, tables in sets for table in tables]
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
    warning = joined(unsteady, STEADIER_RATIOS()) * any(map(small_highest, every))
    titled = [
        {table_title(part.audit, t): (part.audit, t) for t in tables} for part, tables in sets
    ]
    return Job(
        name=shown(parts[0].stratum or ""),
        title=parts[0].place[-1],
        panels=tuple(_panel(part, tables[0]) for part, tables in sets),
        bands=tuple(Band(name, (*_rows([each[name] for each in titled]),)) for name in titled[0]),
        note=joined(*dict.fromkeys(medians), *exclusions(*every), warning),
    )


def _panel(part: Part, table: LL144Table) -> Panel:
    applicants, counted = rates_table(part.audit, table, "", "").head[1:3]
    return Panel(
        " · ".join((*part.place[:-1], RATES[table.rate]())),
        people(part.audit.rows.read),
        (applicants, counted, say_as("column", "Rate"), say("Impact ratio")),
    )


def _rows(tables: list[tuple[AuditRecord, LL144Table]]) -> Iterator[Row]:
    panels = [dict(_cells(*table)) for table in tables]
    for name in sorted(dict.fromkeys(name for panel in panels for name in panel), key=natural_key):
        yield Row(name, tuple(panel.get(name, (ABSENT,) * 4) for panel in panels))
    unknown = (table.unknown for _, table in tables)
    yield Row(say("Unknown category"), tuple((whole(n), "", "", "") for n in unknown), True)
    if any(lacking := [without_outcome(*table) for table in tables]):
        yield Row(say("No decision or score"), tuple((whole(n), "", "", "") for n in lacking), True)


def _cells(audit: AuditRecord, table: LL144Table) -> Iterator[tuple[str, tuple[str, ...]]]:
    highest = small_highest(table)
    for category, row in zip(table.categories, rates_table(audit, table, "", "").rows, strict=True):
        name, *counts, ratio = (cell.text for cell in row)
        yield name, (*counts, _MARK * (category is highest) + ratio)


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
    audits = [part for part in parts if not part.in_stratum]
    said = [
        say("{place}: {text}", place=audit.place[0], text=text)
        if audit.place and len({what_is_missing(other.audit) for other in audits}) > 1
        else text
        for audit in audits
        if (text := what_is_missing(audit.audit))
    ]
    stages = (part.audit.columns for part in audits if part.audit.columns.stage)
    held = {(stage.stage, len(stage.earlier_stages)) for stage in stages}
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


def cautions(certificate: CertificateRecord) -> list[str]:
    """Options are marked in them as in an error's message."""
    parts = parts_of(certificate)
    said = [_of_small_cells(cells)] if (cells := _small_cells(parts)) else []
    said += _of_small_highest(parts)
    said += (
        f"The rule requires {what}, and the summary says “Not stated”. Give {option(setting)}."
        for setting, what in _REQUIRED.items()
        if getattr(certificate, setting) is None
    )
    said += (f"The summary is marked as partial. {each}" for each in omissions(parts))
    if not all(part.audit.sex_and_race.crossed for part in parts):
        said += [
            f"Audit sex and race/ethnicity together as {option('group')}. If they are there under "
            f"other names, give {option('sex_column')} and {option('race_column')}."
        ]
    said += (
        f"The rule asks for each of its categories, and {option('merge')} joins some groups of "
        f"{quoted(caveat.attribute)}. Keep it only where they are one category of the rule."
        for part in parts
        for caveat in part.audit.caveats
        if caveat.code == "merged_groups"
        and caveat.attribute in (part.audit.sex_and_race.sex, *part.audit.sex_and_race.race)
    )
    said += (
        f"The summary's numbers may be misread from the data. {caveat_sentence(part.audit, doubt)}"
        for part in parts
        if not part.in_stratum
        for doubt in part.audit.caveats
        if doubt.code == "side_assumed"
        or (doubt in part.audit.open_doubts and doubt.code not in ABOUT_GAPS)
    )
    return list(dict.fromkeys(said))


def _small_cells(parts: list[Part]) -> list[str]:
    cells = (
        f"{shown(category.name)} ({'; '.join((*part.place, people(category.people)))})"
        for part in parts
        for table in required_tables(part.audit)
        for category in table.categories
        if 0 < category.people <= _MOST_IDENTIFIABLE
    )
    return list(dict.fromkeys(cells))


def _of_small_cells(cells: list[str]) -> str:
    number = "1 category" if len(cells) == 1 else f"{len(cells):,} categories"
    return (
        f"The summary has {number} of one or two people, whose results a reader could trace to "
        f"them: {series(cells, 5)}. The rule asks for every category's number and rate, also an "
        "excluded one's, so none is hidden. Pool more jobs or periods, or take advice before you "
        "publish."
    )


def _of_small_highest(parts: list[Part]) -> list[str]:
    tables = [table for part in parts for table in required_tables(part.audit)]
    found = [each for each in map(small_highest, tables) if each]
    if not found:
        return []
    names = [shown(name) for name, _ in Counter(each.name for each in found).most_common()]
    tiny = sum(each.people <= _MOST_IDENTIFIABLE for each in found)
    return [
        f"In {len(found):,} of the summary's {len(tables):,} tables, the highest rate is that of "
        f"fewer than {FEW_TO_SET_RATIOS} people{f' (in {tiny:,}, of one or two)' * bool(tiny)}, "
        f"who then set every ratio: {series(names, 4)}. That follows the rule, and the summary "
        f"marks each. If a category is under 2% of all applicants, {option('exclude')} takes it "
        "out of the ratios. Otherwise pool more jobs or periods."
    ]


def summary_html(certificate: CertificateRecord) -> bytes:
    from fairreport.report.writers.html import environment

    template = environment().get_template("publication/summary.html")
    with speaking(certificate.language):
        return template.render(document=publication(certificate)).encode()


def summary_pdf(certificate: CertificateRecord) -> bytes:
    from fairreport.report.writers.pdf import typeset

    with speaking(certificate.language):
        return typeset("publication/summary.typ", publication(certificate), certificate)


SUMMARY_FORMATS: dict[str, Callable[[CertificateRecord], bytes]] = {
    ".pdf": summary_pdf,
    ".html": summary_html,
}
