"""Bad arguments raise an error that names them, and the documented examples run."""

import doctest
import math

import numpy as np
import pytest

from fairreport.errors import InputError
from fairreport.stats import (
    balanced_error_rate,
    best_cutoff_error_rate,
    disparate_impact,
    predictability,
    rates,
    wasserstein,
)
from fairreport.stats import distance as comparison

BAD = {
    "x": [[], [1, math.nan], [-math.inf], [None], ["1"], [[1, 2]], [[1], 2], 3, [1j], [1e308]],
    "y": [np.ma.masked_equal([1, 2], 2), {1, 2}, np.array(["2020-01-01"], "datetime64[D]")],
    "p": [0.5, math.inf, math.nan, "2", True, None],
    "method": ["CLT", None],
    "score_range": [(1, 0), (0, 0), (0, 1.5), (0, math.inf), (0,), 5, "ab"],
    "x_counts": [[1], [1, -1], [0, 0], [0.5, 1], [1, math.nan], [1, math.inf], [2**62, 2**62]],
}


@pytest.mark.parametrize(("name", "value"), [(name, v) for name in BAD for v in BAD[name]])
def test_bad_arguments_to_wasserstein(name, value):
    with pytest.raises(InputError, match=f"`{name}`"):
        wasserstein(**{"x": [0, 1], "y": [1, 2], name: value})


@pytest.mark.parametrize("statistic", [disparate_impact, balanced_error_rate])
@pytest.mark.parametrize(
    ("name", "value"), [("k0", -1), ("k0", 0.5), ("k1", 6), ("n0", 0), ("n1", "5"), ("method", "z")]
)
def test_bad_counts(statistic, name, value):
    with pytest.raises(InputError, match=f"`{name}`"):
        statistic(**{"k0": 0, "n0": 5, "k1": 2, "n1": 5, name: value})


@pytest.mark.parametrize("value", [0, -1, math.nan, "0.05"])
def test_bad_levels_and_limits(value):
    distance, impact = wasserstein([0, 1], [1, 2]), disparate_impact(1, 5, 2, 5)
    error = balanced_error_rate(1, 5, 2, 5)
    calls = [("limit", distance.equivalence_test), ("min_ratio", impact.equivalence_test)]
    calls.append(("level", best_cutoff_error_rate([0], [1]).confidence_interval))
    for result in (distance, impact, error):
        calls += [("alpha", result.upper_bound), ("alpha", result.lower_bound)]
        calls.append(("level", result.confidence_interval))
    for name, call in calls:
        with pytest.raises(InputError, match=f"`{name}`"):
            call(value)


def test_the_scores_are_left_as_they_were():
    x = np.array([3.0, 1.0, 2.0])
    wasserstein(x, x)
    assert x.tolist() == [3, 1, 2]


@pytest.mark.parametrize("module", [comparison, predictability, rates])
def test_examples_in_docstrings(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed
