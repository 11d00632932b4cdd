"""How well the score ranks good outcomes above bad ones within a group: the AUC."""

from dataclasses import dataclass

import numpy as np

from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.evidence import Evidence
from fairreport.engine.groups import Member
from fairreport.engine.plan import Plan, Step
from fairreport.engine.quantities import Complete, Linearized, Quantity
from fairreport.records.findings import Estimate
from fairreport.stats.sample import Floats, Indices, Mask, dot

WITH_LABELS = Complete("label", None)


@dataclass(frozen=True)
class AreaUnderCurve(Quantity):
    """The chance that a good outcome has the better score than a bad one, with ties as half."""

    among: Complete = WITH_LABELS
    lower_is_better: bool = False

    def linearized(self, cohort: Cohort, held: Mask | slice, shares: Floats) -> Linearized | None:
        """Return the AUC plus each cell's influence on it, from DeLong's placements."""
        scores, is_good = cohort.column("score")[held], cohort.column("label")[held] == 1
        good, bad = shares * is_good, shares * ~is_good
        if min(good_share := float(good.sum()), bad_share := float(bad.sum())) <= 0:
            return None
        # Cells are in the order of their scores.
        ranks = np.append(0, np.cumsum(scores[1:] != scores[:-1]))
        bad_below, good_below = (_share_below(ranks, side) for side in (bad, good))
        placements = np.where(is_good, bad_below, 1 - good_below)
        if self.lower_is_better:
            placements = 1 - placements
        area, rarer = dot(good, placements) / good_share, min(good_share, bad_share)
        values = area + (placements - area) / np.where(is_good, good_share, bad_share)
        return values, (area - area / rarer, area + (1 - area) / rarer)


def _share_below(ranks: Indices, weights: Floats) -> Floats:
    """Return the share of the weight below each cell's rank, with half of that at it."""
    at = np.bincount(ranks, weights)
    return np.asarray(((at.cumsum() - at / 2) / at.sum()).take(ranks))


def auc_gap(plan: Plan, _: Step, group: Member, reference: Member) -> Evidence | None:
    """Measure the group's AUC less the reference's."""
    if not (_has_enough(plan, group) and _has_enough(plan, reference)):
        return None
    return plan.weighted_design(group.cohort).mean_gap(_area(plan), group.cohort, reference.cohort)


def group_auc(plan: Plan, member: Member) -> Estimate | None:
    """Estimate one group's own AUC, or return None if it has too few of either outcome."""
    if not _has_enough(plan, member):
        return None
    design = plan.population.weighted_design(member.cohort, plan.policy, raw=True)
    area = design.mean(_area(plan), member.cohort)
    return area.to_estimate(plan.policy.alpha) if area else None


def _area(plan: Plan) -> AreaUnderCurve:
    return AreaUnderCurve((0, 1), lower_is_better=plan.policy.lower_is_better)


def _has_enough(plan: Plan, member: Member) -> bool:
    if not (plan.scale and member.enough_scores):
        return False
    good, people = WITH_LABELS.count(member.cohort)
    return min(good, people - good) >= plan.policy.min_group_size
