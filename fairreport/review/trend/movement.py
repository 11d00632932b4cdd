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
class Margins:
    """An estimate, and how far below and above it the truth may lie."""

    estimate: float
    below: float
    above: float


def finding_of(comparison: Comparison, measure: TrackedMeasure) -> Finding | None:
    """Return a comparison's finding of a measure, if it has one."""
    findings = (*comparison.main_findings, *comparison.named_findings)
    return next((finding for finding in findings if finding.kind.name == measure), None)


def finding_in(period: Period, pair: GroupPair, measure: TrackedMeasure) -> Finding | None:
    """Return a period's finding for a pair, inverted if the groups are the other way round."""
    return next(iter(_findings_in(period, pair, measure)), None)


def _findings_in(period: Period, pair: GroupPair, measure: TrackedMeasure) -> list[Finding]:
    """Return a period's finding, and then each estimate that it spans for probable groups."""
    wanted = [*map(name_key, (pair.attribute, pair.group, pair.reference))]
    for comparison in (*period.audit.all_comparisons, *period.realigned):
        attribute, group, reference = map(
            name_key, (comparison.attribute, comparison.group, comparison.reference)
        )
        # With controls, the reference is weighted to the group, so the two cannot change places.
        turn = [attribute, reference, group] == wanted and not period.audit.columns.holds_equal
        if (turn or [attribute, group, reference] == wanted) and (
            finding := finding_of(comparison, measure)
        ):
            spanned = (
                getattr(basis, measure, None)
                for basis in comparison.alternatives
                if basis.basis != "raw"
            )
            findings = [
                finding,
                *(finding.model_copy(update=dict(estimate)) for estimate in spanned if estimate),
            ]
            return list(map(_swap_groups, findings)) if turn else findings
    return []


def _swap_groups(finding: Finding) -> Finding:
    """Return a finding as it would be with the group and the reference swapped."""
    kind = finding.kind
    if kind.shape in ("distance", "variation"):
        return finding

    def opposite(value: float | None) -> float | None:
        if kind.shape == "ratio":
            return 0.0 if value is None else 1 / value if value else None
        return None if value is None else 2 * kind.parity - value

    turned: dict[str, object] = {
        name: Interval(low=opposite(span.high), high=opposite(span.low))
        for name, span in finding
        if isinstance(span, Interval)
    }
    defined = finding.estimate is not None or (finding.interval and finding.interval.low)
    return finding.model_copy(
        update=turned | {"estimate": opposite(finding.estimate) if defined else None}
    )


def widened_margins(
    estimate: float, span: tuple[float, float], factor: float, *, ratio: bool
) -> Margins:
    """Widen an interval by a factor. A ratio's upper end is widened on the log scale."""
    below, above = max(estimate - span[0], 0), max(span[1] - estimate, 0)
    if ratio and estimate and factor > 1:
        growth = factor * math.log1p(above / estimate)
        return Margins(
            estimate, factor * below, estimate * math.expm1(growth) if growth < 700 else math.inf
        )
    return Margins(estimate, factor * below, factor * above)


def widening_factor(recorded_alpha: float, alpha: float, tests: float) -> float:
    """Return the factor that widens a recorded interval to `alpha` shared among `tests`."""
    return max(_quantile(alpha / 2 / tests) / _quantile(recorded_alpha / 2), 1)


def change_bounds(new: Margins, old: Margins, *, systematic: bool = False) -> tuple[float, float]:
    """Bound the new value less the old. Errors add in squares, or in full if `systematic`."""

    def joint(one: float, other: float) -> float:
        return one + other if systematic else math.hypot(one, other)

    estimate = new.estimate - old.estimate
    return estimate - joint(new.below, old.above), estimate + joint(new.above, old.below)


