"""The trimmed, categorical and several-dimensional bounds by simulation, and their power.

The limit is put exactly at the true distance. Every result is a count of replicates.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np
from calibration_designs import designed
from calibration_distance import may_miss
from design_samples import CASES, Case
from ledger import Row, generator
from populations import (
    Floats,
    Law,
    Pair,
    bounded_pairs,
    clusters,
    heavy_pairs,
    logit_normal,
    lognormal,
    true_distance,
    uniform,
)

import fairreport as fr
from fairreport.engine.designs.evidence import Evidence
from fairreport.engine.designs.independent import DistanceMethod
from fairreport.engine.outcomes import Indicator

ALPHA, TRIM = 0.05, 0.05
Random = np.random.Generator
HEAVY = {name: laws for name, (laws, _) in heavy_pairs(1).items()}
UNBOUNDED = [name for name in HEAVY if name != "rare far scores"]
CATEGORIES = {
    "approve, refer, deny": ([0.6, 0.3, 0.1], [0.5, 0.3, 0.2]),
    "rare categories": ([0.9, *[0.02] * 5], [0.995, *[0.001] * 5]),
    "a category that one group lacks": ([0.5, 0.45, 0.05], [0.5, 0.5, 0]),
    "ten tiers, tilted": (np.linspace(0.05, 0.15, 10), np.linspace(0.15, 0.05, 10)),
    "ten tiers, nearly alike": ([0.1] * 10, [0.11, 0.09] * 5),
    "thirty categories": ([1 / 60, 1 / 20] * 15, [1 / 20, 1 / 60] * 15),
    "almost apart": ([0.95, 0.03, 0.02], [0.02, 0.03, 0.95]),
}
_DESIGNS = {
    "random weights": CASES["lognormal weights"],
    "weights tied to scores": CASES["high scores sampled at a tenth"],
    "matched cases": CASES["matched cases"],
    "controls": CASES["5 strata"],
    "probabilities": CASES["strong probabilities"],
}
_ON_A_LINE = (
    "binary",
    "rare far scores",
    "jumps at nearly one rank",
    "near smooth, 3 se",
    "gaps",
    "one group inside the other",
)


def _design(bound: str) -> Case | None:
    return _DESIGNS.get(bound.partition(", ")[2])


def _edge_pairs(n: int) -> dict[str, Pair]:
    """A jump just inside or outside the ranks that count, where a sample can hide or invent it."""
    error = math.sqrt(TRIM * (1 - TRIM) / n)
    pairs = {}
    for errors in (-1, 0.5, 1, 2):
        far = TRIM + errors * error
        pairs[f"jump {errors:+g} se from the trim"] = (
            clusters((1 - far, 0, 0.01), (far, 0.99, 1)),
            uniform(0, 0.01),
        )
    return pairs


def _laws(pair: str, n: int, m: int) -> Pair:
    return {**bounded_pairs(n, m), **_edge_pairs(n), **HEAVY}[pair]


def _middle(law: Law, log: bool) -> Law:
    def quantile(levels: Floats) -> Floats:
        scores = law.quantile(TRIM + (1 - 2 * TRIM) * levels)
        return np.log(scores) if log else scores

    jumps = ((each - TRIM) / (1 - 2 * TRIM) for each in law.jumps)
    return Law(quantile, tuple(each for each in jumps if 0 < each < 1))


def bound_cells(replicates: int) -> Iterator[Row]:
    def cells(bound: str, pairs: Any, sizes: Any, orders: Any) -> Iterator[Row]:
        for pair, (n, m), p in product(pairs, sizes, orders):
            # Designs are slower, and each result in several dimensions takes many solutions.
            count = (
                replicates // 2 if bound == "several dimensions" or _design(bound) else replicates
            )
            yield {"bound": bound, "pair": pair, "n": n, "m": m, "p": p, "replicates": count}

    yield from cells("trimmed", UNBOUNDED, ((100, 100), (1000, 1000)), (1, 2))
    yield from cells("trimmed", _edge_pairs(100), ((100, 100), (2000, 2000)), (1, 2))
    yield from cells("trimmed", bounded_pairs(100, 300), ((100, 300),), (1, 2))
    yield from cells("trimmed, log scale", UNBOUNDED, ((100, 100), (1000, 1000)), (1,))
    yield from cells("trimmed, random weights", UNBOUNDED, ((1000, 1000),), (1, 2))
    yield from cells("trimmed, weights tied to scores", UNBOUNDED, ((1000, 1000),), (1, 2))
    yield from cells("total variation", CATEGORIES, ((40, 40), (15, 1000), (2000, 2000)), (1,))
    yield from cells("trimmed, matched cases", UNBOUNDED, ((1000, 1000),), (1,))
    yield from cells("trimmed, probabilities", UNBOUNDED, ((1000, 3000),), (1,))
    for design in _DESIGNS:
        yield from cells(f"total variation, {design}", [*CATEGORIES][:4], ((300, 900),), (1,))
    yield from cells("several dimensions", POINTS, ((15, 15), (60, 90)), (2,))
    yield from cells("several dimensions", ["shifted normals, 2"], ((60, 90),), (1,))
    yield from cells("several dimensions", _ON_A_LINE, ((30, 100),), (1, 2))


def errors(bound: str, pair: str, n: int, m: int, p: int, replicates: int) -> Row:
    rng, totals = (
        generator(bound, pair, n, m, p, replicates),
        Counter({"certified": 0, "outside": 0}),
    )
    truth, draw = _BOUNDS[bound.partition(",")[0]](bound, pair, n, m, p)
    for _ in range(replicates):
        result = draw(rng)
        totals["certified"] += result.upper_bound(ALPHA) < truth
        # A lower bound is never above the estimate.
        if hasattr(result, "lower_bound") and result.distance > truth:
            totals["outside"] += result.lower_bound(ALPHA / 2) > truth
    return {"distance": truth, **totals}


Trial = tuple[float, Callable[[Random], Any]]
"""The true distance, and how to draw one result."""


def _trimmed(bound: str, pair: str, n: int, m: int, p: int) -> Trial:
    laws, log = _laws(pair, n, m), "log" in bound
    truth = true_distance(_middle(laws[0], log), _middle(laws[1], log), p)

    def draw(rng: Random) -> Any:
        x, y = laws[0].draw(rng, n), laws[1].draw(rng, m)
        x, y = (np.log(x), np.log(y)) if log else (x, y)
        result = fr.stats.wasserstein(x, y, p, trim=TRIM)
        return result if may_miss(result.paper, truth) else result.paper

    def draw_designed(rng: Random) -> Any:
        assert case
        design, own, other = designed(case.draw(rng, laws, (0.5, 0.5), n, m), case)
        return _Found(
            design.distance(own, other, p, DistanceMethod("guarded", None, 0, TRIM), True)
        )

    return truth, draw_designed if (case := _design(bound)) else draw


class _Found:
    """An engine's evidence, as a result."""

    def __init__(self, evidence: Evidence | None) -> None:
        assert evidence
        self.distance, self._bounds = evidence.estimate, evidence.bounds

    def upper_bound(self, alpha: float) -> float:
        return self._bounds(alpha)[1]

    def lower_bound(self, alpha: float) -> float:
        return self._bounds(alpha)[0]


