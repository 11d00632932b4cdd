"""How the rules of two audits differ: what cannot be compared, and what was loosened."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from fairreport.records.audit import Attribute, AuditRecord, Group
from fairreport.settings.base import name_key
from fairreport.settings.measures import MEASURES
from fairreport.settings.policy import PROVENANCE_FIELDS, Policy
from fairreport.settings.reading import ISO_DAY, LAYOUT, Bands, Condition

_ALL = tuple(MEASURES)
_DISTANCES = tuple(name for name, kind in MEASURES.items() if kind.shape == "distance")
_DISTANCES += ("paired_gap",)
_OUTCOMES = tuple(name for name, kind in MEASURES.items() if kind.on == "outcomes")
_LABELED = tuple(name for name, kind in MEASURES.items() if kind.needs_labels)
_YES = {"1", "true", "yes", "y", "t"}
# For each limit, the sign of a change that makes it easier to be within.
LIMITS = {
    **{measure.limit: 1 for measure in MEASURES.values() if measure.limit},
    **dict.fromkeys(("alpha", "max_missing_share", "max_unknown_share", "min_group_size"), 1),
    **dict.fromkeys(("min_impact_ratio", "min_ber", "proxy_allowance"), -1),
    "trim": 1,
}
# A change in any other setting counts as a possible loosening, so that a new one is not missed.
_HARMLESS = (*PROVENANCE_FIELDS, *LAYOUT, *Policy.section_settings(), "unit", "max_groups")
_WITH_OWN_SENTENCE = (*LIMITS, "one_sided", "reference", "reference_rule", "exclude", "dismiss")
_WITH_OWN_SENTENCE += ("group", "intersections")
_SOURCES = (
    "score",
    "decision",
    "label",
    "count",
    "total",
    "selected",
    "rate",
    "sex_column",
    "race_column",
)


class Difference(NamedTuple):
    """A setting that has one value in an earlier audit and another in a later one."""

    setting: str
    before: Any
    after: Any
    spoils: tuple[str, ...] = ()
    """The measures that cannot be compared across it."""


def _favorable_key(favorable: str | None) -> str | None:
    """Normalize a favorable value, so that all spellings of yes are equal."""
    value = favorable and name_key(favorable)
    return "yes" if value in _YES else value


def _cutoff(audit: AuditRecord) -> float | str | None:
    return "median" if audit.outcome.source == "median" else audit.outcome.cutoff


_MEANINGS: dict[str, tuple[Callable[[AuditRecord], object], tuple[str, ...]]] = {
    "lower_is_better": (lambda audit: audit.policy.lower_is_better, _ALL),
    "p": (lambda audit: audit.policy.p, _DISTANCES),
    "trim": (lambda audit: audit.policy.trim, _DISTANCES),
    "scale": (lambda audit: audit.policy.scale, _DISTANCES),
    "one_sided": (lambda audit: audit.policy.one_sided, ("impact_ratio",)),
    "threshold": (_cutoff, _OUTCOMES),
    "favorable": (lambda audit: _favorable_key(audit.outcome.favorable), _OUTCOMES),
    "top": (lambda audit: audit.policy.top, _OUTCOMES),
    "relative_to": (lambda audit: bool(audit.columns.relative_to), _ALL),
    "ranked_within": (lambda audit: bool(audit.columns.ranked_within), _ALL),
    "weight": (lambda audit: bool(audit.columns.weight), _ALL),
    "control": (lambda audit: sorted(map(name_key, audit.columns.control)), _ALL),
    "group_probabilities": (lambda audit: bool(audit.columns.group_probabilities), _ALL),
    "merge": (lambda audit: audit.policy.merge, _ALL),
    "bands": (lambda audit: sorted(audit.reading.bands), _ALL),
}


def incomparable(old: AuditRecord, new: AuditRecord) -> Iterator[Difference]:
    """Yield the differences in settings across which some measures cannot be compared."""
    for setting, (meaning, spoils) in _MEANINGS.items():
        if meaning(old) != meaning(new):
            yield Difference(setting, meaning(old), meaning(new), spoils)
    labels = _favorable_key(old.favorable_label), _favorable_key(new.favorable_label)
    if all(labels) and labels[0] != labels[1]:
        yield Difference("favorable_label", *labels, _LABELED)
    if not (old.scale and new.scale):
        return
    ranges = old.scale.range, new.scale.range
    # A range may be declared for the first time, but scores from 0 to 1 are another kind.
    if ranges[0] != ranges[1] and (all(ranges) or (0, 1) in ranges):
        yield Difference("score_range", *ranges, _DISTANCES)
    # Its interval is wrong near zero, by an amount that depends on the number of people.
    if "clt" in (methods := (old.policy.method, new.policy.method)):
        yield Difference("method", *methods, _DISTANCES)


def _limit(audit: AuditRecord, setting: str) -> float | None:
    """Return a limit's value, or None if it was not in force."""
    measures = [measure for measure in MEASURES.values() if measure.limit == setting]
    if measures and not measures[0].limit_in(audit.policy, audit.outcome.chosen):
        return None
    value: float | None = getattr(audit.policy, setting)
    return value


def is_distance_limit(setting: str) -> bool:
    return any(MEASURES[name].limit == setting for name in _DISTANCES)


