"""What one comparison found, in sentences."""

from decimal import ROUND_CEILING

from fairreport.records.audit import NOT_SELECTED, AuditRecord
from fairreport.records.findings import (
    Comparison,
    Estimate,
    Finding,
    Interval,
    MorePeople,
    NamedFinding,
    Verdict,
)
from fairreport.records.verdicts import combined_verdict, drawn_bounds, ends
from fairreport.report.document import Paragraph
from fairreport.report.wording.rounding import (
    ERROR_RATE,
    Rounder,
    distance_rounder,
    in_hundred,
    percent,
    plain,
    ratio_band,
    ratio_rounder,
    with_unit,
)
from fairreport.report.wording.scope import (
    favorable_values,
    gauged_shift,
    raw_figures,
    trimmed_sentences,
    widest_category,
)
from fairreport.report.wording.terms import as_shown, measure_name, order_name, rate_words
from fairreport.report.wording.translation import Phrase, joined, say, say_as, say_count
from fairreport.report.wording.words import badge, headline, names_in, shown, standing

_OBSTACLES = {
    "range_unknown": Phrase(
        "It cannot be within the limit until the range of the scores is declared."
    ),
    "too_many_missing": Phrase(
        "It cannot be within the limit, because too many values are missing."
    ),
    "too_many_unmatched": Phrase(
        "It cannot be within the limit, because too many people have no match in the reference."
    ),
    "weak_probabilities": Phrase(
        "It cannot be within the limit, because the probabilities do not tell who is in the group."
    ),
    "blanks_could_overturn": Phrase(
        "It is not within the limit, because the missing values could put it beyond."
    ),
    "excluded": Phrase("The group is excluded from the verdict."),
}
# With controls, by whether a cutoff or decision was given.
_EXPECTED = (
    Phrase(
        "The score beats the median for {own} in 100, against {other} in 100 expected at the "
        "group’s mix of the controls."
    ),
    Phrase(
        "The outcome is favorable for {own} in 100, against {other} in 100 expected at the "
        "group’s mix of the controls."
    ),
)
# By whether the group's scores are the lower ones, and whether lower is better.
_DIRECTIONS = {
    (True, False): Phrase("Scores are lower for {group} than for {reference}."),
    (False, False): Phrase("Scores are higher for {group} than for {reference}."),
    (True, True): Phrase("Scores are lower for {group} than for {reference}, and lower is better."),
    (False, True): Phrase(
        "Scores are higher for {group} than for {reference}, and lower is better."
    ),
}


def pair_name(audit: AuditRecord, comparison: Comparison) -> str:
    return say_as("comparison", "{group} against {reference}", **names_in(audit, comparison))


def confidence(audit: AuditRecord) -> str:
    return percent(1 - audit.policy.alpha)


def outcome_phrase(audit: AuditRecord) -> str:
    rule, lower = audit.outcome, audit.policy.lower_is_better
    if rule.cutoff is None:
        if audit.columns.decision is None:
            counted = Phrase("As counted in “{column}”"), Phrase("Not counted in “{column}”")
            return counted[rule.favorable == NOT_SELECTED](
                column=shown(audit.columns.selected or "")
            )
        column, values = shown(audit.columns.decision), favorable_values(audit, "decision")
        stated = Phrase("None; rates are of {values}"), Phrase("{column} is {values}")
        return stated[rule.chosen](column=column, values=values)
    if rule.source == "threshold":
        rules = Phrase("A score of {cutoff} or more"), Phrase("A score of {cutoff} or less")
    else:
        rules = (
            Phrase("A score above the median, {cutoff}"),
            Phrase("A score below the median, {cutoff}"),
        )
    return rules[lower](cutoff=with_unit(plain(rule.cutoff), audit.policy.unit))


LEADS = {"distance": Phrase("Distance: {verdict}."), "impact_ratio": Phrase("Ratio: {verdict}.")}


