"""Whether a gap moved, over periods or since the last certificate, from the recorded bounds."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from statistics import NormalDist
from typing import get_args

from fairreport.errors import InputError, listing, option, quoted
from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord, FurtherAudit
from fairreport.records.findings import Comparison, Finding, Interval
from fairreport.records.verdicts import ends
from fairreport.review.models.record import GroupPair
from fairreport.review.record import Review
from fairreport.review.trend.period_names import is_before
from fairreport.review.trend.record import (
    Direction,
    Move,
    Movement,
    Period,
    Track,
    TrackedMeasure,
    TrendRecord,
)
from fairreport.review.trend.rule_changes import incomparable
from fairreport.settings.base import name_key
from fairreport.settings.measures import MEASURES, Measure

_quantile = NormalDist().inv_cdf


@dataclass(frozen=True)
class Reach:
    """An estimate, and how far below and above it the truth may lie."""

    estimate: float
    below: float
    above: float


def finding_of(comparison: Comparison, measure: TrackedMeasure) -> Finding | None:
    every = (*comparison.main_findings, *comparison.named_findings)
    return next((each for each in every if each.kind.name == measure), None)


def finding_in(period: Period, pair: GroupPair, measure: TrackedMeasure) -> Finding | None:
    """Turned around, if the period has the two groups in each other's place."""
    return next(iter(_findings_in(period, pair, measure)), None)


def _findings_in(period: Period, pair: GroupPair, measure: TrackedMeasure) -> list[Finding]:
    """The finding, and then each estimate that it spans if the groups are probable."""
    wanted = [*map(name_key, (pair.attribute, pair.group, pair.reference))]
    for each in (*period.audit.all_comparisons, *period.realigned):
        attribute, group, reference = map(name_key, (each.attribute, each.group, each.reference))
        # With controls, the reference is weighted to the group, so the two cannot change places.
        turn = [attribute, reference, group] == wanted and not period.audit.columns.control
        if (turn or [attribute, group, reference] == wanted) and (
            found := finding_of(each, measure)
        ):
            spanned = (getattr(e, measure, None) for e in each.alternatives if e.basis != "raw")
            every = [found, *(found.model_copy(update=dict(e)) for e in spanned if e)]
            return list(map(_turned, every)) if turn else every
    return []


def _turned(found: Finding) -> Finding:
    kind = found.kind
    if kind.shape in ("distance", "variation"):
        return found

    def opposite(value: float | None) -> float | None:
        if kind.shape == "ratio":
            return 0.0 if value is None else 1 / value if value else None
        return None if value is None else 2 * kind.parity - value

    turned: dict[str, object] = {
        name: Interval(low=opposite(span.high), high=opposite(span.low))
        for name, span in found
        if isinstance(span, Interval)
    }
    defined = found.estimate is not None or (found.interval and found.interval.low)
    return found.model_copy(
        update=turned | {"estimate": opposite(found.estimate) if defined else None}
    )


def reach(estimate: float, span: tuple[float, float], factor: float, *, ratio: bool) -> Reach:
    """An interval stretched to another level. A ratio's upper end stretches geometrically."""
    below, above = max(estimate - span[0], 0), max(span[1] - estimate, 0)
    if ratio and estimate and factor > 1:
        growth = factor * math.log1p(above / estimate)
        return Reach(
            estimate, factor * below, estimate * math.expm1(growth) if growth < 700 else math.inf
        )
    return Reach(estimate, factor * below, factor * above)


def stretch(recorded_alpha: float, alpha: float, tests: float) -> float:
    return max(_quantile(alpha / 2 / tests) / _quantile(recorded_alpha / 2), 1)


def change(new: Reach, old: Reach, *, systematic: bool = False) -> tuple[float, float]:
    """Chance errors add in squares. Those that more data would not shrink add in full."""

    def joint(one: float, other: float) -> float:
        return one + other if systematic else math.hypot(one, other)

    estimate = new.estimate - old.estimate
    return estimate - joint(new.below, old.above), estimate + joint(new.above, old.below)


