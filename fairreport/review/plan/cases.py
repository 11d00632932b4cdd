"""How many matched cases and repeats a pass needs, from the noise between repeats alone."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from fairreport.engine.cohorts import Cohort
from fairreport.engine.designs.evidence import relative_gap
from fairreport.engine.matched import matched_cases
from fairreport.engine.plan import Plan
from fairreport.errors import InputError, option, quoted
from fairreport.review.plan.record import CaseOption, CasePlan
from fairreport.settings.policy import Policy
from fairreport.stats.power import ChanceChanges

REPEATS = 1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000
_MOST_OPTIONS = 4
# The mean difference between two normal values, in standard deviations.
_DIFFERENCE = 2 / math.sqrt(math.pi)


@dataclass(frozen=True)
class Noise:
    """How the repeats of a case differ. A figure is None where the audit has no such values."""

    repeats: float
    difference: float | None = None
    """The mean difference between two scores."""
    deviation: float = 0
    disagreement: float | None = None
    """The chance that two decisions differ."""
    rate: float = 0.5
    is_known: bool = True

    @classmethod
    def assumed(
        cls, noise: float | None, repeats: int, rate: float | None, spread: float | None
    ) -> "Noise":
        """Take normal noise on scores with this spread, or with none, noise on decisions."""
        is_known, noise = noise is not None, noise or 0
        if spread is None:
            return cls(repeats, None, 0, noise, rate or 0.5, is_known)
        deviation = noise / _DIFFERENCE
        disagreement = None if rate is None else _disagreement(rate, (deviation / spread) ** 2)
        return cls(repeats, noise, deviation, disagreement, rate or 0.5, is_known)

    @property
    def is_present(self) -> bool:
        return bool(self.difference or self.disagreement)

    def effects(self, spread: float | None) -> tuple[float, float, float]:
        """Return the variance of a gap over that between unmatched people, as `Precision` does."""
        share = (self.deviation / spread) ** 2 if spread else 0
        of_rate = (self.disagreement or 0) / (2 * self.rate * (1 - self.rate))
        of_quantile = 2 * _disagreement(0.5, share)
        return of_quantile / self.repeats, share / self.repeats, of_rate / self.repeats


def _disagreement(rate: float, share: float) -> float:
    """Return how often two scores lie on both sides of a cutoff, if noise has this share."""
    return 4 * float(special.owens_t(float(special.ndtri(rate)), math.sqrt(share / (2 - share))))


@dataclass(frozen=True)
class CaseDesign:
    """The cases that two groups share, and what an audit of more of them would find."""

    count: int
    efficiency: float
    """Their effective number over their number, which weights lower."""
    unpaired: float
    noise: Noise
    width: float
    policy: Policy

    @classmethod
    def of(
        cls, plan: Plan, policy: Policy, pair: tuple[Cohort, Cohort], assumed: Noise | None
    ) -> "CaseDesign":
        """Describe a pair's cases. Of their values, only the differences within a group count."""
        low, high = (
            plan.method.transform(np.array(policy.score_range)) if policy.score_range else (0, 1)
        )
        if "person" not in plan.population.tally.keys:
            assert assumed
            fewest, most = sorted(cohort.people for cohort in pair)
            return cls(fewest, 1, 1 - fewest / most, assumed, high - low, policy)
        outcomes = matched_cases(plan, "outcomes", *pair)
        scores = matched_cases(plan, "scores", *pair) if plan.scale else None
        cases = scores if scores and policy.max_paired_gap else outcomes
        if not cases.count:
            raise InputError(
                f"No ID in {quoted(plan.setup.columns.person)} has rows in both "
                f"{quoted(pair[0].name)} and {quoted(pair[1].name)}, so these are no matched "
                f"cases. Name the column that identifies the case as {option('person')}."
            )
        noise = assumed or Noise(
            cases.repeats,
            (scores.noise or 0) if scores else None,
            scores.deviation if scores else 0,
            (outcomes.noise or 0) if plan.rule.chosen else None,
            float(plan.indicator().rate(plan.population.everyone)),
            cases.noise is not None,
        )
        width = scores.width if scores else high - low
        efficiency = cases.effective_count / cases.count
        return cls(cases.count, efficiency, cases.unpaired_share, noise, width, policy)

    def chance(self, factor: float, repeats: float | None = None) -> float:
        """Return the chance that `factor` times as many cases meet both limits."""
        policy, noise, repeats = self.policy, self.noise, repeats or self.noise.repeats
        cases, chance = self.count * factor * self.efficiency, 1.0
        if self.count * factor < policy.min_group_size:
            return 0
        if limit := policy.max_paired_gap:
            changes = ChanceChanges.of_scores(noise.difference or 0, noise.deviation, repeats)
            limit = math.log1p(limit) if policy.scale == "log" else limit
            chance *= changes.chance_within(limit, self.width, cases, policy.alpha)
        if limit := policy.max_flip_rate:
            changes = ChanceChanges.of_decisions(noise.disagreement or 0, noise.rate, repeats)
            chance *= changes.chance_within(limit, 1, cases, policy.alpha)
        return chance


def case_plan(
    designs: list[CaseDesign], needed: Callable[[int, float], int | None]
) -> CasePlan | None:
    """List the cases that are needed, for the first few numbers of repeats that can pass.

    `needed` takes the repeats and the cases that there are now.
    """
    if not designs:
        return None
    count, noises = max(design.count for design in designs), [design.noise for design in designs]
    difference, disagreement = (
        max((x for noise in noises if (x := getattr(noise, name)) is not None), default=None)
        for name in ("difference", "disagreement")
    )
    options: list[CaseOption] = []
    for repeats in REPEATS if difference or disagreement else REPEATS[:1]:
        if len(options) < _MOST_OPTIONS and (cases := needed(repeats, count)):
            options.append(CaseOption(repeats=repeats, cases=cases))
    is_log = designs[0].policy.scale == "log"
    return CasePlan(
        cases=count,
        repeats=min(noise.repeats for noise in noises),
        noise=relative_gap(difference) if difference and is_log else difference,
        disagreement=disagreement,
        noise_known=all(noise.is_known for noise in noises),
        options=tuple(options),
    )
