"""How often the bounds on a distance miss it, by simulation.

The limit is put exactly at the true distance, where both errors are likeliest. Every result is a
count of replicates.
"""

import hashlib
from collections import Counter
from collections.abc import Iterator
from itertools import product

import numpy as np
from ledger import Row, generator
from populations import Floats, Pair, bounded_pairs, heavy_pairs, normal, random_pair, true_distance
from scipy import stats

import fairreport as fr

ALPHA = 0.05
ORDERS = (1, 2)
SIZES = ((10, 10), (30, 100), (200, 200), (1000, 15), (50, 5000), (5000, 5000))


def bounded_cells(replicates: int) -> Iterator[Row]:
    for (n, m), p in product(SIZES, ORDERS):
        for pair in bounded_pairs(n, m):
            yield {"pair": pair, "n": n, "m": m, "p": p, "replicates": replicates}
    # Pairs that nobody chose, which can find what the named ones overlook.
    for index, ((n, m), p, _) in enumerate(product(SIZES, ORDERS, range(5)), 120):
        yield {"pair": f"random {index}", "n": n, "m": m, "p": p, "replicates": replicates}


def bounded(pair: str, n: int, m: int, p: int, replicates: int) -> Row:
    is_random = pair.startswith("random")
    laws = random_pair(generator(pair), n, m) if is_random else bounded_pairs(n, m)[pair]
    truth = true_distance(*laws, p)
    return {"distance": truth, **_errors(_samples(laws, pair, n, m, p, replicates), p, truth, True)}


def heavy_cells(replicates: int) -> Iterator[Row]:
    for pair, n, p in product(heavy_pairs(1), (30, 1000), ORDERS):
        yield {"pair": pair, "n": n, "m": n, "p": p, "replicates": replicates}


def heavy(pair: str, n: int, m: int, p: int, replicates: int) -> Row:
    laws, truth = heavy_pairs(p)[pair]
    samples = _samples(laws, pair, n, m, p, replicates)
    return {"distance": truth, **_errors(samples, p, truth, False)}


def power_cells(replicates: int) -> Iterator[Row]:
    for (n, mean), p in product(((50, 0.5), (200, 0.7), (2000, 0.9)), ORDERS):
        # The targets are at p = 1 and leave little room, so those cells get more replicates.
        yield {"n": n, "mean": mean, "p": p, "replicates": replicates * (3 if p == 1 else 1)}


def power(n: int, mean: float, p: int, replicates: int) -> Row:
    """The paper's location model, N(0, 1) against N(mean, 1), with a limit of 1."""
    found = {"guarded": 0, "clt": 0}
    for x, y in _samples((normal(0), normal(mean)), f"location {mean}", n, n, p, replicates):
        result = fr.stats.wasserstein(x, y, p)
        for each in (result, result.paper):
            found[each.method] += each.upper_bound(ALPHA) < 1
    return found


def bootstrap_cells(replicates: int) -> Iterator[Row]:
    for pair in ("smooth", "piles of zeros", "deciles", "rare far scores", "identical smooth"):
        for n, m, p in ((10, 10, 2), (30, 100, 1)):
            yield {"pair": pair, "n": n, "m": m, "p": p, "replicates": replicates}


def bootstrap(pair: str, n: int, m: int, p: int, replicates: int) -> Row:
    """scipy's percentile bootstrap with 999 resamples, on the samples that `bounded` draws."""
    laws = bounded_pairs(n, m)[pair]
    truth = true_distance(*laws, p)
    ends = np.union1d(np.arange(1, n + 1) * m, np.arange(1, m + 1) * n)
    widths = np.diff(ends, prepend=0) / (n * m)

    def distances(x: Floats, y: Floats, axis: int) -> Floats:
        gaps = np.sort(x, axis)[..., (ends - 1) // m] - np.sort(y, axis)[..., (ends - 1) // n]
        found: Floats = (np.abs(gaps) ** p @ widths) ** (1 / p)
        return found

    rng = generator("resamples", pair, n, m, p)
    certified = outside = above = 0
    for sample in _samples(laws, pair, n, m, p, replicates):
        result = stats.bootstrap(
            sample, distances, n_resamples=999, method="percentile", confidence_level=0.9, rng=rng
        )
        certified += int(result.confidence_interval.high < truth)
        above += int(result.confidence_interval.low > truth)
        outside += int(np.quantile(result.bootstrap_distribution, ALPHA / 2) > truth)
    return {"certified": certified, "outside": outside, "above": above}


def _samples(
    laws: Pair, name: str, n: int, m: int, p: int, replicates: int
) -> Iterator[tuple[Floats, Floats]]:
    # The number of replicates is part of the seed, so a longer rerun draws fresh samples.
    rng = generator(name, n, m, p, replicates)
    for _ in range(replicates):
        yield np.sort(laws[0].draw(rng, n)), np.sort(laws[1].draw(rng, m))


def _errors(samples: Iterator[tuple[Floats, Floats]], p: int, truth: float, ranged: bool) -> Row:
    # Discrete scores repeat whole samples, which need be judged only once.
    seen: dict[bytes, dict[str, bool]] = {}
    totals: Counter[str] = Counter()
    for x, y in samples:
        key = hashlib.sha256(x.tobytes() + y.tobytes()).digest()
        if key not in seen:
            seen[key] = judged(x, y, p, truth, ranged)
        totals.update({name: int(erred) for name, erred in seen[key].items()})
    return totals


def judged(x: Floats, y: Floats, p: int, truth: float, ranged: bool) -> dict[str, bool]:
    paper = fr.stats.wasserstein(x, y, p, "clt")
    by_clt = default = misses(paper, truth)
    if may_miss(paper, truth):
        result = fr.stats.wasserstein(x, y, p, score_range=(0, 1) if ranged else None)
        default = misses(result, truth)
    return {
        **default,
        **{f"clt_{name}": missed for name, missed in by_clt.items()},
        "tail_heavy": paper.tail_heavy,
        "certified_unflagged": default["certified"] and not paper.tail_heavy,
    }


def may_miss(paper: fr.stats.WassersteinResult, truth: float) -> bool:
    """Skipping samples that lie near the truth halves the time, and a test shows it is safe."""
    return not (paper.standard_error and paper.lower_bound(0.2) <= truth <= paper.upper_bound(0.2))


def misses(result: fr.stats.WassersteinResult, truth: float) -> dict[str, bool]:
    """`outside` is what an audit with one or two findings says, and `above` the plain bound."""
    above = result.lower_bound(ALPHA) > truth
    return {
        "certified": result.upper_bound(ALPHA) < truth,
        "outside": above and result.lower_bound(ALPHA / 2) > truth,
        "above": above,
    }
