"""The Pearson type III distribution with mean 0 and variance 1: a gamma with a given skewness."""

from typing import Any

from scipy import special

# Below this skewness the gamma's shape exceeds 40,000. scipy's far tails lose accuracy at huge
# shapes, so the Cornish–Fisher series is used. The two agree to about 1e-9 at this skewness.
_SLIGHT_SKEW = 0.01
# The normal tail underflows before this many standard deviations.
_FARTHEST = 50.0


def upper_quantile(alpha: float, skewness: float) -> float:
    """The point with probability `alpha` above it."""
    if abs(skewness) < _SLIGHT_SKEW:
        return float(cornish_fisher(-float(special.ndtri(alpha)), skewness))
    shape = 4 / skewness**2
    inverse = special.gammainccinv if skewness > 0 else special.gammaincinv
    return (float(inverse(shape, alpha)) - shape) * skewness / 2


def upper_tail(point: float, skewness: float) -> float:
    """The probability above `point`."""
    if abs(skewness) < _SLIGHT_SKEW:
        z = point = min(max(point, -_FARTHEST), _FARTHEST)
        for _ in range(8 if skewness else 0):
            z -= (cornish_fisher(z, skewness) - point) / (1 + skewness * z / 3)
        return float(special.ndtr(-z))
    shape = 4 / skewness**2
    tail = special.gammaincc if skewness > 0 else special.gammainc
    return float(tail(shape, max(shape + 2 * point / skewness, 0)))


def cornish_fisher(z: float, skewness: Any) -> Any:
    """Return the quantile that matches a normal one, by a series. It takes an array of skews."""
    terms = (z**2 - 1) / 6, (z**3 - 7 * z) / 144, -(3 * z**4 + 7 * z**2 - 16) / 6480
    return z + skewness * (terms[0] + skewness * (terms[1] + skewness * terms[2]))
