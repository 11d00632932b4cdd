"""Weights, repeated people, probable groups and controls, in any combination.

Each pair of groups becomes a contrast of coefficients, from which every measure takes its bounds.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from fairreport.engine.cache import cache_method
from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.evidence import Evidence
from fairreport.engine.designs.independent import (
    DistanceMethod,
    IndependentDesign,
    bounded_distance,
    gap_of_counts,
    ratio_of_counts,
)
from fairreport.engine.designs.probable import probabilities_of, span_estimates
from fairreport.engine.designs.sides import (
    Membership,
    MergedCells,
    Units,
    row_weights,
    unseen_people,
)
from fairreport.engine.outcomes import Indicator
from fairreport.engine.quantities import Linearized, Quantity
from fairreport.stats.balancing import Balance
from fairreport.stats.clt import AnyBounds, Bounds
from fairreport.stats.guarded import BinnedContrast, Ends, bin_scores, bound_trimmed, ranks_between
from fairreport.stats.influence import Contrast, ExtraPerson, PearsonFit, pearson_fit
from fairreport.stats.rates import clopper_pearson
from fairreport.stats.sample import Floats, Indices, dot
from fairreport.stats.weighted_distance import (
    WeightedSample,
    weighted_distance,
    with_positive_weights,
)
from fairreport.stats.weighted_rates import WeightedRates, WeightedVariation

# A group's share of some cells must be this many standard errors above zero to be divided by.
_LEAST_STANDARD_ERRORS = 3
# Enough for every rate of one pair, so that a reference is summed only once.
_RATES_KEPT = 256
_PAIRS_KEPT = 4
# With controls and more cells than this, the grid has fewer bins.
_FINE_UP_TO, _COARSE_BINS = 200_000, 61
# Bounds the memory of cached balances, which take a few hundred bytes for each profile.
_PROFILES_KEPT = 2_000_000

CellPair = tuple[MergedCells, MergedCells]
Samples = tuple[WeightedSample, WeightedSample]


class Estimator(NamedTuple):
    """One way of weighting two groups' rows, which serves every measure of the same people."""

    memberships: tuple[Membership | None, Membership | None]
    balance: Balance | None
    headcounts: tuple[float, float]
    unmatched: float
    """The share of the group, among those with every value, who have no counterpart."""
    size_cache: dict[str, Any]
    """The sizes that its first contrast computed, since that takes a pass over everyone."""

    @property
    def has_people(self) -> bool:
        """Whether the controls leave anybody to compare."""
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


class MatchedSide(NamedTuple):
    """One side under controls, with an entry for each profile and value of the indicator."""

    profiles: Indices
    values: Floats
    people: Floats
    weights: Floats
    factors: Floats
    """What the weights are multiplied by. People with no counterpart have 0."""


class Moments(NamedTuple):
    """One group's mean, with the sums of the squares and the cubes of its influences."""

    mean: float
    variance: float
    third: float
    ends: Ends


