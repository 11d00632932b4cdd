import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import fairreport as fr
from fairreport.errors import InputError
from fairreport.repair import feature_repair_curve, repair_curve

MODEL = make_pipeline(StandardScaler(), LogisticRegression(C=1e6))
SETTINGS = {"features": ["x"], "group": "g", "label": "y", "threshold": 0.5, "amounts": [0.5]}


def people(seed, size=600, unit=1):
    """The log-odds are x, and the groups are 2 apart in it, so full repair moves everyone by 1."""
    random, codes = np.random.default_rng(seed), np.arange(size) % 2
    x = random.normal(size=size) + 2 * codes - 1
    return pl.DataFrame({"x": x * unit, "g": codes, "y": random.logistic(size=size) < x})


def test_the_reference_figures_on_adult():
    train, test = map(fr.datasets.load_adult, ("train", "test"))
    settings = {"group": "sex", "label": "income", "favorable_label": ">50K"}
    settings |= {"fit": train, "threshold": 0.5, "reference": "Male"}
    features = feature_repair_curve(MODEL, test, features=test.columns[:5], amounts=[], **settings)
    scores = repair_curve(test, score="score", amounts=[0.7], **settings)
    found = pl.concat(
        c.to_frame()["distance", "impact_ratio", "accuracy"] for c in (scores, features)
    )
    none = 0.070, 0.515, 0.8128
    expected = [none, (0.016, 0.87, 0.8045), (0.009, 1.04, 0.8014), none, (0.007, 1.04, 0.8025)]
    assert (np.abs(found.to_numpy() - expected) < [0.002, 0.03, 0.002]).all()


@pytest.mark.parametrize(
    ("unit", "options", "half"),
    [(1, {}, 0.5), (1000, {"joint": True}, 0.5), (0.001, {"method": "random"}, 0.5**0.5)],
)
def test_the_bound_on_added_risk_in_any_unit(unit, options, half):
    fit, data = people(0, 10_000, unit), people(1, 2000, unit)
    curve = feature_repair_curve(MODEL, data, fit=fit, **SETTINGS, **options)
    bounds = [step.added_risk_bound for step in curve.steps]
    assert bounds == pytest.approx(2 * np.sqrt(2) / 4 * np.array([0, half, 1]), rel=0.1)
    assert 0 < curve.steps[0].accuracy - curve.steps[-1].accuracy < bounds[-1]


@pytest.mark.parametrize(
    "model", [DecisionTreeClassifier(max_depth=2), LogisticRegression(class_weight="balanced")]
)
def test_no_bound_where_the_constant_is_unknown(model):
    curve = feature_repair_curve(model, people(1), fit=people(0).to_pandas(), **SETTINGS)
    assert {step.added_risk_bound for step in curve.steps} == {None}
    assert not hasattr(model, "classes_")


def test_two_attributes_with_missing_groups_and_labels():
    fit, data = (
        people(seed).with_columns(
            h=pl.Series(["u", "u", "v", "v", None] * 120),
            y=pl.when(pl.int_range(600) % 7 > 0).then("y"),
        )
        for seed in (0, 1)
    )
    curve = feature_repair_curve(MODEL, data, fit=fit, **SETTINGS | {"group": ["g", "h"]})
    before, _, after = curve.to_frame().filter(attribute="g")["distance"]
    assert after < before / 2
    assert "<table" in curve._repr_html_()


@pytest.mark.parametrize("fit", [people(1).reverse(), people(1)[:100], people(1).vstack(people(2))])
def test_the_same_rows_are_refused(fit):
    with pytest.raises(InputError, match="same people"):
        feature_repair_curve(MODEL, people(1), fit=fit, **SETTINGS)


def test_other_people_with_the_same_coarse_values_are_accepted():
    fit, data = (table.with_columns(pl.col("x") > 0) for table in (people(0, 3000), people(1)))
    assert feature_repair_curve(MODEL, data, fit=fit, **SETTINGS).record.measured_on == 600


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": None}, "name its outcome"),
        ({"features": ["x", "g"]}, "is the group or the label"),
        ({"score": "x"}, "cannot be used here"),
        ({"amounts": [2]}, "from 0 to 1"),
        ({"method": "clt"}, "geometric"),
        ({"fit": people(0).with_columns(y=True)}, "both outcomes"),
        ({"fit": people(0).with_columns(pl.col("g") * 2)}, 'holds "1"'),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(InputError, match=message):
        feature_repair_curve(MODEL, people(1), **{"fit": people(0), **SETTINGS, **options})
