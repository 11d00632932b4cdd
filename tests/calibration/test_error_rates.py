"""A subset of benchmarks/calibration.py, with the cells that are hardest for the default."""

import math
from pathlib import Path

import calibration_audit as whole
import calibration_distance as distance
import calibration_exact as exact
import calibration_rule as rule
import numpy as np
import populations
import pytest
from calibration_tables import tables
from ledger import Ledger, generator
from pytest import approx
from scipy import integrate, stats

from fairreport.stats import wasserstein

HARD = [
    ("jumps at nearly one rank", 200, 200, 2),
    ("one group inside the other", 1000, 15, 1),
    ("rare far scores", 30, 100, 2),
    ("identical gaps", 200, 200, 1),
    ("near smooth, 3 se", 30, 100, 2),
]


def assert_at_most_alpha(found, replicates):
    for error in set(rule.ERRORS) & set(found):
        assert rule.chance(found[error], replicates) >= rule.FAILURE, found


@pytest.mark.parametrize("cell", HARD, ids=str)
def test_cells_where_clt_fails(cell):
    found = distance.bounded(*cell, replicates=500)
    assert_at_most_alpha(found, 500)
    assert max(found["clt_certified"], found["clt_above"]) > 0.05 * 500


@pytest.mark.slow
@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("pair", populations.bounded_pairs(30, 100))
def test_every_pair(pair, p):
    assert_at_most_alpha(distance.bounded(pair, 30, 100, p, 1000), 1000)


@pytest.mark.slow
@pytest.mark.parametrize(("n", "mean"), [(200, 0.7), (2000, 0.9)])
def test_power(n, mean):
    found = distance.power(n, mean, 1, 6000)
    assert found["clt"] > 0.9 * 6000
    assert found["clt"] - found["guarded"] <= rule.POWER_LOSS[n] * 6000


def test_the_impact_ratio_holds_its_level_and_wald_does_not():
    found = exact.impact(20, 30)
    assert max(found["certified"], found["outside"]) <= 0.05 < found["wald_outside"]


@pytest.mark.slow
def test_binary_scores_in_unequal_groups():
    found = exact.binary(10, 60, 1)
    assert max(found[error] for error in rule.ERRORS) <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "groups", "replicates"),
    [("decisions", 10, 300), ("decisions", 40, 100), ("scores", 10, 100)],
)
def test_whole_audits(data, groups, replicates):
    assert_at_most_alpha(whole.audit(data, groups, 100, replicates), replicates)


@pytest.mark.parametrize("p", [1, 2])
def test_skipping_samples_where_clt_is_right_changes_no_count(p):
    rng = generator("skipping", p)
    for laws in populations.bounded_pairs(10, 30).values():
        x, y = laws[0].draw(rng, 10), laws[1].draw(rng, 30)
        result = wasserstein(x, y, p, score_range=(0, 1))
        for truth in np.linspace(0, 1, 9):
            expected = distance.misses(result, truth)
            assert expected.items() <= distance.judged(x, y, p, truth, True).items()


@pytest.mark.parametrize(
    ("pair", "p", "expected"),
    [
        ("skewed", 1, 1 / 5 - 1 / 10),
        ("opposite skews", 1, 2 / 3),
        ("binary", 2, math.sqrt(0.2)),
        ("piles of zeros", 1, 0.1),
        ("three values", 2, math.sqrt(0.6 / 4)),
        ("near smooth, 2 se", 2, 1.2 * math.sqrt(0.02 / 12)),
        ("identical gaps", 1, 0),
    ],
)
def test_true_distances_against_closed_forms(pair, p, expected):
    laws = populations.bounded_pairs(100, 100)[pair]
    assert populations.true_distance(*laws, p) == approx(expected, rel=1e-9)


@pytest.mark.parametrize("p", [1, 2])
def test_closed_forms_for_heavy_tails_against_a_fine_grid(p):
    z = np.linspace(-8, 8, 100_001)
    for name, ((first, second), expected) in populations.heavy_pairs(p).items():
        gaps = abs(first.quantile(stats.norm.cdf(z)) - second.quantile(stats.norm.cdf(z)))
        assert integrate.trapezoid(gaps**p * stats.norm.pdf(z), z) == approx(
            expected**p, rel=5e-3
        ), name


def test_the_saved_results_are_complete_and_meet_the_rule():
    ledger = Ledger()
    assert len(ledger.read("bounded")) == len(list(distance.bounded_cells(2000)))
    assert not list(rule.failures(ledger))


def test_the_docs_show_the_saved_results():
    page = (Path(__file__).parents[2] / "benchmarks" / "results" / "README.md").read_text("utf-8")
    for table in tables(Ledger()):
        assert table.partition("\n\n")[2] in page


def test_the_saved_results_are_those_of_this_code():
    saved = Ledger().read("bounded").filter(pair="jumps at nearly one rank", n=10, p=2)
    found = distance.bounded("jumps at nearly one rank", 10, 10, 2, 2000)
    assert saved.select(list(found)).row(0, named=True) == approx(found, rel=1e-6)


def test_the_rule_reports_a_bad_cell(tmp_path):
    ledger = Ledger(tmp_path)
    cell = {"pair": "smooth", "n": 10, "m": 10, "p": 1, "replicates": 2000}
    ledger.fill("bounded", [cell], lambda **_: {"certified": 120, "outside": 0, "above": 0})
    assert "not run again" in next(rule.failures(ledger))
    ledger.fill("reruns", rule.rerun_cells(ledger), lambda **_: {"certified": 1100})
    assert "`certified` is above 5%" in next(rule.failures(ledger))
