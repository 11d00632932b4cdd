"""The top of a ranking, overall or on lists: against pandas, with its guards and its privacy."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import fairreport as fr
from fairreport.engine.exposure import total_exposure
from fairreport.errors import InputError
from tests.engine.pages import all_pages
from tests.tools import library

BASE = {"group": "sex", "score": "score", "reference": "M", "lower_is_better": False}
LISTS = BASE | {"top": 3, "ranked_within": "job"}


def applicants(lengths=(8, 15, 25) * 20, women=0.5, behind=0.0, digits=9):
    """`women` and `behind` may have a value for each list."""
    rng, job = np.random.default_rng(0), np.arange(len(lengths)).repeat(lengths)
    women, behind = (np.broadcast_to(value, len(lengths))[job] for value in (women, behind))
    female = rng.random(size := len(job)) < women
    score = (1 / (1 + np.exp(behind * female - rng.normal(size=size)))).round(digits)
    columns = {"job": job, "sex": np.where(female, "F", "M"), "score": score}
    return pd.DataFrame(columns | {"w": rng.uniform(1, 3, size), "tier": rng.choice([*"AB"], size)})


def placed(data, top=3, within="job", lower=False):
    scores = data.groupby(data[within] if within else np.zeros(len(data))).score
    places = top if isinstance(top, int) else -(-scores.transform("count") * int(top[:-1]) // 100)
    return data.assign(placed=scores.rank(method="min", ascending=lower) <= places)


def ratio_on_the_same(rows, keys="job", weight=None):
    """The women's places, over those that they would have at the men's rate in each stratum."""
    rows = rows.assign(w=rows[weight] if weight else 1.0).eval("won = w * placed")
    sums = rows.pivot_table(["w", "won"], keys, "sex", "sum").dropna()
    return sums.won.F.sum() / (sums.w.F * sums.won.M / sums.w.M).sum()


def ratio(audit):
    return audit.comparisons[0].impact_ratio


def codes(audit):
    return {caveat.code: caveat for caveat in audit.caveats}


def group(audit, name):
    return audit.record.attributes[0].group(name)


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("within", [None, "job"])
@pytest.mark.parametrize("top", [3, "7%"])
def test_who_is_selected_is_as_in_pandas(top, within, lower):
    data = applicants(digits=2)
    audit = fr.audit(data, **BASE | {"lower_is_better": lower}, top=top, ranked_within=within)
    expected = placed(data, top, within, lower).groupby("sex").placed.sum()
    assert [group(audit, name).favorable for name in "FM"] == expected.tolist()


def test_a_share_is_not_rounded_up_by_floating_point_error():
    audit = fr.audit(applicants([100] * 3), **LISTS | {"top": "7%"})
    assert sum(group(audit, name).favorable for name in "FM") == 21


@pytest.mark.parametrize(
    ("design", "keys"),
    [({}, "job"), ({"weight": "w"}, "job"), ({"control": "tier"}, ["job", "tier"])],
)
def test_the_ratio_is_on_the_same_lists(design, keys):
    data = applicants(behind=0.5)
    expected = ratio_on_the_same(placed(data), keys, design.get("weight"))
    assert ratio(fr.audit(data, **LISTS, **design)).estimate == approx(expected)


def test_people_who_are_not_audited_still_take_places():
    data = applicants(behind=0.5)
    expected = ratio_on_the_same(placed(data).query("tier == 'A'"))
    assert ratio(fr.audit(data, **LISTS, where="tier=A")).estimate == approx(expected)


def test_certain_probabilities_give_the_ratio_of_known_groups():
    data = applicants(behind=0.5).assign(f=lambda rows: 1.0 * (rows.sex == "F")).eval("m = 1 - f")
    audit = fr.audit(data, **LISTS | {"group": None}, group_probabilities=["s:F=f", "s:M=m"])
    assert ratio(audit).estimate == approx(ratio_on_the_same(placed(data)))


def test_a_group_on_crowded_lists_is_not_taken_for_one_that_is_ranked_lower():
    data = applicants((8, 40) * 1000, women=(0.25, 0.75) * 1000)
    assert fr.audit(placed(data), group="sex", decision="placed").verdict == "outside"
    assert fr.audit(data, **LISTS).verdict == "within"


def test_a_group_on_short_lists_cannot_hide_that_it_is_ranked_lower():
    data = applicants((12, 20) * 500, women=(0.75, 0.25) * 500, behind=0.35)
    pooled = fr.audit(placed(data), group="sex", decision="placed", favorable=True)
    assert (pooled.verdict, fr.audit(data, **LISTS).verdict) == ("within", "outside")


def test_a_few_long_lists_are_not_taken_for_many_people():
    data = applicants([1000] * 6, behind=(0.3, -0.3) * 3)
    assert fr.audit(data, **BASE, top="30%").verdict == "within"
    assert fr.audit(data, **LISTS | {"top": "30%"}).verdict == "inconclusive"


def test_one_list_gives_a_rate_and_no_pass():
    audit = fr.audit(data := applicants([500]), **LISTS | {"top": 50})
    assert ratio(audit).estimate == approx(ratio_on_the_same(placed(data, 50)))
    assert audit.verdict == "inconclusive"


def test_the_same_people_on_many_lists_widen_the_bounds():
    pool = applicants([60]).rename_axis("id").reset_index()
    data = pd.concat(pool.sample(20, random_state=job).assign(job=job) for job in range(200))
    rows, people = (ratio(fr.audit(data, **LISTS, person=name)).interval for name in (None, "id"))
    assert people.high - people.low > 2 * (rows.high - rows.low)


def test_groups_that_mostly_never_meet_cannot_pass():
    data = applicants([10] * 1500, women=(0, 1, 0, 1, 0.5) * 300)
    assert ratio(fr.audit(data, **LISTS)).reason == "too_many_unmatched"


def test_refusals_on_lists_of_one_group_cannot_hide_behind_the_shared_lists():
    data = applicants([10] * 1000, women=(1, 0.5, 0.5, 0.5, 0.5) * 200)
    data["hired"] = (data.score > 0.5) & (data.job % 5 > 0)
    audit = fr.audit(data, group="sex", decision="hired", reference="M", ranked_within="job")
    assert (audit.verdict, ratio(audit).reason) == ("inconclusive", "too_many_unmatched")


def test_a_pass_that_rests_on_ties_is_held_back_and_the_rule_is_stated():
    data = applicants([4000]).assign(score=lambda rows: (rows.score > 0.5) * 0.5)
    data.loc[data.query("sex == 'M' and score > 0").index[:300], "score"] = 0.9
    audit = fr.audit(data, **BASE, top=400)
    assert (ratio(audit).verdict, audit.verdict) == ("within", "inconclusive")
    assert "ties_decide" in codes(audit)
    assert codes(audit)["tied_at_edge"].count == (data.score == 0.5).sum()
    assert "tied for the last place all count as having one" in all_pages(audit)


def test_a_column_of_ranks_is_not_passed_on_its_wrong_end():
    data = applicants([4000])
    data.loc[(data.sex == "F") & (data.score > 0.6), "score"] = 0.6
    data["position"] = data.score.rank(method="first", ascending=False)
    settings = {"group": "sex", "score": "position", "top": "30%"}
    assert "score_name" in codes(fr.audit(data, **settings))
    assert fr.audit(data, **settings, lower_is_better=True).verdict == "outside"


@pytest.mark.parametrize("weight", [None, "w"])
def test_exposure_is_as_in_pandas_with_ties_shared(weight):
    data = applicants(behind=0.5, digits=1)
    rank = data.groupby("job").score.rank(method="first", ascending=False)
    by_rank = pd.DataFrame({"mean": 1 / np.log2(1 + rank), **{k: rank <= k for k in (1, 3, 10)}})
    shared = by_rank.groupby([data.job, data.score]).transform("mean")
    shared["by chance"] = by_rank["mean"].groupby(data.job).transform("mean")
    women = data.sex == "F"
    expected = np.average(shared[women], axis=0, weights=data.w[women] if weight else None)
    audit = fr.audit(data, **BASE, ranked_within="job", weight=weight)
    found = group(audit, "F").exposure
    estimates = [figure.estimate for figure in (found.mean, *found.first_ranks)]
    assert [*estimates, found.by_chance] == approx(expected)
    assert audit.verdict == "not_assessed"
    assert "No verdict rests on this table" in all_pages(audit)


def test_the_exposure_of_far_ranks_is_their_sum():
    expected = (1 / np.log2(np.arange(2, 300_002))).sum()
    assert total_exposure(np.array([300_000])) == approx(expected, rel=1e-9)


@pytest.mark.parametrize("top", [None, 3])
def test_one_persons_rank_does_not_follow_from_the_total_of_the_lists(top):
    data = applicants()
    data.loc[5, "sex"] = "X"
    audit = fr.audit(data, **LISTS | {"top": top})
    assert None in [group(audit, name).exposure for name in "FM"]
    assert not top or None in [group(audit, name).favorable for name in "FM"]


def test_one_persons_place_does_not_follow_from_the_places_of_a_stratum():
    data = applicants().assign(region=lambda rows: np.where(rows.job % 2, "N", "S"))
    data.loc[[0, *data.query("region == 'N'").index[:40:2]], "sex"] = "X"
    audit = fr.audit(data, **LISTS, by="region")
    south = next(part.audit for part in audit.record.strata if part.name == "S").attributes[0]
    assert None in [south.group(name).favorable for name in "FM"]
    assert None in [south.group(name).exposure for name in "FM"]


@pytest.mark.parametrize("sex", ["F", "M"])
def test_one_person_alone_on_a_list_does_not_follow_from_the_two_averages(sex):
    data = applicants([10] * 30 + [1]).assign(sex=["F", "M"] * 150 + [sex])
    audit = fr.audit(data, **LISTS)
    matching = audit.comparisons[0].matching
    on_lists = matching.group if sex == "F" else matching.reference
    assert not (group(audit, sex).profile and on_lists and on_lists.profile)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"top": 0.1}, 'a share such as "10%"'),
        ({"top": "100%"}, 'a share such as "10%"'),
        ({"threshold": 0.5}, "Leave out `threshold`"),
        ({"resolution": 0.01}, "Leave out `resolution`"),
        ({"decision": "tier"}, "both say who is selected"),
    ],
)
def test_settings_that_contradict_a_ranking_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        fr.audit(applicants(), **LISTS | settings)


def test_a_row_on_no_list_is_named():
    data = applicants().astype({"job": float})
    data.loc[9, "job"] = np.nan
    with pytest.raises(InputError, match=r'Row 10 .* column "job".* names no list'):
        fr.audit(data, **LISTS)


@pytest.mark.parametrize(
    "source", ["folder", "duckdb", pytest.param("dask", marks=pytest.mark.slow)]
)
def test_lists_that_span_the_parts_of_a_table_are_ranked_whole(source, tmp_path):
    data, other = applicants(behind=0.5).sample(frac=1, random_state=0), tmp_path
    if source == "folder":
        data[:400].to_csv(tmp_path / "a.csv", index=False)
        data[400:].to_csv(tmp_path / "b.csv", index=False)
    elif source == "duckdb":
        other = library("duckdb").from_df(data)
    else:
        other = library("dask.dataframe").from_pandas(data, 3)
    expected = ratio_on_the_same(placed(data).query("tier == 'A'"), weight="w")
    assert ratio(fr.audit(other, **LISTS, where="tier=A", weight="w")).estimate == approx(expected)


def test_a_monitor_follows_lists_that_its_baseline_never_saw():
    data = applicants([20] * 240, behind=np.repeat([0, 1.5], 120))
    data["day"] = pd.Timestamp("2025-03-03") + pd.to_timedelta(data.job // 120, "D")
    assert fr.monitor(data, over="day", baseline=1, **LISTS).alarm == "2025-03-04"


def test_verify_notices_a_change_among_the_rivals(tmp_path):
    data, path = applicants(), tmp_path / "certificate.json"
    fr.certify(fr.audit(data, **LISTS, where="tier=A")).save(path)
    changed = data.assign(score=data.score.where(data.tier == "A", data.score / 2))
    results = [bool(fr.delivery.verify(path, data=rows).recomputed) for rows in (data, changed)]
    assert results == [True, False]


def test_a_monitor_sees_a_fall_on_the_same_lists_that_the_pooled_rates_hide():
    women = (0.5, 0.5) * 1000 + (0.75, 0.25) * 1000
    rows = applicants((12, 20) * 2000, women=women, behind=np.repeat([0, 0.25], 2000))
    rows["day"] = pd.Timestamp("2025-03-03") + pd.to_timedelta(rows.job // 2000, "D")
    alarms = fr.monitor(rows, over="day", baseline=1, **LISTS).record.alarms
    assert "impact_ratio" in [watch.measure for watch, _ in alarms]
