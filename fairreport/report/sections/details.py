"""The sections on groups and on categories, and the table cells that other sections share."""

from collections.abc import Callable, Iterable

from fairreport.records.audit import QUANTILE_LEVELS, Attribute, AuditRecord, Group
from fairreport.records.findings import (
    Alternative,
    Comparison,
    Estimate,
    Finding,
    ScoreProfile,
    Verdict,
)
from fairreport.records.verdicts import drawn_bounds
from fairreport.report.document import (
    Card,
    Cell,
    Paragraph,
    Plot,
    Section,
    Series,
    TableBlock,
)
from fairreport.report.truncation import (
    PLOTS_CAP,
    TABLE_CAP,
    Chosen,
    by_concern,
    choose_comparisons,
    groups_of,
    is_measured,
    is_standard_detail,
    main_comparison,
    of_concern,
    rest_note,
)
from fairreport.report.wording.findings import (
    confidence,
    finding_paragraphs,
    pair_name,
    people_needed,
)
from fairreport.report.wording.rounding import (
    ABSENT,
    UNBOUNDED,
    Rounder,
    distance_rounder,
    ratio_rounder,
    score_rounder,
    share,
)
from fairreport.report.wording.terms import (
    MEASURE_NAMES,
    in_printed_units,
    plain_measure_name,
    rate_words,
)
from fairreport.report.wording.translation import (
    Phrase,
    format_integer,
    join_sentences,
    say,
    say_as,
    say_count,
)
from fairreport.report.wording.words import (
    badge,
    has_outcome,
    headline_badge,
    names_in,
    people_or_ids,
    safe_text,
    score_name,
    size_heading,
)

_PROVISOS = {
    "range_unknown": Phrase("if no score lies beyond those seen"),
    "too_many_missing": Phrase("if the missing are like the rest"),
    "blanks_could_overturn": Phrase("if the missing are like the rest"),
    "too_few_amounts": Phrase("if no large amounts were missed"),
    "one_amount_dominates": Phrase("if no large amounts were missed"),
    "weak_probabilities": Phrase("if the probabilities are right"),
    "too_many_unmatched": Phrase("if the missing are like the rest"),
}


def detail_sections(audit: AuditRecord) -> list[Section]:
    """Make a section for each attribute, or at standard detail one on the worst comparisons."""
    if is_standard_detail():
        return [Section(say("A closer look"), _closer_look(audit))]
    plotted = choose_comparisons(audit, filter(is_measured, audit.all_comparisons), PLOTS_CAP)
    return [
        Section(
            say("The groups by {attribute}", attribute=safe_text(attribute.name)),
            (
                *group_tables(audit, attribute),
                *(
                    comparison_card(audit, c)
                    for c in plotted.shown
                    if c.attribute == attribute.name
                ),
            ),
        )
        for attribute in audit.attributes
    ]


def _closer_look(audit: AuditRecord) -> tuple[Card, ...]:
    """Write out the few comparisons of most concern, the worst first."""
    # Without plots, a card would only repeat the verdict's box.
    stated = None if audit.scale or audit.strata else main_comparison(audit)
    ranked = by_concern(audit, of_concern(audit.all_comparisons))
    worst = ranked[: PLOTS_CAP.size(audit, len(ranked))]
    return tuple(comparison_card(audit, pair) for pair in worst if pair is not stated)


def group_tables(audit: AuditRecord, attribute: Attribute) -> list[TableBlock]:
    """Make an attribute's tables of people and of estimates."""
    chosen = choose_comparisons(audit, audit.comparisons_of(attribute), TABLE_CAP)
    title = say("Compared with {reference}", reference=safe_text(attribute.reference))
    names = [row_name(attribute, attribute.group(comparison.group)) for comparison in chosen.shown]
    tables = [
        _people_table(audit, attribute, chosen),
        _estimates_table(audit, title, (say("Group"), names), chosen),
    ]
    pairs = choose_comparisons(audit, other_pairs_of(audit, attribute), TABLE_CAP)
    if pairs.shown:
        first = say("Comparison"), [pair_cell(audit, pair) for pair in pairs.shown]
        tables.append(_estimates_table(audit, say("Other pairs that are outside"), first, pairs))
    return [table for table in tables if table.head[1:]]


