"""Each finding against itself, the policy and the standing of its two groups."""

import math
from collections import Counter

from fairreport.records.audit import AuditRecord, Group
from fairreport.records.findings import (
    Comparison,
    DistanceFinding,
    Estimate,
    Finding,
    Interval,
    Rate,
    Reason,
    Verdict,
)
from fairreport.records.verdicts import allowed_band, combined_verdict, ends, finding_verdict
from fairreport.settings.measures import Measure
from tests.oracle.layout import has_enough, known, steps_of
from tests.oracle.phrases import ROUNDING, Problems, ascending, same

_POSSIBLE = {
    **dict.fromkeys(("distance", "ratio"), (0, math.inf)),
    **dict.fromkeys(("level", "error", "variation"), (0, 1.0)),
    "gap": (-1, 1),
}
# Bounds and p-values come from separate solvers.
_LEVEL_ERROR = 1.001
# Distances of different orders come from separate sums, which can lose digits.
_ORDER_ERROR = 1 + 1e-6


def name_of(finding: Finding) -> str:
    return finding.kind.name.replace("_", " ")


def score_slack(audit: AuditRecord) -> float:
    """The rounding error of a sum or difference of scores."""
    scale = audit.scale
    if audit.policy.scale == "log":
        return ROUNDING
    return 1e-12 * max(map(abs, (*scale.bin_edges, *(scale.range or ())))) if scale else 0


def levels_of(finding: Finding, alpha: float, tests: int | None) -> list[tuple[Interval, float]]:
    """Each pair of bounds with its one-sided level, where that is known."""
    levels = [(finding.bounds, alpha), (finding.interval, alpha / 2)]
    if tests is not None:
        levels.append((finding.corrected_bounds, alpha / max(2, tests)))
    return [(bounds, level) for bounds, level in levels if bounds]


def nested(found: Estimate, shape: str, slack: float = ROUNDING) -> bool:
    """Whether the estimate and its ever wider bounds lie each inside the next."""
    layers = [found.interval]
    if isinstance(found, Finding):
        layers = [found.bounds, found.interval, found.corrected_bounds]
    chain = [] if found.estimate is None else [found.estimate]
    for low, high in map(ends, filter(None, layers)):
        chain = [low, *chain, high]
    least, most = _possible(found, shape)
    return ascending(least, *chain, most, slack=slack)


def _possible(found: Estimate, shape: str) -> tuple[float, float]:
    """The least and the most that a measure can be. One in the scores' units has no most."""
    least, most = _POSSIBLE[shape]
    if isinstance(found, Finding) and found.kind.within_cases and found.kind.unit == "scores":
        return -math.inf if least else 0, math.inf
    return least, most


def in_comparison(audit: AuditRecord, comparison: Comparison, tests: int | None) -> Problems:
    """What holds without the groups' counts. A repair step has none, and no number of `tests`."""
    findings = (*comparison.main_findings, *comparison.named_findings)
    for each in findings:
        yield from _in_finding(audit, each, tests)
    due = Counter((measure.name, band) for measure, band, limit in steps_of(audit) if limit)
    found = Counter((f.kind.name, getattr(f, "band", None)) for f in findings if f.limit)
    if (comparison.distance is None) != (audit.scale is None) or found != due:
        yield "the findings are not those that the policy asks for"
    if comparison.verdict is not combined_verdict(comparison.findings):
        yield "the verdict does not follow from the findings"
    if comparison.distance:
        yield from _in_distance(audit, comparison.distance)
    if comparison.impact_ratio.one_sided != audit.policy.one_sided:
        yield "the limit of the impact ratio is not the policy's"
    yield from _in_estimates(comparison)


