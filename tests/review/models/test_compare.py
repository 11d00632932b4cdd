from functools import cache

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import fairreport as fr
from fairreport.errors import InputError
from fairreport.records.certificate import CertificateRecord
from fairreport.review.models.section import pareto_frontier
from tests.report import outputs
from tests.review.lender import MODELS, POLICY, assert_caught, borrowers, edited, recomputes
from tests.tools import pdf_text

TWO = ["champion", "fairer"]


def compared(data=None, scores=TWO, **settings):
    data = borrowers() if data is None else data
    return fr.compare(data, scores=scores, **{"label": "repaid", **POLICY, **settings})


@cache
def four():
    return compared(scores=MODELS)


def figures(result):
    return result.to_frame().select(pl.col(pl.Float64)).fill_null(0).to_numpy()


def test_the_figures_are_those_of_scipy_and_scikit_learn():
    data = borrowers()
    for row in four().to_frame().iter_rows(named=True):
        own = {race: part[row["model"]] for (race,), part in data.group_by("race")}
        others = [own["Black"], own["Asian"]]
        ratios = [(scores >= 0.5).mean() / (own["White"] >= 0.5).mean() for scores in others]
        assert row["auc"] == approx(roc_auc_score(data["repaid"], data[row["model"]]))
        assert row["worst_distance"] == approx(
            max(stats.wasserstein_distance(scores, own["White"]) for scores in others)
        )
        assert row["worst_impact_ratio"] == approx(max(ratios, key=lambda r: abs(np.log(r))))


def test_only_a_narrower_and_as_accurate_model_is_recommended():
    frame = four().to_frame()
    assert four().recommended == "fairer"
    assert list(frame["standing"]) == ["incumbent", "qualifies", "not_narrower", "less_accurate"]
    assert list(frame["trade_off"]) == [None, False, True, False]
    assert four().audits["fairer"].policy.alpha == 0.016
    assert four().audit == fr.audit(borrowers(), score="champion", label="repaid", **POLICY)


def test_the_bounds_on_auc_are_delongs():
    data, change = borrowers(), four().record.candidates[2].changes.auc
    good, bad = data.filter("repaid"), data.filter(~pl.col("repaid"))
    new, old = (good[m].to_numpy()[:, None] > bad[m].to_numpy() for m in ("blunt", "champion"))
    wins = new + 0.0 - old
    variance = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
    # One more person with each label may move their placement by a half.
    added = np.array([0.5 / len(good), 0.5 / len(bad)])
    margin = added.sum() + stats.norm.isf(0.016) * (variance + added @ added) ** 0.5
    assert (change.high - change.low) / 2 == approx(margin, rel=0.01)


@pytest.mark.parametrize("disguise", [lambda s: 0.25 + s / 2, lambda s: s**0.2, lambda s: s + 0])
def test_rescaled_or_lenient_scores_are_no_better(disguise):
    result = compared(borrowers().with_columns(fairer=disguise(pl.col("champion"))))
    assert result.recommended is None and "does not clearly narrow the gap" in str(result)
    assert result.record.candidates[0].changes.rank_distance.estimate == approx(0, abs=1e-12)


def test_equal_rates_undo_a_lenient_cutoff_without_printing_a_score():
    data = borrowers().with_columns(fairer=pl.col("champion") ** 0.2)
    frame = compared(data, equal_rates=True).to_frame()
    for column in ("selection_rate", "worst_impact_ratio"):
        assert frame[column][1] == approx(frame[column][0])
    assert frame["cutoff"][1] not in data["fairer"]