def _direction(new: Reach, old: Reach, kind: Measure, systematic: bool) -> Direction | None:
    low, high = change(new, old, systematic=systematic)
    if low <= 0 <= high:
        return None
    if min(new.estimate, old.estimate) >= kind.parity:
        return "wider" if low > 0 else "narrower"
    if max(new.estimate, old.estimate) <= kind.parity:
        return "narrower" if low > 0 else "wider"
    low, high = change(_below_parity(new, kind), _below_parity(old, kind), systematic=systematic)
    return "narrower" if low > 0 else "wider" if high < 0 else "reversed"


def _below_parity(found: Reach, kind: Measure) -> Reach:
    if found.estimate <= kind.parity:
        return found
    if kind.shape == "ratio":
        return _lower_over_higher(found)
    return Reach(2 * kind.parity - found.estimate, found.above, found.below)


def _lower_over_higher(ratio: Reach) -> Reach:
    middle, low = 1 / ratio.estimate, ratio.estimate - ratio.below
    return Reach(middle, middle - 1 / (ratio.estimate + ratio.above), 1 / max(low, 1) - middle)


Measured = tuple[Period, list[tuple[float, tuple[float, float]]]]
"""The estimates of `_findings_in`, each with its interval."""


def _measured(
    periods: Sequence[Period], pair: GroupPair, measure: TrackedMeasure
) -> Iterator[Measured]:
    for period in periods:
        every = _findings_in(period, pair, measure)
        found = [
            (f.estimate, ends(f.interval)) for f in every if f.interval and f.estimate is not None
        ]
        if found and every[0].estimate is not None:
            yield period, found if len(found) == len(every) else found[:1]


def comparable(
    earlier: Sequence[Period], audit: AuditRecord, measure: TrackedMeasure
) -> list[Period]:
    return [
        e for e in earlier if all(measure not in c.spoils for c in incomparable(e.audit, audit))
    ]


def _choices(audit: AuditRecord, comparison: Comparison) -> float:
    """A picked reference could have been any group, so every pair counts."""
    attribute = audit.attribute(comparison.attribute)
    return max(len(attribute.groups) / 2, 1) if attribute.reference_picked else 1


def _is_followed(comparison: Comparison, measure: TrackedMeasure) -> bool:
    """The distance and the ratio always are, and the others if they have a limit."""
    return any(finding.kind.name == measure for finding in comparison.findings)


def tracks_of(earlier: Sequence[Period], audit: AuditRecord) -> tuple[Track, ...]:
    """The latest period against each earlier one, with alpha shared among all such tests."""
    latest, listed, tests = [Period(name="", audit=audit)], [], 0.0
    for measure in get_args(TrackedMeasure):
        periods = comparable(earlier, audit, measure)
        for each in (e for e in audit.all_comparisons if _is_followed(e, measure)):
            pair = GroupPair(attribute=each.attribute, group=each.group, reference=each.reference)
            now = next(_measured(latest, pair, measure), None)
            before = list(_measured(periods, pair, measure)) if now else []
            listed.append((pair, measure, now, before))
            tests += len(before) * _choices(audit, each) * (each in audit.comparisons)
    probable, alpha = bool(audit.columns.group_probabilities), audit.policy.alpha

    def reaches(measured: Measured, kind: Measure) -> list[Reach]:
        factor = stretch(measured[0].audit.policy.alpha, alpha, max(tests, 1))
        return [reach(*each, factor, ratio=kind.shape == "ratio") for each in measured[1]]

    def move(now: Measured, before: Measured, kind: Measure) -> Move:
        (new, *news), (old, *olds) = reaches(now, kind), reaches(before, kind)
        # Each estimate is set against its own kind, so that their constant biases cancel.
        alike = list(zip(news, olds, strict=True)) if news and olds else []
        systematic, pairs = probable and not alike, alike or [(new, old)]
        lows, highs = zip(*(change(*each, systematic=systematic) for each in pairs), strict=True)
        low, high = (each if math.isfinite(each) else None for each in (min(lows), max(highs)))
        directions = {_direction(*each, kind, systematic) for each in pairs}
        agreed = len(directions) == 1 and not min(lows) <= 0 <= max(highs)
        return Move(
            since=before[0].name,
            estimate=new.estimate - old.estimate,
            low=low,
            high=high,
            direction=directions.pop() if agreed else None,
        )

    tracks = []
    for pair, measure, now, before in listed:
        moves = tuple(move(now, each, MEASURES[measure]) for each in before) if now else ()
        tracks.append(Track(**dict(pair), measure=measure, moves=moves, finding=_finding(moves)))
    return tuple(tracks)


