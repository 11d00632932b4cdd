"""What to know before a summary is published. These are for its issuer, and are not in it."""

from collections import Counter

from fairreport.errors import option, quoted
from fairreport.records.caveats import ABOUT_GAPS
from fairreport.records.certificate import CertificateRecord
from fairreport.report.publication.content import omissions
from fairreport.report.publication.parts import Part, parts_of
from fairreport.report.sections.ll144 import required_tables
from fairreport.report.wording.caveats.sentences import caveat_sentence
from fairreport.report.wording.ll144_sentences import FEW_TO_SET_RATIOS, small_highest
from fairreport.report.wording.words import people, series, shown

_MOST_IDENTIFIABLE = 2
_REQUIRED = {
    "data_source": "the source and explanation of the data",
    "distribution_date": "the tool's distribution date",
}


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
    if not all(each.audit.sex_and_race.crossed for each in parts):
        said += [
            f"Audit sex and race/ethnicity together as {option('group')}. If they are there under "
            f"other names, give {option('sex_column')} and {option('race_column')}."
        ]
    said += (
        f"The rule asks for each of its categories, and {option('merge')} joins some groups of "
        f"{quoted(caveat.attribute)}. Keep it only where they are one category of the rule."
        for each in parts
        for caveat in each.audit.caveats
        if caveat.code == "merged_groups"
        and caveat.attribute in (each.audit.sex_and_race.sex, *each.audit.sex_and_race.race)
    )
    said += (
        f"The summary's numbers may be misread from the data. {caveat_sentence(each.audit, doubt)}"
        for each in parts
        if not each.in_stratum
        for doubt in each.audit.caveats
        if doubt.code == "side_assumed"
        or (doubt in each.audit.open_doubts and doubt.code not in ABOUT_GAPS)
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
