"""The repair curve, always measured on people whom the repair was not fitted on."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Literal

import numpy as np

from fairreport.data.clean.codes import MISSING
from fairreport.data.tally.cells import Tally
from fairreport.data.tally.merging import merged
from fairreport.engine.designs.sides import Mask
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

AMOUNTS = tuple(step / 10 for step in range(11))
MOST_MEASURED = 250_000
_TWENTIETHS = (2, 5, 10, 15, 18)
# The curve, and the audit of the same people without repair.
Measured = tuple[RepairCurveRecord, AuditRecord]


def check_design(setup: Setup) -> None:
    for role in setup.columns.designs:
        raise InputError(f"A repair curve cannot follow {option(role)}. Leave that out.")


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
    check_design(setup)
    if tally.scores is None:
        raise InputError(f"Repair needs scores. Name their column with {option('score')}.")
    # Unlike Generator, RandomState keeps its streams for ever, so a certificate stays checkable.
    random = np.random.RandomState(seed)
    share = min(1 if fitted else 0.5, MOST_MEASURED / int(tally.counts.sum()))
    held_out = random.binomial(tally.counts, share)
    if fitted is None:
        rest = tally.counts - held_out
        scored = ~np.isnan(tally.scores)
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
        fitted_on=int(fitted.counts.sum()),
        whole=Population(tally),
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
        measured_on=int(people.counts.sum()),
        steps=tuple(steps),
        smallest_amount=smallest_amount(steps),
        cutoffs=tuple(_cutoffs(people, counted, unrepaired, setup, baseline)),
    )
    return curve, baseline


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
    for each in (each for each in people.attributes if each.name == name):
        return np.array([*(group in groups for group in each.groups), False])[each.codes]
    return np.ones(len(people.counts), dtype=np.bool_)


def _share(people: Tally, hits: Mask, among: Mask) -> float | None:
    weights = people.counts * (among & ~np.isnan(np.asarray(people.scores)))
    return int(weights[hits].sum()) / int(weights.sum()) if weights.any() else None


def _accuracy(people: Tally, favored: Mask, among: Mask) -> float | None:
    if people.labels is None:
        return None
    return _share(
        people, favored == people.labels.values, among & (people.labels.values != MISSING)
    )


def _changes(people: Tally, changed: Mask, baseline: AuditRecord) -> Iterable[Change]:
    for attribute in people.attributes:
        shown = {
            g.name for g in baseline.attribute(attribute.name).groups if g.favorable is not None
        }
        for code, name in enumerate(attribute.groups):
            if name in shown:
                share = _share(people, changed, attribute.codes == code) or 0
                yield Change(attribute=attribute.name, group=name, share=share)


def _cutoffs(
    people: Tally, counted: Mask, population: Population, setup: Setup, baseline: AuditRecord
) -> Iterable[CutoffStep]:
    low, high = (
        baseline.scale.range if baseline.scale and baseline.scale.range else (-np.inf, np.inf)
    )
    everyone = population.everyone
    cuts = smoothed_quantiles(everyone, 20, everyone.sample, everyone.scored)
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
