"""Groups and strata in the order in which people count: REQ-2 before REQ-10.

Cells and digests keep the alphabet's order, so this only rearranges a finished record.
"""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any, TypeVar

from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Caveat, Comparison
from fairreport.repair.record import RepairCurveRecord
from fairreport.settings.base import Record, name_key

# Only at the start is a hyphen a sign and a point a decimal one: REQ-2 and v1.10 are neither.
_LEADING = re.compile(r"(under |< ?)?(-?\d+(?:,\d{3})*(?:\.\d+)?)")
_DIGITS = re.compile(r"(\d+(?:,\d{3})*)")
_LISTS_OF_GROUPS = (
    *("small_groups", "excluded_groups", "too_many_missing", "too_many_unmatched"),
    *("too_close", "heavy_tail", "unknown_could_change"),
    *("weak_probabilities", "blanks_could_overturn"),
)
R = TypeVar("R", bound=Record)


def natural_key(name: str) -> tuple[Any, ...]:
    """Return a key that sorts the numbers in names by value, with "under 25" before "25"."""
    text = name_key(name)
    start: tuple[Any, ...] = (1,)
    if match := _LEADING.match(text):
        start, text = (0, _number(match[2]), not match[1]), text[match.end() :]
    runs = [_number(run) if index % 2 else run for index, run in enumerate(_DIGITS.split(text))]
    return start, runs


def _number(digits: str) -> Decimal:
    return Decimal(digits.replace(",", ""))


def _sorted(record: R, field: str, key: Callable[[Any], Any]) -> R:
    return record.model_copy(update={field: tuple(sorted(getattr(record, field), key=key))})


def in_natural_order(audit: AuditRecord) -> AuditRecord:
    """Return the audit with its groups and strata sorted by `natural_key` throughout."""
    attributes = tuple(
        _sorted(attribute, "groups", lambda group: [*map(natural_key, group.parts)])
        for attribute in audit.attributes
    )
    named = ((attribute.name, group.name) for attribute in attributes for group in attribute.groups)
    places = {name: index for index, name in enumerate(named)}

    def place(attribute: str | None, group: str) -> int:
        return places.get((attribute or "", group), len(places))

    def listed(caveat: Caveat) -> Caveat:
        if caveat.code not in _LISTS_OF_GROUPS:
            return caveat
        return _sorted(caveat, "names", lambda name: place(caveat.attribute, name))

    def categories(table: Any) -> Any:
        # Sex by race need not be among the attributes, and then its parts decide.
        return _sorted(
            table,
            "categories",
            lambda category: (
                place(table.attribute, category.name),
                [*map(natural_key, category.parts)],
            ),
        )

    strata = (
        stratum.model_copy(update={"audit": in_natural_order(stratum.audit)})
        for stratum in audit.strata
    )
    return audit.model_copy(
        update={
            "attributes": attributes,
            "comparisons": _by_group(audit.comparisons, place),
            "other_pairs": _by_group(audit.other_pairs, place),
            "caveats": tuple(map(listed, audit.caveats)),
            "ll144": tuple(map(categories, audit.ll144)),
            "strata": tuple(sorted(strata, key=lambda stratum: natural_key(stratum.name))),
            "repair": audit.repair and _curve(audit.repair, place),
        }
    )


def _by_group(records: Iterable[Any], place: Callable[[str, str], int]) -> tuple[Any, ...]:
    return tuple(sorted(records, key=lambda record: place(record.attribute, record.group)))


def _curve(curve: RepairCurveRecord, place: Callable[[str, str], int]) -> RepairCurveRecord:
    def rank(pair: tuple[Comparison, Any]) -> int:
        return place(pair[0].attribute, pair[0].group)

    steps = tuple(
        step.model_copy(
            update={key: _by_group(getattr(step, key), place) for key in ("comparisons", "changed")}
        )
        for step in curve.steps
    )
    # A cutoff's ratios have no names, and stand in the order of the comparisons.
    cutoffs = []
    for cutoff in curve.cutoffs:
        pairs = sorted(zip(curve.steps[0].comparisons, cutoff.ratios, strict=True), key=rank)
        cutoffs.append(cutoff.model_copy(update={"ratios": tuple(ratio for _, ratio in pairs)}))
    return curve.model_copy(update={"steps": steps, "cutoffs": tuple(cutoffs)})
