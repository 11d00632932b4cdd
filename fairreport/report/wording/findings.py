"""What one comparison found, in sentences."""

import math
from collections.abc import Iterator
from decimal import ROUND_CEILING

from fairreport.records.audit import NOT_SELECTED, QUANTILE_LEVELS, AuditRecord
from fairreport.records.findings import (
    Alternative,
    Comparison,
    DistanceFinding,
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
    Rounder,
    distance_rounder,
    format_plain,
    in_hundred,
    percent,
    ratio_band,
    ratio_rounder,
    share,
    with_unit,
)
from fairreport.report.wording.scope import favorable_values
from fairreport.report.wording.terms import in_printed_units, measure_name, order_name, rate_words
from fairreport.report.wording.translation import Phrase, join_sentences, say, say_as, say_count
from fairreport.report.wording.words import (
    badge,
    headline_badge,
    names_in,
    safe_text,
    verdict_words,
)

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
    """Name a comparison, as in "Female against Male"."""
    return say_as("comparison", "{group} against {reference}", **names_in(audit, comparison))


def confidence(audit: AuditRecord) -> str:
    """Write the confidence level, as in "95%"."""
    return percent(1 - audit.policy.alpha)


def outcome_phrase(audit: AuditRecord) -> str:
    """Describe the favorable outcome, as in "A score of 0.5 or more"."""
    rule, lower = audit.outcome, audit.policy.lower_is_better
    if rule.cutoff is None:
        if audit.columns.decision is None:
            counted = Phrase("As counted in “{column}”"), Phrase("Not counted in “{column}”")
            return counted[rule.favorable == NOT_SELECTED](
                column=safe_text(audit.columns.selected or "")
            )
        column, values = safe_text(audit.columns.decision), favorable_values(audit, "decision")
        stated = Phrase("None; rates are of {values}"), Phrase("{column} is {values}")
        return stated[rule.chosen](column=column, values=values)
    if rule.source == "threshold":
        rules = Phrase("A score of {cutoff} or more"), Phrase("A score of {cutoff} or less")
    else:
        rules = (
            Phrase("A score above the median, {cutoff}"),
            Phrase("A score below the median, {cutoff}"),
        )
    return rules[lower](cutoff=with_unit(format_plain(rule.cutoff), audit.policy.unit))


def finding_paragraphs(audit: AuditRecord, comparison: Comparison) -> tuple[Paragraph, ...]:
    """Write a paragraph for each of a comparison's findings."""
    paragraphs, distance, ratio = [], comparison.distance, comparison.impact_ratio
    if distance:
        lead = say("Distance: {verdict}.", verdict=verdict_words(distance.verdict))
        more = _people_needed(audit, distance), *_trim_sentences(audit, distance)
        paragraphs.append(
            Paragraph(join_sentences(_distance_sentences(audit, comparison), *more), lead)
        )
    lead = say("Ratio: {verdict}.", verdict=verdict_words(ratio.verdict))
    if audit.outcome.chosen or audit.outcome.source == "median":
        paragraphs.append(
            Paragraph(
                join_sentences(_ratio_sentences(audit, comparison), _people_needed(audit, ratio)),
                lead,
            )
        )
    if on_labels := comparison.limited_label_findings:
        verdict = combined_verdict(on_labels)
        telling = next(
            (finding for finding in on_labels if finding.verdict is verdict), on_labels[0]
        )
        lead = say("Given the labels: {verdict}.", verdict=verdict_words(verdict))
        paragraphs.append(Paragraph(_measure_sentences(audit, telling), lead))
    for finding in comparison.other_findings:
        if finding.limit is not None:
            where = widest_category(audit, comparison) if finding is comparison.variation else ""
            paragraphs.append(
                Paragraph(
                    join_sentences(_measure_sentences(audit, finding), where),
                    f"{headline_badge(finding.verdict).word}.",
                )
            )
    return (*paragraphs, *_raw_figures(audit, comparison))


def _number_slots(finding: Finding, rounder: Rounder) -> dict[str, str]:
    """Fill the slots that any sentence on a finding may use."""
    bounds = drawn_bounds(finding) or Interval(low=None, high=None)
    return {
        "estimate": rounder.point(finding.estimate),
        "limit": rounder.point(finding.limit),
        "low": rounder.low(bounds.low),
        "high": rounder.high(bounds.high),
        "span": rounder.span(bounds),
    }


def _measure_sentences(audit: AuditRecord, finding: NamedFinding) -> str:
    """Word a finding on any measure besides the distance and the impact ratio."""
    name, (finding, rounder) = measure_name(audit, finding), in_printed_units(audit, finding)
    if finding.withheld:
        return join_sentences(
            say("{measure}: the figures are withheld.", measure=name), _obstacle(finding)
        )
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
    text = evidence(measure=name, **_number_slots(finding, rounder))
    if finding.linear_estimate is not None:
        linear = rounder.point(finding.linear_estimate)
        text = join_sentences(text, say("The linear estimate is {linear}.", linear=linear))
    return join_sentences(text, _obstacle(finding), _people_needed(audit, finding))


