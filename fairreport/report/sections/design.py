"""The section on a design: its other estimates, its matching and its calibration."""

import math
from collections.abc import Iterator, Sequence

from fairreport.records.audit import AuditRecord, Control, Design
from fairreport.records.findings import Alternative, Comparison, Verdict
from fairreport.report.document import Block, Cell, Facts, Paragraph, Section, TableBlock
from fairreport.report.sections.details import (
    figure_cells,
    figure_heads,
    intervals_note,
    pair_cell,
)
from fairreport.report.truncation import (
    WIDE_TABLES_CAP,
    choose_comparisons,
    choose_for_detail,
    is_standard_detail,
    rest_note,
)
from fairreport.report.wording.findings import alternative, capitalized
from fairreport.report.wording.ranks import only_lists_held_equal
from fairreport.report.wording.rounding import (
    ABSENT,
    Rounder,
    format_range,
    percent,
    pvalue,
    share,
)
from fairreport.report.wording.scope import SECTION_NAMES
from fairreport.report.wording.terms import MEASURE_NAMES, in_printed_units, measure_name
from fairreport.report.wording.translation import (
    Phrase,
    format_integer,
    join_sentences,
    say,
    say_count,
)
from fairreport.report.wording.words import has_outcome, join_list, people, people_or_ids, safe_text

_BASES = {
    "raw": Phrase("with nothing held equal"),
    "held equal": Phrase("with the factors held equal"),
    "weighted": Phrase("counting people by their probability"),
    "linear": Phrase("from the trend in the probabilities"),
    "corrected": Phrase("corrected by those of known group"),
}
_ON_LISTS = {"raw": Phrase("on all their lists"), "held equal": Phrase("on the same lists")}
_BIN_WIDTH = 0.2
_MISSING_CODES = {
    "unknown_group",
    *(f"missing_{kind}" for kind in ("scores", "decisions", "labels", "controls")),
}


def design_section(audit: AuditRecord) -> Section:
    """Make the section on how weights, IDs, controls or probabilities were allowed for."""
    design = audit.design
    assert design
    blocks: list[Block] = [*_design_paragraphs(audit)]
    if design.controls and not is_standard_detail():
        blocks.append(Facts(tuple((safe_text(c.name), _levels(c)) for c in design.controls)))
    tables = [
        _alternatives_table(audit),
        _other_limits_table(audit),
        _matching_table(audit),
        _calibration_table(design),
    ]
    blocks += (table for table in tables if table.rows)
    left_out = [name for name in design.left_out if has_outcome(audit) or name != "unknown_range"]
    if left_out and not is_standard_detail():
        names = join_list(((SECTION_NAMES | MEASURE_NAMES)[name]() for name in left_out), 20)
        sentence = say("These cannot be worked out for such data: {names}.", names=names)
        blocks.append(Paragraph(sentence, say("Left out.")))
    return Section(say("How the groups were compared"), tuple(blocks))


def _levels(control: Control) -> str:
    if control.balanced:
        return say("An amount, which is balanced without bands.")
    return join_list(map(safe_text, control.levels), 12, len(control.levels) + control.rare_levels)


def _alternatives_table(audit: AuditRecord) -> TableBlock:
    bases = _BASES | _ON_LISTS if only_lists_held_equal(audit) else _BASES
    rows, chosen = [], choose_for_detail(audit, (c for c in audit.comparisons if c.alternatives))
    for comparison in chosen.shown:
        estimates: list[tuple[str, Comparison | Alternative]] = [
            (bases[other.basis](), other) for other in comparison.alternatives
        ]
        if comparison.matching and len(comparison.alternatives) == 1:
            estimates.append((bases["held equal"](), comparison))
        rows += [
            (pair_cell(audit, comparison), Cell(basis), *figure_cells(audit, figures))
            for basis, figures in estimates
        ]
    head = (say("Comparison"), say("Estimate"), *figure_heads(audit))
    note = join_sentences(rest_note(chosen), intervals_note(audit, rows))
    shown = tuple(rows) if figure_heads(audit) else ()
    return TableBlock(say("The estimates side by side"), head, shown, note, prose=1)


