"""What a trimmed distance, a log scale or one favorable category covers, and what a proof adds."""

import math
from collections.abc import Iterator

from fairreport.records.audit import QUANTILE_LEVELS, AuditRecord
from fairreport.records.findings import Comparison, DistanceFinding, Finding, Verdict
from fairreport.report.wording.catalog import say
from fairreport.report.wording.rounding import Rounder, distance_rounder, percent, share
from fairreport.report.wording.words import names_in, shown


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
    if not any(each.distance and each.distance.tails for each in audit.all_comparisons):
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
    limit, parts = audit.policy.max_distance, (audit, *(each.audit for each in audit.strata))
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
            (gap, each)
            for each in audit.comparisons
            if each.distance and each.distance.tails
            for _, gap in each.distance.tails
        ]
        gap, pair = max(tails, key=lambda each: abs(each[0]), default=(0, None))
        if pair and abs(gap) > policy.max_distance:
            yield say(
                "In one of those tails the scores of {group} differ from those of {reference} by "
                "about {gap}, which is beyond the limit.",
                gap=distance_rounder(audit).signed(gap),
                **names_in(audit, pair),
            )
    differing = [each for each in audit.comparisons if _differs_elsewhere(each)]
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
