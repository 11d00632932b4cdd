"""A model that was fitted on pandas' categories gives its own scores, from every source."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import fairreport as fr
from fairreport.errors import InputError
from tests.tools import library

pytestmark = pytest.mark.slow
FEATURES = ["x", "c"]


def people(categories=(10, 20, 30), ordered=False):
    rng = np.random.default_rng(0)
    level, x = rng.integers(3, size=600), rng.normal(size=600)
    kinds = pd.Categorical.from_codes(level, list(categories), ordered)
    return pd.DataFrame({"g": np.where(level + rng.random(600) > 1.5, "A", "B"), "x": x}).assign(
        c=kinds, y=level + x > 1
    )


def booster():
    return library("lightgbm").LGBMClassifier(n_estimators=10, n_jobs=1, verbose=-1)


def own_digest(model, frame):
    scores = model.predict_proba(frame[FEATURES])[:, 1].astype(float)
    return fr.audit(frame.assign(s=scores), score="s", group="g").digest


def sources(frame, folder):
    frame.to_csv(folder / "a.csv", index=False)
    frame.to_parquet(folder / "a.parquet")
    plain = frame.astype({"c": frame.c.cat.categories.dtype})
    return frame, plain, folder / "a.csv", folder / "a.parquet", pl.from_pandas(plain)


@pytest.mark.parametrize(
    "categories", [(10, 20, 30), (2, 0, 1), ("Süd", "Ost", "West"), ("07", "1", "01")]
)
def test_every_source_gives_the_models_own_scores(categories, tmp_path):
    frame = people(categories)
    model = booster().fit(frame[FEATURES], frame.y)
    rest = frame[frame.c != categories[0]]
    for part in (frame, rest):
        found = {fr.audit(e, estimator=model, group="g").digest for e in sources(part, tmp_path)}
        assert found == {own_digest(model, part)}


def test_a_saved_booster_and_blank_or_new_categories(tmp_path):
    frame = people()
    model = booster().fit(frame[FEATURES], frame.y)
    loaded = library("lightgbm").Booster(model_str=model.booster_.model_to_string())
    frame["c"] = pd.Categorical([None, 40.0, 10.0, 30.0] * 150)
    for source in sources(frame, tmp_path):
        found = fr.audit(source, estimator=loaded, features=FEATURES, group="g")
        assert found.digest == own_digest(model, frame)


@pytest.mark.parametrize("kind", ["pipeline", "search", "ordered"])
def test_categories_that_cannot_be_placed_are_never_taken_for_codes(kind, tmp_path):
    frame, model = people(ordered=kind == "ordered"), booster()
    wrapped = {"pipeline": make_pipeline(model), "search": GridSearchCV(model, {}, cv=2)}
    model = wrapped.get(kind, model).fit(frame[FEATURES], frame.y)
    own, *others = sources(frame, tmp_path)
    assert fr.audit(own, estimator=model, group="g").digest == own_digest(model, frame)
    for source in others:
        with pytest.raises(InputError, match="types that it was fitted on"):
            fr.audit(source, estimator=model, group="g")


def test_other_values_than_the_categories_are_refused():
    frame = people()
    model = booster().fit(frame[FEATURES], frame.y)
    with pytest.raises(InputError, match=r'Column "c" holds .* categories "10", "20", "30"'):
        fr.audit(frame.assign(c=frame.c.cat.codes), estimator=model, group="g")
