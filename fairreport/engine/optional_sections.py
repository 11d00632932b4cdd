"""The optional results, which decide no verdict, and the table that lists them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fairreport.engine.cohorts import Cohort, whole_people
from fairreport.engine.designs.evidence import finite_or_none, interval
from fairreport.engine.groups import Member, counts_of
from fairreport.engine.outcomes import Cutoff, Indicator
from fairreport.engine.plan import Plan
from fairreport.engine.scores import smoothed_quantiles
from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Caveat, CutoffRatio, Estimate, SelectionTests, sort_caveats
from fairreport.regulations.ll144 import impact_ratios
from fairreport.repair import what_if
from fairreport.settings.policy import Policy
from fairreport.stats.classical_tests import (
    Counts,
    denial_odds_ratio,
    fisher_pvalue,
    pooled_z,
    standardized_difference,
    welch_t,
)
from fairreport.stats.rates import difference_upper_bound, ratio_band
from fairreport.stats.sample import Floats, Integers

# The cutoffs that are shown divide the people into at most so many equal parts.
_PARTS = 40


def selection_tests(plan: Plan, group: Member, reference: Member) -> SelectionTests | None:
    """Run the classical significance tests of a gap in selection rates."""
    if not (group.enough_outcomes and reference.enough_outcomes):
        return None
    counts = k0, n0, k1, n1 = counts_of(group, reference)
    if group.enough_scores and reference.enough_scores:
        moments = _moments(group.cohort), _moments(reference.cohort)
        basis = "scores"
    else:
        moments = (k0 / n0, k0 * (n0 - k0) / n0**2, n0), (k1 / n1, k1 * (n1 - k1) / n1**2, n1)
        basis = "outcomes"
    tests = SelectionTests(
        fisher_pvalue=fisher_pvalue(counts),
        z=finite_or_none(pooled_z(counts)),
        shortfall=(k1 * n0 - k0 * n1) / n1,
        pooled_shortfall=(k1 * n0 - k0 * n1) / (n0 + n1),
        standardized_difference=finite_or_none(standardized_difference(*moments)),
        standardized_on=basis,
    )
    if plan.policy.profile != "ny-dfs":
        return tests
    t, pvalue = welch_t(*moments)
    # Like the measures of denial in the same table, t is positive where the group fares worse.
    t = t if basis == "scores" and plan.policy.lower_is_better else -t
    more = {
        "t": finite_or_none(t),
        "t_pvalue": finite_or_none(pvalue),
        **_denial_measures(counts, plan.policy.alpha),
    }
    return tests.model_copy(update=more)


def _denial_measures(counts: Counts, alpha: float) -> dict[str, Estimate]:
    """Estimate the odds ratio of denial and the gap in denial rates."""
    k0, n0, k1, n1 = counts
    odds, low, high = denial_odds_ratio(counts, alpha)
    least, most = (
        difference_upper_bound(ordered, alpha / 2) for ordered in (counts, (k1, n1, k0, n0))
    )
    return {
        "denial_odds_ratio": Estimate(estimate=finite_or_none(odds), interval=interval(low, high)),
        "marginal_effect": Estimate(estimate=k1 / n1 - k0 / n0, interval=interval(-least, most)),
    }


def _moments(cohort: Cohort) -> tuple[float, float, int]:
    """Return the mean, the variance and the number of a cohort's scores."""
    scores, counts = cohort.scored_cells
    # Measured from the first score, equal scores have a variance of exactly zero.
    shifted = scores - scores[0]
    mean = float(np.average(shifted, weights=counts))
    return (
        float(scores[0]) + mean,
        float(np.average((shifted - mean) ** 2, weights=counts)),
        cohort.scored,
    )


def _shown_cutoffs(everyone: Cohort, policy: Policy) -> Floats:
    """Choose round cutoffs across the central scores, and add the policy's own."""
    cuts = smoothed_quantiles(everyone, _PARTS, everyone.distribution, everyone.scored)
    quantiles = [cut for cut in cuts if cut is not None]
    width = float(np.ptp(quantiles)) if quantiles else 0
    cutoffs = {round(quantile, 3 - int(np.floor(np.log10(width or 1)))) for quantile in quantiles}
    if isinstance(policy.threshold, float):
        cutoffs.add(policy.threshold)
    return np.array(sorted(cutoffs))


