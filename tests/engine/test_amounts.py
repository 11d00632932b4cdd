"""A label of amounts: its errors against independent code, its guards, and what is withheld."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error

import fairreport as fr
from fairreport.errors import InputError
from fairreport.results import FORMATS
from fairreport.tables.tally import rounding

BASE = {"group": "sex", "score": "price", "label": "claim", "reference": "M"}
LIMITS = {"max_bias_gap": 60, "max_absolute_error_gap": 90}


def book(size=3000, share=0.4, seed=0):
    rng = np.random.default_rng(seed)
    price = rng.uniform(50, 150, size).round(1)
    claim = (rng.random(size) < share) * rng.gamma(3, price / share / 3)
    columns = {"sex": rng.choice(["F", "M"], size), "price": price, "claim": claim.round(2)}
    columns |= {"w": rng.integers(1, 5, size), "region": rng.choice(["N", "S"], size)}
    return pl.DataFrame(columns).with_row_index("id")


def gaps(audit):
    return {finding.measure: finding for finding in audit.comparisons[0].label_findings}


def own(audit, name="F"):
    return audit.record.attributes[0].group(name).amounts


def errors_of(rows):
    return (rows["price"] - rows["claim"]).to_numpy()


@pytest.mark.parametrize("weight", [None, "w"])
def test_estimates_are_those_of_independent_code(weight):
    data = book()
    audit, expected = fr.audit(data, **BASE, weight=weight), {}
    for name in "FM":
        rows = data.filter(sex=name)
        w = rows["w"].to_numpy() if weight else np.ones(len(rows))
        size = mean_absolute_error(rows["claim"], rows["price"], sample_weight=w)
        expected[name] = np.array([np.average(errors_of(rows), weights=w), size])
        found = own(audit, name)
        assert [found.mean_error.estimate, found.absolute_error.estimate] == approx(expected[name])
        ratio = (w @ rows["claim"].to_numpy()) / (w @ rows["price"].to_numpy())
        assert found.actual_over_expected.estimate == approx(ratio)
        top = (rows["price"] >= audit.record.score_bands[-1].low).to_numpy()
        actual = np.average(rows["claim"].to_numpy()[top], weights=w[top])
        assert found.calibration[-1].actual == approx(actual)
    assert [f.estimate for f in gaps(audit).values()] == approx(expected["F"] - expected["M"])


def test_with_many_people_the_range_is_a_little_wider_than_welchs():
    data = book(40_000)
    found = gaps(fr.audit(data, **BASE))["mean_error"].interval
    sides = (errors_of(data.filter(sex=name)) for name in "FM")
    low, high = stats.ttest_ind(*sides, equal_var=False).confidence_interval()
    assert found.low < low and high < found.high < found.low + 1.15 * (high - low)


def test_rows_counts_and_repeated_rows_agree():
    data = book(1000)
    plain = gaps(fr.audit(data, **BASE))["mean_error"].interval
    twice = gaps(fr.audit(pl.concat([data, data]), **BASE, person="id"))["mean_error"].interval
    assert (twice.low, twice.high) == approx((plain.low, plain.high), rel=0.02)
    counts = data.group_by("sex", "price", "claim").len("n")
    assert gaps(fr.audit(counts, **BASE, count="n"))["mean_error"].interval == plain


def test_controls_reweight_the_reference_and_do_not_hide_opposite_gaps():
    shift = pl.when(sex="F").then(pl.when(region="N").then(150).otherwise(-150)).otherwise(0)
    data = book(8000).with_columns(pl.col("claim") + shift)
    audit = fr.audit(data, **BASE, control="region", max_bias_gap=40)
    means = data.group_by("sex", "region").agg(
        e=(pl.col("price") - pl.col("claim")).mean(), n=pl.len()
    )
    women, men = (means.filter(sex=name).sort("region") for name in "FM")
    expected = np.average(women["e"] - men["e"], weights=women["n"])
    assert gaps(audit)["mean_error"].estimate == approx(expected)
    assert gaps(audit)["mean_error"].verdict is fr.Verdict.WITHIN
    assert "stratum_gap" in {caveat.code for caveat in audit.record.open_doubts}


def test_a_gap_between_two_other_groups_is_found():
    shift = pl.col("id").mod(3).replace_strict({0: 0, 1: 60, 2: -60})
    data = book(9000).with_columns(pl.col("claim") + shift, sex=shift.cast(pl.String))
    data = data.with_columns(pl.col("price", "claim") + 20 * (pl.col("sex") == "0"))
    audit = fr.audit(data, **BASE | {"reference": None}, max_bias_gap=90)
    assert audit.verdict is fr.Verdict.OUTSIDE
    assert [{c.group, c.reference} for c in audit.record.other_pairs] == [{"60", "-60"}]


def test_too_few_claims_cannot_pass_whatever_the_limit():
    audit = fr.audit(book(800, 0.05), **BASE, max_bias_gap=1e6)
    assert audit.verdict is fr.Verdict.INCONCLUSIVE
    assert gaps(audit)["mean_error"].reason == "too_few_amounts"
    assert "other than 0" in str(audit)


def test_an_outlier_bars_a_pass_and_changes_nothing_that_is_published():
    def with_claim(amount):
        data = book()
        data[0, "sex"], data[0, "claim"] = "F", amount
        audit = fr.audit(data, **BASE | {"group": ["sex", "region"]}, max_bias_gap=1e7)
        assert gaps(audit)["mean_error"].reason == "one_amount_dominates"
        assert audit.verdict is fr.Verdict.INCONCLUSIVE and own(audit) is None
        assert own(audit, "M")
        return audit.record.model_dump(exclude={"digest"})

    assert with_claim(3e6) == with_claim(8e7)


def test_an_outlier_of_unknown_group_does_not_follow_by_subtraction():
    data = book().with_columns(sex=pl.when(pl.col("id") >= 40).then("sex"))
    settings = BASE | {"group": ["sex", "region"], "reference": None, "intersections": False}

    def all_shown():
        attributes = fr.audit(data, **settings).record.attributes
        return all(group.amounts for attribute in attributes for group in attribute.groups)

    assert all_shown()
    data[0, "claim"] = 8000.0
    assert not all_shown()


def test_the_total_of_a_few_claims_is_withheld():
    data = book()
    few = pl.when(sex="M").then("claim").otherwise(0.0)
    data = data.with_columns(claim=few)
    for row in data.filter(sex="F")["id"][:3]:
        data[row, "claim"] = 300.0
    audit = fr.audit(data, **BASE, **LIMITS)
    assert own(audit) is None and gaps(audit)["mean_error"].withheld


def test_missing_amounts_that_could_overturn_a_pass_raise_a_doubt():
    data, limit = book(20_000), {"max_bias_gap": 14}
    assert fr.audit(data, **BASE, **limit).verdict is fr.Verdict.WITHIN
    blank = (pl.col("sex") == "F") & (pl.col("id") % 25 == 0)
    audit = fr.audit(data.with_columns(claim=pl.when(~blank).then("claim")), **BASE, **limit)
    assert "blanks_decide" in {caveat.code for caveat in audit.record.open_doubts}


@pytest.mark.parametrize("codes", [(0, 1, 9), (1, 2, 3), (0, 1, 7, 8, 9, 99)])
def test_codes_become_amounts_only_when_asked(codes):
    data = book(600).with_columns(claim=pl.Series(np.resize(codes, 600)))
    with pytest.raises(InputError, match="may be codes or amounts"):
        fr.audit(data, **BASE)
    assert fr.audit(data, **BASE, favorable_label=1).record.amounts is None
    mean = data.filter(sex="F")["claim"].mean()
    assert own(fr.audit(data, **BASE, **LIMITS)).actual == approx(mean)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_auc_gap": 0.1}, "is for a label of two values"),
        ({"relative_to": "w"}, "Make two audits"),
        ({"label": "region", "favorable_label": "N", **LIMITS}, "is for a label of amounts"),
        ({"label": "region", **LIMITS}, "where numbers are needed"),
        ({"score": None, "decision": "region", "favorable": "N"}, "that predicts them"),
    ],
)
def test_settings_without_a_meaning_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        fr.audit(book(200), **BASE | settings)


def test_a_regressor_is_audited_by_its_predictions():
    data = book(1000).to_pandas()
    model = LinearRegression().fit(data[["price"]], data["claim"])
    audit = fr.audit(data, group="sex", estimator=model, label="claim")
    women = data[data["sex"] == "F"]
    size = mean_absolute_error(women["claim"], model.predict(women[["price"]]))
    assert own(audit).absolute_error.estimate == approx(size)


@pytest.mark.parametrize("large", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_every_engine_gives_one_record_and_the_digest_covers_the_amounts(
    large, monkeypatch, tmp_path
):
    duckdb, data = pytest.importorskip("duckdb"), book()
    data[5, "claim"] = -999.0
    settings = BASE | LIMITS | {"unknown": "claim=-999"}
    exact = gaps(fr.audit(data, **settings))["mean_error"]
    monkeypatch.setattr(rounding, "MOST_EXACT_ROWS", 1000 if large else 10**6)
    data.reverse().write_csv(tmp_path / "book.csv")
    sources = data, data.lazy(), tmp_path / "book.csv", duckdb.from_arrow(data.to_arrow())
    first, *others = (fr.audit(source, **settings) for source in sources)
    for audit in others:
        assert audit.digest == first.digest and audit.to_frame().equals(first.to_frame())
    found = gaps(first)["mean_error"]
    assert bool(first.record.amounts.rounding) == large
    assert found.bounds.low <= exact.bounds.low and exact.bounds.high <= found.bounds.high
    assert found.estimate == approx(exact.estimate, abs=0.05)
    data[6, "claim"] += 1
    assert fr.audit(data, **settings).digest != first.digest


def test_the_pages_and_the_sheets_have_the_errors_in_score_units():
    audit = fr.audit(book(), **BASE, **LIMITS, unit="€")
    certificate = fr.certify(audit)
    page, sheet = (FORMATS[suffix](certificate).decode() for suffix in (".html", ".csv"))
    assert "the limit is €60" in page and "Actual over expected" in page
    assert "percentage points" not in page
    assert repr(own(audit).actual_over_expected.estimate) in sheet


def doubts(audit):
    return [doubt.code for doubt in audit.record.open_doubts]


def underpriced():
    """Men's claims run 40% above their price."""
    return book(8000).with_columns(pl.col("claim") * (1 + 0.4 * (pl.col("sex") == "M")))


