"""Which comparisons and strata get room on the page when there are too many for all.

Those of most concern are kept, and the rest are counted by verdict, so none is hidden.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from fairreport.records.audit import Attribute, AuditRecord, Group, Stratum
from fairreport.records.findings import Comparison, Finding, RatioFinding, Verdict
from fairreport.records.verdicts import drawn_bounds, ends, from_parity
from fairreport.report.wording.translation import Plural, joined, say, say_count
from fairreport.report.wording.words import series

T = TypeVar("T")
WORST_FIRST = (Verdict.OUTSIDE, Verdict.INCONCLUSIVE, Verdict.NOT_ASSESSED, Verdict.WITHIN)
FEW_STRATA = 4
_COUNTS = {
    # Translators: this and the next three are the items of a list.
    Verdict.OUTSIDE: Plural("{count} outside", "{count} outside"),
    Verdict.INCONCLUSIVE: Plural("{count} inconclusive", "{count} inconclusive"),
    Verdict.NOT_ASSESSED: Plural("{count} not assessed", "{count} not assessed"),
    Verdict.WITHIN: Plural("{count} within", "{count} within"),
}


@dataclass(frozen=True)
class Room:
    """Up to `whole` are all shown. Of more, `kept` are, so that a cut is always worth making."""

    whole: int
    kept: int
    beside_strata: "Room | None" = None
    """The room that is left when many strata take pages of their own."""

    def size(self, audit: AuditRecord, count: int) -> int:
        room = self.beside_strata if self.beside_strata and len(audit.strata) > FEW_STRATA else self
        return count if count <= room.whole else room.kept


TABLE = Room(50, 25, Room(12, 8))
WIDE_TABLES = Room(20, 12, Room(4, 3))
"""For a part that gives each comparison a row in several tables."""
PLOTS = Room(8, 6, Room(2, 2))


@dataclass(frozen=True)
class Chosen(Generic[T]):
    shown: tuple[T, ...]
    """In the record's order."""
    rest: tuple[T, ...]


def _gravity(finding: Finding) -> float:
    """In units of the limit: how far beyond parity the gap is shown to be, or if within, may be."""
    bounds = drawn_bounds(finding)
    if bounds is None:
        return -math.inf
    if finding.verdict is Verdict.INCONCLUSIVE:
        return _nearness(finding, *ends(bounds))
    low, high = (from_parity(finding, end) for end in ends(bounds))
    if finding.kind.shape in ("distance", "variation") and low <= 0:
        low = -high  # No gap is shown, so the narrower bounds go first, as they do for a ratio.
    return max(-low, high) if finding.verdict is Verdict.WITHIN else max(low, -high)


def _nearness(finding: Finding, low: float, high: float) -> float:
    """To being outside, which is at 1.

    An estimate beyond the limit is above 0, by the part of its margin of error that is beyond too.
    One inside is below 0, down to -1 for no gap.
    """
    seen, limit = finding.estimate, finding.limit or 1
    if finding.kind.shape == "ratio" and not seen:
        # Nobody is favored on one side, so only a bound says how far off the other is.
        limit = min(limit, 1 / limit)
        return min(limit / high if seen == 0 else limit * low, 1)
    if seen is None:
        return -math.inf
    seen, low, high = (from_parity(finding, each) for each in (seen, low, high))
    margin = high - seen if seen < 0 else seen - low
    if finding.kind.shape in ("distance", "variation"):
        if not (finding.bounds and finding.bounds.low):
            return -1 - high  # Noise alone gives small groups a large distance.
        margin = margin if low > 0 else max(margin, high - seen)
    beyond = abs(seen) - 1
    return beyond / max(margin, beyond) if beyond > 0 else beyond


def _concern(comparison: Comparison) -> tuple[bool, int, float]:
    """The least comes first. One that was not measured has nothing to show, and comes last."""
    alike = (finding for finding in comparison.findings if finding.verdict is comparison.verdict)
    gravity = max(map(_gravity, alike), default=-math.inf)
    has_verdict = any(finding.withheld and finding.limit for finding in comparison.findings)
    return (
        not (is_measured(comparison) or has_verdict),
        WORST_FIRST.index(comparison.verdict),
        -gravity,
    )


