"""The classical selection tests, the ratio at every cutoff, and the people of unknown group."""

import math
from collections.abc import Callable, Sequence
from itertools import groupby

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Comparison, CutoffRatio
from fairreport.records.verdicts import ends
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
from fairreport.report.sections.details import estimate_cell, intervals_note, pair_cell
from fairreport.report.sections.strata import repeats_sections
from fairreport.report.truncation import (
    PLOTS_CAP,
    TABLE_CAP,
    WIDE_TABLES_CAP,
    Chosen,
    by_concern,
    choose_comparisons,
    rest_note,
    split_kept,
    strata_by_concern,
)
from fairreport.report.wording.findings import confidence, pair_name
from fairreport.report.wording.rounding import (
    ABSENT,
    Rounder,
    format_plain,
    format_range,
    pvalue,
    ratio_rounder,
    share,
)
from fairreport.report.wording.terms import MEASURE_NAMES
from fairreport.report.wording.translation import (
    Phrase,
    format_integer,
    join_sentences,
    say,
    say_as,
)
from fairreport.report.wording.words import join_list, safe_text

_WORST_STRATA = 8
_Z = Rounder(2, (-2, 2))
# By whether the band is ever inside the limit, and ever outside it.
_BAND_POSITIONS = {
    (True, True): Phrase(
        "Among the cutoffs plotted, the whole band is inside the limit at {inside}, and outside "
        "it at {outside}."
    ),
    (True, False): Phrase(
        "Among the cutoffs plotted, the whole band is inside the limit at {inside}, and outside "
        "it nowhere."
    ),
    (False, True): Phrase(
        "Among the cutoffs plotted, the whole band is inside the limit nowhere, and outside it at "
        "{outside}."
    ),
    (False, False): Phrase(
        "Among the cutoffs plotted, the whole band is inside the limit nowhere, and outside it "
        "nowhere."
    ),
}
_STANDARDIZED_ON = {
    "scores": Phrase(
        "The standardized difference is the gap in mean scores over their pooled standard "
        "deviation."
    ),
    "outcomes": Phrase(
        "The standardized difference is the gap in mean outcomes over their pooled standard "
        "deviation."
    ),
}


def _selection_row(audit: AuditRecord, comparison: Comparison) -> tuple[Cell, ...]:
    tests = comparison.selection
    assert tests
    group_rate, reference_rate = (
        share(g.favorable or 0, g.decided) for g in audit.groups_in(comparison)
    )
    short, pooled = map(Rounder(1).point, (tests.shortfall, tests.pooled_shortfall))
    return (
        pair_cell(audit, comparison),
        Cell(group_rate, say_as("two rates", "against {other}", other=reference_rate)),
        Cell(pvalue(tests.fisher_pvalue, audit.policy.alpha)),
        Cell(_Z.point(tests.z), say("beyond 2") if abs(tests.z or 0) > 2 else ""),
        Cell(short, say("{shortfall} pooled", shortfall=pooled)),
        Cell(Rounder(2).point(tests.standardized_difference)),
    )


def _strata_table(audit: AuditRecord, head: tuple[str, ...]) -> list[TableBlock]:
    """Put the tests of all strata in one table, if they are too many for a section each."""
    tested = [(s, c) for s in audit.strata for c in s.audit.comparisons if c.selection]
    if repeats_sections(audit) or not tested:
        return []
    chosen = Chosen(tuple(tested), ())
    if len(tested) > TABLE_CAP.whole:
        worst = [
            id(comparison)
            for stratum in strata_by_concern(audit)[:_WORST_STRATA]
            for comparison in by_concern(stratum.audit, (c for s, c in tested if s is stratum))[:1]
        ]
        chosen = split_kept(tested, (pair for pair in tested if id(pair[1]) in worst))
    rows = tuple((Cell(safe_text(s.name)), *_selection_row(s.audit, c)) for s, c in chosen.shown)
    by = safe_text(audit.columns.by or "")
    note = rest_note(Chosen((), tuple(comparison for _, comparison in chosen.rest)))
    return [TableBlock(say("Within each {column}", column=by), (by, *head), rows, note)]


def selection_section(audit: AuditRecord) -> Section:
    chosen = choose_comparisons(
        audit, (comparison for comparison in audit.comparisons if comparison.selection), TABLE_CAP
    )
    rows = tuple(_selection_row(audit, comparison) for comparison in chosen.shown)
    bases = {
        comparison.selection.standardized_on for comparison in chosen.shown if comparison.selection
    }
    head = (
        say("Comparison"),
        say("Selection rate"),
        say("Fisher’s exact p"),
        say_as("test statistic", "Z"),
        say("Shortfall in people"),
        say("Standardized difference"),
    )
    meaning = say(
        "These tests ask whether the rates differ at all. A small p, or a Z beyond two standard "
        "deviations, is evidence that they do. A large p is not evidence that the groups are "
        "treated alike, so no verdict rests on these tests."
    )
    note = say(
        "Fisher’s p is two-sided, and is not corrected for the number of groups. The shortfall is "
        "how many more of the group would be selected at the reference’s rate, and beneath it at "
        "the two groups’ pooled rate; a negative one is a surplus."
    )
    note = join_sentences(
        rest_note(chosen), note, *(_STANDARDIZED_ON[base]() for base in sorted(bases))
    )
    table = TableBlock(say("Each group against its reference"), head, rows, note)
    blocks: tuple[Block, ...] = (Paragraph(meaning), table, *_strata_table(audit, head))
    return Section(say("Selection rates and classical tests"), blocks)