class WeightedDesign(IndependentDesign):
    """The design in which rows have coefficients, and bounds come from their influences.

    Its estimators are named "weighted", and for probable groups also "linear" and so on.
    """

    def __init__(
        self, everyone: Cohort, allowance: float, *, adjusted: bool, units: str = "person"
    ) -> None:
        """Set up the caches. `units` names the key, if any, by which influences are summed."""
        super().__init__()
        self.everyone, self.adjusted, self._allowance = everyone, adjusted, allowance
        self._units = Units.of(everyone.tally, units)
        capacity = _PROFILES_KEPT // len(everyone.tally.profiles.strata)
        self.cells_by_value = cache_method(self._merge_by_value, _RATES_KEPT)
        self._estimators = cache_method(self._find_estimators, min(max(capacity, 6), _RATES_KEPT))
        self._rates = cache_method(self._find_rates, _RATES_KEPT)
        self._unmerged = cache_method(self._keep_apart, _PAIRS_KEPT)
        self._moments = cache_method(self._find_moments, _RATES_KEPT)
        self._on_grid = cache_method(self._merged_on_grid, _PAIRS_KEPT)
        self.binned = cache_method(self._find_binned, 3 * _PAIRS_KEPT)
        self._weighted_sample = cache_method(
            self._find_sample, _PAIRS_KEPT if adjusted else 3 * _PAIRS_KEPT
        )
        self._scores = lru_cache(_PAIRS_KEPT)(
            lambda base, method: method.transform(base.scored_cells[0])
        )
        self._unseen = cache(partial(unseen_people, everyone))

    def _merge_by_value(self, base: Cohort, indicator: Indicator | None) -> MergedCells:
        """Merge the eligible cells by their value of the indicator. With none, merge the scored."""
        if indicator:
            eligible, hits = indicator.evaluate(base)
        else:
            eligible, hits = base.has("score"), np.zeros(len(base.cells), dtype=np.bool_)
        held = slice(None) if eligible.all() else eligible
        return MergedCells(base, held, hits[held].astype(np.intp), adjusted=self.adjusted)

    def people(self, cohort: Cohort, indicator: Indicator | None) -> tuple[Floats, Floats]:
        """Return the people and the weight in each cell, merged by the indicator's value."""

        def compute() -> tuple[Floats, Floats]:
            cells = self.cells_by_value(cohort.base, indicator)
            people = cells.add_up(cohort.headcounts)
            return people, cells.add_up(cohort.weights) if cohort.weighted else people

        return cohort.cached(("people", indicator, self.adjusted), compute)

    def estimators(
        self, group: Cohort, reference: Cohort, indicator: Indicator | None
    ) -> dict[str, Estimator | None]:
        """Return the estimators for the eligible people by name, with None for any undefined."""
        if indicator and indicator.name == "favorable":  # Only who is eligible matters.
            indicator = None if indicator.cutoff else replace(indicator, opposite=False)
        return self._estimators(group, reference, indicator)

    def _find_estimators(
        self, group: Cohort, reference: Cohort, indicator: Indicator | None
    ) -> dict[str, Estimator | None]:
        cells = [self.cells_by_value(cohort.base, indicator) for cohort in (group, reference)]
        (people, weights), (reference_people, _) = (
            self.people(c, indicator) for c in (group, reference)
        )
        if not (people.any() and reference_people.any()):
            return {"weighted": None}

        def estimator(
            first: Membership | None, second: Membership | None, start: Estimator | None = None
        ) -> Estimator | None:
            sides = cells[0].side(first), cells[1].side(second)
            for side, membership in zip(sides, (first, second), strict=True):
                total, signed = side.coefficients.sum(), membership and membership.is_signed
                if total <= 0 or (
                    signed
                    and total < 0.9
                    and total**2 < _LEAST_STANDARD_ERRORS**2 * side.squares.sum()
                ):
                    return None
            balance, lost = None, 0.0
            if self.adjusted:
                balance = Balance(
                    group.tally.profiles, *sides, start=start.balance if start else None
                )
                # Those who lack a control already count as missing, on both sides.
                known = group.tally.profiles.strata[cells[0].profiles] > 0
                unmatched = known & (balance.kept[cells[0].profiles] == 0)
                lost = max(x[unmatched].sum() / (x[known].sum() or 1) for x in (people, weights))
            return Estimator(
                (first, second), balance, (people.sum(), reference_people.sum()), lost, {}
            )

        if not (group.probable_group and reference.probable_group):
            return {"weighted": estimator(None, None)}
        by_outcome = indicator.name != "favorable" if indicator else group.base.of_one_label
        ways = [
            probabilities_of(self.everyone).memberships(merged, column, by_outcome=by_outcome)
            for merged, column in zip(
                cells, (group.probable_group[1], reference.probable_group[1]), strict=True
            )
        ]
        estimators: dict[str, Estimator | None] = {}
        for name in ways[0] | ways[1]:
            both = [way.get(name, way.get("linear")) for way in ways]
            estimators[name] = (
                estimator(both[0], both[1], estimators.get("weighted")) if all(both) else None
            )
        return estimators

    def contrast(
        self, cells: CellPair, estimator: Estimator | None, *, by_person: bool = True
    ) -> Contrast | None:
        """Weight two groups' cells, or return None if there is nobody to compare.

        Without `by_person`, a person's rows are taken to be alike, which is quicker.
        """
        units = self._units if by_person else None
        if not (estimator and estimator.has_people):
            return None
        first, second = (
            replace(
                merged.side(membership, units),
                heads=heads,
                unseen=self._unseen(merged.cohort, other_side.cohort),
            )
            for merged, other_side, membership, heads in zip(
                cells, cells[::-1], estimator.memberships, estimator.headcounts, strict=True
            )
        )
        of_group, of_reference = estimator.memberships
        products = None
        if of_group and of_reference and cells[0] is cells[1] and not units:
            products = cells[0].products(of_group, of_reference)
        contrast = Contrast(
            first,
            second,
            products=products,
            balance=estimator.balance,
            copies=units and units.copies,
        )
        if units:
            if not estimator.size_cache:
                estimator.size_cache.update(sizes=contrast.sizes, extra=contrast.extra)
            contrast.sizes = estimator.size_cache["sizes"]
            contrast.extra = estimator.size_cache["extra"]
        return contrast

    def _span_estimators(
        self,
        estimators: dict[str, Estimator | None],
        measure: Callable[[str], Evidence | None],
        possible: Ends,
        *,
        is_ratio: bool = False,
        with_allowance: bool = True,
    ) -> Evidence | None:
        """Measure with each estimator, and return bounds that span them all."""
        by_estimator: dict[str, Evidence | None] = {}
        for name, estimator in estimators.items():
            evidence = measure(name) if estimator and estimator.has_people else None
            by_estimator[name] = (
                evidence and estimator and replace(evidence, unmatched=estimator.unmatched)
            )
        return span_estimates(
            by_estimator, possible, self._allowance * with_allowance, is_ratio=is_ratio
        )

    def _find_rates(
        self, indicator: Indicator, group: Cohort, reference: Cohort, name: str
    ) -> WeightedRates | None:
        """Return the two groups' weighted rates under one estimator."""
        # The unfavorable rates are those of the same cells, with 0 and 1 swapped.
        turned = indicator.opposite and indicator.name == "favorable"
        favorable = replace(indicator, opposite=False) if turned else indicator
        cells = (
            self.cells_by_value(group.base, favorable),
            self.cells_by_value(reference.base, favorable),
        )
        contrast = self.contrast(cells, self.estimators(group, reference, favorable)[name])
        first, second = (1 - side.values if turned else side.values for side in cells)
        return WeightedRates(contrast, first, second) if contrast else None

    def ratio(self, indicator: Indicator, group: Cohort, reference: Cohort) -> Evidence | None:
        def measure(name: str) -> Evidence | None:
            if not (rates := self._rates(indicator, group, reference, name)):
                return None
            if counts := rates.counts:
                return ratio_of_counts(counts)
            return Evidence(
                max(rates.own, 0) / rates.other if rates.other > 0 else None,
                rates.ratio_bounds,
                lambda limit: max(rates.ratio_tail(1 / limit, swapped=s) for s in (False, True)),
                pvalue_from_below=lambda limit: rates.ratio_tail(1 / limit, swapped=True),
            )

        estimators = self.estimators(group, reference, indicator)
        return self._span_estimators(estimators, measure, (0, math.inf), is_ratio=True)

    def gap(self, indicator: Indicator, group: Cohort, reference: Cohort) -> Evidence | None:
        def measure(name: str) -> Evidence | None:
            if not (rates := self._rates(indicator, group, reference, name)):
                return None
            return gap_of_counts(rates.counts) if rates.counts else _bounded_sum(rates, -1)

        return self._span_estimators(self.estimators(group, reference, indicator), measure, (-1, 1))

    def rate(self, indicator: Indicator, cohort: Cohort) -> Evidence | None:
        assert not self.adjusted

        def measure(name: str) -> Evidence | None:
            if not (rates := self._rates(indicator, cohort, cohort, name)):
                return None
            if counts := rates.own_counts:
                return Evidence(rates.own, partial(clopper_pearson, *counts))
            return _bounded_sum(rates, 0)

        estimators = self.estimators(cohort, cohort, indicator)
        return self._span_estimators(estimators, measure, (0, 1), with_allowance=False)

    def mean_gap(self, quantity: Quantity, group: Cohort, reference: Cohort) -> Evidence | None:
        """Bound the group's mean of a quantity minus the reference's."""
        (low, high), estimators = (
            quantity.possible,
            self.estimators(group, reference, quantity.among),
        )
        return self._span_estimators(
            estimators,
            lambda name: self._difference(quantity, estimators[name], group, reference),
            (low - high, high - low),
        )

    def mean(self, quantity: Quantity, cohort: Cohort) -> Evidence | None:
        """Bound one cohort's mean of a quantity."""
        assert not self.adjusted
        estimators = self.estimators(cohort, cohort, quantity.among)
        return self._span_estimators(
            estimators,
            lambda name: self._difference(quantity, estimators[name], cohort, None),
            quantity.possible,
            with_allowance=False,
        )

    def _difference(
        self,
        quantity: Quantity,
        estimator: Estimator | None,
        group: Cohort,
        reference: Cohort | None,
    ) -> Evidence | None:
        """Bound the group's mean under one estimator, less the reference's if there is one."""
        # Groups that share no people and no weighting are each summed once, for all their pairs.
        apart = not (self.adjusted or self._units or group.probable_group)
        merge = self.cells_by_value if apart else self._unmerged
        cells = merge(group.base, quantity.among), merge((reference or group).base, quantity.among)
        if not (contrast := self.contrast(cells, estimator)):
            return None
        if apart:
            own = self._moments(quantity, group)
            other = self._moments(quantity, reference) if reference else Moments(0, 0, 0, (0, 0))
            return _bounded_apart(contrast.extra, own, other) if own and other else None
        first = quantity.linearized(cells[0].cohort, cells[0].held, contrast.a)
        second: Linearized | None = np.zeros(len(contrast.b)), (0, 0)
        if reference:
            second = quantity.linearized(cells[1].cohort, cells[1].held, contrast.b)
        return _bounded_difference(contrast, first, second) if first and second else None

    def _find_moments(self, quantity: Quantity, cohort: Cohort) -> Moments | None:
        """Sum a known group's values, and the squares and cubes of its rows' influences."""
        held = self.cells_by_value(cohort, quantity.among).held
        weights, squares, cubes = (
            cohort.cell_sums(name, "count")[held] for name in ("weight", "square", "cube")
        )
        shares = weights / (total := float(weights.sum()))
        if not (linearized := quantity.linearized(cohort, held, shares)):
            return None
        values, ends = linearized
        terms = (values - (mean := dot(shares, values))) / total
        squared = terms * terms
        return Moments(mean, dot(squared, squares), dot(squared * terms, cubes), ends)

    def _keep_apart(self, base: Cohort, indicator: Indicator | None) -> MergedCells:
        """Take the eligible cells without merging any."""
        held = self.cells_by_value(base, indicator).held
        codes = np.arange(len(base.cells[held]))
        return MergedCells(base, held, codes, adjusted=self.adjusted, join=False)

    def variation(self, indicator: Indicator, group: Cohort, reference: Cohort) -> Evidence | None:
        @cache
        def merged(base: Cohort) -> MergedCells:
            held = base.has("decision")
            codes = base.column("category")[held].astype(np.intp)
            return MergedCells(base, held, codes, adjusted=self.adjusted)

        def measure(name: str) -> Evidence | None:
            cells = merged(group.base), merged(reference.base)
            if not (contrast := self.contrast(cells, estimators[name])):
                return None
            variation = WeightedVariation(contrast, [side.codes for side in cells])
            return Evidence(min(variation.distance, 1), variation.bounds, variation.tail)

        estimators = self.estimators(group, reference, indicator)
        return self._span_estimators(estimators, measure, (0, 1))

    def _merged_on_grid(
        self,
        group: Cohort,
        reference: Cohort,
        method: DistanceMethod,
        ends: tuple[Ends, Ends] | None,
    ) -> tuple[Floats, CellPair]:
        """Merge two cohorts' scored cells by grid node, with the scores clipped to `ends`."""
        scores = [self._scores(base, method.transform_only) for base in (group, reference)]
        if ends:
            scores = [values.clip(*span) for values, span in zip(scores, ends, strict=True)]
        nodes, stops = bin_scores(*scores, bins=method.bins)

        def merged(base: Cohort, side: int) -> MergedCells:
            codes = np.arange(len(nodes)).repeat(np.diff(stops[side]))
            return MergedCells(base, slice(len(codes)), codes, adjusted=self.adjusted)

        first = merged(group, 0)
        return nodes, (first, first if group is reference and not ends else merged(reference, 1))

    def _find_binned(
        self,
        group: Cohort,
        reference: Cohort,
        method: DistanceMethod,
        name: str,
        ends: tuple[Ends, Ends] | None,
    ) -> BinnedContrast | None:
        """Return the contrast of two cohorts' scores on a grid, under one estimator."""
        if ends and group.base is reference.base:
            return self._clip_shared_cells(group, reference, method, name, ends)
        nodes, cells = self._on_grid(group.base, reference.base, method, ends)
        contrast = self.contrast(cells, self.estimators(group, reference, None)[name])
        if contrast is None:
            return None
        places = [side.codes for side in cells]
        if cells[0] is cells[1] and not self.adjusted:  # Some nodes may be of other groups alone.
            used = np.bincount(places[0], np.abs(contrast.a) + np.abs(contrast.b)) > 0
            nodes, places = nodes[used], [(used.cumsum() - 1).clip(0).take(places[0])] * 2
        return BinnedContrast(contrast, nodes, places)

    def _clip_shared_cells(
        self,
        group: Cohort,
        reference: Cohort,
        method: DistanceMethod,
        name: str,
        ends: tuple[Ends, Ends],
    ) -> BinnedContrast | None:
        """Clip two probable groups' scores to their ends, keeping their cells in common."""
        span = min(ends[0][0], ends[1][0]), max(ends[0][1], ends[1][1])
        nodes, (cells, _) = self._on_grid(group.base, reference.base, method, (span, span))
        contrast = self.contrast((cells, cells), self.estimators(group, reference, None)[name])
        limits = np.abs(nodes - np.array(ends)[..., None]).argmin(axis=2)
        return (
            BinnedContrast(contrast, nodes, [cells.codes.clip(*nearest) for nearest in limits])
            if contrast
            else None
        )

    def _find_sample(
        self,
        cohort: Cohort,
        method: DistanceMethod,
        name: str,
        other_side: Cohort | None,
        side: int,
    ) -> WeightedSample:
        """Weight a cohort's scores. With controls, the weights depend on the other side."""
        pair = (cohort, other_side or cohort)[:: -1 if side else 1]
        estimators = self.estimators(pair[0], pair[1], None)
        estimator, base = estimators[name if name in estimators else "linear"], cohort.base
        assert estimator
        scores = self._scores(base, method)
        if name == "weighted" and not self.adjusted:
            distribution = cohort.distribution  # Its running sums are known already.
            if isinstance(distribution, WeightedSample) and distribution.values is scores:
                return distribution
        weights = estimator.weights(base, side)[: len(scores)]
        return WeightedSample(scores, weights, max(cohort.scored, 1))

    def _signed_samples(
        self, group: Cohort, reference: Cohort, method: DistanceMethod, name: str
    ) -> Samples:
        """Return both cohorts' weighted scores, whose weights may be negative."""
        if not self.adjusted:
            first, second = (
                self._weighted_sample(cohort, method, name, None, 0)
                for cohort in (group, reference)
            )
            return first, second
        first = self._weighted_sample(group, method, name, reference, 0)
        return first, self._weighted_sample(reference, method, name, group, 1)

    def samples(
        self, group: Cohort, reference: Cohort, method: DistanceMethod, name: str = "weighted"
    ) -> Samples:
        x, y = self._signed_samples(group, reference, method.transform_only, name)
        return with_positive_weights(x), with_positive_weights(y)

    def _point_distance(
        self,
        group: Cohort,
        reference: Cohort,
        p: float,
        method: DistanceMethod,
        name: str = "weighted",
    ) -> float:
        x, y = self._signed_samples(group, reference, method.transform_only, name)
        if method.trim:
            x, y = (
                ranks_between(with_positive_weights(side), method.trim, 1 - method.trim)
                for side in (x, y)
            )
        return weighted_distance(x, y, p)

    def _distance(
        self,
        group: Cohort,
        reference: Cohort,
        p: float,
        method: DistanceMethod,
        decides_verdict: bool,
    ) -> Evidence | None:
        span, on_grid = method.score_range, method.transform_only
        # A fine grid crossed with many profiles has a cell for each row, and W_1 does not need it.
        if (
            self.adjusted
            and len(group.cells) + len(reference.cells) > _FINE_UP_TO
            and not (decides_verdict and p != 1)
        ):
            on_grid = on_grid._replace(bins=_COARSE_BINS)

        def measure(name: str) -> Evidence | None:
            def pulled_in(first: Ends, second: Ends) -> BinnedContrast:
                clipped = self.binned(
                    group, reference, method.transform_only, name, (first, second)
                )
                assert clipped
                return clipped

            bounds: AnyBounds
            if method.trim:
                x, y = self.samples(group, reference, method, name)
                normal, bounds = bound_trimmed((x, y), pulled_in, p, method.trim, span)
            elif binned := self.binned(group, reference, on_grid, name, None):
                shown = decides_verdict or name == "weighted"
                exact = self._point_distance(group, reference, p, method, name) if shown else None
                estimate = binned.distance(p) if exact is None else exact
                normal, bounds = binned.normal(p, estimate), binned.bounds(p, estimate, span)
            else:
                return None
            paper = bounded_distance(normal.center, Bounds.clt(normal))
            evidence = paper if method.name == "clt" else bounded_distance(normal.center, bounds)
            return replace(evidence, others={"paper": paper})

        estimators = self.estimators(group, reference, None)
        largest = span[1] - span[0] if span and method.name != "clt" else math.inf
        return self._span_estimators(estimators, measure, (0, largest))

    def is_comparable(self, group: Cohort, reference: Cohort) -> bool:
        """Check whether any scored people of the group have a counterpart."""
        estimator = self.estimators(group, reference, None)["weighted"]
        return bool(estimator and estimator.has_people)

    def sizes(
        self, group: Cohort, reference: Cohort, indicator: Indicator | None
    ) -> tuple[float, float]:
        """Return the effective sizes of the two sides, which are 0 if nobody is matched."""
        cells = (
            self.cells_by_value(group.base, indicator),
            self.cells_by_value(reference.base, indicator),
        )
        contrast = self.contrast(cells, self.estimators(group, reference, indicator)["weighted"])
        return contrast.sizes if contrast else (0, 0)

    def matched(
        self, group: Cohort, reference: Cohort, indicator: Indicator | None
    ) -> list[MatchedSide]:
        """Describe how the controls weight each side."""
        estimator, sides = self.estimators(group, reference, indicator)["weighted"], []
        for side, cohort in enumerate((group, reference)):
            cells = self.cells_by_value(cohort.base, indicator)
            profiles, values = cells.profiles, cells.values
            factors = estimator.factors[side].take(profiles) if estimator else values * 0
            sides.append(MatchedSide(profiles, values, *self.people(cohort, indicator), factors))
        return sides


