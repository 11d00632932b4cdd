"""Nobody can work out from a certificate the values of fewer than five people."""

import numpy as np
import polars as pl
import pytest

import fairreport as fr
from fairreport.engine import run
from fairreport.engine.disclosure import CLEARED
from fairreport.records.audit import AuditRecord
from fairreport.results import FORMATS
from tests.engine.disclosure_attacks import exposed, leaks, published_sums, random_table
from tests.report.outputs import page_words

PAY = {"score": "pay", "score_range": (0, 200_000), "threshold": 50_000, "max_distance": 5_000}


def staff(columns, sizes, seed=0):
    """`sizes` has the number of people with each combination of values."""
    rows = [values for values, size in sizes.items() for _ in range(size)]
    pay = np.random.default_rng(seed).lognormal(10.8, 0.25, len(rows)).round(2)
    return pl.DataFrame([list(row) for row in rows], columns, orient="row").with_columns(pay=pay)


ONE_WOMAN = staff(["sex", "race"], {"FW": 200, "MW": 200, "MN": 30, "FN": 1})
ONE_DIRECTOR = staff(["sex", "job"], {"Fc": 90, "Mc": 110, "Fm": 20, "Mm": 40, "Fd": 1, "Md": 15})
ONE_MATCH = staff(["sex", "grade"], {"Fa": 60, "Ma": 1, "Mb": 200})
CASES = {
    "intersections": (ONE_WOMAN, {"group": ["sex", "race"]}),
    "two attributes": (
        staff(["sex", "race"], {"FW": 90, "MW": 90, "MB": 40, "FN": 2}),
        {"group": ["sex", "race"], "intersections": False},
    ),
    "strata": (ONE_DIRECTOR, {"group": "sex", "by": "job"}),
    "matched reference": (ONE_MATCH, {"group": "sex", "control": "grade", "reference": "M"}),
    "reweighted reference": (
        staff(["sex", "job"], {"Fs": 200, "Ms": 200, "Fd": 3, "Md": 1}),
        {"group": "sex", "control": "job", "reference": "M"},
    ),
    "reweighted for two groups": (
        staff(["sex", "job"], {"Fs": 90, "Xs": 30, "Ms": 80, "Ft": 40, "Xt": 50, "Mt": 70}).vstack(
            staff(["sex", "job"], {"Fd": 6, "Xd": 9, "Md": 1}, seed=1)
        ),
        {"group": "sex", "control": "job", "reference": "M"},
    ),
    "unmatched": (
        staff(["sex", "grade"], {"Fa": 60, "Fb": 40, "Fc": 1, "Ma": 70, "Mb": 50}),
        {"group": "sex", "control": "grade", "reference": "M"},
    ),
    "unknown": (staff(["sex"], {"F": 90, "M": 90, (None,): 1}), {"group": "sex"}),
    "median": (staff(["sex"], {"F": 90, "M": 90, "X": 1}), {"group": "sex", "threshold": "median"}),
}


def all_exposed(certificate, data):
    figures = ("scores", "outcomes")
    return [few for figure in figures for few in exposed(published_sums(certificate, data, figure))]


def unprotected(monkeypatch, data, **settings):
    with monkeypatch.context() as patch:
        patch.setattr(run, "protect_audit", lambda audit, *_: audit)
        return fr.audit(data, **settings)


def verdicts(audit):
    parts = (audit.record, *(stratum.audit for stratum in audit.record.strata))
    return [(p.verdict, [(f.verdict, f.reason) for f in p.findings]) for p in parts]


@pytest.mark.parametrize("name", CASES)
def test_no_hidden_cell_can_be_solved_for_and_no_verdict_changes(name, monkeypatch, tmp_path):
    data, settings = CASES[name][0], PAY | CASES[name][1]
    bare, audit = unprotected(monkeypatch, data, **settings), fr.audit(data, **settings)
    assert all_exposed(fr.certify(bare), data)
    certificate = fr.certify(audit)
    assert all_exposed(certificate, data) == []
    assert verdicts(audit) == verdicts(bare)
    assert "fewer than 5 people are withheld" in page_words(certificate.to_html())
    path = certificate.save(tmp_path / "c.json")
    assert fr.delivery.verify(path, data=data.reverse()).recomputed


@pytest.mark.parametrize(
    "seeds", [range(25), pytest.param(range(25, 400), marks=pytest.mark.slow)], ids=str
)
def test_no_hidden_cell_of_a_random_table_can_be_solved_for(seeds):
    assert [seed for seed in seeds if leaks(seed)] == []


