"""The Wasserstein distance between two groups, with its bounds and its equivalence test."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from operator import length_hint
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from fairreport.errors import InputError, NoRangeWarning
from fairreport.keywords import checks_keywords
from fairreport.stats import arguments
from fairreport.stats.clt import AnyBounds, Bounds, CostDistribution, power
from fairreport.stats.guarded import BinnedContrast, Ends, bound_trimmed
from fairreport.stats.one_sample import Distribution, KnownDistribution, transport_to
from fairreport.stats.proved import ProvedBounds
from fairreport.stats.results import ConfidenceInterval, EquivalenceTest, equivalence_from_bound
from fairreport.stats.sample import Sample
from fairreport.stats.transport import cheapest_form, transport
from fairreport.threads import parallel_map

_MOST_IN_TAIL = 10
_TAIL_IS_ONE_IN = 20

# The grid is finest at the very end, so that it sees the last score of a much larger group.
_EDGES = np.linspace(0, 1, 257) ** 3
_MIDPOINTS = (_EDGES[1:] + _EDGES[:-1]) / 2
_WIDTHS = np.tile(np.diff(_EDGES), 2)

METHODS = ("guarded", "clt", "proved")


def is_tail_heavy(x: Sample, y: Sample | KnownDistribution, p: float, distance: float) -> bool:
    """Tell whether far gaps in the two tails make up more than half of the cost.

    A tail is the outer twentieth of the smaller group, but from 1 to 10 people. A gap is far when
    it exceeds the range of all the scores between the tails.
    """
    fewest = min(x.size, y.size)
    if not distance or fewest < 3:
        return False
    share = min(max(fewest // _TAIL_IS_ONE_IN, 1), _MOST_IN_TAIL) / fewest
    inner = share * (1 + 1e-9)
    levels = np.concatenate((share * _MIDPOINTS, 1 - share * _MIDPOINTS, (inner, 1 - inner)))
    xs, ys = x.quantile(levels), y.quantile(levels)
    bulk = max(xs[-1], ys[-1]) - min(xs[-2], ys[-2])
    gaps = np.abs(xs - ys)[:-2]
    far = gaps > bulk
    if not far.any():
        return False
    unit = max(gaps.max(), distance)
    return bool(share * _WIDTHS[far].dot((gaps[far] / unit) ** p) > (distance / unit) ** p / 2)


@dataclass(frozen=True, slots=True)
class WassersteinResult:
    """An estimate of W_p. Bounds and limits are distances, in score units.

    Attributes
    ----------
    distance : float
        W_p.
    cost : float
        W_p ** p. At a very large p it can round to 0 or infinity; the bounds do not.
    standard_error : float
        That of the cost, from the central limit theorem.
    n, m : int
        The numbers of people in `x` and `y`. `m` is None when `y` is a distribution.
    tail_heavy : bool
        Whether a few far scores carry most of the cost, in which case scores that the sample missed
        could matter as much.
    trim : float
        The share of ranks that is left out at each end.
    """

    distance: float
    cost: float
    standard_error: float
    p: float
    method: str
    n: int
    m: int | None
    tail_heavy: bool
    _normal: CostDistribution = field(repr=False)
    _bounds: AnyBounds = field(repr=False)
    trim: float = 0
    _lacks_range: bool = field(default=False, repr=False, compare=False)

    @property
    def paper(self) -> "WassersteinResult":
        """The same comparison with `method="clt"`."""
        if self.method == "clt":
            return self
        return replace(self, method="clt", _bounds=Bounds.clt(self._normal))

    @checks_keywords
    def upper_bound(self, alpha: float = 0.05) -> float:
        """Compute the one-sided upper confidence bound.

        Parameters
        ----------
        alpha : float, default 0.05
            The risk that the truth is beyond the bound.

        Returns
        -------
        float
            The bound, or `math.inf` if there is none.

        Examples
        --------
        >>> result = wasserstein([0.2, 0.6] * 200, [0.3, 0.7] * 200, score_range=(0, 1))
        >>> round(result.upper_bound(), 2)
        0.13
        """
        self._warn_of_tails()
        return self._bounds.upper(arguments.probability("alpha", alpha))

    @checks_keywords
    def lower_bound(self, alpha: float = 0.05) -> float:
        """Compute the one-sided lower confidence bound.

        Parameters
        ----------
        alpha : float, default 0.05
            The risk that the truth is beyond the bound.

        Returns
        -------
        float
            The bound.

        Examples
        --------
        >>> result = wasserstein([0.2, 0.6] * 200, [0.3, 0.7] * 200, score_range=(0, 1))
        >>> round(result.lower_bound(), 2)
        0.07
        """
        return self._bounds.lower(arguments.probability("alpha", alpha))

    @checks_keywords
    def confidence_interval(self, level: float = 0.95) -> ConfidenceInterval:
        """Compute the two-sided interval, from the one-sided bounds at (1 − level) / 2.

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
        >>> result = wasserstein([0.2, 0.6] * 200, [0.3, 0.7] * 200, score_range=(0, 1))
        >>> round(result.confidence_interval(0.9).low, 2)
        0.07
        """
        alpha = arguments.alpha_per_side(level)
        self._warn_of_tails()
        return ConfidenceInterval(self._bounds.lower(alpha), self._bounds.upper(alpha))

    @checks_keywords
    def equivalence_test(self, limit: float, alpha: float = 0.05) -> EquivalenceTest:
        """Test W_p ≥ limit against W_p < limit. Rejects when `upper_bound(alpha) < limit`.

        Parameters
        ----------
        limit : float
            The distance that the truth should be shown to be under.
        alpha : float, default 0.05
            The risk of rejecting wrongly.

        Returns
        -------
        EquivalenceTest
            It is `rejected` when the data show that the truth is within the limit.

        Examples
        --------
        >>> result = wasserstein([0.2, 0.6] * 200, [0.3, 0.7] * 200, score_range=(0, 1))
        >>> result.equivalence_test(0.2).rejected
        True
        """
        limit = arguments.distance_limit(limit)
        alpha = arguments.probability("alpha", alpha)
        self._warn_of_tails()
        return equivalence_from_bound(
            self._bounds.upper(alpha), self._bounds.pvalue(limit), limit, alpha
        )

    def _warn_of_tails(self) -> None:
        if self._lacks_range:
            warnings.warn(
                "These scores have no `score_range`, so the upper bound cannot allow for far "
                "scores that the samples missed, and can be much too low. Give `score_range`, or "
                "for scores with no bounds, `trim=0.05`.",
                NoRangeWarning,
                stacklevel=4,
            )


@checks_keywords
def wasserstein(
    x: ArrayLike | Sample,
    y: ArrayLike | Sample | Distribution,
    p: float = 1,
    method: str = "guarded",
    score_range: tuple[float, float] | None = None,
    *,
    x_counts: ArrayLike | None = None,
    y_counts: ArrayLike | None = None,
    trim: float = 0,
) -> WassersteinResult:
    """Estimate the distance between the scores of two independent groups.

        W_p = (∫ |F⁻¹(t) − G⁻¹(t)|^p dt)^(1/p)

    Parameters
    ----------
    x, y : array-like
        The scores of each group, in any order. With `method="clt"`, `y` may instead be a known
        distribution with a `ppf`, such as `scipy.stats.norm(1, 2)`.
    p : float, default 1
        The order, at least 1. W_1 is the average gap between people of the same rank.
    method : {"guarded", "clt", "proved"}, default "guarded"
        "clt" is the normal approximation of del Barrio, Gordaliza and Loubes (2019). "guarded" also
        holds for small groups, ties and groups that hardly differ; its error rates rest on
        simulation. "proved" holds for every distribution and size, and is about 1.5 times as wide.
        It needs `score_range` and p = 1.
    score_range : tuple of float, optional
        The lowest and highest possible score. Without it or `trim`, an upper bound cannot allow for
        tails that the data do not show, and comes with a warning.
    trim : float, default 0
        The share of ranks to leave out at each end, as Munk and Czado do. The integral is then a
        mean over the ranks from `trim` to 1 − `trim`. It needs no range, and says nothing of the
        tails.
    x_counts, y_counts : array-like, optional
        The number of people with each score, if not one.

    Returns
    -------
    WassersteinResult
        The distance, with methods for its bounds and test.

    Examples
    --------
    >>> result = wasserstein([0.1, 0.2, 0.2, 0.5, 0.9], [0.3, 0.4, 0.7], score_range=(0, 1))
    >>> round(result.distance, 3), round(result.confidence_interval().high, 3)
    (0.18, 0.754)
    >>> result.equivalence_test(limit=0.3).rejected
    False
    """
    p = arguments.number("p", p)
    if p < 1:
        raise InputError(f"`p` is {p:g}. Give an order of at least 1, usually 1 or 2.")
    arguments.choice("method", method, METHODS)
    trim = arguments.number("trim", trim)
    if not 0 <= trim < 0.5:
        raise InputError(f"`trim` is {trim:g}. Give a share from 0 to under 0.5, such as 0.05.")
    if method == "proved" and (p != 1 or trim or score_range is None):
        raise InputError(
            '`method` "proved" covers only the untrimmed distance of order 1, in a known range. '
            "Give `score_range`, and leave out `p` and `trim`."
        )
    if arguments.is_distribution(y):
        first = arguments.sample("x", x, x_counts).compact()
        _check_one_sample(method, y_counts, trim)
        if score_range is not None:
            arguments.score_range(score_range, x=first)
        known = KnownDistribution(y)
        normal = CostDistribution.of(transport_to(first, known, p), p)
        return _result(first, known, method, normal, Bounds.clt(normal))

    given = ("x", x, x_counts), ("y", cast("ArrayLike | Sample", y), y_counts)
    values = min(length_hint(x), length_hint(y))
    first, second = parallel_map(lambda group: arguments.sample(*group), given, values)
    if score_range is not None:
        score_range = arguments.score_range(score_range, x=first, y=second)
    result = wasserstein_of_samples(first, second, p, method, score_range, trim)
    return replace(result, _lacks_range=not (score_range or trim))


def wasserstein_of_samples(
    x: Sample,
    y: Sample,
    p: float,
    method: str,
    score_range: Ends | None,
    trim: float = 0,
    on_grid: Callable[..., BinnedContrast] = BinnedContrast.of_samples,
) -> WassersteinResult:
    """Compute `wasserstein` for two samples whose arguments are already checked.

    `on_grid` may be cached, so that several orders share one grid.
    """
    bounds: AnyBounds
    if trim:
        x, y = x.compact(), y.compact()
        normal, bounds = bound_trimmed(
            (x, y), lambda *ends: on_grid(x, y, ends), p, trim, score_range
        )
        bounds = Bounds.clt(normal) if method == "clt" else bounds
        return replace(_result(x, y, method, normal, bounds), trim=trim, tail_heavy=False)
    normal = CostDistribution.of(transport(*cheapest_form(x, y, p), p), p)
    if method == "clt":
        bounds = Bounds.clt(normal)
    elif method == "proved":
        assert score_range
        bounds = ProvedBounds(x, y, normal.center, score_range)
    else:
        bounds = on_grid(x, y).bounds(p, normal.center, score_range)
    return _result(x, y, method, normal, bounds)


def _check_one_sample(method: str, y_counts: ArrayLike | None, trim: float) -> None:
    if trim:
        raise InputError("`y` is a distribution, and `trim` needs two samples. Leave it out.")
    if method != "clt":
        raise InputError(
            f'`y` is a distribution, and `method` "{method}" needs two samples. '
            'Pass method="clt", or give scores as `y`.'
        )
    if y_counts is not None:
        raise InputError("`y` is a distribution, which has no counts. Leave out `y_counts`.")


def _result(
    first: Sample,
    second: Sample | KnownDistribution,
    method: str,
    normal: CostDistribution,
    bounds: AnyBounds,
) -> WassersteinResult:
    p = normal.p
    return WassersteinResult(
        distance=normal.center,
        cost=power(normal.center, p),
        standard_error=power(normal.spread, p),
        p=p,
        method=method,
        n=first.size,
        m=None if isinstance(second, KnownDistribution) else second.size,
        tail_heavy=is_tail_heavy(first, second, p, normal.center),
        _normal=normal,
        _bounds=bounds,
    )
