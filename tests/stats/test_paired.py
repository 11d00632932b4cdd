"""Bounds on a change in the largest of several gaps."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from fairreport.stats.influence import Contrast
from fairreport.stats.paired import Statistic, change_in_largest
from fairreport.stats.sample import Side

MANY = Contrast(*[Side.of_counts(np.full(20, 1e9))] * 2)


def statistic(estimate, error, place):
    return Statistic(estimate, lambda: (MANY, error * np.eye(40)[place]), error, (0, 0), 0)


@pytest.mark.parametrize("swapped", [False, True])
def test_the_luckiest_of_many_equal_gaps_shows_no_change(swapped):
    """Each model's largest true gap is 1, but one of them has twenty chances to look larger."""
    rng, wrong = np.random.default_rng(0), 0
    for _ in range(400):
        noisy = [statistic(rng.normal(1, 0.1), 0.1, index) for index in range(20)]
        sure = [statistic(1.0 * (index == 0), 1e-4, 20 + index) for index in range(20)]
        low, high = change_in_largest(*((noisy, sure) if swapped else (sure, noisy)), 0.05)
        wrong += not low <= 0 <= high
    assert wrong <= 400 * 0.05 + 2 * (400 * 0.05 * 0.95) ** 0.5


def test_a_gap_that_noise_alone_could_give_is_not_shown_to_close():
    none, seen = statistic(0, 1e-4, 0), statistic(0.3, 1e-4, 1)
    assert change_in_largest([none], [seen], 0.05) == approx((-0.3, -0.3), abs=1e-3)
    noise = replace(seen, bias=lambda: 0.3)
    assert change_in_largest([none], [noise], 0.05) == approx((-0.3, 0), abs=1e-3)
    assert change_in_largest([noise], [none], 0.05) == approx((0, 0.3), abs=1e-3)
