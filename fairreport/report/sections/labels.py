"""Errors and calibration by group, when there are labels."""

from collections.abc import Iterator

from fairreport.records.audit import UNFAVORABLE, Attribute, AuditRecord
from fairreport.records.findings import Comparison, LabelFinding, Rate, Verdict
from fairreport.report.document import Block, Cell, Paragraph, Section, TableBlock
from fairreport.report.sections.details import (
    estimate_cell,
    intervals_note,
    other_pairs_of,
    pair_cell,
    row_name,
    side_by_side,
    withheld_note,
)
from fairreport.report.truncation import (
    WIDE_TABLES_CAP,
    Chosen,
    choose_comparisons,
    choose_for_detail,
    groups_of,
    is_standard_detail,
    rest_note,
)
from fairreport.report.wording.rounding import ABSENT, Rounder, format_range
from fairreport.report.wording.scope import favorable_values
from fairreport.report.wording.terms import (
    MEASURE_NAMES,
    band_name,
    familiar_name,
    favorable_is_positive,
    in_percent,
    in_printed_units,
    measure_name,
    rate_words,
)
from fairreport.report.wording.translation import (
    Phrase,
    Plural,
    format_integer,
    join_sentences,
    say,
    say_as,
)
from fairreport.report.wording.words import (
    badge,
    has_outcome,
    people,
    quoted_name,
    safe_text,
)

_PERCENT = Rounder(2, (0, 100))
_WHY_UNDEFINED = {
    "wrong_denials": Phrase("no good outcomes"),
    "wrong_approvals": Phrase("no bad outcomes"),
    "precision": Phrase("nobody is favored"),
}

# By whether the favorable label is the positive one.
_POSITIVE = {
    True: Phrase("“Positive” means the good outcome here: {column} is “{value}”."),
    False: Phrase("“Positive” means the bad outcome here: {column} is not “{value}”."),
}


def _meaning_of_positive(audit: AuditRecord) -> str:
    return _POSITIVE[favorable_is_positive(audit)](
        column=safe_text(audit.columns.label or ""),
        value=safe_text((audit.favorable_label or "").partition(UNFAVORABLE)[0]),
    )


def _with_familiar_name(audit: AuditRecord, measure: str, name: str) -> str:
    familiar = familiar_name(audit, measure)
    return say("{measure} ({familiar})", measure=name, familiar=familiar) if familiar else name


def labels_section(audit: AuditRecord) -> Section:
    """Make the section on each group's error rates, their gaps, and calibration."""
    meaning = say(
        "The actual outcome is good when {column} is {values}.",
        column=quoted_name(audit, "label"),
        values=favorable_values(audit, "label"),
    )
    errors = say(
        "Wrong denials are the share of people with a good outcome who were not favored. Wrong "
        "approvals are the share with a bad outcome who were favored. Precision is the share of "
        "those favored whose outcome was good."
    )
    warning = say(
        "If good outcomes are commoner in one group, an imperfect model cannot make every kind of "
        "error equal. Recorded outcomes can also be biased, which this audit cannot see."
    )
    if has_outcome(audit):
        meaning = join_sentences(meaning, errors, _meaning_of_positive(audit))
    tables = [table for attribute in audit.attributes for table in _tables(audit, attribute)]
    blocks: tuple[Block, ...] = (Paragraph(meaning), Paragraph(warning, quiet=True), *tables)
    return Section(say("Errors by group"), blocks if tables else ())


def _tables(audit: AuditRecord, attribute: Attribute) -> Iterator[TableBlock]:
    """Yield an attribute's error rates, and the gaps and calibration that call for detail."""
    comparisons, pairs = audit.comparisons_of(attribute), other_pairs_of(audit, attribute)
    listed = choose_comparisons(audit, comparisons, WIDE_TABLES_CAP)
    if (has_outcome(audit) or _has_auc(attribute)) and not (
        is_standard_detail() and attribute.columns[1:]
    ):
        yield _rates_table(audit, attribute, listed)
    detailed = choose_for_detail(audit, (*comparisons, *pairs))
    yield from gap_tables(audit, attribute, detailed)
    if not is_standard_detail():
        yield from _calibration_tables(audit, attribute, listed)
    elif not has_outcome(audit) or any(map(_calibration_in_question, detailed.shown)):
        yield from _calibration_tables(audit, attribute, detailed if detailed.shown else listed)


