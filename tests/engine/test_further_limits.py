"""Proved bounds, scores with no upper end, categories, and the paper's own criteria."""

import json
from functools import cache

import numpy as np
import polars as pl
import pytest
from pytest import approx

import fairreport as fr
from fairreport.errors import InputError
from fairreport.report.sections.method import all_caveats
from fairreport.report.sections.verdict import verdict_sentence
from tests.engine.pages import all_pages, on_screen, page_one
from tests.oracle import contradictions
from tests.tools import squeezed

ADULT = {"score": "score", "group": "sex", "reference": "Male"}
PAY = {"score": "pay", "group": "g", "reference": "a", "trim": 0.05}
PAY["dismiss"] = "same_scores"  # One group's pay is a multiple of the other's.


@cache
def pay(**factors):
    """Make groups of the same people, with their pay multiplied by each group's factor."""
    rng = np.random.default_rng(0)
    amounts, weights = rng.lognormal(7, 0.6, 6000), rng.integers(1, 4, 6000)
    parts = [
        pl.DataFrame({"g": name, "pay": amounts * factor, "w": weights, "job": weights % 2})
        for name, factor in {"a": 1, **factors}.items()
    ]
    return pl.concat(parts)


def audited(data, **settings):
    audit = fr.audit(data, **settings)
    assert not list(contradictions(audit.record))
    return audit


@pytest.mark.parametrize(
    ("method", "limit", "verdict", "said"),
    [
        ("guarded", 0.08, "within", "also within the limit by a bound that is proved"),
        ("guarded", 0.078, "within", "proved for every distribution does not confirm it"),
        ("proved", 0.08, "within", "The bounds on the distance are proved"),
        ("proved", 0.078, "inconclusive", None),
        ("proved", 0.05, "outside", None),
    ],
)
def test_the_proved_bound(adult, method, limit, verdict, said):
    audit = audited(adult, **ADULT, method=method, max_distance=limit)
    notes = " ".join(all_caveats(audit.record).items)
    assert audit.verdict == verdict and (
        said in all_pages(audit) if said else " proved" not in notes
    )
    assert audit.comparisons[0].distance.proved_bound == approx(0.079282, abs=1e-6)


@pytest.mark.parametrize("design", [{}, {"weight": "w"}, {"control": "job"}])
@pytest.mark.parametrize(
    ("factor", "verdict"), [(1.01, "within"), (1.05, "inconclusive"), (1 / 1.12, "outside")]
)
def test_a_percentage_means_what_it_says(factor, verdict, design):
    audit = audited(pay(b=factor), **PAY, **design, scale="log", max_distance="5%")
    found = audit.comparisons[0].distance
    assert audit.verdict == verdict and found.estimate == approx(max(factor, 1 / factor) - 1)
    assert (found.tails.lowest, found.tails.highest) == approx((factor - 1,) * 2)


def test_no_cap_decides_a_trimmed_verdict():
    caps = [None, (0, 15_000), (0, 1e6)]
    audits = [audited(pay(b=1.01), **PAY, max_distance=60, score_range=cap) for cap in caps]
    assert {(a.verdict, a.comparisons[0].distance.bounds) for a in audits} == {
        ("within", audits[0].comparisons[0].distance.bounds)
    }
    untrimmed = audited(pay(b=1.01), **PAY | {"trim": 0}, max_distance=60)
    assert untrimmed.verdict == "inconclusive" and "were not stated" in all_pages(untrimmed)
    assert "set trim (--trim)" in on_screen(untrimmed)


def test_whole_weights_give_the_estimate_of_repeated_rows():
    rows = pay(b=1.2).with_columns(pl.col("w").shuffle(1))
    weighted, repeated = (audited(rows, **PAY, **{role: "w"}) for role in ("weight", "count"))
    one, other = (audit.comparisons[0].distance for audit in (weighted, repeated))
    assert one.estimate == approx(other.estimate) and one.bounds.high > other.bounds.high


