"""Cleaned columns of groups and outcomes, as small integers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MISSING = -1


@dataclass(frozen=True, eq=False)
class Grouping:
    name: str
    groups: tuple[str, ...]
    """The groups that have people, in the order of their `name_key`, or bands in rising order."""
    codes: NDArray[np.int32]
    """For each cell of the Tally, an index into `groups`, or MISSING."""
    probable: bool = False
    """Each group has a column among the Tally's memberships, and the codes are 0 or MISSING."""
    empty: tuple[str, ...] = ()
    """The names that stand only in rows with a count of 0."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """A decision or label column."""

    values: NDArray[np.int8]
    """For each cell, 1 if favorable, 0 if not, or MISSING."""
    favorable: str
    """The favorable value, as the report should state it."""
    categories: "Grouping | None" = None
    """Each value by itself, where they are more than ways of writing yes and no."""
