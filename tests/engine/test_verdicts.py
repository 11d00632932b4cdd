import json
import math

import numpy as np
import pytest

import fairreport as fr
from fairreport.errors import InputError
from fairreport.records.verdicts import drawn_bounds
from tests.cases import audit_of, scores_by_group
from tests.engine.pages import all_pages
from tests.oracle import contradictions

V = fr.Verdict


def codes(audit):
    return {caveat.code for caveat in audit.caveats}


def rates(counts, **settings):
    selected, total = zip(*counts.values(), strict=True)
    table = {"g": list(counts), "k": list(selected), "n": list(total)}
    return fr.audit(table, group="g", selected="k", total="n", **settings)


def alike(names, sizes=5000):
    return scores_by_group(names, sizes, 0)


def test_a_verdict_has_no_truth_value():
    with pytest.raises(TypeError, match="WITHIN"):
        bool(V.OUTSIDE)


def test_equal_groups_are_within_only_with_enough_people():
    assert audit_of(alike(["a", "b"])).verdict is V.WITHIN
    assert audit_of(alike(["a", "b"], 30)).verdict is V.INCONCLUSIVE


def test_a_small_group_bars_within_until_it_is_excluded_by_name():
    data = alike(["a", "b", "c"], [5000, 5000, 2])
    audit = audit_of(data)
    assert audit.verdict is V.INCONCLUSIVE
    small = audit.attributes[0].group("c")
    assert (small.status, small.favorable, small.profile) == ("too_small", None, None)
    assert audit_of(data, exclude="group=C:two people").verdict is V.WITHIN


def test_an_excluded_group_keeps_its_estimates_and_takes_its_intersections_along(adult):
    audit = fr.audit(
        adult,
        score="score",
        group=["sex", "race"],
        threshold=0.5,
        exclude={"race": {"Black": "why"}},
    )
    excluded = [
        comparison
        for comparison in audit.comparisons
        if comparison.impact_ratio.reason == "excluded"
    ]
    assert [comparison.group for comparison in excluded] == [
        "Black",
        "Female × Black",
        "Male × Black",
    ]
    assert all(c.verdict is V.NOT_ASSESSED and c.impact_ratio.estimate > 0 for c in excluded)


def test_an_unknown_range_bars_within_until_it_is_declared():
    data = alike(["a", "b"])
    data["score"] *= 100
    audit = audit_of(data, threshold=50, max_distance=5)
    assert (audit.verdict, audit.comparisons[0].distance.reason) == (
        V.INCONCLUSIVE,
        "range_unknown",
    )
    assert audit_of(data, threshold=50, max_distance=5, score_range=(0, 100)).verdict is V.WITHIN


@pytest.mark.parametrize("missing, verdict", [(250, V.WITHIN), (251, V.INCONCLUSIVE)])
def test_over_five_percent_missing_bars_within(missing, verdict):
    data = alike(["a", "b"])
    data["score"][:missing] = np.nan
    audit = audit_of(data)
    assert audit.verdict is verdict
    assert audit.rows.used == 10_000 - missing
    assert audit_of(data, max_missing_share=0.1).verdict is V.WITHIN


def test_a_missing_score_leaves_the_decision_in():
    data = {"g": list("AAABBB"), "x": [None, 0.2, 0.4, 0.1, 0.3, 0.5], "d": [1, 0, None, 1, 1, 0]}
    (found,) = fr.audit(data, group="g", score="x", decision="d", min_group_size=1).comparisons
    assert (found.n, found.impact_ratio.estimate) == (3, 0.75)
    assert found.distance.estimate == pytest.approx(0.1)


def test_no_limit_and_no_threshold_is_not_assessed():
    spread = np.linspace(-1, 1, 2000)
    data = {
        "group": ["a"] * 2000 + ["b"] * 2000,
        "score": np.r_[0.5 + spread / 50, 0.5 + spread / 2],
    }
    audit = fr.audit(data, score="score", group="group")
    assert audit.verdict is V.NOT_ASSESSED
    assert audit.comparisons[0].impact_ratio.estimate == 1
    assert {"no_cutoff", "no_distance_limit"} <= codes(audit)


def test_constant_scores_are_not_within():
    data = {"group": ["a", "b"] * 12, "score": [0.4] * 24}
    audit = audit_of(data, threshold=None, max_distance=0.001, score_range=(0, 1))
    assert (audit.comparisons[0].distance.estimate, audit.verdict) == (0, V.INCONCLUSIVE)
    assert "Inconclusive" in fr.certify(audit).to_html()


