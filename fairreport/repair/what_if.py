"""Repair of a tally's scores, and its curve, measured on people whom it was not fitted on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from typing import Literal

import numpy as np
import polars as pl

from fairreport.engine.cohorts import Cohort, make_partition
from fairreport.engine.designs.independent import DistanceMethod
from fairreport.engine.designs.weighted import WeightedDesign
from fairreport.engine.findings import run_plan
from fairreport.engine.outcomes import Cutoff
from fairreport.engine.plan import Plan, make_plan
from fairreport.engine.population import Population
from fairreport.engine.scores import smoothed_quantiles
from fairreport.errors import InputError, option
from fairreport.records.audit import AuditRecord
from fairreport.records.disclosure import counted_groups
from fairreport.records.findings import Estimate, Verdict
from fairreport.repair.record import Change, CutoffStep, RepairCurveRecord, RepairStep
from fairreport.settings.base import intersection_name
from fairreport.settings.setup import Setup
from fairreport.stats.barycenter import Barycenter, RepairMethod, partly_repaired
from fairreport.stats.sample import Floats, Indices, Integers, Mask, Sample
from fairreport.stats.weighted_distance import AnySample
from fairreport.tables.clean.groups import MISSING, Grouping, lookalike_key
from fairreport.tables.tally.cells import Tally, merge_cells
from fairreport.tables.tally.rounding import MOST_EXACT_ROWS

ScoreMap = Callable[[Floats, Floats | None], Floats]
"""Takes scores and the draws that split their ties, and gives their targets."""

# Weights are scaled to whole counts with about this total.
_COUNTS = 1e12
AMOUNTS = tuple(step / 10 for step in range(11))
MOST_MEASURED = 250_000
# The quantiles that are tried as cutoffs.
_TWENTIETHS = (2, 5, 10, 15, 18)
# The curve, and the audit of the same people without repair.
CurveAndBaseline = tuple[RepairCurveRecord, AuditRecord]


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
        """Return the scores after this amount of repair."""
        return partly_repaired(self.scores, self.targets, amount, method, self.draws)


def repair_scores(
    fitted: Tally, people: Tally, random: np.random.RandomState, *, split_ties: bool = True
) -> Repaired:
    """Fit a repair on one tally, and find the target of each row of another.

    With several attributes, each combination of groups is repaired, and so each group is.
    """
    maps = _fit_maps(fitted)
    scores = np.full(len(people.counts), np.nan) if people.scores is None else people.scores
    ranks, draws = random.random_sample((2, len(scores)))
    targets, unfitted, grouped = scores.copy(), {}, 0
    for names, rows in _rows_by_group(people, ~np.isnan(scores)):
        grouped, parts_of_target = grouped + len(rows), []
        for parts, share in _memberships(people, names, rows):
            moved = scores[rows]
            if group_map := maps.get(tuple(map(lookalike_key, parts))):
                moved = group_map(moved, ranks[rows] if split_ties else None)
            else:
                unfitted[intersection_name(parts)] = len(rows)
            parts_of_target.append((share, moved))
        shares, moves = zip(*parts_of_target, strict=True)
        # Rounding in the sum must not carry a score past the end of its range.
        total = sum(share * moved for share, moved in zip(shares, moves, strict=True))
        targets[rows] = np.clip(total, np.min(moves, axis=0), np.max(moves, axis=0))
    return Repaired(scores, targets, draws, int((~np.isnan(scores)).sum()) - grouped, unfitted)


def _fit_maps(fitted: Tally) -> dict[tuple[str, ...], ScoreMap]:
    """Map each group onto the barycenter, or with controls onto its like in the largest group."""
    everyone = Cohort(fitted, np.arange(len(fitted.counts)))
    cohorts = [
        cohort for cohort in make_partition(everyone, fitted.attributes).cohorts if cohort.scored
    ]
    keys = [tuple(map(lookalike_key, cohort.parts)) for cohort in cohorts]
    if not fitted.controls:
        weight = float(everyone.weights.sum())
        center = Barycenter([_weights_as_counts(cohort.distribution, weight) for cohort in cohorts])
        return {key: partial(center.targets, code) for code, key in enumerate(keys)}
    design, plain = WeightedDesign(everyone, 0, adjusted=True), DistanceMethod("", None, 0)
    largest = max(cohorts, key=lambda cohort: cohort.people)
    maps: dict[tuple[str, ...], ScoreMap] = {}
    for key, cohort in zip(keys, cohorts, strict=True):
        if cohort is largest:
            maps[key] = lambda scores, _: scores
        elif design.is_comparable(cohort, largest):
            both = [
                _weights_as_counts(s, s.weights.sum())
                for s in design.samples(cohort, largest, plain)
            ]
            maps[key] = partial(Barycenter(both, (0, 1)).targets, 0)
    return maps


def _weights_as_counts(sample: AnySample, weight: float) -> Sample:
    """Turn weights into whole counts, scaled so that `weight` becomes `_COUNTS`."""
    if isinstance(sample, Sample):
        return sample
    counts = np.ceil(sample.weights * (_COUNTS / weight)).astype(np.int64)
    return Sample.from_sorted(sample.values, counts)


def _memberships(
    people: Tally, names: tuple[str, ...], rows: Indices
) -> Iterator[tuple[tuple[str, ...], Floats | float]]:
    """Yield the groups that these rows may be in, with the probability of each."""
    for index, attribute in enumerate(people.attributes):
        if attribute.probable:
            shares = people.sums["memberships"][rows]
            for name, column in zip(attribute.groups, shares.T, strict=True):
                yield (*names[:index], name, *names[index + 1 :]), column / shares.sum(axis=1)
            return
    yield names, 1.0


def _rows_by_group(people: Tally, usable: Mask) -> list[tuple[tuple[str, ...], Indices]]:
    """List each combination of groups with its usable rows."""
    codes = np.array([attribute.codes for attribute in people.attributes])
    rows = np.flatnonzero(usable & (codes != MISSING).all(axis=0))
    rows = rows[np.lexsort(codes[:, rows])]
    starts = np.flatnonzero(np.diff(codes[:, rows]).any(axis=0)) + 1
    return [
        (
            tuple(attribute.groups[attribute.codes[members[0]]] for attribute in people.attributes),
            members,
        )
        for members in np.split(rows, starts)
        if len(members)
    ]


def can_be_split(tally: Tally) -> bool:
    """Tell whether the people can be split in two, which sums of weighted rows cannot be."""
    return "row" in tally.keys or tally.sums.keys() == {"count"}


def _split(tally: Tally, share: float, random: np.random.RandomState) -> tuple[Tally, Integers]:
    """Draw how many of each cell's rows are held out. A person's rows stay together."""
    if "row" not in tally.keys:
        return tally, random.binomial(tally.counts, share)
    # Rows are put in an order of their values, so that the table's own order does not matter.
    keys = [values for name, values in sorted(tally.keys.items()) if name not in ("row", "person")]
    sums = [np.atleast_2d(values.T)[0].round(9) for _, values in sorted(tally.sums.items())]
    codes = [attribute.codes for attribute in tally.attributes]
    columns = pl.DataFrame(
        {str(position): column for position, column in enumerate((*keys, *codes, *sums))}
    )
    ranks = columns.select(pl.struct(pl.all()).rank("dense")).to_series().to_numpy()
    persons = tally.keys.get("person", np.arange(len(ranks)))
    # Equal rows of different people are told apart by those people's other rows.
    order = np.lexsort((np.bincount(persons, np.sqrt(ranks)).round(6)[persons], ranks))
    tally, persons = tally.take(order), persons[order]
    _, first, persons = np.unique(persons, return_index=True, return_inverse=True)
    return tally, (random.random_sample(len(persons)) < share)[first[persons]].astype(np.int64)


def repair_record(plan: Plan) -> RepairCurveRecord:
    """Compute the repair curve that an audit with `what_if_repair` records."""
    return score_curve(plan.population.tally, plan.setup)[0]


def score_curve(
    tally: Tally,
    setup: Setup,
    fitted: Tally | None = None,
    amounts: Sequence[float] = AMOUNTS,
    method: RepairMethod = "geometric",
    seed: int | None = 0,
) -> CurveAndBaseline:
    """Fit a repair of the scores, and measure it at each amount.

    Without `fitted`, about half of the people fit the repair and the rest measure it.
    """
    if not can_be_split(tally):
        raise InputError(
            f"With {option(setup.columns.designs[0])}, a repair curve takes up to "
            f"{MOST_EXACT_ROWS:,} rows. Give it a random sample of the people."
        )
    if tally.scores is None:
        raise InputError(f"Repair needs scores. Name their column with {option('score')}.")
    # Unlike Generator, RandomState keeps its streams for ever, so a certificate stays checkable.
    random = np.random.RandomState(seed)
    share = min(1 if fitted else 0.5, MOST_MEASURED / int(tally.counts.sum()))
    whole = Population(tally)
    tally, held_out = _split(tally, share, random)
    if fitted is None:
        rest = tally.counts - held_out
        scored = ~np.isnan(tally.keys["score"])
        if not (rest[scored].any() and held_out[scored].any()):
            raise InputError("There are too few people to fit a repair on and to measure it on.")
        fitted = merge_cells(tally.with_counts(rest))
    people = tally.take(np.repeat(np.arange(len(held_out)), held_out))
    people = people.with_counts(np.ones_like(people.counts))
    repaired = repair_scores(fitted, people, random)
    return measure_curve(
        people,
        lambda amount: repaired.at(amount, method),
        setup,
        amounts,
        subject="scores",
        method=method,
        fitted_on=_count_people(fitted),
        whole=whole,
    )


def measure_curve(
    people: Tally,
    scores_at: Callable[[float], Floats],
    setup: Setup,
    amounts: Iterable[float],
    *,
    subject: Literal["scores", "features"],
    method: RepairMethod,
    fitted_on: int,
    risk_at: Callable[[float], float] | None = None,
    whole: Population | None = None,
) -> CurveAndBaseline:
    """Audit the people at each amount of repair, and at some other cutoffs.

    `scores_at` gives the people's scores at an amount. 0 and 1 are always among the amounts.
    """
    amounts = sorted({0.0, 1.0, *map(float, amounts)})
    if not all(0 <= amount <= 1 for amount in amounts):
        raise InputError("Each of the `amounts` should be from 0 to 1.")
    setup = _on_scores_alone(setup)
    people = replace(
        people.with_keys(decision=None, category=None, score=scores_at(0.0)),
        notes=(),
        categories=(),
    )
    unrepaired = Population(merge_cells(people), whole)
    baseline = run_plan(make_plan(unrepaired, setup))
    before, counted = _favored(people, baseline), _counted_rows(people, baseline)
    steps = []
    for amount in amounts:
        audit, now = baseline, people
        if amount:
            now = people.with_keys(score=scores_at(amount))
            audit = _audit_like(baseline, Population(merge_cells(now), whole), setup)
        favored = _favored(now, audit)
        steps.append(
            RepairStep(
                amount=amount,
                verdict=audit.verdict,
                comparisons=tuple(
                    c.model_copy(update={"label_findings": c.limited_label_findings})
                    for c in audit.comparisons
                ),
                other_pairs=audit.other_pairs,
                changed=tuple(_changes(people, favored != before, baseline)),
                accuracy=_accuracy(people, favored, counted),
                added_risk_bound=risk_at(amount) if risk_at else None,
            )
        )
    curve = RepairCurveRecord(
        subject=subject,
        method=method,
        fitted_on=fitted_on,
        measured_on=_count_people(people),
        steps=tuple(steps),
        smallest_amount=smallest_amount(steps),
        cutoffs=tuple(_cutoffs(people, counted, unrepaired, setup, baseline)),
    )
    return curve, baseline


def _count_people(tally: Tally) -> int:
    return Cohort(tally, np.arange(len(tally.counts))).people


def _audit_like(baseline: AuditRecord, population: Population, setup: Setup) -> AuditRecord:
    """Audit a population against the same reference groups as the baseline."""
    return run_plan(make_plan(population, setup).with_references_of(baseline))


def smallest_amount(steps: Sequence[RepairStep]) -> float | None:
    """Find the smallest amount that is within, testing down from full repair.

    Tests in a fixed order that stop at the first failure need no correction.
    """
    passed = list(takewhile(lambda step: step.verdict is Verdict.WITHIN, reversed(steps)))
    return passed[-1].amount if passed else None


def _on_scores_alone(setup: Setup) -> Setup:
    """Drop the decision column from a setup, so that outcomes follow the repaired scores."""
    columns = setup.columns
    if (columns.decision or columns.total) and setup.policy.threshold is None:
        raise InputError(
            "Decisions must be taken anew from the repaired scores. "
            f"Give the cutoff that they follow with {option('threshold')}."
        )
    if setup.policy.max_total_variation:
        raise InputError(
            "Repaired scores say who passes the cutoff, and not who gets each category. "
            f"Leave out {option('max_total_variation')}."
        )
    policy = setup.policy.deciding().replace(favorable=None)
    return replace(setup, policy=policy, columns=columns.replace(decision=None, by=None))


def _favored(people: Tally, audit: AuditRecord) -> Mask:
    return Cutoff.of(audit.outcome, audit.policy).favors(np.asarray(people.scores))


def _counted_rows(people: Tally, baseline: AuditRecord) -> Mask:
    """Mark those whom a rate over everyone covers."""
    name, groups = counted_groups(baseline) or ("", set())
    for attribute in people.attributes:
        if attribute.name == name and not attribute.probable:
            is_counted = [group in groups for group in attribute.groups]
            return np.array([*is_counted, False])[attribute.codes]
    return np.ones(len(people.counts), dtype=np.bool_)


def _share(people: Tally, hits: Mask, among: Mask | Floats) -> float | None:
    """Compute the weighted share of scored rows that are hits, or None if there are no rows.

    `among` marks the rows that count, or has the share by which each does.
    """
    weights = people.sums.get("weight", people.counts) * among * ~np.isnan(people.keys["score"])
    return min(weights[hits].sum().item() / weights.sum().item(), 1) if weights.any() else None


def _accuracy(people: Tally, favored: Mask, among: Mask) -> float | None:
    if people.labels is None:
        return None
    return _share(
        people, favored == people.labels.values, among & (people.labels.values != MISSING)
    )


def _members(people: Tally, attribute: Grouping, code: int) -> Mask | Floats:
    """Mark a group's rows, or with probable groups give each row's probability."""
    if not attribute.probable:
        return np.asarray(attribute.codes == code)
    return np.asarray(people.sums["memberships"][:, code] / people.sums.get("weight", 1))


def _changes(people: Tally, changed: Mask, baseline: AuditRecord) -> Iterable[Change]:
    """Yield the share of each reported group whose outcome changed."""
    for attribute in people.attributes:
        shown = {
            g.name for g in baseline.attribute(attribute.name).groups if g.favorable is not None
        }
        for code, name in enumerate(attribute.groups):
            if name in shown:
                share = _share(people, changed, _members(people, attribute, code)) or 0
                yield Change(attribute=attribute.name, group=name, share=share)


def _cutoffs(
    people: Tally, counted: Mask, population: Population, setup: Setup, baseline: AuditRecord
) -> Iterable[CutoffStep]:
    """Yield the ratios and accuracy, without repair, at the policy's cutoff and some quantiles."""
    low, high = (
        baseline.scale.range if baseline.scale and baseline.scale.range else (-np.inf, np.inf)
    )
    everyone = population.everyone
    cuts = smoothed_quantiles(everyone, 20, everyone.distribution, everyone.scored)
    quantiles = (cut for twentieth in _TWENTIETHS if (cut := cuts[twentieth - 1]) is not None)
    cutoffs = {min(max(float(f"{quantile:.3g}"), low), high) for quantile in quantiles}
    if baseline.outcome.source == "threshold":
        cutoffs.add(baseline.outcome.cutoff or 0.0)
    for cutoff in sorted(cutoffs):
        audit = _audit_like(baseline, population, setup.updated({"threshold": cutoff}))
        favored = _favored(people, audit)
        ratios = (comparison.impact_ratio for comparison in audit.comparisons)
        yield CutoffStep(
            cutoff=cutoff,
            favorable_rate=_share(people, favored, counted) or 0,
            accuracy=_accuracy(people, favored, counted),
            ratios=tuple(
                Estimate(estimate=ratio.estimate, interval=ratio.interval) for ratio in ratios
            ),
        )
