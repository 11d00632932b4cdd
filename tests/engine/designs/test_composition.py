"""Every combination of designs with every feature: it works, or the one table says why not."""

from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy.special import expit

import fairreport as fr
from fairreport.errors import InputError
from fairreport.settings.columns import CLASHES
from scripts.designs_matrix import matrix

ROOT = Path(__file__).parents[3]
DESIGNS = {
    "weight": "w",
    "person": "id",
    "control": ["tier", "income"],
    "group_probabilities": {"race": {"A": "pr_a", "B": "pr_b"}},
    "ranked_within": "vacancy",
}
*_OF_PEOPLE, LISTS = DESIGNS
EVERY = [some for size in range(1, 5) for some in combinations(_OF_PEOPLE, size)]
EVERY += [(LISTS,), *((name, LISTS) for name in _OF_PEOPLE)]
every_combination = pytest.mark.parametrize("designs", EVERY, ids="+".join)
SCORED = {"score": "score", "threshold": 0.5, "max_distance": 0.05}


@cache
def applicants():
    """Make applicants where `penalty` alone costs A 0.9 in log-odds, only in the later year."""
    rng, people = np.random.default_rng(0), 2500
    chance = rng.beta(0.08, 0.16, people)
    is_a = rng.random(people) < chance
    rows = np.repeat(np.arange(people), rng.integers(1, 4, people))
    income, size = rng.normal(size=people)[rows], len(rows)
    merit = 0.6 * income + rng.normal(0, 0.6, size)
    repaid, penalty = rng.random(size) < expit(3 * merit), -0.9 * is_a[rows]
    score, year = expit(merit + penalty).round(4), rng.choice([2025, 2026], people)[rows]
    return pl.DataFrame(
        {
            "id": rows,
            "race": np.where(is_a, "A", "B")[rows],
            "pr_a": chance[rows],
            "pr_b": 1 - chance[rows],
            "w": rng.lognormal(0, 0.3, people)[rows],
            "tier": rng.choice(["x", "y"], people)[rows],
            "income": np.exp(10 + income),
            "job": rng.choice(["clerk", "driver"], people)[rows],
            "year": year,
            "merit": merit,
            "penalty": penalty,
            "score": score,
            "even": expit(merit),
            "worsening": np.where(year == 2026, score, expit(merit)),
            "repaid": repaid,
            "screened": score > 0.3,
            "offered": score > 0.5,
            "action": np.select([score > 0.6, score > 0.4], ["approve", "refer"], "deny"),
            "one": 1,
            "vacancy": 2 * rng.integers(75, size=size) + (year == 2026),
            "cost": expit(merit) + rng.uniform(-0.1, 0.1, size),
            "scaled": 2 * score * np.exp(-penalty),
            "divisor": 2 * np.exp(-penalty),
            "blurred": np.where(is_a[rows], rng.random(size), score),
        }
    )


def settings(designs):
    known = {} if "group_probabilities" in designs else {"group": "race"}
    return {"reference": "B", **known, **{name: DESIGNS[name] for name in designs}}


def audit(designs, **more):
    return fr.audit(applicants(), **settings(designs), **SCORED | more)


def distance_and_ratio(**more):
    def check(designs):
        found = audit(designs, **more)
        assert [finding.verdict for finding in found.comparisons[0].findings[:2]] == ["outside"] * 2
        assert audit(designs, score="even", **more).verdict != "outside"
        return found

    return check


def labels(designs):
    found = audit(designs, label="repaid", max_error_gap=0.05, max_label_distance=0.05)
    verdicts = {finding.measure: finding.verdict for finding in found.comparisons[0].label_findings}
    assert verdicts["wrong_denials"] == verdicts["distance_favorable_label"] == "outside"
    return found


def limited(measure, **more):
    def check(designs):
        found = audit(designs, **more)
        verdicts = {f.measure: f.verdict for f in found.comparisons[0].limited_findings}
        assert verdicts[measure] == "outside"
        return found

    return check


def relative_to(designs):
    found = audit(designs, score="scaled", relative_to="divisor", score_range=(0, 1))
    assert found.comparisons[0].distance.verdict == "outside"
    expected = audit(designs).comparisons[0].distance.estimate
    assert found.comparisons[0].distance.estimate == approx(expected)
    return found


def categories(designs):
    given = {"decision": "action", "favorable": "approve", **settings(designs)}
    assert fr.audit(applicants(), **given).comparisons[0].variation.estimate > 0.1
    found = fr.audit(applicants(), **given, max_total_variation=0.1)
    assert found.comparisons[0].variation.verdict == "outside"
    return found


def every_cutoff(designs):
    found = audit(designs, every_cutoff=True)
    ratios, own = found.comparisons[0].cutoff_ratios, found.comparisons[0].impact_ratio
    (chosen,) = (ratio for ratio in ratios if ratio.cutoff == 0.5)
    assert len(ratios) > 10 and chosen.estimate == approx(own.estimate)
    assert chosen.interval.low <= own.interval.low < own.interval.high < chosen.interval.high < 1
    return found


def by(designs):
    found = audit(designs, by="job")
    assert [stratum.audit.verdict for stratum in found.record.strata] == ["outside"] * 2
    return found


def stages(designs):
    found = fr.audit_stages(applicants(), **settings(designs), stage=["screened", "offered"])
    assert [stage.comparisons[0].impact_ratio.interval.high < 1 for stage in found.values()] == [
        1,
        1,
    ]
    return found


