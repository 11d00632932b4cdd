"""The Tally: how many people share each combination of values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fairreport.data.clean.codes import Grouping, Outcome
from fairreport.data.table import Table
from fairreport.records.caveats import Caveat
from fairreport.records.names.descriptions import Descriptions
from fairreport.records.sections.design import CalibrationBin, Control
from fairreport.records.settings.reading import Reading
from fairreport.stats.balancing import Profiles
from fairreport.stats.sorting import rising

DETAIL = ("person", "row", "amount", "corrected", "products corrected")
"""How the names begin of the keys and sums that only the bounds need, which no digest covers."""


class Amounts(NamedTuple):
    """A column's numbers in rising order, and the rows at each."""

    ordered: NDArray[np.float64]
    rows: NDArray[np.int64]

    @classmethod
    def of(cls, numbers: NDArray[np.float64], rows: NDArray[np.int64]) -> "Amounts":
        held = np.flatnonzero(~np.isnan(numbers) & (rows > 0))
        order, ordered = rising(numbers[held])
        return cls(ordered, rows[held][order])


class Recount(NamedTuple):
    """Another way to count a table, for which it shows a sign."""

    doubt: Caveat
    table: Table
    roles: Mapping[str, str | None]
    """The columns that change their role."""
    faint: bool = False
    """The sign is weak, so only an estimate beyond a limit overturns a pass."""


class Weightless(NamedTuple):
    """A group, of one column or of several, and the share of its rows that have weight 0."""

    columns: tuple[str, ...]
    parts: tuple[str, ...]
    share: float


@dataclass(frozen=True, eq=False)
class Tally:
    """Parallel arrays, with an entry for each cell.

    `merged` leaves one cell for each combination, sorted by score (missing scores last), then by
    the attributes and the other keys. Any selection of its cells is then in score order too.
    """

    attributes: tuple[Grouping, ...]
    keys: Mapping[str, NDArray[Any]]
    """By role, the values that tell cells apart: the score, and integers from MISSING up.

    Among the integers are each row's person, and the level of each control that is an amount.
    """
    sums: Mapping[str, NDArray[Any]]
    """By role, the values that add up when cells are joined. "count" is the number of rows.

    A row of counts is as many rows. `addends.py` has the sums of the other designs.
    """
    favorable: Mapping[str, str] = field(default_factory=dict)
    """For each outcome among the keys, its favorable value as the report should state it."""
    unfavorable: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """Likewise, the people with each other value, unless the values are a yes and a no."""
    notes: tuple[Caveat, ...] = ()
    resolution: float = 0
    """The step to which the scores were rounded. 0 means that they are exact."""
    read_as: Reading | None = None
    rows_of_counts: int | None = None
    descriptions: Descriptions = field(default_factory=dict)
    controls: tuple[Control, ...] = ()
    """The last attributes are these, until an Analysis crosses them into the key "control"."""
    strata: tuple[Grouping, ...] = ()
    """The crossed controls, each with a code for every value of that key."""
    profiles: Profiles = field(default_factory=lambda: Profiles(np.zeros(1, dtype=np.intp)))
    """For each value of the key "profile", which has the amounts at their finer levels."""
    bands: NDArray[np.intp] = field(default_factory=lambda: np.zeros(1, dtype=np.intp))
    """For each of those too, its value of the key "control" plus 1."""
    amounts: Mapping[str, Amounts] = field(default_factory=dict)
    """Of each control that is balanced, for the check of odd codes."""
    weightless: tuple[Weightless, ...] = ()
    categories: tuple[str, ...] = ()
    """The names of the codes of the key "category", which has each value of the decision."""
    favorable_stands_in: bool = False
    """Nobody said which category is favorable, so the commonest is taken."""
    known_rows: int = 0
    calibration: tuple[CalibrationBin, ...] = ()
    applicants: "Tally | None" = None
    """At a later stage, the groups of everyone who entered the first."""
    recounts: Callable[[], Sequence[Recount]] = tuple
    """They are looked for only when there is a pass to try."""
    hashed: Callable[[], str] = str
    safely_hashed: Callable[[], str] = str
    """These two are set by `merged`."""

    @property
    def digest(self) -> str:
        return self.hashed()

    @property
    def safe_digest(self) -> str:
        """The digest, or one of the groups' sizes alone if trying it could expose a few people."""
        return self.safely_hashed()

    @property
    def counts(self) -> NDArray[np.int64]:
        return self.sums["count"]

    @property
    def scores(self) -> NDArray[np.float64] | None:
        """NaN where the score is missing."""
        return self.keys.get("score")

    @property
    def decisions(self) -> Outcome | None:
        return self._outcome("decision")

    @property
    def labels(self) -> Outcome | None:
        return self._outcome("label")

    def _outcome(self, role: str) -> Outcome | None:
        return Outcome(self.keys[role], self.favorable[role]) if role in self.keys else None

    def taken(self, cells: NDArray[np.intp]) -> Self:
        return replace(
            self,
            attributes=tuple(replace(each, codes=each.codes[cells]) for each in self.attributes),
            keys={role: values[cells] for role, values in self.keys.items()},
            sums={role: values[cells] for role, values in self.sums.items()},
        )

    def with_keys(self, **keys: NDArray[Any] | None) -> Self:
        """None removes a key."""
        given = {**self.keys, **keys}.items()
        return replace(self, keys={role: values for role, values in given if values is not None})

    def with_counts(self, counts: NDArray[np.int64]) -> Self:
        return replace(self, sums={**self.sums, "count": counts})
