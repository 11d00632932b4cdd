"""Weights, repeated people, probable groups and controls, in any combination.

Each pair of groups becomes a contrast of coefficients, from which every measure takes its bounds.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from fairreport.engine.cache import remembering
from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.evidence import Evidence
from fairreport.engine.designs.independent import (
    Bounder,
    Independent,
    gap_of_counts,
    ratio_of_counts,
)
from fairreport.engine.designs.probable import probabilities_of, spanning
from fairreport.engine.designs.sides import Membership, Merged, Units, row_weights, unseen_people
from fairreport.engine.outcomes import Question
from fairreport.stats.balancing import Balance
from fairreport.stats.clt import AnyBounds, Bounds
from fairreport.stats.guarded import Binned, Ends, grid, ranks_between, trimmed
from fairreport.stats.influence import Contrast
from fairreport.stats.rates import clopper_pearson
from fairreport.stats.sample import Floats, Indices
from fairreport.stats.weighted_distance import WeightedSample, positive, weighted_distance
from fairreport.stats.weighted_rates import Rates, Variation

# A group's share of some cells must be this many standard errors above zero to be divided by.
_SURE = 3
# Enough for every rate of one pair, so that a reference is summed only once.
_RATES_KEPT = 256
_PAIRS_KEPT = 4
_FINE_UP_TO, _COARSE_BINS = 200_000, 61
# A balance takes a few hundred bytes for each.
_PROFILES_KEPT = 2_000_000

Cells = tuple[Merged, Merged]
Samples = tuple[WeightedSample, WeightedSample]


class Estimator(NamedTuple):
    """One way of weighting two groups' rows, which serves every measure of the same people."""

    memberships: tuple[Membership | None, Membership | None]
    balance: Balance | None
    heads: tuple[float, float]
    unmatched: float
    """The share of the group, among those with every value, who have no counterpart."""
    size_cache: dict[str, Any]
    """The sizes that its first contrast computed, since that takes a pass over everyone."""

    @property
    def has_people(self) -> bool:
        return not (self.balance and self.balance.is_empty)

    @property
    def factors(self) -> tuple[Floats, Floats]:
        """By profile, what each side's weights are multiplied by."""
        assert self.balance
        return self.balance.kept, self.balance.factors

    def weights(self, base: Cohort, side: int) -> Floats:
        """Return the coefficient of each of a side's cells, up to a factor."""
        weights = row_weights(base, self.memberships[side])
        return (
            weights * self.factors[side].take(base.column("profile")) if self.balance else weights
        )


class Matched(NamedTuple):
    """One side under controls, with an entry for each profile and answer."""

    profiles: Indices
    answers: Floats
    people: Floats
    weights: Floats
    factors: Floats
    """What the weights are multiplied by. People with no counterpart have 0."""


