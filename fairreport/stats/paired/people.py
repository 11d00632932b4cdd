"""How the rows of a table count as evidence."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fairreport.stats.sample import Floats


@dataclass(frozen=True, eq=False)
class People:
    weights: Floats
    """Of each row, and positive."""
    persons: NDArray[np.intp] | None = None
    """Each row's person, numbered from 0, if a person can have several."""
    counted: bool = False
    """A row's weight is a number of independent people."""

    @cached_property
    def one_each(self) -> bool:
        """Every row is one person, of weight 1."""
        return self.persons is None and bool((self.weights == 1).all())

    @cached_property
    def squares(self) -> Floats:
        """Each row's weight times the whole weight of its person."""
        if self.counted or self.one_each:
            return self.weights
        if self.persons is None:
            return self.weights**2
        return np.asarray(self.weights * np.bincount(self.persons, self.weights)[self.persons])

    def total(self, rows: NDArray[np.bool_]) -> float:
        """Their weight."""
        return float(np.count_nonzero(rows) if self.one_each else self.weights[rows].sum())

    def terms(self, slopes: Floats) -> Floats:
        """Independent terms whose squares add up to the variance of Σ weight·slope."""
        if self.one_each:
            return slopes
        if self.counted:
            return np.sqrt(self.weights) * slopes
        terms = self.weights * slopes
        return (
            terms if self.persons is None else np.asarray(np.bincount(self.persons, terms), float)
        )
