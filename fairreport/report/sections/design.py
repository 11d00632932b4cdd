"""The section on a design: its other estimates, its matching and its calibration."""

import math
from collections.abc import Iterator, Sequence

from fairreport.records.audit import AuditRecord, Control, Design
from fairreport.records.findings import Comparison, Estimate, Verdict
from fairreport.report.document import Block, Cell, Facts, Paragraph, Section, TableBlock
from fairreport.report.sections.details import estimate_cell, intervals_note, pair_cell
from fairreport.report.truncation import TABLE_CAP, WIDE_TABLES_CAP, choose_comparisons, rest_note
from fairreport.report.wording.rounding import (
    ABSENT,
    Rounder,
    distance_rounder,
    format_range,
    percent,
    pvalue,
    ratio_rounder,
    share,
)
from fairreport.report.wording.scope import SECTION_NAMES
from fairreport.report.wording.terms import MEASURE_NAMES, distance_name
from fairreport.report.wording.translation import (
    Phrase,
    format_integer,
    join_sentences,
    say,
    say_count,
)
from fairreport.report.wording.words import join_list, people, people_or_ids, safe_text

_BASES = {
    "raw": Phrase("raw"),
    "weighted": Phrase("weighted"),
    "linear": Phrase("linear"),
    "corrected": Phrase("corrected"),
}
_BIN_WIDTH = 0.2
_MISSING_CODES = {
    "unknown_group",
    *(f"missing_{kind}" for kind in ("scores", "decisions", "labels", "controls")),
}


def design_section(audit: AuditRecord) -> Section:
    """Make the section on how weights, IDs, controls or probabilities were allowed for."""
    design = audit.design
    assert design
    blocks: list[Block] = [*_design_paragraphs(audit), *_explanation(audit)]
    if design.controls:
        levels = (
            (
                safe_text(c.name),
                say("An amount, which is balanced without bands.")
                if c.balanced
                else join_list(map(safe_text, c.levels), 12, len(c.levels) + c.rare_levels),
            )
            for c in design.controls
        )
        blocks += [Facts(tuple(levels)), _alternatives_table(audit), _matching_table(audit)]
    elif any(comparison.alternatives for comparison in audit.comparisons):
        blocks.append(_alternatives_table(audit))
    if design.calibration:
        blocks.append(_calibration_table(design))
    if design.left_out:
        names = join_list(
            (
                SECTION_NAMES[name]() if name in SECTION_NAMES else MEASURE_NAMES[name]()
                for name in design.left_out
            ),
            20,
        )
        sentence = say(
            "These need independent rows of known group, or no controls: {names}.", names=names
        )
        blocks.append(Paragraph(sentence, say("Left out.")))
    return Section(say("How the data were allowed for"), tuple(blocks))


def _explanation(audit: AuditRecord) -> Iterator[Paragraph]:
    columns = audit.columns
    if columns.weight or columns.person or columns.control:
        yield Paragraph(
            say(
                "A group’s effective size is the number of independent people of equal weight who "
                "would give as much evidence. The bounds come from each person’s influence on the "
                "estimate, over all their rows, and allow for one more heavy person in each group. "
                "Their error rates are known from simulation."
            )
        )
    if columns.control:
        yield Paragraph(
            say(
                "The reference is weighted so that it has the group’s own mix of the controls. The "
                "adjusted ratio is the group’s favorable rate over the rate that such people get "
                "in the reference. A control that itself carries a bias hides that bias."
            )
        )
    if columns.group_probabilities:
        yield Paragraph(
            say(
                "The weighted estimate counts each person toward each group by their probability. "
                "It is right if the score depends on the probabilities and not on the group. The "
                "linear estimate, a regression on the probabilities, is right in the opposite "
                "case. Findings show the first, with bounds that span both. "
                "Their error rates are known from simulation. "
                "Numbers of people are expected numbers, and the plots are of the weighted "
                "estimate."
            )
        )


def _alternatives_table(audit: AuditRecord) -> TableBlock:
    rows, chosen = [], choose_comparisons(audit, audit.comparisons, WIDE_TABLES_CAP)
    for comparison in chosen.shown:
        estimates: list[tuple[str, Estimate | None, Estimate]] = [
            (_BASES[alternative.basis](), alternative.distance, alternative.impact_ratio)
            for alternative in comparison.alternatives
        ]
        if comparison.matching and len(comparison.alternatives) == 1:
            estimates.append((say("adjusted"), comparison.distance, comparison.impact_ratio))
        rows += [
            (
                pair_cell(audit, comparison),
                Cell(basis),
                *[estimate_cell(distance, distance_rounder(audit))] * bool(audit.scale),
                estimate_cell(ratio, ratio_rounder(audit)),
            )
            for basis, distance, ratio in estimates
        ]
    head = (
        say("Comparison"),
        say("Estimate"),
        *[distance_name(audit.policy.p)] * bool(audit.scale),
    )
    title = say("The estimates side by side")
    note = join_sentences(rest_note(chosen), intervals_note(audit, rows))
    return TableBlock(title, (*head, MEASURE_NAMES["impact_ratio"]()), tuple(rows), note)


