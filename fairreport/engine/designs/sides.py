"""One side of a comparison, summed by stratum and answer. Its rates and sizes need no more."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairreport.data.tally.bins import run_starts
from fairreport.engine.cohorts import Cohort
from fairreport.engine.outcomes import Question
from fairreport.stats.designs.effective import Totals
from fairreport.stats.designs.mix import Stratified
from fairreport.stats.sample import Floats

Mask = NDArray[np.bool_]
Strata = NDArray[np.intp]


class SideSums(NamedTuple):
    """An entry for each stratum and answer that has weight."""

    strata: Strata
    answers: Floats
    people: Floats
    weights: Floats
    squares: Floats
    cubes: Floats

    @classmethod
    def of(cls, cohort: Cohort, question: Question | None, strata: Strata | None) -> "SideSums":
        """Without a question, it has those with a score, and every answer is 0."""
        asked, hits = question.answers(cohort) if question else (cohort.has("score"), False)
        places = np.zeros(len(asked), dtype=np.intp) if strata is None else 2 * strata
        places += hits
        cells = slice(None) if asked.all() else asked
        places = places[cells]
        if in_runs := strata is None and len(places) > 0:
            places = places[starts := run_starts(places)]

        def summed(amounts: Floats) -> Floats:
            # Rising scores leave long runs of one answer, which are summed far faster whole.
            runs = np.add.reduceat(amounts[cells], starts) if in_runs else amounts[cells]
            return np.asarray(np.bincount(places, runs), dtype=np.float64)

        people = summed(cohort.heads)
        sums = [people] * 3
        if cohort.weighted:
            sums = [summed(cohort.summed(name)) for name in ("weight", "square", "cube")]
        held = np.flatnonzero(sums[0])
        answers = (held % 2).astype(np.float64)
        return cls(held // 2, answers, people[held], *(each[held] for each in sums))

    def times(self, factors: Floats) -> "SideSums":
        """With each stratum's weights multiplied. A stratum whose factor is 0 is left out."""
        held = factors[self.strata] > 0
        strata, by = self.strata[held], factors[self.strata[held]]
        answers, people, weights, squares, cubes = (each[held] for each in self[1:])
        return SideSums(strata, answers, people, weights * by, squares * by**2, cubes * by**2 * by)

    def by_stratum(self, amounts: Floats, strata: int) -> Floats:
        return np.asarray(np.bincount(self.strata, amounts, strata + 1), dtype=np.float64)

    @property
    def totals(self) -> Totals:
        return Totals(*(float(each.sum()) for each in self[2:]))

    @property
    def stratified(self) -> Stratified:
        return Stratified(self.strata, self.weights, self.squares, self.answers)