def _people_needed(audit: AuditRecord, finding: Finding) -> str:
    """Say how many more people would settle an inconclusive finding."""
    more = finding.more_people
    if more is None:
        return ""
    if more.assuming == "no_gap":
        return join_sentences(_chance(audit, finding), _people_needed_without_gap(more))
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
    """Say whether a gap may be noise taken alone, or only after the correction for many tests."""
    low, high = ends(finding.interval or Interval(low=None, high=None))
    parity = 1 if finding.kind.shape == "ratio" else 0
    if audit.tests <= 2 or low <= parity <= high:
        return say("The estimate may be all noise.")
    return say_count(
        "Taken alone, this gap is unlikely to be chance. After allowing for {count} comparison it "
        "could be, so no verdict is forecast.",
        "Taken alone, this gap is unlikely to be chance. After allowing for {count} comparisons it "
        "could be, so no verdict is forecast.",
        audit.tests,
    )


def _people_needed_without_gap(more: MorePeople) -> str:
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


def _distance_sentences(audit: AuditRecord, comparison: Comparison) -> str:
    finding, rounder = comparison.distance, distance_rounder(audit)
    if finding and finding.withheld:
        return _withheld_sentences(finding)
    if finding and finding.reason == "too_many_unmatched" and not finding.bounds:
        return _obstacle(finding)
    if not (finding and finding.bounds and drawn_bounds(finding)):
        return say_count(
            "One of the two groups has fewer than {count} score.",
            "One of the two groups has fewer than {count} scores.",
            audit.policy.min_group_size,
        )
    slots = _number_slots(finding, rounder)
    start = say("Scores differ by about {estimate}.", **slots)
    if finding.p != 1:
        start = say(
            "Scores differ by about {estimate} ({order}).", order=order_name(finding.p), **slots
        )
    if comparison.matching:
        start = join_sentences(start, say("That is over all strata together."))
    if linear := _alternative(comparison, "linear"):
        start = _both_estimates(finding, linear.distance or Estimate(), rounder)
    if finding.limit is None:
        evidence = _no_limit(audit, finding.bounds)(least=rounder.high(finding.bounds.high))
        return join_sentences(start, evidence, _direction(audit, comparison))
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
    return join_sentences(start, evidence, _obstacle(finding), _direction(audit, comparison))


def _alternative(comparison: Comparison, basis: str) -> Alternative | None:
    return next((other for other in comparison.alternatives if other.basis == basis), None)


def _both_estimates(weighted: Estimate, linear: Estimate, rounder: Rounder) -> str:
    first, second = rounder.point(weighted.estimate), rounder.point(linear.estimate)
    phrase = Phrase("The weighted estimate is {weighted}, and the linear one {linear}.")
    if weighted.estimate is None:
        phrase = Phrase("The weighted estimate is undefined, and the linear one is {linear}.")
    if linear.estimate is None:
        phrase = Phrase("The weighted estimate is {weighted}, and the linear one is undefined.")
    return phrase(weighted=first, linear=second)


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
    """Say which group has the lower scores."""
    (group, reference), names = audit.groups_in(comparison), names_in(audit, comparison)
    w1 = comparison.distance.w1.estimate if comparison.distance and comparison.distance.w1 else 0
    if not (group.profile and reference.profile):
        return ""
    if not w1:
        return say("The scores of {group} match those of {reference} in these data.", **names)
    shift = group.profile.mean - reference.profile.mean
    if audit.policy.trim or audit.policy.scale == "log":
        shift, w1 = _summed_quantile_gaps(audit, comparison)
        if not w1:
            return ""
    # W1 equals the gap in means only when one group is lower at every rank.
    if abs(shift) < w1 / 2:
        return say("Scores are lower for {group} than for {reference} at some ranks only.", **names)
    return _DIRECTIONS[shift < 0, audit.policy.lower_is_better](**names)


