"""What page one says of weights, repeated people, probable groups and controls."""

import math
from collections.abc import Iterator, Sequence

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Comparison, Finding, Verdict
from fairreport.records.sections.design import Control
from fairreport.report.document import Paragraph
from fairreport.report.wording.catalog import Phrase, joined, say, say_count
from fairreport.report.wording.rounding import (
    Rounder,
    distance_rounder,
    percent,
    ratio_rounder,
    share,
)
from fairreport.report.wording.words import people, people_or_ids, series, shown

LEFT_OUT = {
    "profile": Phrase("the tables of Local Law 144"),
    "selection_tests": Phrase("the classical tests"),
    "every_cutoff": Phrase("the ratio at every cutoff"),
    "what_if_repair": Phrase("the repair curve"),
    "best_cutoff_error_rate": Phrase("the balanced error rate at the best cutoff"),
    "unknown_range": Phrase("what the people of unknown group could do to a ratio"),
}
_LACKING = {
    "unknown_group",
    *(f"missing_{each}" for each in ("scores", "decisions", "labels", "controls")),
}


def design_paragraphs(audit: AuditRecord) -> Iterator[Paragraph]:
    if (design := audit.design) is None:
        return
    columns = audit.columns
    if columns.weight or columns.person:
        yield Paragraph(_evidence(audit, design.rows, design.effective_size), say("Evidence."))
    for attribute, groups in columns.group_probabilities.items():
        assumption = say(
            "Groups by {attribute} are estimated from probabilities, in two ways, and a verdict "
            "needs both to agree. It assumes that the probabilities are well calibrated, and that "
            "being in a group and being likely to be in it move the score the same way. The data "
            "cannot show that.",
            attribute=shown(attribute),
        )
        if len(groups) > 2:
            third = say("It also assumes that no third group's probability moves the score.")
            assumption = joined(assumption, third)
        known = say_count(
            "The known group was used for {count} row.",
            "The known group was used for {count} rows.",
            design.known_rows,
        )
        if any(e.basis == "corrected" for c in audit.comparisons for e in c.alternatives):
            corrected = say(
                "A third estimate, which must agree too, corrects the probabilities by those rows. "
                "It assumes instead that they are a random part of all."
            )
            known = joined(known, corrected)
        said = joined(assumption, known if design.known_rows else "", *_allowance(audit))
        yield Paragraph(said, say("Assumption."))
    if columns.control:
        claim = say(
            "The figures are for a whole group, and its strata may differ. That these factors are "
            "legitimate is the issuer’s claim, which this audit does not test."
        )
        yield Paragraph(joined(_held_equal(design.controls), claim), say("Controls."))


def _allowance(audit: AuditRecord) -> Iterator[str]:
    if audit.design is None or audit.design.allowance is None:
        return
    yield say(
        "The bounds allow for the probabilities to hide {share} of a gap.",
        share=percent(audit.design.allowance),
    )
    if audit.verdict is Verdict.WITHIN:
        parts = (each.design for each in (audit, *(stratum.audit for stratum in audit.strata)))
        most = min(
            each.largest_allowance or 0 for each in parts if each and each.allowance is not None
        )
        shown_share = max(math.floor(100 * most + 1e-9) / 100, audit.design.allowance)
        yield say("The verdict would hold up to {share}.", share=percent(shown_share))


def _held_equal(controls: Sequence[Control]) -> str:
    parts = {5: Phrase("fifth of {column}"), 10: Phrase("tenth of {column}")}
    exact = [shown(each.name) for each in controls if not each.banded]
    bands = [
        parts.get(each.equal_parts or 0, Phrase("band of {column}"))(column=shown(each.name))
        for each in controls
        if each.banded
    ]
    if not bands:
        said = Phrase(
            "Each group is compared with people of the reference who have the same {controls}."
        )
    elif exact:
        said = Phrase(
            "Each group is compared with people of the reference who have the same {controls}, "
            "and are in the same {bands}. Differences inside a band remain."
        )
    else:
        said = Phrase(
            "Each group is compared with people of the reference who are in the same {bands}. "
            "Differences inside a band remain."
        )
    return said(controls=series(exact, most=20), bands=series(bands, most=20))


