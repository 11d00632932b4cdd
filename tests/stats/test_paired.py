"""Bounds on a change in the largest of several gaps."""

import numpy as np
import pytest

from fairreport.stats.paired.bounds import Statistic, change_in_largest


def statistic(estimate, error, place):
    return Statistic(estimate, lambda: error * np.eye(40)[place], error, size=1e6, guard=0)


@pytest.mark.parametrize("swapped", [False, True])
def test_the_luckiest_of_many_equal_gaps_shows_no_change(swapped):
    """Each model's largest true gap is 1, but one of them has twenty chances to look larger."""
    rng, wrong = np.random.default_rng(0), 0
    for _ in range(400):
        noisy = [statistic(rng.normal(1, 0.1), 0.1, at) for at in range(20)]
        sure = [statistic(1.0 * (at == 0), 1e-4, 20 + at) for at in range(20)]
        low, high = change_in_largest(*((noisy, sure) if swapped else (sure, noisy)), 0.05)
        wrong += not low <= 0 <= high
    assert wrong <= 400 * 0.05 + 2 * (400 * 0.05 * 0.95) ** 0.5
