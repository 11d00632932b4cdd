"""The estimate against other libraries and closed forms."""

import math
import pickle
import subprocess
import sys

import numpy as np
import ot
import pytest
from pytest import approx
from scipy import stats

from fairreport.stats import wasserstein
from fairreport.stats.sample import Sample, matching_rows
from fairreport.stats.transport import point_estimate

SIZES = [(1, 1), (1, 7), (25, 25), (25, 75), (31, 17), (9000, 20011), (16384, 8192), (40, 30000)]


@pytest.mark.parametrize(("n", "m"), SIZES)
@pytest.mark.parametrize("digits", [1, 3, 15])
def test_agrees_with_scipy_and_pot(n, m, digits):
    rng = np.random.default_rng([n, m])
    x, y = rng.normal(size=n).round(digits), rng.gamma(2, size=m).round(digits)
    assert wasserstein(x, y).distance == approx(stats.wasserstein_distance(x, y), rel=1e-11)
    for p in (1.5, 2, 3):
        assert wasserstein(x, y, p, "clt").cost == approx(ot.wasserstein_1d(x, y, p=p), rel=1e-8)


@pytest.mark.parametrize("p", [1, 1.5, 2, 4])
def test_agrees_with_a_linear_program(p):
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=23), rng.normal(size=14)
    a, b = rng.integers(1, 500, 23), rng.integers(1, 500, 14)
    optimum = ot.emd2(a / a.sum(), b / b.sum(), np.abs(x[:, None] - y) ** p)
    assert wasserstein(x, y, p, x_counts=a, y_counts=b).cost == approx(optimum, rel=1e-10)


def test_normal_distributions_have_their_closed_forms():
    x = stats.norm.ppf((np.arange(100_000) + 0.5) / 100_000)
    y = stats.norm.ppf((np.arange(70_001) + 0.5) / 70_001, 1, 2)
    assert wasserstein(x, y, 1, "clt").distance == approx(1.166631, abs=1e-4)
    assert wasserstein(x, y, 2, "clt").distance == approx(math.sqrt(2), abs=1e-4)
    # For a shift by 1 the potential at p = 2 is 2x, with variance 4.
    assert wasserstein(x, x + 1, 2, "clt").standard_error == approx(math.sqrt(8e-5), rel=1e-3)


@pytest.mark.parametrize(("x", "counts"), [([9, 1], [1, 3]), ([1, 9], [3, 1])])
def test_counts_follow_their_scores(x, counts):
    assert wasserstein(x, [2, 4], x_counts=counts).distance == 2.5


def test_a_zero_count_removes_the_score():
    assert wasserstein([1, 99, 2], [0], x_counts=[1, 0, 1]) == wasserstein([1, 2], [0])


@pytest.mark.parametrize("p", [1, 2])
def test_small_integer_types_do_not_wrap(p):
    assert wasserstein(np.uint8([10, 10]), np.uint8([210, 210]), p).distance == 200


@pytest.mark.parametrize("count", [np.int32(60_000), 5_000_000_000, 10**15])
@pytest.mark.parametrize("p", [1, 2])
def test_large_counts_do_not_overflow(count, p):
    result = wasserstein([0, 1], [0.25, 0.5, 2], p, x_counts=[count] * 2, y_counts=[count] * 3)
    interval = result.confidence_interval()
    assert (result.n, result.m) == (2 * int(count), 3 * int(count))
    assert result.distance == approx(wasserstein([0, 1], [0.25, 0.5, 2], p).distance, rel=1e-14)
    assert interval.low < result.distance < interval.high < interval.low + 5 / math.sqrt(count)


def test_limits_are_distances_and_not_costs():
    counts = {"x_counts": [10**6] * 2, "y_counts": [10**6] * 2}
    assert wasserstein([0, 0], [1, 7], 1).distance == 4
    result = wasserstein([0, 0], [1, 7], 2, **counts)
    assert (result.distance, result.cost) == (5, 25)
    assert result.equivalence_test(5.1).rejected
    assert not result.equivalence_test(4.9).rejected


@pytest.mark.parametrize("gap", [1e-200, 0.001, 1e200])
@pytest.mark.parametrize("p", [2, 200, 1e6])
def test_powers_neither_underflow_nor_overflow(gap, p):
    result = wasserstein([0], [gap], p, score_range=(0, 1000 * gap))
    assert result.distance == approx(gap, rel=1e-12, abs=0)
    assert 0 <= result.lower_bound() <= result.distance <= result.upper_bound() <= 1000 * gap


def test_a_large_gap_that_no_cell_has_does_not_hide_the_distance():
    assert wasserstein([0, 1], [0.001, 1.001], 200).distance == approx(0.001)


def test_the_bare_estimate_is_the_same():
    x, y = Sample(np.array([0.0, 0.0])), Sample(np.array([1.0, 7.0]))
    assert point_estimate(x, y, 2) == wasserstein(x, y, 2).distance == 5


def test_the_result_is_small_frozen_and_holds_plain_numbers():
    rng = np.random.default_rng(2)
    result = wasserstein(rng.random(50), rng.random(20_000))
    test, interval = result.equivalence_test(0.1), result.confidence_interval()
    numbers = result.distance, result.cost, result.standard_error, test.pvalue, interval.high
    assert {type(number) for number in (*numbers, interval.low, result.p)} == {float}
    assert type(test.rejected) is type(result.tail_heavy) is bool
    assert len(pickle.dumps(result)) < 2000
    with pytest.raises(AttributeError):
        result.distance = 0


def test_the_slow_parts_of_scipy_stay_unloaded():
    code = (
        "import sys, fairreport.stats as s;"
        "s.wasserstein([1, 2], [3, 5]).equivalence_test(1);"
        "s.disparate_impact(1, 5, 2, 5).confidence_interval();"
        "assert not {'scipy.stats', 'scipy.optimize', 'scipy.integrate'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_quantiles_are_left_continuous_at_every_size():
    for n in range(1, 200):
        sample, levels = Sample(np.arange(1.0, n + 1)), np.arange(1, n + 1) / n
        assert np.array_equal(sample.quantile(levels), sample.values)
        assert np.array_equal(sample.quantile(np.nextafter(levels, 2))[:-1], sample.values[1:])
        assert sample.quantile(np.array([0.0])) == 1


def test_a_sample_counts_people():
    sample = Sample.from_sorted(np.array([1.0, 2.0, 2.0, 5.0]), np.array([2, 1, 3, 4]))
    assert (sample.size, sample.count_below(2), sample.count_at_most(2)) == (10, 2, 6)
    assert sample.count_at_most(np.array([0.0, 5.0])).tolist() == [0, 10]
    assert sample.quantile(np.array([0.2, 0.21, 0.6, 0.61])).tolist() == [1, 2, 2, 5]


def test_rows_match_exactly_past_the_range_of_int64():
    n = 5_000_000_000
    rows, _ = matching_rows(np.array([1, n - 1, n]), n, n + 1)
    assert rows.tolist() == [1, n - 1, n]