def test_limits_are_compared_with_the_distance_and_not_the_cost():
    data = {"group": list("AABB"), "score": [0, 0, 1, 7], "n": [10**6] * 4}
    audit = audit_of(data, count="n", p=2, max_distance=6, threshold=None, score_range=(0, 7))
    found = audit.comparisons[0].distance
    assert (found.w1.estimate, found.estimate, found.verdict) == (4, 5, V.WITHIN)


def test_zero_counts():
    nobody = rates({"A": (0, 500), "B": (0, 500)})
    assert (nobody.verdict, nobody.comparisons[0].impact_ratio.estimate) == (V.INCONCLUSIVE, None)
    assert "nobody_favored" in codes(nobody)
    zero = rates({"A": (0, 20), "B": (10, 20)}).comparisons[0].impact_ratio
    assert (zero.estimate, zero.interval.high) == (0, pytest.approx(0.394, abs=1e-3))
    unbounded = fr.certify(rates({"A": (10, 20), "B": (0, 20)}, reference="B"))
    record = json.loads(unbounded.to_json(), parse_constant=pytest.fail)
    ratio = record["audit"]["comparisons"][0]["impact_ratio"]
    assert (ratio["estimate"], ratio["interval"]["high"], ratio["verdict"]) == (
        None,
        None,
        "outside",
    )
    assert "unbounded" in unbounded.to_html()


def test_a_picked_reference_counts_every_pair():
    data = alike(list("abcde"), 50)
    assert audit_of(data).record.tests == 2 * math.comb(5, 2)
    assert audit_of(data, reference="a").record.tests == 2 * 4
    assert audit_of(data, reference="a", max_distance=None).record.tests == 4


def test_a_picked_reference_needs_every_pair_to_clear():
    # Between b and c, 1.645 standard errors of the log ratio are 0.245, past log(1.25) = 0.223.
    counts = {"big": (50_100, 100_000), "b": (45, 90), "c": (45, 90)}
    picked = rates(counts)
    assert all(comparison.verdict is V.WITHIN for comparison in picked.comparisons)
    assert picked.verdict is V.INCONCLUSIVE and "pairs_unproven" in codes(picked)
    assert rates(counts, reference="big").verdict is V.WITHIN


def test_a_named_reference_reports_other_pairs():
    audit = rates(
        {"mid": (5000, 10**4), "low": (4300, 10**4), "high": (5800, 10**4)}, reference="mid"
    )
    (caveat,) = audit.caveats
    assert (audit.verdict, caveat.code, caveat.names) == (
        V.WITHIN,
        "other_pair_ratio",
        ("low", "high"),
    )
    at_limit = {"mid": (9, 12), "low": (8, 12), "high": (10, 12)}
    assert "other_pair_ratio" not in codes(rates(at_limit, reference="mid"))


@pytest.mark.parametrize("groups", [3, 31])
def test_the_widest_other_distance_is_found(groups):
    shifts = np.linspace(-0.04, 0.04, groups)
    names = [f"g{index:02}" for index in range(groups)]
    data = {
        "group": np.repeat(names, 50),
        "score": np.add.outer(shifts, np.linspace(0.3, 0.7, 50)).ravel(),
    }
    audit = audit_of(data, reference=names[groups // 2])
    (caveat,) = (caveat for caveat in audit.caveats if caveat.code == "other_pair_distance")
    assert (caveat.names, caveat.value) == ((names[0], names[-1]), pytest.approx(0.08))


def test_a_distance_limit_without_scores_is_never_within():
    audit = rates({"a": (5000, 10**4), "b": (5000, 10**4)}, max_distance=0.05)
    assert audit.verdict is V.INCONCLUSIVE and "distance_untested" in codes(audit)


def test_intersections_keep_their_parts_apart():
    data = {"a": ["p × q", "p", "p"], "b": ["r", "q × r", "r"], "d": [1, 0, 1]}
    audit = fr.audit(data, group=["a", "b"], decision="d", min_group_size=1)
    assert len({group.name for group in audit.attributes[2].groups}) == 3
    (empty,) = (caveat for caveat in audit.caveats if caveat.code == "empty_intersections")
    assert empty.count == 1


@pytest.mark.parametrize("reference", [1, "1", 1.0, {"g": 1}, "g=1"])
def test_a_code_is_a_name(reference):
    data = {"g": [2.0, 2.0, 1.0, 1.0], "d": [1, 0, 1, 1]}
    audit = fr.audit(data, group="g", decision="d", reference=reference, min_group_size=1)
    assert audit.comparisons[0].impact_ratio.estimate == 0.5


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"reference": "Mael"}, 'Did you mean "Male"'),
        ({"reference": {"sx": "Male"}}, 'Did you mean "sex"'),
        ({"reference": "Male", "exclude": "sex=Male:why"}, "both"),
        ({"exclude": "sex=Other:why"}, "not in the data"),
        ({"threshold": 50}, "scores' units"),
        ({"score_range": (0, 0.5)}, "score_range"),
        ({"treshold": 0.5}, 'Did you mean "threshold"'),
    ],
)
def test_wrong_requests(adult, settings, message):
    with pytest.raises(InputError, match=message):
        fr.audit(adult, score="score", group="sex", **settings)


