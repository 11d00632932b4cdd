"""Days and weeks, against the standard library's calendar."""

from datetime import date, timedelta

import pytest

import fairreport as fr
from fairreport.review.trend.calendar_periods import first_day, last_day, period_name, period_number

DAYS = [date(2020, 12, 20) + timedelta(number) for number in range(1200)]


@pytest.mark.parametrize(
    ("every", "pattern"),
    [("day", "%Y-%m-%d"), ("week", "%G-W%V"), ("month", "%Y-%m"), ("year", "%Y")],
)
def test_each_day_is_in_the_period_of_its_name(every, pattern):
    for day in DAYS:
        number = period_number(day, every)
        assert first_day(number, every) <= day <= last_day(number, every)
        assert period_name(number, every) == day.strftime(pattern)


def test_a_trend_takes_days_and_weeks_across_a_new_year():
    data = {"on": ["2021-01-03", "2021-01-04", "2020-12-27"] * 80, "sex": ["F", "M"] * 120}
    settings = {"over": "on", "group": "sex", "decision": "hired"}
    data["hired"] = [0, 0, 1, 1] * 60
    assert fr.trend(data, every="week", **settings).periods == ["2020-W52", "2020-W53", "2021-W01"]
    assert fr.trend(data, every="day", **settings).periods == sorted(set(data["on"]))