def plan(designs):
    few, many = (
        fr.plan(rows, **settings(designs), **SCORED)
        for rows in (applicants().filter(pl.col("id") < 150), applicants())
    )
    assert few.chance < 0.5 < 0.7 < many.chance and many.max_distance < few.max_distance / 2


def compare(designs):
    given = {"label": "repaid", "threshold": 0.5, **settings(designs)}
    assert fr.compare(applicants(), scores=["even", "score"], **given).recommended is None
    found = fr.compare(applicants(), scores=["score", "even"], **given)
    assert found.recommended == "even"
    return found


def explain(designs):
    found = fr.explain(
        applicants(), contributions=["merit", "penalty"], **settings(designs), **SCORED
    )
    merit, penalty = found.record.gaps[0].parts
    assert merit.low < 0 < merit.high and penalty.low <= -0.9 <= penalty.high < -0.5
    return found


def trend(designs):
    given = {"over": "year", **settings(designs), **SCORED}
    once = applicants().unique("id", maintain_order=True, keep="first")
    assert not fr.trend(applicants() if "person" in designs else once, **given).moved
    found = fr.trend(applicants(), **given | {"score": "worsening"})
    assert found.moved
    return found


def repair_curve(designs):
    shuffled = applicants().sample(fraction=1, shuffle=True, seed=0)
    again = fr.repair.repair_curve(shuffled, **settings(designs), **SCORED, amounts=[])
    found = audit(designs, what_if_repair=True)
    before, *_, after = (
        step.comparisons[0].distance.estimate for step in found.record.repair.steps
    )
    assert before > 0.12 and after < 0.045
    assert again.steps[-1].comparisons[0].distance.estimate == approx(after)
    return found


FEATURES = {
    "p": distance_and_ratio(p=2),
    "trim": distance_and_ratio(trim=0.05),
    "log scale": distance_and_ratio(scale="log", score_range=(0.001, 1)),
    "clt": distance_and_ratio(method="clt"),
    "top": distance_and_ratio(top="40%", threshold=None),
    "relative_to": relative_to,
    "amounts": limited("mean_error", label="cost", max_bias_gap=0.05),
    "auc": limited("auc", score="blurred", label="repaid", max_auc_gap=0.05),
    "error ratio": limited("wrong_denials_ratio", label="repaid", max_error_ratio=1.25),
    **{check.__name__: check for check in (labels, categories, every_cutoff, by, stages, plan)},
    **{check.__name__: check for check in (compare, explain, trend, repair_curve)},
}


# These have quick tests of their own under most designs.
_SLOW = "top", "relative_to", "amounts", "auc", "error ratio"
_QUICK = ("person",), tuple(_OF_PEOPLE)


@pytest.mark.parametrize(
    "feature", [pytest.param(name, marks=[pytest.mark.slow] * (name in _SLOW)) for name in FEATURES]
)
@pytest.mark.parametrize(
    "designs",
    [pytest.param(some, marks=[pytest.mark.slow] * (some not in _QUICK)) for some in EVERY],
    ids="+".join,
)
def test_a_feature_finds_the_planted_gap_and_is_certified(designs, feature, tmp_path):
    if LISTS in designs and feature in ("plan", "compare", "explain", "repair_curve"):
        with pytest.raises(InputError, match=LISTS):
            FEATURES[feature](designs)
    elif found := FEATURES[feature](designs):
        path = fr.certify(found).save(tmp_path / "c.json", tmp_path / "c.html")
        check = fr.delivery.verify(path, data=applicants()).recomputed
        assert check, check.message


ASKING = {
    "count": ({"count": "one"}, None),
    "total": ({"total": "one", "selected": "offered", "score": None, "max_distance": None}, None),
    "proved": ({"method": "proved"}, None),
    "selection_tests": ({"selection_tests": True}, lambda a: a.comparisons[0].selection),
    "what_if_repair": ({"what_if_repair": True}, lambda a: a.repair),
    "profile": ({"profile": "nyc-ll144"}, lambda a: a.ll144),
    "best_cutoff_error_rate": ({}, lambda a: a.comparisons[0].best_cutoff_error_rate),
    "unknown_range": ({}, lambda a: a.comparisons[0].unknown_range),
}


@every_combination
@pytest.mark.parametrize("feature", CLASHES)
@pytest.mark.slow
def test_a_clash_is_refused_or_left_out_by_name_as_the_table_says(designs, feature):
    (asked, section), clash = ASKING[feature], CLASHES[feature]
    hidden = pl.when(pl.col("id") % 50 > 0).then(pl.col("race", "pr_a", "pr_b"))
    rows = applicants().head(800).with_columns(hidden, pl.col("offered").cast(int))
    given = settings(designs) | SCORED | asked
    clashes = bool(set(designs) & set(clash.designs))
    if clashes and clash.refused:
        with pytest.raises(InputError, match=f"cannot be used with .*{clash.why}"):
            fr.audit(rows, **given)
        return
    record = fr.audit(rows, **given).record
    assert (feature in record.design.left_out) == clashes
    assert section is None or bool(section(record)) != clashes


def test_the_docs_show_the_table():
    assert matrix() in (ROOT / "docs" / "designs.md").read_text("utf-8")
