"""Remove figures from a record, so that it gives away nothing about a few people.

The engine decides which, from the people behind each figure. What one audit could give away with
the help of another in the same certificate is decided here.
"""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any, TypeVar

from fairreport.records.audit import Attribute, AuditRecord, Group, Withheld
from fairreport.records.findings import Caveat, Comparison, Estimate, Finding, sort_caveats
from fairreport.repair.record import RepairCurveRecord
from fairreport.settings.base import name_key

F = TypeVar("F", bound=Finding)

# The figures that each field rests on. A field that is not listed goes with any of them, so that
# a new one is safe until it is listed.
_OF_A_GROUP = {
    **dict.fromkeys(("name", "parts", "status", "exclusion_reason"), ()),
    **dict.fromkeys(("people", "scored", "decided", "labeled"), ()),
    **dict.fromkeys(("rows", "effective_size"), ("size",)),
    **dict.fromkeys(("favorable", "categories", "category_rates", "rate"), ("outcomes",)),
    "favorable_range": ("outcomes",),
    "profile": ("scores", "extremes"),
    "errors": ("outcomes", "errors"),
    "amounts": ("scores", "amounts"),
}
_OF_A_COMPARISON = {
    **dict.fromkeys(("attribute", "group", "reference", "n", "reference_n", "verdict"), ()),
    **dict.fromkeys(("distance", "impact_ratio", "label_findings", "other_findings"), ()),
    **dict.fromkeys(("balanced_error_rate", "matching"), ()),
    **dict.fromkeys(("any_rule_error_rate", "any_rule_interval"), ("scores",)),
    **dict.fromkeys(("best_cutoff_error_rate", "cutoff_ratios"), ("scores", "outcomes")),
    "split": ("scores",),
    "unknown_range": ("outcomes", "unknown"),
    **dict.fromkeys(("selection", "alternatives"), ("scores", "outcomes")),
}
_OF_A_DISTANCE = {"tails": "extremes", "w2": "squares", "paper": "squares"}
_OF_A_FINDING = ("verdict", "reason", "limit", "p", "one_sided", "measure", "band")


def withhold(audit: AuditRecord, entries: Sequence[Withheld]) -> AuditRecord:
    """Return the audit without the figures that the entries name. Every verdict stays."""
    if not entries:
        return audit
    audit = audit.model_copy(update={"withheld": tuple(dict.fromkeys((*audit.withheld, *entries)))})
    hidden = Redactor(audit)
    caveats = filter(
        None, (hidden.caveat(caveat) for caveat in audit.caveats if caveat.code != "withheld")
    )
    # Whether any of them got this far is withheld too.
    unknown = (entry.attribute for entry in audit.withheld if entry.group is None and entry.at_most)
    singles = {attribute.name for attribute in audit.attributes if len(attribute.columns) == 1}
    noted = [Caveat(code="unknown_group", attribute=name) for name in unknown if name in singles]
    listed = (
        pair
        for pair in audit.comparisons
        if pair.group not in hidden.unlisted.get(pair.attribute, ())
    )
    return audit.model_copy(
        update={
            "attributes": tuple(map(hidden.attribute, audit.attributes)),
            "comparisons": tuple(map(hidden.comparison, listed)),
            "other_pairs": tuple(map(hidden.comparison, audit.other_pairs)),
            "caveats": sort_caveats([*caveats, *noted, Caveat(code="withheld")]),
            "repair": audit.repair and hidden.curve(audit.repair),
        }
    )


def with_strata(audit: AuditRecord, parts: Sequence[AuditRecord]) -> AuditRecord:
    """Replace the strata's audits, and add a caveat if any of them withholds a figure."""
    strata = (
        stratum.model_copy(update={"audit": part})
        for stratum, part in zip(audit.strata, parts, strict=True)
    )
    noted = [Caveat(code="withheld")] if any(part.withheld for part in parts) else []
    caveats = sort_caveats(
        [*audit.caveats, *(caveat for caveat in noted if caveat not in audit.caveats)]
    )
    return audit.model_copy(update={"strata": tuple(strata), "caveats": caveats})


