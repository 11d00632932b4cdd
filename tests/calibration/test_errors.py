"""A subset of the calibration of the bounds on errors of amounts and on the AUC."""

import calibration
import calibration_errors as errors
import calibration_rule as rule
import pytest
from ledger import Ledger
from pytest import approx


@pytest.mark.slow
@pytest.mark.parametrize(
    "cell",
    [
        ("absolute_error", "lognormal 1.5 against 0.5", "plain", 800, 5000),
        ("mean_error", "Pareto 1.5", "control", 800, 2000),
        ("auc", "AUC 0.70 against 0.80", "plain", 400, 400),
    ],
    ids=str,
)
def test_the_hardest_cells(cell):
    found = errors.errors(*cell, replicates=500)
    assert all(rule.chance(found[each], 500) >= rule.FAILURE for each in ("certified", "outside"))


@pytest.mark.slow
def test_the_saved_results_are_those_of_this_code():
    cell = {"measure": "mean_error", "law": "lognormal 1", "design": "plain", "n": 800, "m": 800}
    found, saved = errors.errors(**cell, replicates=1000), Ledger().read("errors").filter(**cell)
    assert saved.select(list(found)).row(0, named=True) == approx(found, rel=1e-6)


@pytest.mark.parametrize("part", ["errors", "error_reruns", "error_limits"])
def test_the_saved_results_are_complete(part):
    ledger = Ledger()
    assert len(ledger.read(part)) == len(list(calibration.parts(ledger, 2000)[part][0]))
