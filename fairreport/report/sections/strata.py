"""The audit within each value of the `by` column: one table for all, and the worst in detail."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from fairreport.records.audit import AuditRecord, Stratum
from fairreport.records.findings import Caveat, Verdict
from fairreport.report.document import Block, Bullets, Card, Cell, Paragraph, Section, TableBlock
from fairreport.report.sections.details import (
    figure_cells,
    figure_heads,
    intervals_note,
    pair_cell,
)
from fairreport.report.sections.forest_plot import forest_plot
from fairreport.report.sections.labels import label_verdicts
from fairreport.report.sections.open_questions import reason_without_names, verdict_reason
from fairreport.report.sections.verdict import banner
from fairreport.report.truncation import (
    FEW_STRATA,
    WORST_FIRST,
    LengthCap,
    by_concern,
    count_verdicts,
    is_full_detail,
    is_standard_detail,
    split_kept,
    strata_by_concern,
)
from fairreport.report.wording.caveats import caveat_sentence
from fairreport.report.wording.rounding import ABSENT
from fairreport.report.wording.translation import format_integer, join_sentences, say, say_count
from fairreport.report.wording.words import badge, join_list, people_or_ids, safe_text, size_heading

_MOST_ON_PAGE_ONE = 6
_TABLE_CAP = LengthCap(60, 40)
_FOREST_CAP = LengthCap(12, 8)
_MOST_REPEATED = 24


def repeats_sections(audit: AuditRecord) -> bool:
    """Tell whether each stratum has its own tables, as on a screen when they are few and small."""
    if is_full_detail() or is_standard_detail():
        return is_full_detail()
    comparisons = sum(len(stratum.audit.comparisons) for stratum in audit.strata)
    return len(audit.strata) <= FEW_STRATA and comparisons <= _MOST_REPEATED


def strata_verdicts(audit: AuditRecord) -> TableBlock | None:
    """Tabulate the strata's verdicts for page one, grouped by verdict if they are many."""
    if not audit.strata:
        return None
    by = safe_text(audit.columns.by or "")
    title = say("Verdict by {column}", column=by)
    if len(audit.strata) > _MOST_ON_PAGE_ONE:
        head = (say("Verdict"), say("How many"), size_heading(audit), say("Which, the worst first"))
        return TableBlock(title, head, tuple(_rows_by_verdict(audit)), prose=3)
    parts = [(say("Everyone together"), audit.pooled)]
    parts += [(safe_text(stratum.name), stratum.audit) for stratum in strata_by_concern(audit)]
    rows = tuple(
        (
            Cell(name),
            Cell(format_integer(part.rows.used)),
            Cell("", badge=badge(part.verdict)),
            Cell(verdict_reason(part)),
        )
        for name, part in parts
    )
    return TableBlock(title, (by, size_heading(audit), say("Verdict"), say("Why")), rows, prose=3)


def _rows_by_verdict(audit: AuditRecord) -> Iterator[tuple[Cell, ...]]:
    ranked = strata_by_concern(audit)
    for verdict in WORST_FIRST:
        if strata := [stratum for stratum in ranked if stratum.audit.verdict is verdict]:
            yield (
                Cell("", badge=badge(verdict)),
                Cell(say("{part} of {total}", part=len(strata), total=len(ranked))),
                Cell(format_integer(sum(stratum.audit.rows.used for stratum in strata))),
                Cell(join_list((safe_text(stratum.name) for stratum in strata), most=10)),
            )


def all_strata_table(audit: AuditRecord, *, narrow: bool = False) -> TableBlock:
    """Tabulate each stratum's verdict and its comparison of most concern."""
    by, ranked = safe_text(audit.columns.by or ""), strata_by_concern(audit)
    outside = sum(stratum.audit.verdict is Verdict.OUTSIDE for stratum in ranked)
    chosen = split_kept(audit.strata, ranked[: max(outside, _TABLE_CAP.size(audit, len(ranked)))])
    rows = tuple(map(_narrow_row if narrow else _stratum_row, chosen.shown))
    rest = say_count(
        "Not shown here: {count} more ({verdicts}). The spreadsheet and the JSON have them all.",
        "Not shown here: {count} more ({verdicts}). The spreadsheet and the JSON have them all.",
        len(chosen.rest),
        verdicts=count_verdicts(stratum.audit.verdict for stratum in chosen.rest),
    )
    head = (
        by,
        say("Verdict"),
        say("Comparison of most concern"),
        *figure_heads(audit),
    )
    note = join_sentences(
        rest * bool(chosen.rest), intervals_note(audit, (row[2:] for row in rows))
    )
    return TableBlock(say("Each {column} at a glance", column=by), head, rows, note, prose=2)


