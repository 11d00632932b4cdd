import json
import shlex
from functools import cache

import duckdb
import numpy as np
import polars as pl
import pytest
from scipy import stats

import fairreport as fr
from fairreport.errors import InputError
from fairreport.review.completeness import unfollowed_keys
from fairreport.review.scan.edges import fine_edges
from fairreport.review.whole import run_review
from fairreport.settings.setup import read_policy_file
from fairreport.tables.tally.cells import Amounts
from tests.review.lender import recomputes

WOMEN, OLDER = pl.col("sex") == "F", pl.col("age") >= 60
C_ON_THE_WEB = (pl.col("race") == "C") & (pl.col("channel") == "web")
PLAIN = {"group": ["sex", "age"], "score": "score"}
OLDER_WOMEN = "sex F and age 60 or over"
PROBABILITIES = {"origin": {"A": "p_a", "B": "p_b"}}


@cache
def people(size=6_000):
    random = np.random.default_rng(0)
    score, chance = random.beta(6, 6, size), random.beta(0.2, 0.5, size)
    return pl.DataFrame(
        {
            "sex": random.choice(["F", "M"], size),
            "race": random.choice(list("ABC"), size, p=[0.5, 0.3, 0.2]),
            "age": random.integers(18, 81, size),
            "channel": random.choice(["web", "branch"], size),
            "score": score,
            "repaid": random.random(size) < score,
            "weight": random.uniform(1, 3, size),
            "tier": random.integers(3, size=size),
            "id": np.arange(size),
            "p_a": 1 - chance,
            "p_b": chance,
            "is_b": random.random(size) < chance,
        }
    )


def cut(*planted):
    data = people()
    for who, factor in planted:
        data = data.with_columns(score=pl.col("score") * pl.when(who).then(factor).otherwise(1))
    return data


def named(found):
    return found.to_frame().select("who", "among").unique(maintain_order=True).rows()


def test_a_planted_subgroup_is_the_only_finding_and_its_settings_audit_it():
    data = cut((WOMEN & OLDER, 0.6))
    found = fr.scan(data, **PLAIN)
    (row,) = found.to_frame().to_dicts()
    inside, outside = (data.filter(side)["score"] for side in (WOMEN & OLDER, ~(WOMEN & OLDER)))
    assert (row["who"], row["against"], row["people"]) == (
        OLDER_WOMEN,
        "everyone else",
        len(inside),
    )
    assert row["estimate"] == pytest.approx(inside.mean() - outside.mean())
    welch = stats.ttest_ind(inside, outside, equal_var=False)
    expected = welch.confidence_interval(1 - 0.05 / found.record.tests)
    assert (row["low"], row["high"]) == pytest.approx(tuple(expected), abs=0.002)
    assert json.loads(row["settings"]) == found.settings[0]
    groups = fr.audit(data, **found.settings[0]).attributes[-1].groups
    assert {group.name: group.people for group in groups}["F × 60 or over"] == len(inside)


@pytest.mark.parametrize(
    ("planted", "expected"),
    [
        ([(WOMEN, 0.85)], {("sex F", None)}),
        ([(pl.col("channel") == "web", 0.5)], set()),
        ([(pl.col("age").is_between(30, 44), 0.8)], {("age 30 to under 45", None)}),
        ([(WOMEN, 0.7), (WOMEN & OLDER, 0.7)], {("sex F", None), (OLDER_WOMEN, None)}),
        (
            [(WOMEN, 0.7), (~WOMEN & (pl.col("race") == "C"), 0.7)],
            {("sex F", None), ("sex M and race C", None)},
        ),
        ([(pl.col("channel") == "web", 5), (C_ON_THE_WEB, 0.7)], {("race C", "channel web")}),
        (
            [(WOMEN & OLDER, 0.6), (C_ON_THE_WEB, 0.7)],
            {(OLDER_WOMEN, None), ("race C", "channel web")},
        ),
    ],
)
def test_the_simplest_subgroups_that_explain_the_gaps_are_reported(planted, expected):
    settings = {"group": ["sex", "race", "age"], "score": "score", "intersections": False}
    assert set(named(fr.scan(cut(*planted), context="channel", **settings))) == expected


