"""The search: screen every subgroup, confirm the best, take its gap out, and look again.

A gap is reported only if the engine's bounds show it, at alpha shared among all the tests that
could have been reported. So the screen and the order of the search can cost power, and no more.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import special

from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.evidence import relative_gap
from fairreport.engine.plan import Plan
from fairreport.engine.population import Population
from fairreport.review.scan.candidates import (
    PEOPLE,
    Candidate,
    Family,
    shortfalls,
    without_gaps,
)
from fairreport.review.scan.measures import Criterion
from fairreport.review.scan.record import Sensitivity, Subgroup, SubgroupGap, Trait
from fairreport.stats.probabilities import symmetric_matrix
from fairreport.stats.sample import Floats, Indices, Mask
from fairreport.tables.tally.ranks import LIST

MOST_SUBGROUPS = 8
# How many subgroups are put to the engine at each step, and how near to a gap they must screen.
_TRIES, _PROMISING = 10, 0.8
_POWER = 0.8
# The sensitivity is stated for the subgroup that is nearest to this share of the people.
_TYPICAL_SHARE = 0.1


class ProbablePair(NamedTuple):
    """A group known by its probability and the one that it is compared with, by their columns."""

    columns: tuple[int, int]
    traits: tuple[Trait, Trait]


class Found(NamedTuple):
    """A subgroup's record, with the combinations on its two sides."""

    record: Subgroup
    sides: tuple[Mask, Mask]
    strength: float
    """The largest gap that is shown, in standard deviations."""


