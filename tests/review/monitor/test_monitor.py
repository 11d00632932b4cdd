"""What raises an alarm, what does not, and what a later row may change."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import fairreport as fr
from fairreport.errors import InputError
from tests.review.monitor.days import DECISIONS, SCORES, alarms, day, decisions

FALL = decisions(bad=range(38, 50))
PROBABLE = {"sex": {"Female": "p_female", "Male": "p_male"}}
DESIGNS = {
    "plain": {},
    "weights": {"weight": "weight"},
    "people": {"person": "id"},
    "controls": {"control": "tier"},
    "probabilities": {"group": None, "group_probabilities": PROBABLE},
    "strata": {"by": "tier"},
    "errors": {"label": "repaid", "max_error_gap": 0.05, "max_distance": 0.03},
    "median": {"threshold": "median"},
}
FEMALE, NUMBER = pl.col("sex") == "Female", pl.col("number")


def test_a_steady_model_has_no_alarm():
    found = fr.monitor(decisions(), **SCORES)
    assert (found.alarm, found.standing) == (None, False)
    assert str(found).startswith("No alarm up to February 24, 2025. No change")


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_a_fall_is_caught_and_later_rows_change_no_earlier_look(design):
    whole = fr.monitor(FALL, **SCORES | design)
    assert day(38) <= whole.alarm <= day(42) and whole.standing and whole.record.beyond_limit
    assert abs(whole.record.alarms[0][1].since - 38) <= 2
    part = fr.monitor(FALL.filter(NUMBER < 42), **SCORES | design)
    assert part.to_frame().equals(whole.to_frame().filter(pl.col("period") < day(42)))
    raised = [alarm for _, alarm in whole.record.alarms if alarm.raised < 42]
    assert [alarm for _, alarm in part.record.alarms] == raised
    assert part.record.baseline == whole.record.baseline


def test_a_days_figures_are_those_of_its_rows():
    frame = fr.monitor(FALL, **SCORES, reference="Male").to_frame().filter(period=day(40))
    means = FALL.filter(number=40).group_by("sex").agg(pl.mean("score", "approved")).sort("sex")
    (_, score, rate), (_, other_score, other_rate) = means.rows()
    figures = dict(frame.select("measure", "estimate").rows())
    assert figures["impact_ratio"] == pytest.approx(rate / other_rate, abs=5e-4)
    assert figures["mean_gap"] == pytest.approx(score - other_score, abs=5e-4)


def test_a_mended_alarm_ends_and_a_second_fall_raises_another():
    data = decisions(days=90, bad=[*range(32, 42), *range(80, 90)])
    mended = fr.monitor(data.filter(NUMBER < 80), **DECISIONS)
    assert mended.alarm and not mended.standing and mended.record.beyond_limit
    assert str(mended).startswith("No alarm stands")
    again = fr.monitor(data, **DECISIONS)
    assert again.alarm == mended.alarm and again.standing


def test_a_gap_that_closes_is_said_to_narrow_and_one_that_stays_is_beyond_the_limit():
    closed = fr.monitor(decisions(bad=range(28)), **DECISIONS)
    assert alarms(closed) == [("impact_ratio", "moved")] and "has narrowed" in str(closed)
    steady = fr.monitor(decisions(bad=range(50)), **DECISIONS)
    assert alarms(steady) == [("impact_ratio", "beyond_limit")]


def test_a_distance_that_moves_without_the_mean_is_caught_in_its_block():
    squeezed = pl.when(FEMALE & (NUMBER >= 28)).then(0.25 + pl.col("score") / 2).otherwise("score")
    data = decisions(days=56).with_columns(score=squeezed)
    found = fr.monitor(data, **SCORES, max_distance=0.05)
    assert alarms(found) == [("distance", "moved"), ("distance", "beyond_limit")]
    assert found.alarm == day(55)


def test_days_that_differ_in_mix_and_in_rate_make_no_gap():
    rng, number = np.random.default_rng(0), np.arange(60).repeat(400)
    busy = (number >= 28) & (number % 2 == 0)
    female = rng.random(len(number)) < np.where(busy, 0.85, 0.3)
    score = rng.random(len(number)) * np.where(busy, 0.6, 1)
    data = pl.DataFrame({"on": np.datetime64(day(0)) + number, "sex": female, "score": score})
    assert (
        fr.audit(data[28 * 400 :], group="sex", score="score", threshold=0.5).verdict == "outside"
    )
    assert fr.monitor(data, **SCORES, max_distance=0.02).alarm is None


def test_a_group_that_appears_later_is_held_to_the_limit_alone():
    new = FEMALE & (NUMBER >= 38)
    data = FALL.with_columns(sex=pl.when(new).then(pl.lit("Another")).otherwise("sex"))
    found = fr.monitor(data, **DECISIONS, reference="Male")
    ((watch, alarm),) = found.record.alarms
    assert (watch.group, watch.baseline, alarm.kind) == ("Another", None, "beyond_limit")
    fr.monitor(data, **DECISIONS, previous=fr.monitor(FALL.filter(NUMBER < 38), **DECISIONS))


def test_empty_and_thin_days_raise_nothing_and_cannot_be_worked_out():
    first_three = pl.int_range(pl.len()).over("on") < 3
    data = decisions().filter(NUMBER % 7 < 5, (NUMBER != 30) | first_three)
    found = fr.monitor(data, **DECISIONS)
    hidden = set(found.to_frame().filter(pl.col("estimate").is_null())["period"])
    weekends = {day(number) for number in range(50) if number % 7 >= 5}
    assert found.alarm is None and hidden - weekends == {day(30), day(49)}


def test_too_few_people_are_not_called_a_quiet_year():
    found = fr.monitor(decisions(days=32, daily=4), **DECISIONS)
    assert "too few people to tell" in str(found) and "No alarm" not in str(found)
    assert "baseline runs until February 2" in str(fr.monitor(decisions(days=1), **DECISIONS))


def test_a_period_that_is_not_over_gets_no_look():
    weeks = [fr.monitor(FALL.filter(n > NUMBER), **DECISIONS, every="week") for n in (35, 41, 42)]
    assert [found.record.looks for found in weeks] == [1, 1, 2]
    assert [found.alarm for found in weeks] == [None, None, "2025-W07"]
    until_today = pl.col("on") + (date.today() - date.fromisoformat(day(49)))
    record = fr.monitor(FALL.with_columns(until_today), **DECISIONS).record
    assert record.name(record.periods - 1) == str(date.today() - timedelta(1))


def test_the_baseline_is_a_count_or_a_last_date():
    for baseline in (10, "10", day(9), date.fromisoformat(day(9))):
        assert fr.monitor(FALL, **DECISIONS, baseline=baseline).record.baseline.periods == 10


def test_a_longer_horizon_widens_the_bounds():
    data = decisions(days=29, daily=2000, bad=[28])
    short, long = (fr.monitor(data, **DECISIONS, horizon=n).record.alarms[0][1] for n in (7, 3660))
    assert long.low < short.low < short.high < long.high


def test_a_median_that_only_stands_in_is_not_watched():
    frame = fr.monitor(FALL, over="on", group="sex", score="score").to_frame()
    assert set(frame["measure"]) == {"mean_gap", "distance"}


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        (FALL[1:], "there were 5,600 rows, and now there are 5,599"),
        (FALL.filter(NUMBER > 0), "now runs from 2025-01-07 to 2025-02-03"),
        (FALL.with_columns(pl.col("score").sqrt()), "now hold other values"),
    ],
)
def test_a_changed_baseline_is_refused(changed, message):
    last = fr.monitor(FALL.filter(NUMBER < 30), **SCORES)
    with pytest.raises(InputError, match=f"baseline has changed since the last run.*{message}"):
        fr.monitor(changed, **SCORES, previous=last)


@pytest.mark.parametrize(
    ("dates", "settings", "message"),
    [
        (["2025-01-06", "soon"], {}, "soon.*cannot be read as a date"),
        (["01/02/2025", "01/03/2025"], {}, "cannot be read as a date for certain"),
        ([1, 2], {}, "cannot be read as a date"),
        (["2025-01-06", None], {}, "no date in 50 of the rows"),
        (["1900-01-01", "2025-01-06"], {}, "at most 4,000 periods"),
        (["2025-01-06", "2025-01-07"], {"baseline": "2024-12-31"}, "data begin on 2025-01-06"),
        (["2025-01-06", "2025-01-07"], {"baseline": "spring"}, "baseline"),
        (["2025-01-06", "2025-01-07"], {"every": "hour"}, "every"),
        (["2025-01-06", "2025-01-07"], {"over": "sex"}, "another role"),
    ],
)
def test_bad_dates_and_settings_are_named(dates, settings, message):
    data = {"on": dates * 50, "sex": ["F"] * 50 + ["M"] * 50, "approved": [0, 1, 1, 1] * 25}
    with pytest.raises(InputError, match=message):
        fr.monitor(data, **DECISIONS | settings)


def test_where_moves_the_baseline_on_and_may_leave_out_bad_dates():
    data = FALL.with_columns(on=pl.when(NUMBER > 0).then("on"))
    found = fr.monitor(data, **DECISIONS, where=f"on>={day(7)}")
    assert found.record.watches == fr.monitor(FALL[1400:], **DECISIONS).record.watches


def test_counts_give_what_rows_give():
    counts = FALL.group_by("on", "sex").agg(n=pl.len(), yes=pl.sum("approved"))
    found = fr.monitor(counts, over="on", group="sex", total="n", selected="yes")
    assert found.record.watches == fr.monitor(FALL, **DECISIONS).record.watches


@pytest.mark.slow
def test_an_estimator_scores_the_rows():
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression().fit(FALL.select("score"), FALL["approved"])
    found = fr.monitor(FALL, over="on", group="sex", estimator=model, threshold=0.5)
    assert day(38) <= found.alarm <= day(42)


UNUSUAL = {
    "log scale": {"scale": "log", "max_distance": 0.1, "score": "premium", "threshold": 150},
    "trim and p": {"trim": 0.05, "p": 2, "max_distance": 0.03},
    "proved": {"method": "proved", "score_range": (0, 1), "max_distance": 0.03},
    "lower is better": {"lower_is_better": True, "reference": "Female", "one_sided": True},
    "other limits": {"min_ber": 0.45, "max_adverse_ratio": 1.2, "label": "repaid"}
    | {"max_calibration_gap": 0.1, "max_label_distance": 0.05, "max_precision_gap": 0.1},
    "categories": {"decision": "grade", "max_total_variation": 0.05, "score": None}
    | {"threshold": None},
    "a stage": {
        "stage": ["repaid", "hired"],
        "decision": "hired",
        "score": None,
        "threshold": None,
    },
    "three attributes": {"group": ["sex", "tier", "repaid"]},
    "everything": DESIGNS["probabilities"]
    | {"weight": "weight", "person": "id", "control": "repaid", "by": "tier"},
}


@pytest.mark.slow
@pytest.mark.parametrize("settings", UNUSUAL.values(), ids=UNUSUAL)
def test_other_settings_raise_an_alarm_that_a_page_shows(settings):
    data = decisions(days=58, bad=range(30, 58)).with_columns(
        premium=100 + 100 * pl.col("score"),
        grade=(4 * pl.col("score")).cast(int),
        hired=pl.col("repaid") & pl.col("approved"),
    )
    found = fr.monitor(data, **SCORES | settings)
    assert found.alarm >= day(30) and found.record.beyond_limit and len(found.to_frame())
    assert "Alarm raised on" in fr.certify(found).to_html()


def test_an_open_table_is_taken():
    from fairreport.tables.read.opening import open_table

    assert fr.monitor(open_table(FALL), **DECISIONS).record == fr.monitor(FALL, **DECISIONS).record


def test_a_group_may_be_absent_from_the_latest_periods():
    assert fr.monitor(decisions(days=58).filter(~FEMALE | (NUMBER < 56)), **SCORES).alarm is None


def test_the_group_that_lost_is_named_first_and_once_although_it_is_the_reference():
    found = fr.monitor(FALL, **SCORES, reference="Female")
    text = str(found)
    assert len(found.record.alarms) > 1 and "more alarm" not in text
    assert "Female compared with Male" in text and "disadvantage of Female" in text
    assert "in the baseline, and 0." in text


@pytest.mark.parametrize("column", ["sex", "score"])
def test_a_column_that_goes_blank_is_an_error_until_it_is_back(column):
    def blank(days):
        return decisions().with_columns(pl.when(~NUMBER.is_in(days)).then(column).alias(column))

    with pytest.raises(InputError, match=f"{column}.* 0% of the rows since {day(47)}"):
        fr.monitor(blank([47, 48, 49]), **SCORES)
    assert fr.monitor(blank([45, 46]), **SCORES).alarm is None


def test_the_latest_decisions_may_be_pending():
    pending = decisions().with_columns(pl.when(NUMBER < 45).then("approved").alias("approved"))
    assert fr.monitor(pending, **DECISIONS).alarm is None
    with pytest.raises(InputError, match=f"since {day(45)}"):
        fr.monitor(pending, **DECISIONS, baseline=3)
