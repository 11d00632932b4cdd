"""Trends in the measures beside the distance and the ratio."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import fairreport as fr
from fairreport.delivery.tampering import compare_pages
from fairreport.review.trend.movement import finding_in, finding_of
from fairreport.review.trend.record import Period
from tests.review.lender import POLICY, borrowers
from tests.review.trend.test_trend import page_one

LIMITS = {"max_error_gap": 0.1, "max_precision_gap": 0.1, "max_label_distance": 0.1, "min_ber": 0.4}


def labeled(score, seed=0, **settings):
    settings = {**POLICY, **LIMITS, **settings}
    return fr.audit(borrowers(seed=seed), score=score, label="repaid", **settings)


def test_a_shift_between_categories_is_a_trend_and_the_verdict_changes():
    counts = [5000, 2500, 2500] * 3 + [5000, 500, 4500]
    data = pl.DataFrame(
        {
            "year": [2025] * 6 + [2026] * 6,
            "sex": (["M"] * 3 + ["F"] * 3) * 2,
            "outcome": ["approve", "refer", "deny"] * 4,
            "n": counts,
        }
    )
    roles = {"group": "sex", "decision": "outcome", "count": "n", "favorable": "approve"}
    found = fr.trend(data, over="year", reference="M", max_total_variation=0.05, **roles)
    row = found.to_frame().row(by_predicate=pl.col("change") > 0, named=True)
    assert (row["measure"], row["change"]) == ("total_variation", approx(0.2))
    said = page_one(fr.certify(found))
    assert (
        "The gap widened for sex “F” compared with sex “M”." in said and "Not compared" not in said
    )
    assert "In 2026 the verdict changed from “within the limit” to “outside the limit.”" in said
    old, new = (period.audit for period in (found.record.earlier[0], found))
    said = page_one(fr.certify(new, previous=fr.certify(fr.Audit(old))))
    assert "The verdict changed from “within the limit” to “outside the limit.”" in said


def test_gaps_widen_on_either_side_and_calibration_is_named_as_left_out():
    limit = {"max_calibration_gap": 0.1}
    found = fr.trend({"2025": labeled("trader", 1, **limit), "2026": labeled("champion", **limit)})
    black = found.to_frame().filter(group="Black", period="2025")
    findings = dict(zip(black["measure"], black["finding"], strict=True))
    assert {findings[name] for name in ("wrong_denials", "wrong_approvals", "predictability")} == {
        "wider"
    }
    assert "Not compared: Calibration." in page_one(fr.certify(found))


@pytest.mark.parametrize("measure", ["predictability", "precision", "distance_favorable_label"])
def test_a_pair_that_is_turned_around_has_the_other_audits_figures(measure):
    wanted = next(e for e in labeled("champion").comparisons if e.group == "Black")
    turned = Period(name="", audit=labeled("champion", reference="Black").record)
    one, other = finding_in(turned, wanted, measure), finding_of(wanted, measure)
    figures = [(e.estimate, e.interval.low, e.interval.high) for e in (one, other)]
    np.testing.assert_allclose(*figures, atol=1e-4)


@pytest.mark.slow
def test_a_one_sided_trend_with_every_limit_is_drawn_and_loads(tmp_path):
    years = {"2025": ("trader", 1), "2026": ("champion", 0)}
    issued = fr.certify(fr.trend({k: labeled(*v, one_sided=True) for k, v in years.items()}))
    assert fr.load(issued.save(tmp_path / "trend.pdf")).record == issued.record


@pytest.mark.slow
@pytest.mark.parametrize("language", ["en", "de"])
def test_a_page_of_many_loosenings_verifies(language):
    old = fr.certify(labeled("trader", 1, max_calibration_gap=0.125))
    looser = {"max_error_gap": 0.3, "max_distance": 0.2, "alpha": 0.1, "trim": 0.05}
    new = labeled("fairer", **looser, one_sided=True, reference="Black", unknown="race=Asian")
    issued = fr.certify(new, previous=old, language=language)
    assert "errors was loosened from 10 points to 30 points." in page_one(issued)
    check = compare_pages(issued.to_pdf(), issued.record)
    assert check.status == "passed", check.message