class Redactor:
    """An audit's withheld figures, with methods that remove them from parts of its record."""

    def __init__(self, audit: AuditRecord) -> None:
        self._controlled = audit.columns.holds_equal
        self._figures: dict[tuple[str, ...], set[str]] = {}
        self._sizes: dict[tuple[str, ...], int] = {}
        for entry in audit.withheld:
            key = _key(entry.attribute, entry.group, entry.reference)
            self._figures.setdefault(key, set()).update(entry.figures)
            if entry.at_most is not None:
                self._sizes[key] = entry.at_most
        # A small intersection is listed at a later stage only if someone in it got that far.
        self.unlisted = {
            attribute.name: [
                entry.group
                for entry in audit.withheld
                if (entry.attribute, bool(entry.at_most)) == (attribute.name, True)
                and entry.group not in (None, attribute.reference)
                and (entry.at_most or 0) < audit.policy.min_group_size
            ]
            for attribute in audit.attributes
            if len(attribute.columns) > 1
        }

    def of(self, attribute: str, group: str | None, reference: str | None = None) -> set[str]:
        """Return the kinds of figure withheld of a group, or of its pair with a reference."""
        return self._figures.get(_key(attribute, group, reference), set())

    def of_pair(self, attribute: str, group: str, reference: str) -> set[str]:
        """Return the kinds of figure that a comparison's findings must leave out."""
        of_pair_or_reference = self.of(attribute, group, reference) | self.of(attribute, reference)
        # With controls, a group is compared by its matched people, who have entries of their own.
        raw = self.of(attribute, group)
        return of_pair_or_reference | (raw - {"scores", "outcomes"} if self._controlled else raw)

    def _size(self, attribute: str, group: str | None, count: Any) -> Any:
        """Return a count of people, or the upper bound that replaces it if it is withheld."""
        return None if count is None else self._sizes.get(_key(attribute, group), count)

    def attribute(self, attribute: Attribute) -> Attribute:
        """Return an attribute without its withheld groups, sizes and figures."""
        listed = (
            group
            for group in attribute.groups
            if group.name not in self.unlisted.get(attribute.name, ())
        )
        groups = tuple(self._group(attribute.name, group) for group in listed)
        unknown = self._size(attribute.name, None, attribute.unknown)
        return attribute.model_copy(update={"groups": groups, "unknown": unknown})

    def _group(self, attribute: str, group: Group) -> Group:
        if not (withheld := self.of(attribute, group.name)):
            return group
        fields = _kept_fields(group, _OF_A_GROUP, withheld)
        for name in ("people", "scored", "decided", "labeled"):
            fields[name] = self._size(attribute, group.name, fields[name])
        for name in ("errors", "amounts"):
            if errors := fields.get(name):
                bands = enumerate(errors.calibration, 1)
                kept = tuple(None if f"calibration_{n}" in withheld else rate for n, rate in bands)
                fields[name] = errors.model_copy(update={"calibration": kept})
        if "scores" in withheld and fields.get("errors"):
            fields["errors"] = fields["errors"].model_copy(update={"auc": None})
        return Group(**fields)

    def comparison(self, comparison: Comparison) -> Comparison:
        """Return a comparison without its withheld figures."""
        attribute, pair = comparison.attribute, (comparison.group, comparison.reference)
        withheld = self.of_pair(attribute, *pair)
        if not (
            raw := withheld | self.of(attribute, pair[0]) | self.of(attribute, None) - {"size"}
        ):
            return comparison
        fields = _kept_fields(comparison, _OF_A_COMPARISON, raw)
        for name, group in zip(("n", "reference_n"), pair, strict=True):
            fields[name] = self._size(attribute, group, fields[name])
        for name in ("distance", "impact_ratio"):
            fields[name] = fields[name] and _redact_finding(fields[name], withheld)
        for name in ("label_findings", "other_findings"):
            fields[name] = tuple(
                _redact_finding(finding, raw | withheld) for finding in fields[name]
            )
        if "outcomes" in withheld:
            fields["balanced_error_rate"] = Estimate()
        if matching := comparison.matching:
            fields["matching"] = matching.without(withheld)
        return Comparison(**fields)

    def caveat(self, caveat: Caveat) -> Caveat | None:
        """Return a caveat without its withheld figures, or None if all of it must go."""
        if figure := caveat.figure:
            pair = figure.attribute, figure.group, figure.reference
            if self.of_pair(*pair) | self.of(*pair[:2]) | self.of(figure.attribute, None):
                figure = figure.model_copy(update={"estimate": None, "uncertain": False})
            return caveat.model_copy(update={"figure": figure})
        attribute, names = caveat.attribute or "", caveat.names
        withheld = {figure for name in names for figure in self.of(attribute, name)}
        if caveat.code == "stratum_gap" and (withheld or self.of(attribute, *names)):
            return caveat.model_copy(update={"means": None})
        if withheld & {
            {"other_pair_ratio": "outcomes", "other_pair_distance": "scores"}.get(caveat.code)
        }:
            return caveat.model_copy(update={"value": None})
        if (unlisted := self.unlisted.get(attribute)) and caveat.code == "empty_intersections":
            return None
        if unlisted and caveat.code == "small_groups":
            names = tuple(sorted({*names, *filter(None, unlisted)}))
            return caveat.model_copy(update={"names": names, "count": None})
        if caveat.code == "unknown_group" and "size" in self.of(attribute, None):
            return None
        if "size" in withheld or (not names and "size" in self.of(attribute, None)):
            count = None if names else self._size(attribute, None, caveat.count)
            return caveat.model_copy(update={"count": count, "weight_share": None})
        return caveat

    def curve(self, curve: RepairCurveRecord) -> RepairCurveRecord:
        """Return a repair curve without its withheld figures."""

        def is_shown(attribute: str, *groups: str) -> bool:
            return not any(self.of(attribute, name) & {"scores", "outcomes"} for name in groups)

        steps = tuple(
            step.model_copy(
                update={
                    "comparisons": tuple(map(self.comparison, step.comparisons)),
                    "other_pairs": tuple(map(self.comparison, step.other_pairs)),
                    "changed": tuple(
                        change
                        for change in step.changed
                        if is_shown(change.attribute, change.group)
                    ),
                }
            )
            for step in curve.steps
        )
        shown = [
            is_shown(pair.attribute, pair.group, pair.reference) for pair in steps[0].comparisons
        ]
        cutoffs = []
        for step in curve.cutoffs:
            ratios = (r if ok else Estimate() for r, ok in zip(step.ratios, shown, strict=True))
            cutoffs.append(step.model_copy(update={"ratios": tuple(ratios)}))
        return curve.model_copy(update={"steps": steps, "cutoffs": tuple(cutoffs)})


