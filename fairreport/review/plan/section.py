"""A plan in words and a table."""

from collections.abc import Iterator
from decimal import ROUND_CEILING, Context

from fairreport.report.document import Bullets, Cell, Paragraph, Section, TableBlock
from fairreport.report.wording.rounding import ABSENT, Rounder, distance_setting, percent
from fairreport.report.wording.translation import (
    Phrase,
    Plural,
    format_integer,
    join_sentences,
    say,
)
from fairreport.report.wording.words import join_list, people, safe_text
from fairreport.review.plan.record import CasePlan, GroupReach, Hindrance, OutlookRecord, Reach
from fairreport.settings.policy import Policy

_HINDRANCES: dict[Hindrance, Phrase] = {
    "small_groups": Phrase(
        "A group is too small to assess, so no pass is possible. Merge it with others "
        "({key_merge}), or exclude it with a reason ({key_exclude})."
    ),
    "range_unknown": Phrase(
        "No gap can be confirmed as within the limit until {key_score_range} is stated."
    ),
    "too_many_missing": Phrase(
        "Too many of a group’s values are missing ({key_max_missing_share})."
    ),
    "weak_probabilities": Phrase(
        "The probabilities say too little about one group. Exclude it with a reason "
        "({key_exclude}), or give the known groups."
    ),
    "too_many_unmatched": Phrase(
        "Too many people have nobody similar in the comparison group ({key_control})."
    ),
    "too_many_unknown": Phrase("Too many people are of unknown group ({key_max_unknown_share})."),
    "cases_unpaired": Phrase("Too many cases lack a version in one of the groups for a pass."),
}


def outlook_line(outlook: OutlookRecord) -> str:
    """Say the chance of being certified, the people needed, and what stands in the way."""
    if outlook.chance is None:
        return say("The policy has no limit yet. Set {key_max_distance} or a {key_threshold}.")
    hindrances = [_HINDRANCES[code]() for code in outlook.hindrances]
    if outlook.matched:
        return join_sentences(*_about_cases(outlook, outlook.matched), *hindrances)
    chance = say(
        "With these {people}, the chance that a model with no gap comes out within the limit is "
        "{chance}.",
        people=people(outlook.people),
        chance=_chance(outlook),
    )
    needed = outlook.people_needed and say(
        "An 80% chance takes about {people} in all, with the same mix of groups.",
        people=people(outlook.people_needed),
    )
    return join_sentences(chance, needed or "", *hindrances)


def _about_cases(outlook: OutlookRecord, matched: CasePlan) -> Iterator[str]:
    """Say the chance with these matched cases, and the cases and repeats that are needed."""
    yield say(
        "With {design}, the chance that a model with no gap comes out within the limit is "
        "{chance}.",
        design=_design(matched.cases, round(matched.repeats)),
        chance=_chance(outlook),
    )
    if best := matched.cheapest:
        yield say("An 80% chance takes about {design}.", design=_design(best.cases, best.repeats))
    elif not outlook.hindrances:
        yield say("The noise is too large for any likely number of repeats.")
    if not matched.noise_known:
        yield say(
            "That assumes a model with no noise. To allow for noise, score a pilot’s cases more "
            "than once, or without a table give {flag_noise}."
        )


def _design(cases: int, repeats: int) -> str:
    return Plural(
        "{cases} cases and {count} row of each in every group",
        "{cases} cases and {count} rows of each in every group",
    )(repeats, cases=format_integer(cases))


def _options_table(matched: CasePlan) -> TableBlock:
    rows = tuple(
        tuple(Cell(format_integer(n)) for n in (way.repeats, way.cases, way.repeats * way.cases))
        for way in matched.options
    )
    head = say("Repeats"), say("Cases"), say("Rows in each group")
    note = say("A pass counts the noise as change, and only repeats average it out.")
    return TableBlock(say("Designs with an 80% chance"), head, rows, note)


