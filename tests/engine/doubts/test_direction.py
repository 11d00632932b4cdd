"""Which side is favorable, and in which units."""

import numpy as np
import polars as pl
import pytest

import fairreport as fr
from fairreport.errors import InputError
from fairreport.report.wording.scope import reading_statement
from fairreport.stats.predictability import auc
from tests.engine.doubts.tables import SCORED, alike, codes, held_back, ratio, summary
from tests.tools import fairreport, pdf_text, squeezed


def decided(name, **settings):
    data = {"sex": [*"FFMM"], name: ["yes", "no"] * 2, "n": [950, 50, 910, 90]}
    return fr.audit(data, group="sex", decision=name, count="n", **settings)


def test_a_summary_table_that_counts_rejections():
    rows, names = (("F", 1000, 950), ("M", 1000, 910)), ("sex", "applied", "rejected")
    assert held_back(summary(*rows, names=names)) == ["decision_name"]
    assert ratio(summary(*rows, names=names, favorable="no")) == 0.556
    with pytest.raises(InputError, match="favorable"):
        summary(*rows, names=names, favorable="hired")


def test_auc_agrees_with_scikit_learn():
    from sklearn.metrics import roc_auc_score

    data = alike().with_columns(pl.col("score").round(1)).sort("score")
    scores, labels = data["score"].to_numpy(), data["repaid"].to_numpy() + 0.0
    assert auc(scores, labels, 1 - labels) == pytest.approx(roc_auc_score(labels, scores))


def test_a_score_that_runs_against_its_labels():
    data = alike().with_columns(score=1 - pl.col("score"))
    assert held_back(fr.audit(data, **SCORED, label="repaid")) == ["against_labels"]
    assert fr.audit(data, **SCORED, label="repaid", lower_is_better=True).verdict == "within"


def test_a_label_that_is_stated_against_its_scores():
    data, settings = alike().rename({"repaid": "two_year_recid"}), {"label": "two_year_recid"}
    settings["favorable_label"] = 0
    assert held_back(fr.audit(data, **SCORED, **settings)) == ["against_labels"]
    assert fr.audit(data, **SCORED, **settings, lower_is_better=True).verdict == "within"
    assert fr.audit(data, **SCORED, **settings, lower_is_better=False).verdict == "within"


def test_labels_that_are_noise_seldom_raise_a_doubt():
    def noisy(seed):
        return alike(60, seed).with_columns(
            repaid=np.random.default_rng(seed + 999).random(60) < 0.5
        )

    assert (
        sum(bool(held_back(fr.audit(noisy(n), **SCORED, label="repaid"))) for n in range(60)) <= 2
    )


@pytest.mark.parametrize(
    ("decision", "cutoff", "doubts"),
    [
        (pl.col("score") < 0.5, 0.5, ["against_decisions"]),
        (pl.col("score") > 0.2, 0.8, ["against_cutoff"]),
        (pl.col("score") > 0.45, 0.5, []),
    ],
)
def test_decisions_against_the_cutoff(decision, cutoff, doubts):
    audit = fr.audit(
        alike().with_columns(d=decision),
        **SCORED | {"threshold": cutoff},
        decision="d",
        favorable=True,
    )
    assert held_back(audit) == doubts


def test_decisions_against_the_labels():
    data = alike().with_columns(d=pl.col("score") < 0.5)
    audit = fr.audit(data, group="sex", decision="d", label="repaid")
    assert held_back(audit) == ["decisions_against_labels"]


@pytest.mark.parametrize("limit", [5, 0.5])
def test_percentages_against_a_limit_in_points(limit):
    data = {"sex": ["F", "M"] * 2000, "score": ["48%", "70%", "44%", "70%"] * 1000}
    audit = fr.audit(data, group="sex", score="score", max_distance=limit, score_range=(0, 100))
    assert held_back(audit) == ["narrow_scores"]