def other_pairs_of(audit: AuditRecord, attribute: Attribute) -> list[Comparison]:
    return [
        other_pair for other_pair in audit.other_pairs if other_pair.attribute == attribute.name
    ]


def proviso(finding: Finding) -> str:
    """Say what a finding's bounds assume, where that keeps it from being within."""
    phrase = _PROVISOS.get(finding.reason or "")
    return phrase() if phrase and finding.verdict is Verdict.INCONCLUSIVE else ""


def estimate_cell(estimate: Estimate | None, rounder: Rounder) -> Cell:
    """Show an estimate over its interval, or with a verdict, over the bounds that decided it."""
    if isinstance(estimate, Finding) and estimate.withheld:
        return Cell(
            say("withheld"), badge=None if estimate.limit is None else badge(estimate.verdict)
        )
    if estimate is None or estimate.interval is None:
        return Cell(ABSENT)
    text = rounder.point(estimate.estimate)
    if estimate.estimate is None:
        text = UNBOUNDED() if estimate.interval.low else say_as("number", "undefined")
    if isinstance(estimate, Finding) and estimate.reason == "no_limit":
        return Cell(text, rounder.span(drawn_bounds(estimate)))
    if not isinstance(estimate, Finding) or estimate.limit is None:
        return Cell(text, rounder.span(estimate.interval))
    return verdict_cell(text, estimate, rounder)


def verdict_cell(text: str, finding: Finding, rounder: Rounder) -> Cell:
    """Show a text with a finding's verdict, over the bounds that decided it."""
    beneath = "\n".join(filter(None, [rounder.span(drawn_bounds(finding)), proviso(finding)]))
    return Cell(text, beneath, badge(finding.verdict))


def intervals_note(audit: AuditRecord, rows: Iterable[Iterable[Cell]]) -> str:
    """Explain the intervals beneath the estimates in these rows, skipping each row's name."""
    cells = [cell for _, *row in rows for cell in row if cell.detail]
    judged = {bool(c.badge and c.badge.verdict is not Verdict.NOT_ASSESSED) for c in cells}
    if False in judged:
        return say(
            "Beneath a figure is its likely range, at {level} confidence.", level=confidence(audit)
        )
    return say("Beneath a verdict is the likely range that decided it.") * bool(judged)


def withheld_note(audit: AuditRecord, attribute: Attribute, *kinds: str) -> str:
    """Explain the dashes in a table of outcomes and of these other kinds of figure."""
    gone = (
        f for entry in audit.withheld if entry.attribute == attribute.name for f in entry.figures
    )
    any_withheld = any(figure.startswith(("outcomes", *kinds)) for figure in gone)
    return say("A dash may stand for a figure that is withheld.") * any_withheld


def row_name(attribute: Attribute, group: Group) -> Cell:
    """Name a group in a table, and note whether it is the reference, small or excluded."""
    status = {"too_small": say("too small to assess"), "excluded": say_as("group", "excluded")}
    is_reference = group.name == attribute.reference
    notes = (say("comparison group") if is_reference else "", status.get(group.status))
    return Cell(safe_text(group.name), ", ".join(filter(None, notes)))


def group_size(
    audit: AuditRecord,
    attribute: Attribute,
    group: Group,
    write: Callable[[int], str] = format_integer,
) -> str:
    """Write a group's size, or an upper bound on it if the size is withheld."""
    entries = ((entry.attribute, entry.group) for entry in audit.withheld if entry.at_most)
    size = write(group.people)
    return say("at most {size}", size=size) if (attribute.name, group.name) in entries else size


def pair_cell(audit: AuditRecord, comparison: Comparison) -> Cell:
    """Name a comparison in a table: the group, and beneath it the reference."""
    names = names_in(audit, comparison)
    return Cell(names["group"], say("compared with {reference}", **names))


