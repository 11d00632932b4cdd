import duckdb
import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats

import fairreport as fr
from fairreport.errors import InputError
from fairreport.tables.tally import design_rows

COLUMNS = {"group": "name", "score": "score", "person": "cv", "reference": "B"}
SCORES = COLUMNS | {"score_range": (0, 100), "lower_is_better": False}
LIMITS = SCORES | {"threshold": 50, "max_paired_gap": 2, "max_flip_rate": 0.06}


def cvs(cases=400, shift=0, moved=0, noise=0, repeats=1, names="AB"):
    """The scores of A are shifted, and moved up or down."""
    rng = np.random.default_rng(0)
    true = rng.normal(50, 11, (cases, 1)) + np.zeros(len(names))
    true[:, 0] += shift + moved * rng.choice([-1, 1], cases)
    scores = true.ravel().repeat(repeats) + rng.normal(0, noise, true.size * repeats)
    ids = np.arange(cases).repeat(len(names) * repeats)
    groups = np.tile(np.repeat([*names], repeats), cases)
    return pl.DataFrame({"cv": ids, "name": groups, "score": scores.clip(0, 100)})


def finding(audit, measure="paired_gap"):
    return dict(audit.record.comparisons[0].estimates())[measure]


def without(data, cases):
    return data.filter((pl.col("cv") >= cases) | (pl.col("name") == "B"))


def test_the_figures_agree_with_pandas():
    data = cvs(120, shift=1, moved=3, noise=2, repeats=4).sample(fraction=0.9, seed=1)
    data = data.with_columns(w=1 + pl.col("cv") % 3, hired=pl.col("score") >= 50)
    audit, frame = fr.audit(data, **LIMITS, weight="w"), data.to_pandas()
    weights = frame.groupby("cv").w.first()
    for measure, column in (("paired_gap", "score"), ("flip_rate", "hired")):
        by_side = frame.astype({column: float}).groupby(["cv", "name"])[column]
        means, figures = by_side.mean().unstack(), finding(audit, measure).cases
        assert figures.with_noise == approx(np.average((means.A - means.B).abs(), weights=weights))
        apart = by_side.agg(lambda x: np.abs(np.subtract.outer(x.values, x.values)).sum())
        pairs = by_side.size() * (by_side.size() - 1)
        noise = apart.groupby("cv").sum() / pairs.groupby("cv").sum()
        assert figures.noise == approx(np.average(noise, weights=weights))
    means = frame.pivot_table("score", "cv", "name")
    shift = np.average(means.A - means.B, weights=weights)
    assert finding(audit, "paired_shift").estimate == approx(shift)


def test_changes_that_cancel_are_outside_and_one_repeat_is_said():
    audit = fr.audit(cvs(moved=8), **LIMITS)
    gap, flips = finding(audit), finding(audit, "flip_rate")
    assert (gap.estimate, gap.verdict, flips.verdict) == (approx(8), "outside", "outside")
    assert flips.estimate == approx(0.27, abs=0.05)
    assert "noise cannot be told apart" in fr.certify(audit).to_html()


def test_noise_neither_fails_a_model_nor_hides_a_change():
    assert fr.audit(cvs(noise=1, repeats=3), **LIMITS).verdict == "within"
    noisy = fr.audit(cvs(noise=8, repeats=3), **LIMITS)
    assert noisy.verdict == "inconclusive" and finding(noisy).estimate < 1
    assert "a pass needs more repeats" in fr.certify(noisy).to_html()
    # The mean difference between groups exceeds that between repeats by only 0.13 here.
    hidden = fr.audit(cvs(5000, moved=3, noise=20, repeats=2), **LIMITS)
    assert finding(hidden).bounds.high > 3


def test_no_flip_among_few_cases_is_no_pass():
    flips = finding(fr.audit(cvs(30), **LIMITS), "flip_rate")
    assert (flips.estimate, flips.verdict) == (0, "inconclusive")


def test_a_steady_gap_leads_an_audit_with_no_limit():
    data = cvs(60, shift=-3.1, noise=2, repeats=3)
    audit, means = fr.audit(data, **COLUMNS), data.to_pandas().pivot_table("score", "cv", "name")
    assert "For the same “cv”, “score” is on average 3.0 lower for name “A”" in str(audit)
    interval, t = finding(audit, "paired_shift").interval, stats.ttest_rel(means.A, means.B)
    assert interval.low < t.confidence_interval().low < t.confidence_interval().high < interval.high
    assert "No gap" in str(fr.audit(cvs(60, noise=2, repeats=3), **COLUMNS))