@pytest.mark.parametrize("seed", range(6))
def test_a_random_table_keeps_its_verdicts_and_the_figures_that_are_shown(seed, monkeypatch):
    data, settings = random_table(seed)
    bare, audit = unprotected(monkeypatch, data, **settings), fr.audit(data, **settings)
    assert verdicts(audit) == verdicts(bare)
    pairs = zip(audit.record.findings, bare.record.findings, strict=True)
    assert all(shown == whole for shown, whole in pairs if not shown.withheld)


def test_the_main_comparisons_stay_and_the_smallest_cells_go():
    sizes = {"FW": 300, "MW": 300, "FB": 90, "MB": 80, "FA": 30, "MA": 40, "MN": 20, "FN": 1}
    audit = fr.audit(staff(["sex", "race"], sizes), group=["sex", "race"], **PAY)
    assert {entry.group for entry in audit.record.withheld} == {"F × A", "M × A", "M × N"}


def test_nothing_is_withheld_where_nothing_follows():
    data = staff(["sex"], {"F": 90, "M": 90, "X": 1})
    assert not fr.audit(data, group="sex", **PAY).record.withheld


def test_a_policy_with_small_groups_withholds_nothing():
    audit = fr.audit(ONE_WOMAN, group=["sex", "race"], **PAY, min_group_size=1)
    assert not audit.record.withheld and all(finding.interval for finding in audit.record.findings)


def test_a_withheld_finding_that_is_outside_is_said_to_be_in_every_format():
    lower = pl.when(race="N").then(pl.col("pay") / 2).otherwise("pay")
    settings = {"group": ["sex", "race"], "reference": {"sex": "M", "race": "W"}}
    certificate = fr.certify(fr.audit(ONE_WOMAN.with_columns(pay=lower), **settings, **PAY))
    (found,) = (c for c in certificate.audit.comparisons if c.group == "M × N")
    assert (found.verdict, found.distance.estimate, found.split) == ("outside", None, None)
    words = page_words(certificate.to_html())
    assert "race “N” and race “W” differ by more than the limit" in words
    assert "1 other comparison is outside too: M × N." in words
    assert "fewer than 5 people are withheld" in words
    assert all(write(certificate) for write in FORMATS.values())


@pytest.mark.parametrize("size", [10, 20, 60, 200])
def test_no_quantile_median_or_cutoff_is_a_persons_score(size):
    data = staff(["sex"], {"F": size, "M": size + 1})
    data = data.with_columns(pay=pl.col("pay").rank("ordinal") ** 2 * 100.0 + 0.37)
    record = fr.audit(data, group="sex", score="pay", every_cutoff=True).record
    assert record.outcome.cutoff not in data["pay"]
    assert (data["pay"] > record.outcome.cutoff).sum() == size
    assert not {ratio.cutoff for ratio in record.comparisons[0].cutoff_ratios} & set(data["pay"])
    for group in record.attributes[0].groups:
        pay = data.filter(sex=group.name)["pay"].sort().to_numpy()
        means = np.convolve(pay, np.ones(5) / 5, "valid")[5:-5]
        shown = [quantile for quantile in group.profile.quantiles if quantile is not None]
        places = [np.abs(means - quantile).argmin() for quantile in shown]
        assert shown == pytest.approx(means[places], abs=pay[-1] / 1000)
        assert np.all(np.diff(places) >= 5) and bool(shown) == (size > 10)
        in_bins = np.array(group.profile.histogram) * len(pay)
        assert in_bins[in_bins > 0].min() > 4.9


def test_the_mean_of_a_group_with_one_vast_score_is_withheld():
    data = staff(["sex"], {"F": 50, "M": 50})
    data[0, "pay"] = 9_876_543.21
    audit = fr.audit(data, group="sex", score="pay", threshold=50_000)
    assert audit.attributes[0].group("F").profile is None
    assert audit.comparisons[0].distance.withheld and audit.comparisons[0].impact_ratio.estimate
    trimmed = fr.audit(data, group="sex", score="pay", trim=0.1)
    assert trimmed.attributes[0].group("F").profile is None
    assert trimmed.comparisons[0].distance.estimate and not trimmed.comparisons[0].distance.tails


def test_the_distance_of_order_two_does_not_tell_the_top_earners_pay():
    data = staff(["sex"], {"F": 200, "M": 200})
    data[0, "pay"] = 987_654
    settings = {"group": "sex", "score": "pay", "threshold": 50_000}
    found = fr.audit(data, **settings).comparisons[0].distance
    assert found.estimate and found.w2 is found.paper is None
    assert fr.audit(data, **settings, p=2).comparisons[0].distance.withheld


