"""What group probabilities can hide: a share of a gap, a catch-all group and blanks."""

import numpy as np
import polars as pl
import pytest

import fairreport as fr
from tests.engine.pages import all_pages, page_one
from tests.oracle import contradictions
from tests.tools import squeezed

SETTINGS = {"group_probabilities": {"race": {"A": "a", "B": "b"}}, "reference": "B"}
SCORED = SETTINGS | {"score": "score", "threshold": 0.5, "lower_is_better": False}


def people(rows=20_000, gap=0.02, seed=0, overconfidence=1):
    rng = np.random.default_rng(seed)
    chance = rng.beta(0.2, 0.6, rows)
    in_a = rng.random(rows) < chance
    stated = chance**overconfidence / (chance**overconfidence + (1 - chance) ** overconfidence)
    score = rng.uniform(0.2, 0.9, rows) - gap * in_a
    repaid = rng.random(rows) < score
    return pl.DataFrame(
        {"a": stated, "b": 1 - stated, "in_a": in_a, "score": score, "repaid": repaid}
    )


def test_the_far_bound_is_that_of_the_gap_over_three_quarters():
    limits = {"max_distance": 0.05, "label": "repaid", "max_error_gap": 0.2, "min_ber": 0.4}
    plain, allowed = (
        fr.audit(people(gap=0.05), **SCORED, **limits, **more).comparisons[0]
        for more in ({"proxy_allowance": 0}, {})
    )
    was, now = plain.distance.bounds, allowed.distance.bounds
    assert (now.low, now.high) == pytest.approx((was.low, was.high / 0.75))
    was, now = plain.impact_ratio.bounds, allowed.impact_ratio.bounds
    assert (1 - now.low, now.high) == pytest.approx(((1 - was.low) / 0.75, was.high))
    for was, now in zip(plain.named_findings, allowed.named_findings, strict=True):
        ends = [[abs(end - f.kind.parity) for _, end in f.interval] for f in (was, now)]
        assert max(ends[1]) == pytest.approx(max(ends[0]) / 0.75)
    assert allowed.distance.estimate == plain.distance.estimate


def test_a_ratio_is_widened_alike_whichever_group_is_the_reference():
    one, other = (
        fr.audit(people(gap=0.05), **SCORED | {"reference": name}).comparisons[0].impact_ratio
        for name in "AB"
    )
    assert one.bounds.high == pytest.approx(1 / other.bounds.low)


def test_overconfident_probabilities_do_not_pass_a_gap_beyond_the_limit():
    rows = people(100_000, gap=0.052, overconfidence=3)
    assert fr.audit(rows, score="score", max_distance=0.05, **SETTINGS).verdict == "inconclusive"
    trusting = fr.audit(rows, score="score", max_distance=0.05, proxy_allowance=0, **SETTINGS)
    assert trusting.verdict == "within"


@pytest.mark.parametrize("blanks", [0, 100])
@pytest.mark.parametrize(
    "more",
    [
        {},
        {"reference": None},
        {"min_impact_ratio": 0.86},
        {"min_ber": 0.45, "max_distance": None},
        {"label": "repaid", "max_error_gap": 0.11, "max_distance": None},
        {"reference": "A", "one_sided": True, "max_distance": None},
    ],
    ids=str,
)
def test_a_pass_states_the_largest_allowance_that_it_survives(more, blanks):
    settings = SCORED | {"max_distance": 0.05} | more
    rows = people().with_columns(score=pl.when(pl.int_range(pl.len()) >= blanks).then("score"))
    audit = fr.audit(rows, **settings)
    most = audit.record.design.largest_allowance
    assert audit.verdict == "within" and list(contradictions(audit.record)) == []
    verdicts = [fr.audit(rows, **settings, proxy_allowance=most + s).verdict for s in (0, 2e-4)]
    assert verdicts == ["within", "inconclusive"]
    said = f"hide 25% of a gap. The verdict would hold up to {int(100 * most + 1e-9)}%."
    assert said in all_pages(audit) and squeezed("hides at most 25% of a gap") in page_one(audit)


def test_groups_that_are_certain_need_no_allowance():
    rows = people().with_columns(a=pl.col("in_a") * 1.0, b=1 - pl.col("in_a") * 1.0)
    named = {"group_probabilities": {"race": {"Other": "a", "B": "b"}}}
    audit = fr.audit(rows, **SCORED | named, max_distance=0.03)
    assert audit.verdict == "within" and audit.record.design.allowance is None


@pytest.mark.parametrize("name", ["Other", "Multiracial", "two or more races", "mult_other"])
def test_a_catch_all_group_is_not_within_and_is_never_picked_as_the_reference(name):
    settings = {"group_probabilities": {"race": {name: "a", "B": "b"}}, "reference": None}
    audit = fr.audit(people(gap=-0.01), **SCORED | settings, max_distance=0.05)
    assert audit.verdict == "inconclusive" and audit.attributes[0].reference == "B"
    assert {finding.reason for finding in audit.record.findings} == {"weak_probabilities"}
    assert squeezed("say too little about who is in the group") in page_one(audit)
    far = fr.audit(people(gap=0.15), **SCORED | settings, max_distance=0.05)
    assert far.verdict == "outside"


