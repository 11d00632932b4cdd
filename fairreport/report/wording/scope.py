"""Sentences on what an audit covers: how it read the table, its scale and its design."""

import math
from collections.abc import Iterator, Sequence

from fairreport.records.audit import (
    NOT_SELECTED,
    QUANTILE_LEVELS,
    UNFAVORABLE,
    AuditRecord,
    Control,
    Description,
)
from fairreport.records.findings import Comparison, DistanceFinding, Finding, Verdict
from fairreport.report.document import Paragraph
from fairreport.report.wording.rounding import (
    Rounder,
    distance_rounder,
    percent,
    plain,
    ratio_rounder,
    share,
    with_unit,
)
from fairreport.report.wording.translation import Phrase, joined, say, say_count
from fairreport.report.wording.words import names_in, people, people_or_ids, series, shown
from fairreport.settings.base import several

# By the source of the outcome, and then with higher or with lower as better.
_RULES = {
    "threshold": (
        Phrase("Any {score} of {cutoff} or more is favorable, since higher is better."),
        Phrase("Any {score} of {cutoff} or less is favorable, since lower is better."),
    ),
    "median": (
        Phrase("Any {score} above the median, {cutoff}, is favorable, since higher is better."),
        Phrase("Any {score} below the median, {cutoff}, is favorable, since lower is better."),
    ),
    "decision": (Phrase("A higher {score} is better."), Phrase("A lower {score} is better.")),
}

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


def gauge_sentences(audit: AuditRecord) -> Iterator[str]:
    """For the top of page one."""
    if audit.scale and (trim := audit.policy.trim):
        yield say(
            "The distance covers the ranks from {low} to {high}, and no others.",
            low=percent(trim),
            high=percent(1 - trim),
        )
    if audit.scale and audit.policy.scale == "log":
        yield say("A gap is the percentage by which the higher score exceeds the lower.")


def gauge_methods(audit: AuditRecord) -> Iterator[str]:
    if audit.policy.trim:
        yield say(
            "It is trimmed, as Munk and Czado propose: {share} of each group is left out "
            "at each end.",
            share=percent(audit.policy.trim),
        )
    if audit.policy.scale == "log":
        yield say("The gaps are averaged between logarithms, and then stated as a percentage.")


def trimmed_sentences(audit: AuditRecord, finding: DistanceFinding) -> Iterator[str]:
    if audit.policy.trim and finding.bounds and finding.bounds.high is None:
        yield say("An upper bound needs more people, a larger trim or a declared range.")
    if tails := finding.tails:
        number = distance_rounder(audit)
        yield say(
            "In the tails, which are not judged, the group’s scores differ by {low} among the "
            "lowest {share} and by {high} among the highest.",
            low=number.signed(tails.lowest),
            high=number.signed(tails.highest),
            share=percent(audit.policy.trim),
        )


def tails_beside(finding: Finding, number: Rounder) -> str:
    if not (isinstance(finding, DistanceFinding) and finding.tails):
        return ""
    low, high = number.signed(finding.tails.lowest), number.signed(finding.tails.highest)
    return say("(tails {low}, {high})", low=low, high=high)


def tails_note(audit: AuditRecord) -> str:
    if not any(
        comparison.distance and comparison.distance.tails for comparison in audit.all_comparisons
    ):
        return ""
    return say(
        "Tails are the mean gaps in the lowest and the highest {share}, with no bounds or verdict.",
        share=percent(audit.policy.trim),
    )


def gauged_shift(audit: AuditRecord, comparison: Comparison) -> tuple[float, float]:
    """Over the percentiles that the distance covers: the net gap, and the gap in either way."""
    own, other = (
        each.profile.quantiles if each.profile else () for each in audit.groups_in(comparison)
    )
    trim, log = audit.policy.trim, audit.policy.scale == "log"
    gaps = [
        math.log(a / b) if log else a - b
        for level, a, b in zip(QUANTILE_LEVELS, own, other, strict=False)
        if a is not None
        and b is not None
        and trim <= level <= 1 - trim
        and (min(a, b) > 0 or not log)
    ]
    return sum(gaps), sum(map(abs, gaps))