def outlook_section(outlook: OutlookRecord, policy: Policy) -> Section:
    """Build the section with the outlook for everyone and a table of the groups."""
    tightest = [
        *[say("A gap of {limit}.", limit=_distance(outlook, policy))]
        * (outlook.max_distance is not None),
        *[say("A ratio of {limit}.", limit=_ratio(outlook))]
        * (outlook.min_impact_ratio is not None),
    ]
    limits = Paragraph(
        join_sentences(*tightest),
        say("The tightest limits that such a model has an 80% chance to meet, each on its own:"),
    )
    notes = Bullets(say("How to read this"), tuple(_notes(outlook, policy)))
    opening = [Paragraph(outlook_line(outlook)), *[limits] * bool(tightest)]
    tables = [_table(outlook, policy)]
    if outlook.matched:  # Its limits and sizes are of other measures, and other repeats.
        opening, tables = opening[:1], [_options_table(outlook.matched)]
        tables *= len(outlook.matched.options) > 1
    return Section(say("What these data could show"), (*opening, *tables, notes))


def _notes(outlook: OutlookRecord, policy: Policy) -> Iterator[str]:
    yield say(
        "The plan did not look at the actual gaps. A model with a small gap needs more people."
    )
    if outlook.picked:
        yield say(
            "No comparison group is named, so every pair of groups must pass. Naming one with "
            "{key_reference} needs fewer people. The table compares each group with the largest."
        )
    if outlook.left_out:
        yield say(
            "The chance leaves out {limits}, which would lower it.",
            limits=join_list(outlook.left_out),
        )
    if outlook.cautious:
        yield say(
            "The chance may be higher, since without scores the plan cannot tell what repeated "
            "rows or factors held equal add."
        )
    yield say(
        "Choose a limit by what gap would matter, and not by what the data can meet. The chance is "
        "simulated, for {level} confidence.",
        level=percent(1 - policy.alpha),
    )


def _chance(reach: Reach) -> str:
    if reach.chance is None:
        return ABSENT
    if 0.01 <= reach.chance <= 0.99:
        return percent(round(reach.chance, 2))
    edge = Phrase("under {share}") if reach.chance < 0.5 else Phrase("over {share}")
    return edge(share=percent(0.01 if reach.chance < 0.5 else 0.99))


def _distance(reach: Reach, policy: Policy) -> str:
    if reach.max_distance is None:
        return ABSENT
    rounded = Context(2, ROUND_CEILING).create_decimal(reach.max_distance)
    return distance_setting(policy, float(rounded))


def _ratio(reach: Reach) -> str:
    return ABSENT if reach.min_impact_ratio is None else Rounder(2).low(reach.min_impact_ratio)


def _table(outlook: OutlookRecord, policy: Policy) -> TableBlock:
    def name(reach: GroupReach) -> str:
        pair = say(
            "{group} compared with {reference}",
            group=safe_text(reach.group),
            reference=safe_text(reach.reference),
        )
        return pair if reach.stratum is None else f"{safe_text(reach.stratum)}: {pair}"

    columns = {
        say("Comparison"): list(map(name, outlook.groups)),
        say("People"): [format_integer(group.people) for group in outlook.groups],
        say("Chance"): list(map(_chance, outlook.groups)),
        say("Tightest gap"): [_distance(group, policy) for group in outlook.groups],
        say("Tightest ratio"): list(map(_ratio, outlook.groups)),
        say("People needed in all"): [
            format_integer(group.people_needed) if group.people_needed else ABSENT
            for group in outlook.groups
        ],
    }
    columns = {head: cells for head, cells in columns.items() if set(cells) != {ABSENT}}
    rows = tuple(tuple(map(Cell, row)) for row in zip(*columns.values(), strict=True))
    note = say(
        "People needed is the size at which the group has an 80% chance, if its comparison group "
        "grows with it."
    )
    needed = any(group.people_needed for group in outlook.groups)
    return TableBlock(say("Each group by itself"), tuple(columns), rows, note * needed)
