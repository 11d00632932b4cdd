"""The Tally: how many people share each combination of values, and the digest of that."""

import hashlib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fairreport.records.audit import CalibrationBin, Control, Descriptions
from fairreport.records.findings import Caveat
from fairreport.settings.base import name_key
from fairreport.settings.policy import FEWEST_SHOWN
from fairreport.settings.reading import Reading
from fairreport.stats.balancing import Profiles
from fairreport.stats.sample import sort_with_order
from fairreport.tables.clean.groups import MISSING, Grouping, Outcome
from fairreport.tables.table import Table
from fairreport.tables.tally.streaming import dense_ranks, run_starts
from fairreport.threads import start_in_background

_UNHASHED_PREFIXES = ("person", "row", "amount", "corrected", "products corrected")
"""The name prefixes of the keys and sums that only the bounds need. No digest covers them."""

_VERSION = b"fairreport tally 1\n"
_MISSING_SCORE = 0x7FF8000000000000  # NaN has many bit patterns, and this is the one that is hashed
_BLOCK = 2**16
_CHUNK = 1024  # Terms are added in chunks of this size, to keep the rounding error small.
_GOLDEN = 0.6180339887498949

# Each distinct score has two bits or more that no record gives, so this many cannot be guessed.
_MANY_SCORES = 32


class Amounts(NamedTuple):
    """A column's numbers in rising order, and the rows at each."""

    ordered: NDArray[np.float64]
    rows: NDArray[np.int64]

    @classmethod
    def of(cls, numbers: NDArray[np.float64], rows: NDArray[np.int64]) -> "Amounts":
        """Sort the numbers that are present and have rows."""
        held = np.flatnonzero(~np.isnan(numbers) & (rows > 0))
        order, ordered = sort_with_order(numbers[held])
        return cls(ordered, rows[held][order])


class Recount(NamedTuple):
    """Another way to count a table, to be tried because something in the table suggests it."""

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
    """A table counted into cells: parallel arrays, with an entry for each cell.

    Merging leaves one cell for each combination, sorted by score (missing scores last), then by
    the attributes and the other keys. Any selection of its cells is then in score order too.
    """

    attributes: tuple[Grouping, ...]
    keys: Mapping[str, NDArray[Any]]
    """By role, the values that tell cells apart: the score, and integers from MISSING up.

    A label of amounts is not the key "label", but the floats "actual".

    Among the integers are each row's person, and the level of each control that is an amount.
    """
    sums: Mapping[str, NDArray[Any]]
    """By role, the values that add up when cells are joined. "count" is the number of rows.

    A row of counts is as many rows. `design_rows.py` has the sums of the other designs.
    """
    favorable: Mapping[str, str] = field(default_factory=dict)
    """For each outcome among the keys, its favorable value as the report should state it."""
    unfavorable: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """Likewise, the people with each other value, unless the values are a yes and a no."""
    notes: tuple[Caveat, ...] = ()
    resolution: float = 0
    """The step to which the scores were rounded. 0 means that they are exact."""
    label_rounding: float = 0
    """The largest share by which the key "actual" was rounded."""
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
    """Finds other ways to count the table. It is called only when there is a pass to check."""
    hashed: Callable[[], str] = str
    safely_hashed: Callable[[], str] = str
    """These two compute `digest` and `safe_digest` on demand. Merging the cells sets them."""

    @property
    def digest(self) -> str:
        """The hash of the merged cells."""
        return self.hashed()

    @property
    def safe_digest(self) -> str:
        """The digest, or a hash of only the group sizes if guessing could expose a few people."""
        return self.safely_hashed()

    @property
    def counts(self) -> NDArray[np.int64]:
        return self.sums["count"]

    @property
    def scores(self) -> NDArray[np.float64] | None:
        """Each cell's score, with NaN where it is missing."""
        return self.keys.get("score")

    @property
    def decisions(self) -> Outcome | None:
        return self._outcome("decision")

    @property
    def labels(self) -> Outcome | None:
        return self._outcome("label")

    @property
    def label_role(self) -> str | None:
        """The key that holds the label, if there is one."""
        return next((role for role in ("label", "actual") if role in self.keys), None)

    def _outcome(self, role: str) -> Outcome | None:
        return Outcome(self.keys[role], self.favorable[role]) if role in self.keys else None

    def take(self, cells: NDArray[np.intp]) -> Self:
        """Select cells by their indices."""
        return replace(
            self,
            attributes=tuple(
                replace(attribute, codes=attribute.codes[cells]) for attribute in self.attributes
            ),
            keys={role: values[cells] for role, values in self.keys.items()},
            sums={role: values[cells] for role, values in self.sums.items()},
        )

    def with_keys(self, **keys: NDArray[Any] | None) -> Self:
        """Copy the tally with keys added or replaced. None removes a key."""
        given = {**self.keys, **keys}.items()
        return replace(self, keys={role: values for role, values in given if values is not None})

    def with_counts(self, counts: NDArray[np.int64]) -> Self:
        return replace(self, sums={**self.sums, "count": counts})


