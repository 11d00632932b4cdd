"""Checks that hold only where each person counts once, and nothing is weighted or adjusted."""

import math
from fractions import Fraction
from itertools import combinations

from fairreport.errors import quoted
from fairreport.records.audit import Attribute, AuditRecord, Group
from fairreport.records.findings import (
    Comparison,
    ErrorRates,
    Estimate,
    Finding,
    Interval,
    SelectionTests,
    Verdict,
)
from fairreport.records.verdicts import FULLY_SEARCHED, ends
from tests.oracle.findings import (
    levels_of,
    name_of,
    nested,
    rate_behind,
)
from tests.oracle.layout import has_enough
from tests.oracle.ll144 import in_ll144
from tests.oracle.phrases import Problems, about, ascending, for_each, same
from tests.oracle.profiles import against_profiles, in_profile

Counts = tuple[int, int, int, int]
# Only so many of the lowest rates, the highest rates and the smallest groups are paired up.
_MOST_PAIRED = 5


def assuming_plain_counts(audit: AuditRecord) -> Problems:
    """Every check that takes an estimate to be that of the plain counts and scores."""
    for attribute in audit.attributes:
        for group in attribute.groups:
            place = f"for {quoted(group.name)}"
            if group.errors:
                yield from about(place, _in_errors(audit, group, group.errors))
            if audit.scale and group.profile:
                yield from about(place, in_profile(audit, audit.scale, group.profile))
    yield from for_each(audit, lambda each: _in_comparison(audit, each))
    for attribute in audit.attributes:
        if attribute.reference_picked or attribute.reference_largest:
            yield from about(f"under {quoted(attribute.name)}", _in_pick(audit, attribute))
        searched = attribute.reference_picked
        if searched and audit.outcome.chosen and audit.pooled.verdict is not Verdict.OUTSIDE:
            yield from about(f"under {quoted(attribute.name)}", _in_hidden_pairs(audit, attribute))
    yield from _in_totals(audit)
    yield from in_ll144(audit)


def _share(count: int, of: int) -> float | None:
    return count / of if of else None


def _counts(group: Group, reference: Group) -> Counts:
    return group.favorable or 0, group.decided, reference.favorable or 0, reference.decided


def _in_errors(audit: AuditRecord, group: Group, errors: ErrorRates) -> Problems:
    from tests.oracle.tails import rate_bounds_fit  # scipy is slow to import

    denials, approvals, precision = errors.wrong_denials, errors.wrong_approvals, errors.precision
    bands = [each for each in errors.calibration if each]
    for rate in (denials, approvals, precision, *bands):
        if not (0 <= rate.count <= rate.of <= group.people and nested(rate, "level")):
            yield "an error rate is impossible"
        if not same(rate.estimate, _share(rate.count, rate.of)) or (
            rate.interval
            and not rate_bounds_fit(rate.count, rate.of, rate.interval, audit.policy.alpha / 2)
        ):
            yield "an error rate does not follow from its counts"
    both, labeled, favorable = denials.of + approvals.of, group.labeled or 0, group.favorable or 0
    if not (
        (precision.count, precision.of - approvals.count) == (denials.of - denials.count,) * 2
        and group.decided + labeled - group.people <= both <= min(group.decided, labeled)
        and 0 <= favorable - precision.of <= group.decided - both
        and len(errors.calibration) == len(audit.score_bands)
        and sum(each.of for each in bands) <= min(group.scored or 0, labeled)
    ):
        yield "the counts of errors do not agree with the group's"


def _in_comparison(audit: AuditRecord, comparison: Comparison) -> Problems:
    group, reference = audit.groups_in(comparison)
    if audit.scale:
        yield from against_profiles(audit, audit.scale, comparison)
    if comparison.impact_ratio.interval:
        yield from _in_outcomes(audit, comparison, _counts(group, reference))
    for each in (each for each in comparison.other_findings if each.interval):
        yield from _in_further(audit, each, group, reference)
    for each in comparison.label_findings:
        own, other = rate_behind(group, each), rate_behind(reference, each)
        if own and other:
            if not same(each.estimate, own.count / own.of - other.count / other.of, 1e-12):
                yield f"the gap in {name_of(each)} does not follow from the counts"
            yield from _in_bounds(audit, each, (own.count, own.of, other.count, other.of))


