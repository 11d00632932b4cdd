"""The bounds that audits would find if all groups came from one distribution.

The groups' departures from it are drawn as normal noise. Each draw is bounded as an audit would
be, with the variance and the heavy people of the pair's own design, at any multiple of its size.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from fairreport.stats.guarded import TILT, Ends
from fairreport.stats.influence import ExtraPerson, PearsonFit, cornish_fisher, pearson_fit
from fairreport.stats.sample import Floats, Indices
from fairreport.stats.weighted_distance import WeightedSample

_BINS = 48
_FINE_LEVELS = (np.arange(4096) + 0.5) / 4096
_MEAN_LEVELS = (np.arange(200) + 0.5) / 200
_HALVINGS = 12


@dataclass(frozen=True)
class Pool:
    """Everyone together: sorted scores, and the weight with each outcome at each of them."""

    scores: Floats
    favored: Floats
    unfavored: Floats

    @classmethod
    def like(cls, rate: float, deviation: float | None, span: Ends) -> "Pool":
        """Build symmetric Beta scores with this standard deviation, the highest being favored."""
        scores = np.full(len(_FINE_LEVELS), span[0])
        if deviation:
            shape = (((span[1] - span[0]) / deviation) ** 2 / 4 - 1) / 2
            scores = span[0] + (span[1] - span[0]) * special.betaincinv(shape, shape, _FINE_LEVELS)
        favored = (rate * len(scores) - np.arange(len(scores))[::-1]).clip(0, 1)
        return cls(np.sort(scores).clip(*span), favored, 1 - favored)

    @property
    def weights(self) -> Floats:
        return self.favored + self.unfavored

    def bins(self, scores: Floats) -> Indices:
        """Assign each score a bin. Bins are narrower in the tails, and never split equal scores."""
        first = np.flatnonzero(np.diff(scores, prepend=-np.inf))
        ranks = np.searchsorted(first, np.arange(len(scores)), "right") - 1
        if len(first) > _BINS:
            mass = np.add.reduceat(self.weights, first)
            middle = (mass.cumsum() - mass / 2) / mass.sum()
            angles = np.arcsin(np.sqrt(middle.clip(0, 1))) * (2 / math.pi)
            ranks = np.unique((angles * _BINS).astype(int), return_inverse=True)[1][ranks]
        return ranks


class Precision(NamedTuple):
    """How closely a design measures the gap between two groups."""

    sizes: tuple[float, float]
    extra: ExtraPerson
    effects: tuple[float, ...]
    """Its variance over that of independent groups: of a quantile, of a mean and of the rate."""

    def times(self, factor: float) -> "Precision":
        """Return the precision with `factor` times as many people."""
        (n, m), (own, other) = self.sizes, self.extra.heavy
        extra = self.extra._replace(heavy=(own / factor, other / factor))
        return Precision((n * factor, m * factor), extra, self.effects)

    def matched(self, effects: tuple[float, ...]) -> "Precision":
        """Return the precision if both groups are versions of the same cases."""
        return Precision(self.sizes, self.extra._replace(overlap=1), effects)

    @property
    def swapped(self) -> "Precision":
        extra = self.extra._replace(heavy=self.extra.heavy[::-1])
        return Precision(self.sizes[::-1], extra, self.effects)

    @property
    def variance(self) -> float:
        return 1 / self.sizes[0] + 1 / self.sizes[1]


class SimulatedAudits:
    """Simulated audits of groups that all come from one pool.

    `covariance` is that of the groups' means of a value whose variance is 1.
    """

    def __init__(self, pool: Pool, covariance: Floats, count: int, seed: int, trim: float) -> None:
        self._pooled, self._trim = WeightedSample(pool.scores, pool.weights, 1), trim
        scores = pool.scores.clip(*self._pooled.quantile(np.array([trim, 1 - trim])))
        random, bins, total = np.random.default_rng(seed), pool.bins(scores), pool.weights.sum()
        shares = np.array([np.bincount(bins, side) for side in (pool.favored, pool.unfavored)])
        self._mass, shares = shares.sum(axis=0) / total, shares / total
        self._nodes = np.bincount(bins, pool.weights * scores) / total / self._mass
        self._widths = np.diff(self._nodes)
        distinct = np.bincount(bins, np.diff(scores, prepend=-np.inf) > 0)
        self._jumps = self._widths / ((distinct[1:] + distinct[:-1]) / 2)
        self._rate, self._covariance = float(shares[0].sum()), covariance
        noise = random.standard_normal((len(covariance), count, *shares.shape), np.float32)
        noise *= np.sqrt(shares)
        noise -= shares * noise.sum(axis=(2, 3), keepdims=True)
        values, vectors = np.linalg.eigh(covariance)
        root = (vectors * np.sqrt(values.clip(0))) @ vectors.T
        noise = np.tensordot(root.astype(np.float32), noise, 1)
        self._rate_noise = noise[:, :, 0].sum(axis=2)
        self._cdf_noise = noise.sum(axis=2).cumsum(axis=2)[:, :, :-1]

    def _gaps(self, noise: Floats, pair: tuple[int, int], variance: float) -> Floats:
        """Return the noise in the gap between two groups, scaled to this variance."""
        (own, shared), (_, other) = self._covariance[np.ix_(pair, pair)]
        scale = math.sqrt(variance / max(own + other - 2 * shared, 1e-300))
        return np.asarray((noise[pair[0]] - noise[pair[1]]) * scale, dtype=np.float64)

    def distances(
        self, pair: tuple[int, int], design: Precision, p: float, span: Ends, alpha: float
    ) -> Floats:
        """Return each draw's upper bound on the distance."""
        gaps = self._gaps(self._cdf_noise, pair, design.variance * design.effects[0])
        variance, mass, fewest = design.variance * design.effects[1], self._mass, min(design.sizes)
        # A sample's outermost people fall short of the range, or with a trim reach a little beyond.
        outer = self._pooled.quantile(np.array([1, fewest]) / (fewest + 1)).clip(
            *self._nodes[[0, -1]]
        )
        if self._trim:
            level = self._trim - 2.2 * math.sqrt(self._trim / fewest)
            span = tuple(self._pooled.quantile(np.array([level, 1 - level]))) if level > 0 else span
        unit = span[1] - span[0] or 1
        beyond = (np.abs(np.subtract(span, outer)) / unit) ** p
        ends = self._nodes.searchsorted(outer).clip(0, len(mass) - 1)
        centered = (self._nodes - mass @ self._nodes) / unit
        tilt = -(mass * centered).cumsum()[:-1] / (math.sqrt(mass @ centered**2) or 1)
        tilt = TILT * math.sqrt(variance) * tilt + sum(design.extra.heavy) / 2
        widths, highest = self._widths / unit, np.zeros(len(gaps))
        for shifted in (gaps, gaps + tilt, gaps - tilt):
            # People move by one step between scores, or as far as it takes to pass enough others.
            passed = np.abs(shifted) / ((mass[1:] + mass[:-1]) / 2) * widths
            steps = np.sign(shifted) * widths
            costs = steps if p == 1 else steps * np.maximum(self._jumps / unit, passed) ** (p - 1)
            slopes = costs if p == 1 else costs * np.where(passed > self._jumps / unit, p, 1)
            value = (costs * shifted + slopes * (gaps - shifted)).sum(axis=1)
            f = np.pad(slopes.cumsum(axis=1), ((0, 0), (1, 0)))
            f -= (f @ mass)[:, None]
            own, other = (
                np.maximum(
                    side[:, ends[0] : ends[1] + 1].max(axis=1), (side[:, ends] + beyond).max(axis=1)
                )
                for side in (f, -f)
            )
            fit = pearson_fit(value, variance * (f**2 @ mass), 0, design.extra, (own, other))
            np.maximum(highest, _upper(fit, alpha), out=highest)
        return np.asarray(unit * (highest / (1 - 2 * self._trim)) ** (1 / p))

    def exceeds_ratio(
        self, pair: tuple[int, int], design: Precision, ratio: Floats | float, alpha: float
    ) -> np.ndarray:
        """Return whether each draw shows the first rate to be above `ratio` times the second."""
        gaps = self._gaps(self._rate_noise, pair, design.variance * design.effects[2])
        (n, m), effect = design.sizes, design.effects[2]
        own, other = ((self._rate + gaps * part / (n + m)).clip(0, 1) for part in (m, -n))
        spreads = own * (1 - own) / n, other * (1 - other) / m
        # Whatever the two sides share cancels only in the gap between the rates.
        variance = spreads[0] + ratio**2 * spreads[1] - ratio * (1 - effect) * sum(spreads)
        third = ratio**3 * spreads[1] * (1 - 2 * other) / m - spreads[0] * (1 - 2 * own) / n
        reaches = own, ratio * (1 - other)
        fit = pearson_fit(
            ratio * other - own, variance, third * min(effect, 1), design.extra, reaches
        )
        return np.asarray(_upper(fit, alpha) < 0)

    def ratio_lower_bounds(self, pair: tuple[int, int], design: Precision, alpha: float) -> Floats:
        """Return each draw's lower bound on the first rate over the second, up to 1."""
        low = np.zeros(self._rate_noise.shape[1])
        for step in 0.5 ** np.arange(1, _HALVINGS + 1):
            low += step * self.exceeds_ratio(pair, design, low + step, alpha)
        return low


