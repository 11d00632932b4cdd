"""Computing the selection rates, scoring rates and impact ratios of Local Law 144."""

from fractions import Fraction
from itertools import product

import numpy as np

from fairreport.engine.cohorts import Cohort, Partition
from fairreport.engine.designs.rounded import favorable_range
from fairreport.engine.groups import exclusion_reasons
from fairreport.engine.outcomes import Indicator, median_rule
from fairreport.engine.plan import Plan
from fairreport.errors import InputError, option, quoted
from fairreport.records.audit import OutcomeRule
from fairreport.regulations.ll144.record import Category, LL144Table, all_assessed
from fairreport.settings.base import intersection_name
from fairreport.tables.clean.groups import lookalike_key
from fairreport.tables.tally.margins import has_margins

_EXCLUDABLE = Fraction(2, 100)


def ll144_tables(plan: Plan) -> tuple[LL144Table, ...]:
    """Compute the tables: selection rates for decisions, and scoring rates for scores."""
    population, setup = plan.population, plan.setup
    if population.whole is population:
        _check_exclusions(plan)
    audited = population.partitions(plan.policy)
    singles = [partition for partition in audited if len(partition.columns) == 1]
    # The rule crosses sex with race. If those are not known, all the attributes stand in.
    crossed = population.sex_by_race(setup) or audited[len(singles) :][-1:]
    # A summary table that lists sexes and races apart may have no rows that cross them.
    lacking = has_margins(population.tally)
    partitions = [*singles, *(p for p in crossed if p.cohorts or not lacking)]
    reasons = exclusion_reasons(plan.policy, partitions, population.nameable_partitions(setup))
    rules = [] if plan.rule.source == "median" else [plan.rule]
    if (sample := population.median_cohort(plan.policy)).scored:
        rules.append(median_rule(sample, setup))
    return tuple(
        _compute_table(plan, partition, rule, reasons) for rule in rules for partition in partitions
    )


def _rows(cohort: Cohort) -> int:
    return int(cohort.counts.sum())


def _count_rows(cohort: Cohort, indicator: Indicator) -> tuple[int, int]:
    """Count the applications with the favorable outcome, and those with any outcome."""
    if cohort.has_row_each:
        return indicator.count(cohort)
    eligible, favored = indicator.evaluate(cohort)
    return int(cohort.counts @ (eligible & favored)), int(cohort.counts @ eligible)


def _count_ids(cohort: Cohort, indicator: Indicator) -> int:
    """Count the different people behind the applications that have an outcome."""
    if "person" not in cohort.tally.keys:
        return indicator.count(cohort)[1]
    return int(
        np.count_nonzero(np.bincount(cohort.column("person"), indicator.evaluate(cohort)[0]))
    )


def _check_exclusions(plan: Plan) -> None:
    """Refuse to exclude a category that is 2% of the data or more.

    The share is of all applicants, so that one exclusion serves every stage and job.
    """
    everyone, known = (
        plan.population.applicants.everyone,
        plan.population.nameable_partitions(plan.setup),
    )
    for cohort in exclusion_reasons(plan.policy, known, known):
        if (share := Fraction(_rows(cohort), _rows(everyone))) >= _EXCLUDABLE:
            raise InputError(
                f"Local Law 144 lets a category be excluded only if it is under 2% of the data, "
                f"and {quoted(cohort.name)} is {float(share):.1%}. Remove it from "
                f"{option('exclude')}."
            )


def _empty_categories(plan: Plan, partition: Partition) -> list[Category]:
    """List the categories that the data name and nobody is in. Of crossings, only sex by race."""
    population = plan.population
    required = population.whole is population and partition in population.sex_by_race(plan.setup)
    # A combination that a summary table does not list may still have people.
    if len(partition.columns) > 1 and (has_margins(population.tally) or not required):
        return []
    names = (
        {lookalike_key(name): name for name in (*attribute.empty, *attribute.groups)}.values()
        for attribute in partition.attributes
    )
    present = {cohort.parts for cohort in partition.cohorts}
    blank = {"people": 0, "count": 0, "rate": None, "impact_ratio": None, "exclusion_reason": None}
    return [
        Category.model_validate({"name": intersection_name(parts), "parts": parts, **blank})
        for parts in product(*names)
        if parts not in present
    ]


def _compute_table(
    plan: Plan, partition: Partition, rule: OutcomeRule, reasons: dict[Cohort, str]
) -> LL144Table:
    """Compute each category's rate, and its ratio to the highest that is not excluded."""
    indicator = Indicator.of(rule, plan.policy)
    counts = {cohort: _count_rows(cohort, indicator) for cohort in partition.cohorts}
    rates = {cohort: Fraction(*counted) for cohort, counted in counts.items() if counted[1]}
    included = {cohort: rate for cohort, rate in rates.items() if cohort not in reasons}
    highest = max(included.values(), default=0)
    categories = tuple(
        Category(
            name=cohort.name,
            parts=cohort.parts,
            people=people,
            count=count,
            rate=float(rates[cohort]) if people else None,
            impact_ratio=float(included[cohort] / highest)
            if highest and cohort in included
            else None,
            exclusion_reason=reasons.get(cohort),
            ids=_count_ids(cohort, indicator) if plan.setup.columns.person else None,
            count_range=favorable_range(cohort),
            no_outcome=_rows(cohort) - people if plan.setup.columns.total else 0,
        )
        for cohort, (count, people) in counts.items()
    )
    unknown, scoring = _rows(partition.unknown), rule.source == "median"
    if unknown and not all_assessed(plan.setup.columns):
        unknown = _count_rows(partition.unknown, indicator)[1]
    counted = unknown + sum(category.people for category in categories)
    return LL144Table(
        attribute=partition.name,
        columns=partition.columns,
        rate="scoring" if scoring else "selection",
        median=rule.cutoff if scoring else None,
        categories=(*categories, *_empty_categories(plan, partition)),
        unknown=unknown,
        no_outcome=_rows(plan.population.everyone) - counted,
    )
