"""Whether the IDs of `person` are matched cases, and each group's versions of them."""

from collections.abc import Iterator

import numpy as np

from fairreport.engine.cohorts import Cohort
from fairreport.engine.population import Population
from fairreport.errors import InputError, option
from fairreport.records.audit import OutcomeRule
from fairreport.settings.setup import Setup
from fairreport.stats.matched import MatchedCases, Versions
from fairreport.stats.sample import Floats, Indices, Mask
from fairreport.tables.tally.cells import Tally
from fairreport.tables.tally.ranks import LIST
from fairreport.tables.tally.rounding import MOST_EXACT_ROWS
from fairreport.tables.tally.streaming import dense_ranks

CASE_LIMITS = ("max_paired_gap", "max_flip_rate")


def check_case_limits(population: Population, setup: Setup, rule: OutcomeRule) -> None:
    """Refuse a limit on matched cases where the table cannot have any."""
    columns = setup.columns
    for name in (name for name in CASE_LIMITS if getattr(setup.policy, name)):
        if not columns.person:
            raise InputError(
                f"{option(name)} compares the versions of one case, such as a CV under several "
                f"names. Name the column that identifies the case as {option('person')}."
            )
        if columns.group_probabilities:
            raise InputError(
                f"{option(name)} needs the known group of each version of a case. Give it as "
                f"{option('group')}, and leave out {option('group_probabilities')}."
            )
        if columns.ranked_within:
            raise InputError(
                f"{option(name)} needs each version of a case to be scored on its own, and those "
                f"on one list compete. Leave out that limit, or {option('ranked_within')}."
            )
        if not can_have_cases(population.tally):
            raise InputError(
                f"{option(name)} needs the cases told apart, which is done for up to "
                f"{MOST_EXACT_ROWS:,} rows. Audit a random part of the cases, with all their rows."
            )
    if setup.policy.max_flip_rate and not rule.chosen:
        raise InputError(
            f"{option('max_flip_rate')} is a limit on outcomes. Give a {option('threshold')}, or "
            f"a {option('decision')} column with its {option('favorable')} value."
        )


def can_have_cases(tally: Tally) -> bool:
    """Tell whether the people are told apart, are of known groups, and compete on no lists."""
    probable = any(attribute.probable for attribute in tally.attributes)
    return "person" in tally.keys and not (probable or LIST in tally.keys)


def has_cases(population: Population, setup: Setup) -> bool:
    """Tell whether a limit says that the IDs are matched cases, or the values suggest it.

    They do if most IDs are in both of an attribute's two largest groups, with related values.
    """
    whole = population.whole
    if not can_have_cases(whole.tally):
        return False
    if any(getattr(setup.policy, name) for name in CASE_LIMITS):
        return True
    role = "score" if setup.columns.score else "decision"

    def looks_matched() -> Iterator[bool]:
        for partition in whole.partitions(setup.policy)[: len(whole.tally.attributes)]:
            largest = sorted(partition.cohorts, key=lambda cohort: -cohort.people)[:2]
            if len(largest) == 2:
                first, second = (versions_of(c, role, c.has(role), c.column(role)) for c in largest)
                cases = MatchedCases(first, second, 1)
                yield cases.mostly_paired and cases.are_alike

    return whole.everyone.cached("has cases", lambda: any(looks_matched()))


def case_numbers(tally: Tally) -> tuple[Indices, Indices | None]:
    """Number each cell's case. With controls, an ID has a case for each profile, and owns it."""
    persons = tally.keys["person"]
    if "profile" not in tally.keys:
        return persons, None
    profiles = tally.keys["profile"]
    cases = dense_ranks(persons.astype(np.int64) * (int(profiles.max()) + 1) + profiles)
    owners = np.zeros(cases.max() + 1, dtype=np.intp)
    owners[cases] = persons
    return cases, owners


def versions_of(cohort: Cohort, key: object, held: Mask, values: Floats) -> Versions:
    """Return a cohort's `held` cells by case. `key` names the values, for the cache."""

    def compute() -> Versions:
        tally, kept = cohort.tally, slice(None) if held.all() else held
        cases = case_numbers(tally)[0]
        rows = cohort.counts[kept].astype(np.float64)
        weights = cohort.weights[kept]
        return Versions(
            cohort.select(cases)[kept].astype(np.intp),
            values[kept].astype(np.float64),
            rows,
            rows if np.array_equal(weights, rows) else weights,
            int(cases.max(initial=0)) + 1,
        )

    return cohort.cached(("versions", key), compute)
