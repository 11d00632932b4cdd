"""One policy applied to one population: what is compared, and by which measures."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairreport.engine.cases import check_case_limits, has_cases
from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.independent import DistanceMethod, IndependentDesign
from fairreport.engine.designs.weighted import WeightedDesign
from fairreport.engine.groups import (
    Layout,
    doubtful_groups,
    exclusion_reasons,
    make_layout,
    with_emptied_pairs,
)
from fairreport.engine.outcomes import Cutoff, Indicator, check_cutoff, outcome_rule
from fairreport.engine.population import Population
from fairreport.engine.quantities import Quantity
from fairreport.errors import InputError, option, quoted
from fairreport.records.audit import AuditRecord, OutcomeRule, Scale
from fairreport.settings.columns import is_compatible, refuse_clash
from fairreport.settings.measures import MEASURES, Measure, limited_by
from fairreport.settings.policy import Policy
from fairreport.settings.setup import Setup


@dataclass(frozen=True)
class Step:
    """One measure to take of each comparison, with its limit and any band of scores."""

    measure: Measure
    limit: float | None
    band: int | None = None


@dataclass(frozen=True)
class Plan:
    """Everything that an audit of one population will compare, and by which rules."""

    population: Population
    setup: Setup
    scale: Scale | None
    rule: OutcomeRule
    layouts: list[Layout]
    steps: list[Step]
    tests: int
    """The number of findings that `outside` is corrected for, or with no limit a shown gap."""
    opposite: bool = False
    """The unfavorable decision is taken as the favorable one."""

    @property
    def policy(self) -> Policy:
        return self.setup.policy

    @property
    def corrected_alpha(self) -> float:
        """The level at which a bound decides `outside`, by Bonferroni's correction."""
        return self.policy.alpha / max(2, self.tests)

    @cached_property
    def method(self) -> DistanceMethod:
        """The settings for bounding distances."""
        policy, span = self.policy, self.scale.range if self.scale else None
        edges, log = self.scale.bin_edges if self.scale else (0, 0), policy.scale == "log"
        if log and self.scale:
            edges = tuple(np.log(self.population.whole.everyone.scored_cells[0][[0, -1]]).tolist())
            span = span and (math.log(span[0]), math.log(span[1]))
        return DistanceMethod(policy.method, span, edges[-1] - edges[0], policy.trim, log)

    def design(self, cohort: Cohort, *, raw: bool = False) -> IndependentDesign:
        """Return the design that bounds this cohort's figures. A `raw` one ignores the controls."""
        return self.population.design(cohort, self.policy, raw=raw)

    def weighted_design(self, cohort: Cohort) -> WeightedDesign:
        """Return the design that bounds by influences, as controls and gaps in means need."""
        return self.population.weighted_design(cohort, self.policy)

    @cached_property
    def scores(self) -> Quantity:
        """The score as a quantity, within its range or else everyone's lowest and highest.

        With `trim`, it is pulled in to everyone's quantiles at that share.
        """
        everyone, trim = self.population.whole.everyone, self.policy.trim
        seen = everyone.scored_cells[0][[0, -1]]
        if trim:
            seen = everyone.distribution.quantile(np.array([trim, 1 - trim]))
        low, high = self.method.transform(seen).tolist()
        span = None if trim else self.method.score_range
        return Quantity(span or (low, high), self.method.log)

    def supports(self, feature: str) -> bool:
        """Check whether a measure or section is available under the audit's design."""
        return is_compatible(feature, self.setup.columns.designs)

    @property
    def has_one_distribution_each(self) -> bool:
        """Whether a group has the same distribution in every pair.

        That is not so with controls, lists or group probabilities.
        """
        return not (self.setup.columns.holds_equal or self.setup.columns.group_probabilities)

    @cached_property
    def _cutoff(self) -> Cutoff | None:
        return Indicator.of(self.rule, self.policy).cutoff

    def indicator(self, name: str = "favorable", band: int | None = None) -> Indicator:
        """Return the indicator of the favorable outcome, or of a rate that needs labels."""
        if band is None:
            return Indicator(name, self._cutoff, opposite=self.opposite)
        edges = [-math.inf, *(band.low or 0 for band in self.population.bands[1:]), math.inf]
        return Indicator(name, None, (edges[band], edges[band + 1]))

    def indicator_of(self, step: Step) -> Indicator:
        """Return the indicator whose rates this step compares."""
        assert step.measure.rate, f"{step.measure.name} compares no rates"
        if step.measure.rate == "unfavorable":
            return Indicator("favorable", self._cutoff, opposite=not self.opposite)
        return self.indicator(step.measure.rate, step.band)

    def required_roles(self, measure: Measure) -> tuple[str, ...]:
        """Return the roles in which a person needs a value to count in this measure."""
        decided = measure.on == "outcomes" and self.rule.cutoff is None
        label = "actual" if measure.needs == "amounts" else "label"
        others = [label] * measure.needs_labels + ["control"] * bool(self.setup.columns.control)
        return "decision" if decided else "score", *others

    def with_references_of(self, audit: AuditRecord) -> "Plan":
        """Return this plan with the reference groups of an earlier audit."""
        named = {attribute.name: attribute.reference for attribute in audit.attributes}
        return replace(
            self, layouts=[layout.against(named[layout.partition.name]) for layout in self.layouts]
        )


