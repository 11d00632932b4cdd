"""Groups that are known only by their probabilities. Every finding spans several estimates."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.evidence import Evidence
from fairreport.engine.designs.sides import Membership, MergedCells
from fairreport.stats.guarded import Ends
from fairreport.stats.probabilities import bilinear_weights, linear_coefficients, symmetric_matrix
from fairreport.stats.sample import Floats


class Probabilities:
    """The moments of everyone's group probabilities, from which the estimators are built."""

    def __init__(self, everyone: Cohort) -> None:
        self._is_corrected = "corrected" in everyone.tally.sums
        self._moments = symmetric_matrix(np.einsum("ij->j", everyone.cell_sums("moments")))
        self._columns = [
            linear_coefficients(self._moments, group) for group in range(len(self._moments))
        ]

    @cached_property
    def is_certain(self) -> bool:
        """Whether every probability is 0 or 1, so that the groups are known."""
        return not np.triu(self._moments, 1).any()

    @property
    def shares(self) -> Floats:
        """Each group's expected share of the people."""
        return np.asarray(self._moments.sum(axis=1) / self._moments.sum())

    @property
    def strengths(self) -> Floats:
        """For each group, the mean probability of it that its own people have."""
        totals = self._moments.sum(axis=1)
        return np.asarray(np.diag(self._moments) / totals.clip(min=1e-300))

    def memberships(
        self, cells: MergedCells, group: int, *, by_outcome: bool
    ) -> dict[str, Membership | None]:
        """Return each estimator's way of counting these cells toward a group, or None if undefined.

        `by_outcome` says that a label or decision picked the cells.
        """
        unit = np.eye(len(self._moments))[group]
        columns: dict[str, Floats | None] = {"weighted": unit}
        if not self.is_certain:
            # One fit is right if the probabilities select a part of the people, and the other if
            # the groups do, as is likelier for a label.
            fits = [self._columns[group]]
            total = cells.cell_sums("memberships").sum()
            if not math.isclose(total, self._moments.sum(), rel_tol=1e-9):
                part = symmetric_matrix(cells.cell_sums("moments").sum(axis=0))
                fits.insert(by_outcome, linear_coefficients(part, group))
            columns |= zip(("linear", "refitted"), fits, strict=False)
        memberships = {name: None if c is None else Membership(c) for name, c in columns.items()}
        if self._is_corrected and not self.is_certain:
            memberships["corrected"] = Membership(unit, corrected=True)
        return memberships

    def effective_size(self, cohort: Cohort) -> float:
        """Return the effective size of the linear estimate, the less certain of the two."""
        assert cohort.probable_group
        base, column = cohort.probable_group[0], self._columns[cohort.probable_group[1]]
        sums = (base.cell_sums(*names) for names in (["memberships"], ["products", "moments"]))
        weights, products = base.cached(
            "probable totals", lambda: [np.einsum("ij->j", matrix) for matrix in sums]
        )
        if column is None or not (square := products @ bilinear_weights(column, column)):
            return 0
        return max(float(weights @ column), 0) ** 2 / float(square)


def probabilities_of(everyone: Cohort) -> Probabilities:
    """Return the Probabilities of a population, which are computed once."""
    return everyone.cached("probabilities", lambda: Probabilities(everyone))


def span_estimates(
    by_estimator: dict[str, Evidence | None], possible: Ends, allowance: float, *, is_ratio: bool
) -> Evidence | None:
    """Return the weighted estimate, with bounds that hold whichever estimator is right.

    `possible` has the lowest and the highest value that the measure can take.
    """
    if (weighted := by_estimator["weighted"]) is None:
        return None
    if len(by_estimator) == 1:
        return _envelope(possible, weighted)
    others = {
        name: evidence or Evidence(None, lambda _: possible)
        for name, evidence in by_estimator.items()
    }
    if "refitted" in others:
        others["linear"] = _envelope(
            (-math.inf, math.inf), others["linear"], others.pop("refitted")
        )
    both = _envelope(possible, weighted, others["linear"])
    parts = [_apply_allowance(both, 1 - allowance, is_ratio=is_ratio)]
    parts += [others["corrected"]] if "corrected" in others else []
    return replace(_envelope(possible, *parts), others=others)


def _envelope(possible: Ends, *parts: Evidence) -> Evidence:
    """Return the first estimate, with bounds that enclose those of all the estimates."""

    def bounds(alpha: float) -> tuple[float, float]:
        lows, highs = zip(*(part.bounds(alpha) for part in parts), strict=True)
        return max(min(lows), possible[0]), min(max(highs), possible[1])

    return replace(
        parts[0],
        bounds=bounds,
        pvalue=lambda limit: max(part.pvalue(limit) for part in parts) * (limit <= possible[1]),
        pvalue_from_below=lambda limit: max(part.pvalue_from_below(limit) for part in parts),
        unmatched=max(part.unmatched for part in parts),
    )


def widen_by_allowance(
    low: float, high: float, recovered: float, *, is_ratio: bool
) -> tuple[float, float]:
    """Move bounds away from no gap, as if the estimate held only this share of the true gap.

    A ratio's gap is what the lower rate lacks of the higher.
    """
    if not is_ratio:
        return min(low, low / recovered), max(high, high / recovered)
    least, inverse = (1 - (1 - ratio) / recovered for ratio in (low, 1 / max(high, 1)))
    most = 1 / inverse if inverse > 0 else math.inf
    return min(low, least), most if high > 1 else high


def _apply_allowance(evidence: Evidence, recovered: float, *, is_ratio: bool) -> Evidence:
    """Widen bounds and p-values, as if the estimate held only this share of the true gap."""

    def tighter(limit: float) -> float:
        return 1 - (1 - limit) * recovered if is_ratio else limit * recovered

    return replace(
        evidence,
        bounds=lambda alpha: widen_by_allowance(
            *evidence.bounds(alpha), recovered, is_ratio=is_ratio
        ),
        pvalue=lambda limit: evidence.pvalue(tighter(limit)),
        pvalue_from_below=lambda limit: evidence.pvalue_from_below(tighter(limit)),
    )
