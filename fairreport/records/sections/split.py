"""The split of W₁, which follows from it and the two groups' means."""

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Comparison, Split


def split_of(audit: AuditRecord, comparison: Comparison) -> Split | None:
    w1 = comparison.distance and comparison.distance.w1
    own, other = (each.profile for each in audit.groups_in(comparison))
    if not (w1 and own and other):
        return None
    if audit.policy.trim or audit.policy.scale == "log":
        return None  # The means are of all the scores as they are.
    whole = w1.estimate or 0
    behind = (own.mean - other.mean) * (1 if audit.policy.lower_is_better else -1)
    if abs(behind) >= whole * (1 - 1e-9):  # All one way, but for rounding.
        behind = whole if behind > 0 else -whole
    return Split(against=(whole + behind) / 2, in_favor=(whole - behind) / 2)


def with_splits(audit: AuditRecord) -> AuditRecord:
    def split(each: Comparison) -> Comparison:
        found = split_of(audit, each)
        return each.model_copy(update={"split": found}) if found else each

    fields = ("comparisons", "other_pairs")
    return audit.model_copy(update={key: tuple(map(split, getattr(audit, key))) for key in fields})