def test_a_median_that_tells_two_peoples_outcomes_leaves_the_distance():
    data = staff(["sex"], {"F": 200, "M": 200, "X": 2})
    women = fr.audit(data, group="sex", **PAY | {"threshold": "median"}, reference="M").comparisons
    assert women[0].impact_ratio.withheld and women[0].distance.estimate


@pytest.mark.parametrize("outcome", [{"decision": "d"}, PAY], ids=["decision", "cutoff"])
def test_a_stratum_of_one_person_is_the_same_whatever_their_values(outcome):
    data = staff(["sex", "job"], {"Fc": 90, "Mc": 110, "Fd": 1})

    def stratum(pay):
        table = data.with_columns(data["pay"].clone().scatter(200, pay))
        table = table.with_columns(d=pl.col("pay") > 50_000)
        audit = fr.audit(table, group="sex", by="job", reference="M", **outcome)
        return audit.record.strata[1].audit.model_dump(exclude={"digest"})

    assert stratum(41_234.5) == stratum(61_234.5)


def test_the_third_stage_does_not_list_a_small_intersection():
    data = staff(["sex", "race"], {"FW": 200, "MW": 200, "FB": 60, "MB": 50, "FN": 1, "MN": 1})
    data = data.vstack(staff(["sex", "race"], {("F", None): 3}))
    stages = {
        name: pl.col("pay") > least for name, least in zip("abc", (4e4, 4.5e4, 5e4), strict=True)
    }
    data = data.with_columns(data["pay"].clone().scatter([510, 511], [9e4, 1e4])).with_columns(
        **stages
    )
    certificate = fr.certify(fr.audit_stages(data, group=["sex", "race"], stage=list("abc")))
    for audit in certificate.audits[1:]:
        assert not {"F × N", "M × N"} & {group.name for group in audit.attributes[2].groups}
        caveats = {caveat.code: caveat for caveat in audit.record.caveats}
        assert "empty_intersections" not in caveats and caveats["unknown_group"].count is None
    assert "People with no known race are left out" in page_words(certificate.to_html())


def test_a_group_whose_weight_is_one_persons_is_withheld():
    data = staff(["sex"], {"F": 50, "M": 50}).with_columns(w=pl.Series([1e4] + [1.0] * 99))
    women = fr.audit(data, group="sex", weight="w", **PAY).attributes[0].group("F")
    assert women.profile is women.rate is women.favorable is None


@pytest.mark.parametrize("more", [{}, {"weight": "pay"}, {"max_total_variation": 0.2}], ids=str)
def test_a_value_that_one_person_has_is_not_named(more):
    values = ["hired", "rejected", "withdrew"] * 40
    values[7] = "rejected after the call from her doctor"
    data = staff(["sex"], {"F": 60, "M": 60}).with_columns(d=pl.Series(values), y=pl.Series(values))
    roles = {"decision": "d", "favorable": "hired", "label": "y", "favorable_label": "hired"}
    certificate = fr.certify(fr.audit(data, group="sex", **roles, **more))
    assert "doctor" not in certificate.to_html() and "withdrew" in certificate.to_json()


def test_trying_both_outcomes_against_the_digest_tells_nothing():
    def audited(hers):
        table = {"g": list("ABC"), "n": [200, 200, 1], "k": [90, 100, hers]}
        return fr.audit(table, group="g", total="n", selected="k")

    assert fr.certify(audited(0)).to_json() == fr.certify(audited(1)).to_json()
    assert audited(0).record.digest_of == "sizes"


def test_a_digest_that_cannot_be_guessed_covers_every_value():
    changed = ONE_WOMAN.clone()
    changed[-1, "pay"] += 1
    one, other = (fr.audit(table, group=["sex", "race"], **PAY) for table in (ONE_WOMAN, changed))
    assert one.digest != other.digest and one.record.digest_of == "values"


def test_data_with_the_same_sizes_are_told_apart_by_their_figures(tmp_path):
    tables = [{"g": list("ABC"), "n": [200, 200, 1], "k": [k, 100, 1]} for k in (90, 60)]
    audits = [fr.audit(table, group="g", total="n", selected="k") for table in tables]
    assert fr.trend({"2025": audits[0], "2026": audits[1]}).review.trend
    path = fr.certify(audits[0]).save(tmp_path / "c.json")
    assert [bool(fr.delivery.verify(path, data=t).recomputed) for t in tables] == [True, False]
    assert fr.delivery.verify(fr.certify(audits).save(tmp_path / "d.json"), data=tables).recomputed


