"""The repair curve, always measured on people whom the repair was not fitted on."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Literal

import numpy as np
import polars as pl

from fairreport.data.clean.codes import MISSING, Grouping
from fairreport.data.tally.cells import Tally
from fairreport.data.tally.merging import merged
from fairreport.data.tally.resolution import MOST_EXACT_ROWS
from fairreport.engine.cohorts import Cohort
from fairreport.engine.findings import findings
from fairreport.engine.outcomes import Cutoff
from fairreport.engine.plan import Plan, make_plan
from fairreport.engine.population import Population
from fairreport.engine.scores import smoothed_quantiles
from fairreport.engine.sections.repairing import repair_scores
from fairreport.errors import InputError, option
from fairreport.records.audit import AuditRecord
from fairreport.records.findings import Estimate, Verdict
from fairreport.records.sections.repair import Change, CutoffStep, RepairCurveRecord, RepairStep
from fairreport.records.settings.setup import Setup
from fairreport.records.withholding import counted_groups
from fairreport.stats.barycenter import Floats, RepairMethod
from fairreport.stats.sample import Integers, Mask

AMOUNTS = tuple(step / 10 for step in range(11))
MOST_MEASURED = 250_000
_TWENTIETHS = (2, 5, 10, 15, 18)
# The curve, and the audit of the same people without repair.
Measured = tuple[RepairCurveRecord, AuditRecord]


def has_rows(tally: Tally) -> bool:
    """Whether the people can be split in two, which sums of weighted rows cannot be."""
    return "row" in tally.keys or tally.sums.keys() == {"count"}


def _split(tally: Tally, share: float, random: np.random.RandomState) -> tuple[Tally, Integers]:
    """Draw how many of each cell's rows are held out. A person's rows stay together."""
    if "row" not in tally.keys:
        return tally, random.binomial(tally.counts, share)
    # Rows are put in an order of their values, so that the table's own order does not matter.
    keys = [values for name, values in sorted(tally.keys.items()) if name not in ("row", "person")]
    sums = [np.atleast_2d(values.T)[0].round(9) for _, values in sorted(tally.sums.items())]
    codes = [attribute.codes for attribute in tally.attributes]
    columns = pl.DataFrame({str(at): column for at, column in enumerate((*keys, *codes, *sums))})
    ranks = columns.select(pl.struct(pl.all()).rank("dense")).to_series().to_numpy()
    persons = tally.keys.get("person", np.arange(len(ranks)))
    # Equal rows of different people are told apart by those people's other rows.
    order = np.lexsort((np.bincount(persons, np.sqrt(ranks)).round(6)[persons], ranks))
    tally, persons = tally.taken(order), persons[order]
    _, first, persons = np.unique(persons, return_index=True, return_inverse=True)
    return tally, (random.random_sample(len(persons)) < share)[first[persons]].astype(np.int64)


def repair_section(plan: Plan) -> RepairCurveRecord:
    return score_curve(plan.population.tally, plan.setup)[0]


def score_curve(
    tally: Tally,
    setup: Setup,
    fitted: Tally | None = None,
    amounts: Sequence[float] = AMOUNTS,
    method: RepairMethod = "geometric",
    seed: int | None = 0,
) -> Measured:
    """Without `fitted`, about half of the people fit the repair and the rest measure it."""
    if not has_rows(tally):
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
        fitted = merged(tally.with_counts(rest))
    people = tally.taken(np.repeat(np.arange(len(held_out)), held_out))
    people = people.with_counts(np.ones_like(people.counts))
    repaired = repair_scores(fitted, people, random)
    return measure_curve(
        people,
        lambda amount: repaired.at(amount, method),
        setup,
        amounts,
        subject="scores",
        method=method,
        fitted_on=_people(fitted),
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
) -> Measured:
    """`scores_at` gives the people's scores at an amount. 0 and 1 are always among the amounts."""
    amounts = sorted({0.0, 1.0, *map(float, amounts)})
    if not all(0 <= amount <= 1 for amount in amounts):
        raise InputError("Each of the `amounts` should be from 0 to 1.")
    setup = _on_scores_alone(setup)
    people = replace(
        people.with_keys(decision=None, category=None, score=scores_at(0.0)),
        notes=(),
        categories=(),
    )
    unrepaired = Population(merged(people), whole)
    baseline = findings(make_plan(unrepaired, setup))
    before, counted = _favored(people, baseline), _counted(people, baseline)
    steps = []
    for amount in amounts:
        audit, now = baseline, people
        if amount:
            now = people.with_keys(score=scores_at(amount))
            audit = _audit_like(baseline, Population(merged(now), whole), setup)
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
        measured_on=_people(people),
        steps=tuple(steps),
        smallest_amount=smallest_amount(steps),
        cutoffs=tuple(_cutoffs(people, counted, unrepaired, setup, baseline)),
    )
    return curve, baseline