def _ratio_sentences(audit: AuditRecord, comparison: Comparison) -> str:
    finding, rounder = comparison.impact_ratio, ratio_rounder(audit)
    bounds, groups = drawn_bounds(finding), audit.groups_in(comparison)
    if finding.withheld:
        return _withheld_sentences(finding)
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
    group_rate, reference_rate = (in_hundred(*group.favorable_share) for group in groups)
    rates = Phrase("The score beats the median for {own} in 100 against {other} in 100.")
    if audit.outcome.chosen:
        rates = Phrase("The outcome is favorable for {own} in 100 against {other} in 100.")
    if comparison.matching:
        rates = _EXPECTED[audit.outcome.chosen]
    slots = _number_slots(finding, rounder)
    ratio = say("The ratio is {estimate}.", **slots)
    if finding.estimate is None:
        ratio = say("The ratio is unbounded.")
    if linear := _alternative(comparison, "linear"):
        ratio = _both_estimates(finding, linear.impact_ratio, rounder)
    start = join_sentences(
        rates(own=group_rate, other=reference_rate), rate_words(audit).note(), ratio
    )
    if finding.limit is None:
        return join_sentences(start, say("It has no limit, since no cutoff was chosen."))
    shown_high = 1.0
    if finding.verdict is Verdict.WITHIN and finding.one_sided:
        evidence = Phrase("The data rule out a ratio below {low}; the limit is {band}.")
    elif finding.verdict is Verdict.WITHIN:
        evidence = Phrase("The data rule out a ratio outside {span}; the limit is {band}.")
        shown_high = float(rounder.rounded(bounds.high or 1, ROUND_CEILING))
    elif finding.verdict is not Verdict.OUTSIDE:
        evidence = Phrase("The data allow a ratio of {span}; the limit is {band}.")
    elif bounds.high is not None and bounds.high < 1:
        evidence = Phrase("The data rule out a ratio above {high}; the limit is {band}.")
    else:
        evidence = Phrase("The data rule out a ratio below {low}; the limit is {band}.")
    band = ratio_band(audit.policy, beyond=shown_high)
    return join_sentences(start, evidence(band=band, **slots), _obstacle(finding))


def _withheld_sentences(finding: Finding) -> str:
    return join_sentences(
        say("The figures are withheld, to protect a few people."), _obstacle(finding)
    )


def _obstacle(finding: Finding) -> str:
    obstacle = _OBSTACLES.get(finding.reason or "")
    return obstacle() if obstacle and finding.verdict is not Verdict.OUTSIDE else ""


def _trim_sentences(audit: AuditRecord, finding: DistanceFinding) -> Iterator[str]:
    """Say what a trimmed distance lacks: an upper bound, or the gaps in the tails."""
    if audit.policy.trim and finding.bounds and finding.bounds.high is None:
        yield say("An upper bound needs more people, a larger trim or a declared range.")
    if tails := finding.tails:
        rounder = distance_rounder(audit)
        yield say(
            "In the tails, which are not judged, the group’s scores differ by {low} among the "
            "lowest {share} and by {high} among the highest.",
            low=rounder.signed(tails.lowest),
            high=rounder.signed(tails.highest),
            share=percent(audit.policy.trim),
        )


def _summed_quantile_gaps(audit: AuditRecord, comparison: Comparison) -> tuple[float, float]:
    """Sum the gaps at the percentiles that the distance covers, with and without their signs."""
    group_quantiles, reference_quantiles = (
        group.profile.quantiles if group.profile else () for group in audit.groups_in(comparison)
    )
    trim, log = audit.policy.trim, audit.policy.scale == "log"
    gaps = [
        math.log(a / b) if log else a - b
        for level, a, b in zip(QUANTILE_LEVELS, group_quantiles, reference_quantiles, strict=False)
        if a is not None
        and b is not None
        and trim <= level <= 1 - trim
        and (min(a, b) > 0 or not log)
    ]
    return sum(gaps), sum(map(abs, gaps))


def _raw_figures(audit: AuditRecord, comparison: Comparison) -> Iterator[Paragraph]:
    """State a comparison's estimates without the controls."""
    if not (raw := _alternative(comparison, "raw")):
        return
    sentences = []
    if raw.distance:
        gap = distance_rounder(audit).point(raw.distance.estimate)
        sentences.append(say("Scores differ by about {estimate}.", estimate=gap))
    if raw.impact_ratio.estimate is not None:
        ratio = ratio_rounder(audit).point(raw.impact_ratio.estimate)
        sentences.append(say("The ratio is {estimate}.", estimate=ratio))
    if sentences and len(comparison.alternatives) > 1:
        sentences.append(say("These are weighted estimates, which can fall well short of the gap."))
    if sentences:
        yield Paragraph(join_sentences(*sentences), say("Without the controls:"))


def widest_category(audit: AuditRecord, comparison: Comparison) -> str:
    """Name the category in which the two groups' shares differ most."""
    group, reference = audit.groups_in(comparison)
    if comparison.matching or not (group.categories and reference.categories):
        return ""
    name, group_share, reference_share = max(
        (
            (category, group.category_share(index), reference.category_share(index))
            for index, category in enumerate(audit.outcome.categories)
        ),
        # Each share is a count and a total. Cross-multiplying keeps ties exact.
        key=lambda row: abs(row[1][0] * row[2][1] - row[2][0] * row[1][1]),
    )
    return say(
        "The widest gap is in “{category}”: {own} for {group} against {other} for {reference}.",
        category=safe_text(name),
        own=share(*group_share),
        other=share(*reference_share),
        **names_in(audit, comparison),
    )
