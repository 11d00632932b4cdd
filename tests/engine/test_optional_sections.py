import itertools
import json

import jsonschema
import numpy as np
import pandas as pd
import pytest
import scipy.stats

import fairreport as fr
from fairreport.errors import InputError
from fairreport.report.sections.verdict import banner
from fairreport.report.wording.terms import measure_name
from fairreport.stats.classical_tests import fisher_pvalue
from fairreport.stats.rates import local_level
from tests import cases
from tests.engine.pages import all_pages, page_one
from tests.engine.test_verdicts import V, codes, rates
from tests.tools import squeezed


@pytest.mark.parametrize("seed", range(20))
def test_fisher_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    n0, n1 = (int(10 ** rng.uniform(0, 5)) for _ in range(2))
    k0, k1 = (int(k) for k in rng.binomial([n0, n1], rng.uniform(0, 0.9) + np.array([0, 0.01])))
    expected = scipy.stats.fisher_exact([[k0, n0 - k0], [k1, n1 - k1]]).pvalue
    assert fisher_pvalue((k0, n0, k1, n1)) == pytest.approx(expected, rel=1e-6, abs=1e-200)


def test_selection_tests(adult):
    tests = rates({"a": (3, 15), "b": (25, 43)}, selection_tests=True).comparisons[0].selection
    chi2 = scipy.stats.chi2_contingency([[3, 12], [25, 18]], correction=False)
    assert tests.z == pytest.approx(-np.sqrt(chi2.statistic))
    assert tests.pooled_shortfall == pytest.approx(chi2.expected_freq[0, 0] - 3)
    assert tests.shortfall == pytest.approx(15 * 25 / 43 - 3)
    audit = fr.audit(adult, score="score", group="sex", threshold=0.5, selection_tests=True)
    t = scipy.stats.ttest_ind(*(g["score"] for _, g in adult.to_pandas().groupby("sex"))).statistic
    expected = t * np.sqrt(1 / 5421 + 1 / 10860)
    assert audit.comparisons[0].selection.standardized_difference == pytest.approx(expected)


def test_propublicas_error_rates():
    certificate = cases.certificate("propublica")
    black, white = (group.errors for group in certificate.audit.attributes[0].groups)
    found = [rate.estimate for e in (black, white) for rate in (e.wrong_denials, e.wrong_approvals)]
    assert found == pytest.approx([0.4485, 0.2799, 0.2345, 0.4772], abs=5e-5)
    assert all(rate in certificate.to_html() for rate in ("44.85%", "27.99%", "23.45%", "47.72%"))
    exact = scipy.stats.binomtest(990, 990 + 532).proportion_ci()
    assert (black.precision.interval.low, black.precision.interval.high) == pytest.approx(exact)
    denials, approvals, *_ = certificate.audit.comparisons[0].label_findings
    assert (denials.verdict, approvals.verdict) == (V.OUTSIDE, V.OUTSIDE)


def labeled(flip=0.0, size=20_000):
    data = cases.scores_by_group(["a", "b"], size, 0)
    rng = np.random.default_rng(5)
    chance = np.where(
        (np.arange(2 * size) < size) & (rng.random(2 * size) < flip), 0.5, data["score"]
    )
    return {**data, "y": (rng.random(2 * size) < chance).astype(float)}


@pytest.mark.parametrize(
    "limit", ["max_error_gap", "max_precision_gap", "max_calibration_gap", "max_label_distance"]
)
def test_a_limit_on_labels_counts_toward_the_verdict(limit):
    setting = {limit: 0.02 if "distance" in limit else 0.06}
    assert cases.audit_of(labeled(), label="y", **setting).verdict is V.WITHIN
    assert cases.audit_of(labeled(flip=1), label="y", dismiss="error_gap").verdict is V.WITHIN
    audit = cases.audit_of(labeled(flip=1), label="y", **setting)
    box = banner(audit.record)
    assert audit.verdict is V.OUTSIDE and "errors against “y”" in box.sentence
    worst = next(f for f in audit.comparisons[0].limited_label_findings if f.verdict is V.OUTSIDE)
    assert f"Outside the limit. {measure_name(audit.record, worst)}:" in all_pages(audit)
    for found in audit.comparisons[0].limited_label_findings:
        assert (found.verdict is V.WITHIN) == (found.pvalue < 0.05)
    assert "labels_untested" in codes(untested := cases.audit_of(labeled(), **setting))
    assert untested.verdict is V.INCONCLUSIVE