def test_equal_rates_follow_a_median_with_ties():
    data = borrowers(600).with_columns(champion=(pl.col("champion") * 4).round() / 4)
    due = (data["champion"] > data["champion"].median()).mean()
    result = compared(data, threshold="median", equal_rates=True)
    assert due < 0.45 and result.to_frame()["selection_rate"].to_list() == approx([due, due])
    assert recomputes(fr.certify(result).record, data)[0]


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(("digits", "threshold"), [(0, 0.5), (1, 0.01), (1, 0.99), (2, 0.5)])
def test_tied_scores_and_missing_labels(digits, threshold, weight):
    data = borrowers(600).with_columns(
        pl.col("fairer").round(digits), repaid=pl.when(pl.col("noise") < 0.4).then("repaid")
    )
    result = compared(data, threshold=threshold, equal_rates=True, weight=weight)
    old, new = result.record.incumbent, result.record.candidates[0]
    data = data if weight else data.with_columns(w=1)
    # A cutoff lies between two scores, so it never takes everyone.
    rates = [
        data.filter(pl.col("fairer") >= at)["w"].sum() for at in data["fairer"].unique().sort()
    ]
    misses = np.abs(np.array(rates[1:]) / rates[0] - old.selection_rate)
    assert abs(new.selection_rate - old.selection_rate) == approx(misses.min())
    known = data.drop_nulls("repaid")
    due = roc_auc_score(known["repaid"], known["fairer"], sample_weight=known["w"])
    assert new.auc == approx(due, abs=1e-12)
    x, y = (data.filter(race=race) for race in (new.widest.group, new.widest.reference))
    due = stats.wasserstein_distance(x["fairer"], y["fairer"], x["w"], y["w"])
    assert new.distance == approx(due, abs=1e-12)


@pytest.mark.slow
def test_lower_is_better_mirrors_the_result():
    mirrored = borrowers().with_columns(-pl.col(TWO) + 1)
    one = compared(equal_rates=True).to_frame().drop("cutoff")
    other = compared(mirrored, equal_rates=True, lower_is_better=True).to_frame().drop("cutoff")
    for column in ("auc", "worst_distance", "worst_impact_ratio", "distance_change_high"):
        assert other[column][1] == approx(one[column][1])


@pytest.mark.slow
def test_counts_weights_and_repeated_people():
    data = borrowers(400).with_row_index("id")
    copies = data[np.repeat(np.arange(400), data["w"])]
    assert figures(compared(data, count="w")) == approx(figures(compared(copies.drop("id"))))
    # A person's copies are one piece of evidence, with their number as its weight.
    weighted = compared(data, weight="w")
    assert figures(compared(copies, person="id")) == approx(figures(weighted))
    due = roc_auc_score(data["repaid"], data["fairer"], sample_weight=data["w"])
    assert weighted.to_frame()["auc"][1] == approx(due)


@pytest.mark.slow
def test_with_no_reference_every_pair_counts():
    data = borrowers().with_columns(
        fairer=pl.col("fairer") + pl.when(pl.col("race") == "Asian").then(0.3).otherwise(0)
    )
    result = compared(data, reference=None, score_range=(0, 2))
    widest = result.record.candidates[0].widest
    assert {widest.group, widest.reference} == {"Asian", "Black"} and not result.recommended


@pytest.mark.slow
def test_estimators_are_scored_and_can_be_verified():
    data = borrowers().to_pandas()
    model = LogisticRegression().fit(data[["income"]], data["repaid"])
    result = compared(data, {"old": "champion", "income": model}, where="w>1")
    kept = data[data["w"] > 1]
    assert result.to_frame()["auc"][1] == approx(roc_auc_score(kept["repaid"], kept["income"]))
    assert result.computed.columns == ["income_2"]
    assert recomputes(fr.certify(result).record, borrowers().hstack(result.computed))[0]