def side_by_side(
    title: str,
    first: tuple[str, list[Cell]],
    columns: list[tuple[str, list[Cell]]],
    note: str = "",
    most: int = 6,
) -> list[TableBlock]:
    """Spread columns over tables of at most `most`, repeating the first column in each."""
    tables = []
    for start in range(0, len(columns), most):
        head, cells = zip(first, *columns[start : start + most], strict=True)
        last = start + most >= len(columns)
        rows = tuple(zip(*cells, strict=True))
        heading = say("{title}, continued", title=title) if start else title
        tables.append(TableBlock(heading, head, rows, note * last))
    return tables


def _people_table(
    audit: AuditRecord, attribute: Attribute, chosen: Chosen[Comparison]
) -> TableBlock:
    groups, rounder = groups_of(attribute, chosen), score_rounder(audit)
    columns = {size_heading(audit): [group_size(audit, attribute, group) for group in groups]}
    known = {
        say("No score"): [group.scored for group in groups],
        say("No decision"): [group.decided if audit.columns.decision else None for group in groups],
        say("No actual outcome"): [group.labeled for group in groups],
    }
    for title, counts in known.items():
        missing = [0 if n is None else g.people - n for g, n in zip(groups, counts, strict=True)]
        if any(missing):
            columns[title] = [format_integer(count) for count in missing]
    if audit.scale:
        columns[say("Average {score}", score=score_name(audit))] = [
            rounder.point(g.profile.mean if g.profile else None) for g in groups
        ]
    if audit.columns.person and groups[0].rows is not None:
        columns[say("Rows")] = [
            ABSENT if g.rows is None else format_integer(g.rows) for g in groups
        ]
    counted = {"control", "ranked_within"}.issuperset(audit.columns.designs)
    if not counted:
        columns[say("As much evidence as (people)")] = [
            ABSENT if g.effective_size is None else format_integer(round(g.effective_size))
            for g in groups
        ]
    if has_outcome(audit) and counted:
        columns[say_as("number of people", "Favorable")] = [
            ABSENT
            if g.favorable is None
            else "–".join(map(format_integer, g.favorable_range or [g.favorable]))
            for g in groups
        ]
    if has_outcome(audit):
        columns[rate_words(audit).name()] = [
            ABSENT if g.favorable is None else share(*g.favorable_share) for g in groups
        ]
    rows = tuple(
        (row_name(attribute, group), *map(Cell, values))
        for group, *values in zip(groups, *columns.values(), strict=True)
    )
    rest = sum(g.people for g in attribute.groups) - sum(g.people for g in groups)
    note = say_count(
        "Not shown here: {count} more group, of {people}.",
        "Not shown here: {count} more groups, of {people}.",
        len(chosen.rest),
        people=people_or_ids(audit, rest),
    )
    head = (say("Group"), *columns)
    note = join_sentences(
        note * bool(chosen.rest),
        withheld_note(audit, attribute, "scores", "extremes"),
        say("Nothing is held equal in this table.") * bool(audit.columns.control),
        say("This table covers all of each group’s lists.") * bool(audit.columns.ranked_within),
        say("The numbers of people are estimates.")
        * any(column in audit.columns.group_probabilities for column in attribute.columns),
    )
    return TableBlock(say("Who is in the data"), head, rows, note)


def _estimates_table(
    audit: AuditRecord, title: str, first: tuple[str, list[Cell]], chosen: Chosen[Comparison]
) -> TableBlock:
    rows = tuple(
        (name, *figure_cells(audit, comparison))
        for name, comparison in zip(first[1], chosen.shown, strict=True)
    )
    note = join_sentences(rest_note(chosen), intervals_note(audit, rows))
    return TableBlock(title, (first[0], *figure_heads(audit)), rows, note)


def figure_heads(audit: AuditRecord) -> list[str]:
    """Name the gap and the ratio, as far as the audit has them."""
    measures = ["distance"] * bool(audit.scale) + ["impact_ratio"] * has_outcome(audit)
    return [plain_measure_name(audit, measure) for measure in measures]


def figure_cells(audit: AuditRecord, figures: Comparison | Alternative) -> list[Cell]:
    """Make the cells that stand under `figure_heads`."""
    return [
        *[estimate_cell(figures.distance, distance_rounder(audit))] * bool(audit.scale),
        *[estimate_cell(figures.impact_ratio, ratio_rounder(audit))] * has_outcome(audit),
    ]