def test_missing_labels_bar_within():
    data = labeled()
    data["y"][:2000] = np.nan
    assert cases.audit_of(data, label="y", max_error_gap=0.1).verdict is V.INCONCLUSIVE


def test_calibration_and_distance_by_label_match_pandas_and_scipy():
    frame = pd.DataFrame(labeled(size=2000))
    audit = cases.audit_of(frame, label="y", reference="b")
    edges = [-np.inf, *(band.low for band in audit.record.score_bands[1:]), np.inf]
    own, other = frame[frame.group == "a"], frame[frame.group == "b"]
    expected = own.y.groupby(pd.cut(own.score, edges, right=False), observed=False).mean()
    found = audit.attributes[0].group("a").errors.calibration
    assert [result.estimate for result in found] == pytest.approx(list(expected))
    distance = scipy.stats.wasserstein_distance(own.score[own.y == 0], other.score[other.y == 0])
    assert audit.comparisons[0].label_findings[-1].estimate == pytest.approx(distance)


def test_one_label_class_leaves_that_rate_undefined():
    data = {"g": list("AABB"), "d": [1, 0, 1, 0], "y": [1, 1, 1, 0]}
    audit = fr.audit(data, group="g", decision="d", label="y", min_group_size=1)
    errors = audit.attributes[0].group("A").errors
    assert (errors.wrong_approvals.estimate, errors.wrong_denials.estimate) == (None, 0.5)
    assert "no bad outcomes" in fr.certify(audit).to_html()


@pytest.mark.parametrize("alpha", [0.005, 0.025, 0.2])
@pytest.mark.parametrize("size", [5, 16, 60, 300, pytest.param(1000, marks=pytest.mark.slow)])
def test_the_band_holds_at_all_cutoffs_at_once(size, alpha):
    """The chance that uniform order statistics all stay in their intervals, by recursion."""
    ranks, tail = np.arange(1, size + 1), local_level(size, alpha) / 2
    order = scipy.stats.beta(ranks, size + 1 - ranks)
    lows, highs = order.ppf(tail), order.isf(tail)
    counts, chances, last = np.arange(size + 1), np.eye(1, size + 1)[0], 0.0
    for point in np.sort(np.r_[lows, highs, 1.0]):
        chances = np.convolve(chances, scipy.stats.poisson.pmf(counts, size * (point - last)))[
            : size + 1
        ]
        chances[(counts > np.sum(lows < point)) | (counts < np.sum(highs <= point))] = 0
        last = point
    assert 1 - alpha <= chances[size] / scipy.stats.poisson.pmf(size, size) < 1 - alpha / 5


def test_the_ratio_at_every_cutoff(adult):
    (found,) = fr.audit(
        adult, score="score", group="sex", threshold=0.5, every_cutoff=True
    ).comparisons
    women, men = (group["score"] for _, group in adult.to_pandas().groupby("sex"))
    for ratio in found.cutoff_ratios:
        assert ratio.estimate == pytest.approx(
            (women >= ratio.cutoff).mean() / (men >= ratio.cutoff).mean()
        )
    (own,) = (point.interval for point in found.cutoff_ratios if point.cutoff == 0.5)
    assert own.low < found.impact_ratio.interval.low < found.impact_ratio.interval.high < own.high


def test_the_unknown_range_matches_every_assignment():
    groups, decisions = list("AAAABBBBCC"), [1, 0, 0, 1, 1, 1, 1, 0, 1, 0]
    unknown = [1, 1, 0, 0, 0]
    data = {"g": groups + [None] * 5, "d": decisions + unknown}
    found = fr.audit(data, group="g", decision="d", reference="B", min_group_size=1).comparisons[0]
    ratios = []
    for assigned in itertools.product("ABC", repeat=5):
        rate = pd.Series(data["d"]).groupby([*groups, *assigned]).mean()
        ratios.append(rate["A"] / rate["B"])
    assert (found.unknown_range.low, found.unknown_range.high) == pytest.approx(
        (min(ratios), max(ratios))
    )


