"""An audit's bounds under each design, against a row-by-row calculation or a simulation."""

import duckdb
import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit

import fairreport as fr
from tests.stats import by_the_book as book

SCORED = {"score": "score", "threshold": 0.5, "max_distance": 0.05, "reference": "B"}


def pair(rows, **settings):
    return next(c for c in fr.audit(rows, **SCORED | settings).comparisons if c.group == "A")


def households(seed, rows=400, people=150):
    """Weighted rows of people who are often in both groups, and who resemble each other."""
    rng = np.random.default_rng(seed)
    person = np.unique(rng.integers(0, people, rows), return_inverse=True)[1]
    chance = rng.beta(0.3, 0.4, rows)
    is_a = rng.random(rows) < chance
    score = expit(rng.normal(size=people)[person] + rng.normal(0, 0.4, rows) - 0.5 * is_a)
    columns = {"id": person, "g": np.where(is_a, "A", "B"), "score": score.round(2)}
    return pl.DataFrame(columns | {"w": rng.lognormal(0, 0.5, rows), "a": chance, "b": 1 - chance})


@pytest.fixture
def own_heavy_people(monkeypatch):
    monkeypatch.setattr("fairreport.engine.designs.weighted.unseen_people", lambda *_: [])


def assert_as_in_the_book(distance, ratio, rows, scores, p):
    assert distance.interval.high == approx(book.upper_bound(rows, scores, p, 0.025, (0, 1)))
    hits, swapped = 1.0 * (scores >= 0.5), book.Rows(rows.b, rows.a, rows.person)
    assert ratio.interval.high == approx(rows.highest_ratio(hits, 0.025))
    assert ratio.interval.low == approx(1 / swapped.highest_ratio(hits, 0.025))


@pytest.mark.usefixtures("own_heavy_people")
@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("roles", ["weight", "person", "weight person"])
@pytest.mark.parametrize("seed", range(3))
def test_weights_and_people_follow_the_formulas(roles, p, seed):
    data, named = households(seed), {"weight": "w", "person": "id"}
    w = data["w"].to_numpy() if "weight" in roles else np.ones(len(data))
    person = data["id"].to_numpy() if "person" in roles else np.arange(len(data))
    is_a, scores = (data["g"] == "A").to_numpy(), data["score"].to_numpy()
    rows = book.Rows(w * is_a, w * ~is_a, person)
    found = pair(data, group="g", p=p, **{role: named[role] for role in roles.split()})
    assert found.distance.interval.low == approx(book.lower_bound(rows, scores, p, 0.025))
    if "person" in roles:
        assert_as_in_the_book(found.distance, found.impact_ratio, rows, scores, p)
    else:  # Joined cells are tilted as one, which can pick a slightly different pair.
        high = book.upper_bound(rows, scores, p, 0.025, (0, 1))
        assert found.distance.interval.high == approx(high, rel=1e-3)
        assert found.impact_ratio.interval.high == approx(rows.highest_ratio(scores >= 0.5, 0.025))


@pytest.mark.usefixtures("own_heavy_people")
@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_probabilities_of_repeated_people_follow_the_formulas(p, seed):
    data = households(seed)
    b, w = data.select("a", "b").to_numpy(), data["w"].to_numpy()[:, None]
    groups = {"g": {"A": "a", "B": "b"}}
    found = pair(data.drop("g"), group_probabilities=groups, weight="w", person="id", p=p)
    both = w * b, w * b @ np.linalg.inv(b.T @ (w * b))
    for estimate, coefficients in zip(found.alternatives, both, strict=True):
        rows = book.Rows(*coefficients.T, data["id"].to_numpy())
        assert_as_in_the_book(
            estimate.distance, estimate.impact_ratio, rows, data["score"].to_numpy(), p
        )


@pytest.mark.parametrize("digits", [1, 6])
def test_joined_cells_of_probabilities_have_the_variance_of_their_rows(digits):
    data = households(0, rows=40_000).drop("g").with_columns(pl.col("score").round(digits))
    found = pair(data, group_probabilities={"g": {"A": "a", "B": "b"}}, weight="w")
    b, w = data.select("a", "b").to_numpy(), data["w"].to_numpy()[:, None]
    both = w * b, w * b @ np.linalg.inv(b.T @ (w * b))
    for estimate, coefficients in zip(found.alternatives, both, strict=True):
        rows, scores = book.Rows(*coefficients.T, np.arange(len(b))), data["score"].to_numpy()
        for own, high in (
            (estimate.distance, book.upper_bound(rows, scores, 1, 0.025, (0, 1))),
            (estimate.impact_ratio, rows.highest_ratio(scores >= 0.5, 0.025)),
        ):
            assert own.interval.high - own.estimate == approx(high - own.estimate, rel=0.02)


