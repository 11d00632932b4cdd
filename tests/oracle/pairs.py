"""What a record says of the pairs of groups besides those with a picked reference."""

from fairreport import Verdict
from fairreport.errors import quoted
from fairreport.records.audit import Attribute, AuditRecord, Group
from tests.oracle.phrases import Problems


def _paired(attribute: Attribute) -> list[Group]:
    return [g for g in attribute.groups if g.status == "assessed" and attribute.reference_picked]


def in_other_pairs(audit: AuditRecord) -> Problems:
    assessed = {each.name: _paired(each) for each in audit.attributes}
    for each in audit.other_pairs:
        names = {group.name for group in assessed.get(each.attribute, ())}
        if len({each.group, each.reference} & names) < 2 or each.verdict is not Verdict.OUTSIDE:
            yield f"the pair of {quoted(each.group)} and {quoted(each.reference)} does not belong"


def in_alike(audit: AuditRecord) -> Problems:
    for attribute in audit.attributes:
        by_size = tuple(g.name for g in sorted(_paired(attribute), key=lambda g: -g.people))
        alike, compared = attribute.alike, audit.comparisons_of(attribute)
        open_ = [each for each in compared if each.verdict is not Verdict.WITHIN]
        if (
            alike != by_size[: len(alike)]
            or any({each.group, each.reference} <= set(alike) for each in open_)
            or (audit.verdict is Verdict.WITHIN and len(by_size) > 1 and alike != by_size)
        ):
            yield f"the groups of {quoted(attribute.name)} that are said to be alike are not"