def _people(tally: Tally) -> int:
    return Cohort(tally, np.arange(len(tally.counts))).people


def _audit_like(baseline: AuditRecord, population: Population, setup: Setup) -> AuditRecord:
    return findings(make_plan(population, setup).with_references_of(baseline))


def smallest_amount(steps: Sequence[RepairStep]) -> float | None:
    """Tests in a fixed order that stop at the first failure need no correction."""
    passed = list(takewhile(lambda step: step.verdict is Verdict.WITHIN, reversed(steps)))
    return passed[-1].amount if passed else None


def _on_scores_alone(setup: Setup) -> Setup:
    columns = setup.columns
    if (columns.decision or columns.selected) and setup.policy.threshold is None:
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


def _counted(people: Tally, baseline: AuditRecord) -> Mask:
    """Mark those whom a rate over everyone covers."""
    name, groups = counted_groups(baseline) or ("", set())
    for each in (each for each in people.attributes if each.name == name and not each.probable):
        return np.array([*(group in groups for group in each.groups), False])[each.codes]
    return np.ones(len(people.counts), dtype=np.bool_)


def _share(people: Tally, hits: Mask, among: Mask | Floats) -> float | None:
    """`among` marks the rows that count, or has the share by which each does."""
    weights = people.sums.get("weight", people.counts) * among * ~np.isnan(people.keys["score"])
    return min(weights[hits].sum().item() / weights.sum().item(), 1) if weights.any() else None


def _accuracy(people: Tally, favored: Mask, among: Mask) -> float | None:
    if people.labels is None:
        return None
    return _share(
        people, favored == people.labels.values, among & (people.labels.values != MISSING)
    )


def _members(people: Tally, attribute: Grouping, code: int) -> Mask | Floats:
    if not attribute.probable:
        return np.asarray(attribute.codes == code)
    return np.asarray(people.sums["memberships"][:, code] / people.sums.get("weight", 1))


def _changes(people: Tally, changed: Mask, baseline: AuditRecord) -> Iterable[Change]:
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
    low, high = (
        baseline.scale.range if baseline.scale and baseline.scale.range else (-np.inf, np.inf)
    )
    everyone = population.everyone
    cuts = smoothed_quantiles(everyone, 20, everyone.distribution, everyone.scored)
    quantiles = (cut for at in _TWENTIETHS if (cut := cuts[at - 1]) is not None)
    cutoffs = {min(max(float(f"{each:.3g}"), low), high) for each in quantiles}
    if baseline.outcome.source == "threshold":
        cutoffs.add(baseline.outcome.cutoff or 0.0)
    for cutoff in sorted(cutoffs):
        audit = _audit_like(baseline, population, setup.updated({"threshold": cutoff}))
        favored, ratios = _favored(people, audit), (each.impact_ratio for each in audit.comparisons)
        yield CutoffStep(
            cutoff=cutoff,
            favorable_rate=_share(people, favored, counted) or 0,
            accuracy=_accuracy(people, favored, counted),
            ratios=tuple(
                Estimate(estimate=each.estimate, interval=each.interval) for each in ratios
            ),
        )
