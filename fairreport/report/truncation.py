"""Which comparisons and strata are shown when there are too many for the page.

Those of most concern are kept, and the rest are counted by verdict, so none is hidden.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Generic, TypeVar

from fairreport.records.audit import Attribute, AuditRecord, Group, Stratum
from fairreport.records.findings import Comparison, Finding, Verdict
from fairreport.records.verdicts import drawn_bounds, ends, from_parity
from fairreport.report.wording.translation import Plural, join_sentences, say, say_count
from fairreport.report.wording.words import badge, join_list

T = TypeVar("T")
WORST_FIRST = (Verdict.OUTSIDE, Verdict.INCONCLUSIVE, Verdict.NOT_ASSESSED, Verdict.WITHIN)
FEW_STRATA = 4
_VERDICT_COUNTS = {
    # Translators: this and the next three are the items of a list.
    Verdict.OUTSIDE: Plural("{count} outside", "{count} outside"),
    Verdict.INCONCLUSIVE: Plural("{count} inconclusive", "{count} inconclusive"),
    Verdict.NOT_ASSESSED: Plural("{count} not assessed", "{count} not assessed"),
    Verdict.WITHIN: Plural("{count} within", "{count} within"),
}


# None outside a certificate: the panel and the terminal show every kind of table, with caps.
_FULL_DETAIL: ContextVar[bool | None] = ContextVar("full_detail", default=None)


@contextmanager
def full_detail(wanted: bool = True) -> Iterator[None]:
    """Build sections with every comparison and plot, and not only those of concern."""
    token = _FULL_DETAIL.set(wanted)
    try:
        yield
    finally:
        _FULL_DETAIL.reset(token)


def is_full_detail() -> bool:
    return _FULL_DETAIL.get() is True


def is_standard_detail() -> bool:
    """Tell whether a certificate is being built that has detail only for what is not within."""
    return _FULL_DETAIL.get() is False


@dataclass(frozen=True)
class LengthCap:
    """A cap on the length of a list.

    A list of up to `whole` items is shown in full, and a longer one is cut to `kept`. The gap
    between the two avoids cuts that would save only a row or two.
    """

    whole: int
    kept: int
    with_many_strata: "LengthCap | None" = None
    """The smaller cap that applies when many strata take pages of their own."""

    def size(self, audit: AuditRecord, count: int) -> int:
        """Return how many of `count` items are shown."""
        cap = (self.with_many_strata or self) if len(audit.strata) > FEW_STRATA else self
        return count if count <= cap.whole or is_full_detail() else cap.kept


TABLE_CAP = LengthCap(50, 25, LengthCap(12, 8))
WIDE_TABLES_CAP = LengthCap(20, 12, LengthCap(4, 3))
"""For a part that gives each comparison a row in several tables."""
PLOTS_CAP = LengthCap(3, 2, LengthCap(2, 2))
_DETAIL_CAP = LengthCap(6, 4, LengthCap(4, 3))


@dataclass(frozen=True)
class Chosen(Generic[T]):
    """A list divided into the items that are shown and the rest."""

    shown: tuple[T, ...]
    """Those of most concern first."""
    rest: tuple[T, ...]


def _shown_gap(finding: Finding) -> float:
    """Measure the bound nearest to no gap, in units of the limit if there is one.

    It is above 0 if a gap is shown, and otherwise the further below 0 the further from shown.
    """
    if (bounds := drawn_bounds(finding)) is None:
        return -math.inf
    low, high = (from_parity(finding, end) for end in ends(bounds))
    if finding.kind.shape in ("distance", "variation") and low <= 0:
        # A distance's lower bound stops at 0, so the upper margin stands in for the lower.
        return min(2 * from_parity(finding, finding.estimate or 0) - high, 0)
    return max(low, -high)


def concern_key(comparison: Comparison) -> tuple[float, ...]:
    """Return the sort key of every list of findings: the verdict, then the gap that is shown.

    An estimate alone would put the smallest group first. The unmeasured come last.
    """
    limited = [finding for finding in comparison.findings if finding.limit]
    deciding = [finding for finding in limited if finding.verdict is comparison.verdict]
    in_scores = _shown_gap(comparison.distance) if comparison.distance else -math.inf
    shown = max(map(_shown_gap, deciding), default=in_scores)
    return (
        not (is_measured(comparison) or any(finding.withheld for finding in limited)),
        WORST_FIRST.index(comparison.verdict),
        bool(comparison.distance and comparison.distance.reason == "excluded"),
        -max(shown, 0),
        -max(in_scores, 0),
        -shown,
    )


def is_measured(comparison: Comparison) -> bool:
    """Tell whether any finding of a comparison has an interval."""
    return any(finding.interval for finding in comparison.findings)


def main_comparison(audit: AuditRecord) -> Comparison | None:
    """Pick the comparison that best explains the audit's verdict."""
    measured = [
        comparison
        for comparison in audit.all_comparisons
        if any(finding.interval or finding.withheld for finding in comparison.findings)
    ]
    judged = [pair for pair in measured if pair.verdict is not Verdict.NOT_ASSESSED]
    return min(judged or measured, key=concern_key, default=None)