def _narrow_row(stratum: Stratum) -> tuple[Cell, ...]:
    """Make a stratum's row without bounds, and with a reason only if it has no comparison."""
    name, verdict, pair, *estimates = _stratum_row(stratum)
    return (
        name,
        Cell("", badge=verdict.badge),
        pair if pair.text != ABSENT else Cell(verdict.detail),
        *(Cell(estimate.text) for estimate in estimates),
    )


def strata_in_brief(audit: AuditRecord) -> Section:
    """Make the terminal's section on many strata, which has only their table."""
    by = safe_text(audit.columns.by or "")
    elsewhere = say(
        "These are estimates. The certificate has their likely ranges, and the worst in detail. "
        "The spreadsheet has every finding (-o tables.xlsx)."
    )
    blocks = all_strata_table(audit, narrow=True), Paragraph(elsewhere, quiet=True)
    return Section(say("The audit for each {column}", column=by), blocks)


def _stratum_row(stratum: Stratum) -> tuple[Cell, ...]:
    part = stratum.audit
    worst = by_concern(part, part.all_comparisons)[0]
    return (
        Cell(safe_text(stratum.name), people_or_ids(part, part.rows.used)),
        Cell("", reason_without_names(part), badge(part.verdict)),
        pair_cell(part, worst)
        if any(f.interval or f.withheld for f in worst.findings)
        else Cell(ABSENT),
        *figure_cells(part, worst),
    )


def strata_section(audit: AuditRecord) -> Section:
    by, ranked = safe_text(audit.columns.by or ""), strata_by_concern(audit)
    meaning = say(
        "The audit is repeated for each {column}, because putting everyone together can hide a "
        "gap or invent one. Each counts toward the verdict.",
        column=by,
    )
    if is_standard_detail():
        ranked = [stratum for stratum in ranked if stratum.audit.verdict is not Verdict.WITHIN]
    # A stratum with many groups takes most of a page.
    cap = LengthCap(FEW_STRATA, 3 if len(audit.comparisons) <= 4 else 2)
    detailed = split_kept(audit.strata, ranked[: cap.size(audit, len(ranked))])
    blocks: list[Block] = [Paragraph(meaning)]
    if detailed.rest:
        blocks.append(all_strata_table(audit))
    if not repeats_sections(audit):
        elsewhere = say("The spreadsheet has every figure and note for each {column}.", column=by)
        blocks.append(Paragraph(elsewhere, quiet=True))
    for stratum in detailed.shown:
        blocks += _stratum_blocks(audit, stratum)
    if len(audit.strata) <= FEW_STRATA:
        blocks += (notes for stratum in detailed.rest for notes in _notes(audit, stratum))
    return Section(say("The audit for each {column}", column=by), tuple(blocks))


def _name(audit: AuditRecord, stratum: Stratum) -> str:
    return f"{safe_text(audit.columns.by or '')}: {safe_text(stratum.name)}"


def _stratum_blocks(audit: AuditRecord, stratum: Stratum) -> Iterator[Block]:
    part, name = stratum.audit, _name(audit, stratum)
    verdict = banner(part, audit.caveats)
    yield Card(name, verdict.badge, (Paragraph(verdict.sentence), *verdict.paragraphs))
    yield replace(
        forest_plot(part, _FOREST_CAP), title=say("The groups in {stratum}", stratum=name)
    )
    yield from filter(None, [label_verdicts(part)])
    yield from _notes(audit, stratum, part.open_doubts)


def _notes(audit: AuditRecord, stratum: Stratum, said: Iterable[Caveat] = ()) -> Iterator[Bullets]:
    """Yield a stratum's notes, without those of the whole audit or those already said."""
    part, known = stratum.audit, (*audit.caveats, *said)
    if sentences := tuple(caveat_sentence(part, c) for c in part.caveats if c not in known):
        yield Bullets(say("Notes on {subject}", subject=_name(audit, stratum)), sentences)
