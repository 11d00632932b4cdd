"""The audited people row by row, which a Tally no longer has."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, count
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairreport.data.clean.filtering import filtered
from fairreport.data.clean.groups import lookalike_key
from fairreport.data.clean.unknowns import blanked
from fairreport.data.designs.addends import with_people
from fairreport.data.designs.rows import row_frame
from fairreport.data.numbers import read_numbers
from fairreport.data.table import Table, header_key
from fairreport.data.tally.counting import read_rows
from fairreport.data.tally.roles import unknowns_in
from fairreport.data.uses import as_used
from fairreport.engine.population import Population
from fairreport.errors import InputError, option
from fairreport.records.audit import Attribute
from fairreport.records.settings.setup import Setup
from fairreport.stats.paired.people import People
from fairreport.stats.sample import Floats

Indices = NDArray[np.intp]
NEEDS_ROWS = {
    "group_probabilities": "It needs each person's group. Use the people whose group is known.",
    "control": "Hold a factor equal by taking one of its values at a time, with "
    f"{option('where')}.",
    "by": f"Take one of its values at a time, with {option('where')}.",
    "stage": "Use the scores of everyone who entered the first stage.",
    "total": "It needs each person's score, which a summary table lacks.",
}


def refuse_roles(setup: Setup, command: str, refused: Mapping[str, str]) -> None:
    for role, advice in refused.items():
        if getattr(setup.columns, role):
            raise InputError(f"{command} cannot follow {option(role)}. {advice}")
    for name in sorted({"trim", "scale"} & setup.policy.changed().keys()):
        raise InputError(
            f"{command} works on all the scores as they are. Leave out {option(name)}."
        )


@contextmanager
def naming(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error.marked_message}") from None


def frame_or(data: Any, table: Table) -> Any:
    """An estimator gets a pandas frame as it is, with its own types."""
    return data if nw.dependencies.is_pandas_dataframe(data) else table


def free_name(name: str, columns: Iterable[str]) -> str:
    """A name for a new column, which no other answers to."""
    taken = set(map(header_key, columns))
    names = chain([name], (f"{name}_{number}" for number in count(2)))
    return next(each for each in names if header_key(each) not in taken)


def with_columns(table: Table, added: Mapping[str, Floats]) -> Table:
    own = len(table.columns)
    extra = {str(own + at): values for at, values in enumerate(added.values())}

    def fetch(positions: Any) -> nw.LazyFrame[Any]:
        stored = [at for at in positions if at < own]
        columns = table.collect(table.fetch(stored)).get_columns() if stored else []
        columns += [pl.Series(str(at), extra[str(at)]) for at in positions if at >= own]
        return nw.from_native(pl.LazyFrame(columns).select(map(str, positions)))

    return replace(table, columns=(*table.columns, *added), fetch=fetch) if added else table


@dataclass(frozen=True)
class Rows:
    """The rows that meet `where`, and have a score and some weight."""

    table: Table
    setup: Setup
    population: Population
    kept: NDArray[np.bool_]
    people: People
    _scores: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Table, setup: Setup) -> "Rows":
        table, columns = as_used(table, setup), setup.columns
        if setup.reading.where:
            table, _ = filtered(table, setup.reading.where, setup, columns.count)
        table = replace(table, reading=table.reading.replace(where=()))
        plain = replace(
            setup,
            columns=columns.replace(weight=None, person=None),
            reading=setup.reading.replace(where=()),
        )
        tally = read_rows(table, plain)
        weights = tally.counts + 0.0
        if columns.weight:
            weights = _numbers(table, setup, "weight", columns.weight)
        kept = ~np.isnan(tally.keys["score"]) & (weights > 0)
        persons = _persons(table, setup, columns.person, kept) if columns.person else None
        people = People(weights[kept], persons, counted=bool(columns.count))
        tally = tally if kept.all() else tally.taken(np.flatnonzero(kept))
        return cls(table, setup, Population(tally), kept, people)

    def of_kept(self, values: Floats) -> Floats:
        return values if self.kept.all() else values[self.kept]

    def key(self, role: str) -> NDArray[Any]:
        return self.population.tally.keys[role]

    def scores(self, name: str) -> Floats:
        """A model's column, with every row of the table, kept or not."""
        if name not in self._scores:
            self._scores[name] = _numbers(self.table, self.setup, "score", name)
        return self._scores[name]

    def amounts(self, name: str) -> Floats:
        """Likewise, but a code such as 0 that is unknown in every column is a number here."""
        return _numbers(self.table, self.setup, "weight", name)

    def place(self, row: int) -> str:
        name = self.table.row_name
        return f"{name(int(row)) if name else 'a row'} of {self.table.source}"

    def groups(self, attribute: Attribute) -> Indices:
        """Each row's place among the attribute's groups, or their number if it has none."""
        places = {_key(group.parts): at for at, group in enumerate(attribute.groups)}
        codes = np.full(len(self.people.weights), len(places))
        for partition in self.population.partitions(self.setup.policy):
            for cohort in partition.cohorts if partition.name == attribute.name else ():
                codes[cohort.cells] = places.get(_key(cohort.parts), len(places))
        return codes


def _key(parts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(lookalike_key, parts))


def _numbers(table: Table, setup: Setup, role: str, name: str) -> Floats:
    (column,), _ = table.uncounted([name])
    known, _ = blanked(column, unknowns_in(role, name, setup))
    return read_numbers(known, replace(table.notation, stated=setup.reading.decimal))


def _persons(table: Table, setup: Setup, name: str, kept: NDArray[np.bool_]) -> Indices:
    rows = row_frame(table, setup, [])
    frame = nw.from_native(table.collect(rows.frame).filter(kept).lazy())
    named = with_people(replace(rows, frame=frame).with_columns(w=nw.lit(1.0)), name, None)
    ids = table.collect(named.frame.select("person")).to_series()
    return np.asarray(ids.rank("dense").to_numpy(), dtype=np.intp) - 1