def digest(tally: Tally) -> str:
    """Hash cells that are merged and in the Tally's order. docs/method.md gives the layout."""
    attributes, counts, scores = tally.attributes, tally.counts, tally.scores
    sha = hashlib.sha256(_VERSION + _integer_bytes(len(counts)) + _integer_bytes(len(attributes)))
    for attribute in attributes:
        sha.update(_integer_bytes(len(attribute.groups)))
        for group in attribute.groups:
            key = name_key(group).encode()
            sha.update(_integer_bytes(len(key)) + key)
        sha.update(attribute.codes.astype("<i4", order="C", copy=False).data)
    sha.update(_integer_bytes(scores is not None))
    if scores is not None:
        for start in range(0, len(scores), _BLOCK):
            block = scores[start : start + _BLOCK] + 0.0
            bits = np.where(np.isnan(block), _MISSING_SCORE, block.view(np.int64))
            sha.update(bits.astype("<i8", copy=False).data)
    for outcome in (tally.decisions, tally.labels):
        sha.update(_integer_bytes(outcome is not None))
        if outcome is not None:
            sha.update(outcome.values.astype("i1").data)
    sha.update(counts.astype("<i8", order="C", copy=False).data)
    for role in sorted(tally.keys.keys() - {"score", "decision", "label"}):
        values = tally.keys[role]
        if values.dtype.kind == "f":
            values = np.where(np.isnan(values), _MISSING_SCORE, (values + 0.0).view(np.int64))
        sha.update(role.encode() + values.astype("<i8").tobytes())
    if roles := sorted(tally.sums.keys() - {"count"}):
        turns = np.arange(1, len(counts) + 1) * _GOLDEN
        multipliers = 1 + (turns - np.floor(turns))  # The same bits as `% 1`, which is far slower.
        for role in roles:
            sha.update(role.encode() + _checksum(tally.sums[role], multipliers))
    return f"sha256:{sha.hexdigest()}"


def _checksum(sums: NDArray[np.float64], multipliers: NDArray[np.float64]) -> bytes:
    """Condense sums to weighted totals of ten digits, for hashing.

    A sum's last digits depend on the order of its rows, so the sums are not hashed whole.
    """
    columns, starts = sums.reshape(len(sums), -1), range(0, len(sums), _CHUNK)
    parts = [
        np.einsum("i,ij", multipliers[start : start + _CHUNK], columns[start : start + _CHUNK])
        for start in starts
    ]
    return " ".join(f"{math.fsum(terms):.9e}" for terms in np.transpose(parts)).encode()


def _integer_bytes(value: int) -> bytes:
    return int(value).to_bytes(8, "little")


def merge_cells(cells: Tally) -> Tally:
    """Join equal cells, sort them, and attach the functions that compute the digests."""
    tally = _join_equal_cells(cells)
    coarse = cache(lambda: _hashed_part(tally))
    hashed = start_in_background(lambda: _digest_in_name_order(coarse()), len(tally.counts))
    safely_hashed = cache(
        lambda: (None if _has_many_scores(tally) else _digest_of_sizes(coarse())) or hashed()
    )
    return replace(tally, hashed=hashed, safely_hashed=safely_hashed)


def _join_equal_cells(cells: Tally) -> Tally:
    firsts, sums = _sum_equal_cells(cells)
    return replace(replace(cells, sums={}).take(firsts), sums=sums)


def _hashed_part(tally: Tally) -> Tally:
    """Drop the keys and sums that no digest covers, and join the cells that become equal."""
    keys, sums = (
        {name: values for name, values in named.items() if not name.startswith(_UNHASHED_PREFIXES)}
        for named in (tally.keys, tally.sums)
    )
    if tally.controls or sums.keys() != {"count"}:
        keys.pop("category", None)  # Digests under a design have never covered it.
    coarse = replace(tally, keys=keys, sums=sums)
    if _has_untied_scores(tally) or len(keys) == len(tally.keys):
        return coarse
    return _join_equal_cells(coarse)