def test_one_person_with_the_unfavorable_label_has_no_error_rate():
    data = staff(["sex"], {"F": 60, "M": 60}).with_columns(y=pl.Series([0] + [1] * 89 + [0] * 30))
    audit = fr.audit(data, group="sex", label="y", **PAY, max_error_gap=0.2)
    women, men = audit.attributes[0].groups
    assert women.errors is None and women.favorable and men.errors.wrong_approvals.of == 30
    assert exposed(published_sums(fr.certify(audit), data, "outcomes")) == []


def test_the_tables_of_local_law_144_are_whole():
    audit = fr.audit(
        ONE_WOMAN, group=["sex", "race"], **PAY, profile="nyc-ll144", race_column="race"
    )
    (hers,) = (
        category for category in audit.record.ll144[2].categories if category.name == "F × N"
    )
    assert (hers.people, hers.count) == (1, int(ONE_WOMAN[-1, "pay"] >= 50_000))
    assert exposed(published_sums(fr.certify(audit), ONE_WOMAN, "scores")) == []


def test_two_audits_of_the_same_people_do_not_give_away_together(tmp_path):
    data = CASES["two attributes"][0]
    audits = [fr.audit(data, group=name, **PAY) for name in ("sex", "race")]
    assert not any(audit.record.withheld for audit in audits)
    certificate = fr.certify(audits)
    assert all_exposed(certificate, data) == []
    assert fr.delivery.verify(certificate.save(tmp_path / "c.json"), data=data).recomputed


@pytest.mark.parametrize("group", ["race", ["sex", "race"]], ids=str)
def test_the_next_stage_does_not_tell_whether_one_person_reached_it(group, tmp_path):
    base = staff(["sex", "race"], {"FW": 200, "MW": 200, "FB": 60, "MB": 50, "FN": 1, "MN": 2})

    def issued(hers):
        # Another person's outcome makes up for hers, so every total is the same.
        first = (
            (base["pay"] > 45_000).scatter([400, 510], [not hers, hers]).scatter([511, 512], True)
        )
        data = base.with_columns(
            first=first, last=first & (pl.col("pay") > 55_000) & (pl.col("race") == "W")
        )
        certificate = fr.certify(
            fr.audit_stages(data, group=group, stage=["first", "last"], reference_rule="largest")
        )
        path = certificate.save(tmp_path / f"{hers}.json")
        assert fr.delivery.verify(path, data=data).recomputed
        assert "at most" in page_words(certificate.to_html())
        last = certificate.audits[1]
        sizes = [
            (g.name, g.people, g.decided) for attribute in last.attributes for g in attribute.groups
        ]
        named = [
            (caveat.names, caveat.count)
            for caveat in last.caveats
            if caveat.code != "other_pair_ratio"
        ]
        return sizes, [(c.n, c.reference_n) for c in last.comparisons], named, last.digest

    assert issued(True) == issued(False)


def test_a_comparison_of_models_has_no_total_that_singles_someone_out():
    data = staff(["sex"], {"F": 200, "M": 200, "X": 1})
    data = data.with_columns(
        old=pl.col("pay") / 2e5, y=pl.col("pay").shuffle(1) + pl.col("pay") > 1e5
    )
    data = data.with_columns(new=pl.col("old") * 0.99)
    found = fr.compare(data, scores=["old", "new"], group="sex", label="y", threshold=0.25)
    assert found.review.models.incumbent.selection_rate == (data["old"][:400] >= 0.25).mean()


def test_the_scorer_sees_a_gap_that_a_certificate_would_withhold():
    from sklearn.linear_model import LinearRegression

    lower = pl.when(race="N", sex="M").then(pl.col("pay") / 2).otherwise("pay")
    pay = ONE_WOMAN.select(lower).to_numpy()
    model, groups = LinearRegression().fit(pay, pay[:, 0]), ONE_WOMAN.select("sex", "race")
    scorer = fr.scorer(reference={"sex": "M", "race": "W"})
    cell = fr.stats.wasserstein(pay[400:430, 0], pay[200:400, 0]).distance
    race = fr.stats.wasserstein(pay[400:, 0], pay[:400, 0]).distance
    assert cell > race and scorer(model, pay, group=groups) == pytest.approx(-cell)


def test_every_section_of_a_record_is_cleared_for_disclosure():
    assert {*CLEARED, "withheld"} == set(AuditRecord.model_fields)