def proof_sentence(audit: AuditRecord) -> str:
    limit, parts = audit.policy.max_distance, (audit, *(stratum.audit for stratum in audit.strata))
    if not (limit and audit.verdict is Verdict.WITHIN):
        return ""
    if audit.method.name == "proved":
        return say("The bounds on the distance are proved for every distribution in the range.")
    judged = [c.distance for part in parts for c in part.comparisons if c.verdict is Verdict.WITHIN]
    if not all(each and (each.proved_bound or math.inf) < limit for each in judged):
        return ""
    return say(
        "Each group’s distance from its reference is also within the limit by a bound that is "
        "proved for every distribution in the range."
    )


def unjudged(audit: AuditRecord) -> Iterator[str]:
    """What a pass does not cover, where the data show a gap there."""
    if audit.verdict is not Verdict.WITHIN:
        return
    policy = audit.policy
    if policy.trim and policy.max_distance:
        yield say(
            "That leaves out the lowest and the highest {share} of each group’s scores.",
            share=percent(policy.trim),
        )
        tails = [
            (gap, comparison)
            for comparison in audit.comparisons
            if comparison.distance and comparison.distance.tails
            for _, gap in comparison.distance.tails
        ]
        gap, pair = max(tails, key=lambda each: abs(each[0]), default=(0, None))
        if pair and abs(gap) > policy.max_distance:
            yield say(
                "In one of those tails the scores of {group} differ from those of {reference} by "
                "about {gap}, which is beyond the limit.",
                gap=distance_rounder(audit).signed(gap),
                **names_in(audit, pair),
            )
    differing = [comparison for comparison in audit.comparisons if _differs_elsewhere(comparison)]
    if differing and not policy.max_total_variation:
        pair = max(differing, key=lambda each: (each.variation and each.variation.estimate) or 0)
        yield say("The other categories have no limit, and they differ.")
        yield widest_category(audit, pair)


def _differs_elsewhere(comparison: Comparison) -> bool:
    """Whether the categories are shown to differ by more than the favorable rates do."""
    found, error = comparison.variation, comparison.balanced_error_rate.estimate
    if not (found and found.corrected_bounds and error is not None):
        return False
    return (found.corrected_bounds.low or 0) > abs(2 * error - 1)


def widest_category(audit: AuditRecord, comparison: Comparison) -> str:
    own, other = audit.groups_in(comparison)
    if comparison.matching or not (own.categories and other.categories):
        return ""
    name, mine, theirs = max(
        (
            (category, own.category_share(at), other.category_share(at))
            for at, category in enumerate(audit.outcome.categories)
        ),
        key=lambda each: abs(each[1][0] * each[2][1] - each[2][0] * each[1][1]),
    )
    return say(
        "The widest gap is in “{category}”: {own} for {group} against {other} for {reference}.",
        category=shown(name),
        own=share(*mine),
        other=share(*theirs),
        **names_in(audit, comparison),
    )


def titled(name: str, label: str = "") -> str:
    """A column with the label that a statistical file gives it."""
    return say("{name} ({label})", name=shown(name), label=shown(label)) if label else shown(name)


def _column(audit: AuditRecord, role: str) -> str:
    return titled(getattr(audit.columns, role), audit.descriptions.get(role, Description()).text)


def _sides(audit: AuditRecord, role: str) -> tuple[tuple[str, ...], str]:
    """An outcome's favorable values, and the list of the others if the record has one."""
    stated, asked = audit.outcome.favorable, several(audit.policy.favorable)
    if role == "label":
        stated, asked = audit.favorable_label, several(audit.policy.favorable_label)
    good, _, others = (stated or "").partition(UNFAVORABLE)
    return asked if len(asked) > 1 else (good,), others.removesuffix(")")


