"""What one comparison found, in sentences that use the user's own names."""

import math

from fairreport.records.audit import NOT_SELECTED, QUANTILE_LEVELS, AuditRecord
from fairreport.records.findings import (
    Alternative,
    Comparison,
    DistanceFinding,
    Finding,
    Interval,
    NamedFinding,
    Reason,
    Verdict,
)
from fairreport.records.verdicts import combined_verdict, drawn_bounds, ends
from fairreport.report.document import Paragraph
from fairreport.report.wording.matched import case_sentences
from fairreport.report.wording.ranks import only_lists_held_equal, top_phrase
from fairreport.report.wording.rounding import (
    Rounder,
    distance_rounder,
    format_plain,
    percent,
    rate_percent,
    ratio_band,
    ratio_limit,
    ratio_rounder,
    score_rounder,
    share,
    with_unit,
)
from fairreport.report.wording.scope import favorable_answer, favorable_values
from fairreport.report.wording.terms import in_printed_units, measure_name, rate_words
from fairreport.report.wording.translation import Phrase, join_sentences, say, say_as, say_count
from fairreport.report.wording.words import (
    has_outcome,
    headline_badge,
    join_list,
    names_in,
    quoted_name,
    safe_text,
    score_name,
)
from fairreport.review.models.record import GroupPair

_ANY = Interval(low=None, high=None)
# Why a finding cannot be within its limit, whatever its figures.
OBSTACLES: dict[Reason, Phrase] = {
    "range_unknown": Phrase("A pass needs the lowest and highest possible score to be stated."),
    "too_many_missing": Phrase("Too many values are missing for a pass."),
    "too_many_unmatched": Phrase("Too many people have nobody comparable in the other group."),
    "weak_probabilities": Phrase("The probabilities say too little about who is in the group."),
    "cases_unpaired": Phrase("Too many cases lack a version in one of the groups for a pass."),
    "too_few_amounts": Phrase("Too few people have an actual outcome other than 0 for a pass."),
    "one_amount_dominates": Phrase("One person’s amount weighs too much in a group for a pass."),
    "blanks_could_overturn": Phrase("The missing values could put the gap beyond the limit."),
}
# While one of these stands, the group that seems to fare worse may fare better.
_SIDE_UNCERTAIN = (
    *("side_assumed", "decision_name", "score_name", "against_labels", "against_decisions"),
    *("against_cutoff", "decisions_against_labels"),
)
_DIRECTIONS = {
    -1: Phrase("{score} is lower for {group} than for {reference}."),
    1: Phrase("{score} is higher for {group} than for {reference}."),
}
# By whether the groups were just named, and whether there is a limit.
_GAP = {
    (True, True): Phrase("The gap is {figure}, and the limit is {limit}."),
    (True, False): Phrase("The gap is {figure}."),
    (False, True): Phrase(
        "The gap in {score} between {group} and {reference} is {figure}, and the limit is {limit}."
    ),
    (False, False): Phrase("The gap in {score} between {group} and {reference} is {figure}."),
}


def pair_name(audit: AuditRecord, pair: Comparison | GroupPair) -> str:
    """Name a comparison, as in "Female compared with Male"."""
    return say_as("comparison", "{group} compared with {reference}", **names_in(audit, pair))


def confidence(audit: AuditRecord) -> str:
    """Write the confidence level, as in "95%"."""
    return percent(1 - audit.policy.alpha)


def is_side_uncertain(audit: AuditRecord) -> bool:
    """Tell whether it is in doubt which side of the score or the decision is the good one."""
    return any(caveat.code in _SIDE_UNCERTAIN for caveat in audit.caveats)


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def _cutoff_slots(audit: AuditRecord) -> dict[str, str]:
    cutoff = with_unit(format_plain(audit.outcome.cutoff or 0), audit.policy.unit)
    return {"score": score_name(audit), "cutoff": cutoff}


def outcome_phrase(audit: AuditRecord) -> str:
    """Describe the favorable outcome, as in "“score” of 0.5 or more"."""
    rule = audit.outcome
    if rule.source == "top":
        return top_phrase(audit)
    if rule.cutoff is not None:
        phrases = Phrase("{score} of {cutoff} or more"), Phrase("{score} of {cutoff} or less")
        if rule.source == "median":
            phrases = (
                Phrase("{score} above the median, {cutoff}"),
                Phrase("{score} below the median, {cutoff}"),
            )
        return phrases[audit.policy.lower_is_better](**_cutoff_slots(audit))
    if audit.columns.furthest_stage:
        return say("Reached {stage}", stage=quoted_name(audit, "decision"))
    if audit.columns.decision is None:
        counted = Phrase("As counted in “{column}”"), Phrase("Not counted in “{column}”")
        column = safe_text(audit.columns.selected or audit.columns.rate or "")
        return counted[rule.favorable == NOT_SELECTED](column=column)
    column, answer = quoted_name(audit, "decision"), favorable_answer(audit)
    if answer is None:
        return say(
            "{column} is {values}", column=column, values=favorable_values(audit, "decision")
        )
    return (Phrase("No in {column}"), Phrase("Yes in {column}"))[answer](column=column)


