"""The bounds against a slow, literal reading of docs/method.md, and against fixed values."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from fairreport.stats import influence, wasserstein
from fairreport.stats.sample import Sample
from fairreport.stats.transport import by_crossings, sweep
from tests.stats import by_the_book as book


def cost(x, y, p):
    n, m = len(x), len(y)
    ends = np.sort(np.append(np.arange(1, n + 1) * m, np.arange(1, m + 1) * n))
    gaps = x[-(-ends // m) - 1] - y[-(-ends // n) - 1]
    return np.sum(np.diff(ends, prepend=0) * np.abs(gaps) ** p) / (n * m)


def potential(x, y, p):
    q = y[-(-np.arange(1, len(x)) * len(y) // len(x)) - 1]
    d = np.cumsum([0, *(np.abs(x[1:] - q) ** p - np.abs(x[:-1] - q) ** p)])
    return d - d.mean()


def standard_error(x, y, p):
    return math.sqrt(potential(x, y, p).var() / len(x) + potential(y, x, p).var() / len(y))


def as_rows(x, y):
    own = np.arange(len(x) + len(y)) < len(x)
    return book.Rows(own + 0.0, ~own + 0.0, np.arange(len(own))), np.concatenate((x, y))


@pytest.mark.parametrize("p", [1, 2, 2.5])
@pytest.mark.parametrize(
    ("lengths", "most"),
    [
        ((5, 3), 1),
        ((25, 25), 1),
        ((24, 49), 1),
        ((40, 70), 3),
        ((10, 12), 900),
        ((9000, 8192), 1),
        ((8193, 9001), 9),
        ((30, 15_000), 1),
        ((12_000, 200), 12),
        ((14_000, 21_000), 1),
        ((20_000, 9001), 9),
    ],
)
@pytest.mark.slow
def test_bounds_follow_the_formulas_on_repeated_rows(p, lengths, most):
    rng = np.random.default_rng(lengths)
    x, y = rng.beta(2, 3, lengths[0]), rng.beta(0.7, 0.5, lengths[1]).round(6)
    a, b = (rng.integers(1, most + 1, length) for length in lengths)
    x_rows, y_rows = np.sort(x.repeat(a)), np.sort(y.repeat(b))
    for score_range, alpha in (((0, 1), 0.05), (None, 0.001)):
        result = wasserstein(x, y, p, score_range=score_range, x_counts=a, y_counts=b)
        assert result.cost == approx(cost(x_rows, y_rows, p), rel=1e-10)
        assert result.standard_error == approx(standard_error(x_rows, y_rows, p), rel=1e-10)
        # The margin is found on a grid, which keeps scores of two decimals as they are.
        for digits, tolerance in ((2, 1e-8), *[(6, 2e-3)] * (len(x_rows) < 100)):
            scores = x.round(digits), y.round(digits)
            result = wasserstein(*scores, p, score_range=score_range, x_counts=a, y_counts=b)
            rows = as_rows(x_rows.round(digits), y_rows.round(digits))
            expected = book.upper_bound(*rows, p, alpha, score_range)
            assert result.upper_bound(alpha) == approx(expected, rel=tolerance)
            expected = book.lower_bound(*rows, p, alpha) ** p
            assert result.lower_bound(alpha) ** p == approx(expected, abs=tolerance / 10)


@pytest.mark.parametrize("p", [1, 2])
def test_the_grid_hardly_moves_a_bound(p):
    rng = np.random.default_rng(p)
    x, y = rng.beta(2, 3, 3000), rng.beta(2.3, 3, 4000)
    result, rows = wasserstein(x, y, p, score_range=(0, 1)), as_rows(x, y)
    assert result.upper_bound() == approx(book.upper_bound(*rows, p, 0.05, (0, 1)), abs=2e-5)
    assert result.lower_bound() == approx(book.lower_bound(*rows, p, 0.05), abs=5e-5)


@pytest.mark.parametrize(
    ("p", "distance", "error", "clt"),
    [
        (1, 0.18, 0.057811956, (0.066691, 0.293309)),
        (2, 0.184390889, 0.017343587, (0.002682, 0.260754)),
    ],
)
def test_reference_values(p, distance, error, clt):
    result = wasserstein([0.1, 0.2, 0.2, 0.5, 0.9], [0.3, 0.4, 0.7], p, score_range=(0, 1))
    assert (result.distance, result.standard_error) == approx((distance, error), abs=5e-10)
    interval = result.paper.confidence_interval()
    assert (interval.low, interval.high) == approx(clt, abs=5e-7)


@pytest.mark.parametrize("seed", range(40))
def test_running_sums_give_what_a_sweep_gives(seed):
    rng = np.random.default_rng(seed)
    n, m = rng.choice([1, 2, 10, 37]), rng.choice([99, 100, 370, 9000])
    small, large = (
        Sample.from_sorted(
            np.sort(rng.normal(rng.normal(), size=size).round(rng.choice([1, 9]))),
            rng.integers(1, rng.choice([2, 5, 10**9]), size),
        )
        for size in (n, m)
    )
    quick, slow = by_crossings(small, large), sweep(small, large, 1)
    if quick is None:  # Groups that cross very often are left to the sweep.
        return
    assert quick.distance == approx(slow.distance, rel=1e-10)
    assert quick.standard_error() * quick.unit == approx(slow.standard_error(), rel=1e-9)


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("far", [1e3, 1e6, 1e12])
def test_tight_clusters_far_apart_keep_their_digits(p, far):
    rng = np.random.default_rng(3)
    x, y = (np.sort(rng.random(size) - far * (np.arange(size) % 2)) for size in (20, 30_000))
    result = wasserstein(x, y, p)
    assert result.cost == approx(cost(x, y, p), rel=1e-8)
    assert result.standard_error == approx(standard_error(x, y, p), rel=1e-8)


def test_earlier_comparisons_leave_no_trace():
    rng = np.random.default_rng(4)
    x, y = rng.random(30), np.sort(rng.random(30_000))
    reference = Sample(y)
    for p in (1, 2, 1):
        assert wasserstein(x, reference, p) == wasserstein(x, y, p)


@pytest.mark.parametrize("skewness", [-2, -0.3, -0.0101, -0.0099, 0, 0.004, 0.0099, 0.0101, 1, 2])
@pytest.mark.parametrize("alpha", [0.9, 0.3, 0.05, 1e-4, 1e-9])
def test_pearson_quantiles_and_tails(skewness, alpha):
    point = influence.upper_quantile(alpha, skewness)
    near = max(alpha, 0.025) if skewness < 0 else alpha
    expected = stats.pearson3.isf(near, skewness) + stats.norm.isf(alpha) - stats.norm.isf(near)
    assert point == approx(expected, rel=1e-7)
    assert influence.upper_tail(point, skewness) == approx(alpha, rel=1e-6, abs=0)
