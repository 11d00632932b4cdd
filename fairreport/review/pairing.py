"""Several models' scores of the same people, to their figures and paired bounds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fairreport.engine.outcomes import Cutoff
from fairreport.errors import InputError, option
from fairreport.records.audit import AuditRecord
from fairreport.records.reviews.models import (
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
from fairreport.records.withholding import Hidden, counted_groups
from fairreport.review.rows import Rows
from fairreport.stats.paired import measures
from fairreport.stats.paired.bounds import Statistic, change_in_largest, shown_change, worst
from fairreport.stats.paired.measures import Codes, Grid, Scores, Spread
from fairreport.stats.paired.people import People
from fairreport.stats.sample import Floats

MOST_PAIRS = 1_000


class Pair(NamedTuple):
    names: GroupPair
    group: int
    reference: int
    either_way: bool
    """Neither was named as the reference."""


@dataclass(frozen=True)
class Trial:
    """What all the models share."""

    people: People
    labels: Codes
    """0 or 1, and 2 where it is not known."""
    groups: Mapping[str, tuple[Codes, int]]
    """By attribute, each row's group and the number of groups."""
    pairs: Sequence[Pair]


def trial_of(rows: Rows, audit: AuditRecord) -> Trial:
    """With a picked reference every pair counts, since another model would pick another."""
    groups, pairs = {}, []
    for each in audit.attributes:
        narrow = np.min_scalar_type(len(each.groups))
        groups[each.name] = rows.groups(each).astype(narrow), len(each.groups)
        names = [group.name for group in each.groups]
        assessed = [at for at, group in enumerate(each.groups) if group.status == "assessed"]
        for one, other in combinations(assessed, 2):
            if names[one] == each.reference:
                one, other = other, one
            if each.reference_picked or names[other] == each.reference:
                named = GroupPair(attribute=each.name, group=names[one], reference=names[other])
                pairs.append(Pair(named, one, other, each.reference_picked))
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
    return Trial(rows.people, labels_of(rows), groups, pairs)


def labels_of(rows: Rows) -> Codes:
    labels = rows.key("label")
    return np.where(labels < 0, np.int8(2), labels)


class Measured:
    """One model's statistics, with a gap of each kind for each pair."""

    def __init__(self, trial: Trial, name: str, values: Floats, audit: AuditRecord) -> None:
        cutoff = Cutoff.of(audit.outcome, audit.policy)
        people, scores = trial.people, Scores(-values if cutoff.lower_is_better else values)
        favored = cutoff.favors(values)
        by_value, by_rank, outcomes = (
            {name: Spread(grid, *each, people) for name, each in trial.groups.items()}
            for grid in (*scores.grids(), Grid(np.arange(2.0), favored.view(np.int8)))
        )
        self.auc = measures.auc(scores, trial.labels, people)
        self.distances, self.ranks, self.shortfalls = (
            [measure(spreads[p.names.attribute], p.group, p.reference) for p in trial.pairs]
            for measure, spreads in (
                (measures.distance, by_value),
                (measures.rank_distance, by_rank),
                (measures.shortfall, outcomes),
            )
        )
        widest, lowest = trial.pairs[worst(self.distances)], trial.pairs[worst(self.shortfalls)]
        rates = outcomes[lowest.names.attribute].shares[[lowest.group, lowest.reference], 1]
        rate, other = sorted(rates) if lowest.either_way else rates
        groups = trial.groups[widest.names.attribute][0]
        self.distance = measures.exact_distance(
            scores, groups, widest.group, widest.reference, people
        )
        counted = np.ones_like(favored)
        if among := counted_groups(audit):
            listed = [group.name in among[1] for group in audit.attribute(among[0]).groups]
            counted = np.array([*listed, False])[trial.groups[among[0]][0]]
        right, labeled, selected, everyone = (
            people.total(each & counted)
            for each in (favored == trial.labels, trial.labels < 2, favored, counted)
        )
        hidden = Hidden(audit)
        self.is_withheld = any(
            hidden.of_pair(**dict(pair.names)) & {"scores", "outcomes"} for pair in (widest, lowest)
        )
        self.figures = ModelFigures(
            name=name,
            auc=self.auc.estimate,
            accuracy=_share(right / labeled, audit, {"outcomes", "errors"}),
            selection_rate=_share(selected / everyone, audit, {"outcomes"}),
            distance=self.distance,
            widest=widest.names,
            rank_distance=_largest(self.ranks),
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

    def changes(self, old: "Measured", alpha: float) -> PairedChanges:
        own, other = self.figures, old.figures
        low, high = change_in_largest(self.shortfalls, old.shortfalls, alpha)
        parity = _largest(old.shortfalls) - _largest(self.shortfalls)
        exact = PairedChanges(
            auc=_change(own.auc - other.auc, *change_in_largest([self.auc], [old.auc], alpha)),
            distance=_change(
                self.distance - old.distance,
                *change_in_largest(self.distances, old.distances, alpha),
            ),
            rank_distance=_change(
                own.rank_distance - other.rank_distance,
                *change_in_largest(self.ranks, old.ranks, alpha),
            ),
            parity=_change(parity, max(-high, -1), min(-low, 1)),
        )
        if not (self.is_withheld or old.is_withheld):
            return exact
        coarse = {"distance": own.distance - other.distance, "parity": round(parity, 1)}
        return exact.model_copy(
            update={k: _within(getattr(exact, k), v) for k, v in coarse.items()}
        )

    def shifts(self, old: "Measured", pairs: Sequence[Pair], alpha: float) -> tuple[PairShift, ...]:
        return tuple(
            PairShift(**dict(pair.names), rank_distance=_change(new.estimate - was.estimate, *ends))
            for pair, new, was in zip(pairs, self.ranks, old.ranks, strict=True)
            if (ends := shown_change(new, was, alpha / len(pairs)))
        )


def _share(exact: float, audit: AuditRecord, figures: set[str]) -> float:
    """Round a share of everyone to about ten people, if it would fill in a withheld figure."""
    if all(figures.isdisjoint(each.figures) for each in audit.withheld):
        return exact
    steps = max(audit.rows.used // 10, 1)
    return round(exact * steps) / steps


def _largest(gaps: Sequence[Statistic]) -> float:
    return gaps[worst(gaps)].estimate


def _change(estimate: float, low: float, high: float) -> PairedChange:
    return PairedChange(estimate=estimate, low=min(low, estimate), high=max(high, estimate))


def _within(change: PairedChange, estimate: float) -> PairedChange:
    return change.model_copy(update={"estimate": min(max(estimate, change.low), change.high)})


def models_record(rows: Rows, audits: Mapping[str, AuditRecord], search: Search) -> ModelsRecord:
    """`audits` has each model's audit, and the incumbent's first."""
    (first, host), *others = audits.items()
    trial, alpha = trial_of(rows, host), shared_alpha(host.policy.alpha, len(others))

    def measured(name: str, audit: AuditRecord) -> Measured:
        scores = rows.of_kept(rows.scores(audit.columns.score or ""))
        return Measured(trial, name, scores, audit)

    def candidate(name: str, audit: AuditRecord) -> Candidate:
        model = measured(name, audit)
        changes, shifts = model.changes(old, alpha), model.shifts(old, trial.pairs, alpha)
        return Candidate(**dict(model.figures), audit=audit, changes=changes, shifts=shifts)

    old = measured(first, host)
    candidates = tuple(candidate(*each) for each in others)
    return ModelsRecord(
        search=search,
        incumbent=old.figures,
        candidates=candidates,
        recommended=recommendation(candidates, search),
    )
