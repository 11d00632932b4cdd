"""The published codes of US mortgage data under the Home Mortgage Disclosure Act."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from fairreport.settings.base import as_tuple
from fairreport.settings.setup import Setup
from fairreport.tables.clean.groups import distinct_text, lookalike_key, spelling
from fairreport.tables.clean.unknowns import real_values, values_for
from fairreport.tables.column import MISSING_WORDS
from fairreport.tables.table import Table, header_key

DECISION = "action_taken"
APPROVED = ("1", "2", "8")
DERIVED_GROUPS = ("derived_ethnicity", "derived_race", "derived_sex")
CODED_GROUPS = ("applicant_ethnicity-1", "applicant_race-1", "applicant_sex")


class _Field(NamedTuple):
    name: str
    """A pattern for its `header_key`."""
    values: str
    """A pattern for its published values."""
    unknown: tuple[str, ...]
    """The codes for not provided, not applicable, no co-applicant, or no decision made."""


_FIELDS = (
    _Field("actiontaken", "[1-8]", ("4", "5", "6")),
    _Field("(co)?applicantsex", "[1-6]", ("3", "4", "5")),
    _Field("(co)?applicantethnicity[1-5]?", "[1-5]|1[1-4]", ("3", "4", "5")),
    _Field("(co)?applicantrace[1-5]", "[1-8]|2[1-7]|4[1-4]", ("6", "7", "8")),
    _Field("(co)?applicantage", "<25|[2-6]5-[3-7]4|>74|8888|9999", ("8888", "9999")),
    _Field("(co)?applicantageabove62", "Yes|No", ("NA",)),
    _Field("derived(ethnicity|race|sex)", r".*[a-z]", ("Free Form Text Only",)),
)


def _field(column: str) -> _Field | None:
    return next((field for field in _FIELDS if re.fullmatch(field.name, header_key(column))), None)


def unknown_codes(column: str) -> tuple[str, ...]:
    """Return the codes that give no group or no decision, if the column is HMDA's."""
    return field.unknown if (field := _field(column)) else ()


def is_hmda(columns: Iterable[str], values_of: Callable[[str], Iterable[str]]) -> bool:
    """Tell whether two columns have HMDA's names and values. One could be anybody's."""
    fitting = (
        name
        for name in columns
        if (field := _field(name))
        and all(
            re.fullmatch(field.values, value) or value.lower() in MISSING_WORDS
            for value in map(spelling, values_of(name))
        )
    )
    return bool(next(fitting, None) and next(fitting, None))


def with_hmda_codes(table: Table, setup: Setup) -> Setup:
    """Add HMDA's codes to the unknown values, except those that the policy takes as real."""
    policy = setup.policy
    favorable = [*as_tuple(policy.favorable), *as_tuple(policy.favorable_label)]
    entries = [
        f"{name}={code}"
        for name in setup.columns.names
        for code in unknown_codes(name)
        if lookalike_key(code) not in real_values(name, policy)
        and (name in setup.columns.group or lookalike_key(code) not in values_for(name, favorable))
    ]
    if entries and is_hmda(
        table.columns, lambda name: distinct_text(table.count_distinct([name])[0][0].values)
    ):
        return setup.updated({"unknown": (*policy.unknown, *entries)})
    return setup
