"""People who compete on lists. Groups are compared on the same lists, and a list is one unit.

The reference is weighted to the group's mix of lists, as it is to its mix of controls. Influences
are summed by list. Those of a person who is on several lists are also summed by person, so the
variance is that of the lists plus that of such people.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.evidence import Evidence
from fairreport.engine.designs.sides import MergedCells, Units
from fairreport.engine.designs.weighted import CellPair, Estimator, WeightedDesign
from fairreport.engine.outcomes import Indicator
from fairreport.stats.balancing import Profiles
from fairreport.stats.influence import Contrast
from fairreport.stats.sample import Floats, Mask, Pair, sum_by
from fairreport.stats.weighted_rates import WeightedRates
from fairreport.tables.tally.cells import Tally
from fairreport.tables.tally.ranks import LIST
from fairreport.tables.tally.streaming import dense_ranks

# A pass needs at least this share of one of two groups to be on lists with the other.
LEAST_MEETING = 0.5


def cross_lists(tally: Tally) -> Tally:
    """Make the lists a part of the key "profile", so that they are held equal like a control."""
    if LIST not in tally.keys:
        return tally
    lists = tally.keys[LIST].astype(np.intp) + 1
    if not tally.controls:
        return replace(tally, profiles=Profiles(np.arange(lists.max() + 1))).with_keys(
            profile=lists
        )
    (strata, amounts), old = tally.profiles, tally.keys["profile"]
    lists, old = np.append(lists * (old > 0), 0), np.append(old, 0)
    profile = dense_ranks(lists * len(strata) + old)
    examples = np.zeros(profile.max() + 1, dtype=np.intp)
    examples[profile] = np.arange(len(profile))
    lists, old = lists[examples], old[examples]
    crossed = dense_ranks(lists * len(strata) + strata[old])
    profiles = Profiles(crossed, tuple(levels[old] for levels in amounts))
    return replace(tally, profiles=profiles, bands=tally.bands[old]).with_keys(profile=profile[:-1])


class ListRates(WeightedRates):
    """Two groups' rates, with bounds that allow for one more list on which all goes one way."""

    def __init__(
        self, contrast: Contrast, first: Floats, second: Floats, ranges: list[tuple[Floats, Floats]]
    ) -> None:
        """`ranges` has the lowest and highest rate that each side could have in each unit."""
        super().__init__(contrast, first, second)
        moves = []
        for shares, rate, (low, high) in zip(
            contrast.shares, (self.own, self.other), ranges, strict=True
        ):
            moves += [shares * (low - rate), shares * (high - rate)]
        self._moves = pl.DataFrame(moves).unique().to_numpy().T.reshape(2, 2, -1)

    def _reaches(self, s: float, t: float, value: float) -> Pair:
        rises = s * self._moves[0, int(s > 0)] + t * self._moves[1, int(t > 0)]
        return float(rises.max()) / self._extra.heavy[0], 0.0


