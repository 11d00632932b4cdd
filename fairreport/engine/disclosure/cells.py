"""The people of an audit in the few cells that its figures can tell apart."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairreport.data.clean.codes import MISSING
from fairreport.data.tally.bins import adder
from fairreport.data.tally.cells import Tally
from fairreport.engine.plan import Plan
from fairreport.stats.probabilities import symmetric
from fairreport.stats.sample import Floats

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Cells:
    codes: dict[Any, NDArray[Any]]
    """By role, or by an attribute's place. A missing value is MISSING."""
    people: Floats

    @classmethod
    def of(cls, plan: Plan, by: NDArray[np.int32] | None) -> "Cells":
        everyone, tally = plan.population.everyone, plan.population.tally
        decided, favored = plan.question().answers(everyone)
        codes: dict[Any, NDArray[Any]] = dict(enumerate(each.codes for each in tally.attributes))
        codes["outcome"] = np.where(decided, favored, np.int8(MISSING))
        codes |= {role: tally.keys[role] for role in ("label", "control") if role in tally.keys}
        codes |= {} if by is None else {"stratum": by}
        if tally.scores is not None:
            # Cells are in the order of their scores, with the missing last.
            edges = [*(each.low or 0 for each in plan.population.bands[1:]), np.nan]
            ends = np.diff(tally.scores.searchsorted(edges), prepend=0, append=len(tally.counts))
            codes["band"] = np.repeat(np.array([*range(len(edges)), MISSING], np.int8), ends)
        joint, span = np.zeros(len(tally.counts), dtype=np.intp), 1
        for values in codes.values():
            width = int(values.max()) + 2
            joint *= width
            joint += values + np.int8(1)
            if (span := span * width) > max(4 * len(joint), 2**16):
                distinct, joint = np.unique(joint, return_inverse=True)
                span = len(distinct)
        people = (add := adder(joint))(everyone.heads)
        held, example = np.flatnonzero(people), np.empty(len(people), dtype=np.intp)
        example[joint] = np.arange(len(joint))
        cells = cls({role: values[example[held]] for role, values in codes.items()}, people[held])
        return cells._by_probable_group(tally, add, held)

    def _by_probable_group(
        self, tally: Tally, add: Callable[[Floats], Floats], held: Indices
    ) -> "Cells":
        """A probable group has as many people as would carry its probabilities in equal parts."""
        at = next((n for n, each in enumerate(tally.attributes) if each.probable), None)
        if at is None:
            return self
        shares, moments = tally.sums["memberships"], tally.sums["moments"]
        squares = np.diag(symmetric(np.arange(moments.shape[1], dtype=np.float64))).astype(np.intp)
        people = []
        for group, square in enumerate(squares):
            columns = (
                tally.sums.get("heads", shares)[:, group],
                shares[:, group],
                moments[:, square],
            )
            heads, first, second = (add(each)[held] for each in columns)
            people.append(heads * first / np.maximum(second, 1e-300))
        codes = {role: np.tile(values, len(people)) for role, values in self.codes.items()}
        known = codes[at] != MISSING
        codes[at] = np.where(known, np.repeat(np.arange(len(people)), len(held)), MISSING)
        spread = np.tile(self.people / len(people), len(people))
        return Cells(codes, np.where(known, np.concatenate(people), spread))

    def where(self, cells: Indices, role: Any, *codes: int) -> Indices:
        """Return those of the cells that have one of the codes in a role."""
        own = self.codes[role][cells]
        return np.asarray(cells[own == codes[0] if len(codes) == 1 else np.isin(own, codes)])

    def having(self, *roles: str) -> Floats:
        """The people who have a value in each role."""
        return np.asarray(self.people * np.all([self.codes[r] != MISSING for r in roles], axis=0))
