"""One policy applied to one population: what is compared, and by which measures."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.independent import Bounder, Independent
from fairreport.engine.designs.weighted import Weighted
from fairreport.engine.groups import Layout, doubtful_groups, exclusion_reasons, lay_out
from fairreport.engine.outcomes import Question, check_cutoff, outcome_rule
from fairreport.engine.population import Population
from fairreport.errors import InputError, option, quoted
from fairreport.records.audit import AuditRecord, OutcomeRule, Scale
from fairreport.settings.columns import follows, refuse_clash
from fairreport.settings.measures import MEASURES, Measure
from fairreport.settings.policy import Policy
from fairreport.settings.setup import Setup


def check_request(
    setup: Setup, scale: Scale | None, rule: OutcomeRule, layouts: list[Layout]
) -> None:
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
    for layout in (layout for layout in layouts if layout.picked and policy.one_sided):
        raise InputError(
            f"{option('one_sided')} needs a reference that is fixed in advance, and the data would "
            f"pick that of {quoted(layout.partition.name)}. Give {option('reference')}, or "
            f"{option('reference_rule', 'largest')}."
        )


@dataclass(frozen=True)
class Step:
    """One measure to take of each comparison."""

    measure: Measure
    limit: float | None
    band: int | None = None


@dataclass(frozen=True)
class Plan:
    population: Population
    setup: Setup
    scale: Scale | None
    rule: OutcomeRule
    layouts: list[Layout]
    steps: list[Step]
    tests: int
    """The number of findings that `outside` is corrected for."""
    opposite: bool = False
    """The unfavorable decision is taken as the favorable one."""

    @property
    def policy(self) -> Policy:
        return self.setup.policy

    @property
    def corrected_alpha(self) -> float:
        return self.policy.alpha / max(2, self.tests)

    @cached_property
    def method(self) -> Bounder:
        policy, span = self.policy, self.scale.range if self.scale else None
        edges, log = self.scale.bin_edges if self.scale else (0, 0), policy.scale == "log"
        if log and self.scale:
            edges = tuple(np.log(self.population.whole.everyone.scored_cells[0][[0, -1]]).tolist())
            span = span and (math.log(span[0]), math.log(span[1]))
        return Bounder(policy.method, span, edges[-1] - edges[0], policy.trim, log)

    def design(self, cohort: Cohort, *, raw: bool = False) -> Independent:
        return self.population.design(cohort, self.policy, raw=raw)

    def adjusted(self, cohort: Cohort) -> Weighted:
        """Return the design of an audit that has controls."""
        design = self.design(cohort)
        assert isinstance(design, Weighted)
        return design

    def follows(self, feature: str) -> bool:
        return follows(feature, self.setup.columns.designs)

    @property
    def has_one_distribution_each(self) -> bool:
        """With controls or probabilities, a group has no one distribution to set against all."""
        return not (self.setup.columns.control or self.setup.columns.group_probabilities)

    def question(self, name: str = "favorable", band: int | None = None) -> Question:
        if band is None:
            return replace(Question.of(self.rule, self.policy, name), opposite=self.opposite)
        edges = [-math.inf, *(band.low or 0 for band in self.population.bands[1:]), math.inf]
        return Question(name, None, (edges[band], edges[band + 1]))

    def question_of(self, step: Step) -> Question:
        """Return what the rates of this measure are of."""
        if step.measure.name == "adverse_ratio":
            return replace(self.question(), opposite=not self.opposite)
        return (
            self.question(step.measure.name, step.band)
            if step.measure.needs_labels
            else self.question()
        )

    def roles(self, measure: Measure) -> tuple[str, ...]:
        """The values that a person needs, to count in this measure."""
        decided = measure.on == "outcomes" and self.rule.cutoff is None
        others = ["label"] * measure.needs_labels + ["control"] * bool(self.setup.columns.control)
        return "decision" if decided else "score", *others

    def with_references_of(self, audit: AuditRecord) -> "Plan":
        named = {attribute.name: attribute.reference for attribute in audit.attributes}
        return replace(self, layouts=[e.against(named[e.partition.name]) for e in self.layouts])


def make_plan(population: Population, setup: Setup) -> Plan:
    policy, whole = setup.policy, population.whole
    scale = whole.scale(setup)
    rule = outcome_rule(population.median_of(policy), setup)
    check_cutoff(whole.everyone, rule, policy, scale)
    partitions, references = population.partitions(policy), population.references(policy)
    exclusions = exclusion_reasons(policy, partitions, population.nameable(setup))
    doubtful = doubtful_groups(setup, whole.tally.attributes)
    odd = exclusions, doubtful, whole.weak_groups()
    layouts = [lay_out(partition, policy, rule, references, *odd) for partition in partitions]
    check_request(setup, scale, rule, layouts)
    steps = [
        step
        for measure in MEASURES.values()
        if (scale or measure.on != "scores")
        and (population.tally.labels or not measure.needs_labels)
        and (rule.categories or not measure.needs_categories)
        and follows(measure.name, setup.columns.designs)
        for step in _steps(measure, measure.limit_in(policy, rule.chosen), len(population.bands))
    ]
    tests = sum(layout.pairs(step.measure.on) for step in steps if step.limit for layout in layouts)
    return Plan(population, setup, scale, rule, layouts, steps, tests)


def _steps(measure: Measure, limit: float | None, bands: int) -> list[Step]:
    if measure.by_band:
        return [Step(measure, limit, band) for band in range(bands) if limit]
    return [Step(measure, limit)] if limit or not measure.only_if_limited else []
