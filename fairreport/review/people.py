"""The audited people row by row, which a Tally no longer has, and checks that reviews share."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, count
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.weighted import Estimator, WeightedDesign
from fairreport.engine.population import Population
from fairreport.engine.run import cross_controls
from fairreport.errors import InputError, option, quoted
from fairreport.records.audit import Attribute
from fairreport.settings.setup import Setup
from fairreport.stats.sample import Floats
from fairreport.tables.clean.filtering import filter_table
from fairreport.tables.clean.groups import lookalike_key
from fairreport.tables.clean.unknowns import blank_unknowns
from fairreport.tables.numbers import read_numbers
from fairreport.tables.roles import apply_column_uses, unknowns_in
from fairreport.tables.table import Table, header_key
from fairreport.tables.tally.counting import read_rows
from fairreport.tables.tally.relative_scores import with_relative_scores

NEEDS_ROWS = {
    "by": f"Take one of its values at a time, with {option('where')}.",
    "stage": "Use the scores of everyone who entered the first stage.",
    "ranked_within": "It takes people to be independent. Audit each model on its own.",
    "total": "It needs each person's score, which a summary table lacks.",
}


def refuse_roles(setup: Setup, command: str, refused: Mapping[str, str]) -> None:
    """Raise an InputError for a role in `refused`, with its advice, or for a trim or scale."""
    for role, advice in refused.items():
        if getattr(setup.columns, role):
            raise InputError(f"{command} cannot follow {option(role)}. {advice}")
    if changed := {"trim", "scale", "top"} & setup.policy.changed().keys():
        raise InputError(
            f"{command} works on all the scores as they are. Leave out {option(min(changed))}."
        )


@contextmanager
def errors_prefixed(place: str) -> Iterator[None]:
    """Put `place` before the message of any InputError that is raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error.marked_message}") from None


def pandas_frame_or(data: Any, table: Table) -> Any:
    """Return the data if they are a pandas frame, whose types an estimator needs, or the table."""
    return data if nw.dependencies.is_pandas_dataframe(data) else table


def unused_column_name(name: str, columns: Iterable[str]) -> str:
    """Return `name`, with a number added if one of the columns has it already."""
    taken = set(map(header_key, columns))
    names = chain([name], (f"{name}_{number}" for number in count(2)))
    return next(name for name in names if header_key(name) not in taken)


def with_columns(table: Table, added: Mapping[str, Floats]) -> Table:
    """Return the table with columns of numbers added, each with a value for every row."""
    width = len(table.columns)
    extra = {str(width + index): values for index, values in enumerate(added.values())}

    def fetch(positions: Any) -> nw.LazyFrame[Any]:
        stored = [position for position in positions if position < width]
        columns = table.collect(table.fetch(stored)).get_columns() if stored else []
        columns += [
            pl.Series(str(position), extra[str(position)])
            for position in positions
            if position >= width
        ]
        return nw.from_native(pl.LazyFrame(columns).select(map(str, positions)))

    return replace(table, columns=(*table.columns, *added), fetch=fetch) if added else table


@dataclass(frozen=True)
class Rows:
    """The rows that meet `where`, and have a score and some weight. Each is a cell."""

    table: Table
    setup: Setup
    population: Population
    _scores: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Table, setup: Setup) -> "Rows":
        """Read the rows of a table that an audit with this setup uses."""
        table = apply_column_uses(table, setup)
        if setup.reading.where:
            table, _ = filter_table(table, setup.reading.where, setup, setup.columns.count)
        table = replace(table, reading=table.reading.replace(where=()))
        tally = read_rows(table, replace(setup, reading=setup.reading.replace(where=())))
        tally = tally.with_keys(row=tally.keys.get("row", np.arange(len(tally.counts))))
        kept = ~np.isnan(tally.keys["score"]) & (tally.counts > 0)
        tally = tally if kept.all() else tally.take(np.flatnonzero(kept))
        # Influences on different groups and models must line up, so every row has its unit.
        tally = tally.with_keys(unit=tally.keys.get("person", np.arange(len(tally.counts))))
        return cls(table, setup, Population(cross_controls(tally)))

    @cached_property
    def design(self) -> WeightedDesign:
        everyone = self.population.everyone
        return WeightedDesign(everyone, 0, adjusted=bool(everyone.tally.controls), units="unit")

    @property
    def weights(self) -> Floats:
        return np.asarray(self.population.everyone.weights, dtype=np.float64)

    def of_kept(self, values: Floats) -> Floats:
        """Pick these rows' values from those of every row of the table."""
        return values.take(self.key("row"))

    def key(self, role: str) -> NDArray[Any]:
        """Return each kept row's value in a role, such as "score" or "label"."""
        return self.population.tally.keys[role]

    def scores(self, name: str) -> Floats:
        """Read a column of scores, for every row of the table, kept or not."""
        if name not in self._scores:
            setup = replace(self.setup, columns=self.setup.columns.replace(score=name))
            self._scores[name] = _numbers(
                with_relative_scores(self.table, setup)[0], setup, "score", name
            )
        return self._scores[name]

    def amounts(self, name: str) -> Floats:
        """Read a column of numbers for every row. A general unknown code, such as 0, counts."""
        return _numbers(self.table, self.setup, "weight", name)

    def place(self, row: int) -> str:
        """Name a row of the table for a message."""
        name = self.table.row_name
        return f"{name(int(row)) if name else 'a row'} of {self.table.source}"

    def cohorts(self, attribute: Attribute) -> dict[str, Cohort]:
        """Return the rows of each of an attribute's groups that has any."""
        names = {_key(group.parts): group.name for group in attribute.groups}
        return {
            names[_key(cohort.parts)]: cohort
            for partition in self.population.partitions(self.setup.policy)
            for cohort in partition.cohorts
            if partition.name == attribute.name and _key(cohort.parts) in names
        }

    def estimators(self, group: Cohort, reference: Cohort) -> dict[str, Estimator | None]:
        """Return the ways of weighting two groups. A review cannot leave a pair out."""
        if not self.design.is_comparable(group, reference):
            raise InputError(
                f"Nobody of {quoted(group.name)} has a match in {quoted(reference.name)}. "
                f"Hold fewer factors equal with {option('control')}, or {option('exclude')} the "
                "group."
            )
        estimators = self.design.estimators(group, reference, None)
        return {
            name: estimator if estimator and estimator.has_people else None
            for name, estimator in estimators.items()
        }


def _key(parts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(lookalike_key, parts))


def _numbers(table: Table, setup: Setup, role: str, name: str) -> Floats:
    (column,), _ = table.row_values([name])
    known, _ = blank_unknowns(column, unknowns_in(role, name, setup))
    return read_numbers(known, replace(table.notation, stated=setup.reading.decimal))