@pytest.mark.parametrize("unknown, could_change", [((20, 40), False), ((1500, 3000), True)])
def test_whether_the_unknown_could_change_the_verdict(unknown, could_change):
    audit = rates({"a": (2000, 4000), "b": (2050, 4000), "": unknown}, max_unknown_share=0.5)
    assert audit.verdict is V.WITHIN
    assert audit.comparisons[0].unknown_range.could_change is could_change
    assert ("unknown_could_change" in codes(audit)) is could_change


def by_job(*selected, totals=(4000,) * 4):
    table = {"job": list("xxyy"), "g": list("abab"), "k": selected, "n": totals}
    return fr.audit(table, group="g", by="job", selected="k", total="n")


def test_pooling_can_hide_a_gap():
    audit = by_job(1000, 2000, 2000, 1000)
    assert (audit.record.pooled.verdict, audit.verdict) == (V.WITHIN, V.OUTSIDE)
    assert "In job “x”:" in str(audit) and audit.record.tests == 3
    said = page_one(audit)
    assert squeezed("outside for x and y") in said and squeezed("Everyone together: within") in said
    assert audit.to_frame()["stratum"].unique().sort().to_list() == [None, "x", "y"]


def test_pooling_can_invent_a_gap():
    audit = by_job(1800, 400, 1200, 5400, totals=(9000, 2000, 2000, 9000))
    assert [stratum.audit.verdict for stratum in audit.record.strata] == [V.WITHIN, V.WITHIN]
    assert audit.verdict is V.OUTSIDE and squeezed("spread over job") in page_one(audit)


def test_strata_share_the_median_that_page_one_states():
    ranges = [
        (0, 0.2),
        (0.3, 0.4),
        (0, 0.2),
        (0.6, 0.7),
        (0.6, 0.7),
        (0.8, 1),
        (0.3, 0.4),
        (0.8, 1),
    ]
    data = {"job": np.repeat(list("xy"), 2000), "g": np.repeat(list("FMFM"), 1000)}
    data["s"] = np.concatenate([np.linspace(*ends, 500) for ends in ranges])
    audit = fr.audit(data, score="s", group="g", by="job", threshold="median", what_if_repair=True)
    assert [stratum.audit.verdict for stratum in audit.record.strata] == [V.OUTSIDE, V.OUTSIDE]
    assert "for everyone together, and not for each job" in fr.certify(audit).to_html()


def test_within_by_strata_says_who_is_left_out():
    table = {"job": [*"xxyy", "", ""], "g": list("ababab"), "k": [2000] * 6, "n": [4000] * 6}
    audit = fr.audit(table, group="g", by="job", selected="k", total="n")
    assert audit.verdict is V.WITHIN and "33.3% of the people, whose job is unknown" in str(audit)


@pytest.mark.parametrize("a, b", [((50, 100), (50, 100)), ((9, 12), (3, 30)), ((2, 10), (40, 41))])
def test_the_unknown_range_with_unknown_outcomes(a, b):
    found = rates({"a": a, "b": b, "": (None, 40)}, reference="b").comparisons[0].unknown_range
    ratios = [
        (a[0] + own) / (a[1] + joined) / ((b[0] + other) / (b[1] + 40 - joined))
        for joined in range(41)
        for own in range(joined + 1)
        for other in range(41 - joined)
    ]
    assert (found.low, found.high) == pytest.approx((min(ratios), max(ratios)))


def test_a_stratum_is_the_audit_of_its_rows(adult):
    settings = {"score": "score", "group": "sex", "threshold": 0.5, "reference": "Male"}
    for stratum in fr.audit(adult, by="race", **settings).record.strata:
        alone = fr.audit(adult.filter(adult["race"] == stratum.name), **settings).comparisons[0]
        (found,) = stratum.audit.comparisons
        assert found.impact_ratio.interval == alone.impact_ratio.interval
        assert found.distance.estimate == pytest.approx(alone.distance.estimate)


def test_an_edited_stratum_is_refused(tmp_path):
    record = json.loads(fr.certify(by_job(1000, 2000, 2000, 1000)).to_json())
    jsonschema.validate(record, fr.json_schema())
    record["audit"]["verdict"] = "within"
    (tmp_path / "c.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match="altered"):
        fr.load(tmp_path / "c.json")