@pytest.mark.parametrize(("known", "verdict"), [(0, None), (20, None), (10_000, "within")])
@pytest.mark.parametrize("name", ["Other", "2+ races", "Remaining"])
def test_a_catch_all_group_passes_only_if_many_of_its_people_are_known(name, known, verdict):
    rng, names = np.random.default_rng(0), ["White", "Black", "Hispanic", name]
    chances = rng.dirichlet([0.2] * 4, 20_000)
    true = np.array(names)[(rng.random((20_000, 1)) > chances.cumsum(axis=1)[:, :3]).sum(axis=1)]
    rows = pl.DataFrame(chances, list("wbhx"), orient="row").with_columns(
        score=rng.random(20_000),
        race=pl.when(pl.int_range(pl.len()) < known).then(pl.Series(true)),
    )
    columns = {"race": dict(zip(names, "wbhx", strict=True))}
    settings = {"group_probabilities": columns, "group": "race" if known else None}
    audit = fr.audit(rows, score="score", reference="White", max_distance=0.05, **settings)
    assert audit.verdict == (verdict or "inconclusive")
    weak = [caveat.names for caveat in audit.caveats if caveat.code == "weak_probabilities"]
    assert weak == ([] if verdict else [(name,)])


def test_a_catch_all_group_does_not_pass_inside_a_merged_one():
    rows = people(gap=0).with_columns(a=pl.col("a") / 2, c=pl.col("a") / 2)
    for name, verdict in (("C", "within"), ("Other", "inconclusive")):
        named = {"group_probabilities": {"race": {"A": "a", "B": "b", name: "c"}}}
        audit = fr.audit(rows, **SCORED | named, merge=f"race=A,{name}:Smaller groups")
        assert audit.verdict == verdict


def test_a_group_that_no_probability_points_to_is_not_within_whatever_its_name():
    rows = people(100_000, gap=0)
    c = np.random.default_rng(1).beta(0.5, 9, len(rows))
    rows = rows.with_columns(a=pl.col("a") * (1 - c), b=pl.col("b") * (1 - c), c=c)
    settings = SCORED | {"group_probabilities": {"race": {"A": "a", "B": "b", "Sonstige": "c"}}}
    audit = fr.audit(rows, **settings, max_distance=0.1)
    assert [comparison.verdict for comparison in audit.comparisons] == ["within", "inconclusive"]
    assert audit.comparisons[1].distance.bounds.high < 0.1
    rest = fr.audit(rows, **settings, max_distance=0.1, exclude="race=Sonstige:Not estimated well")
    assert rest.verdict == "within"


@pytest.mark.parametrize("limit", [{"max_distance": 0.05}, {"min_impact_ratio": 0.87}], ids=str)
def test_a_pass_is_held_back_if_the_blanks_could_overturn_it(limit):
    def audited(share):
        blank = pl.Series(np.random.default_rng(2).random(20_000) < share)
        return fr.audit(
            people().with_columns(score=pl.when(~blank).then("score")), **SCORED, **limit
        )

    assert audited(0.001).verdict == "within"
    held = audited(0.04)
    assert held.verdict == "inconclusive" and list(contradictions(held.record)) == []
    assert squeezed("The missing values could put the gap beyond the limit") in page_one(held)


@pytest.mark.parametrize("reference", ["A", "B", None])
def test_a_trend_sets_each_estimate_against_its_own_kind(reference):
    def quarter(seed, ratio):
        rng = np.random.default_rng(seed)
        a = rng.beta(0.4, 1.2, 30_000)
        approved = rng.random(len(a)) < np.where(rng.random(len(a)) < a, 0.7 * ratio, 0.7)
        named = {"reference": reference}
        return fr.audit({"a": a, "b": 1 - a, "d": approved}, decision="d", **SETTINGS | named)

    def track(ratio):
        periods = {"2026-Q1": quarter(1, 0.67), "2026-Q2": quarter(2, ratio)}
        return fr.trend(periods).review.trend.tracks[0]

    fall, true = track(0.53), 1 / 0.53 - 1 / 0.67 if reference == "A" else 0.53 - 0.67
    assert fall.finding == "wider" and fall.moves[0].low < true < fall.moves[0].high
    assert track(0.67).finding == "not_shown"


@pytest.mark.parametrize("reference", "AB")
def test_a_rate_that_is_estimated_below_zero_does_not_rule_out_every_ratio(reference):
    # Only the surest of B are selected, so the line through the probabilities ends below 0 for A.
    data = people().with_columns(a=pl.col("a") / 2, b=1 - pl.col("a") / 2)
    data = data.with_columns(hired=pl.col("a") < 0.01)
    audit = fr.audit(data, **SETTINGS | {"reference": reference}, decision="hired", favorable=True)
    found = {other.basis: other.impact_ratio for other in audit.comparisons[0].alternatives}
    low, high = found["linear"].interval.low, found["linear"].interval.high
    assert (low == 0 < high) if reference == "B" else (low > 1 and high is None)
    assert list(contradictions(audit.record)) == []