def cvs(cases, seed=0, penalty=3.0, names="ABCD"):
    """Make CVs that are each scored from 0 to 100 under every name."""
    rng, rows = np.random.default_rng(seed), cases * len(names)
    name = np.tile([*names], cases)
    score = rng.normal(55, 12, cases).repeat(len(names)) + rng.normal(0, 1.2, rows)
    columns = {"cv": np.arange(cases).repeat(len(names)), "name": name}
    return pl.DataFrame(columns | {"score": (score - penalty * (name == "A")).clip(0, 100)})


MATCHED = {"group": "name", "person": "cv", "score_range": (0, 100), "threshold": None}


def test_matched_cases_show_a_penalty_that_a_paired_t_test_shows():
    data = cvs(200)
    found = pair(data, **MATCHED, max_distance=1.5).distance
    own, other = (data.filter(name=name)["score"] for name in "AB")
    assert found.estimate == approx(other.mean() - own.mean(), abs=0.02)
    paired = stats.ttest_rel(other, own).confidence_interval()
    # The rest of the width is for one more CV that the names could move by the whole range.
    assert 1.5 < found.interval.low < paired.low < paired.high < found.interval.high < 5.5


def test_matched_cases_need_a_tenth_as_many_as_separate_people():
    def passes(cases, **changes):
        tables = (cvs(cases, seed, penalty=0, names="AB") for seed in range(20))
        settings = MATCHED | {"max_distance": 0.6} | changes
        return np.mean([pair(rows, **settings).distance.verdict == "within" for rows in tables])

    assert passes(800) >= 0.9
    apart = (
        cvs(16_000, seed, penalty=0, names="AB").filter(pl.col("cv") % 2 == (pl.col("name") == "A"))
        for seed in range(20)
    )
    assert (
        np.mean([pair(rows, **MATCHED, max_distance=0.6).verdict == "within" for rows in apart])
        < 0.9
    )


def test_matched_cases_that_all_agree_still_allow_for_one_that_does_not():
    data = pl.DataFrame({"cv": np.arange(100).repeat(2), "name": [*"AB"] * 100})
    data = data.with_columns(score=pl.col("cv") % 2)
    # With a true gap of 0.029, no case would differ 5% of the time.
    assert pair(data, **MATCHED | {"score_range": (0, 1)}).distance.bounds.high > 1 - 0.05**0.01


@pytest.mark.parametrize("engine", [lambda rows: rows, lambda rows: duckdb.sql("from rows")])
def test_each_group_counts_its_own_people_and_rows(engine):
    rows = pl.concat([cvs(200), cvs(50).filter(name="A")])
    audit = fr.audit(engine(rows), score="score", **MATCHED)
    groups = audit.attributes[0].groups
    assert [(g.people, g.rows) for g in groups] == [(200, 250), *[(200, 200)] * 3]
    assert [g.effective_size for g in groups] == approx([250**2 / (50 * 4 + 150), 200, 200, 200])
    assert (audit.record.rows.read, audit.record.design.rows) == (200, 850)


def test_a_nameless_version_of_each_case_is_unknown_by_its_share_of_rows():
    named = cvs(200)
    rows = pl.concat([named, named.filter(name="A").with_columns(name=pl.lit(""))])
    (unknown,) = (
        caveat
        for caveat in fr.audit(rows, score="score", **MATCHED).caveats
        if "unknown" in caveat.code
    )
    assert unknown.count == 200 / 5


def premiums(people, markup=1.0, shift=0.7, seed=0):
    rng = np.random.default_rng(seed)
    is_a = rng.random(people) < 0.3
    loss = np.exp(rng.normal(6 + shift * is_a, 1))
    score = 1.3 * loss * np.where(is_a, markup, 1)
    return pl.DataFrame({"g": np.where(is_a, "A", "B"), "loss": loss, "score": score})


PRICED = {
    "group": "g",
    "control": "loss",
    "scale": "log",
    "score_range": (1, 1e6),
    "threshold": None,
}


def test_a_premium_in_proportion_to_its_control_is_within():
    audit = fr.audit(premiums(50_000), **SCORED | PRICED)
    assert audit.verdict == "within" and audit.comparisons[0].distance.estimate < 0.005
    assert "the same loss" in fr.certify(audit).to_html()