def _has_auc(attribute: Attribute) -> bool:
    return any(group.errors and group.errors.auc for group in attribute.groups)


def _calibration_in_question(comparison: Comparison) -> bool:
    return any(
        finding.measure == "calibration" and finding.verdict is not Verdict.WITHIN
        for finding in comparison.limited_label_findings
    )


def _is_tabulated(audit: AuditRecord, finding: LabelFinding) -> bool:
    """Tell whether a gap gets a column. One that has a limit always does."""
    if finding.limit is not None or audit.amounts:
        return True
    if finding.measure in _WHY_UNDEFINED:
        return has_outcome(audit)
    return not is_standard_detail() or (finding.is_distance and not has_outcome(audit))


def _rate_cell(rate: Rate | None, why_undefined: str = "") -> Cell:
    if rate is None or rate.estimate is None:
        return Cell(ABSENT) if rate is None else Cell(say_as("number", "undefined"), why_undefined)
    scaled = in_percent(rate)
    span = Rounder(1).span(scaled.interval)
    counts = say("{part} of {total}", part=rate.count, total=rate.of)
    return Cell(_PERCENT.percent(scaled.estimate), f"{span}\n{counts}")


def _rates_table(
    audit: AuditRecord, attribute: Attribute, chosen: Chosen[Comparison]
) -> TableBlock:
    groups = groups_of(attribute, chosen)
    notes: list[str] = []
    columns = {say("Group"): [row_name(attribute, group) for group in groups]}
    if has_outcome(audit):
        notes += (
            rate_words(audit).note(),
            say("Beneath a rate are its likely range and the people counted."),
        )
        for name, why in _WHY_UNDEFINED.items():
            head = _with_familiar_name(audit, name, MEASURE_NAMES[name]())
            columns[head] = [_rate_cell(getattr(g.errors, name, None), why()) for g in groups]
    if _has_auc(attribute):
        areas = (group.errors.auc if group.errors else None for group in groups)
        columns[MEASURE_NAMES["auc"]()] = [estimate_cell(area, Rounder(3)) for area in areas]
        notes.append(
            say(
                "The AUC is the chance that a person with a good outcome has a better score than "
                "one of the same group with a bad outcome. Guessing gives 0.5."
            )
        )
    title = (
        Phrase("Error rates by {attribute}")
        if has_outcome(audit)
        else Phrase("Errors by {attribute}")
    )
    return TableBlock(
        title(attribute=safe_text(attribute.name)),
        tuple(columns),
        tuple(zip(*columns.values(), strict=True)),
        join_sentences(rest_note(chosen), withheld_note(audit, attribute, "errors"), *notes),
    )


def _finding_cell(audit: AuditRecord, finding: LabelFinding) -> Cell:
    if finding.interval is None and finding.limit is not None and not finding.withheld:
        return Cell(ABSENT, badge=badge(Verdict.NOT_ASSESSED))
    return estimate_cell(*in_printed_units(audit, finding))


