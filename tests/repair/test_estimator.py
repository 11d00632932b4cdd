import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import wasserstein_distance
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import fairreport as fr
from fairreport.delivery import verify
from fairreport.errors import InputError

X, Z, NOISE = np.random.default_rng(0).normal(size=(3, 200))
PEOPLE = pd.DataFrame({"x": X + [0, 1] * 100, "z": Z, "sex": ["F", "M"] * 100})
PAID = (PEOPLE["x"] + NOISE > 0).to_numpy()
FEATURES = PEOPLE[["x", "z"]]
MODEL = LogisticRegression().fit(FEATURES, PAID)


def digest(scores, people=PEOPLE):
    return fr.audit(people.assign(score=scores), score="score", group="sex").digest


@pytest.mark.parametrize("form", ["pandas", "index", "polars", "lazy", "mapping", "csv"])
def test_a_pipeline_that_takes_the_group(form, tmp_path):
    encoder = make_column_transformer((OneHotEncoder(), ["sex"]), remainder="passthrough")
    model = make_pipeline(encoder, DecisionTreeClassifier(max_depth=3)).fit(PEOPLE, PAID)
    PEOPLE.to_csv(tmp_path / "people.csv")
    data = {
        "pandas": PEOPLE[["sex", "z", "x"]],
        "index": PEOPLE.set_index("sex"),
        "polars": pl.from_pandas(PEOPLE),
        "lazy": pl.from_pandas(PEOPLE).lazy(),
        "mapping": PEOPLE.to_dict("list"),
        "csv": tmp_path / "people.csv",
    }[form]
    audit = fr.audit(data, estimator=model, group="sex")
    assert audit.digest == digest(model.predict_proba(PEOPLE)[:, 1])


@pytest.mark.parametrize(("taken", "name"), [({}, "score"), ({"Score": 0}, "model_score")])
def test_the_certificate_verifies_against_the_data_with_scores(taken, name, tmp_path):
    people, scores = PEOPLE.assign(**taken), MODEL.predict_proba(FEATURES)[:, 1]
    audit = fr.audit(people, estimator=MODEL, features=["z", "x"], group="sex")
    assert audit.record.columns.score == name
    expected = wasserstein_distance(scores[::2], scores[1::2])
    assert audit.comparisons[0].distance.estimate == pytest.approx(expected)
    path = fr.certify(audit).save(tmp_path / "certificate.json")

    assert verify(path, data=people.assign(**{name: scores})).recomputed.status == "passed"
    assert verify(path, data=people.assign(**{name: scores / 2})).recomputed.status == "failed"


@pytest.mark.parametrize(
    ("classes", "favorable", "column"),
    [(("no", "yes"), None, 1), ((-1, 1), None, 1), ((0, 1), 0, 0), (("good", "late"), "good", 0)],
)
def test_the_favorable_class(classes, favorable, column):
    model = LogisticRegression().fit(FEATURES, np.where(PAID, classes[1], classes[0]))
    audit = fr.audit(PEOPLE, estimator=model, group="sex", favorable_label=favorable)
    assert audit.digest == digest(model.predict_proba(FEATURES)[:, column])


@pytest.mark.filterwarnings("error")
def test_margins_regressors_unnamed_features_and_skipped_rows():
    ridge = RidgeClassifier().fit(FEATURES, PAID)
    audit = fr.audit(PEOPLE, estimator=ridge, group="sex", favorable_label=False)
    assert audit.digest == digest(-ridge.decision_function(FEATURES))
    line = LinearRegression().fit(PEOPLE[["x"]].to_numpy(), NOISE)
    audit = fr.audit(PEOPLE, estimator=line, features="x", group="sex", skip_first=3, skip_last=5)
    assert audit.digest == digest(line.predict(PEOPLE[["x"]].to_numpy()[3:-5]), PEOPLE[3:-5])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator": LogisticRegression().fit(FEATURES, PAID + 1)}, "Say which is favorable"),
        ({"favorable_label": "hired"}, 'and not "hired"'),
        ({"lower_is_better": True}, "higher is better"),
        ({"score": "x"}, "only one"),
        ({"estimator": None, "features": ["x"]}, "Pass that too"),
        ({"estimator": "model.pkl"}, "cannot predict"),
        ({"estimator": LogisticRegression()}, "Fit it first"),
        ({"estimator": LogisticRegression(), "features": ["x"]}, "not fitted"),
        ({"estimator": LinearRegression().fit(FEATURES, FEATURES)}, "one score for each"),
        ({"features": ["x", "height"]}, 'no column "height"'),
        ({"features": ["x", "x"]}, "twice"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(InputError, match=message):
        fr.audit(PEOPLE, **{"estimator": MODEL, "group": "sex", **options})
