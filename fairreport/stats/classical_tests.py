"""Classical tests and bounds for two rates or two means, alone and across strata."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from fairreport.stats.sample import Floats

Counts = tuple[int, int, int, int]
"""(k0, n0, k1, n1): the selected and the people in the group, and then in the reference."""

# Fisher's test adds up the tables within this many standard deviations of the mean.
_WINDOW = 40
# Above this spread, the normal approximation is accurate to more digits than are shown.
_LARGEST_SPREAD = 50_000


def pooled_z(counts: Counts) -> float:
    """Compute the two-proportion z statistic, (r0 − r1) / sqrt(r·(1 − r)·(1/n0 + 1/n1)).

    r is the pooled rate. The result is NaN if all outcomes agree.
    """
    k0, n0, k1, n1 = counts
    pooled = (k0 + k1) / (n0 + n1)
    error = math.sqrt(pooled * (1 - pooled) * (1 / n0 + 1 / n1))
    return (k0 / n0 - k1 / n1) / error if error else math.nan


def fisher_pvalue(counts: Counts) -> float:
    """Compute the two-sided p-value of Fisher's exact test.

    It is the chance, given the margins, of any table that is no likelier than this one.
    """
    k0, n0, k1, n1 = counts
    selected, people = k0 + k1, n0 + n1
    mean = selected * n0 / people
    spread = math.sqrt(mean * (n1 / people) * (people - selected) / max(people - 1, 1))
    if spread > _LARGEST_SPREAD:
        return float(2 * special.ndtr(-abs(k0 - mean) / spread))
    reach = int(_WINDOW * (spread + 10))
    first, last = max(0, selected - n1, int(mean) - reach), min(n0, selected, int(mean) + reach)
    if not first <= k0 <= last:
        return 0.0
    # Ratios of neighboring terms stay accurate where log-gammas of huge counts would not.
    k = np.arange(first, last, dtype=np.float64)
    steps = np.log((n0 - k) / (k + 1) * (selected - k) / (n1 - selected + k + 1))
    logs = np.concatenate([[0.0], np.cumsum(steps)])
    chances = np.exp(logs - logs.max())
    return float(min(1, chances[logs <= logs[k0 - first] + 1e-7].sum() / chances.sum()))


def standardized_difference(
    group: tuple[float, float, int], reference: tuple[float, float, int]
) -> float:
    """Compute Cohen's d: the gap in means over the pooled standard deviation.

    Each group is its mean, variance (divisor n) and size. The result is NaN with no spread.
    """
    (mean0, variance0, n0), (mean1, variance1, n1) = group, reference
    pooled = (n0 * variance0 + n1 * variance1) / max(n0 + n1 - 2, 1)
    return (mean0 - mean1) / math.sqrt(pooled) if pooled > 0 else math.nan


def welch_t(
    group: tuple[float, float, int], reference: tuple[float, float, int]
) -> tuple[float, float]:
    """Compute Welch's t, (mean0 − mean1) / sqrt(s0²/n0 + s1²/n1), and its two-sided p-value.

    Each group is its mean, variance (divisor n) and size. Both results are NaN with no spread.
    """
    (mean0, variance0, n0), (mean1, variance1, n1) = group, reference
    if min(n0, n1) < 2 or not variance0 + variance1 > 0:
        return math.nan, math.nan
    own, other = variance0 / (n0 - 1), variance1 / (n1 - 1)
    share = own / (own + other)
    freedom = 1 / (share**2 / (n0 - 1) + (1 - share) ** 2 / (n1 - 1))
    t = (mean0 - mean1) / math.sqrt(own + other)
    return t, float(2 * special.stdtr(freedom, -abs(t)))


def denial_odds_ratio(counts: Counts, alpha: float) -> tuple[float, float, float]:
    """Compute the odds ratio of denial, OR = ad/bc, and Woolf's two-sided interval.

    The interval is OR·exp(±z·sqrt(1/a + 1/b + 1/c + 1/d)).
    With an empty cell, a half is added to each for the interval, which is open on that side.
    """
    k0, n0, k1, n1 = counts
    above, below = (n0 - k0) * k1, k0 * (n1 - k1)
    a, b, c, d = (cell + 0.5 * (not above * below) for cell in (n0 - k0, k0, n1 - k1, k1))
    center = a * d / (b * c)
    factor = math.exp(-special.ndtri(alpha / 2) * math.sqrt(1 / a + 1 / b + 1 / c + 1 / d))
    return (
        above / below if below else math.nan,
        center / factor if above else 0.0,
        center * factor if below else math.inf,
    )


def mantel_haenszel(k0: Floats, n0: Floats, k1: Floats, n1: Floats) -> tuple[float, float, float]:
    """Compute the Mantel–Haenszel odds ratio, Σ(ad/n) / Σ(bc/n), and two p-values.

    Cochran–Mantel–Haenszel's asks whether that ratio is 1, without a continuity correction.
    Breslow–Day's asks whether it is the same in every stratum. What is undefined is NaN.
    """
    informative = (n0 > 0) & (n1 > 0) & (k0 + k1 > 0) & (k0 + k1 < n0 + n1)
    k0, n0, k1, n1 = (counts[informative] for counts in (k0, n0, k1, n1))
    k, n = k0 + k1, n0 + n1
    with np.errstate(divide="ignore", invalid="ignore"):
        odds = np.sum(k0 * (n1 - k1) / n) / np.sum(k1 * (n0 - k0) / n)
        variance = np.sum(n0 * n1 * k * (n - k) / (n * n * (n - 1)))
        association = special.chdtrc(1, np.sum(k0 - n0 * k / n) ** 2 / variance)
        # The count that has the common odds ratio, as the root of a quadratic.
        linear = odds * (n0 + k) + n1 - k
        root = np.sqrt(linear**2 + 4 * (1 - odds) * odds * n0 * k)
        expected = 2 * odds * n0 * k / (linear + root)
        cells = np.array([expected, n0 - expected, k - expected, n1 - k + expected])
        statistic = np.sum((k0 - expected) ** 2 * np.sum(1 / cells, axis=0))
    homogeneity = special.chdtrc(len(k) - 1, statistic) if len(k) > 1 else np.nan
    return float(odds), float(association), float(homogeneity)


class Means(NamedTuple):
    """One group's mean, variance and effective size in each stratum."""

    mean: Floats
    variance: Floats
    """Of one person's value."""
    size: Floats