def test_page_one_has_the_ranks_the_tails_and_the_unit():
    amounts = np.sort(pay().get_column("pay").to_numpy())
    rows = {
        "g": [*"ab"] * 6000,
        "pay": np.c_[amounts, amounts + 900 * (np.arange(6000) >= 5700)].ravel(),
    }
    audit = audited(rows, **PAY, max_distance=60, unit="€")
    text = page_one(audit)
    assert audit.verdict == "within"
    assert squeezed("leaves out the lowest and the highest 5% of each group") in text
    assert squeezed("(extremes €0, +€900)") in text and squeezed("the limit is €60") in text
    assert "by about €900, which is beyond the limit" in verdict_sentence(audit.record)


def test_too_few_people_for_the_trim():
    audit = audited(pay(b=1).group_by("g").head(60), **PAY, max_distance=1e6)
    assert (
        audit.verdict == "inconclusive"
        and "A pass needs more people, a larger trim" in all_pages(audit)
    )


def test_percentages_compound_between_pairs():
    rows = pay(b=1.3, c=1 / 1.3).with_columns(
        pl.col("pay") ** 0.01
        * pl.col("g").replace_strict({"a": 1.0, "b": 1.3, "c": 1 / 1.3}) ** 0.99
    )
    settings = PAY | {"scale": "log", "max_distance": 0.65}
    named = audited(rows, **settings)
    (caveat,) = (caveat for caveat in named.caveats if caveat.code == "other_pair_distance")
    assert named.verdict == "within" and caveat.value == approx(0.69)
    decided = rows.with_columns(ok=(pl.int_range(pl.len()) % 100 < 50 + (pl.col("g") == "a")))
    picked = audited(decided, **settings | {"reference": None}, decision="ok")
    assert picked.attributes[0].reference == "a" and picked.verdict == "outside"


def tiers(a, b, names=("approve", "deny", "refer")):
    return {"g": ["a"] * len(a) + ["b"] * len(b), "tier": [*names] * 2, "n": [*a, *b]}


TIERS = {"group": "g", "decision": "tier", "count": "n", "reference": "a"}


def test_the_same_approvals_can_hide_a_gap_in_denials():
    rows = tiers([6000, 1000, 3000], [6000, 2500, 1500])
    plain = audited(rows, **TIERS, favorable="approve")
    assert plain.verdict == "within" and plain.comparisons[0].variation.estimate == approx(0.15)
    assert plain.attributes[0].group("b").categories == (6000, 2500, 1500) and "25.0%" in all_pages(
        plain
    )
    assert (
        audited(rows, **TIERS, favorable="approve", max_total_variation=0.05).verdict == "outside"
    )
    assert "“deny”: 25.0% for g “b” and 10.0%" in verdict_sentence(plain.record)
    assert "Look into what this pass leaves out" in all_pages(plain)
    appendix = all_pages(plain).partition("Technical appendix")[2]
    assert "0.425" in appendix  # The balanced error rate, (1 - 0.15) / 2.
    assert "total_variation" in plain.to_frame()["measure"]


@pytest.mark.parametrize("names", [("gold", "silver", "bronze"), (1, 2, 3)])
def test_tiers_need_no_favorable_one(names):
    audit = audited(tiers([3000] * 3, [2950, 3000, 3050], names), **TIERS, max_total_variation=0.03)
    assert audit.verdict == "within" and audit.comparisons[0].impact_ratio.limit is None
    assert "None is taken as favorable" in all_pages(audit)


@pytest.mark.parametrize("favorable", [None, "no"])
def test_yes_and_no_are_two_categories(favorable):
    rows = tiers([900, 100], [800, 200], ("Yes", "no"))
    audit = audited(rows, **TIERS, max_total_variation=0.2, favorable=favorable)
    assert audit.record.outcome.categories == ("no", "yes")
    assert audit.attributes[0].group("b").categories == (200, 800)