class ListDesign(WeightedDesign):
    """The design in which lists are the independent units. `adjusted` holds them equal."""

    def __init__(self, everyone: Cohort, allowance: float, *, adjusted: bool) -> None:
        super().__init__(everyone, allowance, adjusted=adjusted)
        self._people = self._units
        self._units = self._lists = Units(LIST, int(everyone.column(LIST).max(initial=0)) + 1, None)

    @cached_property
    def _on_several_lists(self) -> Mask:
        """Mark the people whom no one list holds. Without `person` there are none."""
        if not self._people:
            return np.zeros(0, dtype=np.bool_)
        persons, lists = self.everyone.column("person"), self.everyone.column(LIST)
        one_of_theirs = np.zeros(self._people.size, dtype=lists.dtype)
        one_of_theirs[persons] = lists
        return np.bincount(persons, lists != one_of_theirs[persons]) > 0

    def _is_about_places(self, indicator: Indicator | None) -> bool:
        """Check whether the indicator is a place at the top, with only the lists held equal."""
        tally, is_outcome = self.everyone.tally, indicator and indicator.name == "favorable"
        return bool(is_outcome and "places" in tally.keys and not tally.controls)

    def _find_estimators(
        self, group: Cohort, reference: Cohort, indicator: Indicator | None
    ) -> dict[str, Estimator | None]:
        """Do not count as missing those who never meet the other group, unless most never do.

        On short lists chance leaves many alone with their own group, and they lose no place to the
        other. That holds only for `top`: their scores or decisions could still be the worst of all.
        """
        estimators = super()._find_estimators(group, reference, indicator)
        plain = estimators["weighted"]
        if not (plain and plain.balance and self._is_about_places(indicator)):
            return estimators
        weights = self.people(reference, indicator)[1]
        meets = plain.balance.factors[self.cells_by_value(reference.base, indicator).profiles] > 0
        if max(1 - plain.unmatched, weights[meets].sum() / weights.sum()) < LEAST_MEETING:
            return estimators
        return {name: e and e._replace(unmatched=0.0) for name, e in estimators.items()}

    def contrast(
        self, cells: CellPair, estimator: Estimator | None, *, by_person: bool = True
    ) -> Contrast | None:
        if not (estimator and (contrast := super().contrast(cells, estimator))):
            return None
        # Both sides of a list are in one unit, so what they have in common cancels by itself.
        contrast.balance = None
        if not self._on_several_lists.any():
            return contrast
        from scipy import sparse

        by_people, stacked = [], []
        for side, merged, membership in zip(
            contrast.sides, cells, estimator.memberships, strict=True
        ):
            people = merged.side(membership, self._people).people.tocsr()
            by_people.append(replace(side, people=people))
            both = sparse.vstack([side.people, people[np.flatnonzero(self._on_several_lists)]])
            stacked.append(replace(side, people=both))
        first, second = map(max, contrast.extra.heavy, Contrast(*by_people).extra.heavy)
        joint = Contrast(*stacked)
        joint.sizes, joint.extra = contrast.sizes, contrast.extra._replace(heavy=(first, second))
        return joint

    def _find_rates(
        self, indicator: Indicator, group: Cohort, reference: Cohort, name: str
    ) -> WeightedRates | None:
        turned = indicator.opposite and indicator.name == "favorable"
        favorable = replace(indicator, opposite=False) if turned else indicator
        first, second = (self.cells_by_value(c.base, favorable) for c in (group, reference))
        estimator = self.estimators(group, reference, favorable)[name]
        if not (contrast := self.contrast((first, second), estimator)):
            return None
        ranges = [(np.zeros(len(shares)), np.ones(len(shares))) for shares in contrast.shares]
        # A list has only so many places, which limits any group's rate on it.
        if name == "weighted" and self._is_about_places(indicator):
            size = self._lists.size
            misses, hits = self._weight_by_outcome[:: -1 if turned else 1]
            for side, (low, high) in zip(contrast.sides, ranges, strict=True):
                own = side.people.sum(axis=1)[:size].clip(1e-300)
                low[:size], high[:size] = 1 - misses.clip(0, own) / own, hits.clip(0, own) / own
        f, g = (1 - cells.values if turned else cells.values for cells in (first, second))
        return ListRates(contrast, f, g, ranges)

    @cached_property
    def _weight_by_outcome(self) -> list[Floats]:
        """The weight on each list that could go without a place, and that could have one.

        The rows at hand may be only a part of their list, so its own length and places count.
        """
        tally, size = self.everyone.tally, self._lists.size
        keys, lists = tally.keys, tally.keys[LIST]
        scored = np.flatnonzero(keys["places"] >= 0)
        example = np.zeros(size, dtype=np.intp)
        example[lists[scored]] = scored
        places, *parts = (keys[name][example] for name in ("places", "ahead", "tied", "behind"))
        outcomes = lists * 3 + (keys["decision"] + 1)
        weights = sum_by(outcomes, self.everyone.weights, 3 * size).reshape(size, 3)
        usual = (
            weights.sum(axis=1) / sum_by(lists, tally.counts).clip(1)
            if self.everyone.weighted
            else 1
        )
        rows = sum(parts) - places, places
        return [np.maximum(usual * rows[code], weights[:, code + 1]) for code in (0, 1)]

    def sizes(
        self, group: Cohort, reference: Cohort, indicator: Indicator | None
    ) -> tuple[float, float]:
        """Return the effective numbers of people, which say whether a figure exposes a few."""
        first, second = (self.cells_by_value(c.base, indicator) for c in (group, reference))
        estimator = self.estimators(group, reference, indicator)["weighted"]
        contrast = super().contrast((first, second), estimator, by_person=False)
        return contrast.sizes if contrast else (0, 0)

    def means(self, cohort: Cohort, columns: list[Floats]) -> list[Evidence | None]:
        """Bound a cohort's means of values from 0 to 1, each given for its scored cells."""
        assert not self.adjusted
        size = len(columns[0])
        cells = MergedCells(cohort.base, slice(size), np.arange(size), adjusted=False, join=False)
        estimators = self.estimators(cohort, cohort, None)
        contrasts = {name: self.contrast((cells, cells), e) for name, e in estimators.items()}

        def mean(values: Floats) -> Evidence | None:
            def measure(name: str) -> Evidence | None:
                if not (contrast := contrasts[name]):
                    return None
                total = contrast.sum(values, np.zeros(size))
                above, below = contrast.above(total, (1, 0)), contrast.above(total, (0, 0), -1)
                return Evidence(
                    total.value,
                    lambda alpha: (max(-below.upper(alpha), 0), min(above.upper(alpha), 1)),
                )

            return self._span_estimators(estimators, measure, (0, 1), with_allowance=False)

        return list(map(mean, columns))
