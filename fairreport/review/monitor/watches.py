"""A Tally by period to the gaps that are watched, with their figures and alarms."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from fairreport.engine.groups import Pair
from fairreport.engine.plan import Plan, Step, make_plan
from fairreport.engine.run import Analysis
from fairreport.review.monitor.alarms import Gap, Looks
from fairreport.review.monitor.record import MEAN_GAP, Alarm, Watch
from fairreport.settings.setup import Setup
from fairreport.stats.sample import Floats
from fairreport.tables.tally.cells import Tally


def watch_gaps(tally: Tally, baseline: Tally, setup: Setup, looks: Looks) -> tuple[Watch, ...]:
    """Test every gap at every look. Each look has an equal share of alpha, for all its tests."""
    # A group that the policy excludes may first appear after the baseline.
    named = replace(baseline, applicants=tally if setup.policy.exclude else None)
    early, whole = Analysis(named, setup).populations, Analysis(tally, setup).populations
    gaps = [
        (stratum, attribute, gap)
        for stratum, population in whole.items()
        for attribute, gap in _gaps(
            make_plan(early[stratum], setup), make_plan(population, setup), looks
        )
    ]
    tests = sum((gap.tests for *_, gap in gaps), np.zeros(len(looks.stops)))
    alphas = setup.policy.alpha / looks.horizon / np.maximum(tests, 2)
    watches, of_means = [], dict[Pair, list[Alarm]]()
    for stratum, attribute, gap in gaps:
        if gap.is_screened:
            alarms = [a for kind in gap.kinds for a in gap.alarms_at_every_look(kind, alphas)]
        else:
            explained = of_means.get(gap.pair, []) if gap.measure == "distance" else []
            alarms = list(gap.alarms_in_blocks(alphas, explained))
        if gap.measure == MEAN_GAP:
            of_means[gap.pair] = alarms
        watches.append(_watch(gap, stratum, attribute, alarms))
    return tuple(watches)


def _gaps(early: Plan, whole: Plan, looks: Looks) -> Iterator[tuple[str, Gap]]:
    """Yield each attribute's gaps, with the references and the cutoff that the baseline gives."""
    steps: list[Step | None] = [None] if early.scale else []
    steps += (step for step in early.steps if step.limit or step.measure.name == "distance")
    layouts = {layout.partition.name: layout for layout in whole.layouts}
    for fixed in early.layouts:
        layout = layouts[fixed.partition.name].against(fixed.reference.name)
        choices = max(len(fixed.by_size) / 2, 1) if fixed.picked else 1
        for member in layout.others:
            if member.assessed:
                for step in steps:
                    gap = Gap(early, step, (member, layout.reference), looks, choices)
                    yield layout.partition.name, gap


def _watch(gap: Gap, stratum: str | None, attribute: str, alarms: list[Alarm]) -> Watch:
    """Record a gap, with its figures rounded to about a thousandth of their range."""
    digits = 3
    if gap.measure == MEAN_GAP or (gap.step and gap.step.measure.unit == "scores"):
        low, high = gap.plan.scores.ends
        digits -= math.floor(math.log10(high - low or 1) + 0.5)
    allowed = gap.allowed and (gap.outward(gap.allowed[0]), gap.outward(gap.allowed[1]))
    limits = [end for end in allowed or () if end is not None]

    def rounded(value: float | None, way: Callable[[float], int] = round) -> float | None:
        if value is None:
            return None
        short = round(way(value * 10.0**digits) / 10.0**digits, digits)
        # A bound just beyond a limit must not be rounded onto it.
        crosses = any(min(value, short) <= end <= max(value, short) for end in limits)
        return value if crosses and way is not round else short

    def shown(alarm: Alarm) -> Alarm:
        bounds = {"low": rounded(alarm.low, math.floor), "high": rounded(alarm.high, math.ceil)}
        return alarm.model_copy(update={"estimate": rounded(alarm.estimate), **bounds})

    estimates = _period_estimates(gap, alarms).tolist() if gap.is_screened else []
    return Watch(
        stratum=stratum,
        attribute=attribute,
        group=gap.pair[0].name,
        reference=gap.pair[1].name,
        measure=gap.measure,
        band=gap.step.band if gap.step else None,
        allowed=allowed,
        baseline=rounded(gap.outward(gap.value(gap.baseline))) if gap.baseline else None,
        tested=bool(gap.tests.any()),
        estimates=tuple(rounded(gap.outward(value)) for value in estimates),
        alarms=tuple(map(shown, alarms)),
    )


def _period_estimates(gap: Gap, alarms: list[Alarm]) -> Floats:
    """Estimate each period's gap, with NaN where it would give away a few people's values."""
    looks, periods = gap.looks, np.arange(gap.looks.periods)
    people, shown = np.diff(gap.people, axis=0), gap.has_enough(periods, periods + 1)
    windows = [(alarm.raised + 1 - alarm.window, alarm.raised + 1) for alarm in alarms]
    # A stretch's figure less those of its other periods would be that of the withheld ones.
    for start, stop in (
        *windows,
        (0, looks.baseline),
        (looks.baseline, looks.periods),
        (0, looks.periods),
    ):
        hidden = people[start:stop][~shown[start:stop]].sum(axis=0)
        if ((hidden > 0) & (hidden < gap.plan.policy.fewest_shown)).any():
            shown[start + np.flatnonzero(shown[start:stop])[-1:]] = False
    return np.where(shown, gap.screen.estimate(periods, periods + 1)[0], np.nan)
