"""What an audit with no limit leads with: the largest gap that is shown, or what it could miss."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from fairreport.records.audit import QUANTILE_LEVELS, AuditRecord
from fairreport.records.findings import Comparison, ScoreProfile
from fairreport.records.verdicts import ends
from fairreport.report.document import Badge
from fairreport.report.truncation import concern_key
from fairreport.report.wording.findings import (
    compared_names,
    confidence,
    is_side_uncertain,
    mean_errors,
    pair_name,
    score_direction,
)
from fairreport.report.wording.matched import shift_sentence
from fairreport.report.wording.rounding import (
    distance_rounder,
    distance_setting,
    format_plain,
    format_range,
    percent,
    round_up,
    score_rounder,
    unit_rounder,
    with_unit,
)
from fairreport.report.wording.translation import Phrase, join_sentences, say
from fairreport.report.wording.words import advice, headline_badge, join_list, safe_text, score_name
from fairreport.settings.measures import MEASURES

# The limit that serves as an example, as a share of the scores' spread or, on a log scale, size.
_EXAMPLE_SHARE = 0.05
# By whether lower is better.
_WORSE = (
    Phrase("{score} is lower for {group} than for {reference}: on average {own} against {other}."),
    Phrase("{score} is higher for {group} than for {reference}: on average {own} against {other}."),
)


class _Side(NamedTuple):
    name: str
    profile: ScoreProfile


class _Gap(NamedTuple):
    """A comparison's bounds on the distance, which hold for all comparisons at once."""

    part: AuditRecord
    stratum: str | None
    comparison: Comparison
    low: float
    high: float
    measure: str = "distance"
    """The measure that shows it. If that has a sign, `low` is the least size of its gap."""


def has_no_limit(audit: AuditRecord) -> bool:
    """Tell whether an audit has no limit, and its bounds allow for every gap that it looked at.

    Those of versions before 0.3 do not, and count no tests.
    """
    return bool(audit.tests) and not any(finding.limit for finding in audit.findings)


def _gaps(audit: AuditRecord) -> list[_Gap]:
    """List the gaps of everyone and of each stratum, by the size that is shown."""
    parts = [(audit, None), *((stratum.audit, stratum.name) for stratum in audit.strata)]
    gaps = (
        _Gap(part, stratum, comparison, *ends(finding.corrected_bounds))
        for part, stratum in parts
        for comparison in part.comparisons
        if (finding := comparison.distance)
        and finding.reason == "no_limit"
        and finding.corrected_bounds
    )
    return sorted(gaps, key=lambda gap: concern_key(gap.comparison))


def _shown_gaps(audit: AuditRecord) -> list[_Gap]:
    gaps = _gaps(audit) if has_no_limit(audit) else []
    # A shift within cases is a gap in the same scores, so it counts only where none is shown.
    shifts = _signed_gaps((gap for gap in gaps if gap.low <= 0), "paired_shift")
    return [gap for gap in (*gaps, *shifts, *_signed_gaps(gaps, "mean_error")) if gap.low > 0]


def _signed_gaps(gaps: Iterable[_Gap], measure: str) -> list[_Gap]:
    """List the same comparisons' gaps on a measure that has a sign, by the size that is shown."""
    signed = (
        gap._replace(low=max(low, -high), measure=measure)
        for gap in gaps
        for finding in gap.comparison.named_findings
        if finding.kind.name == measure and finding.corrected_bounds
        for low, high in [ends(finding.corrected_bounds)]
    )
    return sorted(signed, key=lambda gap: -gap.low)


def stratum_of_largest_gap(audit: AuditRecord) -> str | None:
    """Name the stratum that has the largest shown gap, unless everyone together has it."""
    return next((gap.stratum for gap in _shown_gaps(audit)), None)


def leading_badge(audit: AuditRecord) -> Badge:
    """Make the heading of the verdict's box, which with no limit says what was found."""
    badge = headline_badge(audit.verdict)
    if _shown_gaps(audit):
        return replace(badge, word=say("Gap found, no limit set"))
    if has_no_limit(audit) and _gaps(audit):
        return replace(badge, word=say("Not assessed, no gap detected"))
    return badge


