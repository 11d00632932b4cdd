"""The Tally: how many people share each combination of groups, score, decision and label."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairreport.records.caveats import Caveat

MISSING = -1


@dataclass(frozen=True, eq=False)
class Attribute:
    name: str
    groups: tuple[str, ...]
    """The groups that have people, in the order of their `name_key`, or bands in rising order."""
    codes: NDArray[np.int32]
    """For each cell of the Tally, an index into `groups`, or MISSING."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """A decision or label column."""

    values: NDArray[np.int8]
    """For each cell, 1 if favorable, 0 if not, or MISSING."""
    favorable: str
    """The favorable value, as the report should state it."""


@dataclass(frozen=True, eq=False)
class Tally:
    """Parallel arrays, one entry for each distinct combination, in one canonical order.

    Cells are sorted by score, missing scores last, then by attribute codes, decision and label.
    So any selection of cells is already in score order.
    """

    attributes: tuple[Attribute, ...]
    counts: NDArray[np.int64]
    scores: NDArray[np.float64] | None
    """NaN where the score is missing."""
    decisions: Outcome | None
    labels: Outcome | None
    digest: str
    notes: tuple[Caveat, ...] = ()
    resolution: float = 0
    """The step to which the scores were rounded. 0 means that they are exact."""
