import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance_nd

from fairreport.errors import InputError
from fairreport.stats import wasserstein, wasserstein_nd

X, Y = np.random.default_rng(0).normal([[[0]], [[0.5]]], 1, (2, 80, 3))


def test_against_scipy():
    costs = cdist(X, Y) ** 2
    assert wasserstein_nd(X, Y).cost == approx(costs[linear_sum_assignment(costs)].mean())
    assert wasserstein_nd(X[:15], Y[:22], p=1).distance == approx(
        wasserstein_distance_nd(X[:15], Y[:22])
    )


def test_one_dimension_is_the_usual_distance():
    assert wasserstein_nd(X[:, 0], Y[:50, 0]).distance == approx(
        wasserstein(X[:, 0], Y[:50, 0], 2).distance
    )


def test_the_bound_follows_the_unit_and_agrees_with_the_test():
    result, scaled = wasserstein_nd(X, Y), wasserstein_nd(X * 1e6 + 7, Y * 1e6 + 7)
    assert scaled.upper_bound() == approx(1e6 * result.upper_bound())
    assert result.distance < result.upper_bound() < result.upper_bound(0.01)
    assert result.equivalence_test(result.upper_bound(0.01)).pvalue == approx(0.01)
    assert not result.equivalence_test(result.distance).rejected


def test_people_who_are_all_alike_bound_nothing():
    assert wasserstein_nd([[1, 2]] * 9, [[1, 2]] * 9).upper_bound() == math.inf


def test_a_range_allows_for_people_who_were_not_seen():
    assert (
        0.3 < wasserstein_nd([[0, 0]] * 30, [[0, 0]] * 30, score_range=(0, 1)).upper_bound() < 0.7
    )
    with pytest.raises(InputError, match="Column 2 has values outside"):
        wasserstein_nd([[0, 5]], [[0, 0]], score_range=[(0, 1), (0, 4)])


def test_the_limit_counts_distinct_rows():
    many = np.random.default_rng(1).random((5001, 2))
    with pytest.raises(InputError, match="25,000,000 at most"):
        wasserstein_nd(many, many)
    assert wasserstein_nd(many.round(1), many.round(1)).distance == approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (X, Y[:, :2], "different columns"),
        (pd.DataFrame(X, columns=[*"abc"]), pd.DataFrame(Y, columns=[*"bac"]), "different columns"),
        ([[1, 2], [3, math.nan]], [[1, 2]], "row 2, column 2"),
        ([], [[1]], "is empty"),
    ],
)
def test_wrong_points(x, y, message):
    with pytest.raises(InputError, match=message):
        wasserstein_nd(x, y)


@pytest.mark.parametrize("p", [1, 2, 10])
@pytest.mark.parametrize("far", [1e2, 1e8, 1e15])
@pytest.mark.parametrize("copies", [1, 3])
def test_a_far_point_that_both_share_only_dilutes_the_cost(p, far, copies):
    costs = cdist(X, Y) ** p
    due = costs[linear_sum_assignment(costs)].sum() / (len(X) + 1)
    x, y = (np.vstack((points, [far] * 3)) for points in (X, Y))
    result = wasserstein_nd(x, np.tile(y, (copies, 1)), p)
    assert result.cost == approx(due) and result.upper_bound() > result.distance
