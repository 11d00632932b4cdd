"""Reading what earlier versions stored: certificates, and the audits in saved notebooks.

Policy files and saved repairs of every version are read as they are. A migration changes only a
record's layout, never a figure or a verdict.
"""

from typing import Any

from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import worst_of
from fairreport.records.ordering import in_natural_order

Json = dict[str, Any]

EMPTY_PANEL = "The panel has no result."
"""All that a panel of version 1 saved in its notebook when it had no verdict."""
_RELEASES = {1: "0.1.0", 2: "0.2.0"}


def migrated(content: Any) -> Any:
    """Return a record's JSON with every audit in it in today's layout."""
    if isinstance(content, list):
        return [migrated(item) for item in content]
    if not isinstance(content, dict):
        return content
    fields = {key: migrated(value) for key, value in content.items()}
    if isinstance(fields.get("method"), dict) and "revision" in fields["method"]:
        return _migrate_audit(fields)
    if fields.get("schema_version") == 1:
        chapters = (fields, *fields.get("further_audits", ()))
        audits = (AuditRecord.model_validate(chapter["audit"]) for chapter in chapters)
        return {"verdict": worst_of(audits), **fields}
    return fields


def _migrate_audit(fields: Json) -> Json:
    version = fields.pop("edition", 1)
    fields |= {"audited_with": _RELEASES[version], "method": {"name": fields["method"]["name"]}}
    fields["policy"] = {**fields["policy"], "stated": []}  # Defaults were written out too.
    return _migrate_audit_of_version_1(fields) if version == 1 else fields


def _migrate_audit_of_version_1(audit: Json) -> Json:
    for caveat in audit["caveats"]:
        if caveat["code"] == "limit_spans_range":  # It held no verdict back.
            caveat["code"] = "wide_limit"
    attributes = {attribute["name"]: attribute for attribute in audit["attributes"]}
    for table in audit.get("ll144", ()):
        attribute = attributes[table["attribute"]]
        parts = {group["name"]: group["parts"] for group in attribute["groups"]}
        table["columns"] = attribute["columns"]
        for category in table["categories"]:
            category["parts"] = parts[category["name"]]
    # It compared each group with the reference alone, so one pair is all that it shows alike.
    for comparison in sorted(audit["comparisons"], key=lambda comparison: comparison["n"]):
        attribute = attributes[comparison["attribute"]]
        if attribute["reference_picked"] and comparison["verdict"] == "within":
            attribute["alike"] = [comparison["group"], comparison["reference"]]
    return in_natural_order(AuditRecord.model_validate(audit)).model_dump(mode="json")


# Version 1 made a serial number from a record without the fields that had their default.
_DEFAULTS: Json = {
    "policy": {
        **{"p": 1, "alpha": 0.05, "method": "guarded", "min_impact_ratio": 0.8},
        **{"min_group_size": 10, "max_missing_share": 0.05, "intersections": True},
        **dict.fromkeys(("lower_is_better", "selection_tests", "every_cutoff"), False),
        "what_if_repair": False,
    },
    "scale": {"resolution": 0},
}
# Elsewhere null and the empty list were defaults, but for these fields, by their parent's name.
_REQUIRED = {
    "": ("system", "issuer", "period"),
    "audit": ("scale", "caveats"),
    "scale": ("range",),
    "groups": ("scored",),
    "errors": ("calibration",),
    "comparisons": ("distance",),
    "more_people": ("group", "reference"),
    "paper": ("pvalue", "rejected"),
    "selection": ("z", "standardized_difference"),
    "ll144": ("median", "categories"),
    "categories": ("rate", "impact_ratio", "exclusion_reason"),
    "repair": ("smallest_amount", "cutoffs"),
    "steps": ("changed", "accuracy"),
    "cutoffs": ("accuracy",),
    "unknown_range": ("low", "high", "could_change"),
    **dict.fromkeys(("interval", "bounds", "corrected_bounds", "score_bands"), ("low", "high")),
}


def serial_basis(content: Json) -> Any:
    """Return what a stored certificate's serial number is a hash of."""
    return _without_defaults(content, "") if content["schema_version"] == 1 else content


def _without_defaults(content: Any, parent: str) -> Any:
    if isinstance(content, list):
        return [_without_defaults(item, parent) for item in content]
    if not isinstance(content, dict):
        return content
    defaults, required = _DEFAULTS.get(parent, {}), _REQUIRED.get(parent, ())
    return {
        key: _without_defaults(value, key)
        for key, value in content.items()
        if key in required or value not in (None, [], defaults.get(key))
    }