@pytest.mark.parametrize("seed", range(30))
def test_verdict_pvalue_and_bar_agree(seed):
    rng = np.random.default_rng(seed)
    data = scores_by_group(list("abc"), rng.integers(10, 3000, 3), rng.normal(0, 0.3, 3), seed)
    data["score"] = data["score"].round(rng.choice([1, 8]))
    alpha, limit = rng.choice([0.01, 0.05, 0.2]), rng.uniform(0.02, 0.12)
    method = rng.choice(["clt", "guarded"]).item()
    audit = audit_of(data, alpha=alpha, max_distance=limit, p=rng.choice([1, 2, 3]), method=method)
    assert list(contradictions(audit.record)) == []
    for comparison in audit.comparisons:
        for finding, (low, high) in zip(
            comparison.main_findings, [(-1, limit), (0.8, 1.25)], strict=True
        ):
            bar = drawn_bounds(finding)
            assert (finding.verdict is V.WITHIN) == (finding.pvalue < alpha)
            assert (finding.verdict is V.WITHIN) == (low < bar.low and bar.high < high)
            assert (finding.verdict is V.OUTSIDE) == (bar.high < low or bar.low > high)


def test_the_record_holds_no_extreme_score():
    scores = np.r_[-987.125, np.linspace(100, 200, 22), 98765.5]
    audit = fr.audit({"g": ["a"] * 12 + ["b"] * 12, "x": scores}, group="g", score="x")
    assert audit.record.scale.range is None
    assert 50 <= min(audit.record.scale.bin_edges) < max(audit.record.scale.bin_edges) <= 250
    assert [group.profile for group in audit.attributes[0].groups] == [None, None]


def test_a_cutoff_that_everyone_passes_bars_within():
    data = alike(["a", "b"])
    data["score"] = 50 + 50 * data["score"]
    audit = audit_of(data, threshold=7, max_distance=None)
    assert audit.verdict is V.INCONCLUSIVE and "Every score passes the cutoff" in str(audit)


def test_an_attribute_with_nothing_left_to_compare_bars_within():
    data = {
        "g": ["a", "b"] * 6000,
        "h": ["x"] * 6000 + ["y"] * 6000,
        "s": [0.1] * 6000 + [0.9] * 6000,
    }
    audit = fr.audit(data, score="s", group=["g", "h"], max_distance=0.05, exclude="h=x:why")
    assert audit.verdict is V.INCONCLUSIVE and "nothing_compared" in codes(audit)


def test_within_says_when_it_means_little():
    audit = audit_of(alike(["a", "b", ""]), max_distance=5)
    assert audit.verdict is V.INCONCLUSIVE
    assert codes(audit) >= {"too_many_unknown", "limit_spans_range"}
    allowed = audit_of(alike(["a", "b", ""]), max_unknown_share=0.4)
    assert "leaves out 33.3% of the people" in str(allowed)


def test_the_histogram_reaches_a_small_far_group():
    scores = np.r_[np.linspace(0.6, 0.9, 20_000), np.linspace(0, 0.1, 80)]
    audit = audit_of({"group": ["a"] * 20_000 + ["b"] * 80, "score": scores})
    edges, shares = audit.record.scale.bin_edges, audit.attributes[0].group("b").profile.histogram
    assert sum(
        share for share, left in zip(shares, edges, strict=False) if left <= 0.1
    ) == pytest.approx(1)


def test_a_favorable_value_needs_a_decision_column():
    with pytest.raises(InputError, match="lower_is_better"):
        audit_of(alike(["a", "b"], 20), favorable="low")


def test_a_bound_within_the_limit_is_printed_within_it():
    audit = rates(
        {"a": (665_000, 10**6), "b": (500_000, 10**6)}, reference="b", min_impact_ratio=0.75
    )
    assert "(1.32 to 1.333), and the limits are 0.75 to 1.3333." in (page := all_pages(audit))
    assert "limit 0.75 to 1.3333 " in page  # Above the plot.
