import math
import warnings

import numpy as np
import polars as pl
import pytest
from pytest import approx

from fairreport.errors import InputError, NoRangeWarning
from fairreport.stats import wasserstein


def on_a_grid(x, y, p, trim):
    levels = trim + (1 - 2 * trim) * (np.arange(200_000) + 0.5) / 200_000
    gaps = np.subtract(*(np.quantile(scores, levels, method="inverted_cdf") for scores in (x, y)))
    return np.mean(np.abs(gaps) ** p) ** (1 / p)


@pytest.mark.parametrize(("p", "expected"), [(1, 0.069006), (2, 0.089236)])
def test_adult_by_sex(adult, p, expected):
    x, y = (adult.filter(pl.col("sex") == s)["score"].to_numpy() for s in ("Female", "Male"))
    assert wasserstein(x, y, p, trim=0.05).distance == approx(expected, abs=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_the_estimate_its_nested_bounds_and_its_pvalue(seed):
    rng = np.random.default_rng(seed)
    p, trim = rng.choice([1, 2, 3.5]), rng.choice([0.05, 0.1, 0.33])
    x, y = (rng.lognormal(0, 1.5, rng.integers(300, 900)).round(seed % 3) for _ in "xy")
    result = wasserstein(x, y, p, trim=trim)
    assert result.distance == approx(on_a_grid(x, y, p, trim), rel=2e-3)
    alphas = (0.2, 0.05, 0.049, 0.002, 0.0019, 1e-5)
    chain = [
        *map(result.lower_bound, alphas[::-1]),
        result.distance,
        *map(result.upper_bound, alphas),
    ]
    assert chain == sorted(chain) and chain[-1] < math.inf
    for alpha in (0.1, 0.01, 1e-4):
        assert result.equivalence_test(result.upper_bound(alpha)).pvalue == approx(alpha, rel=1e-3)


def test_the_farthest_scores_move_nothing():
    x, y = np.sort(np.random.default_rng(0).lognormal(size=(2, 1000)))
    far = np.append(x[:-10], x[-10:] * 1e9)
    assert (
        wasserstein(far, y, trim=0.05).upper_bound() == wasserstein(x, y, trim=0.05).upper_bound()
    )


def test_a_bound_needs_enough_people_or_a_range():
    def bound(size, **given):
        return wasserstein(np.arange(size), np.arange(500) / 6, trim=0.05, **given).upper_bound()

    # 0.95 ** 86 is the first power under a quarter of alpha.
    assert bound(85) == math.inf > bound(86)
    assert bound(85, score_range=(0, 100)) < 20
    assert wasserstein([3] * 85, [3] * 85, trim=0.05).equivalence_test(1).pvalue == 1
    assert wasserstein([3] * 86, [3] * 86, trim=0.05).equivalence_test(1).rejected


def test_an_untrimmed_bound_with_no_range_warns():
    x, y = np.arange(200), np.arange(200) + 1
    result = wasserstein(x, y)
    for bound in (
        result.upper_bound,
        result.confidence_interval,
        lambda: result.equivalence_test(9),
    ):
        with pytest.warns(NoRangeWarning, match="trim"):
            bound()
    with warnings.catch_warnings(action="error"):
        assert wasserstein(x, y).distance == approx(1)
        assert wasserstein(x, y, score_range=(0, 200)).upper_bound() > 1
        assert wasserstein(x, y, trim=0.1).upper_bound() > 1


@pytest.mark.parametrize("trim", [-0.1, 0.5, 5])
def test_a_wrong_trim(trim):
    with pytest.raises(InputError, match=r"such as 0\.05"):
        wasserstein([1], [2], trim=trim)