def rate_name(audit: AuditRecord) -> str:
    """Name the favorable rate in the user's words, as in "the “approved” rate"."""
    if audit.outcome.source != "decision":
        return say("the share with {outcome}", outcome=outcome_phrase(audit))
    column = quoted_name(audit, audit.columns.outcome_role)
    if (answer := favorable_answer(audit)) is None:
        values = favorable_values(audit, "decision")
        return say("the rate of {values} in {column}", values=values, column=column)
    if answer and audit.columns.rate:
        return say("the rate in {column}", column=column)
    if audit.columns.furthest_stage:
        return say("the share who reach {stage}", stage=column)
    if answer and audit.columns.stage:
        return say("the share who pass {column}", column=column)
    return (Phrase("the share without {column}"), Phrase("the {column} rate"))[answer](
        column=column
    )


def stated_findings(audit: AuditRecord, comparison: Comparison) -> list[Finding]:
    """List the findings that are put into words, with those that give the verdict first."""
    findings: list[Finding] = [comparison.impact_ratio] * has_outcome(audit)
    findings += filter(None, [comparison.distance])
    if on_labels := comparison.limited_label_findings:
        verdict = combined_verdict(on_labels)
        leading = min(on_labels, key=lambda finding: finding.verdict is not verdict)
        # One finding speaks for them all, and one more for each other limit that is broken.
        broken = (finding for finding in on_labels[::-1] if finding.verdict is Verdict.OUTSIDE)
        findings += reversed({f.kind.limit: f for f in (*broken, leading)}.values())
    findings += (
        finding
        for finding in comparison.other_findings
        if finding.limit is not None or (finding is comparison.variation and not findings)
    )
    return sorted(findings, key=lambda finding: finding.verdict is not comparison.verdict)


def finding_paragraphs(
    audit: AuditRecord, comparison: Comparison, *, with_obstacles: bool = True
) -> tuple[Paragraph, ...]:
    """Write a paragraph for each finding, led by its verdict where the findings disagree."""
    findings = stated_findings(audit, comparison)
    disagree = len({finding.verdict for finding in findings if finding.limit is not None}) > 1
    paragraphs = (
        Paragraph(
            join_sentences(
                _finding_sentences(audit, comparison, finding),
                *obstacle_sentences([finding] if with_obstacles and finding.limit else []),
            ),
            f"{headline_badge(finding.verdict).word}." * (disagree and finding.limit is not None),
        )
        for finding in findings
    )
    return tuple(dict.fromkeys(paragraphs))


def _finding_sentences(audit: AuditRecord, comparison: Comparison, finding: Finding) -> str:
    if finding.withheld:
        text = say("The figures are withheld, to protect a few people.")
    elif drawn_bounds(finding) is None:
        text = say_count(
            "One of the two groups has data on fewer than {count} person.",
            "One of the two groups has data on fewer than {count} people.",
            audit.policy.min_group_size,
        )
        if finding.reason == "too_many_unmatched":
            text = say("The two groups have no comparable people.")
    elif isinstance(finding, NamedFinding):
        return _measure_sentences(audit, comparison, finding)
    elif isinstance(finding, DistanceFinding):
        return _distance_sentences(audit, comparison, finding)
    else:
        return _ratio_sentences(audit, comparison)
    name = measure_name(audit, finding) if isinstance(finding, NamedFinding) else ""
    return say("{place}: {text}", place=name, text=text) if name else text


def obstacle_sentences(findings: list[Finding]) -> list[str]:
    """Say what keeps these findings from being within, besides their figures."""
    reasons = {finding.reason for finding in findings if finding.verdict is not Verdict.OUTSIDE}
    return [sentence() for reason, sentence in OBSTACLES.items() if reason in reasons]


def _figure(finding: Finding, rounder: Rounder) -> str:
    """Write an estimate with the bounds that decided its verdict, as in "0.52 (0.45 to 0.59)"."""
    bounds = drawn_bounds(finding)
    if bounds and finding.reason == "range_unknown" and finding.verdict is not Verdict.OUTSIDE:
        bounds = Interval(low=bounds.low, high=None)
    if finding.estimate is None:
        return rounder.span(bounds)
    estimate = rounder.point(finding.estimate)
    return say("{estimate} ({span})", estimate=estimate, span=rounder.span(bounds))


