"""A decision with several categories: each one's rate, and the distance between the shares."""

from fairreport.records.audit import Attribute, AuditRecord
from fairreport.report.document import Cell, Paragraph, Section, TableBlock
from fairreport.report.room import TABLE, choose, groups_of, rest_note
from fairreport.report.sections.details import (
    estimate_cell,
    intervals_note,
    other_pairs_of,
    pair_cell,
    row_name,
    side_by_side,
)
from fairreport.report.wording.catalog import joined, say, whole
from fairreport.report.wording.measures import MEASURES, as_shown
from fairreport.report.wording.rounding import ABSENT, share
from fairreport.report.wording.words import shown


def categories_section(audit: AuditRecord) -> Section:
    meaning = say(
        "The distance between two groups’ shares, or total variation, is the part of one group "
        "that would have to change category to match the other. Its estimate runs high in small "
        "groups, and the bounds allow for that."
    )
    tables = (table for each in audit.attributes for table in _tables(audit, each))
    title = say("The categories of {column}", column=shown(audit.columns.decision or ""))
    return Section(title, (Paragraph(meaning), *tables))


def _tables(audit: AuditRecord, attribute: Attribute) -> list[TableBlock]:
    pairs = (*audit.comparisons_of(attribute), *other_pairs_of(audit, attribute))
    chosen = choose(audit, pairs, TABLE)
    groups = groups_of(attribute, chosen)
    columns = [
        (
            shown(name),
            [
                Cell(share(*g.category_share(at)), whole(g.categories[at]))
                if g.categories
                else Cell(ABSENT)
                for g in groups
            ],
        )
        for at, name in enumerate(audit.outcome.categories)
    ]
    title = say("Each category’s rate by {attribute}", attribute=shown(attribute.name))
    names = say("Group"), [row_name(attribute, each) for each in groups]
    rates = side_by_side(title, names, columns, say("Beneath a rate is its number of people."))
    rows = tuple(
        (pair_cell(audit, each), estimate_cell(*as_shown(audit, each.variation)))
        for each in chosen.shown
        if each.variation
    )
    title = say("Distances by {attribute}", attribute=shown(attribute.name))
    head = say("Comparison"), MEASURES["total_variation"]()
    note = joined(intervals_note(audit, rows), rest_note(chosen))
    return [*rates, TableBlock(title, head, rows, note)]
