import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy.stats import ks_2samp, wasserstein_distance
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from fairreport.errors import InputError
from fairreport.repair import WassersteinRepair

FIXTURES = Path(__file__).parents[1] / "fixtures"
SIX = {"group": list("AAABBB"), "score": [0, 2, 4, 10, 12, 14]}
either_kind = pytest.mark.parametrize("joint", [False, True])


def inapplicable(repair):
    checks = {}
    if repair.joint:
        checks["check_estimators_nan_inf"] = "Its infinity is in the group column, so is a name."
        if sklearn.__version__.startswith("1.6."):
            checks["check_positive_only_tag_during_fit"] = "It fails on its own data, before a fit."
    else:
        checks["check_estimators_pickle"] = "It puts NaN in the group column."
    if repair.ties == "random":
        checks["check_methods_subset_invariance"] = "Identical rows in a batch are split."
        checks["check_methods_sample_order_invariance"] = "Identical rows trade results."
    return checks


@pytest.mark.parametrize(
    "options", [{}, {"ties": "midpoint"}, {"joint": True}, {"method": "random", "amount": 0.5}]
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_estimator_checks(options):
    repair = WassersteinRepair(0, **options)
    estimator_checks.check_estimator(repair, expected_failed_checks=inapplicable(repair))


@pytest.mark.parametrize("name", ["get_feature_names_out", "get_feature_names_out_pandas"])
def test_estimator_checks_of_names(name):
    getattr(estimator_checks, f"check_transformer_{name}")("repair", WassersteinRepair(0))


@either_kind
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_one_row_alone_in_a_batch_and_after_loading(frame, joint, tmp_path):
    repair = WassersteinRepair("group", joint=joint).fit(frame(SIX))
    loaded = WassersteinRepair.load(repair.save(tmp_path / "repair.json"))
    for copy in (repair, loaded, pickle.loads(pickle.dumps(repair))):
        assert copy.transform(frame({"group": ["A"], "score": [2]})).tolist() == [[7]]
        assert copy.transform(frame(SIX)).ravel() == pytest.approx([5, 7, 9] * 2)


@pytest.mark.parametrize(("amount", "distance"), [(0, 10), (0.5, 5), (1, 0)])
def test_the_distance_shrinks_with_the_amount(amount, distance):
    moved = WassersteinRepair("group", amount=amount).fit_transform(pl.DataFrame(SIX)).ravel()
    assert wasserstein_distance(moved[:3], moved[3:]) == pytest.approx(distance)


@either_kind
def test_an_unknown_group_is_named(joint):
    repair = WassersteinRepair("group", joint=joint).fit(pl.DataFrame(SIX))
    with pytest.raises(InputError, match='holds "C"'):
        repair.transform(pl.DataFrame({"group": ["A", "C"], "score": [3, 3]}))


@either_kind
def test_three_groups_meet_at_their_weighted_mean(joint):
    rows = [[0, 1], [4, 1], [8, 2], [12, 2], [20, 3], [21, 3], [30, 3], [31, 3]]
    moved = WassersteinRepair(-1, joint=joint, ties="midpoint").fit_transform(np.array(rows))
    assert moved[4:].ravel() == pytest.approx([12, 12.5, 19, 19.5])


def test_values_between_beyond_and_missing():
    repair = WassersteinRepair(0).fit(list(zip(*SIX.values(), strict=True)))
    moved = repair.transform([["A", 1], [" a", -50], ["A", 1e300], ["B", None]])
    np.testing.assert_array_equal(moved.ravel(), [6, 5, 9, np.nan])


def test_ties_are_split_or_kept_together():
    rows = np.column_stack([np.repeat([0, 1], 4000), np.r_[np.zeros(4000), np.arange(4000) / 4000]])
    split = WassersteinRepair(0, random_state=1).fit_transform(rows).ravel()
    # The DKW bound at a chance of one in a million.
    assert ks_2samp(split[:4000], split[4000:]).statistic < 0.043
    assert (split != WassersteinRepair(0, random_state=2).fit_transform(rows).ravel()).any()
    together = WassersteinRepair(0, ties="midpoint").fit_transform(rows)[:4000]
    assert together == pytest.approx(np.full((4000, 1), 0.25), abs=1e-3)


@either_kind
def test_a_distinct_rows_result_does_not_depend_on_its_batch(joint, tmp_path):
    random = np.random.default_rng(0)
    rows = np.column_stack([random.integers(3, size=(300, 2)), random.normal(size=300)])
    repair = WassersteinRepair(0, joint=joint, method="random", amount=0.7).fit(rows)
    batch = repair.transform(rows)
    loaded = WassersteinRepair.load(repair.save(tmp_path / "repair.json"))
    np.testing.assert_array_equal(loaded.transform(rows[::-1])[::-1], batch)
    np.testing.assert_array_equal([repair.transform([row])[0] for row in rows[:20]], batch[:20])


def test_a_seed_for_each_person_splits_identical_rows_that_come_alone():
    repair = WassersteinRepair(0).fit([["A", 0], ["A", 0], ["B", 2], ["B", 4]])
    results = {repair.set_params(random_state=n).transform([["A", 0]])[0, 0] for n in range(30)}
    assert results == {1, 2}


def test_random_repair_moves_whole_people():
    rows = np.random.default_rng(0).normal(size=(4000, 3))
    rows[:, 0] = np.arange(4000) % 2
    rows[:, 1:] += 5 * rows[:, :1]
    repair = WassersteinRepair(0, method="random", amount=0.3, random_state=0)
    partial = repair.fit_transform(rows)
    stayed = (partial == rows[:, 1:]).all(axis=1)
    assert 1 - stayed.mean() == pytest.approx(0.3, abs=5 * np.sqrt(0.21 / 4000))
    np.testing.assert_array_equal(
        partial[~stayed], repair.set_params(amount=1).transform(rows)[~stayed]
    )


def test_names_and_index_are_kept():
    frame = pd.DataFrame({"age": range(6), **SIX}, index=list("uvwxyz"))
    moved = WassersteinRepair("group").set_output(transform="pandas").fit_transform(frame)
    assert (list(moved), list(moved.index)) == (["age", "score"], list("uvwxyz"))
    repair = WassersteinRepair("group").set_output(transform="polars")
    assert repair.fit_transform(pl.from_pandas(frame)).columns == ["age", "score"]
    with pytest.raises(ValueError, match="same order"):
        repair.transform(frame[["score", "group", "age"]])


def test_a_grid_search_over_the_amount():
    frame = pd.DataFrame({"group": ["A", "B"] * 30, "x": np.arange(60) / 60 + [0, 5] * 30})
    pipeline = make_pipeline(WassersteinRepair("group"), LogisticRegression())
    search = GridSearchCV(
        pipeline, {"wassersteinrepair__amount": [1, 0]}, cv=2, error_score="raise"
    )
    assert search.fit(frame, frame["group"]).best_params_ == {"wassersteinrepair__amount": 0}


@pytest.mark.parametrize(
    ("options", "columns", "message"),
    [
        ({"group": "grup"}, {}, 'Did you mean "group"'),
        ({"group": 2}, {}, "has 2 columns"),
        ({"amount": 1.5}, {}, "from 0 to 1"),
        ({"amount": np.nan}, {}, "from 0 to 1"),
        ({"method": "linear"}, {}, '"geometric", "random"'),
        ({"ties": "first"}, {}, '"random", "midpoint"'),
        ({"random_state": -1}, {}, "whole number"),
        ({}, {"group": [*"AAABB", None]}, "Row 6.*missing"),
        ({}, {"job": ["cook"] * 6}, '"job" holds "cook"'),
        ({}, {"x": [np.inf] * 6}, "finite"),
        ({}, {"x": [1, 2, 3, None, None, None]}, 'no values for "B"'),
        ({"joint": True}, {"x": [1, 2, 3, 4, 5, None]}, 'missing value.*"x"'),
        ({}, {"group": range(60), "score": range(60)}, "not a column of groups"),
    ],
)
def test_mistakes(options, columns, message):
    repair = WassersteinRepair(**{"group": "group", **options})
    with pytest.raises(InputError, match=message):
        repair.fit(pl.DataFrame(SIX | columns))
    with pytest.raises(NotFittedError):
        repair.transform(pl.DataFrame(SIX))


def splitmix(word):
    word = (word + 0x9E3779B97F4A7C15) % 2**64
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
    return word ^ word >> 31


@pytest.mark.parametrize(("name", "by_draw"), [("repair-1", (6, 5)), ("repair-1-joint", (5, 6))])
def test_version_1_keeps_its_results(name, by_draw):
    """Fitted on A 0, 0, 2, 4 and B 10, 12, 14, 16 with seed 7, so A's zeros go to 5 or 6."""
    assert splitmix(0) == 0xE220A8397B1DCDAF
    key = splitmix(splitmix(splitmix(7)))
    ties = [by_draw[splitmix(splitmix(key ^ copy) ^ 1) >> 63] for copy in range(20)]
    rows = pl.DataFrame({"group": ["B"] + ["A"] * 21, "score": [16, 2] + [0] * 20})
    moved = WassersteinRepair.load(FIXTURES / f"{name}.json").transform(rows)
    assert moved.ravel().tolist() == [10, 8, *ties]


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("repair-1", '"schema_version":1', '"schema_version":2', "Upgrade"),
        ("repair-1", '"format"', "format", "not a saved repair"),
        ("repair-1", '"seed"', '"extra":1,"seed"', "damaged"),
        ("repair-1", "16.0", "NaN", "finite"),
        ("repair-1", "16.0", '"16"', "number"),
        ("repair-1", "16.0", "1.0", "out of order"),
        ("repair-1", '["A","B"]', '["A"]', "each group"),
        ("repair-1-joint", "[2,3]", "[2,9]", "disagree"),
    ],
)
def test_a_damaged_file_is_refused(name, old, new, message, tmp_path):
    text = json.dumps(json.loads((FIXTURES / f"{name}.json").read_text()), separators=(",", ":"))
    (tmp_path / "repair.json").write_text(text.replace(old, new))
    with pytest.raises(InputError, match=message):
        WassersteinRepair.load(tmp_path / "repair.json")


def test_a_missing_extra_is_named():
    program = """
import sys
sys.modules["sklearn"] = None
import fairreport.repair
for name in ("WassersteinRepair", "proxy_check", "feature_repair_curve", "repair_curve"):
    try:
        getattr(fairreport.repair, name)
    except ImportError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert done.stdout.count(b"fairreport[repair]") == 3


@pytest.mark.parametrize("error", ["#N/A", "#NV"])
def test_a_spreadsheets_missing_value_is_no_group(error, tmp_path):
    rows = pl.DataFrame(SIX).with_columns(pl.col("group").replace("B", error))
    with pytest.raises(InputError, match=r"Row 4.*missing"):
        WassersteinRepair(group="group").fit(rows)
    # A repair that an earlier version saved has it among its groups.
    path = WassersteinRepair(group="group").fit(pl.DataFrame(SIX)).save(tmp_path / "repair.json")
    path.write_text(path.read_text().replace('"B"', f'"{error}"'))
    repaired = WassersteinRepair.load(path).transform(rows)
    assert np.ravel(repaired).tolist() == [5, 7, 9, 5, 7, 9]
