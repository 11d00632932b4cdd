"""The section on lists: how groups were compared on them, and each group's exposure by rank."""

from fairreport.records.audit import Attribute, AuditRecord
from fairreport.records.ranks import FIRST_RANKS
from fairreport.report.document import Cell, Paragraph, Section, TableBlock
from fairreport.report.sections.details import (
    estimate_cell,
    intervals_note,
    pair_cell,
    row_name,
)
from fairreport.report.truncation import choose_for_detail, groups_of, rest_note
from fairreport.report.wording.rounding import ABSENT, Rounder, share
from fairreport.report.wording.terms import in_percent, rate_words
from fairreport.report.wording.translation import join_sentences, say, say_count
from fairreport.report.wording.words import has_outcome, safe_text


def ranks_section(audit: AuditRecord) -> Section:
    """Make the section on people who compete on lists."""
    assert audit.design
    lists = say_count(
        "The data have {count} list, by {column}.",
        "The data have {count} lists, by {column}.",
        audit.design.lists,
        column=safe_text(audit.columns.ranked_within or ""),
    )
    method = say(
        "A place is harder to get on a crowded list, so each group is compared with the people of "
        "the comparison group who are on the same lists. People on one list compete, so the "
        "likely ranges depend on the number of lists, and not only of people."
    )
    tables = (_rates_table(audit), *(_exposure_table(audit, a) for a in audit.attributes))
    return Section(
        say("Lists and ranks"),
        (Paragraph(join_sentences(lists, method)), *(table for table in tables if table.rows)),
    )


def _rates_table(audit: AuditRecord) -> TableBlock:
    """Set each pair's rates on the same lists beside their plain rates."""
    matched = (c for c in audit.comparisons if c.matching and has_outcome(audit))
    rows, chosen = [], choose_for_detail(audit, matched)
    for comparison in chosen.shown:
        plain = map(
            audit.attribute(comparison.attribute).group, (comparison.group, comparison.reference)
        )
        cells = []
        for pair in (audit.groups_in(comparison), plain):
            own, other = (share(*g.favorable_share) if g.has_rate else ABSENT for g in pair)
            cells.append(Cell(say("{own} against {other}", own=own, other=other)))
        if comparison.matching and comparison.matching.group:
            rows.append((pair_cell(audit, comparison), *cells))
    head = (say("Comparison"), say("On the same lists"), say("On all their lists"))
    note = say("The verdict rests on the rates on the same lists.")
    return TableBlock(
        rate_words(audit).name(), head, tuple(rows), join_sentences(note, rest_note(chosen))
    )


def _exposure_table(audit: AuditRecord, attribute: Attribute) -> TableBlock:
    """Tabulate how high each group of an attribute stands."""
    rows, chosen = [], choose_for_detail(audit, audit.comparisons_of(attribute))
    for group in groups_of(attribute, chosen):
        if exposure := group.exposure:
            shares = (estimate_cell(in_percent(at), Rounder(1)) for at in exposure.first_ranks)
            mean, by_chance = estimate_cell(exposure.mean, Rounder(3)), exposure.by_chance
            rows.append(
                (row_name(attribute, group), mean, Cell(Rounder(3).point(by_chance)), *shares)
            )
    head = (
        say("Group"),
        say("Exposure"),
        say("In random order"),
        say("Ranked first (%)"),
        *(say("In the first {rank} (%)", rank=rank) for rank in FIRST_RANKS[1:]),
    )
    meaning = say(
        "Exposure is the average attention that a rank gets: 1 for the first, 0.5 for the third "
        "and 0.25 for the fifteenth. Beside it is what the group would get if its own lists were "
        "shuffled. Tied people share their ranks. No verdict rests on this table."
    )
    note = join_sentences(meaning, intervals_note(audit, rows), rest_note(chosen))
    title = say("Exposure by rank, by {attribute}", attribute=safe_text(attribute.name))
    return TableBlock(title, head, tuple(rows), note)
