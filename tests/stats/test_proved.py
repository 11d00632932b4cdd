import itertools
import math

import numpy as np
import polars as pl
import pytest
from pytest import approx

from fairreport.errors import InputError
from fairreport.stats import wasserstein


def proved(x, y, span=(0, 1), **counts):
    return wasserstein(x, y, method="proved", score_range=span, **counts)


def union_bound(x, y, alpha):
    """The same bets, each at its share of alpha, written out from the formula."""
    n, m = len(x), len(y)

    def spread(z):
        harmonic = sum(1 / k for k in range(1, len(z)))
        return np.mean((z - 0.5) ** 2) + np.var(z, ddof=1) * (len(z) - 1 + harmonic)

    def margin(share, sigma):
        r = math.sqrt(2 * math.log(20) / (1 / n + 1 / m)) / sigma
        theta = r / (1 + r / min(n, m))
        psi = [-math.log(1 - theta / k) - theta / k for k in (n, m)]
        return (math.log(1 / alpha / share) + psi[0] * spread(x) + psi[1] * spread(y)) / theta

    return min(map(margin, (0.8, 0.15, 0.05), (1 / 4, 1 / 16, 1 / 64)))


def test_adult_by_sex(adult):
    x, y = (adult.filter(pl.col("sex") == s)["score"].to_numpy() for s in ("Female", "Male"))
    assert proved(x, y).upper_bound() == approx(0.079282, abs=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_the_mixture_is_a_little_tighter_than_the_best_single_bet(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.beta(1, rng.uniform(1, 60), 200), rng.beta(2, rng.uniform(2, 60), 900)
    result, single = proved(x, y), union_bound(x, y, 0.05)
    assert 0.75 * single < result.upper_bound() - result.distance <= single
    assert result.equivalence_test(result.upper_bound(0.01)).pvalue == approx(0.01)


def test_q_is_the_mean_over_all_orders_of_the_squared_surprises():
    scores = np.array([0.1, 0.25, 0.25, 0.7, 1.0])
    sums = [
        sum((z - (np.mean(order[:i]) if i else 0.5)) ** 2 for i, z in enumerate(order))
        for order in itertools.permutations(scores)
    ]
    assert proved(scores, scores)._bounds._moments[0][1] == approx(np.mean(sums))


def test_counts_and_units_change_nothing():
    rows = proved([0.1, 0.2, 0.2, 0.9] * 400, [0.5, 0.7] * 900)
    counted = proved(
        [310, 320, 390], [350, 370], (300, 400), x_counts=[400, 800, 400], y_counts=[900] * 2
    )
    assert counted.upper_bound() == approx(100 * rows.upper_bound())
    assert counted.lower_bound() == approx(100 * rows.lower_bound()) and rows.lower_bound() > 0.2


def test_crossing_groups_are_shown_to_differ_by_the_bands():
    result = proved([0, 1] * 500, [0.5] * 1000)
    assert result.lower_bound() == approx(0.5 - 2 * math.sqrt(math.log(8 / 0.05) / 2000))


def test_one_person_proves_nothing():
    result = proved([0.5], [0.5])
    assert (result.lower_bound(), result.upper_bound()) == (0, 1)


@pytest.mark.parametrize("given", [{"p": 2}, {"trim": 0.1}, {"score_range": None}])
def test_what_has_no_proof_is_refused(given):
    with pytest.raises(InputError, match="covers only the untrimmed distance of order 1"):
        wasserstein([0.1], [0.2], **{"method": "proved", "score_range": (0, 1), **given})
