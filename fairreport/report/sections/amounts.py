"""Errors and calibration by group, when the label is an amount."""

from collections.abc import Iterator

from fairreport.records.amounts import AmountErrors
from fairreport.records.audit import Attribute, AuditRecord, Group
from fairreport.records.findings import Comparison
from fairreport.report.document import (
    Block,
    Card,
    Cell,
    Paragraph,
    Plot,
    Section,
    Series,
    TableBlock,
)
from fairreport.report.sections.details import estimate_cell, other_pairs_of, row_name
from fairreport.report.sections.labels import gap_tables
from fairreport.report.truncation import (
    PLOTS_CAP,
    WIDE_TABLES_CAP,
    Chosen,
    choose_comparisons,
    groups_of,
    is_standard_detail,
    rest_note,
)
from fairreport.report.wording.findings import pair_name
from fairreport.report.wording.rounding import (
    ABSENT,
    Rounder,
    format_plain,
    unit_rounder,
    with_unit,
)
from fairreport.report.wording.terms import MEASURE_NAMES
from fairreport.report.wording.translation import format_integer, join_sentences, say
from fairreport.report.wording.words import names_in, quoted_name, safe_text, score_name
from fairreport.settings.measures import MEASURES


def amounts_section(audit: AuditRecord) -> Section:
    """Make the section on each group's errors, their gaps, and calibration."""
    meaning = say(
        "An error is {score} less {label}, so a positive mean error says that {score} is too high "
        "on average. The size of an error is the same number without its sign.",
        score=score_name(audit),
        label=quoted_name(audit, "label"),
    )
    blocks: list[Block] = [Paragraph(meaning), Paragraph(_assumptions(audit), quiet=True)]
    for attribute in audit.attributes:
        compared = audit.comparisons_of(attribute)
        listed = choose_comparisons(audit, compared, WIDE_TABLES_CAP)
        if not (is_standard_detail() and attribute.columns[1:]):
            blocks.append(_errors_table(audit, attribute, listed))
        pairs = (*compared, *other_pairs_of(audit, attribute))
        blocks += gap_tables(audit, attribute, choose_comparisons(audit, pairs, WIDE_TABLES_CAP))
    drawable = (c for c in audit.comparisons if all(_calibration_series(audit, c)))
    plotted = choose_comparisons(audit, drawable, PLOTS_CAP).shown
    blocks += (_calibration_card(audit, comparison) for comparison in plotted)
    return Section(say("Errors by group"), tuple(blocks))


def _assumptions(audit: AuditRecord) -> str:
    assert audit.amounts
    low, high = (with_unit(format_plain(end), audit.policy.unit) for end in audit.amounts.extremes)
    assumed = say(
        "Amounts have no natural limit. Each likely range allows for one more person in each "
        "group, with an error from {low} to {high}. It does not allow for a rare and far larger "
        "amount that these data happen to lack. Recorded outcomes can also be biased, which this "
        "audit cannot see.",
        low=low,
        high=high,
    )
    rounded = say("The amounts were rounded for counting, and the ranges allow for that.")
    return join_sentences(assumed, rounded * bool(audit.amounts.rounding))


def _errors_table(
    audit: AuditRecord, attribute: Attribute, chosen: Chosen[Comparison]
) -> TableBlock:
    rounder = unit_rounder(audit, MEASURES["mean_error"])
    rounder = Rounder(rounder.digits, unit=rounder.unit)

    def cells(errors: AmountErrors | None) -> list[Cell]:
        if errors is None:
            return [Cell(ABSENT)] * 5
        return [
            Cell(format_integer(errors.people)),
            Cell(rounder.point(errors.actual)),
            estimate_cell(errors.mean_error, rounder),
            estimate_cell(errors.absolute_error, rounder),
            estimate_cell(errors.actual_over_expected, Rounder(2)),
        ]

    groups = groups_of(attribute, chosen)
    head = (
        say("Group"),
        say("People"),
        say("Mean actual outcome"),
        MEASURE_NAMES["mean_error"](),
        MEASURE_NAMES["absolute_error"](),
        say("Actual over expected"),
    )
    dash = say("A dash stands for too few people, or for figures that could give away an amount.")
    note = join_sentences(
        rest_note(chosen),
        say("Beneath a figure is its likely range."),
        dash * any(group.amounts is None for group in groups),
        say("These figures hold no factors equal.") * bool(audit.columns.control),
    )
    rows = tuple((row_name(attribute, group), *cells(group.amounts)) for group in groups)
    return TableBlock(
        say("Errors by {attribute}", attribute=safe_text(attribute.name)), head, rows, note
    )


def _calibration_series(audit: AuditRecord, comparison: Comparison) -> Iterator[Series | None]:
    """Yield the reference's points and then the group's, or None for one that has under two."""

    def points(group: Group) -> list[tuple[float, float]]:
        bands = group.amounts.calibration if group.amounts else ()
        return [(band.expected, band.actual) for band in bands if band]

    own, other = map(points, audit.groups_in(comparison))
    yield Series("reference", *zip(*other, strict=True)) if other[1:] else None
    yield Series("group", *zip(*own, strict=True)) if own[1:] else None


def _calibration_card(audit: AuditRecord, comparison: Comparison) -> Card:
    names, title = names_in(audit, comparison), say("Actual outcomes at similar scores")
    meaning = say(
        "Each point is one group’s people in one band of scores. On the dashed line, the actual "
        "outcome equals the score on average. Points of few people, or with rare large amounts, "
        "stray by chance."
    )
    plot = Plot(
        style="calibration",
        title=title,
        description=f"{pair_name(audit, comparison)}. {meaning}",
        x_label=say("Mean score"),
        y_label=say("Actual"),
        series=tuple(filter(None, _calibration_series(audit, comparison))),
    )
    legend = (("group", names["group"]), ("reference", names["reference"]))
    return Card(pair_name(audit, comparison), None, (Paragraph(meaning),), (plot,), legend)