@pytest.mark.slow
def test_a_finding_is_not_repeated_within_another_ones_context():
    data = pl.concat([cut((WOMEN & OLDER, 0.6), (C_ON_THE_WEB, 0.8))] * 2)
    data = data.with_columns(
        pl.col("score") * pl.when(pl.col("channel") == "web").then(1.3).otherwise(1)
    )
    found = fr.scan(data, group=["sex", "race", "age"], score="score", context="channel")
    assert set(named(found)) == {(OLDER_WOMEN, None), ("race C", "channel web")}


def test_every_subgroup_and_measure_is_counted():
    settings = {"score": "score", "threshold": 0.5, "label": "repaid", "context": "channel"}
    found = fr.scan(people(), group=["sex", "race"], **settings)
    subgroups = (2 + 3 + 2 * 3) * (1 + 2)
    assert (found.record.candidates, found.record.tests) == (subgroups, 4 * subgroups)
    assert found.to_frame().is_empty() and "could have been missed" in str(found)


def test_what_could_have_been_missed_agrees_with_the_normal_formula():
    record = fr.scan(people(), **PLAIN).record
    (missed,), spread = record.sensitivity, people()["score"].std()
    error = spread * np.sqrt(1 / missed.people + 1 / (6_000 - missed.people))
    expected = error * (stats.norm.isf(0.025 / record.tests) + stats.norm.ppf(0.8))
    assert missed.people == pytest.approx(600, rel=0.1)
    assert missed.gap == pytest.approx(expected, rel=0.15)


def test_worse_follows_the_favorable_side():
    data = cut((WOMEN, 0.7)).with_columns(said=pl.when(pl.col("score") > 0.4).then(1).otherwise(2))
    assert named(fr.scan(data, group="sex", score="score", lower_is_better=True))[0][0] == "sex M"
    for favorable, who in ((1, "sex F"), (2, "sex M")):
        assert named(fr.scan(data, group="sex", decision="said", favorable=favorable))[0][0] == who


def test_one_outlier_does_not_narrow_a_bound():
    """Without it the groups differ by under two standard errors, so it alone cannot show a gap."""
    costs = [1_000, *np.linspace(5, 105, 100), *np.linspace(0, 100, 3_000)]
    data = {"sex": ["F"] * 101 + ["M"] * 3_000, "cost": costs}
    settings = {"group": "sex", "score": "cost", "lower_is_better": True, "alpha": 1e-4}
    assert not named(fr.scan(data, **settings))


def test_a_limit_is_broken_only_if_the_bound_is_beyond_it():
    for limit, beyond in ((0.05, True), (0.095, False)):
        found = fr.scan(cut((WOMEN, 0.8)), group="sex", score="score", max_distance=limit)
        assert len(found.to_frame()) == 1 and found.record.beyond_limit is beyond


def test_no_subgroup_under_the_minimum_is_named_nor_an_excluded_one():
    data, settings = cut((C_ON_THE_WEB, 0.1)), {"group": "race", "score": "score"}
    sizes = fr.scan(data, context="channel", min_group_size=700, **settings).to_frame()["people"]
    assert len(sizes) and sizes.min() >= 700
    assert not named(fr.scan(data, exclude="race=C:too mixed", **settings))


