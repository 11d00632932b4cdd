import numpy as np
import pytest
from scipy.stats import rankdata

from fairreport.tables.tally.streaming import dense_ranks


@pytest.mark.parametrize("low", [0, 3])
@pytest.mark.parametrize("high", [4, 150, 10**15])
def test_dense_ranks_agree_with_scipy(low, high):
    codes = np.append(np.random.default_rng(0).integers(low, high, 100), low)
    assert dense_ranks(codes).tolist() == (rankdata(codes, "dense") - 1).tolist()
