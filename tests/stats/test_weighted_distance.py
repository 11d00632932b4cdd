import numpy as np
import ot
import pytest
from pytest import approx

from fairreport.stats.weighted_distance import (
    WeightedSample,
    weighted_distance,
    with_positive_weights,
)


@pytest.mark.parametrize("p", [1, 2, 3.5])
@pytest.mark.parametrize("sizes", [(1, 1), (1, 9), (30, 90), (70, 70), (20_000, 9_000)])
@pytest.mark.parametrize("equal", [True, False], ids=["tied levels", "unequal weights"])
def test_the_distance_agrees_with_pot(p, sizes, equal):
    rng = np.random.default_rng(0)
    x, y = (
        WeightedSample(np.sort(rng.random(n) ** k), np.full(n, 0.1) if equal else rng.random(n), n)
        for k, n in enumerate(sizes, 1)
    )
    shares = (side.weights / side.weights.sum() for side in (x, y))
    expected = ot.wasserstein_1d(x.values, y.values, *shares, p=p) ** (1 / p)
    assert weighted_distance(x, y, p) == approx(expected, rel=1e-9)
    assert weighted_distance(y, x, p) == approx(expected, rel=1e-9)


def test_large_groups_that_hardly_differ_keep_their_digits():
    rng = np.random.default_rng(0)
    scores, weights = np.sort(rng.random(30_000)), rng.random(30_000)
    x, y = (WeightedSample(scores + shift, weights, 1) for shift in (0, 1e-7))
    assert weighted_distance(x, y, 2) == approx(1e-7, rel=1e-6)


def test_signed_weights_count_as_they_are_in_an_area_and_rise_in_a_quantile():
    scores = np.array([0.0, 1, 2, 3])
    x = WeightedSample(scores, np.array([0.5, -0.2, 0.4, 0.3]), 1)
    y = WeightedSample(scores, np.full(4, 0.25), 1)
    assert weighted_distance(x, y, 1) == approx(0.25 + 0.2 + 0.05)
    assert with_positive_weights(x).values.tolist() == [0, 2, 3]
    assert with_positive_weights(x).levels == approx([0.4, 0.7, 1])