def compared_names(audit: AuditRecord, comparison: Comparison) -> dict[str, str]:
    """Fill {group} and {reference}. With controls, the reference is its comparable people."""
    names = names_in(audit, comparison)
    if comparison.matching and only_lists_held_equal(audit):
        names["reference"] = say("{reference} on the same lists", **names)
    elif comparison.matching:
        names["reference"] = say("comparable people in {reference}", **names)
    return names


def _two_rates(
    audit: AuditRecord, comparison: Comparison, name: str, shares: list[tuple[float, float]]
) -> str:
    return say(
        "{rate} is {own} for {group} and {other} for {reference}.",
        rate=capitalized(name),
        own=rate_percent(*shares[0]),
        other=rate_percent(*shares[1]),
        **compared_names(audit, comparison),
    )


def _ratio_sentences(audit: AuditRecord, comparison: Comparison) -> str:
    finding, rounder = comparison.impact_ratio, ratio_rounder(audit)
    shares = [group.favorable_share for group in audit.groups_in(comparison)]
    rates = _two_rates(audit, comparison, rate_name(audit), shares)
    if audit.outcome.cutoff is None and favorable_answer(audit) is False:
        # The column counts the bad outcome, and that is the rate that its owner knows.
        column = quoted_name(audit, audit.columns.outcome_role)
        unfavorable = [(total - favorable, total) for favorable, total in shares]
        known = say("the {column} rate", column=column)
        rates = join_sentences(_two_rates(audit, comparison, known, unfavorable), rates)
    if not any(favorable for favorable, _ in shares):
        return rates
    figure, (_, high) = _figure(finding, rounder), ends(drawn_bounds(finding) or _ANY)
    if finding.limit is None:
        ratio = say("That is a ratio of {figure}.", figure=figure)
    elif audit.policy.one_sided or (high * finding.limit < 1 and (finding.estimate or 0) <= 1):
        limit = ratio_limit(audit.policy)
        ratio = say(
            "That is a ratio of {figure}, and the limit is a minimum of {limit}.",
            figure=figure,
            limit=limit,
        )
    else:
        shown_high = rounder.high_value(high) if finding.verdict is Verdict.WITHIN else 1
        band = ratio_band(audit.policy, beyond=shown_high)
        ratio = say(
            "That is a ratio of {figure}, and the limits are {band}.", figure=figure, band=band
        )
    return join_sentences(rates, ratio, _widened(audit, finding), rate_words(audit).note())


def _widened(audit: AuditRecord, ratio: Finding) -> str:
    """Say so if a ratio's range holds 1 only because of the correction for many tests."""
    (low, high), (wide_low, wide_high) = (
        ends(b or _ANY) for b in (ratio.interval, drawn_bounds(ratio))
    )
    if (
        ratio.verdict is not Verdict.INCONCLUSIVE
        or low <= 1 <= high
        or not wide_low <= 1 <= wide_high
    ):
        return ""
    return say_count(
        "Taken alone, this gap is unlikely to be chance. Its range allows for {count} comparison.",
        "Taken alone, this gap is unlikely to be chance. Its range allows for {count} comparisons.",
        audit.tests,
    )


def _distance_sentences(
    audit: AuditRecord, comparison: Comparison, finding: DistanceFinding
) -> str:
    rounder, names = distance_rounder(audit), compared_names(audit, comparison)
    slots = {"score": score_name(audit), "figure": _figure(finding, rounder), **names}
    direction = score_direction(audit, comparison)
    gap = _GAP[bool(direction), finding.limit is not None]
    text = join_sentences(
        _DIRECTIONS[direction](**slots) if direction else "",
        gap(limit=rounder.point(finding.limit), **slots),
    )
    if finding.limit is None and any(
        f.limit and f.kind.unit == "scores" for f in comparison.findings
    ):
        text = join_sentences(text, say("That gap has no limit."))  # The other is in the same unit.
    if audit.policy.trim and finding.bounds and finding.bounds.high is None:
        needs = say("A pass needs more people, a larger trim or a stated range of scores.")
        text = join_sentences(text, needs)
    return text


def score_direction(audit: AuditRecord, comparison: Comparison) -> int:
    """Return -1 if the group's scores are shown to be lower, 1 if higher, and otherwise 0."""
    (group, reference), finding = audit.groups_in(comparison), comparison.distance
    bounds = finding and drawn_bounds(finding)
    if not (
        finding and finding.w1 and bounds and bounds.low and group.profile and reference.profile
    ):
        return 0
    shift, w1 = group.profile.mean - reference.profile.mean, finding.w1.estimate
    if audit.policy.trim or audit.policy.scale == "log":
        shift, w1 = _summed_quantile_gaps(audit, comparison)
    # W1 equals the gap in means only when one group is lower at every rank.
    return int(math.copysign(1, shift)) if w1 and abs(shift) >= w1 / 2 else 0