@pytest.mark.parametrize("markup", [1.07, 1 / 1.07])
def test_a_true_gap_is_not_hidden_by_an_amount(markup):
    found = pair(premiums(50_000, markup), **PRICED).distance
    assert found.verdict == "outside" and found.estimate == approx(0.07, abs=0.003)


def test_bands_are_held_equal_where_the_user_asks():
    data = premiums(20_000)
    audit = fr.audit(data, **SCORED | PRICED, bands="loss=200,800")
    own, other = (data.filter(g=name) for name in "AB")
    wanted, held = (np.searchsorted([200, 800], rows["loss"]) for rows in (own, other))
    weights = (np.bincount(wanted) / np.bincount(held))[held]
    gap = stats.wasserstein_distance(own["score"].log(), other["score"].log(), None, weights)
    assert audit.comparisons[0].distance.estimate == approx(np.expm1(gap))
    assert "have the same band of loss" in fr.certify(audit).to_html()


@pytest.mark.parametrize("people", [1000, 30_000])
@pytest.mark.parametrize(
    "score",
    [
        lambda x, y, tier: expit(x * y),
        lambda x, y, tier: (1 + np.sin(x + 2 * y)) / 2,
        lambda x, y, tier: expit(2 * x * (tier - 1) + y),
        lambda x, y, tier: np.exp(-(x**2) - (y - x) ** 2),
    ],
)
def test_a_smooth_function_of_the_controls_is_not_outside(score, people):
    rng = np.random.default_rng(people)
    is_a, tier = rng.random(people) < 0.3, rng.integers(0, 3, people)
    x = rng.normal(0.3 * is_a * tier, 1)
    y = rng.normal(is_a * (0.4 + 0.3 * x), 1)
    data = {"g": np.where(is_a, "A", "B"), "x": x, "y": np.exp(y), "tier": tier}
    data = pl.DataFrame(data | {"score": score(x, y, tier)})
    found = pair(data, group="g", control=["x", "y", "tier"], max_distance=0.005, threshold=None)
    assert found.verdict != "outside" and found.distance.estimate < 2.5 / people**0.5


def test_people_beyond_every_amount_of_the_reference_are_unmatched():
    data = premiums(20_000).filter((pl.col("g") == "A") | (pl.col("loss") < 2000))
    found, beyond = pair(data, **PRICED), data.filter(pl.col("loss") >= 2000).height
    assert found.matching.unmatched == approx(beyond, rel=0.05)
    assert (found.verdict, found.distance.reason) == ("inconclusive", "too_many_unmatched")
    assert found.distance.estimate < 0.01


@pytest.mark.parametrize(("shift", "markup"), [(0.4, 1), (0.6, 1), (0.4, 1.1), (0.6, 1.1)])
def test_amounts_that_overlap_singly_but_not_together_give_no_wrong_verdict(shift, markup):
    """With a markup, the difference in loss over value would hide it."""
    rng, people = np.random.default_rng(0), 10_000
    is_a, size = rng.random(people) < 0.3, rng.normal(size=people)
    loss, value = np.exp(0.7 * size), np.exp(0.7 * (size + rng.normal(shift * is_a, 0.1)))
    score = 2000 * (loss / value) ** 0.25 * np.where(is_a, markup, 1)
    data = {"g": np.where(is_a, "A", "B"), "loss": loss, "value": value, "score": score}
    found = pair(data, **PRICED | {"control": ["loss", "value"]})
    assert found.verdict not in ("within", "outside" if markup == 1 else None)
    assert found.matching.unmatched > 0.3 * is_a.sum()


@pytest.mark.parametrize("seed", range(3))
def test_a_known_tenth_beside_several_amounts_keeps_the_bounds_near_the_truth(seed):
    rng, people = np.random.default_rng(seed), 20_000
    chance = rng.beta(0.15, 0.5, people)
    is_a, known = rng.random(people) < chance, rng.random(people) < 0.1
    x, y, z = rng.normal(0.5 * is_a, 1, (3, people))
    data = {"a": chance, "b": 1 - chance, "g": np.where(known, np.where(is_a, "A", "B"), "")}
    data |= {"x": x, "y": y, "z": z, "score": expit((x + y + z) / 2 + rng.normal(0, 0.3, people))}
    probable = {"group": "g", "group_probabilities": {"g": {"A": "a", "B": "b"}}}
    found = pair(data, **probable, control=[*"xyz"]).distance
    assert found.bounds.low == 0 and found.bounds.high < 0.1


