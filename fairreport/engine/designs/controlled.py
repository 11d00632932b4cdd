"""Controls held equal: the reference is weighted to the group's own mix of strata."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.evidence import Evidence
from fairreport.engine.designs.independent import Bounder, Independent
from fairreport.engine.designs.sides import SideSums, Strata
from fairreport.engine.designs.weighted import Weighted, with_a_score
from fairreport.engine.outcomes import Question
from fairreport.stats.designs.effective import Cells
from fairreport.stats.sample import Floats


def _places(cohort: Cohort) -> Strata:
    if "strata" not in cohort.remembered:
        cohort.remembered["strata"] = cohort.column("control").astype(np.intp) + 1
    return np.asarray(cohort.remembered["strata"])


def by_stratum(cohort: Cohort, amounts: NDArray[Any], strata: int) -> Floats:
    """The first entry is for those with a missing control."""
    return np.bincount(_places(cohort), amounts, strata + 1).astype(np.float64)


class Controlled(Weighted):
    def __init__(self, raw: Independent, strata: int) -> None:
        super().__init__()
        self.raw, self.strata = raw, strata

    def strata_of(self, cohort: Cohort) -> Strata:
        return _places(cohort)

    def factors(
        self, own: Cohort, other: Cohort, question: Question | None
    ) -> tuple[Floats, Floats]:
        """By stratum, what each side's weights are multiplied by."""
        sides = super().sides(own, other, question)
        wanted, held = (each.by_stratum(each.weights, self.strata) for each in sides)
        held[0] = 0
        matched = (held > 0).astype(np.float64)
        return matched, np.divide(wanted, held, np.zeros_like(held), where=held > 0)

    def sides(
        self, own: Cohort, other: Cohort, question: Question | None
    ) -> tuple[SideSums, SideSums]:
        first, second = super().sides(own, other, question)
        matched, factors = self.factors(own, other, question)
        return first.times(matched), second.times(factors)

    def scored_cells(self, own: Cohort, other: Cohort) -> tuple[list[Cells], list[Strata]]:
        cells, strata = [], []
        for cohort, factors in zip((own, other), self.factors(own, other, None), strict=True):
            scores, weights, squares = with_a_score(cohort)
            places = _places(cohort)[: len(scores)]
            by = factors.take(places)
            held = slice(None) if by.all() else by > 0
            weights = weights * by
            by *= by
            by *= squares
            cells.append((scores[held], weights[held], by[held]))
            strata.append(places[held])
        return cells, strata

    def unmatched(self, own: Cohort, other: Cohort, question: Question | None) -> SideSums:
        return self.side(own, question).times(1 - self.factors(own, other, question)[0])

    def _noting(
        self, found: Evidence | None, own: Cohort, other: Cohort, question: Question | None
    ) -> Evidence | None:
        if found is None:
            return None
        # Those who lack a control already count as missing, on both sides.
        known = np.arange(self.strata + 1.0).clip(max=1)
        lost = self.unmatched(own, other, question).times(known).totals
        whole = self.side(own, question).times(known).totals
        return replace(found, unmatched=max(lost.people / whole.people, lost.weight / whole.weight))

    def _distance(
        self, own: Cohort, other: Cohort, p: float, method: Bounder, deciding: bool
    ) -> Evidence | None:
        return self._noting(super()._distance(own, other, p, method, deciding), own, other, None)

    def ratio(self, question: Question, own: Cohort, other: Cohort) -> Evidence | None:
        return self._noting(super().ratio(question, own, other), own, other, question)

    def gap(self, question: Question, own: Cohort, other: Cohort) -> Evidence | None:
        return self._noting(super().gap(question, own, other), own, other, question)