def _measure_sentences(audit: AuditRecord, comparison: Comparison, finding: NamedFinding) -> str:
    """Word a finding on any measure besides the distance and the impact ratio."""
    name, names = measure_name(audit, finding), compared_names(audit, comparison)
    widest = widest_category(audit, comparison) if finding is comparison.variation else ""
    finding, rounder = in_printed_units(audit, finding)
    if finding.kind.within_cases:
        return case_sentences(audit, comparison, finding, _figure(finding, rounder))
    if finding.measure == "mean_error" and (errors := mean_errors(audit, comparison)):
        size = _negated(finding) if (finding.estimate or 0) < 0 else finding
        gap = Phrase("That is a gap of {figure}, and the limit is {limit}.")
        return join_sentences(
            errors, gap(figure=_figure(size, rounder), limit=rounder.point(finding.limit))
        )
    if finding.kind.shape == "gap":
        sentence = Phrase(
            "{measure}: the rate is {figure} percentage points higher for {group} than for "
            "{reference}, and the limit is {limit}."
        )
        if finding.kind.unit != "points":
            sentence = Phrase(
                "{measure}: {figure} higher for {group} than for {reference}, and the limit is "
                "{limit}."
            )
        if (finding.estimate or 0) < 0:
            finding = _negated(finding)
            names = {"group": names["reference"], "reference": names["group"]}
    elif finding.kind.shape == "ratio":
        sentence = Phrase(
            "{measure}: the rate for {group} is {figure} times that for {reference}. Neither may "
            "be over {limit} times the other."
        )
    elif finding.kind.shape == "error":
        sentence = Phrase(
            "{measure}: {figure} for {group} and {reference}. It must be above {limit}, whichever "
            "way the guess goes."
        )
    elif finding.limit is None:
        sentence = Phrase("{measure}: {figure} between {group} and {reference}.")
    else:
        sentence = Phrase(
            "{measure}: {figure} between {group} and {reference}, and the limit is {limit}."
        )
    slots = {"figure": _figure(finding, rounder), "limit": rounder.point(finding.limit)}
    return join_sentences(sentence(measure=name, **slots, **names), widest)


def mean_errors(audit: AuditRecord, comparison: Comparison) -> str:
    """Give both groups' mean errors, unless they are withheld or the gap holds factors equal."""
    rounder, errors = score_rounder(audit), []
    for group in audit.groups_in(comparison):
        if comparison.matching or not group.amounts:
            return ""
        if (error := group.amounts.mean_error.estimate) is None:
            return ""
        side = Phrase("{size} too low") if error < 0 else Phrase("{size} too high")
        errors.append(side(size=rounder.point(abs(error))))
    return say(
        "Against {label}, {score} is on average {own} for {group} and {other} for {reference}.",
        label=quoted_name(audit, "label"),
        score=score_name(audit),
        own=errors[0],
        other=errors[1],
        **names_in(audit, comparison),
    )


def _negated(finding: NamedFinding) -> NamedFinding:
    """Turn a gap round, so that it is the reference's rate less the group's."""

    def negated(value: float | None) -> float | None:
        return None if value is None else -value

    intervals = {
        name: Interval(low=negated(interval.high), high=negated(interval.low))
        for name in ("interval", "bounds", "corrected_bounds")
        if (interval := getattr(finding, name))
    }
    return finding.model_copy(update={"estimate": negated(finding.estimate), **intervals})


def alternative(comparison: Comparison, basis: str) -> Alternative | None:
    """Return a comparison's estimates on another basis, such as without the controls."""
    return next((other for other in comparison.alternatives if other.basis == basis), None)


def people_needed(audit: AuditRecord, comparison: Comparison) -> str:
    """Say how many more people would settle an inconclusive comparison."""
    forecasts = [more for finding in comparison.findings if (more := finding.more_people)]
    if not forecasts:
        return ""
    # One finding that is outside settles it, but a pass needs them all.
    toward_outside = [m for m in forecasts if m.toward is Verdict.OUTSIDE and m.group is not None]
    more = (min if toward_outside else max)(
        toward_outside or forecasts,
        key=lambda m: math.inf if m.group is None else m.group + (m.reference or 0),
    )
    if more.group is None:
        return say("Far more people would be needed.")
    counts = zip((more.group, more.reference), names_in(audit, comparison).values(), strict=True)
    needed = [
        say("{count} more people for {group}", count=n, group=name) for n, name in counts if n
    ]
    if more.assuming == "no_gap":
        sentence = Phrase("If there is no real gap, about {needed} would likely show that.")
    else:
        sentence = Phrase("If the gap is as estimated, about {needed} would likely settle it.")
    return sentence(needed=join_list(needed))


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
        "The widest gap is in “{category}”: {own} for {group} and {other} for {reference}.",
        category=safe_text(name),
        own=share(*group_share),
        other=share(*reference_share),
        **names_in(audit, comparison),
    )
