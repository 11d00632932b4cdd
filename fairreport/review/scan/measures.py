"""What a scan measures, which direction is worse, and the engine's bounds for two cohorts."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.evidence import Evidence, interval, relative_gap
from fairreport.engine.outcomes import Indicator
from fairreport.engine.plan import Plan
from fairreport.engine.quantities import Quantity
from fairreport.review.scan.record import ScanMeasure, SubgroupGap
from fairreport.settings.measures import MEASURES
from fairreport.stats.sample import Floats, Mask


@dataclass(frozen=True, eq=False)
class Criterion:
    """One measure on which a subgroup may be worse off."""

    name: ScanMeasure
    of: Indicator | Quantity
    better: int
    """1 if more is better for a person, and -1 if less is."""
    limit: float | None

    @property
    def is_ratio(self) -> bool:
        return self.name.endswith("ratio")

    @property
    def is_log(self) -> bool:
        return isinstance(self.of, Quantity) and self.of.log

    def values(self, cohort: Cohort) -> tuple[Mask, Floats]:
        """Mark the cells that count, and return each cell's value, with 0 for the others."""
        if isinstance(self.of, Quantity):
            counted = cohort.has("score")
            return counted, np.where(counted, self.of.values(cohort), 0)
        counted, hits = self.of.evaluate(cohort)
        return counted, (counted & hits).astype(np.float64)

    def level(self, cohort: Cohort) -> float:
        """Return a cohort's mean or rate."""
        counted, values = self.values(cohort)
        return float(np.average(values, weights=cohort.weights * counted))

    def evidence(
        self, plan: Plan, group: Cohort, other: Cohort, *, as_gap: bool = False
    ) -> Evidence | None:
        """Bound the measure under the audit's design, or return None if too few people count."""
        people = (side.people_in(self.values(side.base)[0]) for side in (group, other))
        if min(people) < plan.policy.min_group_size:
            return None
        if isinstance(self.of, Quantity):
            return plan.weighted_design(group).mean_gap(self.of, group, other)
        design = plan.design(group)
        return (design.ratio if self.is_ratio and not as_gap else design.gap)(self.of, group, other)

    def shortfall(self, bounds: tuple[float, float]) -> float:
        """Return how much worse the bounds show a subgroup to be. It is shown if above 0."""
        return self.better * (self.is_ratio - bounds[self.better > 0])

    def bounds(self, plan: Plan, evidence: Evidence, alpha: float) -> tuple[float, float]:
        """Return the bounds, widened by any step to which the scores were rounded."""
        low, high = evidence.bounds(alpha)
        step = plan.population.tally.resolution * isinstance(self.of, Quantity)
        return low - step, high + step

    def gap(self, evidence: Evidence, bounds: tuple[float, float]) -> SubgroupGap:
        """Build the record of a gap that is shown, and judge it against the limit."""
        shown, estimate = self.shortfall(bounds), evidence.estimate
        if self.is_log:
            shown, estimate = relative_gap(shown), relative_gap(estimate or 0)
            bounds = relative_gap(bounds[0]), relative_gap(bounds[1])
        allowed = math.inf if self.limit is None else abs(self.limit - self.is_ratio)
        return SubgroupGap(
            measure=self.name,
            estimate=estimate,
            interval=interval(*bounds),
            limit=self.limit,
            beyond_limit=bool(shown > allowed),
        )


def criteria_of(plan: Plan) -> list[Criterion]:
    """List the measures that an audit's columns and outcome allow."""
    policy, criteria = plan.policy, []
    if plan.rule.chosen:
        criteria.append(Criterion("impact_ratio", plan.indicator(), 1, policy.min_impact_ratio))
        if policy.max_adverse_ratio:
            adverse = replace(plan.indicator(), opposite=True)
            criteria.append(Criterion("adverse_ratio", adverse, -1, policy.max_adverse_ratio))
    if plan.scale:
        # No distance is less than the gap in means, unless the distance is trimmed.
        limit = None if policy.trim else MEASURES["distance"].limit_in(policy)
        better = -1 if policy.lower_is_better else 1
        criteria.append(Criterion("mean_score", plan.scores, better, limit))
    if plan.rule.chosen and plan.population.tally.labels:
        limit = policy.max_error_gap
        criteria.append(Criterion("wrong_denials", plan.indicator("wrong_denials"), -1, limit))
        # Those with fewer wrong approvals get the benefit of the doubt less often.
        criteria.append(Criterion("wrong_approvals", plan.indicator("wrong_approvals"), 1, limit))
    return criteria