def test_every_pair_counts_for_categories():
    rows = {
        "g": [*"aaabbbccc"],
        "tier": [*"xyz"] * 3,
        "n": [5100, 2450, 2450, 5000, 2000, 3000, 5000, 3000, 2000],
    }
    audit = audited(rows, **TIERS | {"reference": None}, favorable="x", max_total_variation=0.075)
    assert audit.verdict == "outside" and audit.record.other_pairs[0].variation.estimate == approx(
        0.1
    )


@pytest.mark.parametrize(
    ("limit", "verdict"), [(0.45, "within"), (0.46, "inconclusive"), (0.47, "outside")]
)
@pytest.mark.parametrize("reference", ["Male", "Female"])
def test_a_limit_on_the_balanced_error_rate(adult, limit, verdict, reference):
    given = ADULT | {"reference": reference, "threshold": 0.5, "min_impact_ratio": 0.3}
    audit = audited(adult, **given, min_ber=limit)
    (found,) = audit.comparisons[0].other_findings
    assert audit.verdict == verdict and min(found.estimate, 1 - found.estimate) == approx(
        0.461210, abs=1e-6
    )


@pytest.mark.parametrize("design", [{}, {"weight": "age"}])
def test_the_one_sided_rule(adult, design):
    given = ADULT | design | {"threshold": 0.5, "one_sided": True}
    favored = audited(adult, **given | {"reference": "Female"})
    assert favored.verdict == "within" and "The ratio has no upper limit" in all_pages(favored)
    assert audited(adult, **given).verdict == "outside"
    assert (
        audited(adult, **given | {"reference": "Female", "one_sided": False}).verdict == "outside"
    )


def test_the_oracle_catches_edited_categories(tmp_path):
    audit = fr.audit(tiers([600, 100, 300], [600, 250, 150]), **TIERS, favorable="approve")
    record = json.loads(fr.certify(audit).to_json())
    record["audit"]["attributes"][0]["groups"][1]["categories"] = [600, 100, 300]
    (tmp_path / "c.json").write_text(json.dumps(record))
    (problem,) = contradictions(fr.load(tmp_path / "c.json").record.audit)
    assert "total variation does not follow" in problem


def test_flags_and_recomputing(command, tmp_path):
    pay(b=1.01).write_csv(tmp_path / "pay.csv")
    flags = "--score pay --group g --reference a --trim 5% --scale log --max-distance 5% --unit €"
    command("audit", tmp_path / "pay.csv", *flags.split(), "-o", tmp_path / "c.json")
    assert fr.load(tmp_path / "c.json").audit.policy.max_distance == 0.05
    assert fr.delivery.verify(tmp_path / "c.json", data=tmp_path / "pay.csv").recomputed


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_distance": "5%"}, "pass scale='log'"),
        ({"scale": "log", "max_distance": 5}, "Write 5% or 0.05"),
        ({"scale": "log", "score_range": (0, 1e6)}, "must start above 0"),
        ({"scale": "log", "score": "job"}, "of them are not, the lowest being 0"),
        ({"method": "proved"}, "Leave out .?trim"),
        ({"method": "proved", "trim": 0, "p": 2}, "Leave out .?p"),
        ({"method": "proved", "trim": 0}, "needs the range"),
        ({"method": "proved", "trim": 0, "weight": "w"}, "cannot be used with .?weight"),
        ({"max_total_variation": 0.1}, "categories of a"),
        ({"min_ber": 0.4}, "limit on outcomes"),
        ({"one_sided": True, "reference": None}, "fixed in advance"),
        ({"unit": "a\u202eb"}, "short word or sign"),
    ],
)
def test_what_cannot_be_measured_is_refused_by_name(settings, message):
    with pytest.raises(InputError, match=message.replace("'", ".")):
        fr.audit(pay(b=1), **PAY | settings)
