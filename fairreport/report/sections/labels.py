"""Errors and calibration by group, when there are labels."""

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
    groups_of,
    rest_note,
)
from fairreport.report.wording.findings import confidence, outcome_phrase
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
from fairreport.report.wording.words import badge, people, safe_text

_PERCENT = Rounder(2, (0, 100))
_WHY_UNDEFINED = {
    "wrong_denials": Phrase("no favorable labels"),
    "wrong_approvals": Phrase("no unfavorable labels"),
    "precision": Phrase("nobody is favored"),
}

# By whether the favorable label is the positive one.
_CONVENTIONS = {
    True: Phrase(
        "The favorable label is taken as the positive one. So wrong denials are the false negative "
        "rate, wrong approvals the false positive rate, and precision the positive predictive "
        "value. If you call the unfavorable label positive, the two error rates swap names."
    ),
    False: Phrase(
        "The unfavorable label is taken as the positive one, as for a risk score. So wrong denials "
        "are the false positive rate, wrong approvals the false negative rate, and precision the "
        "negative predictive value. If you call the favorable label positive, the two error rates "
        "swap names."
    ),
}
_POSITIVE = {
    True: Phrase("The positive label is the favorable one: {column} is “{value}”."),
    False: Phrase("The positive label is the unfavorable one: {column} is not “{value}”."),
}


def _with_familiar_name(audit: AuditRecord, measure: str, name: str) -> str:
    familiar = familiar_name(audit, measure)
    return say("{measure} ({familiar})", measure=name, familiar=familiar) if familiar else name


def labels_section(audit: AuditRecord) -> Section:
    """Make the section on each group's error rates, their gaps, and calibration."""
    meaning = say(
        "The label is what really happened, and it is favorable when {column} is {values}. The "
        "favorable outcome is: {outcome}. A wrong denial is an unfavorable outcome for someone "
        "with the favorable label, and a wrong approval is the reverse. Precision is the share of "
        "favorable outcomes that were right.",
        column=safe_text(audit.columns.label or ""),
        values=favorable_values(audit, "label"),
        outcome=outcome_phrase(audit),
    )
    warning = say(
        "When the favorable label is commoner in one group, an imperfect score cannot equalize "
        "all of these at once. Labels can also carry a bias of their own, which this cannot show."
    )
    names = Paragraph(_CONVENTIONS[favorable_is_positive(audit)](), say("Other names."))
    blocks: list[Block] = [Paragraph(meaning), names, Paragraph(warning, quiet=True)]
    for attribute in audit.attributes:
        chosen = choose_comparisons(audit, audit.comparisons_of(attribute), WIDE_TABLES_CAP)
        blocks += [
            _rates_table(audit, attribute, chosen),
            *_gap_tables(audit, attribute, chosen),
            *_calibration_tables(audit, attribute, chosen),
        ]
    return Section(say("Errors by group"), tuple(blocks))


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
    beneath = Phrase("Each rate has its exact {level} interval and its counts beneath it.")
    if audit.columns.designs not in ([], ["control"]):
        beneath = Phrase(
            "Each rate has its {level} interval beneath it, and then the people behind it, who are "
            "counted without weights."
        )
    rows = tuple(
        (
            row_name(attribute, group),
            *(
                _rate_cell(getattr(group.errors, name, None), why())
                for name, why in _WHY_UNDEFINED.items()
            ),
        )
        for group in groups_of(attribute, chosen)
    )
    return TableBlock(
        say("Error rates by {attribute}", attribute=safe_text(attribute.name)),
        (
            say("Group"),
            *(_with_familiar_name(audit, name, MEASURE_NAMES[name]()) for name in _WHY_UNDEFINED),
        ),
        rows,
        join_sentences(
            rest_note(chosen),
            withheld_note(audit, attribute, "errors"),
            rate_words(audit).note(),
            beneath(level=confidence(audit)),
            say(
                "Wrong denials are of those with the favorable label, and wrong approvals of those "
                "without."
            ),
        ),
    )


def _finding_cell(audit: AuditRecord, finding: LabelFinding) -> Cell:
    if finding.interval is None and finding.limit is not None and not finding.withheld:
        return Cell(ABSENT, badge=badge(Verdict.NOT_ASSESSED))
    return estimate_cell(*in_printed_units(audit, finding))


def _gap_tables(
    audit: AuditRecord, attribute: Attribute, chosen: Chosen[Comparison]
) -> list[TableBlock]:
    names = [row_name(attribute, attribute.group(comparison.group)) for comparison in chosen.shown]
    pairs = choose_comparisons(audit, other_pairs_of(audit, attribute), WIDE_TABLES_CAP)
    names += [pair_cell(audit, pair) for pair in pairs.shown]
    columns = [
        (
            _with_familiar_name(audit, findings[0].measure, measure_name(audit, findings[0])),
            [_finding_cell(audit, finding) for finding in findings],
        )
        for findings in zip(
            *(comparison.label_findings for comparison in chosen.shown + pairs.shown), strict=True
        )
    ]
    meaning = say("A gap is the group’s rate minus the reference’s, in percentage points.")
    distances = say("A distance is among people of the same label, in score units.")
    rows = zip(names, *(cells for _, cells in columns), strict=True)
    note = join_sentences(
        meaning, distances * bool(audit.scale), intervals_note(audit, rows), rest_note(pairs)
    )
    title = say("Gaps against {reference}", reference=safe_text(attribute.reference))
    return side_by_side(title, (say("Group"), names), columns, note, most=5)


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
    title = Phrase("Calibration by {attribute}: the share with the favorable label")
    meaning = say(
        "If a score means the same for every group, the shares in a column are alike. Beneath "
        "each is its {level} interval.",
        level=confidence(audit),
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
        if finding.kind.shape == "gap":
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
    title = say("Further limits, and the number of comparisons with each verdict")
    positive = _POSITIVE[favorable_is_positive(audit)](
        column=safe_text(audit.columns.label or ""),
        value=safe_text((audit.favorable_label or "").partition(UNFAVORABLE)[0]),
    )
    note = positive * any(familiar_name(audit, finding.measure) for finding in limited[0])
    return TableBlock(title, (say("Measure"), say("Limit"), *verdicts), tuple(rows), note, prose=0)