def headline(audit: AuditRecord) -> str:
    """State the largest gap that is shown, or else how large a gap could have been missed."""
    if shown := _shown_gaps(audit):
        found = _in_stratum(audit, shown[0], _describe(shown[0]))
    else:
        found = join_sentences(*_what_could_be_missed(audit))
    unseen = say("Groups that are too small, or whose figures are withheld, are not covered.")
    parts = audit, *(stratum.audit for stratum in audit.strata)
    distances = (comparison.distance for part in parts for comparison in part.comparisons)
    any_unseen = any(f and f.reason != "excluded" and not f.interval for f in distances)
    return join_sentences(
        found, unseen * any_unseen, say("No limit was set, so the verdict is “not assessed”.")
    )


def shown_pairs(audit: AuditRecord) -> str:
    """Say in brief for whom a gap is shown, for a table of strata."""
    if pairs := [pair_name(gap.part, gap.comparison) for gap in _shown_gaps(audit)]:
        return say("A gap is shown for {pairs}.", pairs=join_list(pairs, 2))
    if not _gaps(audit):
        return say("Too few people to tell.")
    return say("No gap in {score} was detected.", score=score_name(audit))


def _in_stratum(audit: AuditRecord, gap: _Gap, text: str) -> str:
    if gap.stratum is None:
        return text
    column, level = safe_text(audit.columns.by or ""), safe_text(gap.stratum)
    stratum = say("{column} “{level}”", column=column, level=level)
    return say("In {stratum}: {text}", stratum=stratum, text=text)


def _describe(gap: _Gap) -> str:
    """Say who is behind, with both averages and the size of the gap."""
    audit, comparison = gap.part, gap.comparison
    if gap.measure == "paired_shift":
        return shift_sentence(audit, comparison, confidence(audit), gap.low)
    if gap.measure == "mean_error":
        sentence = say(
            "The mean errors of {group} and {reference} differ, with {level} confidence by at "
            "least {least}.",
            level=confidence(audit),
            least=replace(unit_rounder(audit, MEASURES[gap.measure]), landmarks=(0,)).low(gap.low),
            **compared_names(audit, comparison),
        )
        return join_sentences(sentence, mean_errors(audit, comparison))
    assert comparison.distance
    rounder = distance_rounder(audit)
    size = Phrase("The gap is {gap}, and with {level} confidence at least {least}.")
    if audit.tests > 1:
        size = Phrase(
            "That is the largest gap shown: {gap}, and with {level} confidence at least {least}."
        )
    figures = size(
        gap=rounder.point(comparison.distance.estimate),
        level=confidence(audit),
        least=replace(rounder, landmarks=(0,)).low(gap.low),
    )
    return join_sentences(_both_groups(audit, comparison), figures, _who_is_behind(gap))


def _worse_first(audit: AuditRecord, comparison: Comparison) -> tuple[_Side, _Side] | None:
    """Return both groups with the worse scores first, or None if neither is plainly behind."""
    group, reference = (side.profile for side in audit.groups_in(comparison))
    direction = score_direction(audit, comparison)
    if not (group and reference and direction * (group.mean - reference.mean) > 0):
        return None
    first, second = map(_Side, compared_names(audit, comparison).values(), (group, reference))
    return (first, second) if (direction > 0) == audit.policy.lower_is_better else (second, first)


def _both_groups(audit: AuditRecord, comparison: Comparison) -> str:
    """Give both groups' averages, as far as they are not withheld."""
    score, rounder = score_name(audit), score_rounder(audit)
    if sides := _worse_first(audit, comparison):
        return _WORSE[audit.policy.lower_is_better](
            score=score,
            group=sides[0].name,
            reference=sides[1].name,
            own=rounder.point(sides[0].profile.mean),
            other=rounder.point(sides[1].profile.mean),
        )
    names = compared_names(audit, comparison)
    differs = say("{score} differs between {group} and {reference}.", score=score, **names)
    group, reference = (side.profile for side in audit.groups_in(comparison))
    if not (group and reference):
        return differs
    averages = say(
        "The averages, {own} and {other}, show only a part of that.",
        own=rounder.point(group.mean),
        other=rounder.point(reference.mean),
    )
    return join_sentences(differs, averages)


def _who_is_behind(gap: _Gap) -> str:
    if not (sides := _worse_first(gap.part, gap.comparison)):
        return ""
    if not gap.part.policy.is_stated("lower_is_better"):
        return say("If higher is better, that is worse for {group}.", group=sides[0].name)
    return say("That is worse for {group}.", group=sides[0].name) * (
        not is_side_uncertain(gap.part)
    )


