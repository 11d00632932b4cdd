"""The split of a gap by direction and by feature. Each must add up."""

from fairreport.engine.findings import split_of
from fairreport.errors import quoted
from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Comparison
from fairreport.review.drivers.record import MOST_MISFIT, DriversRecord, explained_comparisons
from tests.oracle.findings import score_slack
from tests.oracle.phrases import ROUNDING, Problems, ascending, same


def in_split(audit: AuditRecord, comparison: Comparison) -> Problems:
    found, due = comparison.split, split_of(audit, comparison)
    if found and due:
        slack = score_slack(audit) + ROUNDING * (due.against + due.in_favor)
        if same(found.against, due.against, slack) and same(found.in_favor, due.in_favor, slack):
            return
    if found or due:
        yield "the split of the distance does not follow from the distance and the means"


def in_drivers(audit: AuditRecord, drivers: DriversRecord) -> Problems:
    compared = explained_comparisons(audit)
    pairs = [(each.attribute, each.group, each.reference) for each in compared]
    if pairs != [(e.attribute, e.group, e.reference) for e in drivers.gaps] or not audit.scale:
        yield "the groups are not those of the audit"
        return
    edges = audit.scale.bin_edges
    for gap, comparison in zip(drivers.gaps, compared, strict=True):
        place, figures = f"for {quoted(gap.group)}", (gap.whole, *gap.parts)
        if not all(ascending(each.low, each.estimate, each.high) for each in figures):
            yield f"{place}, a share lies outside its interval"
        slack = ROUNDING * sum(each.high - each.low + abs(each.estimate) for each in figures)
        total = sum(each.estimate for each in gap.parts)
        if len(gap.parts) != len(drivers.features) or not same(total, gap.whole.estimate, slack):
            yield f"{place}, the shares do not add up to the whole"
        own, other = (
            each.profile.mean if each.profile else 0 for each in audit.groups_in(comparison)
        )
        # Contributions may have been rounded, and so may the scores.
        slack = MOST_MISFIT * (edges[-1] - edges[0]) + audit.scale.resolution
        if drivers.scale == "score" and not same(own - other, gap.whole.estimate, slack):
            yield f"{place}, the whole is not the audit's gap in means"