def comparison_card(audit: AuditRecord, comparison: Comparison) -> Card:
    """Write out one comparison's findings, with plots of its scores."""
    names = names_in(audit, comparison)
    group, reference = audit.groups_in(comparison)
    plots: tuple[Plot, ...] = ()
    if group.profile and reference.profile:
        plots = _score_plots(audit, group.profile, reference.profile, names)
    needed = people_needed(audit, comparison) * (comparison.verdict is Verdict.INCONCLUSIVE)
    return Card(
        title=pair_name(audit, comparison),
        badge=headline_badge(comparison.verdict),
        paragraphs=(*finding_paragraphs(audit, comparison), *[Paragraph(needed)] * bool(needed)),
        plots=plots,
        legend=tuple(names.items()) if plots else (),
    )


def _score_plots(
    audit: AuditRecord, group: ScoreProfile, reference: ScoreProfile, names: dict[str, str]
) -> tuple[Plot, ...]:
    edges = audit.scale.bin_edges if audit.scale else ()
    cutoff = audit.outcome.cutoff if has_outcome(audit) else None
    spread = Plot(
        style="histogram",
        title=say("How {score} is spread", score=score_name(audit)),
        description=say("Histograms of the scores of {group} and {reference}.", **names),
        x_label=say("Score (the end bars include all beyond them)"),
        y_label=say("% of the group"),
        series=(
            Series("reference", edges, tuple(100 * part for part in reference.histogram)),
            Series("group", edges, tuple(100 * part for part in group.histogram)),
        ),
        cutoff=cutoff,
    )
    points = [
        (100 * level, group_score, reference_score)
        for level, group_score, reference_score in zip(
            QUANTILE_LEVELS, group.quantiles, reference.quantiles, strict=False
        )
        if group_score is not None and reference_score is not None
    ]
    if len(points) < 2:
        return (spread,)
    ranks, own_scores, other_scores = zip(*points, strict=True)
    gaps = Plot(
        style="gap",
        title=say("The gap, from lowest to highest (shaded)"),
        description=say(
            "The scores of {group} and {reference} at each percentile, with the gap between them "
            "shaded.",
            **names,
        ),
        x_label=say("Place in the group (0 is lowest, 100 highest)"),
        y_label=say("Score"),
        series=(Series("reference", ranks, other_scores), Series("group", ranks, own_scores)),
        cutoff=cutoff,
    )
    return spread, gaps


def categories_section(audit: AuditRecord) -> Section:
    """Make the section on a decision that has several categories."""
    meaning = say(
        "The gap is the share of one group that would have to change category to match the other. "
        "In small groups it tends to look larger than it is, and the likely range allows for that."
    )
    tables = (
        table for attribute in audit.attributes for table in _category_tables(audit, attribute)
    )
    title = say("The categories of {column}", column=safe_text(audit.columns.decision or ""))
    return Section(title, (Paragraph(meaning), *tables))


def _category_tables(audit: AuditRecord, attribute: Attribute) -> list[TableBlock]:
    pairs = (*audit.comparisons_of(attribute), *other_pairs_of(audit, attribute))
    chosen = choose_comparisons(audit, pairs, TABLE_CAP)
    groups = groups_of(attribute, chosen)
    columns = [
        (
            safe_text(name),
            [
                Cell(share(*g.category_share(index)), format_integer(g.categories[index]))
                if g.categories
                else Cell(ABSENT)
                for g in groups
            ],
        )
        for index, name in enumerate(audit.outcome.categories)
    ]
    title = say("The share in each category, by {attribute}", attribute=safe_text(attribute.name))
    names = say("Group"), [row_name(attribute, group) for group in groups]
    rates = side_by_side(title, names, columns, say("Beneath a share is its number of people."))
    rows = tuple(
        (pair_cell(audit, pair), estimate_cell(*in_printed_units(audit, pair.variation)))
        for pair in chosen.shown
        if pair.variation
    )
    title = say("Gaps by {attribute}", attribute=safe_text(attribute.name))
    head = say("Comparison"), MEASURE_NAMES["total_variation"]()
    note = join_sentences(intervals_note(audit, rows), rest_note(chosen))
    return [*rates, TableBlock(title, head, rows, note)]
