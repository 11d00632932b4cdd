"""Wrong verdicts on gaps in mean error, in mean absolute error, in AUC and in error rates' ratios.

Each cell puts the limit at the true gap. `certified` counts the samples that pass all the same, and
`outside` those whose bound at alpha / 2 is beyond the true gap, away from no gap. `held` counts
those that too few claims, or one dominant claim, keep from a pass. A cell of one group's own
figure counts its upper and its lower bound's misses in the same two columns.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from ledger import Row, generator
from numpy.random import Generator
from scipy import integrate, stats

from fairreport.engine.amounts import amount_errors
from fairreport.engine.measures import EVIDENCE
from fairreport.engine.plan import Plan, Step, make_plan
from fairreport.engine.run import Analysis
from fairreport.records.audit import Control
from fairreport.settings.measures import MEASURES
from fairreport.settings.setup import Setup
from fairreport.stats.sample import Floats
from fairreport.tables.clean.groups import Grouping
from fairreport.tables.tally.cells import Tally, merge_cells

ALPHA = 0.05
PREMIUMS = np.array([60.0, 100.0, 140.0])
CELL = "measure", "law", "design", "n", "m"
Rows = dict[str, Floats]


class Claims(NamedTuple):
    """A share of people claim, and the sizes have this law, whatever the premium."""

    share: float
    sizes: Any

    def draw(self, rng: Generator, size: int) -> Rows:
        actual, claims = np.zeros(size), rng.random(size) < self.share
        actual[claims] = self.sizes.rvs(claims.sum(), random_state=rng)
        return {"score": rng.choice(PREMIUMS, size), "actual": actual}

    def truth(self, measure: str) -> float:
        mean, premium = self.share * self.sizes.mean(), PREMIUMS.mean()
        if measure == "absolute_error":
            # E|s − Y| = EY − s + 2·∫F, up to s.
            below = np.mean([integrate.quad(self.sizes.cdf, 0, s)[0] for s in PREMIUMS])
            return float(mean - premium + 2 * ((1 - self.share) * premium + self.share * below))
        return float(premium - mean if measure == "mean_error" else mean / premium)


class Binormal(NamedTuple):
    """A share of outcomes are good, and their scores are shifted up. The cutoff is 0."""

    share: float
    shift: float

    def draw(self, rng: Generator, size: int) -> Rows:
        good = rng.random(size) < self.share
        return {"score": rng.normal(self.shift * (good - 0.5)), "label": good.astype(np.int8)}

    def truth(self, measure: str) -> float:
        return float(stats.norm.cdf(self.shift / (math.sqrt(2) if measure == "auc" else -2)))


def _lognormal(sigma: float, mean: float, share: float = 0.05) -> Claims:
    return Claims(share, stats.lognorm(sigma, scale=mean / share / math.exp(sigma**2 / 2)))


def _pareto(index: float, mean: float) -> Claims:
    return Claims(0.05, stats.pareto(index, scale=20 * mean * (index - 1) / index))


# The first group costs more, so that the large claims which a sample lacks would hide the gap.
# The allowance for one more person was chosen on the lognormal laws, with other samples.
AMOUNTS = {
    "lognormal 1": (_lognormal(1, 200), _lognormal(1, 100)),
    "lognormal 2": (_lognormal(2, 200), _lognormal(2, 100)),
    "Pareto 2.5": (_pareto(2.5, 200), _pareto(2.5, 100)),
    "Pareto 1.5": (_pareto(1.5, 200), _pareto(1.5, 100)),
    "lognormal 1.5 against 0.5": (_lognormal(1.5, 200), _lognormal(0.5, 100)),
    "Weibull 0.4": tuple(Claims(0.05, stats.weibull_min(0.4, scale=s)) for s in (1300, 700)),
    "log-logistic 2 against gamma": (
        Claims(0.05, stats.fisk(2, scale=2300)),
        Claims(0.05, stats.gamma(2, scale=900)),
    ),
    "no zeros": (_lognormal(1, 200, 1), _lognormal(1, 100, 1)),
}
LABELS = {
    "AUC 0.70 against 0.80": (Binormal(0.5, 0.74), Binormal(0.5, 1.19)),
    "AUC 0.90 against 0.98": (Binormal(0.3, 1.81), Binormal(0.3, 2.9)),
    "rare good outcomes": (Binormal(0.05, 1.19), Binormal(0.1, 1.81)),
}
# These break the assumption that no rare and far larger amount is missing from the sample.
BROKEN = {
    "Pareto 1.2": (_pareto(1.2, 200), _pareto(1.2, 100)),
    "lognormal 2.5 against 0.5": (_lognormal(2.5, 200), _lognormal(0.5, 100)),
}
LAWS: dict[str, Any] = AMOUNTS | LABELS | BROKEN


def _weighted(rng: Generator, cells: Tally) -> Tally:
    weights = rng.lognormal(0, 0.7, len(cells.counts))
    sums = {"weight": weights, "square": weights**2, "cube": weights**3}
    return replace(cells, sums={**cells.sums, **sums})


def _repeated(_: Generator, cells: Tally) -> Tally:
    """Give everyone three equal rows."""
    rows = np.arange(len(cells.counts)).repeat(3)
    ones = np.ones(len(rows))
    sums = {"weight": ones, "square": 3 * ones, "cube": 9 * ones, "people": ones / 3}
    cells = cells.take(rows).with_keys(person=rows)
    return replace(cells, sums={**cells.sums, **sums})


def _controlled(rng: Generator, cells: Tally) -> Tally:
    """Add a control whose mix differs between the groups."""
    codes = rng.binomial(2, 0.35 + 0.3 * cells.attributes[0].codes).astype(np.int32)
    control = Grouping("control", ("0", "1", "2"), codes)
    described = Control(name="control", levels=control.groups)
    return replace(cells, attributes=(*cells.attributes, control), controls=(described,))


DESIGNS: dict[str, Callable[[Generator, Tally], Tally]] = {
    "plain": lambda _, cells: cells,
    "weight": _weighted,
    "person": _repeated,
    "control": _controlled,
}


@cache
def _setup(design: str) -> Setup:
    roles = {"group": "group", "score": "score", "label": "label", "reference": "B"}
    return Setup().updated(roles | ({} if design == "plain" else {design: design}))


def _plan(rng: Generator, law: str, design: str, n: int, m: int) -> Plan:
    first, second = (side.draw(rng, size) for side, size in zip(LAWS[law], (n, m), strict=True))
    keys = {role: np.concatenate([first[role], second[role]]) for role in first}
    groups = Grouping("group", ("A", "B"), np.repeat(np.array([0, 1], np.int32), (n, m)))
    cells = Tally((groups,), keys, {"count": np.ones(n + m, np.int64)}, {"label": "1"})
    setup = _setup(design).updated({"threshold": 0.0}) if law in LABELS else _setup(design)
    return make_plan(Analysis(merge_cells(DESIGNS[design](rng, cells)), setup).pooled, setup)


def error_cells(replicates: int) -> Iterator[Row]:
    gaps, claims = ("mean_error", "absolute_error"), ("lognormal 2", "Pareto 1.5")
    for cell in (
        *product(gaps[:1], AMOUNTS, ["plain"], ((100, 2000), (3000, 800))),
        *product(gaps, AMOUNTS, ["plain"], ((800, 800), (800, 5000))),
        *product(["mean_error"], claims, [*DESIGNS][1:], ((800, 2000),)),
        *product(["actual_over_expected"], claims, ["plain"], ((800, 2000),)),
        *product(["auc"], LABELS, ["plain"], ((150, 600), (400, 400))),
        *product(["auc"], [*LABELS][1:], [*DESIGNS][1:], ((400, 800),)),
        *product(["wrong_denials_ratio"], [*LABELS][:2], ["plain", "weight"], ((400, 800),)),
    ):
        values = *cell[:3], *cell[3]
        yield dict(zip(CELL, values, strict=True)) | {"replicates": replicates // 2}


def broken_cells(replicates: int) -> Iterator[Row]:
    for law, (n, m) in product(BROKEN, ((800, 800), (3000, 3000))):
        values = "mean_error", law, "plain", n, m
        yield dict(zip(CELL, values, strict=True)) | {"replicates": replicates // 2}


def errors(measure: str, law: str, design: str, n: int, m: int, replicates: int) -> Row:
    rng = generator(measure, law, design, n, m, replicates)
    own, other = (side.truth(measure) for side in LAWS[law])
    is_ratio = measure.endswith("ratio")
    truth = own if measure not in MEASURES else own / other if is_ratio else own - other
    totals = Counter({"certified": 0, "outside": 0, "held": 0})
    for _ in range(replicates):
        plan = _plan(rng, law, design, n, m)
        group, reference = plan.layouts[0].members
        if measure not in MEASURES:
            figures = amount_errors(plan, group)
            assert figures
            interval = getattr(figures, measure).interval
            totals["certified"] += interval.high < truth
            totals["outside"] += interval.low > truth
            continue
        evidence = EVIDENCE[measure](plan, Step(MEASURES[measure], abs(truth)), group, reference)
        if evidence is None:
            totals["held"] += 1
            continue
        (low, high), (far_low, far_high) = evidence.bounds(ALPHA), evidence.bounds(ALPHA / 2)
        # Only the bound on the truth's side is asked, which counts more samples than would pass.
        is_above = truth > is_ratio
        totals["certified"] += not evidence.obstacle and (high < truth if is_above else low > truth)
        totals["outside"] += far_low > truth if is_above else far_high < truth
        totals["held"] += bool(evidence.obstacle)
    return {"truth": truth, **totals}