def cutoff_ratios(plan: Plan, group: Member, reference: Member) -> tuple[CutoffRatio, ...]:
    """Estimate the impact ratio at many cutoffs, with intervals that hold all at once."""
    if not (group.enough_scores and reference.enough_scores):
        return ()
    policy, cutoffs = plan.policy, _shown_cutoffs(plan.population.everyone, plan.policy)
    if not len(cutoffs):
        return ()
    pair = group.cohort, reference.cohort
    passing = np.array([_count_passing(cohort, cutoffs, policy) for cohort in pair]).T
    kept = _well_separated(passing, np.array([cohort.scored for cohort in pair]), policy)
    shown = [
        index for index, cutoff in enumerate(cutoffs) if index in kept or cutoff == policy.threshold
    ]
    if plan.setup.columns.designs:
        ratios = []
        for cutoff in cutoffs[shown].tolist():
            indicator = Indicator("favorable", Cutoff(cutoff, policy.lower_is_better))
            if ratio := plan.design(pair[0]).ratio(indicator, *pair):
                estimate = ratio.to_estimate(policy.alpha / len(shown))
                ratios.append(CutoffRatio(cutoff=cutoff, **dict(estimate)))
        return tuple(ratios)
    (group_passing, reference_passing), size, reference_size = (
        passing[shown].T,
        pair[0].scored,
        pair[1].scored,
    )
    lows, highs = ratio_band(group_passing, size, reference_passing, reference_size, policy.alpha)
    return tuple(
        CutoffRatio(
            cutoff=cutoff,
            estimate=int(k0) * reference_size / (int(k1) * size) if k1 else None,
            interval=interval(low, high),
        )
        for cutoff, k0, k1, low, high in zip(
            cutoffs[shown], group_passing, reference_passing, lows, highs, strict=True
        )
    )


def _count_passing(cohort: Cohort, cutoffs: Floats, policy: Policy) -> Integers:
    """Count the people who pass each cutoff."""
    scores, lower = cohort.scored_cells[0], policy.lower_is_better
    below = np.append(0, cohort.headcounts[: len(scores)].cumsum())
    counts = below[scores.searchsorted(cutoffs, "right" if lower else "left")]
    return np.array([*map(whole_people, (counts if lower else below[-1] - counts).tolist())])


def _well_separated(counts: Integers, sizes: Integers, policy: Policy) -> list[int]:
    """Choose cutoffs so that no group has only a few people between two, or beyond the last."""
    kept, marks = [], [0 * sizes, sizes]
    for index, passed in enumerate(counts):
        between = np.abs(passed - marks)
        if np.all((between == 0) | (between >= policy.fewest_shown)):
            kept.append(index)
            marks.append(passed)
    return kept


@dataclass(frozen=True)
class OptionalSection:
    """An optional result: the setting that asks for it, its field and how to compute it."""

    setting: str
    """The policy's setting that asks for it."""
    field: str
    compute: Callable[..., object]
    """From the plan, and for a field of each comparison also the group and its reference."""
    of_each_comparison: bool = False
    in_strata: bool = True
    profile: str = ""
    """The profile that asks for it."""

    def is_asked(self, policy: Policy) -> bool:
        return getattr(policy, self.setting) is True or policy.profile == self.profile


SECTIONS = (
    OptionalSection("profile", "ll144", impact_ratios.ll144_tables, profile="nyc-ll144"),
    OptionalSection(
        "selection_tests", "selection", selection_tests, of_each_comparison=True, profile="ny-dfs"
    ),
    OptionalSection("every_cutoff", "cutoff_ratios", cutoff_ratios, of_each_comparison=True),
    OptionalSection("what_if_repair", "repair", what_if.repair_record, in_strata=False),
)


def with_sections(plan: Plan, audit: AuditRecord) -> AuditRecord:
    """Add the optional results that the policy asks for, and note those that the design bars."""
    pooled = plan.population.whole is plan.population
    pairs = [(member, layout.reference) for layout in plan.layouts for member in layout.others]
    asked = [section for section in SECTIONS if section.is_asked(plan.policy)]
    if audit.design:
        refused = tuple(section.setting for section in asked if not _is_supported(plan, section))
        design = audit.design.model_copy(update={"left_out": (*refused, *audit.design.left_out)})
        noted = [Caveat(code="sections_left_out", names=refused)] if refused else []
        caveats = sort_caveats([*audit.caveats, *noted])
        audit = audit.model_copy(update={"design": design, "caveats": caveats})
    for section in asked:
        if not (_is_supported(plan, section) and (pooled or section.in_strata)):
            continue
        if section.of_each_comparison:
            comparisons = tuple(
                comparison.model_copy(update={section.field: section.compute(plan, *pair)})
                for comparison, pair in zip(audit.comparisons, pairs, strict=True)
            )
            audit = audit.model_copy(update={"comparisons": comparisons})
        else:
            audit = audit.model_copy(update={section.field: section.compute(plan)})
    return audit


def _is_supported(plan: Plan, section: OptionalSection) -> bool:
    """Check whether a section can be computed under the audit's design."""
    tally = plan.population.tally
    return plan.supports(section.setting) and (
        section.field != "repair" or what_if.can_be_split(tally)
    )
