"""A subset of the calibration of the trimmed, proved, categorical and pointwise bounds."""

import calibration
import calibration_bounds as further
import calibration_exact as exact
import calibration_rule as rule
import numpy as np
import populations
import pytest
from ledger import Ledger
from pytest import approx

from fairreport.stats import wasserstein


@pytest.mark.slow
@pytest.mark.parametrize(
    "cell",
    [
        ("trimmed", "Pareto 2.5 against 5", 100, 100, 2),
        ("trimmed", "jump +2 se from the trim", 2000, 2000, 2),
        ("trimmed, weights tied to scores", "lognormal 1.5 against 1", 1000, 1000, 1),
        ("total variation", "rare categories", 40, 40, 1),
        ("several dimensions", "jumps at nearly one rank", 30, 100, 2),
    ],
    ids=str,
)
def test_the_hardest_cells(cell):
    found = further.errors(*cell, replicates=500)
    assert all(rule.chance(found[each], 500) >= rule.FAILURE for each in ("certified", "outside"))


def test_the_proved_bound_summed_exactly():
    found = exact.few_valued("proved", 2, 10, 10)
    assert 0 < found["certified"] <= 0.05 and found["outside"] <= 0.025


def test_skipping_trimmed_samples_changes_no_count():
    rng = np.random.default_rng(0)
    for laws in (*further.HEAVY.values(), *populations.bounded_pairs(200, 200).values()):
        found = wasserstein(*(each.draw(rng, 200) for each in laws), trim=0.05)
        if found.standard_error:
            assert found.upper_bound() >= min(found.paper.upper_bound(0.2), 1)
            assert found.lower_bound(0.025) <= found.paper.lower_bound(0.2)


@pytest.mark.parametrize("part", ["bounds", "bound_reruns", "bound_power", "few_valued"])
def test_the_saved_results_are_complete(part):
    ledger = Ledger()
    assert len(ledger.read(part)) == len(list(calibration.parts(ledger, 2000)[part][0]))


@pytest.mark.slow
def test_the_saved_results_are_those_of_this_code():
    cell = {
        "bound": "trimmed, random weights",
        "pair": "lognormal, sigma 1",
        "n": 1000,
        "m": 1000,
        "p": 1,
    }
    found, saved = further.errors(**cell, replicates=1000), Ledger().read("bounds").filter(**cell)
    assert saved.select(list(found)).row(0, named=True) == approx(found, rel=1e-6)