def gap_in_ranks(audit: AuditRecord) -> str:
    """Put the largest shown gap as a share of people, for a reader who does not know the score."""
    if not (shown := _shown_gaps(audit)) or shown[0].measure == "mean_error":
        return ""
    part = shown[0].part
    if not (sides := _worse_first(part, shown[0].comparison)):
        return ""
    (group, behind), (reference, ahead) = sides
    if (middle := dict(zip(QUANTILE_LEVELS, behind.quantiles, strict=False)).get(0.5)) is None:
        return ""
    sign = -1 if part.policy.lower_is_better else 1
    shares = (
        level if sign < 0 else 1 - level
        for level, score in zip(QUANTILE_LEVELS, ahead.quantiles, strict=False)
        if score is not None and sign * score > sign * middle
    )
    if (share := max(shares, default=0)) <= 0.5:
        return ""
    sentence = (
        Phrase("About {share} of {reference} score higher than the middle person of {group}."),
        Phrase("About {share} of {reference} score lower than the middle person of {group}."),
    )[sign < 0]
    even = say("With no gap, it would be at most half.")
    return join_sentences(sentence(share=percent(share), group=group, reference=reference), even)


def _what_could_be_missed(audit: AuditRecord) -> Iterator[str]:
    if not (gaps := _gaps(audit)):
        return
    yield say("No gap in {score} was detected.", score=score_name(audit))
    widest, rounder = max(gaps, key=lambda gap: gap.high), distance_rounder(audit)
    missed = Phrase("A gap of up to {most} could have been missed, for {pair}.")
    if widest.high == math.inf:
        missed = Phrase("A gap of any size could have been missed, for {pair}.")
    most = rounder.high(widest.high if widest.high < math.inf else None)
    yield _in_stratum(
        audit, widest, missed(most=most, pair=pair_name(widest.part, widest.comparison))
    )
    narrowest = min(gaps, key=lambda gap: gap.high)
    if narrowest.high < widest.high / 2:
        text = say(
            "For {pair}, it is at most {most}.",
            pair=pair_name(narrowest.part, narrowest.comparison),
            most=rounder.high(narrowest.high),
        )
        yield _in_stratum(audit, narrowest, text)
    if audit.scale and audit.scale.bars_within(audit.policy):
        yield say("That holds if no score can lie beyond those seen.")


def other_shown_gaps(audit: AuditRecord) -> Iterator[str]:
    """State the largest shown gap of each single attribute, unless it is the headline."""
    shown = _shown_gaps(audit)
    largest: dict[tuple[str, bool], _Gap] = {}
    for gap in shown:
        if gap.stratum is None and len(audit.attribute(gap.comparison.attribute).columns) == 1:
            largest.setdefault((gap.comparison.attribute, gap.measure == "mean_error"), gap)
    for gap in largest.values():
        if gap is not shown[0]:
            yield (
                _both_groups(audit, gap.comparison) if gap.measure == "distance" else _describe(gap)
            )


def meaning_of_a_limit(audit: AuditRecord) -> str:
    """Explain a limit in the score's units, by an example that depends on no gap."""
    assert audit.scale
    low, high = audit.scale.bin_edges[0], audit.scale.bin_edges[-1]
    if all(edge % 1 == 0.5 for edge in audit.scale.bin_edges):  # A bin for each whole score.
        low, high = low + 0.5, high - 0.5
    if audit.scale.range:
        low, high = max(low, audit.scale.range[0]), min(high, audit.scale.range[1])
    log = audit.policy.scale == "log"
    example = _EXAMPLE_SHARE if log else round_up(_EXAMPLE_SHARE * (high - low or 1) / 2)
    span = format_range(*(with_unit(format_plain(end), audit.policy.unit) for end in (low, high)))
    meaning = say(
        "Most values of {score} run from {span}. A limit of {limit}, say, would let people of the "
        "same rank in two groups differ by that much on average. Choose it by the harm that a gap "
        "would do, and not by these results.",
        score=score_name(audit),
        span=span,
        limit=distance_setting(audit.policy, example),
    )
    how = say("Give it as {flag_max_distance}, and any cutoff in use as {flag_threshold}.")
    on_errors = say("For the gap in mean errors, give {flag_max_bias_gap}.") * bool(audit.amounts)
    return join_sentences(meaning, advice(how), advice(on_errors))