def gap_tables(
    audit: AuditRecord, attribute: Attribute, chosen: Chosen[Comparison]
) -> list[TableBlock]:
    """Tabulate the gaps that need labels, for the chosen comparisons."""
    names = [pair_cell(audit, comparison) for comparison in chosen.shown]
    columns = [
        (measure_name(audit, findings[0]), [_finding_cell(audit, finding) for finding in findings])
        for findings in zip(
            *(comparison.label_findings for comparison in chosen.shown), strict=True
        )
        if _is_tabulated(audit, findings[0])
    ]
    meaning = say(
        "A gap between rates is in percentage points, and is negative if the first group’s rate "
        "is the lower."
    )
    if audit.amounts:
        meaning = say("A gap is negative if the first group’s figure is the lower.")
    rows = zip(names, *(cells for _, cells in columns), strict=True)
    # A comparison's verdict says nothing of its errors unless they have a limit.
    untested = say("These gaps have no limit. The spreadsheet and the JSON have every group’s.")
    limited = any(comparison.limited_label_findings for comparison in chosen.shown)
    rest = rest_note(chosen) if limited else untested * bool(chosen.rest)
    note = join_sentences(meaning, intervals_note(audit, rows), rest)
    title = say("Gaps in errors by {attribute}", attribute=safe_text(attribute.name))
    return side_by_side(title, (say("Comparison"), names), columns, note, most=5)


def _calibration_tables(
    audit: AuditRecord, attribute: Attribute, chosen: Chosen[Comparison]
) -> list[TableBlock]:
    rows = [
        (safe_text(group.name), group.errors.calibration)
        for group in groups_of(attribute, chosen)
        if group.errors and any(group.errors.calibration)
    ]
    columns = [
        (
            say("Score {band}", band=band_name(band)),
            [_band_cell(audit, rates[index]) for _, rates in rows],
        )
        for index, band in enumerate(audit.score_bands if rows else ())
    ]
    title = Phrase("Good outcomes at similar scores, by {attribute}")
    meaning = say(
        "If a score means the same for every group, the shares in a column are alike. Beneath "
        "each is its likely range."
    )
    dash = Plural("A dash is fewer than {count} person.", "A dash is fewer than {count} people.")
    groups = (say("Group"), [Cell(name) for name, _ in rows])
    note = join_sentences(
        meaning,
        rate_words(audit).note(),
        dash(audit.policy.min_group_size),
        withheld_note(audit, attribute, "errors", "calibration"),
    )
    return side_by_side(title(attribute=safe_text(attribute.name)), groups, columns, note, most=5)


def _band_cell(audit: AuditRecord, rate: Rate | None) -> Cell:
    if rate is None:
        return Cell(ABSENT)
    scaled, rounder = in_percent(rate), Rounder(0, (0, 100))
    if rate_words(audit).proviso:
        beneath = f"{Rounder(0).span(scaled.interval)}\n{people(rate.of)}"
        return Cell(rounder.percent(scaled.estimate), beneath)
    text = say("{share} of {total}", share=rounder.percent(scaled.estimate), total=rate.of)
    return Cell(text, Rounder(0).span(scaled.interval))


def label_verdicts(audit: AuditRecord) -> TableBlock | None:
    """Count the verdicts on each limit that the forest plot does not show, for page one."""
    limited = [comparison.limited_findings for comparison in audit.all_comparisons]
    if not limited[0]:
        return None
    rows = []
    for findings in zip(*limited, strict=True):
        finding, rounder = in_printed_units(audit, findings[0])
        limit = rounder.point(finding.limit)
        if finding.kind.unit == "points":
            limit = say_as("percentage points", "{limit} points", limit=limit)
        if finding.kind.shape == "error":
            limit = format_range(limit, rounder.point(round(1 - (finding.limit or 0), 12)))
        counts = (sum(finding.verdict is verdict for finding in findings) for verdict in Verdict)
        rows.append(
            (
                Cell(_with_familiar_name(audit, finding.measure, measure_name(audit, finding))),
                Cell(limit),
                *(Cell(format_integer(n) if n else ABSENT) for n in counts),
            )
        )
    verdicts = (f"{badge(verdict).shape} {badge(verdict).word}" for verdict in Verdict)
    title = say("Other limits: how many comparisons have each verdict")
    note = _meaning_of_positive(audit) * any(
        familiar_name(audit, finding.measure) for finding in limited[0]
    )
    return TableBlock(title, (say("Measure"), say("Limit"), *verdicts), tuple(rows), note, prose=0)
