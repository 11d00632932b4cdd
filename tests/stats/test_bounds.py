"""Properties that the distance's bounds and test must have for any data."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from fairreport.stats import wasserstein

ALPHAS = [0.499, 0.3, 0.05, 0.01, 1e-4, 1e-9]
DRAWS = {
    "uniform": lambda rng, n: rng.random(n),
    "skewed": lambda rng, n: rng.beta(1, 6, n),
    "deciles": lambda rng, n: rng.integers(0, 9, n) / 8,
    "binary": lambda rng, n: 1.0 * (rng.random(n) < 0.2),
    "zeros": lambda rng, n: rng.random(n) * (rng.random(n) < 0.3),
}


@pytest.fixture(params=range(60))
def case(request):
    rng = np.random.default_rng(request.param)
    sizes = rng.choice([1, 2, 9, 25, 50, 333, 2000, 15_000], 2)
    x, y = (DRAWS[rng.choice(list(DRAWS))](rng, size) for size in sizes)
    return x, y, float(rng.choice([1, 2, 3.5]))


def summary(result):
    interval = result.confidence_interval()
    return np.array([result.distance, interval.low, interval.high])


def test_order_of_rows_and_of_groups_does_not_matter(case):
    x, y, p = case
    result = wasserstein(x, y, p, score_range=(0, 1))
    assert wasserstein(x[::-1], np.sort(y), p, score_range=(0, 1)) == result
    assert summary(wasserstein(y, x, p, score_range=(0, 1))) == approx(summary(result))


@pytest.mark.parametrize(("scale", "shift"), [(1, -1000), (37, 5), (1e-120, 0), (1e120, 0)])
def test_bounds_follow_the_unit_of_the_scores(case, scale, shift):
    x, y, p = case
    moved = wasserstein(x * scale + shift, y * scale + shift, p, "guarded", (shift, scale + shift))
    expected = summary(wasserstein(x, y, p, "guarded", (0, 1)))
    assert (summary(moved) / scale) ** p == approx(expected**p)


def test_counts_give_what_rows_give(case):
    x, y, p = case
    (xs, a), (ys, b) = np.unique(x, return_counts=True), np.unique(y, return_counts=True)
    assert wasserstein(xs, ys, p, x_counts=a, y_counts=b) == wasserstein(x, y, p)


@pytest.mark.parametrize("score_range", [None, (0, 1)])
def test_bounds_bracket_the_estimate_and_widen_with_the_level(case, score_range):
    guarded = wasserstein(*case, score_range=score_range)
    assert guarded.paper == wasserstein(*case, "clt")
    for result in (guarded, guarded.paper):
        lows = [result.lower_bound(alpha) for alpha in reversed(ALPHAS)]
        chain = [0, *lows, result.distance, *map(result.upper_bound, ALPHAS)]
        assert chain == sorted(chain)
        assert not np.isnan(chain).any()


@pytest.mark.parametrize("method", ["guarded", "clt"])
def test_the_test_agrees_with_its_pvalue_and_the_bound(case, method):
    result = wasserstein(*case, method, (0, 1))
    for alpha in ALPHAS:
        bound = result.upper_bound(alpha)
        near = [bound, math.nextafter(bound, 2), bound * 0.99] if bound < math.inf else []
        for limit in [1e-300, 0.1, 1, 1.01, 1e300, *near]:
            test = result.equivalence_test(limit, alpha)
            assert test.rejected == (bound < limit) == (test.pvalue < alpha)
            assert test.pvalue == approx(result.equivalence_test(limit, 0.5).pvalue, rel=1e-6)
        if bound < 1:
            assert result.equivalence_test(bound, 0.5).pvalue == approx(alpha, rel=1e-6, abs=0)


def test_the_clt_pvalue_is_the_normal_one():
    result = wasserstein([0.1, 0.2, 0.2, 0.5, 0.9], [0.3, 0.4, 0.7], 2, "clt")
    expected = stats.norm.cdf((result.cost - 0.25**2) / result.standard_error)
    assert result.equivalence_test(0.25).pvalue == approx(expected)
    assert result.paper is result


@pytest.mark.parametrize("p", [1, 2])
def test_constant_scores_prove_little(p):
    result = wasserstein([0.4] * 12, [0.4] * 12, p, score_range=(0, 1))
    assert result.distance == result.standard_error == result.lower_bound() == 0
    assert 0.1 < result.upper_bound() < 1
    assert not result.equivalence_test(0.001).rejected
    assert result.paper.upper_bound() == math.inf
    assert result.paper.equivalence_test(0.5).pvalue == 1
    assert wasserstein([0.4] * 12, [0.4] * 12, p).upper_bound() == math.inf


def test_rounding_is_not_taken_for_a_standard_error():
    assert wasserstein([0.1, 0.7], [0.4], method="clt").upper_bound() == math.inf


@pytest.mark.parametrize("n", [10, 100, 5000, 10**9])
@pytest.mark.parametrize("alpha", [0.05, 1e-3, 1e-9])
def test_a_rare_score_is_bounded_at_least_as_by_clopper_pearson(n, alpha):
    for k in (0, 1, 3):
        result = wasserstein([0, 1], [0], 1, "guarded", (0, 1), x_counts=[n - k, k], y_counts=[n])
        assert result.upper_bound(alpha) >= (1 - 1e-7) * stats.beta.isf(alpha, k + 1, n - k)


@pytest.mark.parametrize("p", [1, 2])
def test_the_interval_holds_zero_for_identical_distributions(p):
    rng = np.random.default_rng(5)
    results = [wasserstein(rng.random(150), rng.random(150), p) for _ in range(300)]
    assert np.mean([result.confidence_interval().low == 0 for result in results]) >= 0.95


def binary(k0, n0, k1, n1, p):
    counts = {"x_counts": [n0 - k0, k0], "y_counts": [n1 - k1, k1]}
    return wasserstein([0, 1], [0, 1], p, "guarded", (0, 1), **counts)


RATES = np.linspace(0, 1, 201)


def chances(n):
    """Entry [i, k] is the chance of k ones among n people at the i-th rate."""
    return stats.binom.pmf(np.arange(n + 1), n, RATES[:, None])


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize(("n", "m"), [(3, 3), (15, 20)])
def test_both_errors_on_binary_scores_are_at_most_alpha(n, m, p):
    results = [[binary(i, n, j, m, p) for j in range(m + 1)] for i in range(n + 1)]
    highs = np.array([[result.upper_bound() ** p for result in row] for row in results])
    lows = np.array([[result.lower_bound() ** p for result in row] for row in results])
    y_chances = chances(m)
    for a, x_chances in zip(RATES, chances(n), strict=True):
        truth = np.abs(a - RATES)[:, None, None]
        for missed in (highs < truth, lows > truth):
            assert ((x_chances @ missed) * y_chances).sum(axis=1).max() <= 0.05


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize(("n", "rate"), [(10, 0.005), (10, 0.045), (10, 0.095), (30, 0.035)])
def test_a_small_group_against_rare_scores_in_a_large_one(p, n, rate):
    """The outcome that matters is the likely one, in which the small group shows none of them."""
    results = [binary(k, n, round(rate * 10**6), 10**6, p) for k in range(n + 1)]
    truth = np.abs(RATES - rate)[:, None] ** (1 / p)
    for alpha in ALPHAS[2:]:
        certified = np.array([result.upper_bound(alpha) for result in results]) < truth
        accused = np.array([result.lower_bound(alpha) for result in results]) > truth
        assert (chances(n) * certified).sum(axis=1).max() <= alpha
        assert (chances(n) * accused).sum(axis=1).max() <= alpha


def share_tail_heavy(draw, n, p):
    rng = np.random.default_rng(6)
    pairs = [(draw(rng, n), draw(rng, n + 7)) for _ in range(100)]
    return np.mean([wasserstein(x, y, p, "clt").tail_heavy for x, y in pairs])


@pytest.mark.parametrize("n", [10, 30, 500])
def test_tails_are_flagged_when_heavy_and_seldom_otherwise(n):
    assert share_tail_heavy(lambda rng, n: rng.lognormal(0, 1.5, n), n, 2) > 0.4
    for name in ("uniform", "skewed", "deciles"):
        assert share_tail_heavy(DRAWS[name], n, 2) < 0.1


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("far", [-100, 100])
def test_one_far_score_is_flagged(p, far):
    rng = np.random.default_rng(7)
    x = rng.random(50)
    assert wasserstein([*x, far], rng.random(80), p).tail_heavy
    assert not wasserstein(x + far, rng.random(80), p).tail_heavy
    assert not wasserstein(x, x, p).tail_heavy
