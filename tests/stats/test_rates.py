"""Disparate impact and the balanced error rate."""

import itertools
import math

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, special, stats

from fairreport.stats import balanced_error_rate, disparate_impact
from fairreport.stats import rates as melded
from fairreport.stats.rates import clopper_pearson

BILLIONS = 5_000_000_000
GROUPS = [
    *[(0, 1), (1, 1), (0, 20), (1, 20), (9, 20), (19, 20), (20, 20), (447, 5421)],
    *[(k, BILLIONS) for k in (0, 2, 2_000_000_000, BILLIONS - 1, BILLIONS)],
]
PAIRS = [(*a, *b) for a, b in itertools.product(GROUPS, GROUPS)]
ALPHAS = [0.499, 0.05, 1e-4, 1e-9]


@pytest.mark.parametrize(
    ("counts", "method", "ratio", "low", "high", "digits"),
    [
        ((1769, 16192, 9918, 32650), "wald", 0.3596552626, 0.3427707425, 0.3765397827, 10),
        ((1080, 7080, 10607, 41762), "wald", 0.6005915505, 0.5661712854, 0.6350118156, 10),
        ((447, 5421, 1738, 10860), "exact", 0.5152, 0.4657, 0.5689, 4),
        ((3, 15, 25, 43), "exact", 0.344, 0.072, 0.903, 3),
        ((0, 20, 10, 20), "exact", 0, 0, 0.3945, 4),
    ],
)
def test_reference_values(counts, method, ratio, low, high, digits):
    result = disparate_impact(*counts, method)
    interval = result.confidence_interval()
    figures = result.ratio, interval.low, interval.high
    assert [round(figure, digits) for figure in figures] == [ratio, low, high]


def test_reference_balanced_error_rate():
    result = balanced_error_rate(447, 5421, 1738, 10860)
    exact = result.confidence_interval()
    wald = balanced_error_rate(447, 5421, 1738, 10860, "wald").confidence_interval()
    assert result.rate == approx(0.461210, abs=5e-7)
    assert (exact.low, exact.high) == approx((0.4562, 0.4664), abs=5e-5)
    assert (wald.low, wald.high) == approx((exact.low, exact.high), abs=2e-4)


def test_a_ratio_on_the_limit_is_not_rounded_below_it():
    assert disparate_impact(4, 6, 5, 6).ratio == 0.8


@pytest.mark.parametrize("seed", range(40))
def test_agrees_with_fishers_test(seed):
    rng = np.random.default_rng(seed)
    n0, n1 = rng.choice([1, 5, 30, 400, 20_000], 2).tolist()
    k0, k1 = int(rng.binomial(n0, 0.3)), int(rng.binomial(n1, rng.choice([0.31, 0.5])))
    fisher = stats.fisher_exact([[k0, n0 - k0], [k1, n1 - k1]], "less").pvalue
    assert melded.ratio_tail((k0, n0, k1, n1), 1) == approx(fisher, rel=1e-7, abs=1e-17)
    if 1e-9 < fisher < 0.999:
        assert disparate_impact(k0, n0, k1, n1).upper_bound(fisher) == approx(1, rel=1e-7)
        assert balanced_error_rate(k0, n0, k1, n1).upper_bound(fisher) == approx(0.5, rel=1e-7)


def exceedance(counts, slope, offset):
    """P(U > slope · V + offset), from scipy's beta functions, over the narrower of the two."""
    k0, n0, k1, n1 = map(float, counts)  # scipy's moments overflow on large integers
    u, v = (k0 + 1, n0 - k0), (k1, n1 - k1 + 1)

    def u_above(x):
        return special.betaincc(*u, np.clip(slope * x + offset, 0, 1))

    def v_below(x):
        return special.betainc(*v, np.clip((x - offset) / slope, 0, 1))

    if k0 == n0 or k1 == 0:
        return v_below(1) if k0 == n0 else u_above(0)
    if slope * stats.beta.std(*v) < stats.beta.std(*u):
        narrow, other, start, stop = stats.beta(*v), u_above, 0, min((1 - offset) / slope, 1)
    else:
        narrow, other, start, stop = stats.beta(*u), v_below, max(offset, 0), 1
    reach = 40 * narrow.std()
    edges = np.linspace(max(start, narrow.mean() - reach), min(stop, narrow.mean() + reach), 11)
    return sum(
        integrate.fixed_quad(lambda x: narrow.pdf(x) * other(x), *piece, n=30)[0]
        for piece in itertools.pairwise(edges)
    )


