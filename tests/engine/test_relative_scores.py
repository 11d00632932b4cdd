"""A score over another column: two tariffs, independent sums, and divisors that are wrong."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import fairreport as fr
from fairreport.errors import InputError
from tests.engine.pages import all_pages
from tests.tools import library

PLAIN = {"group": "sex", "score": "premium", "reference": "M", "lower_is_better": True}
RELATIVE = PLAIN | {"relative_to": "loss"}
LIMIT = {"trim": 0.05, "scale": "log", "max_distance": "5%"}


def tariff(surcharge=1.0, size=3000, noise=0.05):
    """Women's expected loss is lower by just what a surcharge of 1.15 takes back."""
    rng = np.random.default_rng(0)
    female = rng.random(size) < 0.5
    loss = (rng.lognormal(5.5, 0.15, size) / np.where(female, 1.15, 1)).round(2)
    premium = 1.3 * loss * rng.lognormal(0, noise, size) * np.where(female, surcharge, 1)
    share = np.where(female, rng.beta(5, 1, size), rng.beta(1, 5, size))
    columns = {"sex": np.where(female, "F", "M"), "loss": loss, "premium": premium.round(2)}
    columns |= {"w": rng.uniform(0.5, 1, size), "tier": rng.choice([*"AB"], size)}
    columns |= {"id": 2 * rng.integers(size, size=size) + female, "pf": share, "pm": 1 - share}
    return pd.DataFrame(columns)


@pytest.mark.parametrize(
    ("surcharge", "of_premiums", "per_loss"),
    [(1.15, "within", "outside"), (1, "outside", "within")],
)
def test_the_verdict_follows_the_price_of_a_unit_of_risk(surcharge, of_premiums, per_loss):
    data = tariff(surcharge)
    assert fr.audit(data, **PLAIN, **LIMIT).verdict == of_premiums
    audit = fr.audit(data, **RELATIVE, **LIMIT)
    assert audit.verdict == per_loss
    assert audit.comparisons[0].distance.estimate == approx(surcharge - 1, abs=0.01)


def test_an_exactly_proportional_tariff_passes():
    data = tariff().assign(premium=lambda rows: 2 * rows.loss)
    assert fr.audit(data, **RELATIVE, **LIMIT).verdict == "within"


def test_the_distance_is_that_of_independent_code():
    data = tariff(1.15).assign(ratio=lambda rows: rows.premium / rows.loss)
    women, men = (data[data.sex == sex] for sex in "FM")
    audit = fr.audit(data, **RELATIVE, weight="w")
    expected = stats.wasserstein_distance(women.ratio, men.ratio, women.w, men.w)
    assert audit.comparisons[0].distance.estimate == approx(expected)
    assert "Each “premium” is divided by that row’s “loss”" in all_pages(audit)


@pytest.mark.parametrize(
    "design",
    [
        {"person": "id"},
        {"control": "tier"},
        {"group": None, "group_probabilities": ["s:F=pf", "s:M=pm"]},
        {"top": "20%"},
    ],
    ids=str,
)
def test_a_design_sees_what_it_would_in_a_column_of_ratios(design):
    data, settings = tariff(1.15, 600), RELATIVE | {"score_range": (0, 3)} | design
    divided = data.assign(premium=data.premium / data.loss)
    expected = fr.audit(divided, **settings | {"relative_to": None})
    assert fr.audit(data, **settings).comparisons == expected.comparisons


@pytest.mark.parametrize("divisor", [0, -5, np.inf])
def test_a_wrong_divisor_is_named_with_its_row(divisor):
    data = tariff(size=100)
    data.loc[17, "loss"] = divisor
    with pytest.raises(InputError, match=f'Row 18 .* column "loss".* by {divisor}'):
        fr.audit(data, **RELATIVE)


def test_a_missing_divisor_is_a_missing_score():
    data = tariff()
    data.loc[data[data.sex == "F"].index[::4], "loss"] = np.nan
    assert fr.audit(data, **RELATIVE, **LIMIT).comparisons[0].distance.reason == "too_many_missing"


@pytest.mark.parametrize("column", ["premium", "loss"])
def test_a_code_for_not_known_is_seen_before_the_division_hides_it(column):
    data = tariff()
    data.loc[::100, column] = 9999
    audit = fr.audit(data, **RELATIVE, **LIMIT)
    codes = [(c.attribute, c.names, c.count) for c in audit.caveats if c.code == "odd_codes"]
    assert (audit.verdict, codes) == ("inconclusive", [(column, ("9999",), 30)])
    assert fr.audit(data, **RELATIVE, **LIMIT, unknown=f"{column}=9999").verdict == "within"


def test_ratios_under_one_are_not_taken_for_probabilities():
    data = tariff().assign(loss=lambda rows: 3 * rows.loss)
    assert fr.audit(data, **RELATIVE, max_distance=0.05).verdict == "inconclusive"


@pytest.mark.parametrize("source", ["text", "duckdb", pytest.param("dask", marks=pytest.mark.slow)])
def test_other_sources_give_the_same_audit(source, tmp_path):
    data = other = tariff(1.15, 400)[["sex", "premium", "loss"]]
    if source == "text":
        data.to_csv(other := tmp_path / "tariff.csv", sep=";", decimal=",", index=False)
    elif source == "duckdb":
        other = library("duckdb").from_df(data)
    else:
        other = library("dask.dataframe").from_pandas(data, 3)
    assert fr.audit(other, **RELATIVE).comparisons == fr.audit(data, **RELATIVE).comparisons
    data.loc[3, "premium"] = 9999
    coded = library("duckdb").from_df(data)
    assert "odd_codes" in [caveat.code for caveat in fr.audit(coded, **RELATIVE).caveats]


def test_verify_recomputes_from_the_divisor_too(tmp_path):
    data, path = tariff(1.15, 400), tmp_path / "certificate.json"
    fr.certify(fr.audit(data, **RELATIVE, **LIMIT)).save(path)
    results = [
        bool(fr.delivery.verify(path, data=rows).recomputed)
        for rows in (data, data.assign(loss=data.loss + 1))
    ]
    assert results == [True, False]