def _finding(moves: Sequence[Move]) -> Movement:
    directions = {move.direction for move in moves if move.direction}
    if len(directions) > 1:
        directions.discard("reversed")
    if len(directions) == 1:
        return directions.pop()
    return "mixed" if directions else "not_shown" if moves else "not_measured"


def attributes_of(audit: AuditRecord) -> set[str]:
    return {name_key(attribute.name) for attribute in audit.attributes}


def _likeness(new: FurtherAudit, title: str | None, old: AuditRecord) -> tuple[bool, ...]:
    own = new.audit
    return (
        bool(title) and name_key(title or "") == name_key(new.title or ""),
        attributes_of(own) == attributes_of(old),
        own.columns.decision == old.columns.decision,
        own.columns.designs == old.columns.designs,
        own.columns.score == old.columns.score,
        own.reading.where == old.reading.where,
    )


def with_previous(
    audits: Sequence[FurtherAudit], last: CertificateRecord, day: date, period: str | None
) -> list[FurtherAudit]:
    if last.issued_at > day:
        raise InputError(
            f"The {option('previous')} certificate was issued on {last.issued_at}, after this one, "
            f"on {day}. Check the file and the {option('date')}."
        )
    if is_before(period, last.period):
        raise InputError(
            f"The {option('previous')} certificate is for {quoted(last.period)}, which is later "
            f"than this one's period, {quoted(period)}. Check the file and the {option('period')}."
        )
    olds = last.titled_audits
    pairs = [
        (new, old)
        for new, each in enumerate(audits)
        for old, (_, audit) in enumerate(olds)
        if attributes_of(each.audit) & attributes_of(audit)
    ]
    pairs.sort(key=lambda pair: _likeness(audits[pair[0]], *olds[pair[1]]), reverse=True)
    matched: dict[int, int] = {}
    for new, old in pairs:
        if new not in matched and old not in matched.values():
            matched[new] = old
    if not matched:
        raise InputError(
            f"The {option('previous')} certificate cannot be compared with this one: it is by "
            f"{listing(e.name for e in last.audit.attributes)}, and this is by "
            f"{listing(e.name for e in audits[0].audit.attributes)}. Check the file, and give the "
            "columns of groups the same names in both."
        )
    dropped = tuple(
        title or ", ".join(attribute.name for attribute in audit.attributes)
        for old, (title, audit) in enumerate(olds)
        if old not in matched.values()
    )
    found = list(audits)
    for new, old in matched.items():
        name = last.period or str(last.issued_at)
        earlier = (
            Period(name=name, audit=olds[old][1], serial=last.serial, issued_at=last.issued_at),
        )
        since = TrendRecord(
            earlier=earlier,
            latest="",
            tracks=tracks_of(earlier, found[new].audit),
            dropped=dropped if new == min(matched) else (),
        )
        review = (found[new].review or Review()).model_copy(update={"previous": since})
        found[new] = found[new].model_copy(update={"review": review})
    return found