def _in_further(audit: AuditRecord, finding: Finding, group: Group, reference: Group) -> Problems:
    from tests.oracle.tails import bounds_fit

    if finding.kind.shape == "error":
        for bounds, level in levels_of(finding, audit.policy.alpha, audit.tests):
            low, high = (2 * end - 1 for end in ends(bounds))
            if not bounds_fit(
                _counts(group, reference), "gap", Interval(low=low, high=high), level
            ):
                yield "the bounds of the balanced error rate are not those that the counts allow"
    if finding.kind.needs_categories:
        own, other = group.categories or (), reference.categories or ()
        gaps = [a / group.decided - b / reference.decided for a, b in zip(own, other, strict=False)]
        whole = (sum(own), sum(other)) == (group.decided, reference.decided)
        if not (whole and same(finding.estimate, sum(map(abs, gaps)) / 2, 1e-12)):
            yield "the total variation does not follow from the counts"


def _in_outcomes(audit: AuditRecord, comparison: Comparison, counts: Counts) -> Problems:
    from tests.oracle.tails import bounds_fit

    k0, n0, k1, n1 = counts
    ratio, gap, error = _share(k0 * n1, k1 * n0), k0 / n0 - k1 / n1, comparison.balanced_error_rate
    if not same(comparison.impact_ratio.estimate, ratio):
        yield "the ratio does not follow from the counts"
    yield from _in_bounds(audit, comparison.impact_ratio, counts)
    low, high = (2 * end - 1 for end in ends(error.interval)) if error.interval else (0, 0)
    if not (
        same(error.estimate, (1 + gap) / 2, 1e-12)
        and bounds_fit(counts, "gap", Interval(low=low, high=high), audit.policy.alpha / 2)
    ):
        yield "the balanced error rate does not follow from the counts"
    best = comparison.best_cutoff_error_rate
    by_cutoff = audit.outcome.cutoff is not None
    if by_cutoff and best and not ascending(best.estimate or 0, (1 - abs(gap)) / 2, slack=1e-12):
        yield "the best cutoff does worse than the audit's own"
    for each in comparison.cutoff_ratios if audit.outcome.source == "threshold" else ():
        if each.cutoff == audit.outcome.cutoff and not same(each.estimate, ratio):
            yield "the ratio at the audit's own cutoff does not follow from the counts"
    if comparison.selection and not _selection_fits(comparison.selection, counts):
        yield "the selection tests do not follow from the counts"


def _in_bounds(audit: AuditRecord, finding: Finding, counts: Counts) -> Problems:
    from tests.oracle.tails import bounds_fit, pvalue_range

    shape = finding.kind.shape
    for bounds, level in levels_of(finding, audit.policy.alpha, audit.tests):
        if not bounds_fit(counts, shape, bounds, level):
            yield f"the bounds of the {name_of(finding)} are not those that the counts allow"
    if finding.limit and (pvalue := finding.pvalue) is not None:
        least, most = pvalue_range(
            counts, shape, finding.limit, shape == "ratio" and audit.policy.one_sided
        )
        if not least <= pvalue <= most:
            yield f"the p-value of the {name_of(finding)} is not one that the counts allow"


def _selection_fits(tests: SelectionTests, counts: Counts) -> bool:
    k0, n0, k1, n1 = counts
    odds = k0 * (n1 - k1)
    short, pooled = k1 * n0 - k0 * n1, (k0 + k1) / (n0 + n1)
    error = math.sqrt(pooled * (1 - pooled) * (1 / n0 + 1 / n1))
    return (
        same(tests.shortfall, short / n1)
        and same(tests.pooled_shortfall, short / (n0 + n1))
        and same(tests.z, (k0 / n0 - k1 / n1) / error if error else None, 1e-6)
        and 0 <= tests.fisher_pvalue <= 1
        and 0 <= (tests.t_pvalue or 0) <= 1
        and _is_at(tests.marginal_effect, k1 / n1 - k0 / n0)
        and _is_at(tests.denial_odds_ratio, (n0 - k0) * k1 / odds if odds else None)
    )


