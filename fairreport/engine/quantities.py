"""Numbers that each person has, whose means are compared between groups."""

from dataclasses import dataclass

import numpy as np

from fairreport.engine.cohorts import Cohort
from fairreport.engine.outcomes import Indicator
from fairreport.stats.guarded import Ends
from fairreport.stats.sample import Floats


@dataclass(frozen=True)
class Quantity:
    """The score, as a number whose mean is taken. A subclass gives other numbers."""

    ends: Ends
    """The lowest and the highest value that a bound allows for. Values beyond are pulled in."""
    log: bool = False
    """Logarithms are taken first, and the ends are on that scale."""
    among: Indicator | None = None
    """Its eligible people are those who count. By default, all who have a score."""

    def values(self, cohort: Cohort) -> Floats:
        """Return each cell's value. That of a cell which does not count may be anything."""
        scores = cohort.column("score")
        return np.asarray((np.log(scores) if self.log else scores).clip(*self.ends))
