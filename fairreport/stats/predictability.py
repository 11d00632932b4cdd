"""How well a score tells two classes apart: the AUC, and the error rate at the best cutoff."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from fairreport.keywords import checks_keywords
from fairreport.stats import arguments
from fairreport.stats.categories import TotalVariationResult, total_variation
from fairreport.stats.results import ConfidenceInterval
from fairreport.stats.sample import Floats, Integers, Sample, dot

# With more values than this, the plug-in total variation mostly measures noise.
_FEW_VALUES = 20
# The Kolmogorov–Smirnov statistic first looks at one score in this many.
_STRIDE = 64


@dataclass(frozen=True, slots=True)
class BestCutoffResult:
    """The lowest balanced error rates of guessing the group from the score.

    Attributes
    ----------
    rate : float
        That of the best cutoff, (1 − KS) / 2. At 0.5 no cutoff beats a coin.
    any_rule_rate : float or None
        That of the best rule of any kind, the plug-in (1 − TV) / 2. It is None when the two groups
        together have more than 20 distinct scores.
    n, m : int
        The numbers of people in `x` and `y`.
    """

    rate: float
    any_rule_rate: float | None
    n: int
    m: int
    _variation: TotalVariationResult | None = field(default=None, repr=False, compare=False)

    @checks_keywords
    def confidence_interval(self, level: float = 0.95) -> ConfidenceInterval:
        """Compute an interval for `rate`, from each group's Dvoretzky–Kiefer–Wolfowitz band.

        Parameters
        ----------
        level : float, default 0.95
            The confidence level.

        Returns
        -------
        Interval
            Its `low` and `high` ends.

        Examples
        --------
        >>> result = best_cutoff_error_rate([1, 2, 3] * 50, [2, 3, 4] * 50)
        >>> round(result.confidence_interval(0.9).low, 2)
        0.22
        """
        alpha = arguments.alpha_per_side(level)
        bands = sum(math.sqrt(math.log(2 / alpha) / (2 * size)) for size in (self.n, self.m))
        return ConfidenceInterval(max(self.rate - bands / 2, 0.0), min(self.rate + bands / 2, 0.5))

    @checks_keywords
    def any_rule_interval(self, level: float = 0.95) -> ConfidenceInterval | None:
        """Compute an interval for `any_rule_rate`, from the bounds of `total_variation`.

        Parameters
        ----------
        level : float, default 0.95
            The confidence level.

        Returns
        -------
        Interval or None
            None where `any_rule_rate` is.

        Examples
        --------
        >>> result = best_cutoff_error_rate([1, 2, 3] * 50, [2, 3, 4] * 50)
        >>> round(result.any_rule_interval().low, 2)
        0.28
        """
        if self._variation is None:
            return None
        interval = self._variation.confidence_interval(level)
        return ConfidenceInterval((1 - interval.high) / 2, (1 - interval.low) / 2)


@checks_keywords
def best_cutoff_error_rate(
    x: ArrayLike | Sample,
    y: ArrayLike | Sample,
    *,
    x_counts: ArrayLike | None = None,
    y_counts: ArrayLike | None = None,
) -> BestCutoffResult:
    """Find the lowest balanced error rate of any cutoff on the score, in either direction.

        rate = (1 − KS) / 2,   KS = max |F(s) − G(s)|

    Parameters
    ----------
    x, y : array-like
        The scores of each group, in any order.
    x_counts, y_counts : array-like, optional
        The number of people with each score, if not one.

    Returns
    -------
    BestCutoffResult
        The rate, with methods for its interval.

    Examples
    --------
    >>> result = best_cutoff_error_rate([1, 1, 4, 4], [2, 2, 3, 3])
    >>> result.rate, result.any_rule_rate
    (0.25, 0.0)
    """
    first = arguments.sample("x", x, x_counts)
    second = arguments.sample("y", y, y_counts)
    rate = (1 - _kolmogorov_smirnov(first, second)) / 2
    scores = np.union1d(_first_distinct(first), _first_distinct(second))
    if len(scores) > _FEW_VALUES:
        return BestCutoffResult(rate, None, first.size, second.size)
    x_below, y_below = first.count_at_most(scores), second.count_at_most(scores)
    gaps = np.diff(x_below / first.size - y_below / second.size, prepend=0)
    # The best rule is at least as good as the best cutoff, whatever rounding says.
    any_rule_rate = min(max((1 - float(np.abs(gaps).sum() / 2)) / 2, 0.0), rate)
    variation = total_variation(np.diff(x_below, prepend=0), np.diff(y_below, prepend=0))
    return BestCutoffResult(rate, any_rule_rate, first.size, second.size, variation)


def _kolmogorov_smirnov(x: Sample, y: Sample) -> float:
    """Compute the Kolmogorov–Smirnov statistic, max |F − G|."""
    # F − G peaks at a jump of F and is lowest just before one, so the shorter sample is enough.
    if len(x.values) > len(y.values):
        x, y = y, x

    def gaps(index: Integers) -> tuple[Floats, Floats, Floats]:
        """Return the largest gap at each of these scores, and F and G there."""
        before, after = (
            position if x.edges is None else x.edges[position] for position in (index, index + 1)
        )
        f, g = after / x.size, y.count_at_most(x.values[index]) / y.size
        behind = y.count_below(x.values[index]) / y.size - before / x.size
        return np.maximum(f - g, behind), f, g

    marks = np.append(np.arange(0, len(x.values), _STRIDE), len(x.values) - 1)
    seen, f, g = gaps(marks)
    # F and G only rise, so the scores between two marks matter only if the gap can be wider there.
    wider = np.maximum(f[1:] - g[:-1], g[1:] - f[:-1]) > seen.max()
    between = (marks[:-1][wider, None] + np.arange(_STRIDE)).ravel()
    return float(gaps(between[between < len(x.values)])[0].max(initial=seen.max()))


def _first_distinct(group: Sample) -> Floats:
    """List the distinct scores, stopping as soon as there are too many."""
    distinct = [group.lowest]
    while distinct[-1] < group.highest and len(distinct) <= _FEW_VALUES:
        distinct.append(group.values[group.values.searchsorted(distinct[-1], "right")])
    return np.array(distinct)


def auc(sorted_scores: Floats, positive: Floats, negative: Floats) -> float:
    """Compute the AUC: the chance that a positive outscores a negative, with half for a tie.

    `positive` and `negative` hold the number of each class at each score.
    """
    starts = np.flatnonzero(np.diff(sorted_scores, prepend=-np.inf))
    positives, negatives = (np.add.reduceat(counts, starts) for counts in (positive, negative))
    return dot(positives, negatives.cumsum() - negatives / 2) / float(
        positives.sum() * negatives.sum()
    )
