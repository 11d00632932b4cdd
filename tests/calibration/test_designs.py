"""A subset of the designs' calibration, and that it measures what an audit would say."""

import calibration
import calibration_designs as designs
import calibration_rule as rule
import numpy as np
import polars as pl
import pytest
from design_samples import BROKEN, CASES
from ledger import Ledger
from pytest import approx
from scipy import stats

import fairreport as fr

EVERY = CASES | BROKEN
HARD = [
    ("low scores sampled at a tenth", "smooth", 30, 100, "ratio"),
    ("low scores have 10 times the rows", "deciles", 30, 100, "W1"),
    ("weak probabilities", "smooth", 500, 1500, "W1"),
]


def assert_at_most_alpha(found, replicates):
    for error in ("certified", "outside"):
        assert rule.chance(found[error], replicates) >= rule.FAILURE, found


@pytest.mark.parametrize("cell", HARD, ids=str)
@pytest.mark.slow
def test_cells_where_the_workaround_fails(cell):
    found = designs.errors(*cell, replicates=300)
    assert_at_most_alpha(found, 300)
    wrong = max(found["workaround_certified"], found["workaround_outside"])
    assert wrong > 0.05 * found["workaround_replicates"]


@pytest.mark.slow
@pytest.mark.parametrize("measure", ["W1", "ratio"])
@pytest.mark.parametrize("name", CASES)
def test_every_case(name, measure):
    assert_at_most_alpha(designs.errors(name, "deciles", 150, 600, measure, 300), 300)


def audited(rows, roles):
    table = pl.DataFrame({key: values for key, values in rows.items() if values.ndim == 1})
    amounts = pl.DataFrame({f"x{at}": column for at, column in enumerate(rows["amounts"].T)})
    table = table.with_columns(*amounts)
    columns = {"weight": "weight", "person": "person", "control": amounts.columns or "stratum"}
    settings = {role: columns[role] for role in roles if role in columns}
    table = table.with_columns(pl.format("s{}", "stratum").alias("stratum"))
    if "probabilities" in rows:
        names = [*"ABCD"][: rows["probabilities"].shape[1]]
        table = table.with_columns(*pl.DataFrame(rows["probabilities"], names, orient="row"))
        if "group_probabilities" in roles:
            settings["group_probabilities"] = {"race": {name: name for name in names}}
    groups = rows["probabilities"].argmax(axis=1) if "probabilities" in rows else rows["group"]
    table = table.drop("group").with_columns(race=np.array([*"ABCD"])[groups])
    if "group_probabilities" not in roles:
        settings["group"] = "race"
    elif rows["known"].any():
        stated = np.where(rows["known"], np.array([*"ABCD"])[rows["group"]], "")
        table, settings["group"] = table.with_columns(race=stated), "race"
    settings |= {"reference": "B", "score_range": (0, 1), "max_distance": 0.1, "favorable": 1}
    audit = fr.audit(table, score="score", decision="decision", **settings)
    return next(each for each in audit.comparisons if each.group == "A")


@pytest.mark.parametrize("name", CASES)
def test_the_simulation_has_the_bounds_of_an_audit(name):
    case = CASES[name]
    (rows,) = designs.samples(case, name, "deciles", 300, 900, "W1", 1)
    routes = [(designs.designed(rows, case, fr.Policy().proxy_allowance), case.roles)]
    if name in ("5 strata", "four probable groups"):
        routes.append((designs.workaround(rows), []))
    # An amount makes many small cells, and a cell of probabilities takes the skew of a typical row.
    tolerance = 1e-4 if case.proxy and case.sampling.amounts else 1e-6
    for compared, roles in routes:
        found = audited(rows, roles)
        for measure, finding in (("W1", found.distance), ("ratio", found.impact_ratio)):
            evidence = designs.evidence(compared, measure)
            assert evidence.estimate == approx(finding.estimate)
            for alpha, bounds in ((0.05, finding.bounds), (0.025, finding.interval)):
                assert dict(evidence.interval(alpha)) == approx(dict(bounds), rel=tolerance)