@pytest.mark.slow
def test_the_margin_under_an_amount_is_that_of_the_estimates_spread():
    def found(seed):
        rng, data = np.random.default_rng([seed, 1]), premiums(6000, seed=seed)
        noise = rng.normal(0, 0.5, len(data)) - 0.5 * (data["g"] == "A").to_numpy()
        data = data.with_columns(score=expit(data["loss"].log().to_numpy() - 6 + noise))
        return pair(data, group="g", control="loss").distance.paper.interval

    intervals = np.array([(interval.low, interval.high) for interval in map(found, range(60))])
    margin = np.diff(intervals).mean() / 2
    assert margin == approx(1.96 * intervals.mean(axis=1).std(ddof=1), rel=0.25)


def test_thin_strata_do_not_hide_the_noise_of_the_reference():
    """Each stratum's mean is fitted on two people, so their residuals are half as large."""
    rng, strata = np.random.default_rng(0), 3000
    data = pl.DataFrame({"g": [*"AAAAAAAABB"] * strata, "branch": np.arange(strata).repeat(10)})
    data = data.with_columns(score=rng.random(len(data)) / 2 + (data["g"] == "A").to_numpy() / 4)
    interval = pair(data, group="g", control="branch").distance.paper.interval
    error = (1 / 48 * (1 / 8 + 1 / 2) / strata) ** 0.5
    assert interval.high - interval.low == approx(2 * 1.96 * error, rel=0.2)
    assert interval.high - interval.low > 2 * 1.96 * error * 0.97


def test_a_group_with_nobody_heavy_allows_for_the_heavy_people_of_the_rest_of_the_table():
    def lowest_ratio(weights, of):
        data = {"g": ["A"] * 40 + ["B"] * 4000 + [of] * len(weights), "w": [1] * 4040 + weights}
        data["score"] = [1] * (len(data["g"]) - 1) + [0]
        return pair(data, group="g", weight="w", min_group_size=1).impact_ratio.bounds.low

    assert lowest_ratio([1] * 100, "C") == approx(0.05 ** (1 / 40))
    for of in "BC":
        assert lowest_ratio([1] * 1000 + [10] * 400, of) < 0.6
    assert 0.75 < lowest_ratio([1] * 1000 + [100], "C") < 0.9


@pytest.mark.parametrize("roles", [{}, {"person": "id"}], ids=str)
def test_a_probable_group_with_nobody_heavy_allows_for_the_heavy_people_of_the_others(roles):
    chances = [0.999] * 40 + [0.001] * 1400
    data = {"a": chances, "b": 1 - np.array(chances), "w": [1] * 1040 + [10] * 400}
    probable = {"group_probabilities": {"g": {"A": "a", "B": "b"}}, "proxy_allowance": 0}
    data |= {"score": [1] * 1439 + [0], "id": [0, *range(1439)]}
    # One such person among 40 would have a fifth of the weight.
    assert pair(data, **probable, weight="w", **roles).impact_ratio.bounds.low < 0.8


def test_known_groups_correct_overconfident_probabilities():
    rng, people = np.random.default_rng(0), 60_000
    chance = rng.beta(1, 2, people)
    is_a, known = rng.random(people) < chance, rng.random(people) < 0.1
    given = chance**4 / (chance**4 + (1 - chance) ** 4)
    data = {"a": given, "b": 1 - given, "g": np.where(known, np.where(is_a, "A", "B"), "")}
    data = pl.DataFrame(data | {"score": rng.random(people) * 0.9 + 0.1 * ~is_a})
    settings = {
        "group": "g",
        "group_probabilities": {"g": {"A": "a", "B": "b"}},
        "max_distance": 0.1,
    }
    audit = fr.audit(data, **SCORED | settings | {"threshold": None}, dismiss="miscalibrated")
    (found,) = audit.comparisons
    weighted, linear, corrected = (alternative.distance for alternative in found.alternatives)
    assert weighted.interval.high < linear.interval.high < 0.09
    assert corrected.interval.low < 0.1 < corrected.interval.high <= found.distance.interval.high
    z = given + known * (is_a - given) / known.mean()
    means = (np.average(data["score"], weights=w) for w in (1 - z, z))
    assert corrected.estimate == approx(np.subtract(*means), abs=1e-3)
    assert found.distance.verdict == "inconclusive"
    assert "takes those rows to be typical" in fr.certify(audit).to_html()
