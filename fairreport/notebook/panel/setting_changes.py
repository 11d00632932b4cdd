"""Which settings outlast a change of data, of a column or of the kind of audit."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fairreport.records.audit import Scale
from fairreport.settings.base import as_text, as_tuple, name_key
from fairreport.settings.columns import Columns
from fairreport.settings.measures import MEASURES
from fairreport.settings.particulars import Particulars
from fairreport.settings.reading import Bands, Condition, Reading
from fairreport.tables.table import header_key

ISSUER_SETTINGS = ("issuer", "logo", "accent", "paper", "language", "theme")
_MODEL_PARTICULARS = ("system", "distribution_date")
ROW_SELECTORS = ("sheet", "skip_first", "skip_last")
# In another file these could drop people or pick the wrong ones, and nothing would show it.
FILE_SETTINGS = (*ROW_SELECTORS, "header_row", "pad_short_rows")
_PERIOD_SETTINGS = (
    *(
        name
        for name in Particulars.model_fields
        if name not in (*ISSUER_SETTINGS, *_MODEL_PARTICULARS)
    ),
    "dismiss",
)
_MODEL_SETTINGS = (
    *(*_PERIOD_SETTINGS, *_MODEL_PARTICULARS),
    *(name for name in Reading.model_fields if name != "sheet"),
    *("lower_is_better", "favorable", "favorable_label", "threshold", "score_range", "unit"),
    *("scale", "resolution"),
    *(measure.limit for measure in MEASURES.values() if measure.on == "scores" and measure.limit),
)
LIMITS_IN_SCORE_UNITS = ("max_distance", "max_label_distance", "max_paired_gap")
IN_SCORE_UNITS = ("threshold", "score_range", "resolution", *LIMITS_IN_SCORE_UNITS)
# When the key changes, the setting that it maps to no longer makes sense.
CLEARED_ON_CHANGE = {
    "decision": ("favorable",),
    "label": ("favorable_label",),
    "stage": ("decision",),
    "furthest_stage": ("stage", "decision", "favorable"),
    "selected": ("rate",),
    "rate": ("selected",),
}


@dataclass(frozen=True)
class Relation:
    """One way in which new data relate to the last ones, and the settings that it clears."""

    title: str
    effect: str
    dropped: tuple[str, ...]


RELATIONS = {
    "period": Relation(
        "The same model, another period",
        "Keeps the system’s name and the settings. Clears the period, data source and notes.",
        _PERIOD_SETTINGS,
    ),
    "model": Relation(
        "Another model",
        "Also clears the system’s name, direction, cutoff, limits on scores, favorable values "
        "and filters.",
        _MODEL_SETTINGS,
    ),
    "correction": Relation("The same data, corrected", "Keeps the period and notes as well.", ()),
}


@dataclass(frozen=True)
class AuditKind:
    """A kind of audit, and the settings that choosing it clears."""

    title: str
    dropped: tuple[str, ...]


_SCORE_SETTINGS = (
    "score",
    "threshold",
    "max_distance",
    "score_range",
    "lower_is_better",
    "own_median",
    "relative_to",
    "top",
    "ranked_within",
)
_SUMMARY_SETTINGS = ("total", "selected", "rate")
KINDS = {
    "scores": AuditKind("Scores", (*_SUMMARY_SETTINGS, "profile")),
    "decisions": AuditKind(
        "Decisions",
        (*_SCORE_SETTINGS, *_SUMMARY_SETTINGS, "profile"),
    ),
    "summary": AuditKind(
        "Summary table",
        (
            *_SCORE_SETTINGS,
            "decision",
            "stage",
            "furthest_stage",
            "label",
            "favorable_label",
            "count",
            "profile",
        ),
    ),
    "ll144": AuditKind("Local Law 144", ()),
}


def kind_of(values: Mapping[str, Any]) -> str:
    """Infer the kind of audit from the controls' values."""
    if values.get("profile") == "nyc-ll144":
        return "ll144"
    if values.get("total") or values.get("selected") or values.get("rate"):
        return "summary"
    decided = values.get("decision") or values.get("stage") or values.get("furthest_stage")
    return "decisions" if decided and not values.get("score") else "scores"


