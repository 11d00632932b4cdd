"""One gap at every look: when an alarm is raised, since when, and when it ends.

A look uses only the periods up to it, so rows of later periods never change its result.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import special

from fairreport.engine.designs.evidence import Evidence, finite_or_none, relative_gap
from fairreport.engine.groups import Pair
from fairreport.engine.plan import Plan, Step
from fairreport.records.verdicts import band_of
from fairreport.review.monitor.record import MEAN_GAP, Alarm, AlarmKind
from fairreport.review.monitor.screening import (
    Screen,
    Variable,
    as_ratio,
    as_share,
    block_quantiles,
    cells_of,
    running,
)
from fairreport.review.monitor.stretches import evidence_in
from fairreport.review.trend.movement import Margins, change_bounds
from fairreport.stats.sample import Floats, Indices, Mask

SCREENED = ("impact_ratio", "adverse_ratio", "wrong_denials", "wrong_approvals", "precision")
"""The steps that are tested at every look. The others are tested once in each block."""

# A stretch that the bounds did not confirm is tried again when it looks worse, or this much later.
_RETRY_AFTER = 7
# Far fewer standard errors than a bound needs. A distance that is nearer than this is not bounded.
_NEAR = 2


@dataclass(frozen=True)
class Looks:
    """The periods of a monitor, counted from 0. There is a look at the end of each later one."""

    baseline: int
    periods: int
    horizon: int
    block: int

    @cached_property
    def stops(self) -> Indices:
        """For each look, the number of periods that are over."""
        return np.arange(self.baseline, self.periods) + 1

    @cached_property
    def windows(self) -> Indices:
        """The lengths of the stretches that a look tests: 1, 2, 4 and so on."""
        return 2 ** np.arange(self.horizon.bit_length())


@dataclass(frozen=True, eq=False)
class Gap:
    """One measure of one comparison. A ratio is handled as a share, and a mean in logs if asked."""

    plan: Plan
    """The baseline's."""
    step: Step | None
    """None for the gap in mean scores."""
    pair: Pair
    looks: Looks
    choices: float
    """How many comparisons it counts for, where the baseline's rates picked the reference."""

    @property
    def measure(self) -> str:
        return self.step.measure.name if self.step else MEAN_GAP

    @property
    def is_screened(self) -> bool:
        return self.measure in (MEAN_GAP, *SCREENED)

    @property
    def _is_ratio(self) -> bool:
        return bool(self.step and self.step.measure.shape == "ratio")

    @cached_property
    def _variable(self) -> Variable:
        if self.step and self.step.measure.on == "outcomes":
            return self.plan.indicator_of(self.step) if self.is_screened else self.plan.indicator()
        scores = self.plan.scores
        return scores if self.plan.policy.trim else replace(scores, ends=(-math.inf, math.inf))

    @cached_property
    def people(self) -> Floats:
        """Before each period, each side's running total of the people of single periods."""
        sides = (cells_of(m.cohort, self._variable, self.looks.periods)[1] for m in self.pair)
        return running(np.column_stack(list(sides)))

    def has_enough(self, starts: Indices | int, stops: Indices | int) -> Mask:
        """Mark the stretches in which both groups have the policy's minimum size."""
        fewest = (self.people[stops] - self.people[starts]).min(axis=-1)
        return np.asarray(fewest > self.plan.policy.min_group_size - 1e-6)

    @cached_property
    def screen(self) -> Screen:
        own, other = (cells_of(m.cohort, self._variable, self.looks.periods)[0] for m in self.pair)
        span = (0, 1) if self.step else self.plan.scores.ends
        return Screen(own, other, self.looks.baseline, is_ratio=self._is_ratio, span=span)

    @cached_property
    def allowed(self) -> tuple[float, float] | None:
        """The values that the limit allows. A gap in means is a lower bound on the distance."""
        policy = self.plan.policy
        if self.step and self.step.limit:
            low, high = band_of(self.step.measure, self.step.limit, one_sided=policy.one_sided)
            return self._inward(low), self._inward(high)
        if self.step or policy.trim or not (policy.max_distance and self.plan.scale):
            return None
        limit = math.log1p(policy.max_distance) if self.plan.method.log else policy.max_distance
        return -limit - self.plan.scale.resolution, limit + self.plan.scale.resolution

    def _inward(self, value: float) -> float:
        return as_share(value) if self._is_ratio else value

    def outward(self, value: float) -> float | None:
        """Convert a value to the measure's own units, or to None if it is not finite."""
        if math.isnan(value):
            return None
        if not self.step and self.plan.method.log:
            return finite_or_none(relative_gap(value))
        return finite_or_none(as_ratio(value) if self._is_ratio else value)

    def _evidence(self, start: int, stop: int) -> Evidence | None:
        if not self.has_enough(start, stop):
            return None
        return evidence_in(self.plan, self.step, self.pair, start, stop)

    @cached_property
    def baseline(self) -> Evidence | None:
        evidence = self._evidence(0, self.looks.baseline)
        if evidence and evidence.obstacle in ("too_few_amounts", "one_amount_dominates"):
            return None  # It is no yardstick, and would give those amounts away.
        return evidence if evidence and not math.isnan(self.value(evidence)) else None

    def value(self, evidence: Evidence) -> float:
        """Return an estimate. A ratio over a rate of 0 is infinite, and 0 over 0 is NaN."""
        if evidence.estimate is not None:
            return self._inward(evidence.estimate)
        return 1.0 if self._is_ratio and evidence.bounds(0.25)[0] > 0 else math.nan

    @cached_property
    def kinds(self) -> list[AlarmKind]:
        """The alarms that it can raise."""
        kinds: list[AlarmKind] = ["moved"] if self.baseline else []
        return [*kinds, "beyond_limit"] if self.allowed else kinds

    @cached_property
    def tests(self) -> Floats:
        """The number of one-sided tests at each look. A limit has one, and a move has two."""
        looks = self.looks
        elapsed = looks.stops - looks.baseline
        due = looks.windows.searchsorted(elapsed, "right")
        due = due if self.is_screened else elapsed % looks.block == 0
        sides = sum(2 if kind == "moved" else 1 for kind in self.kinds)
        return np.asarray(self.choices * sides * due * self.has_enough(looks.baseline, looks.stops))

    def _margins(self, evidence: Evidence, alpha: float) -> Margins:
        value, (low, high) = self.value(evidence), map(self._inward, evidence.bounds(alpha))
        return Margins(value, max(value - low, 0), max(high - value, 0))

    def _shows(self, kind: AlarmKind, evidence: Evidence, alpha: float) -> bool:
        """Tell whether the bounds show a move from the baseline, or a gap beyond the limit."""
        if kind == "beyond_limit":
            assert self.allowed
            if self.allowed[0] <= self.value(evidence) <= self.allowed[1]:
                return False
            low, high = map(self._inward, evidence.bounds(alpha))
            return high < self.allowed[0] or low > self.allowed[1]
        assert self.baseline
        # With probabilities, each estimate is set against its own kind, so that biases cancel.
        names = (evidence.others.keys() & self.baseline.others.keys()) - {"paper"}
        alike = [(evidence.others[name], self.baseline.others[name]) for name in names]
        signs = set()
        for new, old in alike or [(evidence, self.baseline)]:
            before = self._margins(old, alpha)
            if not abs(change := self.value(new) - before.estimate) > min(
                before.below, before.above
            ):
                return False
            low, high = change_bounds(self._margins(new, alpha), before)
            signs.add(0 if low <= 0 <= high else math.copysign(1, change))
        return signs in ({1}, {-1})

    def _alarm(self, kind: AlarmKind, evidence: Evidence, alpha: float, *when: int) -> Alarm:
        """Record an alarm. `when` has its first period, and the start and stop of its figures."""
        since, start, stop = when
        low, high = (self.outward(self._inward(end)) for end in evidence.bounds(alpha))
        estimate = self.outward(self.value(evidence))
        figures = {"estimate": estimate, "low": low, "high": high, "window": stop - start}
        return Alarm.model_validate({"kind": kind, "raised": stop - 1, "since": since, **figures})

    def _excess(self, kind: AlarmKind, starts: Indices, stops: Indices | int) -> Floats:
        """Return by how many standard errors each stretch has moved, or is beyond the limit."""
        value, variance = self.screen.estimate(starts, stops)
        if kind == "moved":
            before, noise = self.screen.estimate(0, self.looks.baseline)
            excess, variance = np.abs(value - before), variance + noise
        else:
            assert self.allowed
            excess = np.maximum(self.allowed[0] - value, value - self.allowed[1])
        enough = self.has_enough(starts, stops) & ~np.isnan(value)
        return np.where(enough, excess / np.sqrt(variance), -np.inf)

    def _is_back(self, kind: AlarmKind, value: Floats, level: Floats, before: float) -> Mask:
        """Mark the values within the limit, or nearer to the baseline than to an alarm's level."""
        if kind == "moved":
            return np.asarray(np.abs(value - before) < np.abs(value - level))
        assert self.allowed
        return np.asarray((value >= self.allowed[0]) & (value <= self.allowed[1]))

    def _end(self, alarm: Alarm, needed: Floats) -> tuple[int, int] | None:
        """Find the first stretch after an alarm that is back, and rules out the alarm's level."""
        looks = self.looks
        stops = looks.stops[:, None]
        starts = (stops - looks.windows).clip(0)
        value, variance = self.screen.estimate(starts, stops)
        level = self.screen.estimate(alarm.since, starts)[0]
        before = float(self.screen.estimate(0, looks.baseline)[0])
        back = self._is_back(alarm.kind, value, level, before) & (starts > alarm.raised)
        back &= np.abs(value - level) > needed[:, None] * np.sqrt(variance)
        for look, window in np.argwhere(back & self.has_enough(starts, stops))[:1]:
            return int(starts[look, window]), int(stops[look, 0])
        return None

    def alarms_at_every_look(self, kind: AlarmKind, alphas: Floats) -> Iterator[Alarm]:
        """Screen the last 1, 2, 4, … periods at each look, and bound those that stand out."""
        looks, needed = self.looks, -special.ndtri(alphas)
        starts = looks.stops[:, None] - looks.windows
        excess = self._excess(kind, starts.clip(0), looks.stops[:, None])
        # Once an alarm has ended, the periods that raised it are not tested again.
        earliest, resumed = looks.baseline, 0
        failed: dict[int, tuple[float, int]] = {}
        for look in np.flatnonzero((excess > needed[:, None]).any(axis=1)):
            stop, alpha = int(looks.stops[look]), float(alphas[look])
            for window in np.argsort(-excess[look], kind="stable"):
                start, errors = int(starts[look, window]), excess[look, window]
                tried, when = failed.get(window, (0, 0))
                if stop < resumed or start < earliest or errors <= needed[look]:
                    continue
                if errors <= tried and stop < when + _RETRY_AFTER:
                    continue
                evidence = self._evidence(start, stop)
                if not (evidence and self._shows(kind, evidence, alpha)):
                    failed[window] = errors, stop
                    continue
                since = earliest + int(self._excess(kind, np.arange(earliest, stop), stop).argmax())
                alarm = self._alarm(kind, evidence, alpha, since, start, stop)
                if not (end := self._end(alarm, needed)):
                    yield alarm
                    return
                earliest, resumed = end
                yield alarm.model_copy(update={"ended": resumed - 1})
                break

    @cached_property
    def _stands_out(self) -> Mask:
        """Mark the blocks that are worth bounding, by a rough distance where there is one."""
        looks, plan = self.looks, self.plan
        if self.measure != "distance" or not plan.has_one_distribution_each:
            return np.ones(looks.periods + 1, dtype=np.bool_)
        sides = (cells_of(m.cohort, self._variable, looks.periods)[0] for m in self.pair)
        (first, own), (second, other) = (
            side.cohort.cached(looks, partial(block_quantiles, side, looks.baseline, looks.block))
            for side in sides
        )
        cut = int(plan.policy.trim * first.shape[1])
        gaps = np.abs(first - second)[:, cut : -cut or None]
        rough, variance = (gaps**plan.policy.p).mean(axis=1) ** (1 / plan.policy.p), own + other
        limit = self.allowed[1] if self.allowed else math.inf
        limit = math.log1p(limit) if plan.method.log else limit
        moved = np.abs(rough - rough[0]) > _NEAR * np.sqrt(variance + variance[0])
        return np.asarray(moved | (rough - limit > _NEAR * np.sqrt(variance)))

    def alarms_in_blocks(self, alphas: Floats, explained: list[Alarm]) -> Iterator[Alarm]:
        """Bound each block of periods. No alarm is raised in one that `explained` has one for."""
        standing: dict[AlarmKind, tuple[Alarm, float]] = {}
        before = self.value(self.baseline) if self.baseline else math.nan
        for look in np.flatnonzero(self.tests):
            stop, alpha = int(self.looks.stops[look]), float(alphas[look])
            start = stop - self.looks.block
            known = {a.kind for a in explained if a.raised < stop and start <= (a.ended or stop)}
            if not self._stands_out[(stop - self.looks.baseline) // self.looks.block]:
                known = set(self.kinds)
            kinds = [kind for kind in self.kinds if kind in standing or kind not in known]
            if not (kinds and (evidence := self._evidence(start, stop))):
                continue
            value = self.value(evidence)
            for kind in kinds:
                if kind in standing:
                    if not self._is_back(
                        kind, np.array(value), np.array(standing[kind][1]), before
                    ):
                        continue
                    yield standing.pop(kind)[0].model_copy(update={"ended": stop - 1})
                if kind not in known and self._shows(kind, evidence, alpha):
                    standing[kind] = self._alarm(kind, evidence, alpha, start, start, stop), value
        yield from (alarm for alarm, _ in standing.values())