def cutoffs_section(audit: AuditRecord) -> Section:
    meaning = say(
        "Each band holds at all cutoffs at once with {level} confidence, so it stays "
        "valid for a cutoff that is picked after seeing it. That makes it wider than the bounds at "
        "the policy’s one cutoff. The limit is shaded green. No verdict rests on these bands.",
        level=confidence(audit),
    )
    chosen = choose_comparisons(
        audit,
        (comparison for comparison in audit.comparisons if comparison.cutoff_ratios),
        PLOTS_CAP,
    )
    cards = (_cutoffs_card(audit, comparison) for comparison in chosen.shown)
    introduction = Paragraph(join_sentences(meaning, rest_note(chosen)))
    return Section(say("The impact ratio at every cutoff"), (introduction, *cards))


def _cutoff_ranges(ratios: Sequence[CutoffRatio], holds: Callable[[float, float], bool]) -> str:
    """List the ranges of cutoffs over which the ratio's interval meets a condition."""
    spans = []
    for held, run in groupby(ratios, lambda r: bool(r.interval and holds(*ends(r.interval)))):
        first, *rest = (format_plain(ratio.cutoff) for ratio in run)
        spans += [format_range(first, rest[-1]) if rest else first] * held
    return join_list(spans)


def _cutoffs_card(audit: AuditRecord, comparison: Comparison) -> Card:
    ratios, least = comparison.cutoff_ratios, audit.policy.min_impact_ratio
    title = pair_name(audit, comparison)
    estimates = [ratio.estimate for ratio in ratios if ratio.estimate is not None]
    rounder = ratio_rounder(audit)
    capped = not audit.policy.one_sided
    inside = _cutoff_ranges(
        ratios, lambda low, high: least < low and not (capped and high >= 1 / least)
    )
    outside = _cutoff_ranges(ratios, lambda low, high: high < least or (capped and low > 1 / least))
    text = _BAND_POSITIONS[bool(inside), bool(outside)](inside=inside, outside=outside)
    if not estimates:
        return Card(title, None, (Paragraph(text),))
    low, high = rounder.point(min(estimates)), rounder.point(max(estimates))
    extent = say("The ratio runs from {low} to {high}.", low=low, high=high)
    plot = Plot(
        style="curve",
        title=say("Impact ratio by cutoff"),
        description=f"{title}. {extent}",
        x_label=say("Cutoff"),
        y_label=MEASURE_NAMES["impact_ratio"](),
        series=(Series.of_estimates((ratio.cutoff, ratio) for ratio in ratios),),
        cutoff=audit.outcome.cutoff,
        band=(least, 1 / least if capped else math.inf),
    )
    return Card(title, None, (Paragraph(join_sentences(extent, text)),), (plot,))


def unknowns_section(audit: AuditRecord) -> Section:
    """Make the section on how far the people of unknown group could move each ratio."""
    rounder, rows = ratio_rounder(audit), []
    ranged = [comparison for comparison in audit.comparisons if comparison.unknown_range]
    # Those whose verdict could change matter most here.
    ranked = sorted(
        by_concern(audit, ranged),
        key=lambda comparison: (
            not (comparison.unknown_range and comparison.unknown_range.could_change)
        ),
    )
    chosen = split_kept(ranged, ranked[: WIDE_TABLES_CAP.size(audit, len(ranked))])
    for comparison in chosen.shown:
        if unknown_range := comparison.unknown_range:
            attribute = audit.attribute(comparison.attribute)
            by = say("by {attribute}", attribute=safe_text(attribute.name))
            rows.append(
                (
                    pair_cell(audit, comparison),
                    Cell(format_integer(attribute.unknown), by),
                    estimate_cell(comparison.impact_ratio, rounder),
                    Cell(
                        format_range(
                            rounder.low(unknown_range.low or 0), rounder.high(unknown_range.high)
                        )
                    ),
                    Cell(
                        {True: say("Yes"), False: say("No"), None: ABSENT}[
                            unknown_range.could_change
                        ]
                    ),
                )
            )
    head = (
        say("Comparison"),
        say_as("number of people", "Unknown"),
        say("Ratio among the known"),
        say("Range over all assignments"),
        say("Could its verdict change?"),
    )
    meaning = say(
        "The audit leaves out people whose group is unknown. The range is that of the estimated "
        "ratio over every way of assigning them to groups, and over both outcomes for those whose "
        "outcome is unknown too. Its ends are extreme cases, not likely ones."
    )
    note = join_sentences(rest_note(chosen), intervals_note(audit, (row[1:3] for row in rows)))
    table = TableBlock(say("What they could do to the impact ratio"), head, tuple(rows), note)
    return Section(say("People of unknown group"), (Paragraph(meaning), table))