@pytest.mark.parametrize("name", ["2% weigh 50 times more", "50 thin strata", "weak probabilities"])
@pytest.mark.parametrize("measure", ["W1", "ratio"])
def test_the_shortcuts_change_no_verdict(name, measure):
    seen = set()
    for rows in designs.samples(CASES[name], name, "smooth", 500, 1500, measure, 3):
        compared = designs.designed(rows, CASES[name])
        found = designs.evidence(compared, measure)
        (low, high), (lowest, highest) = found.bounds(0.05), found.bounds(0.025)
        for limit in np.linspace(0.005, 0.995, 34):
            within, outside = (
                (low > limit, highest < limit)
                if measure == "ratio"
                else (high < limit, lowest > limit)
            )
            due = "outside" if outside else "within" if within and found.unmatched <= 0.05 else None
            assert designs.verdict(compared, measure, limit) == due
            seen.add(due)
    assert len(seen) > 1


@pytest.mark.slow
@pytest.mark.parametrize("name", EVERY)
def test_the_truth_is_that_of_a_huge_sample(name):
    case = EVERY[name]
    size = 600_000 if case.proxy or name in BROKEN else 150_000
    (rows,) = designs.samples(case, name, "smooth", size, size, "W1", 1)
    if case.sampling.amounts:  # The two normal laws of the amounts give the weights exactly.
        x = np.log(rows["amounts"])
        tie = np.eye(x.shape[1]) + 0.3 * np.eye(x.shape[1])[-1]
        wanted = stats.multivariate_normal(np.zeros(len(tie))).pdf(x)
        held = stats.multivariate_normal(np.full(len(tie), 0.5), tie @ tie.T).pdf(x)
        rows["weight"] = rows["weight"] * np.where(rows["group"] == 1, wanted / held, 1)
    own, other = ({key: v[rows["group"] == g] for key, v in rows.items()} for g in (0, 1))
    wanted, held = (np.bincount(each["stratum"], each["weight"]) for each in (own, other))
    weights = own["weight"], other["weight"] * (wanted / held)[other["stratum"]]
    distance = stats.wasserstein_distance(own["score"], other["score"], *weights)
    first, second = (
        np.average(g["decision"], weights=w) for g, w in zip((own, other), weights, strict=True)
    )
    assert distance == approx(designs.truth(name, "smooth", "W1"), abs=0.006)
    assert first / second == approx(designs.truth(name, "smooth", "ratio"), abs=0.025)


@pytest.mark.parametrize(
    "part",
    ["designs", "design_reruns", "design_power", "design_limits"],
)
def test_the_saved_results_are_complete(part):
    ledger = Ledger()
    cells, _ = calibration.parts(ledger, 2000)[part]
    saved = ledger.read(part).select(*rule.DESIGN_CELL, "replicates") if ledger.has(part) else None
    assert saved is not None and sorted(saved.rows()) == sorted(tuple(c.values()) for c in cells)


def test_the_saved_results_are_those_of_this_code():
    ledger = Ledger()
    cell = dict(zip(rule.DESIGN_CELL, HARD[0], strict=True))
    found, saved = designs.errors(**cell, replicates=1000), ledger.read("designs").filter(**cell)
    assert saved.select(list(found)).row(0, named=True) == approx(found, rel=1e-6)


def test_the_rule_reports_a_bad_design(tmp_path):
    ledger = Ledger(tmp_path)
    cell = next(designs.design_cells(2000))
    ledger.fill("designs", [cell], lambda **_: {"certified": 0, "outside": 70})
    assert "not run again" in next(rule.failures(ledger))
    ledger.fill("design_reruns", rule.rerun_cells(ledger, "designs"), lambda **_: {"outside": 560})
    assert "`outside` is above 5%" in next(rule.failures(ledger))