def _in_finding(audit: AuditRecord, finding: Finding, tests: int | None) -> Problems:
    name, shape = name_of(finding), finding.kind.shape
    if finding.limit != finding.kind.limit_in(audit.policy, audit.outcome.chosen):
        yield f"the limit of the {name} is not the policy's"
    if finding.verdict is not (due := finding_verdict(finding)):
        yield f"the {name} is called {finding.verdict}, but its bounds give {due}"
    if not _is_whole(finding):
        yield f"the {name} lacks some of its numbers"
    slack = score_slack(audit) if shape == "distance" else ROUNDING
    if not nested(finding, shape, slack):
        yield f"the {name}, its interval and its bounds do not lie one inside the other"
    if (
        tests is not None
        and tests <= 2
        and finding.corrected_bounds not in (None, finding.interval)
    ):
        yield f"the corrected bounds of the {name} are not those of its number of tests"
    for bounds, level in levels_of(finding, audit.policy.alpha, tests):
        if not _agree(finding, finding.pvalue, bounds, level, slack):
            yield f"the p-value of the {name} does not go with its bounds"
    if finding.more_people and finding.verdict is not Verdict.INCONCLUSIVE:
        yield f"the {name} asks for more people, but is not inconclusive"
    if finding.interval is None:
        fits = finding.reason in ("too_small", "excluded", "too_many_unmatched")
    elif finding.limit is None:
        fits = finding.reason in ("no_limit", "excluded")
    else:
        unbounded = shape == "distance" and audit.scale and audit.scale.bars_within(audit.policy)
        fits = finding.reason not in (
            "no_limit",
            "too_small",
            None if unbounded else "range_unknown",
        )
    if not fits:
        yield f"the reason given for the {name} does not go with its numbers"


def _is_whole(finding: Finding) -> bool:
    parts = finding.bounds, finding.corrected_bounds, finding.pvalue
    if finding.interval is None:
        return all(each is None for each in (finding.estimate, *parts))
    # A ratio to a rate of zero has no estimate, and no upper bound either.
    unbounded = (finding.kind.shape, finding.interval.high) == ("ratio", None)
    # Nor have too few matched cases, and their interval is all that is possible.
    unknown = ends(finding.interval) == _possible(finding, finding.kind.shape)
    if finding.estimate is None and not (unbounded or (finding.kind.within_cases and unknown)):
        return False
    return finding.pvalue is None if finding.limit is None else None not in parts


def _agree(
    finding: Finding, pvalue: float | None, bounds: Interval, level: float, slack: float
) -> bool:
    """A p-value is under a level just when the bounds at that level clear the limit."""
    band = allowed_band(finding)
    if pvalue is None or band is None:
        return True
    low, high = ends(bounds)
    margin, slack = (
        min(low - band[0], band[1] - high),
        slack + ROUNDING * max(filter(math.isfinite, band)),
    )
    if margin > slack:
        return 0 <= pvalue <= level * _LEVEL_ERROR
    return (level / _LEVEL_ERROR if margin < -slack else 0) <= pvalue <= 1 + ROUNDING


def _in_distance(audit: AuditRecord, distance: DistanceFinding) -> Problems:
    policy, slack, paper = audit.policy, score_slack(audit), distance.paper
    if distance.p != policy.p:
        yield "the order of the distance is not the policy's"
    if distance.estimate is None:
        if distance.w1 or distance.w2 or paper:
            yield "the distance lacks some of its numbers"
        return
    if (distance.proved_bound or math.inf) < distance.estimate or (
        distance.tails and not policy.trim
    ):
        yield "the proved bound or the tails do not go with the distance"
    by_order = [(distance.p, distance.estimate)]
    for order, each in ((1, distance.w1), (2, distance.w2)):
        if order == 2 and each is None and audit.columns.group_probabilities:
            continue
        if not (each and each.interval) or each.estimate is None:
            yield f"W{order} is missing"
        elif not nested(each, "distance", slack):
            yield f"W{order} lies outside its own interval"
        elif order == distance.p and (each.estimate, each.interval) != (
            distance.estimate,
            distance.interval,
        ):
            yield f"W{order} is not the distance of order {order}"
        else:
            by_order.append((order, each.estimate))
    if any(p < q and a > b * _ORDER_ERROR + slack for p, a in by_order for q, b in by_order):
        yield "W1, W2 and the distance do not rise with their order"
    if paper and not (
        nested(Estimate(estimate=distance.estimate, interval=paper.interval), "distance", slack)
        and paper.rejected == (None if paper.pvalue is None else paper.pvalue < policy.alpha)
        and _agree(distance, paper.pvalue, paper.interval, policy.alpha / 2, slack)
        and (policy.method != "clt" or same(paper.pvalue, distance.pvalue))
    ):
        yield "the published test does not go with the distance"


