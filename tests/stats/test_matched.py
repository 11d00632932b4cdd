from itertools import product

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from fairreport.stats.matched import MatchedCases, Versions, confirmed_changes


def versions(cases, values, rows=1, weights=None):
    rows = np.broadcast_to(rows, len(cases)) + 0.0
    return Versions(
        cases, values + 0.0, rows, rows if weights is None else weights, cases.max() + 1
    )


@pytest.mark.parametrize("step", [1e-6, 1], ids=["distinct", "tied"])
def test_confirmed_changes_agree_with_every_pair_of_rows(step):
    rng, sides = np.random.default_rng(0), []
    for _ in range(2):
        cases = rng.permutation(np.arange(25).repeat(rng.integers(2, 5, 25)))
        values, rows = (
            rng.normal(0, 2 / step, len(cases)).round() * step,
            rng.integers(1, 3, len(cases)),
        )
        sides.append(versions(cases, values, rows, rows * rng.uniform(1, 3, len(cases))))
    expected = np.zeros(25)
    for case in range(25):
        (x, a), (y, b) = (
            [
                v[s.cases == case].repeat(s.rows[s.cases == case].astype(int))
                for v in (s.values, s.weights / s.rows)
            ]
            for s in sides
        )
        for j, k in product(range(len(x)), range(len(y))):
            sign = np.sign(round(np.delete(x, j).mean() - np.delete(y, k).mean(), 9))
            expected[case] += sign * (x[j] - y[k]) * a[j] * b[k] / a.sum() / b.sum()
    assert confirmed_changes(*sides, 1e-10) == approx(expected)


@pytest.mark.parametrize("cases", [10, 60, 300])
def test_the_upper_bound_on_flips_holds_at_every_true_rate(cases):
    ids = np.arange(cases)
    before = versions(ids, 0 * ids)
    bounds = [
        MatchedCases(versions(ids, ids < flips), before, 1).size_bounds(0.05)[1]
        for flips in range(cases + 1)
    ]
    # The worst true rates are just above each bound.
    assert stats.binom.cdf(ids, cases, bounds[:-1]).max() <= 0.05
    assert bounds[0] == approx(1 - 0.05 ** (1 / cases), rel=0.06)


def test_the_bounds_on_a_shift_hardly_depend_on_the_largest_change():
    ids = np.arange(30)
    base = versions(ids, 0 * ids)
    reaches = {
        MatchedCases(versions(ids, np.append(np.ones(29), most)), base, 100)._reach
        for most in (7, 9, 12)
    }
    assert reaches == {12.5}