def by_concern(audit: AuditRecord, comparisons: Iterable[Comparison]) -> list[Comparison]:
    """Sort comparisons by concern, starting with the one that the verdict names."""
    named = main_comparison(audit)
    return sorted(
        comparisons, key=lambda comparison: (comparison is not named, concern_key(comparison))
    )


def split_kept(items: Sequence[T], kept: Iterable[T]) -> Chosen[T]:
    """Divide items into those that are in `kept`, by identity and in its order, and the rest."""
    shown = tuple(kept)
    ids = set(map(id, shown))
    return Chosen(shown, tuple(item for item in items if id(item) not in ids))


def choose_comparisons(
    audit: AuditRecord, comparisons: Iterable[Comparison], cap: LengthCap
) -> Chosen[Comparison]:
    """Keep as many of the comparisons of most concern as the cap allows."""
    listed = tuple(comparisons)
    return split_kept(listed, by_concern(audit, listed)[: cap.size(audit, len(listed))])


def choose_for_detail(audit: AuditRecord, comparisons: Iterable[Comparison]) -> Chosen[Comparison]:
    """Choose the rows of a table of detail: at standard detail, a few that are not within."""
    listed = tuple(comparisons)
    if not is_standard_detail():
        return choose_comparisons(audit, listed, WIDE_TABLES_CAP)
    return split_kept(listed, choose_comparisons(audit, of_concern(listed), _DETAIL_CAP).shown)


def of_concern(comparisons: Iterable[Comparison]) -> list[Comparison]:
    """List the comparisons that are not within, and have figures or a verdict to show."""
    return [
        comparison
        for comparison in comparisons
        if comparison.verdict is Verdict.OUTSIDE
        or (comparison.verdict is not Verdict.WITHIN and is_measured(comparison))
    ]


def groups_of(attribute: Attribute, chosen: Chosen[Comparison]) -> list[Group]:
    """List an attribute's reference and the groups whose comparisons are shown."""
    names = [attribute.reference, *(comparison.group for comparison in chosen.shown)]
    return [attribute.group(name) for name in dict.fromkeys(names)]


def strata_by_concern(audit: AuditRecord) -> list[Stratum]:
    """Sort the strata by verdict, worst first, and then by their worst comparison."""

    def concern(stratum: Stratum) -> tuple[int, tuple[float, ...]]:
        part = stratum.audit
        return WORST_FIRST.index(part.verdict), min(map(concern_key, part.all_comparisons))

    return sorted(audit.strata, key=concern)


def count_verdicts(verdicts: Iterable[Verdict]) -> str:
    """Count verdicts in words, as in "2 outside and 5 within"."""
    counts = Counter(verdicts)
    return join_list(
        _VERDICT_COUNTS[verdict](counts[verdict]) for verdict in WORST_FIRST if verdict in counts
    )


def names_by_verdict(named: Sequence[tuple[str, Verdict]], most: int = 6) -> str:
    """List names under their verdicts, worst first, as in "outside for West; within for East"."""
    return "; ".join(
        say("{verdict} for {names}", verdict=badge(verdict).word, names=join_list(names, most))
        for verdict in WORST_FIRST
        if (names := [name for name, own in named if own is verdict])
    )


def rest_count(rest: Sequence[Comparison]) -> str:
    """Say how many comparisons are not shown, by verdict."""
    return say_count(
        "Not shown here: {count} more comparison ({verdicts}).",
        "Not shown here: {count} more comparisons ({verdicts}).",
        len(rest),
        verdicts=count_verdicts(comparison.verdict for comparison in rest),
    )


def rest_note(chosen: Chosen[Comparison]) -> str:
    """Say what is not shown and where to find it, or nothing if all is shown."""
    if not chosen.rest:
        return ""
    return join_sentences(
        rest_count(chosen.rest), say("The spreadsheet and the JSON have them all.")
    )