def favorable_values(audit: AuditRecord, role: str) -> str:
    """Of the decision or the label: “a” or “b”, each with the label of its code."""
    labels = audit.descriptions.get(role, Description()).values
    quotations = (
        say("“{text}” ({label})", text=shown(each), label=shown(labels[each]))
        if each in labels
        else say("“{text}”", text=shown(each))
        for each in _sides(audit, role)[0]
    )
    return series(quotations, 50, either=True)


def _outcome(audit: AuditRecord, role: str, sentence: Phrase) -> str:
    said = sentence(column=_column(audit, role), values=favorable_values(audit, role))
    others = _sides(audit, role)[1]
    return joined(said, others and say("Unfavorable: {values}.", values=shown(others)))


def understood(audit: AuditRecord) -> str:
    columns, rule = audit.columns, audit.outcome
    said = []
    if columns.decision and not rule.chosen:
        kinds = series(map(shown, rule.categories), 8)
        sentence = Phrase("The categories of {column} are {values}. None is taken as favorable.")
        said.append(sentence(column=_column(audit, "decision"), values=kinds))
    elif columns.decision:
        sentence = Phrase("The decision is favorable where {column} is {values}.")
        said.append(_outcome(audit, "decision", sentence))
    elif columns.selected:
        counted = Phrase("Of the people in {total}, those in {selected} had the favorable outcome.")
        if rule.favorable == NOT_SELECTED:
            counted = Phrase(
                "Of the people in {total}, those not in {selected} had the favorable outcome."
            )
        said.append(counted(total=shown(columns.total or ""), selected=_column(audit, "selected")))
    if columns.score:
        sense = _RULES[rule.source][audit.policy.lower_is_better]
        said.append(
            sense(
                score=_column(audit, "score"),
                cutoff=with_unit(plain(rule.cutoff or 0), audit.policy.unit),
            )
        )
        if audit.policy.own_median and rule.source == "median":
            own = Phrase("Within each {column}, its own median takes that place.")
            said += [own(column=shown(columns.by or ""))] if audit.strata else []
    if columns.label:
        sentence = Phrase("The true outcome is favorable where {column} is {values}.")
        said.append(_outcome(audit, "label", sentence))
    if columns.person:
        sentence = Phrase("All rows with the same {column} are one ID, and count as one person.")
        said.append(sentence(column=shown(columns.person)))
    return joined(*said, *gauge_sentences(audit))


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
            part.largest_allowance or 0 for part in parts if part and part.allowance is not None
        )
        shown_share = max(math.floor(100 * most + 1e-9) / 100, audit.design.allowance)
        yield say("The verdict would hold up to {share}.", share=percent(shown_share))


def _held_equal(controls: Sequence[Control]) -> str:
    parts = {5: Phrase("fifth of {column}"), 10: Phrase("tenth of {column}")}
    exact = [shown(control.name) for control in controls if not control.banded]
    bands = [
        parts.get(control.equal_parts or 0, Phrase("band of {column}"))(column=shown(control.name))
        for control in controls
        if control.banded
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
    size, codes = (
        Phrase("The effective size is {people}."),
        {caveat.code for caveat in audit.caveats},
    )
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
    for each in (caveat for caveat in audit.caveats if caveat.code == "unknown_group"):
        if (held := each.weight_share or 0) > audit.policy.max_missing_share:
            yield said(column=shown(each.attribute or ""), share=share(held, 1))


def other_estimate(comparison: Comparison, found: Finding, number: Rounder) -> str:
    """Neither of two estimates, nor an adjusted figure, is ever shown alone."""
    both = {"raw": Phrase("(raw {other})"), "linear": Phrase("(linear {other})")}
    said = []
    for each in (
        alternative for alternative in comparison.alternatives[::-1] if alternative.basis in both
    ):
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
    for raw in (
        alternative for alternative in comparison.alternatives if alternative.basis == "raw"
    ):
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