def rate_gap_lower_bound(x: Means, y: Means, factor: float, alpha: float) -> Floats:
    """Bound x's rate less `factor` times y's from below.

    The two Clopper–Pearson margins are added in squares, which is known as MOVER.
    """
    margins = _margin(x.mean, x.size, alpha), factor * _margin(1 - y.mean, y.size, alpha)
    return np.asarray(x.mean - factor * y.mean - np.hypot(*margins))


def _margin(rate: Floats, size: Floats, alpha: float) -> Floats:
    """Compute the distance from each rate down to its Clopper–Pearson lower bound."""
    hits = rate * size
    low = special.betaincinv(np.maximum(hits, 1e-9), size - hits + 1, alpha)
    return np.asarray(rate - low)


def mean_gap_lower_bound(x: Means, y: Means, width: float, alpha: float) -> Floats:
    """Bound x's mean less y's from below, by Student's t.

    Each side is given one more score, `width` away.
    A few people can all miss a long tail, and their own variance would then be far too small.
    """
    variance = sum(side.variance / (side.size - 1) + (width / side.size) ** 2 for side in (x, y))
    fewer = np.minimum(x.size, y.size)
    # The Cornish–Fisher term for the most skew that scores within `width` can have.
    skew = width * (2 * special.ndtri(alpha) ** 2 + 1) / (6 * fewer)
    return np.asarray(x.mean - y.mean + special.stdtrit(fewer - 1, alpha) * variance**0.5 - skew)
