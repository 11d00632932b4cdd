"""A pass must survive the other readings of its table. Each figure is worked out by hand."""

import duckdb
import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats

import fairreport as fr
from fairreport.report.wording.caveats import caveat_sentence
from tests.engine.doubts.tables import SCORED, alike, codes, held_back, summary


def counted(rows, names=("sex", "hired"), **settings):
    data = pl.DataFrame(rows, schema=[*names, "n"], orient="row")
    return fr.audit(data, group="sex", count="n", **{"decision": names[1]} | settings)


def figure(audit, code):
    """Return the estimate of the one open doubt, which is all that holds the audit back."""
    assert held_back(audit) == [code] and audit.verdict == "inconclusive"
    assert {comparison.verdict for comparison in audit.comparisons} == {"within"}
    return audit.caveats[0].figure and audit.caveats[0].figure.estimate


def passes(audit):
    return audit.verdict == "within" and not audit.record.doubts


BAIL = ("F", 3000, 2850), ("M", 3000, 2730)


@pytest.mark.parametrize(
    "name",
    ["bail_set", "filtered", "result_code", "afgewezen", "not_hired", "selected_for_audit", "拒绝"],
)
def test_the_other_decision_may_be_the_favorable_one(name):
    names = "sex", "n", name
    assert figure(summary(*BAIL, names=names), "decision_name") == 0.56
    assert summary(*BAIL, names=names, favorable="no").verdict == "outside"
    assert passes(summary(*BAIL, names=names, favorable="yes"))
    assert passes(summary(("F", 3000, 2100), ("M", 3000, 2080), names=names))


@pytest.mark.parametrize(("name", "noted"), [("rejected", ["side_assumed"]), ("hired", [])])
def test_an_audit_that_is_outside_says_if_its_side_was_assumed(name, noted):
    audit = summary(("F", 1000, 300), ("M", 1000, 600), names=("sex", "n", name))
    assert (audit.verdict, codes(audit)) == ("outside", noted)


@pytest.mark.parametrize("name", ["approved", "IsHired", "loan_approved", "passed_fraud_check"])
def test_a_plainly_good_name_spares_the_question(name):
    assert passes(summary(*BAIL, names=("sex", "n", name)))


def test_the_doubt_gives_the_figure_and_the_setting():
    audit = summary(("F", 3000, 2640), ("M", 3000, 2880), names=("sex", "n", "x"), reference="F")
    assert caveat_sentence(audit.record, audit.caveats[0]) == (
        "The audit took a yes in “x” as good for the person, but it may be bad. In that case, the "
        "rate for sex “M” is about 0.33 times the rate for sex “F”. Say which value is good for "
        "the person with favorable (--favorable)."
    )


def grades(name, **settings):
    rows = [("F", 1, 150), ("F", 3, 2850), ("M", 1, 270), ("M", 3, 2730)]
    return counted(rows, ("sex", name), decision=None, score=name, threshold=2, **settings)


@pytest.mark.parametrize("name", ["wait_days", "rank", "rate_spread", "Note", "score"])
def test_low_scores_may_be_the_favorable_ones(name):
    assert figure(grades(name), "score_name") == 0.56
    assert grades(name, lower_is_better=True).verdict == "outside"
    assert passes(grades(name, lower_is_better=False))


def test_a_default_that_was_stated_is_kept_in_files_and_copies(tmp_path, command):
    (path := tmp_path / "p.toml").write_text("lower_is_better = false")
    stated = fr.Policy(lower_is_better=False)
    for policy in (path, stated, stated.replace(alpha=0.04)):
        assert passes(audit := grades("rank", policy=policy))
    assert fr.load(fr.certify(audit).save(tmp_path / "c.json")).audit.policy == audit.policy
    assert stated.changed() == {"lower_is_better": False}
    assert held_back(grades("rank", policy=fr.Policy().replace(alpha=0.04))) == ["score_name"]


@pytest.mark.parametrize(("label", "doubts"), [("repaid", []), ("y", ["score_name"])])
def test_an_outcome_whose_side_is_known_confirms_the_scores(label, doubts):
    data = alike(2000).rename({"repaid": label})
    audit = fr.audit(data, group="sex", score="score", label=label, threshold=0.2)
    assert held_back(audit) == doubts


