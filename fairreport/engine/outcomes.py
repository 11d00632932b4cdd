"""Who has the favorable outcome, and who counts toward each rate."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairreport.engine.cohorts import Cohort
from fairreport.errors import InputError, option
from fairreport.records.audit import OutcomeRule, Scale
from fairreport.settings.policy import Policy
from fairreport.settings.setup import Setup
from fairreport.stats.sample import Floats
from fairreport.tables.clean.groups import MISSING


@dataclass(frozen=True)
class Cutoff:
    """The rule for which scores are favorable. `at` may hold several cutoffs at once."""

    at: float | Floats
    lower_is_better: bool
    ties_favorable: bool = True

    @classmethod
    def of(cls, rule: OutcomeRule, policy: Policy) -> "Cutoff":
        return cls(rule.cutoff or 0.0, policy.lower_is_better, rule.source == "threshold")

    @property
    def _lowest_above(self) -> Any:
        """The lowest score that is on the high side of the cutoff."""
        ties_go_low = self.ties_favorable == self.lower_is_better
        return np.nextafter(self.at, np.inf) if ties_go_low else self.at

    def favors(self, scores: Floats) -> NDArray[np.bool_]:
        """Mark the favorable scores."""
        edge = self._lowest_above
        return np.asarray(scores < edge if self.lower_is_better else scores >= edge)

    def count(self, cohort: Cohort) -> Any:
        """Count the cohort's rows with a favorable score."""
        below = cohort.sample.count_below(self._lowest_above)
        return below if self.lower_is_better else cohort.scored - below


def outcome_rule(everyone: Cohort, setup: Setup) -> OutcomeRule:
    """Choose what defines the outcome: the decision column, the top, a threshold or the median."""
    policy = setup.policy
    if policy.favorable is not None and (everyone.tally.decisions is None or policy.top):
        raise InputError(
            f"{option('favorable')} is a value of the {option('decision')} column, and none is "
            f"named. If low scores are the favorable ones, pass {option('lower_is_better', True)}."
        )
    if policy.own_median and not (setup.columns.by and setup.columns.score):
        raise InputError(
            f"{option('own_median')} is the median {option('score')} within each value of "
            f"{option('by')}, such as a job. Name both columns."
        )
    if policy.own_median and policy.resolution:
        raise InputError(
            f"{option('own_median')} needs exact scores. Leave out {option('resolution')}."
        )
    if policy.top:
        return OutcomeRule(source="top", chosen=True)
    if decisions := everyone.tally.decisions:
        return OutcomeRule(
            source="decision",
            favorable=decisions.favorable,
            chosen=not everyone.tally.favorable_stands_in,
            categories=everyone.tally.categories,
        )
    if policy.threshold is None or policy.threshold == "median":
        return median_rule(everyone, setup)
    return OutcomeRule(source="threshold", cutoff=policy.threshold, chosen=True)


def check_cutoff(everyone: Cohort, rule: OutcomeRule, policy: Policy, scale: Scale | None) -> None:
    """Refuse a cutoff outside the scores' range or, if none is known, far beyond the scores."""
    if rule.source != "threshold" or rule.cutoff is None or scale is None:
        return
    low, high = scale.range or everyone.scored_cells[0][[0, -1]].tolist()
    beyond = low - rule.cutoff if policy.lower_is_better else rule.cutoff - high
    if not low <= rule.cutoff <= high and (scale.range or beyond > high - low):
        advice = "" if scale.range else f", or declare a {option('score_range')} that holds it"
        raise InputError(
            f"{option('threshold')} is {rule.cutoff:g}, but the scores run from {low:g} to "
            f"{high:g}. Give the cutoff in the scores' units{advice}."
        )


def median_rule(everyone: Cohort, setup: Setup) -> OutcomeRule:
    """Return the rule that a score on the better side of the median is favorable."""
    policy = setup.policy
    if policy.for_ll144:
        cutoff = median(everyone, in_decimals=True)
    else:
        cutoff = _shorten_cutoff(median(everyone), everyone, policy)
    return OutcomeRule(source="median", cutoff=cutoff, chosen=policy.threshold is not None)