def limit_changes(old: AuditRecord, new: AuditRecord, *, looser: bool) -> Iterator[Difference]:
    """Yield the limits that were loosened, or else those that were tightened."""
    for setting, sign in LIMITS.items():
        limits = _limit(old, setting), _limit(new, setting)
        if old.policy.scale != new.policy.scale and is_distance_limit(setting) and all(limits):
            continue  # A percentage is neither more nor less than a number of points.
        before, after = (math.inf if limit is None else sign * limit for limit in limits)
        if before != after and (after > before) == looser:
            yield Difference(setting, *limits)


def _effective_settings(audit: AuditRecord) -> dict[str, object]:
    """Return the settings as they took effect, so that spelling out a default is no change."""
    return {**dict(audit.policy), **dict(audit.columns), **dict(audit.reading)} | {
        "favorable": _favorable_key(audit.outcome.favorable),
        "favorable_label": _favorable_key(audit.favorable_label),
        "score_range": audit.scale and audit.scale.range,
        "where": set(audit.reading.where),
    }


def _filters(audit: AuditRecord) -> set[str | Condition]:
    """Return the conditions on rows, without the value or days that select a period."""
    return {
        name_key(condition.column)
        if condition.operator == "=" or ISO_DAY.fullmatch(condition.value)
        else condition
        for condition in map(Condition.parse, audit.reading.where)
    }


def changed_settings(old: AuditRecord, new: AuditRecord, *, easing: bool) -> list[str]:
    """List the changed settings without a sentence of their own, by whether they can ease."""
    before, after = _effective_settings(old), _effective_settings(new)
    eases = dict.fromkeys(_SOURCES, False) | {
        "p": new.policy.p < old.policy.p,
        "method": new.policy.method != "proved",
        "by": bool(old.columns.by),
        "favorable_label": bool(old.favorable_label and new.favorable_label),
        "where": _filters(old) != _filters(new),
    }
    return [
        name
        for name in after
        if before[name] != after[name]
        and name not in (*_HARMLESS, *_WITH_OWN_SENTENCE)
        and eases.get(name, True) == easing
    ]


def changed_references(
    old: AuditRecord, new: AuditRecord, *, picked: bool
) -> Iterator[tuple[Attribute, Attribute]]:
    """Yield each attribute, old and new, whose picked, or else fixed, reference changed."""
    before = {_name_keys(attribute.columns): attribute for attribute in old.attributes}
    for now in new.attributes:
        was = before.get(_name_keys(now.columns), now)
        cells = {
            _group_key(attribute.columns, attribute.group(attribute.reference))
            for attribute in (was, now)
        }
        if len(cells) > 1 and now.reference_picked == picked:
            yield was, now


def dropped_strata(old: AuditRecord, new: AuditRecord) -> list[str]:
    kept = {name_key(stratum.name) for stratum in new.strata}
    return [stratum.name for stratum in old.strata if name_key(stratum.name) not in kept]


def newly_dismissed(old: AuditRecord, new: AuditRecord) -> list[str]:
    raised = dict.fromkeys(doubt.code for doubt in new.doubts)
    return [
        code for code in raised if new.policy.dismisses(code) and not old.policy.dismisses(code)
    ]


def dropped_attributes(old: AuditRecord, new: AuditRecord) -> list[str]:
    kept = {_name_keys(attribute.columns) for attribute in new.attributes}
    return [
        attribute.name for attribute in old.attributes if _name_keys(attribute.columns) not in kept
    ]


def _name_keys(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(name_key, names))


def lost_groups(old: AuditRecord, new: AuditRecord) -> Iterator[tuple[str, str, str]]:
    """Yield the attribute, name and reason of each group newly excluded or left unassessed."""
    before = {_name_keys(attribute.columns): attribute for attribute in old.attributes}
    for attribute in new.attributes:
        earlier = before.get(_name_keys(attribute.columns))
        were = (
            {_group_key(earlier.columns, group): group for group in earlier.groups}
            if earlier
            else {}
        )
        for group in attribute.groups:
            was = were.pop(_group_key(attribute.columns, group), None)
            status = was.status if was else None
            if group.status != status and (group.status == "excluded" or status == "assessed"):
                yield attribute.name, group.name, group.status
        for group in (group for group in were.values() if group.status == "assessed"):
            assert earlier
            yield (
                attribute.name,
                group.name,
                _why_absent(old, new, _group_key(earlier.columns, group)),
            )


def _why_absent(old: AuditRecord, new: AuditRecord, cell: frozenset[tuple[str, str]]) -> str:
    """Name the likely reason why a group of the old audit is not in the new one."""

    def merged(audit: AuditRecord) -> set[tuple[str, frozenset[str]]]:
        return {
            (name_key(name), _name_keys(members))
            for column, merges in audit.policy.merge.items()
            for name, members in merges.items()
            if any((name_key(column), name_key(value)) in cell for value in (name, *members))
        }

    banded = {
        name_key(Bands.parse(bands).column)
        for bands in set(old.reading.bands) ^ set(new.reading.bands)
    }
    if merged(old) != merged(new) or banded & {column for column, _ in cell}:
        return "regrouped"
    unknown = set(map(name_key, new.policy.unknown))
    if any({part, f"{column}={part}"} & unknown for column, part in cell):
        return "unknown"
    return "unselected" if new.reading.where else "absent"


def _group_key(columns: tuple[str, ...], group: Group) -> frozenset[tuple[str, str]]:
    """Identify a group by its columns and values, whatever their order or spelling."""
    return frozenset(zip(map(name_key, columns), map(name_key, group.parts), strict=True))