def branches(name, sizes=(3, 27, 12, 18), **more):
    rows = [("F", 1), ("F", 0), ("M", 1), ("M", 0)] * 300
    data = pl.DataFrame(rows, schema=["sex", "hired"], orient="row")
    return data.with_columns(pl.Series(name, sizes * 300), branch=pl.int_range(1200) // 4, **more)


@pytest.mark.parametrize("name", ["count", "n", "Anzahl", "sample_weight", "lukumäärä", "v3"])
@pytest.mark.parametrize("more", [{}, {"amount": pl.int_range(1200) * 7}], ids=["", "amount"])
def test_an_unused_column_may_be_the_count(name, more):
    audit = fr.audit(branches(name, **more), group="sex", decision="hired", reference="M")
    assert figure(audit, "unused_count") == 0.25 and audit.caveats[0].attribute == name
    assert passes(fr.audit(branches(name, (9, 21, 12, 28)), group="sex", decision="hired"))


@pytest.mark.parametrize("name", ["weegfactor", "ağırlık"])
@pytest.mark.parametrize("heavier", [1, 3])
def test_a_weight_shows_by_moving_the_gap(name, heavier):
    rng = np.random.default_rng(0)
    women, hired = rng.random((2, 4000)) < 0.5
    weights = rng.uniform(50, 150, 4000) * np.where(women & ~hired, heavier, 1)
    data = {"id": np.arange(4000), "sex": np.where(women, "F", "M"), "hired": hired, name: weights}
    audit = fr.audit(data, group="sex", decision="hired")
    assert passes(audit) if heavier == 1 else figure(audit, "unused_count") == approx(0.5, abs=0.04)


def test_distinct_scores_are_no_table_of_combinations():
    rng = np.random.default_rng(0)
    data = {"sex": [*"FM"] * 2000, "score": rng.random(4000), "claims": rng.pareto(0.5, 4000)}
    assert passes(fr.audit(data, **SCORED))


def test_an_amount_in_a_list_of_people_is_no_count():
    rng = np.random.default_rng(0)
    data = branches("amount").with_columns(amount=rng.pareto(1, 1200).round() + 1)
    data = data.with_columns(branch=rng.integers(0, 300, 1200))
    assert passes(fr.audit(data, group="sex", decision="hired"))


@pytest.mark.parametrize("engine", [lambda rows: rows, lambda rows: duckdb.sql("from rows")])
@pytest.mark.parametrize("numbered", [False, True])
def test_exact_copies_may_count_once(engine, numbered):
    verdicts = set()
    for people in (alike(200, seed).drop("repaid") for seed in range(8)):
        rows = pl.concat([people] * 12)
        rows = rows.with_row_index() if numbered else rows
        audit, once = (
            fr.audit(data, group="sex", score="score", max_distance=0.04)
            for data in (engine(rows), people)
        )
        claim = audit.comparisons[0].verdict
        verdicts.add(claim)
        assert held_back(audit) == ["copied_rows"] * (claim not in ("inconclusive", once.verdict))
    assert verdicts >= {"within", "outside"}


def test_copies_far_apart_in_a_long_table():
    rows = pl.concat([alike(12_000).with_columns(pl.col("score") + pl.int_range(12_000) / 1e9)] * 9)
    audit = fr.audit(rows, group="sex", score="score", max_distance=0.007)
    assert held_back(audit) == ["copied_rows"]
    assert passes(fr.audit(rows, group="sex", score="score", max_distance=0.03))


def test_copies_of_decisions_show_by_the_other_columns():
    rng = np.random.default_rng(1)
    people = {"sex": [*"FM"] * 100, "hired": [1, 1, 0, 0] * 50}
    people |= {name: rng.integers(0, 12, 200) for name in ("age", "team", "town")}
    audit = fr.audit(pl.concat([pl.DataFrame(people)] * 10), group="sex", decision="hired")
    assert held_back(audit) and figure(audit, held_back(audit)[0]) == approx(1, abs=0.03)


def test_a_third_value_may_be_favorable_too():
    rows = [("F", "Approved", 1000), ("F", "Denied", 2000)]
    rows += [("M", value, 1000) for value in ("Approved", "Auto-approved", "Denied")]
    audit = counted(rows, ("sex", "result"), favorable="Approved", reference="M")
    assert figure(audit, "also_favorable") == 0.5 and audit.caveats[0].names == ("Auto-approved",)
    even = [(sex, value, 1000) for sex in "FM" for value in ("Approved", "Referred", "Denied")]
    assert passes(counted(even, ("sex", "result"), favorable="Approved"))


EVEN = [(sex, hired, 1000) for sex in "FM" for hired in (0, 1)]


def test_the_unknown_may_all_be_of_one_group():
    assert figure(counted([*EVEN, (None, 0, 1200)]), "unknown_decide") == 0.63
    assert passes(counted([*EVEN, (None, 0, 600), (None, 1, 600)]))
    accepted = counted([*EVEN, (None, 0, 1200)], max_unknown_share=0.25)
    assert accepted.verdict == "within"
    assert "The policy accepts this risk" in fr.certify(accepted).to_html()
    assert "set aside 1 question that would have held this pass back" in str(accepted)


@pytest.mark.parametrize("design", [{}, {"weight": "w"}, {"control": "tier"}, "probable"], ids=str)
@pytest.mark.parametrize("shift", [0, 0.4])
def test_the_scores_of_the_unknown_under_each_design(design, shift):
    row = pl.int_range(20_000)
    data = alike(20_000).with_columns(w=1 + row % 3, tier=row // 2 % 2, known=row >= 3000)
    chance = pl.when("known").then(0.05 + 0.9 * (1 - row % 2))
    data = data.with_columns(
        sex=pl.when("known").then("sex"),
        score=pl.col("score") * (1 - 2 * shift * ~pl.col("known")),
        f=chance,
        m=1 - chance,
    )
    if design == "probable":
        design = {"group": None, "group_probabilities": {"g": {"F": "f", "M": "m"}}}
    audit = fr.audit(data, **SCORED | {"threshold": None} | design)
    if shift:  # They would be 3,000 of 11,500, and 0.4 lower.
        assert figure(audit, "unknown_decide") == approx(0.4 * 3000 / 11_500, abs=0.015)
    else:
        assert passes(audit)


def test_blanks_may_all_be_favorable_or_all_not():
    rows = [("F", 1, 2000), ("F", 0, 98_000), ("M", 1, 2000), ("M", 0, 94_000), ("M", None, 4000)]
    assert figure(counted(rows, reference="M"), "blanks_decide") == 0.33
    assert counted(rows, max_missing_share=0.05).verdict == "within"
    assert passes(counted([*EVEN, ("F", None, 60), ("M", None, 90)]))


@pytest.mark.parametrize(("lacking", "doubts"), [("F", ["blanks_decide"]), ("FM", [])])
def test_blank_scores_may_all_lie_at_one_end(lacking, doubts):
    blank = pl.col("sex").is_in([*lacking]) & (pl.int_range(40_000) < 1800)
    data = alike(40_000).with_columns(score=pl.when(~blank).then("score"))
    audit = fr.audit(data, group="sex", score="score", max_distance=0.015)
    assert held_back(audit) == doubts and (doubts or passes(audit))


def test_the_cutoff_may_be_in_another_unit():
    rows = [(sex, 0, 5) for sex in "FM"]
    rows += [("F" if score < 50 else "M", score, 25) for score in range(10, 100)]
    audit = counted(rows, ("sex", "fico"), decision=None, score="fico", threshold=0.5)
    assert held_back(audit) == ["cutoff_unit"] and audit.caveats[0].value == 50


@pytest.mark.parametrize(("claiming", "doubts"), [(0.04, ["tails_decide"]), (0.02, [])])
def test_the_tails_may_count(claiming, doubts):
    rng, people = np.random.default_rng(0), 20_000
    claims = rng.random(people) < np.tile([0.02, claiming], people // 2)
    data = {"sex": [*"FM"] * (people // 2), "loss": claims * rng.gamma(2, 11.25, people)}
    audit = fr.audit(data, group="sex", score="loss", trim=0.05, max_distance=0.1)
    assert held_back(audit) == doubts and (doubts or passes(audit))
    assert not doubts or audit.caveats[0].figure.estimate == approx(0.45, abs=0.15)


def test_an_export_of_the_hired_alone_compares_nothing():
    assert figure(summary(("F", 1000, 998), ("M", 1500, 1499)), "all_favored") is None
    audit = summary(("F", 300, 300), ("M", 900, 900))
    assert figure(audit, "all_favored") is None and codes(audit) == ["all_favored"]


def loans():
    rng = np.random.default_rng(0)
    approved = rng.random(4000) < np.tile([0.3, 0.6], 2000)
    data = pl.DataFrame({"sex": [*"FM"] * 2000, "approved": approved})
    funded = approved * rng.integers(5000, 20_000, 4000)
    status, phase = (
        np.where(approved ^ (rng.random(4000) < wrong), "open", "closed") for wrong in (0, 0.011)
    )
    return data.with_columns(funded=funded, paid=funded.clip(20), status=status, phase=phase)


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"weight": "funded"}, "weight_decides"),
        ({"weight": "paid"}, "weight_decides"),
        ({"control": "phase"}, "control_decides"),
        ({"control": "status"}, "control_decides"),
        ({"control": "funded"}, "control_decides"),
    ],
)
def test_a_weight_or_a_control_may_be_the_outcome(settings, code):
    audit = fr.audit(loans(), group="sex", decision="approved", reference="M", **settings)
    assert code in held_back(audit)
    (doubt,) = (caveat for caveat in audit.caveats if caveat.code == code)
    assert doubt.figure.estimate == approx(0.5, abs=0.04)


def test_the_same_scores_in_both_groups_pass_only_as_matched_cases():
    scores = alike(300)["score"].to_numpy().repeat(2)
    data = {"sex": [*"FM"] * 300, "score": scores, "cv": np.arange(300).repeat(2)}
    settings = SCORED | {"threshold": None}
    assert figure(fr.audit(data, **settings), "same_scores") is None
    assert passes(fr.audit(data, **settings, person="cv"))


def test_one_group_is_flagged_far_more_often():
    rows, names = (("F", 5000, 600), ("M", 5000, 90)), ("sex", "n", "flagged")
    audit = summary(*rows, names=names, favorable="no")
    assert figure(audit, "adverse_gap") == 6.7
    assert "about 6.7 times as often for sex “F” as for sex “M”" in fr.certify(audit).to_html()
    for limit, verdict in ((2, "outside"), (7, "inconclusive"), (10, "within")):
        audit = summary(*rows, names=names, favorable="no", max_adverse_ratio=limit)
        (found,) = audit.comparisons[0].other_findings
        assert (audit.verdict, found.limit, found.estimate) == (verdict, limit, approx(600 / 90))
        assert (found.pvalue < 0.05) == (verdict == "within")
    assert passes(summary(("F", 500, 12), ("M", 500, 4), names=names, favorable="no"))


def test_equal_rates_beside_unequal_errors():
    rows = [("F", 1, 1, 510), ("F", 0, 1, 490), ("F", 1, 0, 490), ("F", 0, 0, 510)]
    rows += [("M", 1, 1, 940), ("M", 0, 1, 60), ("M", 1, 0, 60), ("M", 0, 0, 940)]
    given = {"names": ("sex", "approved", "repaid"), "label": "repaid", "reference": "M"}
    assert figure(counted(rows, **given), "error_gap") == 0.43
    assert counted(rows, **given, max_error_gap=0.1).verdict == "outside"
    assert counted(rows, **given, dismiss="error_gap").verdict == "within"


def cvs(moved, noise, repeats=1, **columns):
    rng, cases = np.random.default_rng(0), 2000
    shift = np.outer(rng.choice([-0.5, 0.5], cases) * moved, [-1, 1]) + rng.normal(
        50, 11, (cases, 1)
    )
    scores = shift.ravel().repeat(repeats) + rng.normal(0, noise, 2 * cases * repeats)
    names = np.tile(np.repeat([*"AB"], repeats), cases)
    data = {"cv": np.arange(cases).repeat(2 * repeats), "name": names, "score": scores.clip(0, 100)}
    settings = {"score_range": (0, 100), "threshold": 50, "lower_is_better": False}
    return fr.audit(
        data | columns, group="name", score="score", person="cv", max_distance=2, **settings
    )


def test_matched_cases_that_move_both_ways():
    gap, flips = cvs(8, 0).record.open_doubts
    assert (gap.code, gap.figure.estimate, flips.code) == ("paired_gap", 8, "decisions_flip")
    assert flips.figure.estimate == approx(2 * stats.norm.cdf(4 / 11) - 1, abs=0.03)
    assert passes(cvs(1, 0)) and passes(cvs(0, 6, repeats=3))


def test_cases_that_move_too_far_to_be_alike_show_by_their_other_columns():
    shared = {"years": np.arange(2000).repeat(2) % 30}
    assert held_back(cvs(22, 0, **shared)) == ["paired_gap", "decisions_flip"]


def test_couples_are_not_matched_cases():
    data = alike().with_columns(home=pl.int_range(4000) // 2)
    assert passes(fr.audit(data, **SCORED, person="home"))


@pytest.mark.parametrize("language", ["en", "de", "es", "fr"])
def test_a_doubt_is_certified_and_recomputed(language, tmp_path):
    data = pl.DataFrame([*EVEN, (None, 0, 1200)], schema=["sex", "hired", "n"], orient="row")
    audit = fr.audit(data, group="sex", decision="hired", count="n")
    path = fr.certify(audit, language=language).save(tmp_path / "c.json", tmp_path / "c.html")
    assert fr.delivery.verify(path, data=data).recomputed


def test_a_figure_that_a_few_people_decide_is_withheld():
    rows = [("F", 1, 300), ("F", 0, 300)]
    near = next(
        table
        for hired in range(326, 380)
        if held_back(
            counted(table := [*rows, ("M", 1, hired), ("M", 0, 600 - hired), (None, 0, 2)])
        )
    )
    assert figure(counted(near), "unknown_decide") is None