def _matching_table(audit: AuditRecord) -> TableBlock:
    tested, alpha, rows = not (audit.columns.weight or audit.columns.person), audit.policy.alpha, []
    chosen = choose_comparisons(audit, audit.comparisons, TABLE_CAP)
    for comparison in chosen.shown:
        if matching := comparison.matching:
            size = (
                format_integer(round(matching.reference.effective_size))
                if matching.reference
                else ABSENT
            )
            tests = (
                Cell(Rounder(2).point(matching.odds_ratio)),
                Cell(pvalue(matching.mantel_haenszel_pvalue, alpha)),
                Cell(pvalue(matching.breslow_day_pvalue, alpha)),
            )
            lost = Cell(format_integer(matching.unmatched), _unmatched_share(audit, comparison))
            rows.append(
                (
                    pair_cell(audit, comparison),
                    lost,
                    Cell(format_integer(matching.strata)),
                    Cell(size),
                    *tests * tested,
                )
            )
    head = (say("Comparison"), say("Not matched"), say("Strata"), say("Reference’s effective size"))
    names = (say("Common odds ratio"), say("Cochran–Mantel–Haenszel p"), say("Breslow–Day p"))
    note = say(
        "People are not matched if a control is missing, or if nobody in the reference is like "
        "them. They count as missing values do. The classical tests are left out, since they need "
        "independent rows of equal weight."
    )
    if tested:
        note = say(
            "People are not matched if a control is missing, or if nobody in the reference is like "
            "them. They count as missing values do. The first p asks whether the odds differ at "
            "all, and the second whether they differ alike in every stratum. No verdict rests on "
            "them."
        )
    note = join_sentences(rest_note(chosen), note)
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
        "Well calibrated probabilities predict the share that is observed. Those who state their "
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
            "Groups by {attribute} are estimated from probabilities, in two ways, and a verdict "
            "needs both to agree. It assumes that the probabilities are well calibrated, and that "
            "being in a group and being likely to be in it move the score the same way. The data "
            "cannot show that.",
            attribute=safe_text(attribute),
        )
        if len(groups) > 2:
            third = say("It also assumes that no third group's probability moves the score.")
            assumption = join_sentences(assumption, third)
        known = say_count(
            "The known group was used for {count} row.",
            "The known group was used for {count} rows.",
            design.known_rows,
        )
        if any(
            alternative.basis == "corrected"
            for c in audit.comparisons
            for alternative in c.alternatives
        ):
            corrected = say(
                "A third estimate, which must agree too, corrects the probabilities by those rows. "
                "It assumes instead that they are a random part of all."
            )
            known = join_sentences(known, corrected)
        text = join_sentences(
            assumption, known if design.known_rows else "", *_allowance_sentences(audit)
        )
        yield Paragraph(text, say("Assumption."))
    if columns.control:
        claim = say(
            "The figures are for a whole group, and its strata may differ. That these factors are "
            "legitimate is the issuer’s claim, which this audit does not test."
        )
        yield Paragraph(
            join_sentences(_controls_sentence(design.controls), claim), say("Controls.")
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
    size, codes = (
        Phrase("The effective size is {people}."),
        {caveat.code for caveat in audit.caveats},
    )
    if audit.rows.used < audit.rows.read or "missing_controls" in codes:
        size = Phrase("The effective size of those who are used is {people}.")
    sentences.append(size(people=people(round(effective))))
    if columns.person and codes & _MISSING_CODES:
        sentences.append(
            say(
                "Where only some of a person’s rows are left out, that share of the person is "
                "counted."
            )
        )
    if columns.weight and not columns.person:
        sentences.append(say("Weights alone do not allow for a survey’s clusters."))
    return join_sentences(*sentences)


def _allowance_sentences(audit: AuditRecord) -> Iterator[str]:
    if audit.design is None or audit.design.allowance is None:
        return
    yield say(
        "The bounds allow for the probabilities to hide {share} of a gap.",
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
    exact = [safe_text(control.name) for control in controls if not control.banded]
    bands = [
        parts.get(control.equal_parts or 0, Phrase("band of {column}"))(
            column=safe_text(control.name)
        )
        for control in controls
        if control.banded
    ]
    if not bands:
        phrase = Phrase(
            "Each group is compared with people of the reference who have the same {controls}."
        )
    elif exact:
        phrase = Phrase(
            "Each group is compared with people of the reference who have the same {controls}, "
            "and are in the same {bands}. Differences inside a band remain."
        )
    else:
        phrase = Phrase(
            "Each group is compared with people of the reference who are in the same {bands}. "
            "Differences inside a band remain."
        )
    return phrase(controls=join_list(exact, most=20), bands=join_list(bands, most=20))