@pytest.mark.parametrize(("others", "withheld"), [(2, True), (30, False)])
def test_figures_are_withheld_if_subtraction_would_expose_a_few(others, withheld):
    """The women's mean less that of the women on the web would give the other women's."""
    women = people().filter(WOMEN).with_row_index()
    place = pl.when(pl.col("index") < others).then(pl.lit("branch")).otherwise(pl.lit("web"))
    data = pl.concat([women.with_columns(channel=place).drop("index"), people().filter(~WOMEN)])
    # Overall the women are not worse off, so that the finding needs its context.
    data = data.with_columns(
        score=pl.col("score")
        * pl.when(~WOMEN & (pl.col("channel") == "web")).then(1).otherwise(0.6)
    )
    found = fr.scan(data, group="sex", score="score", context="channel")
    row = found.to_frame().row(0, named=True)
    assert (row["who"], row["among"]) == ("sex F", "channel web")
    assert (row["estimate"] is None) is withheld
    assert (found.record.gaps[0][1].levels is None) is withheld


def test_edges_are_round_and_no_band_is_crowded():
    def edges(values):
        return fine_edges(Amounts.of(np.asarray(values, float), np.ones(len(values), int)))

    assert edges(range(18, 80)) == list(range(20, 80, 5))
    incomes = np.random.default_rng(0).lognormal(10, 1, 5_000) * (np.arange(5_000) % 3 > 0)
    chosen = edges(incomes)
    assert all(float(f"{edge:.2g}") == edge for edge in chosen)
    assert np.bincount(np.searchsorted(chosen, incomes[incomes > 0], "right")).max() <= 1_000


def test_wrong_settings_are_refused():
    with pytest.raises(InputError, match=r"no column .chanel."):
        fr.scan(people(), context="chanel", **PLAIN)
    with pytest.raises(InputError, match="one role"):
        fr.scan(people(), context="sex", **PLAIN)
    ages = pl.when(pl.col("id") == 9).then(pl.lit("80+")).otherwise(pl.col("age").cast(pl.String))
    with pytest.raises(InputError, match=r"Row 10 .*80\+"):
        fr.scan(people().with_columns(age=ages), **PLAIN)
    amounts = {"group": ["age", "weight", "p_a"], "context": "rank", "intersections": False}
    with pytest.raises(InputError, match="a scan takes at most 2,000,000"):
        fr.scan(people().rename({"id": "rank"}), score="score", **amounts)


@pytest.mark.slow
@pytest.mark.parametrize(
    "design",
    [
        {"weight": "weight"},
        {"person": "id"},
        {"control": "tier", "weight": "weight"},
        {"group_probabilities": PROBABILITIES},
        {"scale": "log", "max_distance": "5%", "max_adverse_ratio": 1.2, "max_error_gap": 0.1},
        {"by": "channel", "threshold": "median", "bands": "age=40,60", "trim": 0.05},
        {"context": ["channel", "p_b"], "bands": "p_b=0.5", "where": "race!=B"},
    ],
)
def test_every_design_finds_it_and_recomputes(design):
    data = cut((WOMEN & OLDER, 0.6))
    found = fr.scan(data, **PLAIN | {"threshold": 0.5, "label": "repaid"} | design)
    assert named(found)[0] == (OLDER_WOMEN, None)
    assert fr.audit(data, **found.settings[0]).comparisons
    certificate = fr.certify(found)
    assert "Subgroups that are shown" in certificate.to_html()
    assert recomputes(certificate.record, data)[0]


@pytest.mark.slow
def test_designs_change_what_is_shown():
    copies = pl.concat([people().head(300)] * 30)
    assert named(fr.scan(copies, **PLAIN)) and not named(fr.scan(copies, person="id", **PLAIN))
    tiered = people().with_columns(tier=pl.col("tier") + 2 * (~WOMEN))
    tiered = tiered.with_columns(score=pl.col("score") / 2 + pl.col("tier") / 10)
    assert named(fr.scan(tiered, **PLAIN)) and not named(fr.scan(tiered, control="tier", **PLAIN))