def _evidence(audit: AuditRecord, rows: int, effective: float) -> str:
    columns, slots = audit.columns, {"people": people_or_ids(audit, audit.rows.read)}
    said = []
    if columns.person:
        said.append(
            say_count(
                "The data have {count} row for {people}, by {column}.",
                "The data have {count} rows for {people}, by {column}.",
                rows,
                column=shown(columns.person),
                **slots,
            )
        )
    if columns.weight:
        said.append(say("Rows are weighted by {column}.", column=shown(columns.weight)))
    size, codes = Phrase("The effective size is {people}."), {each.code for each in audit.caveats}
    if audit.rows.used < audit.rows.read or "missing_controls" in codes:
        size = Phrase("The effective size of those who are used is {people}.")
    said.append(size(people=people(round(effective))))
    if columns.person and codes & _LACKING:
        said.append(
            say(
                "Where only some of a person’s rows are left out, that share of the person is "
                "counted."
            )
        )
    if columns.weight and not columns.person:
        said.append(say("Weights alone do not allow for a survey’s clusters."))
    return joined(*said)


def weight_left_out(audit: AuditRecord) -> Iterator[str]:
    """A few people can hold much of the weight."""
    said = (
        Phrase("Those of unknown {column}, who are left out, hold {share} of the weight."),
        Phrase("Those of unknown {column}, who are left out, have {share} of the rows."),
    )[not audit.columns.weight]
    for each in (each for each in audit.caveats if each.code == "unknown_group"):
        if (held := each.weight_share or 0) > audit.policy.max_missing_share:
            yield said(column=shown(each.attribute or ""), share=share(held, 1))


def other_estimate(comparison: Comparison, found: Finding, number: Rounder) -> str:
    """Neither of two estimates, nor an adjusted figure, is ever shown alone."""
    both = {"raw": Phrase("(raw {other})"), "linear": Phrase("(linear {other})")}
    said = []
    for each in (each for each in comparison.alternatives[::-1] if each.basis in both):
        other = each.distance if found is comparison.distance else each.impact_ratio
        said.append(both[each.basis](other=number.point(other.estimate if other else None)))
    return " ".join(said)


def estimates_note(audit: AuditRecord) -> str:
    """Under the forest plot."""
    adjusted = say(
        "A group’s rate is of those who have a match, and the expected rate is the reference’s "
        "at their mix of the controls. Raw "
        "figures, and the rate beside a reference’s name, are without the controls."
    )
    spans = say("Marks and rates are of the weighted estimate. A bar spans the linear one too.")
    is_estimated = any(e.basis == "linear" for c in audit.comparisons for e in c.alternatives)
    return joined(adjusted * bool(audit.columns.control), spans * is_estimated)


def unmatched_share(audit: AuditRecord, comparison: Comparison) -> str:
    found = comparison.matching
    assert found
    heads = share(found.unmatched, comparison.n)
    if not found.unmatched_weight:
        return heads
    both = Phrase("{people}; {weight} of the weight"), Phrase("{people}; {weight} of the rows")
    return both[not audit.columns.weight](people=heads, weight=share(found.unmatched_weight, 1))


def raw_figures(audit: AuditRecord, comparison: Comparison) -> Iterator[Paragraph]:
    for raw in (each for each in comparison.alternatives if each.basis == "raw"):
        said, ratio = [], raw.impact_ratio.estimate
        if raw.distance:
            gap = distance_rounder(audit).point(raw.distance.estimate)
            said.append(say("Scores differ by about {estimate}.", estimate=gap))
        if ratio is not None:
            said.append(say("The ratio is {estimate}.", estimate=ratio_rounder(audit).point(ratio)))
        if said and len(comparison.alternatives) > 1:
            said.append(say("These are weighted estimates, which can fall well short of the gap."))
        if said:
            yield Paragraph(joined(*said), say("Without the controls:"))
