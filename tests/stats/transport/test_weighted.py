import numpy as np
import pytest
from scipy.stats import wasserstein_distance

from fairreport.stats.transport.weighted import WeightedSample, weighted_distance


def test_a_sample_gives_the_right_distance_to_each_partner_and_shift_in_turn():
    rng = np.random.default_rng(0)
    x, y, z = (WeightedSample(np.sort(rng.random(40)), rng.lognormal(size=40), 40) for _ in "xyz")
    for other, shift in [(y, 0), (y, 0.2), (z, 0.2), (y, 0), (x, 0.1)]:
        expected = wasserstein_distance(x.values + shift, other.values, x.weights, other.weights)
        assert weighted_distance(x, other, 1, shift) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("sizes", [(1, 1), (1, 9), (30, 90), (70, 70), (500, 41)])
@pytest.mark.parametrize("equal", [True, False], ids=["tied levels", "unequal weights"])
def test_a_pairing_matches_each_level_with_the_other_quantile(sizes, equal):
    rng = np.random.default_rng(0)
    x, y = (
        WeightedSample(np.sort(rng.random(n)), np.full(n, 0.1) if equal else rng.random(n), n)
        for n in sizes
    )
    for found, own, other in zip(x.paired_with(y).matches, (x, y), (y, x), strict=True):
        assert found.tolist() == other.quantile(own.levels[:-1]).tolist()
