"""The gap in means, against Welch's interval and a weighted mean worked out here."""

import numpy as np
import pytest
from scipy import stats

from fairreport.engine.doubts.checks import checked_tally
from fairreport.engine.plan import make_plan
from fairreport.engine.run import Analysis
from fairreport.settings.setup import Setup
from fairreport.tables.read.opening import open_table

RNG = np.random.default_rng(1)
WOMEN = RNG.random(20_000) < 0.3
TIER = RNG.random(20_000) < np.where(WOMEN, 0.7, 0.3)
SCORES = RNG.normal(50, 10, 20_000) - 2 * WOMEN - 5 * TIER
WEIGHTS = RNG.uniform(1, 3, 20_000)


def mean_gap(**settings):
    data = {"sex": np.where(WOMEN, "F", "M"), "score": SCORES, "w": WEIGHTS, "tier": TIER}
    setup = Setup().updated({"group": "sex", "score": "score", **settings})
    table = open_table(data, setup.reading, setup.columns.names)
    plan = make_plan(Analysis(checked_tally(table, setup), setup).pooled, setup)
    women, men = plan.layouts[0].partition.cohorts
    return plan.weighted_design(women).mean_gap(plan.scores, women, men)


def test_plain_bounds_are_a_little_wider_than_welch():
    welch = stats.ttest_ind(SCORES[WOMEN], SCORES[~WOMEN], equal_var=False)
    expected = welch.confidence_interval(0.9)
    low, high = mean_gap().bounds(0.05)
    assert expected.low - 0.02 < low < expected.low
    assert expected.high < high < expected.high + 0.02


def test_weights_count():
    means = [np.average(SCORES[side], weights=WEIGHTS[side]) for side in (WOMEN, ~WOMEN)]
    assert mean_gap(weight="w").estimate == pytest.approx(means[0] - means[1])


def test_a_control_is_held_equal():
    gaps = [
        SCORES[WOMEN & (tier == TIER)].mean() - SCORES[~WOMEN & (tier == TIER)].mean()
        for tier in (False, True)
    ]
    expected = np.average(gaps, weights=np.bincount(TIER[WOMEN]))
    assert mean_gap(control="tier").estimate == pytest.approx(expected)


def test_a_log_scale_compares_logarithms():
    logs = np.log(SCORES)
    assert mean_gap(scale="log").estimate == pytest.approx(logs[WOMEN].mean() - logs[~WOMEN].mean())