def finding_paragraphs(audit: AuditRecord, comparison: Comparison) -> tuple[Paragraph, ...]:
    said, distance, ratio = [], comparison.distance, comparison.impact_ratio
    if distance:
        lead = LEADS["distance"](verdict=standing(distance.verdict))
        more = _settling(audit, distance), *trimmed_sentences(audit, distance)
        said.append(Paragraph(joined(_distance(audit, comparison), *more), lead))
    lead = LEADS["impact_ratio"](verdict=standing(ratio.verdict))
    if audit.outcome.chosen or audit.outcome.source == "median":
        said.append(Paragraph(joined(_ratio(audit, comparison), _settling(audit, ratio)), lead))
    if on_labels := comparison.limited_label_findings:
        verdict = combined_verdict(on_labels)
        telling = next((each for each in on_labels if each.verdict is verdict), on_labels[0])
        lead = say("Given the labels: {verdict}.", verdict=standing(verdict))
        said.append(Paragraph(_errors(audit, telling), lead))
    for finding in comparison.other_findings:
        if finding.limit is not None:
            where = widest_category(audit, comparison) if finding is comparison.variation else ""
            said.append(
                Paragraph(
                    joined(_errors(audit, finding), where), f"{headline(finding.verdict).word}."
                )
            )
    return (*said, *raw_figures(audit, comparison))


def _numbers(finding: Finding, number: Rounder) -> dict[str, str]:
    """The slots of any sentence on a finding."""
    bounds = drawn_bounds(finding) or Interval(low=None, high=None)
    return {
        "estimate": number.point(finding.estimate),
        "limit": number.point(finding.limit),
        "low": number.low(bounds.low),
        "high": number.high(bounds.high),
        "span": number.span(bounds),
    }


def _errors(audit: AuditRecord, finding: NamedFinding) -> str:
    name, (finding, number) = measure_name(audit, finding), as_shown(audit, finding)
    if finding.withheld:
        return joined(say("{measure}: the figures are withheld.", measure=name), _obstacle(finding))
    if finding.interval is None:
        return say("{measure}: there are too few people to assess it.", measure=name)
    if finding.kind.shape == "error":
        evidence = Phrase(
            "{measure}: it is about {estimate}. The data allow {span}; it must be above {limit} "
            "whichever way the guess goes."
        )
    elif finding.kind.shape == "ratio":
        evidence = Phrase(
            "{measure}: the group’s is about {estimate} times the reference’s. The data allow "
            "{span}; neither may be over {limit} times the other."
        )
    elif finding.kind.shape != "gap":
        evidence = Phrase(
            "{measure}: it is about {estimate}. The data allow {span}; the limit is {limit}."
        )
    else:
        evidence = Phrase(
            "{measure}: the gap is about {estimate} percentage points. The data allow {span}; "
            "the limit is {limit} either way."
        )
    said = evidence(measure=name, **_numbers(finding, number))
    if finding.linear_estimate is not None:
        linear = number.point(finding.linear_estimate)
        said = joined(said, say("The linear estimate is {linear}.", linear=linear))
    return joined(said, _obstacle(finding), _settling(audit, finding))


def _settling(audit: AuditRecord, finding: Finding) -> str:
    more = finding.more_people
    if more is None:
        return ""
    if more.assuming == "no_gap":
        return joined(_chance(audit, finding), _without_a_gap(more))
    if more.group is None:
        return say(
            "The estimate is too close to the limit for more data to be likely to settle it."
        )
    if more.group and more.reference:
        needed = Phrase(
            "If the estimate holds, about {count} more people in the group and {others} more "
            "people in the reference would likely settle it as {verdict}."
        )
    elif more.group:
        needed = Phrase(
            "If the estimate holds, about {count} more people in the group would likely settle "
            "it as {verdict}."
        )
    else:
        needed = Phrase(
            "If the estimate holds, about {others} more people in the reference would likely "
            "settle it as {verdict}."
        )
    return needed(count=more.group, others=more.reference, verdict=badge(more.toward).word)


def _chance(audit: AuditRecord, finding: Finding) -> str:
    """The corrected bounds allow no gap at all. The finding's own interval may not."""
    low, high = ends(finding.interval or Interval(low=None, high=None))
    if audit.tests <= 2 or low <= (finding.kind.shape == "ratio") <= high:
        return say("The estimate may be all noise.")
    return say_count(
        "Taken alone, this gap is unlikely to be chance. After allowing for {count} comparison it "
        "could be, so no verdict is forecast.",
        "Taken alone, this gap is unlikely to be chance. After allowing for {count} comparisons it "
        "could be, so no verdict is forecast.",
        audit.tests,
    )


