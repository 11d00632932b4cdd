"""Each design's numbers against other libraries and published counts, and its refusals."""

import duckdb
import numpy as np
import polars as pl
import pytest

import fairreport as fr
from fairreport.errors import InputError
from fairreport.settings.columns import PROBABILITY_COLUMNS
from tests.engine.designs.people import PLAIN, PROBABLE, people
from tests.engine.pages import all_pages, on_screen, page_one
from tests.tools import squeezed


def pair(audit):
    return next(comparison for comparison in audit.comparisons if comparison.group == "A")


@pytest.mark.parametrize("p", [1, 2, 3.5])
@pytest.mark.parametrize("persons", [1500, 60_000])
def test_weighted_estimates_agree_with_pot(p, persons):
    import ot

    rows = people(persons)
    rows = rows.with_columns(
        pl.col("score") * np.random.default_rng(0).uniform(0.999, 1, len(rows))
    )
    a, b = rows.filter(race="A"), rows.filter(race="B")
    audit = fr.audit(rows, group="race", weight="w", reference="B", p=p, **PLAIN)
    masses = [(side["w"] / side["w"].sum()).to_numpy() for side in (a, b)]
    cost = ot.wasserstein_1d(a["score"].to_numpy(), b["score"].to_numpy(), *masses, p=p)
    rates = [np.average(side["score"] >= 0.5, weights=side["w"]) for side in (a, b)]
    assert pair(audit).distance.estimate == pytest.approx(cost ** (1 / p))
    assert pair(audit).impact_ratio.estimate == pytest.approx(rates[0] / rates[1])
    assert pair(audit).balanced_error_rate.estimate == pytest.approx((1 + rates[0] - rates[1]) / 2)
    group = audit.attributes[0].group("A")
    assert group.effective_size == pytest.approx(a["w"].sum() ** 2 / (a["w"] ** 2).sum())
    assert group.profile.mean == pytest.approx(np.average(a["score"], weights=a["w"]))


def test_error_rates_follow_the_weights():
    audit = fr.audit(people(), group="race", weight="w", label="repaid", **PLAIN)
    good = people().filter(race="A", repaid=True)
    denied = np.average(good["score"] < 0.5, weights=good["w"])
    assert audit.attributes[0].group("A").errors.wrong_denials.estimate == pytest.approx(denied)