def _variation(bound: str, pair: str, n: int, m: int, p: int) -> Trial:
    own, other = map(np.array, CATEGORIES[pair])
    truth = float(np.abs(own - other).sum() / 2)
    if case := _design(bound):
        first, second = (clusters(*((s, k, k) for k, s in enumerate(x) if s)) for x in (own, other))

        def draw(rng: Random) -> _Found:
            rows = case.draw(rng, (first, second), (0.5, 0.5), n, m)
            design, *cohorts = designed(rows | {"category": rows["score"].astype(np.int8)}, case)
            return _Found(design.variation(Indicator("favorable", None), *cohorts))

        return truth, draw
    return truth, lambda r: fr.stats.total_variation(r.multinomial(n, own), r.multinomial(m, other))


def _shifted(draw: Callable[[Random, Any], Floats], dimensions: int, by: float) -> Any:
    """Moving everyone by one vector gives its length, at every order."""
    return by, dimensions, draw, lambda rng, shape: draw(rng, shape) + by / math.sqrt(dimensions)


POINTS = {
    "shifted normals, 2": _shifted(Random.standard_normal, 2, 1),
    "shifted normals, 5": _shifted(Random.standard_normal, 5, 1),
    "far normals, 2": _shifted(Random.standard_normal, 2, 10),
    "far skewed points, 2": _shifted(lambda rng, shape: rng.beta(1, 9, shape), 2, 1),
    "corners of a square": _shifted(lambda rng, shape: rng.binomial(1, 0.2, shape) + 0.0, 2, 2),
    # Against three times itself, W_2 is twice the root of the mean square.
    "scaled normals, 2": (
        2 * math.sqrt(2),
        2,
        Random.standard_normal,
        lambda rng, shape: 3 * rng.standard_normal(shape),
    ),
}