@pytest.mark.parametrize(
    ("scale", "settings", "doubts"),
    [
        (0.01, {"max_distance": 0.05}, []),
        (0.01, {"max_distance": 0.001}, []),
        (1, {"max_distance": 0.1, "score_range": (0, 100)}, []),
        (9e4, {"max_distance": 5000, "score_range": (0, 1e6)}, []),
        (1, {"max_distance": 1}, ["limit_spans_range"]),
        (0, {"max_distance": 0.05}, ["constant_scores"]),
    ],
)
def test_ranges_and_limits(scale, settings, doubts):
    audit = fr.audit(
        alike().with_columns(pl.col("score") * scale), group="sex", score="score", **settings
    )
    assert held_back(audit) == doubts


@pytest.mark.parametrize(("short", "cutoff"), [(0.1 + 0.7, 0.8), (float(np.float32(0.7)), 0.7)])
@pytest.mark.parametrize(("people", "code"), [(3, "near_cutoff"), (900, "cutoff_decides")])
def test_scores_that_miss_the_cutoff_by_arithmetic(short, cutoff, people, code):
    data = {"sex": [*"FFMMM"], "score": [0.1, 0.9, 0.1, short, 0.9]}
    data["n"] = [1000, 1000, 1000 - people, people, 1000]
    settings = {"group": "sex", "score": "score", "count": "n"}
    audit = fr.audit(data, **settings, threshold=cutoff)
    assert (audit.caveats[0].code, audit.caveats[0].count) == (code, people)
    assert (audit.verdict == "within") == (code == "near_cutoff")
    assert code not in codes(fr.audit(data, **settings, threshold=short))


def test_several_favorable_values(audit):
    rows = "g,d,n\nA,1,6000\nA,2,2000\nA,3,2000\nB,1,7900\nB,2,100\nB,3,2000\n"
    record = audit(rows, decision="d", count="n", favorable=[1, 2])
    assert record.comparisons[0].impact_ratio.estimate == 1
    assert record.outcome.favorable == "1, 2 (unfavorable: 3)"
    assert (
        reading_statement(record)
        == "The decision is favorable where d is “1” or “2”. Unfavorable: 3."
    )


def test_a_slip_in_one_of_several_favorable_values():
    data = {"sex": ["F", "M"] * 30, "d": ["approved", "referred", "denied"] * 20}
    with pytest.raises(InputError, match="looks like the favorable value"):
        fr.audit(data, group="sex", decision="d", favorable=["approved", "refered"])


@pytest.mark.parametrize("role", ["score", "decision", "label", "count", "total", "selected", "by"])
def test_a_role_given_twice(command, role):
    with pytest.raises(InputError, match=f'`{role}` is given as "a", "b"'):
        command("audit", "data.csv", "--group", "g", f"--{role}", "a", f"--{role}", "b")


def test_a_dismissed_doubt_is_printed_and_verifies(tmp_path):
    audit = decided("rejected", dismiss="decision_name")
    assert audit.verdict is fr.Verdict.WITHIN
    assert "dismissed it: The audit took a yes in “rejected”" in fr.certify(audit).to_html()
    assert "--favorable" not in audit._repr_mimebundle_()["text/html"]
    assert "--favorable" in decided("rejected")._repr_mimebundle_()["text/html"]
    assert fr.load(fr.certify(audit).save(tmp_path / "c.json")).audit == audit
    with pytest.raises(InputError, match="The doubts are"):
        decided("rejected", dismiss="everything")


def test_a_doubt_holds_back_every_stratum():
    data = alike().with_columns(score=1 - pl.col("score"), job=pl.int_range(4000) // 2000)
    audit = fr.audit(data, **SCORED, label="repaid", by="job")
    assert {stratum.audit.verdict for stratum in audit.record.strata} == {"inconclusive"}


def test_what_was_understood_comes_first(tmp_path):
    data = alike().select("sex", decile_score=(10 * pl.col("score")).ceil())
    data.write_csv(tmp_path / "d.csv")
    flags = ["--score", "decile_score", "--group", "sex", "--threshold", 4, "--lower-is-better"]
    done = fairreport("audit", "d.csv", *flags, "-o", "c.pdf", cwd=tmp_path)
    page_one = pdf_text((tmp_path / "c.pdf").read_bytes(), "-l", "1", "-raw")
    facts = "Better for a person Lower “decile_score” Favorable outcome “decile_score” of 4 or less"
    for text in (done.stdout, page_one):
        shown = squeezed(text).casefold()
        assert shown.index(squeezed(facts).casefold()) < shown.index("withinthelimit")
