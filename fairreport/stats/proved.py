"""Bounds on W_1 that hold for every distribution in the range, at every size.

docs/method.md has the proof, in the same notation.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from fairreport.stats.sample import Floats, Sample, dot
from fairreport.stats.transport import PowerSums

# The bound mixes three bets, each suited to scores with about this standard deviation.
_DEVIATIONS = np.array([1 / 4, 1 / 16, 1 / 64])
_SHARES = np.array([0.8, 0.15, 0.05])
_NEWTON_STEPS = 8


@dataclass(frozen=True)
class ProvedBounds:
    """The bounds of `method="proved"` on the distance between two samples."""

    x: Sample
    y: Sample
    distance: float
    score_range: tuple[float, float]

    @property
    def _width(self) -> float:
        return self.score_range[1] - self.score_range[0]

    @cached_property
    def _moments(self) -> list[tuple[float, float]]:
        """Each group's mean and Q, with the scores scaled to 0 to 1."""
        moments = []
        for group in (self.x, self.y):
            n, table = group.size, PowerSums.of(group)
            scale, offset = table.unit / self._width, table.total(1) / n
            mean = (table.center - self.score_range[0]) / self._width + scale * offset
            squares = max(table.total(2) - n * offset**2, 0) * scale**2
            harmonic = float(special.digamma(n)) + np.euler_gamma
            later = squares * (1 + harmonic / (n - 1)) if n > 1 else 0
            moments.append((mean, squares / n + (mean - 0.5) ** 2 + later))
        return moments

    @cached_property
    def _bets(self) -> tuple[Floats, Floats]:
        """Each θ, and the logarithm of its term where the estimate is the truth."""
        sizes = self.x.size, self.y.size
        rates = math.sqrt(2 * math.log(20) / sum(1 / size for size in sizes)) / _DEVIATIONS
        thetas = rates / (1 + rates / min(sizes))
        starts = np.log(_SHARES)
        for size, (_, spread) in zip(sizes, self._moments, strict=True):
            starts -= spread * (-np.log1p(-thetas / size) - thetas / size)
        return thetas, starts

    def _log_evidence(self, shortfall: float) -> float:
        """Return the logarithm of the e-value against the estimate falling this far short."""
        thetas, starts = self._bets
        return float(np.logaddexp.reduce(thetas * shortfall + starts))

    def _margin(self, alpha: float) -> float:
        """Return how far a mean gap can fall short of the truth, in score units."""
        thetas, starts = self._bets
        wanted = -math.log(alpha)
        # The evidence is convex, so Newton's method from above never passes the root.
        margin = float(((wanted - starts) / thetas).min())
        for _ in range(_NEWTON_STEPS):
            evidence = self._log_evidence(margin)
            slope = float(np.exp(thetas * margin + starts - evidence) @ thetas)
            if (step := (evidence - wanted) / slope) <= 0:
                break
            margin -= step
        return margin * self._width

    def upper(self, alpha: float) -> float:
        return min(self.distance + self._margin(alpha), self._width)

    def pvalue(self, limit: float) -> float:
        if limit > self._width:
            return 0.0
        return math.exp(min(-self._log_evidence((limit - self.distance) / self._width), 0))

    @cached_property
    def _gaps(self) -> tuple[Floats, Floats]:
        """Between each score and the next: the gap between the two shares below, and the width."""
        scores = np.union1d(self.x.values, self.y.values)
        f, g = (group.count_at_most(scores[:-1]) / group.size for group in (self.x, self.y))
        return np.abs(f - g), np.diff(scores)

    def lower(self, alpha: float) -> float:
        """Return the better of two bounds at alpha / 2: from DKW bands, and from the means."""
        gaps, widths = self._gaps
        bands = sum(math.sqrt(math.log(8 / alpha) / (2 * group.size)) for group in (self.x, self.y))
        (x_mean, _), (y_mean, _) = self._moments
        by_means = abs(x_mean - y_mean) * self._width - self._margin(alpha / 4)
        return max(dot((gaps - bands).clip(0), widths), by_means)
