"""Groups that are known only by their probabilities. Every finding spans two estimates."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.evidence import Evidence
from fairreport.engine.designs.independent import Bounder, Independent
from fairreport.engine.designs.sides import Mask
from fairreport.engine.designs.weighted import Weighted
from fairreport.engine.outcomes import Question
from fairreport.engine.remembering import remembering
from fairreport.stats.designs.probable import (
    Contrast,
    Mean,
    Sums,
    area_between,
    coefficients,
    power_sums,
    symmetric,
)
from fairreport.stats.sample import Floats

_ROUNDING = 1e-9
Means = Callable[[Cohort], Mean | None]
Find = Callable[[Means], Evidence | None]


def _base(cohort: Cohort) -> tuple[Cohort, int]:
    assert cohort.share_of
    return cohort.share_of


class Probable(Independent):
    def __init__(self, everyone: Cohort, allowance: float) -> None:
        super().__init__()
        self._recovered = 1 - allowance
        self._everyone, self._certain = everyone, Weighted()
        self._sums = remembering(self._summed)
        self._totals = cache(_totals)
        self._certain_part = cache(_members)
        self._column = remembering(self._overall_column)

    @cached_property
    def _moments(self) -> Floats:
        return symmetric(np.einsum("ij->j", self._everyone.summed("moments")))

    @cached_property
    def _heavy(self) -> float:
        weight, square, cube = (
            float(self._everyone.summed(name, "count").sum())
            for name in ("weight", "square", "cube")
        )
        return (cube / square) * (weight / square)

    @cached_property
    def is_certain(self) -> bool:
        """If every probability is 0 or 1, the groups are known."""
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

    def _overall_column(self, group: int) -> Floats | None:
        return coefficients(self._moments, group)

    def _summed(self, base: Cohort, question: Question | None, origin: float = 0) -> Sums:
        """Of the answers, or without a question, of the scores less `origin`."""
        if question:
            asked, values = question.answers(base)
            values = asked & values
        else:
            asked = base.has("score")
            values = np.where(asked, base.column("score") - origin, 0)
        amounts = base.summed("memberships"), base.summed("products", "moments")
        weights, products = power_sums(asked, values, *amounts)
        whole = math.isclose(weights[0].sum(), self._moments.sum(), rel_tol=_ROUNDING)
        part = None if whole else symmetric(power_sums(asked, values, base.summed("moments"))[0][0])
        return Sums(weights[:2], np.array(list(map(symmetric, products))), self._heavy, part)

    def _spanning(
        self,
        find: Find,
        widest: tuple[float, float],
        cohorts: Sequence[Cohort],
        question: Question | None,
        origin: float = 0,
        *,
        is_ratio: bool = False,
    ) -> Evidence | None:
        """The weighted estimate, with bounds that hold for the linear one too."""
        sums = {each: self._sums(_base(each)[0], question, origin) for each in cohorts}

        def by_probability(cohort: Cohort) -> Mean | None:
            column = np.eye(len(self._moments))[_base(cohort)[1]]
            return Mean.of(sums[cohort], column, signed=False)

        def fitted_on_all(cohort: Cohort) -> Mean | None:
            return Mean.of(sums[cohort], self._column(_base(cohort)[1]), signed=True)

        def fitted_on_part(cohort: Cohort) -> Mean | None:
            if (moments := sums[cohort].part_moments) is None:
                return fitted_on_all(cohort)
            return Mean.of(sums[cohort], coefficients(moments, _base(cohort)[1]), signed=True)

        if (weighted := find(by_probability)) is None:
            return None
        nothing = Evidence(None, lambda _: widest)
        # One fit is right if the probabilities select a part of the people, and the other if the
        # groups do, as is likelier for a label.
        fits = [fitted_on_part, fitted_on_all]
        if _by_outcome(cohorts[0], question):
            fits.reverse()
        linear = find(fits[0]) or nothing
        if any(each.part_moments is not None for each in sums.values()):
            linear = _either(linear, find(fits[1]) or nothing, (-math.inf, math.inf))
        both = _either(weighted, linear, widest)
        if len(cohorts) > 1:
            both = _allowing(both, self._recovered, widest, is_ratio=is_ratio)
        return replace(both, others={"weighted": weighted, "linear": linear})

    def _distance(
        self, own: Cohort, other: Cohort, p: float, method: Bounder, deciding: bool
    ) -> Evidence | None:
        if self.is_certain:
            own, other = map(self._certain_part, (own, other))
            return self._certain.distance(own, other, p, method, deciding)
        if p != 1:
            return None
        scores = self._everyone.scored_cells[0]
        low, high = method.score_range or (float(scores[0]), float(scores[-1]))
        origin = float(scores[len(scores) // 2])

        def find(mean_of: Means) -> Evidence | None:
            first, second = mean_of(own), mean_of(other)
            if not (first and second):
                return None
            if first.sums is second.sums:
                cells = own.scored_cells[0], own.summed("memberships")
                area = area_between(*cells, first.column - second.column)
            else:
                differences = np.zeros((len(self._everyone.cells), 1))
                for cohort, column in (own, first.column), (other, -second.column):
                    amounts = np.einsum("ij,j", cohort.summed("memberships"), column)
                    differences[cohort.cells, 0] += amounts
                area = area_between(scores, differences, np.ones(1))
            return _of_area(area, Contrast(first, second, high - low))

        widest = 0, high - low if method.score_range else math.inf
        found = self._spanning(find, widest, (own, other), None, origin)
        return found and replace(
            found, pvalue=lambda limit: found.pvalue(limit) * (limit <= widest[1])
        )

    def ratio(self, question: Question, own: Cohort, other: Cohort) -> Evidence | None:
        if self.is_certain:
            return self._certain.ratio(question, *map(self._certain_part, (own, other)))

        def find(mean_of: Means) -> Evidence | None:
            first, second = mean_of(own), mean_of(other)
            return _of_ratio(Contrast(first, second, 1)) if first and second else None

        return self._spanning(find, (0, math.inf), (own, other), question, is_ratio=True)

    def gap(self, question: Question, own: Cohort, other: Cohort) -> Evidence | None:
        if self.is_certain:
            return self._certain.gap(question, *map(self._certain_part, (own, other)))

        def find(mean_of: Means) -> Evidence | None:
            first, second = mean_of(own), mean_of(other)
            return _of_gap(Contrast(first, second, 1)) if first and second else None

        return self._spanning(find, (-1, 1), (own, other), question)

    def rate(self, question: Question, cohort: Cohort) -> Evidence | None:
        if self.is_certain:
            return self._certain.rate(question, self._certain_part(cohort))

        def find(mean_of: Means) -> Evidence | None:
            mean = mean_of(cohort)
            return _of_gap(Contrast(mean, None, 1)) if mean else None

        return self._spanning(find, (0, 1), (cohort,), question)

    def effective_size(self, cohort: Cohort) -> float:
        """That of the linear estimate, which is the less certain one."""
        base, group = _base(cohort)
        column, (weights, products) = self._column(group), self._totals(base)
        if column is None or not (square := column @ products @ column):
            return 0
        return max(float(weights @ column), 0) ** 2 / float(square)


def _by_outcome(cohort: Cohort, question: Question | None) -> bool:
    if question:
        return question.name != "favorable" or question.band is not None
    return _base(cohort)[0].of_one_label


def _either(shown: Evidence, other: Evidence, widest: tuple[float, float]) -> Evidence:
    """The first estimate, with bounds and tests that hold whichever is the right one."""
    both = shown, other

    def bounds(alpha: float) -> tuple[float, float]:
        lows, highs = zip(*(each.bounds(alpha) for each in both), strict=True)
        return max(min(lows), widest[0]), min(max(highs), widest[1])

    return Evidence(
        shown.estimate,
        bounds,
        lambda limit: max(each.pvalue(limit) for each in both),
        pvalue_from_below=lambda limit: max(each.pvalue_from_below(limit) for each in both),
    )


def widened_bounds(
    low: float, high: float, recovered: float, *, is_ratio: bool
) -> tuple[float, float]:
    """Move bounds away from no gap, as if the estimate held only this share of the true gap.

    A ratio's gap is what the lower rate lacks of the higher.
    """
    if not is_ratio:
        return min(low, low / recovered), max(high, high / recovered)
    least, inverse = (1 - (1 - each) / recovered for each in (low, 1 / max(high, 1)))
    most = 1 / inverse if inverse > 0 else math.inf
    return min(low, least), most if high > 1 else high


def _allowing(
    found: Evidence, recovered: float, widest: tuple[float, float], *, is_ratio: bool
) -> Evidence:
    def bounds(alpha: float) -> tuple[float, float]:
        low, high = widened_bounds(*found.bounds(alpha), recovered, is_ratio=is_ratio)
        return max(low, widest[0]), min(high, widest[1])

    def tighter(limit: float) -> float:
        return 1 - (1 - limit) * recovered if is_ratio else limit * recovered

    return Evidence(
        found.estimate,
        bounds,
        lambda limit: found.pvalue(tighter(limit)),
        pvalue_from_below=lambda limit: found.pvalue_from_below(tighter(limit)),
    )


def _totals(base: Cohort) -> tuple[Floats, Floats]:
    products = np.einsum("ij->j", base.summed("products", "moments"))
    return np.einsum("ij->j", base.summed("memberships")), symmetric(products)


def _of_area(area: float, means: Contrast) -> Evidence:
    """The estimate runs high, so the lower bound is that of the gap in means."""

    def bounds(alpha: float) -> tuple[float, float]:
        low, high = means.bounds(alpha / 2)
        return max(low, -high, 0), area + means.bounds(alpha)[1] - means.value()

    return Evidence(area, bounds, lambda limit: means.tail(limit - area))


def _of_gap(found: Contrast) -> Evidence:
    value = found.value()
    # Only a signed estimate can really lie beyond 1. A weighted one gets there by rounding.
    shown = round(value) if abs(value - round(value)) < 1e-12 else value
    return Evidence(shown, found.bounds, lambda limit: found.tail(limit - abs(value)))


def _of_ratio(found: Contrast) -> Evidence:
    assert found.other
    estimate = max(found.own.value, 0) / found.other.value if found.other.value > 0 else None

    def from_below(limit: float) -> float:
        assert found.other
        above = found.tail(found.value(limit), limit)
        return max(above, Contrast(found.other, None, 1).tail(found.other.value))

    def pvalue(limit: float) -> float:
        return max(from_below(limit), found.tail(-found.value(1 / limit), 1 / limit))

    return Evidence(estimate, found.ratio_bounds, pvalue, pvalue_from_below=from_below)


def _members(cohort: Cohort) -> Cohort:
    """A group whose probabilities are all 0 or 1, as an ordinary weighted one."""
    group, sums = _base(cohort)[1], cohort.tally.sums
    diagonal = int(np.flatnonzero(np.equal(*np.triu_indices(sums["memberships"].shape[1])))[group])
    own = {
        "count": sums["count"],
        "weight": sums["memberships"][:, group],
        "square": sums.get("products", sums["moments"])[:, diagonal],
        "cube": sums.get("cubes", sums["memberships"])[:, group],
        "people": sums.get("heads", sums["memberships"])[:, group],
    }
    held: Mask = cohort.weights > 0
    return Cohort(replace(cohort.tally, sums=own), cohort.cells[held], cohort.parts)