def make_plan(population: Population, setup: Setup) -> Plan:
    """Apply a setup to a population, and refuse settings that these data cannot support."""
    policy, whole = setup.policy, population.whole
    scale = whole.scale(setup)
    rule = outcome_rule(population.median_cohort(policy), setup)
    check_cutoff(whole.everyone, rule, policy, scale)
    partitions, references = population.partitions(policy), population.references(policy)
    exclusions = exclusion_reasons(policy, partitions, population.nameable_partitions(setup))
    exclusions = with_emptied_pairs(exclusions, partitions, policy.min_group_size)
    doubtful = doubtful_groups(setup, whole.tally.attributes)
    weak = whole.weak_groups()
    layouts = [
        make_layout(partition, policy, rule, references, exclusions, doubtful, weak)
        for partition in partitions
    ]
    _check_settings(setup, scale, rule, layouts)
    _check_label(setup, population.tally.label_role)
    check_case_limits(population, setup, rule)
    steps = [
        step
        for measure in MEASURES.values()
        if (scale or measure.on != "scores")
        and (population.tally.labels or not measure.needs_labels or measure.needs == "amounts")
        and (rule.categories or not measure.needs_categories)
        and measure.needs in (None, *_features(population, setup))
        and is_compatible(measure.name, setup.columns.designs)
        for step in _steps(measure, measure.limit_in(policy, rule.chosen), len(population.bands))
    ]
    # With no limit, the pages lead with the largest distance, which any pair could have had.
    # A shift within cases or a gap in mean error could lead too, in either direction.
    leading = ("distance", *("paired_shift", "mean_error") * 2)
    tested = [s for s in steps if s.limit] or [
        s for name in leading for s in steps if s.measure.name == name
    ]
    tests = sum(layout.pairs(step.measure.on) for step in tested for layout in layouts)
    return Plan(population, setup, scale, rule, layouts, steps, tests)


def _features(population: Population, setup: Setup) -> list[str]:
    """Name what these data have, of the things that only some measures need."""
    cases = has_cases(population, setup)
    present: dict[str, object] = {
        "cases": cases,
        "decided_cases": cases
        and (setup.columns.decision or setup.policy.top or setup.policy.threshold is not None),
        "amounts": "actual" in population.tally.keys,
    }
    return [name for name, has in present.items() if has]


def _steps(measure: Measure, limit: float | None, bands: int) -> list[Step]:
    """Return a measure's steps: one, one for each band, or none if it lacks a needed limit."""
    if measure.by_band:
        return [Step(measure, limit, band) for band in range(bands) if limit]
    return [Step(measure, limit)] if limit or not measure.only_if_limited else []


def _check_label(setup: Setup, role: str | None) -> None:
    """Refuse settings that are for the other kind of label: of amounts, or of two values."""
    label, of_amounts = quoted(setup.columns.label), role == "actual"
    if of_amounts and not setup.columns.score:
        raise InputError(
            f"The label {label} holds amounts. Name the {option('score')} that predicts them."
        )
    if of_amounts and setup.columns.relative_to:
        raise InputError(
            f"The label {label} holds amounts, and {option('relative_to')} takes the score out of "
            "their unit. Make two audits, one with each."
        )
    for measure in limited_by(setup.policy) if role else ():
        if measure.needs_labels and (measure.needs == "amounts") != of_amounts:
            advice = (
                f"is for a label of two values, and {label} is read as amounts. Leave it out, or "
                f"name the good value as {option('favorable_label')} in an audit without "
                f"{option('max_bias_gap')} and {option('max_absolute_error_gap')}."
                if of_amounts
                else f"is for a label of amounts. Leave it out, or {option('favorable_label')}."
            )
            raise InputError(f"{option(measure.limit or '')} {advice}")


def _check_settings(
    setup: Setup, scale: Scale | None, rule: OutcomeRule, layouts: list[Layout]
) -> None:
    """Refuse settings that need a range, a decision or a reference that the audit lacks."""
    policy, designs = setup.policy, setup.columns.designs
    if policy.method == "proved" and scale:
        refuse_clash("proved", option("method", "proved"), designs)
        if scale.range is None:
            raise InputError(
                f"{option('method', 'proved')} needs the range of possible scores. Declare it "
                f"with {option('score_range')}."
            )
    if policy.max_total_variation and not rule.categories:
        raise InputError(
            f"{option('max_total_variation')} compares the categories of a {option('decision')} "
            f"column. Name one. In a table of counts, give a row to each, with {option('count')}."
        )
    for name in ("min_ber", "max_adverse_ratio"):
        if getattr(policy, name) and not rule.chosen:
            raise InputError(
                f"{option(name)} is a limit on outcomes. Give a {option('threshold')} or a "
                f"{option('decision')} column."
            )
    picked = [layout.partition.name for layout in layouts if layout.picked]
    if picked and policy.one_sided:
        raise InputError(
            f"{option('one_sided')} needs a reference that is fixed in advance, and the data would "
            f"pick that of {quoted(picked[0])}. Give {option('reference')}, or "
            f"{option('reference_rule', 'largest')}."
        )