def test_every_pair_of_groups_is_judged():
    data = cvs(1000, moved=1.5, names="ABC")
    base, moved = (pl.col("score").filter(pl.col("name") == n).first().over("cv") for n in "BA")
    opposite = pl.when(pl.col("name") == "C").then(2 * base - moved).otherwise("score")
    data, settings = data.with_columns(score=opposite), SCORES | {"max_paired_gap": 2}
    assert fr.audit(data, **settings).verdict == "within"
    assert fr.audit(data, **settings | {"reference": None}).verdict == "outside"


def test_cases_that_lack_a_side():
    many = fr.audit(without(cvs(), 40), **LIMITS)
    assert (finding(many).reason, finding(many).cases.unpaired) == ("cases_unpaired", 40)
    assert many.verdict == "inconclusive"
    few = fr.audit(without(cvs(), 12), **LIMITS)
    assert [doubt.code for doubt in few.record.open_doubts] == ["blanks_decide"]
    assert fr.audit(without(cvs(), 12), **LIMITS, max_missing_share=0.05).verdict == "within"


def test_people_who_keep_to_one_group_are_no_cases():
    data = cvs(repeats=2).with_columns(cv=pl.int_range(1600) // 2)
    assert not fr.audit(data, **SCORES).record.comparisons[0].other_findings
    limited = fr.audit(data, **LIMITS)
    assert limited.verdict == "inconclusive" and "Too many cases lack" in str(limited)


def test_changes_are_taken_within_each_value_of_a_control():
    both = pl.concat(cvs(shift=shift).with_columns(job=pl.lit(str(shift))) for shift in (-4, 4))
    assert finding(fr.audit(both, **LIMITS)).cases.with_noise == 0
    held = finding(fr.audit(both, **LIMITS, control="job", unbanded="job"))
    assert (held.estimate, held.cases.paired, held.verdict) == (approx(4), 400, "outside")
    assert fr.audit(both, **LIMITS, by="job").verdict == "outside"


def test_a_percentage_on_a_log_scale():
    data = cvs().with_columns(score=pl.col("score") * (1 + 0.1 * (pl.col("name") == "A")))
    audit = fr.audit(data, **COLUMNS, scale="log", score_range=(1, 120), max_paired_gap="5%")
    assert (finding(audit).estimate, audit.verdict) == (approx(0.1), "outside")
    assert "changes by 10.0%" in fr.certify(audit).to_html()


@pytest.mark.parametrize("more", [{}, {"trim": 0.1}])
def test_a_pass_needs_the_range_of_scores(more):
    assert finding(fr.audit(cvs(), **COLUMNS, **more, max_paired_gap=2)).reason == "range_unknown"


@pytest.mark.parametrize(
    "data",
    [
        without(cvs(shift=1), 1),
        cvs(shift=1, noise=1, repeats=2)[1:],
        cvs().with_columns(score=pl.col("score") + 9 * (pl.int_range(800) == 0)),
    ],
    ids=["one lacks a side", "one lacks a row", "one moves"],
)
def test_a_single_case_is_not_given_away(data):
    audit, open_audit = fr.audit(data, **LIMITS), fr.audit(data, **LIMITS, min_group_size=1)
    for measure in ("paired_gap", "paired_shift"):
        hidden, shown = finding(audit, measure), finding(open_audit, measure)
        assert hidden.withheld and not (hidden.estimate or hidden.cases or hidden.bounds)
        assert hidden.verdict == shown.verdict and shown.estimate
    assert "would give away a few cases" in fr.certify(audit).to_html()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"person": None}, "Name the column that identifies the case"),
        ({"threshold": None}, "is a limit on outcomes"),
        ({"ranked_within": "job"}, "on one list compete"),
        (
            {"group": None, "group_probabilities": {"name": {"A": "a", "B": "b"}}},
            "needs the known group",
        ),
    ],
)
def test_limits_that_have_no_meaning(changes, message):
    data = cvs().with_columns(a=0.1 + 0.8 * (pl.col("name") == "A"), job=pl.col("cv") // 5)
    with pytest.raises(InputError, match=message):
        fr.audit(data.with_columns(b=1 - pl.col("a")), **LIMITS | changes)


def test_too_many_rows_to_tell_the_cases_apart(monkeypatch):
    monkeypatch.setattr(design_rows, "MOST_EXACT_ROWS", 100)
    with pytest.raises(InputError, match="Audit a random part of the cases"):
        fr.audit(cvs(), **LIMITS)


def test_any_order_and_engine_give_the_same_findings():
    data = cvs(moved=2, noise=2, repeats=3)
    shuffled = duckdb.from_arrow(data.sample(fraction=1, shuffle=True, seed=0).to_arrow())
    one, other = (fr.audit(table, **LIMITS).to_frame() for table in (data, shuffled))
    for column in ("estimate", "low", "high"):
        assert one[column].to_list() == approx(other[column].to_list())


def test_a_trend_follows_the_change():
    years = (cvs(moved=moved).with_columns(year=year) for year, moved in ((2024, 0), (2025, 8)))
    frame = fr.trend(pl.concat(years), over="year", **LIMITS).to_frame()
    assert set(frame.filter(pl.col("measure") == "paired_gap")["finding"].drop_nulls()) == {"wider"}


def test_a_plan_without_noise_needs_three_over_the_limit():
    outlook = fr.plan(sizes={"A": 50, "B": 50}, spread=0.1, noise=0, max_paired_gap=0.01)
    assert (outlook.chance, outlook.repeats_needed) == (0, 1)
    assert outlook.cases_needed == approx(np.log(0.05) / np.log(0.99), rel=0.05)


def test_a_plan_reads_the_noise_of_a_pilot_and_not_its_gap():
    settings = SCORES | {"max_paired_gap": 2}
    plain, moved = (fr.plan(cvs(80, moved=m, noise=4, repeats=3), **settings) for m in (0, 9))
    assert plain.record.matched.noise == approx(4 * 2 / np.sqrt(np.pi), rel=0.1)
    assert plain.record.matched.options == moved.record.matched.options
    planned = cvs(2 * plain.cases_needed, noise=4, repeats=plain.repeats_needed)
    assert plain.repeats_needed > 5 and fr.audit(planned, **settings).verdict == "within"
    assert "assumes a model with no noise" in str(fr.plan(cvs(80), **settings))


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ({"spread": 0.1, "noise": 0.01}, "They need"),
        ({"rate": 0.3, "max_paired_gap": 0.1}, "To plan for"),
        ({"spread": 0.1, "max_flip_rate": 0.1}, "overall favorable"),
        ({"rate": 0.3, "max_flip_rate": 0.1, "noise": 0.6}, "below 0.42"),
        ({"rate": 0.3, "max_flip_rate": 0.1, "repeats": 0}, "whole number"),
    ],
)
def test_plans_that_are_refused(stated, message):
    with pytest.raises(InputError, match=message):
        fr.plan(sizes={"A": 50, "B": 50}, **stated)


def test_rows_that_are_absent_hold_a_pass_back_and_an_uneven_design_does_not():
    data = cvs(noise=1, repeats=4).with_columns(turn=pl.int_range(pl.len()) % 4)
    kept = (pl.col("name") == "B") | (pl.col("turn") < 2)
    limits = SCORES | {"max_paired_gap": 3}
    assert fr.audit(data.filter(kept), **limits).verdict == "within"
    dropped = data.filter(kept | (pl.col("cv") % 10 == 0))
    assert [d.code for d in fr.audit(dropped, **limits).record.open_doubts] == ["versions_absent"]
    assert fr.audit(dropped, **limits, max_missing_share=0.05).verdict == "within"


def test_the_verdict_says_what_noise_may_stand_for():
    def said(data):
        return " ".join(str(fr.audit(data, **SCORES, max_paired_gap=3)).split())

    assert "through the group or by chance" in said(cvs(noise=8))
    assert "or by chance" not in said(cvs(moved=8, noise=1, repeats=2))
    assert "does not show that each name" in said(cvs(noise=4, repeats=20))
    assert "does not show that each name" not in said(cvs(noise=1, repeats=4))
