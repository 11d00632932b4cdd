import numpy as np
import pandas as pd
import pytest
import scipy.stats

import fairreport as fr
from tests.stats import by_the_book as book

ADULT = {"score": "score", "group": "sex", "threshold": 0.5}


def test_adult_by_sex(adult):
    audit = fr.audit(adult, **ADULT, max_distance=0.05)
    (found,) = audit.comparisons
    assert (found.group, found.reference, found.n, found.reference_n) == (
        "Female",
        "Male",
        5421,
        10860,
    )
    assert found.distance.estimate == pytest.approx(0.069753894, abs=1e-8)
    assert found.distance.w2.estimate == pytest.approx(0.093080956, abs=1e-8)
    for interval, low, high, error in [
        (found.distance.paper.interval, 0.062863, 0.076645, 1e-6),
        (found.impact_ratio.interval, 0.4657, 0.5689, 1e-4),
        (found.balanced_error_rate.interval, 0.4562, 0.4664, 1e-4),
    ]:
        assert (interval.low, interval.high) == pytest.approx((low, high), abs=error)
    adult = fr.datasets.load_adult()
    women, scores = (adult["sex"] == "Female").to_numpy(), adult["score"].to_numpy()
    rows = book.Rows(women + 0.0, ~women + 0.0, np.arange(len(adult)))
    for p, interval in ((1, found.distance.interval), (2, found.distance.w2.interval)):
        due = (
            book.lower_bound(rows, scores, p, 0.025),
            book.upper_bound(rows, scores, p, 0.025, (0, 1)),
        )
        assert (interval.low, interval.high) == pytest.approx(due, abs=2e-5)
    assert found.impact_ratio.estimate == pytest.approx((447 / 5421) / (1738 / 10860))
    assert found.balanced_error_rate.estimate == pytest.approx(0.461210, abs=1e-6)
    assert found.best_cutoff_error_rate.estimate == pytest.approx(0.440685, abs=1e-6)
    assert audit.verdict is fr.Verdict.OUTSIDE


@pytest.mark.parametrize(
    "limit, verdict", [(0.05, "outside"), (0.07, "inconclusive"), (0.1, "within")]
)
def test_the_limit_decides_the_distance(adult, limit, verdict):
    audit = fr.audit(adult, **ADULT, max_distance=limit)
    assert audit.comparisons[0].distance.verdict.value == verdict
    assert audit.verdict is fr.Verdict.OUTSIDE


def test_every_container_gives_one_audit(adult, adult_csv, tmp_path):
    adult.write_parquet(tmp_path / "a.parquet")
    arrays = {name: adult[name].to_numpy() for name in ("score", "sex")}
    containers = [
        adult_csv,
        str(tmp_path / "a.parquet"),
        adult.to_pandas(),
        adult.to_arrow(),
        arrays,
    ]
    expected = fr.audit(adult, **ADULT)
    for data in [*containers, adult.sample(fraction=1, shuffle=True, seed=1)]:
        assert fr.audit(data, **ADULT) == expected


def test_intersections_match_scipy_and_pandas(adult):
    audit = fr.audit(adult, score="score", group=["sex", "race"], threshold=0.3)
    scores = {" × ".join(k): g["score"] for k, g in adult.to_pandas().groupby(["sex", "race"])}
    crossed = [
        comparison for comparison in audit.comparisons if comparison.attribute == "sex × race"
    ]
    assert len(crossed) == 9
    for found in crossed:
        own, other = scores[found.group], scores[found.reference]
        assert found.distance.estimate == pytest.approx(
            scipy.stats.wasserstein_distance(own, other)
        )
        assert found.impact_ratio.estimate == pytest.approx(
            (own >= 0.3).mean() / (other >= 0.3).mean()
        )
        assert found.impact_ratio.estimate <= 1 or len(own) < 0.02 * len(adult)


@pytest.mark.parametrize("lower_is_better", [False, True])
@pytest.mark.parametrize("threshold", [4, "median"])
def test_ties_at_the_cutoff(threshold, lower_is_better):
    rng = np.random.default_rng(3)
    frame = pd.DataFrame({"g": rng.choice(["a", "b"], 501), "x": rng.integers(1, 11, 501)})
    if threshold == "median":
        favorable = frame.x < frame.x.median() if lower_is_better else frame.x > frame.x.median()
    else:
        favorable = frame.x <= 4 if lower_is_better else frame.x >= 4
    audit = fr.audit(
        frame, score="x", group="g", threshold=threshold, lower_is_better=lower_is_better
    )
    counted = {group.name: group.favorable for group in audit.attributes[0].groups}
    assert counted == favorable.groupby(frame.g).sum().to_dict()


def test_the_interval_of_a_large_groups_other_order_is_the_exact_one():
    rng = np.random.default_rng(0)
    own, other = rng.beta(2, 3, 60_000), rng.beta(2.2, 3, 120_000)
    data = {"g": np.repeat(["a", "b"], [len(own), len(other)]), "x": np.r_[own, other]}
    found = fr.audit(data, score="x", group="g").comparisons[0].distance.w2
    exact = fr.stats.wasserstein(own, other, p=2, score_range=(0, 1))
    assert found.estimate == pytest.approx(exact.distance, rel=1e-12)
    assert found.interval.low == pytest.approx(exact.confidence_interval().low, rel=1e-10)
    assert found.interval.high == pytest.approx(exact.confidence_interval().high, rel=1e-10)