def _has_untied_scores(tally: Tally) -> bool:
    scores = tally.scores
    return bool(scores is not None and (scores[1:] > scores[:-1]).all())


def _has_many_scores(tally: Tally) -> bool:
    scores = tally.scores
    return bool(scores is not None and np.count_nonzero(scores[1:] > scores[:-1]) >= _MANY_SCORES)


def _digest_of_sizes(tally: Tally) -> str | None:
    """Hash the groups' sizes, if some cell is small and the whole table could be guessed."""
    scores, people = tally.scores, tally.sums.get("people", tally.counts)
    if tally.applicants:  # The sizes at a later stage are the outcomes of the one before.
        return tally.applicants.digest
    if not tally.keys or people.min(initial=FEWEST_SHOWN) >= FEWEST_SHOWN:
        return None
    sizes = merge_cells(Tally(tally.attributes, {}, tally.sums))
    # A record gives each group's mean, but no count in its histogram.
    if scores is not None and len(people) - 3 * len(sizes.counts) >= 2 * _MANY_SCORES:
        return None
    return sizes.digest


def _digest_in_name_order(tally: Tally) -> str:
    """Hash merged cells, with each attribute's groups put in the order of their names."""
    by_name = tuple(map(_in_name_order, tally.attributes))
    if by_name == tally.attributes:
        return digest(tally)
    # Bands stand in numeric order, but the digest always orders groups by name.
    renamed = replace(tally, attributes=by_name)
    # Groups only break ties between scores, so without ties the cells are in order already.
    return digest(renamed) if _has_untied_scores(tally) else merge_cells(renamed).digest


def sort_order(cells: Tally) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """Return the indices that sort the cells, and along them a rank that equal cells share."""
    keys: list[NDArray[Any]] = [attribute.codes for attribute in cells.attributes]
    roles = sorted(
        cells.keys.keys() - {"score"}, key=lambda role: (role.startswith(_UNHASHED_PREFIXES), role)
    )
    keys += (cells.keys[role] for role in roles)
    order, rank = _score_order(cells)
    if not len(rank) or rank[-1] + 1 == len(rank):  # No scores are tied.
        return order, rank
    for values in keys:
        key = np.unique(values, return_inverse=True)[1] if values.dtype.kind == "f" else values
        span = int(key.max()) + 2
        if int(rank.max()) * span >= 2**62:
            rank = dense_ranks(rank)
        rank *= span
        rank += key.take(order)
        rank += 1
    if (rank[1:] < rank[:-1]).any():
        # The ranks are already in score order, which a stable sort turns to its advantage.
        within = np.argsort(rank, kind="stable")
        order = order[within]
        rank = rank[within]
    return order, rank


def _sum_equal_cells(cells: Tally) -> tuple[NDArray[np.intp], dict[str, NDArray[Any]]]:
    """Return the index of one cell of each kind that has people, in order, and that kind's sums."""
    order, rank = sort_order(cells)
    starts, sums = run_starts(rank), dict(cells.sums)
    if (order[1:] < order[:-1]).any():
        sums = {role: values.take(order, axis=0) for role, values in sums.items()}
    if len(starts) < len(order):
        order = order[starts]
        sums = {role: np.add.reduceat(values, starts, axis=0) for role, values in sums.items()}
    if sums["count"].all():
        return order, sums
    peopled = sums["count"] > 0
    return order[peopled], {role: values[peopled] for role, values in sums.items()}


def _score_order(cells: Tally) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """Return the indices that sort the scores, and along them a rank that equal scores share."""
    rank = np.zeros(len(cells.counts), dtype=np.int64)
    if cells.scores is None:
        return np.arange(len(rank)), rank
    # Infinity sorts last and, unlike NaN, equals itself.
    order, scores = sort_with_order(np.where(np.isnan(cells.scores), np.inf, cells.scores))
    np.cumsum(scores[1:] != scores[:-1], out=rank[1:])
    return order, rank


def _in_name_order(attribute: Grouping) -> Grouping:
    groups = tuple(sorted(attribute.groups, key=name_key))
    if groups == attribute.groups:
        return attribute
    codes = np.array([*map(groups.index, attribute.groups), MISSING], dtype=np.int32)
    return Grouping(attribute.name, groups, codes[attribute.codes])
