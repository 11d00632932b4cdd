"""The AUC by group, and error rates as ratios, against independent code."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from sklearn.metrics import confusion_matrix, roc_auc_score

import fairreport as fr

BASE = {"group": "sex", "score": "score", "label": "good", "reference": "M"}


@pytest.fixture(scope="module")
def people():
    rng, size = np.random.default_rng(2), 4000
    is_woman, good = rng.random(size) < 0.4, rng.random(size) < 0.3
    score = rng.normal(good * np.where(is_woman, 0.6, 1.4)).round(1)
    columns = {"sex": np.where(is_woman, "F", "M"), "score": score, "good": good}
    return pl.DataFrame(
        columns | {"w": rng.integers(1, 5, size), "c": rng.binomial(1, 0.3 + 0.4 * is_woman)}
    )


def finding(audit, measure):
    return next(f for f in audit.comparisons[0].label_findings if f.measure == measure)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_auc_is_that_of_scikit_learn(people, weight, sign):
    turned = people.with_columns(pl.col("score") * sign)
    audit = fr.audit(turned, **BASE, weight=weight, lower_is_better=sign < 0, max_auc_gap=0.05)
    areas = {}
    for group in audit.record.attributes[0].groups:
        rows = people.filter(sex=group.name)
        areas[group.name] = roc_auc_score(
            rows["good"], rows["score"], sample_weight=weight and rows["w"]
        )
        assert group.errors.auc.estimate == approx(areas[group.name])
    assert finding(audit, "auc").estimate == approx(areas["F"] - areas["M"])
    assert audit.verdict is fr.Verdict.OUTSIDE


def test_controls_reweight_the_reference(people):
    women, men = (people.filter(sex=name) for name in "FM")
    factors = (np.bincount(women["c"]) / np.bincount(men["c"]))[men["c"]]
    expected = roc_auc_score(women["good"], women["score"])
    expected -= roc_auc_score(men["good"], men["score"], sample_weight=factors)
    audit = fr.audit(people, **BASE, control="c", max_auc_gap=0.05)
    assert finding(audit, "auc").estimate == approx(expected)


def test_the_range_is_a_little_wider_than_delongs(people):
    variance = 0
    for name in "FM":
        good, bad = (people.filter(sex=name, good=g)["score"].to_numpy() for g in (True, False))
        wins = (np.sign(good[:, None] - bad) + 1) / 2
        variance += wins.mean(1).var(ddof=1) / len(good) + wins.mean(0).var(ddof=1) / len(bad)
    found = finding(fr.audit(people, **BASE, max_auc_gap=0.05), "auc").interval
    assert 1 < (found.high - found.low) / (2 * 1.96 * variance**0.5) < 1.1


def test_too_few_of_one_outcome_give_no_auc_and_no_pass(people):
    rare = people.filter((pl.col("sex") == "M") | ~pl.col("good") | (pl.int_range(pl.len()) < 40))
    audit = fr.audit(rare, **BASE, max_auc_gap=0.9)
    assert finding(audit, "auc").reason == "too_small"
    assert audit.verdict is not fr.Verdict.WITHIN


def test_error_ratios_are_those_of_the_confusion_matrix(people):
    audit = fr.audit(people, **BASE, threshold=0.5, max_error_ratio=1.25)
    women, men = (
        confusion_matrix(rows["good"], rows["score"] >= 0.5, normalize="true")
        for rows in (people.filter(sex=name) for name in "FM")
    )
    denials, approvals = (
        finding(audit, f"wrong_{kind}_ratio") for kind in ("denials", "approvals")
    )
    assert (denials.estimate, approvals.estimate) == approx(
        ((women / men)[1, 0], (women / men)[0, 1])
    )
    assert (denials.verdict, approvals.verdict) == (fr.Verdict.OUTSIDE, fr.Verdict.WITHIN)