class Search:
    """The search among the known groups, or for one probable group."""

    def __init__(
        self,
        plan: Plan,
        criteria: Sequence[Criterion],
        families: Sequence[Family],
        combination: Indices,
        excluded: Sequence[set[Trait]],
        probable: ProbablePair | None = None,
    ) -> None:
        """Sum each measure by `combination`, which numbers each cell's groups."""
        self.plan, self.criteria, self.families = plan, criteria, families
        self.combination, self.excluded, self.probable = combination, excluded, probable
        self.everyone = np.ones(combination.max() + 1, dtype=np.bool_)
        self.sums = {criterion: self._sums(criterion) for criterion in criteria}

    def _sums(self, criterion: Criterion) -> tuple[Floats, Floats | None]:
        """Sum a measure by combination, turned so that less is worse, for one or both sides."""
        everyone = self.plan.population.everyone
        counted, values = criterion.values(everyone)
        strata = np.zeros(len(values), dtype=np.intp)
        if everyone.tally.controls:
            counted, strata = counted & everyone.has("control"), everyone.column("control") + 1
        if LIST in everyone.tally.keys:
            strata = everyone.tally.profiles.strata[everyone.column("profile")]
        weights = everyone.weights * counted
        means = np.bincount(strata, weights * values) / np.bincount(strata, weights).clip(1e-300)
        values = criterion.better * (values - means[strata])
        values /= math.sqrt(weights @ values**2 / (weights.sum() or 1)) or 1

        def add(cohort: Cohort, squares: Floats, shared: Floats | float) -> Floats:
            weights = cohort.weights
            rows = (
                cohort.headcounts,
                weights,
                weights * values,
                weights * values**2,
                squares,
                shared,
            )
            return np.array([np.bincount(self.combination, row * counted) for row in rows])

        if not self.probable:
            return add(everyone, everyone.cell_sums("square", "count"), 0), None
        products, columns = everyone.cell_sums("products", "moments"), self.probable.columns
        places = symmetric_matrix(np.arange(products.shape[1], dtype=np.float64)).astype(np.intp)
        own, other = (
            add(
                replace(everyone, probable_group=(everyone, column)),
                products[:, places[column, column]],
                products[:, places[columns]],
            )
            for column in columns
        )
        return own, other

    def _headcounts(self, family: Family, criterion: Criterion) -> Floats:
        """Count the people in each subgroup, and on its other side."""
        own, partner = self.sums[criterion]
        sides = family.sides(own[[PEOPLE]], None if partner is None else partner[[PEOPLE]])
        return np.concatenate(sides).round(6)

    @cached_property
    def testable(self) -> dict[Family, Mask]:
        """By family, measure and subgroup, whether both sides have enough people."""
        least = self.plan.policy.min_group_size
        return {
            family: np.array([self._headcounts(family, c).min(0) >= least for c in self.criteria])
            for family in self.families
        }

    def run(self, alpha: float) -> Iterator[Found]:
        """Yield the distinct subgroups that are shown to be worse off, by bounds at `alpha`."""
        explained: list[tuple[Mask, Mask]] = []
        taken = ~self.everyone
        for _ in range(2 * MOST_SUBGROUPS):
            for candidate in self._promising(explained, taken, alpha):
                own, other = candidate.masks(len(taken))
                other = own if self.probable else other
                # A further finding needs a gap without those found, or a deeper one among them.
                parents = [parent for parent, _ in explained if not (own & ~parent).any()]
                pools = (parents or [~taken]) if explained else []
                if not all(self._gaps(own & pool, other & pool, alpha) for pool in pools):
                    continue
                if found := self._confirm(candidate, own, other, alpha):
                    yield found
                elif not explained:
                    continue
                explained.append((own, other))
                taken = taken | own
                break
            else:
                return

    def _screen(self, family: Family, criterion: Criterion, pool: Mask) -> Floats:
        """Return each subgroup's shortfall among the people of a pool."""
        own, partner = self.sums[criterion]
        return shortfalls(*family.sides(own * pool, None if partner is None else partner * pool))

    def _promising(
        self, explained: Sequence[tuple[Mask, Mask]], taken: Mask, alpha: float
    ) -> Iterator[Candidate]:
        """Yield the subgroups that best explain the gap that is left, simpler ones first."""
        ranked, least = [], -_PROMISING * special.ndtri(alpha)
        left = {
            criterion: without_gaps(sums, explained)
            for criterion, (sums, _) in self.sums.items()
            if explained and not self.probable
        }
        for family, testable in self.testable.items():
            best = np.zeros(testable.shape[1])
            nested = [
                family.totals(np.array([~parent], np.float64))[0][0] == 0 for parent, _ in explained
            ]
            for criterion, allowed in zip(self.criteria, testable, strict=True):
                shortfall = self._screen(family, criterion, ~taken)
                if left:
                    remains = (shortfall >= least) | np.any(nested, axis=0)
                    for (parent, _), inside in zip(explained, nested, strict=True):
                        remains &= ~inside | (self._screen(family, criterion, parent) >= least)
                    shortfall = shortfalls(*family.sides(left[criterion], None)) * remains
                best = np.maximum(best, shortfall * allowed)
            places = np.flatnonzero(best >= least)
            # Rounded, so that the order in which an engine adds rows cannot break a tie.
            merits = (best[places] ** 2 - family.costs[places]).round(4)
            allowed_places = (
                (-merits[index], Candidate(family, int(places[index])))
                for index in np.argsort(-merits, kind="stable")
                if not self._is_excluded(Candidate(family, int(places[index])))
            )
            ranked += [entry for _, entry in zip(range(_TRIES), allowed_places, strict=False)]
        ranked.sort(key=lambda entry: entry[0])
        return (candidate for _, candidate in ranked[:_TRIES])

    def _who(self, candidate: Candidate, side: int = 0) -> tuple[Trait, ...]:
        return ((self.probable.traits[side],) if self.probable else ()) + candidate.traits[0]

    def _is_excluded(self, candidate: Candidate) -> bool:
        return any(traits <= set(self._who(candidate)) for traits in self.excluded)

    def _compared(self, own: Mask, other: Mask) -> tuple[Plan, Cohort, Cohort]:
        """Return two sides as cohorts, with a plan whose caches go when they do."""
        tally = self.plan.population.tally

        def cohort(combinations: Mask) -> Cohort:
            # With a name, a person counts in full however few of their rows are here.
            return Cohort(tally, np.flatnonzero(combinations[self.combination]), ("subgroup",))

        plan, base = replace(self.plan, population=Population(tally)), cohort(own)
        if not self.probable:
            return plan, base, cohort(other)
        first, second = (replace(base, probable_group=(base, c)) for c in self.probable.columns)
        return plan, first, second

    def _gaps(
        self, own: Mask, other: Mask, alpha: float, tested: Sequence[Criterion] = ()
    ) -> list[tuple[float, SubgroupGap]]:
        """Bound the `tested` measures, and return the gaps that are shown with their strengths.

        With none named, stop at the first measure that shows a gap.
        """
        plan, *sides = self._compared(own, other)
        shown = []
        for criterion in tested or self.criteria:
            if not (evidence := criterion.evidence(plan, *sides)):
                continue
            bounds = criterion.bounds(plan, evidence, alpha)
            if not criterion.shortfall(bounds) > 0:
                continue
            gap = criterion.gap(evidence, bounds)
            if not (self.probable or plan.setup.columns.holds_equal or criterion.is_log):
                gap = gap.model_copy(update={"levels": tuple(map(criterion.level, sides))})
            if min(side.base.effective_size for side in sides) < plan.policy.fewest_shown:
                gap = without_figures(gap)
            unit = criterion.level(sides[1]) if criterion.is_ratio else 1
            shown.append((criterion.shortfall(bounds) * unit / self._spread(criterion), gap))
            if not tested:
                break
        return shown

    def _spread(self, criterion: Criterion) -> float:
        """Return the standard deviation of a measure's values among everyone."""
        everyone = self.plan.population.everyone
        counted, values = criterion.values(everyone)
        deviations = (values - criterion.level(everyone)) ** 2
        return math.sqrt(np.average(deviations, weights=everyone.weights * counted)) or 1

    def _confirm(self, candidate: Candidate, own: Mask, other: Mask, alpha: float) -> Found | None:
        """Compare a whole subgroup with its other side, on each measure that was counted."""
        testable = self.testable[candidate.family][:, candidate.place]
        tested = [c for c, allowed in zip(self.criteria, testable, strict=True) if allowed]
        if not (shown := self._gaps(own, other, alpha, tested)):
            return None
        record = Subgroup(
            who=self._who(candidate),
            among=candidate.traits[1],
            against=self._who(candidate, 1) if self.probable else (),
            people=self._compared(own, other)[1].people,
            gaps=tuple(sorted((gap for _, gap in shown), key=lambda gap: not gap.beyond_limit)),
        )
        return Found(record, (own, other), round(max(strength for strength, _ in shown), 9))

    def sensitivity(self, alpha: float) -> Iterator[Sensitivity]:
        """Work out from one typical subgroup's bounds how large a gap could have been missed."""
        for index, criterion in enumerate(self.criteria):
            if criterion.name not in ("impact_ratio", "mean_score"):
                continue
            typical, options = _TYPICAL_SHARE * self.plan.population.everyone.people, []
            for family, testable in self.testable.items():
                if not family.among and len(places := np.flatnonzero(testable[index])):
                    people = self._headcounts(family, criterion)[0, places]
                    misses = np.abs(np.log(people / typical))
                    options.append((misses.min(), Candidate(family, int(places[misses.argmin()]))))
            if not options:
                continue
            candidate = min(options, key=lambda option: option[0])[1]
            plan, group, other = self._compared(*candidate.masks(len(self.everyone)))
            if evidence := criterion.evidence(plan, group, other, as_gap=True):
                bound = criterion.bounds(plan, evidence, alpha)[criterion.better > 0]
                margin = abs(bound - (evidence.estimate or 0))
                gap = margin * float(1 - special.ndtri(_POWER) / special.ndtri(alpha))
                gap = relative_gap(gap) if criterion.is_log else gap
                if 0 < gap < math.inf:
                    rough = float(f"{gap:.2g}")
                    yield Sensitivity(measure=criterion.name, people=group.people, gap=rough)


def worst_first(found: Sequence[Found]) -> list[Found]:
    """Rank subgroups by their bounds, without those who are only where two others overlap."""

    def lies_in(inner: Found, outer: Found) -> bool:
        return not (outer.record.against or (inner.sides[0] & ~outer.sides[0]).any())

    def is_overlap(subgroup: Found) -> bool:
        parents = [other for other in found if other is not subgroup and lies_in(subgroup, other)]
        if subgroup.record.beyond_limit and not any(p.record.beyond_limit for p in parents):
            return False
        return any(not (lies_in(a, b) or lies_in(b, a)) for a, b in combinations(parents, 2))

    distinct = (subgroup for subgroup in found if not is_overlap(subgroup))
    return sorted(distinct, key=lambda kept: (not kept.record.beyond_limit, -kept.strength))


def without_figures(gap: SubgroupGap) -> SubgroupGap:
    return gap.model_copy(update=dict.fromkeys(("estimate", "interval", "levels")))
