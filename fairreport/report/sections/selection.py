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
from fairreport.report.sections.details import estimate_cell, pair_cell
from fairreport.report.sections.strata import repeats_sections
from fairreport.report.truncation import (
    PLOTS_CAP,
    TABLE_CAP,
    WIDE_TABLES_CAP,
    Chosen,
    by_concern,
    choose_comparisons,
    is_standard_detail,
    of_concern,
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
from fairreport.report.wording.terms import plain_measure_name
from fairreport.report.wording.translation import (
    Phrase,
    format_integer,
    join_sentences,
    say,
    say_as,
)
from fairreport.report.wording.words import has_outcome, join_list, safe_text

_WORST_STRATA = 8
_Z = Rounder(2, (-2, 2))
_STANDARDIZED_ON = {
    "scores": Phrase(
        "The standardized difference is the gap in average scores, in standard deviations."
    ),
    "outcomes": Phrase(
        "The standardized difference is the gap in the rates, in standard deviations."
    ),
}


def _selection_row(audit: AuditRecord, comparison: Comparison) -> tuple[Cell, ...]:
    tests = comparison.selection
    assert tests
    standardized = Cell(Rounder(2).point(tests.standardized_difference))
    if not has_outcome(audit):
        return pair_cell(audit, comparison), standardized
    group_rate, reference_rate = (
        share(g.favorable or 0, g.decided) for g in audit.groups_in(comparison)
    )
    short, pooled = map(Rounder(1).point, (tests.shortfall, tests.pooled_shortfall))
    return (
        pair_cell(audit, comparison),
        Cell(group_rate, say("compared with {reference}", reference=reference_rate)),
        Cell(pvalue(tests.fisher_pvalue, audit.policy.alpha)),
        Cell(_Z.point(tests.z), say("beyond 2") if abs(tests.z or 0) > 2 else ""),
        Cell(short, say("{shortfall} at the joint rate", shortfall=pooled)),
        standardized,
    )


def _strata_table(audit: AuditRecord, head: tuple[str, ...]) -> list[TableBlock]:
    """Put the tests of all strata in one table, if they are too many for a section each."""
    tested = [(s, c) for s in audit.strata for c in s.audit.comparisons if c.selection]
    if repeats_sections(audit) or not tested:
        return []
    chosen = Chosen(tuple(tested), ())
    if len(tested) > TABLE_CAP.whole:
        rows_by_id = {id(row[1]): row for row in tested}
        worst = [
            rows_by_id[id(comparison)]
            for stratum in strata_by_concern(audit)[:_WORST_STRATA]
            for comparison in by_concern(stratum.audit, (c for s, c in tested if s is stratum))[:1]
        ]
        chosen = split_kept(tested, worst)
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
    tests = (
        say("Selection rate"),
        say("Fisher’s exact p"),
        say_as("test statistic", "Z"),
        say("Shortfall in people"),
    )
    head = (say("Comparison"), *tests * has_outcome(audit), say("Standardized difference"))
    meaning = say(
        "These tests ask only whether the rates differ at all. A small p, or a Z beyond 2, is "
        "evidence that they do. A large p does not show that the groups are treated alike, so no "
        "verdict rests on these tests."
    )
    shortfall = say(
        "The shortfall is how many more people would be selected at the comparison group’s rate, "
        "and a negative one is a surplus. Each p is two-sided, and makes no allowance for the "
        "number of groups."
    )
    standardized = (_STANDARDIZED_ON[base]() for base in sorted(bases))
    note = join_sentences(rest_note(chosen), shortfall * has_outcome(audit), *standardized)
    table = TableBlock(say("Each group and its comparison group"), head, rows, note)
    blocks: list[Block] = [table, *_strata_table(audit, head)]
    if not has_outcome(audit):
        return Section(say("Standardized difference"), tuple(blocks))
    return Section(say("Selection rates and classical tests"), (Paragraph(meaning), *blocks))


def cutoffs_section(audit: AuditRecord) -> Section:
    meaning = say(
        "Would another cutoff change the result? The likely range here holds at all cutoffs at "
        "once, with {level} confidence, so it is wider than for one cutoff. The limit is shaded "
        "green. No verdict rests on these plots.",
        level=confidence(audit),
    )
    chosen = choose_comparisons(
        audit,
        (comparison for comparison in audit.comparisons if comparison.cutoff_ratios),
        PLOTS_CAP,
    )
    cards = (_cutoffs_card(audit, comparison) for comparison in chosen.shown)
    introduction = Paragraph(join_sentences(meaning, rest_note(chosen)))
    return Section(say("The ratio at every cutoff"), (introduction, *cards))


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
    text = join_sentences(
        inside and say("Its likely range is inside the limit at {cutoffs}.", cutoffs=inside),
        outside and say("Its likely range is outside the limit at {cutoffs}.", cutoffs=outside),
    ) or say("There are too few people to tell at any of these cutoffs.")
    if not estimates:
        return Card(title, None, (Paragraph(text),))
    low, high = rounder.point(min(estimates)), rounder.point(max(estimates))
    extent = say("The ratio runs from {low} to {high}.", low=low, high=high)
    plot = Plot(
        style="curve",
        title=say("The ratio at every cutoff"),
        description=f"{title}. {extent}",
        x_label=say("Cutoff"),
        y_label=plain_measure_name(audit, "impact_ratio"),
        series=(Series.of_estimates((ratio.cutoff, ratio) for ratio in ratios),),
        cutoff=audit.outcome.cutoff if has_outcome(audit) else None,
        band=(least, 1 / least if capped else math.inf),
    )
    return Card(title, None, (Paragraph(join_sentences(extent, text)),), (plot,))


def unknowns_section(audit: AuditRecord) -> Section:
    """Make the section on how far the people of unknown group could move each ratio."""
    title = say("People of unknown group")
    ranged = [comparison for comparison in audit.comparisons if comparison.unknown_range]
    listed, cap = ranged, WIDE_TABLES_CAP
    if is_standard_detail():
        # A note names every group whose verdict could change, so a few examples are enough.
        listed, cap = [pair for pair in of_concern(ranged) if _could_change(pair)], PLOTS_CAP
    if not (listed and has_outcome(audit)):
        return Section(title, ())
    ranked = sorted(by_concern(audit, listed), key=_could_change, reverse=True)
    chosen = split_kept(ranged, ranked[: cap.size(audit, len(ranked))])
    rows = tuple(_unknowns_row(audit, comparison) for comparison in chosen.shown)
    head = (
        say("Comparison"),
        say_as("number of people", "Unknown"),
        say("Ratio without them"),
        say("With them, at the extremes"),
        say("Could its verdict change?"),
    )
    meaning = say(
        "The audit leaves out people whose group is unknown. The extremes come from placing them, "
        "and any unknown outcomes, in every possible way. They are possible, and not likely."
    )
    note = join_sentences(meaning, rest_note(chosen))
    return Section(title, (TableBlock(say("What they could do to the ratio"), head, rows, note),))


def _could_change(comparison: Comparison) -> bool:
    return bool(comparison.unknown_range and comparison.unknown_range.could_change)


def _unknowns_row(audit: AuditRecord, comparison: Comparison) -> tuple[Cell, ...]:
    rounder, extremes = ratio_rounder(audit), comparison.unknown_range
    assert extremes
    attribute = audit.attribute(comparison.attribute)
    by = say("by {attribute}", attribute=safe_text(attribute.name))
    return (
        pair_cell(audit, comparison),
        Cell(format_integer(attribute.unknown), by),
        estimate_cell(comparison.impact_ratio, rounder),
        Cell(format_range(rounder.low(extremes.low or 0), rounder.high(extremes.high))),
        Cell({True: say("Yes"), False: say("No"), None: ABSENT}[extremes.could_change]),
    )