def test_a_gap_in_mean_error_leads_an_audit_with_no_limit():
    data = underpriced()
    said = " ".join(str(fr.audit(data, **BASE)).split())
    assert said.startswith("The mean errors of")
    assert f"{-errors_of(data.filter(sex='M')).mean():.1f} too low for" in said
    assert "mean errors" not in str(fr.audit(book(8000), **BASE))


def test_a_large_gap_in_mean_error_holds_a_pass_back():
    limit = BASE | {"max_distance": 5, "score_range": (0, 200), "lower_is_better": True}
    assert doubts(fr.audit(underpriced(), **limit)) == ["bias_gap"]
    assert fr.audit(book(8000), **limit).verdict == "within"


@pytest.mark.parametrize("unit", [1, 365])
@pytest.mark.parametrize("spread", [0, 0.25])
def test_claims_over_part_of_a_year_do_not_pass_against_a_yearly_price(unit, spread):
    # Men cost 40% more in a year, and are insured for 1 / 1.4 of it, so the totals look even.
    data = underpriced()
    part = np.where(data["sex"] == "M", 1 / 1.4, 1)
    part *= np.random.default_rng(1).uniform(1 - spread, 1 + spread, len(data))
    settings = BASE | {"weight": "w", "max_bias_gap": 20}
    totals = data.with_columns(pl.col("claim") * part, w=part * unit)
    audit = fr.audit(totals, **settings)
    assert audit.verdict == "inconclusive" and doubts(audit) == ["follows_weight"]
    assert fr.audit(data.with_columns(w=part * unit), **settings).verdict == "outside"


def test_weights_that_the_amounts_do_not_follow_raise_no_doubt():
    assert fr.audit(book(8000), **BASE, weight="w", max_bias_gap=20).verdict == "within"


def test_blanks_that_may_mean_no_claim_are_questioned():
    blank = book().with_columns(pl.col("claim").replace(0, None))
    assert doubts(fr.audit(blank, **BASE, **LIMITS)) == ["blank_for_zero"]
    some = book().with_columns(pl.when(pl.col("id") % 5 > 0).then("claim"))
    assert "blank_for_zero" not in doubts(fr.audit(some, **BASE, **LIMITS))
