"""A repair of scores, fitted on some people and applied to others."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fairreport.data.clean.codes import MISSING
from fairreport.data.clean.groups import lookalike_key
from fairreport.data.tally.cells import Tally
from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.independent import Bounder
from fairreport.engine.designs.weighted import Weighted
from fairreport.engine.partitions import partition
from fairreport.records.base import crossed
from fairreport.stats.barycenter import Barycenter, Floats, RepairMethod, partly_repaired
from fairreport.stats.sample import Sample
from fairreport.stats.transport.weighted import AnySample

Map = Callable[[Floats, Floats | None], Floats]
"""From scores, and the draws that split their ties, to their targets."""
_COUNTS = 1e12


@dataclass(frozen=True, eq=False)
class Repaired:
    """Each person's score and its target. Those whom the repair cannot reach keep their score."""

    scores: Floats
    targets: Floats
    draws: Floats
    ungrouped: int
    """People with a score and no known group."""
    unfitted: dict[str, int]
    """The size of each group that the repair was not fitted on."""

    def at(self, amount: float, method: RepairMethod) -> Floats:
        return partly_repaired(self.scores, self.targets, amount, method, self.draws)


def repair_scores(
    fitted: Tally, people: Tally, random: np.random.RandomState, *, split_ties: bool = True
) -> Repaired:
    """With several attributes, each combination of groups is repaired, and so each group is."""
    maps = _fitted_maps(fitted)
    scores = np.full(len(people.counts), np.nan) if people.scores is None else people.scores
    ranks, draws = random.random_sample((2, len(scores)))
    targets, unfitted, grouped = scores.copy(), {}, 0
    for names, rows in _rows_by_group(people, ~np.isnan(scores)):
        grouped, parts_of_target = grouped + len(rows), []
        for parts, share in _memberships(people, names, rows):
            moved = scores[rows]
            if found := maps.get(tuple(map(lookalike_key, parts))):
                moved = found(moved, ranks[rows] if split_ties else None)
            else:
                unfitted[crossed(parts)] = len(rows)
            parts_of_target.append((share, moved))
        shares, moves = zip(*parts_of_target, strict=True)
        # Rounding in the sum must not carry a score past the end of its range.
        total = sum(share * moved for share, moved in zip(shares, moves, strict=True))
        targets[rows] = np.clip(total, np.min(moves, axis=0), np.max(moves, axis=0))
    return Repaired(scores, targets, draws, int((~np.isnan(scores)).sum()) - grouped, unfitted)


def _fitted_maps(fitted: Tally) -> dict[tuple[str, ...], Map]:
    """Map each group onto the barycenter, or with controls onto its like in the largest group."""
    everyone = Cohort(fitted, np.arange(len(fitted.counts)))
    cohorts = [each for each in partition(everyone, fitted.attributes).cohorts if each.scored]
    keys = [tuple(map(lookalike_key, cohort.parts)) for cohort in cohorts]
    if not fitted.controls:
        weight = float(everyone.weights.sum())
        center = Barycenter([_counted(cohort.distribution, weight) for cohort in cohorts])
        return {key: partial(center.targets, at) for at, key in enumerate(keys)}
    design, plain = Weighted(everyone, 0, adjusted=True), Bounder("", None, 0)
    largest, maps = max(cohorts, key=lambda cohort: cohort.people), dict[tuple[str, ...], Map]()
    for key, cohort in zip(keys, cohorts, strict=True):
        if cohort is largest:
            maps[key] = lambda scores, _: scores
        elif design.is_comparable(cohort, largest):
            both = [_counted(s, s.weights.sum()) for s in design.samples(cohort, largest, plain)]
            maps[key] = partial(Barycenter(both, (0, 1)).targets, 0)
    return maps


def _counted(sample: AnySample, weight: float) -> Sample:
    """Turn weights into whole counts, fine enough that so much weight loses nothing by it."""
    if isinstance(sample, Sample):
        return sample
    counts = np.ceil(sample.weights * (_COUNTS / weight)).astype(np.int64)
    return Sample.from_sorted(sample.values, counts)


def _memberships(
    people: Tally, names: tuple[str, ...], rows: NDArray[np.intp]
) -> Iterator[tuple[tuple[str, ...], Floats | float]]:
    """Yield the groups that these rows may be in, with the probability of each."""
    at = next((at for at, attribute in enumerate(people.attributes) if attribute.probable), None)
    if at is None:
        yield names, 1.0
        return
    shares = people.sums["memberships"][rows]
    for name, column in zip(people.attributes[at].groups, shares.T, strict=True):
        yield (*names[:at], name, *names[at + 1 :]), column / shares.sum(axis=1)


def _rows_by_group(
    people: Tally, usable: NDArray[np.bool_]
) -> list[tuple[tuple[str, ...], NDArray[np.intp]]]:
    codes = np.array([attribute.codes for attribute in people.attributes])
    rows = np.flatnonzero(usable & (codes != MISSING).all(axis=0))
    rows = rows[np.lexsort(codes[:, rows])]
    starts = np.flatnonzero(np.diff(codes[:, rows]).any(axis=0)) + 1
    return [
        (tuple(each.groups[each.codes[own[0]]] for each in people.attributes), own)
        for own in np.split(rows, starts)
        if len(own)
    ]
