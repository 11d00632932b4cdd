"""Some rows of a table, and what their repeated values show."""

import math
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
import polars as pl

from fairreport.stats.sample import Floats, Indices, Mask

FEWEST_REPEATED = 20
_TEXTS_SEEN = 100
# The values of an ID keep to one group so many times more often than chance would.
_BEYOND_CHANCE = 3


class SampledRows:
    """Columns go by their position in the table. `codes` numbers each one's values in order."""

    def __init__(self, frame: pl.DataFrame, sizes: Mapping[int, Floats] | None = None) -> None:
        """`sizes` has the groups' rows in the whole table, if these come from all over it."""
        self._sizes = sizes or {}
        for column in (column for column in frame.get_columns() if column.dtype.is_nested()):
            frame = frame.with_columns(
                column.arr.first() if column.dtype == pl.Array else column.list.first()
            )
        self.frame, self.size = frame, len(frame)
        ranks = frame.select(pl.all().rank("dense").fill_null(0))
        self.codes = {int(c.name): c.to_numpy().astype(np.intp) for c in ranks.get_columns()}

    def matching(self, pattern: str) -> set[int]:
        """Return the columns whose first values all have this pattern."""
        texts = pl.all().cast(pl.String).str.strip_chars().replace("", None)
        found = (
            self.frame.head(_TEXTS_SEEN)
            .select(texts.str.contains(pattern).min())
            .row(0, named=True)
        )
        return {int(name) for name, matches in found.items() if matches}

    def crossed(self, positions: Sequence[int]) -> Indices:
        """Number the combinations of these columns."""
        keys = self.frame.select(pl.struct(map(str, dict.fromkeys(positions))).hash())
        return np.unique(keys.to_series().to_numpy(), return_inverse=True)[1]

    def distinct(self, position: int) -> int:
        return int(self.codes[position].max(initial=0))

    def are_unique(self, positions: Sequence[int]) -> bool:
        return self.frame.n_unique(list(map(str, positions))) == self.size

    def chance_of_a_tie(self, position: int) -> float:
        sizes = np.bincount(self.codes[position])
        return float(sizes @ (sizes - 1)) / max(self.size * (self.size - 1), 1)

    def mixed(self, keys: Indices, group: int) -> tuple[Mask, Mask]:
        """Mark the keys that repeat, and those that have rows of several groups."""
        groups, example = self.codes[group], np.zeros(keys.max(initial=0) + 1, dtype=np.intp)
        example[keys] = groups
        return np.bincount(keys) > 1, np.bincount(keys, groups != example[keys]) > 0

    def within_groups(
        self, keys: Indices, group: int, most_mixed: float = 0.05, fewest: int = FEWEST_REPEATED
    ) -> Mask | None:
        """Mark the rows whose key repeats, if keys keep to one group far more than by chance.

        A job or a branch has people of several groups, and a person is always of one.
        """
        repeated, mixed = self.mixed(keys, group)
        if repeated.sum() < fewest or mixed.sum() > most_mixed * repeated.sum():
            return None
        sizes = self._sizes.get(group, np.bincount(self.codes[group]))
        lengths, values = np.unique(np.bincount(keys)[repeated], return_counts=True)
        by_chance = values @ (1 - ((sizes / sizes.sum()) ** lengths[:, None]).sum(axis=1))
        is_telling = by_chance >= min(fewest / 2, _BEYOND_CHANCE) * (1 + mixed.sum())
        return (repeated & ~mixed)[keys] if is_telling else None

    def are_alike(self, keys: Indices, held: Mask, outcome: int, group: int | None) -> bool:
        """Whether rows with one key have like outcomes. People who share a first name do not."""
        keys, values = keys[held], self.codes[outcome][held].astype(np.float64)
        groups = keys * 0 if group is None else self.codes[group][held]
        values -= (np.bincount(groups, values) / np.bincount(groups).clip(1))[groups]
        pairs = float(np.bincount(keys) @ (np.bincount(keys) - 1))
        products = (np.bincount(keys, values) ** 2).sum() - values @ values
        # The correlation within keys must be over 0.05, and three standard errors.
        return bool(products > values.var() * max(0.05 * pairs, 3 * math.sqrt(2 * pairs)))

    def moves_a_gap(self, position: int, outcomes: Sequence[int], groups: Sequence[int]) -> bool:
        """Whether weighting by a column would move the groups' means apart, far beyond chance."""
        column = self.frame[str(position)]
        column = (
            column if column.dtype.is_numeric() else column.cast(pl.String).str.replace(",", ".")
        )
        weights = column.cast(pl.Float64, strict=False).to_numpy()
        for outcome, group in product(outcomes, groups) if (weights > 0).all() else ():
            values, codes = self.codes[outcome], self.codes[group]
            sizes = np.bincount(codes)
            shares, centered = (
                weights / np.bincount(codes, weights)[codes] - 1 / sizes[codes],
                values - (np.bincount(codes, values) / sizes.clip(1))[codes],
            )
            moves, errors = (
                np.bincount(codes, (shares * centered) ** p)[sizes >= 30] for p in (1, 2)
            )
            gaps = np.subtract.outer(moves, moves)
            if (
                gaps > np.maximum(4 * np.add.outer(errors, errors) ** 0.5, 0.1 * values.std())
            ).any():
                return True
        return False

    def are_copies(self, positions: Sequence[int], group: int) -> bool:
        """Whether most of a group's distinct rows repeat within it, as chance ties do not."""
        keys, groups = self.crossed(positions), self.codes[group]
        if (same := self.within_groups(keys, group, most_mixed=0.2)) is None:
            return False
        once = 1 / np.bincount(keys)[keys]
        return bool((np.bincount(groups, once * same) > np.bincount(groups, once) / 2).any())