def _is_at(found: Estimate | None, due: float | None) -> bool:
    if found is None:
        return True
    low, high = ends(found.interval) if found.interval else (math.inf, -math.inf)
    return same(found.estimate, due) and (due is None or ascending(low, due, high, slack=1e-9))


def _rate(group: Group) -> Fraction:
    return Fraction(group.favorable or 0, group.decided or 1)


def _in_pick(audit: AuditRecord, attribute: Attribute) -> Problems:
    """A reference that the data picked has the highest rate, and every other pair counts too."""
    from tests.oracle.tails import pvalue_range

    reference, policy = attribute.group(attribute.reference), audit.policy
    rated = [g for g in attribute.groups if g.status == "assessed" and g.favorable is not None]
    # A group whose name may mean "not known" is passed over.
    doubts = (each for each in audit.caveats if each.code in ("looks_unknown", "unknown_as_group"))
    doubtful = {(each.attribute, name) for each in doubts for name in each.names}
    rivals = [g for g in rated if doubtful.isdisjoint(zip(attribute.columns, g.parts, strict=True))]
    largest = attribute.reference_largest
    # Since version 0.3, a group under 2% goes by its size, behind all the others.
    old = audit.audited_with in ("0.1.0", "0.2.0")
    everyone = 0 if old else sum(g.decided for g in attribute.groups)
    claims = {
        g.name: (
            has_enough(audit, g, "scores"),
            *((0, g.people) if largest or 50 * g.decided < everyone else (1, _rate(g))),
        )
        for g in rivals
    }
    if claims and claims.get(reference.name) != max(claims.values()):
        most = "most people" if largest else "highest rate"
        yield f"the reference is not the group with the {most}"
    within = audit.pooled.verdict is Verdict.WITHIN
    if audit.outcome.chosen and not largest:
        passed = (g for g in rated if g is not reference and (within or g.name in attribute.alike))
        by_rate = sorted(passed, key=_rate)
        by_size = sorted(by_rate, key=lambda each: each.decided)
        likeliest = by_rate[:_MOST_PAIRED] + by_rate[-_MOST_PAIRED:] + by_size[:_MOST_PAIRED]
        for pair in combinations({each.name: each for each in likeliest}.values(), 2):
            if pvalue_range(_counts(*pair), "ratio", policy.min_impact_ratio)[0] > policy.alpha:
                yield "the counts call for the caveat pairs_unproven, which is missing"


def _in_hidden_pairs(audit: AuditRecord, attribute: Attribute) -> Problems:
    """A pair whose counts are plainly outside cannot be missing."""
    from tests.oracle.tails import ratio_surely_below

    rated = [g for g in attribute.groups if g.status == "assessed" and g.favorable is not None]
    if len(attribute.groups) > FULLY_SEARCHED:
        return
    largest = sorted(rated, key=lambda each: -each.decided)[:_MOST_PAIRED]
    level, limit = audit.policy.alpha / max(2, audit.tests), audit.policy.min_impact_ratio
    for pair in combinations(sorted(largest, key=_rate), 2):
        if ratio_surely_below(_counts(*pair), limit, level):
            yield "the counts show a pair of groups that is outside the limit, which is missing"


def _in_totals(audit: AuditRecord) -> Problems:
    """Attributes that place everyone must agree on how many were favored."""
    totals = {
        sum(group.favorable or 0 for group in each.groups)
        for each in audit.attributes
        if not each.unknown and all(g.favorable is not None or not g.decided for g in each.groups)
    }
    if len(totals) > 1:
        yield "its attributes disagree on the number of people favored"