@pytest.mark.slow
def test_a_probable_group_is_compared_with_the_largest_other():
    data = cut((pl.col("is_b"), 0.7))
    found = fr.scan(data, group="sex", score="score", group_probabilities=PROBABILITIES)
    assert found.to_frame().select("who", "against").rows() == [("origin B", "origin A")]
    assert fr.audit(data, **found.settings[0]).attributes[0].name == "origin"


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["pandas", "duckdb", "dask", "csv", "spark"])
def test_every_engine_gives_the_same_scan(engine, tmp_path, request):
    import dask.dataframe as dd

    rows, path = cut((WOMEN & OLDER, 0.6)), tmp_path / "d.parquet"
    rows.write_parquet(path)
    rows.write_csv(tmp_path / "d.csv", separator=";", decimal_comma=True)
    data = {
        "pandas": rows.to_pandas,
        "duckdb": lambda: duckdb.read_parquet(str(path)),
        "dask": lambda: dd.from_pandas(rows.to_pandas(), 3),
        "csv": lambda: tmp_path / "d.csv",
        "spark": lambda: request.getfixturevalue("spark").read.parquet(path.as_uri()),
    }[engine]()
    found = fr.scan(data, context="channel", threshold=0.5, **PLAIN)
    assert named(found) == [(OLDER_WOMEN, None)]
    assert recomputes(fr.certify(found).record, rows)[0]


@pytest.mark.slow
def test_an_estimator_scores_the_rows():
    from sklearn.linear_model import LinearRegression

    data = cut((WOMEN & OLDER, 0.6)).rename({"score": "x"}).to_pandas()
    model = LinearRegression().fit(data[["x"]], data["x"])
    found = fr.scan(data, group=["sex", "age"], context="channel", estimator=model)
    assert named(found) == [(OLDER_WOMEN, None)]
    assert fr.audit(data, **found.settings[0]).comparisons


@pytest.mark.slow
def test_other_contexts_do_not_recompute():
    data = cut((C_ON_THE_WEB, 0.7))
    record = fr.certify(fr.scan(data, group="race", score="score", context="channel")).record
    assert not recomputes(record, data.with_columns(pl.col("channel").reverse()))[0]


@pytest.mark.slow
def test_the_command_gates_and_prints_commands_that_run(command, tmp_path, capsys):
    path = tmp_path / "d.csv"
    flags = ["--group", "race", "--score", "score", "--context", "channel", "--gate"]
    flags += ["--score-range", "0", "1", "--merge", "race=A,B:Most"]
    people().write_csv(path)
    assert not command("scan", path, *flags)
    cut((C_ON_THE_WEB, 0.7)).write_csv(path)
    assert not command("scan", path, *flags, "--max-distance", "0.3")
    assert command("scan", path, *flags) == 3
    _, *words = shlex.split(capsys.readouterr().out.splitlines()[-1])
    assert "channel=web" in words and not command(*words)


@pytest.mark.slow
def test_a_whole_review_scans_its_latest_period_and_holds_the_pass_back(tmp_path):
    policy, latest = tmp_path / "policy.toml", pl.col("year") == 2026
    columns = "lower_is_better = false\nthreshold = 0.3\n"
    columns += '[columns]\nscore = "score"\ngroup = "sex"\n[review]\n'
    policy.write_text(f'{columns}scan = true\ncontext = ["race"]\nover = "year"')
    factor = pl.when(latest & WOMEN & (pl.col("race") == "C")).then(0.65).otherwise(1)
    data = people().with_columns(year=2025 + pl.col("id") % 2)
    data = data.select("sex", "race", "year", pl.col("score") * factor)
    whole = run_review(data, policy, {})
    (subgroup,) = whole.main[""].review.scan.subgroups
    assert subgroup.people == len(data.filter(factor < 1))
    record, expected = whole.certify().record, read_policy_file(policy)
    assert (whole.main[""].audit.verdict, record.verdict) == ("within", "inconclusive")
    assert recomputes(record, data)[0] and not unfollowed_keys(record, expected)
    policy.write_text(f'{columns}scan = true\nover = "year"')
    assert unfollowed_keys(run_review(data, policy, {}).certify().record, expected) == ["scan"]
    policy.write_text(f'{columns}context = ["race"]')
    with pytest.raises(InputError, match="scan = true"):
        run_review(data, policy, {})