class ChanceChanges(NamedTuple):
    """The size of a matched case's change, if noise alone makes it: mean and central moments."""

    mean: float
    variance: float
    third: float

    @classmethod
    def of(cls, sizes: Floats, shares: Floats) -> "ChanceChanges":
        mean = float(shares @ sizes)
        return cls(mean, *(float(shares @ (sizes - mean) ** power) for power in (2, 3)))

    @classmethod
    def of_scores(cls, difference: float, deviation: float, repeats: float) -> "ChanceChanges":
        """Take averages of repeats as normal, which overstates the size for any other noise.

        Two single scores differ by `difference` on average, and their averages by no more.
        """
        square = 2 * deviation**2 / repeats
        mean = min(difference, math.sqrt(2 / math.pi * square))
        # The third moment is that of the size of a normal value, or of a rare jump if that is more.
        cube = 4 / math.pi * square**2 / (mean or 1)
        return cls(mean, square - mean**2, cube - 3 * mean * square + 2 * mean**3)

    @classmethod
    @lru_cache(64)
    def of_decisions(cls, disagreement: float, rate: float, repeats: float) -> "ChanceChanges":
        """Give the cases' chances the Beta distribution that has this rate and disagreement."""
        if not disagreement:
            return cls(0, 0, 0)
        share, runs = min(disagreement / (2 * rate * (1 - rate)), 0.999), round(repeats)
        total = share / (1 - share)
        a, b, hits = rate * total, (1 - rate) * total, np.arange(runs + 1)
        ways, both = -special.betaln(hits + 1, runs - hits + 1), np.arange(2 * runs + 1)
        ways -= math.log(runs + 1)
        together = special.betaln(a + both, b + 2 * runs - both) - special.betaln(a, b)
        chances = np.exp(np.add.outer(ways, ways) + together[np.add.outer(hits, hits)])
        shares = np.bincount(np.abs(np.subtract.outer(hits, hits)).ravel(), chances.ravel())
        return cls.of(hits / runs, np.asarray(shares, dtype=np.float64))

    def chance_within(self, limit: float, width: float, cases: float, alpha: float) -> float:
        """Return the chance that so many cases put the upper bound of their mean under a limit."""
        if not self.mean:
            means = np.zeros(1)
        else:
            shape = self.mean**2 * cases / self.variance
            means = special.gammaincinv(shape, _MEAN_LEVELS) * self.mean / shape
        # A sample whose mean is higher has a larger spread too.
        grown, extra = means / (self.mean or 1), ExtraPerson((1 / cases, 0), 0)
        moments = grown * self.variance / cases, grown * self.third / cases**2
        fit = pearson_fit(means, *moments, extra, (width - means, 0))
        return float(np.mean(_upper(fit, alpha) < limit))


def _upper(fit: PearsonFit, alpha: float) -> Floats:
    """Return the upper bounds of an array of fits, by the Cornish–Fisher expansion."""
    quantiles = cornish_fisher(-float(special.ndtri(alpha)), np.clip(fit.skewness, -2, 2))
    return np.asarray(fit.mean + fit.deviation * quantiles)