def _direction(new: Margins, old: Margins, kind: Measure, systematic: bool) -> Direction | None:
    """Name the way that a gap is shown to have moved, or return None."""
    low, high = change_bounds(new, old, systematic=systematic)
    if low <= 0 <= high:
        return None
    if min(new.estimate, old.estimate) >= kind.parity:
        return "wider" if low > 0 else "narrower"
    if max(new.estimate, old.estimate) <= kind.parity:
        return "narrower" if low > 0 else "wider"
    low, high = change_bounds(
        _below_parity(new, kind), _below_parity(old, kind), systematic=systematic
    )
    return "narrower" if low > 0 else "wider" if high < 0 else "reversed"


def _below_parity(value: Margins, kind: Measure) -> Margins:
    """Mirror an estimate above parity to the equal gap below it."""
    if value.estimate <= kind.parity:
        return value
    if kind.shape == "ratio":
        return _lower_over_higher(value)
    return Margins(2 * kind.parity - value.estimate, value.above, value.below)


def _lower_over_higher(ratio: Margins) -> Margins:
    middle, low = 1 / ratio.estimate, ratio.estimate - ratio.below
    return Margins(middle, middle - 1 / (ratio.estimate + ratio.above), 1 / max(low, 1) - middle)


PeriodEstimates = tuple[Period, list[tuple[float, tuple[float, float]]]]
"""The estimates of `_findings_in`, each with its interval."""


def _period_estimates(
    periods: Sequence[Period], pair: GroupPair, measure: TrackedMeasure
) -> Iterator[PeriodEstimates]:
    """Yield each period that has an estimate of the measure, with its estimates and intervals."""
    for period in periods:
        findings = _findings_in(period, pair, measure)
        estimates = [
            (f.estimate, ends(f.interval))
            for f in findings
            if f.interval and f.estimate is not None
        ]
        if estimates and findings[0].estimate is not None:
            yield period, estimates if len(estimates) == len(findings) else estimates[:1]


def comparable_periods(
    earlier: Sequence[Period], audit: AuditRecord, measure: TrackedMeasure
) -> list[Period]:
    """Return the periods whose settings let a measure be compared with this audit's."""
    return [
        period
        for period in earlier
        if all(measure not in difference.spoils for difference in incomparable(period.audit, audit))
    ]


def _test_count(audit: AuditRecord, comparison: Comparison) -> float:
    """Return how many tests a comparison counts for. A picked reference could be any group."""
    attribute = audit.attribute(comparison.attribute)
    return max(len(attribute.groups) / 2, 1) if attribute.reference_picked else 1


def _is_followed(comparison: Comparison, measure: TrackedMeasure) -> bool:
    """Tell whether a measure is tracked: the distance, the ratio and any with a limit."""
    return any(finding.kind.name == measure for finding in comparison.findings)


def tracks_of(earlier: Sequence[Period], audit: AuditRecord) -> tuple[Track, ...]:
    """Test the latest period against each earlier one, sharing alpha among all the tests."""
    latest, listed, tests = [Period(name="", audit=audit)], [], 0.0
    for measure in get_args(TrackedMeasure):
        periods = comparable_periods(earlier, audit, measure)
        for comparison in (item for item in audit.all_comparisons if _is_followed(item, measure)):
            pair = GroupPair(
                attribute=comparison.attribute,
                group=comparison.group,
                reference=comparison.reference,
            )
            now = next(_period_estimates(latest, pair, measure), None)
            before = list(_period_estimates(periods, pair, measure)) if now else []
            listed.append((pair, measure, now, before))
            tests += (
                len(before) * _test_count(audit, comparison) * (comparison in audit.comparisons)
            )
    probable, alpha = bool(audit.columns.group_probabilities), audit.policy.alpha

    def reaches(measured: PeriodEstimates, kind: Measure) -> list[Margins]:
        factor = widening_factor(measured[0].audit.policy.alpha, alpha, max(tests, 1))
        return [
            widened_margins(*estimate, factor, ratio=kind.shape == "ratio")
            for estimate in measured[1]
        ]

    def move(now: PeriodEstimates, before: PeriodEstimates, kind: Measure) -> Move:
        (new, *news), (old, *olds) = reaches(now, kind), reaches(before, kind)
        # Each estimate is set against its own kind, so that their constant biases cancel.
        alike = list(zip(news, olds, strict=True)) if news and olds else []
        systematic, pairs = probable and not alike, alike or [(new, old)]
        lows, highs = zip(
            *(change_bounds(*both, systematic=systematic) for both in pairs), strict=True
        )
        low, high = (end if math.isfinite(end) else None for end in (min(lows), max(highs)))
        directions = {_direction(*both, kind, systematic) for both in pairs}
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
        moves = tuple(move(now, period, MEASURES[measure]) for period in before) if now else ()
        tracks.append(
            Track(**dict(pair), measure=measure, moves=moves, finding=_overall_movement(moves))
        )
    return tuple(tracks)


