"""A subset of the calibration of the bounds on ranked lists."""

import calibration
import calibration_ranks as ranks
import calibration_rule as rule
import pytest
from ledger import Ledger
from pytest import approx


@pytest.mark.slow
@pytest.mark.parametrize(
    "case", ["a few lists shut the group out", "people on 5 lists", "top 10% of everyone"]
)
def test_the_hardest_cells(case):
    found = ranks.errors(case, 200, "ratio", replicates=500)
    assert all(rule.chance(found[error], 500) >= rule.FAILURE for error in ("certified", "outside"))


@pytest.mark.slow
def test_the_saved_results_are_those_of_this_code():
    cell = {"case": "short", "lists": 200, "measure": "ratio", "replicates": 666}
    found, saved = ranks.errors(**cell), Ledger().read("ranks").filter(**cell)
    assert saved.select(list(found)).row(0, named=True) == approx(found, rel=1e-6)


@pytest.mark.parametrize("part", ["ranks", "rank_reruns", "rank_power"])
def test_the_saved_results_are_complete(part):
    ledger = Ledger()
    assert len(ledger.read(part)) == len(list(calibration.parts(ledger, 2000)[part][0]))
