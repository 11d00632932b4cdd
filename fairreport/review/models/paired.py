"""Measure several models on the same people, and bound the changes between them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.sides import MergedCells
from fairreport.engine.designs.weighted import Estimator, WeightedDesign
from fairreport.engine.outcomes import Cutoff
from fairreport.errors import InputError, option
from fairreport.records.audit import AuditRecord
from fairreport.records.disclosure import Redactor, counted_groups
from fairreport.review.models.record import (
    Candidate,
    GroupPair,
    ModelFigures,
    ModelsRecord,
    PairedChange,
    PairedChanges,
    PairShift,
    Search,
    recommendation,
    shared_alpha,
)
from fairreport.review.people import Rows
from fairreport.stats import paired
from fairreport.stats.guarded import BINS, BinnedContrast, bin_scores
from fairreport.stats.paired import (
    Statistic,
    change_in_largest,
    index_of_largest,
    significant_change,
)
from fairreport.stats.sample import Floats, Indices, sort_with_order
from fairreport.stats.weighted_distance import WeightedSample, weighted_distance

MOST_PAIRS = 1_000
_MEASURES = paired.distance, paired.rank_distance, paired.ratio_shortfall


class Pair(NamedTuple):
    """Two groups whose gap is measured under every model."""

    names: GroupPair
    own: Cohort
    other: Cohort
    either_way: bool
    """Neither was named as the reference."""


class Gaps(NamedTuple):
    """One model's gaps of each kind under one estimator, with an entry for each pair."""

    distances: list[Statistic]
    ranks: list[Statistic]
    shortfalls: list[Statistic]


def compared_pairs(rows: Rows, audit: AuditRecord) -> list[Pair]:
    """List the pairs to compare: all of them where another model could pick another reference."""
    pairs = []
    for attribute in audit.attributes:
        cohorts = rows.cohorts(attribute)
        assessed = [group.name for group in attribute.groups if group.status == "assessed"]
        for one, other in combinations(assessed, 2):
            if one == attribute.reference:
                one, other = other, one
            if attribute.reference_picked or other == attribute.reference:
                named = GroupPair(attribute=attribute.name, group=one, reference=other)
                pairs.append(Pair(named, cohorts[one], cohorts[other], attribute.reference_picked))
    if not pairs:
        raise InputError(
            "No two groups are large enough to assess, so there is no gap to compare. "
            f"Check {option('min_group_size')} and {option('reference')}."
        )
    if len(pairs) > MOST_PAIRS:
        raise InputError(
            f"The groups form {len(pairs):,} pairs, and models are compared on at most "
            f"{MOST_PAIRS:,}. Name a {option('reference')}, or pass "
            f"{option('intersections', False)}."
        )
    return pairs


class PairedDesign:
    """The rows, pairs of groups and estimators that all the models share."""

    def __init__(self, rows: Rows, pairs: Sequence[Pair] = ()) -> None:
        self.rows, self.pairs = rows, pairs
        by_pair = [rows.estimators(pair.own, pair.other) for pair in pairs]
        self.estimators: dict[str, list[Estimator | None]] = {
            name: [
                estimators.get(name, estimators.get("linear", estimators["weighted"]))
                for estimators in by_pair
            ]
            for name in dict.fromkeys(chain(*by_pair))
        }
        everyone = rows.population.everyone
        self._labeled = everyone.by_label[::-1]
        plain = WeightedDesign(everyone, 0, adjusted=False, units="unit")
        good, bad = (MergedCells.by_row(cohort, adjusted=False) for cohort in self._labeled)
        self._ranking = plain.contrast(
            (good, bad), plain.estimators(*self._labeled, None)["weighted"]
        )

    def auc(self, order: Indices, ordered: Floats) -> Statistic:
        """Estimate the AUC, given the rows in order of their scores and those sorted scores."""
        assert self._ranking
        ranks = np.empty(len(order), dtype=np.intp)
        ranks[order] = np.append(0, (ordered[1:] != ordered[:-1]).cumsum())
        return paired.auc(self._ranking, [side.select(ranks) for side in self._labeled])

    def binned(self, nodes: Floats, places: Indices) -> Callable[..., BinnedContrast]:
        """Return a function that puts a pair's scores on a grid, given each row's node."""
        design = self.rows.design

        @cache
        def merged(base: Cohort) -> MergedCells:
            return MergedCells(base, slice(None), base.select(places), adjusted=design.adjusted)

        def of_pair(
            pair: Pair, estimator: Estimator | None, *, by_person: bool = False
        ) -> BinnedContrast:
            cells = merged(pair.own.base), merged(pair.other.base)
            contrast = design.contrast(cells, estimator, by_person=by_person)
            assert contrast
            return BinnedContrast(contrast, nodes, [side.codes for side in cells])

        return of_pair

    def exact_distance(self, order: Indices, ordered: Floats, index: int) -> float:
        """Compute W₁ for the pair with this index from the scores, without a grid."""
        pair, estimator, samples = self.pairs[index], self.estimators["weighted"][index], []
        assert estimator
        for side, base in enumerate((pair.own.base, pair.other.base)):
            weights = np.zeros(len(order))
            weights[base.cells] = estimator.weights(base, side)
            samples.append(WeightedSample(ordered, weights.take(order), 1))
        return weighted_distance(samples[0], samples[1], 1)


