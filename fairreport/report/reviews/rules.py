"""What changed in the rules between two audits, in sentences."""

from collections.abc import Iterator

from fairreport.records.audit import AuditRecord
from fairreport.records.measures import MEASURES
from fairreport.records.reviews import rule_changes
from fairreport.records.reviews.rule_changes import Difference
from fairreport.report.wording.catalog import Phrase, say, say_as, say_count
from fairreport.report.wording.rounding import distance_setting, percent, plain
from fairreport.report.wording.settings import setting_name
from fairreport.report.wording.words import group_name, series, shown

_LIMITS = {
    "max_distance": Phrase("The limit on the distance"),
    "min_impact_ratio": Phrase("The limit on the impact ratio"),
    "max_adverse_ratio": Phrase("The limit on the ratio of unfavorable rates"),
    "min_ber": Phrase("The limit on the balanced error rate"),
    "max_total_variation": Phrase("The limit on the distance between categories"),
    "max_error_gap": Phrase("The limit on gaps in errors"),
    "max_precision_gap": Phrase("The limit on the gap in precision"),
    "max_calibration_gap": Phrase("The limit on gaps in calibration"),
    "max_label_distance": Phrase("The limit on the distance within a label"),
    "alpha": Phrase("The limit on the risk of error"),
    "max_missing_share": Phrase("The limit on missing values"),
    "max_unknown_share": Phrase("The limit on people of unknown group"),
    "proxy_allowance": Phrase("The allowance for error in the probabilities"),
    "min_group_size": Phrase("The size below which a group is not assessed"),
    "trim": Phrase("The trim of the distance"),
}
_SHARES = ("alpha", "max_missing_share", "max_unknown_share", "proxy_allowance", "trim")
_POINTS = {each.limit for each in MEASURES.values() if each.shape == "gap"}
_MEANINGS = {
    "lower_is_better": Phrase("The direction of the scores changed, so no figure is compared."),
    "p": Phrase("The order of the distance changed, so distances are not compared."),
    "trim": Phrase("The trim changed, so distances are not compared."),
    "scale": Phrase("Only one audit is on a log scale, so distances are not compared."),
    "one_sided": Phrase(
        "Only one audit limits the ratio on both sides, so ratios are not compared."
    ),
    "threshold": Phrase(
        "The cutoff or the source of outcomes changed, so ratios are not compared."
    ),
    "favorable": Phrase("The favorable outcome changed, so ratios are not compared."),
    "favorable_label": Phrase("The favorable label changed, so errors are not compared."),
    "weight": Phrase("Only one of the audits is weighted, so no figure is compared."),
    "control": Phrase("The controls changed, so no figure is compared."),
    "group_probabilities": Phrase("Only one audit has probable groups, so no figure is compared."),
    "merge": Phrase("Groups are merged differently, so no figure is compared."),
    "bands": Phrase("Groups are banded differently, so no figure is compared."),
    "score_range": Phrase("The range of the scores changed, so distances are not compared."),
    "method": Phrase("An audit uses the large-sample test, so distances are not compared."),
}
_LOST = {
    "excluded": Phrase("Newly excluded: {groups}."),
    "too_small": Phrase("Now too small to assess: {groups}."),
    "regrouped": Phrase("Now merged or divided differently: {groups}."),
    "unknown": Phrase("Now counted as unknown: {groups}."),
    "unselected": Phrase("Not among the rows that are now selected: {groups}."),
    "absent": Phrase("No longer in the data: {groups}."),
}


def _value(audit: AuditRecord, setting: str, value: float) -> str:
    """As the rest of a certificate prints it."""
    if rule_changes.is_distance_limit(setting):
        return distance_setting(audit.policy, value)
    if setting in _POINTS:
        return say_as("percentage points", "{limit} points", limit=plain(round(100 * value, 10)))
    return percent(value) if setting in _SHARES else plain(value)


def _limit(old: AuditRecord, new: AuditRecord, change: Difference, moved: Phrase) -> str:
    limit = _limit_name(change.setting)
    before, after = (
        "" if value is None else _value(audit, change.setting, value)
        for audit, value in ((old, change.before), (new, change.after))
    )
    if not after:
        return say("{limit} was {before}, and has been removed.", limit=limit, before=before)
    if not before:
        return say("{limit} is new, at {after}.", limit=limit, after=after)
    return moved(limit=limit, before=before, after=after)


def _references(old: AuditRecord, new: AuditRecord, *, picked: bool) -> Iterator[str]:
    changes = list(rule_changes.changed_references(old, new, picked=picked))
    # An intersection's reference follows those of its columns.
    for was, now in [each for each in changes if picked or len(each[1].columns) == 1] or changes:
        yield say(
            "The reference was {before}, and is now {after}.",
            before=group_name(old, was.name, was.reference),
            after=group_name(new, now.name, now.reference),
        )


def _limit_name(setting: str) -> str:
    return _LIMITS[setting]() if setting in _LIMITS else say("The limit {setting}", setting=setting)


def loosenings(old: AuditRecord, new: AuditRecord) -> Iterator[str]:
    """Whatever can make it easier to be within."""
    for change in rule_changes.limit_changes(old, new, looser=True):
        yield _limit(old, new, change, Phrase("{limit} was loosened from {before} to {after}."))
    if new.policy.one_sided and not old.policy.one_sided and new.outcome.chosen:
        yield say("The limit on the impact ratio was loosened: it now has no upper end.")
    yield from _references(old, new, picked=False)
    if settings := rule_changes.changed_settings(old, new, easing=True):
        yield say(
            "Changed in a way that can make it easier to be within the limit: {settings}.",
            settings=series(map(setting_name, settings), most=len(settings)),
        )
    lost = list(rule_changes.lost_groups(old, new))
    for status, sentence in _LOST.items():
        names = [group_name(new, a, name) for a, name, reason in lost if reason == status]
        if names:
            yield sentence(groups=series(names))
    if dropped := rule_changes.dropped_attributes(old, new):
        yield say("No longer compared by {attributes}.", attributes=series(map(shown, dropped)))
    if strata := rule_changes.dropped_strata(old, new):
        yield say("Strata that are no longer audited: {names}.", names=series(map(shown, strata)))
    if codes := rule_changes.newly_dismissed(old, new):
        yield say_count(
            "{count} doubt about the table is newly dismissed.",
            "{count} doubts about the table are newly dismissed.",
            len(codes),
        )
    picked = {each.name for each in old.attributes if each.reference_picked}
    if named := [
        e.name
        for e in new.attributes
        if e.name in picked and not e.reference_picked and len(e.groups) > 2
    ]:
        yield say(
            "For {attributes}, groups are now judged against one reference, not in every pair.",
            attributes=series(map(shown, named)),
        )


def obstacles(old: AuditRecord, new: AuditRecord) -> Iterator[str]:
    return (_MEANINGS[each.setting]() for each in rule_changes.incomparable(old, new))


def other_settings(old: AuditRecord, new: AuditRecord) -> Iterator[str]:
    if settings := rule_changes.changed_settings(old, new, easing=False):
        yield say("What changed: {settings}.", settings=series(map(setting_name, settings)))


def other_changes(old: AuditRecord, new: AuditRecord) -> Iterator[str]:
    for change in rule_changes.limit_changes(old, new, looser=False):
        yield _limit(old, new, change, Phrase("{limit} was tightened from {before} to {after}."))
    yield from _references(old, new, picked=True)
