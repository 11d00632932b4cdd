"""What the people of unknown group could do to a ratio."""

from collections.abc import Iterator

import numpy as np

from fairreport import stats
from fairreport.data.tally import MISSING
from fairreport.engine.cohorts import Cohort, Partition
from fairreport.engine.compare import Comparer, counts_of, finite, interval
from fairreport.engine.layout import Member
from fairreport.engine.measures import ratio_bounds
from fairreport.engine.outcomes import favorable_and_decided
from fairreport.records.findings import RatioFinding, UnknownRange, Verdict
from fairreport.records.verdicts import finding_verdict
from fairreport.stats.melded import Counts

_PATH = (0.25, 0.5, 0.75)


def unknown_range(
    partition: Partition, group: Member, reference: Member, found: RatioFinding, comparer: Comparer
) -> UnknownRange | None:
    if not (partition.unknown.people and found.interval):
        return None
    # Those who could join each group: favorable, unfavorable, and with no known outcome.
    (up, down, own_open), (other_up, other_down, other_open) = (
        _candidates(partition, member, comparer) for member in (group, reference)
    )
    k0, n0, k1, n1 = counts_of(group, reference)
    lowest = k0, n0 + down + own_open, k1 + other_up + other_open, n1 + other_up + other_open
    highest = k0 + up + own_open, n0 + up + own_open, k1, n1 + other_down + other_open
    low, high = (finite(stats.disparate_impact(*each).ratio) for each in (lowest, highest))
    if found.verdict is Verdict.NOT_ASSESSED:
        return UnknownRange(low=low, high=high, could_change=None)

    def assignments() -> Iterator[Counts]:
        yield from (lowest, highest)
        # An inconclusive finding may also be settled between the extremes, or by sheer numbers.
        yield k0 + up, n0 + up + down, k1, n1
        yield k0, n0, k1 + other_up, n1 + other_up + other_down
        for part in _PATH:
            a, b, c, d = (round(x + part * (y - x)) for x, y in zip(lowest, highest, strict=True))
            yield min(a, b), b, min(c, d), d

    changes = any(_verdict(each, found, comparer) is not found.verdict for each in assignments())
    return UnknownRange(low=low, high=high, could_change=changes)


def _candidates(partition: Partition, member: Member, comparer: Comparer) -> tuple[int, int, int]:
    unknown = partition.unknown
    if len(partition.attributes) > 1:
        fits = [
            np.isin(each.codes[unknown.cells], (MISSING, each.groups.index(part)))
            for each, part in zip(partition.attributes, member.cohort.parts, strict=True)
        ]
        unknown = Cohort(unknown.tally, unknown.cells[np.all(fits, axis=0)])
    favorable, decided = favorable_and_decided(unknown, comparer.rule, comparer.policy)
    return favorable, decided - favorable, unknown.people - decided


def _verdict(counts: Counts, like: RatioFinding, comparer: Comparer) -> Verdict:
    bounds = interval(*ratio_bounds(counts, comparer.policy.alpha))
    corrected = interval(*ratio_bounds(counts, comparer.corrected_alpha))
    return finding_verdict(
        like.model_copy(update={"bounds": bounds, "corrected_bounds": corrected})
    )