def median(cohort: Cohort, *, in_decimals: bool = False) -> float:
    """Return the weighted median score.

    With `in_decimals`, the middle of 0.1 and 0.2 is 0.15, and not 0.15000000000000002.
    """
    scores = cohort.scored_cells[0]
    running = cohort.weights[: len(scores)].cumsum()
    # Weights that add up to exactly a half can miss it by rounding, in either direction.
    half, error = running[-1] / 2, 1e-12 * running[-1] * cohort.weighted
    middle = [running.searchsorted(half - error), running.searchsorted(half + error, "right")]
    below, above = (float(score) for score in scores[middle])
    midpoint = below / 2 + above / 2
    if in_decimals:
        midpoint = float((Fraction(repr(below)) + Fraction(repr(above))) / 2)
    # Between neighboring floats the midpoint would round onto one of them.
    return midpoint if below < midpoint < above else below


def _shorten_cutoff(cutoff: float, everyone: Cohort, policy: Policy) -> float:
    """Find a short number that splits the people as the median does, and is nobody's score.

    A score that many people share stays as it is.
    """
    scores = everyone.scored_cells[0]
    first, after = (int(scores.searchsorted(cutoff, side)) for side in ("left", "right"))
    # The median itself is not favorable, so the split lies on its favorable side.
    split = first if policy.lower_is_better else after
    if everyone.people_in(slice(first, after)) >= policy.fewest_shown or split in (0, len(scores)):
        return cutoff
    below, above = scores[split - 1 : split + 1].tolist()
    short = (float(f"{below / 2 + above / 2:.{figures}g}") for figures in range(1, 18))
    return next((number for number in short if below < number < above), cutoff)


@dataclass(frozen=True)
class Indicator:
    """The 0-or-1 variable whose mean is a rate, and the people for whom it is defined."""

    name: str
    """Either favorable, or the name of a measure that needs labels."""
    cutoff: Cutoff | None
    """None if the decision column says who is favored."""
    band: tuple[float, float] | None = None
    opposite: bool = False
    """The other outcome is taken as the favorable one."""

    @classmethod
    def of(cls, rule: OutcomeRule, policy: Policy, name: str = "favorable") -> "Indicator":
        return cls(name, None if rule.cutoff is None else Cutoff.of(rule, policy))

    def evaluate(self, cohort: Cohort) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Mark the cells that count toward the rate, and the cells whose value would be 1."""
        if self.band:
            scores = cohort.column("score")
            inside = (scores >= self.band[0]) & (scores < self.band[1])
            return inside & cohort.has("label"), cohort.column("label") == 1
        if self.cutoff:
            eligible, favored = cohort.has("score"), self.cutoff.favors(cohort.column("score"))
        else:
            eligible, favored = cohort.has("decision"), cohort.column("decision") == 1
        favored = ~favored if self.opposite else favored
        if self.name == "favorable":
            return eligible, favored
        labels = cohort.column("label")
        if self.name == "precision":
            return eligible & favored & (labels != MISSING), labels == 1
        denials = self.name == "wrong_denials"
        return eligible & (labels == int(denials)), favored != denials

    def count(self, cohort: Cohort) -> tuple[int, int]:
        """Count the people whose value is 1, and all who count toward the rate, without weights."""

        def compute() -> tuple[int, int]:
            if self.name == "favorable" and self.cutoff and cohort.has_row_each:
                count = int(self.cutoff.count(cohort)) if cohort.scored else 0
                return cohort.scored - count if self.opposite else count, cohort.scored
            eligible, hits = self.evaluate(cohort)
            return cohort.people_in(eligible & hits), cohort.people_in(eligible)

        return cohort.cached(self, compute)

    def rate(self, cohort: Cohort) -> Fraction:
        """Return the cohort's rate, weighted if it has weights, and 0 if nobody counts."""
        if not cohort.weighted:
            count, people = self.count(cohort)
            return Fraction(count, people or 1)
        eligible, hits = self.evaluate(cohort)
        part, total = (
            float((cohort.weights * cells).sum()) for cells in (eligible & hits, eligible)
        )
        return Fraction(min(part / (total or 1), 1))


def favorable_and_decided(cohort: Cohort, rule: OutcomeRule, policy: Policy) -> tuple[int, int]:
    """Count the people with the favorable outcome, and those with any outcome."""
    return Indicator.of(rule, policy).count(cohort)
