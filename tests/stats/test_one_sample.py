"""A sample against a known distribution, checked with closed forms."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from fairreport.errors import InputError
from fairreport.stats import wasserstein


@pytest.mark.parametrize("p", [1, 1.5, 2, 7, 300])
@pytest.mark.parametrize("n", [1, 2, 25, 9000])
def test_against_a_uniform(n, p):
    x = np.sort(np.random.default_rng(n).uniform(-0.2, 1, n))
    before, after = np.arange(n) / n - x, np.arange(1, n + 1) / n - x
    cost = np.sum(after * abs(after) ** p - before * abs(before) ** p) / (p + 1)
    potential = np.cumsum([0, *(abs(before[1:]) ** p - abs(after[:-1]) ** p)])
    result = wasserstein(x, stats.uniform(), p, "clt")
    assert result.distance == approx(cost ** (1 / p), rel=1e-8)
    if p < 100:
        assert result.standard_error == approx(potential.std() / math.sqrt(n), rel=1e-8, abs=0)
    assert (result.n, result.m, result.paper) == (n, None, result)


@pytest.mark.parametrize("n", [1, 10, 1000])
def test_against_a_normal(n):
    x = np.sort(np.random.default_rng(n).normal(size=n))
    cell_means = 1 / n - 2 * np.diff(stats.norm.pdf(stats.norm.ppf(np.arange(n + 1) / n)))
    cost = np.mean(x**2) - 2 * x.dot(cell_means) + 5
    assert wasserstein(x, stats.norm(1, 2), 2, "clt").cost == approx(cost, rel=1e-8)


@pytest.mark.parametrize(
    ("law", "p", "moment"),
    [
        (stats.norm(), 1, math.sqrt(2 / math.pi)),
        (stats.expon(), 3, 6),
        (stats.lognorm(1), 2, math.exp(2)),
        (stats.t(5), 2, 5 / 3),
        (stats.poisson(3), 2, 12),
        (stats.randint(0, 50), 1, 24.5),
        (stats.norm(0, 1e-150), 2, 1e-300),
    ],
)
def test_the_cost_from_zero_is_a_moment(law, p, moment):
    assert wasserstein([0], law, p, "clt").cost == approx(moment, rel=1e-7, abs=0)


@pytest.mark.parametrize("p", [1, 2])
def test_a_discrete_distribution_is_an_endless_sample(p):
    x, counts = [0.5, 1, 2.5, 4], [3000, 1, 5000, 999]
    known = wasserstein(x, stats.binom(3, 0.5), p, "clt", x_counts=counts)
    endless = 10**14 * np.array([1, 3, 3, 1])
    sampled = wasserstein(x, range(4), p, "clt", x_counts=counts, y_counts=endless)
    assert known.cost == approx(sampled.cost, rel=1e-7)
    assert known.standard_error == approx(sampled.standard_error, rel=1e-7)


def test_a_shift_has_the_variance_of_the_theorem():
    x = stats.norm.ppf((np.arange(5000) + 0.5) / 5000)
    result = wasserstein(x, stats.norm(1.5), 2, "clt")
    assert result.standard_error == approx(2 * 1.5 / math.sqrt(5000), rel=1e-3)
    assert result.upper_bound() ** 2 == approx(result.cost + 1.644854 * result.standard_error)
    assert result.equivalence_test(1.6).rejected
    assert not result.tail_heavy


def test_a_point_has_no_distance_from_itself_and_no_bound():
    result = wasserstein([2, 2], SimpleNamespace(ppf=lambda u: 0 * u + 2), method="clt")
    assert (result.distance, result.upper_bound()) == (0, math.inf)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "guarded"}, 'Pass method="clt"'),
        ({"y_counts": [1]}, "Leave out `y_counts`"),
        ({"score_range": (0, 0.5)}, "outside `score_range`"),
        ({"x": stats.norm(), "y": [0, 1]}, "`x` is a distribution"),
        ({"y": stats.gamma}, "with its parameters"),
        ({"y": stats.norm([0, 1])}, "with its parameters"),
        ({"y": SimpleNamespace(ppf=math.log)}, "array of levels"),
        ({"y": stats.norm(0, -1)}, "missing or infinite"),
        ({"y": SimpleNamespace(ppf=stats.norm.isf)}, "falls"),
        ({"y": stats.cauchy()}, "too heavy"),
        ({"y": stats.t(2), "p": 2}, "too heavy"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(InputError, match=message):
        wasserstein(**{"x": [0, 1], "y": stats.norm(), "method": "clt", **arguments})