def _grids(order: Indices, ordered: Floats) -> Iterator[tuple[Floats, Indices]]:
    """Yield nodes and each row's place: by value, and by rank, which no rescaling can change."""
    nodes, (ends,) = bin_scores(ordered)
    rises = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    starts = rises[:: -(-len(rises) // BINS)]
    for values, stops in ((nodes, ends), (ordered[starts], np.append(starts, len(ordered)))):
        places = np.empty(len(order), dtype=np.int16)  # Small, so that the scatter stays in cache.
        places[order] = np.arange(len(values), dtype=np.int16).repeat(np.diff(stops))
        yield values, places.astype(np.intp)


class MeasuredModel:
    """One model's statistics. Those of an estimator that some pair lacks are None."""

    def __init__(self, trial: PairedDesign, name: str, values: Floats, audit: AuditRecord) -> None:
        cutoff, rows = Cutoff.of(audit.outcome, audit.policy), trial.rows
        scores, favored = -values if cutoff.lower_is_better else values, cutoff.favors(values)
        ranked = sort_with_order(scores)
        grids = *_grids(*ranked), (np.arange(2.0), favored.astype(np.intp))
        binners = [trial.binned(*grid) for grid in grids]
        self.auc, self.gaps = trial.auc(*ranked), dict[str, Gaps | None]()
        for basis, estimators in trial.estimators.items():
            kinds = (
                [
                    measure(binned(*pair), partial(binned, *pair, by_person=True))
                    for pair in zip(trial.pairs, estimators, strict=True)
                ]
                for measure, binned in zip(_MEASURES, binners, strict=True)
            )
            self.gaps[basis] = Gaps(*kinds) if all(estimators) else None
        shown, estimators = self.gaps["weighted"], trial.estimators["weighted"]
        assert shown
        self.shown, index = shown, index_of_largest(shown.shortfalls)
        widest, lowest = trial.pairs[index_of_largest(shown.distances)], trial.pairs[index]
        rates = paired.favorable_rates(binners[2](lowest, estimators[index]))
        rate, other = sorted(rates) if lowest.either_way else rates
        self.distance = trial.exact_distance(*ranked, index_of_largest(shown.distances))
        weights, labels = rows.weights, rows.key("label")
        if among := counted_groups(audit):
            counted = np.zeros_like(favored)
            for group, cohort in rows.cohorts(audit.attribute(among[0])).items():
                counted[cohort.cells] |= group in among[1]
            weights = weights * counted
        right, labeled, selected = (
            float((weights * mask).sum()) for mask in (favored == labels, labels >= 0, favored)
        )
        hidden = Redactor(audit)
        self.is_withheld = any(
            hidden.of_pair(**dict(pair.names)) & {"scores", "outcomes"} for pair in (widest, lowest)
        )
        self.figures = ModelFigures(
            name=name,
            auc=self.auc.estimate,
            accuracy=_disclosable_share(
                min(right / (labeled or 1), 1), audit, {"outcomes", "errors"}
            ),
            selection_rate=_disclosable_share(
                min(selected / float(weights.sum()), 1), audit, {"outcomes"}
            ),
            distance=self.distance,
            widest=widest.names,
            rank_distance=_largest(shown.ranks),
            impact_ratio=rate / other if other else None,
        )
        if self.is_withheld:
            # The worst pair is reported whatever its size, but too coarsely to tell its sums.
            distance, ratio = self.figures.distance, self.figures.impact_ratio
            coarse = {
                "distance": float(f"{distance:.1g}"),
                "impact_ratio": ratio and round(ratio, 1),
            }
            self.figures = self.figures.model_copy(update=coarse)

    def changes(self, old: "MeasuredModel", alpha: float) -> PairedChanges:
        """Bound the change in each figure from the incumbent, `old`, to this model."""
        own, other = self.figures, old.figures

        def bounds(kind: str, widest: float) -> tuple[float, float]:
            """Compare each estimate with its own kind, and span the changes."""
            spans = (
                change_in_largest(getattr(new, kind), getattr(was, kind), alpha)
                if new and was
                else (-widest, widest)
                for new, was in zip(self.gaps.values(), old.gaps.values(), strict=True)
            )
            lows, highs = zip(*spans, strict=True)
            return max(min(lows), -widest), min(max(highs), widest)

        low, high = bounds("shortfalls", 1)
        parity = _largest(old.shown.shortfalls) - _largest(self.shown.shortfalls)
        width = 2 * max(model.shown.distances[0].reach for model in (self, old))
        exact = PairedChanges(
            auc=_change(own.auc - other.auc, *change_in_largest([self.auc], [old.auc], alpha)),
            distance=_change(self.distance - old.distance, *bounds("distances", width)),
            rank_distance=_change(own.rank_distance - other.rank_distance, *bounds("ranks", 0.5)),
            parity=_change(parity, max(-high, -1), min(-low, 1)),
        )
        if not (self.is_withheld or old.is_withheld):
            return exact
        coarse = {"distance": own.distance - other.distance, "parity": round(parity, 1)}
        return exact.model_copy(
            update={
                name: _with_estimate(getattr(exact, name), value) for name, value in coarse.items()
            }
        )

    def shifts(
        self, old: "MeasuredModel", pairs: Sequence[Pair], alpha: float
    ) -> Iterator[PairShift]:
        """Yield the pairs whose gap in ranks every estimate shows to have moved the same way."""
        for index, pair in enumerate(pairs):
            spans = [
                new
                and was
                and significant_change(new.ranks[index], was.ranks[index], alpha / len(pairs))
                for new, was in zip(self.gaps.values(), old.gaps.values(), strict=True)
            ]
            ends = [end for bounds in spans for end in bounds or (0,)]
            if min(ends) > 0 or max(ends) < 0:
                estimate = self.shown.ranks[index].estimate - old.shown.ranks[index].estimate
                change = _change(estimate, min(ends), max(ends))
                yield PairShift(**dict(pair.names), rank_distance=change)


def _disclosable_share(exact: float, audit: AuditRecord, figures: set[str]) -> float:
    """Round a share of everyone to about ten people, if it would fill in a withheld figure."""
    if all(figures.isdisjoint(entry.figures) for entry in audit.withheld):
        return exact
    steps = max(audit.rows.used // 10, 1)
    return round(exact * steps) / steps


def _largest(gaps: Sequence[Statistic]) -> float:
    return gaps[index_of_largest(gaps)].estimate


def _change(estimate: float, low: float, high: float) -> PairedChange:
    return PairedChange(estimate=estimate, low=min(low, estimate), high=max(high, estimate))


def _with_estimate(change: PairedChange, estimate: float) -> PairedChange:
    """Replace a change's estimate, keeping it within the bounds."""
    return change.model_copy(update={"estimate": min(max(estimate, change.low), change.high)})


def models_record(rows: Rows, audits: Mapping[str, AuditRecord], search: Search) -> ModelsRecord:
    """Compare each candidate with the incumbent, whose audit comes first in `audits`."""
    (first, incumbent), *others = audits.items()
    trial, alpha = (
        PairedDesign(rows, compared_pairs(rows, incumbent)),
        shared_alpha(incumbent.policy.alpha, len(others)),
    )

    def measured(name: str, audit: AuditRecord) -> MeasuredModel:
        scores = rows.of_kept(rows.scores(audit.columns.score or ""))
        return MeasuredModel(trial, name, scores, audit)

    def candidate(name: str, audit: AuditRecord) -> Candidate:
        model = measured(name, audit)
        changes, shifts = model.changes(old, alpha), tuple(model.shifts(old, trial.pairs, alpha))
        return Candidate(**dict(model.figures), audit=audit, changes=changes, shifts=shifts)

    old = measured(first, incumbent)
    candidates = tuple(candidate(*named_audit) for named_audit in others)
    return ModelsRecord(
        search=search,
        incumbent=old.figures,
        candidates=candidates,
        recommended=recommendation(candidates, search),
    )
