"""Pairs of distributions, given by quantile functions, and the true distance between them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import integrate, special

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Law:
    quantile: Callable[[Floats], Floats]
    jumps: tuple[float, ...] = ()  # the levels where the quantile function is not smooth

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return self.quantile(rng.random(size))


Pair = tuple[Law, Law]


def true_distance(first: Law, second: Law, p: float) -> float:
    """W_p by adaptive quadrature between the jumps, with no code from the package."""

    def gap(level: float) -> float:
        at = np.array([level])
        return float(abs(first.quantile(at)[0] - second.quantile(at)[0]) ** p)

    edges = sorted({0.0, 1.0, *first.jumps, *second.jumps})
    pieces = (integrate.quad(gap, *ends, epsabs=1e-13, epsrel=1e-10) for ends in pairwise(edges))
    return math.pow(sum(piece[0] for piece in pieces), 1 / p)


def mixed_distance(laws: Pair, shares: Floats, p: float) -> float:
    """W_p between two mixtures of the laws, with these shares of the first, on a fine grid."""
    levels = (np.arange(400_000) + 0.5) / 400_000
    scores = np.concatenate([law.quantile(levels) for law in laws])
    order = scores.argsort()
    running = (np.repeat([s, 1 - s], len(levels))[order].cumsum() / len(levels) for s in shares)
    first, second = (scores[order][each.searchsorted(levels)] for each in running)
    return float(np.mean(np.abs(first - second) ** p) ** (1 / p))


def clusters(*parts: tuple[float, float, float]) -> Law:
    """Uniform pieces, each a share of the people with its lowest and highest score."""
    shares, lows, highs = np.array(parts, dtype=np.float64).T
    shares /= shares.sum()
    starts = shares.cumsum() - shares

    def quantile(levels: Floats) -> Floats:
        part = starts.searchsorted(levels, "right") - 1
        scores: Floats = lows[part] + (levels - starts[part]) * ((highs - lows) / shares)[part]
        return scores

    return Law(quantile, tuple(starts[1:].tolist()))


def uniform(low: float, high: float) -> Law:
    return Law(lambda u: low + (high - low) * u)


def binary(rate: float) -> Law:
    return clusters((1 - rate, 0, 0), (rate, 1, 1))


def deciles(weights: Sequence[float]) -> Law:
    return clusters(*((weight, i / 9, i / 9) for i, weight in enumerate(weights)))


def logit_normal(mean: float, deviation: float) -> Law:
    return Law(lambda u: special.expit(mean + deviation * special.ndtri(u)))


def beta_one(b: float) -> Law:
    """Beta(1, b)."""
    return Law(lambda u: 1 - (1 - u) ** (1 / b))


def normal(mean: float, deviation: float = 1) -> Law:
    return Law(lambda u: mean + deviation * special.ndtri(u))


def bounded_pairs(n: int, m: int) -> dict[str, Pair]:
    """Scores in [0, 1]. The near pairs have means 2 or 3 standard errors apart at these sizes."""
    error = math.sqrt(1 / n + 1 / m)
    width = 0.6
    step = width / math.sqrt(12) * error
    rate_step = min(2 * 0.5 * error, 0.9)
    low_deciles = [22, 16, 12, 11, 9, 8, 7, 6, 5, 4]
    flat, tilt = np.full(10, 0.1), np.linspace(-1, 1, 10)
    # Tilting by t moves the mean by t · 2.037, and the standard deviation of a decile is 0.319.
    lean = min(2.5 * 0.319 * error / 2.037 / 2, 0.099)
    return {
        "smooth": (logit_normal(-0.4, 0.8), logit_normal(0.2, 0.8)),
        "skewed": (beta_one(9), beta_one(4)),
        "opposite skews": (beta_one(5), Law(lambda u: u ** (1 / 5))),
        "U-shaped": (logit_normal(-1, 4), logit_normal(1, 4)),
        "crossing": (logit_normal(0, 0.5), logit_normal(0, 1.5)),
        "piles of zeros": (
            clusters((0.9, 0, 0), (0.1, 0, 1)),
            clusters((0.7, 0, 0), (0.3, 0, 1)),
        ),
        "deciles": (deciles([1] * 10), deciles(low_deciles)),
        "three values": (
            clusters((0.5, 0, 0), (0.3, 0.5, 0.5), (0.2, 1, 1)),
            clusters((0.2, 0, 0), (0.3, 0.5, 0.5), (0.5, 1, 1)),
        ),
        "binary": (binary(0.3), binary(0.5)),
        "almost binary": (
            clusters((0.7, 0, 0.01), (0.3, 0.99, 1)),
            clusters((0.99, 0, 0.01), (0.01, 0.99, 1)),
        ),
        "rare events": (binary(0.03), binary(0.005)),
        "rare far scores": (clusters((0.98, 0, 0.1), (0.02, 0.9, 1)), uniform(0, 0.1)),
        "gaps": (
            clusters((0.6, 0, 0.2), (0.4, 0.8, 1)),
            clusters((0.4, 0, 0.2), (0.6, 0.8, 1)),
        ),
        "jumps at nearly one rank": (
            clusters((0.5 + error / 4, 0, 0), (0.5 - error / 4, 0.7, 0.7)),
            clusters((0.5, 0.4, 0.4), (0.5, 1, 1)),
        ),
        "one group inside the other": (
            clusters((0.15, 0, 0), (0.85, 1, 1)),
            clusters((1, 0.52, 0.52)),
        ),
        "identical smooth": (logit_normal(0, 1), logit_normal(0, 1)),
        "identical binary": (binary(0.5), binary(0.5)),
        "identical gaps": (clusters((0.5, 0, 0.05), (0.5, 0.95, 1)),) * 2,
        "near smooth, 2 se": (uniform(0, width), uniform(2 * step, width + 2 * step)),
        "near smooth, 3 se": (uniform(0, width), uniform(3 * step, width + 3 * step)),
        "near deciles, 2.5 se": (
            deciles((flat - lean * tilt).tolist()),
            deciles((flat + lean * tilt).tolist()),
        ),
        "near binary, 2 se": (binary(0.5 - rate_step / 2), binary(0.5 + rate_step / 2)),
    }


def random_pair(rng: np.random.Generator, n: int, m: int) -> Pair:
    """Two to four piles or clusters in [0, 1] a group. Half the time their shares nearly agree."""
    shares = rng.dirichlet(np.ones(rng.integers(2, 5)))
    noise = rng.normal(0, 0.4 * math.sqrt(1 / n + 1 / m), len(shares))
    others = np.abs(shares + noise) if rng.random() < 0.5 else rng.dirichlet(np.ones(len(shares)))

    def law(weights: Floats) -> Law:
        lows = np.sort(rng.choice([0, 1, *rng.random(4)], len(weights), replace=False))
        highs = lows + rng.choice([0, 0, 0.3]) * np.diff(lows, append=1)
        return clusters(*zip(weights, lows, highs, strict=True))

    return law(shares), law(others)


def lognormal(sigma: float, scale: float = 1) -> Law:
    return Law(lambda u: scale * np.exp(sigma * special.ndtri(u)))


def pareto(index: float, scale: float = 1) -> Law:
    return Law(lambda u: scale * (1 - u) ** (-1 / index))


def heavy_pairs(p: int) -> dict[str, tuple[Pair, float]]:
    """Scores with no declared range, and their distance in closed form for p = 1 or 2."""
    # Where X is 1.5 Y, the distance is half of (E Y^p)^(1/p).
    scaled = {
        "lognormal, sigma 1": ((lognormal(1, 1.5), lognormal(1)), math.exp(p**2 / 2)),
        "lognormal, sigma 1.5": ((lognormal(1.5, 1.5), lognormal(1.5)), math.exp(1.125 * p**2)),
        "Pareto, index 2.5": ((pareto(2.5, 1.5), pareto(2.5)), 2.5 / (2.5 - p)),
    }
    # The lognormals cross at their median, and the Paretos never do.
    lognormals = (
        math.exp(1.125) * math.erf(1.5 / math.sqrt(2)) - math.exp(0.5) * math.erf(1 / math.sqrt(2)),
        math.sqrt(math.exp(4.5) + math.exp(2) - 2 * math.exp(3.125)),
    )
    paretos = 1 / 0.6 - 1 / 0.8, math.sqrt(1 / 0.2 + 1 / 0.6 - 2 / 0.4)
    far = bounded_pairs(1, 1)["rare far scores"]
    return {
        **{name: (pair, math.pow(moment, 1 / p) / 2) for name, (pair, moment) in scaled.items()},
        "lognormal 1.5 against 1": ((lognormal(1.5), lognormal(1)), lognormals[p - 1]),
        "Pareto 2.5 against 5": ((pareto(2.5), pareto(5)), paretos[p - 1]),
        "rare far scores": (far, true_distance(*far, p)),
    }