def is_measured(comparison: Comparison) -> bool:
    return any(finding.interval for finding in comparison.findings)


def only_other_pairs(audit: AuditRecord) -> bool:
    """Whether the audit is outside though no group is against its reference."""
    return bool(audit.other_pairs) and not any(
        comparison.verdict is Verdict.OUTSIDE for comparison in audit.comparisons
    )


def most_telling(audit: AuditRecord) -> Comparison | None:
    among = audit.other_pairs if only_other_pairs(audit) else audit.comparisons
    measured = [
        c for c in among if any(finding.interval or finding.withheld for finding in c.findings)
    ]
    alike = [each for each in measured if each.verdict is audit.verdict]
    if audit.verdict is Verdict.INCONCLUSIVE and alike:
        return min(alike, key=_concern)
    judged = [each for each in measured if each.verdict is not Verdict.NOT_ASSESSED]
    return max(
        alike or judged or measured,
        key=lambda each: max(_strain(found, each.verdict) for found in each.findings),
        default=None,
    )


def _strain(finding: Finding, verdict: Verdict) -> float:
    """How far the deciding bound goes toward the limit, which is at 1."""
    if finding.verdict is not verdict or not (finding.bounds and finding.corrected_bounds):
        return 0
    if finding.limit is None or verdict is Verdict.NOT_ASSESSED:
        return 0 if isinstance(finding, RatioFinding) else finding.estimate or 0
    outside = verdict is Verdict.OUTSIDE
    bounds = finding.corrected_bounds if outside else finding.bounds
    reaches = [abs(from_parity(finding, end)) for end in ends(bounds)]
    return min(reaches) if outside else max(reaches)


def by_concern(audit: AuditRecord, comparisons: Iterable[Comparison]) -> list[Comparison]:
    """The one that the verdict names comes first."""
    named = most_telling(audit)
    return sorted(comparisons, key=lambda each: (each is not named, _concern(each)))


def split(items: Sequence[T], kept: Iterable[T]) -> Chosen[T]:
    ids = set(map(id, kept))
    return Chosen(
        tuple(each for each in items if id(each) in ids),
        tuple(each for each in items if id(each) not in ids),
    )


def choose(audit: AuditRecord, comparisons: Iterable[Comparison], room: Room) -> Chosen[Comparison]:
    listed = tuple(comparisons)
    size = room.size(audit, len(listed))
    if size >= len(listed):
        return Chosen(listed, ())
    return split(listed, by_concern(audit, listed)[:size])


def groups_of(attribute: Attribute, chosen: Chosen[Comparison]) -> list[Group]:
    """The reference and the groups that were chosen."""
    names = {attribute.reference, *(each.group for each in chosen.shown)}
    return [group for group in attribute.groups if group.name in names]


def strata_by_concern(audit: AuditRecord) -> list[Stratum]:
    def concern(stratum: Stratum) -> tuple[int, tuple[bool, int, float]]:
        part = stratum.audit
        return WORST_FIRST.index(part.verdict), min(map(_concern, part.all_comparisons))

    return sorted(audit.strata, key=concern)


def counted(verdicts: Iterable[Verdict]) -> str:
    counts = Counter(verdicts)
    return series(_COUNTS[each](counts[each]) for each in WORST_FIRST if each in counts)


def rest_count(rest: Sequence[Comparison]) -> str:
    return say_count(
        "Not shown here: {count} more comparison ({verdicts}).",
        "Not shown here: {count} more comparisons ({verdicts}).",
        len(rest),
        verdicts=counted(each.verdict for each in rest),
    )


def rest_note(chosen: Chosen[Comparison]) -> str:
    """Empty if all are shown."""
    if not chosen.rest:
        return ""
    return joined(rest_count(chosen.rest), say("The spreadsheet and the JSON have them all."))