@pytest.mark.parametrize(
    ("column", "settings", "words"),
    [
        (1 - pl.col("fairer"), {}, '"fairer" run in the opposite direction'),
        (100 * pl.col("fairer"), {}, "different ranges"),
        (100 * pl.col("fairer"), {"score_range": (0, 100)}, "different ranges"),
        (pl.when(pl.col("w") > 1).then("fairer"), {}, "scored on different rows"),
        (pl.when(pl.col("w") > 1).then("fairer"), {"where": "race!=Asian"}, r"first in Row \d+"),
        (None, {"equal_rates": True, "threshold": None}, "Give its cutoff as `threshold`"),
        (None, {"lower_is_better": True}, "Check `lower_is_better`"),
        (None, {"label": None}, "needs the true outcomes"),
        (None, {"p": 2}, "p=1"),
        (None, {"scores": "champion"}, "1 to 200 candidates"),
        (None, {"scores": ["champion"] * 2}, "twice"),
        (None, {"scores": ["champion", "fairest"]}, 'Did you mean "fairer"'),
        (None, {"scores": ["champion", np.ones(400)]}, "name of a column or a fitted estimator"),
        (None, {"threshold": {"champion": 0.5}}, "one for each"),
        (None, {"max_auc_loss": -1}, "`max_auc_loss` cannot be"),
    ],
)
def test_a_wrong_request_is_explained(column, settings, words):
    data = borrowers(400) if column is None else borrowers(400).with_columns(fairer=column)
    with pytest.raises(InputError, match=words):
        compared(data, **settings)


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        ("recommended", "blunt", "recommendation does not follow"),
        ("recommended", None, "recommendation does not follow"),
        ("search.max_auc_loss", 0.4, "recommendation does not follow"),
        ("candidates.1.changes.distance.high", -0.2, "outside its bounds"),
        ("candidates.0.auc", 0.99, "not the difference"),
        ("incumbent.distance", 0.01, "not that of the audit"),
        ("candidates.1.audit.verdict", "within", "its findings give"),
    ],
)
def test_an_edited_record_is_caught(path, value, words):
    assert_caught(fr.certify(four()), f"review.models.{path}", value, words, borrowers())


@pytest.mark.slow
def test_verify_recomputes_the_pairing_and_each_candidate():
    certificate, data = fr.certify(compared()), borrowers()
    assert recomputes(certificate.record, data.reverse())[0]
    forged = edited(certificate, "review.models.candidates.0.changes.auc.low", 0)
    assert "changes.auc.low" in recomputes(CertificateRecord.model_validate_json(forged), data)[1]
    # The same scores on other people of the same group and label leave every audit as it was.
    shuffled = data.with_columns(pl.col("fairer").reverse().over("race", "repaid"))
    assert "review.models" in recomputes(certificate.record, shuffled)[1]
    assert 'For "fairer"' in recomputes(certificate.record, data.drop("fairer"))[1]


@pytest.mark.slow
def test_the_certificate_has_the_answer_on_page_one_and_the_rows_in_its_tables():
    certificate = fr.certify([four().audit, four()])
    assert len(certificate.audits) == 1
    text = " ".join(pdf_text(certificate.to_pdf()).split())
    assert text.index("“fairer” is recommended") < text.index("Page 1 of")
    assert "“trader” helps one group at another’s cost" in text
    assert [row["model"] for row in outputs.csv_rows(certificate, "Models")] == MODELS


def test_the_table_says_when_accuracy_covers_only_some_people():
    data = borrowers().with_columns(repaid=pl.when(pl.col("champion") > 0.3).then("repaid"))
    said = "covers only the people whose actual outcome is known"
    assert said in fr.certify(compared(data)).to_html()
    assert said not in fr.certify(four()).to_html()


def test_the_frontier():
    assert list(pareto_frontier([(0.3, 0.9), (0.1, 0.7), (0.2, 0.6), (0.1, 0.8), (0.4, 0.9)])) == [
        3,
        0,
    ]


@pytest.mark.slow
def test_fifty_candidates_take_a_page_more_than_three():
    rng, data = np.random.default_rng(0), borrowers()
    more = {f"v{at}": (data["fairer"] + rng.normal(0, 0.02, 1500)).clip(0, 1) for at in range(50)}
    many = compared(data.with_columns(**more), ["champion", *more])
    few, pages = (pdf_text(fr.certify(result).to_pdf()).count("\f") for result in (four(), many))
    assert len(many.to_frame()) == 51 and pages <= few + 1


def test_a_shown_loss_of_accuracy_is_stated_as_one():
    assert four().record.candidates[2].changes.auc.high < -0.01
    page = fr.certify(four()).to_html()
    assert "loses too much accuracy" in page and "may lose" not in page