def _in_estimates(comparison: Comparison) -> Problems:
    best, any_rule = comparison.best_cutoff_error_rate, comparison.any_rule_error_rate
    if not all(nested(each, "level") for each in (comparison.balanced_error_rate, best) if each):
        yield "an error rate lies outside its own interval"
    if not nested(Estimate(estimate=any_rule, interval=comparison.any_rule_interval), "level"):
        yield "an error rate lies outside its own interval"
    for each in (each for each in comparison.other_findings if each.kind.shape == "error"):
        if (each.estimate, each.interval) != tuple(dict(comparison.balanced_error_rate).values()):
            yield "the balanced error rate is stated in two ways"
    if best and not ascending(0, any_rule or 0, best.estimate or 0, 0.5, slack=1e-12):
        yield "the best cutoff's error rate is impossible"
    if not all(nested(each, "ratio") for each in comparison.cutoff_ratios):
        yield "the ratio at a cutoff lies outside its own band"
    span, ratio = comparison.unknown_range, comparison.impact_ratio.estimate
    if span and ratio is not None:
        low, high = ends(Interval(low=span.low, high=span.high))
        if not ascending(low, ratio, high):
            yield "the ratio lies outside the range that the people of unknown group allow"


def rate_behind(group: Group, finding: Finding) -> Rate | None:
    """The group's rate that a gap compares, if it has one."""
    rates = getattr(group.errors, finding.kind.name, None)
    if isinstance(rates, tuple):
        rates = dict(enumerate(rates)).get(getattr(finding, "band", -1))
    return rates if rates and rates.of else None


def in_standing(audit: AuditRecord, comparison: Comparison) -> Problems:
    """Whether each finding is measured, and held back, as its groups call for."""
    pair = audit.groups_in(comparison)
    for each in (*comparison.main_findings, *comparison.named_findings):
        measured = {_is_measurable(audit, group, each) for group in pair}
        if audit.columns.person and each.kind.needs_labels and each.kind.shape == "distance":
            continue  # A person with rows of both labels counts in full under each.
        # Under a design, enough people can still leave nothing to compare.
        if False in measured if each.interval else measured == {True} and not audit.design:
            yield f"the {name_of(each)} does not go with the size of the groups"
        if each.reason not in _reasons(audit, pair, each):
            yield f"the reason given for the {name_of(each)} is not what the groups call for"


def _is_measurable(audit: AuditRecord, group: Group, finding: Finding) -> bool | None:
    """None where the record does not tell."""
    measure = finding.kind
    if not measure.needs_labels:
        return has_enough(audit, group, measure.on)
    if measure.shape == "gap" and measure.rate:
        return rate_behind(group, finding) is not None
    return None if has_enough(audit, group, measure.on) else False


def _reasons(audit: AuditRecord, pair: tuple[Group, Group], finding: Finding) -> set[Reason | None]:
    unmatched: set[Reason | None] = {"too_many_unmatched"} if audit.columns.control else set()
    if finding.interval is None:
        return {"excluded"} if pair[0].exclusion_reason else {"too_small", *unmatched}
    if any(group.exclusion_reason for group in pair):
        return {"excluded"}
    if finding.limit is None:
        return {"no_limit"}
    if audit.columns.group_probabilities:
        unmatched |= {"weak_probabilities", "blanks_could_overturn"}
    if audit.design:
        return {None, "range_unknown", "too_many_missing", *unmatched}
    surely, maybe = (
        any(lacks_too_many(audit, g, _complete(audit, g, finding.kind)[end]) for g in pair)
        for end in (1, 0)
    )
    reasons: set[Reason | None] = set() if surely else {None, "range_unknown"}
    return reasons | {"too_many_missing"} if maybe else reasons


def lacks_too_many(audit: AuditRecord, group: Group, count: int) -> bool:
    return (group.people - count) / (group.people or 1) > audit.policy.max_missing_share


def _complete(audit: AuditRecord, group: Group, measure: Measure) -> tuple[int, int]:
    """The fewest and the most people who can have every value that the measure needs."""
    count, labeled = known(group, measure.on), group.labeled or 0
    if not measure.needs_labels:
        return count, count
    if group.errors and (measure.on == "outcomes" or audit.outcome.cutoff is not None):
        both = group.errors.wrong_denials.of + group.errors.wrong_approvals.of
        return both, both
    return count + labeled - group.people, min(count, labeled)