def _without_a_gap(more: MorePeople) -> str:
    if more.group is None:
        return say("Far more people would be needed.")
    if more.group and more.reference:
        needed = Phrase(
            "With no true gap, meeting the limit would take about {count} more people in the group "
            "and {others} more in the reference."
        )
    elif more.group:
        needed = Phrase(
            "With no true gap, meeting the limit would take about {count} more people in the group."
        )
    else:
        needed = Phrase(
            "With no true gap, meeting the limit would take about {others} more people in the "
            "reference."
        )
    return needed(count=more.group, others=more.reference)


def _distance(audit: AuditRecord, comparison: Comparison) -> str:
    finding, number = comparison.distance, distance_rounder(audit)
    if finding and finding.withheld:
        return _withheld(finding)
    if finding and finding.reason == "too_many_unmatched" and not finding.bounds:
        return _obstacle(finding)
    if not (finding and finding.bounds and drawn_bounds(finding)):
        return say_count(
            "One of the two groups has fewer than {count} score.",
            "One of the two groups has fewer than {count} scores.",
            audit.policy.min_group_size,
        )
    slots = _numbers(finding, number)
    start = say("Scores differ by about {estimate}.", **slots)
    if finding.p != 1:
        start = say(
            "Scores differ by about {estimate} ({order}).", order=order_name(finding.p), **slots
        )
    if comparison.matching:
        start = joined(start, say("That is over all strata together."))
    for each in (e.distance for e in comparison.alternatives if e.basis == "linear"):
        start = _two_ways(finding, each or Estimate(), number)
    if finding.limit is None:
        evidence = _no_limit(audit, finding.bounds)(least=number.high(finding.bounds.high))
        return joined(start, evidence, _direction(audit, comparison))
    if finding.verdict is Verdict.WITHIN:
        evidence = say("The data rule out a gap above {high}; the limit is {limit}.", **slots)
    elif finding.verdict is Verdict.OUTSIDE:
        evidence = say("The data rule out a gap below {low}; the limit is {limit}.", **slots)
    elif finding.reason == "range_unknown":
        evidence = say(
            "The data allow a gap of {span}, or more if scores can lie beyond those seen; "
            "the limit is {limit}.",
            **slots,
        )
    else:
        evidence = say("The data allow a gap of {span}; the limit is {limit}.", **slots)
    return joined(start, evidence, _obstacle(finding), _direction(audit, comparison))


def _two_ways(weighted: Estimate, linear: Estimate, number: Rounder) -> str:
    first, second = number.point(weighted.estimate), number.point(linear.estimate)
    said = Phrase("The weighted estimate is {weighted}, and the linear one {linear}.")
    if weighted.estimate is None:
        said = Phrase("The weighted estimate is undefined, and the linear one is {linear}.")
    if linear.estimate is None:
        said = Phrase("The weighted estimate is {weighted}, and the linear one is undefined.")
    return said(weighted=first, linear=second)


def _no_limit(audit: AuditRecord, bounds: Interval) -> Phrase:
    if bounds.high is None:
        return Phrase("No limit was set.")
    if audit.scale and audit.scale.bars_within(audit.policy):
        return Phrase(
            "No limit was set; the smallest that the data would meet is {least}, if no score can "
            "lie beyond those seen."
        )
    return Phrase("No limit was set; the smallest that the data would meet is {least}.")


def _direction(audit: AuditRecord, comparison: Comparison) -> str:
    (group, reference), names = audit.groups_in(comparison), names_in(audit, comparison)
    w1 = comparison.distance.w1.estimate if comparison.distance and comparison.distance.w1 else 0
    if not (group.profile and reference.profile):
        return ""
    if not w1:
        return say("The scores of {group} match those of {reference} in these data.", **names)
    shift = group.profile.mean - reference.profile.mean
    if audit.policy.trim or audit.policy.scale == "log":
        shift, w1 = gauged_shift(audit, comparison)
        if not w1:
            return ""
    # W1 equals the gap in means only when one group is lower at every rank.
    if abs(shift) < w1 / 2:
        return say("Scores are lower for {group} than for {reference} at some ranks only.", **names)
    return _DIRECTIONS[shift < 0, audit.policy.lower_is_better](**names)


