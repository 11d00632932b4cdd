"""Alarms as a reader meets them: one for each group that lost, with that group named first."""

from fairreport.records.audit import AuditRecord
from fairreport.review.monitor.record import MEAN_GAP, Alarm, MonitorRecord, Watch
from fairreport.settings.measures import MEASURES

# The side of parity on which the group is better off than its reference.
_BETTER = {"impact_ratio": 1, "adverse_ratio": -1, "wrong_denials": -1, MEAN_GAP: 1}
_BETTER |= {"wrong_denials_ratio": -1, "auc": 1, "absolute_error": -1}


def has_loser(watch: Watch, alarm: Alarm) -> bool:
    """Tell whether an alarm is of a gap that leaves one of its groups worse off."""
    return watch.measure in _BETTER and not watch.has_narrowed(alarm)


def loser_first(audit: AuditRecord, watch: Watch, alarm: Alarm) -> tuple[Watch, Alarm]:
    """Swap the two groups if the reference is the one that is worse off, or was before."""
    is_mean = watch.measure == MEAN_GAP
    better = -1 if is_mean and audit.policy.lower_is_better else _BETTER.get(watch.measure, 0)
    value = watch.baseline if watch.has_narrowed(alarm) else alarm.estimate
    if not better or better * watch.from_parity(value) <= 0:
        return watch, alarm
    is_ratio = not is_mean and MEASURES[watch.measure].shape == "ratio"

    def opposite(value: float | None) -> float | None:
        if value is None:
            return None
        if is_ratio:
            return 1 / value if value else None
        if is_mean and audit.policy.scale == "log":
            return 1 / (1 + value) - 1 if value > -1 else None
        return -value

    unbounded = 0.0 if is_ratio else None
    swapped = {
        "group": watch.reference,
        "reference": watch.group,
        "baseline": opposite(watch.baseline),
        "estimates": tuple(map(opposite, watch.estimates)),
        "allowed": watch.allowed and tuple(map(opposite, watch.allowed[::-1])),
    }
    figures = {
        "estimate": unbounded if alarm.estimate is None else opposite(alarm.estimate),
        "low": unbounded if alarm.high is None else opposite(alarm.high),
        "high": opposite(alarm.low),
    }
    return watch.model_copy(update=swapped), alarm.model_copy(update=figures)


def by_concern(audit: AuditRecord, record: MonitorRecord) -> list[tuple[Watch, Alarm]]:
    """Order the alarms: those that stand, then limits, gaps that did not narrow, and ratios."""

    def key(pair: tuple[Watch, Alarm]) -> tuple[bool, ...]:
        watch, alarm = pair
        kind = alarm.kind == "moved", watch.has_narrowed(alarm)
        return alarm.ended is not None, *kind, watch.measure != "impact_ratio"

    return sorted((loser_first(audit, *pair) for pair in record.alarms), key=key)


def events(audit: AuditRecord, record: MonitorRecord) -> list[tuple[Watch, Alarm]]:
    """Keep the alarm of most concern among those of one group that stood at the same time."""
    kept: list[tuple[Watch, Alarm]] = []
    for watch, alarm in by_concern(audit, record):
        if not any(
            (watch.stratum, watch.attribute, watch.group) == (old.stratum, old.attribute, old.group)
            and max(alarm.since, other.since)
            < min(alarm.ended or record.periods, other.ended or record.periods)
            for old, other in kept
        ):
            kept.append((watch, alarm))
    return kept
