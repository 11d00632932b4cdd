import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import binom, norm
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline

from fairreport.errors import InputError
from fairreport.repair import proxy_check


def shifted(sizes, seed=0, shift=2):
    random, codes = np.random.default_rng(seed), np.repeat(range(len(sizes)), sizes)
    noise, strong, weak = random.normal(size=(3, len(codes)))
    return {
        "g": codes,
        "noise": noise,
        "weak": weak + 0.6 * codes,
        "strong": strong + shift * codes,
    }


@pytest.mark.parametrize(
    "estimator",
    [
        None,
        make_pipeline(make_column_transformer(("passthrough", ["strong"])), LogisticRegression()),
        LogisticRegression(class_weight="balanced"),
        RidgeClassifier(),
    ],
)
def test_the_error_is_near_the_best_possible_in_unequal_groups(estimator):
    frame = pd.DataFrame(shifted((4500, 500)))
    check = proxy_check(frame, group="g", features=["strong"], estimator=estimator)
    # Four standard errors.
    assert check.balanced_error_rate == pytest.approx(norm.cdf(-1), abs=0.035)


def test_features_are_ranked():
    check = proxy_check(shifted((1000, 1000)), group="g")
    assert check.to_frame()["feature"].to_list() == ["strong", "weak", "noise"]


def test_features_that_tell_only_together_come_first():
    a, b, c = np.random.default_rng(0).normal(size=(3, 1500))
    frame = proxy_check({"c": c, "a": a, "b": b, "g": a * b > 0}, group="g").to_frame()
    assert frame["feature"][2] == "c"
    assert frame["gives_away"][1] > 0.3


def test_text_missing_values_three_groups_and_escaping(tmp_path):
    columns = {
        "<b>": ["x", "y", "z", None] * 30,
        "<script>": ["north", "south", "west", "west"] * 30,
        "empty": [None] * 120,
    }
    pl.DataFrame(columns).write_csv(tmp_path / "people.csv")
    check = proxy_check(tmp_path / "people.csv", group="<b>")
    assert (check.rows, check.balanced_error_rate) == (90, 0)
    assert check.chance == pytest.approx(2 / 3)
    assert check.interval[0] == 0 < check.interval[1]
    html = check._repr_html_()
    assert "&lt;script&gt;" in html
    assert "<script>" not in html
    assert "&lt;b&gt;" in html


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": ["g", "weak"]}, "is the group"),
        ({"features": []}, "at least one"),
        ({"features": ["week"]}, 'Did you mean "weak"'),
        ({"folds": 9}, 'too few of "1"'),
        ({"folds": 1}, "2 or more"),
        ({"alpha": 0.95}, "alpha"),
        ({"group": ["g", "weak"]}, "one column"),
        ({"estimator": LinearRegression()}, "classifier"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(InputError, match=message):
        proxy_check(shifted((30, 8)), **{"group": "g", **options})


@pytest.mark.slow
def test_the_interval_covers_chance_when_nothing_differs():
    missed = 0
    for seed in range(100):
        people = shifted((60, 140), seed)
        low, high = proxy_check(people, group="g", features=["noise"]).interval
        missed += not low <= 0.5 <= high
    assert missed <= binom.ppf(0.999, 100, 0.05)
