"""The further people that an inconclusive finding asks for, against simulation."""

import numpy as np
import polars as pl
import pytest
import scipy.stats

import fairreport as fr
from tests import cases
from tests.engine.test_verdicts import V, rates


@pytest.mark.parametrize(
    ("counts", "assuming"),
    [
        ((90, 200, 150, 300), "no_gap"),
        ((30, 100, 44, 100), "no_gap"),
        ((50, 100, 51, 102), "no_gap"),
        ((24, 40, 2600, 4000), "no_gap"),
        ((60, 200, 88, 200), "estimate"),
        ((430, 1000, 500, 1000), "estimate"),
    ],
)
def test_more_people_settle_a_ratio_four_times_in_five(counts, assuming):
    k0, n0, k1, n1 = counts
    audit = rates({"a": (k0, n0), "b": (k1, n1)}, reference="b")
    more = audit.comparisons[0].impact_ratio.more_people
    assert more.assuming == assuming
    rng, sizes = np.random.default_rng(0), (n0 + more.group, n1 + more.reference)
    if assuming == "estimate":
        drawn = rng.binomial(sizes, [k0 / n0, k1 / n1], (400, 2))
    else:
        added = rng.binomial([more.group, more.reference], (k0 + k1) / (n0 + n1), (400, 2))
        drawn = added + np.array([k0, k1])
    settled = []
    for a, b in drawn:
        found = fr.stats.disparate_impact(a, sizes[0], b, sizes[1])
        within = more.toward is V.WITHIN
        settled.append(
            found.equivalence_test(0.8).rejected if within else found.upper_bound(0.025) < 0.8
        )
    assert 0.74 <= np.mean(settled) <= 0.95


@pytest.mark.parametrize(("shift", "assuming"), [(-0.25, "no_gap"), (-0.6, "estimate")])
def test_more_people_settle_a_distance_four_times_in_five(shift, assuming):
    both = [scipy.stats.beta(4 + s, 4 - s).ppf((np.arange(250) + 0.5) / 250) for s in (shift, 0)]
    data = {"group": ["a"] * 250 + ["b"] * 250, "score": np.concatenate(both)}
    more = cases.audit_of(data, threshold=None).comparisons[0].distance.more_people
    assert more.assuming == assuming
    rng, settled = np.random.default_rng(0), []
    for _ in range(400):
        if assuming == "estimate":
            samples = [rng.choice(scores, 250 + more.group) for scores in both]
        else:
            samples = [np.r_[scores, rng.choice(data["score"], more.group)] for scores in both]
        found = fr.stats.wasserstein(*samples, score_range=(0, 1))
        settled.append(
            found.upper_bound() < 0.05
            if more.toward is V.WITHIN
            else found.lower_bound(0.025) > 0.05
        )
    assert 0.74 <= np.mean(settled) <= 0.95


@pytest.mark.slow
def test_a_model_with_no_gap_is_rarely_forecast_to_be_outside(adult):
    forecasts = 0
    for seed in range(40):
        shuffled = adult.with_columns(pl.col("race").shuffle(seed))
        audit = fr.audit(shuffled, score="score", group="race", threshold=0.5, max_distance=0.05)
        asked = [finding.more_people for finding in audit.record.findings if finding.more_people]
        forecasts += any(forecast.toward is V.OUTSIDE for forecast in asked)
    # At the promised 5%, more than 6 of 40 has a chance of 0.3%.
    assert forecasts <= 6
