"""What must hold under weights, repeated people, probabilities or controls."""

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Comparison
from fairreport.records.verdicts import ends
from tests.oracle.findings import score_slack
from tests.oracle.phrases import Problems, ascending, for_each, same


def in_design(audit: AuditRecord) -> Problems:
    if (audit.design is None) == bool(audit.columns.designs):
        yield "its design is not that of its columns"
    if audit.design:
        yield from for_each(audit, lambda each: _in_comparison(audit, each))


def _in_comparison(audit: AuditRecord, comparison: Comparison) -> Problems:
    (own, other), ratio = audit.groups_in(comparison), comparison.impact_ratio
    if ratio.interval and other.rate and not same(ratio.estimate, (own.rate or 0) / other.rate):
        yield "the ratio does not follow from the rates"
    distance = comparison.distance
    if (
        distance
        and distance.w1
        and own.profile
        and other.profile
        and audit.scale
        and audit.scale.range
        and not audit.policy.trim
    ):
        between_means = abs(own.profile.mean - other.profile.mean) - 1e3 * score_slack(audit)
        if between_means > (distance.w1.estimate or 0) * (1 + 1e-6):
            yield "the distance is less than the gap between the groups' means"
    for each in (each for each in comparison.alternatives if each.basis != "raw"):
        if ratio.interval and each.impact_ratio.interval:
            (low, high), (own_low, own_high) = (
                ends(ratio.interval),
                ends(each.impact_ratio.interval),
            )
            if not ascending(low, own_low, own_high, high):
                yield f"the ratio's interval does not span that of the {each.basis} estimate"