def _other_limits_table(audit: AuditRecord) -> TableBlock:
    """Tabulate both estimates from probabilities for the limits that the plot does not show."""
    limited = (c for c in audit.comparisons if c.limited_findings and alternative(c, "linear"))
    rows, chosen = [], choose_for_detail(audit, limited)
    for comparison in chosen.shown:
        for finding in comparison.limited_findings:
            printed, rounder = in_printed_units(audit, finding)
            if printed.linear_estimate is not None:
                both = map(rounder.point, (printed.estimate, printed.linear_estimate))
                name = measure_name(audit, finding)
                rows.append((pair_cell(audit, comparison), Cell(name), *map(Cell, both)))
    bases = (capitalized(_BASES[basis]()) for basis in ("weighted", "linear"))
    head = (say("Comparison"), say("Measure"), *bases)
    units = say(
        "A gap between rates is in percentage points, and is negative if the first group’s rate "
        "is the lower."
    )
    in_points = any(f.kind.unit == "points" for c in chosen.shown for f in c.limited_findings)
    title = say("{title}, continued", title=say("The estimates side by side"))
    note = join_sentences(rest_note(chosen), units * in_points)
    return TableBlock(title, head, tuple(rows), note, prose=1)


def _matching_table(audit: AuditRecord) -> TableBlock:
    """Tabulate who has no match. At standard detail, only groups that have such people."""
    independent = not (audit.columns.weight or audit.columns.person or audit.columns.ranked_within)
    tested = independent and has_outcome(audit) and not is_standard_detail()
    listed = (
        comparison
        for comparison in audit.comparisons * bool(audit.columns.control)
        if comparison.matching and (comparison.matching.unmatched or not is_standard_detail())
    )
    rows, alpha, chosen = [], audit.policy.alpha, choose_comparisons(audit, listed, WIDE_TABLES_CAP)
    for comparison in chosen.shown:
        matching = comparison.matching
        assert matching
        size = matching.reference and format_integer(round(matching.reference.effective_size))
        tests = (
            Cell(Rounder(2).point(matching.odds_ratio)),
            Cell(pvalue(matching.mantel_haenszel_pvalue, alpha)),
            Cell(pvalue(matching.breslow_day_pvalue, alpha)),
        )
        rows.append(
            (
                pair_cell(audit, comparison),
                Cell(format_integer(matching.unmatched), _unmatched_share(audit, comparison)),
                Cell(format_integer(matching.strata)),
                Cell(size or ABSENT),
                *tests * tested,
            )
        )
    head = (
        say("Comparison"),
        say("Not matched"),
        say("Sets of similar people"),
        say("Comparable people, in effect"),
    )
    names = (say("Common odds ratio"), say("Cochran–Mantel–Haenszel p"), say("Breslow–Day p"))
    unmatched = say(
        "People are not matched if a factor is missing, or if nobody in the comparison group is "
        "like them. They count as missing values."
    )
    meaning = say(
        "The first p asks whether the groups differ at all, and the second whether they differ "
        "alike in every set. No verdict rests on them."
    )
    note = join_sentences(rest_note(chosen), unmatched, meaning * tested)
    return TableBlock(say("Who could be compared"), (*head, *names * tested), tuple(rows), note)


def _calibration_table(design: Design) -> TableBlock:
    rows = tuple(
        (
            Cell(safe_text(calibration_bin.group)),
            Cell(
                format_range(
                    percent(calibration_bin.low), percent(calibration_bin.low + _BIN_WIDTH)
                )
            ),
            Cell(format_integer(calibration_bin.rows)),
            Cell(share(calibration_bin.predicted, 1)),
            Cell(share(calibration_bin.observed, 1)),
        )
        for calibration_bin in design.calibration
    )
    head = (say("Group"), say("Probability"), say("Rows"), say("Predicted"), say("Observed"))
    note = say(
        "If the probabilities are accurate, the last two columns agree. Those who state their "
        "group may differ from those who do not."
    )
    return TableBlock(say("The probabilities, among those of known group"), head, rows, note)


def _unmatched_share(audit: AuditRecord, comparison: Comparison) -> str:
    """Write the share of a group's people, and of its weight, that has no match."""
    matching = comparison.matching
    assert matching
    heads = share(matching.unmatched, comparison.n)
    if not matching.unmatched_weight:
        return heads
    both = Phrase("{people}; {weight} of the weight"), Phrase("{people}; {weight} of the rows")
    return both[not audit.columns.weight](people=heads, weight=share(matching.unmatched_weight, 1))