@pytest.mark.parametrize("own_rates", [(0.5, 0.5), (0.9, 0.1), (0.1, 0.9)])
def test_adjusted_bounds_allow_for_the_chance_in_the_groups_own_mix(own_rates):
    n, m, rates = 20_000, 2_000_000, np.array([own_rates, (0.1, 0.9)])
    rows = [
        {"g": g, "tier": tier, "d": d, "n": round(size / 2 * (rate if d else 1 - rate))}
        for g, size, both in zip("AB", (n, m), rates, strict=True)
        for tier, rate in zip("xy", both, strict=True)
        for d in (0, 1)
    ]
    settings = {"group": "g", "count": "n", "control": "tier", "reference": "B", "favorable": 1}
    found = pair(fr.audit(pl.DataFrame(rows), decision="d", **settings)).impact_ratio
    rng = np.random.default_rng(0)
    first = rng.binomial(n, 0.5, 200_000)
    mix = np.array([first, n - first]).T
    expected = (mix * rng.binomial(m // 2, rates[1], mix.shape) / (m // 2)).sum(axis=1)
    spread = (rng.binomial(mix, rates[0]).sum(axis=1) / expected).std()
    margin = (found.bounds.high - found.bounds.low) / 2
    assert margin == pytest.approx(1.645 * spread, rel=0.03)


def test_copies_of_a_person_add_no_evidence():
    once = people().unique("customer", keep="first", maintain_order=True)
    plain = fr.audit(once, group="race", **PLAIN)
    copied = fr.audit(pl.concat([once] * 8), group="race", person="customer", **PLAIN)
    assert (copied.rows.read, copied.record.design.rows) == (1500, 12000)
    assert (pair(copied).n, copied.record.design.effective_size) == (pair(plain).n, 1500)
    for measure in ("distance", "impact_ratio"):
        found, due = (getattr(pair(audit), measure).bounds.high for audit in (copied, plain))
        assert found == pytest.approx(due)
    assert squeezed("1,500 IDs, from 12,000 rows") in page_one(copied)


def test_within_a_period_a_person_has_only_that_periods_rows():
    once = people().unique("customer", keep="first", maintain_order=True)
    rows = pl.concat(once.with_columns(quarter=number) for number in range(4))
    audit = fr.audit(rows, group="race", person="customer", by="quarter", **PLAIN)
    parts = [stratum.audit for stratum in audit.record.strata]
    assert {(part.rows.read, part.design.effective_size) for part in parts} == {(1500, 1500)}


def test_a_heavy_missing_score_bars_within():
    rows = people().with_columns(w=pl.when(pl.int_range(pl.len()) < 20).then(100).otherwise(1))
    rows = rows.with_columns(score=pl.when(pl.col("w") == 1).then("score"))
    audit = fr.audit(rows, group="race", weight="w", **PLAIN)
    assert "too_many_missing" in {comparison.distance.reason for comparison in audit.comparisons}


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [("w", value, "is no weight|not a finite") for value in (-1.0, None, np.inf, np.nan)]
    + [("customer", value, "is no ID") for value in (None, " ", "NA", "#REF!", "1.23457E+14")],
)
def test_a_bad_weight_or_id_names_its_row(column, value, message, tmp_path):
    rows = people().with_columns(people()[column].clone().scatter(41, value))
    rows.write_csv(tmp_path / "d.csv")
    for data, place in ((rows, "Row 42"), (tmp_path / "d.csv", "Line 43")):
        with pytest.raises(InputError, match=f'{place} .*column "{column}".*({message})'):
            fr.audit(data, group="race", weight="w", person="customer", **PLAIN)


@pytest.mark.parametrize("engine", [pl.DataFrame, lambda rows: duckdb.sql("from rows")])
def test_a_persons_id_may_be_written_in_several_ways(engine):
    one = ["1012", "1012.0", "001012", "1,012", " 1012\0"]
    others = ["10120", "1012.5", "10,12", "0", "k1012", "k01012"]
    ids = [*one, *others, "x", "y"]
    rows = pl.DataFrame({"id": ids, "g": ["A"] * 11 + ["B"] * 2, "d": [0, 1] * 6 + [1]})
    audit = fr.audit(engine(rows), group="g", decision="d", person="id", reference="B")
    assert pair(audit).n == 1 + len(others)


def test_rows_without_weight_are_left_out_and_counted():
    rows = people().with_columns(w=pl.col("w") * (pl.int_range(pl.len()) >= 7))
    audit = fr.audit(rows, group="race", weight="w", **PLAIN)
    assert audit.digest == fr.audit(rows[7:], group="race", weight="w", **PLAIN).digest
    assert [caveat.count for caveat in audit.caveats if caveat.code == "zero_weights"] == [7]


def matched(own, other, **settings):
    rows = [
        (g, f"s{at}", k, n)
        for g, side in (("A", own), ("B", other))
        for at, (k, n) in enumerate(side)
    ]
    data = pl.DataFrame(rows, schema=["g", "tier", "k", "n"], orient="row")
    roles = {"group": "g", "total": "n", "selected": "k", "reference": "B"}
    return fr.audit(data, **roles, **{"control": "tier"} | settings)


def test_a_published_adjusted_ratio_and_the_classical_tests():
    """The counts and the Breslow–Day p of 0.929 are those that SolasAI published."""
    from statsmodels.stats.contingency_tables import StratifiedTable

    own, other = [(40, 242), (74, 183), (53, 83)], [(352, 1285), (684, 1210), (1036, 1313)]
    found = pair(matched(own, other))
    assert round(found.impact_ratio.estimate, 4) == 0.7099
    assert round(found.alternatives[0].impact_ratio.estimate, 3) == 0.604
    table = StratifiedTable(
        [[[k, n - k] for k, n in both] for both in zip(own, other, strict=True)]
    )
    assert found.matching.odds_ratio == pytest.approx(table.oddsratio_pooled)
    assert found.matching.mantel_haenszel_pvalue == pytest.approx(
        table.test_null_odds().pvalue, rel=1e-3
    )
    assert found.matching.breslow_day_pvalue == pytest.approx(table.test_equal_odds().pvalue)
    assert round(found.matching.breslow_day_pvalue, 3) == 0.929


SIMPSON = [(1600, 2000), (1600, 8000)], [(6400, 8000), (400, 2000)]


def test_a_gap_that_is_all_in_the_control():
    audit = matched(*SIMPSON)
    assert (audit.verdict, pair(audit).impact_ratio.estimate) == ("within", pytest.approx(1))
    said = page_one(audit)
    assert squeezed("with tier held equal") in said
    assert squeezed("Whether the factors held equal are legitimate") in said
    assert squeezed("32% for g “A” and 32% for comparable people in g “B”") in said
    assert squeezed("With nothing held equal, the ratio is 0.47") in said
    assert "the same tier" in all_pages(audit) and "issuer chose these factors" in all_pages(audit)


@pytest.mark.parametrize("shrink", [1, 10])
def test_a_reversal_points_to_the_control(shrink):
    small = ([(k // shrink, n // shrink) for k, n in side] for side in SIMPSON)
    assert "--control" in on_screen(matched(*small, control=None, by="tier"))
    same_way = [(500, 2000), (500, 2000)], [(1000, 2000), (1000, 2000)]
    assert "--control" not in on_screen(matched(*same_way, control=None, by="tier"))


@pytest.mark.parametrize(("lost", "verdict"), [(100, "within"), (1000, "inconclusive")])
def test_people_without_a_match_count_as_missing(lost, verdict):
    audit = matched([(2000, 4000), (0, lost)], [(2000, 4000), (0, 0)])
    assert (audit.verdict, pair(audit).matching.unmatched) == (verdict, lost)


def test_nobody_matched():
    audit = matched([(0, 0), (50, 100)], [(2000, 4000), (0, 0)])
    assert audit.verdict == "not_assessed" and "have no comparable people" in all_pages(audit)


@pytest.mark.parametrize("weight", [None, "w"])
def test_both_estimates_from_probabilities(weight):
    rows = people()
    settings = PLAIN | {"group_probabilities": PROBABLE, "proxy_allowance": 0}
    audit = fr.audit(rows, weight=weight, reference="B", **settings)
    b, scores = rows.select(PROBABLE["race"].values()).to_numpy(), rows["score"].to_numpy()
    w, grid = rows["w"].to_numpy() if weight else np.ones(len(rows)), np.arange(1000) / 1000
    columns = np.column_stack([scores >= 0.5, scores[:, None] <= grid + 1e-9]) + 0.0
    linear = np.linalg.lstsq(b * w[:, None] ** 0.5, columns * w[:, None] ** 0.5)[0]
    weighted = (b * w[:, None] / (w @ b)).T @ columns
    found = pair(audit)
    for alternative, means in zip(found.alternatives, (weighted, linear), strict=True):
        assert alternative.impact_ratio.estimate == pytest.approx(means[0, 0] / means[1, 0])
        assert alternative.distance.estimate == pytest.approx(
            np.abs(means[0] - means[1])[1:].mean()
        )
    for measure in ("distance", "impact_ratio"):
        both, whole = (
            [getattr(basis, measure) for basis in found.alternatives],
            getattr(found, measure),
        )
        assert whole.estimate == both[0].estimate
        assert whole.interval.low == min(estimate.interval.low for estimate in both)
        assert whole.interval.high == max(estimate.interval.high for estimate in both)
    assert found.n == round(b[:, 0].sum())
    assert squeezed("are not known, but estimated from probabilities") in page_one(audit)
    assert "assumes that the probabilities are accurate" in all_pages(audit)


def test_probabilities_that_tell_nothing_are_inconclusive():
    rows = people().with_columns(pr_a=0.2, pr_b=0.5, pr_c=0.3)
    audit = fr.audit(rows, group_probabilities=PROBABLE, **PLAIN)
    assert audit.verdict == "inconclusive" and audit.comparisons[0].distance.estimate < 1e-12


def test_known_groups_are_used_and_check_the_probabilities():
    settings = PLAIN | {"group": "stated", "group_probabilities": {"stated": PROBABLE["race"]}}
    audit = fr.audit(people().drop("customer"), **settings)
    known = people().filter(pl.col("stated") != "Not provided")
    top = known.filter(pl.col("pr_a") >= 0.8)
    found = next(
        row for row in audit.record.design.calibration if (row.group, row.low) == ("A", 0.8)
    )
    assert (audit.record.design.known_rows, found.rows) == (len(known), len(top))
    assert found.observed == pytest.approx((top["stated"] == "A").mean())
    assert "miscalibrated" not in [caveat.code for caveat in audit.caveats]
    everyone = fr.audit(people().with_columns(stated="race"), **settings)
    assert pair(everyone).distance.estimate == pytest.approx(
        pair(fr.audit(people(), group="race", **PLAIN)).distance.estimate
    )
    swapped = people().drop("customer").rename({"pr_a": "pr_b", "pr_b": "pr_a"})
    assert [doubt.code for doubt in fr.audit(swapped, **settings).record.doubts] == [
        "miscalibrated"
    ]
    with pytest.raises(InputError, match=r'Row 1 .*"D" is none of the groups'):
        fr.audit(people().with_columns(stated=pl.lit("D")), **settings)


def test_calibration_follows_the_weights_and_the_people():
    # Half of the population is A, as predicted. One B in four was sampled.
    rows = pl.DataFrame({"race": ["A"] * 400 + ["B"] * 100, "w": [1] * 400 + [4] * 100})
    rows = rows.with_row_index("id").with_columns(a=0.5, b=0.5, score=pl.col("id") % 10 / 10)
    settings = PLAIN | {"group": "race", "group_probabilities": {"race": {"A": "a", "B": "b"}}}
    audit = fr.audit(pl.concat([rows] * 3), weight="w", person="id", **settings)
    found = audit.record.design.calibration[0]
    assert (found.rows, found.effective_size, found.observed) == (1500, 800**2 / 2000, 0.5)
    assert not audit.record.doubts
    assert "miscalibrated" in [doubt.code for doubt in fr.audit(rows, **settings).record.doubts]


@pytest.mark.parametrize(
    ("tool", "columns"),
    [
        ("surgeo", "white black api native multiple hispanic"),
        ("wru", "pred.whi pred.bla pred.his pred.asi pred.oth"),
        ("cfpb", "pr_hispanic pr_white pr_black pr_api pr_aian pr_mult_other"),
    ],
)
def test_the_columns_of_each_tool(tool, columns, command, tmp_path):
    rng = np.random.default_rng(0)
    values = rng.dirichlet([0.3] * len(PROBABILITY_COLUMNS[tool]), 900).round(2)
    values[:30] = np.nan
    rows = pl.DataFrame(values, schema=columns.split()).with_columns(score=rng.random(900))
    audit = fr.audit(rows, group_probabilities={"race": tool}, **PLAIN)
    assert audit.attributes[0].unknown == 30 and audit.attributes[0].group("Black").people > 100
    rows.write_csv(tmp_path / "d.csv")
    command("init", tmp_path / "d.csv", "-o", tmp_path / "p.toml")
    assert fr.audit(rows, policy=tmp_path / "p.toml").digest == audit.digest


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (pl.col("^pr_.$") * 100, {}, "Row 1 .*percentages"),
        (pl.col("^pr_.$") * 0.8, {}, "Row 1 .*add up to 0.8"),
        (pl.lit(None, pl.Float64).alias("pr_c"), {}, "missing or negative"),
        (pl.col("w"), {"group_probabilities": "race:A=pr_a"}, "a column for every group"),
        (pl.col("w"), {"group_probabilities": "pr_a"}, "race:Black=pr_black"),
    ],
)
def test_wrong_probabilities(change, settings, message):
    with pytest.raises(InputError, match=message):
        fr.audit(
            people().with_columns(change), **{"group_probabilities": PROBABLE} | PLAIN | settings
        )
