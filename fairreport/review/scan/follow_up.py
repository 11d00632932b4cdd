"""The settings of an audit that looks at one subgroup of a scan."""

from typing import Any

from fairreport.records.audit import AuditRecord
from fairreport.review.scan.record import Subgroup
from fairreport.settings.base import name_key
from fairreport.settings.columns import as_entries
from fairreport.settings.policy import PROVENANCE_FIELDS
from fairreport.settings.reading import Bands, Condition, Reading

# These speak of the groups and strata of the whole audit.
_DROPPED = (
    *("by", "own_median", "reference", "one_sided", "exclude", "intersections"),
    *("profile", "sex_column", "race_column", *PROVENANCE_FIELDS),
)


def audit_settings(audit: AuditRecord, subgroup: Subgroup) -> dict[str, Any]:
    """Return the keywords of `fairreport.audit` that make a subgroup one of its groups."""
    columns, who = audit.columns, [trait.column for trait in subgroup.who]
    probable = {name: named for name, named in columns.group_probabilities.items() if name in who}
    controls = set(map(name_key, columns.control))
    bands = [b for b in audit.reading.bands if name_key(Bands.parse(b).column) in controls]
    bands += [
        str(Bands(trait.column, tuple(filter(None, (trait.at_least, trait.under)))))
        for trait in subgroup.who
        if trait.value is None
    ]
    merges = {name_key(name): merge for name, merge in audit.policy.merge.items()}
    where = list(audit.reading.where)
    for trait in subgroup.among:
        if trait.value is not None:
            values = merges.get(name_key(trait.column), {}).get(trait.value, trait.value)
            where += Reading(where={trait.column: values}).where
        ends = (">=", trait.at_least), ("<", trait.under)
        where += [str(Condition(trait.column, sign, edge)) for sign, edge in ends if edge]
    settings = columns.changed() | audit.policy.changed() | audit.reading.changed()
    if subgroup.among and audit.policy.threshold == "median":
        settings["threshold"] = audit.outcome.cutoff  # The context's own median would differ.
    kept = controls | set(map(name_key, who))
    settings |= {
        "group": [name for name in who if name not in probable or name in columns.group],
        "group_probabilities": as_entries(probable),
        "bands": bands,
        "where": where,
        "merge": {name: m for name, m in audit.policy.merge.items() if name_key(name) in kept},
    }
    return {
        name: value
        for name, value in settings.items()
        if name not in _DROPPED and value not in ([], {})
    }
