"""The section on matched cases: how a case's score and decision change with its group."""

from collections.abc import Iterator

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Comparison, NamedFinding
from fairreport.records.verdicts import drawn_bounds
from fairreport.report.document import Bullets, Cell, Paragraph, Section, TableBlock
from fairreport.report.truncation import TABLE_CAP, choose_comparisons, rest_note
from fairreport.report.wording.findings import pair_name
from fairreport.report.wording.matched import SCORED_ONCE, case_finding
from fairreport.report.wording.rounding import ABSENT, Rounder
from fairreport.report.wording.terms import MEASURE_NAMES, in_printed_units
from fairreport.report.wording.translation import format_integer, join_sentences, say
from fairreport.report.wording.words import advice, badge, has_outcome, quoted_name, score_name


def case_findings(audit: AuditRecord) -> list[NamedFinding]:
    """List the findings on matched cases that have figures, or had them withheld."""
    findings = (f for comparison in audit.all_comparisons for f in comparison.other_findings)
    return [f for f in findings if f.kind.within_cases and (f.cases or f.withheld)]


def matched_section(audit: AuditRecord) -> Section:
    """Make the section with each comparison's change within a case, flips and noise."""
    meaning = say(
        "Rows with the same {case} are taken as versions of one case, such as a CV under several "
        "names. Each case’s average in one group is set against its average in the other, so "
        "changes up and down do not cancel out.",
        case=quoted_name(audit, "person"),
    )
    titles = {"paired_gap": say("How a case’s {score} changes", score=score_name(audit))}
    if has_outcome(audit):
        titles["flip_rate"] = say("How often a case’s decision flips")
    present = {finding.measure for finding in case_findings(audit)}
    tables = [_table(audit, name, title) for name, title in titles.items() if name in present]
    notes = Bullets(say("How to read this"), tuple(filter(None, _notes(audit))))
    return Section(say("Matched cases"), (Paragraph(meaning), *tables, notes) if tables else ())


def _table(audit: AuditRecord, measure: str, title: str) -> TableBlock:
    """Tabulate one measure, with the noise beside it where there is any."""
    chosen = choose_comparisons(audit, audit.all_comparisons, TABLE_CAP)
    rows = [_row(audit, comparison, measure) for comparison in chosen.shown]
    head = [name for name in rows[0] if any(row[name].text != ABSENT for row in rows)]
    cells = tuple(tuple(row[name] for name in head) for row in rows)
    return TableBlock(title, tuple(head), cells, rest_note(chosen))


def _row(audit: AuditRecord, comparison: Comparison, measure: str) -> dict[str, Cell]:
    finding, absent = case_finding(comparison, measure), Cell(ABSENT)
    assert finding
    cases, rounder = finding.cases, in_printed_units(audit, finding)[1]
    shift = case_finding(comparison, "paired_shift") if measure == "paired_gap" else None
    unpaired = cases and cases.unpaired and say("{count} left out", count=cases.unpaired)
    return {
        say("Comparison"): Cell(pair_name(audit, comparison)),
        say("Cases"): Cell(format_integer(cases.paired), unpaired or "") if cases else absent,
        say("Repeats"): Cell(Rounder(1 if cases.repeats % 1 else 0).point(cases.repeats))
        if cases
        else absent,
        say("Mean change, with its sign"): _estimate(audit, shift) if shift else absent,
        MEASURE_NAMES[measure](): _estimate(audit, finding),
        say("With noise included"): Cell(rounder.point(cases.with_noise))
        if cases and cases.noise
        else absent,
        say("Noise between repeats"): Cell(rounder.point(cases.noise if cases else None)),
        say("Verdict"): Cell("", badge=badge(finding.verdict)) if finding.limit else absent,
    }


def _estimate(audit: AuditRecord, finding: NamedFinding) -> Cell:
    if finding.estimate is None:
        return Cell(say("withheld") if finding.withheld else say("too few"))
    rounder = in_printed_units(audit, finding)[1]
    write = rounder.signed if finding.kind.shape == "gap" else rounder.point
    return Cell(write(finding.estimate), rounder.span(drawn_bounds(finding)))


def _notes(audit: AuditRecord) -> Iterator[str]:
    findings = case_findings(audit)
    figures = [finding.cases for finding in findings if finding.cases]
    if any(cases.noise is None for cases in figures):
        yield join_sentences(SCORED_ONCE(), advice(say("Score each version at least twice.")))
    if any(cases.noise for cases in figures):
        yield say(
            "Noise is how much two rows of a case differ in the same group, be it by chance or by "
            "name. The estimate and the low end of its likely range leave it out. The high end "
            "includes it, so that noise cannot hide a real change."
        )
    if audit.scale:
        yield say(
            "A negative mean change is a lower score for the group that is named first. Its likely "
            "range assumes that no other case would move much further than those seen."
        )
    if any(cases.unpaired for cases in figures):
        yield say("A case is left out if it has no value in one of the two groups.")
    if any(finding.withheld for finding in findings):
        yield join_sentences(
            say("Figures are withheld where they would give away a few cases."),
            advice(say("If the cases are made up, set {flag_min_group_size} to 1.")),
        )
    yield say("The results hold for cases like these, and for the names or other cues used.")