def _points(bound: str, pair: str, n: int, m: int, p: int) -> Trial:
    if pair in POINTS:
        truth, columns, own, other = POINTS[pair]
        return truth, lambda r: fr.stats.wasserstein_nd(
            own(r, (n, columns)), other(r, (m, columns)), p
        )
    first, second = bounded_pairs(n, m)[pair]
    truth = true_distance(first, second, p)
    return truth, lambda r: fr.stats.wasserstein_nd(first.draw(r, n), second.draw(r, m), p, (0, 1))


_BOUNDS = {"trimmed": _trimmed, "total variation": _variation, "several dimensions": _points}


def _by_bands(x: Floats, y: Floats) -> float:
    """The proved bound on the trimmed W_1 from a DKW band around each quantile function."""
    levels = TRIM + (1 - 2 * TRIM) * (np.arange(500) + 0.5) / 500
    ends = []
    for scores in (x, y):
        step = math.sqrt(math.log(4 / ALPHA) / (2 * len(scores)))
        if step >= TRIM:
            return math.inf
        ends.append(np.quantile(scores, [levels - step, levels + step], method="inverted_cdf"))
    return float(np.maximum(ends[0][1] - ends[1][0], ends[1][1] - ends[0][0]).mean())


def power_cells(replicates: int) -> Iterator[Row]:
    limits = {
        "proved": ((200, 0.08), (2000, 0.035), (20000, 0.025)),
        "trimmed": ((200, 0.7), (2000, 0.22)),
        "total variation": ((200, 0.25), (2000, 0.14)),
        "several dimensions": ((100, 1.5),),
    }
    for bound, cells in limits.items():
        for n, limit in cells:
            yield {"bound": bound, "n": n, "limit": limit, "replicates": replicates // 5}


def power(bound: str, n: int, limit: float, replicates: int) -> Row:
    """How often the bound is under the limit, and likewise the bound that it is compared with."""
    rng, own, rival = generator("power", bound, n, limit), 0, 0
    if bound == "proved":
        laws = logit_normal(0, 0.8), logit_normal(0.1, 0.8)
        truth, other = true_distance(*laws, 1), "guarded"
    elif bound == "trimmed":
        laws = lognormal(1), lognormal(1, 1.05)
        truth, other = true_distance(_middle(laws[0], False), _middle(laws[1], False), 1), "bands"
    else:
        pair = "shifted normals, 2" if bound == "several dimensions" else "approve, refer, deny"
        (truth, draw), other = _BOUNDS[bound](bound, pair, n, n, 2), ""
    for _ in range(replicates):
        if not other:
            own += draw(rng).upper_bound(ALPHA) < limit
            continue
        x, y = (each.draw(rng, n) for each in laws)
        if bound == "proved":
            own += fr.stats.wasserstein(x, y, 1, "proved", (0, 1)).upper_bound(ALPHA) < limit
            rival += fr.stats.wasserstein(x, y, 1, "guarded", (0, 1)).upper_bound(ALPHA) < limit
        else:
            own += fr.stats.wasserstein(x, y, trim=TRIM).upper_bound(ALPHA) < limit
            rival += _by_bands(x, y) < limit
    return {"distance": truth, "within": own, "beside": other, "beside_within": rival}
