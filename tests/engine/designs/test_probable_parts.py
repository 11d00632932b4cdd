"""Findings from probabilities that cover only some of the people."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import fairreport as fr

GAP = 0.055
SETTINGS = {
    "score": "score",
    "group_probabilities": {"race": {"A": "a", "B": "b"}},
    "reference": {"race": "B"},
    "score_range": (0, 1),
    "max_missing_share": 0.5,
}
CHOSEN = {
    "low probabilities": pl.col("a") < 0.01,
    "high probabilities": pl.col("a") > 0.6,
    "one group": pl.col("in_a") & (pl.col("luck") < 0.3),
    "the other group": ~pl.col("in_a") & (pl.col("luck") < 0.3),
    "chance": pl.col("luck") < 0.3,
}


def people(rows=30_000, seed=0):
    """Make people with calibrated probabilities, whose score depends on the group alone."""
    rng = np.random.default_rng(seed)
    a = rng.beta(1, 4, rows)
    in_a = rng.random(rows) < a
    score = (0.55 - GAP * in_a + rng.normal(0, 0.02, rows)).round(3)
    columns = {"a": a, "b": 1 - a, "in_a": in_a, "score": score, "luck": rng.random(rows)}
    return pl.DataFrame(columns | {"w": rng.integers(1, 4, rows)})


def blanked(rows, who):
    return rows.with_columns(score=pl.when(~CHOSEN[who]).then("score"))


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("who", CHOSEN)
def test_missing_scores_leave_the_truth_inside_the_bounds(who, weight):
    rows = blanked(people(), who)
    audit = fr.audit(rows, weight=weight, threshold=0.5, max_distance=0.05, **SETTINGS)
    found, scored = audit.comparisons[0], rows.drop_nulls()
    assert audit.verdict != "within" and found.distance.interval.high > GAP
    root = scored["w"].to_numpy() ** (0.5 if weight else 0)
    b, favored = scored.select("a", "b").to_numpy(), (scored["score"] >= 0.5).to_numpy()
    own, other = np.linalg.lstsq(b * root[:, None], favored * root, rcond=None)[0]
    assert found.alternatives[1].impact_ratio.estimate == pytest.approx(own / other)


def test_an_intersection_with_a_place_that_follows_the_probabilities():
    rows = people().with_columns(place=pl.when(pl.col("a") > 0.02).then(1).otherwise(2))
    settings = SETTINGS | {"reference": {"race": "B", "place": "1"}}
    audit = fr.audit(rows, group="place", max_distance=0.05, **settings)
    found = next(comparison for comparison in audit.comparisons if comparison.group == "1 × A")
    alone = fr.audit(rows.filter(place=1), **SETTINGS).comparisons[0]
    linear = [comparison.alternatives[1].distance.estimate for comparison in (found, alone)]
    assert linear[0] == pytest.approx(linear[1]) and found.distance.interval.high > GAP


@pytest.mark.slow
@pytest.mark.parametrize("who", CHOSEN)
def test_a_gap_at_the_limit_passes_no_more_often_than_alpha(who):
    tables = (blanked(people(20_000, seed), who) for seed in range(100))
    passed = sum(
        fr.audit(table, max_distance=GAP, **SETTINGS).verdict == "within" for table in tables
    )
    assert stats.binom.sf(passed - 1, 100, 0.05) > 0.01


@pytest.mark.parametrize(("share", "reason"), [(0.1, "too_many_missing"), (0.02, None)])
def test_the_limit_on_missing_values_holds_for_the_group_itself(share, reason):
    lacking = pl.col("in_a") & (pl.col("luck") < share)
    rows = people().with_columns(score=pl.when(~lacking).then("score"))
    assert np.average(rows["score"].is_null(), weights=rows["a"]) < 0.05
    audit = fr.audit(rows, max_distance=0.1, **SETTINGS | {"max_missing_share": 0.05})
    assert audit.comparisons[0].distance.reason == reason
    assert audit.verdict == ("inconclusive" if reason else "within")
