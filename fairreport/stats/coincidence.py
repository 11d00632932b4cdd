"""Tests of whether counts or samples agree more closely than chance allows."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtr

from fairreport.stats.sample import Sample

_FALSE_ALARM_RATE = 0.02

_MOST_BINS, _PEOPLE_PER_BIN = 40, 10

TOO_CLOSE = 1e-5
"""The p-value under which two samples are taken not to be independent."""


def is_beyond_chance(counts: ArrayLike, trials: int) -> bool:
    """Tell whether all of these counts are unlikely to have matched some others by chance.

    A Poisson count hits its mean m about once in sqrt(2πm), and any other value less often.
    `trials` is the number of places where such an agreement was looked for.
    """
    sizes = np.asarray(counts, dtype=np.float64)
    surprise = np.log(2 * np.pi * sizes[sizes >= 1]).sum() / 2
    return bool(surprise > np.log(max(trials, 1) / _FALSE_ALARM_RATE))


def closeness_pvalue(x: Sample, y: Sample) -> float:
    """Compute the lower tail of the chi-squared test of homogeneity, in bins of like size.

    It is near zero after a repair that was fitted on these same people.
    """
    smaller, larger = sorted((x, y), key=lambda sample: sample.size)
    bins = min(_MOST_BINS, smaller.size // _PEOPLE_PER_BIN)
    edges = np.unique(larger.quantile(np.arange(1, max(bins, 1)) / max(bins, 1)))
    in_smaller, in_larger = (
        np.diff(sample.count_at_most(edges), prepend=0, append=sample.size).astype(np.float64)
        for sample in (smaller, larger)
    )
    pooled = (in_smaller + in_larger)[in_smaller + in_larger > 0]
    if len(pooled) < 2:
        return 1.0
    share = smaller.size / (smaller.size + larger.size)
    # A continuity correction: whole counts match exactly more often than chi-squared predicts.
    gaps = np.abs(in_smaller[in_smaller + in_larger > 0] - share * pooled) + 0.5
    return float(chdtr(len(pooled) - 1, np.sum(gaps**2 / (pooled * share * (1 - share)))))