def _key(attribute: str, group: str | None, reference: str | None = None) -> tuple[str, ...]:
    return tuple(name_key(name or "") for name in (attribute, group, reference))


def _kept_fields(
    record: Group | Comparison, needs: dict[str, Any], withheld: set[str]
) -> dict[str, Any]:
    """Return the fields of a record that rest on none of the withheld kinds of figure."""
    return {name: value for name, value in record if withheld.isdisjoint(needs.get(name, withheld))}


def _redact_finding(finding: F, withheld: set[str]) -> F:
    """Return a finding without its withheld figures. The verdict stays."""
    kind, band = finding.kind, getattr(finding, "band", None)
    needs = {*kind.rests_on, kind.name if band is None else f"{kind.name}_{band + 1}"}
    if finding.interval and withheld & needs:
        return type(finding)(
            **{name: value for name, value in finding if name in _OF_A_FINDING}, withheld=True
        )
    details = [
        name for name, on in _OF_A_DISTANCE.items() if on in withheld and hasattr(finding, name)
    ]
    return finding.model_copy(update=dict.fromkeys(details)) if details else finding


def counted_groups(audit: AuditRecord) -> tuple[str, set[str]] | None:
    """Name the groups that a total over everyone must keep to, or None if it need not.

    Less the sums of those groups, a total would give away the few people who are in none of them.
    """
    rests = {}
    for attribute in audit.attributes:
        shown = [group for group in attribute.groups if group.favorable is not None]
        rest = audit.rows.read - sum(group.people for group in shown)
        if shown:
            rests[rest] = attribute.name, {group.name for group in shown}
    return rests[min(rests)] if rests and min(rests) < audit.policy.fewest_shown else None