class Weighted(Independent):
    """Estimators are named "weighted", and for probable groups also "linear" and so on."""

    def __init__(
        self, everyone: Cohort, allowance: float, *, adjusted: bool, units: str = "person"
    ) -> None:
        """`units` names the key, if the Tally has it, by which influences are summed."""
        super().__init__()
        self.everyone, self.adjusted, self._allowance = everyone, adjusted, allowance
        self._units = Units.of(everyone.tally, units)
        room = _PROFILES_KEPT // len(everyone.tally.profiles.strata)
        self.answers = remembering(self._answers, _RATES_KEPT)
        self._estimators = remembering(self._find_estimators, min(max(room, 6), _RATES_KEPT))
        self._rates = remembering(self._find_rates, _RATES_KEPT)
        self._on_grid = remembering(self._merged_on_grid, _PAIRS_KEPT)
        self.binned = remembering(self._find_binned, 3 * _PAIRS_KEPT)
        self._weighted = remembering(
            self._find_sample, _PAIRS_KEPT if adjusted else 3 * _PAIRS_KEPT
        )
        self._scores = lru_cache(_PAIRS_KEPT)(
            lambda base, gauge: gauge.gauged(base.scored_cells[0])
        )
        self._unseen = cache(partial(unseen_people, everyone))

    def _answers(self, base: Cohort, question: Question | None) -> Merged:
        """Join the cells that are asked by their answer. Without a question, those with a score."""
        if question:
            asked, hits = question.answers(base)
        else:
            asked, hits = base.has("score"), np.zeros(len(base.cells), dtype=np.bool_)
        held = slice(None) if asked.all() else asked
        return Merged(base, held, hits[held].astype(np.intp), adjusted=self.adjusted)

    def people(self, cohort: Cohort, question: Question | None) -> tuple[Floats, Floats]:
        """Return the people and the weight in each of the cells that `answers` gives."""

        def compute() -> tuple[Floats, Floats]:
            cells = self.answers(cohort.base, question)
            heads = cells.added(cohort.heads)
            return heads, cells.added(cohort.weights) if cohort.weighted else heads

        return cohort.cached(("people", question, self.adjusted), compute)

    def estimators(
        self, own: Cohort, other: Cohort, question: Question | None
    ) -> dict[str, Estimator | None]:
        """Return the estimators for the people who are asked. None is not defined for them."""
        if question and question.name == "favorable":  # Only who is asked matters.
            question = None if question.cutoff else replace(question, opposite=False)
        return self._estimators(own, other, question)

    def _find_estimators(
        self, own: Cohort, other: Cohort, question: Question | None
    ) -> dict[str, Estimator | None]:
        cells = [self.answers(cohort.base, question) for cohort in (own, other)]
        (people, weights), (others, _) = (self.people(c, question) for c in (own, other))
        if not (people.any() and others.any()):
            return {"weighted": None}

        def estimator(
            first: Membership | None, second: Membership | None, start: Estimator | None = None
        ) -> Estimator | None:
            sides = cells[0].side(first), cells[1].side(second)
            for side, membership in zip(sides, (first, second), strict=True):
                total, signed = side.coefficients.sum(), membership and membership.is_signed
                if total <= 0 or (
                    signed and total < 0.9 and total**2 < _SURE**2 * side.squares.sum()
                ):
                    return None
            balance, lost = None, 0.0
            if self.adjusted:
                balance = Balance(
                    own.tally.profiles, *sides, start=start.balance if start else None
                )
                # Those who lack a control already count as missing, on both sides.
                known = own.tally.profiles.strata[cells[0].profiles] > 0
                gone = known & (balance.kept[cells[0].profiles] == 0)
                lost = max(x[gone].sum() / (x[known].sum() or 1) for x in (people, weights))
            return Estimator((first, second), balance, (people.sum(), others.sum()), lost, {})

        if not (own.share_of and other.share_of):
            return {"weighted": estimator(None, None)}
        by_outcome = question.name != "favorable" if question else own.base.of_one_label
        ways = [
            probabilities_of(self.everyone).memberships(merged, group, by_outcome=by_outcome)
            for merged, group in zip(cells, (own.share_of[1], other.share_of[1]), strict=True)
        ]
        found: dict[str, Estimator | None] = {}
        for name in ways[0] | ways[1]:
            both = [way.get(name, way.get("linear")) for way in ways]
            found[name] = estimator(both[0], both[1], found.get("weighted")) if all(both) else None
        return found

    def contrast(
        self, cells: Cells, estimator: Estimator | None, *, by_person: bool = True
    ) -> Contrast | None:
        """Weight two groups' cells. None means that there is nobody to compare.

        Unless it is `by_person`, a person's rows are taken to be alike, which is quicker.
        """
        units = self._units if by_person else None
        if not (estimator and estimator.has_people):
            return None
        first, second = (
            replace(
                merged.side(membership, units),
                heads=heads,
                unseen=self._unseen(merged.cohort, beside.cohort),
            )
            for merged, beside, membership, heads in zip(
                cells, cells[::-1], estimator.memberships, estimator.heads, strict=True
            )
        )
        own, other = estimator.memberships
        shared = own and other and cells[0] is cells[1] and not units
        products = cells[0].products(own, other) if shared and own and other else None
        found = Contrast(
            first,
            second,
            products=products,
            balance=estimator.balance,
            copies=units and units.copies,
        )
        if units:
            if not estimator.size_cache:
                estimator.size_cache.update(sizes=found.sizes, extra=found.extra)
            found.sizes, found.extra = estimator.size_cache["sizes"], estimator.size_cache["extra"]
        return found

    def _spanning(
        self,
        estimators: dict[str, Estimator | None],
        find: Callable[[str], Evidence | None],
        widest: Ends,
        *,
        is_ratio: bool = False,
        allowing: bool = True,
    ) -> Evidence | None:
        found: dict[str, Evidence | None] = {}
        for name, estimator in estimators.items():
            own = find(name) if estimator and estimator.has_people else None
            found[name] = own and estimator and replace(own, unmatched=estimator.unmatched)
        return spanning(found, widest, self._allowance * allowing, is_ratio=is_ratio)

    def _find_rates(
        self, question: Question, own: Cohort, other: Cohort, name: str
    ) -> Rates | None:
        # The unfavorable rates are those of the same cells, with the answers turned round.
        turned = question.opposite and question.name == "favorable"
        asked = replace(question, opposite=False) if turned else question
        cells = self.answers(own.base, asked), self.answers(other.base, asked)
        contrast = self.contrast(cells, self.estimators(own, other, asked)[name])
        first, second = (1 - side.values if turned else side.values for side in cells)
        return Rates(contrast, first, second) if contrast else None

    def ratio(self, question: Question, own: Cohort, other: Cohort) -> Evidence | None:
        def find(name: str) -> Evidence | None:
            if not (rates := self._rates(question, own, other, name)):
                return None
            if counts := rates.counts:
                return ratio_of_counts(counts)
            return Evidence(
                max(rates.own, 0) / rates.other if rates.other > 0 else None,
                rates.ratio_bounds,
                lambda limit: max(rates.ratio_tail(1 / limit, swapped=s) for s in (False, True)),
                pvalue_from_below=lambda limit: rates.ratio_tail(1 / limit, swapped=True),
            )

        estimators = self.estimators(own, other, question)
        return self._spanning(estimators, find, (0, math.inf), is_ratio=True)

    def gap(self, question: Question, own: Cohort, other: Cohort) -> Evidence | None:
        def find(name: str) -> Evidence | None:
            if not (rates := self._rates(question, own, other, name)):
                return None
            return gap_of_counts(rates.counts) if rates.counts else _of_sum(rates, -1)

        return self._spanning(self.estimators(own, other, question), find, (-1, 1))

    def rate(self, question: Question, cohort: Cohort) -> Evidence | None:
        assert not self.adjusted

        def find(name: str) -> Evidence | None:
            if not (rates := self._rates(question, cohort, cohort, name)):
                return None
            if counts := rates.own_counts:
                return Evidence(rates.own, partial(clopper_pearson, *counts))
            return _of_sum(rates, 0)

        estimators = self.estimators(cohort, cohort, question)
        return self._spanning(estimators, find, (0, 1), allowing=False)

    def variation(self, question: Question, own: Cohort, other: Cohort) -> Evidence | None:
        @cache
        def merged(base: Cohort) -> Merged:
            held = base.has("decision")
            codes = base.column("category")[held].astype(np.intp)
            return Merged(base, held, codes, adjusted=self.adjusted)

        def find(name: str) -> Evidence | None:
            cells = merged(own.base), merged(other.base)
            if not (contrast := self.contrast(cells, estimators[name])):
                return None
            found = Variation(contrast, [side.codes for side in cells])
            return Evidence(min(found.distance, 1), found.bounds, found.tail)

        estimators = self.estimators(own, other, question)
        return self._spanning(estimators, find, (0, 1))

    def _merged_on_grid(
        self, own: Cohort, other: Cohort, gauge: Bounder, ends: tuple[Ends, Ends] | None
    ) -> tuple[Floats, Cells]:
        """Join two cohorts' scored cells by their node, with the scores kept within the ends."""
        scores = [self._scores(base, gauge.gauge) for base in (own, other)]
        if ends:
            scores = [values.clip(*span) for values, span in zip(scores, ends, strict=True)]
        nodes, stops = grid(*scores, bins=gauge.bins)

        def merged(base: Cohort, at: int) -> Merged:
            codes = np.arange(len(nodes)).repeat(np.diff(stops[at]))
            return Merged(base, slice(len(codes)), codes, adjusted=self.adjusted)

        first = merged(own, 0)
        return nodes, (first, first if own is other and not ends else merged(other, 1))

    def _find_binned(
        self, own: Cohort, other: Cohort, gauge: Bounder, name: str, ends: tuple[Ends, Ends] | None
    ) -> Binned | None:
        if ends and own.base is other.base:
            return self._clipped(own, other, gauge, name, ends)
        nodes, cells = self._on_grid(own.base, other.base, gauge, ends)
        contrast = self.contrast(cells, self.estimators(own, other, None)[name])
        if contrast is None:
            return None
        places = [side.codes for side in cells]
        if cells[0] is cells[1] and not self.adjusted:  # Some nodes may be of other groups alone.
            used = np.bincount(places[0], np.abs(contrast.a) + np.abs(contrast.b)) > 0
            nodes, places = nodes[used], [(used.cumsum() - 1).clip(0).take(places[0])] * 2
        return Binned(contrast, nodes, places)

    def _clipped(
        self, own: Cohort, other: Cohort, gauge: Bounder, name: str, ends: tuple[Ends, Ends]
    ) -> Binned | None:
        """Pull in two probable groups, which must keep their common cells."""
        span = min(ends[0][0], ends[1][0]), max(ends[0][1], ends[1][1])
        nodes, (cells, _) = self._on_grid(own.base, other.base, gauge, (span, span))
        contrast = self.contrast((cells, cells), self.estimators(own, other, None)[name])
        limits = np.abs(nodes - np.array(ends)[..., None]).argmin(axis=2)
        return (
            Binned(contrast, nodes, [cells.codes.clip(*at) for at in limits]) if contrast else None
        )

    def _find_sample(
        self, cohort: Cohort, gauge: Bounder, name: str, beside: Cohort | None, at: int
    ) -> WeightedSample:
        """Weight a cohort's scores. With controls that depends on the cohort `beside` it."""
        pair = (cohort, beside or cohort)[:: -1 if at else 1]
        estimators = self.estimators(pair[0], pair[1], None)
        estimator, base = estimators[name if name in estimators else "linear"], cohort.base
        assert estimator
        scores = self._scores(base, gauge)
        if name == "weighted" and not self.adjusted:
            own = cohort.distribution  # Its running sums are known already.
            if isinstance(own, WeightedSample) and own.values is scores:
                return own
        weights = estimator.weights(base, at)[: len(scores)]
        return WeightedSample(scores, weights, max(cohort.scored, 1))

    def _signed(self, own: Cohort, other: Cohort, gauge: Bounder, name: str) -> Samples:
        if not self.adjusted:
            first, second = (
                self._weighted(cohort, gauge, name, None, 0) for cohort in (own, other)
            )
            return first, second
        return self._weighted(own, gauge, name, other, 0), self._weighted(
            other, gauge, name, own, 1
        )

    def samples(
        self, own: Cohort, other: Cohort, method: Bounder, name: str = "weighted"
    ) -> Samples:
        x, y = self._signed(own, other, method.gauge, name)
        return positive(x), positive(y)

    def _point_distance(
        self, own: Cohort, other: Cohort, p: float, method: Bounder, name: str = "weighted"
    ) -> float:
        x, y = self._signed(own, other, method.gauge, name)
        if method.trim:
            x, y = (ranks_between(positive(side), method.trim, 1 - method.trim) for side in (x, y))
        return weighted_distance(x, y, p)

    def _distance(
        self, own: Cohort, other: Cohort, p: float, method: Bounder, deciding: bool
    ) -> Evidence | None:
        span, gauge = method.score_range, method.gauge
        # A fine grid by many profiles leaves a cell for each row. W_1's margin needs none.
        if (
            self.adjusted
            and len(own.cells) + len(other.cells) > _FINE_UP_TO
            and not (deciding and p != 1)
        ):
            gauge = gauge._replace(bins=_COARSE_BINS)

        def find(name: str) -> Evidence | None:
            def pulled_in(first: Ends, second: Ends) -> Binned:
                found = self.binned(own, other, method.gauge, name, (first, second))
                assert found
                return found

            bounds: AnyBounds
            if method.trim:
                x, y = self.samples(own, other, method, name)
                normal, bounds = trimmed((x, y), pulled_in, p, method.trim, span)
            elif binned := self.binned(own, other, gauge, name, None):
                shown = deciding or name == "weighted"
                exact = self._point_distance(own, other, p, method, name) if shown else None
                estimate = binned.distance(p) if exact is None else exact
                normal, bounds = binned.normal(p, estimate), binned.bounds(p, estimate, span)
            else:
                return None
            paper = _of_bounds(normal.center, Bounds.clt(normal))
            found = paper if method.name == "clt" else _of_bounds(normal.center, bounds)
            return replace(found, others={"paper": paper})

        estimators = self.estimators(own, other, None)
        widest = span[1] - span[0] if span and method.name != "clt" else math.inf
        return self._spanning(estimators, find, (0, widest))

    def is_comparable(self, own: Cohort, other: Cohort) -> bool:
        """Whether any scored people of the group have a counterpart."""
        estimator = self.estimators(own, other, None)["weighted"]
        return bool(estimator and estimator.has_people)

    def sizes(self, own: Cohort, other: Cohort, question: Question | None) -> tuple[float, float]:
        """Return the effective sizes of the two sides, which are 0 if nobody is matched."""
        cells = self.answers(own.base, question), self.answers(other.base, question)
        contrast = self.contrast(cells, self.estimators(own, other, question)["weighted"])
        return contrast.sizes if contrast else (0, 0)

    def matched(self, own: Cohort, other: Cohort, question: Question | None) -> list[Matched]:
        """Describe how the controls weight each side."""
        estimator, found = self.estimators(own, other, question)["weighted"], []
        for at, cohort in enumerate((own, other)):
            cells = self.answers(cohort.base, question)
            profiles, answers = cells.profiles, cells.values
            factors = estimator.factors[at].take(profiles) if estimator else answers * 0
            found.append(Matched(profiles, answers, *self.people(cohort, question), factors))
        return found


def _of_bounds(distance: float, bounds: AnyBounds) -> Evidence:
    return Evidence(
        distance,
        lambda alpha: (min(bounds.lower(alpha), distance), max(bounds.upper(alpha), distance)),
        bounds.pvalue,
    )


def _of_sum(rates: Rates, sign: int) -> Evidence:
    """The group's rate, plus the reference's with this sign."""
    above, below = rates.fit(1, sign), rates.fit(-1, -sign)
    return Evidence(
        rates.own + sign * rates.other,
        lambda alpha: (-below.upper(alpha), above.upper(alpha)),
        lambda limit: max(above.tail(limit), below.tail(limit)),
    )