def drop_removed_attributes(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that name attributes, without entries for those no longer used."""
    divided = [*values.get("group", ()), *values.get("group_probabilities", ())]
    divided += [*values.get("control", ()), *filter(None, [values.get("by")])]
    left = set(map(header_key, divided))

    def stays(attribute: str) -> bool:
        return set(map(header_key, attribute.split(" × "))) <= left

    kept = {
        "exclude": [entry for entry in values.get("exclude", ()) if stays(entry["attribute"])],
        "bands": [entry for entry in values.get("bands", ()) if stays(Bands.parse(entry).column)],
    }
    by_attribute = (name for name in ("reference", "merge") if isinstance(values.get(name), dict))
    return kept | {n: {k: v for k, v in values[n].items() if stays(k)} for n in by_attribute}


def columns_named(values: Mapping[str, Any]) -> dict[str, list[str]]:
    """Map each column that the settings need to the settings that name it."""
    named: dict[str, list[str]] = {}
    for setting, value in values.items():
        for column in _columns_in(setting, value, values):
            named.setdefault(column, []).append(setting)
    return named


def _columns_in(setting: str, value: Any, values: Mapping[str, Any]) -> list[str]:
    if setting == "group_probabilities":
        return [column for columns in value.values() for column in columns.values()]
    if setting in ("stage", "decision") and "furthest_stage" in values:
        return []
    if setting in (*Columns.model_fields, "unbanded"):
        return list(as_tuple(value))
    if setting in ("where", "bands"):
        return [(Condition if setting == "where" else Bands).parse(text).column for text in value]
    if setting in ("unknown", "known"):
        return [text.partition("=")[0] for text in value if "=" in text[1:]]
    return []


def replace_column(values: Mapping[str, Any], old: str, new: str | None) -> dict[str, Any]:
    """Return the settings that change if a column has a new name, or with None is left out."""

    def is_old(name: str) -> bool:
        return header_key(name) == header_key(old)

    def renamed(name: str) -> str | None:
        """Rename a column, or the intersection that it is part of."""
        parts = [new if is_old(part) else part for part in name.split(" × ")]
        return None if None in parts else " × ".join(map(str, parts))

    def entry(setting: str, given: Any) -> Any:
        if setting == "exclude":
            attribute = renamed(given["attribute"])
            return attribute and {**given, "attribute": attribute}
        if setting in ("where", "bands"):
            parsed = (Condition if setting == "where" else Bands).parse(given)
            column = renamed(parsed.column)
            return column and str(parsed._replace(column=column))
        if setting in ("unknown", "known"):
            column, sign, rest = given.partition("=")
            return (new and f"{new}={rest}") if sign and is_old(column) else given
        return renamed(given)

    changes: dict[str, Any] = {}
    for setting, value in values.items():
        if setting in ("reference", "merge") and isinstance(value, dict):
            changes[setting] = {key: held for name, held in value.items() if (key := renamed(name))}
        elif setting == "group_probabilities":
            # The probabilities add up to 1, so they cannot do without one of their columns.
            sets = {k: {g: renamed(c) for g, c in held.items()} for k, held in value.items()}
            changes[setting] = {k: held for k, held in sets.items() if all(held.values())}
        elif setting in ("exclude", "sex_column", "race_column") or _columns_in(
            setting, value, values
        ):
            kept = [held for given in as_tuple(value) if (held := entry(setting, given))]
            changes[setting] = next(iter(kept), None) if isinstance(value, str) else kept
    return {setting: value for setting, value in changes.items() if value != values[setting]}


def is_another_unit(old: Scale, new: Scale) -> bool:
    """Tell whether two sets of scores share too little of their span to be on one scale."""
    lows, highs = zip(*((s.bin_edges[0], s.bin_edges[-1]) for s in (old, new)), strict=True)
    return bool(min(highs) - max(lows) < (max(highs) - min(lows)) / 4)


def not_kept(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    """Name the controls that lost their value, or a part of it."""
    return [
        name for name, value in before.items() if not _parts(value) <= _parts(after.get(name, []))
    ]


def _parts(value: Any) -> set[str]:
    if isinstance(value, dict | list | tuple):
        return set().union(*map(_parts, value.values() if isinstance(value, dict) else value))
    return {name_key(as_text(value))}


def names_old_period(values: Mapping[str, Any], where: Sequence[str]) -> bool:
    """Tell whether the period mentions a value that the filters are about to stop selecting."""

    def selected(conditions: Iterable[str]) -> set[str]:
        parsed = map(Condition.parse, conditions)
        return {
            value for condition in parsed if condition.operator == "=" for value in condition.values
        }

    words = set(re.findall(r"\w+", name_key(values.get("period", ""))))
    gone = selected(values.get("where", ())) - selected(where)
    return any(set(re.findall(r"\w+", name_key(value)) or [""]) <= words for value in gone)
