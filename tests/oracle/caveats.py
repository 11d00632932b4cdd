"""The caveats that a record's own numbers and names call for."""

from collections.abc import Iterator

from fairreport.records.audit import Attribute, AuditRecord, Group
from fairreport.records.findings import Caveat
from fairreport.settings.caveat_codes import CaveatCode
from fairreport.settings.measures import limited_by
from tests.oracle.findings import lacks_too_many
from tests.oracle.layout import adds_up, has_labels, known, steps_of
from tests.oracle.phrases import Problems


def in_caveats(audit: AuditRecord) -> Problems:
    """A record may have more, since many caveats rest on data that it does not hold."""
    stated = {_gist(each) for each in audit.caveats}
    stated |= {
        _gist(Caveat(code="everybody_favored")) for c in audit.doubts if c.code == "all_favored"
    }
    for due in _called_for(audit):
        if _gist(due) not in stated:
            yield f"its numbers call for the caveat {due.code}, which is missing or altered"


def _gist(caveat: Caveat) -> tuple[object, ...]:
    return caveat.code, caveat.attribute, caveat.names, caveat.count


def _called_for(audit: AuditRecord) -> Iterator[Caveat]:
    policy, rule, scale = audit.policy, audit.outcome, audit.scale
    untested = set(limited_by(policy)) - {each for each, _, limit in steps_of(audit) if limit}
    span, widest = scale.range if scale else None, policy.max_distance or 0
    widest = max(widest, policy.max_label_distance or 0)
    # People of unknown group count too, and only the groups' outcomes are recorded.
    whole = next((each for each in audit.attributes if not each.unknown), None)
    decided = [each for each in whole.groups if each.decided] if whole and adds_up(audit) else []
    all_favored = decided and all(each.favorable == each.decided for each in decided)
    conditions: dict[CaveatCode, object] = {
        "distance_untested": any(m.on == "scores" and not m.needs_labels for m in untested),
        "labels_untested": any(each.needs_labels for each in untested),
        "cutoff_favors_all": all_favored and rule.cutoff is not None,
        "everybody_favored": all_favored and rule.cutoff is None,
        "nobody_favored": decided and all(each.favorable == 0 for each in decided),
        "limit_spans_range": span and widest >= policy.distance_across(span),
        "no_pass_mark": policy.for_ll144,
        "range_unknown": scale and scale.bars_within(policy),
        "range_assumed": scale and scale.range_source == "unit",
        "scores_rounded": scale and scale.resolution,
        "clt_method": scale and policy.method == "clt",
        "threshold_unused": rule.source == "decision" and policy.threshold is not None,
        "no_distance_limit": scale and policy.max_distance is None,
        "no_cutoff": not rule.chosen and rule.source == "median",
        "no_favorable": not rule.chosen and rule.source == "decision",
        "one_sided": rule.chosen and policy.one_sided,
    }
    yield from (Caveat(code=code) for code, holds in conditions.items() if holds)
    for code, names in policy.changes_after_verdict(audit.digest).items():
        yield Caveat(code=code, names=names)
    if len(audit.attributes) == 1 and adds_up(audit):
        yield from _about_missing_values(audit, audit.attributes[0].groups)
    for attribute in audit.attributes:
        yield from _about_an_attribute(audit, attribute)


def _about_missing_values(audit: AuditRecord, groups: tuple[Group, ...]) -> Iterator[Caveat]:
    """With several attributes, the record does not say who has a group under any of them."""
    fields: dict[CaveatCode, tuple[object, str]] = {
        "missing_scores": (audit.scale, "scored"),
        "missing_decisions": (audit.outcome.source == "decision", "decided"),
        "missing_labels": (has_labels(audit), "labeled"),
    }
    for code, (audited, field) in fields.items():
        if audited and (count := sum(each.people - getattr(each, field) for each in groups)):
            yield Caveat(code=code, count=count)


def _about_an_attribute(audit: AuditRecord, attribute: Attribute) -> Iterator[Caveat]:
    name, groups = attribute.name, attribute.groups
    needed = {each.on for each, _, limit in steps_of(audit) if limit and not each.needs_labels}
    labels = has_labels(audit) and any(each.needs_labels for each in limited_by(audit.policy))

    def is_incomplete(group: Group) -> bool:
        counts = [known(group, on) for on in needed] + ([group.labeled or 0] if labels else [])
        return any(lacks_too_many(audit, group, count) for count in counts)

    concerned: dict[CaveatCode, list[Group]] = {
        "small_groups": [each for each in groups if each.status == "too_small"],
        "excluded_groups": [each for each in groups if each.status == "excluded"],
    }
    # Under a design the missing are weighed as well as counted.
    if not audit.design:
        concerned["too_many_missing"] = [
            g for g in groups if g.status == "assessed" and is_incomplete(g)
        ]
    for code, members in concerned.items():
        if members:
            names, people = tuple(g.name for g in members), sum(g.people for g in members)
            yield Caveat(code=code, attribute=name, names=names, count=people)
    if len(attribute.columns) == 1:
        if len(groups) - len(concerned["excluded_groups"]) < 2:
            yield Caveat(code="nothing_compared", attribute=name)
        if attribute.unknown:
            yield Caveat(code="unknown_group", attribute=name, count=attribute.unknown)
        too_many = attribute.unknown / (audit.rows.read or 1) > audit.policy.max_unknown_share
        if too_many and adds_up(audit):
            yield Caveat(code="too_many_unknown", attribute=name, count=attribute.unknown)
    comparisons = audit.comparisons_of(attribute)
    names = tuple(c.group for c in comparisons if c.unknown_range and c.unknown_range.could_change)
    if names:
        yield Caveat(code="unknown_could_change", attribute=name, names=names)
