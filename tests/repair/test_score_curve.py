import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import fairreport as fr
from fairreport.errors import InputError
from fairreport.report.wording.words import REPAIR_WARNING
from fairreport.stats.coincidence import closeness_pvalue
from fairreport.stats.sample import Sample
from tests import cases
from tests.tools import pdf_text, squeezed

ADULT = {"score": "score", "group": "sex", "threshold": 0.5, "max_distance": 0.05}
LABEL = {"label": "income", "favorable_label": ">50K"}


@pytest.fixture(scope="module")
def curve(adult):
    return fr.repair.repair_curve(adult, fit=fr.datasets.load_adult("train"), **ADULT, **LABEL)


@pytest.mark.parametrize(
    "amount, distance, ratio, accuracy",
    [(0, 0.070, 0.515, 0.8128), (0.7, 0.016, 0.87, 0.8045), (1, 0.009, 1.04, 0.8014)],
)
def test_the_adult_figures(curve, amount, distance, ratio, accuracy):
    row = curve.to_frame().row(by_predicate=pl.col("amount") == amount, named=True)
    assert row["distance"] == pytest.approx(distance, abs=0.001)
    assert row["impact_ratio"] == pytest.approx(ratio, abs=0.02)
    assert row["accuracy"] == pytest.approx(accuracy, abs=0.001)


def test_changed_outcomes_account_for_the_new_ratio(curve):
    # Repair raises women's scores near the cutoff and lowers men's, so changes go one way.
    last = curve.to_frame().row(-1, named=True)
    women, men = 447 / 5421 + last["changed"], 1738 / 10860 - last["reference_changed"]
    assert last["impact_ratio"] == pytest.approx(women / men, abs=1e-3)


def test_the_cutoffs_beside_it(curve, adult):
    for step in curve.record.cutoffs:
        favored = adult["score"] >= step.cutoff
        women, men = (favored.filter(adult["sex"] == sex).mean() for sex in ("Female", "Male"))
        assert step.ratios[0].estimate == pytest.approx(women / men)
        assert step.accuracy == pytest.approx((favored == (adult["income"] == ">50K")).mean())


def test_the_search_stops_at_the_first_failure_from_the_top():
    # The fitted gap is twice the real one, so half a repair is right and a full one overshoots.
    def people(gap, seed):
        data = cases.scores_by_group(["a", "b"], 4000, 0, seed)
        return {**data, "score": 0.25 + data["score"] / 2 + np.repeat([0, gap], 4000)}

    found = fr.repair.repair_curve(
        people(0.1, 1), fit=people(0.2, 2), score="score", group="group", max_distance=0.03
    )
    assert found.steps[5].verdict is fr.Verdict.WITHIN and found.smallest_amount is None


def test_the_smallest_amount_on_adult(curve):
    within = [step.amount for step in curve.steps if step.verdict is fr.Verdict.WITHIN]
    assert within == [step.amount for step in curve.steps if step.amount >= curve.smallest_amount]
    assert 0.6 <= curve.smallest_amount <= 0.8


def test_it_is_never_measured_on_the_fitted_people(adult):
    with pytest.raises(InputError, match="same people"):
        fr.repair.repair_curve(adult, fit=adult.reverse(), **ADULT)
    split = fr.repair.repair_curve(adult, amounts=[], method="random", **ADULT).record
    assert split.fitted_on + split.measured_on == len(adult)
    assert split.steps[-1].comparisons[0].distance.estimate > 0.003


def test_on_a_certificate_it_is_hypothetical(adult, tmp_path):
    audit = fr.audit(adult, **ADULT, **LABEL, what_if_repair=True)
    plain = fr.audit(adult, **ADULT, **LABEL)
    assert (audit.verdict, audit.comparisons) == (plain.verdict, plain.comparisons)
    path = fr.certify(audit).save(tmp_path / "c.pdf")
    text = squeezed(pdf_text(path.read_bytes(), "-raw"))
    assert (
        squeezed(REPAIR_WARNING()) in text and squeezed("nothing here is part of a verdict") in text
    )
    assert "repair" not in pdf_text(path.read_bytes(), "-l", "1")
    assert fr.delivery.verify(path, data=adult.reverse()).recomputed


def test_small_and_unknown_groups_do_not_stop_it():
    data = cases.scores_by_group(["a", "b", "c", "d", ""], [300, 300, 1, 1, 30], 0)
    audit = cases.audit_of(data, what_if_repair=True, reference="c", exclude="group=d:one person")
    assert "Hypothetical" in fr.certify(audit).to_html()


@pytest.mark.parametrize("levels", [2, 10, 10**6])
def test_independent_samples_are_not_too_close(levels):
    rng = np.random.default_rng(levels)

    def sample(size):
        return Sample.from_sorted(
            *np.unique(rng.integers(0, levels, size) * 1.0, return_counts=True)
        )

    pvalues = np.array([closeness_pvalue(sample(400), sample(400)) for _ in range(1000)])
    assert (pvalues < 0.01).mean() <= 0.02 and pvalues.min() > 1e-5


def test_the_curve_of_scores_needs_no_extra():
    code = (
        "import sys; sys.modules.update(sklearn=None, ot=None); import fairreport as fr;"
        "data = {'sex': ['F', 'M'] * 100, 'score': [n / 200 for n in range(200)]};"
        "curve = fr.repair.repair_curve(data, score='score', group='sex', amounts=[0, 1]);"
        "assert len(curve.steps) == 2"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