def _bounded_sum(rates: WeightedRates, sign: int) -> Evidence:
    """Bound the group's rate plus `sign` times the reference's."""
    value = rates.own + sign * rates.other
    return _bounded_both_ways(value, rates.fit(1, sign), rates.fit(-1, -sign))


def _bounded_difference(contrast: Contrast, first: Linearized, second: Linearized) -> Evidence:
    """Bound the mean of the group's values less the mean of the reference's."""
    (f, (low, high)), (g, (second_low, second_high)) = first, second
    gap = contrast.sum(f, -g)
    above = contrast.above(gap, (high, -second_low))
    return _bounded_both_ways(gap.value, above, contrast.above(gap, (-low, second_high), -1))


def _bounded_apart(extra: ExtraPerson, own: Moments, other: Moments) -> Evidence:
    """Bound the difference of two independent means, as `_bounded_difference` would."""
    gap, variance, third = (
        own.mean - other.mean,
        own.variance + other.variance,
        own.third - other.third,
    )
    up = own.ends[1] - own.mean, other.mean - other.ends[0]
    down = own.mean - own.ends[0], other.ends[1] - other.mean
    above = pearson_fit(gap, variance, third, extra, up)
    return _bounded_both_ways(gap, above, pearson_fit(-gap, variance, -third, extra, down))


def _bounded_both_ways(value: float, above: PearsonFit, below: PearsonFit) -> Evidence:
    """Wrap the upper bounds of a value and of its negative as Evidence."""
    return Evidence(
        value,
        lambda alpha: (-below.upper(alpha), above.upper(alpha)),
        lambda limit: max(above.tail(limit), below.tail(limit)),
    )
