import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier

from fairreport.repair import WassersteinRepair


def correlated(random, correlations, size):
    """Every feature of every group is standard normal. The group comes last."""
    parts = [random.multivariate_normal([0, 0], [[1, r], [r, 1]], size) for r in correlations]
    return np.column_stack([np.vstack(parts), np.repeat(range(len(parts)), size)])


@pytest.mark.parametrize("correlations", [(0.9, -0.9), (0.9, 0, -0.9)])
@pytest.mark.parametrize("judge", [QuadraticDiscriminantAnalysis(), KNeighborsClassifier(25)])
def test_only_joint_repair_hides_a_difference_in_correlation(correlations, judge):
    random = np.random.default_rng(0)
    fit, new = (correlated(random, correlations, size) for size in (5000, 2000))

    def advantage(joint):
        moved = WassersteinRepair(2, joint=joint, random_state=0).fit(fit).transform(new)
        right = judge.fit(moved[::2], new[::2, 2]).score(moved[1::2], new[1::2, 2])
        return right - 1 / len(correlations)

    assert advantage(joint=False) > 0.25
    assert advantage(joint=True) < 0.05


def test_two_small_groups_meet_halfway_along_the_best_matching():
    rows = correlated(np.random.default_rng(1), (0.8, -0.8), 40) * [1000, 1, 1]
    first, second = rows[:40, :2], rows[40:, :2]
    scale = rows[:, :2].std(axis=0)
    _, partners = linear_sum_assignment(cdist(first / scale, second / scale, "sqeuclidean"))
    moved = WassersteinRepair(2, joint=True).fit_transform(rows)
    assert moved[:40] == pytest.approx((first + second[partners]) / 2)
    assert moved[40:][partners] == pytest.approx(moved[:40])


def test_a_constant_feature_and_a_far_row():
    repair = WassersteinRepair(0, joint=True).fit(
        [["A", 0, 1], ["A", 2, 1], ["B", 4, 1], ["B", 6, 1]]
    )
    assert repair.transform([["A", 1e6, 1], ["B", -9, 5]]).tolist() == [[4, 1], [2, 1]]
    assert np.isfinite(repair.transform([["A", 1e308, 1]])).all()


def test_missing_pot_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ot", None)
    with pytest.raises(ImportError, match=r"POT.*fairreport\[repair\]"):
        WassersteinRepair(0, joint=True).fit([["A", 0], ["B", 1]])


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux gives it")
@pytest.mark.parametrize("group", ["sex", "race"])
def test_all_of_adult_takes_under_2_gb(group):
    program = f"""
import resource
import fairreport as fr
people = fr.datasets.load_adult("all")
fr.repair.WassersteinRepair(5, joint=True).fit_transform(people[[*people.columns[:5], "{group}"]])
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert int(done.stdout) * 1024 < 2e9
