import pickle

import numpy as np
import pytest
import sklearn
from pytest import approx
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV

import fairreport as fr
from fairreport.errors import InputError
from tests.review.lender import PARTS, borrowers

DATA = borrowers(400).to_pandas()
X, Y = DATA[PARTS], DATA["champion"] > 0.5


def test_a_search_routes_the_groups_of_each_fold():
    scoring = {
        "auc": "roc_auc",
        "gap": pickle.loads(pickle.dumps(fr.scorer(reference="White"))),
        "ratio": fr.scorer("impact_ratio", threshold=0.5, reference={"race": "White"}),
    }
    folds = [(np.arange(200), np.arange(200, 400))]
    search = GridSearchCV(
        LogisticRegression(),
        {"C": [0.01, 1]},
        scoring=scoring,
        refit="gap",
        cv=folds,
        error_score="raise",
    )
    with sklearn.config_context(enable_metadata_routing=True):
        search.fit(X, Y, group=DATA["race"])
    scores = LogisticRegression().fit(X[:200], Y[:200]).predict_proba(X[200:])[:, 1]
    white, *others = (scores[DATA["race"][200:] == race] for race in ("White", "Black", "Asian"))
    worst = max(stats.wasserstein_distance(group, white) for group in others)
    assert search.cv_results_["mean_test_gap"][1] == approx(-worst)
    due = (others[0] >= 0.5).mean() / (white >= 0.5).mean()
    assert search.cv_results_["mean_test_ratio"][1] == approx(due)
    assert search.best_params_ == {"C": 0.01}


@pytest.mark.slow
def test_weights_and_frames_of_groups():
    model = LogisticRegression().fit(X, Y)
    black, scores = DATA["race"] == "Black", model.predict_proba(X)[:, 1]
    due = stats.wasserstein_distance(
        scores[black], scores[~black], DATA["w"][black], DATA["w"][~black]
    )
    assert fr.scorer()(model, X, group=black.to_frame(), sample_weight=DATA["w"]) == approx(-due)


def test_wrong_requests_are_explained():
    with pytest.raises(InputError, match="enable_metadata_routing"):
        fr.scorer()(LogisticRegression().fit(X, Y), X, Y)
    with pytest.raises(InputError, match="needs a cutoff"):
        fr.scorer("impact_ratio")


def test_tuning_a_cutoff_on_the_gap_is_refused_by_name():
    scorer = fr.scorer("impact_ratio", threshold=0.5)
    with pytest.raises(InputError, match="cannot be used in TunedThresholdClassifierCV"):
        TunedThresholdClassifierCV(LogisticRegression(), scoring=scorer).fit(X, Y)
    assert not hasattr(scorer, "_score_func")  # LogisticRegressionCV asks this.