def _overall_movement(moves: Sequence[Move]) -> Movement:
    """Sum up a track's moves in one word."""
    directions = {move.direction for move in moves if move.direction}
    if len(directions) > 1:
        directions.discard("reversed")
    if len(directions) == 1:
        return directions.pop()
    return "mixed" if directions else "not_shown" if moves else "not_measured"


def attribute_keys(audit: AuditRecord) -> set[str]:
    """Return the names of an audit's attributes, as keys that ignore spelling."""
    return {name_key(attribute.name) for attribute in audit.attributes}


def _similarity(new: FurtherAudit, title: str | None, old: AuditRecord) -> tuple[bool, ...]:
    """Return a sort key of how closely an old audit matches a new one."""
    audit = new.audit
    return (
        bool(title) and name_key(title or "") == name_key(new.title or ""),
        attribute_keys(audit) == attribute_keys(old),
        audit.columns.decision == old.columns.decision,
        audit.columns.designs == old.columns.designs,
        audit.columns.score == old.columns.score,
        audit.reading.where == old.reading.where,
    )


def with_previous(
    audits: Sequence[FurtherAudit],
    last: CertificateRecord,
    day: date,
    period: str | None,
    system: str | None = None,
) -> list[FurtherAudit]:
    """Match each audit to one in the last certificate, and add the changes to its review."""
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
        for new, chapter in enumerate(audits)
        for old, (_, audit) in enumerate(olds)
        if attribute_keys(chapter.audit) & attribute_keys(audit)
    ]
    pairs.sort(key=lambda pair: _similarity(audits[pair[0]], *olds[pair[1]]), reverse=True)
    matched: dict[int, int] = {}
    for new, old in pairs:
        if new not in matched and old not in matched.values():
            matched[new] = old
    if not matched:
        raise InputError(
            f"The {option('previous')} certificate cannot be compared with this one: it is by "
            f"{listing(attribute.name for attribute in last.audit.attributes)}, and this is by "
            f"{listing(attribute.name for attribute in audits[0].audit.attributes)}. "
            "Check the file, and give the columns of groups the same names in both."
        )
    dropped = tuple(
        title or ", ".join(attribute.name for attribute in audit.attributes)
        for old, (title, audit) in enumerate(olds)
        if old not in matched.values()
    )
    chapters = list(audits)
    for new, old in matched.items():
        name = last.period or str(last.issued_at)
        earlier = (
            Period(
                name=name,
                audit=olds[old][1],
                serial=last.serial,
                issued_at=last.issued_at,
                system=last.system,
            ),
        )
        since = TrendRecord(
            earlier=earlier,
            latest="",
            tracks=tracks_of(earlier, chapters[new].audit),
            dropped=dropped if new == min(matched) else (),
            system=system,
        )
        review = (chapters[new].review or Review()).model_copy(update={"previous": since})
        chapters[new] = chapters[new].model_copy(update={"review": review})
    return chapters
