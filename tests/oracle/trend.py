"""A trend against the bounds of its periods."""

from fairreport.errors import quoted
from fairreport.records.audit import AuditRecord
from fairreport.review.trend.movement import tracks_of
from fairreport.review.trend.record import Move, TrendRecord
from tests.oracle.findings import in_comparison
from tests.oracle.phrases import ROUNDING, Problems, about, same


def in_trend(audit: AuditRecord, trend: TrendRecord) -> Problems:
    names = [*(each.name for each in trend.earlier), trend.latest]
    if len(set(names)) < len(names):
        yield "two periods have one name"
    for period in trend.earlier:
        own = period.audit
        if trend.periods and (own.policy, own.columns) != (audit.policy.deciding(), audit.columns):
            yield f"the period {quoted(period.name)} has another policy than the latest"
        for each in period.realigned:
            yield from about(f"in {quoted(period.name)}", in_comparison(own, each, own.tests))
    due = tracks_of(trend.earlier, audit)
    if len(due) != len(trend.tracks):
        yield "the comparisons are not those of the audit"
    for found, track in zip(trend.tracks, due, strict=False):
        alike = dict(found) | {"moves": len(found.moves)} == dict(track) | {
            "moves": len(track.moves)
        }
        if not (alike and all(map(_same_move, found.moves, track.moves))):
            yield f"the finding for {quoted(found.group)} does not follow from the periods' bounds"


def _same_move(one: Move, other: Move) -> bool:
    numbers = (
        same(getattr(one, n), getattr(other, n), ROUNDING) for n in ("estimate", "low", "high")
    )
    return (one.since, one.direction) == (other.since, other.direction) and all(numbers)