def _design_paragraphs(audit: AuditRecord) -> Iterator[Paragraph]:
    """Say what a verdict assumes of the weights, IDs, probabilities and controls."""
    if (design := audit.design) is None:
        return
    columns = audit.columns
    if columns.weight or columns.person:
        yield Paragraph(
            _evidence_sentences(audit, design.rows, design.effective_size), say("Evidence.")
        )
    for attribute, groups in columns.group_probabilities.items():
        assumption = say(
            "Groups by {attribute} are estimated from probabilities, in two ways that must agree. "
            "The verdict assumes that the probabilities are accurate, and that being in a group "
            "and being likely to be in it move the result the same way. The data cannot show that.",
            attribute=safe_text(attribute),
        )
        third = say("It also assumes that no third group's probability moves the score.")
        known = say_count(
            "The known group was used for {count} row.",
            "The known group was used for {count} rows.",
            design.known_rows,
        )
        if any(alternative(comparison, "corrected") for comparison in audit.comparisons):
            corrected = say(
                "A third estimate, which must agree too, takes those rows to be typical."
            )
            known = join_sentences(known, corrected)
        text = join_sentences(
            assumption,
            third * (len(groups) > 2),
            known * bool(design.known_rows),
            *_allowance_sentences(audit),
        )
        yield Paragraph(text, say("Assumption."))
    if columns.control:
        claim = say(
            "The result is an average over the whole group. The issuer chose these factors, and "
            "a factor that is itself biased hides that bias."
        )
        yield Paragraph(
            join_sentences(_controls_sentence(design.controls), claim), say("Held equal.")
        )


def _evidence_sentences(audit: AuditRecord, rows: int, effective: float) -> str:
    columns, slots = audit.columns, {"people": people_or_ids(audit, audit.rows.read)}
    sentences = []
    if columns.person:
        sentences.append(
            say_count(
                "The data have {count} row for {people}, by {column}.",
                "The data have {count} rows for {people}, by {column}.",
                rows,
                column=safe_text(columns.person),
                **slots,
            )
        )
    if columns.weight:
        sentences.append(say("Rows are weighted by {column}.", column=safe_text(columns.weight)))
    size = Phrase("The rows that were used give as much evidence as {people} picked at random.")
    if not columns.ranked_within:
        sentences.append(size(people=people(round(effective))))
    codes = {caveat.code for caveat in audit.caveats}
    if columns.person and codes & _MISSING_CODES:
        sentences.append(
            say(
                "Where only some of a person’s rows are left out, that share of the person is "
                "counted."
            )
        )
    if columns.weight and not columns.person:
        sentences.append(
            say(
                "If a survey picked whole households or areas, the likely ranges may be too narrow."
            )
        )
    return join_sentences(*sentences)


def _allowance_sentences(audit: AuditRecord) -> Iterator[str]:
    if audit.design is None or audit.design.allowance is None:
        return
    yield say(
        "The likely ranges allow for the probabilities to hide {share} of a gap.",
        share=percent(audit.design.allowance),
    )
    if audit.verdict is Verdict.WITHIN:
        parts = (part.design for part in (audit, *(stratum.audit for stratum in audit.strata)))
        most = min(
            part.largest_allowance or 0 for part in parts if part and part.allowance is not None
        )
        shown_share = max(math.floor(100 * most + 1e-9) / 100, audit.design.allowance)
        yield say("The verdict would hold up to {share}.", share=percent(shown_share))


def _controls_sentence(controls: Sequence[Control]) -> str:
    parts = {5: Phrase("fifth of {column}"), 10: Phrase("tenth of {column}")}
    names = (
        parts.get(control.equal_parts or 0, Phrase("band of {column}"))(
            column=safe_text(control.name)
        )
        if control.banded
        else safe_text(control.name)
        for control in controls
    )
    same = say(
        "People are compared with others who have the same {controls}.",
        controls=join_list(names, most=20),
    )
    remain = say("Differences inside a band remain.")
    return join_sentences(same, remain * any(control.banded for control in controls))