def _ratio(audit: AuditRecord, comparison: Comparison) -> str:
    finding, number = comparison.impact_ratio, ratio_rounder(audit)
    bounds, groups = drawn_bounds(finding), audit.groups_in(comparison)
    if finding.withheld:
        return _withheld(finding)
    if finding.reason == "too_many_unmatched" and bounds is None:
        return _obstacle(finding)
    if bounds is None:
        return say_count(
            "One of the two groups has fewer than {count} outcome.",
            "One of the two groups has fewer than {count} outcomes.",
            audit.policy.min_group_size,
        )
    if not any(group.favorable_share[0] for group in groups):
        return say("Nobody in either group has the favorable outcome, so the ratio is undefined.")
    own, other = (in_hundred(*group.favorable_share) for group in groups)
    rates = Phrase("The score beats the median for {own} in 100 against {other} in 100.")
    if audit.outcome.chosen:
        rates = Phrase("The outcome is favorable for {own} in 100 against {other} in 100.")
    if comparison.matching:
        rates = _EXPECTED[audit.outcome.chosen]
    slots = _numbers(finding, number)
    ratio = say("The ratio is {estimate}.", **slots)
    if finding.estimate is None:
        ratio = say("The ratio is unbounded.")
    for each in (
        alternative for alternative in comparison.alternatives if alternative.basis == "linear"
    ):
        ratio = _two_ways(finding, each.impact_ratio, number)
    start = joined(rates(own=own, other=other), rate_words(audit).note(), ratio)
    if finding.limit is None:
        return joined(start, say("It has no limit, since no cutoff was chosen."))
    shown_high = 1.0
    if finding.verdict is Verdict.WITHIN and finding.one_sided:
        evidence = Phrase("The data rule out a ratio below {low}; the limit is {band}.")
    elif finding.verdict is Verdict.WITHIN:
        evidence = Phrase("The data rule out a ratio outside {span}; the limit is {band}.")
        shown_high = float(number.rounded(bounds.high or 1, ROUND_CEILING))
    elif finding.verdict is not Verdict.OUTSIDE:
        evidence = Phrase("The data allow a ratio of {span}; the limit is {band}.")
    elif bounds.high is not None and bounds.high < 1:
        evidence = Phrase("The data rule out a ratio above {high}; the limit is {band}.")
    else:
        evidence = Phrase("The data rule out a ratio below {low}; the limit is {band}.")
    band = ratio_band(audit.policy, beyond=shown_high)
    return joined(start, evidence(band=band, **slots), _obstacle(finding))


def _withheld(finding: Finding) -> str:
    return joined(say("The figures are withheld, to protect a few people."), _obstacle(finding))


def _obstacle(finding: Finding) -> str:
    obstacle = _OBSTACLES.get(finding.reason or "")
    return obstacle() if obstacle and finding.verdict is not Verdict.OUTSIDE else ""


def predictability(comparison: Comparison) -> tuple[Paragraph, ...]:
    found, variation = comparison.balanced_error_rate, comparison.variation
    if variation and variation.estimate is not None and variation.interval:
        # The best guess uses every category.
        low, high = (
            (1 - (end or 0)) / 2 for end in (variation.interval.high, variation.interval.low)
        )
        found = Estimate(
            estimate=(1 - variation.estimate) / 2, interval=Interval(low=low, high=high)
        )
    if found.estimate is None:
        return ()
    text = say(
        "Guessing the group from the outcome has a balanced error rate of {estimate} ({span}). "
        "At 0.5 the outcome reveals nothing. This is not the model’s accuracy.",
        estimate=ERROR_RATE.point(found.estimate),
        span=ERROR_RATE.span(found.interval),
    )
    return (Paragraph(text, say("Predictability.")),)
