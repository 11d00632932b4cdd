"""Each group's exposure by rank, which decides no verdict."""

import numpy as np

from fairreport.engine.designs.lists import ListDesign
from fairreport.engine.groups import Member
from fairreport.engine.plan import Plan
from fairreport.records.findings import Estimate
from fairreport.records.ranks import FIRST_RANKS, Exposure
from fairreport.settings.policy import FEWEST_SHOWN
from fairreport.stats.sample import Floats, Integers
from fairreport.tables.tally.cells import Tally
from fairreport.tables.tally.ranks import LIST

# Past this rank, the sum of exposures is taken from its integral, so that counts need no memory.
_SUMMED_UP_TO = 100_000


def group_exposure(plan: Plan, member: Member) -> Exposure | None:
    """Estimate a group's mean exposure, and its shares at the first ranks."""
    cohort, design = member.cohort, plan.design(member.cohort, raw=True)
    if not (
        isinstance(design, ListDesign) and member.enough_scores and cohort.scored >= FEWEST_SHOWN
    ):
        return None
    size = len(cohort.scored_cells[0])
    ahead, tied, behind = (cohort.column(key)[:size] for key in ("ahead", "tied", "behind"))
    exposures = (total_exposure(ahead + tied) - total_exposure(ahead)) / tied
    shares = [((rank - ahead) / tied).clip(0, 1) for rank in FIRST_RANKS]
    mean, *first_ranks = (
        evidence.to_estimate(plan.policy.alpha) if evidence else Estimate()
        for evidence in design.means(cohort, [exposures, *shares])
    )
    lengths = ahead + tied + behind
    by_chance = float(np.average(total_exposure(lengths) / lengths, weights=cohort.weights[:size]))
    return Exposure(mean=mean, by_chance=by_chance, first_ranks=tuple(first_ranks))


def count_lists(tally: Tally) -> int:
    """Count the lists that these people are on, which is 0 without `ranked_within`."""
    return int(np.count_nonzero(np.bincount(tally.keys.get(LIST, tally.counts[:0]))))


def total_exposure(ranks: Integers) -> Floats:
    """Sum 1 / log2(1 + rank) from the first rank to each of these."""
    from scipy.special import expi

    last = min(int(ranks.max(initial=0)), _SUMMED_UP_TO)
    totals = np.append(0, (1 / np.log2(np.arange(2, last + 2))).cumsum()).take(ranks, mode="clip")
    if (far := ranks > last).any():
        totals[far] += np.log(2) * (expi(np.log(ranks[far] + 1.5)) - expi(np.log(last + 1.5)))
    return np.asarray(totals)
