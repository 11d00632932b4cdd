import numpy as np
import pytest
from pytest import approx
from scipy.stats import wasserstein_distance

from fairreport.stats import transport as crossings
from fairreport.stats.sample import Sample
from fairreport.stats.transport import point_estimate, sweep, transport

SHAPES = {
    "alike": lambda rng, size, _: rng.beta(2, 3, size),
    "shifted": lambda rng, size, side: rng.normal(0.05 * side, 1, size),
    "crossing": lambda rng, size, side: rng.normal(0, 1 + side, size),
    "apart": lambda rng, size, side: rng.random(size) - 3 * side,
    "clusters": lambda rng, size, _: rng.random(size) + 20 * rng.integers(0, 3, size),
    "heavy tails": lambda rng, size, _: rng.standard_t(2, size),
    "many zeros": lambda rng, size, _: rng.normal(size=size).clip(0),
}


def counts_of(group):
    return None if group.edges is None else np.diff(group.edges)


def agree(x, y, result):
    expected = wasserstein_distance(x.values, y.values, counts_of(x), counts_of(y))
    assert result.distance == approx(expected, rel=1e-9, abs=1e-14)
    swept = sweep(x, y, 1)
    assert result.standard_error() * result.unit == approx(
        swept.standard_error() * swept.unit, 1e-9
    )


@pytest.mark.parametrize("shape", SHAPES)
def test_crossings_give_the_distance_and_the_potentials(shape, monkeypatch):
    monkeypatch.setattr(crossings, "_MOST_OPEN", np.inf)
    rng, answered = np.random.default_rng(len(shape)), 0
    for _ in range(40):
        # Sizes with a common factor make F and G equal over whole stretches.
        sizes = rng.choice([3, 600, 1200, 3001, 4800], 2)
        digits, most = rng.choice([1, 3, 12]), rng.choice([1, 1, 4, 10**9])
        x, y = (
            Sample.from_sorted(
                np.sort(SHAPES[shape](rng, size, side).round(digits)),
                rng.integers(1, most + 1, size),
            )
            for side, size in enumerate(sizes)
        )
        if result := crossings.by_crossings(x, y):
            agree(x, y, result)
            answered += 1
    assert answered >= 30


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (lambda z: z, lambda z: z),
        (lambda z: z, lambda z: z + 1e-9),
        (lambda z: z[::2], lambda z: z[1::2]),
        (lambda z: z[:9] * 0, lambda z: z),
        (lambda z: z * 1e-200, lambda z: z * 2e-200),
        (lambda z: z * 1e200, lambda z: z * 2e200),
        (lambda z: z + 1e9, lambda z: z * 1.1 + 1e9),
        (lambda z: np.append(-1e12, z), lambda z: np.append(-1e12, z * 1.1)),
    ],
)
def test_groups_that_would_cost_digits_keep_them(x, y):
    scores = np.sort(np.random.default_rng(0).random(30_000))
    x, y = Sample(x(scores)), Sample(y(scores))
    agree(x, y, transport(x, y, 1))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("most", [1, 7])
def test_products_give_the_distance_of_order_two(shape, most):
    rng = np.random.default_rng(most)
    for sizes in ((1, 40_000), (33_000, 66_000), (40_001, 40_003)):
        x, y = (
            Sample.from_sorted(
                np.sort(SHAPES[shape](rng, size, side)), rng.integers(1, most + 1, size)
            )
            for side, size in enumerate(sizes)
        )
        assert point_estimate(x, y, 2) == approx(sweep(x, y, 2).distance, rel=2e-10)
    nearly = Sample(y.values + 1e-7, y.edges)
    assert point_estimate(y, nearly, 2) == approx(sweep(y, nearly, 2).distance, rel=1e-12)