@pytest.mark.parametrize("alpha", [0.025, 1e-9])
@pytest.mark.parametrize(
    "counts",
    [
        (0, 20, 10, 20),
        (3, 15, 25, 43),
        (19, 20, 1, 20),
        (20, 20, 7, 9),
        (1, 2, 20, 20),
        (0, 10, 2_000_000_000, BILLIONS),
        (2_000_000_000, BILLIONS, 1, 10),
        (0, BILLIONS, 3, BILLIONS),
        (2, BILLIONS, 9, 20),
        (10**9, BILLIONS, 10**6, 3 * 10**6),
    ],
)
def test_the_bounds_leave_alpha_in_the_tail(counts, alpha):
    ratio = disparate_impact(*counts).upper_bound(alpha)
    difference = 2 * balanced_error_rate(*counts).upper_bound(alpha) - 1
    assert exceedance(counts, ratio, 0) == approx(alpha, rel=1e-5, abs=0)
    assert exceedance(counts, 1, difference) == approx(alpha, rel=1e-5, abs=0)


@pytest.mark.parametrize("method", ["exact", "wald"])
def test_bounds_bracket_the_estimate_and_widen_with_the_level(method):
    for counts in PAIRS:
        impact, error = disparate_impact(*counts, method), balanced_error_rate(*counts, method)
        for result, estimate, top in ((impact, impact.ratio, math.inf), (error, error.rate, 1)):
            lows = [result.lower_bound(alpha) for alpha in reversed(ALPHAS)]
            middle = [] if math.isnan(estimate) else [estimate]
            chain = [0, *lows, *middle, *map(result.upper_bound, ALPHAS), top]
            assert all(a <= b for a, b in itertools.pairwise(chain)), (counts, chain)


@pytest.mark.parametrize("method", ["exact", "wald"])
def test_the_test_agrees_with_the_bounds(method):
    for counts in PAIRS:
        result = disparate_impact(*counts, method)
        for alpha in (0.05, 1e-9):
            edge = min(result.lower_bound(alpha), 1 / result.upper_bound(alpha))
            if edge:
                assert result.equivalence_test(edge * (1 - 1e-7), alpha).rejected
                assert not result.equivalence_test(min(edge * (1 + 1e-7), 1), alpha).rejected
            else:
                assert not result.equivalence_test(1e-9, alpha).rejected


def test_zero_counts():
    neither, reference_only = disparate_impact(0, 9, 0, 9), disparate_impact(2, 9, 0, 9)
    assert math.isnan(neither.ratio)
    assert (neither.lower_bound(), neither.upper_bound()) == (0, math.inf)
    assert neither.equivalence_test(0.8).pvalue == 1
    assert reference_only.ratio == reference_only.upper_bound() == math.inf
    assert 0 < reference_only.lower_bound() < 1


@pytest.mark.parametrize("counts", [(0, 9, 4, 9), (4, 9, 0, 9), (9, 9, 9, 9), (9, 9, 990, 1000)])
@pytest.mark.parametrize("statistic", [disparate_impact, balanced_error_rate])
def test_wald_gives_way_at_an_empty_cell(statistic, counts):
    wald, exact = statistic(*counts, "wald"), statistic(*counts)
    assert wald.confidence_interval() == exact.confidence_interval()


def test_small_integer_types_do_not_wrap():
    counts = np.int32([50_000, 60_000, 55_000, 60_000])
    assert disparate_impact(*counts) == disparate_impact(*counts.tolist())


def test_clopper_pearson():
    lows, highs = clopper_pearson(np.arange(13), 12, 0.025)
    for k in range(13):
        expected = stats.binomtest(k, 12).proportion_ci()
        assert (lows[k], highs[k]) == clopper_pearson(k, 12, 0.025) == approx(expected)


@pytest.mark.parametrize(("k", "n"), [*GROUPS, (1000, BILLIONS), (999, 10**7)])
@pytest.mark.parametrize("alpha", [0.025, 1e-9])
def test_clopper_pearson_is_the_melded_bound_against_a_known_rate(k, n, alpha):
    result = disparate_impact(k, n, 10**15, 10**15)
    expected = result.lower_bound(alpha), result.upper_bound(alpha)
    assert clopper_pearson(k, n, alpha) == approx(expected, rel=1e-7, abs=0)
