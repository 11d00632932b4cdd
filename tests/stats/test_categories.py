import itertools

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import linprog

from fairreport.errors import InputError
from fairreport.stats import balanced_error_rate, best_cutoff_error_rate, total_variation


def test_it_is_the_cost_of_transport_when_all_categories_are_one_apart():
    x, y = np.array([5, 0, 30, 12]), np.array([9, 4, 8, 20])
    margins = np.vstack([np.kron(np.eye(4), np.ones(4)), np.kron(np.ones(4), np.eye(4))])
    best = linprog(1 - np.eye(4).ravel(), A_eq=margins, b_eq=[*x / x.sum(), *y / y.sum()])
    assert total_variation(x, y).distance == approx(best.fun)


@pytest.mark.parametrize("seed", range(12))
def test_the_upper_bound_is_the_largest_over_every_set_of_categories(seed):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.full(2 + seed % 4, 0.6))
    x, y = (rng.multinomial(rng.choice([15, 60, 2000]), shares) for _ in "xy")
    sets = [np.array(marks) for marks in itertools.product([False, True], repeat=len(x))]
    highs = [
        balanced_error_rate(x[chosen].sum(), x.sum(), y[chosen].sum(), y.sum())
        .confidence_interval(0.9)
        .high
        for chosen in sets
    ]
    result = total_variation(x, y)
    assert result.upper_bound() == approx(2 * max(highs) - 1, rel=1e-6)
    assert result.equivalence_test(result.upper_bound(0.01)).pvalue == approx(0.01, rel=1e-4)
    assert 0 <= result.lower_bound(0.001) <= result.lower_bound() <= result.distance


@pytest.mark.parametrize("categories", [13, 60, 3000])
def test_many_categories(categories):
    x = np.full(categories, 4000)
    result = total_variation(x, x + np.resize([-2000, 2000], categories))
    assert 0.2 < result.lower_bound() < result.distance < result.upper_bound() < 0.27


def test_the_best_rule_has_the_interval():
    result = best_cutoff_error_rate(
        [1, 2, 3], [1, 2, 3], x_counts=[70, 20, 10], y_counts=[30, 50, 20]
    )
    span, other = result.any_rule_interval(), total_variation([70, 20, 10], [30, 50, 20])
    assert result.any_rule_rate == approx(0.3) and span.low == approx(
        (1 - other.upper_bound(0.025)) / 2
    )
    assert span.low < 0.3 < span.high < 0.5
    assert best_cutoff_error_rate(range(30), range(30)).any_rule_interval() is None


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([1, 2], [1, 2, 3], "has 2 categories"),
        ([0.5, 0.5], [1, 2], "whole numbers"),
        ([0, 0], [1, 2], "adds up to 0"),
        (pd.Series([*"aab"]).value_counts(), pd.Series([*"abb"]).value_counts(), "another order"),
        (pd.Series([0, 0, 1]).value_counts(), pd.Series([0, 1, 1]).value_counts(), "another order"),
    ],
)
def test_wrong_counts(x, y, message):
    with pytest.raises(InputError, match=message):
        total_variation(x, y)
