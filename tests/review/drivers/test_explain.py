import sys
from functools import cache

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

import fairreport as fr
from fairreport.errors import InputError
from tests.report import outputs
from tests.review.lender import PARTS, POLICY, assert_caught, borrowers, recomputes
from tests.tools import library

TOTAL = pl.sum_horizontal(PARTS)


def explained(data=None, **settings):
    settings = {"score": "champion", "contributions": PARTS, **POLICY, **settings}
    return fr.explain(borrowers() if data is None else data, **settings)


usual = cache(explained)


def of_black(result):
    return result.to_frame().filter(group="Black")


def test_a_share_is_a_difference_of_means_with_nearly_welchs_interval():
    black, white = (borrowers().filter(race=name) for name in ("Black", "White"))
    for row in of_black(usual()).iter_rows(named=True):
        own, other = black[row["feature"]], white[row["feature"]]
        assert row["contribution"] == approx(own.mean() - other.mean())
        if row["feature"] != "zip_code":
            low, high = stats.ttest_ind(own, other, equal_var=False).confidence_interval()
            assert row["low"] < low and high < row["high"] < high + 0.1 * (high - low)
    assert of_black(usual())["share"].sum() == approx(1)


@pytest.mark.parametrize(
    ("score", "scale"), [(TOTAL + 600, "score"), (TOTAL.exp() * 3, "log"), ("champion", "log_odds")]
)
@pytest.mark.slow
def test_the_scale_is_found(score, scale):
    assert explained(borrowers(400).with_columns(champion=score), threshold=None).scale == scale


@pytest.mark.slow
def test_counts_weights_and_repeated_people():
    data = borrowers(400).with_row_index("id")
    copies = data[np.repeat(np.arange(400), data["w"])]

    def figures(data, **design):
        return explained(data, **design).to_frame()["contribution", "low", "high"].to_numpy()

    assert figures(data, count="w") == approx(figures(copies))
    assert figures(data, weight="w") == approx(figures(copies, person="id"))
    assert figures(data, weight="w")[:, 0] == approx(figures(copies)[:, 0])


@pytest.mark.parametrize(
    ("change", "settings", "words"),
    [
        ({}, {"contributions": PARTS[:2]}, "do not add up to .champion."),
        ({name: -pl.col(name) for name in PARTS}, {}, "to its opposite"),
        ({"noise": pl.when(pl.col("w") > 1).then("noise")}, {}, "has no contribution in"),
        ({}, {"contributions": [*PARTS, "Income"]}, "given twice"),
        ({}, {"contributions": "shap_*"}, "No column .* matches"),
        ({}, {"contributions": np.ones((400, 3))}, "names of columns"),
        ({}, {"contributions": None}, "Give either"),
    ],
)
def test_a_wrong_request_is_explained(change, settings, words):
    with pytest.raises(InputError, match=words):
        explained(borrowers(400).with_columns(**change), **settings)


@pytest.mark.slow
def test_the_section_is_recomputed_and_an_edit_refused(tmp_path):
    certificate, data = fr.certify(usual()), borrowers()
    words = outputs.page_words(certificate.to_html())
    assert "describes the model, not causes" in words and "model’s internal scale" in words
    assert "in log-odds" in outputs.page_words(fr.certify(usual(), detail="full").to_html())
    assert recomputes(certificate.record, data.reverse())[0]
    swapped = data.rename({"zip_code": "noise", "noise": "zip_code"})
    assert "review.drivers" in recomputes(certificate.record, swapped)[1]
    path = "review.drivers.gaps.1.parts.0.estimate"
    assert_caught(certificate, path, 0.0, "do not add up", borrowers())
    assert_caught(certificate, "review.drivers.scale", "score", "gap in means", borrowers())
    assert_caught(certificate, "audit.comparisons.0.split.against", 0.5, "split", borrowers())


def test_a_group_of_a_few_people_has_no_shares():
    data = pl.concat([borrowers(400), borrowers(400).head(3).with_columns(race=pl.lit("Few"))])
    assert "Few" not in explained(data, min_group_size=1).to_frame()["group"]


