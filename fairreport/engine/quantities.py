"""Numbers that each person has, whose means are compared between groups."""

from dataclasses import dataclass

import numpy as np

from fairreport.engine.cohorts import Cohort
from fairreport.engine.outcomes import Indicator
from fairreport.stats.guarded import Ends
from fairreport.stats.sample import Floats, Mask

Linearized = tuple[Floats, Ends]
"""Each cell's value, and the lowest and highest that one more person could have."""


@dataclass(frozen=True)
class Complete(Indicator):
    """The people who have a score and a value in the role `name`. A value that is not 0 is a 1."""

    def evaluate(self, cohort: Cohort) -> tuple[Mask, Mask]:
        return cohort.has("score", self.name), cohort.column(self.name) != 0

    def cells(self, cohort: Cohort) -> Mask | slice:
        """Select the cells that count, without a copy if that is all of them."""

        def compute() -> Mask | slice:
            held = cohort.has("score", self.name)
            return slice(None) if held.all() else held

        return cohort.cached(("complete", self.name), compute)


@dataclass(frozen=True)
class Quantity:
    """The score, as a number whose mean is taken. A subclass gives other numbers."""

    ends: Ends
    """The lowest and the highest value that a bound allows for. Values beyond are pulled in."""
    log: bool = False
    """Logarithms are taken first, and the ends are on that scale."""
    among: Indicator | None = None
    """Its eligible people are those who count. By default, all who have a score."""

    @property
    def possible(self) -> Ends:
        """The lowest and the highest that the mean can be."""
        return self.ends

    def linearized(self, cohort: Cohort, held: Mask | slice, shares: Floats) -> Linearized | None:
        """Return the values of the `held` cells, which have these shares of the group.

        A statistic that is not a mean gives its own value plus each cell's influence on it, or
        None where it is undefined.
        """
        return self.values(cohort)[held], self.ends

    def values(self, cohort: Cohort) -> Floats:
        """Return each cell's value. That of a cell which does not count may be anything."""
        scores = cohort.column("score")
        return np.asarray((np.log(scores) if self.log else scores).clip(*self.ends))