def withhold_across(audits: Sequence[AuditRecord]) -> list[AuditRecord]:
    """Withhold what the audits of one certificate would give away when read together."""
    audits = list(audits)
    for one, other in permutations(range(len(audits)), 2):
        first, second = audits[one], audits[other]
        if first.columns.decision in second.columns.earlier_stages[-1:] and not first.ll144:
            audits[other] = _withhold_stage_sizes(first, second)
        elif _are_of_the_same_values(first, second):
            audits[other] = withhold(second, list(_withheld_because_of(first, second)))
    return audits


def _are_of_the_same_values(one: AuditRecord, other: AuditRecord) -> bool:
    shared = [getattr(one.columns, role) for role in ("score", "decision", "selected", "rate")]
    return (one.rows.read, one.reading.where) == (other.rows.read, other.reading.where) and any(
        name
        in (other.columns.score, other.columns.decision, other.columns.selected, other.columns.rate)
        for name in filter(None, shared)
    )


def _withheld_because_of(other: AuditRecord, audit: AuditRecord) -> Iterator[Withheld]:
    """Yield what an audit must withhold because of another audit of the same people."""

    def rest(attribute: Attribute) -> int:
        return audit.rows.read - sum(
            group.people for group in attribute.groups if group.favorable is not None
        )

    names = {attribute.name for attribute in audit.attributes}
    yield from (
        entry
        for entry in other.withheld
        if entry.attribute in names and entry not in audit.withheld
    )
    totals = {rest(attribute) for attribute in other.attributes}
    for attribute in audit.attributes:
        shown = [group for group in attribute.groups if group.favorable is not None]
        own_rest, fewest = rest(attribute), audit.policy.fewest_shown
        if (
            shown
            and 0 < own_rest < fewest
            and any(total != own_rest and total < fewest for total in totals)
        ):
            smallest = min(
                shown, key=lambda group: (group.name == attribute.reference, group.people)
            )
            figures = ("scores", "outcomes")
            yield Withheld(attribute=attribute.name, group=smallest.name, figures=figures)


def _withhold_stage_sizes(before: AuditRecord, audit: AuditRecord) -> AuditRecord:
    """Withhold the sizes at a stage that would tell the hidden outcomes of the stage before."""
    entries, figures = [], ("size", "scores", "outcomes")
    for attribute in before.attributes if before.policy.fewest_shown > 1 else ():
        sizes: dict[str | None, int] = {
            group.name: group.people for group in attribute.groups if group.favorable is None
        }
        # These include the intersections that the stage before does not list.
        earlier = (entry for entry in before.withheld if entry.attribute == attribute.name)
        sizes |= {entry.group: entry.at_most for entry in earlier if entry.group and entry.at_most}
        sizes[None] = attribute.unknown if any(sizes.values()) else 0
        entries += [
            Withheld(attribute=attribute.name, group=name, figures=figures, at_most=size)
            for name, size in sizes.items()
            if size
        ]
    strata = {stratum.name: stratum.audit for stratum in before.strata}
    parts = [
        _withhold_stage_sizes(strata[stratum.name], stratum.audit)
        if stratum.name in strata
        else stratum.audit
        for stratum in audit.strata
    ]
    return with_strata(withhold(audit, entries), parts)