@pytest.mark.parametrize(("lower", "parts"), [(False, (1.0, 0.5)), (True, (0.5, 1.0))])
def test_every_audit_splits_the_distance(lower, parts):
    # The lower half of A is 2 below B's, and the upper half is 1 above.
    data = {"g": ["A", "A", "B", "B"] * 10, "s": [1, 7, 3, 6] * 10}
    audit = fr.audit(data, score="s", group="g", reference="B", lower_is_better=lower)
    assert tuple(dict(audit.comparisons[0].split).values()) == approx(parts)
    assert "{:.2f} + {:.2f}".format(*parts) in outputs.page_words(
        fr.certify(audit, detail="full").to_html()
    )


def test_shap_is_named_when_it_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "shap", None)
    model = LinearRegression().fit(borrowers(400)[PARTS], borrowers(400)["champion"])
    with pytest.raises(ModuleNotFoundError, match=r"needs shap.*fairreport\[explain\]"):
        fr.explain(borrowers(400), estimator=model, **POLICY)


@pytest.mark.slow
@pytest.mark.parametrize("favorable", [True, False])
def test_a_linear_models_shares_are_its_coefficients_times_the_gaps(favorable):
    library("shap")
    data = borrowers()
    model = LogisticRegression().fit(data[PARTS], data["champion"] > 0.5)
    found = fr.explain(data, estimator=model, favorable_label=favorable, **POLICY)
    gaps = np.subtract(*(data.filter(race=e)[PARTS].mean().row(0) for e in ("Black", "White")))
    due = model.coef_[0] * gaps * (1 if favorable else -1)
    assert found.scale == "log_odds" and list(of_black(found)["contribution"]) == approx(due)
    assert recomputes(fr.certify(found).record, data.hstack(found.computed))[0]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["forest", "boosted", "pipeline", "neighbors"])
def test_other_estimators_find_the_planted_driver(kind):
    library("shap")
    data = borrowers(600).to_pandas().set_axis(range(1200, 0, -2))
    if kind == "pipeline":
        data["zip_code"] = data["zip_code"].map({0: "north", -1: "south"})
    encoded = make_column_transformer((OneHotEncoder(), ["zip_code"]), remainder="passthrough")
    model = {
        "forest": RandomForestClassifier(20, max_depth=5, random_state=0),
        "boosted": GradientBoostingClassifier(n_estimators=20, random_state=0),
        "pipeline": make_pipeline(encoded, LogisticRegression()),
        "neighbors": KNeighborsClassifier(),
    }[kind].fit(data[PARTS], data["champion"] > 0.5)
    found = fr.explain(data, estimator=model, where="w>1", **POLICY)
    assert found.scale == ("log_odds" if kind in ("boosted", "pipeline") else "score")
    assert of_black(found).sort("contribution")["feature"][0] == "zip_code"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*probability.*:FutureWarning", "ignore:.*prob[AB]_.*")
@pytest.mark.parametrize("kind", ["lightgbm", "xgboost", "svc"])
def test_a_score_that_is_no_simple_function_of_one_margin(kind):
    library("shap")
    data = borrowers(200).to_pandas()
    grades = np.digitize(data["champion"], data["champion"].quantile([0.3, 0.6]))
    if kind == "svc":
        model, grades = SVC(kernel="linear", probability=True, random_state=0), 2 * (grades == 2)
    elif kind == "lightgbm":
        model = library(kind).LGBMClassifier(n_estimators=20, n_jobs=1, verbose=-1)
    else:
        model = library(kind).XGBClassifier(n_estimators=20, n_jobs=1)
    scores = model.fit(data[PARTS], grades).predict_proba(data[PARTS])[:, -1]
    found = fr.explain(data, estimator=model, favorable_label="2", **POLICY)
    gap = scores[data["race"] == "Black"].mean() - scores[data["race"] == "White"].mean()
    shares = of_black(found).sort("contribution")
    assert found.scale == "score" and shares["contribution"].sum() == approx(gap, abs=1e-6)
    assert shares["feature"][0] == "zip_code"
